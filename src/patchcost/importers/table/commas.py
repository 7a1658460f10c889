"""Numbers that an unquoted comma split in two, where a spare column hides the extra cell."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from patchcost.importers.document import Document
from patchcost.importers.table import cells
from patchcost.importers.table.grid import Row
from patchcost.importers.text import numbers

_SNIFFED_ROWS = 200
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?(?: ?[^\d.,].*)?")
_WORDY = re.compile(r"(?i)(?:note|comment|remark|unit)s?")
# A test's values in two stages are seldom as far apart as the first factor, and nearly always
# within the second.
_FAR, _NEAR = 10, 2


def check(document: Document, header: Row, rows: Sequence[Row], places: Sequence[int]) -> None:
    """`places` are the columns of one metric's values."""
    if not places or "," not in document.text:
        return
    sample = [row.cells for row in rows[:_SNIFFED_ROWS]]
    wordy = [
        place
        for place in range(places[0] + 1, len(header.cells))
        if place not in places
        if _WORDY.fullmatch(header.cells[place])
        or 2 * sum(_has_figure(row, place) for row in sample) <= len(sample)
    ]
    widest = max(len(header.cells), min(row.written for row in rows))
    for row in rows:
        pairs = [at for at in places if row.cells[at].isdigit() and _has_figure(row.cells, at + 1)]
        shifted = row.written > widest or any(_has_figure(row.cells, at) for at in pairs and wordy)
        fits = (fit for at in pairs for fit in _better_fits(row.cells, at, places, shifted))
        for _, number in sorted(fits):
            if number in _text(document, row):
                raise document.error(
                    f"{number} looks like one number that its comma split in two. If it is, put it "
                    "in quotation marks. If they are two cells, put a space after the comma.",
                    row.line,
                )


def _has_figure(row: Sequence[str], place: int) -> bool:
    return place < len(row) and row[place][:1].isdigit() and bool(cells.figure(row[place]))


def _better_fits(
    row: Sequence[str], place: int, places: Sequence[int], shifted: bool
) -> Iterator[tuple[float, str]]:
    """Whether the row makes more sense with two cells joined into one number.

    Little evidence is needed if a figure stands where none belongs. Otherwise the row must be
    absurd as it is.
    """
    number = ",".join(row[place : place + 2])
    if shifted or _THOUSANDS.fullmatch(number):
        own = _spread(row, places) or 1.0
        for joined in _joinings(row, place) if shifted or own > _FAR else ():
            spread = _spread(joined, places) or (1.0 if shifted else math.inf)
            if spread < _NEAR * (own if shifted else 1):
                yield spread, number


def _joinings(row: Sequence[str], place: int) -> Iterator[list[str]]:
    """The row with this cell and the next as one, and then with each later pair as one too."""
    joined = list(row)
    for at in range(place, len(row)):
        pair = ",".join(joined[at : at + 2])
        if at + 1 < len(joined) and joined[at].isdigit() and cells.figure(pair):
            joined[at : at + 2] = [pair]
            yield joined
        elif at == place:
            return


def _spread(row: Sequence[str], places: Sequence[int]) -> float | None:
    """The largest value over the smallest, if there are two."""
    figures = (cells.figure(row[place]) for place in places if place < len(row))
    values = [max(numbers.readings(figure.number).values()) for figure in figures if figure]
    return max(values) / max(min(values), 1e-9) if len(values) > 1 else None


def _text(document: Document, row: Row) -> str:
    at = bisect_left(document.lines, row.line, key=lambda line: line.number)
    return document.lines[at].text if at < len(document.lines) else ""
