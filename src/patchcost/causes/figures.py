"""Writes the numbers of an estimate or a prediction."""

from patchcost.model import units
from patchcost.model.comparison import Interval


def amount(cost: float, lower_bound: bool) -> str:
    if 0 <= cost < 0.0005 and not lower_bound:
        return "under 0.1%"
    return f"{'at least' if lower_bound else 'about'} {percent(cost).removeprefix('+')}"


def percent(cost: float) -> str:
    return f"{units.format_signed(cost, int(abs(cost) < 0.1))}%"


def interval(ends: Interval) -> str:
    decimals = int(max(map(abs, ends)) < 0.1 or ends[1] - ends[0] < 0.03)
    low, high = (units.format_signed(end, decimals) for end in ends)
    if ends[0] >= 0:
        low, high = low.removeprefix("+"), high.removeprefix("+")
    return f"({low}..{high})"
