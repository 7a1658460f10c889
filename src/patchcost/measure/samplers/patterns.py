"""Reads a round's figures from a command's output, by the user's regular expressions."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from msgspec.structs import replace

from patchcost.core import process
from patchcost.importers.result import Result, guarded
from patchcost.importers.text import numbers
from patchcost.measure.samplers import printed_units
from patchcost.measure.samplers.readings import printed
from patchcost.measure.samplers.sampler import Bench, SkippedError, one_sample
from patchcost.model.run import Measurement
from patchcost.workloads.custom.definition import Metric
from patchcost.workloads.workload import Workload

_LONGEST_QUOTE = 200
_NEAR = 5
# These match text that may continue the same number: 1,234 or 1,5, 1:02 of a clock, 1.5e+06, and
# fio's 12.3k.
_MORE_BEFORE = re.compile(r"\d(?:[,:'’]|[eE][-+]?)\Z")
_MORE_AFTER = re.compile(r"[,:'’eE]\d|[kKMG](?![\w/])")


def check_success(pattern: str, files: Sequence[Path]) -> None:
    """Some tools report a failure in words, and still exit with 0."""
    text = _text(files)
    if match := re.search(pattern, text, re.MULTILINE):
        line = text[text.rfind("\n", 0, match.start()) + 1 :].strip().partition("\n")[0]
        raise SkippedError(f"Its command reported a failure: {line[:_LONGEST_QUOTE]}")


def by_patterns(
    workload: Workload,
    metrics: Mapping[str, Metric],
    files: Sequence[Path],
    bench: Bench,
    drift: str = "application",
) -> list[Measurement]:
    text = _text(files)
    figures = []
    for name, metric in metrics.items():
        try:
            matches = _matches(metric, text)
            # Without a unit of its own, a metric keeps the one that was printed first.
            first_unit = metric.unit or printed_units.named(matches[0])
            unit = bench.shared.setdefault(("unit", workload.test, name), first_unit)
            values = [printed_units.converted(_number(m, metric), m, unit) for m in matches]
        except ValueError as error:
            tails = "".join(map(process.tail, files))
            ending = f"The output ended with:{tails}" if tails else "There was no output."
            raise SkippedError(f"metrics.{name}.pattern: {error} {ending}") from None
        value = math.fsum(values) if metric.pick == "sum" else fmean(values)
        figure = one_sample(workload, name, value, unit, metric.better)
        figures.append(replace(figure, detail=metric.detail, drift=drift, overall_mean=value))
    if faults := guarded(Result(measurements=tuple(figures))).warnings:
        raise SkippedError(faults[0])
    return figures


def _matches(metric: Metric, text: str) -> list[re.Match[str]]:
    matches = list(re.finditer(metric.pattern, text, re.MULTILINE))
    if not matches:
        raise ValueError("It matches nothing.")
    if metric.pick == "only" and len(matches) > 1:
        raise ValueError(
            f"It matches {len(matches)} times. Narrow it, or set pick to first, last, sum or mean."
        )
    return {"first": matches[:1], "last": matches[-1:]}.get(metric.pick, matches)


def _number(match: re.Match[str], metric: Metric) -> float:
    taken, text = match[1] or "", match.string
    before, after = text[max(0, match.start(1) - 2) : match.start(1)], text[match.end(1) :][:3]
    if taken and (re.search(r"\d\.?\Z", before) or re.match(r"\.?\d|[eE][-+]\d", after)):
        raise ValueError(f"It takes only {taken} of a longer number.")
    _check_edges(match)
    readings = numbers.readings(taken)
    if metric.decimal not in readings:
        raise ValueError(
            f"It takes {taken[:40]!r}, which is no number with a decimal {metric.decimal}."
        )
    return readings[metric.decimal]


def _check_edges(match: re.Match[str]) -> None:
    """Refuses a match that takes only a part of a longer number.

    The same marks may also separate two numbers. A pattern shows that by matching the mark itself.
    """
    (start, end), text = match.span(1), match.string
    before, after = text[max(0, start - _NEAR) : start], text[end : end + _NEAR]
    if match[1] and (
        (start == match.start() and _MORE_BEFORE.search(before))
        or (end == match.end() and _MORE_AFTER.match(after))
    ):
        raise ValueError(
            f"It takes only {match[1][:40]} of what may be a longer number. Take the whole "
            "number, or if that is all of it, put what stands beside it in the pattern too."
        )


def _text(files: Sequence[Path]) -> str:
    return "\n".join(printed(file).text for file in files)
