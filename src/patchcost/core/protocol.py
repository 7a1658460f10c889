"""The lines that the core reports. The core's command line is described in native/main.c."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import msgspec
from msgspec import Struct

from patchcost.errors import PatchcostError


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


class Listed(Struct, frozen=True, tag="test"):
    name: str


class Unavailable(Struct, frozen=True, tag="unavailable"):
    message: str


class Failure(Struct, frozen=True, tag="error"):
    message: str


Line: TypeAlias = Timing | Outcome | Switch | Count | Listed | Unavailable | Failure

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
