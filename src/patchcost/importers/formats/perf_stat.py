"""Reads `perf stat`. The elapsed time is the result, and the main counters are details."""

import math
import re
from collections.abc import Iterable

from msgspec.structs import replace

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping, rows
from patchcost.importers.hints import Decimal
from patchcost.importers.result import Result
from patchcost.importers.scanner import PRINTED, Part, printed
from patchcost.importers.text import numbers
from patchcost.model.comparison import COMMAND
from patchcost.model.run import Measurement, Moments

RESULT_LINE = re.compile("seconds time elapsed")
# A mail program may wrap the heading, so it reaches to the colon that ends a line.
_HEADING = re.compile(
    r"Performance counter stats for\s+((?s:.{1,2000}?))(?:\s+\((\d{1,6})\s+runs\))?:[ \t]*$",
    re.MULTILINE,
)
_ELAPSED = re.compile(
    rf"(?<![\d.,])({PRINTED})(?: \+- ({PRINTED}))? seconds time elapsed(?: +\( \+- +({PRINTED})%)?"
)
# A modifier is part of the name, since cycles:u and cycles:k count different things.
_COUNTER = re.compile(
    r"^ *(\d[\d.,' ]{0,30}?) +(?:msec )?((?:task-clock|cycles|instructions)(?::\w+)?)(?: |$)",
    re.MULTILINE,
)


def recognises(document: Document) -> bool:
    return " seconds time elapsed" in document.text and bool(_ELAPSED.search(document.text))


def read(document: Document) -> Iterable[Result]:
    timings: list[tuple[str, Measurement]] = []
    start = 0
    for elapsed in _ELAPSED.finditer(document.text):
        part, start = Part(document, start, elapsed.start()), elapsed.end()
        seconds = part.printed(elapsed)
        time: rows.Value = seconds
        heading = part.last(_HEADING)
        if heading and heading[2] and (elapsed[2] or elapsed[3]):
            # perf gives the error of the mean, in seconds or in percent.
            error = printed(elapsed[2]) if elapsed[2] else printed(elapsed[3]) / 100 * seconds
            time = Moments(seconds, error * math.sqrt(int(heading[2])), int(heading[2]))
        mark: Decimal = "comma" if "," in elapsed[1] else "point"
        counts = {
            match[2]: numbers.readings(match[1]).get(mark) for match in part.matches(_COUNTER)
        }
        counters = [(n, c, "ms" if "clock" in n else "") for n, c in counts.items() if c]
        command = re.sub(r"^'(.*)'$", r"\1", " ".join(heading[1].split())) if heading else ""
        figures = rows.views(COMMAND, {}, [("time", time, "s"), *counters])
        timings += ((command, replace(row, better="lower")) for row in figures)
    return grouping.of_commands(document, timings)
