"""Real applications and synthetic tests, each summarised by itself."""

import math
from collections.abc import Sequence
from statistics import fmean

from patchcost.analysis import judge, wording
from patchcost.model import terms
from patchcost.model.comparison import INDEX, Average, Row, as_cost
from patchcost.model.run import Kind
from patchcost.stats.effect import Effect, average

_KINDS: tuple[Kind, ...] = ("application", "synthetic")


def effect(row: Row) -> Effect | None:
    """The effect on the time that the row's work takes, whichever way its metric points."""
    if row.cost is None or row.log_error is None or row.degrees is None:
        return None
    return Effect(log_time(row), row.log_error, row.degrees)


def log_time(row: Row) -> float:
    """Takes log(1 + cost) from the ratio, because a cost near -1 has lost its digits."""
    assert row.ratio
    return math.log(row.ratio) if row.better == "lower" else -math.log(row.ratio)


def of_rows(rows: Sequence[Row]) -> tuple[Average, ...]:
    tests = [row for row in rows if row.test != INDEX and not row.detail and row.ratio]
    tests = [row for row in tests if row.method != "shares"]
    # A percentile of latency does not measure work per time, so it is left out of the means.
    tests = [row for row in tests if not terms.is_percentile(row)]
    by_kind = ([row for row in tests if row.kind == kind] for kind in _KINDS)
    # If a doubt voids one row, its kind gets no mean: a mean of the other rows would hide that one.
    sound = (members for members in by_kind if not any(row.is_void for row in members))
    return tuple(_average(members) for members in sound if members)


def _average(rows: Sequence[Row]) -> Average:
    effects = [row_effect for row in rows if (row_effect := effect(row))]
    interval = None
    if len(effects) == len(rows):
        low, high = map(as_cost, average(effects).ratio_interval)
        concerns = judge.inherited((judge.concerns_of(row), 1 / len(rows)) for row in rows)
        interval = judge.shown((low, high), concerns) if rows[1:] else rows[0].cost_interval
        # A mean has no verdict to show a doubt, so its interval is widened by the cost that the
        # doubt may hide.
        if interval and (hides := judge.reach(concerns)[1]) < math.inf:
            interval = interval[0], max(interval[1], as_cost((1 + high) * math.exp(hides)))
    return Average(
        kind=rows[0].kind,
        tests=len(rows),
        slower=sum(row.verdict == "slower" for row in rows),
        faster=sum(row.verdict == "faster" for row in rows),
        cost=as_cost(math.exp(fmean(map(log_time, rows)))),
        cost_interval=interval,
    )


def sentence(averages: Sequence[Average], rows: Sequence[Row]) -> str:
    """The sentence after the headline, if a stage has both kinds of test."""
    if len(averages) < len(_KINDS) or any(row.is_void and not row.detail for row in rows):
        return ""
    if any(terms.is_vague(mean.cost_interval) for mean in averages):
        return ""
    real, synthetic = (wording.speed_of(mean.cost, mean.cost_interval) for mean in averages)
    return (
        f" On average, real applications run at {real} of their speed, "
        f"and synthetic tests at {synthetic}."
    )
