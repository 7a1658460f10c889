"""Times a program and counts its events, in separate runs, because counting slows it.

The kernel counts if we may ask it to. Failing that, the command is traced, and a server is read
from /proc. A server is never traced: that would slow it for everyone.
"""

import math
import time
from collections.abc import Mapping, Sequence
from statistics import fmean, median, stdev
from typing import NamedTuple

from patchcost.causes import tracing
from patchcost.causes.subject import Subject
from patchcost.causes.tracing import STARTS, for_same_work, read_counts
from patchcost.core.protocol import Outcome
from patchcost.errors import PatchcostError
from patchcost.machine.linux import processes
from patchcost.measure.samplers import first_run
from patchcost.measure.samplers.sampler import READ_STATE
from patchcost.measure.samplers.waiting import WaitDetector
from patchcost.model import state
from patchcost.model.causes import Events, Usage
from patchcost.model.comparison import COMMAND
from patchcost.model.doubts import Doubt, DoubtKind

_MOST_COUNTED_RUNS = 3
_MOST_TIMED_RUNS = 100
_UNSEEN_TIME_ERROR = 0.1
# /proc gives a server's CPU time in steps of 10 ms.
_LEAST_SERVER_NS = 50e6
# Counting starts after a command's first exec, and may end before its processes are torn down.
_LEAST_COUNTED_SHARE, _UNCOUNTED_START_NS = 0.6, 5e6
_STOPPED_COUNTING = Doubt(
    DoubtKind.UNSEEN_COST,
    "The system calls are a lower bound: the kernel stopped counting for a part of the command, as "
    "it does for a set-user-id or set-group-id program. Use a copy without that mode.",
    "calls",
)


class Observed(NamedTuple):
    usage: Usage
    # These are the per-process switches that were on in any of the program's threads.
    switches_on: frozenset[str]


class _Run(NamedTuple):
    outcome: Outcome
    totals: Mapping[str, float]  # of the command and the server together


def observe(subject: Subject, seconds: float) -> Observed:
    deadline = time.monotonic() + seconds
    refusal = subject.refusal({"events": "1"})
    switches_on, server_threads = _warm_up(subject)
    timed: list[_Run] = []
    counted: list[_Run] = []
    tracing_seconds = seconds / 2 if refusal and subject.plan.command else 0.0
    while len(timed) < _MOST_TIMED_RUNS:
        began = time.monotonic()
        timed.append(_run(subject, "timing"))
        if not refusal and len(counted) < _MOST_COUNTED_RUNS:
            counted.append(_run(subject, "counting", by_kernel=True))
        if 2 * time.monotonic() - began > deadline - tracing_seconds:
            break

    _check_work(subject, timed)
    wall = median(run.outcome.wall_ns for run in timed)
    plain = _means(timed)
    cpu = plain["user_ns"] + plain["system_ns"]
    if counted:
        counts = _means(counted)
        counted_by, complete = "kernel", _is_counted_throughout(counts)
        if complete:
            counts["calls"] = for_same_work(counts, plain)
        else:
            counts["calls"] = max(counts["calls"], plain["reads_and_writes"])
            subject.warn(_STOPPED_COUNTING)
    else:
        counts, counted_by, complete = tracing.count(subject, refusal, plain, wall, deadline)
        counts["calls"] += max(plain["server_reads_and_writes"], server_threads.sleeps)
        counts["server_switches"] = server_threads.sleeps + server_threads.preemptions
    times, time_ns = [_cpu_ns(run) for run in timed], cpu
    if subject.plan.command:
        counts["processes"] += 1  # The command's own start counts too.
        times = [max(own_wall_ns(run.outcome), _cpu_ns(run)) for run in timed]
        time_ns = max(median(own_wall_ns(run.outcome) for run in timed), cpu)
    error = _UNSEEN_TIME_ERROR
    if len(times) > 2:
        error = stdev(times) / fmean(times) / math.sqrt(len(times))
    usage = Usage(
        time_ns=time_ns,
        wall_ns=wall,
        user_ns=plain["user_ns"],
        system_ns=plain["system_ns"],
        time_error=error,
        events=Events(
            calls=round(counts["calls"]),
            switches=round(plain["switches"] + counts["server_switches"]),
            faults=round(plain["faults"]),
            **{name: round(counts[name]) for name in STARTS},
        ),
        counted_by=counted_by,  # type: ignore[arg-type]
        complete=complete,
    )
    return Observed(usage, switches_on)


def own_wall_ns(outcome: Outcome) -> float:
    """The elapsed time without the wait for a CPU. That wait grows in step with a command's work,
    so on a busy machine it would make every cost seem smaller."""
    waited = float(state.of_sample(outcome.state).get(state.WAITED, 0))
    return outcome.wall_ns * (1 - min(waited, 1.0))


def _check_work(subject: Subject, timed: Sequence[_Run]) -> None:
    """Warns if the runs did not see the work that the user means."""
    if not subject.has_server:
        outcomes = [run.outcome for run in timed]
        for doubt in first_run.doubts(COMMAND, [subject.outcomes[0], *outcomes]):
            subject.warn(doubt)
        remedy = "that is not counted: name it with --pid or --unit"
        if text := WaitDetector().warning(outcomes, remedy):
            subject.warn(Doubt(DoubtKind.WAITING, text))
    elif sum(run.totals["server_ns"] for run in timed) < _LEAST_SERVER_NS:
        if not subject.plan.command:
            raise PatchcostError(
                f"There is nothing to measure: {subject.name} was all but idle. Put it under load, "
                "or give a command that does after --."
            )
        text = "The server was all but idle. Is it the one that the command talks to?"
        subject.warn(Doubt(DoubtKind.UNSEEN_COST, text, "server"))


def _is_counted_throughout(counts: Mapping[str, float]) -> bool:
    command_ns = counts["user_ns"] + counts["system_ns"] - counts["server_ns"]
    return (
        counts["counted_ns"] >= _LEAST_COUNTED_SHARE * command_ns - _UNCOUNTED_START_NS
        and counts["calls"] >= _LEAST_COUNTED_SHARE * counts["reads_and_writes"]
    )


def _warm_up(subject: Subject) -> tuple[frozenset[str], processes.Thread]:
    """Returns the switches that were on, and the server's context switches in one run."""
    for _ in range(subject.plan.warmups - 1):
        subject.prepare("warming up")
        subject.run({})
    subject.prepare("warming up")
    before = processes.threads(subject.server(processes.table()))
    with subject.polled() as (command, server):
        subject.run({})
    watched = [*(command.values() if subject.plan.command else ()), *server.values()]
    switches_on = frozenset(name for thread in watched for name in thread.switches)
    unseen = processes.Thread(0, 0, frozenset())
    changes = [(before.get(thread_id, unseen), thread) for thread_id, thread in server.items()]
    sleeps = sum(new.sleeps - old.sleeps for old, new in changes)
    preemptions = sum(new.preemptions - old.preemptions for old, new in changes)
    return switches_on, processes.Thread(sleeps, preemptions, switches_on)


def _run(subject: Subject, activity: str, by_kernel: bool = False) -> _Run:
    subject.prepare(activity)
    file = subject.empty_file("counts")
    readings = {"events": "1"} | subject.watching() if by_kernel else READ_STATE
    options = {"counts": str(file), **readings}
    before = _server_totals(subject)
    outcome = subject.run(options)
    server = {name: max(0, now - before[name]) for name, now in _server_totals(subject).items()}
    totals: dict[str, float] = dict(read_counts(file))
    own = {
        "user_ns": outcome.user_ns,
        "system_ns": outcome.system_ns,
        "faults": outcome.faults,
        "switches": outcome.sleeps + outcome.preemptions,
        "reads_and_writes": totals.get("reads_and_writes", 0),
    }
    if subject.server_only:  # The command was only a sleep, during which the server was watched.
        own = dict.fromkeys(own, 0)
    totals |= own | {name: own[name] + server[name] for name in ("user_ns", "system_ns", "faults")}
    totals["server_reads_and_writes"] = server["reads_and_writes"]
    totals["server_ns"] = server["user_ns"] + server["system_ns"]
    return _Run(outcome, totals)


def _server_totals(subject: Subject) -> dict[str, float]:
    table = processes.table() if subject.has_server else {}
    pids = subject.server(table)
    return {
        "user_ns": sum(table[pid].user_ns for pid in pids),
        "system_ns": sum(table[pid].system_ns for pid in pids),
        "faults": sum(table[pid].faults for pid in pids),
        "reads_and_writes": processes.reads_and_writes(pids),
    }


def _cpu_ns(run: _Run) -> float:
    return run.totals["user_ns"] + run.totals["system_ns"]


def _means(runs: Sequence[_Run]) -> dict[str, float]:
    return {name: fmean(run.totals[name] for run in runs) for name in runs[0].totals}
