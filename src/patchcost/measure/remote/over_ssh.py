"""Measures machines that are reached by SSH, into the store of this one."""

import json
import platform
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from patchcost.core import process
from patchcost.errors import PatchcostError
from patchcost.machine import linux
from patchcost.machine.linux import snapshot
from patchcost.measure import arguments, stage
from patchcost.measure import plan as plans
from patchcost.measure.progress import Progress
from patchcost.measure.remote import collect, fleet, script, ssh
from patchcost.model import facts, host_names
from patchcost.model.run import Run, check_label
from patchcost.model.status import Status
from patchcost.store.folder import Entry, Store

# A host that takes longer to copy a few small files has hung, and must not hold up the rest.
_LOOK_SECONDS = 120
# Exit code 1 is a workload's fault, which the results explain.
_BY_SCRIPT = f'watched sh "$work/{script.SCRIPT}" "$work/out/results" || [ $? = 1 ]'
# A shell without a terminal seldom has the folder of pipx and uv on its PATH.
_BY_PATCHCOST = """\
PATH=$PATH:$HOME/.local/bin
command -v patchcost >/dev/null || { cat "$work/why"; exit 2; }
watched patchcost run remote --plan-file "$work/plan.json" --store "$work/out" >/dev/null
"""


def run_over_ssh(
    label: str,
    hosts: fleet.Hosts | Sequence[str],
    plan: plans.Plan | None = None,
    *,
    repeats: int = 1,
    store: Store | None = None,
    progress: Progress | None = None,
) -> list[Run]:
    """Measures several hosts at a time, and stores each run.

    One that fails does not stop the others.
    """
    plan, store, progress = plan or plans.Plan(), store or Store(), progress or Progress()
    targets = fleet.hosts_of(hosts)
    check_label(label)
    # Check the plan first, so that a mistake in it is not reported as a host's fault.
    resolved = script.resolve(plan)
    store.prepare()
    earlier = store.entries()

    def measure_one(host: ssh.Host, shared: fleet.Shared) -> list[Run]:
        seen = look(host, shared, plan)
        host_facts = seen.environment | stage.definitions(resolved)
        if not _needs_patchcost(resolved, seen.architecture):
            host_facts[facts.CORE] = process.fingerprint()
        stage.check_against(label, host_facts, earlier)
        if advice := _under_own_name(host_facts, earlier):
            shared.warn(advice)
        return [
            measure_and_save(host, seen, resolved, label, "run", store, shared)
            for _ in range(repeats)
        ]

    outcomes = fleet.on_each(targets, measure_one, progress, resolved.seconds * repeats)
    measured = [outcome for outcome in outcomes if not isinstance(outcome, fleet.Fault)]
    for runs in measured:
        stage.warn_of_new_tests(runs[0], store, progress)
    if faults := [outcome.text for outcome in outcomes if isinstance(outcome, fleet.Fault)]:
        stored = f"The runs of the other {len(measured)} are stored." if measured else ""
        raise PatchcostError("\n".join([*faults, stored]).strip())
    return [run for runs in measured for run in runs]


class Seen(NamedTuple):
    """What a look at a host shows, before anything is measured there."""

    status: Status
    environment: dict[str, str]
    architecture: str


def look(host: ssh.Host, progress: Progress, plan: plans.Plan | None = None) -> Seen:
    def tick() -> None:
        progress.advance(host.name, 0)

    commands = f'{snapshot.functions()}\nsnapshot "$work/out" && snapshot_pending "$work/out"'
    with ssh.call(host, commands, tick=tick, limit_seconds=_LOOK_SECONDS) as root:
        if not linux.read(root / "proc/sys/kernel/osrelease"):
            raise ssh.HostError(f"{host.name} has no /proc of Linux. Run patchcost there.")
        status = linux.status(root)
        return Seen(
            replace(status, environment=host_names.named(status.environment, host.name)),
            host_names.named(collect.environment(root, plan or plans.Plan()), host.name),
            snapshot.architecture(root),
        )


def measure_and_save(
    host: ssh.Host,
    seen: Seen,
    resolved: plans.ResolvedPlan,
    label: str,
    origin: str,
    store: Store,
    shared: fleet.Shared,
    added_facts: Mapping[str, str] | None = None,
) -> Run:
    with shared.turn(seen.environment.get(facts.BOOT, host.name)):
        run = measure(host, seen.architecture, resolved, label, origin, shared)
    words = arguments.of_plan(resolved.plan)
    run = replace(
        run,
        environment=host_names.named({**run.environment, **(added_facts or {})}, host.name),
        arguments=None if words is None else (*host.flags, *words),
    )
    store.save(run)
    return run


def _under_own_name(environment: Mapping[str, str], earlier: Sequence[Entry]) -> str:
    """Advice for a host whose earlier runs are all under the name that it gives itself."""
    typed, own = environment[facts.HOST], environment.get(host_names.OWN_NAME)
    known = {entry.header.environment.get(facts.HOST) for entry in earlier}
    if own is None or own not in known or typed in known:
        return ""
    return (
        f"{typed} calls itself {own}, and the store has runs of {own}, which count as another "
        f"host's. If it is the same, measure it as --ssh {own}, with a Host line for that name in "
        "~/.ssh/config."
    )


def measure(
    host: ssh.Host,
    architecture: str,
    plan: plans.Plan | plans.ResolvedPlan,
    label: str,
    origin: str,
    progress: Progress,
) -> Run:
    """Takes one run with a script and the core if possible, or else with the host's patchcost."""
    resolved = script.resolve(plan) if isinstance(plan, plans.Plan) else plan
    end = time.monotonic() + resolved.seconds

    def tick() -> None:
        progress.advance(host.name, end - time.monotonic())

    if reason := _needs_patchcost(resolved, architecture):
        # A workload's file may name others beside it, so it cannot be sent by itself.
        paths = [Path(path).absolute() for path in resolved.plan.workloads]
        described = json.dumps(script.plan_to_builtins(replace(resolved.plan, workloads=paths)))
        files = {"plan.json": described.encode(), "why": f"{reason} Install it there.".encode()}
        with ssh.call(host, _BY_PATCHCOST, files=files, tick=tick) as folder:
            run = replace(Store(folder).runs("remote")[0], label=label, origin=origin)
    else:
        with ssh.call(host, _BY_SCRIPT, files=script.files(resolved), tick=tick) as folder:
            run = collect.collect(folder / "results", label, origin)
    for warning in run.warnings:
        progress.warn(f"{host.name}: {warning}")
    return run


def read_plan(file: Path) -> plans.Plan:
    """Reads, on the far host, the plan that `measure` has sent."""
    try:
        return script.plan_from_builtins(json.loads(file.read_bytes()))
    except (ValueError, AttributeError) as error:
        raise PatchcostError(f"{file} holds no plan ({error}).") from None


def _needs_patchcost(resolved: plans.ResolvedPlan, architecture: str) -> str:
    if tests := script.unscriptable(resolved):
        return f"patchcost itself is needed for {', '.join(tests)}."
    if architecture != platform.machine():
        return f"patchcost itself is needed, since this core does not run on {architecture}."
    return ""
