"""Tells a program's waiting for its own threads from its waiting for other programs.

Both look alike to the kernel. Only the second kind may be adjusted away: a new build that adds a
thread on the same CPU is truly slower.
"""

import math
from collections.abc import Sequence

import numpy as np

from patchcost.analysis import load
from patchcost.analysis.state.samples import Sampled, percentiles
from patchcost.model import state

# If this share of a side's samples had the machine to themselves, those show its own waiting.
_QUIET_SHARE = 0.5
# A difference within this many of its errors is chance.
_CLEAR_ERRORS = 2.0


def own_rise(
    before: Sequence[Sampled], after: Sequence[Sampled], loads: tuple[float, float]
) -> tuple[float, float]:
    """How much longer the later work waits for its own parts, as a log ratio and its error."""
    if not all(state.WAITED in run.covariates for run in (*before, *after)):
        return 0.0, 0.0
    (old, old_error), (new, new_error) = _own(before), _own(after)
    by_others = load.most_slowdown(*loads)
    rise = new - old
    rise -= min(max(rise, min(by_others, 0.0)), max(by_others, 0.0))
    error = math.hypot(old_error, new_error)
    return (rise, error) if abs(rise) > _CLEAR_ERRORS * error else (0.0, 0.0)


def _own(side: Sequence[Sampled]) -> tuple[float, float]:
    """The waiting that other programs do not explain.

    It is the typical waiting of the quiet samples, or else the least waiting of any sample.
    """
    waited = np.concatenate([run.covariates[state.WAITED] for run in side])
    loads = [run.covariates.get(state.LOAD, np.ones(len(run.log_times))) for run in side]
    quiet = waited[np.concatenate(loads) == 0]
    if len(quiet) >= _QUIET_SHARE * len(waited):
        low, middle, high = percentiles(quiet, 25, 50, 75).tolist()
        return middle, (high - low) / math.sqrt(len(quiet))
    low, middle, high = percentiles(waited, 0, 10, 30).tolist()
    return middle, (high - low) / 2
