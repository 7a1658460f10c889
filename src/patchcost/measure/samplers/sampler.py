"""What the engine asks of a sampler, and what all samplers share."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, TypeAlias

from msgspec.structs import replace

from patchcost.analysis.allowances import AT_EQUAL_STATE
from patchcost.measure.doubts import DoubtCollector
from patchcost.model import state, units
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.facts import GUEST
from patchcost.model.run import Better, Measurement, describe
from patchcost.model.variant import Variant
from patchcost.workloads.workload import Workload

# A sampler takes one round, by its number, and returns measurements of one sample. Each variant
# of a workload gets the same number, so that both halves of a pair choose the same CPU.
Sampler: TypeAlias = Callable[[int], Sequence[Measurement]]
Opener: TypeAlias = Callable[[Workload, Variant, "Bench"], AbstractContextManager[Sampler]]

# Rounds take turns on this many CPUs, so that a neighbour on one CPU spoils only some of them.
_CPUS_IN_TURN = 2
# This option makes the core read the machine's state beside a sample.
READ_STATE = {"state": "1"}


class SkippedError(Exception):
    """This workload cannot be measured here, and the others can go on. The message says why."""

    def doubt(self, workload: Workload) -> Doubt:
        name = describe(workload.test, workload.parameters, omit=["copies"])
        return Doubt(DoubtKind.SKIPPED, f"{name} was skipped: {self}", name)


@dataclass(frozen=True)
class Bench:
    """What the samplers of one variant share."""

    scratch: Path
    cpus: Sequence[int]  # best first
    # All the benches of a sitting have the same variants and the same collector of doubts.
    variants: Sequence[Variant] = ()
    doubts: DoubtCollector = field(default_factory=DoubtCollector)
    # Samplers add to these facts, which become part of this variant's run.
    facts: dict[str, str] = field(default_factory=dict)
    # One workload's sampler leaves things here for another's, such as a running browser.
    shared: dict[object, Any] = field(default_factory=dict)
    # While a round is profiled, its timed step gets these options of the core.
    profile_options: dict[str, str] = field(default_factory=dict)
    # The process of each server that a sampler has started, by the id() of its workload.
    servers: dict[int, int] = field(default_factory=dict)

    @property
    def paired(self) -> bool:
        return len(self.variants) > 1

    @property
    def in_guest(self) -> bool:
        return GUEST in self.facts

    def reading_state(self, variant: Variant) -> Variant:
        """The variant for a timed step. In pairs the machine's state cancels, and is not read."""
        options = {} if self.paired else READ_STATE | self.profile_options
        return replace(variant, core_options={**variant.core_options, **options})

    def warn(self, kind: DoubtKind, text: str, subject: str = "") -> None:
        self.doubts.add(Doubt(kind, text, subject))


def cpus_in_turn(cpus: Sequence[int], round: int, count: int = 1) -> list[int]:
    first = round % min(_CPUS_IN_TURN, len(cpus))
    return [cpus[(first + offset) % len(cpus)] for offset in range(count)]


def one_sample(
    workload: Workload, metric: str, value: float, unit: str = "ns", better: Better = "lower"
) -> Measurement:
    return Measurement(
        test=workload.test,
        metric=metric,
        parameters=workload.parameters,
        unit=unit,
        better=better,
        samples=(value,),
        summary="median",
        kind=workload.kind,
    )


def with_state(figures: Sequence[Measurement], *copies: Sequence[float]) -> list[Measurement]:
    """Gives the core's readings of one round to those of its figures that depend on the CPU."""
    readings = state.of_sample([fmean(reading) for reading in zip(*copies, strict=False)])
    return [
        replace(figure, machine_state=readings) if _follows_cpu(figure) else figure
        for figure in figures
    ]


def _follows_cpu(figure: Measurement) -> bool:
    is_speed = units.is_time(figure.unit) or units.is_rate(figure.unit)
    return is_speed and figure.summary != "mean" and figure.drift in AT_EQUAL_STATE
