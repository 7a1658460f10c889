import random
import re

import pytest
from msgspec.structs import replace

from patchcost.analysis.stages import StageRuns, compare_sides
from patchcost.errors import PatchcostError
from support.runs import control, native, outside, run, suite


def compare(before, after, **options):
    sides = [each if isinstance(each, list) else [each] for each in (before, after)]
    return compare_sides([StageRuns("before", sides[0]), StageRuns("after", sides[1])], **options)


def stage(before, after, **options):
    return compare(before, after, **options).stages[0]


def rows(before, after, **options):
    return {row.test: row for row in stage(before, after, **options).rows}


def test_each_row_gets_its_verdict():
    found = rows(suite("a"), suite("b", syscall=1200, pipe=500))
    assert {test: row.verdict for test, row in found.items()} == {
        "syscall": "slower",
        "pipe": "faster",
        "integer": "no_change",
        "index": "slower",
    }
    assert found["syscall"].cost == pytest.approx(2, abs=0.03)
    assert found["index"].cost == pytest.approx((3 * 5 / 7) ** (1 / 3) - 1, abs=0.01)


def test_a_wide_interval_is_inconclusive_and_names_the_noisy_side():
    found = stage(run("a", native("pipe", 700)), run("b", native("pipe", 700, noise=0.3)))
    assert (found.rows[0].verdict, found.rows[0].repeat) == ("inconclusive", "after")
    assert re.fullmatch(r"It would take about \d+ more runs of .* to settle pipe.", found.notes[-1])


def test_cost_is_extra_time_whichever_way_the_metric_points():
    sides = (run("x", outside("read", v, unit="MB/s", better="higher")) for v in (100.0, 80.0))
    row = rows(*sides)["read"]
    assert (row.ratio, row.cost) == pytest.approx((0.8, 0.25))
    assert (row.verdict, row.cost_interval, row.p) == ("untested", None, None)


def test_units_are_converted_or_the_mismatch_is_refused():
    seconds = run("a", outside("t", 2.0))
    assert rows(seconds, run("b", outside("t", 3000.0, unit="ms")))["t"].ratio == 1.5
    with pytest.raises(PatchcostError, match="cannot be compared"):
        compare(seconds, run("b", outside("t", 3.0, unit="MB/s")))


def test_values_with_no_spread_are_not_proof():
    row = rows(run("a", outside("t", 2.0, 2.0)), run("b", outside("t", 2.1, 2.1)))["t"]
    assert row.verdict == "untested"


def test_zero_has_no_ratio():
    sides = (run("x", native("command", value, index="")) for value in (0.0, 5.0))
    row = rows(*sides)["command"]
    assert (row.ratio, row.cost, row.verdict) == (None, None, "untested")


def test_the_index_says_what_it_left_out_and_takes_no_probe():
    def tests(probe):
        probes = [native("mmap", probe, kind="probe", index="")]
        return [native("pipe", 700), native("syscall", 400), *probes]

    found = rows(run("a", *tests(1000), native("exec", 9e4)), run("b", *tests(9000)))
    assert (found["index"].left_out, found["index"].cost) == (("exec",), pytest.approx(0))


def test_repeating_one_test_narrows_it_and_keeps_the_index():
    def repeated(label):
        return [suite(label), *(run(label, native("pipe", 700, seed=n)) for n in range(3))]

    once, more = rows(suite("a"), suite("b")), rows(repeated("a"), repeated("b"))
    assert more["pipe"].cost_interval[1] < 0.7 * once["pipe"].cost_interval[1]
    assert (more["pipe"].level, more["index"].level) == ("run", "round")


def test_a_machine_that_was_slow_as_a_whole_is_no_cost():
    found = stage(
        run("a", native("syscall", 400), control(2.0)),
        run("b", native("syscall", 400 * 1.5), control(2.0 * 1.5)),
    )
    assert found.rows[0].verdict == "inconclusive"
    assert found.rows[0].cost == pytest.approx(0.5, abs=0.02), "an alarm, never a correction"
    assert "control loop" in found.warnings[0]


@pytest.mark.parametrize(("later_control", "verdict"), [(2.32, "inconclusive"), (1.92, "slower")])
def test_a_browser_feels_a_slow_machine_more_than_the_controls_do(later_control, verdict):
    """The inconclusive case has the medians of two real runs of an unchanged machine."""

    def measured(label, time, control_time):
        dom = native("dom", time, noise=0.15, rounds=15, drift="browser", index="")
        return run(label, dom, control(control_time))

    found = rows(measured("a", 2.53, 1.92), measured("b", 4.24, later_control))
    assert found["dom"].verdict == verdict


def flipping(label, slow_share, cost=0.0):
    """A run on a machine that spends some of its time in a state 55% slower."""
    chance = random.Random(label)

    def flipped(each):
        states = (1.55 if chance.random() < slow_share else 1 for _ in each.samples)
        return replace(each, samples=tuple(map(lambda a, b: a * b, each.samples, states)))

    tests = (native("syscall", 400 * (1 + cost), rounds=120), control(2.0, rounds=120))
    return run(label, *map(flipped, tests))


@pytest.mark.parametrize(("shares", "summary"), [((0.2, 0.7), "floor"), ((0.93, 0.96), "median")])
def test_the_steadier_summary_finds_the_true_cost(shares, summary):
    row = rows(flipping("a", shares[0]), flipping("b", shares[1], cost=0.15))["syscall"]
    assert (row.summary, row.verdict) == (summary, "slower")
    assert row.cost == pytest.approx(0.15, abs=0.02)


def test_floors_that_differ_are_no_cost_where_the_medians_agree():
    def side(label, fast, fast_value):
        samples = tuple(fast_value if n % 15 < fast else 640 + 3 * (n // 8) for n in range(120))
        return run(label, native("syscall", 1, samples=samples))

    row = rows(side("a", 3, 483), side("b", 2, 592))["syscall"]
    assert (row.summary, row.verdict) == ("floor", "inconclusive")
    assert row.cost_interval[0] < 0


def test_a_cost_that_shows_only_in_the_mean_is_pointed_out():
    sides = (run("x", native("pipe", 700, overall_mean=mean)) for mean in (720.0, 1500.0))
    assert "bursts" in stage(*sides).warnings[0]


def test_patches_are_changes_and_other_differences_are_warnings_too():
    facts = {"kernel": "6.1.0-18", "vulnerability.tsa": "Vulnerable", "boot": "second"}
    found = stage(suite("a", governor="powersave"), suite("b", governor="performance", **facts))
    assert [(each.fact, each.before) for each in found.changes] == [
        ("kernel", "6.1.0-17"),
        ("vulnerability.tsa", None),
        ("governor", "powersave"),
    ]
    assert found.warnings == (
        "The sides differ in governor, which is no patch. The costs include its effect.",
    )


def test_against_previous_gives_each_stage_its_own_cost():
    sides = [StageRuns(str(time), [suite("x", syscall=time)]) for time in (100, 200, 300)]
    for against, costs in (("first", [1, 2]), ("previous", [1, 0.5])):
        stages = compare_sides(sides, against=against).stages
        assert [each.rows[0].cost for each in stages] == pytest.approx(costs, abs=0.03)


@pytest.mark.parametrize(
    ("syscall", "tests", "outcome"),
    [
        (400, [], "passed"),
        (530, [], "undecided"),
        (1200, [], "failed"),
        (530, ["syscall"], "failed"),
        (1200, ["integer"], "passed"),
    ],
)
def test_the_gate_looks_at_the_index_or_the_chosen_tests(syscall, tests, outcome):
    found = compare(suite("a"), suite("b", syscall=syscall), fail_above=0.1, tests=tests)
    assert found.gate.outcome == outcome


def test_the_gate_never_passes_what_it_did_not_see():
    single = compare(run("a", outside("t", 2.0)), run("b", outside("t", 2.0)), fail_above=0.5)
    partial = compare(suite("a"), run("b", native("integer", 40)), fail_above=0.5)
    assert single.gate.outcome == partial.gate.outcome == "undecided"


def test_second_metrics_have_no_say_in_a_main_rows_verdict():
    def side(value, details):
        more = (native("read", 900, metric=f"p{n}", detail=True, index="") for n in range(details))
        return run("x", native("read", value, index=""), *more)

    alone, crowded = (stage(side(700, n), side(735, n)).rows[0] for n in (0, 50))
    assert (crowded.q, crowded.verdict) == (alone.q, "slower")


def test_the_gate_misses_any_test_that_it_would_have_judged():
    same, other = outside("same", 10.0, 10.01, 10.02), outside("other", 5.0, 5.01)
    assert compare(run("a", same), run("b", same), fail_above=0.1).gate.outcome == "passed"
    lost = compare(run("a", same, other), run("b", same), fail_above=0.1)
    new = compare(run("a", same), run("b", same, other), fail_above=0.1, tests=["same", "other"])
    assert (lost.gate.outcome, lost.gate.rows) == ("undecided", ("other (not in after)",))
    assert (new.gate.outcome, new.gate.rows) == ("undecided", ("other (not on both sides)",))


def test_outside_results_from_the_same_hosts_are_paired():
    def side(*means):
        return [
            replace(run("x", outside("t", mean, mean * 1.01)), environment={"host": host})
            for host, mean in zip("abc", means, strict=True)
        ]

    row = rows(side(50, 100, 200), side(60, 121, 238))["t"]
    assert (row.verdict, row.level) == ("slower", "host")
    assert 0.15 < row.cost_interval[0] < 0.2 < row.cost_interval[1] < 0.25
    assert rows(side(50, 100, 200), side(60, 90, 200))["t"].verdict == "inconclusive"


def test_the_gate_does_not_overlook_a_row_of_unknown_kind():
    def side(time):
        program = outside("build", 10.0, 10.1, 9.9, kind="application")
        return run("x", program, outside("other", time, time + 0.1, time - 0.1))

    assert compare(side(10.0), side(20.0), fail_above=0.1).gate.rows == ("other",)
