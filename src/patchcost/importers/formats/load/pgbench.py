"""Reads pgbench's report, and the percentiles of its --log if that follows the report."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats import rows
from patchcost.importers.formats.load import pacing
from patchcost.importers.formats.load.failures import Work
from patchcost.importers.formats.load.runs import Runs
from patchcost.importers.result import Result, remark
from patchcost.importers.scanner import DECIMAL, Part, Report, fields
from patchcost.model.facts import TOOL

RESULT_LINE = re.compile(r"^[\s|]*tps = ")
_FIGURE = fields(rf"tps = {DECIMAL}\s+\((?:in|ex|with)", rf"latency average = {DECIMAL} ms")
_LINES = fields(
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
    # Before version 14, pgbench prints two rates. The one that excludes connecting matches the rate
    # of later versions.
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
    whole = Part.whole(document)
    whole.refuse(
        _ABORTED, "A client of pgbench aborted. Repeat that run, or delete it from the file."
    )
    reports = whole.reports(_LINES, opening="version")
    runs, version = Runs("pgbench", document), ""
    # A paste may keep only the latencies. If another run has a rate, one without is cut off.
    has_rates = any(map(_rate, reports))
    if not has_rates:
        runs.findings.append(remark(_NO_RATE))
    for report in reports:
        version = report.fields.get("version", version)
        rate = _rate(report)
        ended = sum(map(report.number, ("done", "failed", "skipped")))
        if not (rate if has_rates else report.number("latency")) or ended < report.number("asked"):
            runs.findings.append(report.part.fault())
            continue
        latencies = {rows.MEAN: report.number("latency")} | _percentiles(report)
        settings = report.settings("clients", "scale", "mode")
        if settings.get("mode") == "simple":
            del settings["mode"]
        test = _test(report.fields.get("script", ""))
        # pgbench leaves both failed and skipped transactions out of its rate.
        work = Work(report.number("done"), report.number("failed") + report.number("skipped"))
        figures = rows.served(test, settings, rate, "tps", latencies)
        runs.add(figures, work, pacing.HELD if "held" in report.fields else "")
    return runs.results({f"{TOOL}pgbench": version})


def _rate(report: Report) -> float | None:
    return report.number("net") or report.number("gross") or None


def _test(script: str) -> str:
    for words, name in _BUILT_IN.items():
        if script.lower().removeprefix("<builtin: ").startswith(words.lower()):
            return f"pgbench-{name}"
    own = re.split(r"[/\\]", script)[-1].removesuffix(".sql")
    return "-".join(["pgbench", *own.split()])


def _percentiles(report: Report) -> dict[str, float]:
    """Those of the log that follows the report."""
    milliseconds = [int(match[1]) / 1000 for match in report.part.matches(_LOGGED)]
    if len(milliseconds) < _FEWEST_FOR_A_TAIL:
        return {}
    ordered, last = sorted(milliseconds), len(milliseconds) - 1
    return {rows.MEDIAN: ordered[round(0.5 * last)], rows.TAIL: ordered[round(0.99 * last)]}
