"""Reads Microsoft's DiskSpd, as text and as XML (-Rxml). Both give the same rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping, rows
from patchcost.importers.formats.rows import Figure
from patchcost.importers.result import Result, unsure
from patchcost.importers.scanner import PRINTED, Part, all_of, printed
from patchcost.model.doubts import Doubt
from patchcost.model.facts import HOST
from patchcost.model.run import Measurement

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_TABLES = ("Total", "Read", "Write")
_TABLE = re.compile(
    r"^[ \t]*(Total|Read|Write) IO\n\s*thread *\|(.*)\n"
    r"(?:(?!.* IO$).*\n){0,100000}?[ \t]*total:(.*)",
    re.MULTILINE,
)
# These lines open the parts of the report.
_PART = r"^[ \t]*(?:(timespan): +|Results for timespan )(\d{1,6})"
_is_xml = all_of("<Results>", "<TimeSpan")
_has_table = all_of("Total IO", "I/O per s")

_Figures = dict[str, dict[str, Figure]]


class _Target(NamedTuple):
    order: str
    block: int | None
    depth: int | None
    write_percent: int | None = None
    random_percent: int | None = None


def recognises(document: Document) -> bool:
    return _is_xml(document) or _has_table(document) or "Results for timespan " in document.text


def read(document: Document) -> Iterable[Result]:
    whole = Part.whole(document)
    whole.refuse("The test was interrupted", "DiskSpd was interrupted. Run it again.")
    if not _is_xml(document):
        return grouping.as_runs(_from_text(whole), {HOST: whole.word(r"computer name: (\S+)")})
    root = document.xml
    host, version = (root.findtext(f"System/{tag}", "") for tag in ("ComputerName", "Tool/Version"))
    return grouping.as_runs(_from_xml(document, root), rows.facts("diskspd", version, host=host))


def _rows(
    targets: Sequence[_Target], threads: int | None, figures: _Figures
) -> Sequence[Measurement]:
    directions = [name for name in ("Read", "Write") if figures[name]["iops"].value]
    if not directions:
        return []
    order, block, depth, writes, randoms = (
        targets[0] if len(set(targets)) == 1 else _Target("disk", None, None)
    )
    settings = rows.known(block=block, depth=depth, threads=threads)
    if randoms and randoms < 100:
        settings["random_percent"] = randoms
    if len(directions) == 1:
        return rows.of_disk(f"{order}-{directions[0].lower()}", settings, figures[directions[0]])
    if writes:
        settings["read_percent"] = 100 - writes
    parts = {
        f"{name.lower()}-{metric}": figure
        for name in directions
        for metric, figure in figures[name].items()
    }
    return rows.of_disk(f"{order}-mixed", settings, figures["Total"] | parts)


def _from_text(whole: Part) -> Iterator[grouping.Finding]:
    inputs: dict[str, Part] = {}
    nothing = whole._replace(end=0)
    for head, part in whole.sections(_PART):
        if head[1]:
            inputs[head[2]] = part
        else:
            yield from _timespan(inputs.pop(head[2], nothing), part)
    if not whole.search(_PART):
        yield from _timespan(nothing, whole)
    if inputs:
        yield unsure("A timespan has no results: the output is cut off.")


def _timespan(inputs: Part, results: Part) -> Iterator[grouping.Finding]:
    if totals := results.search("^Totals:"):  # With several timespans, a last table has their sum.
        results = results._replace(end=totals.start())
    figures: _Figures = {}
    for table, part in results.sections(_TABLE):
        heads = [head.strip() for head in table[2].split("|")][:-1]
        cells = table[3].split("|")
        if len(cells) != len(heads) or len(cells) < 4:
            raise part.error("This table's total does not fit it: the output is cut off.")
        figures[table[1]] = _figures(
            # Older versions head the column MB/s, and mean MiB/s too.
            ("bandwidth", cells[2], "MiB/s"),
            ("iops", cells[3], "IOPS"),
            ("latency", dict(zip(heads, cells, strict=True)).get("AvgLat", ""), "ms"),
        )
    if not all(figures.get(name, {}).keys() >= {"iops", "bandwidth"} for name in _TABLES):
        raise results.error("A table of Total, Read or Write IO is missing: the output is cut off.")
    # Each target has a table of percentiles, and the last is for them all.
    if tail := results.last(r"^[ \t]*99th *\|(.*)\n"):
        for name, cell in zip(("Read", "Write", "Total"), tail[1].split("|"), strict=False):
            figures[name] |= _figures(("latency-p99", cell, "ms"))
    yield from _stopped_early(
        inputs.integer(r"duration: (\d+)s"), results.integer(r"time:\s+(\d+)")
    )
    targets = [_target(path, inputs) for path in inputs.split(r"\bpath: ")]
    commands = results._replace(start=0, end=results.start).split("Command Line: ")
    threads = results.integer(r"thread count:\s+(\d+)")
    yield from _rows(targets or [*chain(*map(_from_command, commands[-1:]))], threads, figures)


def _from_command(part: Part) -> list[_Target]:
    """Reads the target of an excerpt without input parameters. The defaults are -b64K and -o2."""
    command = part._replace(end=part.start + len(part.text.partition("\n")[0]))
    size = command.search(r" [-/]b(\d{1,9})([KMGkmg]?)")
    target = _Target(
        "random" if command.search(r" [-/]r") else "sequential",
        rows.size(int(size[1]), size[2]) if size else 2**16,
        command.integer(r" [-/]o(\d+)") or 2,
        command.integer(r" [-/]w(\d{1,3})"),
        command.integer(r" [-/]rs(\d{1,3})"),
    )
    return [] if command.search(r" [-/][XO]") else [target]


def _stopped_early(planned: float | None, actual: float | None) -> Iterator[Doubt]:
    if planned and actual is not None and actual < 0.9 * planned - 1:
        yield unsure(f"DiskSpd was stopped after {actual:.0f} of its {planned:.0f} seconds.")


def _figures(*cells: tuple[str, str, str]) -> dict[str, Figure]:
    """Keeps the cells that hold a number, and leaves out those that say N/A."""
    numeric = (cell for cell in cells if re.fullmatch(PRINTED, cell[1].strip()))
    return {metric: Figure(printed(text), unit) for metric, text, unit in numeric}


def _target(path: Part, inputs: Part) -> _Target:
    size = path.search(rf"block size: ({PRINTED})([KMG]?)")
    depth = r"outstanding I/O operations(?: per thread)?: ([1-9]\d*)"
    return _Target(
        "random" if path.search(r"using (mixed )?random") else "sequential",
        rows.size(printed(size[1]), size[2]) if size else None,
        # A depth that all targets share stands above the first of them.
        path.integer(depth) or inputs._replace(end=inputs.split("path: ")[0].start).integer(depth),
        path.integer(r"read/write ratio: \d{1,3}/(\d{1,3})"),
        path.integer(r"\((\d{1,3})% random\)"),
    )


def _from_xml(document: Document, root: "Element") -> Iterator[Measurement]:
    def integer(element: "Element", path: str) -> int | None:
        text = element.findtext(path, "").strip()
        return int(text) if re.fullmatch("[0-9]{1,18}", text) else None

    plans = root.findall("Profile/TimeSpans/TimeSpan")
    for position, span in enumerate(root.findall("TimeSpan")):
        seconds = document.number(span.findtext("TestTimeSeconds", ""), decimal="point")
        if not seconds > 0:
            raise document.error("A timespan's TestTimeSeconds is not above zero.")
        planned = integer(plans[position], "Duration") if plans[position:] else None
        for doubt in _stopped_early(planned, seconds):
            raise document.error(f"{doubt.text} Run it again.")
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
