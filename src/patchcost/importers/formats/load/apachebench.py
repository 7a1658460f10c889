"""Reads ApacheBench's report, and the finer percentiles of its -e file if that follows."""

from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats import fields, repeats
from patchcost.importers.formats.fields import DECIMAL
from patchcost.importers.formats.load import rows
from patchcost.importers.result import Result, unsure
from patchcost.model.run import WHOLE_RUN, Measurement, Parameters

_LINES = fields.pattern(
    r"This is (?P<banner>ApacheBench)",
    r"Document Path: (?P<path>\S{1,2000})",
    r"Concurrency Level: (?P<clients>\d{1,9})",
    r"Complete requests: (?P<requests>\d{1,18})",
    # ab also counts a page whose length differs from the first as failed, which dynamic ones do.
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


def recognises(document: Document) -> bool:
    return "Requests per second:" in document.text and "[#/sec]" in document.text


def read(document: Document) -> Iterable[Result]:
    reports = list(fields.reports(document, _LINES, opening="banner"))
    several_paths = len({report.fields.get("path") for report in reports} - {None}) > 1
    measured: list[Measurement] = []
    doubts, failed = [], []
    for report in reports:
        if "rate" not in report.fields:
            doubts.append(report.cut_off)
            continue
        errors = sum(map(report.number, ("connect", "receive", "exceptions", "refused")))
        if errors:
            doubts.append(rows.errors_warning("ab", errors, report.number("requests")))
        if not rows.mostly_served(errors, report.number("requests")):
            failed.append(WHOLE_RUN)
            continue
        if report.number("length"):
            doubts.append(
                unsure(
                    "ab got pages of several lengths. If the page is dynamic, add -l; if not, the "
                    "server cut some short."
                )
            )
        latencies = {
            rows.MEAN: report.number("mean"),
            rows.MEDIAN: _percentile(report, "p50"),
            rows.TAIL: _percentile(report, "p99"),
        }
        settings: Parameters = report.settings("clients", *(["path"] if several_paths else []))
        if "kept" in report.fields:
            settings["keep_alive"] = "on"
        rate = report.number("rate")
        measured += rows.served("apachebench", settings, rate, rows.REQUESTS, latencies)
    return repeats.as_runs(measured, doubts=doubts, failed_tests=failed)


def _percentile(report: fields.Report, name: str) -> float:
    whole = report.number(name)
    return report.number(f"fine_{name}") or (whole if whole >= _LEAST_WHOLE_MILLISECONDS else 0.0)
