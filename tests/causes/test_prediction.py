import pytest
from msgspec.structs import replace

from patchcost.causes import prediction, prices
from patchcost.causes import report as causes
from patchcost.errors import PatchcostError
from patchcost.model.causes import Events, Strand, Usage
from patchcost.model.doubts import DoubtEffect, effect
from support import runs

USAGE = Usage(
    time_ns=100e6,
    wall_ns=100e6,
    user_ns=50e6,
    system_ns=50e6,
    events=Events(calls=20_000, switches=1000, faults=2000),
    counted_by="kernel",
)


def stage(label, call=0, switch=0, fault=0, computing=1, working_set=0, **facts):
    """Probes of a machine on which each event costs this many ns more."""
    times = {
        "syscall": 200 + call,
        "pipe": 500 + 2 * call,
        "context-switch": 3000 + 4 * call + 2 * switch,
        "page-fault": 800 + fault,
        "syscall-working-set": 400 + call + working_set,
        "integer": 40 * computing,
        "float": 20 * computing,
    }
    result = (runs.native(test, value, noise=0.001) for test, value in times.items())
    return [runs.run(label, *result, **{"cpu": "one"} | facts)]


def predict(after, usage=USAGE, **here):
    before = stage("before")
    facts = before[0].environment | here
    return prediction.prediction(before, after, prices.probes(before, after), usage, "it", facts)


def test_each_event_is_priced_once():
    result = predict(stage("after", call=500, switch=2000, fault=500))
    shares = {share.event: share.cost for share in result.shares if share.cost}
    assert shares == pytest.approx({"calls": 0.1, "switches": 0.02, "faults": 0.01}, rel=0.02)
    assert result.cost_interval[0] < 0.13 == pytest.approx(result.cost, rel=0.01)
    assert sum(share.share for share in result.shares) == pytest.approx(1)
    assert "about 13% more time" in causes.prediction(result)
    assert "13% more CPU time" in causes.prediction(replace(result, server_only=True))


def test_drift_in_the_probes_widens_the_interval_and_moves_nothing():
    result = predict(stage("after", computing=1.02))
    assert result.cost == pytest.approx(0, abs=0.001)
    assert result.cost_interval[1] > 0.02


def test_a_machine_that_has_the_patch_already_is_not_charged_twice():
    after = stage("after", call=1000, kernel="new")
    assert predict(after).cost == pytest.approx(0.2, rel=0.01)
    patched = replace(USAGE, time_ns=120e6, wall_ns=120e6, system_ns=70e6)
    assert predict(after, patched, kernel="new").cost == pytest.approx(0.2, rel=0.01)


def test_the_interval_allows_for_one_stage_of_a_pipeline_making_all_the_calls():
    result = predict(stage("after", call=1000), replace(USAGE, wall_ns=60e6))
    assert result.cost == pytest.approx(0.2, rel=0.01)
    assert result.cost_interval[1] > 20 / 60


def parallel(*threads):
    """Two CPUs' worth of work, to which a change adds 20 ms."""
    seen = tuple(Strand(name="stage", busy=busy, kernel=kernel) for busy, kernel in threads)
    return replace(USAGE, wall_ns=50e6, strands=seen)


@pytest.mark.parametrize(
    ("threads", "cost", "least"),
    [
        ([(1, 1), (1, 0)], 0.4, 0.2),
        ([(1, 0.5), (1, 0.5)], 0.2, 0.2),
        ([(1, 0), (0.3, 1)], 0.2, 0),
        ([(0.2, 0.1)], 0.2, 0.04),
    ],
    ids=["pipeline", "even", "calls in a stage with slack", "short-lived workers"],
)
def test_parallel_work_goes_at_the_pace_of_its_busiest_thread(threads, cost, least):
    result = predict(stage("after", call=1000), parallel(*threads))
    assert result.cost == pytest.approx(cost, rel=0.01)
    assert result.cost_interval[0] <= least < result.cost_interval[1]


def test_a_pipeline_that_has_the_patch_already_costs_the_same():
    patched = replace(parallel((1, 1), (5 / 7, 0)), time_ns=120e6, wall_ns=70e6, system_ns=70e6)
    result = predict(stage("after", call=1000, kernel="new"), patched, kernel="new")
    assert result.cost == pytest.approx(0.4, rel=0.01)


def test_a_gain_is_negative():
    result = predict(stage("after", call=-100))
    assert result.cost == pytest.approx(-0.02, rel=0.02)
    assert "less" in causes.prediction(result)


def test_incomplete_counts_are_a_lower_bound_with_a_wider_interval():
    after = stage("after", call=500)
    result = predict(after, replace(USAGE, complete=False))
    assert result.lower_bound and "at least" in causes.prediction(result)
    assert result.cost_interval[1] > 2 * predict(after).cost_interval[1]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"vulnerability.meltdown": "Mitigation: PTI"}, "page-table isolation"),
        ({"working_set": 300}, "slows memory accesses"),
        ({"computing": 1.3}, "slows plain computation"),
        ({"cpu": "another"}, "do not carry over"),
    ],
)
def test_what_counts_can_miss_is_warned_of(change, words):
    result = predict(stage("after", call=100, **change))
    [doubt] = [doubt for doubt in result.doubts if words in doubt.text]
    assert doubt.text in result.warnings and effect(doubt.kind) == DoubtEffect.NO_PASS
    assert words not in " ".join(predict(stage("after", call=100)).warnings)


def test_stages_with_no_probes_are_refused():
    sides = ([runs.run(label, runs.native("pipe", 500))] for label in "ab")
    with pytest.raises(PatchcostError, match="nothing to price"):
        prices.probes(*sides)


def test_a_profile_raises_the_price_of_a_filter_that_the_program_already_runs_under():
    before, after = (
        stage("before", seccomp_filters="0"),
        stage("after", call=880, seccomp_filters="1"),
    )
    here = after[0].environment
    assert prediction.adds_our_filter(before, after, here)
    assert not prediction.adds_our_filter(before, after, before[0].environment)
    usage = replace(USAGE, time_ns=30e6, wall_ns=30e6, user_ns=4e6, system_ns=26e6)
    probes = prices.probes(before, after)
    by_probe, by_profile = (
        prediction.prediction(before, after, probes, usage, "it", here, in_filters_ns=seen_ns).cost
        for seen_ns in (1e6, 20e6)
    )
    assert (by_probe, by_profile) == pytest.approx((17.6 / 12.4, 2), rel=0.01)
