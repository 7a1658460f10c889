"""Reading a column of dates, however they are spelled. One without a zone is taken for UTC."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Literal, TypeAlias

Order: TypeAlias = Literal["dmy", "mdy", "ymd"]

_ORDERS: tuple[Order, ...] = ("dmy", "mdy", "ymd")
_NUMERIC = re.compile(r"(?<![\d:])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_EAST_ASIAN = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_CTIME = re.compile(rf"({'|'.join(_MONTHS)}) +(\d\d?) +(\d\d):(\d\d):(\d\d) +(\d{{4}})")
_SPREADSHEET_DAY = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?")
_EPOCH = re.compile(r"@?(\d{9,10}(?:[.,]\d+)?)|(\d{12,13})")
# This matches 202603141530 and 2026031415, which as counts since 1970 would be in 1976 and 2034.
_COMPACT = re.compile(r"(20[0-3]\d(?:0[1-9]|1[0-2])[0-3]\d)([0-2]\d(?:[0-5]\d)?)")
# Dates such as 260314 and 03 04 2026 are refused, because dateutil would guess their order.
_UNMARKED = re.compile(r"(?:\d{6}|\d\d? +\d\d? +\d\d(?:\d\d)?)(?![\d:])")
# CST, IST and BST are left out, because they stand for several zones.
_ZONE_HOURS = {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9, "AEST": 10}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
# With so many dates, a reading that spreads them over far more years than another is wrong.
_TELLING_DATES, _TELLING_SPREAD = 8, 10


def ctime(text: str) -> datetime | None:
    """Reads C's date, which is in English in any locale."""
    if match := _CTIME.search(text):
        day, hour, minute, second, year = map(int, match.groups()[1:])
        with suppress(ValueError):
            return datetime(year, _MONTHS.index(match[1]) + 1, day, hour, minute, second, 0, UTC)
    return None


class DateError(ValueError):
    """The message says why the text cannot be read, and what to do."""


class Dates:
    """The column's other dates settle 03/04/2026 where they can: 13/04/2026 puts the day first."""

    def __init__(self, column: Iterable[str], order: Order | None = None) -> None:
        if order not in (None, *_ORDERS):
            raise DateError(f"--date-order takes {', '.join(_ORDERS)}.")
        self._parsed: dict[str, datetime] = {}
        self._order = order
        by_separator: dict[str, list[re.Match[str]]] = {}
        for numeric in filter(None, map(_NUMERIC.search, set(column))):
            by_separator.setdefault(numeric[2], []).append(numeric)
        self._orders = {mark: _fitting_orders(dates) for mark, dates in by_separator.items()}

    def parse(self, text: str) -> datetime:
        if text not in self._parsed:
            try:
                time = self._parse(text)
                time = time and time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
            except DateError:
                raise
            except (ValueError, ArithmeticError):
                time = None
            if not time or not 1970 <= time.year < 2200:
                raise DateError(f"{text[:60]!r} is no date. Write it as 2026-03-02 14:30.")
            self._parsed[text] = time
        return self._parsed[text]

    def _parse(self, text: str) -> datetime | None:
        if _SPREADSHEET_DAY.fullmatch(text):
            seconds = round(float(text.replace(",", ".")) * 86400)
            return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=seconds)
        if compact := _COMPACT.fullmatch(text):
            return datetime.fromisoformat(f"{compact[1]}T{compact[2]}")
        if epoch := _EPOCH.fullmatch(text):
            count = float(epoch[0].lstrip("@").replace(",", "."))
            return datetime.fromtimestamp(count if epoch[1] else count / 1000, UTC)
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        if len(text) > 80 or _UNMARKED.match(text):
            return None
        text = _EAST_ASIAN.sub(r"\1-\2-\3 ", text)
        if numeric := _NUMERIC.search(text):
            text = text.replace(numeric[0], self._day(numeric).isoformat())
        elif (iso := re.search(r"\d{4}[-/.](\d\d?)[-/.]", text)) and int(iso[1]) > 12:
            return None
        return _in_words(text)

    def _day(self, numeric: re.Match[str]) -> date:
        orders = [self._order] if self._order else self._orders.get(numeric[2]) or _ORDERS
        days = {day: order for order in orders if (day := _day(numeric, order))}
        if len(days) > 1:
            readings = ", or ".join(f"{day} with --date-order {way}" for day, way in days.items())
            raise DateError(f"{numeric[0]} is ambiguous. It is {readings}.")
        if not days:
            order = f" in the order {self._order}" if self._order else ""
            raise DateError(f"{numeric[0]} is no date{order}.")
        return next(iter(days))


def _day(numeric: re.Match[str], order: Order) -> date | None:
    parts = dict(zip(order, map(int, numeric.group(1, 3, 4)), strict=True))
    year = parts["y"] if parts["y"] > 99 else parts["y"] + (2000 if parts["y"] < 70 else 1900)
    with suppress(ValueError):
        return date(year, parts["m"], parts["d"])
    return None


def _fitting_orders(column: list[re.Match[str]]) -> list[Order]:
    """The orders in which every cell of the column is a date."""
    spans: dict[Order, int] = {}
    for order in _ORDERS:
        days = [day for numeric in column if (day := _day(numeric, order))]
        if len(days) == len(column):
            spans[order] = (max(days) - min(days)).days
    if column[0][2] == "." and "dmy" in spans:  # Nobody puts the month first between dots.
        spans.pop("mdy", None)
    if "ymd" in spans and len(spans) > 1 and len(column) >= _TELLING_DATES:
        others = min(span for order, span in spans.items() if order != "ymd")
        if spans["ymd"] > _TELLING_SPREAD * others:
            del spans["ymd"]
    return list(spans)


def _in_words(text: str) -> datetime | None:
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> int | None:
        if offset is None and name:
            if name not in _ZONE_HOURS:
                raise DateError(f"The time zone {name} is unknown. Write its offset, as +01:00.")
            return _ZONE_HOURS[name] * 3600
        return offset

    # dateutil reads UTC+1 as POSIX does, an hour behind.
    text = re.sub(r"(?:UTC|GMT)(?=[-+]\d)", "", text)
    # dateutil also fills in missing parts, so an incomplete date differs between two defaults.
    first, second = (
        parser.parse(text, default=datetime(*filling), tzinfos=zone)  # noqa: DTZ001
        for filling in ((2000, 1, 1), (2004, 3, 2))
    )
    return first if first == second else None
