"""What a program asks of the kernel, and what that costs it. The fields are the JSON keys."""

from typing import Literal, TypeAlias

from msgspec import Struct

from patchcost.model.comparison import Interval
from patchcost.model.cpu_time import CpuTime
from patchcost.model.doubts import Doubt

# `opt-in` means that the program did not ask for the mitigation; `reboot`, that nothing is known.
Evidence: TypeAlias = Literal[
    "sweep",
    "paired",
    "guests",
    "emulated",
    "profile",
    "instructions",
    "published",
    "opt-in",
    "reboot",
]
MODELLED: tuple[Evidence, ...] = ("instructions", "published")


class Events(Struct, frozen=True, kw_only=True):
    calls: float = 0
    switches: float = 0
    faults: float = 0
    processes: float = 0
    execs: float = 0
    threads: float = 0


class Strand(Struct, frozen=True, kw_only=True):
    """A thread that works through much of a parallel program's run."""

    name: str
    # The share of the run in which it had a CPU, and its share of the program's time in the kernel.
    busy: float
    kernel: float


class Usage(Struct, frozen=True, kw_only=True):
    """One run of a command with all its descendants, and of a server meanwhile."""

    # Costs are a fraction of this time. It is the elapsed time less any wait for a CPU, or the CPU
    # time if that is more or there is only a server. No time here is from a run that was counted.
    time_ns: float
    wall_ns: float
    user_ns: float
    system_ns: float
    # The error of time_ns, as a fraction of it.
    time_error: float = 0.0
    events: Events
    # `totals` are only what /proc keeps. The events of native tests are `known` without counting.
    counted_by: Literal["kernel", "tracing", "totals", "known"]
    # Incomplete counts are lower bounds.
    complete: bool = True
    # Only parallel work has strands. The busiest comes first.
    strands: tuple[Strand, ...] = ()

    @property
    def is_parallel(self) -> bool:
        return self.time_ns > 1.1 * self.wall_ns


class Piece(Struct, frozen=True, kw_only=True):
    """One mechanism of a mitigation."""

    name: str
    cost: float
    cost_interval: Interval
    evidence: Evidence
    # Whether the evidence sees only some of the cost. The interval is then of what it sees.
    lower_bound: bool = False


class MitigationCost(Struct, frozen=True, kw_only=True):
    name: str
    cost: float | None = None
    cost_interval: Interval | None = None
    # The evidence of its costliest piece.
    evidence: Evidence = "reboot"
    lower_bound: bool = False
    pieces: tuple[Piece, ...] = ()
    # The other mitigations whose rows show this very cost, which is paid once.
    shared_with: tuple[str, ...] = ()
    # What it would add if the program asked for it.
    if_enabled: Piece | None = None
    note: str = ""
    # Those who pay for it, if an ordinary program does not.
    slows_only: str = ""
    # The boot parameters that would save its cost, and the other mitigations that they turn off.
    switch: str = ""
    also_off: tuple[str, ...] = ()
    # Its CVEs, and who could read what without it.
    cves: tuple[str, ...] = ()
    exposure: str = ""


class Restriction(Struct, frozen=True, kw_only=True):
    """Something that is on for this program and not for the machine, as in a container."""

    # A filter of system calls, or the mitigation of Speculative Store Bypass.
    name: Literal["seccomp", "ssbd"]
    program: str
    # The extra CPU time that a profile shows, which is a lower bound. None means unknown.
    cost: float | None = None
    cost_interval: Interval | None = None
    forced: bool = False  # whether the kernel says that the program may not turn it off


class Estimate(Struct, frozen=True, kw_only=True):
    subject: str
    # The cost of all the mitigations that have a figure.
    cost: float | None
    cost_interval: Interval | None
    lower_bound: bool
    mitigations: tuple[MitigationCost, ...]
    usage: Usage
    # These are no part of `cost`.
    restrictions: tuple[Restriction, ...] = ()
    # Where the CPU time went. A server's record comes before its client's.
    cpu_times: tuple[CpuTime, ...] = ()
    # The command that measures the mitigations without a figure, if there are any.
    sweep_command: str = ""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()  # These are the warnings with their kinds. The JSON omits them.
    emulated: bool = False  # If so, the figures say nothing about real hardware.
    server_only: bool = False  # If so, the cost is of CPU time. The JSON leaves this field out.


class Share(Struct, frozen=True, kw_only=True):
    # A field of Events, or one of two kinds of time that no event stands for: kernel, computation.
    event: str
    # For kernel and computation, the count is of nanoseconds.
    count: float
    # The extra time for one event. It is 0 where the runs cannot tell it from 0.
    price_ns: float
    cost: float
    # Its fraction of the whole cost, or None unless the whole is above zero.
    share: float | None


class Prediction(Struct, frozen=True, kw_only=True):
    before: str
    after: str
    subject: str
    cost: float
    cost_interval: Interval
    lower_bound: bool
    shares: tuple[Share, ...]
    usage: Usage
    # If so, the cost leaves out what plain computation loses, which counts cannot price.
    slows_computation: bool = False
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()  # These are the warnings with their kinds. The JSON omits them.
    server_only: bool = False  # If so, the cost is of CPU time. The JSON leaves this field out.
