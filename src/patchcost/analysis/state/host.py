"""How one host's state differed between two sides, and whether a patch can be the reason.

A neighbour changes how often the machine is in a slow state. A patch that slows the control loops
moves their fastest readings too, so a shift of those floors is never adjusted away unseen.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from patchcost.analysis.state.samples import Sampled, percentiles
from patchcost.model import facts, state
from patchcost.model.doubts import DoubtKind

_FLOOR_PERCENTILE = 5
# From run to run, a control's floor drifts by this share of its distance from the median.
_FLOOR_DRIFT_PER_SPREAD = 0.6
_LEAST_FLOOR_DRIFT = 0.003
# In deviations of that drift, a shift is doubtful above the first and can be a cost above the
# second.
_DOUBTFUL_DEVIATIONS, _LASTING_DEVIATIONS = 2.0, 3.0
_LEAST_LASTING_SHIFT = 0.03


class Host(NamedTuple):
    """Shifts are the log ratios of the controls' floors."""

    # This much of the clock's shift stays in the cost.
    lasting_clock_shift: float
    # By control, the shifts that may be a patch or a neighbour. The intervals cover both.
    doubtful_shifts: Mapping[str, float]
    # Each side's mean count of other runnable threads for each CPU.
    loads: tuple[float, float]


def compare(before: Iterable[Sampled], after: Iterable[Sampled]) -> Host:
    """Takes all the measurements that one host has on each side."""
    sides = _by_run(before), _by_run(after)
    environments = [run[0].run.environment for side in sides for run in side]
    new_boot, new_microcode = (
        len({environment.get(fact) for environment in environments}) > 1
        for fact in (facts.BOOT, facts.MICROCODE)
    )
    lasting, doubtful = 0.0, {}
    for control in state.CONTROLS:
        (old, old_drift), (new, new_drift) = (_floor(side, control) for side in sides)
        shift, drift = new - old, math.hypot(old_drift, new_drift)
        is_clock = control == state.CLOCK
        is_clear = abs(shift) > max(_LASTING_DEVIATIONS * drift, _LEAST_LASTING_SHIFT)
        if is_clock and (new_microcode or (new_boot and is_clear)):
            lasting, doubtful[control] = shift, 2 * drift
        # A guest is not told of its host's microcode, so any reboot may hide such a change.
        elif abs(shift) > _DOUBTFUL_DEVIATIONS * drift or (is_clock and new_boot):
            doubtful[control] = shift
    old_load, new_load = (fmean(map(_load, side)) for side in sides)
    return Host(lasting, doubtful, (old_load, new_load))


def _by_run(side: Iterable[Sampled]) -> list[list[Sampled]]:
    runs: dict[str, list[Sampled]] = {}
    for sampled in side:
        runs.setdefault(sampled.run.id, []).append(sampled)
    return list(runs.values())


def _floor(runs: Sequence[Sequence[Sampled]], control: str) -> tuple[float, float]:
    """A control's fastest readings on one side, and how far those drift from run to run."""
    readings = (np.concatenate([sampled.covariates[control] for sampled in run]) for run in runs)
    floor, median = np.mean([percentiles(run, _FLOOR_PERCENTILE, 50) for run in readings], axis=0)
    return float(floor), max(_FLOOR_DRIFT_PER_SPREAD * float(median - floor), _LEAST_FLOOR_DRIFT)


def _load(run: Sequence[Sampled]) -> float:
    if loads := [part.covariates[state.LOAD] for part in run if state.LOAD in part.covariates]:
        return float(np.expm1(np.concatenate(loads)).mean())
    # Only Linux gives this reading. Elsewhere, a machine that was called busy counts as full.
    return float(any(doubt.kind is DoubtKind.BUSY for doubt in run[0].run.doubts))
