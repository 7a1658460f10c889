"""Reads fio's --output-format=json and json+."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from patchcost.importers.document import Document
from patchcost.importers.formats import rows
from patchcost.importers.formats.fio.jobs import DIRECTIONS, Job, Report, Setup
from patchcost.importers.formats.rows import Figure

MARK = '"fio version"'
_SIZE = re.compile(r"(\d{1,12})(?:([kmg])(i?))?b?")
_LIMITS = ("rate", "rate_iops")


class _Latency(Struct):
    mean: float = 0.0
    percentile: dict[str, float] = field(default_factory=dict)


class _Direction(Struct):
    bw: float
    iops: float
    total_ios: int = 0
    bw_bytes: float | None = None
    # fio 2 gives microseconds.
    lat: _Latency | None = None
    clat: _Latency | None = None
    lat_ns: _Latency | None = None
    clat_ns: _Latency | None = None


class _Job(Struct):
    jobname: str
    error: int
    groupid: int = 0
    elapsed: int = 0
    total_err: int = 0
    hostname: str = ""
    options: dict[str, Any] | None = field(default=None, name="job options")
    read: _Direction | None = None
    write: _Direction | None = None
    trim: _Direction | None = None
    mixed: _Direction | None = None


class _Output(Struct):
    version: str = field(name="fio version")
    timestamp: Annotated[int, Meta(ge=0, le=2**34)] = 0
    options: dict[str, Any] = field(default_factory=dict, name="global options")
    jobs: list[_Job] = field(default_factory=list)
    client_stats: list[_Job] = field(default_factory=list)


def reports(document: Document) -> Iterator[Report]:
    outputs = document.records(_Output)
    for output, following in zip(outputs, [*outputs[1:], None], strict=True):
        if following and _continues(output, following):
            continue
        by_host: dict[str, list[Job]] = {}
        for job in output.jobs + output.client_stats:
            if job.jobname != "All clients":
                by_host.setdefault(job.hostname, []).append(_job(job, output.options))
        time = datetime.fromtimestamp(output.timestamp, UTC) if output.timestamp else None
        for host, jobs in by_host.items():
            yield Report(jobs=jobs, version=output.version, host=host, time=time)


def _continues(output: _Output, following: _Output) -> bool:
    """--status-interval prints one run's totals so far again and again. They are no repeats."""
    pair = (output, following)
    before, after = (max((job.elapsed for job in report.jobs), default=0) for report in pair)
    names = [{job.jobname for job in report.jobs} for report in pair]
    began = following.timestamp - after
    overlaps = began < output.timestamp - 1 < following.timestamp
    return names[0] == names[1] and after >= before and overlaps


def _job(job: _Job, shared: Mapping[str, Any]) -> Job:
    figures = {
        name: _figures(direction)
        for name in DIRECTIONS
        if (direction := getattr(job, name)) and (direction.iops or direction.bw)
    }
    options = {
        name: str(value).strip() for name, value in {**shared, **(job.options or {})}.items()
    }
    # Before 2.6, the JSON held no options, and a job's settings are not known.
    has_options = job.options is not None or bool(shared)
    return Job(
        name=job.jobname,
        group=job.groupid,
        setup=_setup(options) if has_options else Setup(),
        threads=_count(options.get("numjobs", "1")) if has_options else None,
        fault=f"it failed with error {job.error}" if job.error else "",
        is_held=any(options.get(name, "").strip("0,") for name in _LIMITS),
        requests=sum(getattr(job, name).total_ios for name in figures),
        errors=job.total_err,
        figures=figures,
    )


def _setup(options: Mapping[str, str]) -> Setup:
    blocks: list[int | None] = []
    if not options.keys() & {"bsrange", "blocksize_range", "bssplit"}:
        sizes = options.get("bs", options.get("blocksize", "4k")).split(",")
        base = _count(options.get("kb_base", "1024"))
        blocks = [_bytes(size or "4k", base) for size in [*sizes, sizes[-1], sizes[-1]][:3]]
    setup = Setup(
        rw=options.get("rw", options.get("readwrite", "read")).lower(),
        blocks=tuple(blocks),
        depth=_count(options.get("iodepth", "1")),
        engine=options.get("ioengine", ""),
    )
    return setup.by_order() if options.get("bs_is_seq_rand", "0") != "0" else setup


def _count(text: str) -> int | None:
    return int(text) if re.fullmatch(r"\d{1,9}", text.strip()) else None


def _bytes(text: str, base: int | None) -> int | None:
    if not (size := _SIZE.fullmatch(text.strip().lower())):
        return None
    # Unless kb_base=1000, fio has it backwards in options: 4k is 4096, and 4KiB is 4000.
    step = 1024 if bool(size[3]) == (base == 1000) else 1000
    return rows.size(int(size[1]), size[2] or "", step)


def _figures(direction: _Direction) -> dict[str, Figure]:
    bandwidth = direction.bw_bytes / 1024 if direction.bw_bytes else direction.bw
    figures = {"iops": Figure(direction.iops, "IOPS"), "bandwidth": Figure(bandwidth, "KiB/s")}
    for metric, unit, latency in (
        ("latency", "µs", direction.lat),
        ("latency", "ns", direction.lat_ns),
        ("completion-latency", "µs", direction.clat),
        ("completion-latency", "ns", direction.clat_ns),
    ):
        if latency and latency.mean:
            figures[metric] = Figure(latency.mean, unit)
            if tail := latency.percentile.get("99.000000", latency.percentile.get("99.00")):
                figures[f"{metric}-p99"] = Figure(tail, unit)
    return figures
