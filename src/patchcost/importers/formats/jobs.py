"""Reads what cluster jobs' outputs share: runs appended to one file, dates and rough timings."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any, NamedTuple

from patchcost.importers.document import Document
from patchcost.importers.formats.rows import figure
from patchcost.importers.result import Result, failure
from patchcost.importers.text import numbers
from patchcost.model.facts import TOOL
from patchcost.model.run import Measurement, Moments, Parameters

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_CTIME = re.compile(rf"({'|'.join(_MONTHS)}) +(\d\d?) +(\d\d):(\d\d):(\d\d) +(\d{{4}})")
# Below this, a time in whole seconds is too rough to have a say in a headline.
_ROUGH_SECONDS = 60
# These folders hold several file systems.
_MOUNT_FOLDERS = ("mnt", "media", "run", "dev", "var", "net", "p")
_FLAGS = re.MULTILINE | re.ASCII


class Part(NamedTuple):
    """A stretch of a document's text. Patterns are matched line by line."""

    document: Document
    start: int
    end: int

    @classmethod
    def whole(cls, document: Document) -> "Part":
        return cls(document, 0, len(document.text))

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]

    def matches(self, pattern: str) -> Iterator[re.Match[str]]:
        return re.compile(pattern, _FLAGS).finditer(self.document.text, self.start, self.end)

    def search(self, pattern: str) -> re.Match[str] | None:
        return next(self.matches(pattern), None)

    def last(self, pattern: str) -> re.Match[str] | None:
        return [None, *self.matches(pattern)][-1]

    def split(self, pattern: str) -> list["Part"]:
        """Returns a part from each match to the next."""
        starts = [match.start() for match in self.matches(pattern)]
        return [Part(self.document, *ends) for ends in pairwise([*starts, self.end])]

    def runs(self, banner: str) -> list["Part"]:
        """Returns a part for each banner, or the whole if the banner was cut away."""
        return self.split(banner) or [self]

    def word(self, pattern: str) -> str:
        """Returns the pattern's first group, or an empty string."""
        return match[1].strip() if (match := self.search(pattern)) else ""

    def integer(self, pattern: str) -> int | None:
        digits = self.word(pattern).replace(",", "")
        return int(digits) if digits.isdecimal() and len(digits) < 19 else None

    def number(self, match: re.Match[str], group: int = 1) -> float:
        return self.numbers(match, group)[0]

    def numbers(self, match: re.Match[str], group: int = 1) -> list[float]:
        """Reads a group's numbers. The others in the match may settle what a comma means."""
        decimal = numbers.decimal_of(re.findall(numbers.NUMBER, match[0]))
        line = self.document.line_at(match.start(group))
        return [self.document.number(word, line, decimal) for word in match[group].split()]

    def is_cut(self, match: re.Match[str], decimals: int) -> bool:
        """Tells whether the file ends within the match's last number, which has `decimals`."""
        at_end = match.end() == len(self.document.text) and self.document.content[-1:] != b"\n"
        return at_end and not re.search(rf"[.,]\d{{{decimals}}}$", match[0])

    def failed(self, tool: str, reason: str) -> Result:
        line = self.document.line_at(self.start)
        return Result(
            measurements=(),
            doubts=(failure(f"The {tool} run from line {line} {reason}, so it is not counted."),),
        )


def ctime(text: str) -> datetime | None:
    """Reads C's date, which is in English in any locale. It has no zone, and is taken for UTC."""
    if match := _CTIME.search(text):
        day, hour, minute, second, year = map(int, match.groups()[1:])
        with suppress(ValueError):
            month = _MONTHS.index(match[1]) + 1
            return datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    return None


def known(**values: Any) -> dict[str, Any]:
    """Leaves out the values that the file did not state."""
    return {name: value for name, value in values.items() if value}


def facts(tool: str, version: str, **others: str) -> dict[str, str]:
    return known(**others, **{f"{TOOL}{tool}": version})


def file_system(path: str) -> str:
    """Returns a path's top folder. What lies below it is often named after the job."""
    folders = path.split("/")[1:] if path.startswith("/") else []
    depth = 2 if folders and folders[0] in _MOUNT_FOLDERS else 1
    return "".join(f"/{name}" for name in folders[:depth])


def application_rows(
    test: str, parameters: Parameters, figures: list[tuple[str, float, str]]
) -> tuple[Measurement, ...]:
    """Each figure is a metric, a value and a unit. All but the first are details."""
    return tuple(
        figure(test, metric, parameters, value, unit, kind="application", detail=position > 0)
        for position, (metric, value, unit) in enumerate(figures)
    )


def repeats(mean: float, deviation: float, count: int, *, divided_by_count: bool) -> dict[str, Any]:
    """Returns the fields that `figure` needs for a summary of iterations."""
    if count < 2:
        return {}
    correction = math.sqrt(count / (count - 1)) if divided_by_count else 1.0
    return {"samples": (), "moments": Moments(mean, deviation * correction, count)}


def wall_time(
    test: str, parameters: Parameters, began: datetime | None, ended: datetime | None
) -> list[Measurement]:
    """Builds the row for the time between two dates, which are in whole seconds."""
    seconds = (ended - began).total_seconds() if began and ended else 0
    if seconds <= 0:
        return []
    return [figure(test, "time", parameters, seconds, "s", detail=seconds < _ROUGH_SECONDS)]
