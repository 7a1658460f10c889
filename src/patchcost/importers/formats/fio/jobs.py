"""Turns fio's jobs into rows.

A row is named for what its job does, since people name jobs `test`, `before` or `qd32`. The
bandwidth samples and the spread of latencies within a job are no repeats, and are not read.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from patchcost.importers.document import Document
from patchcost.importers.formats import rows
from patchcost.importers.formats.load import pacing
from patchcost.importers.formats.load.failures import Work
from patchcost.importers.formats.load.runs import Runs
from patchcost.importers.formats.rows import Figure
from patchcost.importers.result import Result, failure, remark
from patchcost.model import units
from patchcost.model.doubts import Doubt
from patchcost.model.run import Parameters

DIRECTIONS = ("read", "write", "trim", "mixed")
_RATES = ("iops", "bandwidth")
_NO_DEPTH = "The {} engine waits for each request, so the true depth of {} was 1, not {}."
_SYNCHRONOUS = frozenset(
    {"sync", "psync", "pvsync", "pvsync2", "mmap", "splice", "libpmem", "dev-dax"}
)


class Setup(NamedTuple):
    rw: str = ""
    # These are the sizes of reads, writes and trims. A range of sizes is None.
    blocks: tuple[int | None, ...] = ()
    depth: int | None = None
    engine: str = ""

    def by_order(self) -> "Setup":
        """With bs_is_seq_rand, the first size is for sequential work and the second for random."""
        is_random = self.rw.startswith("rand")
        return self._replace(blocks=self.blocks[is_random : is_random + 1] * 3)


class Job(Struct, kw_only=True):
    """One entry of a report: a thread, or with group_reporting several."""

    name: str
    group: int
    setup: Setup
    threads: int | None = 1
    fault: str = ""
    is_held: bool = False
    # Requests that succeeded, and those whose errors fio was told to ignore.
    requests: int = 0
    errors: int = 0
    # The keys are the direction, then the metric.
    figures: dict[str, dict[str, Figure]] = field(default_factory=dict)


class Report(Struct, kw_only=True):
    jobs: list[Job] = field(default_factory=list)
    version: str = ""
    host: str = ""
    time: datetime | None = None
    doubts: list[Doubt] = field(default_factory=list)


def results(document: Document, reports: Iterable[Report]) -> Iterator[Result]:
    merged_reports = [_successful_jobs(report) for report in reports]
    # Jobs that look alike may differ in what fio does not print, so they are told apart by name.
    names: dict[object, set[str]] = {}
    for job in (job for report in merged_reports for job in report.jobs):
        names.setdefault(_signature(job), set()).add(job.name)
    for report in merged_reports:
        runs = Runs("fio", document)
        runs.findings += report.doubts
        for job in report.jobs:
            named = {"job": job.name} if len(names[_signature(job)]) > 1 else {}
            figures = rows.of_disk(_test(job), _parameters(job) | named, _figures(job))
            work = Work(job.requests, job.errors, advice="Check the device and the kernel's log.")
            runs.add(figures, work, pacing.HELD if job.is_held else "")
        engines = {job.setup.engine for job in report.jobs}
        engine = "" if "" in engines else ", ".join(sorted(engines))
        version = report.version.removeprefix("fio-")
        environment = rows.facts("fio", version, host=report.host, io_engine=engine)
        yield from (replace(run, time=report.time) for run in runs.results(environment))


def _successful_jobs(report: Report) -> Report:
    """Returns the report with one entry for each job that succeeded."""
    clones: dict[tuple[str, int, Setup], list[Job]] = {}
    for job in report.jobs:
        clones.setdefault((job.name, job.group, job.setup), []).append(job)
    doubts, succeeded = list(report.doubts), []
    for (name, _, setup), threads in clones.items():
        if fault := next((job.fault for job in threads if job.fault), ""):
            doubts.append(failure(f"Left out the job {name}: {fault}."))
        elif any(job.figures for job in threads):
            succeeded.append(_merged(threads))
            if setup.engine in _SYNCHRONOUS and (setup.depth or 1) > 1:
                doubts.append(remark(_NO_DEPTH.format(setup.engine, name, setup.depth)))
    return replace(report, jobs=succeeded, doubts=doubts)


def _signature(job: Job) -> object:
    return _test(job), *_parameters(job).items()


def _merged(threads: Sequence[Job]) -> Job:
    """Joins the threads of one job, as group_reporting would."""
    if len(threads) == 1:
        return threads[0]
    figures = {
        direction: _combined(parts)
        for direction in DIRECTIONS
        if (parts := [job.figures[direction] for job in threads if direction in job.figures])
    }
    merged = replace(threads[0], threads=len(threads), figures=figures)
    merged.requests = sum(job.requests for job in threads)
    merged.errors = sum(job.errors for job in threads)
    return merged


def _combined(parts: Sequence[Mapping[str, Figure]]) -> dict[str, Figure]:
    """Rates add up, and mean latencies are weighted by requests. Percentiles cannot be joined."""
    requests = [part["iops"].value for part in parts]
    joined = {}
    for metric, (_, unit) in parts[0].items():
        if metric.endswith("p99") or not all(metric in part for part in parts):
            continue
        values = [p[metric].value * (units.factor(p[metric].unit, unit) or 0) for p in parts]
        if metric in _RATES:
            joined[metric] = Figure(sum(values), unit)
        elif sum(requests) > 0:
            weighted = sum(value * count for value, count in zip(values, requests, strict=True))
            joined[metric] = Figure(weighted / sum(requests), unit)
    return joined


def _directions(job: Job) -> list[str]:
    """unified_rw_reporting=both adds a sum of the others, which must not count twice."""
    return [direction for direction in job.figures if direction != "mixed"] or ["mixed"]


def _test(job: Job) -> str:
    if not job.setup.rw:
        return job.name
    directions = _directions(job)
    order = "random" if job.setup.rw.startswith("rand") else "sequential"
    return f"{order}-{directions[0] if len(directions) == 1 else 'mixed'}"


def _parameters(job: Job) -> Parameters:
    sizes = dict(zip(DIRECTIONS, job.setup.blocks, strict=False))
    directions = ["read" if name == "mixed" else name for name in _directions(job)]
    used = {sizes.get(direction) for direction in directions}
    return rows.known(
        block=len(used) == 1 and used.pop(), depth=job.setup.depth, threads=job.threads
    )


def _figures(job: Job) -> dict[str, Figure]:
    parts = {direction: job.figures[direction] for direction in _directions(job)}
    if len(parts) == 1:
        return next(iter(parts.values()))
    whole = _combined(list(parts.values()))
    return {metric: whole[metric] for metric in _RATES} | {
        f"{direction}-{metric}": figure
        for direction, figures in parts.items()
        for metric, figure in figures.items()
    }
