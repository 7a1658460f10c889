"""The status or the check of many hosts. The fields are the JSON keys."""

from msgspec import Struct

from patchcost.model.comparison import Comparison, Gate
from patchcost.model.doubts import Doubt
from patchcost.model.status import Status


class HostResult(Struct, frozen=True, kw_only=True):
    host: str
    # It is None if the host could not be looked at.
    status: Status | None = None
    # Why it has no status, or in a check, why it has no result.
    error: str = ""
    # It is None in a status, and in the host's first check.
    comparison: Comparison | None = None
    # Whether a gate that did not pass keeps this check from becoming the host's baseline.
    held: bool = False
    # The reasons to doubt its check. They are in the comparison too, if there is one.
    doubts: tuple[Doubt, ...] = ()


class Fleet(Struct, frozen=True, kw_only=True):
    hosts: tuple[HostResult, ...]
    # The label of a check's runs. A status has none.
    label: str | None = None
    # It passes only if every host's own gate has passed.
    gate: Gate | None = None
