"""Reading numbers as people and their locales write them."""

import re
from collections.abc import Iterable

from patchcost.importers.hints import Decimal

# An importer's own patterns capture this, and hand it to `Document.number`.
NUMBER = r"[-+]?(?:\d(?:[\d.,']{0,40}\d)?(?:[eE][-+]?\d{1,3})?|(?i:nan|inf(?:inity)?)\b)"

_LONGEST = 64
_PLAIN = re.compile(r"[0-9]{1,20}(?:\.[0-9]{1,20})?")
_SPECIAL = re.compile(r"[-+]?(?:nan|inf|infinity)", re.IGNORECASE)


def _shape(mark: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return re.compile(rf"[-+]?(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?")


_SHAPES: dict[Decimal, re.Pattern[str]] = {"point": _shape(".", ","), "comma": _shape(",", ".")}
_ALL_ONES = str.maketrans("23456789", "1" * 8)
_TO_PYTHON = {
    "point": str.maketrans("", "", ", '’"),
    "comma": str.maketrans(",", ".", ". '’"),
}


class NumberError(ValueError):
    """The message says why the text cannot be read, and what to do."""


def readings(text: str) -> dict[Decimal, float]:
    """What the text means under each decimal mark that fits it. Empty if it is no number."""
    text = text.strip().replace("−", "-")
    if len(text) > _LONGEST:
        return {}
    if _SPECIAL.fullmatch(text):
        return dict.fromkeys(_SHAPES, float(text))
    return {
        mark: float(text.translate(_TO_PYTHON[mark]))
        for mark, shape in _SHAPES.items()
        if shape.fullmatch(text)
    }


def decimal_of(texts: Iterable[str]) -> Decimal | None:
    """The decimal mark that these numbers show, if they show one and agree."""
    # Only the shape matters, and few shapes occur.
    shapes = {text.translate(_ALL_ONES) for text in texts}
    marks = {
        next(iter(meanings))
        for text in shapes
        if ("," in text or "." in text) and len(meanings := readings(text)) == 1
    }
    return marks.pop() if len(marks) == 1 else None


def is_twofold(text: str) -> bool:
    """Whether the number's point may separate thousands, as in 1.620."""
    return "." in text and len(set(readings(text).values())) > 1


def parse(text: str, decimal: Decimal | None = None) -> float:
    """`decimal` settles 1,234 and 1.234. Without it the first is refused, the second a fraction."""
    if decimal != "comma" and _PLAIN.fullmatch(text):  # This shortcut speeds up large files.
        return float(text)
    meanings = readings(text)
    if not meanings:
        raise NumberError(f"{text[:_LONGEST]!r} is no number.")
    if len(set(meanings.values())) == 1:
        return next(iter(meanings.values()))
    if decimal or "," not in text:
        return meanings[decimal or "point"]
    raise NumberError(
        f"{text.strip()} is {meanings['point']:g} if its comma separates thousands, and "
        f"{meanings['comma']:g} if it is a decimal comma."
    )
