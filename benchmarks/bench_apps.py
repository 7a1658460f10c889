"""The apps and browser suites: their length, drift and false alarms, and a known cost.

It takes about 12 minutes. With a folder as its argument, it keeps its runs there and resumes.
"""

import math
import statistics
import subprocess
import sys
import time
from itertools import combinations
from pathlib import Path

import setting

import patchcost
from patchcost.model.comparison import row_name
from patchcost.model.run import by_key, describe, summarise

SUITES = ("apps", "browser")
REPEATS = 7
STEPS = 1000


def labels(suite):
    return [f"{suite}-{number}" for number in range(REPEATS)]


def measure(folder):
    runs = [(labels(suite)[number], suite, []) for number in range(REPEATS) for suite in SUITES]
    runs.append(("apps-slowed", "apps", [setting.slow_syscalls(folder), STEPS]))
    for label, suite, prefix in runs:
        if not (folder / f"{label}.seconds").exists():
            step = [*prefix, sys.executable, __file__, folder, label, suite]
            subprocess.run(setting.measured(step), check=True)


def one_run(folder, label, suite):
    """Times the run from outside, as a user who waits for it would."""
    start = time.monotonic()
    setting.output([*setting.PATCHCOST, "run", label, "--suite", suite, "--store", folder])
    (folder / f"{label}.seconds").write_text(str(time.monotonic() - start))


def report_drift(runs):
    print(f"{'deviation between runs':40}{'rounds':>7}{'median':>8}{'mean':>8}{'floor':>8}")
    for results in by_key(runs).values():
        measured = [result for _, result in results]
        spreads = [
            statistics.stdev(math.log(summarise(m.samples, summary, m.better)) for m in measured)
            for summary in ("median", "mean", "floor")
        ]
        rounds = statistics.median(len(result.samples) for result in measured)
        name = describe(measured[0].test, measured[0].parameters)
        print(f"{name:40}{rounds:7.0f}", *(f"{spread:7.1%}" for spread in spreads))


def report(folder):
    store = patchcost.Store(folder)

    def rows(before, after):
        return patchcost.compare(before, after, store=store).stages[0].rows

    for suite in SUITES:
        setting.announce(f"--suite {suite}")
        repeats = labels(suite)
        lengths = [float((folder / f"{label}.seconds").read_text()) for label in repeats]
        print(f"a run takes {min(lengths):.0f} to {max(lengths):.0f} s")
        report_drift([store.runs(label)[0] for label in repeats])
        judged = [row for pair in combinations(repeats, 2) for row in rows(*pair)]
        alarms = sum(row.verdict in ("slower", "faster") for row in judged)
        held = statistics.mean(row.cost_interval[0] <= 0 <= row.cost_interval[1] for row in judged)
        reach = statistics.median((r.cost_interval[1] - r.cost_interval[0]) / 2 for r in judged)
        print(
            f"false alarms in {alarms} of {len(judged)} rows; intervals that hold zero {held:.1%}; "
            f"median half-width {reach:.1%}"
        )

    setting.announce(f"--suite apps under slow-syscalls {STEPS}")
    for row in rows(labels("apps")[-1], "apps-slowed"):
        low, high = row.cost_interval
        print(f"{row_name(row):40}{row.cost:+8.1%} ({low:+.1%}..{high:+.1%}) {row.verdict}")


def main():
    match sys.argv[1:]:
        case [folder, label, suite]:
            one_run(Path(folder), label, suite)
        case arguments:
            with setting.folder(arguments) as folder:
                measure(folder)
                report(folder)


if __name__ == "__main__":
    main()
