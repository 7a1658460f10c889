"""Counts a program's events where the kernel will not: by tracing a command, and from /proc."""

import time
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path

from patchcost.causes.subject import Subject
from patchcost.core import process, protocol
from patchcost.core.protocol import Count
from patchcost.errors import PatchcostError
from patchcost.machine import host, linux
from patchcost.model.doubts import Doubt, DoubtKind

STARTS = ("processes", "execs", "threads")
# Reads and writes measure a run's work if they reach this number, and this share of its calls.
_LEAST_YARDSTICK = (1000, 0.2)
# A traced call needs two stops and four context switches, which never take less than this.
_LEAST_TRACED_CALL_NS = 3000


class _Gap(StrEnum):
    UNTRACEABLE = "the command cannot be traced, so its process starts are not counted"
    TIME_LIMIT = "tracing the command reached its time limit"
    SET_TIME = "the command runs for a set time, in which tracing let it do less"
    SERVER = (
        "the server's process starts are not counted, and of its calls only those that sleep, "
        "read or write"
    )


def count(
    subject: Subject, refusal: str, plain: Mapping[str, float], wall_ns: float, deadline: float
) -> tuple[dict[str, float], str, bool]:
    """Returns the command's counts, the method that gave them, and whether they are complete."""
    counts: dict[str, float] = dict.fromkeys(("calls", *STARTS), 0)
    counted_by, gap = "totals", None
    if subject.plan.command:
        try:
            traced, gap = _trace(subject, plain, wall_ns, deadline)
            counts, counted_by = counts | traced, "tracing"
        except PatchcostError:
            gap = _Gap.UNTRACEABLE
        counts["calls"] = max(counts["calls"], plain["reads_and_writes"])
    if gaps := [reason for reason in (gap, subject.has_server and _Gap.SERVER) if reason]:
        remedy = "Give it more --time, or run" if gap is _Gap.TIME_LIMIT else "Run"
        where = ", outside any container," if host.is_root() else ""
        text = (
            f"The system calls are a lower bound: {refusal}, and {'; '.join(gaps)}. {remedy} "
            f"patchcost as root{where} to count all."
        )
        subject.warn(Doubt(DoubtKind.UNSEEN_COST, text, "calls"))
    return counts, counted_by, not gaps


def _trace(
    subject: Subject, plain: Mapping[str, float], wall_ns: float, deadline: float
) -> tuple[dict[str, float], _Gap | None]:
    subject.prepare("tracing")
    file, totals = subject.empty_file("traced"), subject.empty_file("counts")
    limit_ns = round(max(deadline - time.monotonic(), subject.seconds / 10) * 1e9)
    options = {"report": file, "limit_ns": limit_ns}
    tracer = [str(process.executable()), *protocol.arguments("trace", options), "--"]
    # Tracing is several times quicker on the tracer's CPU, but a parallel command needs its CPUs.
    serial = plain["user_ns"] + plain["system_ns"] - plain["server_ns"] < 1.1 * wall_ns
    pin = {"cpu": str(linux.usable_cpus()[0])} if serial else {}
    outcome = subject.run({"counts": str(totals), **pin}, tracer)
    counts = read_counts(totals) | read_counts(file)
    if not counts["whole"]:
        return counts, _Gap.TIME_LIMIT
    calls = counts["calls"]
    counts["calls"] = for_same_work(counts, {"reads_and_writes": plain["reads_and_writes"]})
    # If tracing must have cost time and the command took no longer, it runs for a set time.
    by_clock = outcome.wall_ns < 1.1 * wall_ns and calls * _LEAST_TRACED_CALL_NS > 0.1 * wall_ns
    return counts, _Gap.SET_TIME if by_clock and counts["calls"] == calls else None


def for_same_work(counts: Mapping[str, float], plain: Mapping[str, float]) -> float:
    """Scales the calls to a plain run, because a command with a set time does less if counted."""
    counted_io, uncounted_io = (
        totals["reads_and_writes"] + totals.get("server_reads_and_writes", 0)
        for totals in (counts, plain)
    )
    least, share = _LEAST_YARDSTICK
    usable = counted_io >= max(least, share * counts["calls"])
    return counts["calls"] * (uncounted_io / counted_io if usable else 1)


def read_counts(file: Path) -> dict[str, float]:
    lines = protocol.read_lines(file.read_bytes())
    return {line.name: line.value for line in lines if isinstance(line, Count)}
