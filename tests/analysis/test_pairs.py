import random

import pytest
from msgspec.structs import replace

from patchcost.analysis.methods import paired
from patchcost.analysis.stages import StageRuns, compare_sides
from support import runs


def sitting(name, cost, seed=0):
    """Two runs on a machine whose speed swings far more than the cost."""
    chance = random.Random(seed)
    speeds = [chance.choice([100, 155]) for _ in range(60)]
    return [
        replace(
            runs.run(
                label,
                runs.native(
                    "syscall",
                    0,
                    samples=tuple(factor * s * chance.lognormvariate(0, 0.01) for s in speeds),
                ),
            ),
            sitting=name,
        )
        for label, factor in (("a", 1), ("b", 1 + cost))
    ]


def row(before, after):
    return compare_sides([StageRuns("a", before), StageRuns("b", after)]).stages[0].rows[0]


def test_runs_of_one_sitting_are_compared_as_pairs():
    first, second = sitting("one", 0.02)
    found = row([first], [second])
    assert (found.level, found.verdict) == ("pair", "slower")
    assert found.cost_interval[0] < 0.02 < found.cost_interval[1] < 0.03
    assert found.after / found.before == pytest.approx(1 + found.cost)


def test_runs_of_different_sittings_are_no_pairs():
    found = row([sitting("one", 0.02)[0]], [sitting("two", 0.02)[1]])
    assert found.level == "round"
    assert found.verdict != "slower"


def test_several_sittings_pair_up_in_any_order():
    one, two = sitting("one", 0.02), sitting("two", 0.02, seed=1)
    found = row([one[0], two[0]], [two[1], one[1]])
    assert found.level == "pair"
    assert found.cost_interval == pytest.approx((0.02, 0.02), abs=0.006)


def test_identical_variants_differ_in_well_under_one_try_in_twenty():
    def differ(seed):
        sides = ([runs.native("syscall", 400, seed=2 * seed + side)] for side in (0, 1))
        return paired.of_measurements(*sides).effect.p < 0.05

    assert 5 <= sum(map(differ, range(1000))) <= 30
