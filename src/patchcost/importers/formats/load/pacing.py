"""Judges a load by its latency, where its rate says nothing of the server."""

from collections.abc import Sequence

from msgspec.structs import replace

from patchcost.importers.formats.load.calls import PROGRAMS, calls
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import Measurement, describe

# Each of these is the main figure only if the test has none of those before it.
_LATENCIES = (
    ("latency", "read-latency", "write-latency", "trim-latency"),
    ("completion-latency",),
    ("latency-p50",),
)
_RATE_FLAGS = {
    "pgbench": ("-R", "--rate"),
    "redis-benchmark": ("--rps",),
    "memtier": ("--rate-limiting",),
    "wrk": ("-R", "--rate"),
    "sysbench": ("--rate", "--tx-rate"),
    "fio": ("--rate", "--rate_iops"),
}
HELD = "was held to a set rate"
# In redis-benchmark.c, threads stop only at the 250 ms timer of showThroughput.
ROUNDED = "rounds its time up to 250 ms with --threads or --cluster"
# A client that is never held back always has a request under way, or is busy with the next one.
MOST_BUSY_SHARE_IF_HELD = 0.25


def reason_in(command: str, tool: str) -> str:
    """HELD or ROUNDED, if the command line shows that the tool's rate is no result."""
    for call in calls(command, PROGRAMS[tool]) if tool in _RATE_FLAGS else ():
        if any((call.value(flag) or "").strip("0,") for flag in _RATE_FLAGS[tool]):
            return HELD
        has_threads = (call.value("--threads") or "0") != "0" or call.has("--cluster")
        if tool == "redis-benchmark" and has_threads:
            return ROUNDED
    return ""


def judged(
    figures: Sequence[Measurement], tool: str, command: str, reason: str = ""
) -> tuple[list[Measurement], list[Doubt]]:
    """The figures as they are, unless the command line or `reason` makes their rate no result."""
    if not (reason := reason_in(command, tool) or reason):
        return list(figures), []
    depths = {call.value("-P") or "1" for call in calls(command, PROGRAMS[tool])}
    if reason == ROUNDED and depths - {"1"}:
        # A request waits for its whole pipeline, so latencies compare only at one depth of it.
        depth = {"pipeline": "+".join(sorted(depths))}
        figures = [replace(view, parameters=view.parameters | depth) for view in figures]
    return _by_latency(figures, tool, reason)


def _by_latency(
    figures: Sequence[Measurement], tool: str, reason: str
) -> tuple[list[Measurement], list[Doubt]]:
    """Makes latency the main figure of each test. A test that has none keeps its rate, in doubt."""
    tests: dict[str, list[Measurement]] = {}
    for figure in figures:
        tests.setdefault(describe(figure.test, figure.parameters), []).append(figure)
    judged, doubts = [], []
    for name, views in tests.items():
        metrics = {view.metric for view in views}
        if main := next((choice for choice in _LATENCIES if metrics.intersection(choice)), None):
            # A rate that was held shows whether the server kept up. A rounded one shows nothing.
            kept = [view for view in views if reason != ROUNDED or view.metric != "rate"]
            kept.sort(key=lambda view: view.metric not in main)
            judged += [replace(view, detail=view.metric not in main) for view in kept]
            text = f"{tool} {reason}, so it is judged by its latency."
            doubts.append(Doubt(DoubtKind.REMARK, text, text))
        else:
            judged += views
            doubts.append(unfit_rate(tool, reason, name))
    return judged, doubts


def unfit_rate(tool: str, reason: str, test: str) -> Doubt:
    remedy = "without them" if reason == ROUNDED else "without a limit"
    text = f"{tool} {reason}. Its rate hides a cost, so run it {remedy}, or compare its latency."
    return Doubt(DoubtKind.FIXED_RATE, text, test)
