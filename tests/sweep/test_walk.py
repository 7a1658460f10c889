from collections import Counter

import pytest
from msgspec.structs import replace

from patchcost import PatchcostError, Plan, SweepSetup, run_sweep, sweep_report
from patchcost.measure.remote.ssh import UnreachableError
from patchcost.store.folder import Store
from patchcost.sweep import record
from patchcost.sweep.boot import unit
from support.pretend import Killed, Pretended

SETUP = SweepSetup(ssh="spare", repeats=1, settle_seconds=0, label="s")
EVERY_VARIANT = {"shipped", "all-off", "mds-off", "meltdown-off", "smt-off"}


@pytest.fixture
def far(monkeypatch):
    return Pretended(monkeypatch)


def stored(store):
    return Counter(header.environment["sweep_variant"] for _, header in store.entries())


def test_without_yes_it_only_plans(far, store):
    outcome = run_sweep(SETUP, store=store)
    assert {each.name for each in outcome.schedule.variants} == EVERY_VARIANT
    assert (outcome.state, set(far.calls), stored(store)) == (
        "planned",
        {"any", "look", "read"},
        {},
    )
    assert not record.unfinished("spare", store)


def test_a_sweep_finds_each_part_and_ends_as_it_began(far, store):
    report = run_sweep(replace(SETUP, repeats=3, kernels=["6.2"]), yes=True, store=store).report
    assert stored(store) == dict.fromkeys([*EVERY_VARIANT, "kernel-6.2"], 3)
    assert [part.added for part in report.rows[0].parts] == pytest.approx([0.3, 0.6], abs=0.03)
    assert report.restored and far.is_normal and not report.failed and not report.warnings
    assert len(far.boots) == 3 * 5 + 1  # SMT takes none
    assert {tuple(plan.copies) for plan in far.plans} == {(1, "4")}
    assert sweep_report(store=store) == report
    with pytest.raises(PatchcostError, match="a sweep 's' already"):
        run_sweep(SETUP, yes=True, store=store)


def test_the_order_is_shuffled_within_each_repeat(far, store):
    steps = run_sweep(replace(SETUP, repeats=20), store=store).schedule.steps
    blocks = {tuple(step.variant for step in steps[at : at + 5]) for at in range(0, 100, 5)}
    assert len(blocks) > 3 and all(set(block) == EVERY_VARIANT for block in blocks)


def test_smt_alone_takes_no_reboot(far, store):
    report = run_sweep(replace(SETUP, variants=["smt"]), yes=True, store=store).report
    assert report.restored and far.is_normal and far.boots == []


@pytest.mark.parametrize("fault", [Killed(), UnreachableError("lost"), KeyboardInterrupt()])
def test_a_stop_at_any_moment_loses_no_run_and_repeats_none(monkeypatch, tmp_path, fault):
    setup = replace(SETUP, variants=["all", "smt"])
    for moment in range(1, 100):
        far, store = Pretended(monkeypatch), Store(tmp_path / str(moment))
        far.faults["any", moment] = fault
        try:
            outcome = run_sweep(setup, yes=True, store=store)
        except (Killed, PatchcostError, KeyboardInterrupt):
            outcome = run_sweep(setup, yes=True, store=store)
        assert stored(store) == dict.fromkeys(["shipped", "all-off", "smt-off"], 1)
        assert far.is_normal and outcome.report.restored and not outcome.report.failed
        if far.calls["any"] < moment:
            break
    assert 15 < moment < 99


def test_ctrl_c_starts_the_way_back(far, store):
    far.faults["measure", 1] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        run_sweep(SETUP, yes=True, store=store)
    assert far.is_normal


def test_a_switch_that_the_kernel_ignores_is_a_failure_and_no_cost_of_zero(far, store):
    far.ignores = {"nopti"}
    report = run_sweep(SETUP, yes=True, store=store).report
    assert "ignored nopti: meltdown is 'Mitigation: PTI'" in report.failed["meltdown-off"]
    assert set(stored(store)) == EVERY_VARIANT - {"meltdown-off"} and far.is_normal
    assert report.rows[0].rest.mitigations == ("meltdown",)


def test_a_boot_that_hangs_twice_is_given_up_and_the_rest_go_on(far, store):
    far.hangs = {"mds=off"}
    for _ in range(2):
        with pytest.raises(PatchcostError, match=r"(?s)did not come up.*same command resumes"):
            run_sweep(SETUP, yes=True, store=store)
        far.reset()
    assert list(run_sweep(SETUP, yes=True, store=store).report.failed) == ["mds-off"]
    assert set(stored(store)) == EVERY_VARIANT - {"mds-off"} and far.is_normal


def test_a_workload_that_never_works_ends_the_sweep_at_once(far, store):
    with pytest.raises(PatchcostError, match=r"(?s)The command failed.*is as it began"):
        run_sweep(replace(SETUP, plan=Plan(command=["false"])), yes=True, store=store)
    assert far.is_normal and len(far.boots) == 2


def killed(far, store):
    far.faults["measure", 4] = Killed()
    with pytest.raises(Killed):
        run_sweep(SETUP, yes=True, store=store)


def test_an_unfinished_sweep_is_never_taken_for_the_shipped_machine(far, store, tmp_path):
    killed(far, store)
    with pytest.raises(PatchcostError, match="begun with another repeats"):
        run_sweep(replace(SETUP, repeats=2), yes=True, store=store)
    with pytest.raises(PatchcostError, match="belongs to a sweep"):
        run_sweep(SETUP, yes=True, store=Store(tmp_path / "other"))
    assert run_sweep(SETUP, abandon=True, store=store).schedule.done == 3 and not far.is_normal
    assert run_sweep(SETUP, abandon=True, yes=True, store=store).state == "abandoned"
    assert far.is_normal and stored(store).total() == 3


def test_another_machine_under_the_same_name_is_left_alone(far, store):
    killed(far, store)
    far.host, far.calls = "beta", Counter()
    with pytest.raises(PatchcostError, match="is another machine"):
        run_sweep(SETUP, yes=True, store=store)
    assert set(far.calls) == {"any", "look"}


def test_a_machine_that_ends_otherwise_than_it_began_is_reported(far, store, monkeypatch):
    monkeypatch.setattr(far, "boot_normally", lambda: far.reset("6.3"))
    report = run_sweep(SETUP, yes=True, store=store).report
    assert report.restored is False and "kernel is '6.3'" in report.failed["normal boot"]


def test_two_controllers_do_not_share_a_machine(far, store):
    with record.sole_controller("spare", store), pytest.raises(PatchcostError, match="Another"):
        run_sweep(SETUP, yes=True, store=store)


def test_this_machine_goes_on_after_each_boot_and_never_loops(monkeypatch, store):
    here = Pretended(monkeypatch, local=True)
    here.panics = {"nopti"}
    # The pretended machine keeps its state on a reboot, so the controller is ended by hand.
    monkeypatch.setattr(here, "reset", lambda *boot: waiting.append(boot))
    waiting = []
    outcome = run_sweep(replace(SETUP, ssh=""), yes=True, store=store)
    while outcome.state == "rebooting":
        assert unit.NAME in here.scripts[0] and len(here.boots) < 10
        while waiting:
            Pretended.reset(here, *waiting.pop())
        outcome = run_sweep(resume=True, yes=True, store=store)
    assert list(outcome.report.failed) == ["meltdown-off"] and here.is_normal
    assert here.scripts[-1] == unit.REMOVE


def test_the_report_names_what_a_boot_left_open_although_nobody_expected_it(far, store):
    plain_facts = far._facts

    def facts():
        bhi = "Vulnerable" if "spectre_bhi=off" in far.parameters else "SW loop, KVM: SW loop"
        return plain_facts() | {"vulnerability.spectre_v2": f"Mitigation: IBRS; BHI: {bhi}"}

    far._facts = facts
    setup = replace(SETUP, variants=["boot:spectre_bhi=off"])
    report = run_sweep(setup, yes=True, store=store).report
    assert {variant.name: variant.exposes for variant in report.variants} == {
        "shipped": (),
        "boot:spectre_bhi=off": ("spectre_v2",),
    }
