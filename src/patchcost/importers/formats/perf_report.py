"""Reads the text of `perf report`, and folds its functions into the parts of a profile."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from patchcost.importers.document import Document
from patchcost.importers.result import Result, remark, unsure
from patchcost.importers.text.decoding import Line
from patchcost.model import cpu_time, folding
from patchcost.model.cpu_time import CpuTime, Function, KernelPart
from patchcost.model.doubts import Doubt

# One share, or those of the children and of the function itself. Then the other columns, a mark
# for the kernel or the program, and the function.
_ROW = re.compile(
    r" *(?:\d{1,3}[.,]\d\d% +)?(\d{1,3}[.,]\d\d)% +(?:([^%]{0,300}?) +)?\[([.kguH])\] +(\S.*)"
)
_SAMPLES = re.compile(r"Samples: (\d{1,9})([KMG]?) +of events? '([^']{1,200})'")
_EVENT_COUNT = re.compile(r"Event count \(approx\.\): (\d{1,20})\b")
_OTHER_COLUMNS = re.compile(
    r"^[# ]*(?:Baseline +Delta|Overhead +(?:sys|Latency)|Latency +Over)", re.M
)
_OF_TIME = re.compile(r"cycles|cpu-clock|task-clock")
_ONE_MODE = re.compile(r"[:/](?:[pPH]*[uk][pPH]*)$")
# The time of leaving the kernel lands in the C library's wrapper of the call.
_WRAPPER = re.compile(
    r"_*(?:GI_+)?(?:libc_)?(?:syscall(?:_cancel_arch)?|p?readv?|p?writev?|send(?:to|msg)?"
    r"|recv(?:from|msg)?|epoll_(?:p?wait|ctl)|p?poll|open(?:at)?|close|f?stat(?:at)?|fcntl|lseek"
    r"|getdents|accept4?|getp?pid|ioctl)(?:64)?(?:_nocancel)?(?:@.*)?"
)
_MULTIPLES = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9}
# perf takes 4,000 samples a second by default. Only the shares matter, and the count of samples.
_USUAL_PERIOD_US = 250
_ASSUMED_SAMPLES = 1000
_LEAST_LISTED = 0.9
_MOST_LISTED = 1.1
_MOST_FUNCTIONS = 30


class _Row(NamedTuple):
    share: float
    command: str
    part: str
    function: str


def recognises(document: Document) -> bool:
    has_marks = "[k] " in document.text or "[.] " in document.text
    return has_marks and any(_ROW.match(line.text) for line in document.lines)


def read(document: Document) -> Iterable[Result]:
    if _OTHER_COLUMNS.search(document.text):
        raise document.error(
            "Its columns are not those of a plain profile. Give the text of perf report --stdio "
            "for each side."
        )
    headings = list(_SAMPLES.finditer(document.text))
    lines = document.lines
    heading = next((found for found in headings if _OF_TIME.search(found[3])), None)
    if headings and (not heading or _ONE_MODE.search(heading[3])):
        raise document.error(
            f"It has samples of {(heading or headings[0])[3]}, and not of all the CPU time. "
            "As root, record with perf record -e cycles, or with -e cpu-clock."
        )
    if heading:
        starts = [document.line_at(found.start()) for found in headings]
        first = starts[headings.index(heading)]
        end = min((start for start in starts if start > first), default=lines[-1].number + 1)
        if sum(found[3] == heading[3] for found in headings) > 1:
            raise document.error("It holds several profiles. Give each a file of its own.")
        lines = [line for line in lines if first <= line.number < end]
    rows = list(_rows(document, lines))
    listed = sum(row.share for row in rows)
    if listed > _MOST_LISTED:
        raise document.error(
            f"Its shares add up to {listed:.0%}. Give each profile a file of its own, and make it "
            "with perf report --stdio --no-children."
        )
    busy = [row for row in rows if row.share and row.command != "swapper"]  # That is idle time.
    if not busy:
        raise document.error("It lists no function that took any time.")
    samples = int(heading[1]) * _MULTIPLES[heading[2]] if heading else 0
    is_timer = bool(heading and "clock" in heading[3])
    count = _EVENT_COUNT.search(document.text, heading.end()) if heading and is_timer else None
    period_us = int(count[1]) / 1000 / samples if count and samples else 0
    record = _record(busy, samples or _ASSUMED_SAMPLES, period_us or _USUAL_PERIOD_US)
    return [Result(measurements=(), cpu_times=(record,), doubts=tuple(_doubts(listed, samples)))]


def _rows(document: Document, lines: Sequence[Line]) -> Iterator[_Row]:
    for line in lines:
        if not (found := _ROW.match(line.text)):
            continue
        share = document.number(found[1], line, "comma" if "," in found[1] else "point") / 100
        names = [word for word in (found[2] or "").split() if not word.isdecimal()]
        function = found[4].split("  ")[0].strip()
        function = folding.NO_NAME if function.startswith("0x") else function
        if found[3] in "kg":
            function = function.partition(".")[0]
            part = folding.part_of(folding.KERNEL, function)
        elif not names:
            part = cpu_time.USER
        elif "[JIT]" in names or names[-1].endswith(".map"):
            part = cpu_time.GENERATED
        else:
            binary = names[-2] if names[1:] and names[-1] == "(deleted)" else names[-1]
            part = folding.part_of(binary, function)
            if part in ("libc.so", "libpthread.so") and _WRAPPER.fullmatch(function):
                part = KernelPart.ENTRY
        yield _Row(share, names[0] if names[1:] else "", str(part), function)


def _record(rows: Sequence[_Row], samples: int, period_us: float) -> CpuTime:
    parts: Counter[str] = Counter()
    commands: Counter[str] = Counter()
    functions: Counter[tuple[str, str]] = Counter()
    for row in rows:
        time_us = max(1, round(row.share * samples * period_us))
        parts[row.part] += time_us
        commands[row.command] += time_us
        functions[row.function, row.part] += time_us
    [(program, program_us)] = commands.most_common(1)
    return CpuTime(
        # A profile of a whole machine may well have another busiest program on each side.
        test=program if program and program_us > parts.total() / 2 else "profile",
        program=program,
        role="observed",
        source="timer",  # A comparison needs one source, and these texts all fold in one way.
        period_us=round(period_us, 1),
        parts={part: (time_us,) for part, time_us in parts.most_common()},
        functions=tuple(
            Function(name[:120], part, round(time_us / parts.total(), 4))
            for (name, part), time_us in functions.most_common(_MOST_FUNCTIONS)
            if name != folding.NO_NAME
        ),
    )


def _doubts(listed: float, samples: int) -> Iterator[Doubt]:
    if listed < _LEAST_LISTED:
        yield unsure(
            f"The profile lists only {listed:.0%} of the time, so its parts may be wrong. Give the "
            "whole text of perf report --stdio."
        )
    if not samples:
        yield remark(
            f"The profile does not give its count of samples, so {_ASSUMED_SAMPLES:,} are assumed."
        )
