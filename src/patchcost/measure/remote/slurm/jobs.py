"""Submitting jobs, and collecting them into the store, now or after logging out."""

import json
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from patchcost.errors import PatchcostError, unknown_name
from patchcost.machine import host
from patchcost.measure import stage
from patchcost.measure.plan import Plan
from patchcost.measure.progress import Progress
from patchcost.measure.remote import script
from patchcost.measure.remote.slurm import batch, peers, request, results, scheduler
from patchcost.measure.remote.slurm.request import Slurm
from patchcost.model import facts
from patchcost.model.job import UNFINISHED, Collection, Job
from patchcost.model.run import check_label
from patchcost.model.secrets import masked
from patchcost.store.files import read_whole, write_whole
from patchcost.store.folder import Store

_RECORD = "job.json"
# The controller serves everyone, so the pause between two questions grows.
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS, _PAUSE_GROWTH = 1.0, 60.0, 1.2
_MOST_SILENCES = 10


class _Entry(NamedTuple):
    job: Job
    # Slurm's name for all the jobs that were submitted together.
    name: str
    parts: batch.Parts


def job_scripts(
    plan: Plan | None = None, slurm: Slurm | None = None, *, store: Store | None = None
) -> list[str]:
    """What `submit` would hand to sbatch, without the repeats or secrets. It needs no Slurm."""
    host.needs_linux("--slurm")
    plan, slurm = plan or Plan(), slurm or Slurm()
    plan = replace(plan, launcher=masked(plan.launcher))
    parts = batch.parts(plan)
    planned = list(_planned(plan, parts, slurm, store or Store(), _new_name()))
    first = planned[: len(planned) // slurm.repeats]
    return [
        batch.text(plan, parts, folder, [*map(masked, options)]) for folder, _, options in first
    ]


def submit(
    label: str, plan: Plan | None = None, slurm: Slurm | None = None, *, store: Store | None = None
) -> list[Job]:
    """Queues the jobs and returns at once. Every node must see the store."""
    host.needs_linux("--slurm")
    plan, store, name = plan or Plan(), store or Store(), _new_name()
    check_label(label)
    parts = batch.parts(plan)
    planned = list(_planned(plan, parts, slurm or Slurm(), store, name))
    store.prepare()
    store.subfolder("jobs")
    jobs: list[Job] = []
    for folder, nodes, options in planned:
        try:
            batch.write(plan, parts, folder, options)
            id = scheduler.submit(folder / batch.SCRIPT, folder / batch.LOG, options)
        except (PatchcostError, OSError) as error:
            shutil.rmtree(folder, ignore_errors=True)
            queued = (
                f"\nThose before it stay in the queue: {', '.join(job.id for job in jobs)}. Use "
                f"patchcost collect, or: scancel --name={name}"
            )
            raise PatchcostError(
                f"Cannot submit the {nodes}-node job: {error}{queued if jobs else ''}"
            ) from None
        jobs.append(Job(id=id, label=label, nodes=nodes, folder=str(folder)))
        _save(_Entry(jobs[-1], name, parts))
    return jobs


def collect(
    *names: str, wait: bool = False, store: Store | None = None, progress: Progress | None = None
) -> Collection:
    """Stores the results of the jobs that have completed, and says what became of each job.

    The names are labels or job ids. Without any, it takes every submission that has a job still
    to collect, or else the latest.
    """
    host.needs_linux("collect")
    store, progress = store or Store(), progress or Progress()
    entries = _chosen(list(_entries(store)), names, store)
    pause, silences = _FIRST_PAUSE_SECONDS, 0
    while True:
        entries = _refreshed(entries, store)
        jobs = [entry.job for entry in entries]
        silences = silences + 1 if any(job.state == "unknown" for job in jobs) else 0
        if not (wait and _can_advance(entries) and silences < _MOST_SILENCES):
            return Collection(tuple(jobs), tuple(_across_jobs(jobs, store)))
        budgets = [parts.seconds for job, _, parts in entries if job.state in UNFINISHED]
        progress.advance(f"waiting for {len(budgets)} of {len(jobs)} jobs", sum(budgets))
        time.sleep(pause)
        pause = min(pause * _PAUSE_GROWTH, _LONGEST_PAUSE_SECONDS)


def _new_name() -> str:
    return f"patchcost-{os.urandom(4).hex()}"


def _planned(
    plan: Plan, parts: batch.Parts, slurm: Slurm, store: Store, name: str
) -> Iterator[tuple[Path, int, list[str]]]:
    stem = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"  # Jobs are listed in the order of their folders.
    for number, allocation in enumerate(request.allocations(slurm), 1):
        folder = store.folder.absolute() / "jobs" / f"{stem}-{number:04}"
        yield folder, allocation.nodes, batch.options(plan, parts, name, allocation, slurm.minutes)


def _save(entry: _Entry) -> None:
    # The standard json module takes a path that is no Unicode.
    content = json.dumps(msgspec.to_builtins(entry._asdict(), enc_hook=str))
    write_whole(Path(entry.job.folder, _RECORD), content.encode())


def _entries(store: Store) -> Iterator[_Entry]:
    for file in sorted(store.folder.absolute().glob(f"jobs/*/{_RECORD}")):
        try:
            record = json.loads(read_whole(file))
            job = msgspec.convert(record["job"] | {"folder": ""}, Job)
            parts = msgspec.convert(record["parts"], batch.Parts, dec_hook=lambda kind, v: kind(v))
            yield _Entry(replace(job, folder=str(file.parent)), str(record["name"]), parts)
        except (OSError, ValueError, LookupError, TypeError, msgspec.MsgspecError) as error:
            store.skipped[file] = str(error).rstrip(".")


def _chosen(entries: list[_Entry], names: Sequence[str], store: Store) -> list[_Entry]:
    if not entries:
        raise PatchcostError(
            f"The store {store.folder} has no jobs. Submit some with patchcost run LABEL --slurm."
        )
    known = {word for entry in entries for word in (entry.job.label, entry.job.id)}
    for name in names:
        if name not in known:
            raise unknown_name("job or label", name, known, "patchcost collect shows the latest.")
    if names:
        return [entry for entry in entries if {entry.job.label, entry.job.id} & set(names)]
    open_names = {entry.name for entry in entries if _is_open(entry.job)} or {entries[-1].name}
    return [entry for entry in entries if entry.name in open_names]


def _is_open(job: Job) -> bool:
    """A lost job is open again if a slow file system shows its results after all."""
    return job.state in UNFINISHED or (job.state == "lost" and results.has_ended(Path(job.folder)))


def _can_advance(entries: Sequence[_Entry]) -> bool:
    """Whether any job can go on without a person, and is not in line behind one that cannot."""
    stuck = {
        name
        for job, name, _ in entries
        if job.state == "pending" and scheduler.is_hopeless(job.reason)
    }
    return any(
        not scheduler.is_hopeless(job.reason) and not (name in stuck and job.reason == "Dependency")
        for job, name, _ in entries
        if job.state in UNFINISHED
    )


def _refreshed(entries: Sequence[_Entry], store: Store) -> list[_Entry]:
    asked: dict[str, list[str]] = {}
    for job, name, _ in entries:
        if _is_open(job):
            asked.setdefault(name, []).append(job.id)
    reports: dict[str, dict[str, scheduler.Report]] = {}
    for name, ids in asked.items():
        try:
            reports[name] = scheduler.reports(name, ids)
        except PatchcostError as error:
            reports[name] = dict.fromkeys(ids, scheduler.Report("unknown", str(error)))
    return [
        _advanced(entry, reports[entry.name].get(entry.job.id), store)
        if entry.job.id in asked.get(entry.name, ())
        else entry
        for entry in entries
    ]


def _advanced(entry: _Entry, report: scheduler.Report | None, store: Store) -> _Entry:
    folder = Path(entry.job.folder)
    state, reason = report or (results.state_from_files(folder), "")
    job = replace(entry.job, state=state, reason=reason, hosts=tuple(results.hosts(folder)))
    if state in UNFINISHED:
        return entry._replace(job=job)
    if state in ("completed", "lost") and not results.has_ended(folder):
        job = replace(job, state="lost", reason="It left the queue before it had finished.")
    elif state == "completed" and (folder / results.SUSPENDED).exists():
        job = replace(job, state="preempted", reason="It was suspended, which spoils its times.")
    elif state == "completed":
        job = _stored(job, entry.parts, store)
    elif state == "failed":
        job = replace(job, reason=reason or results.fault(job, entry.parts))
    elif state == "timed_out":
        job = replace(job, reason="Give it more --minutes, or a smaller --time or --scale.")
    if job.state != "lost":
        (folder / script.CORE).unlink(missing_ok=True)
    _save(entry := entry._replace(job=job))
    return entry


def _stored(job: Job, parts: batch.Parts, store: Store) -> Job:
    try:
        runs, warnings = results.read(job, parts)
    except PatchcostError as error:
        return replace(job, state="failed", reason=str(error))
    earlier = [entry for entry in store.entries() if entry.header.label == job.label]
    # A job may wait in the queue while its nodes are patched.
    for run in (run for run in runs if results.NODE in run.environment):
        try:
            stage.check_against(job.label, run.environment, earlier)
        except stage.NoRepeatError as error:
            aside = f"{job.label[:80]}-job-{job.id}"
            changes = "\n".join(error.changes)
            runs = [replace(node_run, label=aside) for node_run in runs]
            warnings.append(
                f"{run.environment[facts.HOST]} has changed since the other runs of {job.label}, "
                f"so job {job.id} is stored as {aside}:\n{changes}"
            )
            break
    for run in runs:
        store.save(run)
    return replace(job, runs=tuple(run.id for run in runs), warnings=tuple(warnings))


def _across_jobs(jobs: Sequence[Job], store: Store) -> Iterator[str]:
    """Warns of differences between nodes that shared no job. Each job checks its own nodes."""
    for label in dict.fromkeys(job.label for job in jobs if job.runs):
        alone = [
            entry
            for entry in store.entries()
            if entry.header.label == label and results.NODE in entry.header.environment
        ]
        hosts = {entry.header.environment[facts.HOST] for entry in alone}
        if not any(job.runs and job.label == label and hosts <= set(job.hosts) for job in jobs):
            for doubt in peers.differences(list(store.read(alone))):
                yield f"{label}: {doubt.text}"
