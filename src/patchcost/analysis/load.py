"""How much of a difference between two sides other programs can explain."""

import math

from patchcost.analysis.judge import Concern
from patchcost.model.doubts import DoubtKind

# Loads count as equal while a fair share of a CPU would differ by less than this log ratio.
_UNEQUAL = 0.15
# Load can also speed work up, by keeping CPUs awake, but by less than it can slow it.
_REVERSE_SHARE = 0.5


def are_unequal(before: float, after: float) -> bool:
    """Whether two loads differ enough to matter. A load counts other runnable threads per CPU."""
    return abs(math.log1p(after) - math.log1p(before)) > _UNEQUAL


def most_slowdown(before: float, after: float) -> float:
    """The log of the most that the later load can add to a time. It is negative if the load fell.

    At worst the work meets twice the mean load, since it shares a CPU or a core with the others.
    """
    return math.log1p(2 * after) - math.log1p(2 * before)


def bound(slowdown: float, adjustment: float = 0.0) -> Concern:
    """Bounds the true cost between the cost as timed and that cost minus `slowdown`.

    `adjustment` is how much of the cost as timed the estimate has already taken out.
    """
    ends = (slowdown - adjustment, -_REVERSE_SHARE * slowdown - adjustment, 0.0)
    return Concern(DoubtKind.UNEQUAL_CONDITIONS, explains=max(ends), hides=-min(ends))
