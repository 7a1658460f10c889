"""Reads the OSU micro-benchmarks: a title, the column names, and a row for each message size."""

import math
import re
from collections.abc import Iterator

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping
from patchcost.importers.formats.grouping import Finding
from patchcost.importers.formats.rows import facts, figure, known
from patchcost.importers.result import Result, left_out
from patchcost.importers.scanner import Part, any_of
from patchcost.model.run import Parameters

_BANNER = r"# ?OSU (.{1,80}?) Test\b(?: v(\S+))?"
_HEADER = r"^[ \t]*# ?((?:Size|Avg Latency|Overall)\b.*)"
_COLUMN = re.compile(r"Size|Iterations|Validation|\S[^()/]{0,30}\([^)]{1,9}\)|\S+")

# A column's name, without its spaces, gives the metric, the unit and whether it is a detail.
_METRICS = {
    "Latency(us)": ("time", "us", False),
    "AvgLatency(us)": ("time", "us", False),
    "Overall(us)": ("time", "us", False),
    "MaxLatency(us)": ("max-time", "us", True),
    "PureComm.(us)": ("communication-time", "us", True),
    "Bandwidth(MB/s)": ("bandwidth", "MB/s", False),
    "Bi-Bandwidth(MB/s)": ("bandwidth", "MB/s", False),
    "MB/s": ("bandwidth", "MB/s", False),
    "Messages/s": ("message-rate", "ops/s", True),
}
recognises = any_of(_BANNER)


def read(document: Document) -> Iterator[Result]:
    for banner, run in Part.whole(document).sections(_BANNER):
        title = re.sub(r"^MPI[ _]|(?<=.) Latency$", "", banner[1].removeprefix("MPI "))
        test = "-".join(["osu", *re.findall(r"[a-z0-9]+", title.lower())])
        findings: list[Finding] = []
        for table in run.split(_HEADER):
            datatype = run._replace(end=table.start).last(r"# Datatype: (\w+)")
            parameters = known(
                pairs=run.integer(r"\[ pairs: (\d+)"),
                # The default types stay unnamed, as in the releases that do not print them.
                type=datatype and datatype[1] not in ("MPI_CHAR", "MPI_INT") and datatype[1],
            )
            empty = left_out(f"The table of {test} in line {table.line} has no rows.")
            findings += list(_rows(table, test, parameters)) or [empty]
        yield grouping.as_run(findings, facts("osu", banner[2]))


def _rows(table: Part, test: str, common: Parameters) -> Iterator[Finding]:
    columns = ["".join(name.split()) for name in _COLUMN.findall(table.word(_HEADER))]
    for row in table.matches(r"^[ \t]*(\d\S*(?:[ \t]+(?:[\d.,]\S*|-?nan|inf))*)([ \t]+\w+)?$"):
        verdict = (row[2] or "").split()
        whole = len(row[1].split()) + len(verdict) == len(columns)
        cut = columns[-1] in _METRICS and table.is_cut(row, 2)
        if cut or not whole or verdict not in ([], ["Pass"]):
            line = table.document.line_at(row.start(1))
            yield left_out(f"Left out line {line} of {test}: {' '.join(row[0].split())[:60]}")
            continue
        values = dict(zip(columns, table.numbers(row), strict=False))
        size = values.get("Size", math.nan)
        parameters = common | ({"bytes": int(size)} if math.isfinite(size) else {})
        for column, value in values.items():
            if column in _METRICS:
                metric, unit, detail = _METRICS[column]
                yield figure(test, metric, parameters, value, unit, detail=detail)
