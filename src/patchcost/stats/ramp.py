"""Finds a drift in a series: a steady rise or fall between two levels, where there is no step.

All values are natural logs. docs/method.md has the method.
"""

import math
from typing import NamedTuple

import numpy as np

from patchcost.stats import step
from patchcost.stats.effect import Effect
from patchcost.stats.step import Values

# A shorter ramp is a step, and a shorter series does not show its own noise.
_LEAST_RAMP, _LEAST_SERIES = 6, 12
_GRID = 10
# These limits were set by simulation, so that drifts add no false alarms
# (benchmarks/bench_watch.py).
_LEAST_Z, _LEAST_DEVIATIONS = 6.5, 3.0
_CLIP_DEVIATIONS = 3.0
_MOST_MEMORY = 0.9


class Ramp(NamedTuple):
    # The positions of the last run at the first level, and the first run at the second.
    start: int
    end: int
    before: float
    effect: Effect
    # The sum of the residuals' sizes, for setting it against other explanations.
    misfit: float


def find(values: Values) -> Ramp | None:
    count = len(values)
    if count < _LEAST_SERIES:
        return None
    noise = max(step.median(np.abs(np.diff(values))), 1e-9)
    smooth = step.running_median(values)
    # Most series are steady, and fail this quick test.
    parts = [step.median(part) for part in (*np.array_split(smooth, 4), smooth[-_LEAST_SERIES:])]
    if max(parts) - min(parts) < _LEAST_DEVIATIONS * noise / 2:
        return None
    clipped = np.clip(values, smooth - _CLIP_DEVIATIONS * noise, smooth + _CLIP_DEVIATIONS * noise)
    start, end = _ends(clipped)
    if end - start < _LEAST_RAMP:
        return None
    # A steady rise flattens on the log scale, so a ramp may seem to end while it still goes on.
    rest = np.array_split(clipped[end:], 2)
    if 2 <= count - end <= (end - start) / 2:
        goes_on = (rest[1].mean() - rest[0].mean()) * (smooth[end] - smooth[start]) > 0
        end = count - 1 if goes_on else end

    shape = np.clip((np.arange(count) - start) / (end - start), 0, 1)
    centred = shape - shape.mean()
    size = float(centred @ clipped / (centred @ centred))
    before = float(clipped.mean() - size * shape.mean())
    residuals = clipped - before - size * shape
    squares = max(float(residuals @ residuals), count * 1e-12)
    deviation = math.sqrt(squares / (count - 4))
    # A fitted ramp absorbs some of the likeness of neighbouring runs, so that is rounded up.
    correlation = float(residuals[1:] @ residuals[:-1]) / squares
    memory = min(max(correlation + (5 + 5 * correlation) / count, 0.0), _MOST_MEMORY)
    inflation = (1 + memory) / (1 - memory)
    error = deviation * math.sqrt(inflation / float(centred @ centred))
    if abs(size) < max(_LEAST_Z * error, _LEAST_DEVIATIONS * deviation):
        return None
    misfit = float(np.abs(values - before - size * shape).sum())
    return Ramp(start, end, before, Effect(size, error, max(2.0, (count - 4) / inflation)), misfit)


def _ends(values: Values) -> tuple[int, int]:
    """Searches a coarse grid for the best ramp, and then ever finer ones around it."""
    last = len(values) - 1
    recent = last - np.geomspace(1, last, _GRID)
    starts = ends = np.concatenate([np.linspace(0, last, _GRID), recent])
    positions, offsets, reach = np.arange(last + 1), values - values.mean(), last / (_GRID - 1)
    while True:
        first, second = np.meshgrid(
            *(np.unique(grid.round().clip(0, last)) for grid in (starts, ends))
        )
        first, second = first[second > first], second[second > first]
        shapes = np.clip((positions - first[:, None]) / (second - first)[:, None], 0, 1)
        best = int(((shapes @ offsets) ** 2 / shapes.var(axis=1)).argmax())
        if reach < 1:
            return int(first[best]), int(second[best])
        starts, ends = (grid[best] + np.linspace(-reach, reach, 7) for grid in (first, second))
        reach /= 3
