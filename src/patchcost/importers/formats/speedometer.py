"""Reads Speedometer 3's downloads (both kinds of JSON, and CSV), and 2's list of iterations."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping
from patchcost.importers.formats.rows import OVERALL, figure, score
from patchcost.importers.result import Result, unsure
from patchcost.importers.scanner import Part
from patchcost.importers.text import delimited

RESULT_LINE = re.compile(r"Iteration \d.* runs/min")
_CSV = re.compile(r'^[ "]{0,9}Name[ "]*([,;\t])[ "]*#1\b', re.MULTILINE | re.IGNORECASE)
_ITERATION = re.compile(r"^[ \t]*Iteration \d{1,4}:?\s+([\d.,]{1,12}) runs/min", re.MULTILINE)
_Series = Mapping[str, Sequence[float | None]]


class _Metric(Struct):
    values: list[float | None]


class _Suite(Struct):
    total: float | None


class _Iteration(Struct):
    tests: dict[str, _Suite]
    score: float | None


def recognises(document: Document) -> bool:
    text = document.text
    if " runs/min" in text and _ITERATION.search(text):
        return True
    if '"geomean"' in text and '"tests"' in text and '"score"' in text:
        return True
    return ('"percentDelta"' in text and '"values"' in text) or (
        "#1" in text and "todomvc" in text.lower() and bool(_CSV.search(text))
    )


def read(document: Document) -> Iterable[Result]:
    whole = Part.whole(document)
    if _CSV.search(document.text):
        series = {
            record["name"]: delimited.values(
                document, (record[h] for h in record if "#" in h), line
            )
            for line, record in delimited.records(document, _CSV)
        }
        return [_result(document, series)]
    if scores := list(map(whole.number, whole.matches(_ITERATION))):
        cut = [unsure("The Arithmetic Mean line is missing: it may be cut off.")]
        overall = score("speedometer", OVERALL, scores, "application")
        return [grouping.as_run([overall, *([] if "Mean" in document.text else cut)])]
    return [_result(document, _from_json(document, value)) for value in document.json_values]


def _from_json(document: Document, value: object) -> _Series:
    if isinstance(value, dict):
        metrics = document.convert(value, dict[str, _Metric])
        return {name: metric.values for name, metric in metrics.items()}
    series: dict[str, list[float | None]] = {}
    for iteration in document.convert(value, list[_Iteration]):
        series.setdefault("Score", []).append(iteration.score)
        for name, suite in iteration.tests.items():
            series.setdefault(name, []).append(suite.total)
    return series


def _result(document: Document, series: _Series) -> Result:
    if "Score" not in series:
        raise document.error("Speedometer's Score is missing: it failed, or is cut off.")
    # No file states its version. Version 2 says React-TodoMVC, and 3 says TodoMVC-React.
    older = any(name.endswith("-TodoMVC") for name in series)
    test = f"speedometer-{2 if older else 3}"
    values = {name: tuple(value or math.nan for value in row) for name, row in series.items()}
    suites = [
        figure(test, name, {}, times, "ms", kind="application", detail=True)
        for name, times in values.items()
        if "/" not in name
        and name not in ("Score", "Geomean")
        and not name.startswith("Iteration-")
    ]
    overall = score(test, OVERALL, values["Score"], "application", {"suites": len(suites)})
    return Result(measurements=(overall, *suites))
