"""Reads wrk, and wrk2, which holds its rate steady."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats import rows
from patchcost.importers.formats.load import pacing
from patchcost.importers.formats.load.failures import Work
from patchcost.importers.formats.load.runs import Runs
from patchcost.importers.result import Result
from patchcost.importers.scanner import DECIMAL, Part, Report, fields
from patchcost.model.run import Parameters

_MILLISECONDS = {"us": 1e-3, "ms": 1.0, "s": 1e3, "m": 6e4}
RESULT_LINE = re.compile("Requests/sec:")
_TIME = rf"{DECIMAL}(?:us|ms|s|m)\b"
_LINES = fields(
    r"Running \w{1,9} test @ (?P<url>\S{1,2000})",
    r"\d{1,9} threads and (?P<clients>\d{1,9}) connections",
    rf"Latency (?P<mean>{_TIME})",
    r"Latency Distribution \(HdrHistogram - (?:(?P<held>Recorded)|(?P<uncorrected>Uncorrected))",
    rf"50(?:\.000)?% (?P<p50>{_TIME})",
    rf"99(?:\.000)?% (?P<p99>{_TIME})",
    # wrk2 samples its rate only after it has calibrated for 10 s, and prints NaN if it ends sooner.
    r"Req/Sec (?P<uncalibrated>-?nan)",
    r"(?P<requests>\d{1,18}) requests in \d",
    r"Socket errors: (?P<socket>connect \d{1,18}, read \d{1,18}, write \d{1,18}), "
    r"timeout (?P<late>\d{1,18})",
    r"Non-2xx or 3xx responses: (?P<refused>\d{1,18})",
    r"Requests/sec: *(?P<rate>\d{1,20}\.\d\d)\b",
)


def recognises(document: Document) -> bool:
    text = document.text
    return "Requests/sec:" in text and ("Transfer/sec:" in text or "Req/Sec" in text)


def read(document: Document) -> Iterable[Result]:
    reports = Part.whole(document).reports(_LINES, opening="url")
    # Two stages may well have two addresses, but several paths in one file are several tests.
    paths = [re.sub(r"^\w+://[^/]*/?", "/", report.fields.get("url", "")) for report in reports]
    is_calibrated = "Thread calibration:" in document.text  # Only wrk2 prints this.
    runs = Runs("wrk", document)
    for report, path in zip(reports, paths, strict=True):
        if "uncorrected" in report.fields:
            raise report.part.error("It has two sets of latencies. Run wrk2 without -U.")
        if "rate" not in report.fields:
            runs.findings.append(report.part.fault())
            continue
        names = {rows.MEAN: "mean", rows.MEDIAN: "p50", rows.TAIL: "p99"}
        latencies = {metric: _time(report.fields.get(name)) for metric, name in names.items()}
        page: Parameters = {"path": path} if len(set(paths) - {""}) > 1 else {}
        settings, rate = report.settings("clients") | page, report.number("rate")
        is_held = bool(report.fields.keys() & {"held", "uncalibrated"}) or is_calibrated
        figures = rows.served("wrk", settings, rate, rows.REQUESTS, latencies)
        runs.add(figures, _work(report), pacing.HELD if is_held else "")
    return runs.results()


def _work(report: Report) -> Work:
    """A request that outlasts wrk's timeout is in its rate, but is missing from its latencies."""
    broken = sum(map(int, re.findall(r"\d+", report.fields.get("socket", ""))))
    refused, late = report.number("refused"), report.number("late")
    succeeded = report.number("requests") - refused
    if late > refused + broken:
        advice = "They outlasted wrk's timeout, which --timeout raises."
        return Work(succeeded, refused + broken + late, refused, advice)
    return Work(succeeded, refused + broken + late, refused)


def _time(text: str | None) -> float:
    if not text:
        return 0.0
    number = text.rstrip("ums")
    return float(number) * _MILLISECONDS[text.removeprefix(number)]
