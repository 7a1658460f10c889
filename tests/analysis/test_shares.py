"""The shares of CPU time can show a cost and name its part, but never show that there is none."""

import random

import pytest
from msgspec.structs import replace

from patchcost.model.cpu_time import CpuTime, KernelPart
from support.comparisons import of_runs
from support.runs import native, run

ENTRY, FILES, NETWORK = KernelPart.ENTRY, KernelPart.FILES, KernelPart.NETWORK
PARTS = {
    "app": 0.35,
    "libc.so": 0.1,
    ENTRY: 0.08,
    FILES: 0.3,
    NETWORK: 0.15,
    "kernel:switches": 0.02,
}
CALLS = {"read": 450_000, "write": 450_000, "epoll_wait": 50_000}


def profile(label, factors=(), *, slowness=1.0, parts=PARTS, **fields):
    """Six seconds of CPU time, of which each part in `factors` takes that many times as long."""
    chance = random.Random(label)
    times = {
        part: tuple(
            round(375_000 * share * dict(factors).get(part, 1) * slowness * chance.gauss(1, 0.02))
            for _ in range(16)
        )
        for part, share in parts.items()
    }
    defaults = {"test": "app", "program": "app", "role": "observed", "source": "timer"}
    defaults |= {"identities": {"app": "1", "libc.so": "1"}, "calls": CALLS, "seconds": 8.0}
    return CpuTime(parts=times, period_us=100, **defaults | fields)


def observed(label, *factors, facts=(), **fields):
    stored = run(label, boot=label, **dict(facts))
    return replace(stored, cpu_times=(profile(label, *factors, **fields),))


def timed(label, time, *factors, noise=0.3, **fields):
    kinds = {"kind": "application", "drift": "application", "index": "", "parameters": {}}
    record = profile(label, *factors, **{"test": "command", "role": "command", "work": 50} | fields)
    stored = run(label, native("command", time, noise=noise, **kinds), boot=label)
    return replace(stored, cpu_times=(record,))


def test_a_small_cost_is_found_and_named_although_a_neighbour_slows_everything():
    flaw = "vulnerability.spectre_v2"
    before = observed("a", facts={flaw: "Mitigation: Enhanced IBRS"})
    new = {flaw: "Mitigation: Enhanced IBRS; BHI: SW loop"}
    [stage] = of_runs(before, observed("b", {ENTRY: 1.4}, slowness=1.3, facts=new)).stages
    [row] = stage.rows
    assert (row.verdict, row.cost) == ("slower", pytest.approx(0.032, abs=0.003))
    assert stage.headline.startswith("b is slower than a: app needs at least 3.")
    assert stage.headline.endswith(
        "spent entering and leaving the kernel. That fits the new mitigation for BHI."
    )


def test_a_cost_that_is_spread_over_the_kernel_shows_against_the_programs_code():
    spread = dict.fromkeys((ENTRY, FILES, NETWORK), 1.2)
    [row] = of_runs(observed("a"), observed("b", spread)).stages[0].rows
    assert (row.spent, row.cost) == ((KernelPart.WHOLE,), pytest.approx(0.106, abs=0.01))


def test_what_a_slower_server_saves_by_sleeping_less_is_taken_off_its_cost():
    later = observed("b", {ENTRY: 1.75}, switches=75_000)
    [row] = of_runs(observed("a", switches=105_000), later).stages[0].rows
    assert (row.spent, row.cost) == ((ENTRY,), pytest.approx(0.06 - 0.02, abs=0.003))


def test_shares_fail_a_gate_and_never_pass_one():
    def outcome(later):
        return of_runs(observed("a"), later, fail_above=0.05).gate.outcome

    assert outcome(observed("b", {ENTRY: 3})) == "failed"
    assert outcome(observed("b")) == outcome(observed("b", {ENTRY: 0.2})) == "undecided"


def test_the_time_decides_whether_a_timed_command_passes():
    sides = timed("a", 100, noise=0.01), timed("b", 103, {ENTRY: 1.4}, noise=0.01)
    comparison = of_runs(*sides, fail_above=0.2)
    assert comparison.gate.outcome == "passed"
    assert "the command needs at least 3." in comparison.stages[0].headline
    assert of_runs(*sides, fail_above=0.01).gate.outcome == "failed"
    [row] = of_runs(timed("a", 100), timed("b", 100)).stages[0].rows
    assert row.method == "separate"


def test_a_slower_time_is_explained_by_the_shares():
    [stage] = of_runs(timed("a", 100, noise=0.01), timed("b", 140, {ENTRY: 6}, noise=0.01)).stages
    assert stage.cpu[0].cost == pytest.approx(0.4, abs=0.02)
    assert "time rose 40% (28-54). It needs at least 41% more CPU time" in stage.headline


def test_a_command_that_mostly_waits_is_not_slower_for_its_cpu_time():
    sides = timed("a", 100, seconds=600.0), timed("b", 100, {ENTRY: 6}, seconds=600.0)
    [stage] = of_runs(*sides).stages
    assert [row.method for row in stage.rows] == ["separate"] and stage.cpu[0].spent == (ENTRY,)


@pytest.mark.parametrize(
    "later",
    [
        observed("b", {ENTRY: 0.2}),
        observed("b", {FILES: 0.5}),
        observed("b", {"app": 0.5}, identities={"app": "2", "libc.so": "1"}),
        observed("b", {"app": 0.7, "libc.so": 0.7}),
        observed("b", {"app": 0.8, "libc.so": 0.8}, facts={"cpu": "newer"}),
    ],
    ids=["mitigation off", "faster kernel", "faster build", "lighter requests", "another CPU"],
)
def test_a_control_that_got_faster_is_no_cost(later):
    [stage] = of_runs(
        observed("a", facts={"cpu": later.environment.get("cpu", "")[:3]}), later
    ).stages
    assert stage.rows[0].verdict != "slower"


def test_a_gain_by_the_clock_overrules_the_shares():
    later = timed("b", 70, {"app": 0.4, "libc.so": 0.4}, noise=0.01)
    assert [row.verdict for row in of_runs(timed("a", 100, noise=0.01), later).stages[0].rows] == [
        "faster"
    ]


def test_a_slower_build_is_named_if_it_gives_the_kernel_the_same_work():
    def spent(**fields):
        later = timed("b", 100, {"app": 1.6}, identities={"app": "2", "libc.so": "1"}, **fields)
        return of_runs(timed("a", 100), later).stages[0].cpu[0].spent

    assert spent() == ("app",)
    assert spent(calls={name: count // 2 for name, count in CALLS.items()}) == ()


def test_another_mix_of_work_gets_no_verdict():
    later = observed("b", {ENTRY: 2}, calls=CALLS | {"epoll_wait": 400_000})
    [stage] = of_runs(observed("a"), later).stages
    assert stage.rows[0].verdict == "inconclusive"
    assert "epoll_wait went from 5% to 31% of its system calls" in stage.warnings[0]


def test_a_service_that_was_not_observed_again_is_missing():
    before = observed("a"), observed("a", test="db")
    assert of_runs(*before, observed("b")).stages[0].missing == ("db",)
