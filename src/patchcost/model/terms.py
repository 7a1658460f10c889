"""Says a change in its metric's own terms: "throughput fell 26%", "p99 latency doubled".

Analysis works with the cost, the extra time for the same work, because that lets rows be combined
and gated. A rate that falls has a cost that rises, so people are never shown a rate's cost.
"""

import re
from typing import Protocol

from patchcost.model import units
from patchcost.model.comparison import INDEX, PLAIN_METRICS, Interval
from patchcost.model.run import Better

# A percentile in a metric's name, as in `p99`, `latency-p99.9` or `p50_ms`.
_PERCENTILE = re.compile(r"(?<![a-z0-9])p\d{2}(?:\.?\d+)?(?![a-z0-9])", re.IGNORECASE)
_MULTIPLES = {"2.0": "doubled", "3.0": "tripled"}
# A percentage from here up is written with an exponent.
_HUGE = 1e3
# If an interval's ends are further apart than this factor, its far end is too vague to be useful.
_VAGUE = 12.0


class Metric(Protocol):
    """A measurement, a row or a shift: whatever names a metric of a test."""

    @property
    def test(self) -> str: ...
    @property
    def metric(self) -> str: ...
    @property
    def unit(self) -> str: ...
    @property
    def better(self) -> Better: ...


def change(subject: Metric, cost: float, interval: Interval | None = None) -> str:
    """Such as `throughput fell 26% (24-28)`, `p99 latency doubled` or `time rose 4.1%`."""
    return f"{quantity(subject)} {movement(cost, subject.better, interval)}"


def quantity(subject: Metric) -> str:
    """What the metric measures: `time`, `throughput`, `score`, `p99 latency` or its own name."""
    if subject.test == INDEX:
        return INDEX
    if is_percentile(subject):
        [rank, *_] = _PERCENTILE.findall(subject.metric)
        others = re.split(r"[-_ ]+", subject.metric.replace(rank, " ", 1).strip("-_ "))
        name = " ".join([rank, *filter(None, others)])
        return name if "lat" in subject.metric else f"{name} latency"
    if subject.metric not in PLAIN_METRICS:
        return subject.metric
    if subject.better == "lower":
        return "time" if units.is_time(subject.unit) else subject.metric
    return "throughput" if units.is_rate(subject.unit) or subject.metric == "rate" else "score"


def is_percentile(subject: Metric) -> bool:
    """Whether the metric is a percentile of latency, which no mean may mix with rates."""
    return units.is_time(subject.unit) and bool(_PERCENTILE.search(subject.metric))


def own(cost: float, better: Better) -> float:
    """The change in the metric's value that a cost stands for: -0.26 for a rate that costs 0.35."""
    return cost if better == "lower" else 1 / (1 + cost) - 1


def own_interval(interval: Interval | None, better: Better) -> Interval | None:
    if interval is None:
        return None
    low, high = sorted(own(end, better) for end in interval)
    return low, high


def movement(cost: float, better: Better, interval: Interval | None = None) -> str:
    """Such as `fell 26% (24-28)`, `doubled`, `rose 4.5-fold` or `moved +1% (-3..+5)`."""
    fraction, ends = own(cost, better), own_interval(interval, better)
    if ends and is_vague(ends) and not ends[0] <= 0 <= ends[1]:
        return _at_least(min(ends, key=abs))
    if (ends and ends[0] <= 0 <= ends[1]) or abs(fraction) < 0.0005:
        return f"moved {signed(fraction, ends)} {between(ends)}".rstrip()
    if fraction >= 0.95:
        multiple, *limits = (units.format_number(1 + end, 2) for end in (fraction, *(ends or ())))
        verb = _MULTIPLES.get(multiple, f"rose {multiple}-fold")
        return f"{verb} ({limits[0]}-{limits[1]} times)" if len(set(limits)) == 2 else verb
    decimals = 1 if fraction < -0.99 else _decimals(ends) if ends else int(abs(fraction) < 0.1)
    size, *limits = (
        f"{abs(end) * 100:,.{decimals}f}" for end in (fraction, *sorted(ends or (), key=abs))
    )
    verb = "rose" if fraction > 0 else "fell"
    return f"{verb} {size}% ({limits[0]}-{limits[1]})" if ends else f"{verb} {size}%"


def least_movement(cost: float, better: Better) -> str:
    """Such as `rose by at least 26%`, for a cost of which only the least is known."""
    return _at_least(own(cost, better))


def _at_least(fraction: float) -> str:
    if fraction >= 1:
        return f"rose at least {units.format_number(1 + fraction, 2)}-fold"
    decimals = 1 if abs(fraction) < 0.1 or fraction < -0.99 else 0
    return f"{'rose' if fraction > 0 else 'fell'} by at least {abs(fraction):.{decimals}%}"


def is_vague(ends: Interval | None) -> bool:
    return ends is not None and 1 + ends[1] > _VAGUE * (1 + ends[0])


def figure(cost: float, better: Better, interval: Interval | None = None) -> str:
    """The same change for a table's cell, beside the two values: `-26% (-28..-24)`."""
    ends = own_interval(interval, better)
    return f"{signed(own(cost, better), ends)} {between(ends)}".rstrip()


def signed(fraction: float, ends: Interval | None) -> str:
    """Writes a change as `+25%`, with as many digits as its interval needs."""
    return f"{_signed(fraction, _decimals(ends))}%"


def between(ends: Interval | None) -> str:
    if not ends:
        return ""
    if is_vague(ends):
        nearest = min(ends, key=abs)
        return (
            "(very uncertain)" if ends[0] <= 0 <= ends[1] else f"(at least {signed(nearest, None)})"
        )
    low, high = (_signed(end, _decimals(ends)) for end in ends)
    if ends[0] > 0:
        low, high = low.removeprefix("+"), high.removeprefix("+")
    return f"({low}..{high})"


def _signed(fraction: float, decimals: int) -> str:
    if fraction >= _HUGE:
        return f"{fraction * 100:+.0e}"
    return units.format_signed(fraction, decimals)


def _decimals(ends: Interval | None) -> int:
    """Uses whole percentage points, unless they would hide the interval or end it at zero."""
    if not ends:
        return 1
    low, high = ends
    return int(high - low < 0.03 or 0 < low < 0.005 or -0.005 < high < 0)
