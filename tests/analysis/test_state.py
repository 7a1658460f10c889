"""Two sides are compared at the same state of the machine, and a patch is never adjusted away."""

import math
import random

import pytest
from msgspec.structs import replace

from patchcost.analysis import foresight
from patchcost.analysis.stages import StageRuns, compare_sides
from support.comparisons import of_runs
from support.runs import native, run, with_state


def row_of(*runs):
    return of_runs(*runs).stages[0].rows[0]


def as_before(stored):
    timed = (replace(each, machine_state={}) for each in stored.measurements)
    return replace(stored, measurements=tuple(timed))


def test_a_slower_state_is_no_cost():
    row = row_of(with_state("a"), with_state("b", slow_share=0.7))
    assert row.unadjusted_cost == pytest.approx(0.3, abs=0.03)
    assert abs(row.cost) < 0.02 and row.verdict != "slower"


def test_a_small_cost_is_found_among_changing_states():
    row = row_of(with_state("a", slow_share=0.6), with_state("b", slow_share=0.4, cost=0.05))
    assert row.unadjusted_cost < 0
    assert (row.cost, row.verdict) == (pytest.approx(0.05, abs=0.01), "slower")


@pytest.mark.parametrize(("noise", "verdict"), [(0.12, "inconclusive"), (0.02, "slower")])
def test_an_application_drifts_more_where_the_state_explains_less(noise, verdict):
    """Real runs whose rounds scattered by about 10% differed by more than that, with no cause."""

    def measured(label, cost):
        stored, chance = with_state(label, cost=cost, drift="cpu-bound"), random.Random(0)
        [timed] = stored.measurements
        samples = tuple(sample * chance.lognormvariate(0, noise) for sample in timed.samples)
        return replace(stored, measurements=(replace(timed, samples=samples),))

    assert row_of(measured("a", 0), measured("b", 0.12)).verdict == verdict


def test_a_clock_that_microcode_lowered_is_a_cost():
    before = with_state("a", microcode="1")
    [stage] = of_runs(before, with_state("b", clock=1.08, microcode="2", boot="later")).stages
    assert (stage.rows[0].cost, stage.rows[0].verdict) == (pytest.approx(0.08, abs=0.01), "slower")
    assert "control_shift" in [doubt.kind for doubt in stage.doubts]


def test_a_shift_of_the_clock_with_no_known_cause_is_covered_both_ways():
    low, high = row_of(with_state("a"), with_state("b", clock=1.08)).cost_interval
    assert low < 0 and high > 0.08


@pytest.mark.parametrize(
    "unequal", [{"slow_share": 1.0}, {"load": 1.0, "cost": 0.64}], ids=["states", "loads"]
)
def test_unequal_conditions_get_no_verdict(unequal):
    sides = (
        with_state("a", slow_share=0.0, drift="process"),
        with_state("b", drift="process", **unequal),
    )
    comparison = of_runs(*sides, fail_above=0.1)
    assert comparison.stages[0].rows[0].verdict == "inconclusive"
    assert comparison.gate.outcome == "undecided"


def test_a_run_without_readings_compares_as_if_neither_side_had_any():
    before, after = with_state("a"), with_state("b", cost=0.2)
    mixed = row_of(as_before(before), after)
    assert mixed == row_of(as_before(before), as_before(after)) and mixed.unadjusted_cost is None


def test_damaged_readings_are_not_used():
    after = with_state("b", cost=0.2)
    [timed] = after.measurements
    damaged = replace(timed, machine_state=timed.machine_state | {"clock": "1 two nan"})
    assert row_of(with_state("a"), replace(after, measurements=(damaged,))).unadjusted_cost is None


def test_an_unsteady_hosts_own_history_widens_its_intervals():
    def error(unsteadiness):
        chance = random.Random(1)
        costs = [math.expm1(chance.gauss(0, unsteadiness)) for _ in range(20)]
        earlier = [with_state("old", cost=cost, seed=seed) for seed, cost in enumerate(costs)]
        sides = [StageRuns(label, [with_state(label)]) for label in "ab"]
        return compare_sides(sides, earlier=earlier).stages[0].rows[0].log_error

    assert error(0.03) > 2 * error(0)


def test_an_open_row_says_how_many_runs_would_settle_it():
    def sides(counts):
        return [
            run(label, native("syscall", value, seed=seed, index="", drift="application"))
            for label, value, count in zip("ab", (400, 424), counts, strict=True)
            for seed in range(count)
        ]

    row = row_of(*sides((1, 1)))
    assert row.verdict == "inconclusive"
    assert row_of(*sides([1 + more for more in row.more_runs])).verdict == "slower"


def test_a_first_run_says_what_a_later_one_could_show():
    assert "a later cost of 3% or more in syscall" in foresight.sentence([with_state("a")])
