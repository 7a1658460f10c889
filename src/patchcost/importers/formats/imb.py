"""Reads the Intel MPI Benchmarks, which print a table for each benchmark and count of ranks."""

import math
import re
from collections.abc import Iterator

from msgspec.structs import replace

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping
from patchcost.importers.formats.grouping import Finding
from patchcost.importers.formats.rows import facts, figure, known
from patchcost.importers.result import Result, left_out, unsure
from patchcost.importers.scanner import Part
from patchcost.importers.text.dates import ctime
from patchcost.model.run import Measurement, Parameters

_BANNER = r"Intel ?\(R\) MPI Benchmarks?(?: Suite)? V?(.{1,40}?),"
_TABLE = r"# ?Benchmarking +(\S+)"
_HEADER = r"^.{0,40}#repetitions.*"
_TIMES = ("t_avg[usec]", "t[usec]", "t_ovrl[usec]")
_BANDWIDTH = "Mbytes/sec"


def recognises(document: Document) -> bool:
    return "#repetitions" in document.text and bool(re.search(_TABLE, document.text))


def read(document: Document) -> Iterator[Result]:
    for run in Part.whole(document).runs(_BANNER):
        tables, is_finished = run.split(_TABLE), bool(run.search("entering MPI_Finalize"))
        findings = [
            row for part in tables for row in _table(part, is_finished or part != tables[-1])
        ]
        kernel, build = (run.word(rf"# {name} *:(.*)") for name in ("Release", "Version"))
        environment = facts("imb", run.word(_BANNER), kernel=kernel, kernel_build=build)
        yield replace(grouping.as_run(findings, environment), time=ctime(run.word("# Date *:(.*)")))


def _table(part: Part, whole: bool) -> Iterator[Finding]:
    test = "imb-" + part.word(_TABLE).lower().replace("_", "-")
    common = known(
        ranks=part.integer(r"#processes = (\S+)") or part.integer(r"groups? of +(\S+) process"),
        groups=part.integer(r"\( *(\S+) groups of"),
        mode=part.word(r"MODE: *(\S+)").lower(),
    )
    rows = []
    for header, body in part.sections(_HEADER)[:1]:
        columns = header[0].split()
        for row, rest in body._replace(end=part.end).sections(r"^[ \t]*(\d\S*[ \t].*)"):
            words = row[1].split()
            if (
                len(words) != len(columns)
                or part.is_cut(row, 2)
                or re.search("[a-df-z]{4}", row[1])
            ):
                yield left_out(f"Left out line {rest.line} of {test}: {' '.join(words)[:60]}")
            else:
                rows.append(dict(zip(columns, part.numbers(row), strict=True)))
    if not whole:
        yield unsure(
            f"IMB's closing line is missing, so {test} may have been stopped and lack sizes."
        )
    yield from _measurements(test, common, rows, whole)


def _measurements(
    test: str, common: Parameters, rows: list[dict[str, float]], whole: bool
) -> Iterator[Measurement]:
    unit = _bandwidth_unit(rows)
    latencies, bandwidths, rows_by_size = [], [], []
    for row in rows:
        parameters = dict(common)
        for column, name in (("Group", "group"), ("#bytes", "bytes")):
            if math.isfinite(row.get(column, math.nan)):
                parameters[name] = int(row[column])
        time = next((row[column] for column in _TIMES if column in row), 0)
        # An empty collective returns at once, and its time may round to zero.
        timed = any(column in row for column in _TIMES)  # Uniband and Biband have only rates.
        if time or (timed and row.get("#bytes")):
            rows_by_size.append(figure(test, "time", parameters, time, "us"))
        if time > 0 and row.get("#bytes"):
            latencies.append(time)
        if slowest := row.get("t_max[usec]"):
            rows_by_size.append(figure(test, "max-time", parameters, slowest, "us", detail=True))
        if rate := row.get(_BANDWIDTH):
            rows_by_size.append(figure(test, "bandwidth", parameters, rate, unit, detail=timed))
            bandwidths.append(rate)
    if whole and len(latencies) > 1:
        yield figure(test, "min-latency", common, min(latencies), "us")
    if whole and len(bandwidths) > 1:
        yield figure(test, "max-bandwidth", common, max(bandwidths), unit)
    yield from rows_by_size


def _bandwidth_unit(rows: list[dict[str, float]]) -> str:
    """Older releases count 2^20 bytes to the Mbyte. A row moves its size once, twice or 4 times."""
    for row in rows[-1:]:
        moved = row.get(_BANDWIDTH, 0) * row.get("t_max[usec]", row.get("t[usec]", 0)) * 1.048576
        if any(math.isclose(moved, row.get("#bytes", 0) * n, rel_tol=0.01) for n in (1, 2, 4)):
            return "MiB/s"
    return "MB/s"
