"""Reads the last line of dd, as GNU, BusyBox and BSD write it. The rate follows from that."""

import math
import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping, rows
from patchcost.importers.result import Result
from patchcost.importers.scanner import PRINTED, Part

RESULT_LINE = re.compile(r"\bbytes\b.*\b(?:copied|transferred)\b")
# Translations change the words, but not the order of the figures.
_ENDING = re.compile(
    r"^[ \t]*(\d{1,20}) \w+ (?:\([^()\n]{1,40}\) ?\w*(?: \w+)?, ?|copied, |transferred in )"
    rf"({PRINTED}(?:e-\d\d)?) ?(?:s|secs?|seconds|秒)(?:,| \() ?\d.*\n?",
    re.MULTILINE,
)
_RECORDS = re.compile(r"\d\+\d+ ")


def recognises(document: Document) -> bool:
    is_near = any(words in document.text for words in ("copied", "transferred in", "+0 "))
    return is_near and bool(_ENDING.search(document.text))


def read(document: Document) -> Iterable[Result]:
    timings = []
    for ending, part in Part.whole(document).sections(_ENDING):
        seconds = part.printed(ending, 2)
        # status=progress prints the same line while dd runs, with whole seconds.
        goes_on = any(line.match(document.text, ending.end()) for line in (_ENDING, _RECORDS))
        if not (goes_on and ending[2].isdecimal()):
            rate = int(ending[1]) / seconds / 1e6 if seconds else 0.0
            command = "".join(document.typed_before(part.line).partition("dd ")[1:])
            timings.append((command, rows.figure("dd", "bandwidth", {}, rate, "MB/s")))
    # A dd that reads and a dd that writes have similar command lines, so similar commands are not
    # taken for stages.
    return grouping.of_commands(document, timings, least_likeness=math.inf)
