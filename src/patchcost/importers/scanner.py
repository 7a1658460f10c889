"""Finds things in a tool's output by pattern: its runs, their fields and their numbers."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from patchcost.errors import PatchcostError
from patchcost.importers.document import Document
from patchcost.importers.result import Result, failure
from patchcost.importers.text import numbers
from patchcost.model.doubts import Doubt
from patchcost.model.run import Parameters

# Tools that ignore the locale print their figures like this.
DECIMAL = r"\d{1,20}(?:\.\d{1,20})?"
# Others follow the locale's decimal mark, and still never group their digits.
PRINTED = r"\d{1,20}(?:[.,]\d{1,20})?"
Pattern: TypeAlias = str | re.Pattern[str]


class Part(NamedTuple):
    """A stretch of a document's text. In a pattern, ^ and $ match at each line."""

    document: Document
    start: int
    end: int

    @classmethod
    def whole(cls, document: Document) -> "Part":
        return cls(document, 0, len(document.text))

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.document.line_at(self.start)

    def matches(self, pattern: Pattern) -> Iterator[re.Match[str]]:
        if isinstance(pattern, str):
            pattern = re.compile(pattern, re.MULTILINE | re.ASCII)
        return pattern.finditer(self.document.text, self.start, self.end)

    def search(self, pattern: Pattern) -> re.Match[str] | None:
        return next(self.matches(pattern), None)

    def last(self, pattern: Pattern) -> re.Match[str] | None:
        return [None, *self.matches(pattern)][-1]

    def sections(self, pattern: Pattern) -> list[tuple[re.Match[str], "Part"]]:
        """Each match, with the part from there to the next."""
        heads = list(self.matches(pattern))
        return list(zip(heads, self._cut_at([head.start() for head in heads]), strict=True))

    def split(self, pattern: Pattern) -> list["Part"]:
        return [part for _, part in self.sections(pattern)]

    def runs(self, banner: Pattern) -> list["Part"]:
        """A part for each banner, or the whole if the banner was cut away."""
        return self.split(banner) or [self]

    def reports(self, lines: Pattern, opening: str = "") -> list["Report"]:
        """A new report starts at a field that the last one has already, or at `opening`.

        Each named group is a field. If there is none, the first group is a field's name.
        """
        starts: list[int] = []
        reports: list[dict[str, str]] = []
        for match in self.matches(lines):
            named = match.groupdict() or {match[1]: ""}
            added = {name: text for name, text in named.items() if text is not None}
            if not reports or opening in added or reports[-1].keys() & added.keys():
                starts.append(match.start())
                reports.append({})
            reports[-1] |= added
            self.take(match)
        return list(map(Report, self._cut_at(starts), reports))

    def word(self, pattern: Pattern) -> str:
        """The pattern's first group, or an empty string."""
        return match[1].strip() if (match := self.search(pattern)) else ""

    def integer(self, pattern: Pattern) -> int | None:
        digits = self.word(pattern).replace(",", "")
        return int(digits) if digits.isdecimal() and len(digits) < 19 else None

    def value(self, pattern: Pattern) -> float:
        """The PRINTED number in the pattern's first group, or 0 if the pattern is absent."""
        return self.printed(match) if (match := self.search(pattern)) else 0.0

    def printed(self, match: re.Match[str], group: int | str = 1) -> float:
        self.take(match)
        return printed(match[group])

    def number(self, match: re.Match[str], group: int = 1) -> float:
        return self.numbers(match, group)[0]

    def numbers(self, match: re.Match[str], group: int = 1) -> list[float]:
        """Reads a group's numbers. The others in the match may settle what a comma means."""
        decimal = numbers.decimal_of(re.findall(numbers.NUMBER, match[0]))
        line = self.document.line_at(match.start(group))
        return [self.document.number(word, line, decimal) for word in match[group].split()]

    def take(self, match: re.Match[str]) -> None:
        """Counts the lines of the match as read."""
        first, last = map(self.document.line_at, match.span())
        self.document.lines_read.update(range(first, last + 1))

    def is_cut(self, match: re.Match[str], decimals: int) -> bool:
        """Whether the file ends within the match's last number, which has `decimals`."""
        at_end = match.end() == len(self.document.text) and self.document.content[-1:] != b"\n"
        return at_end and not re.search(rf"[.,]\d{{{decimals}}}$", match[0])

    def refuse(self, pattern: Pattern, message: str) -> None:
        """Raises an error if the pattern is there. The message may quote its group as {1}."""
        if match := self.search(pattern):
            line = self.document.line_at(match.start())
            raise self.document.error(message.format(match[0], *match.groups()), line)

    def error(self, message: str) -> PatchcostError:
        return self.document.error(message, self.line)

    def fault(self, reason: str = "failed or is cut off") -> Doubt:
        return failure(f"Left out the run from line {self.line}, which {reason}.")

    def failed(self, reason: str) -> Result:
        return Result(measurements=(), doubts=(self.fault(reason),))

    def _cut_at(self, starts: list[int]) -> list["Part"]:
        return [Part(self.document, *ends) for ends in pairwise([*starts, self.end])]


class Report(NamedTuple):
    """One run of a tool that gives one fact on a line, or the lines of it that someone pasted."""

    part: Part
    fields: dict[str, str]

    def number(self, name: str) -> float:
        """The field's value, or 0 if the report lacks it."""
        return float(self.fields.get(name, 0))

    def settings(self, *names: str) -> Parameters:
        """Those of the fields that the report has, as the parameters of a test."""
        texts = {name: self.fields[name] for name in names if name in self.fields}
        return {name: int(text) if text.isdecimal() else text for name, text in texts.items()}


def printed(text: str) -> float:
    return float(text.replace(",", "."))


def any_of(*patterns: Pattern) -> Callable[[Document], bool]:
    """The `recognises` of a format that shows in any of these patterns."""
    return lambda document: any(map(Part.whole(document).search, patterns))


def all_of(*texts: str) -> Callable[[Document], bool]:
    return lambda document: all(text in document.text for text in texts)


def fields(*lines: str) -> re.Pattern[str]:
    """Matches the start of any of these lines.

    Bars count as spaces, since people turn a report into a Markdown table.
    """
    spaced = (re.sub(r" (?![*?])", r"[ \\t|]+", line).replace(" *", r"[ \t|]*") for line in lines)
    return re.compile(rf"^[ \t|]*(?:{'|'.join(spaced)})", re.MULTILINE)
