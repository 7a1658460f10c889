"""A sweep: its plan, and what its runs say. The fields are the JSON keys."""

from typing import Literal, TypeAlias

from msgspec import Struct

from patchcost.model.comparison import Interval, Verdict
from patchcost.model.run import Kind, Parameters

ORIGIN = "sweep"

# The facts that a sweep adds to each of its runs.
LABEL_FACT = "sweep"
STEP_FACT = "sweep_step"
VARIANT_FACT = "sweep_variant"
OFF_FACT = "sweep_off"  # the flaws that the status showed to be less protected, with commas
APART_FACT = "sweep_apart"  # It is there if the variant is no part of the total.

SHIPPED = "shipped"
ALL_OFF = "all-off"
SMT_OFF = "smt-off"
KERNEL = "kernel-"  # followed by its release

Method: TypeAlias = Literal["grub", "grub-bls", "systemd-boot", "kexec", "qemu", "registry", "none"]


class BootVariant(Struct, frozen=True, kw_only=True):
    name: str
    # These are added to the kernel's command line. On Windows, they are values of the registry.
    parameters: tuple[str, ...] = ()
    # The flaws that it is expected to leave open, by their sysfs names.
    exposes: tuple[str, ...] = ()
    # Another installed kernel's release.
    kernel: str = ""
    # Whether it is switched on a running system, in the boot of `shipped`.
    at_run_time: bool = False
    # The files that are set to 0 for that, each with its normal value.
    switches: dict[str, str] = {}
    # Whether it is a policy, which is set against `shipped` and is no part of the total.
    apart: bool = False
    # A sentence on what a policy keeps, and what it gives up.
    effect: str = ""
    # On Windows: what the user runs to set it.
    commands: tuple[str, ...] = ()


class Instructions(Struct, frozen=True):
    """What the user of Windows has to do before the sweep can go on."""

    variant: str
    reason: str
    commands: tuple[str, ...]


class Step(Struct, frozen=True):
    variant: str
    boot: int  # counted from 1; 0 is the boot that the machine is in already


class Schedule(Struct, frozen=True, kw_only=True):
    label: str
    host: str
    method: Method
    variants: tuple[BootVariant, ...]
    steps: tuple[Step, ...]
    # The budget of each step's run.
    seconds: float
    emulated: bool = False
    done: int = 0
    notes: tuple[str, ...] = ()
    # Why it cannot be carried out as things are.
    obstacles: tuple[str, ...] = ()


class Part(Struct, frozen=True, kw_only=True):
    variant: str
    mitigations: tuple[str, ...]
    # The extra time with these mitigations against without them, all else as shipped. For SMT, a
    # policy or another kernel, the extra time of that variant against the shipped one.
    cost: float
    cost_interval: Interval | None
    verdict: Verdict
    # The same time as a fraction of the time with all off, so that the parts add up to the total.
    added: float | None = None
    added_interval: Interval | None = None
    # Its fraction of the total. None unless the total is clearly above zero.
    share: float | None = None
    apart: bool = False  # Whether it is no part of the total.


class Breakdown(Struct, frozen=True, kw_only=True):
    test: str
    metric: str
    parameters: Parameters
    kind: Kind
    name: str
    # What was repeated: boot, or with one boot of each variant, round.
    level: str | None
    # All the mitigations together. None without the variant all-off.
    total: Part | None
    parts: tuple[Part, ...]
    # What the parts leave of the total. Below zero, they overlap.
    rest: Part | None
    # SMT, policies and other kernels, which are no part of the total.
    others: tuple[Part, ...]


class Measured(Struct, frozen=True, kw_only=True):
    name: str
    label: str
    runs: int
    exposes: tuple[str, ...]
    apart: bool = False  # Whether it is no part of the total.


class SweepReport(Struct, frozen=True, kw_only=True):
    label: str
    # The facts of the machine as shipped.
    environment: dict[str, str]
    emulated: bool
    variants: tuple[Measured, ...]
    # Users' commands first, then the indexes, then the single tests.
    rows: tuple[Breakdown, ...]
    warnings: tuple[str, ...] = ()
    # Each variant that has no result, or fewer than planned, and why.
    failed: dict[str, str] = {}
    # Whether the machine was seen to be as it began. None if the sweep's record is not at hand.
    restored: bool | None = None
