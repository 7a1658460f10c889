"""Measures this machine now, and compares that with its earlier checks."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec import Struct, field
from msgspec.structs import replace

from patchcost.analysis import stages
from patchcost.causes.estimate import SUITE_SECONDS, estimate
from patchcost.errors import PatchcostError
from patchcost.machine import host
from patchcost.measure import sitting
from patchcost.measure.plan import Plan
from patchcost.measure.progress import Progress
from patchcost.measure.stage import measure_and_save
from patchcost.model import facts
from patchcost.model.causes import Estimate
from patchcost.model.comparison import Comparison
from patchcost.model.run import Run
from patchcost.model.status import Status
from patchcost.store.folder import Entry, Store
from patchcost.tasks import agenda, baselines, remembered, repeating
from patchcost.tasks.hindsight import Hindsight, look_back


class Check(Struct, frozen=True):
    status: Status
    run: Run  # the suite's, and the last if there were repeats
    # It has a stage for each baseline. It is None the first time, when the run is the baseline.
    comparison: Comparison | None
    # A first check on Linux has an estimate, so that a user with no baseline learns something.
    estimate: Estimate | None = None
    # What was measured, with the user's remembered work, and the runs that it was set against.
    plan: Plan = field(default_factory=Plan)
    baseline: tuple[Run, ...] = ()
    # The user's tests that no earlier check has.
    new_tests: tuple[str, ...] = ()
    # Whether a gate that did not pass keeps this check from becoming the baseline.
    is_held: bool = False
    # A first check on Linux also looks back at the last update.
    hindsight: Hindsight | None = None
    # The runs of the user's services, and why any that is remembered could not be measured.
    services: tuple[Run, ...] = ()
    lost: dict[str, str] = field(default_factory=dict)


def check(
    plan: Plan | None = None,
    *,
    seconds: float | None = None,
    tolerance: float = stages.DEFAULT_TOLERANCE,
    fail_above: float | None = None,
    wait: bool = False,
    repeats: int = 1,
    forget: bool = False,
    accept: bool = False,
    store: Store | None = None,
    progress: Progress | None = None,
) -> Check:
    """Runs the system suite, stores it, and compares it with this host's earlier checks.

    The plan's own work is measured too, now and in later checks, until `forget`. Each name is
    remembered apart, and `forget` with a name and no work forgets only that one.
    With `accept` there is no gate, and later checks look no further back than this one.
    """
    stages.check_limits(tolerance, fail_above)
    repeating.check(repeats)
    plan, store, progress = plan or Plan(), store or Store(), progress or Progress()
    here, earlier = host.environment(), baselines.stored_checks(store)
    machine = baselines.machine_name(here, earlier)
    _warn_of_other_containers(here, machine, earlier, progress)
    plan = replace(
        plan, seconds=plan.seconds if seconds is None else seconds, wait=plan.wait or wait
    )
    label = f"check-{datetime.now().astimezone():%Y%m%d-%H%M%S}"
    # A check that is stopped before its gate has passed must not become the baseline either.
    standing = {} if fail_above is None else {facts.STANDING: baselines.HELD}

    def measure(part: Plan, added: Mapping[str, str]) -> Run:
        resolved = sitting.resolve(part)
        known = {**resolved.facts, **added, **standing, facts.HOST: machine}
        resolved = replace(resolved, facts=known)
        return measure_and_save(label, resolved, baselines.ORIGIN, store, progress)

    measured = agenda.carry_out(remembered.anchored(plan), machine, store, measure, repeats, forget)
    for name, reason in measured.lost.items():
        progress.warn(baselines.not_measured(name, reason))
    outcome = baselines.judge(
        measured.runs,
        store,
        tolerance=tolerance,
        fail_above=fail_above,
        accept=accept,
        lost=measured.lost,
    )
    status, looks_back = host.status(), host.HAS_PROC and not outcome.comparison
    return Check(
        status=status,
        run=measured.runs[repeats - 1],
        comparison=outcome.comparison,
        estimate=None if outcome.comparison else _estimate(plan, store, progress),
        plan=measured.plan,
        services=tuple(measured.runs[repeats:]),
        lost=measured.lost,
        baseline=outcome.baseline,
        new_tests=outcome.new_tests,
        is_held=outcome.is_held,
        hindsight=look_back(status, tolerance=tolerance) if looks_back else None,
    )


def _warn_of_other_containers(
    here: Mapping[str, str], machine: str, earlier: Sequence[Entry], progress: Progress
) -> None:
    others = [entry.header.environment for entry in earlier]
    if facts.CONTAINER not in here or any(other.get(facts.HOST) == machine for other in others):
        return
    if names := [other.get(facts.HOST) for other in others if facts.CONTAINER in other]:
        progress.warn(
            f"Nothing shows that the earlier checks of {names[-1]} ran on this machine. To compare "
            "with them all the same, give this container that host name."
        )


def _estimate(plan: Plan, store: Store, progress: Progress) -> Estimate | None:
    """Takes half the check's time. A failure only warns, since the baseline is stored by now."""
    if not host.CAN_COUNT_EVENTS:
        return None
    seconds = min(SUITE_SECONDS, plan.seconds / 2) if plan.seconds else SUITE_SECONDS
    try:
        return estimate(Plan(seconds=seconds, wait=plan.wait), store=store, progress=progress)
    except PatchcostError as error:
        progress.warn(f"There is no estimate of the mitigations' cost. {error}")
        return None
