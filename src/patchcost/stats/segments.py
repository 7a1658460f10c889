"""Finds all the lasting steps of a series, and tells them from single bad runs.

A quick search proposes too many steps, and the weakest are then dropped until all the rest have
enough evidence. A step's p allows for every date that was tried and for a look after every run, so
0.05 means about one false alarm in twenty years of daily runs. docs/method.md has the method.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from patchcost.stats import step
from patchcost.stats.step import Step, Values

ALPHA = 0.05
# Fewer runs than this at a new level count as bad runs, and not as a shift.
LEAST_RUNS = 3
# A shorter series does not show its own noise.
LEAST_SERIES = 8
# Runs further than this from a step are ignored, because they mostly show slow drift.
_HORIZON = 200
_YEAR = 365
# These scale the tail of the scan. They were set by simulation (benchmarks/bench_watch.py).
_SCAN_FACTOR = 0.55
_SUSPECT_FACTOR = 10.0
_KNOWN_FACTOR = 10.0
_LEAST_SUSPECTS = 6
_SHORT_WINDOW = 50
_PROPOSING_Z = 3.2
_WANDERING_DEVIATIONS = 3.0
_LEAP_DEVIATIONS = 4.0
# A burst of bad runs makes two leaps, so it takes three to show a cost that has come back.
_RECURRING_LEAPS = 3
_BAD_DEVIATIONS = 6.0
_MAD_TO_DEVIATION = 1.4826


class Found(NamedTuple):
    # These are the position of the first run after the step, and the range in which it could lie.
    position: int
    earliest: int
    latest: int
    step: Step
    p: float


def find(values: Values, suspects: Sequence[int] = ()) -> list[Found]:
    """Returns the steps. `suspects` are the sorted positions at which the machine changed."""
    if len(values) < LEAST_SERIES:
        return []
    positions = _propose(values)
    return settle(values, positions, suspects) if positions else []


def settle(
    values: Values,
    proposed: Sequence[int],
    suspects: Sequence[int] = (),
    *,
    move: bool = True,
    known: Collection[int] = (),
) -> list[Found]:
    """Returns the proposed steps that hold, each judged on the runs between its neighbours.

    At the `known` positions other series have shifted, so p need not allow for a search of dates.
    Nor need it where the series leaps again and again, which noise almost never does.
    """
    least_scale = _least_scale(values)
    if proposed and len(leaps := _leaps(values)) >= _RECURRING_LEAPS:
        known = {*known, *leaps}

    @cache
    def judge(start: int, position: int, end: int) -> Found:
        judged = _judge(values, start, position, end, suspects, least_scale, move)
        if position in known:
            return judged._replace(
                p=min(judged.p, _KNOWN_FACTOR * math.erfc(judged.step.z / 2**0.5))
            )
        return judged

    positions = list(proposed)
    _prune(positions, len(values), judge)
    for index in range(len(positions)):  # Steps move one by one, so that no two can cross.
        positions[index] = judge(*[0, *positions, len(values)][index : index + 3]).position
    move = False
    judge.cache_clear()
    return _prune(positions, len(values), judge)


def outliers(values: Values, positions: Sequence[int]) -> list[tuple[int, float]]:
    """Returns the position of each run that is far from its segment's level, and that level."""
    far_runs = []
    least_scale = _least_scale(values)
    for start, end in zip([0, *positions], [*positions, len(values)], strict=True):
        if end - start >= LEAST_SERIES:
            level = step.median(values[start:end])
            distances = np.abs(values[start:end] - level)
            # The deviation comes from the 80th percentile, so that a series which switches between
            # two levels has no outliers.
            deviation = max(float(np.sort(distances)[int(0.8 * (end - start))]) / 1.28, least_scale)
            far = np.flatnonzero(distances > _BAD_DEVIATIONS * deviation)
            far_runs += [(start + int(offset), level) for offset in far]
    return far_runs


def _prune(
    positions: list[int], count: int, judge: Callable[[int, int, int], Found]
) -> list[Found]:
    def judge_at(index: int) -> Found:
        end = positions[index + 1] if index + 1 < len(positions) else count
        return judge(positions[index - 1] if index else 0, positions[index], end)

    changes = [judge_at(index) for index in range(len(positions))]
    while failing := [index for index, change in enumerate(changes) if change.p > ALPHA]:
        weakest = min(failing, key=lambda index: changes[index].step.z)
        del positions[weakest], changes[weakest]
        for index in range(max(0, weakest - 1), min(weakest + 1, len(changes))):
            changes[index] = judge_at(index)
    return changes


def _judge(
    values: Values,
    start: int,
    position: int,
    end: int,
    suspects: Sequence[int],
    least_scale: float,
    move: bool,
) -> Found:
    start, end = max(start, position - _HORIZON), min(end, position + _HORIZON)
    window = values[start:end]
    fitted = step.measure(window, position - start, least_scale)
    supports = step.support(window, fitted)
    earliest, latest = (start + at for at in step.plausible(supports))
    if move:
        # Where the data allow several dates, one on which the machine changed is the likeliest.
        nearby_suspects = suspects[
            bisect_left(suspects, earliest) : bisect_left(suspects, latest + 1)
        ]
        best = max(
            nearby_suspects,
            key=lambda at: supports[at - start],
            default=start + int(supports.argmax()),
        )
        if best != position and start < best < end:
            position = best
            fitted = step.measure(window, position - start, least_scale)
    if not _lasts(window, position - start, fitted):
        return Found(position, position, position, fitted._replace(z=0.0), 1.0)
    z = fitted.z
    density = math.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    p = _SCAN_FACTOR * max(len(values), _YEAR) * max(z, 1.0) * density
    p *= 1 + (_SHORT_WINDOW / len(window)) ** 2  # A short window leaves the noise uncertain.
    if position in suspects:
        p = min(p, _SUSPECT_FACTOR * max(len(suspects), _LEAST_SUSPECTS) * math.erfc(z / 2**0.5))
    return Found(
        position,
        max(start + 1, min(earliest, position)),
        min(end - 1, max(latest, position)),
        fitted,
        min(p, 1.0),
    )


def _lasts(window: Values, position: int, fitted: Step) -> bool:
    """Whether each side has enough runs that are nearer to its own level than to the other's."""
    nearer_after = np.abs(window - fitted.after) < np.abs(window - fitted.before)
    return len(window) >= LEAST_SERIES and (
        min(int(nearer_after[position:].sum()), int((~nearer_after[:position]).sum())) >= LEAST_RUNS
    )


def _least_scale(values: Values) -> float:
    """Returns a floor for the noise, since rounded values still err in their last digit."""
    gaps = np.abs(np.diff(values))
    moves = gaps[gaps > 0]
    if len(moves) < LEAST_RUNS:
        return 1e-4 * float(gaps.max(initial=0.0)) or 1e-9
    return float(moves.min()) / 2 if len(moves) < 0.8 * len(gaps) else 1e-9


def _propose(values: Values) -> list[int]:
    """Splits each stretch where it stands out most against the scatter of neighbouring runs."""
    clipped = _clip_outliers(values)
    leaps = _leaps(values)
    positions = leaps if len(leaps) > 1 else []  # `_best_cuts` finds a single leap by itself.
    stretches = list(pairwise([0, *positions, len(values)]))
    while stretches:
        start, end = stretches.pop()
        if cuts := [start + cut for cut in _best_cuts(clipped[start:end])]:
            positions += cuts
            stretches += zip([start, *cuts], [*cuts, end], strict=True)
    return sorted(positions)


def _leaps(values: Values) -> list[int]:
    """Returns the positions at which a wide gap parts the few runs before from the few after.

    `_best_cuts` takes such leaps for noise if a stretch has several, as when a cost comes and goes.
    """
    if len(values) < LEAST_SERIES:
        return []
    windows = sliding_window_view(values, LEAST_RUNS)
    lows, highs = windows.min(axis=1), windows.max(axis=1)
    gaps = np.maximum(
        lows[LEAST_RUNS:] - highs[:-LEAST_RUNS], lows[:-LEAST_RUNS] - highs[LEAST_RUNS:]
    )
    # A run that lies halfway up a leap would give it two positions, so the first is kept.
    wide = np.flatnonzero(gaps > _LEAP_DEVIATIONS * _deviation(values))
    apart = np.diff(wide, prepend=-LEAST_RUNS) >= LEAST_RUNS
    return [LEAST_RUNS + int(at) for at in wide[apart]]


def _deviation(values: Values) -> float:
    """Returns the noise, from the differences of neighbouring runs. Steps barely affect those."""
    typical = step.median(np.abs(np.diff(values)))
    return max(typical * _MAD_TO_DEVIATION / math.sqrt(2), _least_scale(values))


def _clip_outliers(values: Values) -> Values:
    """Pulls one or two far-out runs in a row towards the median of their neighbours."""
    running_median = step.running_median(values)
    reach = _WANDERING_DEVIATIONS * _deviation(values)
    clipped: Values = np.clip(values, running_median - reach, running_median + reach)
    return clipped


def _best_cuts(values: Values) -> list[int]:
    """Returns one cut, or two around a temporary shift in the middle, or none."""
    count = len(values)
    if count < LEAST_SERIES or values.min() == values.max():
        return []
    near, far = (float(np.mean((values[lag:] - values[:-lag]) ** 2)) for lag in (1, 2))
    # Steps barely affect these mean squares, and the ratio of the two is 1 + memory.
    memory = min(max(far / near - 1 - 2 / math.sqrt(count), 0.0), 0.8)
    variance = near / 2 / (1 - memory)
    sums = np.concatenate([[0.0], np.cumsum(values - values.mean())])
    sizes = np.arange(LEAST_RUNS, count - LEAST_RUNS + 1)
    scores = sums[sizes] ** 2 * count / (sizes * (count - sizes))
    cuts = [int(sizes[scores.argmax()])]
    best = float(scores.max()) / step.variance_inflation(memory, min(cuts[0], count - cuts[0]))
    best -= _PROPOSING_Z**2 * variance
    length = LEAST_RUNS
    while length <= min(count - 2 * LEAST_RUNS, _HORIZON):
        inner = sums[LEAST_RUNS : count - LEAST_RUNS + 1]
        spells = np.abs(inner[length:] - inner[:-length])
        at = int(spells.argmax())
        score = spells[at] ** 2 * count / (length * (count - length))
        score = score / step.variance_inflation(memory, length) - _spell_threshold(count) * variance
        if score > best:
            best, cuts = score, [LEAST_RUNS + at, LEAST_RUNS + at + length]
        length += max(1, length // 2)
    if best > 0:
        return cuts
    # In a short stretch, a huge step is itself most of the differences.
    jump = int(sizes[np.abs(values[sizes] - values[sizes - 1]).argmax()])
    return [jump] if step.gap_evidence(values, jump, _least_scale(values)) > _PROPOSING_Z else []


def _spell_threshold(count: int) -> float:
    return _PROPOSING_Z**2 + 2 * math.log(count) - 4
