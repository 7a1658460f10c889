"""Results over time, and what `watch` finds in them. The fields of its records are JSON keys."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from patchcost.model.comparison import PLAIN_METRICS, Interval
from patchcost.model.facts import Change
from patchcost.model.run import Better, Kind, Parameters, Summary, describe

Shape: TypeAlias = Literal["step", "drift", "early"]

NOT_ABOVE_ZERO = "the value is missing or not above zero"


class Occasion(NamedTuple):
    """A run, without its measurements."""

    time: datetime
    boot: str
    environment: dict[str, str]


class Unused(NamedTuple):
    """A result that is in no series."""

    host: str
    # As `model.run.describe` names it. It is empty if a whole run could not be used.
    test: str
    time: datetime
    # A clause such as "the value is not above zero".
    reason: str


class Subject(Struct, frozen=True, kw_only=True):
    """One metric of one test on one host."""

    host: str
    test: str
    metric: str
    parameters: Parameters
    unit: str
    better: Better


class Series(Struct, frozen=True, kw_only=True):
    subject: Subject
    kind: Kind
    drift: str
    summary: Summary
    # The runs are in order of time, and no two have the same time. Every value is above zero.
    occasions: list[Occasion]
    values: list[float]
    # All the facts of the latest run. The occasions lose those that keep changing.
    latest_facts: dict[str, str] = {}


class Shift(Subject, frozen=True, kw_only=True):
    # The time of the first result after the change, and the range in which that may lie.
    time: datetime
    time_interval: tuple[datetime, datetime]
    before: float
    after: float
    ratio: float
    cost: float
    cost_interval: Interval
    p: float
    # The runs are counted up to the neighbouring shifts.
    runs_before: int
    runs_after: int
    changes: tuple[Change, ...]
    # The position of the shift's group in `Watch.groups`.
    group: int = 0
    # Whether no earlier alert has reported this shift. It is None without an alert.
    new: bool | None = None
    # A drift starts at `time` and lasts to the end of `time_interval`. An early shift has too few
    # runs after it to be sure that it lasts, but is large and came with a patch.
    shape: Shape = "step"


class Notice(Struct, frozen=True, kw_only=True):
    """Something other than a change of speed that an administrator must hear of."""

    kind: Literal["failing", "exposed", "silent", "unused"]
    host: str
    # The test that fails or whose results cannot be used, or the vulnerability that is exposed.
    subject: str
    time: datetime
    text: str
    new: bool | None = None


class Group(Struct, frozen=True, kw_only=True):
    """The tests of a host that moved together."""

    host: str
    time: datetime
    time_interval: tuple[datetime, datetime]
    changes: tuple[Change, ...]
    notes: tuple[str, ...] = ()


class BadRun(Subject, frozen=True, kw_only=True):
    time: datetime
    value: float
    usual: float
    cost: float
    # Whether the run is so recent that it may yet be the start of a shift.
    open: bool


class Watch(Struct, frozen=True, kw_only=True):
    headline: str
    # Oldest first, and within a group the largest first.
    shifts: tuple[Shift, ...]
    groups: tuple[Group, ...]
    bad_runs: tuple[BadRun, ...]
    series: tuple[Series, ...]
    warnings: tuple[str, ...] = ()
    notices: tuple[Notice, ...] = ()
    # Shifts that cost less than `min_cost`, even together, are only counted.
    min_cost: float = 0.0
    small_shifts: int = 0


def identity(subject: Subject) -> str:
    """A text that is equal for a series and for its shifts and bad runs."""
    parameters = sorted(subject.parameters.items())
    return repr((subject.host, subject.test, subject.metric, parameters, subject.better))


def name(subject: Subject, omit: Iterable[str] = ()) -> str:
    """`file-copy block=256` or `command peak-memory`. The parameter `copies=1` is left out."""
    single = ["copies"] if subject.parameters.get("copies") == 1 else []
    words = describe(subject.test, subject.parameters, [*omit, *single])
    return words if subject.metric in PLAIN_METRICS else f"{words} {subject.metric}"
