"""What each column of a table is for, by --column, by its header and by its cells."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from patchcost.errors import unknown_name
from patchcost.importers import stage_names
from patchcost.importers.document import Document
from patchcost.importers.table import cells, derived, direction, headers, outcomes, readings, suites
from patchcost.importers.table.blocks import Block
from patchcost.importers.table.grid import Row
from patchcost.importers.table.headers import Column, Role, Statistic
from patchcost.importers.table.readings import Place, Reading
from patchcost.importers.table.series import Series, named
from patchcost.model import units
from patchcost.model.doubts import Doubt

_SNIFFED_ROWS = 200
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}")
_ORDINAL = re.compile(r"(?i)(?:first|second|third|fourth|fifth|last|[ivx]+)\b")
_UNNAMING = ("ignored", "derived", "outcome")
_KINDS = frozenset({"application", "synthetic", ""})
_STATISTICS: dict[str, Statistic] = {
    "value": "value",
    "mean": "mean",
    "sd": "deviation",
    "n": "count",
}
_ROLES: dict[str, Role] = {
    "ignore": "ignored",
    "time": "ignored",
    **dict.fromkeys(_STATISTICS, "value"),
}
_ROLES |= {
    role: role for role in ("stage", "test", "metric", "parameter", "repeat", "host", "unit")
}


class Layout(NamedTuple):
    columns: list[Column]
    reading: Reading
    series: list[Series]
    doubts: list[Doubt]

    def places(self, *roles: Role) -> list[int]:
        return [column.place for column in _of(self.columns, *roles)]


def check_flags(document: Document, header_rows: Sequence[Row]) -> None:
    titles = [cell for row in header_rows for cell in row.cells]
    known = {*map(str.casefold, titles), *map(str, range(1, len(titles) + 1))}
    for name, role in document.hints.columns.items():
        if role not in _ROLES:
            raise unknown_name("role", role, _ROLES, f"--column takes {', '.join(_ROLES)}.")
        if name.casefold() not in known:
            raise unknown_name("column", name, titles, f"{document.name} has {', '.join(titles)}.")


def layout(document: Document, block: Block) -> Layout:
    step = len(block.rows) // _SNIFFED_ROWS + 1
    rows = [*block.rows[:_SNIFFED_ROWS], *block.rows[_SNIFFED_ROWS :: step | 1]]
    columns = [
        column_of(document, place, title, [row.cells[place] for row in rows])
        for place, title in enumerate(block.header.cells)
    ]
    _find_figures(columns)
    reading = readings.choose(document, block.header.line, columns)
    _apply(reading, columns)
    doubts = derived.find(columns)
    _find_settings(columns)
    _find_labels(columns)
    _find_names(columns)
    series = named(_of(columns, "value"), has_stage_column=reading.column is not None)
    return Layout(columns, reading, series, doubts)


def _of(columns: Sequence[Column], *roles: Role) -> list[Column]:
    return [column for column in columns if column.role in roles]


def column_of(document: Document, place: int, title: str, column_cells: list[str]) -> Column:
    column = Column(place, headers.parse(title), column_cells)
    chosen = {name.casefold(): role for name, role in document.hints.columns.items()}
    if role := chosen.get(title.casefold()) or chosen.get(str(place + 1)):
        column.role, column.is_chosen = _ROLES[role], True
        name = "" if role in ("sd", "n") else column.header.name
        column.header = column.header._replace(name=name, statistic=_STATISTICS.get(role, "value"))
    else:
        column.role = _role(column)
    return column


def _role(column: Column) -> Role:
    header, filled = column.header, column.filled
    figures = sum(bool(cells.figure(cell)) or cells.is_failure(cell) for cell in filled)
    numeric = 2 * figures >= len(filled) > 0
    if outcomes.is_column(header.text, filled) and not readings.holds_stages(filled):
        return "outcome"
    if header.role == "kind" and not {cell.lower() for cell in filled} <= _KINDS:
        return "parameter"
    if header.text.lower() == "direction" and not any(direction.in_cell(c, "") for c in filled):
        return "parameter"
    if header.role == "metric" and numeric:
        return "value"
    if header.role:
        return header.role
    if not filled:
        return "value" if stage_names.word(header.name) else "ignored"
    # Numbers without a header are the row numbers of a data frame, or a stray note.
    if (not header.text and numeric) or all(_TIMESTAMP.match(cell) for cell in filled):
        return "ignored"
    if stage_names.are_before_and_after(filled) and not numeric:
        return ""
    return "value" if numeric or (figures and stage_names.word(header.name)) else ""


def _find_figures(columns: Sequence[Column]) -> None:
    """Finds the columns of figures that their headers or cells made look like something else."""
    first = min((column.place for column in _of(columns, "value")), default=0)
    staged = readings.staged(columns)
    has_real_time = {"real", "elapsed", "sys"} & {column.header.name.lower() for column in columns}
    for column in _of(columns, "value")[:-1]:
        if _is_setting(column, columns[column.place + 1 :]):
            column.become("parameter")
    for column in columns:
        header, filled = column.header, column.filled
        all_figures = all(map(cells.figure, filled))
        if column.role == "":
            # A figure that cannot be read must be refused, unless it names rows left of the values.
            measured = (
                stage_names.word(header.name) or header.unit or any(map(cells.figure, filled))
            )
            after_values = column.place > first
            if (all(map(cells.is_numeric, filled)) and (measured or after_values)) or (
                measured and after_values and all(cell[0].isdigit() for cell in filled)
            ):
                column.become("value")
        elif column.role == "parameter" and header.name.lower() in ("user", "system"):
            if has_real_time and all_figures and not any(map(str.isdigit, filled)):
                column.become("value")
        # In `before, kernel, microcode`, each header names what was added.
        elif column.role == "fact" and staged and column.place > staged[0] and all_figures:
            column.become("value" if len(column.distinct) > (len(filled) > 1) else "fact")


def _is_setting(column: Column, later: Sequence[Column]) -> bool:
    """Whether a column of whole numbers holds what was tried, such as sizes, and not results."""
    name, unit = column.header.name, column.header.unit
    if not (name and column.is_whole) or column.header.statistic != "value":
        return False
    if stage_names.is_evidence(name):
        return False
    numbers = [int(cell) for cell in column.distinct if cell.isdecimal() and len(cell) < 19]
    if unit:
        is_rising = len(numbers) > 2 and numbers == sorted(numbers)
        return is_rising and column.place == 0 and bool(units.factor(unit, "B"))
    # Results stand together, so a column with names between it and them is one more name.
    is_among_names = later[0].role in ("", "test", "parameter") and column.place < 3
    is_round = all(n.bit_count() == 1 or not str(n)[1:].strip("0") for n in numbers)
    is_planned = len(column.cells) > 2 and (is_round or len(numbers) == 1)
    return is_among_names or (is_planned and len(_of(later, "value")) > 1 and not later[0].is_whole)


def _apply(reading: Reading, columns: Sequence[Column]) -> None:
    """Applies a reading. Other columns that could have named the stages tell the rows apart."""
    if reading.column:
        reading.column.role = "stage" if reading.place is Place.COLUMN else "test"
    staged = readings.staged(columns)
    for column in columns:
        if column.role == "stage" and column is not reading.column:
            column.become("parameter" if _of(columns, "test", "") else "test")
        elif column.role == "fact":
            is_crossed = reading.column and readings.crosses(column, columns)
            column.become("parameter" if reading.place is Place.HEADERS or is_crossed else "fact")
        elif column.role == "value" and column.is_whole and staged and column.place < staged[0]:
            is_plain = column.header.statistic == "value" and not re.search(
                r"\d", column.header.name
            )
            if is_plain and reading.place is Place.HEADERS and _are_opposites(columns, staged):
                column.become("parameter")


def _are_opposites(columns: Sequence[Column], places: Sequence[int]) -> bool:
    names = [columns[place].header.name for place in places]
    return stage_names.are_before_and_after(names) or stage_names.is_switched(names)


def _find_settings(columns: Sequence[Column]) -> None:
    """Beside a column such as `value` or `time_ms`, bare whole numbers are parameters."""
    values = _of(columns, "value")
    with_unit = [column.place for column in values if column.header.unit]
    measured = [column.place for column in values if direction.is_metric(column.header.name)]
    has_plain = any(column.header.text.lower() == "value" for column in values)
    for column in values:
        header = column.header
        # If N differs between rows that are otherwise the same, it is a size and not a count of
        # samples.
        if (
            header.statistic == "count"
            and not header.name
            and column.place
            < min((other.place for other in values if other is not column), default=0)
        ):
            column.become("parameter" if readings.crosses(column, columns) else "value")
        if not header.name or header.unit or header.statistic != "value":
            continue
        if has_plain and header.name.lower() == "time":  # It says when the sample was taken.
            column.become("ignored")
        elif column.place not in measured and not stage_names.word(header.name):
            bare = not any((read := cells.figure(cell)) and read.unit for cell in column.cells)
            leads_units = (
                with_unit[1:] and column.place < with_unit[0] and not _of(columns, "stage")
            )
            leads_metric = measured and column.is_whole and column.place < measured[0]
            if (
                has_plain
                or (bare and leads_units)
                or (leads_metric and not suites.find_test(header.name))
            ):
                column.become("parameter")


def _find_labels(columns: Sequence[Column]) -> None:
    """Finds the columns that name rows in spite of their headers, as `pass` with cold and warm."""
    for column in _of(columns, "repeat"):
        if column.distinct and all(is_name(cell) and len(cell) > 1 for cell in column.distinct):
            column.become("")
    if _of(columns, "stage", "repeat"):
        return
    left = columns[: min((column.place for column in _of(columns, "value")), default=0)]
    naming = [column.cells for column in left if column.role not in _UNNAMING]
    for column in _of(left, "ignored"):
        needed = len(set(zip(*naming, strict=True))) < len(column.cells)
        unique = len(set(zip(*naming, column.cells, strict=True))) == len(column.cells)
        if needed and unique and headers.may_name_tests(column.header.text):
            column.become("")


def is_name(cell: str) -> bool:
    """Whether a cell is a word such as `warmup`, and not a repeat's number such as 2 or `third`."""
    return bool(cell) and not re.search(r"\d", cell) and not _ORDINAL.match(cell)


def _find_names(columns: Sequence[Column]) -> None:
    """One column names the test. The others that tell rows apart are its parameters."""
    last = max((column.place for column in _of(columns, "value")), default=0)
    for column in _of(columns, ""):
        if (
            column.distinct
            and all(map(cells.is_unit, column.distinct))
            and not _of(columns, "unit")
        ):
            column.role = "unit"
    tests = sorted(_of(columns, "test"), key=lambda column: not column.is_chosen)
    tests = tests or _of(columns[:last], "")
    if not tests and not _of(columns, "stage", "metric"):
        tests = [
            c for c in _of(columns, "parameter") if not (c.is_chosen or cells.figure(c.cells[0]))
        ]
    for column in _of(columns, "test", ""):
        column.role = "parameter"
    for column in tests[:1]:
        column.role = "test"
    # Text to the right of the figures is a remark, unless the rows need it to differ.
    left = [column.cells for column in columns[:last] if column.role not in ("value", *_UNNAMING)]
    if left and len(set(zip(*left, strict=True))) == len(left[0]):
        for column in _of(columns[last:], "parameter"):
            column.become("parameter" if column.header.role else "ignored")
