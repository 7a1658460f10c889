"""The method `paired`: runs that took turns in one sitting. Samples of equal position are pairs."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

from patchcost.analysis.estimates import Errors, Estimate, Results
from patchcost.model import facts
from patchcost.model.run import Measurement, Run, summarise
from patchcost.stats import paired

LEVEL = "pair"

# Pairs have no allowance for drift. With their bare error, one in twenty comparisons of identical
# variants would show a difference, and a given hundred tries would often show more. This factor
# makes it about one in fifty.
_MARGIN = 1.2
# Two emulated guests of one kind differ by about this much. It stands in for repeated boots.
_BIAS_OF_ONE_BOOT = 0.05
_BOOTS = "differences between boots"


def interleaved(before: Sequence[Run], after: Sequence[Run]) -> bool:
    """Whether each run has its one partner on the other side."""
    first, second = (sorted(run.sitting for run in side) for side in (before, after))
    return all(first) and first == second and len(set(first)) == len(first)


def estimate(before: Results, after: Results) -> Estimate | None:
    """Returns None if the runs did not take turns."""
    if not interleaved([run for run, _ in before], [run for run, _ in after]):
        return None
    first, second = (
        [measurement for _, measurement in sorted(side, key=lambda result: result[0].sitting)]
        for side in (before, after)
    )
    pooled = of_measurements(first, second)
    in_guests = facts.GUEST in before[0][0].environment
    return _over_boots(first, second, pooled) if pooled and in_guests else pooled


def of_measurements(before: Sequence[Measurement], after: Sequence[Measurement]) -> Estimate | None:
    """Returns None if the samples do not pair up, or have no ratio."""
    if [len(part.samples) for part in before] != [len(part.samples) for part in after]:
        return None
    first, second = (
        [sample for part in side for sample in part.samples] for side in (before, after)
    )
    if len(first) < paired.LEAST_PAIRS or min(*first, *second) < 0:
        return None
    if min(max(first), max(second)) == 0:
        return None
    by_mean = before[0].summary == "mean" or min(*first, *second) == 0
    effect = (paired.of_means if by_mean else paired.typical)(first, second)
    terms = {
        "scatter of the pairs": effect.error,
        "safety margin": effect.error * math.sqrt(_MARGIN**2 - 1),
    }
    # The later value is the earlier value times the pairs' ratio. Summarising the later samples by
    # themselves would bring back the drift that pairing removes.
    value = summarise(first, "mean" if by_mean else "median")
    later = value * math.exp(effect.log_ratio)
    return Estimate("paired", value, later, before[0].summary, Errors(terms, effect.degrees, LEVEL))


def _over_boots(
    before: Sequence[Measurement], after: Sequence[Measurement], pooled: Estimate
) -> Estimate:
    """Each boot of a guest has a bias that all its pairs share, so a boot counts as one sample."""
    assert pooled.errors
    boots = (of_measurements([old], [new]) for old, new in zip(before, after, strict=True))
    logs = [math.log(boot.after / boot.before) for boot in boots if boot]
    if len(logs) < 2:
        return pooled._replace(errors=pooled.errors.plus({_BOOTS: _BIAS_OF_ONE_BOOT}))
    beyond_pairs = (_MARGIN * stdev(logs)) ** 2 / len(logs) - pooled.errors.total**2
    errors = pooled.errors.plus({_BOOTS: math.sqrt(max(beyond_pairs, 0.0))})
    return pooled._replace(
        after=pooled.before * math.exp(fmean(logs)), errors=errors._replace(degrees=len(logs) - 1)
    )


def half_width(before: Measurement, after: Measurement) -> float:
    """Half the width of the cost's interval, or 0 for values that can never have one."""
    pairing = of_measurements([before], [after])
    if not (pairing and pairing.effect):
        return 0.0
    low, high = pairing.effect.ratio_interval
    return (high - low if before.better == "lower" else 1 / low - 1 / high) / 2
