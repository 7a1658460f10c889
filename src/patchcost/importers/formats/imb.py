"""Reads the Intel MPI Benchmarks, which print a table for each benchmark and count of ranks."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from patchcost.importers.document import Document
from patchcost.importers.formats import jobs
from patchcost.importers.formats.jobs import Part
from patchcost.importers.formats.rows import figure
from patchcost.importers.result import Result, left_out, unsure
from patchcost.model.doubts import Doubt
from patchcost.model.run import Measurement, Parameters

_BANNER = r"Intel ?\(R\) MPI Benchmarks?(?: Suite)? V?(.{1,40}?),"
_TABLE = r"# ?Benchmarking +(\S+)"
_HEADER = r"^.{0,40}#repetitions.*"
_TIMES = ("t_avg[usec]", "t[usec]", "t_ovrl[usec]")
_BANDWIDTH = "Mbytes/sec"


class _Table(NamedTuple):
    test: str
    parameters: Parameters
    rows: list[dict[str, float]]
    doubts: list[Doubt]


def recognises(document: Document) -> bool:
    return "#repetitions" in document.text and bool(re.search(_TABLE, document.text))


def read(document: Document) -> Iterator[Result]:
    for run in Part.whole(document).runs(_BANNER):
        tables = [_table(part) for part in run.split(_TABLE)]
        doubts = [doubt for table in tables for doubt in table.doubts]
        finished = bool(run.search("entering MPI_Finalize"))
        if tables and not finished:
            doubts.append(
                unsure(
                    f"The IMB run from line {document.line_at(run.start)} has no closing line. It "
                    f"may have been stopped, so {tables[-1].test} may lack sizes."
                )
            )
        rows: list[Measurement] = []
        for table in tables:
            rows += _measurements(table, whole=finished or table is not tables[-1])
        yield Result(
            measurements=tuple(rows),
            environment=jobs.facts(
                "imb",
                run.word(_BANNER),
                kernel=run.word(r"# Release *:(.*)"),
                kernel_build=run.word(r"# Version *:(.*)"),
            ),
            time=jobs.ctime(run.word(r"# Date *:(.*)")),
            doubts=tuple(doubts),
        )


def _table(part: Part) -> _Table:
    test = "imb-" + part.word(_TABLE).lower().replace("_", "-")
    parameters = jobs.known(
        ranks=part.integer(r"#processes = (\S+)") or part.integer(r"groups? of +(\S+) process"),
        groups=part.integer(r"\( *(\S+) groups of"),
        mode=part.word(r"MODE: *(\S+)").lower(),
    )
    table = _Table(test, parameters, [], [])
    if header := part.search(_HEADER):
        columns = header[0].split()
        for row in part._replace(start=header.end()).matches(r"^[ \t]*(\d[\d,]*[ \t].*)"):
            words = row[1].split()
            whole = len(words) == len(columns) and not part.is_cut(row, 2)
            if whole and not re.search("[a-df-z]{4}", row[1]):
                table.rows.append(dict(zip(columns, part.numbers(row), strict=True)))
            else:
                line = part.document.line_at(row.start(1))
                table.doubts.append(
                    left_out(f"Left out line {line} of {test}: {' '.join(words)[:60]}")
                )
    return table


def _measurements(table: _Table, whole: bool) -> Iterator[Measurement]:
    test, unit = table.test, _bandwidth_unit(table.rows)
    latencies, bandwidths, rows_by_size = [], [], []
    for row in table.rows:
        parameters = dict(table.parameters)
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
        yield figure(test, "min-latency", table.parameters, min(latencies), "us")
    if whole and len(bandwidths) > 1:
        yield figure(test, "max-bandwidth", table.parameters, max(bandwidths), unit)
    yield from rows_by_size


def _bandwidth_unit(rows: list[dict[str, float]]) -> str:
    """Older releases count 2^20 bytes to the Mbyte. A row moves its size once, twice or 4 times."""
    for row in rows[-1:]:
        moved = row.get(_BANDWIDTH, 0) * row.get("t_max[usec]", row.get("t[usec]", 0)) * 1.048576
        if any(math.isclose(moved, row.get("#bytes", 0) * n, rel_tol=0.01) for n in (1, 2, 4)):
            return "MiB/s"
    return "MB/s"
