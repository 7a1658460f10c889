import math
import random

import pytest
from msgspec.structs import replace

import patchcost
from patchcost import Plan
from patchcost.analysis import allowances
from patchcost.errors import PatchcostError
from patchcost.measure import stage
from patchcost.results import transfer
from patchcost.tasks import against
from patchcost.tasks.against import MOST_TRIES, run_against
from support.runs import native, run


@pytest.fixture
def machine(monkeypatch, store):
    """Makes each new run take the next of the given times, against a baseline of 400 ns."""

    def measuring(*times, tests=("syscall",)):
        store.save(run("base", *(native(test, 400.0) for test in tests)))
        left = iter(times)

        def measure(label, plan, *, store, progress):
            made = run(label, native("syscall", next(left)))
            store.save(made)
            return made

        monkeypatch.setattr(stage, "run", measure)

    return measuring


@pytest.mark.parametrize(
    ("times", "runs", "outcome"),
    [
        ([800.0], 1, "failed"),
        ([400.0], 1, "passed"),
        ([490.0, 560.0, 540.0, 540.0], 2, "failed"),
        ([480.0] * 4, 4, "undecided"),
    ],
)
def test_it_measures_until_the_gate_can_tell(machine, store, times, runs, outcome):
    machine(*times)
    done = run_against("new", "base", fail_above=0.2, tries=4, store=store)
    assert (len(done.runs), done.comparison.gate.outcome) == (runs, outcome)


def test_it_does_not_repeat_for_a_test_that_it_never_measures(machine, store):
    machine(400.0, tests=("syscall", "pipe"))
    done = run_against("new", "base", fail_above=0.2, tries=4, store=store)
    assert (len(done.runs), done.comparison.gate.outcome) == (1, "undecided")


def test_a_load_tool_beside_chosen_tests_is_judged_too(monkeypatch, store):
    def side(label, time):
        tool = native("wrk", time, kind="application", index="")
        return run(label, native("syscall", 400.0), tool, native("command", 1e9, detail=True))

    store.save(side("base", 100.0))
    monkeypatch.setattr(stage, "run", lambda label, plan, **_: side(label, 400.0))
    plan = Plan(tests=["syscall"], command=["wrk"])
    done = run_against("new", "base", plan, fail_above=0.2, store=store)
    assert done.comparison.gate.rows == ("wrk copies=1",)
    assert done.comparison.gate.outcome == "failed"


def test_a_command_that_failed_beside_chosen_tests_holds_the_gate(monkeypatch, store):
    store.save(run("base", native("syscall", 400.0), native("command", 1e9, index="")))
    failed = replace(run("new", native("syscall", 400.0)), failed_tests=("command",))
    monkeypatch.setattr(stage, "run", lambda label, plan, **_: failed)
    plan = Plan(tests=["syscall"], command=["false"])
    done = run_against("new", "base", plan, fail_above=0.2, store=store)
    assert done.comparison.gate.outcome == "undecided"


def test_the_runs_of_an_exported_baseline_are_never_on_both_sides(machine, store, tmp_path):
    machine(800.0)
    (file := tmp_path / "base.json").write_text(transfer.export_runs("base", store=store))
    with pytest.raises(PatchcostError, match="holds runs of the baseline"):
        run_against("base", str(file), fail_above=0.2, store=store)
    assert len(store.runs("base")) == 1


def test_a_baseline_that_pools_further_hosts_is_warned_of(machine, store):
    machine(400.0)
    store.save(run("base", native("syscall", 500.0), host="other"))
    [found] = run_against("new", "base", store=store).comparison.stages
    assert "syscall copies=1 on other, so that is left out" in found.warnings[0]


@pytest.mark.long
def test_many_looks_seldom_decide_a_cost_that_is_at_the_limit(monkeypatch):
    """With the drift that the method allows for. One look is wrong 2.5% of the time each way."""
    chance, allowed = random.Random(1), allowances.allowance("call")

    class Memory:
        def entries(self):
            return []

        def runs(self, label):
            return kept

    def drifted(label, mean):
        value = mean * math.exp(chance.gauss(0, allowed.run))
        return run(label, native("syscall", value, seed=chance.random()), boot=label)

    def measure(label, plan, **_):
        kept.append(drifted(label, booted))
        return kept[-1]

    monkeypatch.setattr(stage, "run", measure)
    monkeypatch.setattr(against.sources, "load", lambda *_, **__: [drifted("base", 400.0)])
    outcomes = []
    for _ in range(400):
        kept, booted = [], 440 * math.exp(chance.gauss(0, allowed.boot * math.sqrt(2)))
        done = run_against("new", "base", fail_above=0.1, tries=MOST_TRIES, store=Memory())
        outcomes.append(done.comparison.gate.outcome)
    wrong = outcomes.count("failed"), outcomes.count("passed")
    assert max(wrong) <= 0.05 * len(outcomes)


@pytest.mark.posix
def test_the_gate_judges_only_the_runs_that_this_call_made(tmp_path):
    (script := tmp_path / "job").write_text("sleep 0.02")
    plan = Plan(command=["sh", str(script)], seconds=0.1)
    for label in ("old", *["new"] * 6):
        patchcost.run(label, plan)
    script.write_text("sleep 0.2")
    judged = run_against("new", "old", plan, fail_above=0.1)
    assert judged.comparison.stages[0].runs == (1, 1)
    assert judged.comparison.gate.outcome != "passed"
