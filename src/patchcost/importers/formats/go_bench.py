"""Reads `go test -bench`. The lines that -count repeats are the samples of one benchmark."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats.rows import figure
from patchcost.importers.result import Result, failure, remark, unread_lines
from patchcost.model import facts
from patchcost.model.words import listed

_LINE = re.compile(r"\s*Benchmark(\S+)\s+\d+\s+(\d[\d.]{0,24}) ns/op")
# After the time come -benchmem's figures, and any that the benchmark reports itself.
_FURTHER = re.compile(r"\s(\d[\d.]{0,24}) (\S{1,60})")
_DETAILS = {"B/op": "memory", "allocs/op": "allocations", "MB/s": "bandwidth"}
_FAILED = re.compile(r"--- FAIL: Benchmark(\S+)")


def recognises(document: Document) -> bool:
    return " ns/op" in document.text and any(_LINE.match(line.text) for line in document.lines)


def read(document: Document) -> Iterable[Result]:
    samples: dict[tuple[str, str, str], list[float]] = {}
    package, cpu, unread = "", "", []
    own_units: dict[str, None] = {}
    for line in document.lines:
        if match := _LINE.match(line.text):
            for text, unit in [(match[2], "ns"), *_FURTHER.findall(line.text, match.end())]:
                if unit == "ns" or unit in _DETAILS:
                    value = document.number(text, line, "point")
                    samples.setdefault((package, match[1], unit), []).append(value)
                else:
                    own_units[unit] = None
        elif " ns/op" in line.text:
            unread.append(line.number)
        elif line.text.startswith("pkg: "):
            package = line.text.removeprefix("pkg: ")
        elif line.text.startswith("cpu: "):
            cpu = line.text.removeprefix("cpu: ")
    # Only benchmarks of one name need their packages to tell them apart.
    is_clashing = len({key[1:] for key in samples}) < len(samples)
    failed = _FAILED.findall(document.text)
    doubts = [
        *unread_lines(unread),
        *(failure(f"The benchmark {name} failed.", name) for name in failed),
    ]
    if own_units:
        doubts.append(
            remark(
                f"Left out the figures in {listed(own_units)}, since the output does not say "
                "whether higher or lower is better."
            )
        )
    yield Result(
        measurements=tuple(
            figure(
                name,
                _DETAILS.get(unit, "time"),
                {"package": package} if is_clashing else {},
                tuple(values),
                unit,
                detail=unit in _DETAILS,
            )
            for (package, name, unit), values in samples.items()
        ),
        environment={facts.CPU: cpu} if cpu else {},
        doubts=tuple(doubts),
        failed_tests=tuple(failed),
    )
