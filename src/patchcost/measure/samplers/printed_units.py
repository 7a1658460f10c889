"""Reads the unit after a number that a pattern took, since programs change it with the size."""

import re

from patchcost.model import units

_UNIT = re.compile(r"[ \t]?([A-Za-zµμ]{1,16}(?:(?:/| per )[A-Za-zµμ]{1,16})?)(?![A-Za-z_=])")
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "thousand": 1e3, "million": 1e6}
# The k of kreq/s, or of "1.2 k req/s".
_PREFIX = re.compile(r"([kKMG])(?=[a-z]{2})")
_BARE_PREFIX = re.compile(r"[ \t]?([kKMG]|thousand|million)(?![\w/])")
# A time may come in parts, as 1m2.5s and 1 min 30 s do.
_PART_BEFORE = re.compile(r"[1-9]\d{0,8} ?(?:h|hr|hours?|m|min|minutes?)[, ]{0,2}\Z")
_PART_AFTER = re.compile(r" ?(?:h|hr|hours?|m|min|minutes?)[, ]{0,2}\d[\d.]{0,20} ?[ms]")
_NEAR = 24


def named(match: re.Match[str]) -> str:
    """The unit of a metric that was given none: the printed one, if it is known and may change."""
    unit = _printed(match)
    return units.symbol(unit) if units.is_known(unit) else ""


def converted(number: float, match: re.Match[str], unit: str) -> float:
    """The number in `unit`. Raises ValueError if what is printed cannot be brought to that."""
    text, (start, end) = match.string, match.span(1)
    printed = _printed(match)
    has_part_before = _PART_BEFORE.search(text[max(0, start - _NEAR) : start])
    is_seconds = re.match(r" ?s(?:ecs?|econds?)?\b", text[end : end + _NEAR])
    if (has_part_before and is_seconds) or _PART_AFTER.match(text, end):
        raise ValueError(f"It takes only {match[1]} of a time in several parts. Print one number.")
    if not printed:
        return number
    if printed == "m" and units.is_time(unit):
        printed = "min"
    if units.is_known(printed) and (scale := units.factor(printed, unit)) is not None:
        return number * scale
    if multiple := _BARE_PREFIX.match(text, end):
        return number * _MULTIPLES[multiple[1]] / _size(unit, period=False)
    if units.is_rate(printed) and units.is_rate(unit):
        return number * _size(printed) / _size(unit)
    if units.is_known(printed) and (not unit or units.is_known(unit)):
        raise ValueError(
            f"It takes a number in {printed}, but the metric has "
            f"{f'the unit {unit}' if unit else 'had no unit so far'}. Put the unit in the pattern."
        )
    return number


def _printed(match: re.Match[str]) -> str:
    """A unit that the pattern spells out cannot change, and its author knows what it means."""
    unit = _UNIT.match(match.string, match.end(1))
    if not unit:
        return ""
    is_matched = unit.end() <= match.end()
    spelled = re.search(rf"\)(?: |\\s|[*+?])*{re.escape(unit[1])}(?![?*|])", match.re.pattern)
    return "" if is_matched and spelled else unit[1]


def _size(unit: str, period: bool = True) -> float:
    """How many things a second a rate stands for, whatever the things are called."""
    prefix = _PREFIX.match(unit)
    seconds = units.factor(units.symbol(unit).rpartition("/")[2], "s") if period else None
    if period and unit.lower() in ("rpm", "tpm", "lpm"):
        seconds = 60.0
    return (_MULTIPLES[prefix[1]] if prefix else 1.0) / (seconds or 1.0)
