"""From results to runs, whose ids follow from their content."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from msgspec.structs import replace

from patchcost.importers.result import Result
from patchcost.model import units
from patchcost.model.doubts import Doubt, Topic, texts
from patchcost.model.masking import masked_run
from patchcost.model.run import FORMAT, IMPORTED, MAX_LABEL_LENGTH, Measurement, Run, with_doubts

_MOST_JOINED = 5


def to_runs(results: Sequence[Result], name: str, saved: datetime) -> list[Run]:
    """The runs of one file. Several stages keep their own names; a single one takes `name`."""
    staged = len({result.stage for result in results}) > 1
    seen: Counter[str] = Counter()
    runs = []
    for result in results:
        content = _content(result)
        seen[content] += 1  # Equal repeats in one file still get different ids.
        run = Run(
            format=FORMAT,
            id=digest(f"{content}{seen[content]}"),
            label=(result.stage if staged else "") or name,
            time=result.time or saved,
            origin=IMPORTED,
            environment=result.environment,
            measurements=result.measurements,
            cpu_times=result.cpu_times,
            reading=result.reading,
            failed_tests=result.failed_tests,
        )
        runs.append(masked_run(with_doubts(run, _joined(result.doubts))))
    return runs


def _joined(doubts: Sequence[Doubt]) -> Iterator[Doubt]:
    """A run keeps one doubt of each topic, so two failures of one test share a text."""
    by_topic: dict[Topic, list[Doubt]] = {}
    for doubt in dict.fromkeys(doubts):
        by_topic.setdefault(doubt.topic, []).append(doubt)
    for alike in by_topic.values():
        yield replace(alike[0], text=" ".join(texts(alike[:_MOST_JOINED])))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


def as_label(name: str) -> str:
    """The nearest name that `check_label` takes."""
    allowed = "".join(char if char.isprintable() and char not in "/\\" else "-" for char in name)
    return allowed.lstrip(".- ")[:MAX_LABEL_LENGTH].rstrip() or "imported"


def _content(result: Result) -> str:
    """A digest that stays the same when a file is renamed, sorted, or saved in another way."""
    facts = sorted(f"{fact}={value}".lower() for fact, value in result.environment.items())
    values = sorted(map(_values, result.measurements))
    values += (str(sorted(record.parts.items())) for record in result.cpu_times)
    failed = [sorted(result.failed_tests)] if result.failed_tests else []
    return digest(repr((result.stage.lower(), str(result.time), facts, values, *failed)))


def _values(measured: Measurement) -> str:
    moments = measured.moments
    samples = sorted(measured.samples)
    numbers = (moments.mean, moments.deviation, moments.count) if moments else samples
    return f"{measured.key}{units.symbol(measured.unit)}{numbers}".lower()
