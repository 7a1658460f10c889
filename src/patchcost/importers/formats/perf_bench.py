"""Reads what `perf bench` prints for its sched, syscall, mem, futex and epoll collections."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping, rows
from patchcost.importers.result import Result
from patchcost.importers.scanner import PRINTED, Part, any_of
from patchcost.model.run import Parameters

# perf bench prints no rows of figures, so such a row comes from another program.
RESULT_LINE = re.compile(r"^\s*[A-Za-z][\w/.-]{0,60}(?:\s+\d[\d.,]{0,24}){2}(?:\s|$)")
_NUMBER = rf"(?<![\d.,])({PRINTED})"
_START = r"# Running '?([\w-]{1,40}/[\w-]{1,40})'? benchmark"
# The mem collection tries several functions in turn.
_FUNCTION = r"^[ \t]*# (?:function|Routine) '?([\w-]{1,60})"

# The first pattern that matches is the result. perf's KB, MB and GB are powers of 1024.
_FIGURES = (
    (rf"{_NUMBER} usecs/op", "time", "µs"),
    (rf"Averaged {_NUMBER} (?:operations/sec|ADD operations)", "rate", "ops/s"),
    (rf"threads\)? in {_NUMBER} ms \(\+-", "time", "ms"),
    (rf"{_NUMBER} GB/[Ss]ec", "bandwidth", "GiB/s"),
    (rf"{_NUMBER} MB/[Ss]ec", "bandwidth", "MiB/s"),
    # The d comes from a typo in perf's format string.
    (rf"{_NUMBER}d? KB/[Ss]ec", "bandwidth", "KiB/s"),
    (rf"{_NUMBER} bytes/[Ss]ec", "bandwidth", "B/s"),
    (rf"{_NUMBER} cycles/byte", "cycles", "cycles/byte"),
)
_TOTAL = (rf"Total time: {_NUMBER} \[sec]", "time", "s")
recognises = any_of(_START)


def read(document: Document) -> Iterable[Result]:
    sections = Part.whole(document).sections(_START)
    return grouping.as_runs(_row(head[1], p) for head, run in sections for p in run.runs(_FUNCTION))


def _row(test: str, part: Part) -> grouping.Finding:
    parameters: Parameters = rows.known(
        function=part.word(_FUNCTION),
        between=part.word(r"operations between two (processes|threads)"),
        groups=part.integer(r"# (\d{1,9}) groups =="),
        of=part.word(r"groups == \d+ (processes|threads)"),
        threads=part.integer(r"Run summary \[PID \d+]: \D{0,20}(\d{1,9}) threads"),
        size=part.integer(r"# Copying (\d+) [Bb]ytes") or part.word(r"# Copying (\w{1,20}) [Bb]"),
    )
    for pattern, metric, unit in (_TOTAL,) if test == "sched/messaging" else _FIGURES:
        if match := part.search(pattern):
            return rows.figure(test, metric, parameters, part.printed(match), unit)
    return part.fault("failed, is cut off, or prints no figure that patchcost knows")
