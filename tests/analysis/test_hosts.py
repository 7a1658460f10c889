import math
import random

import pytest
from msgspec.structs import replace

from patchcost.errors import PatchcostError
from patchcost.report.hosts import answer, lines
from support.comparisons import hosts, machine, of_runs
from support.runs import control, native, outside, run


def by_host(*runs, **options):
    return of_runs(*runs, by_host=True, **options)


def test_each_host_is_set_against_its_own_baseline():
    intel, amd = hosts().stages
    assert (intel.host, amd.host) == ("intel", "amd")
    assert all(row.cost == pytest.approx(0.5, abs=0.02) for row in intel.rows)
    assert {row.verdict for row in amd.rows} == {"no_change"}
    assert not intel.warnings


def test_the_gap_moves_by_the_ratio_of_the_costs():
    (gap,) = hosts().gaps
    row = gap.rows[0]
    assert (row.before, row.after, row.shift) == pytest.approx((0.8, 1.2, 0.5), abs=0.02)
    assert row.shift_interval[0] < 0.5 < row.shift_interval[1]
    assert row.verdict == "gained"
    assert "amd went from 80% to 120% of the speed of intel" in gap.headline


def test_equal_hosts_have_no_gap_where_one_goes_by_its_floor():
    def made(label):
        def test(name):
            return native(name, 0, samples=(400.0,) * 8 + (500.0,) * 8 + (600.0,) * 8)

        return run(label, test("syscall"), test("pipe"), control(2.0), host="a")

    unsteady = [made(label) for label in ("before", "after")]
    steady = [
        run(label, native("syscall", 500.0), native("pipe", 500.0), control(2.0), host="b")
        for label in ("before", "after")
    ]
    found = by_host(*unsteady, *steady)
    assert [stage.rows[0].summary for stage in found.stages] == ["floor", "median"]
    assert [row.before for row in found.gaps[0].rows] == pytest.approx([1, 1, 1], abs=0.02)


def copies_paired(gap):
    return {(row.reference_parameters["copies"], row.parameters["copies"]) for row in gap.rows}


def test_the_largest_counts_of_copies_stand_for_each_other():
    (gap,) = hosts().gaps
    assert copies_paired(gap) == {(1, 1), (8, 16)}
    assert "16 copies on amd are set against 8 on intel" in gap.notes[0]


def test_a_count_that_both_hosts_ran_is_preferred():
    runs = [
        machine(label, host, copies=copies)
        for label in ("before", "after")
        for host, copies in (("intel", 8), ("amd", 8), ("amd", 16))
    ]
    assert copies_paired(by_host(*runs).gaps[0]) == {(1, 1), (8, 8)}


def test_hosts_may_have_labels_of_their_own():
    found = by_host(
        machine("i0", "intel"),
        machine("i1", "intel"),
        machine("a0", "amd"),
        machine("a1", "amd", 2),
    )
    assert [(stage.against, stage.label) for stage in found.stages] == [("i0", "i1"), ("a0", "a1")]
    assert found.gaps[0].rows[0].verdict == "lost"


def test_hosts_with_different_baselines_have_no_gap():
    found = by_host(
        machine("one", "intel"),
        *(machine(label, host) for label in ("two", "three") for host in ("intel", "amd")),
    )
    assert not found.gaps
    assert "No gap is given for three on amd" in found.warnings[0]


def test_indexes_over_different_tests_have_no_gap():
    def stage(label, host, *tests):
        return run(label, *(native(test, 100.0) for test in tests), host=host)

    found = by_host(
        *(stage(label, "intel", "a", "b", "c") for label in ("before", "after")),
        *(stage(label, "amd", "a", "b") for label in ("before", "after")),
    )
    assert [row.test for row in found.gaps[0].rows] == ["a", "b"]


def test_a_host_in_one_stage_is_left_out_and_keeps_the_gate_undecided():
    found = by_host(
        machine("before", "intel"),
        machine("before", "amd"),
        machine("after", "intel"),
        fail_above=0.5,
    )
    assert found.warnings == ("amd is left out: only before has runs of it.",)
    assert found.gate.outcome == "undecided"


def test_a_failed_gate_names_the_host():
    assert {name.partition(":")[0] for name in hosts(fail_above=0.2).gate.rows} == {
        "after on intel"
    }


def test_a_tables_host_column_serves_and_units_are_converted():
    def stage(label, first, second):
        return run(
            label,
            outside("build", first, parameters={"host": "a"}),
            outside("build", second, unit="ms", parameters={"host": "b"}),
        )

    (row,) = by_host(stage("before", 2.0, 1000.0), stage("after", 2.0, 4000.0)).gaps[0].rows
    assert (row.before, row.after, row.verdict) == (2.0, 0.5, "untested")


def test_runs_that_cannot_be_split_are_refused():
    with pytest.raises(PatchcostError, match="leave out --by"):
        by_host(machine("before", "intel"), machine("after", "amd"))
    with pytest.raises(PatchcostError, match="after does not say which host"):
        by_host(machine("before", "intel"), replace(machine("after", "intel"), environment={}))


def test_the_interval_of_a_gap_holds_the_truth_19_times_in_20():
    chance, trials, held = random.Random(1), 600, 0
    truth = {("before", "a"): 10, ("before", "b"): 30, ("after", "a"): 8, ("after", "b"): 30}
    for _ in range(trials):
        runs = [
            run(
                label,
                outside(
                    "t",
                    *(chance.gauss(mean, math.sqrt(mean) / 5) for _ in range(6)),
                    better="higher",
                ),
                host=host,
            )
            for (label, host), mean in truth.items()
        ]
        low, high = by_host(*runs).gaps[0].rows[0].shift_interval
        held += low < 0.25 < high
    assert 0.925 < held / trials < 0.975


@pytest.mark.parametrize(
    ("label", "syscall", "opening"),
    [
        ("after", 404, "On alpha, it is not clear whether after differs"),
        ("It is not clear whether", 800, "On alpha, It is not clear whether is slower"),
    ],
)
def test_a_headline_names_its_host_and_leaves_the_label_alone(label, syscall, opening):
    sides = run("before", native("syscall", 400)), run(label, native("syscall", syscall))
    assert by_host(*sides, tolerance=0.001).stages[0].headline.startswith(opening)


@pytest.mark.parametrize(
    ("later", "ending"),
    [([outside("noisy", 80, 100, 120)], "up to 50% could hide."), ([], "some cannot be judged.")],
)
def test_the_summary_of_hosts_allows_for_every_test(later, ending):
    runs = []
    for host in ("n1", "n2"):
        runs += [
            run("a", outside("job", 100, 101, 99), outside("noisy", 99, 100, 101), host=host),
            run("b", outside("job", 80, 81, 79), *later, host=host),
        ]
    assert answer(lines(of_runs(*runs, by_host=True))).endswith(ending)
