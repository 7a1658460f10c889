"""Reads the comparisons that the kernel test robot mails, with a column for each commit."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats import stages
from patchcost.importers.result import Result, unread_lines
from patchcost.importers.text.decoding import Line
from patchcost.model.run import Better, Measurement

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


def recognises(document: Document) -> bool:
    return "%stddev" in document.text and "%change" in document.text


def read(document: Document) -> Iterable[Result]:
    by_stage: dict[str, list[Measurement]] = {}
    names, tables, unread = ["parent", "commit"], 0, []
    several = (
        document.text.count("%change") > 1
        and sum(bool(_RULE.fullmatch(line.text)) for line in document.lines) > 1
    )
    for above, line in zip([Line(0, ""), *document.lines], document.lines, strict=False):
        if _RULE.fullmatch(line.text) and len(above.text.split()) == len(line.text.split()):
            names, tables = stages.distinct([name[:12] for name in above.text.split()]), tables + 1
        elif row := _ROW.fullmatch(line.text[:400]):
            values = [row[1], *_LATER.findall(row[2])]
            if _MONITOR.match(row["name"]):
                continue
            if len(values) != len(names):
                unread.append(line.number)
                continue
            for stage, value in zip(names, values, strict=True):
                measured = Measurement(
                    test=row["name"],
                    metric="value",
                    parameters={"table": tables} if several else {},
                    unit="",
                    better=_better(document, row["name"], line),
                    samples=(document.number(value, line, "point"),),
                )
                by_stage.setdefault(stage, []).append(measured)
        elif re.match(r"\s*\d.*\s[-+][\d.]+%\s+\d", line.text):
            unread.append(line.number)
    reading = "the kernel test robot's table, with a stage for each commit (not used: its monitors)"
    return stages.results(by_stage, reading, unread_lines(unread))


def _better(document: Document, name: str, line: Line) -> Better:
    hints = document.hints.better
    known: Better | None = (
        "lower" if _LOWER.search(name) else "higher" if _HIGHER.search(name) else None
    )
    if better := hints.get(name) or known or hints.get(""):
        return better
    remedy = {"Add --better higher or --better lower.": document.hints.with_better("lower")}
    raise document.ask(f"Is higher or lower better for {name}?", line, remedy)
