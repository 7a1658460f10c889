"""What the shares of CPU time find with one default run a side, beside the time and `perf diff`.

The sides count as two boots. It needs root, and takes about 40 minutes. With a folder as its
argument, it keeps its runs there and resumes. Further arguments choose parts: commands, user,
servers, mixes, switches, guests, burden. The method was chosen on other runs.
"""

import json
import shlex
import subprocess
import sys
from contextlib import nullcontext
from itertools import permutations, product
from statistics import median

import planted
import servers
import setting
from bench_runs import COMMANDS, neighbour, share
from msgspec.structs import replace

import patchcost
from patchcost.analysis.stages import StageRuns, compare_sides
from patchcost.model.cpu_time import KernelPart, is_kernel

BASE = planted.BASE_STEPS
# Every run of one kind is set against every run of the other, so the tries share their runs.
RUNS = 3
TARGETS = {"python": 0.02, "find": 0.03}
# patchcost keeps root's files in reach, but loses the right to profile the kernel.
ORDINARY = ["setpriv", "--reuid=65534", "--inh-caps=+dac_override", "--ambient-caps=+dac_override"]


class Runs:
    """Measures each labelled run once, and keeps it."""

    def __init__(self, folder):
        self.folder, self.store = folder, patchcost.Store(folder / "store")
        self.slow = setting.slow_syscalls(folder)

    def has(self, label):
        return label in {stored.label for stored in self.store.labels()}

    def take(self, label, words, prefix=(), during=nullcontext):
        if not self.has(label):
            run = [*setting.PATCHCOST, "run", label, f"--store={self.store.folder}", *words]
            with during():
                subprocess.run(setting.measured([*prefix, *run]), check=True, capture_output=True)
        return self.store.runs(label)[0]

    def by_turns(self, kinds, count=RUNS):
        """`kinds` has the arguments of `take` for each kind of run, which take turns."""
        taken = {name: [] for name in kinds}
        for number, name in product(range(count), kinds):
            taken[name].append(self.take(f"{name}-{number}", *kinds[name]))
        return taken.values()


def compared(before, after):
    rebooted = replace(after, environment=after.environment | {"boot": "later"})
    return compare_sides([StageRuns("a", [before]), StageRuns("b", [rebooted])]).stages[0]


def by_time(stages, verdict="slower"):
    timed = [row for stage in stages for row in stage.rows if row.method != "shares"]
    return share(row.verdict == verdict for row in timed if not row.detail)


def found(title, pairs, truth, parts):
    stages = [compared(*pair) for pair in pairs]
    costs = [cost for stage in stages for cost in stage.cpu if cost.spent]
    right = sum(not set(parts).isdisjoint(cost.spent) for cost in costs)
    size = f", median {median(cost.cost for cost in costs):.1%}" if costs else ""
    below = share(cost.cost_interval[0] <= truth for cost in costs) if truth else "unknown"
    print(
        f"{title}: found {len(costs)} of {len(stages)}{size}; right part {right}; "
        f"lower end below the truth {below}; by time {by_time(stages)}",
        flush=True,
    )


def unchanged(title, pairs):
    stages = [compared(*pair) for pair in pairs]
    slower = share(any(cost.spent for cost in stage.cpu) for stage in stages)
    unlike = sum(any("unlike_work" in row.doubt_kinds for row in stage.rows) for stage in stages)
    print(f"{title}: slower {slower}; unlike {unlike}; by time {by_time(stages)}", flush=True)


def perf_diff(runs, name, steps):
    """Prints the function that `perf diff` puts first, with no cost and with the planted one."""
    loop = f"while :; do {shlex.join(COMMANDS[name])}; done"
    files = [runs.folder / f"{name}-{number}.perf" for number in range(3)]
    for file, count in zip(files, (BASE, BASE, steps), strict=True):
        record = ["perf", "record", "-q", "-F", "5000", "-o", file, "--", runs.slow, count]
        if not file.exists():
            argv = setting.measured([*record, "timeout", 6, "sh", "-c", loop])
            subprocess.run(argv, capture_output=True)
    for title, file in zip(("no cost", "the cost"), files[1:], strict=True):
        lines = setting.output(["perf", "diff", "-q", files[0], file]).splitlines()
        print(f"  perf diff, {title}: {' '.join(lines[0].split())}")


def commands(runs):
    for name, cost in TARGETS.items():
        words = ["--", *COMMANDS[name]]
        steps, truth = planted.for_plan(cost, words, runs.folder, name)
        plain, slowed = runs.by_turns(
            {f"{name}-{count}": (words, [runs.slow, count]) for count in (BASE, steps)}
        )
        crowded, slowed_crowded = runs.by_turns(
            {f"{name}-{n}-busy": (words, [runs.slow, n], neighbour) for n in (BASE, steps)}, 2
        )
        filters = [KernelPart.FILTERS]
        found(f"{name} {truth:.1%}, idle", product(plain, slowed), truth, filters)
        found("  a neighbour on one side", product(plain, slowed_crowded), truth, filters)
        found("  a neighbour on both", product(crowded, slowed_crowded), truth, filters)
        unchanged("  no cost, idle", permutations(plain, 2))
        one_side = [*product(plain, crowded), *product(crowded, plain)]
        unchanged("  no cost, a neighbour on one side", one_side)
        perf_diff(runs, name, steps)


def user(runs):
    for name in TARGETS:
        words = ["--", *COMMANDS[name]]
        steps, truth = planted.for_plan(0.05, words, runs.folder, name)
        lock = ["env", f"PATCHCOST_LOCK={runs.folder / 'lock'}"]
        plain, slowed = runs.by_turns(
            {f"{name}-user-{n}": (words, [*lock, *ORDINARY, runs.slow, n]) for n in (BASE, steps)}
        )
        found(
            f"{name} {truth:.1%}, ordinary user", product(plain, slowed), truth, [KernelPart.WHOLE]
        )
        unchanged("  no cost", permutations(plain, 2))


def observed(runs, label, kind, prefix, **load):
    if not runs.has(label):
        with kind(runs.folder, prefix) as server, server.loaded(**load):
            runs.take(label, ["--pid", server.pid])
    return runs.store.runs(label)[0]


def server_cost(runs, name, kind, first, second, starts=10):
    if not (file := runs.folder / f"{name}.cost").exists():
        file.write_text(json.dumps(servers.cpu_cost(kind, runs.folder, first, second, starts)))
    cost, error = json.loads(file.read_text())
    print(f"({name} costs {cost:.1%} in pairs, with a standard error of {error:.1%}.)")
    return cost


def planted_on(runs, kind, trial=600):
    """The steps that should cost a server 3% more CPU time, and what they cost in pairs."""

    def cost_of(steps, starts):
        prefixes = ([runs.slow, count] for count in (BASE, BASE + steps))
        return server_cost(runs, f"{kind.__name__}-{steps}", kind, *prefixes, starts)

    extra = round(trial * 0.03 / cost_of(trial, 10))
    return BASE + extra, cost_of(extra, 20)


def observations(runs, kind, steps):
    return [
        observed(runs, f"{kind.__name__}-{steps}-{number}", kind, [runs.slow, steps])
        for number in range(RUNS)
    ]


def live_servers(runs):
    for kind in (servers.Redis, servers.PostgreSQL, servers.Nginx):
        steps, truth = planted_on(runs, kind)
        plain, slowed = (observations(runs, kind, count) for count in (BASE, steps))
        title = f"{kind.__name__} {truth:.1%}, observed"
        found(title, product(plain, slowed), truth, [KernelPart.FILTERS])
        unchanged("  no cost", permutations(plain, 2))


def mixes(runs):
    plain, prefix = observations(runs, servers.Redis, BASE), [runs.slow, BASE]
    loads = {
        "half the clients": {"clients": servers.CLIENTS // 2},
        "twice the clients": {"clients": servers.CLIENTS * 2},
        "pipelining": {"flags": ["-P", "4"]},
    }
    for title, load in loads.items():
        other = [observed(runs, f"Redis {title}", servers.Redis, prefix, **load)]
        unchanged(f"Redis, {title}", [*product(plain, other), *product(other, plain)])

    program = runs.folder / "build"
    builds = {1600: [], 400: []}
    for number, steps in product(range(2), builds):
        source = setting.ROOT / "benchmarks/mixed.c"
        subprocess.run(["cc", "-O1", f"-DSTEPS={steps}", "-o", program, source], check=True)
        builds[steps].append(runs.take(f"build-{steps}-{number}", ["--", program]))
    unchanged("A faster build", product(*builds.values()))
    found("The reverse", product(*reversed(builds.values())), None, [program.name])


def switches(runs):
    if not (switched := setting.switcher(runs.folder)):
        return
    plain, prefix = observations(runs, servers.Redis, BASE), [runs.slow, BASE]
    protected = [*prefix, switched, 1]
    truth = server_cost(runs, "indirect-branch", servers.Redis, prefix, protected)
    on = [observed(runs, f"Redis-branch-{n}", servers.Redis, protected) for n in range(2)]
    found(f"Redis {truth:.1%}, indirect-branch=on", product(plain, on), truth, KernelPart)

    words = ["--", *COMMANDS["python"]]
    truth = planted.paired_cost("plain", "ssbd=on", words, runs.folder, "ssbd")
    plain = [runs.take(f"python-{BASE}-{n}", words, prefix) for n in range(RUNS)]
    on = [runs.take(f"python-ssbd-{n}", words, [*prefix, switched, 0]) for n in range(2)]
    stages = [compared(*pair) for pair in product(plain, on)]
    by_shares = [row for stage in stages for row in stage.rows if row.method == "shares"]
    passing = sum(row.verdict in ("no_change", "faster") for row in by_shares)
    print(f"python {truth:.1%}, ssbd=on: no change by the shares {passing} of {len(stages)}")
    print(f"  by time: slower {by_time(stages)}, no change {by_time(stages, 'no_change')}")


def guests(runs):
    taken = {"off": [], "on": []}
    for number, state in product(range(2), taken):
        label = f"pti-{state}-{number}"
        if not runs.has(label):
            with servers.guest(runs.folder / label, f"pti={state}") as host:
                loop = "gzip -c /bin/busybox | wc; find /sys/devices | wc"
                runs.take(label, ["--ssh", host, "--", "sh", "-c", loop])
        taken[state].append(runs.store.runs(label)[0])
    kernel = list(filter(is_kernel, KernelPart))
    found("pti=on, emulated boots", product(*taken.values()), None, kernel)
    unchanged("  no cost", [pair for side in taken.values() for pair in permutations(side, 2)])


def burden(runs):
    print(f"Observing Redis costs {servers.cost_of_observing(runs.folder)}")
    sizes = [
        len(json.dumps(stored["cpu_times"], separators=(",", ":")))
        for file in (runs.store.folder / "runs").iterdir()
        if "cpu_times" in (stored := json.loads(file.read_text()))
    ]
    print(f"A profile adds at most {max(sizes):,} bytes to a run's file")


def main(folder):
    setting.announce("Shares of CPU time")
    parts = {part.__name__: part for part in (commands, user, mixes, switches, guests, burden)}
    parts = {"servers": live_servers} | parts
    for name in sys.argv[2:] or parts:
        parts[name](Runs(folder))


if __name__ == "__main__":
    with setting.folder(sys.argv[1:2]) as work_folder:
        main(work_folder)
