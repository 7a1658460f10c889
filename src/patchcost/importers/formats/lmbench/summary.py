"""Reads lmbench's summary, whose tables have fixed widths, a row per run and blanks for gaps."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping
from patchcost.importers.formats.rows import figure
from patchcost.importers.result import Result, remark, unsure
from patchcost.importers.text.decoding import Line
from patchcost.model.facts import HOST, KERNEL
from patchcost.model.run import Measurement
from patchcost.model.words import listed


def _prefixed(prefix: str, names: str) -> list[str]:
    return [f"{prefix} {name}" for name in names.split()]


_SOCKETS = ["udp", "rpc/udp", "tcp", "rpc/tcp", "tcp connect"]
# The start of a table's title gives its unit and columns. A column with no name is not read.
_TABLES = {
    "Processor, Processes": (
        "µs",
        [
            *("", "null call", "null I/O", "stat", "open/close", "select 100 sockets"),
            *("signal install", "signal handle", "fork", "exec", "shell"),
        ],
    ),
    "Basic integer": ("ns", _prefixed("integer", "bit add mul div mod")),
    "Basic uint64": ("ns", _prefixed("uint64", "bit add mul div mod")),
    "Basic float": ("ns", _prefixed("float", "add mul div bogomflops")),
    "Basic double": ("ns", _prefixed("double", "add mul div bogomflops")),
    "Context switching": (
        "µs",
        _prefixed("context switch", "2p/0K 2p/16K 2p/64K 8p/16K 8p/64K 16p/16K 16p/64K"),
    ),
    "*Local* Communication latencies": ("µs", ["", "pipe", "unix socket", *_SOCKETS]),
    "*Remote* Communication latencies": ("µs", [f"remote {name}" for name in _SOCKETS]),
    "File & VM system latencies": (
        "µs",
        [
            *_prefixed("0K file", "create delete"),
            *_prefixed("10K file", "create delete"),
            *("mmap", "protection fault", "page fault", "select 100 files"),
        ],
    ),
    "*Local* Communication bandwidths": (
        "MB/s",
        [
            *("pipe", "unix socket", "tcp", "file reread", "mmap reread"),
            *("bcopy libc", "bcopy unrolled", "memory read", "memory write"),
        ],
    ),
    "Memory latencies": ("ns", ["", "L1 cache", "L2 cache", "main memory", "random memory"]),
}
_TITLE = re.compile(r"(?:smaller|bigger) is better")
_RULER = re.compile(r" {0,20}-{9} -{13}(?= +-)")
_CELL = re.compile(r"(\d{1,9}\.?\d{0,9}(?:e-\d\d?)?)([KM]?)")
_MISPLACED = (
    "The figures do not stand under their columns, so blank cells cannot be told. "
    "Use the summary as lmbench wrote it, with its spaces."
)
_CUT_NAMES = (
    "The rows of {} are taken for repeats, but the summary cuts names short. If they are different "
    "kernels, compare the raw results files."
)
_FEW_DIGITS = "The summary keeps two digits or fewer of {}. The raw results files keep them all."
_HOST_WIDTH, _SYSTEM_WIDTH = 9, 13
# A run is known by its host, its system, and how many earlier rows of a table had both.
_Run = tuple[str, str, int]


def recognises(document: Document) -> bool:
    text = document.text
    return " is better" in text and any(f"{title} " in text for title in _TABLES) and "Host" in text


def read(document: Document) -> Iterable[Result]:
    runs: dict[_Run, list[Measurement]] = {}
    coarse: dict[_Run, list[str]] = {}
    counts: Counter[tuple[str, str, str]] = Counter()
    for title, ruler, line in _table_rows(document):
        start = ruler.index("-")
        host = line.text[start : start + _HOST_WIDTH].strip()
        system = line.text[start + _HOST_WIDTH :][: _SYSTEM_WIDTH + 1].strip()
        run = (host, system, counts[title, host, system])
        counts[title, host, system] += 1
        unit, names = _TABLES[title]
        for name, cell in _cells(document, line, ruler, names):
            scale = 1000 ** " KM".index(cell[2] or " ")
            if name and float(cell[1]):
                runs.setdefault(run, []).append(row(name, float(cell[1]) * scale, unit))
                if len(cell[1].replace(".", "").lstrip("0")) < 3:
                    coarse.setdefault(run, []).append(name)

    ended = _RULER.search(document.text.partition("Memory latencies")[2])
    systems, hosts = ({run[part] for run in runs} for part in (1, 0))
    for run, rows in runs.items():
        host, system, earlier = run
        findings: list[grouping.Finding] = [*rows]
        if earlier and len(system) == _SYSTEM_WIDTH:
            findings.append(unsure(_CUT_NAMES.format(system)))
        if run in coarse:
            findings.append(remark(_FEW_DIGITS.format(listed(coarse[run]))))
        if not ended:
            findings.append(unsure("The summary lacks its last table: it may be cut off."))
        stage = system if len(systems) > 1 else host if len(hosts) > 1 else ""
        yield replace(grouping.as_run(findings, {HOST: host, KERNEL: system}), stage=stage)


def row(test: str, value: float, unit: str) -> Measurement:
    return figure(test, "bandwidth" if unit.endswith("/s") else "time", {}, value, unit)


def _table_rows(document: Document) -> Iterator[tuple[str, str, Line]]:
    title = ruler = ""
    rows = 0
    for line in document.lines:
        text = line.text.strip()
        if _TITLE.search(text):
            title, ruler = next(filter(text.startswith, _TABLES), ""), ""
        elif title and _RULER.match(line.text):
            ruler, rows = line.text, 0
        elif ruler and text and not text.startswith("make"):
            rows += 1
            yield title, ruler, line
        elif ruler and rows:
            title = ruler = ""


def _cells(
    document: Document, line: Line, ruler: str, names: Sequence[str]
) -> Iterator[tuple[str, re.Match[str]]]:
    first = ruler.index("-") + _HOST_WIDTH + 1 + _SYSTEM_WIDTH
    ends = [dashes.end() for dashes in re.finditer("-+", ruler)][2:]
    if "Bad mhz" in line.text:
        return
    text = re.sub(r"No L\d cache\?", "", line.text)
    words = list(re.compile(r"\S+").finditer(text, first))
    cells = [_CELL.fullmatch(word[0]) for word in words]
    # The memory table's last column holds remarks, and its figures stray from under the ruler.
    if len(words) == len(ends) or "L1 cache" in names:
        columns = list(range(len(words)))
    else:
        columns = [min(range(len(ends)), key=lambda at: abs(ends[at] - w.end())) for w in words]
        astray = any(abs(ends[at] - w.end()) > 1 for at, w in zip(columns, words, strict=True))
        if astray or len(set(columns)) < len(columns):
            raise document.error(_MISPLACED, line)
    if text[first - 1 : first + 1].isalnum() and len(text) > first:
        raise document.error(_MISPLACED, line)
    for column, word, cell in zip(columns, words, cells, strict=True):
        if not cell and word[0] != "-":
            raise document.error(f"{word[0][:20]!r} is no figure of lmbench's.", line)
        if cell and column < len(names):
            yield names[column], cell
