"""The formats that can be read, and reading a document in whichever it has."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Protocol, cast

from msgspec.structs import replace

from patchcost.errors import PatchcostError, unknown_name
from patchcost.importers import sections, stage_names
from patchcost.importers.document import Document
from patchcost.importers.result import Result, guarded, left_out
from patchcost.model.doubts import Doubt
from patchcost.model.run import WHOLE_RUN

# The module of each format. The first format that recognises a document reads it, so a format
# that quotes another comes before it, and tables come last.
FORMATS: dict[str, str] = {
    # Benchmarks of a system
    "unixbench": "formats.unixbench",
    "phoronix": "formats.phoronix",
    "hyperfine": "formats.hyperfine",
    "pyperf": "formats.pyperf",
    "fio": "formats.fio",
    "geekbench": "formats.geekbench",
    "crystaldiskmark": "formats.crystaldiskmark",
    "diskspd": "formats.diskspd",
    "pcmark": "formats.pcmark",
    "jetstream": "formats.jetstream",
    "speedometer": "formats.speedometer",
    "sysbench": "formats.sysbench",
    "perf-bench": "formats.perf_bench",
    "lmbench": "formats.lmbench",
    "lebench": "formats.lebench",
    # Load on a server or a network
    "pgbench": "formats.load.pgbench",
    "redis-benchmark": "formats.load.redis_benchmark",
    "memtier": "formats.load.memtier",
    "wrk": "formats.load.wrk",
    "apachebench": "formats.load.apachebench",
    "iperf3": "formats.load.iperf3",
    # Benchmarks of a cluster
    "hpcc": "formats.hpcc",
    "imb": "formats.imb",
    "osu": "formats.osu",
    "ior": "formats.ior",
    "mdtest": "formats.mdtest",
    "nwchem": "formats.nwchem",
    "namd": "formats.namd",
    "gromacs": "formats.gromacs",
    "lammps": "formats.lammps",
    # Comparisons, and the timing of small programs
    "benchstat": "formats.benchstat",
    "go-bench": "formats.go_bench",
    "google-benchmark": "formats.google_benchmark",
    "pyperf-compare": "formats.pyperf_compare",
    "lkp": "formats.lkp",
    "mmtests": "formats.mmtests",
    "netperf": "formats.netperf",
    # These often stand around another tool's output.
    "dd": "formats.dd",
    "perf-stat": "formats.perf_stat",
    "time": "formats.time",
    # Tables
    "table": "table",
}

_OFTEN_PASTED_TOGETHER = (
    *("unixbench", "hyperfine", "fio", "sysbench", "perf-bench", "pgbench", "redis-benchmark"),
    *("memtier", "wrk", "apachebench", "iperf3", "go-bench", "google-benchmark", "netperf", "dd"),
)
# People paste these under captions. A long log has lines of its own that look like captions.
_SHORT_REPORTS = (
    *_OFTEN_PASTED_TOGETHER,
    "perf-stat",
    "time",
    "crystaldiskmark",
    "geekbench",
    "osu",
)
_LONGEST_PASTE = 200_000


class Importer(Protocol):
    def recognises(self, document: Document) -> bool: ...

    def read(self, document: Document) -> Iterable[Result]: ...


def importer(name: str) -> Importer:
    if name not in FORMATS:
        raise unknown_name("input format", name, FORMATS, f"There are {', '.join(FORMATS)}.")
    return cast(Importer, import_module(f"{__package__}.{FORMATS[name]}"))


def recognise(document: Document) -> str:
    """The name of the document's format."""
    for name in FORMATS:
        if importer(name).recognises(document):
            return name
    if not document.content or (document.is_text and not document.text.strip()):
        raise document.error("It is empty.")
    raise document.error(
        f"It is {'in no format' if document.is_text else 'no text, and in no other format'} that "
        "patchcost knows. Put its figures in a table with the columns test, unit, before and "
        "after, or name its format with --input-format."
    )


def read(
    document: Document, name: str | None = None, *, warn_of_others: bool = True
) -> list[Result]:
    """At least one result, each with measurements. Without a name, the format is recognised."""
    name = name or document.hints.input_format or recognise(document)
    results = [guarded(result) for result in _by_section(document, name)]
    results = [replace(result, reading=result.reading or name) for result in results]
    usable = [result for result in results if result.measurements]
    empty = [result for result in results if not result.measurements]
    reasons = dict.fromkeys(warning for result in empty for warning in result.warnings)
    if not usable:
        cause = " ".join(reasons) or "The run failed, or the file is cut off."
        raise document.error(f"It holds no usable {name} result. {cause}")
    for lost in empty:  # A run that gave nothing counts against the first run of its stage.
        heir = next((at for at, result in enumerate(usable) if result.stage == lost.stage), None)
        result = usable[heir or 0]
        failed = (lost.failed_tests or (WHOLE_RUN,)) if heir is not None and lost.doubts else ()
        usable[heir or 0] = replace(
            result,
            doubts=tuple(dict.fromkeys((*result.doubts, *lost.doubts))),
            failed_tests=tuple(dict.fromkeys((*result.failed_tests, *failed))),
        )
    others = _others(document, name) if warn_of_others else ()
    return [replace(usable[0], doubts=(*usable[0].doubts, *others)), *usable[1:]]


def _by_section(document: Document, name: str) -> Iterable[Result]:
    """Where several reports stand side by side or under captions, each is a stage."""
    reader = importer(name)
    if not document.is_text or document.text.lstrip()[:1] in ("{", "<"):
        return reader.read(document)
    if name in (*_SHORT_REPORTS, "table"):
        halves = sections.side_by_side(document, needs_captions=name == "table")
        if staged := _as_stages(halves, name, "side by side"):
            return staged
    whole = list(reader.read(document))
    # UnixBench and tables know more kinds of caption.
    if name in _SHORT_REPORTS and name != "unixbench":
        with suppress(PatchcostError):
            staged = _as_stages(sections.captioned(document), name, "under captions")
            # A line that only looks like a caption cuts a report in two, which loses figures.
            if staged and _figures(staged) == _figures(whole):
                return staged
    return whole


def _as_stages(parts: Sequence[sections.Section], name: str, how: str) -> list[Result]:
    """Is empty unless the parts give figures for two stages."""
    reader, reading = importer(name), f"{name} reports {how}, one for each stage"
    results = [
        replace(result, stage=stage or "first", reading=reading)
        for stage, part in parts
        if parts[1:] and reader.recognises(part)
        for result in reader.read(part)
    ]
    order = stage_names.ordered(list(dict.fromkeys(result.stage for result in results)))
    is_staged = len({result.stage for result in results if result.measurements}) > 1
    return sorted(results, key=lambda result: order.index(result.stage)) if is_staged else []


def _figures(results: Iterable[Result]) -> list[float]:
    measurements = (timed for result in results for timed in result.measurements)
    return sorted(sample for timed in measurements for sample in timed.samples or [timed.value])


def _others(document: Document, name: str) -> Iterator[Doubt]:
    """Warns of another tool's results in the same paste. A time around a tool is no result."""
    for other in _OFTEN_PASTED_TOGETHER if len(document.text) < _LONGEST_PASTE else ():
        if (
            other != name
            and name in _OFTEN_PASTED_TOGETHER
            and importer(other).recognises(document)
        ):
            lines = document.lines
            end = bisect_left(
                range(len(lines)),
                True,
                key=lambda at: importer(other).recognises(document.part(lines[: at + 1])),
            )
            yield left_out(
                f"Line {lines[min(end, len(lines) - 1)].number} is output of {other}, which was "
                f"not read. To read that in place of {name}, add --input-format {other}."
            )
