"""Reads pgbench's report, and the percentiles of its --log if that follows the report."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats import fields
from patchcost.importers.formats.fields import DECIMAL
from patchcost.importers.formats.load import pacing, rows
from patchcost.importers.formats.load.failures import Work
from patchcost.importers.formats.load.runs import Runs
from patchcost.importers.result import Result, remark
from patchcost.model.facts import TOOL

_FIGURE = fields.pattern(rf"tps = {DECIMAL}\s+\((?:in|ex|with)", rf"latency average = {DECIMAL} ms")
_LINES = fields.pattern(
    r"pgbench \((?:PostgreSQL\) )?(?P<version>\d[\w.]{0,20})",
    r"transaction type: (?P<script>.{1,200})",
    r"scaling factor: (?P<scale>\d{1,9})",
    r"query mode: (?P<mode>\w{1,20})",
    r"number of clients: (?P<clients>\d{1,9})",
    r"number of transactions actually processed: (?P<done>\d{1,18})(?:/(?P<asked>\d{1,18}))?",
    r"number of failed transactions: (?P<failed>\d{1,18})",
    r"number of transactions skipped: (?P<skipped>\d{1,18})",
    rf"latency average(?: =|:) (?P<latency>{DECIMAL}) ms",
    r"(?P<held>rate limit schedule lag)",
    # Before version 14 there are two rates. The one without connecting is that of later versions.
    rf"tps = (?P<gross>{DECIMAL})\s+\(including",
    rf"tps = (?P<net>{DECIMAL})\s+\((?:excluding|without)",
)
_ABORTED = re.compile(r"Run was aborted|[Cc]lient \d+ (?:script \d+ )?aborted")
# Client, transaction, microseconds, script, and the time of day. An --aggregate-interval log
# starts with the time of day instead.
_LOGGED = re.compile(r"^\d{1,6} \d{1,12} (\d{1,12}) \d{1,3} \d{10} \d{1,6}(?: \d+)*$", re.MULTILINE)
_BUILT_IN = {"TPC-B": "tpcb-like", "select only": "select-only", "simple update": "simple-update"}
_FEWEST_FOR_A_TAIL = 100
_NO_RATE = "The lines of tps are missing, so the result is the mean latency."


def recognises(document: Document) -> bool:
    text = document.text
    return ("tps = " in text or "latency average" in text) and bool(_FIGURE.search(text))


def read(document: Document) -> Iterable[Result]:
    if aborted := _ABORTED.search(document.text):
        raise document.error(
            "A client of pgbench aborted, so the figures are those of part of the load. Run it "
            "again, or delete that run from the file.",
            document.line_at(aborted.start()),
        )
    reports = list(fields.reports(document, _LINES, opening="version"))
    logged = _logged_milliseconds(document, reports)
    runs, version = Runs("pgbench", document), ""
    # A paste may keep only the latencies. If another run has a rate, one without is cut off.
    has_rates = any(map(_rate, reports))
    if not has_rates:
        runs.doubts.append(remark(_NO_RATE))
    for report, milliseconds in zip(reports, logged, strict=True):
        version = report.fields.get("version", version)
        rate = _rate(report)
        ended = sum(map(report.number, ("done", "failed", "skipped")))
        if not (rate if has_rates else report.number("latency")) or ended < report.number("asked"):
            runs.doubts.append(report.cut_off)
            continue
        latencies = {rows.MEAN: report.number("latency")} | _percentiles(milliseconds)
        settings = report.settings("clients", "scale", "mode")
        if settings.get("mode") == "simple":
            del settings["mode"]
        test = _test(report.fields.get("script", ""))
        # pgbench leaves both failed and skipped transactions out of its rate.
        work = Work(report.number("done"), report.number("failed") + report.number("skipped"))
        figures = rows.served(test, settings, rate, "tps", latencies)
        runs.add(figures, work, pacing.HELD if "held" in report.fields else "")
    return runs.results({f"{TOOL}pgbench": version})


def _rate(report: fields.Report) -> float | None:
    return report.number("net") or report.number("gross") or None


def _test(script: str) -> str:
    for words, name in _BUILT_IN.items():
        if script.lower().removeprefix("<builtin: ").startswith(words.lower()):
            return f"pgbench-{name}"
    own = re.split(r"[/\\]", script)[-1].removesuffix(".sql")
    return "-".join(["pgbench", *own.split()])


def _logged_milliseconds(document: Document, reports: list[fields.Report]) -> list[list[float]]:
    """The latencies that follow each report, up to the next."""
    logs: list[list[float]] = [[] for _ in reports]
    position = 0
    for match in _LOGGED.finditer(document.text) if reports else ():
        line = document.line_at(match.start())
        while position + 1 < len(reports) and reports[position + 1].line <= line:
            position += 1
        logs[position].append(int(match[1]) / 1000)
    return logs


def _percentiles(milliseconds: list[float]) -> dict[str, float]:
    if len(milliseconds) < _FEWEST_FOR_A_TAIL:
        return {}
    ordered, last = sorted(milliseconds), len(milliseconds) - 1
    return {rows.MEDIAN: ordered[round(0.5 * last)], rows.TAIL: ordered[round(0.99 * last)]}
