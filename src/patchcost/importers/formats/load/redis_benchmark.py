"""Reads redis-benchmark and valkey-benchmark: the full report, -q and --csv.

Only the full report names the clients and the payload, so no form takes them as parameters, and
all three forms compare with each other. A file that varies them keeps them.
"""

import math
import re
from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from patchcost.importers.document import Document
from patchcost.importers.formats import rows
from patchcost.importers.formats.load import pacing
from patchcost.importers.formats.load.failures import Work
from patchcost.importers.formats.load.runs import Runs
from patchcost.importers.result import Result, left_out
from patchcost.importers.scanner import DECIMAL, Part, fields
from patchcost.importers.text import delimited
from patchcost.model.run import Parameters

RESULT_LINE = re.compile(r"(?:\d\S*|:) +requests per second")
_RATE = rf"(?:{DECIMAL}|inf)"
_QUIET = re.compile(
    rf"^[ \t]*(?!throughput summary)(\S.{{0,200}}?):[ \t]+({_RATE}) requests per second"
    rf"(?:, p50=({DECIMAL}) msec)?",
    re.MULTILINE,
)
_TITLE = re.compile(r"====== (.{1,200}?) ======")
_LINES = fields(
    r"(?:.{0,2000}?[^=\n])?====== (?P<title>.{1,200}?) ======",
    rf"\d{{1,18}} requests completed in (?P<seconds>{DECIMAL}) seconds",
    r"(?P<clients>\d{1,9}) parallel clients",
    r"multi-thread: (?P<threads>yes)",
    r"(?P<payload>\d{1,12}) bytes payload",
    rf"(?:throughput summary: )?(?P<rate>{_RATE}) requests per second",
    r"avg min p50 p95 p99 max\s+"
    rf"(?P<mean>{DECIMAL}) {DECIMAL} (?P<p50>{DECIMAL}) {DECIMAL} (?P<p99>{DECIMAL}) \d",
)
_CSV_HEADER = re.compile(
    r'(?mi)^[ "]*test[ "]*[,;\t][ "]*rps[ "]*(?:[,;\t]|$)|'
    + delimited.with_columns("avg_latency_ms|p95_latency_ms", "min_latency_ms|max_latency_ms")
)
# Before 6.2 the CSV has no header, so only the names of the built-in tests give it away.
_BARE_CSV = re.compile(
    rf'^"(?:PING_\w+|[SG]ET|INCR|[LR]PUSH|[LR]POP|SADD|HSET|SPOP)","{DECIMAL}"$', re.MULTILINE
)
_ERROR = re.compile(r"Error from server(?: \S{1,300})?: (.{1,200})")
_STEP_MILLISECONDS, _MOST_STEPS, _MOST_LATE_MILLISECONDS = 250, 20, 5
_FEWEST_ROUNDED_RATES = 3
_COLUMNS = {"avg_latency_ms": rows.MEAN, "p50_latency_ms": rows.MEDIAN, "p99_latency_ms": rows.TAIL}
_CSV_NAMES = ("test", "rps", *_COLUMNS, "min_latency_ms", "p95_latency_ms", "max_latency_ms")


class _Test(Struct):
    title: str
    rate: float
    milliseconds: dict[str, float] = field(default_factory=dict)
    settings: Parameters = field(default_factory=dict)
    has_threads: bool = False


def recognises(document: Document) -> bool:
    text = document.text
    if " requests per second" in text:
        quiet = any(_is_command(match[1]) or match[3] for match in _QUIET.finditer(text))
        if quiet or _TITLE.search(text) or "throughput summary:" in text:
            return True
    return bool(_CSV_HEADER.search(text, 0, 4096) or _BARE_CSV.search(text, 0, 4096))


def _is_command(title: str) -> bool:
    """Tells `SET: 5 requests per second` from a person's `Before: 5 requests per second`."""
    names = r"(?i)PING|[MH]?[SG]ET|INCR|[LR]PUSH|[LR]POP|[SZX]ADD|SPOP|ZPOPMIN|LRANGE|script|eval"
    return bool(re.match(names, title))


def read(document: Document) -> Iterable[Result]:
    whole = Part.whole(document)
    tests = [
        _Test(match[1], whole.printed(match, 2), {rows.MEDIAN: float(match[3] or 0)})
        for match in whole.matches(_QUIET)
    ]
    runs = Runs("redis-benchmark", document)
    tests += _from_csv(document, runs)
    for report in whole.reports(_LINES, opening="title"):
        if "rate" not in report.fields:
            runs.findings.append(report.part.fault())
            continue
        names = {rows.MEAN: "mean", rows.MEDIAN: "p50", rows.TAIL: "p99"}
        latencies = {metric: report.number(name) for metric, name in names.items()}
        title, settings = report.fields.get("title", ""), report.settings("clients", "payload")
        has_threads = "threads" in report.fields
        tests.append(_Test(title, report.number("rate"), latencies, settings, has_threads))
    varied = len({str(test.settings) for test in tests if test.settings}) > 1
    # Version 7 stops at an error. Earlier ones count it as served, and print one a second with -e.
    error = _ERROR.search(document.text)
    work = Work(0, 1, advice=f"The server answered: {error[1]}") if error else None
    is_rounded = _are_rounded([test.rate for test in tests])
    for test in tests:
        settings = test.settings if varied else {}
        name = _name(test.title)
        figures = rows.served(name, settings, test.rate, rows.REQUESTS, test.milliseconds)
        runs.add(figures, work, pacing.ROUNDED if test.has_threads or is_rounded else "")
    return runs.results()


def _are_rounded(rates: list[float]) -> bool:
    """-q and --csv do not name threads. Several rates show them, if one count of requests gives
    each rate in a time just after a step of the timer."""
    if not len(rates) >= _FEWEST_ROUNDED_RATES or not all(0 < rate < 1e9 for rate in rates):
        return False
    counts = _round_counts(rates[0])
    for rate in rates[1:]:
        if not (counts := counts & _round_counts(rate)):
            return False
    # A whole rate is likelier to have been typed than measured.
    return not all(rate.is_integer() for rate in rates)


def _round_counts(rate: float) -> set[float]:
    counts = (
        rate * (step * _STEP_MILLISECONDS + late) / 1000
        for step in range(1, _MOST_STEPS + 1)
        for late in range(_MOST_LATE_MILLISECONDS + 1)
    )
    rounded = ((float(f"{count:.2g}"), count) for count in counts)
    return {whole for whole, count in rounded if math.isclose(whole, count, rel_tol=1e-6)}


def _name(title: str) -> str:
    if "needed to benchmark" in title:
        return "redis-lpush-for-lrange"
    # The remark in brackets changes between versions: first 450 elements became first 500.
    words = re.sub(r" \((?:first \d+ elements|\d+ keys)\)", "", title).lower().split()
    return "-".join(["redis", *words])


def _from_csv(document: Document, runs: Runs) -> Iterator[_Test]:
    for line, record in delimited.records(document, _CSV_HEADER):
        others = sorted(record.keys() - {*_CSV_NAMES, ""})
        if not record.keys() >= set(_CSV_NAMES if others else ("test", "rps")):
            raise document.error(
                f"Its header is not that of redis-benchmark, which has {', '.join(_CSV_NAMES)}. "
                "Restore those names, or add --input-format table."
            )
        runs.findings += (
            left_out(f"The column {name} was not read. To use it, add --input-format table.")
            for name in others
        )
        cells = (record.get(name, "0") for name in ("rps", *_COLUMNS))
        rate, *latencies = delimited.values(document, cells, line)
        yield _Test(record["test"], rate, dict(zip(_COLUMNS.values(), latencies, strict=True)))
    if _BARE_CSV.search(document.text):
        for title, text in re.findall(rf'(?m)^"(.*)","({_RATE})"$', document.text):
            yield _Test(title, float(text))
