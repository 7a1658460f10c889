"""Reads Microsoft's DiskSpd, as text and as XML (-Rxml). Both give the same rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from patchcost.importers.document import Document
from patchcost.importers.formats import disks, repeats
from patchcost.importers.formats.disks import Figure
from patchcost.importers.result import Result, unsure
from patchcost.model.doubts import Doubt
from patchcost.model.facts import HOST, TOOL
from patchcost.model.run import Measurement

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_NUMBER = r"\d{1,20}(?:[.,]\d{1,9})?"
_TABLES = ("Total", "Read", "Write")
_TABLE = re.compile(
    r"^[ \t]*(Total|Read|Write) IO\n\s*thread *\|(.*)\n"
    r"(?:(?!.* IO$).*\n){0,100000}?[ \t]*total:(.*)",
    re.MULTILINE,
)
_TAIL = re.compile(r"^[ \t]*99th *\|(.*)\n", re.MULTILINE)
# A command line may stand this many characters above its results.
_PREAMBLE = 2000
_INTERRUPTED = "The test was interrupted"
# These lines open the parts of the report.
_PART = re.compile(r"^[ \t]*(?:(timespan): +|Results for timespan )(\d{1,6})", re.MULTILINE)

_Figures = dict[str, dict[str, Figure]]


class _Target(NamedTuple):
    order: str
    block: int | None
    depth: int | None
    write_percent: int | None = None
    random_percent: int | None = None


def recognises(document: Document) -> bool:
    text = document.text
    return (
        _is_xml(document)
        or "Results for timespan " in text
        or ("Total IO" in text and "I/O per s" in text)
    )


def _is_xml(document: Document) -> bool:
    return "<Results>" in document.text and "<TimeSpan" in document.text


def read(document: Document) -> Iterable[Result]:
    if (interruption := document.text.find(_INTERRUPTED)) >= 0:
        raise document.error(
            "DiskSpd was interrupted. Run it again.", document.line_at(interruption)
        )
    if _is_xml(document):
        root = document.xml
        environment = {
            HOST: root.findtext("System/ComputerName", ""),
            f"{TOOL}diskspd": root.findtext("System/Tool/Version", ""),
        }
        return repeats.as_runs(_from_xml(document, root), environment)
    host = re.search(r"computer name: (\S+)", document.text)
    doubts: list[Doubt] = []
    rows = list(_from_text(document, doubts))
    return repeats.as_runs(rows, {HOST: host[1] if host else ""}, doubts)


def _rows(targets: Sequence[_Target], threads: int | None, figures: _Figures) -> list[Measurement]:
    directions = [name for name in ("Read", "Write") if figures[name]["iops"].value]
    if not directions:
        return []
    order, block, depth, writes, randoms = (
        targets[0] if len(set(targets)) == 1 else _Target("disk", None, None)
    )
    settings = disks.parameters(block, depth, threads)
    if randoms and randoms < 100:
        settings["random_percent"] = randoms
    if len(directions) == 1:
        return disks.rows(f"{order}-{directions[0].lower()}", settings, figures[directions[0]])
    if writes:
        settings["read_percent"] = 100 - writes
    parts = {
        f"{name.lower()}-{metric}": figure
        for name in directions
        for metric, figure in figures[name].items()
    }
    return disks.rows(f"{order}-mixed", settings, figures["Total"] | parts)


def _from_text(document: Document, doubts: list[Doubt]) -> Iterator[Measurement]:
    text = document.text
    parts = list(_PART.finditer(text))
    inputs: dict[str, str] = {}
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        end = following.start() if following else len(text)
        if part[1]:
            inputs[part[2]] = text[part.end() : end]
        else:
            yield from _timespan(document, inputs.pop(part[2], ""), part.end(), end, doubts)
    if not parts:
        yield from _timespan(document, "", 0, len(text), doubts)
    if inputs:
        doubts.append(unsure("A timespan has no results: the output is cut off."))


def _timespan(
    document: Document, inputs: str, start: int, end: int, doubts: list[Doubt]
) -> list[Measurement]:
    # With several timespans, a last table gives their sum.
    body = document.text[start:end].partition("\nTotals:")[0]
    figures: _Figures = {}
    for table in _TABLE.finditer(body):
        line = document.line_at(start + table.end())
        heads = [head.strip() for head in table[2].split("|")][:-1]
        cells = table[3].split("|")
        if len(cells) != len(heads) or len(cells) < 4:
            raise document.error("This total does not fit its table: it is cut off.", line)
        figures[table[1]] = _figures(
            # Older versions head the column MB/s, and mean MiB/s too.
            ("bandwidth", cells[2], "MiB/s"),
            ("iops", cells[3], "IOPS"),
            ("latency", dict(zip(heads, cells, strict=True)).get("AvgLat", ""), "ms"),
        )
    if not all(figures.get(name, {}).keys() >= {"iops", "bandwidth"} for name in _TABLES):
        raise document.error(
            "DiskSpd's tables of Total, Read and Write IO are not all here: the output is cut off.",
            document.line_at(end),
        )
    # Each target has a table of percentiles, and the last is for them all.
    for tail in _TAIL.findall(body)[-1:]:
        for name, cell in zip(("Read", "Write", "Total"), tail.split("|"), strict=False):
            figures[name] |= _figures(("latency-p99", cell, "ms"))
    planned, actual = _count(r"duration: (\d{1,9})s", inputs), _count(r"time:\s+(\d{1,9})", body)
    doubts += _stopped_early(planned, actual)
    common, *paths = re.split(r"\bpath: ", inputs)
    targets = [_target(path + common) for path in paths]
    threads = _count(r"thread count:\s+(\d{1,9})", body)
    preamble = document.text[max(0, start - _PREAMBLE) : start]
    return _rows(targets or _from_command(preamble), threads, figures)


def _from_command(text: str) -> list[_Target]:
    """Reads the target of an excerpt without input parameters. The defaults are -b64K and -o2."""
    commands = re.findall(r"Command Line: (.*)", text)
    if not commands or re.search(r" [-/][XO]", commands[-1]):
        return []
    size = re.search(r" [-/]b(\d{1,9})([KMGkmg]?)", commands[-1])
    return [
        _Target(
            "random" if re.search(r" [-/]r", commands[-1]) else "sequential",
            disks.size(int(size[1]), size[2]) if size else 2**16,
            _count(r" [-/]o(\d{1,9})", commands[-1]) or 2,
            _count(r" [-/]w(\d{1,3})", commands[-1]),
            _count(r" [-/]rs(\d{1,3})", commands[-1]),
        )
    ]


def _stopped_early(planned: float | None, actual: float | None) -> list[Doubt]:
    if planned and actual is not None and actual < 0.9 * planned - 1:
        return [unsure(f"DiskSpd was stopped after {actual:.0f} of its {planned:.0f} seconds.")]
    return []


def _figures(*cells: tuple[str, str, str]) -> dict[str, Figure]:
    """Keeps the cells that hold a number, and leaves out those that say N/A."""
    return {
        metric: Figure(float(text.replace(",", ".")), unit)
        for metric, text, unit in cells
        if re.fullmatch(_NUMBER, text.strip())
    }


def _count(pattern: str, text: str) -> int | None:
    return int(match[1]) if (match := re.search(pattern, text)) else None


def _target(text: str) -> _Target:
    size = re.search(rf"block size: ({_NUMBER})([KMG]?)", text)
    return _Target(
        "random" if re.search(r"using (mixed )?random", text) else "sequential",
        disks.size(float(size[1].replace(",", ".")), size[2]) if size else None,
        _count(r"outstanding I/O operations(?: per thread)?: ([1-9]\d{0,8})", text),
        _count(r"read/write ratio: \d{1,3}/(\d{1,3})", text),
        _count(r"\((\d{1,3})% random\)", text),
    )


def _from_xml(document: Document, root: "Element") -> Iterator[Measurement]:
    def integer(element: "Element", path: str) -> int | None:
        return _count(r"^\s*(\d{1,18})\s*$", element.findtext(path, ""))

    plans = root.findall("Profile/TimeSpans/TimeSpan")
    for position, span in enumerate(root.findall("TimeSpan")):
        seconds = document.number(span.findtext("TestTimeSeconds", ""), decimal="point")
        if not seconds > 0:
            raise document.error("A timespan's TestTimeSeconds is not above zero.")
        planned = integer(plans[position], "Duration") if plans[position:] else None
        if doubts := _stopped_early(planned, seconds):
            raise document.error(f"{doubts[0].text} Run it again.")
        figures: _Figures = {}
        buckets = span.iterfind("Latency/Bucket")
        tail = next((bucket for bucket in buckets if integer(bucket, "Percentile") == 99), span)
        for name in _TABLES:
            tags = (
                ("IOCount", "BytesCount") if name == "Total" else (f"{name}Count", f"{name}Bytes")
            )
            count, size = (
                sum(integer(target, tag) or 0 for target in span.iterfind("Thread/Target"))
                for tag in tags
            )
            figures[name] = {
                "bandwidth": Figure(size / 2**20 / seconds, "MiB/s"),
                "iops": Figure(count / seconds, "IOPS"),
            } | _figures(
                ("latency", span.findtext(f"Latency/Average{name}Milliseconds", ""), "ms"),
                ("latency-p99", tail.findtext(f"{name}Milliseconds", ""), "ms"),
            )
        targets = [
            _Target(
                "sequential" if target.find("Random") is None else "random",
                integer(target, "BlockSize"),
                integer(plan, "RequestCount") or integer(target, "RequestCount"),
                integer(target, "WriteRatio"),
                integer(target, "RandomRatio"),
            )
            for plan in plans[position : position + 1]
            for target in plan.iterfind("Targets/Target")
        ]
        yield from _rows(targets, integer(span, "ThreadCount"), figures)
