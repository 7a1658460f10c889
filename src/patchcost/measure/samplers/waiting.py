"""Detects that a command's work is done by something else, such as a server."""

import os
import time
from collections.abc import Sequence

from patchcost.core.protocol import Outcome
from patchcost.machine import host
from patchcost.machine.linux import processes

_LEAST_CPU_SHARE = 0.5
# A shorter run is mostly the starting of a process.
_LEAST_WALL_NS = 10e6
# Below this share of a CPU, waiting in the CPU's queue is an unlikely explanation.
_IDLE_SHARE = 0.05
# A client with many threads can fill a CPU and still wait, but then it sleeps this often.
_CLIENT_SLEEPS_PER_NS = 2000e-9
# Another process is named only if it used this share of a CPU.
_LEAST_SUSPECT_SHARE = 0.1


def _table() -> dict[int, processes.Process]:
    return processes.table() if host.HAS_PROC else {}


def _cpu_ns(process: processes.Process) -> float:
    return process.user_ns + process.system_ns


class WaitDetector:
    """Make a detector before a command's runs, and ask for its warning after them."""

    def __init__(self) -> None:
        self._started = time.monotonic_ns()
        self._before = _table()

    def warning(self, outcomes: Sequence[Outcome], consequence: str) -> str | None:
        if not outcomes or min(run.wall_ns for run in outcomes) < _LEAST_WALL_NS:
            return None
        wall = sum(run.wall_ns for run in outcomes)
        share = sum(run.user_ns + run.system_ns for run in outcomes) / wall
        # On a busy machine a command gets little CPU too, but then it is preempted and does not
        # sleep.
        sleeps = sum(run.sleeps - run.preemptions for run in outcomes)
        other_share, other = self._busiest_other()
        if share < _IDLE_SHARE or (share < _LEAST_CPU_SHARE and sleeps > 2 * len(outcomes)):
            opening = f"The command mostly waits: it used a CPU for {share:.0%} of its time."
        elif sleeps > _CLIENT_SLEEPS_PER_NS * wall and other_share > share:
            opening = "The command often waits, and another process worked more than it did."
        else:
            return None
        named = f" The busiest other was {other}." if other_share > _LEAST_SUSPECT_SHARE else ""
        return f"{opening} If it waits for another process, such as a server, {consequence}.{named}"

    def _busiest_other(self) -> tuple[float, str]:
        now, elapsed = _table(), time.monotonic_ns() - self._started
        others = (now.keys() & self._before.keys()) - processes.ancestors(os.getpid(), now)
        used = {pid: _cpu_ns(now[pid]) - _cpu_ns(self._before[pid]) for pid in others}
        pid = max(used, key=used.__getitem__, default=None)
        return (0.0, "") if pid is None else (used[pid] / elapsed, f"{now[pid].name} (pid {pid})")
