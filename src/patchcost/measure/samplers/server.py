"""A program that stays up between rounds, such as a database or a browser."""

import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from patchcost.core import process, protocol
from patchcost.errors import PatchcostError
from patchcost.machine import host
from patchcost.measure.samplers.sampler import Bench, SkippedError
from patchcost.model.doubts import DoubtKind
from patchcost.model.variant import Variant

_FIRST_POLL_SECONDS = 0.01
_LONGEST_POLL_SECONDS = 0.25
_ONE_START = (
    "Each variant kept one server or browser throughout, so the intervals leave out what differs "
    "from one start of it to the next. Trust a cost of a few percent only if it repeats."
)


class ServerFailedError(SkippedError):
    def __init__(self, summary: str, log: str) -> None:
        ending = f"Its log ended with:{log}" if log else "Its log is empty."
        super().__init__(f"{summary} {ending}")
        self.log = log


@dataclass
class Server:
    name: str
    core: subprocess.Popen[bytes]
    report: Path
    log: Path
    _paused: list[int] = field(default_factory=list)

    def failure(self, what: str) -> SkippedError:
        return ServerFailedError(f"{self.name} {what}.", process.tail(self.log))

    def check(self) -> None:
        """Raises unless the server is still running."""
        if self.core.poll() is None:
            return
        match protocol.read_lines(self.report.read_bytes()):
            case [protocol.Failure(message), *_]:
                raise PatchcostError(f"Cannot run {self.name}: {message}.")
            case [protocol.Outcome() as end] if end.start_error:
                raise SkippedError(f"{self.name} cannot be started: {end.start_error}.")
            case [protocol.Outcome() as end] if end.signal:
                raise self.failure(f"was killed by signal {end.signal}")
            case [protocol.Outcome() as end] if end.exit_code:
                raise self.failure(f"ended with exit code {end.exit_code}")
        raise self.failure("ended early, or did not stay in the foreground")

    def wait_until(self, ready: Callable[[], bool], seconds: float) -> None:
        deadline, pause = time.monotonic() + seconds, _FIRST_POLL_SECONDS
        while not ready():
            self.check()
            if time.monotonic() > deadline:
                raise self.failure(f"was not ready after {seconds:g} s")
            time.sleep(pause)
            pause = min(1.5 * pause, _LONGEST_POLL_SECONDS)
        self.check()

    def pause(self) -> None:
        """Suspends the server, so that its housekeeping cannot disturb other tests' rounds."""
        # Look again, because a process may have started another before it was stopped.
        while fresh := [pid for pid in self._processes() if pid not in self._paused]:
            self._paused += fresh
            if not _set_suspended(fresh, True):
                break

    def resume(self) -> None:
        _set_suspended(self._paused[::-1], False)
        self._paused.clear()

    def _processes(self) -> list[int]:
        return host.descendants(self.core.pid) if self.core.poll() is None else []


def warn_of_one_start(bench: Bench) -> None:
    """Warns that each variant's server was started only once.

    Separate runs have an allowance for what differs between starts, but pairs have none.
    """
    if bench.paired:
        bench.warn(DoubtKind.ONE_START, _ONE_START)


def _set_suspended(pids: Sequence[int], suspended: bool) -> bool:
    """Returns whether all the processes that still exist could be reached."""
    reached = True
    for pid in pids:
        try:
            host.set_suspended(pid, suspended)
        except ProcessLookupError:
            pass
        except PermissionError:
            reached = False
    return reached


@contextmanager
def serving(
    name: str,
    argv: Sequence[str],
    variant: Variant,
    *,
    records: Path,
    folder: Path,
    unset: Sequence[str] = (),
) -> Iterator[Server]:
    """Runs a server under the core, which ends all its processes when we end or die."""
    report, log = records / "server-report", records / "server-log"
    report.write_bytes(b"")
    options = {"report": report, **variant.core_options}
    with process.started(
        protocol.arguments("command", options, [*variant.prefix, *argv]),
        errors=log,
        output=log,
        environment=variant.environment,
        unset=unset,
        folder=folder,
    ) as core:
        server = Server(name, core, report, log)
        try:
            yield server
        finally:
            server.resume()  # A suspended server could not heed the core's request to end.
