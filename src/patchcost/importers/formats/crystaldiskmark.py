"""Reads the text that CrystalDiskMark 3 to 8 copies or saves."""

import re
from collections.abc import Iterable, Iterator

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping, rows
from patchcost.importers.result import Result, unread_lines, unsure
from patchcost.importers.scanner import PRINTED, Part, any_of
from patchcost.model.facts import OS

RESULT_LINE = re.compile(r"^\s*(?:Sequential|Random|SEQ|RND) .* MB/s")
_BANNER = r"^[ \t]*(CrystalDiskMark|KDiskMark) \(?(\d[\w.]{0,20})"
_SECTION = r"^[ \t]*\[(Read|Write|Mix)](?: Read (\d{1,3})%)?"
_ROW = (
    r"^[ \t]*(?P<order>Sequential|Random|SEQ|RND) +(?=Read|Write|\d)"
    r"(?P<direction>Read|Write)? *(?:(?P<size>\d{1,6}) ?(?P<prefix>[KM])i?B)? *"
    r"(?:\(QD?= *(?P<depth>\d{1,6})(?:, ?T= *(?P<threads>\d{1,6}))?\)|\(T= *(?P<alone>\d{1,6})\))?"
    rf" *: *(?P<bandwidth>{PRINTED}) MB/s"
    rf"(?: *\[ *(?P<iops>{PRINTED}) IOPS])?(?: *< *(?P<latency>{PRINTED}) us>)?"
)
_UNITS = {"bandwidth": "MB/s", "iops": "IOPS", "latency": "µs"}
recognises = any_of(_ROW)


def read(document: Document) -> Iterable[Result]:
    for report in Part.whole(document).runs(_BANNER):
        banner = report.search(_BANNER)
        environment = rows.facts(banner[1].lower(), banner[2]) if banner else {}
        environment[OS] = " ".join(report.word(r"^[ \t]*OS ?: (.+)").split())
        yield from grouping.as_runs(_findings(report), environment)


def _findings(report: Part) -> Iterator[grouping.Finding]:
    for row, part in report.sections(_ROW):
        section = report._replace(end=row.start()).last(_SECTION)
        if not (direction := row["direction"] or (section and section[1])):
            raise part.error("This row has no [Read] or [Write] heading above it.")
        figures = {m: rows.Figure(part.printed(row, m), _UNITS[m]) for m in _UNITS if row[m]}
        if not row["iops"] and "IOPS" in part.text.partition("\n")[0]:
            yield from unread_lines([part.line])
        settings = rows.known(
            # Every version means powers of 1024 here, whether it writes KB or KiB.
            block=row["size"] and rows.size(int(row["size"]), row["prefix"]),
            depth=int(row["depth"] or 1),
            threads=int(row["threads"] or row["alone"] or 1),
            read_percent=direction == "Mix" and section and int(section[2] or 0),
        )
        order = "sequential" if row["order"].startswith("S") else "random"
        test = f"{order}-{direction.lower().replace('mix', 'mixed')}"
        if figures["bandwidth"].value:  # A test that was not run has zeros.
            yield from rows.of_disk(test, settings, figures)
    if not report.search(r"^[ \t]*Test ?: *\d"):
        yield unsure("The closing Test: line is missing: it may be cut off.")
