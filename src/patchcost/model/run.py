"""Runs and their measurements: what the store keeps, and what importers make.

These records are the run file's format (docs/store.md). A new field needs a default, and an old one
never changes its meaning.
"""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal, TypeAlias

from msgspec import Struct, field
from msgspec.structs import replace

from patchcost.errors import PatchcostError
from patchcost.model import profiles
from patchcost.model.cpu_time import CpuTime
from patchcost.model.doubts import Doubt, DoubtKind, Topic, distinct, from_stored, texts

FORMAT = 1
MAX_LABEL_LENGTH = 100
WHOLE_RUN = ""
IMPORTED = "import"  # the origin of another tool's results

Better: TypeAlias = Literal["lower", "higher"]
Parameters: TypeAlias = dict[str, int | float | str]
Key: TypeAlias = tuple[str, str, tuple[tuple[str, int | float | str], ...]]

# synthetic: one mechanism in a loop. application: a real program. probe: tells mitigations apart,
# and stays out of every summary. control: watches the machine itself, and is never a row.
Kind: TypeAlias = Literal["synthetic", "application", "probe", "control", "unknown"]

# How samples become one value. docs/method.md says which suits what.
Summary: TypeAlias = Literal["mean", "median", "floor"]

_QUANTILES = {"median": 0.5, "floor": 0.05}


class Moments(Struct, frozen=True):
    """All that some sources keep of their samples."""

    mean: float
    deviation: float
    count: int


class Measurement(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One metric of one test. It has samples, in the order taken, or else moments."""

    test: str
    metric: str
    parameters: Parameters = field(default_factory=dict)
    unit: str
    better: Better
    samples: tuple[float, ...] = ()
    moments: Moments | None = None
    summary: Summary = "mean"
    kind: Kind = "unknown"
    # Whether it is a second metric of a test that has a main one, such as its peak memory. It gets
    # a verdict, but does not count in a headline or a gate.
    detail: bool = False
    # The class of its run-to-run allowance (analysis/allowances.py). Empty for outside results.
    drift: str = ""
    # The index that it counts towards. Its score there is index_scale times the value, or divided
    # by the value where lower is better.
    index: str = ""
    index_scale: float = 1.0
    # The mean of all the timed work, where samples leave the slow moments out.
    overall_mean: float | None = None
    # The machine's state at each sample, by the name of the reading (model/state.py).
    machine_state: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> Key:
        """What must be equal for two measurements to be compared."""
        return self.test, self.metric, tuple(sorted(self.parameters.items()))

    @property
    def count(self) -> int:
        return self.moments.count if self.moments else len(self.samples)

    @property
    def value(self) -> float:
        if self.moments:
            return self.moments.mean
        return summarise(self.samples, self.summary, self.better)


class Run(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One variant measured in one sitting, or one imported result."""

    format: int
    id: str
    label: str
    time: datetime
    # The command that made it: run, check, import...
    origin: str
    environment: dict[str, str]
    measurements: tuple[Measurement, ...]
    warnings: tuple[str, ...] = ()
    seconds: float | None = None
    # Shared by runs that were interleaved: their samples of equal position are pairs.
    sitting: str = ""
    # The topic of each warning, in the same order. Older runs have none.
    warning_topics: tuple[Topic, ...] = ()
    # For an imported run: the tests that failed at least once. WHOLE_RUN stands for all of them.
    failed_tests: tuple[str, ...] = ()
    # For an imported run: how its file was read, in words that follow "read as".
    reading: str = ""
    # The words after `patchcost run LABEL` that repeat it, or None if those are not known.
    arguments: tuple[str, ...] | None = None
    # Where the CPU time went, for each test and role. An observation has these and no measurements.
    cpu_times: tuple[CpuTime, ...] = ()

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        return tuple(from_stored(self.warnings, self.warning_topics))


def failures(run: Run) -> set[str]:
    """The tests that failed in a run, whether it was imported or measured."""
    skipped = (doubt.subject for doubt in run.doubts if doubt.kind is DoubtKind.SKIPPED)
    return {*run.failed_tests, *skipped}


def with_doubts(run: Run, doubts: Iterable[Doubt]) -> Run:
    """The run with these doubts after its own. A topic that it has already is not repeated."""
    merged = distinct((*run.doubts, *doubts))
    topics = tuple(doubt.topic for doubt in merged)
    return replace(run, warnings=texts(merged), warning_topics=topics)


def new_id() -> str:
    return os.urandom(8).hex()


def summarise(samples: Sequence[float], summary: Summary, better: Better = "lower") -> float:
    """The floor is that of the time taken, so for a rate it lies among the highest samples."""
    if summary == "mean":
        return math.fsum(samples) / len(samples)
    ordered = sorted(samples, reverse=summary == "floor" and better == "higher")
    below, fraction = divmod(_QUANTILES[summary] * (len(ordered) - 1), 1)
    low = ordered[int(below)]
    return low + fraction * (ordered[int(below) + 1] - low) if fraction else low


def by_key(runs: Iterable[Run]) -> dict[Key, list[tuple[Run, Measurement]]]:
    """The runs' measurements, grouped by what they measure, in the order first seen."""
    groups: dict[Key, list[tuple[Run, Measurement]]] = {}
    for run in runs:
        for measurement in run.measurements:
            groups.setdefault(measurement.key, []).append((run, measurement))
    return groups


def describe(test: str, parameters: Mapping[str, object], omit: Iterable[str] = ()) -> str:
    """A test and its parameters in a few words: `file-copy block=256`."""
    omitted = set(omit)
    shown = {name: value for name, value in parameters.items() if name not in omitted}
    if profiles.is_storage(parameters):
        return profiles.describe(test, shown)
    return " ".join([test, *(f"{name}={value}" for name, value in shown.items())])


def check_label(label: str) -> str:
    """Refuses a label that could be taken for a path or a flag, or could not be shown."""
    if not label.strip():
        fault = "is empty"
    elif len(label) > MAX_LABEL_LENGTH:
        fault = f"is longer than {MAX_LABEL_LENGTH} characters"
    elif "/" in label or "\\" in label:
        fault = "holds a slash, so it would be taken for a file"
    elif label[0] in ".-" or label != label.strip():
        fault = "starts with a dot, a dash or a space, or ends with a space"
    elif not label.isprintable():
        fault = "holds a character that cannot be printed"
    else:
        return label
    raise PatchcostError(
        f"The label {label[:MAX_LABEL_LENGTH]!r} {fault}. Use a name such as before or 6.1.0-18."
    )


def doubts_of(runs: Iterable[Run]) -> list[tuple[Doubt, list[Run]]]:
    """The first doubt of each topic, with all the runs that raised that topic."""
    by_topic: dict[Topic, tuple[Doubt, list[Run]]] = {}
    for run in runs:
        for doubt in run.doubts:
            by_topic.setdefault(doubt.topic, (doubt, []))[1].append(run)
    return list(by_topic.values())
