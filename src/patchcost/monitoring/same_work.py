"""The method: how much more CPU time the same work needs after an update than before it.

On each side, CPU use is fitted as a broken line in the work, by least squares. The line's
intercept is the idle floor, and its bends follow batching and hyper-threads. Both lines are then
applied to the same samples: those of either side whose load both sides have seen. The ratio of
the two totals is the answer, so nothing is extrapolated.

The fit is made twice. One with the load alone is misled by nightly jobs if the traffic has grown.
One that also has a term for each hour of the day and for weekends is misled by noise in the count
of work. The second counts twice in the answer, and their disagreement is one of its errors.

If the sides have too few samples at the same load, their mean CPU use per unit of work is compared.
The interval then takes in everything from CPU use that ignores the work to twice the proportion.

Neighbouring samples are alike, so the sampling error comes from leaving out whole days in turn
(a block jackknife). Hosts that were not updated get the same treatment on the same days, and their
mean change is subtracted.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from patchcost.monitoring.usage import DAY, HOUR, Numbers, Usage

# What stays of a machine's drift when a week is set against the next. On the three lasting
# machines of the Azure VM Noise Dataset, it was 0.5-1.1% for Redis and PostgreSQL.
DRIFT = 0.01
TREND = "trend"
# An allowance is not estimated from these samples, so it gets many degrees of freedom.
_ASSUMED_DEGREES = 30.0
FEWEST_SAMPLES = 3
_FEWEST_COMMON = 10
_FEWEST_BLOCKS = 5
# Both sides must have spent this share of their time at loads that the other has seen.
_LEAST_OVERLAP = 0.15
# The rarest loads of a side, at either end, do not count as seen.
_RARE = 0.01
_SAMPLES_PER_BEND, _MOST_BENDS = 40, 3
# Each hour's term is shrunk towards zero, as if this share of the samples had shown it to be zero.
_SHRINKING = 1e-4
_CALENDAR_TERMS = 25
# CPU use that varies by less than this share is steady. Otherwise the work may leave so much of
# its variance unexplained.
_STEADY, _MOST_UNEXPLAINED = 0.05, 0.7
# The change of a lone control host may be its own, and not the fleet's.
FEWEST_TRUSTED_CONTROLS = 2


class Error(NamedTuple):
    """A standard deviation of the log ratio."""

    name: str
    deviation: float
    degrees: float = _ASSUMED_DEGREES


class Fit(NamedTuple):
    """One host's change."""

    # The log of after ÷ before: from all samples, and then without each block in turn.
    log_ratios: Numbers
    # The CPU use that the compared work needs on the earlier side.
    cpu_before: float
    # The error of what the fit assumes.
    doubt: Error
    # By what share each block's CPU use exceeds its side's fit. It is NaN for an empty block.
    block_residuals: Numbers
    # Whether CPU use follows the work, as it must if that is the work which the host does.
    explained: bool
    # Whether the sides had enough samples at the same load to fit lines to.
    shares_load: bool


class Blocks(NamedTuple):
    """The stretches of time that the jackknife leaves out: first the earlier side's."""

    starts: Numbers
    count_before: int


def blocks_of(before: Usage, after: Usage) -> Blocks:
    """Each side is cut into days, or into five equal parts if it has fewer days."""
    starts = []
    for side in (before, after):
        count = min(len(side.times), max(_FEWEST_BLOCKS, round(side.seconds / DAY)))
        starts.append(side.times[np.arange(count) * len(side.times) // count])
    return Blocks(np.concatenate(starts), len(starts[0]))


def fit(before: Usage, after: Usage, blocks: Blocks) -> Fit | None:
    """Returns None if a side has too few samples, or if it had no work or used no CPU."""
    sides = before, after
    if any(len(s.times) < FEWEST_SAMPLES or not (s.cpu.any() and s.work.any()) for s in sides):
        return None
    members = _block_of(before, blocks, is_after=False), _block_of(after, blocks, is_after=True)
    with np.errstate(all="ignore"):
        for method in (_by_lines, _by_means):
            result = method(sides, members, len(blocks.starts))
            if result and np.isfinite(result.log_ratios).all():
                return result
    return None


def _by_lines(sides: Sequence[Usage], members: Sequence[Numbers], count: int) -> Fit | None:
    low = max(np.quantile(side.work, _RARE) for side in sides)
    high = min(np.quantile(side.work, 1 - _RARE) for side in sides)
    common = [(side.work >= low) & (side.work <= high) for side in sides]
    fewest = min(int(own.sum()) for own in common)
    if high <= 0 or fewest < _FEWEST_COMMON or min(own.mean() for own in common) < _LEAST_OVERLAP:
        return None
    loads = np.concatenate([side.work[own] for side, own in zip(sides, common, strict=True)])
    bend_count = min(_MOST_BENDS, fewest // _SAMPLES_PER_BEND)
    bends = np.quantile(loads, np.linspace(0, 1, bend_count + 2)[1:-1])
    terms = [_terms(side, bends, high) for side in sides]
    typical = np.concatenate([x[own] for x, own in zip(terms, common, strict=True)]).mean(axis=0)
    has_calendar = min(side.seconds for side in sides) >= 2 * DAY

    # The CPU use that the typical sample needs, by side, by kind of fit and by block left out.
    needs = np.empty((2, 2, count + 1))
    residuals = []
    for side, x, member, need in zip(sides, terms, members, needs, strict=True):
        for kind, calendar_terms in enumerate((0, _CALENDAR_TERMS if has_calendar else 0)):
            width = x.shape[1] - _CALENDAR_TERMS + calendar_terms
            weights = _solve(x[:, :width], side.cpu, member, count, calendar_terms)
            need[kind] = weights @ typical[:width]
            residuals.append(side.cpu - x[:, :width] @ weights[0])
    by_load, by_calendar = np.log(needs[1]) - np.log(needs[0])
    return Fit(
        log_ratios=(by_load + 2 * by_calendar) / 3,
        cpu_before=float(needs[0, :, 0].mean()),
        doubt=Error("daily cycle", abs(float(by_calendar[0] - by_load[0])) / 2),
        block_residuals=_by_block(sides, members, count, residuals[1::2]),
        # The calendar would explain any daily cycle, so only the load's fit counts here.
        explained=_explained(sides, residuals[::2]),
        shares_load=True,
    )


def _by_means(sides: Sequence[Usage], members: Sequence[Numbers], count: int) -> Fit:
    """Takes CPU use to be in proportion to the work, give or take all of the work's change."""
    logs, residuals = [], []
    for side, member in zip(sides, members, strict=True):
        cpu, work = (np.bincount(member + 1, own, count + 1) for own in (side.cpu, side.work))
        logs.append(np.log((cpu.sum() - cpu) / (work.sum() - work)))
        line = np.column_stack([np.ones(len(side.work)), side.work])
        residuals.append(side.cpu - line @ np.linalg.lstsq(line, side.cpu, rcond=None)[0])
    growth = math.log(sides[1].work.mean() / sides[0].work.mean())
    return Fit(
        log_ratios=logs[1] - logs[0],
        cpu_before=float(sides[0].cpu.mean()),
        doubt=Error("unequal load", abs(growth) / 2),
        block_residuals=_by_block(sides, members, count, residuals),
        explained=_explained(sides, residuals),
        shares_load=False,
    )


def estimate(own: Fit, controls: Sequence[Fit], blocks: Blocks) -> tuple[float, list[Error]]:
    """The log ratio, less that of the control hosts, and its independent errors."""
    log_ratios, residuals = own.log_ratios, own.block_residuals
    errors = [Error("drift", DRIFT), own.doubt]
    if controls:
        changes = np.array([control.log_ratios[0] for control in controls])
        log_ratios = log_ratios - np.mean([control.log_ratios for control in controls], axis=0)
        residuals = residuals - np.nan_to_num([c.block_residuals for c in controls]).mean(axis=0)
        if len(controls) < FEWEST_TRUSTED_CONTROLS:
            spread = math.hypot(DRIFT, float(changes.mean()) / 2)
        else:
            spread = max(DRIFT, float(changes.std(ddof=1))) / math.sqrt(len(controls))
        errors.append(Error("control hosts", spread))
    parts = np.split(log_ratios[1:], [blocks.count_before])
    for name, part in zip(("scatter before", "scatter after"), parts, strict=True):
        errors.append(Error(name, math.sqrt((len(part) - 1) * part.var()), len(part) - 1))
    errors.append(Error(TREND, _trend(residuals, blocks)))
    return float(log_ratios[0]), errors


def levels(usage: Usage, member: Numbers) -> Numbers | None:
    """For `watch`: each day's CPU use at the usual load, or None if it does not follow the work.

    `member` numbers each sample's day. The curve, here in logs, is learnt only from the differences
    within days, so that a change between days cannot be taken for an effect of the load.
    """
    load = np.log(usage.work)
    bends = np.quantile(load, np.linspace(0, 1, _MOST_BENDS + 2)[1:-1])
    table = np.column_stack([np.log(usage.cpu), load, np.maximum(load[:, None] - bends, 0)])
    # With these weights, a log counts as much as the CPU time that it stands for.
    weights = usage.cpu.astype(float)
    totals = np.bincount(member, weights)
    means = np.column_stack([np.bincount(member, weights * own) / totals for own in table.T])
    within = (table - means[member]) * np.sqrt(weights)[:, None]
    slopes = np.linalg.lstsq(within[:, 1:], within[:, 0], rcond=1e-6)[0]
    expected = np.exp((table[:, 1:] - np.average(table[:, 1:], axis=0, weights=weights)) @ slopes)
    factors = totals / np.bincount(member, expected)
    if not _explained([usage], [usage.cpu - factors[member] * expected]):
        return None
    return np.asarray(factors * expected.mean())


def _terms(side: Usage, bends: Numbers, scale: float) -> Numbers:
    """The columns are the floor, the load, its excess over each bend, 24 hours and the weekend."""
    excess = np.maximum(side.work[:, None] - bends, 0)
    hours = (side.times // HOUR % 24)[:, None] == np.arange(24)
    is_weekend = (side.times // DAY + 3) % 7 >= 5  # 1 January 1970 was a Thursday.
    return np.column_stack(
        [np.ones(len(side.work)), side.work / scale, excess / scale, hours, is_weekend]
    )


def _block_of(side: Usage, blocks: Blocks, is_after: bool) -> Numbers:
    first, last = (
        (blocks.count_before, len(blocks.starts)) if is_after else (0, blocks.count_before)
    )
    return np.clip(np.searchsorted(blocks.starts, side.times, side="right") - 1, first, last - 1)


def _solve(x: Numbers, cpu: Numbers, member: Numbers, count: int, calendar_terms: int) -> Numbers:
    """The least-squares weights of all samples, and then of those outside each block."""
    squares = np.zeros((count + 1, x.shape[1], x.shape[1]))
    products = np.zeros((count + 1, x.shape[1]))
    for block in np.unique(member):
        inside = member == block
        squares[block + 1], products[block + 1] = x[inside].T @ x[inside], cpu[inside] @ x[inside]
    # The tiny penalty on the other terms only keeps a steady load from being singular.
    penalty = np.full(x.shape[1], 1e-9)
    penalty[x.shape[1] - calendar_terms :] = _SHRINKING
    left = squares.sum(axis=0) - squares + np.diag(penalty * len(cpu))
    return np.linalg.solve(left, (products.sum(axis=0) - products)[..., None])[..., 0]


def _by_block(
    sides: Sequence[Usage], members: Sequence[Numbers], count: int, residuals: Sequence[Numbers]
) -> Numbers:
    member = np.concatenate(members)
    totals = np.bincount(member, np.concatenate([side.cpu for side in sides]), count)
    excess = np.bincount(member, np.concatenate(residuals), count)
    return excess / np.where(totals > 0, totals, np.nan)


def _explained(sides: Sequence[Usage], residuals: Sequence[Numbers]) -> bool:
    """The work must explain much of the variation, unless CPU use hardly varies."""
    # User time is a part of the CPU use, so only the kernel's part is there to be explained.
    parts = [side.cpu - side.work if side.work_is_user_time else side.cpu for side in sides]
    unexplained = sum(float(own.var()) for own in residuals)
    is_steady = unexplained <= sum((_STEADY * float(side.cpu.mean())) ** 2 for side in sides)
    return is_steady or unexplained <= _MOST_UNEXPLAINED * sum(float(own.var()) for own in parts)


def _trend(residuals: Numbers, blocks: Blocks) -> float:
    """The change that a steady trend within the sides would make between them, beyond chance.

    A growing database, or a cache that takes days to fill, looks like a cost of the update.
    """
    times, values, centres = [], [], []
    for part in (slice(blocks.count_before), slice(blocks.count_before, None)):
        known = np.isfinite(residuals[part])
        if known.sum() < 3:
            return 0.0
        starts = blocks.starts[part][known]
        centres.append(starts.mean())
        times.append(starts - starts.mean())
        values.append(residuals[part][known] - residuals[part][known].mean())
    time, value = np.concatenate(times), np.concatenate(values)
    slope = time @ value / (time @ time)
    variance = ((value - slope * time) ** 2).sum() / (len(time) - 3) / (time @ time)
    return math.sqrt(max(slope**2 - 4 * variance, 0)) * float(centres[1] - centres[0])
