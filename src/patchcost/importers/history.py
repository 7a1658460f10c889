"""A history table: dated results, whose columns have the same roles as in any other table."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from patchcost.importers import table
from patchcost.importers.document import Document
from patchcost.importers.result import LARGEST, SMALLEST, Result, left_out, unsure
from patchcost.importers.table import cells, dated, direction, outcomes, points
from patchcost.importers.table.dated import Entry
from patchcost.importers.text.dates import DateError, Dates, Order
from patchcost.model import facts, units
from patchcost.model.doubts import Doubt, DoubtKind, distinct
from patchcost.model.history import NOT_ABOVE_ZERO, Unused
from patchcost.model.run import Better, Measurement, describe
from patchcost.model.words import listed


class History(NamedTuple):
    # There is a result for each moment and set of facts, and one for each row that failed.
    results: list[Result]
    doubts: list[Doubt]
    unused: list[Unused]


def read(document: Document, order: Order | None = None) -> History:
    entries = [entry for rows in table.sheets(document) for entry in dated.entries(document, rows)]
    if not entries:
        raise document.error(
            "It is no history table. That has the header time,test,value,unit,better and a row "
            "for each result, or a column of dates and one for each test. --column NAME=time names "
            "the column of dates. To watch other files, store them with patchcost import."
        )
    figures = [(f.number, e.line, e) for e in entries if (f := cells.figure(e.value))]
    decimal, warnings = points.decimal(document, figures, lambda entry: (entry.test, entry.metric))
    doubts = [*map(unsure, warnings), *_unclear_outcomes(entries)]
    sittings: dict[tuple[datetime, tuple[tuple[str, str], ...]], dict[object, Measurement]] = {}
    directions: dict[tuple[str, str], Better] = {}
    spellings: dict[str, str] = {}
    failures, unused = [], []
    lines: dict[str, list[int]] = {"with no value above zero": [], "that failed": []}
    for time, entry in sorted(_timed(document, entries, order), key=lambda timed: timed[0]):
        entry = entry._replace(test=spellings.setdefault(entry.test.casefold(), entry.test))
        name, host = describe(entry.test, entry.parameters), entry.facts.get(facts.HOST, "")
        if entry.has_failed:
            lines["that failed"].append(entry.line)
            where = {facts.HOST: host} if host else {}
            failures.append(
                Result(measurements=(), environment=where, time=time, failed_tests=(name,))
            )
            continue
        figure = cells.figure(entry.value, entry.unit)
        if not figure and entry.has_value:
            message = f"{entry.value[:40]!r} is no number. {cells.advice(entry.value)}"
            raise document.error(message, entry.line)
        value = document.number(figure.number, entry.line, decimal) if figure else 0.0
        if not figure or not SMALLEST < value < LARGEST:
            lines["with no value above zero"].append(entry.line)
            unused.append(Unused(host, name, time, NOT_ABOVE_ZERO))
            continue
        if not entry.test:
            raise document.error("No test is named.", entry.line)
        if figure.twofold:
            doubts.append(Doubt(DoubtKind.READING, cells.TWOFOLD.format(entry.value), "clock"))
        unit = figure.unit or entry.unit
        measurement = Measurement(
            test=entry.test,
            metric=entry.metric,
            parameters=entry.parameters,
            unit=unit,
            better=_better(document, entry, unit, directions),
            samples=(value,),
        )
        sitting = sittings.setdefault((time, tuple(entry.facts.items())), {})
        sitting[measurement.key, unit, value] = measurement
    if not sittings:
        rows = "row that succeeded" if failures else "row"
        raise document.error(f"No {rows} has a value above zero.")
    results = [
        Result(measurements=tuple(by_key.values()), environment=dict(environment), time=time)
        for (time, environment), by_key in sittings.items()
    ]
    doubts += (
        left_out(f"Left out rows {which}: line {listed(map(str, sorted(numbers)))}.")
        for which, numbers in lines.items()
        if numbers
    )
    return History([*results, *failures], list(distinct(doubts)), unused)


def _timed(
    document: Document, entries: Sequence[Entry], order: Order | None
) -> Iterator[tuple[datetime, Entry]]:
    """A row without a result may lack its date too. It then takes that of the row above."""
    time, line = None, None
    try:
        dates = Dates((entry.time for entry in entries), order)
        for entry in entries:
            line = entry.line
            try:
                time = dates.parse(entry.time)
            except DateError:
                if entry.has_value and not entry.has_failed:
                    raise
            if time:
                yield time, entry
    except DateError as error:
        raise document.error(str(error), line) from None


def _unclear_outcomes(entries: Sequence[Entry]) -> Iterator[Doubt]:
    for header, cell in dict.fromkeys(outcome for entry in entries for outcome in entry.outcomes):
        if outcomes.failed(header, cell) is None and not cells.is_absent(cell):
            yield Doubt(DoubtKind.READING, outcomes.unclear(header, cell), header)


def _better(
    document: Document, entry: Entry, unit: str, earlier: dict[tuple[str, str], Better]
) -> Better:
    """A row that does not say follows the earlier rows of its test, which `earlier` records."""
    hints, test, metric = document.hints.better, entry.test, entry.metric
    named = next((hints[name] for name in (test, metric, unit) if name and name in hints), None)
    implied = direction.implied(test, test if metric == "value" else metric, units.symbol(unit))
    better = named or entry.better or earlier.get((test, metric)) or implied or hints.get("")
    if not better:
        raise document.error(
            f"Is lower or higher better for {test}? Add a column named better, or the flag "
            "--better lower or --better higher.",
            entry.line,
        )
    if earlier.setdefault((test, metric), better) != better:
        raise document.error(
            f"For {test}, {better} is better here and not in an earlier row. Make them agree, "
            "or tell the two apart with a column named metric.",
            entry.line,
        )
    return better
