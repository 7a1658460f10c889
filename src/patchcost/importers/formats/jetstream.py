"""Reads what the shell version of JetStream 2 and 3 prints, and the JSON report."""

import math
import re
from collections.abc import Iterable, Iterator
from statistics import geometric_mean
from typing import Any

from msgspec import Struct, field

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping
from patchcost.importers.formats.rows import OVERALL, score
from patchcost.importers.result import Result
from patchcost.model.run import Measurement

_START = re.compile(r"^[ \t]*Starting JetStream ?(\d)", re.MULTILINE)
_JSON = re.compile(r'"JetStream(\d)[.\d]{0,9}"\s*:\s*\{')
_RUNNING = re.compile(r"Running (\S{1,80}):")
_VALUE = re.compile(r"([A-Z][\w ]{0,40}):\s+([\d.,]{1,20}|NaN)(?: pts)?")
_TOTALS = ("Total Score", "Overall Score")


class _Scores(Struct):
    current: list[float | None]


class _Metrics(Struct):
    score: _Scores = field(name="Score")


class _Test(Struct):
    metrics: _Metrics


class _Suite(Struct):
    tests: dict[str, _Test]


def recognises(document: Document) -> bool:
    text = document.text
    return "JetStream" in text and bool(_START.search(text) or _JSON.search(text))


def read(document: Document) -> Iterable[Result]:
    if _START.search(document.text):
        return grouping.as_runs(_from_text(document))
    reports = document.json_values
    return grouping.as_runs(row for report in reports for row in _from_json(document, report))


def _rows(version: str, total: float, parts: dict[str, float], count: int) -> Iterator[Measurement]:
    suite = f"jetstream-{version}"
    for part, value in {OVERALL: total, **parts}.items():
        # The total of a few benchmarks cannot be set against that of all.
        yield score(
            suite, part, [value], "synthetic", {"benchmarks": count} if part == OVERALL else {}
        )


def _from_json(document: Document, value: Any) -> Iterator[Measurement]:
    for name, content in document.convert(value, dict[str, Any]).items():
        if version := re.match(r"JetStream(\d)", name):
            tests = document.convert(content, _Suite).tests
            parts = {
                test: next(iter(outcome.metrics.score.current), None) or math.nan
                for test, outcome in tests.items()
            }
            all_scored = parts and all(0 < points < math.inf for points in parts.values())
            total = geometric_mean(parts.values()) if all_scored else math.nan
            yield from _rows(version[1], total, parts, len(parts))


def _from_text(document: Document) -> Iterator[Measurement]:
    version = running = ""
    parts: dict[str, float] = {}
    count = 0
    for line in document.lines:
        text = line.text.strip()
        if start := _START.match(text):
            if version:
                break
            version, parts, count = start[1], {}, 0
        elif match := _RUNNING.fullmatch(text):
            running, count = match[1], count + 1
        elif version and (match := _VALUE.fullmatch(text)):
            value = document.number(match[2], line, "point")
            if match[1] in _TOTALS:
                yield from _rows(version, value, parts, count)
                version = running = ""
            elif running:
                parts[running if match[1] == "Score" else f"{running} {match[1]}"] = value
                running = "" if match[1] == "Score" else running
    if version:
        raise document.error("JetStream's Total Score is missing: it failed, or is cut off.", line)
