"""The formats that can be read, and reading a document in whichever it has."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from itertools import product
from typing import Protocol, cast

from msgspec.structs import replace

from patchcost.errors import PatchcostError, unknown_name
from patchcost.importers import sections, staging
from patchcost.importers.document import Document, QuestionError
from patchcost.importers.result import Result, guarded, is_staged, left_out, unread_lines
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
    "perf-report": "formats.perf_report",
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
    # Tables, and the output of any other program
    "table": "table",
    "text": "table.prose",
}
ONE_STAGE = (
    "Name a second file, or put a line such as before: or after: above each stage's figures."
)

_ANY_PROGRAM = "text"
_FREE_FORM = ("table", _ANY_PROGRAM)
_MOST_FLAGS = 3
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
    """A module may also have RESULT_LINE, a pattern for the lines that must each give a figure."""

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
    fault = "in no format" if document.is_text else "no text, and in no other format"
    remedy = "Put its figures in a table with the columns test, unit, before and after"
    if re.search(r"\d", document.text):
        remedy += ", or pick them with --metric PATTERN"
    raise document.error(f"It is {fault} that patchcost knows. {remedy}.")


def read(
    document: Document, name: str | None = None, *, warn_of_others: bool = True
) -> list[Result]:
    """At least one result, each with measurements. Without a name, the format is recognised."""
    name = name or (_ANY_PROGRAM if document.hints.metrics else document.hints.input_format)
    is_recognised, name = not name, name or recognise(document)
    try:
        results = _asking_what_works(document, name)
    except PatchcostError as error:
        if not (is_recognised and (results := _as_prose(document, name, error))):
            raise
    if is_recognised and _lacks_stages(document, results):
        results = _as_prose(document, name) or results
    unread = _unread(document, name, results, warn_of_others)
    return [replace(results[0], doubts=(*results[0].doubts, *unread)), *results[1:]]


def _lacks_stages(document: Document, results: Sequence[Result]) -> bool:
    return document.hints.alone and not is_staged(results)


def _as_prose(document: Document, name: str, error: PatchcostError | None = None) -> list[Result]:
    """Text that only spaces divide may look like a table, and be some program's output."""
    from patchcost.importers.table import grid

    if name != "table" or isinstance(error, QuestionError) or grid.is_surely_table(document):
        return []
    try:
        results = _asking_what_works(document, _ANY_PROGRAM)
    except PatchcostError as refusal:
        if error and isinstance(refusal, QuestionError):
            raise refusal from None
        return []
    return [] if _lacks_stages(document, results) else results


def _asking_what_works(document: Document, name: str, depth: int = _MOST_FLAGS) -> list[Result]:
    """A refusal names only flags with which the text reads. If none does, it says what is next."""
    try:
        return _read(document, name)
    except QuestionError as question:
        working, obstacle = {}, question.cause
        for remedy, hints in question.remedies.items() if depth else ():
            try:
                results = _asking_what_works(document.given(hints), name, depth - 1)
                if _lacks_stages(document, results):
                    raise document.error(f"It holds one stage. {ONE_STAGE}")
                working[remedy] = hints
            except QuestionError:
                working[remedy] = hints
            except PatchcostError as error:
                obstacle = obstacle if question.has_own_remedy else error
        raise QuestionError(question.cause, working) if working else obstacle from None


def _read(document: Document, name: str) -> list[Result]:
    results = [guarded(result) for result in _by_stage(document, name)]
    usable = [result for result in results if result.measurements or result.cpu_times]
    empty = [result for result in results if not (result.measurements or result.cpu_times)]
    if not usable:
        reasons = dict.fromkeys(warning for result in empty for warning in result.warnings)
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
    if name in _FREE_FORM and not document.hints.columns:
        staging.check_plausible(document, usable)
    return usable


def _by_stage(document: Document, name: str) -> list[Result]:
    reader = importer(name)

    def read_part(part: Document) -> list[Result]:
        return [replace(r, reading=r.reading or name) for r in reader.read(part)]

    def read_if_recognised(part: Document) -> list[Result]:
        return read_part(part) if reader.recognises(part) else []

    if name not in (*_SHORT_REPORTS, *_FREE_FORM) or document.text.lstrip()[:1] in ("{", "<", ""):
        return read_part(document)
    halves = sections.side_by_side(document, needs_captions=name in _FREE_FORM)
    if staged := staging.of_sections(halves, read_if_recognised, "side by side"):
        return staged
    whole = read_part(document)
    # UnixBench and tables find the captions that name stages by themselves.
    finders = [] if name in ("unixbench", "table") else [sections.under_stage_names]
    if _lacks_stages(document, whole) and name != "unixbench":
        finders = [sections.under_stage_names, sections.under_any_captions]
    # One stage's figures may lack what showed the decimal mark of the whole.
    marked = [document.given(document.hints.with_decimal(mark)) for mark in ("point", "comma")]
    for find, text in product(finders, [document, *(marked if name == _ANY_PROGRAM else ())]):
        with suppress(PatchcostError):
            staged = staging.of_sections(find(text), read_if_recognised, "under captions")
            # A line that only looks like a caption cuts a report in two, which loses figures.
            if staged and _figures(staged) == _figures(whole):
                return staging.tidied(staged) if name == _ANY_PROGRAM else staged
    return (staging.of_labels(whole) if _lacks_stages(document, whole) else []) or whole


def _figures(results: Iterable[Result]) -> list[float]:
    measurements = (timed for result in results for timed in result.measurements)
    return sorted(sample for timed in measurements for sample in timed.samples or [timed.value])


def _unread(
    document: Document, name: str, results: Sequence[Result], of_others: bool
) -> Iterator[Doubt]:
    """Names the lines that hold a result of this tool or another, and gave no figure."""
    pattern = getattr(importer(name), "RESULT_LINE", None)
    # The lines of a run that failed were left out on purpose, and have their doubt.
    if pattern and not any(WHOLE_RUN in result.failed_tests for result in results):
        lines = (line.number for line in document.lines if pattern.search(line.text[:1000]))
        yield from unread_lines(set(lines) - document.lines_read)
    if not of_others or name not in _OFTEN_PASTED_TOGETHER or len(document.text) > _LONGEST_PASTE:
        return
    for other in _OFTEN_PASTED_TOGETHER:
        with suppress(PatchcostError):
            if other != name and importer(other).recognises(document) and _read(document, other):
                yield left_out(
                    f"It also holds output of {other}, which was not read. To read that in place "
                    f"of {name}, add --input-format {other}."
                )
