"""Measures the evidence for one step in a series whose noise is heavy-tailed and correlated.

The evidence is a likelihood ratio of two levels against one, under Student's t noise whose scale
and tails are fitted to each. So a far-out run counts for little, and several in a row for much.
Neighbouring runs that are alike count as fewer. All values are natural logs.
"""

import math
import sys
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from patchcost.stats import student
from patchcost.stats.effect import Effect

Values: TypeAlias = NDArray[np.float64]

# These degrees of freedom are tried for the noise, from very heavy tails to nearly Gaussian.
_TAILS = np.array([[2.0], [4.0], [10.0], [100.0]])
_LOG_CONSTANTS = np.array(
    [math.lgamma((v + 1) / 2) - math.lgamma(v / 2) - math.log(v) / 2 for v in _TAILS[:, 0]]
)
_FITTING_STEPS = 6
# Memory is the correlation of neighbouring runs. A few runs cannot show it, so it has a prior.
_PRIOR_MEMORY = 0.5
_PRIOR_RUNS = 5
_CHANCE_MEMORY = 0.09
_MOST_MEMORY = 0.95
_CALM_RUNS = 25
# This is twice the fall in log-likelihood that bounds a 95% set of dates (Siegmund, 1988).
_DATE_BOUND = 7.35


class Step(NamedTuple):
    before: float
    after: float
    effect: Effect
    # The evidence, on the scale of a normal deviate.
    z: float
    scales: tuple[float, float]
    tail: float


class _Fit(NamedTuple):
    levels: tuple[float, ...]
    scale: float
    tail: float
    log_likelihood: float


def median(values: Values) -> float:
    """This is several times as quick as NumPy's median on short arrays."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def running_median(values: Values) -> Values:
    """The median of each run and its four neighbours."""
    padded = np.concatenate([values[2:5][::-1][-2:], values, values[-4:-2]])
    windows = np.stack([padded[offset : offset + len(values)] for offset in range(5)])
    middle: Values = np.sort(windows, axis=0)[2]
    return middle


def measure(values: Values, position: int, least_scale: float) -> Step:
    """Fits a step just before `position`. The noise is taken to be at least `least_scale`."""
    count = len(values)
    sizes = (position, count - position)
    widths = _relative_noise(values[:position], values[position:], least_scale)
    spreads = np.repeat(widths, sizes)
    one_level, two_levels = (
        _fit(values, segment_sizes, spreads, least_scale) for segment_sizes in ((count,), sizes)
    )
    before, after = two_levels.levels
    residuals = (values - np.repeat(two_levels.levels, sizes)) / (two_levels.scale * spreads)
    memory = _memory(residuals / (two_levels.tail + residuals**2))
    variances = [width**2 / size for width, size in zip(widths, sizes, strict=True)]
    variance = sum(
        part * variance_inflation(memory, size) for part, size in zip(variances, sizes, strict=True)
    )

    # A few runs from the long tail of skewed noise look like a step, so a step in that direction
    # needs more evidence.
    late = 2 * position > count
    longer = residuals[:position] if late else residuals[position:]
    reach = _upward_skew(longer if (after > before) == late else -longer)
    variance *= reach ** (2 * abs(2 * position / count - 1))

    ratio = 2 * (two_levels.log_likelihood - one_level.log_likelihood) * (count - 3) / count
    information = (two_levels.tail + 1) / (two_levels.tail + 3) * max(count - 2, 1) / count
    error = two_levels.scale * math.sqrt(variance / information)
    return Step(
        before,
        after,
        Effect(after - before, error, max(2.0, (count - 2) / variance_inflation(memory, count))),
        max(
            math.sqrt(max(0.0, ratio) * sum(variances) / variance),
            gap_evidence(values, position, least_scale),
        ),
        (two_levels.scale * widths[0], two_levels.scale * widths[1]),
        two_levels.tail,
    )


def gap_evidence(values: Values, position: int, least_scale: float) -> float:
    """Returns the evidence of a clear gap between the sides, on the scale of a normal deviate.

    A likelihood ratio grows only with the log of a step, so in a short series it misses even a huge
    one. This compares the gap with the noisier side's scatter, as if each side were a single run.
    It therefore holds however alike neighbouring runs are.
    """
    before, after = values[:position], values[position:]
    gap = float(max(after.min() - before.max(), before.min() - after.max()))
    if gap <= 0 or min(len(before), len(after)) < 2:
        return 0.0
    scatter = max(float(before.std(ddof=1)), float(after.std(ddof=1)))
    if scatter <= least_scale:  # Rounding hides the noise.
        return 0.0
    chance = student.tails(gap / (scatter * math.sqrt(2)), len(values) - 2)
    return -NormalDist().inv_cdf(max(chance, sys.float_info.min) / 2)


def support(values: Values, step: Step) -> Values:
    """Returns the log-likelihood of the step at each position, from 0 to the length."""
    before, after = (
        np.log1p(((values - level) / scale) ** 2 / step.tail) * (step.tail + 1) / 2
        + math.log(scale)
        for level, scale in zip((step.before, step.after), step.scales, strict=True)
    )
    return np.concatenate([[0.0], np.cumsum(after - before)])


def plausible(supports: Values) -> tuple[int, int]:
    """Returns the first and the last position that the data allow."""
    allowed = np.flatnonzero(supports >= supports.max() - _DATE_BOUND / 2)
    return int(allowed[0]), int(allowed[-1])


def _fit(values: Values, sizes: tuple[int, ...], spreads: Values, least_scale: float) -> _Fit:
    """Fits the levels by maximum likelihood, reweighting for all the candidate tails at once."""
    starts, precisions = [0, *sizes[:-1]], spreads**-2
    levels = np.array(
        [[median(values[start : start + size]) for start, size in zip(starts, sizes, strict=True)]]
    )
    squares = (values - levels.repeat(sizes, axis=1)) ** 2 * precisions
    variance = np.array([[max(2.2 * median(squares[0]), least_scale**2)]])
    for _ in range(_FITTING_STEPS):
        weights = 1 / (_TAILS + squares / variance)
        shares = weights * precisions
        totals = np.add.reduceat(shares, starts, axis=1)
        levels = np.add.reduceat(shares * values, starts, axis=1) / totals
        squares = (values - levels.repeat(sizes, axis=1)) ** 2 * precisions
        variance = ((weights * squares).sum(axis=1) / weights.sum(axis=1))[:, None]
        variance = np.maximum(variance, least_scale**2)
    misfits = np.log1p(squares / (variance * _TAILS)).sum(axis=1) * (_TAILS[:, 0] + 1) / 2
    likelihoods = len(values) * (_LOG_CONSTANTS - np.log(variance[:, 0]) / 2) - misfits
    best = int(likelihoods.argmax())
    return _Fit(
        tuple(levels[best].tolist()),
        math.sqrt(variance[best, 0]),
        float(_TAILS[best, 0]),
        float(likelihoods[best]),
    )


def _relative_noise(before: Values, after: Values, least_scale: float) -> tuple[float, float]:
    """Returns each side's noise relative to the calmer side's, less what chance would explain."""
    scatters = []
    for side in (before, after):
        distances = np.abs(side - median(side))
        clipped = np.minimum(distances, 4 * median(distances))
        scatters.append(max(float(clipped.sum()) / max(1, len(side) - 1), least_scale))
    log_ratio = math.log(scatters[1] / scatters[0])
    chance = math.sqrt(1 / len(before) + 1 / len(after))
    # A short side that looks calm by chance would get too much weight, so its calm needs far more
    # evidence.
    calm_runs = len(before) if log_ratio > 0 else len(after)
    width = math.exp(max(0.0, abs(log_ratio) - chance * (1 + _CALM_RUNS / calm_runs)))
    return (1.0, width) if log_ratio > 0 else (width, 1.0)


def _upward_skew(residuals: Values) -> float:
    """Returns how much further the noise reaches upwards than on average, beyond chance."""
    ordered, count = np.sort(residuals), len(residuals)
    low, middle, high = (float(ordered[at]) for at in (count // 10, count // 2, -1 - count // 10))
    skew = 2 * (high - middle) / (high - low) if high > low else 1.0
    return max(1.0, skew - 1.2 / math.sqrt(count))


def _memory(influences: Values) -> float:
    """Returns the correlation of neighbours, corrected for the two levels that were fitted."""
    count, total = len(influences), float(influences @ influences)
    correlation = float(influences[1:] @ influences[:-1]) / total if total else 0.0
    correlation += (2 + 4 * correlation) / count
    pooled = (correlation * count + _PRIOR_MEMORY * _PRIOR_RUNS) / (count + _PRIOR_RUNS)
    # A slight correlation is put down to chance. A larger one is rounded up, because a false step
    # absorbs some of it.
    rounded = min(2.5 * (pooled - _CHANCE_MEMORY), pooled + 1.3 / math.sqrt(count))
    return min(max(rounded, 0.0), _MOST_MEMORY)


def variance_inflation(memory: float, count: int) -> float:
    """Returns the factor by which the memory widens the variance of a mean of `count` runs."""
    return (1 + memory) / (1 - memory) - 2 * memory * (1 - memory**count) / (
        count * (1 - memory) ** 2
    )
