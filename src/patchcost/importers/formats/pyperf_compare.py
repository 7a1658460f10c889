"""Reads the lines of `pyperf compare_to`. With --table, it prints an ordinary table."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping
from patchcost.importers.formats.rows import figure
from patchcost.importers.result import Result
from patchcost.model import units

RESULT_LINE = re.compile(" -> ")
_TIME = r"(?:\[([^\]]{1,200})] )?(\d[\d.]{0,20}) (ns|us|ms|sec)(?: \+- [\d.]+ \w+)?"
_LINE = re.compile(
    rf"\s*(?:- )?(?:(\S{{1,200}}): )?(?:Me(?:di)?an \+- \w+(?: dev)?: )?{_TIME} -> {_TIME}: [\d.]+x"
)
_TITLE = re.compile(r"### (\S+) ###|(\w+)$")


def recognises(document: Document) -> bool:
    return " -> " in document.text and any(_LINE.match(line.text) for line in document.lines)


def read(document: Document) -> Iterable[Result]:
    findings = {}
    title = "benchmark"
    for line in document.lines:
        if match := _LINE.match(line.text):
            for name, first in (("old", 2), ("new", 5)):
                stage, number, unit = match.group(first, first + 1, first + 2)
                value = document.number(number, line, "point")
                row = figure(match[1] or title, "time", {}, value, units.symbol(unit))
                findings[stage or name, row.test] = (stage or name, row)
        elif heading := _TITLE.match(line.text):
            title = heading[1] or heading[2]
    reading = "pyperf's comparison, whose deviations are of no use without the number of runs"
    return grouping.as_stages(findings.values(), reading)
