"""Reads `time`: that of bash, zsh and csh, and GNU's and BSD's programs."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping, rows
from patchcost.importers.result import Result
from patchcost.importers.scanner import Part, printed
from patchcost.model.comparison import COMMAND
from patchcost.model.run import Measurement

_T = r"(?:\d{1,5}[hm:] ?){0,2}\d{1,9}(?:[.,]\d{1,9})?s?"
_FORMS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"(?<![\w-])real[ \t:]+(?P<time>{_T})(?:[\s,]+user[ \t:]+(?P<user>{_T})"
        rf"[\s,]+sys[ \t:]+(?P<system>{_T})|[ \t]*$)",
        rf"(?<![\w.])(?P<time>{_T}) real +(?P<user>{_T}) user +(?P<system>{_T}) sys",
        rf"(?<![\w.])(?P<user>{_T}) ?user (?P<system>{_T}) ?system (?:\d+% cpu )?(?P<time>{_T})"
        r"(?:elapsed| total)",
        rf"(?<![\w.])(?P<user>{_T})u (?P<system>{_T}) (?P<time>{_T}) [\d.]+%",
        rf"User time \(seconds\): (?P<user>{_T})\s+System time \(seconds\): (?P<system>{_T})\s+"
        rf"Percent of CPU.*\s+Elapsed \(wall clock\) time \(.*\): (?P<time>{_T})",
    )
]
RESULT_LINE = re.compile(r"^\s*real\s+\S*\d|\delapsed\b|Elapsed \(wall clock\)")
_FAILED = r"Command (?:exited with non-zero status|terminated by signal)|Exit status: [1-9]"
_METRICS = {"time": "time", "user": "user-time", "system": "system-time"}


def recognises(document: Document) -> bool:
    text = document.text
    has_words = "real" in text or "user" in text.lower() or "pf+" in text
    return has_words and any(form.search(text) for form in _FORMS)


def read(document: Document) -> Iterable[Result]:
    whole = Part.whole(document)
    whole.refuse(
        _FAILED, "The command failed, so its time means nothing. Remove or repeat that run."
    )
    timings: list[tuple[str, Measurement]] = []
    for match in sorted((m for form in _FORMS for m in whole.matches(form)), key=re.Match.start):
        whole.take(match)
        times = [(name, _seconds(match[group] or "0"), "s") for group, name in _METRICS.items()]
        figures = rows.views(COMMAND, {}, [times[0], *(time for time in times[1:] if time[1])])
        typed = document.typed_before(document.line_at(match.start()))
        timings += ((re.sub(r"^(?:\S*/)?time (?:-\w+ )*", "", typed), row) for row in figures)
    return grouping.of_commands(document, timings)


def _seconds(clock: str) -> float:
    *larger, seconds = re.split(r"[hm:] ?", clock.removesuffix("s"))
    minutes = sum(int(part) * 60**power for power, part in enumerate(reversed(larger)))
    return 60 * minutes + printed(seconds)
