"""Reads a round's figures from a tool's output, by the importer of the tool's format."""

import io
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from patchcost.core import process
from patchcost.errors import PatchcostError
from patchcost.importers.document import MAX_BYTES, Document
from patchcost.importers.result import Result
from patchcost.measure.samplers.sampler import Bench, SkippedError
from patchcost.model import facts, terms
from patchcost.model.comparison import COMMAND
from patchcost.model.doubts import ABOUT_ONE_TEST, Doubt, DoubtKind
from patchcost.model.run import Key, Measurement, describe
from patchcost.workloads.workload import Workload


class Reading(NamedTuple):
    """What one tool reported in one round, under the tool's own names."""

    tool: str
    figures: list[Measurement]
    doubts: list[Doubt]
    environment: dict[str, str]
    # How often the tool ran within the round.
    runs: int


def by_importer(importer: str, document: Document) -> Reading:
    from patchcost.importers import registry  # It is slow to load, and few workloads need it.

    try:
        results = registry.read(document, importer, warn_of_others=False)
    except PatchcostError as error:
        raise SkippedError(f"{error}{process.tail_of(io.BytesIO(document.content))}") from None
    doubts = [doubt for result in results for doubt in result.doubts]
    # A test that fails in one round must not pass by the figures of the others.
    for test in (test for result in results for test in result.failed_tests):
        doubts.append(Doubt(DoubtKind.SKIPPED, f"{test or importer} failed in a round.", test))
    figures = [figure for result in results for figure in result.measurements]
    environment = {fact: value for result in results for fact, value in result.environment.items()}
    return Reading(importer, figures, doubts, environment, len(results))


def as_round(
    reading: Reading,
    workload: Workload,
    drift: str,
    bench: Bench,
    rename: Callable[[Measurement], Measurement] = lambda figure: figure,
) -> list[Measurement]:
    """Makes a round of the workload from a reading, and passes its doubts on to the run.

    By default the tests keep the tool's names, so that they compare with its imported files.
    """
    groups: dict[Key, list[Measurement]] = {}
    names: dict[str, str] = {}
    for original in reading.figures:
        figure = rename(original)
        figure = replace(figure, parameters=figure.parameters | workload.parameters)
        groups.setdefault(figure.key, []).append(figure)
        names[describe(original.test, original.parameters)] = describe(
            figure.test, figure.parameters
        )
    doubts = [
        replace(doubt, subject=subject)
        for doubt in reading.doubts
        for subject in _subjects(doubt, names)
    ]
    _note(workload.test, reading.environment, doubts, bench)
    return [
        replace(
            first,
            # What a tool repeats within one run is one round, whose samples are alike.
            samples=(fmean(figure.value for figure in (first, *rest)),),
            moments=None,
            summary="median",
            kind=workload.kind if first.kind == "unknown" else first.kind,
            drift="latency" if terms.is_percentile(first) and drift != "device" else drift,
        )
        for first, *rest in groups.values()
    ]


def _subjects(doubt: Doubt, names: dict[str, str]) -> Iterable[str]:
    """The subjects of a doubt, under the new names of the tests.

    If the doubt's own test gave no result, the doubt bears on all the tests.
    """
    if doubt.kind not in ABOUT_ONE_TEST:
        return [doubt.subject]
    return [names[doubt.subject]] if doubt.subject in names else dict.fromkeys(names.values())


def note_results(test: str, results: Sequence[Result], bench: Bench) -> None:
    """Passes the tools' versions and the importer's doubts on to the run."""
    for result in results:
        _note(test, result.environment, result.doubts, bench)


def _note(test: str, environment: dict[str, str], doubts: Iterable[Doubt], bench: Bench) -> None:
    for fact, value in environment.items():
        if fact.startswith(facts.TOOL):
            bench.facts.setdefault(fact, value)
    for doubt in doubts:
        text = doubt.text if test == COMMAND else f"{test}: {doubt.text}"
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
