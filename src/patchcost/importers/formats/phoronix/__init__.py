"""Reads the Phoronix Test Suite's composite.xml and CSV. Each system in a file is a stage."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from patchcost.importers.document import Document
from patchcost.importers.formats.phoronix import csv, kinds, xml
from patchcost.importers.formats.phoronix.outcome import Outcome
from patchcost.importers.result import Result, failure
from patchcost.model import units
from patchcost.model.run import Measurement, Parameters

_UNITS = {
    **dict.fromkeys(("seconds", "sec"), "s"),
    **dict.fromkeys(("milliseconds", "milli-seconds", "msec"), "ms"),
    **dict.fromkeys(("microseconds", "usec", "us"), "µs"),
    **dict.fromkeys(("nanoseconds", "nsec"), "ns"),
    "minutes": "min",
    "frames per second": "FPS",
}


def recognises(document: Document) -> bool:
    return xml.recognises(document) or csv.recognises(document)


def read(document: Document) -> Iterable[Result]:
    systems, outcomes = (xml if xml.recognises(document) else csv).parse(document)
    settings = _parameters(outcomes)
    for system, environment in systems.items():
        rows, failed = [], []
        for outcome, parameters in zip(outcomes, settings, strict=True):
            if samples := outcome.samples.get(system):
                rows.append(_row(outcome, parameters, samples))
            elif system in outcome.samples:
                failed.append(outcome.name)
        yield Result(
            measurements=tuple(rows),
            environment=environment,
            doubts=tuple(failure(f"{test} failed on {system!r}.", test) for test in failed),
            failed_tests=tuple(failed),
            stage=system if len(systems) > 1 else "",
        )


def _parameters(outcomes: Sequence[Outcome]) -> list[Parameters]:
    """Tells results of one name apart by their unit, and failing that by their order."""
    names = Counter(outcome.name for outcome in outcomes)
    counts: Counter[tuple[str, str]] = Counter()
    settings = []
    for outcome in outcomes:
        counts[outcome.name, outcome.scale] += 1
        parameters: Parameters = {"in": _unit(outcome.scale)} if names[outcome.name] > 1 else {}
        if counts[outcome.name, outcome.scale] > 1:
            parameters["result"] = counts[outcome.name, outcome.scale]
        settings.append(parameters)
    return settings


def _unit(scale: str) -> str:
    return _UNITS.get(scale.lower()) or re.sub(r"(?<=B)/sec(ond)?$", "/s", scale)


def _row(outcome: Outcome, parameters: Parameters, samples: tuple[float, ...]) -> Measurement:
    unit = _unit(outcome.scale)
    return Measurement(
        test=outcome.name,
        metric="time" if units.is_time(unit) else "value",
        parameters=parameters,
        unit=unit,
        better=outcome.better,
        samples=samples,
        kind=kinds.kind(outcome.name),
    )
