"""What one check of a host measures: the suite, and each of the user's services in its own run."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from patchcost.errors import PatchcostError
from patchcost.machine import linux
from patchcost.measure.plan import Plan
from patchcost.model import facts
from patchcost.model.run import Run
from patchcost.store.folder import Store
from patchcost.tasks import remembered
from patchcost.workloads.catalogue import DEFAULT_SUITE
from patchcost.workloads.service import UNNAMED

# Measures a plan and stores its run, with these further facts.
Measure: TypeAlias = Callable[[Plan, Mapping[str, str]], Run]

# With the estimate of a first check, this makes a minute.
_SECONDS_WITH_OWN_WORK = 45.0
_LEAST_SHARE_OF_SUITE = 1 / 3
_LONGEST_NAME = 40
_LEAST_TIME_LIMIT_SECONDS = 60.0
# The time limit is that of this many runs. A run has three rounds or more, so a round may become
# ten times slower and still end in time.
_RUNS_IN_TIME_LIMIT = 4


class Measured(NamedTuple):
    # The suite's runs come first.
    runs: list[Run]
    # The plan of the suite, with the command and workloads that have no name.
    plan: Plan
    # By name, why a remembered service could not be measured.
    lost: dict[str, str]


def given(plan: Plan, forget: bool = False) -> list[Plan]:
    """The user's plan as a check measures it: the suite's plan, and then any service's."""
    rest, new = _split(plan, forget)
    suite, seconds = _timed(rest, services=1 if new else 0)
    return [suite, replace(new, seconds=seconds)] if new else [suite]


def carry_out(
    plan: Plan, machine: str, store: Store, measure: Measure, repeats: int, forget: bool
) -> Measured:
    """Measures the plan and all that the host remembers, and remembers what is new."""
    if forget:
        remembered.forget(machine, store, "" if plan.command or plan.service else plan.name)
    rest, new = _split(plan, forget)
    names = [
        name for name in remembered.service_names(machine, store) if not new or name != new.name
    ]
    suite, seconds = _timed(remembered.recalled(rest, machine, store), len(names) + bool(new))

    def repeated(part: Plan) -> list[Run]:
        return [measure(part, _facts(part)) for _ in range(repeats)]

    runs, lost = [], {}
    if new:  # It goes first, so that a mistake in it shows at once.
        new = replace(new, seconds=seconds)
        runs += repeated(new)
        remembered.remember(_with_time_limit(new, runs[-1]), machine, store)
    runs = repeated(suite) + runs
    if remembered.has_own_work(rest):
        remembered.remember(suite, machine, store)
    for name in names:
        shared = Plan(
            seconds=seconds, timeout_seconds=plan.timeout_seconds, wait=plan.wait, note=plan.note
        )
        try:
            runs += repeated(remembered.service(name, shared, machine, store))
        except PatchcostError as error:
            lost[name] = str(error)
    return Measured(runs, suite, lost)


def _split(plan: Plan, forget: bool) -> tuple[Plan, Plan | None]:
    """Takes any service out of the plan. A live one always gets a name, by default its own."""
    if not plan.service and (not plan.name or (forget and not plan.command)):
        return replace(plan, name=""), None
    name = plan.name
    if plan.service and not name:
        program = linux.read(linux.ROOT / f"proc/{plan.service.name}/comm")
        own = program if plan.service.is_process_id and program else plan.service.test
        name = "-".join(re.findall(r"\w[\w.@]*", own))[:_LONGEST_NAME] or UNNAMED
    shared = Plan(seconds=plan.seconds, wait=plan.wait, note=plan.note, folder=plan.folder)
    rest = replace(shared, workloads=plan.workloads, suites=plan.suites, tests=plan.tests)
    return rest, replace(plan, name=name, workloads=(), suites=(), tests=())


def _timed(plan: Plan, services: int) -> tuple[Plan, float]:
    """The suite's plan, and each service's seconds. They all share the time of one check."""
    if not (services or remembered.has_own_work(plan)):
        return plan, 0.0
    seconds = _SECONDS_WITH_OWN_WORK if plan.seconds is None else plan.seconds
    parts = 2 if remembered.has_own_work(plan) else 1
    share = max(parts / (parts + services), _LEAST_SHARE_OF_SUITE)
    suite = replace(plan, suites=plan.suites or [DEFAULT_SUITE], seconds=seconds * share)
    return suite, seconds * (1 - share) / max(services, 1)


def _with_time_limit(plan: Plan, run: Run) -> Plan:
    """Some load tools wait for ever if their server is down, which would hold up later checks."""
    if plan.timeout_seconds != Plan().timeout_seconds or not run.seconds:
        return plan
    seconds = max(_LEAST_TIME_LIMIT_SECONDS, round(_RUNS_IN_TIME_LIMIT * run.seconds))
    return replace(plan, timeout_seconds=min(seconds, plan.timeout_seconds))


def _facts(plan: Plan) -> dict[str, str]:
    """A reboot gives a process another id, so that is no part of what defines the work."""
    if not (service := plan.service) or plan.command:
        return {}
    observed = "a process" if service.by == "pid" else f"the {service.by} {service.name}"
    return {facts.SERVICE + plan.name: observed}
