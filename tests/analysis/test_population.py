"""A summary is trusted only as far as its samples are one population."""

import pytest
from msgspec.structs import replace

import patchcost
from patchcost.analysis.stages import compare_sides
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import with_doubts
from support import regressions
from support.comparisons import of_runs
from support.runs import native, outside, run, suite

CASES = [(shape, paired) for shape in regressions.WITHIN_A_RUN for paired in (False, True)]
CASES += [(shape, False) for shape in regressions.AMONG_RUNS]


@pytest.mark.parametrize(("shape", "paired"), CASES)
def test_the_gate_never_passes_twice_its_limit(shape, paired):
    for limit in (0.05, 0.1, 0.25):
        cost = regressions.twice_the_limit(shape, limit)
        passed = [s for s in range(15) if regressions.passes(shape, cost, s, limit, paired)[0]]
        assert passed == [], limit


def test_ordinary_spikes_pass_as_often_as_by_the_interval_alone():
    outcomes = [
        regressions.passes(shape, 0, seed, 0.1, paired)
        for shape, paired in CASES
        for seed in range(20)
    ]
    now, by_interval = map(sum, zip(*outcomes, strict=True))
    assert now >= 0.98 * by_interval > 200


def command(*samples):
    fields = {"kind": "application", "drift": "application", "index": "", "parameters": {}}
    return replace(native("command", 1, **fields), samples=samples)


def test_one_tenfold_round_among_five_is_no_ordinary_spike():
    before, after = run("a", command(*[100, 101] * 3)), run("b", command(100, 101, 100, 101, 1000))
    sittings = (replace(side, sitting="one") for side in (before, after))
    for comparison in (of_runs(before, after, fail_above=0.5), of_runs(*sittings, fail_above=0.5)):
        assert comparison.gate.outcome == "undecided"


def test_bursts_change_the_verdict_and_the_headline():
    [stage] = compare_sides(regressions.sides("every fifth round", 1.8, 0, paired=True)).stages
    [row] = stage.rows
    assert (row.verdict == "no_change", row.doubt_kinds) == (False, ("bursts",))
    assert row.worst_cost == pytest.approx(1.8, rel=0.15)
    assert [doubt.kind for doubt in stage.doubts] == [DoubtKind.BURSTS]


def test_a_steady_trend_is_flagged():
    rising = run("b", command(*(100 + at for at in range(40))))
    [stage] = of_runs(run("a", command(*[120, 121] * 20)), rising).stages
    assert "In b, command drifted steadily" in stage.warnings[0]
    assert "drifted from round to round" in stage.headline


def doubled(label, **facts):
    return suite(label, syscall=800, pipe=1400, integer=80, **facts)


def test_one_doubled_run_of_26_is_named_and_holds_the_index():
    runs = [suite(label, seed=seed) for label in "ab" for seed in range(25)]
    comparison = of_runs(*runs, odd := doubled("b"), fail_above=0.1)
    assert comparison.gate.outcome == "undecided"
    assert comparison.stages[0].warnings[0].endswith(f"patchcost rm {odd.id}")


def test_one_doubled_host_of_20_is_named():
    runs = [suite(label, seed=n, host=f"n{n}", boot=f"{n}") for label in "ab" for n in range(20)]
    comparison = of_runs(*runs[:-1], doubled("b", host="n19", boot="19"), fail_above=0.1)
    assert comparison.gate.outcome == "undecided"
    assert comparison.stages[0].warnings[0].startswith("n19 slowed down far more")


def test_a_test_that_was_skipped_in_one_later_run_holds_the_gate():
    timed_out = Doubt(DoubtKind.SKIPPED, "pipe was skipped: it timed out.", "pipe")
    partial = with_doubts(run("b", native("syscall", 400)), [timed_out])
    assert of_runs(suite("a"), suite("b"), partial, fail_above=0.2).gate.outcome == "undecided"
    assert (
        of_runs(suite("a"), replace(partial, label="a"), suite("b"), fail_above=0.2).gate.outcome
        == "passed"
    )


def test_runs_of_two_definitions_of_a_workload_get_no_verdict():
    def side(label, digest):
        return run(label, outside("job", 10, 10.1, 9.9), **{"workload.job": digest})

    [row] = of_runs(side("a", "1"), side("b", "1"), side("b", "2")).stages[0].rows
    assert (row.verdict, row.doubt_kinds) == ("inconclusive", ("changed_work",))


TIMED_OUT = """stage,test,seconds,status
before,build,100,ok
before,build,101,ok
before,build,99,ok
after,build,100,ok
after,build,101,ok
after,build,600,timeout
after,build,600,timeout
after,build,600,timeout
"""


def test_failures_on_the_later_side_are_a_finding(cli, tmp_path):
    (tmp_path / "t.csv").write_text(TIMED_OUT)
    text = " ".join(cli("compare", "t.csv", "--fail-above", 20, status=3).stdout.split())
    assert text.startswith("after cannot be judged against before: build failed at least once.")
    assert "after: A failed result was left out in lines 7, 8 and 9" in text
    cli("import", "t.csv")
    cli("compare", "before", "after", "--fail-above", 20, status=3)
    cli("compare", "after", "before", "--fail-above", 20)


def test_a_failed_run_of_hyperfine_holds_the_gate(tmp_path):
    for name, codes in (("a", "0, 0, 0, 0"), ("b", "0, 0, 0, 1")):
        times = '"mean": 1, "times": [1, 1.01, 0.99, 1.02]'
        result = f'{{"command": "x", {times}, "exit_codes": [{codes}]}}'
        (tmp_path / f"{name}.json").write_text(f'{{"results": [{result}]}}')
    files = tmp_path / "a.json", tmp_path / "b.json"
    assert patchcost.compare(*files, fail_above=0.2).gate.outcome == "undecided"


@pytest.mark.parametrize(
    "versions",
    [
        ([100.1, 130.2, 80.3], [100.1, 130.2, 80.3, 104.4]),
        ([100.1, 130.2, 80.3, 95.4, 99.5], [130.2, 80.3, 95.4, 99.5, 104.6]),
        ([100.1, 130.2], [130.2, 100.1, 90.3], [90.3, 100.1, 130.2, 120.4]),
    ],
    ids=["appended", "sliding", "sorted anew"],
)
def test_a_table_that_is_imported_again_counts_each_sample_once(tmp_path, versions):
    def table(name, times):
        rows = [f"job,{time},{time * 1.1:.3f}" for time in times]
        (tmp_path / name).write_text("\n".join(["test,before (s),after (s)", *rows]))
        return tmp_path / name

    for times in versions:
        patchcost.import_files(table("t.csv", times))
    [once] = patchcost.compare(table("all.csv", sorted(set().union(*versions)))).stages[0].rows
    [row] = patchcost.compare("before", "after").stages[0].rows
    assert (row.counts, row.cost_interval) == (once.counts, pytest.approx(once.cost_interval))
