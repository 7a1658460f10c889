"""Does one job on many hosts, a few at a time. A host that fails does not stop the others."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from msgspec import Struct

from patchcost.errors import PatchcostError
from patchcost.machine.host import needs_linux
from patchcost.measure.progress import Progress
from patchcost.measure.remote import ssh

# By default sshd starts to drop new connections once ten have yet to log in (MaxStartups), and
# behind a jump host they all meet one sshd.
AT_ONCE = 10
_REDRAW_SECONDS = 0.25
_Result = TypeVar("_Result")


class Hosts(Struct, frozen=True):
    """The hosts to reach, and how many of them at a time."""

    members: tuple[ssh.Host, ...] = ()
    at_once: int = AT_ONCE

    def __len__(self) -> int:
        return len(self.members)


class Fault(Struct, frozen=True):
    """Why a host has no result, in sentences that name it."""

    text: str


def hosts_of(names: Hosts | Sequence[str]) -> Hosts:
    if isinstance(names, str):
        raise PatchcostError("The hosts are a list of names, not one string.")
    if not names:
        raise PatchcostError("The list of hosts is empty. Name at least one.")
    if isinstance(names, Hosts):
        return names
    return Hosts(tuple(map(ssh.Host, dict.fromkeys(names))))


class Shared(Progress):
    """The progress that the hosts' threads report to. Only the calling thread displays it."""

    def __init__(self) -> None:
        self.warnings: deque[str] = deque()
        self.stopped = threading.Event()
        self._turns: dict[str, threading.Lock] = {}

    def advance(self, activity: str, seconds_left: float) -> None:
        if self.stopped.is_set():
            raise PatchcostError("Stopped.")

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    @contextmanager
    def turn(self, boot: str) -> Iterator[None]:
        """Two names can lead to one machine, as with containers. Those take turns."""
        with self._turns.setdefault(boot, threading.Lock()):
            yield


def on_each(
    hosts: Hosts,
    job: Callable[[ssh.Host, Shared], _Result],
    progress: Progress,
    seconds_each: float = 0,
) -> list[_Result | Fault]:
    """Returns each host's result, in the order of the hosts."""
    needs_linux("--ssh", "Run patchcost there, then export and import.")
    shared = Shared()

    def attempt(host: ssh.Host) -> _Result | Fault:
        try:
            shared.advance(host.name, 0)
            return job(host, shared)
        except ssh.HostError as error:
            return Fault(str(error))
        except (PatchcostError, OSError) as error:
            return Fault(f"On {host.name}: {error}")

    end = time.monotonic() + seconds_each * math.ceil(len(hosts) / hosts.at_once)
    with ThreadPoolExecutor(hosts.at_once) as pool:
        try:
            futures = [pool.submit(attempt, host) for host in hosts.members]
            while True:
                waiting = wait(futures, _REDRAW_SECONDS).not_done
                while shared.warnings:
                    progress.warn(shared.warnings.popleft())
                if not waiting:
                    return [future.result() for future in futures]
                name = hosts.members[0].name if len(hosts) == 1 else f"{len(waiting)} hosts"
                progress.advance(name, end - time.monotonic())
        finally:
            shared.stopped.set()
