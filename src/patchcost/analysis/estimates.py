"""What every method returns, and the one place where its errors are summed."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from patchcost.analysis.judge import Concern
from patchcost.model.comparison import Interval, Method
from patchcost.model.run import Better, Measurement, Run, Summary, summarise
from patchcost.stats import halves, welch
from patchcost.stats.effect import Effect

Results: TypeAlias = Sequence[tuple[Run, Measurement]]

# The scatter that is assumed for a run with too few samples to show its own.
_UNSEEN_SCATTER = 0.10


class Errors(NamedTuple):
    """The independent errors of the log of a ratio, each under a name that users can read."""

    terms: Mapping[str, float]
    degrees: float
    # What was repeated on both sides: host, boot, run, round, pair or sample.
    level: str
    before_share: float = 0.5  # The baseline's share of the variance.

    @property
    def total(self) -> float:
        return math.hypot(*self.terms.values())

    def plus(self, terms: Mapping[str, float]) -> "Errors":
        return self._replace(terms={**self.terms, **terms})


class Estimate(NamedTuple):
    method: Method
    before: float
    after: float
    summary: Summary = "mean"
    # Single values have no errors.
    errors: Errors | None = None
    # The doubts that the method itself found.
    concerns: Sequence[Concern] = ()
    # The ratio as it was timed, if the samples were brought to the same state of the machine.
    unadjusted_ratio: float | None = None
    # The ratio's interval and p, if the method has a test of its own for them.
    exact: tuple[Interval, float] | None = None

    @property
    def effect(self) -> Effect | None:
        if not self.errors:
            return None
        log_ratio = math.log(self.after) - math.log(self.before)
        return Effect(log_ratio, self.errors.total, self.errors.degrees)

    @property
    def test(self) -> tuple[Interval, float] | None:
        """The 95% interval of after ÷ before, and the p-value of their difference."""
        effect = self.effect
        return self.exact or (effect and (effect.ratio_interval, effect.p))


def value(measurement: Measurement, summary: Summary) -> float:
    if not measurement.samples:
        return measurement.value
    return summarise(measurement.samples, summary, measurement.better)


def scatter(measurement: Measurement, summary: Summary) -> float:
    """The variance of the log of a run's value, as far as the run itself shows it."""
    if moments := measurement.moments:
        return (moments.deviation / moments.mean) ** 2 / moments.count
    if len(measurement.samples) < 2:
        return _UNSEEN_SCATTER**2
    return _scatter(tuple(measurement.samples), summary, measurement.better)


@lru_cache(maxsize=2048)  # Several checks of one row ask for the same run's scatter.
def _scatter(samples: tuple[float, ...], summary: Summary, better: Better) -> float:
    whole = summarise(samples, summary, better)
    return halves.relative_variance(samples, whole, lambda half: summarise(half, summary, better))


def pooled(results: Results) -> welch.Sample:
    return welch.pool([moments(measurement) for _, measurement in results])


def moments(measurement: Measurement) -> welch.Sample:
    if stored := measurement.moments:
        return welch.Sample(stored.mean, stored.deviation, stored.count)
    return welch.describe(measurement.samples)
