"""Reads sysbench 0.4 to 1.1: its cpu, memory, fileio, mutex, threads and database tests."""

import re
from collections.abc import Iterable, Iterator

from patchcost.importers.document import Document
from patchcost.importers.formats import disks
from patchcost.importers.formats.load import pacing
from patchcost.importers.formats.load.failures import Work
from patchcost.importers.formats.load.runs import Runs
from patchcost.importers.formats.rows import figure
from patchcost.importers.result import Result, failure
from patchcost.model.facts import TOOL
from patchcost.model.run import Kind, Measurement, Parameters

_NUMBER = r"(\d{1,20}(?:[.,]\d{1,9})?)"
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
    return " per sec" in text and bool(_rate(text))


def read(document: Document) -> Iterable[Result]:
    text = document.text
    openings = [match.start() for match in _START.finditer(text)]
    starts = openings or list(_starts_of_excerpts(text))
    runs = Runs("sysbench", document)
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        body, line = text[start:end], document.line_at(start)
        if fatal := re.search(r"FATAL: (.{1,200})", body):
            runs.leave_out(failure(f"Left out the run from line {line}, which failed: {fatal[1]}"))
        elif not (_has_its_end(body) or (not openings and _rate(body))):
            runs.leave_out(failure(f"Left out the run from line {line}, which is cut off."))
        elif body.count("total number of events:") > 1:
            raise document.error("Several runs follow, with no Number of threads line each.", line)
        else:
            is_held = "Target transaction rate:" in body
            runs.add(list(_rows(body, is_held)), _work(body), pacing.HELD if is_held else "")
    version = _VERSION.search(text)
    return runs.results({f"{TOOL}sysbench": version[1] if version else ""})


def _work(body: str) -> Work:
    """After an error that it ignores, sysbench tries again, and counts the transaction once."""
    errors = _find(rf"(?:ignored errors|deadlocks):\s+{_NUMBER}", body)
    done = _find(rf"transactions:\s+{_NUMBER}", body) or _find(_EVENTS, body)
    return Work(done, errors, advice="sysbench ignored these errors. Check the server's log.")


def _starts_of_excerpts(text: str) -> Iterator[int]:
    """Without opening lines, a run starts at a label that the last run has already."""
    yield 0
    seen: set[str] = set()
    for label in _LABEL.finditer(text):
        if label[1] in seen:
            yield label.start()
            seen.clear()
        seen.add(label[1])


def _has_its_end(body: str) -> bool:
    return bool(re.search(r"percentile|Threads fairness", "".join(re.split(_TOTALS, body)[1:])))


def _rate(body: str) -> float:
    return _find(_EVENT_RATE, body) or _find(_OPERATION_RATE, body)


def _find(pattern: str, body: str) -> float:
    """Returns the pattern's number, or 0 if it is absent."""
    return float(match[1].replace(",", ".")) if (match := re.search(pattern, body)) else 0.0


def _identify(body: str) -> tuple[str, Parameters]:
    """Version 1 does not print the test's name, so it is told from the rest."""
    size = _BLOCK.search(body)
    block: Parameters = {}
    if size:
        block["block"] = disks.size(float(size[1].replace(",", ".")), size[2])
    if primes := _find(rf"(?:Prime numbers limit|checked in CPU test): {_NUMBER}", body):
        return "cpu", {"primes": int(primes)}
    if operation := re.search(r"operation(?:s type)?: (read|write|none)", body):
        return f"memory-{operation[1]}", block
    if mode := re.search(r"Doing (random|sequential) (r/w|rewrite|write|read)", body):
        return f"fileio-{mode[1]}-{_FILE_MODES[mode[2]]}", block
    if transactions := _find(rf"transactions:\s+{_NUMBER}", body):
        reads, writes = (_find(rf"\b{verb}:\s+{_NUMBER}", body) for verb in ("read", "write"))
        if reads and not writes:
            return "oltp-" + ("point-select" if reads < 2 * transactions else "read-only"), {}
        return "oltp-read-write" if reads else "oltp-write-only" if writes else "oltp", {}
    if named := re.search(r"Doing (mutex|thread)|(CPU) speed:|(File) operations:", body):
        return _TESTS[named[1] or named[2] or named[3]], {}
    # The mutex test makes one event in each thread.
    events, threads = _find(_EVENTS, body), _find(rf"of threads: *{_NUMBER}", body)
    return "mutex" if events and events == threads else "", {}


def _rows(body: str, is_held: bool) -> Iterator[Measurement]:
    name, settings = _identify(body)
    if threads := _START.search(body):
        settings["threads"] = int(threads[1])
    kind: Kind = "application" if name.startswith("oltp") else "synthetic"
    seconds = _find(rf"(?:total time|time elapsed):\s+{_NUMBER}s", body)
    rate = _rate(body)
    rate = rate or sum(_find(rf"{op}: +IOPS={_NUMBER}", body) for op in ("read", "write", "fsync"))
    if name == "mutex":
        figures = [("time", seconds, "s")]
    else:
        rate = rate or (_find(_EVENTS, body) / seconds if seconds else 0)
        figures = [("rate", rate, "transactions/s" if kind == "application" else "events/s")]
    views = [
        ("queries", _find(rf"queries:\s+\d+\s+\({_NUMBER} per", body), "queries/s"),
        ("bandwidth", _find(rf"transferred \({_NUMBER} Mi?B/sec", body), "MiB/s"),
        ("read-bandwidth", _find(rf"read(?:, MiB/s:|: +IOPS=\S+)\s+{_NUMBER}", body), "MiB/s"),
        ("write-bandwidth", _find(rf"writ(?:ten, MiB/s:|e: +IOPS=\S+)\s+{_NUMBER}", body), "MiB/s"),
    ]
    latencies = [("latency", _find(rf"avg:\s+{_NUMBER}", body))]
    latencies += [
        (f"latency-p{rank}", float(value.replace(",", ".")))
        for rank, value in re.findall(rf"\b(\d{{1,3}})(?:th)? percentile:\s+{_NUMBER}", body)[:1]
    ]
    # Latencies are printed to 0.01 ms, so below 1 ms rounding would pass for a change.
    views += [(metric, value, "ms") for metric, value in latencies if value >= 1]
    total, events = _find(rf"sum:\s+{_NUMBER}", body), _find(_EVENTS, body)
    if is_held and total >= 1 and events:  # Their sum gives the mean with enough digits.
        views = [view for view in views if view[0] != "latency"]
        views.append(("latency", total / events, "ms"))
    test = f"sysbench-{name}".rstrip("-")
    for position, (metric, value, unit) in enumerate(figures + [view for view in views if view[1]]):
        yield figure(test, metric, settings, value, unit, kind=kind, detail=position > 0)
