"""How often the gate passes a regression of each shape, and how often it passes unchanged code.

The peer is the same gate by its interval alone, on the same seeded runs.
"""

import sys

import setting

sys.path.insert(0, str(setting.ROOT / "tests"))
from support import regressions

# The limits were chosen on seeds below these.
SEEDS = range(2000, 2300)
LIMITS = (0.05, 0.10, 0.25)


def main():
    setting.announce("The gate")
    print(f"Passed, of {len(SEEDS) * len(LIMITS)}: patchcost (the interval alone)")
    print(f"{'':28}{'twice the limit':>18}{'unchanged':>18}")
    cases = [(shape, paired) for paired in (False, True) for shape in regressions.WITHIN_A_RUN]
    for shape, paired in [*cases, *((shape, False) for shape in regressions.AMONG_RUNS)]:
        cells = []
        for changed in (True, False):
            outcomes = [
                regressions.passes(
                    shape, changed * regressions.twice_the_limit(shape, limit), seed, limit, paired
                )
                for limit in LIMITS
                for seed in SEEDS
            ]
            cells.append("{} ({})".format(*map(sum, zip(*outcomes, strict=True))))
        name = f"{shape}, in pairs" if paired else shape
        print(f"{name:28}{cells[0]:>18}{cells[1]:>18}", flush=True)


if __name__ == "__main__":
    main()
