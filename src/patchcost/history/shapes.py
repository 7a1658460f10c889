"""The shifts of one series, in their three shapes: steps, drifts and early shifts."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from msgspec.structs import asdict, replace

from patchcost.analysis.allowances import allowance
from patchcost.model import facts
from patchcost.model.comparison import as_cost
from patchcost.model.history import Series, Shift
from patchcost.stats import ramp, step
from patchcost.stats.effect import Effect
from patchcost.stats.segments import LEAST_RUNS, Found
from patchcost.stats.step import Values

# An early shift must be this large, and lie this many deviations from the runs before it.
_LEAST_EARLY, _EARLY_DEVIATIONS = math.log(1.2), 6.0
_RUNS_BEFORE_EARLY = 50


def shifts(
    series: Series, logs: Values, steps: Sequence[Found], suspects: Sequence[int]
) -> Iterator[tuple[int, Shift]]:
    """Each shift with its position. A drift replaces the steps that it explains better."""
    ends = [0, *(change.position for change in steps), len(logs)]
    # A step on the day when a fact changed is never replaced by a drift.
    firm = [0, *(at for at in ends[1:-1] if at in suspects), len(logs)]
    replaced: set[int] = set()
    drifts = []
    for start, end in pairwise(firm):
        inner = [at for at in ends if start <= at <= end]
        parts = list(pairwise(inner))
        whole = ramp.find(logs[start:end])
        if whole and whole.misfit < sum(_misfit(logs[low:high]) for low, high in parts):
            replaced |= set(inner[1:-1])
            drifts.append(_drift(series, whole, start, end))
        elif parts[1:]:
            for low, high in parts:
                if part := ramp.find(logs[low:high]):
                    drifts.append(_drift(series, part, low, high))
    every = [
        (change.position, _step(series, change, ends[at], ends[at + 2]))
        for at, change in enumerate(steps)
        if change.position not in replaced
    ]
    yield from sorted(
        [*every, *drifts, *_early(series, logs, ends[-2], suspects)], key=lambda pair: pair[0]
    )


def _misfit(logs: Values) -> float:
    return float(np.abs(logs - step.median(logs)).sum())


def _step(series: Series, change: Found, start: int, end: int) -> Shift:
    occasions, effect, at = series.occasions, change.step.effect, change.position
    first, last = occasions[change.earliest - 1], occasions[change.latest]
    if series.drift and first.boot != last.boot:
        # A reboot alone moves a native test, and more runs on one boot do not average that out.
        boots = ({run.boot for run in side} for side in (occasions[start:at], occasions[at:end]))
        share = math.sqrt(sum(1 / len(side) for side in boots))
        effect = effect.widened(allowance(series.drift).boot * share)
    shift = _shift(series, change.step.before, effect, start, at, end)
    return replace(
        shift,
        time_interval=(occasions[change.earliest].time, last.time),
        p=change.p,
        changes=facts.changes(first.environment, last.environment) or shift.changes,
    )


def _drift(series: Series, fitted: ramp.Ramp, start: int, end: int) -> tuple[int, Shift]:
    first, last = (series.occasions[start + at] for at in (fitted.start, fitted.end))
    at = start + fitted.start + 1
    return at, replace(
        _shift(series, fitted.before, fitted.effect, start, at, end),
        shape="drift",
        time=first.time,
        time_interval=(first.time, last.time),
        changes=facts.changes(first.environment, last.environment),
    )


def _early(
    series: Series, logs: Values, start: int, suspects: Sequence[int]
) -> Iterator[tuple[int, Shift]]:
    """A large change since a patch in the last run or two, which are too few for a step."""
    for at in suspects[-LEAST_RUNS:]:
        before, after = logs[max(start, at - _RUNS_BEFORE_EARLY) : at], logs[at:]
        if len(before) < LEAST_RUNS or len(after) >= LEAST_RUNS:
            continue
        level = step.median(before)
        # The deviation comes from the 90th percentile, so a level that is often visited is no news.
        deviation = float(np.quantile(np.abs(before - level), 0.9)) / 1.64
        deviation = max(deviation, allowance(series.drift).run if series.drift else 0.0)
        error = deviation * math.sqrt(1 / len(before) + 1 / len(after))
        effect = Effect(float(after.mean()) - level, error, len(before) - 1)
        if series.drift:
            effect = effect.widened(allowance(series.drift).boot * math.sqrt(2))
        shift = _shift(series, level, effect, start, at, len(logs))
        is_large = float(np.abs(after - level).min()) > max(
            _LEAST_EARLY, _EARLY_DEVIATIONS * deviation
        )
        if is_large and any(facts.is_patch_fact(change.fact) for change in shift.changes):
            yield at, replace(shift, shape="early")
            return


def _shift(series: Series, level: float, effect: Effect, start: int, at: int, end: int) -> Shift:
    ratio, better, occasions = math.exp(effect.log_ratio), series.subject.better, series.occasions
    low, high = sorted(as_cost(bound, better) for bound in effect.ratio_interval)
    return Shift(
        **asdict(series.subject),
        time=occasions[at].time,
        time_interval=(occasions[at].time, occasions[at].time),
        before=math.exp(level),
        after=math.exp(level + effect.log_ratio),
        ratio=ratio,
        cost=as_cost(ratio, better),
        cost_interval=(low, high),
        p=effect.p,
        runs_before=at - start,
        runs_after=end - at,
        changes=facts.changes(occasions[at - 1].environment, occasions[at].environment),
    )
