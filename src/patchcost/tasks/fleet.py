"""`status` and `check` for hosts that are reached by SSH. Each host has its own baseline."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from patchcost.analysis import stages
from patchcost.errors import PatchcostError
from patchcost.measure.plan import Plan
from patchcost.measure.progress import Progress
from patchcost.measure.remote import fleet, over_ssh, script, ssh
from patchcost.measure.remote.fleet import Fault, Hosts
from patchcost.model import facts
from patchcost.model.comparison import Gate
from patchcost.model.fleet import Fleet, HostResult
from patchcost.model.run import Run, new_id
from patchcost.model.status import Status
from patchcost.store.folder import Store
from patchcost.tasks import agenda, baselines, repeating


def fleet_status(hosts: Hosts | Sequence[str], *, progress: Progress | None = None) -> Fleet:
    """Reads each host's mitigations. A host that fails has an `error`, and stops no other."""
    hosts = fleet.hosts_of(hosts)
    outcomes = fleet.on_each(hosts, over_ssh.look, progress or Progress())
    results = (
        HostResult(host=host.name, error=seen.text)
        if isinstance(seen, Fault)
        else HostResult(host=host.name, status=seen.status)
        for host, seen in zip(hosts.members, outcomes, strict=True)
    )
    return Fleet(hosts=tuple(results))


def fleet_check(
    hosts: Hosts | Sequence[str],
    plan: Plan | None = None,
    *,
    tolerance: float = stages.DEFAULT_TOLERANCE,
    fail_above: float | None = None,
    repeats: int = 1,
    forget: bool = False,
    accept: bool = False,
    store: Store | None = None,
    progress: Progress | None = None,
) -> Fleet:
    """Does what `check` does on each host, and keeps the runs in this machine's store."""
    stages.check_limits(tolerance, fail_above)
    repeating.check(repeats)
    hosts, plan, store = fleet.hosts_of(hosts), plan or Plan(), store or Store()
    # Check the plan first, so that a mistake in it is not reported as a host's fault.
    if plan.service and plan.service.is_process_id:
        raise PatchcostError(
            "A process has another id on each host. Give --pid its program's name."
        )
    seconds = sum(script.resolve(part).seconds for part in agenda.given(plan, forget)) * repeats
    store.prepare()
    label = f"check-{datetime.now().astimezone():%Y%m%d-%H%M%S}"
    if any(entry.header.label == label for entry in store.entries()):
        label += f"-{new_id()[:4]}"
    # A check that is stopped before its gate has passed must not become the baseline either.
    standing = {} if fail_above is None else {facts.STANDING: baselines.HELD}
    statuses: dict[str, Status] = {}

    def measure(host: ssh.Host, shared: fleet.Shared) -> agenda.Measured:
        seen = over_ssh.look(host, shared)
        statuses[host.name] = seen.status

        def there(part: Plan, added: Mapping[str, str]) -> Run:
            resolved, known = script.resolve(part), {**added, **standing}
            return over_ssh.measure_and_save(
                host, seen, resolved, label, baselines.ORIGIN, store, shared, known
            )

        return agenda.carry_out(plan, host.name, store, there, repeats, forget)

    def judged(name: str, measured: agenda.Measured | Fault) -> HostResult:
        result = HostResult(host=name, status=statuses.get(name))
        if isinstance(measured, Fault):
            return replace(result, error=measured.text)
        try:
            outcome = baselines.judge(
                measured.runs,
                store,
                tolerance=tolerance,
                fail_above=fail_above,
                accept=accept,
                lost=measured.lost,
            )
        except PatchcostError as error:
            return replace(result, error=f"On {name}: {error}")
        compared = outcome.comparison.stages if outcome.comparison else measured.runs
        doubts = tuple(doubt for part in compared for doubt in part.doubts)
        return replace(result, comparison=outcome.comparison, held=outcome.is_held, doubts=doubts)

    outcomes = fleet.on_each(hosts, measure, progress or Progress(), seconds)
    results = tuple(map(judged, (host.name for host in hosts.members), outcomes))
    gate = None if fail_above is None or accept else _gate(results, fail_above)
    return Fleet(hosts=results, label=label, gate=gate)


def _gate(results: Sequence[HostResult], limit: float) -> Gate:
    """The gate of all hosts. One that failed, or has no baseline yet, may be the slower one."""
    gates = {result.host: result.comparison and result.comparison.gate for result in results}
    if failed := [host for host, gate in gates.items() if gate and gate.outcome == "failed"]:
        return Gate(limit, "failed", tuple(failed))
    unsure = [host for host, gate in gates.items() if not (gate and gate.outcome == "passed")]
    return Gate(limit, "undecided" if unsure else "passed", tuple(unsure))
