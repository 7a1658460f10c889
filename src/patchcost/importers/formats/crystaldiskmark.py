"""Reads the text that CrystalDiskMark 3 to 8 copies or saves."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats import disks, repeats
from patchcost.importers.formats.disks import Figure
from patchcost.importers.result import Result, unsure
from patchcost.model.facts import OS, TOOL
from patchcost.model.run import Measurement

_NUMBER = r"\d{1,12}(?:[.,]\d{1,12})?"
_BANNER = re.compile(r"\s*(CrystalDiskMark|KDiskMark) \(?(\d[\w.]{0,20})")
_SECTION = re.compile(r"\s*\[(Read|Write|Mix)](?: Read (\d{1,3})%)?")
_START = r"[ \t]*(?P<order>Sequential|Random|SEQ|RND) +(?=Read|Write|\d)"
_ROW = re.compile(
    _START + r"(?P<direction>Read|Write)? *(?:(?P<size>\d{1,6}) ?(?P<prefix>[KM])i?B)? *"
    r"(?:\(QD?= *(?P<depth>\d{1,6})(?:, ?T= *(?P<threads>\d{1,6}))?\)|\(T= *(?P<alone>\d{1,6})\))?"
    rf" *: *(?P<bandwidth>{_NUMBER}) MB/s"
    rf"(?: *\[ *(?P<iops>{_NUMBER}) IOPS])?(?: *< *(?P<latency>{_NUMBER}) us>)?"
)
_UNITS = {"bandwidth": "MB/s", "iops": "IOPS", "latency": "µs"}
_END = re.compile(r"^[ \t]*Test ?: *\d", re.MULTILINE)
_CUT_OFF = "The closing Test: line is missing: it may be cut off."
_SYSTEM = re.compile(r"^[ \t]*OS ?: (.+)", re.MULTILINE)


def recognises(document: Document) -> bool:
    return " MB/s" in document.text and any(_ROW.match(line.text) for line in document.lines)


def read(document: Document) -> Iterable[Result]:
    banners = [position for position, line in enumerate(document.lines) if _BANNER.match(line.text)]
    starts = [0, *banners[1:]]
    for start, end in zip(starts, [*starts[1:], len(document.lines)], strict=True):
        yield from _report(document, start, end)


def _report(document: Document, start: int, end: int) -> list[Result]:
    lines = document.lines[start:end]
    rows: list[Measurement] = []
    environment, section = {}, None
    for line in lines:
        section = _SECTION.match(line.text) or section
        if banner := _BANNER.match(line.text):
            environment[f"{TOOL}{banner[1].lower()}"] = banner[2]
        elif row := _ROW.match(line.text):
            if not (row["direction"] or section):
                raise document.error("This row has no [Read] or [Write] heading above it.", line)
            rows += _rows(row, section)
    text = "\n".join(line.text for line in lines)
    if system := _SYSTEM.search(text):
        environment[OS] = " ".join(system[1].split())
    return repeats.as_runs(rows, environment, [] if _END.search(text) else [unsure(_CUT_OFF)])


def _rows(row: re.Match[str], section: re.Match[str] | None) -> list[Measurement]:
    figures = {
        metric: Figure(float(row[metric].replace(",", ".")), unit)
        for metric, unit in _UNITS.items()
        if row[metric]
    }
    if not figures["bandwidth"].value:  # The test was not run.
        return []
    direction = (row["direction"] or (section[1] if section else "")).lower()
    order = "sequential" if row["order"].startswith("S") else "random"
    # Every version means powers of 1024 here, whether it writes KB or KiB.
    block = disks.size(int(row["size"]), row["prefix"]) if row["size"] else None
    threads = int(row["threads"] or row["alone"] or 1)
    settings = disks.parameters(block, int(row["depth"] or 1), threads)
    if direction == "mix":
        direction = "mixed"
        settings |= {"read_percent": int(section[2])} if section and section[2] else {}
    return disks.rows(f"{order}-{direction}", settings, figures)
