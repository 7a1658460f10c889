"""A comparison: the one value that every report renders. Its fields are the JSON keys."""

import math
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from patchcost.model.cpu_time import Role, Source
from patchcost.model.doubts import Doubt, DoubtKind, blocks_pass, texts
from patchcost.model.facts import Change
from patchcost.model.run import Better, Key, Kind, Moments, Parameters, Run, Summary, describe

INDEX = "index"  # the test of an index's row
COMMAND = "command"  # the test of a user's own command
START_UP = "start-up"  # the metric of a variant's wrapper around a program that does nothing
CPU_TIME, SERVER_CPU_TIME = "cpu-time", "server-cpu-time"  # the metrics of the method `shares`
# The unit says as much as these names do, so they are not shown.
PLAIN_METRICS = ("time", "score", "value", "rate")

Verdict: TypeAlias = Literal["slower", "faster", "no_change", "inconclusive", "untested"]
GapVerdict: TypeAlias = Literal["gained", "lost", "no_change", "inconclusive", "untested"]
# How a row's interval was made. Each has a file in analysis/methods/, or in monitoring/.
Method: TypeAlias = Literal["paired", "equal_state", "separate", "shares", "same_work", "imported"]
Interval: TypeAlias = tuple[float, float]


class StageRuns(NamedTuple):
    """One side of a comparison."""

    label: str
    runs: Sequence[Run]
    # How many further runs the stage has, where `runs` is a selection from thousands.
    passed_over: int = 0


class Row(Struct, frozen=True, kw_only=True):
    test: str
    metric: str
    parameters: Parameters
    unit: str
    better: Better
    # The values that the cost comes from, which the method may have adjusted.
    before: float
    after: float
    # Each side's own value, as `show` gives it. None if the row was derived, and not measured.
    measured: tuple[float, float] | None = None
    # after ÷ before, and the extra time for the same work. None if a value is not above zero.
    ratio: float | None
    cost: float | None
    cost_interval: Interval | None = None
    p: float | None = None
    # p, corrected for the number of rows: as the verdict takes it, and by Holm's stricter method.
    q: float | None = None
    p_holm: float | None = None
    verdict: Verdict = "untested"
    method: Method = "imported"
    # The independent errors of log(1 + cost) by name. Their squares add up to that of `log_error`.
    error_terms: dict[str, float] = field(default_factory=dict)
    # What was repeated on both sides: host, boot, run, round, pair or sample.
    level: str | None = None
    # How each run's samples became its value.
    summary: Summary = "mean"
    kind: Kind = "unknown"
    detail: bool = False
    # Whether it is a load tool's own time or memory, which says nothing about its server.
    of_load_tool: bool = False
    # The index that the row counts towards, or that it is.
    index: str = ""
    # For an index: how many tests it is the mean of, and those that only one side has.
    members: int = 0
    left_out: tuple[str, ...] = ()
    # The cost in the mean of all the timed work, where `cost` leaves the slow moments out.
    mean_cost: float | None = None
    # For an inconclusive row: the side that a repeat would help most.
    repeat: Literal["before", "after", "both"] | None = None
    # For an inconclusive row: about how many more runs of each side would settle it.
    more_runs: tuple[int, int] | None = None
    # If `cost` was taken at the same state of the machine, this is the cost as it was timed.
    unadjusted_cost: float | None = None
    # The kinds of doubt that bear on the verdict, and the larger cost that they point to.
    doubt_kinds: tuple[str, ...] = ()
    worst_cost: float | None = None
    # How much of log(1 + cost) the doubts could explain, and how much more they could hide.
    doubt_reach: tuple[float, float] = (0.0, 0.0)
    # For a cost that the method `shares` found: the parts that it lies in (model/cpu_time.py), and
    # in words the changes that would put it there.
    spent: tuple[str, ...] = ()
    fits: tuple[str, ...] = ()
    # For a row of that method: the tests that timed the same work.
    beside: tuple[str, ...] = ()
    # The standard error of log(1 + cost), and its degrees of freedom: for combining rows.
    log_error: float | None = None
    degrees: float | None = None
    # How many samples each side has.
    counts: tuple[int, int] | None = None
    # Each side's plain mean, deviation and count: of its runs' values, or else of its samples.
    moments: tuple[Moments, Moments] | None = None
    moments_of: Literal["run", "sample"] | None = None
    # Each side's samples in rising order, thinned for charts. The JSON leaves them out.
    thinned_samples: tuple[tuple[float, ...], tuple[float, ...]] = ((), ())

    @property
    def key(self) -> Key:
        return self.test, self.metric, tuple(sorted(self.parameters.items()))

    @property
    def values(self) -> tuple[float, float]:
        """The two values that reports show."""
        return self.measured or (self.before, self.after)

    @property
    def may_pass(self) -> bool:
        """Whether no doubt forbids "no change" and a passed gate, however small the cost."""
        return not any(blocks_pass(DoubtKind(kind)) for kind in self.doubt_kinds)

    @property
    def is_void(self) -> bool:
        """Whether a doubt leaves the figure with no meaning."""
        return math.isinf(self.doubt_reach[1]) and self.verdict != "slower"

    @property
    def lower_bound(self) -> float:
        """The smallest cost that the interval and the doubts allow."""
        if not self.cost_interval or math.isinf(self.doubt_reach[0]):
            return -1.0
        return self.cost_interval[0]

    @property
    def upper_bound(self) -> float:
        """The largest cost that the interval and the doubts allow."""
        explains, hides = self.doubt_reach
        if not self.cost_interval or not self.may_pass:
            return math.inf
        # If a doubt could explain some of the cost, the interval holds its whole reach already.
        return (1 + self.cost_interval[1]) * math.exp(0.0 if explains else hides) - 1


class Average(Struct, frozen=True, kw_only=True):
    """The geometric mean over a stage's tests of one kind."""

    kind: Kind
    tests: int
    slower: int
    faster: int
    cost: float
    cost_interval: Interval | None


class CpuPart(Struct, frozen=True):
    part: str
    title: str
    # Its share of the program's CPU time on each side, from 0 to 1.
    before: float
    after: float


class CpuCost(Struct, frozen=True, kw_only=True):
    """Where one program's CPU time went on the two sides."""

    test: str
    parameters: Parameters
    program: str
    role: Role
    source: Source
    # The largest part first.
    parts: tuple[CpuPart, ...]
    # The least extra CPU time for the same work, if the shares clearly show one.
    cost: float | None
    cost_interval: Interval | None
    # The parts that it lies in, the changes that would put it there, and the functions that grew.
    spent: tuple[str, ...]
    fits: tuple[str, ...]
    functions: tuple[str, ...]
    # The later side's commonest system calls, each with its share of all its calls.
    calls: dict[str, float]
    # The program's own settings that changed, such as its number of system-call filters.
    changes: tuple[Change, ...] = ()


class Period(Struct, frozen=True):
    """The times of a side's first and last runs."""

    first: datetime
    last: datetime


class GapRow(Struct, frozen=True, kw_only=True):
    test: str
    metric: str
    # They differ where each host ran its own largest count of copies.
    parameters: Parameters
    reference_parameters: Parameters
    kind: Kind
    index: str
    # The host's speed ÷ the reference host's, in their baselines and in their later stages.
    before: float
    after: float
    # after ÷ before - 1: above zero, the host gained on the reference.
    shift: float
    shift_interval: Interval | None = None
    p: float | None = None
    q: float | None = None
    verdict: GapVerdict = "untested"
    # The kinds of doubt that it inherits from the rows of its two hosts.
    doubt_kinds: tuple[str, ...] = ()


class Gap(Struct, frozen=True, kw_only=True):
    """How one stage of a host moved against the same stage of the reference host."""

    host: str
    label: str
    reference_host: str
    reference_label: str
    headline: str
    rows: tuple[GapRow, ...]
    notes: tuple[str, ...] = ()


class Gate(Struct, frozen=True):
    limit: float
    outcome: Literal["passed", "failed", "undecided"]
    # The rows that failed it, or that keep it undecided.
    rows: tuple[str, ...]


class Stage(Struct, frozen=True, kw_only=True):
    label: str
    # The label of the stage that its rows call `before`.
    against: str
    # The answer, in a sentence.
    headline: str
    changes: tuple[Change, ...]
    rows: tuple[Row, ...]
    # What a gate would have looked at, had this stage measured it as the other did.
    missing: tuple[str, ...] = ()
    # What the rows mean, and what to do next.
    notes: tuple[str, ...] = ()
    # Reasons to doubt the rows.
    warnings: tuple[str, ...] = ()
    # Real applications, then synthetic tests: the second exaggerate what a user will feel.
    averages: tuple[Average, ...] = ()
    # Where the CPU time went, for each program that both sides recorded that of.
    cpu: tuple[CpuCost, ...] = ()
    # What was given a name, observed, or put under load.
    services: tuple[str, ...] = ()
    # When each side was measured. Imported results do not say.
    periods: tuple[Period, Period] | None = None
    # Only a comparison by host sets this.
    host: str | None = None
    # The facts that are the same on both sides.
    environment: dict[str, str] = field(default_factory=dict)
    # How many runs each side has.
    runs: tuple[int, int] = (1, 1)
    # The warnings with their kinds. A doubt that a run raised keeps its topic here.
    doubts: tuple[Doubt, ...] = ()


class Comparison(Struct, frozen=True, kw_only=True):
    baseline: str
    stages: tuple[Stage, ...]
    tolerance: float
    gate: Gate | None = None
    # Only a comparison by host has gaps, and doubts about hosts that were left out.
    gaps: tuple[Gap, ...] = ()
    warnings: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()


_Doubted = TypeVar("_Doubted", Stage, Comparison)


def doubted(record: _Doubted, doubts: Iterable[Doubt]) -> _Doubted:
    """The stage or comparison with these doubts after its own, and with their texts as warnings."""
    merged = tuple(dict.fromkeys((*record.doubts, *doubts)))
    return replace(record, doubts=merged, warnings=tuple(dict.fromkeys(texts(merged))))


def as_cost(ratio: float, better: Better = "lower") -> float:
    """The extra time that a ratio means. It is kept finite and above -1, so that it has a speed."""
    ratio = min(max(ratio, sys.float_info.epsilon), 1 / sys.float_info.epsilon)
    return (ratio if better == "lower" else 1 / ratio) - 1


def stage_name(stage: Stage) -> str:
    return stage.label if stage.host is None else f"{stage.label} on {stage.host}"


def row_name(row: Row | GapRow, omit: Iterable[str] = ()) -> str:
    """`file-copy block=256`, `command peak-memory` or `system index`."""
    if row.test == INDEX:
        return describe(f"{row.index} {INDEX}".strip(), row.parameters, omit)
    name = describe(row.test, row.parameters, omit)
    return name if row.metric in PLAIN_METRICS else f"{name} {row.metric}"
