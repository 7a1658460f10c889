"""The decimal mark of a table, and the points that may separate thousands."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from patchcost.importers.document import Document
from patchcost.importers.hints import Decimal
from patchcost.importers.table import grid
from patchcost.importers.text import numbers

_Row = TypeVar("_Row")
_REMEDY = "Add --decimal comma if it does, or --decimal point if it is a fraction."


def decimal(
    document: Document,
    figures: Sequence[tuple[str, int, _Row]],
    test_of: Callable[[_Row], Hashable],
) -> tuple[Decimal | None, list[str]]:
    """The mark that the flag or the figures show, or else any doubt. Each has its line and row."""
    if mark := document.hints.decimal or numbers.decimal_of({figure[0] for figure in figures}):
        return mark, []
    if not (twofold := [figure for figure in figures if numbers.is_twofold(figure[0])]):
        return None, []
    # Where all figures are like 1.620, the ratios are right either way. Beside 980 they are not.
    whole = {test_of(row) for number, _, row in figures if len(number) == 3 and number.isdigit()}
    for number, line, row in twofold:
        if test_of(row) in whole:
            cause = f"{number} stands beside whole numbers, so its point may separate thousands."
            raise document.ask(cause, line, {_REMEDY: document.hints.with_decimal("point")})
    if grid.style(document) == ";":
        return None, [
            f"{twofold[0][0]} was read as a fraction, but in a file with semicolons its point "
            f"may separate thousands. {_REMEDY}"
        ]
    return None, []
