"""Which mitigations a machine has on."""

from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import force_setattr

from patchcost.model.updates import Pending

State: TypeAlias = Literal["not_affected", "mitigated", "partial", "vulnerable", "unknown"]

# This ends the detail of a state that the system does not report. As a part of the detail, it shows
# wherever the detail is shown.
INFERRED = " (inferred)"


class Vulnerability(Struct, frozen=True):
    name: str  # as Linux's sysfs has it
    state: State
    detail: str  # the system's own words


class Status(Struct, frozen=True):
    vulnerabilities: tuple[Vulnerability, ...]
    environment: dict[str, str]
    warnings: tuple[str, ...] = ()
    # Whether the states follow from the CPU and from versions, and not from the system's word.
    inferred: bool = False
    pending: Pending | None = None

    def __post_init__(self) -> None:
        if any(flaw.detail.endswith(INFERRED) for flaw in self.vulnerabilities):
            force_setattr(self, "inferred", True)
