"""The lines that the core reports. The core's command line is described in native/main.c."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from patchcost.errors import PatchcostError
from patchcost.model.cpu_time import Source


class Timing(Struct, frozen=True, tag="timing"):
    """One copy's round of a native test."""

    tag: str
    operations: int
    elapsed_ns: int
    slices: tuple[float, ...]  # ns per operation
    cpu_ns: int = 0
    # These bytes came from storage, and not from a cache. Windows cannot tell, and gives -1.
    device_bytes: int = 0
    # If single operations were timed, these are their 1st to 100th percentiles, in ns.
    latencies: tuple[float, ...] = ()
    # The readings of model/state.py, if the core was asked for them.
    state: tuple[float, ...] = ()


class Outcome(Struct, frozen=True, tag="outcome"):
    """One run of a command."""

    tag: str
    start_error: str
    exit_code: int
    signal: int
    timed_out: int
    wall_ns: int
    user_ns: int
    system_ns: int
    peak_bytes: int
    sleeps: int = 0
    preemptions: int = 0
    faults: int = 0
    # These bytes came from storage, and not from a cache. Only Linux can tell, and others give -1.
    read_bytes: int = -1
    # How long what it left in the background went on, and whether that had to be killed at work.
    overhang_ns: int = 0
    killed_work: int = 0
    state: tuple[float, ...] = ()


class Switch(Struct, frozen=True, tag="switch"):
    name: str
    on: int


class Count(Struct, frozen=True, tag="count"):
    name: str
    value: float


Group: TypeAlias = Literal["command", "server"]


class Profile(Struct, frozen=True, tag="profile"):
    """Begins the profile of one round. The four kinds of line below belong to it."""

    source: Source
    wall_ns: int
    period_ns: float = 0
    tick_ns: float = 0  # the step of the kernel's own accounting
    lost: int = 0
    # If only the command was sampled: how long that went on, in its CPU time.
    followed_ns: int = 0
    gentle: int = 0
    counts_all_calls: int = 0
    # The whole machine's samples of system calls: those that were read, and those that overflowed.
    calls_seen: int = 0
    calls_lost: int = 0
    command_samples_while_counting: int = 0
    server_samples_while_counting: int = 0

    def counted(self, group: Group) -> int:
        """The samples that the group had while its system calls were counted."""
        if group == "server":
            return self.server_samples_while_counting
        return self.command_samples_while_counting


class Usage(Struct, frozen=True, tag="usage"):
    """What the kernel has accounted to a group in one round."""

    group: Group
    user_ns: int
    system_ns: int
    faults: int
    switches: int
    # Only a server has the fields from here on. `head` is the program of the process that was given
    # by its id, and the fields after it describe the busiest process.
    reads: int = 0
    writes: int = 0
    processes_at_first: int = 0
    processes: int = 0
    head: str = ""
    program: str = ""
    seccomp_filters: str = ""
    store_bypass: str = ""
    indirect_branch: str = ""

    @property
    def cpu_ns(self) -> int:
        return self.user_ns + self.system_ns


class InKernel(Struct, frozen=True, tag="kernel"):
    group: Group
    count: int
    stack: str  # the functions, from the innermost, with spaces between them


class InProgram(Struct, frozen=True, tag="user"):
    group: Group
    count: int
    binary: str
    digest: str
    function: str
    follows_call: int  # The samples fell on the instruction after a system call.


class Calls(Struct, frozen=True, tag="calls"):
    group: Group
    count: int
    name: str


class Listed(Struct, frozen=True, tag="test"):
    name: str


class Unavailable(Struct, frozen=True, tag="unavailable"):
    message: str


class Failure(Struct, frozen=True, tag="error"):
    message: str


_OfProfile: TypeAlias = Profile | Usage | InKernel | InProgram | Calls
Line: TypeAlias = Timing | Outcome | Switch | Count | Listed | Unavailable | Failure | _OfProfile

_DECODER = msgspec.json.Decoder(Line)


def arguments(mode: str, options: Mapping[str, object], command: Sequence[str] = ()) -> list[str]:
    words = [mode, *(f"{name}={value}" for name, value in options.items())]
    return [*words, "--", *command] if command else words


def read_lines(report: bytes) -> list[Line]:
    try:
        # A message may quote a path that is not UTF-8.
        return _DECODER.decode_lines(report.decode(errors="replace"))
    except msgspec.DecodeError as error:
        raise PatchcostError(
            f"The native core's report is cut off or damaged ({error}). Is the disk full?"
        ) from None
