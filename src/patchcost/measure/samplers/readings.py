"""Reads a round's figures from what a defined workload wrote, by pattern or by importer."""

import io
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from msgspec.structs import replace

from patchcost.core import process
from patchcost.errors import PatchcostError
from patchcost.importers.document import MAX_BYTES, Document
from patchcost.importers.result import Result, guarded
from patchcost.importers.text import numbers
from patchcost.measure.samplers.sampler import Bench, SkippedError, one_sample
from patchcost.model import facts, terms
from patchcost.model.doubts import ABOUT_ONE_TEST, DoubtKind
from patchcost.model.run import Key, Measurement
from patchcost.workloads.custom.definition import Metric
from patchcost.workloads.workload import Workload

_LONGEST_QUOTE = 200
_NEAR = 5
# What may be more of the same number: 1,234 or 1,5, 1:02 of a clock, 1.5e+06, and fio's 12.3k.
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
    drift: str = "application",
) -> list[Measurement]:
    text = _text(files)
    figures = []
    for name, metric in metrics.items():
        try:
            value = _value(metric, text)
        except ValueError as error:
            tails = "".join(map(process.tail, files))
            ending = f"The output ended with:{tails}" if tails else "There was no output."
            raise SkippedError(f"metrics.{name}.pattern: {error} {ending}") from None
        figure = one_sample(workload, name, value, metric.unit, metric.better)
        figures.append(replace(figure, detail=metric.detail, drift=drift, overall_mean=value))
    if faults := guarded(Result(measurements=tuple(figures))).warnings:
        raise SkippedError(faults[0])
    return figures


def _value(metric: Metric, text: str) -> float:
    matches = list(re.finditer(metric.pattern, text, re.MULTILINE))
    if not matches:
        raise ValueError("It matches nothing.")
    if metric.pick == "only" and len(matches) > 1:
        raise ValueError(
            f"It matches {len(matches)} times. Narrow it, or set pick to first, last, sum or mean."
        )
    chosen = {"first": matches[:1], "last": matches[-1:]}.get(metric.pick, matches)
    values = [_number(match, metric) for match in chosen]
    return math.fsum(values) if metric.pick == "sum" else fmean(values)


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
    """These marks may also separate two numbers, which a pattern shows by matching them itself."""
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


def by_importer(
    workload: Workload, importer: str, document: Document, drift: str, bench: Bench
) -> list[Measurement]:
    """Keeps the tool's own tests and metrics, so that they compare with its imported files."""
    from patchcost.importers import registry  # It is slow to load, and few workloads need it.

    try:
        results = registry.read(document, importer)
    except PatchcostError as error:
        raise SkippedError(f"{error}{process.tail_of(io.BytesIO(document.content))}") from None
    # A test that fails in one round must not pass by the figures of the others.
    for test in (test for result in results for test in result.failed_tests):
        bench.warn(DoubtKind.SKIPPED, f"{test or workload.test} failed in a round.", test)
    note_results(workload.test, results, bench)
    groups: dict[Key, list[Measurement]] = {}
    for result in results:
        for figure in result.measurements:
            groups.setdefault(figure.key, []).append(figure)
    return [
        replace(
            first,
            parameters=first.parameters | workload.parameters,
            # What a tool repeats within one run is one round, whose samples are alike.
            samples=(fmean(figure.value for figure in (first, *rest)),),
            moments=None,
            summary="median",
            kind=workload.kind if first.kind == "unknown" else first.kind,
            drift="latency" if terms.is_percentile(first) and drift != "device" else drift,
        )
        for first, *rest in groups.values()
    ]


def as_one_test(workload: Workload, figures: Sequence[Measurement]) -> list[Measurement]:
    """Gives a tool's figures the workload's own name, and averages those of its several tests."""
    by_metric: dict[str, list[Measurement]] = {}
    for figure in figures:
        by_metric.setdefault(figure.metric, []).append(figure)
    return [
        replace(
            alike[0],
            test=workload.test,
            parameters=workload.parameters,
            samples=(fmean(figure.value for figure in alike),),
        )
        for alike in by_metric.values()
    ]


def note_results(test: str, results: Sequence[Result], bench: Bench) -> None:
    """Passes the tools' versions and the importer's doubts on to the run."""
    for result in results:
        for fact, value in result.environment.items():
            if fact.startswith(facts.TOOL):
                bench.facts.setdefault(fact, value)
        for doubt in result.doubts:
            text = f"{test}: {doubt.text}"
            bench.warn(doubt.kind, text, doubt.subject if doubt.kind in ABOUT_ONE_TEST else text)


def printed(file: Path) -> Document:
    if file.stat().st_size > MAX_BYTES:
        raise SkippedError(
            f"Its output is larger than {MAX_BYTES // 2**20} MiB. Make the command print less, "
            "such as through tail or grep."
        )
    try:
        return Document("Its output", file.read_bytes())
    except PatchcostError as error:
        raise SkippedError(str(error)) from None


def _text(files: Sequence[Path]) -> str:
    return "\n".join(printed(file).text for file in files)
