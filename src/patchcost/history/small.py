"""Shifts that are too small to matter on their own, but may add up to one that does."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from patchcost.model.comparison import as_cost
from patchcost.model.facts import Change
from patchcost.model.history import Shift


def added_up(small: Sequence[Shift], least_cost: float) -> tuple[Shift, int] | None:
    """The fewest of the latest shifts that reach `least_cost` together, as one drift.

    `small` are consecutive shifts of one series. The second value is the number that were joined.
    """
    last = small[-1]
    for count in range(2, len(small) + 1):
        first = small[-count]
        ratio = last.after / first.before
        cost = as_cost(ratio, last.better)
        if abs(cost) < least_cost or cost * first.cost < 0 or cost * last.cost < 0:
            continue
        # Only the first and the last level count. Each level is known more precisely than the shift
        # beside it.
        reach = math.hypot(_half_width(first), _half_width(last))
        if abs(math.log(ratio)) <= reach:
            continue
        low, high = sorted(as_cost(ratio * math.exp(way * reach), last.better) for way in (-1, 1))
        drift = replace(
            last,
            shape="drift",
            time=first.time,
            time_interval=(first.time, last.time_interval[1]),
            before=first.before,
            ratio=ratio,
            cost=cost,
            cost_interval=(low, high),
            p=max(first.p, last.p),
            runs_before=first.runs_before,
            changes=_net_changes(small[-count:]),
        )
        return drift, count
    return None


def _half_width(shift: Shift) -> float:
    low, high = shift.cost_interval
    return (math.log1p(high) - math.log1p(low)) / 2


def _net_changes(shifts: Sequence[Shift]) -> tuple[Change, ...]:
    by_fact: dict[str, Change] = {}
    for change in (change for shift in shifts for change in shift.changes):
        earliest = by_fact.get(change.fact, change)
        by_fact[change.fact] = Change(change.fact, earliest.before, change.after)
    return tuple(change for change in by_fact.values() if change.before != change.after)
