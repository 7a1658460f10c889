"""Reads sysbench 0.4 to 1.1: its cpu, memory, fileio, mutex, threads and database tests."""

import re
from collections.abc import Iterable, Sequence

from patchcost.importers.document import Document
from patchcost.importers.formats import rows
from patchcost.importers.formats.load import pacing
from patchcost.importers.formats.load.failures import Work
from patchcost.importers.formats.load.runs import Runs
from patchcost.importers.formats.rows import facts, known, size
from patchcost.importers.result import Result
from patchcost.importers.scanner import PRINTED, Part, printed
from patchcost.model.run import Kind, Measurement, Parameters

RESULT_LINE = re.compile(r"^\s*(?:events per second|Total operations|transactions):")
_NUMBER = f"({PRINTED})"
_START = re.compile(r"^[ \t]*Number of threads: *(\d{1,9})", re.MULTILINE)
_VERSION = re.compile(r"^[ \t]*sysbench (\d[\w.-]{0,30})", re.MULTILINE)
_EVENTS = rf"total number of events:\s+{_NUMBER}"
# The fileio test of 1.1 prints its requests in place of the events.
_TOTALS = r"number of events|fsync: IOPS="
_EVENT_RATE = rf"(?:events per second|events/s \(eps\)):\s+{_NUMBER}"
_OPERATION_RATE = rf"(?:transactions|Total operations):\s+\d+\s+\( *{_NUMBER} per"
_LABEL = re.compile(r"^[ \t]*([A-Za-z][A-Za-z ()/]{0,40}):[ \t]+\d", re.MULTILINE)
# sysbench's K and M are powers of 1024, with or without the i.
_BLOCK = re.compile(rf"block size:? {_NUMBER}([KMG]?)", re.IGNORECASE)
_TESTS = {"mutex": "mutex", "thread": "threads", "CPU": "cpu", "File": "fileio"}
_FILE_MODES = {"r/w": "mixed", "rewrite": "rewrite", "write": "write", "read": "read"}


def recognises(document: Document) -> bool:
    text = document.text
    if "total number of events:" in text or ("sysbench " in text and _START.search(text)):
        return True
    return " per sec" in text and bool(_rate(Part.whole(document)))


def read(document: Document) -> Iterable[Result]:
    whole = Part.whole(document)
    opened = whole.split(_START)
    runs = Runs("sysbench", document)
    # Without opening lines, a run starts at a label that the last run has already.
    for run in opened or [report.part for report in whole.reports(_LABEL)]:
        has_its_end = any(end.search("percentile|Threads fairness") for end in run.split(_TOTALS))
        if fatal := run.word(r"FATAL: (.{1,200})"):
            runs.findings.append(run.fault(f"failed: {fatal}"))
        elif not (has_its_end or (not opened and _rate(run))):
            runs.findings.append(run.fault("is cut off"))
        elif run.text.count("total number of events:") > 1:
            raise run.error("Several runs follow, with no Number of threads line each.")
        else:
            is_held = "Target transaction rate:" in run.text
            runs.add(_rows(run, is_held), _work(run), pacing.HELD if is_held else "")
    return runs.results(facts("sysbench", whole.word(_VERSION)))


def _work(run: Part) -> Work:
    """After an error that it ignores, sysbench tries again, and counts the transaction once."""
    errors = run.value(rf"(?:ignored errors|deadlocks):\s+{_NUMBER}")
    done = run.value(rf"transactions:\s+{_NUMBER}") or run.value(_EVENTS)
    return Work(done, errors, advice="sysbench ignored these errors. Check the server's log.")


def _rate(run: Part) -> float:
    return run.value(_EVENT_RATE) or run.value(_OPERATION_RATE)


def _identify(run: Part) -> tuple[str, Parameters]:
    """Version 1 does not print the test's name, so it is told from the rest."""
    stated = run.search(_BLOCK)
    block = known(block=stated and size(printed(stated[1]), stated[2]))
    if primes := run.value(rf"(?:Prime numbers limit|checked in CPU test): {_NUMBER}"):
        return "cpu", {"primes": int(primes)}
    if operation := run.search(r"operation(?:s type)?: (read|write|none)"):
        return f"memory-{operation[1]}", block
    if mode := run.search(r"Doing (random|sequential) (r/w|rewrite|write|read)"):
        return f"fileio-{mode[1]}-{_FILE_MODES[mode[2]]}", block
    if transactions := run.value(rf"transactions:\s+{_NUMBER}"):
        reads, writes = (run.value(rf"\b{verb}:\s+{_NUMBER}") for verb in ("read", "write"))
        if reads and not writes:
            return "oltp-" + ("point-select" if reads < 2 * transactions else "read-only"), {}
        return "oltp-read-write" if reads else "oltp-write-only" if writes else "oltp", {}
    if named := run.search(r"Doing (mutex|thread)|(CPU) speed:|(File) operations:"):
        return _TESTS[named[1] or named[2] or named[3]], {}
    # The mutex test makes one event in each thread.
    events, threads = run.value(_EVENTS), run.value(rf"of threads: *{_NUMBER}")
    return "mutex" if events and events == threads else "", {}


def _rows(run: Part, is_held: bool) -> Sequence[Measurement]:
    name, settings = _identify(run)
    settings |= known(threads=run.integer(_START))
    kind: Kind = "application" if name.startswith("oltp") else "synthetic"
    seconds = run.value(rf"(?:total time|time elapsed):\s+{_NUMBER}s")
    rate = _rate(run)
    rate = rate or sum(run.value(rf"{op}: +IOPS={_NUMBER}") for op in ("read", "write", "fsync"))
    if name == "mutex":
        figures = [("time", seconds, "s")]
    else:
        rate = rate or (run.value(_EVENTS) / seconds if seconds else 0)
        figures = [("rate", rate, "transactions/s" if kind == "application" else "events/s")]
    views = [
        ("queries", run.value(rf"queries:\s+\d+\s+\({_NUMBER} per"), "queries/s"),
        ("bandwidth", run.value(rf"transferred \({_NUMBER} Mi?B/sec"), "MiB/s"),
        ("read-bandwidth", run.value(rf"read(?:, MiB/s:|: +IOPS=\S+)\s+{_NUMBER}"), "MiB/s"),
        ("write-bandwidth", run.value(rf"writ(?:ten, MiB/s:|e: +IOPS=\S+)\s+{_NUMBER}"), "MiB/s"),
    ]
    latencies = [("latency", run.value(rf"avg:\s+{_NUMBER}"))]
    if tail := run.search(rf"\b(\d{{1,3}})(?:th)? percentile:\s+{_NUMBER}"):
        latencies.append((f"latency-p{tail[1]}", printed(tail[2])))
    # Latencies are printed to 0.01 ms, so below 1 ms rounding would pass for a change.
    views += [(metric, value, "ms") for metric, value in latencies if value >= 1]
    total, events = run.value(rf"sum:\s+{_NUMBER}"), run.value(_EVENTS)
    if is_held and total >= 1 and events:  # Their sum gives the mean with enough digits.
        views = [view for view in views if view[0] != "latency"]
        views.append(("latency", total / events, "ms"))
    figures += [view for view in views if view[1]]
    return rows.views(f"sysbench-{name}".rstrip("-"), settings, figures, kind)
