"""Builds a run from the folder that a script of script.py has left."""

import json
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from patchcost.core import process, protocol
from patchcost.core.protocol import Outcome
from patchcost.errors import PatchcostError
from patchcost.machine import linux, load, software
from patchcost.machine.linux import snapshot
from patchcost.measure import engine, runs
from patchcost.measure import plan as plans
from patchcost.measure.profiling import records, rounds
from patchcost.measure.remote import script
from patchcost.measure.samplers import command, elapsed, first_run, load_tools, native
from patchcost.measure.samplers.sampler import Bench, SkippedError
from patchcost.model import facts, state
from patchcost.model.cpu_time import CpuTime
from patchcost.model.doubts import Doubt, distinct
from patchcost.model.run import Measurement, Run
from patchcost.workloads.service import ObservedWorkload, Service
from patchcost.workloads.workload import CommandWorkload, NativeWorkload, Workload


def has_ended(folder: Path) -> bool:
    """Says whether the script has ended. Then `collect` gives a run, or the workload's fault."""
    return bool(linux.read(folder / "ending"))


def collect(folder: Path, label: str, origin: str = "run") -> Run:
    """The run has the same id each time, so that saving it again stores nothing twice."""
    if not has_ended(folder):
        raise PatchcostError("The measurement was cut short, so it has no result. Run it again.")
    try:
        job = json.loads(linux.read(folder / "job.json"))
        plan, recorded = script.plan_from_builtins(job["plan"]), dict(job["facts"])
        began = datetime.fromtimestamp(int(linux.read(folder / "began")), UTC)
        scratch = Path(os.fsdecode((folder / "scratch").read_bytes()))
        cpus = snapshot.cpus(folder / "root")
        first, last = (snapshot.counters(folder / name, cpus) for name in ("first", "last"))
        clocks = [
            float(linux.read(folder / n / "proc/uptime").split()[0]) for n in ("first", "last")
        ]
        if not cpus:
            raise ValueError("it lists no CPU")
    except (OSError, ValueError, LookupError, TypeError, OverflowError) as error:
        raise PatchcostError(f"The results in {folder} are damaged ({error}).") from None

    machine_facts = environment(folder / "root", plan) | recorded
    machine_facts |= software.parse(linux.read(folder / "versions"))
    if file_system := linux.mounted_type(scratch, folder / "root"):
        machine_facts[facts.FILE_SYSTEM] = file_system
    failed = linux.read(folder / "failed")
    workloads = plans.workloads(plan, machine_facts, len(cpus))
    measurements: list[Measurement] = []
    cpu_times: list[CpuTime] = []
    doubts: list[Doubt] = []
    # The workload that failed comes first, since the others may have had no round before it.
    for workload in sorted(workloads, key=lambda test: script.report_name(test) != failed):
        if not workload.unavailable:
            try:
                taken = list(_rounds(workload, folder, len(cpus), doubts))
                measurements += engine.merge_rounds(taken)
                cpu_times += _cpu_times(workload, plan.service, folder, taken)
            except SkippedError as reason:
                doubts.append(reason.doubt(workload))
        if failed:
            raise PatchcostError(f"The native core died in {failed}.{_errors(folder)}")
    return runs.build(
        label,
        origin,
        machine_facts,
        measurements,
        began=began,
        seconds=clocks[1] - clocks[0],
        disturbances=load.doubts(first, last, len(cpus), state.mean_load(measurements)),
        doubts=distinct(doubts),
        cpu_times=cpu_times,
        name=plan.name,
        run_id=linux.read(folder / "id").replace("-", "")[-16:] or f"{began.timestamp():.0f}",
    )


def environment(root: Path, plan: plans.Plan) -> dict[str, str]:
    """Reads the facts that a run of this plan would have on the machine of a snapshot."""
    return {
        **linux.environment(root),
        facts.CPUS: str(len(snapshot.cpus(root))),
        **plans.facts(plan),
    }


def _errors(folder: Path) -> str:
    return process.tail(folder / "errors")


def _cpu_times(
    workload: Workload, service: Service | None, folder: Path, measured: list[Measurement]
) -> list[CpuTime]:
    file = folder / "rounds" / f"{script.report_name(workload)}.profile"
    taken = rounds.read(file) if file.exists() else []
    for number, one in enumerate(taken):
        if service:
            records.check_running(service, one, is_first=not number)
    return records.of_workload(workload, taken, rounds.is_load_tool(workload), measured)


def _rounds(
    workload: Workload, folder: Path, cpus: int, doubts: list[Doubt]
) -> Iterator[Measurement]:
    if isinstance(workload, ObservedWorkload):
        return
    report = folder / "rounds" / script.report_name(workload)
    try:
        lines = protocol.read_lines(report.read_bytes())
    except OSError as error:
        raise PatchcostError(f"Cannot read the results in {report}: {error.strerror}.") from None
    if isinstance(workload, NativeWorkload):
        timings = native.timings(workload.test, lines, _errors(folder))
        for _, copies in groupby(timings, key=lambda timing: timing.tag):
            yield native.measurement(workload, list(copies), cpus)
        return
    assert isinstance(workload, CommandWorkload)
    outcomes, bench = [], Bench(folder, ())
    reader = load_tools.Reader(workload.argv, workload.directory, None)
    is_timed = True
    for line in lines:
        tag = line.tag if isinstance(line, Outcome) else ""
        argv, role = workload.argv, "command"
        if tag == script.PREPARE:
            argv, role = ("/bin/sh", "-c", workload.prepare), "prepare step"
        outcome = command.checked(line, argv, workload.limit_seconds, folder / "errors", role)
        if tag != script.PREPARE:
            outcomes.append(outcome)
        if tag not in (script.PREPARE, script.WARMUP, script.PROFILE):
            printed = folder / "rounds" / f"{script.OUTPUT}{tag}"
            errors = printed.with_name(f"{printed.name}.errors")
            is_read = printed.exists()
            reported = reader.of_command(workload, printed, errors, bench) if is_read else []
            is_timed = not reported
            yield from command.measurements(workload, outcome, reported)
    if is_timed:
        doubts += elapsed.doubts(workload, reader.text, outcomes)
    doubts += (*first_run.doubts(workload.test, outcomes), *bench.doubts)
