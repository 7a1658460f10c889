"""What the controller and a guest's agent say to each other.

Requests are pickled. Replies are typed data, since the guest runs the user's programs unprotected.
"""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from patchcost.measure.plan import Plan
from patchcost.model.doubts import Doubt
from patchcost.model.run import Measurement
from patchcost.model.variant import Variant

# A working agent sends an empty message this often, so that silence means a guest that hangs.
HEARTBEAT_SECONDS = 10


class Greeting(Struct, frozen=True):
    """Makes the agent work as the controller's user does."""

    user: int
    group: int
    groups: list[int]
    host_name: str
    folder: Path
    environment: dict[str, str]


class Wait(Struct, frozen=True):
    """The agent answers after this long, by the guest's own clock."""

    seconds: float


class Load(Struct, frozen=True):
    """The agent lists the plan's workloads from these, and so gets the controller's list."""

    plan: Plan
    facts: dict[str, str]
    variants: tuple[Variant, ...]
    own: int  # The position of this guest's variant.


class Step(Struct, frozen=True):
    action: Literal["open", "sample", "close"]
    workload: int  # The workload's position in the plan's list.
    round: int = 0


class Reply(Struct, frozen=True, omit_defaults=True):
    measurements: tuple[Measurement, ...] = ()
    facts: dict[str, str] = {}
    doubts: tuple[Doubt, ...] = ()
    # Only the answer to a greeting has these two.
    cpu_flags: tuple[str, ...] = ()
    unknown_parameters: tuple[str, ...] = ()
    # The reason to skip the workload, or an error that ends the measurement.
    skipped: str = ""
    error: str = ""
