"""Reads what `perf bench` prints for its sched, syscall, mem, futex and epoll collections."""

import re
from collections.abc import Iterable, Iterator

from patchcost.importers.document import Document
from patchcost.importers.formats import repeats
from patchcost.importers.formats.rows import figure
from patchcost.importers.result import Result, failure, unread_lines
from patchcost.model.run import WHOLE_RUN, Measurement, Parameters

_NUMBER = r"(?<![\d.,])(?P<value>\d[\d.,]{0,24})"
_START = re.compile(r"^[ \t]*# Running '?([\w-]{1,40}/[\w-]{1,40})'? benchmark", re.MULTILINE)
_FUNCTION = re.compile(r"^[ \t]*# (?:function|Routine) '?([\w-]{1,60})", re.MULTILINE)

# The first pattern that matches is the result. perf's KB, MB and GB are powers of 1024.
_FIGURES = (
    (rf"{_NUMBER} usecs/op", "time", "µs"),
    (rf"Averaged {_NUMBER} operations/sec", "rate", "ops/s"),
    (rf"Averaged {_NUMBER} ADD operations", "rate", "ops/s"),
    (rf"threads\)? in {_NUMBER} ms \(\+-", "time", "ms"),
    (rf"{_NUMBER} GB/[Ss]ec", "bandwidth", "GiB/s"),
    (rf"{_NUMBER} MB/[Ss]ec", "bandwidth", "MiB/s"),
    (rf"{_NUMBER}d? KB/[Ss]ec", "bandwidth", "KiB/s"),  # The d is a slip in perf's format.
    (rf"{_NUMBER} bytes/[Ss]ec", "bandwidth", "B/s"),
    (rf"{_NUMBER} cycles/byte", "cycles", "cycles/byte"),
)
_TOTAL = (rf"Total time: {_NUMBER} \[sec]", "time", "s")
# perf bench prints no rows of figures, so such a row comes from another program.
_FOREIGN = re.compile(r"\s*[A-Za-z][\w/.-]{0,60}(?:\s+\d[\d.,]{0,24}){2}(?:\s|$)")
_PARAMETERS = {
    "between": r"operations between two (processes|threads)",
    "groups": r"# (\d{1,9}) groups ==",
    "of": r"groups == \d+ (processes|threads)",
    "threads": r"Run summary \[PID \d+]: \D{0,20}(\d{1,9}) threads",
    "size": r"# Copying (\w{1,20}) [Bb]ytes",
}


def recognises(document: Document) -> bool:
    return "# Running " in document.text and bool(_START.search(document.text))


def read(document: Document) -> Iterable[Result]:
    heads = list(_START.finditer(document.text))
    rows: list[Measurement] = []
    doubts, failed = [], []
    for head, following in zip(heads, [*heads[1:], None], strict=False):
        body = document.text[head.end() : following.start() if following else None]
        line = document.line_at(head.start())
        for function, part in _functions(body):
            if row := _row(document, head[1], function, part, line):
                rows.append(row)
            else:
                failed.append(WHOLE_RUN)
                doubts.append(
                    failure(
                        f"Left out {head[1]}, from line {line}: it failed, is cut off, or prints "
                        "no figure that patchcost knows."
                    )
                )
    doubts += unread_lines(line.number for line in document.lines if _FOREIGN.match(line.text))
    return repeats.as_runs(rows, doubts=doubts, failed_tests=failed)


def _functions(body: str) -> Iterator[tuple[str, str]]:
    """The mem collection tries several functions in turn."""
    whole, *parts = _FUNCTION.split(body)
    yield from zip(parts[::2], parts[1::2], strict=True) if parts else [("", whole)]


def _row(document: Document, test: str, function: str, body: str, line: int) -> Measurement | None:
    parameters: Parameters = {"function": function} if function else {}
    for name, pattern in _PARAMETERS.items():
        if match := re.search(pattern, body):
            parameters[name] = int(match[1]) if match[1].isdecimal() else match[1]
    for pattern, metric, unit in (_TOTAL,) if test == "sched/messaging" else _FIGURES:
        if match := re.search(pattern, body):
            # perf follows the locale's decimal mark, and never groups these figures.
            value = document.number(match["value"].replace(",", "."), line, "point")
            return figure(test, metric, parameters, value, unit)
    return None
