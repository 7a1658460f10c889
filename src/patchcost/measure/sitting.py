"""A sitting on this machine: the lock, the scratch folder and the checks around the engine."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import partial

from msgspec.structs import replace

from patchcost.core import process
from patchcost.errors import PatchcostError
from patchcost.machine import host, load, software
from patchcost.machine.locks import sole_measurement
from patchcost.machine.scratch import ScratchError, scratch_folder
from patchcost.measure import arguments, engine, runs, switches
from patchcost.measure import plan as plans
from patchcost.measure.doubts import DoubtCollector
from patchcost.measure.profiling.rounds import Profiler, is_profiled
from patchcost.measure.progress import Progress
from patchcost.measure.samplers import data, observed
from patchcost.measure.samplers.sampler import Bench
from patchcost.model import facts, state
from patchcost.model.comparison import COMMAND
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import Measurement, Run, new_id
from patchcost.model.variant import Variant
from patchcost.version import VERSION
from patchcost.workloads.catalogue import NO_COUNTERPART
from patchcost.workloads.service import ObservedWorkload, Service
from patchcost.workloads.workload import Workload

# A shorter sitting is over before a user could act on an early warning.
_WORTH_A_FIRST_LOOK_SECONDS = 20


def environment(plan: plans.Plan) -> dict[str, str]:
    """Reads the facts that a run of this plan would start with."""
    ours = {facts.CORE: process.fingerprint(), "patchcost": VERSION}
    return (
        host.environment() | {facts.CPUS: str(len(host.usable_cpus()))} | ours | plans.facts(plan)
    )


def resolve(plan: plans.Plan) -> plans.ResolvedPlan:
    return plans.resolve(plan, environment(plan), host.usable_cpus())


def sit(
    plan: plans.Plan | plans.ResolvedPlan,
    variants: Mapping[str, Variant],
    origin: str,
    progress: Progress,
    precision: float | None = None,
) -> list[Run]:
    """Measures the plan, and returns one run for each variant, with its key as the label."""
    resolved = resolve(plan) if isinstance(plan, plans.Plan) else plan
    machine_facts, cpus, together = dict(resolved.facts), resolved.cpus, tuple(variants.values())
    for doubt in _left_out([t for t in resolved.workloads if t.unavailable == NO_COUNTERPART]):
        progress.warn(doubt.text)
    workloads, missing = runnable(resolved.workloads, len(together) > 1)
    doubts = DoubtCollector()
    doubts.add(*switches.doubts(together, machine_facts))

    parent = data.parent_folder(resolved.plan.folder, workloads)
    with sole_measurement(resolved.plan.wait), scratch_folder(parent) as scratch:
        if len(together) == 1:  # Variants of one sitting have the same libraries.
            machine_facts |= software.versions(
                "".join(resolved.plan.command[:1]), resolved.plan.directory
            )
        began, started = datetime.now(UTC), time.monotonic()
        switches.check_reach(together, workloads)
        switches.check(together, machine_facts, scratch)
        if file_system := host.file_system(scratch):
            machine_facts[facts.FILE_SYSTEM] = file_system
        workloads, unfit = data.fit(workloads, scratch)
        doubts.add(*unfit, *missing)
        doubts.announce(progress, *unfit, *missing)
        # An early look lets the user stop at once. The run keeps only the load of its whole length.
        first = host.counters(cpus)
        is_timed = not all(isinstance(workload, ObservedWorkload) for workload in workloads)
        if is_timed and resolved.seconds >= _WORTH_A_FIRST_LOOK_SECONDS:
            time.sleep(load.LEAST_SECONDS)
            doubts.announce(progress, *load.doubts(first, host.counters(cpus), len(cpus)))
        doubts.announce(progress, *runs.handicaps(machine_facts))

        benches = [(variant, Bench(scratch, cpus, together, doubts)) for variant in together]
        profilers = _profilers(workloads, benches[0][1], resolved.plan.service)
        seconds_left = resolved.seconds - (time.monotonic() - started)
        try:
            results = engine.measure(
                workloads, benches, seconds_left, progress, precision, profilers=profilers
            )
        except OSError as error:
            raise ScratchError(
                f"Cannot go on in the scratch folder {scratch}: {error.strerror}. "
                "Put that right, or name another place with --dir."
            ) from None
        disturbances = _disturbances(first, cpus, results[0]) if is_timed else []
        doubts.announce(progress, *disturbances)
        seconds = time.monotonic() - started

    build = partial(
        runs.build,
        began=began,
        seconds=seconds,
        disturbances=disturbances,
        cpu_times=[record for profiler in profilers.values() for record in profiler.cpu_times],
        name=resolved.plan.name,
    )
    sitting = new_id() if len(variants) > 1 else ""
    repeating = None if sitting else arguments.of_plan(resolved.plan)
    built = (
        build(label, origin, machine_facts | bench.facts, measurements, doubts=doubts)
        for label, (_, bench), measurements in zip(variants, benches, results, strict=True)
    )
    return [replace(run, sitting=sitting, arguments=repeating) for run in built]


def _profilers(
    workloads: Sequence[Workload], bench: Bench, service: Service | None
) -> dict[int, Profiler]:
    """Pairs need no profile, because their timings are precise already."""
    if service and bench.paired:
        raise PatchcostError("A live service cannot take turns between variants. Use run.")
    if service:
        observed.look_at(service, bench.scratch)
    if bench.paired or not host.tells_usage():
        return {}
    return {
        position: Profiler(workload, bench, service if _has_service(workload) else None)
        for position, workload in enumerate(workloads)
        if is_profiled(workload)
    }


def _has_service(workload: Workload) -> bool:
    return isinstance(workload, ObservedWorkload) or workload.test == COMMAND


def _disturbances(
    first: load.Counters | None, cpus: Sequence[int], measurements: Sequence[Measurement]
) -> list[Doubt]:
    last = host.counters(cpus)
    between_rounds = state.mean_load(measurements)
    seems_busy = load.is_busy(load.others_per_cpu(first, last, len(cpus)), len(cpus))
    # Without readings between the rounds, the load is read once now, while nothing is measured.
    if seems_busy and between_rounds is None:
        time.sleep(load.LEAST_SECONDS)
        between_rounds = load.others_per_cpu(last, host.counters(cpus), len(cpus))
    return list(load.doubts(first, last, len(cpus), between_rounds))


def runnable(planned: Sequence[Workload], paired: bool) -> tuple[list[Workload], list[Doubt]]:
    """Returns the workloads for the engine, and a doubt about those that it will not see."""
    if paired:  # The machine's state cancels in pairs, so no control has to watch it.
        planned = [test for test in planned if test.kind != "control"]
    if host.HAS_SUITE_PROGRAMS:  # The engine warns of each expected test that it must skip.
        return [test for test in planned if test.expected or not test.unavailable], []
    missing = [test for test in planned if test.expected and test.unavailable]
    return [test for test in planned if not test.unavailable], _left_out(missing)


def _left_out(workloads: Sequence[Workload]) -> list[Doubt]:
    """Returns at most one doubt, which names each test once."""
    names_by_reason: dict[str, dict[str, None]] = {}
    for workload in workloads:
        browser = workload.parameters.get("browser")
        name = f"the tests in {browser}" if browser else workload.test
        names_by_reason.setdefault(workload.unavailable, {})[name] = None
    parts = [f"{', '.join(names)}, since {reason}" for reason, names in names_by_reason.items()]
    return [Doubt(DoubtKind.LEFT_OUT, f"Left out: {'; '.join(parts)}.")] if parts else []
