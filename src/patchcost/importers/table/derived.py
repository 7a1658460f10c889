"""Columns that were computed from others, such as a ratio, and so are no stage."""

import re
from collections.abc import Callable, Sequence
from itertools import permutations
from typing import Literal, TypeAlias

from patchcost.importers import stage_names
from patchcost.importers.result import remark, unsure
from patchcost.importers.table import cells
from patchcost.importers.table.headers import Column
from patchcost.importers.text import numbers
from patchcost.model.doubts import Doubt

_ROWS, _MOST_COLUMNS = 30, 12
_APART, _LITTLE = 3, 0.005
_VERDICTS = {
    "surely": "is a ratio or difference of two others, so it was not read as a stage.",
    "perhaps": "may be a ratio or difference of two others. If it is not a stage, call it ratio.",
}
_Rounded: TypeAlias = tuple[float, float]
_FORMULAS: tuple[Callable[[float, float], float], ...] = (
    lambda a, b: b / a,
    lambda a, b: b / a - 1,
    lambda a, b: 1 - b / a,
    lambda a, b: 100 * b / a,
    lambda a, b: 100 * (b / a - 1),
    lambda a, b: 100 * (1 - b / a),
    lambda a, b: b - a,
)


def find(columns: Sequence[Column]) -> list[Doubt]:
    """Gives the computed columns their role, and warns of those known only by their figures."""
    roles, doubts = {column.role for column in columns}, []
    for column in (column for column in columns if column.role == "derived"):
        # `after change` is a stage, and `overhead (ns)` may be all that was measured.
        name, has_unit = column.header.name, column.header.unit not in ("", "%") or "unit" in roles
        word = stage_names.word(name)
        is_stage = word and re.fullmatch(r"(?i)[ _](the )?change", name[word.end() :])
        if is_stage or (has_unit and not any(other.role == "value" for other in columns)):
            column.become("value")
    for column in reversed(columns):
        header = column.header
        # A deviation may be in percent of its mean.
        if column.role != "value" or column.is_chosen or header.statistic in ("deviation", "error"):
            continue
        others = [other for other in columns if other.role == "value" and other is not column]
        is_relative = _is_relative(column) and not all(map(_is_relative, others))
        if _names_two(header.text, others) or (is_relative and "stage" not in roles):
            column.role = "derived"
        elif header.name and header.statistic == "value" and not stage_names.word(header.name):
            left = [other.cells for other in others if other.place < column.place]
            if how := _follows_from(column.cells, left):
                column.role = "derived" if how == "surely" else "value"
                text = f"The column {header.text!r} {_VERDICTS[how]}"
                doubts.append(remark(text) if how == "surely" else unsure(text))
    return doubts


def _names_two(header: str, others: Sequence[Column]) -> bool:
    """`after/before` or `new - old`."""
    names = {other.header.name.lower() for other in others}
    parts = [part.strip(" ()") for part in re.split(r"/| - ", header.lower())]
    return len(parts) > 1 and sum(part in names for part in parts) > 1


def _is_relative(column: Column) -> bool:
    """Its figures are all percentages or factors."""
    units = {figure.unit for cell in column.cells[:_ROWS] if (figure := cells.figure(cell))}
    return column.header.unit == "%" or bool(units and units <= {"%", "x", "X", "×"})


def _follows_from(
    column: Sequence[str], others: Sequence[Sequence[str]]
) -> Literal["surely", "perhaps"] | None:
    """In every row it is the same ratio or difference of two others, up to its rounding.

    In a single row that may be chance, unless the figure is also of another size than they are.
    """
    if len(others) > _MOST_COLUMNS:
        return None
    own = [_rounded(cell) for cell in column[:_ROWS]]
    doubted = False
    for pair in permutations([[_rounded(cell) for cell in other[:_ROWS]] for other in others], 2):
        rows = [(c, a, b) for c, a, b in zip(own, *pair, strict=True) if c and a and b]
        if rows and any(all(_fits(formula, *row) for row in rows) for formula in _FORMULAS):
            if len(rows) > 1 or _is_apart(*rows[0]):
                return "surely"
            doubted = doubted or rows[0][0][0] not in (rows[0][1][0], rows[0][2][0])
    return "perhaps" if doubted else None


def _fits(formula: Callable[[float, float], float], c: _Rounded, a: _Rounded, b: _Rounded) -> bool:
    """Whether a figure follows from two others.

    It may have been computed before they were rounded, which is allowed for if the rounding was
    slight.
    """
    slack = [
        min(step, abs(value) * _LITTLE) if _is_apart(c, a, b) else 0.0 for value, step in (a, b)
    ]
    if not a[0]:
        return False
    ends = [formula(a[0] + sign * slack[0], b[0] - sign * slack[1]) for sign in (-1, 1)]
    return min(ends) - c[1] <= c[0] <= max(ends) + c[1]


def _is_apart(c: _Rounded, a: _Rounded, b: _Rounded) -> bool:
    return not min(a[0], b[0]) / _APART <= c[0] <= max(a[0], b[0]) * _APART


def _rounded(cell: str) -> _Rounded | None:
    """A cell's value, and how far rounding may have moved it."""
    figure = cells.figure(cell)
    if not figure:
        return None
    value = min(numbers.readings(figure.number).values(), key=abs)
    decimals = re.search(r"[.,](\d+)$", figure.number)
    return value, 0.51 * 10.0 ** -len(decimals[1] if decimals else "") + abs(value) * 1e-9
