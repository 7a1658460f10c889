"""What separate runs of the default length can tell, with and without the machine's state.

The peer is patchcost itself on the same runs, with their readings of the state removed. It takes
about 30 minutes. With a folder as its argument, it keeps its runs there and resumes.
Further arguments choose parts: system, commands, applications.
"""

import random
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from itertools import combinations, product
from pathlib import Path
from statistics import median

import planted
import setting
from msgspec.structs import replace

import patchcost
from patchcost.analysis.stages import StageRuns, compare_sides
from patchcost.model import state
from patchcost.model.comparison import INDEX

CYCLES = 5
COMMANDS = {
    "find": ["find", "/usr/share/doc", "/usr/include", "-name", "absent", "-o", "-size", "+9M"],
    "cc": ["cc", "-O2", "-c", "-o", "/dev/null", str(Path(__file__).with_name("bare.c"))],
    "python": ["/usr/bin/python3", "-I", "-S", "-c", "import argparse, json, pathlib"],
    "gzip": ["gzip", "-c", "/bin/bash"],
}
SERVERS = ("redis", "postgresql")
METHODS = ("as timed", "at equal state")


class Runs:
    """Measures each labelled run once, and keeps it."""

    def __init__(self, folder):
        self.folder, self.store = folder, patchcost.Store(folder / "store")

    def take(self, label, words, steps=planted.BASE_STEPS, prefix=(), busy=False):
        if label not in {stored.label for stored in self.store.labels()}:
            run = [*setting.PATCHCOST, "run", label, f"--store={self.store.folder}", *words]
            argv = [*prefix, self.folder / "slow-syscalls", steps, *run]
            with neighbour() if busy else nullcontext():
                subprocess.run(setting.measured(argv), check=True, capture_output=True)
        return self.store.runs(label)[0]

    def cycles(self, name, words, costs, count=CYCLES):
        """Plain runs, with a run of each planted cost between any two."""
        plain, slowed = [], {steps: [] for steps in costs}
        for cycle in range(count + 1):
            plain.append(self.take(f"{name}-plain-{cycle}", words))
            for steps in costs if cycle < count else ():
                slowed[steps].append(self.take(f"{name}-{steps}-{cycle}", words, steps))
        return plain, slowed


@contextmanager
def neighbour():
    """A compiler that runs again and again, with pauses, as another job on the machine would."""
    loop = 'while :; do "$@"; "$@"; "$@"; "$@"; sleep 0.02; done'
    with subprocess.Popen(["sh", "-c", loop, "sh", *COMMANDS["cc"]]) as shell:
        try:
            yield
        finally:
            shell.kill()


def rows(before, after, method):
    sides = [before, after]
    if method == METHODS[0]:
        sides = [[changed(run, machine_state={}) for run in side] for side in sides]
    stages = [StageRuns(label, side) for label, side in zip("ab", sides, strict=True)]
    return [row for row in compare_sides(stages).stages[0].rows if not row.detail]


def changed(run, **fields):
    return replace(run, measurements=tuple(replace(m, **fields) for m in run.measurements))


def row_of(test, before, after, method):
    table = rows(before, after, method)
    return next(row for row in table if row.test == test and row.parameters.get("copies", 1) == 1)


def line(title, figure):
    print(f"{title:52}" + "".join(f"{figure(method):>24}" for method in METHODS), flush=True)


def half_width(table):
    return f"{median((row.cost_interval[1] - row.cost_interval[0]) / 2 for row in table):.1%}"


def share(flags):
    flags = list(flags)
    return f"{sum(flags)} of {len(flags)}"


def holds(row, truth):
    return row.cost_interval[0] <= truth <= row.cost_interval[1]


def detection(title, test, tries, truth):
    tables = {method: [row_of(test, *sides, method) for sides in tries] for method in METHODS}
    line(f"{title} {truth:.1%}: found", lambda m: share(r.verdict == "slower" for r in tables[m]))
    line("  half-width", lambda method: half_width(tables[method]))
    line("  intervals that hold the truth", lambda m: share(holds(r, truth) for r in tables[m]))


def neighbours(plain, slowed):
    return [([plain[n + step]], [run]) for n, run in enumerate(slowed) for step in (0, 1)]


def unchanged(title, pairs):
    tables = {m: [row for a, b in pairs for row in rows([a], [b], m)] for m in METHODS}
    line(
        f"{title}: false alarms",
        lambda m: share(r.verdict in ("slower", "faster") for r in tables[m]),
    )
    line("  half-width", lambda method: half_width(tables[method]))
    line("  intervals that hold zero", lambda m: share(holds(row, 0) for row in tables[m]))


def with_slower_clock(run, factor):
    """A simulated change of microcode: every time and every control is this much longer."""

    def slowed(timed):
        readings = {
            name: " ".join(f"{value * factor:g}" for value in state.reading(timed, name))
            for name in state.CONTROLS
            if timed.machine_state
        }
        samples = tuple(sample * factor for sample in timed.samples)
        return replace(timed, samples=samples, machine_state=timed.machine_state | readings)

    facts = run.environment | {"boot": "later", "microcode": "later"}
    return replace(run, environment=facts, measurements=tuple(map(slowed, run.measurements)))


def system(runs):
    words = ["--test", "syscall", "--copies", "1"]
    costs = {
        cost: planted.for_plan(cost, words, runs.folder, "syscall", 32) for cost in (0.02, 0.05)
    }
    plain, slowed = runs.cycles("system", [], [steps for steps, _ in costs.values()])
    for steps, truth in costs.values():
        detection(
            "System calls, in the whole table,", "syscall", neighbours(plain, slowed[steps]), truth
        )
    steps, truth = costs[0.05]
    rebooted = [
        replace(run, environment=run.environment | {"boot": "later"}) for run in slowed[steps]
    ]
    detection("The same, as if across a reboot,", "syscall", neighbours(plain, rebooted), truth)
    unchanged("System suite, idle", list(combinations(plain, 2)))
    for factor in (1.05, 1.10):
        tries = [([a], [with_slower_clock(b, factor)]) for a, b in combinations(plain[1:], 2)]
        for test in ("integer", INDEX):
            detection(f"{test}, simulated fall of the clock,", test, tries, factor - 1)
    busy = [runs.take(f"system-busy-{number}", [], busy=True) for number in range(3)]
    unchanged("System suite, a neighbour on both sides", list(combinations(busy, 2)))
    unchanged("System suite, a neighbour on one side", list(product(plain[-2:], busy)))


def commands(runs):
    steps, truth = planted.for_plan(0.08, ["--", *COMMANDS["find"]], runs.folder, "find")
    plain, slowed = runs.cycles("find", ["--", *COMMANDS["find"]], [steps])
    detection("find,", "command", neighbours(plain, slowed[steps]), truth)
    idle = {"find": plain} | {name: [] for name in COMMANDS if name != "find"}
    for number, name in product(range(4), list(idle)[1:]):
        idle[name].append(runs.take(f"{name}-plain-{number}", ["--", *COMMANDS[name]]))
    for name, repeats in idle.items():
        unchanged(name, list(combinations(repeats, 2)))
    busy = {
        name: [runs.take(f"{name}-busy-{n}", ["--", *COMMANDS[name]], busy=True) for n in range(3)]
        for name in ("find", "python")
    }
    both = [pair for repeats in busy.values() for pair in combinations(repeats, 2)]
    unchanged("Commands, a neighbour on both sides", both)
    unchanged(
        "Commands, a neighbour on one side", [p for n in busy for p in product(idle[n], busy[n])]
    )

    words = ["--", *COMMANDS["gzip"]]
    if switched := setting.switcher(runs.folder, needed=["0"]):
        truth = planted.paired_cost("plain", "ssbd=on", words, runs.folder, "ssbd")
        on = [runs.take(f"gzip-ssbd-{number}", words, prefix=[switched, 0]) for number in range(2)]
        detection(
            "gzip with ssbd=on,",
            "command",
            [([a], [b]) for a, b in product(idle["gzip"], on)],
            truth,
        )


def applications(runs):
    repeats = [runs.take(f"apps-{number}", ["--suite", "apps"]) for number in range(3)]
    unchanged("Apps suite", list(combinations(repeats, 2)))
    for server in SERVERS:
        words = ["--test", server]
        steps, truth = planted.for_plan(0.05, words, runs.folder, server)
        plain, slowed = runs.cycles(server, words, [steps])
        # The ten tries share their eleven runs.
        sides = product(combinations(plain, 3), combinations(slowed[steps], 3))
        tries = random.Random(0).sample(list(sides), 10)
        detection(f"{server}, three runs a side,", server, tries, truth)


def main(folder):
    setting.announce("Separate runs")
    setting.slow_syscalls(folder)
    line("", str)
    parts = {part.__name__: part for part in (system, commands, applications)}
    for name in sys.argv[2:] or parts:
        parts[name](Runs(folder))


if __name__ == "__main__":
    with setting.folder(sys.argv[1:2]) as work_folder:
        main(work_folder)
