"""What one cell holds."""

import functools
import math
import re
from typing import NamedTuple

from patchcost.importers.text import numbers
from patchcost.model import units

_ABSENT = frozenset({"", "-", "--", "---", "–", "—", "n/a", "na", "n.a.", "null", "none", "?"})
_ABSENT |= {"not significant", "(ref)", "~"}
_FAILED = re.compile(
    r"fail(?:ed|ure)?|err(?:or)?|crash(?:ed)?|time ?out|timed out|dnf|oom|#[a-z/0]+[!?]?",
    re.IGNORECASE,
)
_NUMBER = r"[-+−]?[\d.,'’ ]{0,40}\d(?:[eE][-+]?\d+)?"
_UNIT = r"(?:[^\W\d]|%|×)[\w/ ]{0,24}?"
_FIGURE = re.compile(
    rf"({_NUMBER}) ?({_UNIT})?(?: ?(?:±|\+/?-) ?({_NUMBER}) ?({_UNIT})?)?"
    r"(?: ?\([-+−]? ?[\d.,]+ ?[%x×](?: [a-z]+)?\)|: [\d.,]+x (?:slower|faster)[ ()\w%+-]*)?"
)
_CLOCK = re.compile(r"(?:(\d{1,4})[:h] ?)??(\d{1,4})[:m] ?([0-5]?\d(?:[.,]\d{1,9})?)s?")
_HOURS = re.compile(r"(\d{1,4}) ?h ?([0-5]?\d)(?: ?m(?:in)?)?")
_TWO_PARTS = re.compile(r"(\d{1,4}):([0-5]?\d)(?: ?(h|hrs?|hours?|m|mins?|s))?")
_CLOCK_UNIT = re.compile(r"(hh?:mm(?::ss)?|mm?:ss|h:min|min:sec)", re.IGNORECASE)
# What is nearly a figure, and what to do about it.
_FAULTS = {
    re.compile(rf"{_NUMBER} ?[kKMG](?: {_UNIT})?"): "Write it out in digits, as 120000 for 120k.",
    re.compile(rf"{_NUMBER} ?(?:{_UNIT})? ?[(\[][^()]{{1,30}}[)\]](?: ?{_UNIT})?"): (
        "Its brackets could hold a deviation, an error or a ratio. Write a deviation as "
        "100 ± 1.2, and remove anything else."
    ),
    re.compile(rf"[~≈<>≤≥] ?{_NUMBER} ?(?:{_UNIT})?|{_NUMBER} ?(?:{_UNIT})?[*†]+"): (
        "Remove the mark if the figure is a result, or else leave the cell empty."
    ),
}
# Block sizes and resolutions, which name tests and are no results.
_SIZE = re.compile(r"(?:1|2|4|8|16|32|64|128|256|512) ?[kKMG]")
_OTHER_UNITS = frozenset({"%", "x", "×", "score", "points", "pts", "marks", "cycles", "w", "j"})


class Figure(NamedTuple):
    number: str
    unit: str = ""
    # What follows ±, in the same unit.
    spread: str = ""
    # Written as 1:30, and taken for minutes and seconds although it may be hours and minutes.
    twofold: bool = False


TWOFOLD = (
    "Times such as {} were taken for minutes and seconds. If they are hours and minutes, give "
    "their unit as h:mm."
)


def figure(cell: str, unit: str = "") -> Figure | None:
    """`12.5`, `12.5 ms`, `12.5 ± 0.3 ms` or `1:02.5`. The table's `unit` settles `1:30`."""
    if cell.isascii() and cell.replace(".", "", 1).isdigit() and len(cell) < 40:
        return Figure(cell)
    return _unusual_figure(cell, unit) if len(cell) < 100 else None


@functools.lru_cache(maxsize=4096)
def _unusual_figure(cell: str, stated: str) -> Figure | None:
    if numbers.readings(cell):
        return Figure(cell)
    if clock := _HOURS.fullmatch(cell):
        return Figure(str(3600 * int(clock[1]) + 60 * int(clock[2])), "s")
    if clock := _TWO_PARTS.fullmatch(cell):
        stated = units.symbol(clock[3] or stated).lower()
        step = 60 if stated in ("h", "h:mm", "hh:mm", "h:min") else 1
        known = clock[3] or units.is_time(stated) or _CLOCK_UNIT.fullmatch(stated)
        return Figure(str(step * (60 * int(clock[1]) + int(clock[2]))), "s", twofold=not known)
    if clock := _CLOCK.fullmatch(cell):
        minutes = 60 * int(clock[1] or 0) + int(clock[2])
        return Figure(f"{60 * minutes + float(clock[3].replace(',', '.')):.9f}", "s")
    parts = _FIGURE.fullmatch(cell)
    if not (parts and numbers.readings(parts[1])):
        return None
    unit, spread, last = parts[2] or "", parts[3] or "", parts[4] or ""
    if last == "%" and unit != "%":
        spread, last = "", ""
    if unit and last and unit != last:
        spread = ""
    unit = (unit or last).strip()
    return Figure(parts[1], unit, spread) if not unit or is_unit(unit) else None


def magnitude(cell: str) -> float:
    """About how large a cell's figure is, in seconds if it is a time. Without one it is 0."""
    if not (read := figure(cell)):
        return 0.0
    size = abs(max(numbers.readings(read.number).values())) * (units.factor(read.unit, "s") or 1)
    return size if math.isfinite(size) else 0.0


def is_numeric(cell: str) -> bool:
    """Whether the cell is a figure, or looks like a mistyped one."""
    return bool(figure(cell) or (_fault(cell) and not _SIZE.fullmatch(cell)))


def advice(cell: str) -> str:
    """For a cell that should hold a figure, and does not."""
    return _fault(cell) or "Correct it, or leave the cell empty."


def _fault(cell: str) -> str:
    faults = _FAULTS.items() if len(cell) < 100 and not cell[:1].isalpha() else ()
    return next((text for shape, text in faults if shape.fullmatch(cell)), "")


def is_unit(text: str) -> bool:
    return text.lower() in _OTHER_UNITS or units.is_known(text) or bool(_CLOCK_UNIT.fullmatch(text))


def is_absent(cell: str) -> bool:
    return cell.lower() in _ABSENT


def is_failure(cell: str) -> bool:
    return bool(_FAILED.fullmatch(cell))
