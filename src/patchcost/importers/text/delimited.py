"""The CSV that a tool wrote, perhaps saved again by a spreadsheet with another separator."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sized

from patchcost.importers.document import Document
from patchcost.importers.text.decoding import Line

_SEPARATOR = re.compile(r"[,;\t]")


def rows(document: Document, separator: str) -> Iterator[tuple[Line, list[str]]]:
    """Each line that holds anything, with its cells. No cell spans lines."""
    for line in document.lines:
        try:
            cells = next(csv.reader([line.text], delimiter=separator, skipinitialspace=True), [])
        except csv.Error as error:
            raise document.error(f"This line cannot be split into cells: {error}.", line) from None
        if any(cells := [cell.strip() for cell in cells]):
            yield line, cells


def with_columns(*names: str) -> str:
    """The pattern of a header that has columns of these names, in any order."""
    present = "".join(rf'(?=(?:.{{0,999}}[,;\t])?[ "]*(?:{n})[ "]*(?:[,;\t]|$))' for n in names)
    return f"^{present}"


def records(document: Document, header: re.Pattern[str]) -> Iterator[tuple[Line, dict[str, str]]]:
    """The rows under a header, by the names of their columns."""
    start = header.search(document.text)
    separator = start and _SEPARATOR.search(document.text, start.start())
    table = list(rows(document, separator[0])) if separator else []
    if len(table) > 2 and table[-1][1][0].lower() == "total":  # A spreadsheet added this row.
        table.pop()
    names: list[str] = []
    for line, cells in table:
        if header.match(line.text):
            # Case matters only in the names that a user gave to hyperfine's parameters.
            names = [cell if cell.startswith("parameter_") else cell.lower() for cell in cells]
        elif names:
            check_width(document, cells, len(names), line)
            yield line, dict(zip(names, cells, strict=False))


def values(document: Document, cells: Iterable[str], line: Line) -> list[float]:
    """The number in each cell, with NaN for an empty one."""
    return [document.number(cell, line) if cell else math.nan for cell in cells]


def check_width(document: Document, cells: Sized, least: int, line: Line) -> None:
    if len(cells) < least:
        raise document.error("This row is shorter than the header: it is cut off.", line)
