"""Reads IOR's text (2.10 to 4) or JSON: the summary of each phase, or else its iterations."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct, field

from patchcost.importers.document import Document
from patchcost.importers.formats.rows import facts, figure, file_system, known, summary, wall_time
from patchcost.importers.result import Result, remark, unsure
from patchcost.importers.scanner import Part, any_of
from patchcost.importers.text.dates import ctime
from patchcost.importers.text.numbers import NUMBER
from patchcost.model.doubts import Doubt
from patchcost.model.facts import HOST, KERNEL
from patchcost.model.run import Measurement, Parameters

_BANNER = r"IOR-(\S+): MPI Coordinated Test"
_JSON = r'"(?:bwMeanMIB|bwMiB|transferSize)" ?:'
_OPTIONS = r"^[ \t]*(?:Options|Summary): *$"
_SUMMARY = r"Operation\s+Max ?\(MiB\)"
_ITERATIONS = r"^[ \t]*(access[ \t]+bw\(MiB/s\).*)"
_UNFINISHED = "IOR finished {} of {} {} iterations, so the value comes from those alone."
_SIZES = {"bytes": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}
recognises = any_of(_BANNER, _SUMMARY, _ITERATIONS, _JSON)


class _Phase(NamedTuple):
    best: float
    mean: float
    deviation: float
    operations: float | None = None


class _Summary(Struct, rename="camel"):
    operation: str
    transfer_size: int
    block_size: int
    repetitions: int
    best: float = field(name="bwMaxMIB")
    mean: float = field(name="bwMeanMIB")
    deviation: float = field(name="bwStdMIB")
    operations: float = field(name="OPsMean", default=0)
    position: int = field(name="TestID", default=0)
    api: str = field(name="API", default="")
    num_tasks: int = 0
    file_per_proc: object = False


def read(document: Document) -> Iterator[Result]:
    whole = Part.whole(document)
    if whole.search(_JSON):
        yield from map(_from_json, whole.runs(r'(?:"Version": ?"[^"]*",\s*)?"Began"'))
    else:
        yield from map(_from_text, whole.runs(_BANNER))


def _parameters(run: Part, test: Part, *, transfer: int | None, block: int | None) -> Parameters:
    """Reads the options of the text or of the JSON, which are much alike."""

    def option(name: str) -> str:
        return test.word(rf'^[ \t]*"?(?:{name})"?[ \t]*[:=][ \t]*"?([^"\n]*)').rstrip(", ")

    def count(name: str) -> int | None:
        digits = re.match(r"\d{1,9}", option(name).replace(",", ""))
        return int(digits[0]) if digits else None

    ranks = count("tasks|clients")
    per_node = test.integer(r"\((\d+) per node\)")
    access = f"{option('access')} {option('type')}"
    layout = "per-rank" if "file-per-process" in access else "shared" if "shared" in access else ""
    before = run._replace(end=test.start + 1)
    path = before.last(r'Path"? *: *"?([^"\n]*)')
    # The study's own wrapper names the file system's type, once, ahead of all runs.
    stated_type = before._replace(start=0).last(r"File System To Test: (\S+)")
    segments = count("segments") or test.integer(r"\((\d+) segments\)")
    return known(
        nodes=count("nodes") or (ranks and per_node and math.ceil(ranks / per_node)),
        ranks=ranks,
        api=re.split(r"[- ]", option("api"))[0].upper(),
        layout=layout + ("-collective" if "collective" in access else ""),
        order="random" if "random" in option("ordering in a file") else "",
        transfer=transfer,
        block=block,
        segments=segments != 1 and segments,
        file_system=stated_type[1]
        if stated_type
        else file_system(path[1] if path else option("test filename")),
    )


def _summarised(
    name: str, phase: _Phase, count: int, parameters: Parameters
) -> Iterator[Measurement]:
    test = f"ior-{name}"
    value = summary(phase.mean, phase.deviation, count, divided_by_count=True)
    yield figure(test, "bandwidth", parameters, value, "MiB/s")
    if count > 1:
        yield figure(test, "max-bandwidth", parameters, phase.best, "MiB/s", detail=True)
    if phase.operations:
        yield figure(test, "rate", parameters, phase.operations, "ops/s", detail=True)


def _result(run: Part, rows: list[Measurement], tests: int, doubts: list[Doubt]) -> Result:
    if not rows:
        return run.failed("stops before its first result")
    began = ctime(run.word(r'(?:Began|Run began)"? *:(.*)'))
    ended = ctime(run.word(r'(?:Finished|Run finished)"? *:(.*)'))
    # With a deadline, the wall time is the deadline's and not the file system's.
    has_deadline = run.search(r'(?:stonewallingTime"? *:|Using stonewalling =) *[1-9]')
    # A phase that failed ends early, so the run's time is not that of the work.
    if tests == 1 and not has_deadline and all(0 < row.value < math.inf for row in rows):
        phases = "+".join(dict.fromkeys(row.test.removeprefix("ior-") for row in rows))
        rows[:0] = wall_time("ior", rows[0].parameters | {"phases": phases}, began, ended)
    machine = run.word(r'Machine"? *: *"?([^"\n]*)').split()
    return Result(
        measurements=tuple(rows),
        environment=facts(
            "ior",
            run.word(_BANNER) or run.word(r'"Version": ?"([^"]*)'),
            **dict(zip((HOST, KERNEL), machine[1:], strict=False)),
        ),
        time=began or ended,
        doubts=tuple(doubts),
    )


def _from_text(run: Part) -> Result:
    measurements: list[Measurement] = []
    doubts: list[Doubt] = []
    tests = run.runs(_OPTIONS)
    for position, test in enumerate(tests):
        parameters = _parameters(
            run, test, transfer=_size(test, "xfersize"), block=_size(test, "blocksize")
        )
        planned = test.integer(r"repetitions *[:=] *(\S+)") or 1
        summaries = _summaries(run, test, position)
        for name in ("write", "read"):
            rows, phase = _iterations(test, name), summaries.get(name)
            if phase and math.isfinite(phase.mean) and not 0 < len(rows) < planned:
                measurements += _summarised(name, phase, planned, parameters)
            elif rows:
                measurements += _from_iterations(name, rows, parameters)
                if phase or len(rows) < planned:
                    doubts.append(unsure(_UNFINISHED.format(len(rows), planned, name)))
    return _result(run, measurements, len(tests), doubts)


def _size(test: Part, name: str) -> int | None:
    match = test.search(rf"{name} *[:=] *({NUMBER}) ({'|'.join(_SIZES)})")
    size = test.number(match) * _SIZES[match[2]] if match else math.nan
    return round(size) if math.isfinite(size) else None


def _summaries(run: Part, test: Part, position: int) -> dict[str, _Phase]:
    """From 3.0 on, one table at the end has the rows of all the tests of a script."""
    phases = {}
    for table in run.split(_SUMMARY):
        columns = table.text.partition("\n")[0].split()
        numbered = "Test#" in columns
        if not numbered and not test.start <= table.start < test.end:
            continue
        with_operations = bool(table.search(r"Max ?\(OPs\)"))
        # Mail wraps these long rows, so the figures may run over a line's end.
        figures = rf"((?:\s+{NUMBER}){{{8 if with_operations else 4}}})\s"
        for row in table.matches(rf"^[ \t]*(write|read){figures}(.*)"):
            words = row[0].split()
            if numbered and len(words) == len(columns):
                if words[columns.index("Test#")] != str(position):
                    continue
            elif numbered and position:
                continue
            best, _, mean, deviation, *more = table.numbers(row, 2)
            phases[row[1]] = _Phase(best, mean, deviation, more[2] if more else None)
    return phases


def _iterations(test: Part, name: str) -> list[dict[str, float]]:
    columns = test.word(_ITERATIONS).split()[1:]
    end = test.search(_SUMMARY)
    table = test._replace(end=end.start()) if end else test
    rows = table.matches(rf"^[ \t]*{name}((?:[ \t]+{NUMBER}){{{max(1, len(columns))}}})")
    return [dict(zip(columns, table.numbers(row), strict=True)) for row in rows if columns]


def _from_iterations(
    name: str, rows: list[dict[str, float]], parameters: Parameters
) -> Iterator[Measurement]:
    for column, metric, unit in (("bw(MiB/s)", "bandwidth", "MiB/s"), ("IOPS", "rate", "ops/s")):
        if samples := tuple(row[column] for row in rows if column in row):
            yield figure(f"ior-{name}", metric, parameters, samples, unit, detail=metric == "rate")


def _from_json(run: Part) -> Result:
    """Only the summary is parsed as JSON: with -v, IOR prints plain lines amid the rest."""
    document = run.document
    start = run.search(r'"summary": ?\[')
    rows = []
    if start:
        with suppress(ValueError, RecursionError):
            rows = json.JSONDecoder().raw_decode(run.text, start.end() - 1 - run.start)[0]
    if not rows:
        return run.failed("has no summary that is valid JSON")
    tests = run.split(r'"Options": ?\{')
    measurements: list[Measurement] = []
    for row in document.convert(rows, list[_Summary]):
        test = tests[row.position] if 0 <= row.position < len(tests) else run
        parameters = _parameters(run, test, transfer=row.transfer_size, block=row.block_size)
        if not tests:
            layout = "per-rank" if row.file_per_proc else "shared"
            parameters |= known(ranks=row.num_tasks, api=row.api.upper(), layout=layout)
        phase = _Phase(row.best, row.mean, row.deviation, row.operations)
        measurements += _summarised(row.operation, phase, row.repetitions, parameters)
    doubts = [remark("The file holds text besides IOR's JSON, so only its summary was read.")]
    with suppress(ValueError, RecursionError):
        json.loads("[" + re.sub(r"^\}\s*\{$", "},{", document.text, flags=re.MULTILINE) + "]")
        doubts = []
    return _result(run, measurements, max(1, len(tests)), doubts)
