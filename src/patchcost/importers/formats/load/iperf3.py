"""Reads iperf3's text and JSON. The result is what the receiver got, over all the streams."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping
from patchcost.importers.formats.grouping import Finding
from patchcost.importers.formats.rows import figure, known
from patchcost.importers.result import Result, failure
from patchcost.importers.scanner import DECIMAL, Part, all_of
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import describe

_SUMMARY = re.compile(
    rf"\[ *(?P<stream>\d{{1,4}}|SUM)](?:\[(?P<role>[TR]X)-[CS]])?\s+[\d.]+-[\d.]+\s+sec\s+"
    rf"{DECIMAL}\s+\w?Bytes\s+(?P<rate>{DECIMAL})\s+(?P<prefix>[KMGT]?)(?P<unit>bits|Bytes)/sec"
    r"(?P<rest>[^\[]{0,80}?)\b(?P<side>sender|receiver)\b"
)
RESULT_LINE = re.compile(r"/sec\b.*\breceiver\b")
_BETWEEN_RUNS = re.compile(r"^.{0,40}(?:Connecting to host|Accepted connection from)", re.MULTILINE)
_FAILED = re.compile(r"iperf3: (?:error|interrupt) - (.{1,200})")
_HELD = "iperf3 sent at a set rate, which cannot fall until the machine is saturated. Add -b 0."
_is_json = all_of('"connected":', '"intervals":', '"end":')


class _Sum(Struct):
    bits_per_second: float = 0.0
    lost_percent: float = 0.0


class _End(Struct):
    sum: _Sum | None = None
    sum_received: _Sum | None = None
    sum_received_bidir_reverse: _Sum | None = None


class _Settings(Struct):
    protocol: str = "TCP"
    num_streams: int = 1
    reverse: int = 0
    target_bitrate: float = 0.0


class _Start(Struct):
    test_start: _Settings = field(default_factory=_Settings)


class _Run(Struct):
    start: _Start
    end: _End
    error: str = ""


def recognises(document: Document) -> bool:
    text = document.text
    return _is_json(document) or ("/sec" in text and bool(_SUMMARY.search(text)))


def read(document: Document) -> Iterable[Result]:
    return grouping.as_runs(_from_json(document) if _is_json(document) else _from_text(document))


def _flow(bits: float, udp: bool, streams: int, direction: str, held: bool) -> Iterator[Finding]:
    """One direction of one run, with its bits in a second."""
    test = "iperf3-udp" if udp else "iperf3-tcp"
    settings = known(streams=streams > 1 and streams, direction=direction)
    yield figure(test, "bandwidth", settings, bits / 1e6, "Mbit/s")
    if held:
        yield Doubt(DoubtKind.FIXED_RATE, _HELD, describe(test, settings))


def _from_json(document: Document) -> Iterator[Finding]:
    for run in document.records(_Run):
        settings, end = run.start.test_start, run.end
        received = end.sum_received
        if not received and end.sum:  # Before 3.11, UDP has only the sender's sum and the loss.
            received = _Sum(end.sum.bits_per_second * (1 - end.sum.lost_percent / 100))
        if run.error or not received:
            yield failure(f"Left out a run of iperf3 that failed: {run.error or 'no summary'}.")
            continue
        sums = {"reverse" if settings.reverse else "": received}
        if end.sum_received_bidir_reverse:
            sums = {"both-out": received, "both-in": end.sum_received_bidir_reverse}
        for direction, total in sums.items():
            udp, held = settings.protocol == "UDP", bool(settings.target_bitrate)
            yield from _flow(total.bits_per_second, udp, settings.num_streams, direction, held)


def _from_text(document: Document) -> Iterator[Finding]:
    whole = Part.whole(document)
    for summary in whole.matches(_SUMMARY):
        whole.take(summary)
    for body in _BETWEEN_RUNS.split(document.text):
        summaries = list(_SUMMARY.finditer(body))
        if failed := _FAILED.search(body):
            yield failure(f"Left out a run of iperf3 that failed: {failed[1]}.")
        elif summaries or "Interval" in body:
            groups = list(_by_flow([line for line in summaries if line["side"] == "receiver"]))
            for group in groups:
                yield from _of_lines(group, "Reverse mode" in body)
            if not groups or summaries[-1]["side"] == "sender":
                yield failure(
                    "Left out a run of iperf3 that is cut off before the receiver's line."
                )


def _by_flow(lines: list[re.Match[str]]) -> Iterator[list[re.Match[str]]]:
    """A flow is one stream's line, or those of several streams and then their sum."""
    pending: list[re.Match[str]] = []
    for line in lines:
        if line["stream"] == "SUM":
            yield [*pending, line]
            pending = []
        elif len(pending) == 1 and (
            line["stream"] == pending[0]["stream"] or line["role"] != pending[0]["role"]
        ):
            yield pending
            pending = [line]
        else:
            pending.append(line)
    if len(pending) == 1:
        yield pending


def _of_lines(lines: list[re.Match[str]], reverse: bool) -> Iterator[Finding]:
    total = lines[-1]
    # iperf3's prefixes are powers of 1000 for bits, and of 1024 for bytes.
    base, bits = (1000, 1) if total["unit"] == "bits" else (1024, 8)
    rate = float(total["rate"]) * bits * base ** " KMGT".index(total["prefix"] or " ")
    direction = {"TX": "both-out", "RX": "both-in"}.get(total["role"], "reverse" if reverse else "")
    udp = " ms " in total["rest"]
    # A sum that was pasted without its streams does not tell their number.
    streams = len(lines) - 1 if total["stream"] == "SUM" else 1
    return _flow(rate, udp, streams, direction, held=udp and "(0%)" in total["rest"])
