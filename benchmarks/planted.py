"""Costs of a known size on each system call, planted with the stand-in patch."""

import json
import os
import random
import statistics
import subprocess
import sys
from pathlib import Path

import setting

# The first steps of the filter hide behind other work, so the unpatched side carries this many.
BASE_STEPS = 150
_PAIRS = 400


def steps_for(costs, folder):
    """Returns each cost's steps and what a bare loop measures for them, cached in the folder."""
    file = folder / "planted.json"
    slow = setting.slow_syscalls(folder)
    bare = setting.compiled(Path(__file__).with_name("bare.c"), folder)
    if not file.exists():
        argv = setting.measured([sys.executable, __file__, slow, bare, *costs])
        file.write_text(subprocess.check_output(argv, text=True))
    return dict(zip(costs, json.loads(file.read_text()), strict=True))


def paired_cost(first, second, words, folder, name, seconds=15):
    """What `ab` finds between two variants, in the first row of a plan. It is cached by name."""
    file = folder / f"{name}.cost"
    if not file.exists():
        variants = ["--variant", first, "--variant", second, "--time", seconds, "--json"]
        argv = [*setting.PATCHCOST, "ab", "--store", folder / "pairs", *variants, *words]
        printed = subprocess.run(setting.measured(argv), check=True, capture_output=True).stdout
        file.write_text(str(json.loads(printed)["stages"][0]["rows"][0]["cost"]))
    return float(file.read_text())


def for_plan(cost, words, folder, name, trial_steps=800):
    """Returns the steps that cost a plan about this much, and their true cost by `ab`."""

    def cost_of(steps, seconds):
        wrappers = (f"wrap:{folder / 'slow-syscalls'} {count}" for count in (BASE_STEPS, steps))
        return paired_cost(*wrappers, words, folder, f"{name}-{steps}", seconds)

    steps = BASE_STEPS + round(trial_steps * cost / cost_of(BASE_STEPS + trial_steps, 15))
    return steps, cost_of(steps, 30)


def _calibrate(slow, bare, costs):
    def cost(extra):
        ratios = []
        for _ in range(_PAIRS):
            order = random.sample([BASE_STEPS, BASE_STEPS + extra], 2)
            times = {n: float(setting.output([slow, n, bare, "syscall", 1])) for n in order}
            ratios.append(times[BASE_STEPS + extra] / times[BASE_STEPS])
        return statistics.median(ratios) - 1

    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    of_one_step = cost(100) / 100
    extras = [max(1, round(cost / of_one_step)) for cost in costs]
    return [(BASE_STEPS + extra, cost(extra)) for extra in extras]


if __name__ == "__main__":
    print(json.dumps(_calibrate(*sys.argv[1:3], list(map(float, sys.argv[3:])))))
