"""Reads hyperfine's JSON, and what it prints or exports as CSV or Markdown.

A file's only command is the test `command`, as in `patchcost run`, so that two builds of a program
can be compared whatever their paths. CSV and Markdown lack the number of runs, so give only a mean.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct, field
from msgspec.structs import replace

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping, rows
from patchcost.importers.formats.grouping import Finding
from patchcost.importers.result import Result, failure, left_out, remark, unsure
from patchcost.importers.scanner import Part, all_of
from patchcost.importers.text import delimited
from patchcost.model import units
from patchcost.model.comparison import COMMAND
from patchcost.model.run import Measurement, Moments, Parameters

RESULT_LINE = re.compile(r"^\| *`.*` *\|")
_TIME = r"(\d[\d.,]{0,20}) ([µμun]s|ms|s)\b"
_MEAN = re.compile(rf"Time \((?:mean|abs) [^)]{{1,9}}\): +{_TIME}(?: \S{{1,3}} +{_TIME})?")
# A report opens with its command, or with its time if the paste leaves the command out.
_FIELDS = rf"^[ \t]*Benchmark #?\d{{1,6}}: (?P<command>.+)|(?P<time>{_MEAN.pattern})"
_CSV = re.compile(
    r'(?mi)^[ "]{0,9}command[ "]*([,;\t])[ "]*mean[ "]*\1[ "]*stddev|'
    + delimited.with_columns("command", "mean", "stddev", "user", "system")
)
_MARKDOWN = re.compile(r"(?mi)^\| *Command *\| *Mean \[(µs|ms|s)] *\|")
_MARKDOWN_ROW = r"^\| *`(.+)` *\| *([\d.,]{1,20})(?: ± [\d.,]{1,20})? *\|.*\|$"
_ONLY_MEANS = remark(
    "This export lacks the number of runs, so it gives no interval. Use --export-json."
)
_is_json = all_of('"results":', '"command":', '"mean":')


class _Timed(Struct):
    command: str
    mean: float
    times: list[float] = field(default_factory=list)
    exit_codes: list[int | None] = field(default_factory=list)
    parameters: dict[str, str] = field(default_factory=dict)


class _Export(Struct):
    results: list[_Timed]


def recognises(document: Document) -> bool:
    text = document.text
    is_table = _CSV.search(text, 0, 4096) or _MARKDOWN.search(text, 0, 4096)
    return _is_json(document) or bool(_MEAN.search(text) or is_table)


def read(document: Document) -> Iterable[Result]:
    is_text = _MEAN.search(document.text)
    reader = _from_json if _is_json(document) else _from_text if is_text else _from_table
    findings = list(reader(document))
    # A command's text shows its parameters, unless --command-name hides them.
    variants = {(name, row.key) for name, row in findings if isinstance(row, Measurement)}
    counts = Counter(name for name, _ in variants)
    for at, (name, row) in enumerate(findings):
        if isinstance(row, Measurement) and counts[name] == 1:
            findings[at] = name, replace(row, parameters={})
    return grouping.of_commands(document, findings, least_likeness=0)


def _row(value: rows.Value, unit: str = "s", parameters: Parameters | None = None) -> Measurement:
    return rows.figure(COMMAND, "time", parameters or {}, value, unit, kind="application")


def _from_json(document: Document) -> Iterator[tuple[str, Finding]]:
    for timed in (t for export in document.records(_Export) for t in export.results):
        times = timed.times or [timed.mean]
        failed = {run for run, code in enumerate(timed.exit_codes) if code != 0}
        if samples := tuple(time for run, time in enumerate(times) if run not in failed):
            yield timed.command, _row(samples, "s", dict(timed.parameters))
        if failed:
            text = f"Left out {len(failed)} of {len(times)} runs of {timed.command}, which failed."
            yield timed.command, failure(text, COMMAND)


def _from_text(document: Document) -> Iterator[tuple[str, Finding]]:
    for part, fields in Part.whole(document).reports(_FIELDS, opening="command"):
        command, time = fields.get("command", COMMAND), part.search(_MEAN)
        if part.search("non-zero exit code"):
            yield command, failure(f"Left out {command}, which failed.", COMMAND)
        elif not time or ("(mean" in time[0] and not part.search(r"Range \(")):
            yield command, left_out(f"The report of {command} in line {part.line} is cut off.")
        else:
            mean, unit = document.number(time[1], part.line), units.symbol(time[2])
            if time[3] and (runs := part.integer(r"Range \(min.{1,80} (\d{1,9}) runs")):
                deviation = document.number(time[3], part.line) * (units.factor(time[4], unit) or 1)
                yield command, _row(Moments(mean, deviation, runs), unit)
            else:
                yield command, _row(mean, unit)
                yield from [(command, _ONLY_MEANS)] if time[3] else ()
            if part.search(r"can\s+not\s+calibrate\s+the\s+shell"):
                yield command, unsure(f"{command} is too short to time through a shell. Use -N.")


def _from_table(document: Document) -> Iterator[tuple[str, Finding]]:
    timings = []
    for header, table in Part.whole(document).sections(_MARKDOWN):
        for row in table.matches(_MARKDOWN_ROW):
            timings.append(
                (row[1].replace("\\|", "|"), _row(table.number(row, 2), header[1].lower()))
            )
    for line, record in delimited.records(document, _CSV):
        settings: Parameters = {
            head.removeprefix("parameter_"): cell
            for head, cell in record.items()
            if head.startswith("parameter_")
        }
        [mean] = delimited.values(document, [record["mean"]], line)
        timings.append((record["command"], _row(mean, "s", settings)))
    yield from timings
    yield from ((command, _ONLY_MEANS) for command, _ in timings[:1])
