"""Reads the comparisons that the kernel test robot mails, with a column for each commit."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping, rows
from patchcost.importers.result import Result
from patchcost.importers.scanner import all_of
from patchcost.importers.text.decoding import Line
from patchcost.model.run import Better, Measurement

RESULT_LINE = re.compile(r"^\s*\d.*\s[-+][\d.]+%\s+\d")
_NUMBER = r"-?\d[\d.]{0,20}(?:e[-+]\d{1,3})?"
# Mail programs turn the sign before a deviation into all sorts of things.
_VALUE = rf"({_NUMBER})(?:\s*[^\s\d.+-]{{1,6}}\s*\d+%)?"
_LATER = re.compile(rf"\s+(?:[-+][\d.]+(?:e[-+]\d+)?%?\s+)?{_VALUE}")
_ROW = re.compile(rf"\s*{_VALUE}((?:{_LATER.pattern})+)\s+(?P<name>[a-zA-Z][\w-]*\.\S+)")
_RULE = re.compile(r"\s*-{8,}(?: -{8,})+")
# These are the robot's monitors. They describe the machine, and are no results.
_MONITOR = re.compile(
    r"(?:perf-\S+?|(?:numa-|proc-)?(?:vmstat|meminfo|numastat)|turbostat|sched_debug|cpuidle|mpstat"
    r"|iostat|uptime|slabinfo|softirqs|interrupts|boot-time|latency_stats|pmeter|kmsg|dmesg|time)\."
    r"|[^.]+\.(?:time\.|workload$|.*idle)"
)
_HIGHER = re.compile(
    r"ops|(?i:throughput|bandwidth)|per[_-](?:sec|min)|/s|[bB]ps|_tps|score|\.(?:processes|threads|tasks)$"
)
_LOWER = re.compile(r"(?i)latency|_[nmu]s(?:ec)?$")


recognises = all_of("%stddev", "%change")


def read(document: Document) -> Iterable[Result]:
    findings: list[tuple[str, Measurement]] = []
    names, tables = ["parent", "commit"], 0
    rules = sum(bool(_RULE.fullmatch(line.text)) for line in document.lines)
    several = rules > 1 and document.text.count("%change") > 1
    for above, line in zip([Line(0, ""), *document.lines], document.lines, strict=False):
        if _RULE.fullmatch(line.text) and len(above.text.split()) == len(line.text.split()):
            names, tables = grouping.distinct([n[:12] for n in above.text.split()]), tables + 1
        elif row := _ROW.fullmatch(line.text[:400]):
            test, values = row["name"], [row[1], *_LATER.findall(row[2])]
            if _MONITOR.match(test):
                document.lines_read.add(line.number)
            elif len(values) == len(names):
                table, way = rows.known(table=several and tables), _better(document, test, line)
                for stage, text in zip(names, values, strict=True):
                    value = document.number(text, line, "point")
                    findings.append((stage, rows.plain(test, table, value, way)))
    reading = "the kernel test robot's table, with a stage for each commit (not used: its monitors)"
    return grouping.as_stages(findings, reading)


def _better(document: Document, name: str, line: Line) -> Better:
    hints = document.hints.better
    known: Better | None = (
        "lower" if _LOWER.search(name) else "higher" if _HIGHER.search(name) else None
    )
    if better := hints.get(name) or known or hints.get(""):
        return better
    remedy = {"Add --better higher or --better lower.": document.hints.with_better("lower")}
    raise document.ask(f"Is higher or lower better for {name}?", line, remedy)
