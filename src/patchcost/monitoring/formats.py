"""Tells the files of monitoring tools by their opening. It needs no NumPy, so asking is quick."""

import csv
import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Literal, TypeAlias

from patchcost.importers.hints import Hints
from patchcost.importers.text import decoding

Format: TypeAlias = Literal["sadf -j", "sadf -d", "sar", "vmstat", "Prometheus", "Grafana"]

OPENING_LENGTH = 2**15
# A header further down is part of some other report.
_LATEST_HEADER = 2000
# A larger file was written by a tool and not pasted, so it needs no cleaning, which is slow.
_LARGEST_PASTE = 2**19

# sysstat's own files begin with 0xd596, in the byte order of the machine that wrote them.
SYSSTAT_MAGIC = (b"\x96\xd5", b"\xd5\x96")
SYSSTAT_NAME = re.compile(r"sa\d\d(?:\d{6})?")
# Its groups are the kernel's release, the host, the date and the number of CPUs.
SAR_BANNER = re.compile(
    r"^[ \t]{0,40}Linux[ \t]+(\d\S*)[ \t]+\((\S*)\)[ \t]+(\d.{4,30}?)(?:[ \t]+_\w+_)?"
    r"(?:[ \t]+\((\d{1,5}) CPU\))?[ \t]*$",
    re.MULTILINE,
)
SAR_CPU_HEADER = re.compile(r"^.{8,40}\sCPU\s+%us.{0,200}%idle", re.MULTILINE)
SADF_HEADER = re.compile(r"# ?hostname;interval;timestamp;(.*)")
VMSTAT_HEADER = re.compile(
    r"^[ \t]{0,40}r[ \t]+b[ \t].{0,200}\bus[ \t]+sy[ \t]+id\b.*", re.MULTILINE
)
_TIME_NAMES = ("time", "timestamp", "date", "datetime")
_TIME_CELL = rf'[ "]{{0,9}}(?:{"|".join(_TIME_NAMES)})"? {{0,9}}'
_TABLE_HEADER = re.compile(
    rf"^{_TIME_CELL}([,;\t|])|([,;\t|]){_TIME_CELL}(?:\2|$)", re.IGNORECASE | re.MULTILINE
)
# These are the legends of the dashboard Node Exporter Full, such as "Busy User" and
# "System - Processes executing in kernel mode", and the like.
MODE_LEGEND = re.compile(
    r"(?:(?:busy|cpu)[ _.-]+)?%?(user|nice|system|irq|softirq|idle|iowait|steal|other)s?"
    r"(?: - .*|[\s(%)]*)",
    re.IGNORECASE,
)
_BUSY = re.compile(
    r"[%\s]*(?:total[ _-])?cpu(?:[ _-]?(?:busy|usage|used?|util[a-z]{0,7}|percent|pct)){0,2}"
    r"[\s(%)]*|busy",
    re.IGNORECASE,
)
_DATE = re.compile(r"\d{10}|\d[-/.]\d\d?[-/.]\d|\d:\d\d")
MISSING_CELLS = frozenset({"", "null", "undefined", "nan", "-", "n/a", "no data"})
# A history of results has one of these columns, and monitoring has none.
_OF_RESULTS = frozenset({"test", "benchmark", "unit", "better"})


def any_monitoring(names: Sequence[str | os.PathLike[str]], hints: Hints) -> bool:
    """Whether any file is monitoring. None is, if the user says how to read them as results."""
    says_results = hints.input_format or hints.better or hints.columns
    return not says_results and any(map(is_monitoring, names))


def is_monitoring(name: str | os.PathLike[str]) -> bool:
    """Whether this is a file of a monitoring tool, or a folder that begins with one."""
    try:
        path = next(files_of(Path(name)), None)
        if not path or not path.is_file():  # Looking into a pipe would use it up.
            return False
        with path.open("rb") as file:
            opening = file.read(OPENING_LENGTH)
    except (OSError, ValueError):
        return False
    return opening.startswith(SYSSTAT_MAGIC) or bool(format_of(text_of(opening), str(path), None))


def files_of(path: Path) -> Iterator[Path]:
    """Beside its own files, sysstat keeps reports of the same days, which are passed over."""
    if not path.is_dir():
        yield path
        return
    inside = sorted(file for file in path.iterdir() if file.is_file() and file.name[0] != ".")
    yield from [file for file in inside if SYSSTAT_NAME.fullmatch(file.name)] or inside


def text_of(content: bytes) -> str:
    """It is empty if the bytes are no text."""
    text = decoding.decode(content) or ""
    if len(content) > _LARGEST_PASTE:
        return text.replace("\r\n", "\n")
    # Prompts become empty lines, so that errors give the line's number in the user's file.
    by_number = {line.number: line.text for line in decoding.clean(text)[0]}
    lines = (by_number.get(number, "") for number in range(1, max(by_number, default=0) + 1))
    return "\n".join(lines) + ("\n" if text.endswith(("\n", "\r")) else "")


def format_of(text: str, source: str, per: str | None) -> Format | None:
    top = text[:_LATEST_HEADER]
    if re.match(r'\s*\{\s*"sysstat"', top):
        return "sadf -j"
    if re.match(r'\s*\{\s*"(status|data)"', top) and re.search('"(result|errorType)"', top):
        return "Prometheus"
    if SADF_HEADER.search(top):
        return "sadf -d"
    if SAR_BANNER.search(top) or SAR_CPU_HEADER.search(top):
        return "sar"
    if VMSTAT_HEADER.search(top):
        return "vmstat"
    return "Grafana" if _is_dashboard(text[:OPENING_LENGTH], source, per) else None


def is_busy(name: str) -> bool:
    """Whether a series of this name is all the CPU use."""
    return bool(_BUSY.fullmatch(name))


def table_rows(text: str) -> Iterator[list[str]]:
    """The rows from the header on, each with its time first, and without the empty ones."""
    if not (header := _TABLE_HEADER.search(text)):
        return
    lines = io.StringIO(text[text.rfind("\n", 0, header.start()) + 1 :])
    place = None
    for row in csv.reader(lines, delimiter=header[1] or header[2], skipinitialspace=True):
        cells = [cell.strip() for cell in row]
        if place is None:
            place = next((at for at, name in enumerate(cells) if name.lower() in _TIME_NAMES), 0)
        if any(cells):
            yield [*cells[place : place + 1], *cells[:place], *cells[place + 1 :]]


def has_row_for_each_value(header: Sequence[str]) -> bool:
    return [name.lower() for name in header] == ["time", "series", "value"]


def _is_dashboard(opening: str, source: str, per: str | None) -> bool:
    """Without --per, only the names of its series tell monitoring from a history of results."""
    with suppress(csv.Error):
        rows = table_rows(opening)
        header, first = next(rows, []), next(rows, [])
        if not header or not _OF_RESULTS.isdisjoint(name.lower() for name in header):
            return False
        is_long = has_row_for_each_value(header)
        legends, values = (first[1:2], first[2:]) if is_long else (header[1:], first[1:])
        # Without a date, the column Time has what a benchmark took.
        is_dated = bool(first) and bool(_DATE.search(first[0]))
        return bool(per) or any(
            is_dated
            and (value[:1].isdigit() or value.lower() in MISSING_CELLS)
            and _is_cpu(legend, source)
            for legend, value in zip(legends, values, strict=False)
        )
    return False


def _is_cpu(legend: str, source: str) -> bool:
    """A plain `user` or `system` may be a result of the command time."""
    is_mode = MODE_LEGEND.fullmatch(legend) and legend.lower().startswith(("busy", "%", "idle"))
    names = legend, legend.partition(" ")[2], PurePath(source).stem
    return bool(is_mode) or 'mode="' in legend or any(map(is_busy, names))
