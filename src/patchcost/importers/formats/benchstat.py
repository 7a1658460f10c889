"""Reads benchstat's tables, in the old form and in the one with boxes, and those of benchcmp.

They give no deviation, so each figure is a single value. The files that benchstat read have more.
"""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping
from patchcost.importers.formats.rows import figure
from patchcost.importers.result import Result
from patchcost.model import units
from patchcost.model.run import Measurement

_NO_TEST = re.compile(r"\s*(?:\[?[Gg]eo ?mean|\S+:\s|[¹²³])")
RESULT_LINE = re.compile(rf"^(?!{_NO_TEST.pattern})\s*\S+\s.*(?:\d\S* *±|\(p=|\d[%x]$)")
_OLD_HEADER = re.compile(r"\s*(?:name|benchmark)\s+old (\S+)\s+new \1\s+(?:delta|speedup)")
_BOX = re.compile(r"\s*[│|].*[│|]\s*")
_BOX_UNIT = re.compile(r"[│|]\s*(\S+/(?:op|s))\s")
# A change has a sign or a percent sign, and the figures in brackets follow an equals sign.
_FIGURE = re.compile(r"(?<=\s)(\d[\d.]{0,20})([a-zA-Zµμ/]{0,6})(?=\s|$)")
_NO_FIGURES = re.compile(r"±\s*(?:\d+%|∞|\?)|\(.*\)|[\d.]+x\b")
_SCALES = {"n": 1e-9, "µ": 1e-6, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "": 1.0, "k": 1e3, "M": 1e6}
_SCALES |= {"G": 1e9, "Ki": 2.0**10, "Mi": 2.0**20, "Gi": 2.0**30}
_TIMES, _SPEEDS = ("time/op", "sec/op", "ns/op"), ("speed", "B/s", "MB/s")


def recognises(document: Document) -> bool:
    text = document.text
    if "vs base" in text:
        return bool(_BOX_UNIT.search(text))
    return "old " in text and any(_OLD_HEADER.match(line.text) for line in document.lines)


def read(document: Document) -> Iterable[Result]:
    findings: list[tuple[str, Measurement]] = []
    names: list[str] = []
    quantity, skipped = "", set()
    for line in document.lines:
        figures = _FIGURE.findall(_NO_FIGURES.sub("", line.text))
        if header := _OLD_HEADER.match(line.text):
            names, quantity = ["old", "new"], header[1]
        elif _BOX.fullmatch(line.text):
            if unit := _BOX_UNIT.search(line.text):
                quantity = unit[1]
            else:
                names = grouping.distinct(re.split(r"\s*[│|]\s*", line.text.strip())[1:-1])
        elif quantity and figures and not _NO_TEST.match(line.text):
            test = line.text.split()[0].removeprefix("Benchmark")
            if quantity not in (*_TIMES, *_SPEEDS):
                skipped.add(quantity)
                document.lines_read.add(line.number)
            elif len(figures) == len(names):
                for name, (number, suffix) in zip(names, figures, strict=True):
                    value = document.number(number, line, "point")
                    findings.append((name, _row(test, quantity, value, suffix)))
    # A speed says the same as its time, so it is only a detail.
    timed = {row.test for _, row in findings if row.metric == "time"}
    findings = [(n, replace(r, detail=r.metric != "time" and r.test in timed)) for n, r in findings]
    unused = f" (not used, as no times: {', '.join(sorted(skipped))})" if skipped else ""
    return grouping.as_stages(
        findings, f"benchstat's table, with the stages in its columns{unused}"
    )


def _row(test: str, quantity: str, value: float, suffix: str) -> Measurement:
    if quantity in _SPEEDS:
        scale = units.factor(suffix or quantity, "MB/s") or _SCALES.get(suffix, 0.0) / 1e6
        return figure(test, "bandwidth", {}, value * scale, "MB/s")
    seconds = 1e-9 if quantity == "ns/op" else _SCALES.get(suffix.removesuffix("s"), 0.0)
    return figure(test, "time", {}, value * seconds * 1e9, "ns")
