"""Reads `go test -bench`. The lines that -count repeats are the samples of one benchmark."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping, rows
from patchcost.importers.formats.rows import figure
from patchcost.importers.result import Result, failure, remark
from patchcost.importers.scanner import Part
from patchcost.model import facts
from patchcost.model.words import listed

RESULT_LINE = re.compile(" ns/op")
_LINE = re.compile(r"\s*Benchmark(\S+)\s+\d+\s+(\d[\d.]{0,24}) ns/op")
# After the time come -benchmem's figures, and any that the benchmark reports itself.
_FURTHER = re.compile(r"\s(\d[\d.]{0,24}) (\S{1,60})")
_DETAILS = {"B/op": "memory", "allocs/op": "allocations", "MB/s": "bandwidth"}
_FAILED = re.compile(r"--- FAIL: Benchmark(\S+)")
_OWN_UNITS = "Left out the figures in {}, since the output does not say which way is better."


def recognises(document: Document) -> bool:
    return " ns/op" in document.text and any(_LINE.match(line.text) for line in document.lines)


def read(document: Document) -> Iterable[Result]:
    samples: dict[tuple[str, str, str], list[float]] = {}
    package = ""
    own_units: dict[str, None] = {}
    for line in document.lines:
        if match := _LINE.match(line.text):
            for text, unit in [(match[2], "ns"), *_FURTHER.findall(line.text, match.end())]:
                if unit == "ns" or unit in _DETAILS:
                    value = document.number(text, line, "point")
                    samples.setdefault((package, match[1], unit), []).append(value)
                else:
                    own_units[unit] = None
        elif line.text.startswith("pkg: "):
            package = line.text.removeprefix("pkg: ")
    # Only benchmarks of one name need their packages to tell them apart.
    is_clashing = len({key[1:] for key in samples}) < len(samples)
    findings: list[grouping.Finding] = []
    for (package, name, unit), values in samples.items():
        settings = rows.known(package=is_clashing and package)
        metric = _DETAILS.get(unit, "time")
        findings.append(
            figure(name, metric, settings, tuple(values), unit, detail=metric != "time")
        )
    findings += (failure(f"{name} failed.", name) for name in _FAILED.findall(document.text))
    if own_units:
        findings.append(remark(_OWN_UNITS.format(listed(own_units))))
    yield grouping.as_run(findings, {facts.CPU: Part.whole(document).word("^cpu: (.*)")})
