"""Building runs from what a job left: one for each node, and one for the ranks together."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from patchcost.core import process
from patchcost.errors import PatchcostError
from patchcost.machine import linux
from patchcost.measure import engine
from patchcost.measure.remote import collect
from patchcost.measure.remote.slurm import batch, peers
from patchcost.measure.samplers import mpi_readings
from patchcost.measure.samplers.sampler import Bench, SkippedError
from patchcost.model import facts, nodes
from patchcost.model.doubts import Doubt, DoubtKind, texts
from patchcost.model.job import Job, State
from patchcost.model.masking import masked_run
from patchcost.model.run import FORMAT, Measurement, Run, describe, doubts_of, with_doubts
from patchcost.store.folder import Store

ORIGIN = "slurm"
# The fact that tells the two kinds of run apart.
NODE = "slurm_node"
SUSPENDED = "results/suspended"

# What slurmstepd writes to the log of a job that it stops. The first that is there counts.
_LAST_WORDS: dict[str, State] = {
    "DUE TO TIME LIMIT": "timed_out",
    "DUE TO PREEMPTION": "preempted",
    "DUE TO NODE FAILURE": "failed",
    "DUE TO TASK FAILURE": "failed",
    "FAILED (": "failed",
    "CANCELLED AT": "cancelled",
}
# batch.sh starts a line of the log with this when it gives up.
_FAILURE_MARK = "patchcost: "


def hosts(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("results/nodes/*"))


def has_ended(folder: Path) -> bool:
    # Listing it first makes an NFS client forget that the file was not there.
    names = {path.name for path in folder.glob("results/*")}
    return "ended" in names and bool(linux.read(folder / "results/ended"))


def state_from_files(folder: Path) -> State:
    """How a job ended by its own files, for when Slurm no longer knows."""
    lines = linux.read(folder / batch.LOG).splitlines()
    for words, state in _LAST_WORDS.items():
        if any("*** JOB " in line and words in line for line in lines):
            return state
    if any(line.startswith(_FAILURE_MARK) for line in lines):
        return "failed"
    return "completed" if has_ended(folder) else "lost"


def fault(job: Job, parts: batch.Parts) -> str:
    """Why a job failed, as far as its files tell."""
    folder = Path(job.folder)
    try:
        for host in hosts(folder):
            if collect.has_ended(folder / "results/nodes" / host):
                _node_run(job, host, parts)
        if (folder / "results/rounds").exists():
            read(job, parts)
    except PatchcostError as error:
        return str(error)
    if log := process.tail(folder / batch.LOG):
        return f"Its log ended with:{log}"
    return "It left no log. Every node must see the store: name a shared folder with --store."


def read(job: Job, parts: batch.Parts) -> tuple[list[Run], list[str]]:
    """Returns the job's runs and warnings. The ids never vary, so no run is stored twice."""
    alone = [_node_run(job, host, parts) for host in hosts(Path(job.folder))]
    if len(alone) != job.nodes:
        raise PatchcostError(f"Only {len(alone)} of its {job.nodes} nodes left results.")
    unlike = peers.differences(alone)
    per_node = [
        f"{nodes.fold([run.environment[facts.HOST] for run in runs])}: {doubt.text}"
        for doubt, runs in doubts_of(alone)
    ]
    runs = [with_doubts(run, unlike) for run in alone]
    if not parts.together:
        return runs, [*texts(unlike), *per_node]
    together = _ranks_run(job, parts, alone, unlike)
    return [*runs, together], [*together.warnings, *per_node]


def _node_run(job: Job, host: str, parts: batch.Parts) -> Run:
    results = Path(job.folder, "results")
    folder = results / "nodes" / host
    try:
        has_store = (folder / "runs").exists()
        run = Store(folder).runs("node")[0] if has_store else collect.collect(folder, "")
    except PatchcostError as error:
        raise PatchcostError(f"On {host}: {error}") from None
    if parts.is_probe:
        # The tests are renamed, so that these few seconds are never taken for the system suite.
        probes = (
            replace(probe, test=f"node-{probe.test}", kind="probe", index="", index_scale=1.0)
            for probe in run.measurements
            if probe.kind != "control"
        )
        run = replace(run, measurements=tuple(probes))
    added = {facts.HOST: host, NODE: host, "slurm_job": job.id}
    for name in ("cluster", "partition"):
        if value := linux.read(results / name):
            added[name] = value
    return replace(run, label=job.label, origin=ORIGIN, environment=run.environment | added)


def _ranks_run(job: Job, parts: batch.Parts, alone: Sequence[Run], unlike: Sequence[Doubt]) -> Run:
    results = Path(job.folder, "results")
    bench = Bench(results, ())
    try:
        ranks, began = (int(linux.read(results / name)) for name in ("ranks", "began"))
        time = datetime.fromtimestamp(began, UTC)
        seconds = int(linux.read(results / "ended") or began) - began
    except (ValueError, OverflowError, OSError):
        raise PatchcostError(f"The results in {results} are damaged.") from None
    measurements: list[Measurement] = []
    for number, workload in enumerate(parts.together):
        rounds = sorted(results.glob(f"rounds/{number}/*"), key=lambda r: (len(r.name), r.name))
        is_missing = rounds and mpi_readings.status(rounds[0]) == mpi_readings.MISSING
        if is_missing and not workload.expected:
            continue
        try:
            if not rounds:
                raise SkippedError("It left no round.")
            taken = [mpi_readings.read(workload, path, job.nodes, ranks, bench) for path in rounds]
        except SkippedError as reason:
            name = describe(workload.test, workload.parameters)
            bench.warn(DoubtKind.SKIPPED, f"{name} was skipped: {reason}", name)
        else:
            mpi_readings.note_rounds(len(taken), bench)
            measurements += engine.merge_rounds(list(chain.from_iterable(taken)))
    if not measurements:
        missing = "None of its programs is installed on the nodes."
        raise PatchcostError(
            "\n".join(["Nothing could be measured.", *(texts(bench.doubts) or [missing])])
        )
    run = Run(
        format=FORMAT,
        id=_digest([run.id for run in alone]),
        label=job.label,
        time=time,
        origin=ORIGIN,
        environment=_shared_facts(alone) | bench.facts,
        measurements=tuple(measurements),
        seconds=float(seconds),
    )
    return masked_run(with_doubts(run, [*unlike, *bench.doubts]))


def _shared_facts(alone: Sequence[Run]) -> dict[str, str]:
    """Where the nodes differ, a fact has all their values."""
    values = facts.values_by_fact(run.environment for run in alone)
    left_out = (NODE, facts.FILE_SYSTEM, facts.COMMAND, facts.PREPARE)
    shared = {
        fact: " | ".join(distinct) for fact, distinct in values.items() if fact not in left_out
    }
    if len(boots := values.get(facts.BOOT, [])) > 1:
        shared[facts.BOOT] = _digest(boots)
    return shared | {facts.HOST: nodes.fold(values[facts.HOST])}


def _digest(words: Sequence[str]) -> str:
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:16]
