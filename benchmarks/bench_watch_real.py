"""Sets watch beside Apache Otava on real series, as they are and with a slowdown planted in them.

The series are those of the Azure VM Noise Dataset 2024 (CC BY 4.0), in ../shared/histories/azure.
Otava runs in an environment of its own, and is left out if that is not named:

    python -m venv /tmp/otava && /tmp/otava/bin/pip install apache-otava
    python benchmarks/bench_watch_real.py --otava /tmp/otava/bin/python

The choice of series is seeded, and the figures are counts, so they do not depend on the load.
"""

import argparse
import csv
import json
import subprocess

import numpy as np
import setting
from bench_watch import DAYS, as_series

from patchcost.history.shifts import analyse
from patchcost.history.watching import DEFAULT_MIN_COST

FOLDER = setting.ROOT.parent / "shared/histories/azure"
LENGTH = 120
COSTS = (0.02, 0.05, 0.10)
# A planted slowdown counts as found if one is reported within this many runs of it.
NEAR = 5

OTAVA = """
import json, sys
from otava.analysis import compute_change_points
print(json.dumps([
    [(int(point.index), bool(point.stats.mean_2 > point.stats.mean_1))
     for point in compute_change_points(series, min_magnitude=float(sys.argv[1]))[0]]
    for series in json.load(sys.stdin)
]))
"""


def machines(path):
    """For each lasting machine, or for all the fresh ones as one, the times taken on each day."""
    by_machine = {}
    with path.open(encoding="utf-8") as file:
        for row in sorted(csv.DictReader(file), key=lambda row: row["starttime"]):
            value = float(row["value"])
            days = by_machine.setdefault(row["VM_id"] if "_long" in path.name else "", {})
            time = value if path.name.startswith("create-processes") else 1 / value
            days.setdefault(row["starttime"][:10], []).append(time)
    return [list(days.values()) for days in by_machine.values()]


def drawn(path, tries, chance):
    """Stretches of consecutive days, with one result of each day, as a daily job would give."""
    choices = machines(path)
    for number in range(tries):
        days = choices[number % len(choices)]
        start = chance.integers(len(days) - LENGTH)
        values = np.array([chance.choice(day) for day in days[start : start + LENGTH]])
        yield 100 * values / np.median(values)


# A detector gives each series the position of each shift, and whether that is a slowdown.


def watch(histories):
    def reported(values):
        for shift in analyse([as_series(values)], least_cost=DEFAULT_MIN_COST).shifts:
            yield (shift.time - DAYS[0]).days, shift.cost > 0

    return [list(reported(values)) for values in histories]


def otava(python, least):
    def detect(histories):
        series = json.dumps([values.tolist() for values in histories])
        argv = [python, "-c", OTAVA, str(least)]
        return json.loads(subprocess.check_output(argv, input=series, text=True))

    return detect


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--otava", metavar="PYTHON", help="a Python that has apache-otava")
    parser.add_argument("--tries", type=int, default=30, help="stretches from each file")
    options = parser.parse_args()
    setting.announce("Watching real series")
    if not FOLDER.exists():
        print("Skipped, since the Azure series are absent.")
        return
    detectors = {"watch": watch}
    if options.otava:
        detectors["Otava"] = otava(options.otava, 0)
        detectors["Otava, 1%"] = otava(options.otava, DEFAULT_MIN_COST)
    chance = np.random.default_rng(0)
    real = [v for path in sorted(FOLDER.glob("*.csv")) for v in drawn(path, options.tries, chance)]
    shuffled = [chance.permutation(values) for values in real]
    places = chance.integers(40, LENGTH - 20, len(real))

    def row(title, counts):
        print(f"{title:44}" + "".join(f"{count:>12}" for count in counts), flush=True)

    row(f"Of {len(real)} series of {LENGTH} days", detectors)
    for title, histories in (("Shuffled", shuffled), ("As measured", real)):
        alarmed = (sum(map(bool, detect(histories))) for detect in detectors.values())
        row(f"{title}, with a shift reported", alarmed)
    for cost in COSTS:
        planted = [
            values * np.where(np.arange(LENGTH) >= place, 1 + cost, 1)
            for values, place in zip(real, places, strict=True)
        ]
        found = (
            sum(
                any(is_slower and abs(at - place) <= NEAR for at, is_slower in shifts)
                for shifts, place in zip(detect(planted), places, strict=True)
            )
            for detect in detectors.values()
        )
        row(f"A planted slowdown of {cost:.0%} found", found)


if __name__ == "__main__":
    main()
