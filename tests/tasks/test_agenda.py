import json
import subprocess
import sys

import pytest
from msgspec.structs import replace

from patchcost.errors import PatchcostError
from patchcost.measure import plan as plans
from patchcost.measure.plan import Plan
from patchcost.tasks import agenda, baselines
from patchcost.workloads.service import Service
from support.runs import control, native, run

DB = Plan(name="db", command=["pgbench", "postgresql://app:hunter2@db/shop"])
CACHE = Plan(name="cache", command=["redis-benchmark"])
WEB = Plan(service=Service("unit", "nginx.service"))
OWN = {"kind": "application", "index": "", "parameters": {}}


class Machine:
    """Makes up the samples of each plan. `times` has those of the services; None is a failure."""

    def __init__(self, store):
        self.store, self.plans, self.checks = store, [], 0

    def check(self, plan=None, *, times=None, forget=False, fail_above=None, **facts):
        self.plans, self.checks = [], self.checks + 1

        def measure(part, added):
            self.plans.append(part)
            if (time := (times or {}).get(part.name, 1e6)) is None:
                raise PatchcostError("Its server is down.")
            tests = [native(test, 100, seed=self.checks) for test in ("syscall", "pipe", "integer")]
            if part.name:
                tests = [native(part.name, time, seed=self.checks, **OWN)]
            known = plans.facts(part) | added | facts
            made = run(f"check-{self.checks}", *tests, control(2.0), origin="check", **known)
            self.store.save(made)
            return made

        done = agenda.carry_out(plan or Plan(), "alpha", self.store, measure, 1, forget)
        return baselines.judge(done.runs, self.store, fail_above=fail_above, lost=done.lost)

    def names(self):
        return sorted(plan.name for plan in self.plans if plan.name)


@pytest.fixture
def machine(store):
    return Machine(store)


def test_services_add_up_and_share_the_time_of_one_check(machine):
    for plan in (DB, CACHE, WEB, Plan()):
        machine.check(plan)
        assert sum(plan.seconds for plan in machine.plans) == pytest.approx(45)
    assert machine.names() == ["cache", "db", "nginx"]
    assert min(plan.seconds for plan in machine.plans) == pytest.approx(10)


def test_after_an_update_one_stage_has_every_service(machine):
    machine.check(DB)
    assert machine.check(CACHE).new_tests == ("cache",)
    outcome = machine.check(times={"db": 2e6}, kernel="new", fail_above=0.2)
    [stage] = outcome.comparison.stages
    assert {"db", "cache", "index"} <= {row.test for row in stage.rows}
    assert [change.fact for change in stage.changes] == ["kernel"]
    assert outcome.comparison.gate.rows == ("db",)
    assert machine.check(kernel="new", fail_above=0.2).comparison.gate.outcome == "passed"


def test_a_service_that_is_down_stops_no_other_and_gets_no_pass(machine):
    machine.check(DB)
    machine.check(CACHE)
    comparison = machine.check(times={"cache": None}, fail_above=0.2).comparison
    assert (comparison.gate.outcome, comparison.gate.rows) == (
        "undecided",
        ("cache (not measured)",),
    )
    assert "db" in {row.test for row in comparison.stages[0].rows}
    assert "cache was not measured. Its server is down." in comparison.stages[0].warnings
    assert all(plan.timeout_seconds == 120 for plan in machine.plans if plan.name)


def test_a_new_service_that_fails_is_an_error_and_is_not_remembered(machine):
    with pytest.raises(PatchcostError):
        machine.check(DB, times={"db": None})
    machine.check()
    assert machine.names() == []


def test_one_service_or_all_can_be_forgotten(machine):
    for plan in (DB, CACHE, Plan(command=["true"])):
        machine.check(plan)
    machine.check(Plan(name="db"), forget=True)
    assert machine.names() == ["cache"] and list(machine.plans[0].command) == ["true"]
    with pytest.raises(PatchcostError, match="service"):
        machine.check(Plan(name="db"), forget=True)
    machine.check(forget=True)
    assert machine.plans == [Plan()]


@pytest.mark.posix
@pytest.mark.parametrize("plan", [DB, replace(DB, name="")])
def test_only_the_owner_can_read_a_remembered_secret(machine, store, plan):
    machine.check(plan)
    [file] = (path for path in store.folder.rglob("*.json") if "hunter2" in path.read_text())
    assert file.stat().st_mode & 0o777 == 0o600 and json.loads(file.read_text())["command"]
    file.chmod(0o644)  # The first release left it so.
    machine.check()
    assert list(machine.plans[-1].command) == DB.command and file.stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_process_is_found_again_after_a_restart(machine, tmp_path):
    def started():
        server = subprocess.Popen(
            ["sh", "-c", "echo; read line", tmp_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        server.stdout.readline()
        return server

    with started() as server:
        machine.check(Plan(service=Service("pid", str(server.pid))))
    assert machine.names() == ["sh"]
    assert "no process runs" in machine.check().comparison.stages[0].warnings[-1]
    with started() as server:
        machine.check()
    assert machine.plans[-1].service == Service("pid", str(server.pid))
