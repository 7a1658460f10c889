"""The program that `estimate` and `predict` ask about: a command, a running server, or both."""

import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from patchcost.core import process
from patchcost.core.protocol import Failure, Outcome, Unavailable
from patchcost.errors import PatchcostError
from patchcost.machine import host, load
from patchcost.machine.linux import processes
from patchcost.machine.locks import sole_measurement
from patchcost.machine.scratch import scratch_folder
from patchcost.measure import plan as plans
from patchcost.measure.progress import Progress
from patchcost.measure.samplers import command
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.variant import Variant

# With no command, a server is watched for this long at a time, at most.
_WINDOW_SECONDS = 1.0
_WINDOWS = 12
_POLL_SECONDS = (0.002, 0.1)  # at first, and at most
_POLL_REST = 4  # A pause is at least this many times as long as the poll before it.
_Threads = dict[int, processes.Thread]


@dataclass
class Subject:
    plan: plans.Plan
    pid: int | None
    unit: str | None
    scratch: Path
    progress: Progress
    seconds: float
    started: float = field(default_factory=time.monotonic)
    doubts: list[Doubt] = field(default_factory=list)
    # Every run of the command so far.
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def has_server(self) -> bool:
        return self.pid is not None or self.unit is not None

    @property
    def server_only(self) -> bool:
        return self.has_server and not self.plan.command

    @property
    def name(self) -> str:
        server = f"process {self.pid}" if self.unit is None else self.unit
        if self.plan.command:
            return "the command and its server" if self.has_server else "the command"
        return server if self.has_server else "the system suite"

    @property
    def seconds_left(self) -> float:
        return self.started + self.seconds - time.monotonic()

    def server(self, table: Mapping[int, processes.Process]) -> set[int]:
        """Returns the server's processes as they are now, without our own."""
        heads = processes.of_unit(self.unit) if self.unit is not None else set()
        if self.pid is not None:
            processes.check_pid(self.pid, table)
            heads.add(self.pid)
        pids = processes.family(heads, table)
        # Our children are left out only if the server is our ancestor. A Python program that calls
        # patchcost may have started the server as its own child.
        return pids - processes.family([os.getpid()], table) if os.getpid() in pids else pids

    def watching(self) -> dict[str, str]:
        """Returns the core's options that say whose events to count."""
        threads = processes.thread_ids(self.server(processes.table())) if self.has_server else []
        with_command = not self.server_only
        return {"threads": ",".join(map(str, threads)), "own": str(int(with_command))}

    def refusal(self, options: Mapping[str, str]) -> str:
        """Returns the reason why the core cannot watch in this way, or an empty string."""
        line = process.call("command", {**options, **self.watching()}, self.scratch, ["true"])[0]
        return line.message if isinstance(line, Unavailable | Failure) else ""

    def prepare(self, activity: str) -> None:
        self.progress.advance(activity, self.seconds_left)
        if self.plan.prepare:
            shell = host.shell(self.plan.prepare)
            command.execute(shell, self.scratch, self.plan.timeout_seconds, role="prepare step")

    def run(self, options: Mapping[str, str], prefix: Sequence[str] = ()) -> Outcome:
        window = ["sleep", f"{min(_WINDOW_SECONDS, self.seconds / _WINDOWS):.3f}"]
        variant = Variant(name="watched", prefix=tuple(prefix), core_options=dict(options))
        argv = self.plan.command or window
        self.outcomes.append(
            command.execute(argv, self.scratch, self.plan.timeout_seconds, variant)
        )
        return self.outcomes[-1]

    @contextmanager
    def polled(self) -> Iterator[tuple[_Threads, _Threads]]:
        """Yields the last state seen of the command's threads and the server's. It slows them."""
        of_command, of_server = _Threads(), _Threads()
        done = threading.Event()

        def poll() -> None:
            pause, most = _POLL_SECONDS
            while True:
                last, began = done.wait(pause), time.monotonic()
                table = processes.table()
                of_command.update(processes.threads(processes.family([os.getpid()], table)))
                try:
                    of_server.update(processes.threads(self.server(table)))
                # The server has ended, and the next check of it will report that.
                except PatchcostError:
                    return
                if last:
                    return
                pause = max(min(2 * pause, most), _POLL_REST * (time.monotonic() - began))

        poller = threading.Thread(target=poll, daemon=True)
        poller.start()
        try:
            yield of_command, of_server
        finally:
            done.set()
            poller.join()

    def empty_file(self, name: str) -> Path:
        (self.scratch / name).write_bytes(b"")
        return self.scratch / name

    def warn(self, doubt: Doubt) -> None:
        if all(known.topic != doubt.topic for known in self.doubts):
            self.doubts.append(doubt)


@contextmanager
def open_subject(
    plan: plans.Plan, pid: int | None, unit: str | None, seconds: float, progress: Progress
) -> Iterator[Subject]:
    """Holds the host's lock while the subject is open. `seconds` is the default time budget."""
    host.needs_linux("Counting a program's work")
    if pid is not None and unit is not None:
        raise PatchcostError("--pid and --unit both name the server. Give one of them.")
    if plan.suites or plan.tests or plan.workloads:
        raise PatchcostError("This takes a command or a server. For a suite, use ab or sweep.")
    cpus = host.usable_cpus()
    plans.workloads(plan, host.environment(), len(cpus))  # Refuses a bad plan.
    with sole_measurement(plan.wait), scratch_folder(plan.folder) as scratch:
        subject = Subject(plan, pid, unit, scratch, progress, plan.seconds or seconds)
        if plan.traces or plan.web_benchmarks:
            text = "Traces and web benchmarks are left out. For those, use ab or sweep."
            subject.warn(Doubt(DoubtKind.LEFT_OUT, text))
        if subject.has_server and not subject.server(processes.table()):
            raise PatchcostError("That is patchcost's own process. Give the server's.")
        first = host.counters(cpus)
        yield subject
        for doubt in load.doubts(first, host.counters(cpus), len(cpus)):
            if not (doubt.kind == DoubtKind.BUSY and subject.has_server):
                subject.warn(doubt)
