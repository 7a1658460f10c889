"""Where a program's CPU time went: the record that a run keeps of it (docs/store.md).

The time is divided into parts. A part is either some work of the kernel (`KernelPart`), or the
program's own code, which has one part for each binary and library. model/folding.py says which
part a function belongs to.
"""

from enum import StrEnum
from typing import Literal, TypeAlias

from msgspec import Struct, field

# command: what was timed, with all that it started. load tool: a command that only drives a server.
# server: what a command or load tool was served by. observed: a live service, with nothing timed.
Role: TypeAlias = Literal["command", "load tool", "server", "observed"]

# cycles, timer: samples of both the kernel and the program, by the CPU's counter or by a timer.
# user timer: samples of the program alone, and the kernel's time is the rest of the exact total.
# accounting: the kernel's own split into user and kernel time, usually taken at each tick.
Source: TypeAlias = Literal["cycles", "timer", "user timer", "accounting"]

MOST_SLICES = 24

# The parts of a program's own code that are no single file.
USER = "user"  # all of it, where the source cannot tell binaries apart
GENERATED = "generated code"  # made at run time, as by a JIT compiler
OTHER_CODE = "other code"  # binaries with too little time to be listed

OTHER_CALLS = "other"  # the system calls that are too rare to be listed


class KernelPart(StrEnum):
    """The values are stored. No binary's part begins with "kernel:"."""

    WHOLE = "kernel:all"  # where the source cannot see into the kernel
    ENTRY = "kernel:entry"
    FILTERS = "kernel:filters"
    THUNKS = "kernel:thunks"
    SWITCHES = "kernel:switches"
    MEMORY = "kernel:memory"
    FILES = "kernel:files"
    NETWORK = "kernel:network"
    PROCESSES = "kernel:processes"
    SECURITY = "kernel:security"
    INTERRUPTS = "kernel:interrupts"
    UNNAMED = "kernel:unnamed"
    OTHER = "kernel:other"


# Each part's name in a list, and the words that follow "spent".
_KERNEL_WORDS: dict[str, tuple[str, str]] = {
    KernelPart.WHOLE: ("the kernel", "in the kernel"),
    KernelPart.ENTRY: ("entering and leaving the kernel", "entering and leaving the kernel"),
    KernelPart.FILTERS: ("system-call filters", "in system-call filters"),
    KernelPart.THUNKS: ("branch thunks", "in the kernel's branch thunks"),
    KernelPart.SWITCHES: ("context switches", "switching between threads and waking them"),
    KernelPart.MEMORY: ("memory", "in the kernel's management of memory"),
    KernelPart.FILES: ("files", "in the kernel's work on files, pipes and disks"),
    KernelPart.NETWORK: ("network", "in the kernel's network code"),
    KernelPart.PROCESSES: ("processes", "starting, signalling and ending processes"),
    KernelPart.SECURITY: ("security modules and audit", "in security modules and auditing"),
    KernelPart.INTERRUPTS: ("interrupts and locks", "in interrupts, timers and spin locks"),
    KernelPart.UNNAMED: (
        "unnamed kernel code",
        "in unnamed kernel code, such as a filter or thunk",
    ),
    KernelPart.OTHER: ("other kernel code", "in other kernel code"),
}
_OWN_WORDS = {USER: "the program's own code"}


class Function(Struct, frozen=True):
    name: str
    part: str
    share: float  # of all the CPU time in the record, from 0 to 1


class CpuTime(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The CPU time of one group of processes in one test."""

    test: str
    parameters: dict[str, int | float | str] = field(default_factory=dict)
    program: str
    role: Role
    source: Source
    # The CPU time that one sample or tick stands for, or 0 if that is not known.
    period_us: float = 0
    # Each part's CPU time in µs, in each slice. A slice is one or more rounds, or a stretch of an
    # observation. All parts have the same slices, at most MOST_SLICES. An import has only one.
    parts: dict[str, tuple[int, ...]]
    # For parts of the program's own code, a digest of the files. It differs if the code changed.
    identities: dict[str, str] = field(default_factory=dict)
    # The functions with the most time. They explain a cost, but code moves between them.
    functions: tuple[Function, ...] = ()
    # These counts cover the same time as the parts. Empty or None means that it was not counted.
    calls: dict[str, int] = field(default_factory=dict)
    switches: int | None = None
    faults: int | None = None
    # How many units of work were done in that time, and what they are: "runs" or "requests".
    work: float | None = None
    work_unit: str = ""
    seconds: float | None = None  # by the wall clock
    # What the process had turned on, by the names below. Absent if it could not be read.
    settings: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> tuple[str, tuple[tuple[str, int | float | str], ...], Role]:
        """What must be equal for two records to be compared."""
        return self.test, tuple(sorted(self.parameters.items())), self.role

    @property
    def total_us(self) -> int:
        return sum(map(sum, self.parts.values()))

    @property
    def shares(self) -> dict[str, float]:
        """Each part's share of the whole time, the largest first."""
        total = self.total_us or 1
        shares = {part: sum(times) / total for part, times in self.parts.items()}
        return dict(sorted(shares.items(), key=lambda item: -item[1]))


# The names in `CpuTime.settings`. The values are those of /proc/PID/status.
SECCOMP_FILTERS = "seccomp_filters"  # how many
STORE_BYPASS = "store_bypass"  # such as "thread vulnerable" or "thread force mitigated"
INDIRECT_BRANCH = "indirect_branch"  # such as "conditional enabled" or "conditional disabled"


def is_kernel(part: str) -> bool:
    return part.startswith("kernel:")


def title(part: str) -> str:
    """A part's name in a list or chart, such as "context switches" or "libc.so"."""
    return _KERNEL_WORDS[part][0] if part in _KERNEL_WORDS else _OWN_WORDS.get(part, part)


def where(part: str) -> str:
    """The words that follow "spent", such as "in system-call filters" or "in libc.so"."""
    return _KERNEL_WORDS[part][1] if part in _KERNEL_WORDS else f"in {title(part)}"
