"""Reads Google Benchmark's console output and its JSON."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping, rows
from patchcost.importers.formats.rows import figure
from patchcost.importers.result import Result, failure
from patchcost.importers.scanner import all_of
from patchcost.model import units
from patchcost.model.run import Moments

RESULT_LINE = re.compile(r"\d [nuµm]s\b")
_HEADER = re.compile(r"Benchmark\s+Time(?:\(ns\))?\s+CPU(?:\(ns\))?\s+Iterations")
_NUMBER = r"\d[\d.]{0,20}(?:e[-+]\d{1,3})?"
_LINE = re.compile(rf"\s*(\S.*?)\s+({_NUMBER}) ([nuµm]?s)\s+({_NUMBER}) \3(?:\s+(\d+))?(?:\s|$)")
_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)")
_ERROR = re.compile(r"(\S+)\s+ERROR OCCURRED")
_is_json = all_of('"benchmarks":', '"real_time":', '"cpu_time":')


class _Entry(Struct):
    name: str
    real_time: float = 0.0
    cpu_time: float = 0.0
    time_unit: str = "ns"
    iterations: int = 0
    error_occurred: bool = False


class _Export(Struct):
    benchmarks: list[_Entry]


def recognises(document: Document) -> bool:
    text = document.text
    is_bare = "BM_" in text and any(_LINE.match(line.text) for line in document.lines[:200])
    return _is_json(document) or bool(_HEADER.search(text)) or is_bare


def read(document: Document) -> Iterable[Result]:
    repeats: dict[str, list[_Entry]] = {}
    aggregates: dict[str, dict[str, _Entry]] = {}
    failed = _ERROR.findall(document.text)
    for entry in _entries(document):
        scale = units.factor(entry.time_unit, "ns") or 0.0
        entry = replace(entry, real_time=entry.real_time * scale, cpu_time=entry.cpu_time * scale)
        if entry.error_occurred:
            failed.append(entry.name)
        elif aggregate := _AGGREGATE.fullmatch(entry.name):
            aggregates.setdefault(aggregate[1], {})[aggregate[2]] = entry
        else:
            repeats.setdefault(entry.name, []).append(entry)
    findings: list[grouping.Finding] = [failure(f"{name} failed.", name) for name in failed]
    for name, entries in repeats.items():
        findings.append(figure(name, "time", {}, tuple(e.real_time for e in entries), "ns"))
        if all(cpu := tuple(entry.cpu_time for entry in entries)):
            findings.append(figure(name, "cpu-time", {}, cpu, "ns", detail=True))
    for name, kinds in aggregates.items():
        if name not in repeats and (mean := kinds.get("mean") or kinds.get("median")):
            value: rows.Value = mean.real_time
            # An aggregate's count of iterations is its count of repetitions, since version 1.5.
            if "stddev" in kinds and 1 < mean.iterations == kinds["stddev"].iterations < 10_000:
                value = Moments(mean.real_time, kinds["stddev"].real_time, mean.iterations)
            findings.append(figure(name, "time", {}, value, "ns"))
    yield grouping.as_run(findings)


def _entries(document: Document) -> Iterator[_Entry]:
    if _is_json(document):
        yield from (entry for export in document.records(_Export) for entry in export.benchmarks)
    for line in document.lines:
        if match := _LINE.match(line.text[:2000]):
            real, cpu = (document.number(match[group], line, "point") for group in (2, 4))
            yield _Entry(match[1], real, cpu, match[3], int((match[5] or "0")[:18]))
