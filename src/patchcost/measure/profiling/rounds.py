"""Decides which rounds of a workload are profiled. remote/script.sh makes the same choices.

A brisk profile has many samples and slows the work, so it gets rounds of its own, whose timings are
dropped. A gentle one has far fewer samples, and may share a round with a timing. That serves
live services, and commands so long that no round can be spared.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from patchcost.core import protocol
from patchcost.errors import PatchcostError
from patchcost.measure.profiling import records
from patchcost.measure.samplers import load_tools
from patchcost.measure.samplers.sampler import Bench
from patchcost.model.cpu_time import CpuTime
from patchcost.model.run import Measurement
from patchcost.workloads.custom.defined import DefinedWorkload
from patchcost.workloads.service import ObservedWorkload, Service
from patchcost.workloads.workload import CommandWorkload, Workload

# A workload gets brisk rounds if its time has room for this many rounds in all.
LEAST_ROUNDS_FOR_BRISK = 10
# It gets two of them for every three timed rounds, until they have taken this long.
BRISK_ROUNDS, TIMED_ROUNDS = 2, 3
MOST_BRISK_SECONDS = 60

SYMBOLS = "kernel-symbols"  # the core's cache, in the scratch folder


def is_profiled(workload: Workload) -> bool:
    return isinstance(workload, CommandWorkload | DefinedWorkload | ObservedWorkload)


def is_load_tool(workload: Workload) -> bool:
    if isinstance(workload, DefinedWorkload):
        return any(load_tools.is_named([program.name]) for program in workload.programs)
    return isinstance(workload, CommandWorkload) and load_tools.is_named(
        workload.argv, workload.directory
    )


class Profiler:
    """Profiles the rounds of one workload."""

    def __init__(self, workload: Workload, bench: Bench, service: Service | None) -> None:
        self._workload, self._bench, self._service = workload, bench, service
        self._file = bench.scratch / "profile"
        self._rounds: list[records.Round] = []
        self._is_load_tool = is_load_tool(workload)
        self._has_brisk_rounds = False
        self._brisk_rounds = 0
        self._brisk_seconds = 0.0
        self.cpu_times: list[CpuTime] = []

    def plan(self, seconds: float, first_round_seconds: float) -> None:
        """Decides on brisk rounds, for a workload that is to have about `seconds` in all."""
        if not self._rounds or isinstance(self._workload, ObservedWorkload):
            return
        first = self._rounds[0]
        # Only privileges show more of a server, and a load tool's own time is of no interest.
        if "server" in first.usage:
            shows_more = first.profile.source != "accounting"
        else:
            shows_more = not self._is_load_tool
        self._has_brisk_rounds = (
            shows_more and seconds >= LEAST_ROUNDS_FOR_BRISK * first_round_seconds
        )

    def wants_round(self, timed_rounds: int) -> bool:
        is_behind = (self._brisk_rounds + 1) * TIMED_ROUNDS <= timed_rounds * BRISK_ROUNDS
        return self._has_brisk_rounds and is_behind and self._brisk_seconds < MOST_BRISK_SECONDS

    @contextmanager
    def own_round(self) -> Iterator[None]:
        """Takes a round that is only profiled.

        The first such round counts every system call, which distorts its samples too much to keep
        them.
        """
        with self._profiled({} if self._brisk_rounds else {"all_calls": "1"}):
            yield
        self._brisk_rounds += 1
        self._brisk_seconds += self._rounds[-1].profile.wall_ns / 1e9
        self._has_brisk_rounds = self._rounds[-1].profile.source != "accounting"

    @contextmanager
    def timed_round(self) -> Iterator[None]:
        if self._has_brisk_rounds:
            yield
        else:
            with self._profiled({"gentle": "1"}):
                yield

    def finish(self, measured: Sequence[Measurement]) -> None:
        self.cpu_times = records.of_workload(
            self._workload, self._rounds, self._is_load_tool, measured
        )

    @contextmanager
    def _profiled(self, options: dict[str, str]) -> Iterator[None]:
        bench = self._bench
        if self._service:
            options |= self._service.core_options
        elif server := bench.servers.get(id(self._workload)):
            options |= {"pid": str(server)}
        self._file.unlink(missing_ok=True)
        paths = {"profile": self._file, "symbols": bench.scratch / SYMBOLS}
        bench.profile_options.update(options | {name: str(path) for name, path in paths.items()})
        try:
            yield
        finally:
            bench.profile_options.clear()
        is_observed = isinstance(self._workload, ObservedWorkload)
        [taken] = read(bench.scratch / "report" if is_observed else self._file)
        if self._service:
            records.check_running(self._service, taken, is_first=not self._rounds)
        self._rounds.append(taken)


def read(file: Path) -> list[records.Round]:
    lines = protocol.read_lines(file.read_bytes())
    for line in lines:
        if isinstance(line, protocol.Failure | protocol.Unavailable):
            raise PatchcostError(f"Cannot take a profile: {line.message}.")
    return records.rounds(lines)
