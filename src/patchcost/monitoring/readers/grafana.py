"""Grafana's CSV, and any table like it: a column of times, and one for each series.

Grafana 6 and earlier also wrote a row for each value, under the header Series, Time, Value.
"""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePath

import numpy as np

from patchcost.errors import PatchcostError
from patchcost.importers.hints import Decimal
from patchcost.importers.text import numbers
from patchcost.importers.text.dates import DateError, Dates, Order
from patchcost.monitoring import formats
from patchcost.monitoring.readers import labelled
from patchcost.monitoring.recording import Recording, Series
from patchcost.monitoring.usage import Numbers

_LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
_FORMATTED = re.compile(r"([-+\d.,' ]*\d(?:[eE][-+]?\d+)?) ?(?:(K|k|Mil|M|Bil|G)(?![ac-z]))?(.*)")
_MULTIPLES = {"K": 1e3, "k": 1e3, "Mil": 1e6, "M": 1e6, "Bil": 1e9, "G": 1e9, None: 1.0}


def read(
    text: str, source: str, recording: Recording, order: Order | None, decimal: Decimal | None
) -> None:
    try:
        names, *rows = formats.table_rows(text)
    except csv.Error as error:
        raise PatchcostError(f"{source}: It cannot be split into cells: {error}.") from None
    rows = [row for row in rows if row != names]
    if odd := next((row for row in rows if any(row[len(names) :])), None):
        raise PatchcostError(
            f"{source}: The row of {odd[0][:40]!r} has more cells than the header. Export it "
            "again with Formatted data turned off."
        )
    cells = list(zip(*((row + [""] * len(names))[: len(names)] for row in rows), strict=True))
    if not cells:
        raise PatchcostError(f"{source}: It has a header and no rows.")
    times = _times(cells[0], source, order)
    if formats.has_row_for_each_value(names):
        legends, values = np.array(cells[1]), np.array(cells[2])
        columns = [
            (legend, times[legends == legend], values[legends == legend].tolist())
            for legend in dict.fromkeys(cells[1])
        ]
    else:
        columns = [(name, times, column) for name, column in zip(names[1:], cells[1:], strict=True)]
    legends_seen = [legend for legend, _, _ in columns if legend]
    if len(set(legends_seen)) < len(legends_seen):
        raise PatchcostError(
            f"{source}: Two columns have the same name. Put {{{{instance}}}} into the legend."
        )
    for legend, own_times, column in columns:
        if labels := _labels(legend, source, recording):
            series = Series(own_times, _values(column, f"{source}, {legend[:60]}", decimal))
            labelled.add(recording, source, labels, series)


def _labels(legend: str, source: str, recording: Recording) -> dict[str, str]:
    """A legend is a series with labels, a quantity, a host and a quantity, or only a host."""
    if "{" in legend and not recording.counts_work(legend):
        name = legend.partition("{")[0].strip()
        return dict(_LABEL.findall(legend)) | ({labelled.NAME: name} if name else {})
    host, _, rest = legend.partition(" ")
    for name, known in ((legend, {}), (rest.lstrip("-: "), {"instance": host.rstrip(":")})):
        if name and (recording.counts_work(name) or formats.is_busy(name)):
            return known | {labelled.NAME: name}
        if mode := formats.MODE_LEGEND.fullmatch(name):
            return known | {labelled.NAME: "cpu", "mode": mode[1].lower()}
    stem = PurePath(source).stem
    if legend and (formats.is_busy(stem) or recording.counts_work(stem)):
        return {labelled.NAME: stem} | ({} if legend.lower() == "value" else {"instance": legend})
    return {}


def _times(cells: Sequence[str], source: str, order: Order | None) -> Numbers:
    try:
        dates = Dates(cells, order)
        return np.array([dates.parse(cell).timestamp() for cell in cells])
    except DateError as error:
        raise PatchcostError(f"{source}: {error}") from None


def _values(cells: Sequence[str], source: str, decimal: Decimal | None) -> Numbers:
    """With Formatted data, a value has a multiple and a unit, as in 1.2K req/s or 35%."""
    if decimal != "comma":
        with suppress(ValueError):
            return np.array([cell or "nan" for cell in cells], float)
    parts = {
        cell: _FORMATTED.fullmatch(cell)
        for cell in cells
        if cell.lower() not in formats.MISSING_CELLS
    }
    if odd := next((cell for cell, match in parts.items() if not match), None):
        raise PatchcostError(f"{source}: {odd[:40]!r} is no number. Correct it, or empty the cell.")
    matches = {cell: match for cell, match in parts.items() if match}
    if len({match[3].strip() for match in matches.values() if match[1].strip("0., ")}) > 1:
        raise PatchcostError(
            f"{source}: Its values have several units. Export it with Formatted data turned off."
        )
    decimal = decimal or numbers.decimal_of(match[1] for match in matches.values())
    try:
        values = {
            cell: numbers.parse(match[1], decimal) * _MULTIPLES[match[2]]
            for cell, match in matches.items()
        }
    except numbers.NumberError as error:
        raise PatchcostError(f"{source}: {error}") from None
    return np.array([values.get(cell, np.nan) for cell in cells])
