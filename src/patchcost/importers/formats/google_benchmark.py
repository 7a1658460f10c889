"""Reads Google Benchmark's console output and its JSON."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from patchcost.importers.document import Document
from patchcost.importers.formats.rows import figure
from patchcost.importers.result import Result, failure, unread_lines
from patchcost.model import units
from patchcost.model.run import Measurement, Moments

_HEADER = re.compile(r"Benchmark\s+Time(?:\(ns\))?\s+CPU(?:\(ns\))?\s+Iterations")
_NUMBER = r"\d[\d.]{0,20}(?:e[-+]\d{1,3})?"
_LINE = re.compile(rf"\s*(\S.*?)\s+({_NUMBER}) ([nuµm]?s)\s+({_NUMBER}) \3(?:\s+(\d+))?(?:\s|$)")
_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)")
_ERROR = re.compile(r"(\S+)\s+ERROR OCCURRED")


class _Entry(Struct):
    name: str
    real_time: float = 0.0
    cpu_time: float = 0.0
    time_unit: str = "ns"
    iterations: int = 0
    error_occurred: bool = False


class _Export(Struct):
    benchmarks: list[_Entry]


class _Times(NamedTuple):
    real: list[float]
    cpu: list[float]


def recognises(document: Document) -> bool:
    text = document.text
    is_bare = "BM_" in text and any(_LINE.match(line.text) for line in document.lines[:200])
    return _is_json(document) or bool(_HEADER.search(text)) or is_bare


def _is_json(document: Document) -> bool:
    return all(f'"{key}":' in document.text for key in ("benchmarks", "real_time", "cpu_time"))


def read(document: Document) -> Iterable[Result]:
    unread: list[int] = []
    times: dict[str, _Times] = {}
    aggregates: dict[str, dict[str, _Entry]] = {}
    failed = _ERROR.findall(document.text)
    for entry in _entries(document, unread):
        scale = units.factor(entry.time_unit, "ns") or 0.0
        entry = replace(entry, real_time=entry.real_time * scale, cpu_time=entry.cpu_time * scale)
        if entry.error_occurred:
            failed.append(entry.name)
        elif aggregate := _AGGREGATE.fullmatch(entry.name):
            aggregates.setdefault(aggregate[1], {})[aggregate[2]] = entry
        else:
            times.setdefault(entry.name, _Times([], [])).real.append(entry.real_time)
            times[entry.name].cpu.append(entry.cpu_time)
    rows: list[Measurement] = []
    for name, (real, cpu) in times.items():
        rows.append(figure(name, "time", {}, tuple(real), "ns"))
        rows += [figure(name, "cpu-time", {}, tuple(cpu), "ns", detail=True)] * all(cpu)
    for name, kinds in aggregates.items():
        if name not in times and (mean := kinds.get("mean") or kinds.get("median")):
            row = figure(name, "time", {}, mean.real_time, "ns")
            # An aggregate's count of iterations is its count of repetitions, since version 1.5.
            if "stddev" in kinds and 1 < mean.iterations == kinds["stddev"].iterations < 10_000:
                moments = Moments(mean.real_time, kinds["stddev"].real_time, mean.iterations)
                row = replace(row, samples=(), moments=moments)
            rows.append(row)
    doubts = (
        *unread_lines(unread),
        *(failure(f"The benchmark {name} failed.", name) for name in failed),
    )
    yield Result(measurements=tuple(rows), doubts=doubts, failed_tests=tuple(failed))


def _entries(document: Document, unread: list[int]) -> Iterator[_Entry]:
    if _is_json(document):
        for value in document.json_values:
            yield from document.convert(value, _Export).benchmarks
        return
    for line in document.lines:
        if match := _LINE.match(line.text[:2000]):
            real, cpu = (document.number(match[group], line, "point") for group in (2, 4))
            yield _Entry(match[1], real, cpu, match[3], int((match[5] or "0")[:18]))
        elif re.search(r"\d [nuµm]s\b", line.text):
            unread.append(line.number)
