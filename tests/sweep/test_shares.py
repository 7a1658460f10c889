import pytest

from patchcost.errors import PatchcostError
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import with_doubts
from patchcost.sweep import shares
from support.runs import suite
from support.sweeps import OFF, TIMES, sweep


def row(runs, test="syscall"):
    return next(row for row in shares.report(runs).rows if row.test == test)


def test_the_parts_and_the_rest_add_up_to_the_total():
    found = row(sweep())
    mds, meltdown = found.parts
    assert found.total.cost == pytest.approx(1.0, abs=0.02)
    assert (mds.added, meltdown.added) == pytest.approx((0.3, 0.6), abs=0.02)
    assert meltdown.cost == pytest.approx(200 / 140 - 1, abs=0.02)
    assert mds.share + meltdown.share + found.rest.share == pytest.approx(1)
    assert mds.mitigations == ("mds", "tsx_async_abort")
    assert found.rest.mitigations == ("spectre_v1",)
    assert found.level == "boot"


def test_smt_is_set_against_the_shipped_machine_and_is_no_part():
    [smt] = row(sweep()).others
    assert (smt.cost, smt.share) == (pytest.approx(0.1, abs=0.02), None)


def test_a_total_that_may_be_zero_has_no_shares():
    found = row(sweep(), "integer")
    assert [part.share for part in (found.total, *found.parts, found.rest)] == [None] * 4


def test_parts_that_overlap_leave_a_rest_below_zero_and_a_warning():
    runs = sweep(TIMES | {"mds-off": 110}, off=OFF | {"mds-off": "mds,meltdown"})
    assert row(runs).rest.cost_interval[1] < 0
    assert any("counts twice" in warning for warning in shares.report(runs).warnings)


def test_without_all_off_each_cost_stands_alone():
    found = row(sweep({"shipped": 200, "meltdown-off": 100}))
    assert (found.total, found.rest, found.parts[0].verdict) == (None, None, "slower")
    with pytest.raises(PatchcostError, match="no result yet"):
        shares.report(sweep({"shipped": 200}))


def test_the_intervals_of_a_part_and_of_the_rest_hold_the_truth():
    times = {name: time for name, time in TIMES.items() if name != "smt-off"}
    found = [row(sweep(times, drift=0.018, seed=seed)) for seed in range(100)]
    for truth, parts in ((0.1, [f.rest for f in found]), (0.6, [f.parts[1] for f in found])):
        assert sum(p.added_interval[0] < truth < p.added_interval[1] for p in parts) >= 90


def test_only_a_sweep_of_the_same_machine_and_command_speaks_for_it():
    runs = [*sweep(label="old"), *sweep(label="new", command="make"), suite("other")]
    here = {"host": "alpha", "kernel": "6.1.0-17", "boot_parameters": "quiet"}
    assert shares.latest(runs, here).label == "new"
    assert shares.latest(runs, here | {"command": "make"}).label == "new"
    for change in ({"command": "ls"}, {"kernel": "6.2"}, {"vulnerability.mds": "Vulnerable"}):
        assert shares.latest(runs, here | change) is None


def test_a_doubt_is_given_once_for_each_subject_however_it_is_worded():
    opening = "A test could not be run on this machine, and so it was left out:"
    runs = [
        with_doubts(
            run,
            [
                Doubt(DoubtKind.BUSY, f"{number}% of the CPUs were busy."),
                *(Doubt(DoubtKind.SKIPPED, f"{opening} {test}.", test) for test in ("fio", "pipe")),
            ],
        )
        for number, run in enumerate(sweep(), 20)
    ]
    expected = ("20% of the CPUs were busy.", f"{opening} fio.", f"{opening} pipe.")
    assert shares.report(runs).warnings == expected


def test_fewer_cpus_without_smt_raise_no_doubt_and_hide_no_other():
    def warnings(**without_smt):
        usual = {"cpus": "8", "governor": "performance", "turbo": "on"}
        runs = sweep({"shipped": 100}, **usual) + sweep({"smt-off": 130}, **usual | without_smt)
        return shares.report(runs).warnings

    assert not warnings(cpus="4")
    [warning] = warnings(cpus="4", governor="powersave", turbo="off")
    assert "governor" in warning


def test_a_stored_sweep_names_a_flaw_that_its_own_list_left_out():
    def boot(variant, bhi):
        status = {"vulnerability.spectre_v2": f"Mitigation: Enhanced IBRS; BHI: {bhi}"}
        return suite(variant, origin="sweep", sweep_variant=variant, sweep_off="", **status)

    report = shares.report([boot("shipped", "SW loop"), boot("no_guests", "Vulnerable")])
    assert [variant.exposes for variant in report.variants] == [(), ("spectre_v2",)]
