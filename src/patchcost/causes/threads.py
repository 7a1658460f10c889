"""Observes how a parallel program's work is spread over its threads.

One look late in a run shows the threads that last. Those that come and go, like the compilers of a
parallel build, hardly show. That is right, because no one of them holds up the whole build.
"""

import os
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence

from patchcost.causes.subject import Subject
from patchcost.machine.linux import processes, threads
from patchcost.model.causes import Strand

# The threads are read at this share of the command's time. Any later, a quick run would be over.
_LOOK_AT = 0.8
# A thread that uses less than this share of a CPU cannot hold up the others.
_LEAST_BUSY = 0.1
_MOST_THREADS = 16


def observe(subject: Subject, wall_ns: float, system_ns: float, runs: int) -> list[Strand]:
    """Returns the busiest threads first. `wall_ns` and `system_ns` are those of a plain run."""
    looks = [look for _ in range(runs) if (look := _look(subject, wall_ns))]
    return strands(looks, system_ns / wall_ns)


def strands(looks: Sequence[Sequence[threads.Times]], system_share: float) -> list[Strand]:
    """Averages the looks. `system_share` is a plain run's kernel time, over its elapsed time."""
    cpu: dict[tuple[str, int], float] = defaultdict(float)
    system: dict[tuple[str, int], float] = defaultdict(float)
    for look in looks:
        # Thread ids differ from run to run, so a thread is identified by its name and its rank.
        ranks: Counter[str] = Counter()
        for thread in sorted(look, key=lambda thread: -thread.cpu_ns):
            ranks[thread.name] += 1
            key = thread.name, ranks[thread.name]
            cpu[key] += thread.cpu_ns / len(looks)
            system[key] += thread.system_ns / len(looks)
    whole = max(sum(system.values()), system_share)
    kernel = {key: system[key] / whole if whole else 0.0 for key in system}
    return [
        Strand(name=key[0], busy=min(cpu[key], 1.0), kernel=kernel[key])
        for key in sorted(cpu, key=cpu.__getitem__, reverse=True)[:_MOST_THREADS]
        if cpu[key] >= _LEAST_BUSY
    ]


def _look(subject: Subject, wall_ns: float) -> list[threads.Times]:
    """Returns each thread's times per nanosecond of the run, or none if the run ended too soon."""
    rates: list[threads.Times] = []
    subject.prepare("watching threads")
    before = threads.times(subject.server(processes.table())) if subject.has_server else {}
    # The processes are found by descent from these, so that the look itself cannot fail.
    heads, began = {os.getpid(), *before}, time.monotonic_ns()

    def look() -> None:
        pids = processes.family(heads, processes.table()) - {os.getpid()}
        now, elapsed = threads.times(pids), time.monotonic_ns() - began
        for thread_id, thread in now.items():
            old = before.get(thread_id, threads.Times("", 0, 0))
            spent = (thread.cpu_ns - old.cpu_ns, thread.system_ns - old.system_ns)
            rates.append(threads.Times(thread.name, *(ns / elapsed for ns in spent)))

    timer = threading.Timer(_LOOK_AT * wall_ns / 1e9, look)
    timer.start()
    try:
        subject.run({})
        return list(rates)
    finally:
        timer.cancel()
        timer.join()
