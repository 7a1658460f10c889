"""Reads wrk, and wrk2, which holds its rate steady."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats import fields, repeats
from patchcost.importers.formats.fields import DECIMAL
from patchcost.importers.formats.load import rows
from patchcost.importers.result import Result
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import WHOLE_RUN, Measurement, Parameters

_MILLISECONDS = {"us": 1e-3, "ms": 1.0, "s": 1e3, "m": 6e4}
_LATE = "Some requests outlasted wrk's --timeout. Its latencies omit them."
_TIME = rf"{DECIMAL}(?:us|ms|s|m)\b"
_LINES = fields.pattern(
    r"Running \w{1,9} test @ (?P<url>\S{1,2000})",
    r"\d{1,9} threads and (?P<clients>\d{1,9}) connections",
    rf"Latency (?P<mean>{_TIME})",
    r"Latency Distribution \(HdrHistogram - (?:(?P<held>Recorded)|(?P<uncorrected>Uncorrected))",
    rf"50(?:\.000)?% (?P<p50>{_TIME})",
    rf"99(?:\.000)?% (?P<p99>{_TIME})",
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
    reports = list(fields.reports(document, _LINES, opening="url"))
    # Two stages may well have two addresses, but several paths in one file are several tests.
    paths = [re.sub(r"^\w+://[^/]*/?", "/", report.fields.get("url", "")) for report in reports]
    measured: list[Measurement] = []
    doubts, failed = [], []
    for report, path in zip(reports, paths, strict=True):
        if "uncorrected" in report.fields:
            raise document.error("It has two sets of latencies. Run wrk2 without -U.", report.line)
        if "rate" not in report.fields:
            doubts.append(report.cut_off)
            continue
        broken = sum(map(int, re.findall(r"\d+", report.fields.get("socket", ""))))
        errors, requests = report.number("refused") + broken, report.number("requests") + broken
        if errors:
            doubts.append(rows.errors_warning("wrk", errors, requests))
        if not rows.mostly_served(errors, requests):
            failed.append(WHOLE_RUN)
            continue
        if report.number("late"):
            doubts.append(
                Doubt(
                    DoubtKind.FAILED_WORK,
                    _LATE,
                )
            )
        names = {rows.MEAN: "mean", rows.MEDIAN: "p50", rows.TAIL: "p99"}
        latencies = {metric: _time(report.fields.get(name)) for metric, name in names.items()}
        page: Parameters = {"path": path} if len(set(paths) - {""}) > 1 else {}
        settings, rate = report.settings("clients") | page, report.number("rate")
        held = "held" in report.fields
        measured += rows.served("wrk", settings, rate, rows.REQUESTS, latencies, held=held)
    return repeats.as_runs(measured, doubts=doubts, failed_tests=failed)


def _time(text: str | None) -> float:
    if not text:
        return 0.0
    number = text.rstrip("ums")
    return float(number) * _MILLISECONDS[text.removeprefix(number)]
