"""Detects a command that runs for a set time, and so takes as long whatever a patch costs."""

import re
from collections.abc import Iterator, Sequence
from statistics import median, stdev

from patchcost.core.protocol import Outcome
from patchcost.importers.formats.load.calls import calls

# The flags that set how long these programs run. Other programs use the same letters for threads.
_TIME_FLAGS = {
    "wrk2?": ("-d", "--duration"),
    "pgbench": ("-T", "--time"),
    "ab": ("-t",),
    "sysbench": ("--time", "--max-time"),
    "memtier_benchmark": ("--test-time",),
    "fio": ("--runtime",),
    "iperf3?|siege|stress(?:-ng)?": ("-t", "--time", "--timeout"),
    "netperf": ("-l",),
    "openssl": ("-seconds",),
}
_DURATION = r"(\d{1,6}(?:\.\d{1,6})?)(ms|s|m|h)?"
_SECONDS = {"ms": 1e-3, "": 1.0, "s": 1.0, "m": 60.0, "h": 3600.0}
# Any program may have a time in one of these forms. It counts only if the runs took just that long.
_ANY_TIME = (
    rf"\s--?[a-z_.-]{{0,20}}(?:time|timeout|duration|seconds|secs|limit)[= ]{_DURATION}(?![\w.])",
    rf"\s-[a-zA-Z] ?(?=[\d.]+m?s\b){_DURATION}\b",
    rf"\btimeout (?:-\S+ (?:[A-Z]+ )?){{0,3}}{_DURATION}\s",
    rf"\bsleep {_DURATION}[\s;&]+p?kill",
)
# A program's start and end add at most this much to a time that its command line sets.
_SLACK_SHARE, _SLACK_SECONDS = 0.1, 0.2
# Some programs stop at the last tick before their time.
_LEAST_SHARE = 0.98

_ROUND_SECONDS = (0.1, 0.2, 0.25, 0.5, 1, 2, 3, 4, 5, 10, 15, 20, 30, 60, 90, 120, 180, 300, 600)
_MOST_EXCESS_SHARE, _MOST_EXCESS_SECONDS = 0.05, 0.1
_MOST_SCATTER_SHARE, _MOST_SCATTER_SECONDS = 0.001, 0.003
_FEWEST_RUNS = 3
# CPU time is counted in ticks on Windows, so a smaller scatter of it means nothing.
_LEAST_CPU_SCATTER_SECONDS = 0.02
# A plain sleep uses less than this share of a CPU, and wakes fewer times than this.
_SLEEP_CPU_SHARE, _SLEEP_WAKINGS = 0.25, 50


def evidence(text: str, outcomes: Sequence[Outcome]) -> str:
    """Says why the command seems to run for a set time, or is empty. `text` is its command line."""
    seconds = [run.wall_ns / 1e9 for run in outcomes]
    if not seconds:
        return ""
    for duration in _set_by_known_programs(text):
        if min(seconds) >= _LEAST_SHARE * duration:
            return "its command line sets one"
    for pattern in _ANY_TIME:
        for number, unit in re.findall(pattern, text):
            duration = float(number) * _SECONDS[unit]
            longest = duration + min(_SLACK_SHARE * duration + _SLACK_SECONDS, duration / 2)
            if min(seconds) >= _LEAST_SHARE * duration and median(seconds) <= longest:
                return f"it took the {duration:g} s that its command line names"
    if len(seconds) >= _FEWEST_RUNS and not _is_plain_sleep(outcomes):
        for duration in _ROUND_SECONDS:
            if _ends_by_a_clock(duration, outcomes):
                return f"every run took just over {duration:g} s"
    return ""


def _set_by_known_programs(text: str) -> Iterator[float]:
    for program, flags in _TIME_FLAGS.items():
        for call in calls(text, program):
            value = call.value(*flags) or ""
            if given := re.fullmatch(_DURATION, value.lower()):
                if seconds := float(given[1]) * _SECONDS[given[2] or ""]:  # Zero is no limit.
                    yield seconds
            elif value.startswith("$"):  # A variable may hold any time.
                yield 0.0


def _cpu_seconds(run: Outcome) -> float:
    return (run.user_ns + run.system_ns) / 1e9


def _is_plain_sleep(outcomes: Sequence[Outcome]) -> bool:
    share = median(_cpu_seconds(run) * 1e9 / max(run.wall_ns, 1) for run in outcomes)
    return share < _SLEEP_CPU_SHARE and median(run.sleeps for run in outcomes) < _SLEEP_WAKINGS


def _ends_by_a_clock(duration: float, outcomes: Sequence[Outcome]) -> bool:
    """Whether only the start and the end scatter, which shows that a clock ends the command.

    Real work scatters by a share of its whole time.
    """
    seconds = [run.wall_ns / 1e9 for run in outcomes]
    most_excess = min(_MOST_EXCESS_SHARE * duration, _MOST_EXCESS_SECONDS)
    if min(seconds) < duration or median(seconds) > duration + most_excess:
        return False
    scatter = stdev(seconds)
    if scatter <= min(_MOST_SCATTER_SHARE * duration, _MOST_SCATTER_SECONDS):
        return True
    # A busy machine gives such a command less CPU time, where it would make real work take longer.
    used = [_cpu_seconds(run) for run in outcomes]
    return stdev(used) / max(1.0, max(used) / duration) > max(
        3 * scatter, _LEAST_CPU_SCATTER_SECONDS
    )
