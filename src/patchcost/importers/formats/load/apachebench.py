"""Reads ApacheBench's report, and the finer percentiles of its -e file if that follows."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats import rows
from patchcost.importers.formats.load.failures import Work
from patchcost.importers.formats.load.runs import Runs
from patchcost.importers.result import Result
from patchcost.importers.scanner import DECIMAL, Part, Report, all_of, fields
from patchcost.model.run import Parameters

RESULT_LINE = re.compile("Requests per second:")
_LINES = fields(
    r"This is (?P<banner>ApacheBench)",
    r"Document Path: (?P<path>\S{1,2000})",
    r"Concurrency Level: (?P<clients>\d{1,9})",
    r"Complete requests: (?P<requests>\d{1,18})",
    r"Document Length: (?P<first_length>\d{1,18}) bytes",
    r"Total transferred: (?P<bytes>\d{1,18}) bytes",
    r"HTML transferred: (?P<page_bytes>\d{1,18}) bytes",
    r"Write errors: (?P<write>\d{1,18})",
    r"\(Connect: (?P<connect>\d{1,18}), (?:Receive: (?P<receive>\d{1,18}), )?"
    r"Length: (?P<length>\d{1,18}), Exceptions: (?P<exceptions>\d{1,18})",
    r"Non-2xx responses: (?P<refused>\d{1,18})",
    r"Keep-Alive requests: (?P<kept>\d{1,18})",
    rf"Requests per second: (?P<rate>{DECIMAL}) \[#/sec",
    rf"Time per request: (?P<mean>{DECIMAL}) \[ms] \(mean\)",
    r"50% (?P<p50>\d{1,9})$",
    r"99% (?P<p99>\d{1,9})\n",
    r"50,(?P<fine_p50>\d{1,9}\.\d{3})$",
    r"99,(?P<fine_p99>\d{1,9}\.\d{3})$",
)
# The report's percentiles are whole milliseconds. Below this, rounding would pass for a change.
_LEAST_WHOLE_MILLISECONDS = 20
recognises = all_of("Requests per second:", "[#/sec]")


def read(document: Document) -> Iterable[Result]:
    reports = Part.whole(document).reports(_LINES, opening="banner")
    several_paths = len({report.fields.get("path") for report in reports} - {None}) > 1
    runs = Runs("apachebench", document)
    for report in reports:
        if "rate" not in report.fields:
            runs.findings.append(report.part.fault())
            continue
        latencies = {
            rows.MEAN: report.number("mean"),
            rows.MEDIAN: _percentile(report, "p50"),
            rows.TAIL: _percentile(report, "p99"),
        }
        settings: Parameters = report.settings("clients", *(["path"] if several_paths else []))
        if "kept" in report.fields:
            settings["keep_alive"] = "on"
        rate = report.number("rate")
        figures = rows.served("apachebench", settings, rate, rows.REQUESTS, latencies)
        runs.add(figures, _work(report))
    return runs.results()


def _work(report: Report) -> Work:
    """ab's rate includes every failure. It may count one request under several kinds of them."""
    requests = report.number("requests")
    broken = max(map(report.number, ("connect", "receive", "exceptions", "write")))
    refused, lost = report.number("refused"), _lost_pages(report)
    failed = min(requests, max(broken + refused, lost, _unanswered(report)))
    work = Work(requests - failed, failed, failed)
    if failed > broken + refused:
        return work._replace(advice="Their pages were empty or far shorter than the others.")
    return work


def _unanswered(report: Report) -> float:
    """With -l, or if every reply is empty, only too few bytes of headers show the failures."""
    if not {"bytes", "page_bytes"} <= report.fields.keys():
        return 0.0
    most_replies = (report.number("bytes") - report.number("page_bytes")) // len("HTTP/1.0 200\n\n")
    return max(0.0, report.number("requests") - most_replies)


def _lost_pages(report: Report) -> float:
    """ab reports a dropped connection only as a page whose length differs from that of the first.

    Dynamic pages differ too, so the loss is judged by the bytes that are missing.
    """
    odd, first_length = report.number("length"), report.number("first_length")
    like_first = report.number("requests") - odd
    if not odd or not {"first_length", "page_bytes"} <= report.fields.keys():
        return odd
    if report.number("refused") >= like_first:  # The first page may be that of an error.
        return 0.0
    odd_length = (report.number("page_bytes") - like_first * first_length) / odd
    if odd_length > 2 * first_length:  # The first page is the one that was lost.
        return like_first
    return odd * max(0.0, 1 - odd_length / first_length) if first_length else odd


def _percentile(report: Report, name: str) -> float:
    whole = report.number(name)
    return report.number(f"fine_{name}") or (whole if whole >= _LEAST_WHOLE_MILLISECONDS else 0.0)
