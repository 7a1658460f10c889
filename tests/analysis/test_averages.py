import pytest

from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import with_doubts
from support.comparisons import of_runs, stages, storage
from support.runs import outside, run, suite


def test_applications_and_synthetic_tests_are_averaged_apart():
    (stage,) = storage().stages
    real, synthetic = stage.averages
    assert (real.kind, real.tests, real.slower) == ("application", 2, 2)
    assert real.cost == pytest.approx(0.1, abs=0.01)
    assert synthetic.cost == pytest.approx((1.8 * 1.2 * 1.05 * 1.0125 * 1.1) ** 0.2 - 1, abs=0.01)
    assert "real applications run at 91% (88-94) of their speed" in stage.headline
    assert "synthetic tests at 83%" in stage.headline


def test_the_synthetic_average_of_one_suite_agrees_with_its_index():
    stage = stages().stages[0]
    (average,), index = stage.averages, stage.rows[-1]
    assert (average.cost, *average.cost_interval) == pytest.approx(
        (index.cost, *index.cost_interval)
    )
    assert "On average" not in stage.headline


def test_an_average_follows_each_direction_and_leaves_out_probes_and_details():
    def stage(label, time, rate):
        return run(
            label,
            outside("time", time, kind="application"),
            outside("rate", rate, better="higher", kind="application"),
            outside("memory", time**3, kind="application", detail=True),
            outside("probe", time**3, kind="probe"),
        )

    (average,) = of_runs(stage("a", 1.0, 8.0), stage("b", 2.0, 1.0)).stages[0].averages
    assert average.cost == pytest.approx(3.0)
    assert average.cost_interval is None


def test_a_test_that_cannot_be_judged_leaves_no_average():
    later = with_doubts(suite("b", pipe=7.0), [Doubt(DoubtKind.KILLED_WORK, "Hm.", "pipe")])
    assert of_runs(suite("a"), later).stages[0].averages == ()


def test_an_averages_interval_holds_what_a_doubt_may_hide():
    later = [suite("b", seed=seed) for seed in range(1, 9)]
    odd = suite("b", 1600.0, 2800.0, 160.0)
    (stage,) = of_runs(suite("a"), *later, odd).stages
    assert "odd_run" in stage.rows[0].doubt_kinds
    assert stage.averages[0].cost_interval[1] > 3
