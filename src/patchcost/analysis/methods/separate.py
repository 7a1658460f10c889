"""The method `separate`: runs made at different times, compared as they were timed.

A shared machine flips between fast and slow states. Where the share of the slow one varies, the
floor of a test's rounds repeats best. Where it is the rule, the floor falls now in one state and
now in the other, and the median repeats best. So each comparison takes the steadier of the two,
judged by the runs' own scatter and by the controls, never by the differences it is about to test.
"""

import math
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import NamedTuple

from patchcost.analysis import drifting, estimates, load
from patchcost.analysis.allowances import Allowance, allowance
from patchcost.analysis.estimates import Estimate, Results
from patchcost.analysis.judge import Concern
from patchcost.analysis.methods import paired
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import Key, Summary
from patchcost.stats.effect import Effect

# The error for each unit of a cost that the medians deny. The interval then reaches past zero.
_ERROR_PER_DENIED_COST = 0.75
# A shift within this many of its own standard errors is everyday drift.
_EVERYDAY_ERRORS = 1.5
# A smaller shift of the controls widens the intervals without a warning.
_NOTABLE_SHIFT = math.log(1.05)
# Programs feel the median, so the floor is used only if it is clearly steadier.
FLOOR_HANDICAP = 1.5


class Unadjusted(NamedTuple):
    estimates: dict[Key, Estimate]
    doubts: list[Doubt]


def compare(metrics: Mapping[Key, tuple[Results, Results]], same_clock: bool) -> Unadjusted:
    """`metrics` includes the controls.

    Without `same_clock`, a recorded fact explains a shift of the controls, so it is no alarm.
    """
    tests = {key: sides for key, sides in metrics.items() if sides[0][0][1].kind != "control"}
    if not tests:
        return Unadjusted({}, [])
    controls = [sides for key, sides in metrics.items() if key not in tests and same_clock]
    summaries: tuple[Summary, ...] = ("median", "floor")
    shifts = {
        summary: max((_shift(*sides, summary) for sides in controls), key=abs, default=0.0)
        for summary in summaries
    }
    steadier = _steadier(tests, shifts)
    found = {key: _estimate(*sides, steadier, shifts) for key, sides in tests.items()}
    is_notable = abs(shifts[steadier]) > _NOTABLE_SHIFT and any(
        not before[0][1].detail for before, _ in tests.values()
    )
    label = next(iter(tests.values()))[1][0][0].label
    return Unadjusted(found, [_control_shift(shifts[steadier], label)] if is_notable else [])


def as_timed(before: Results, after: Results, summary: Summary) -> Estimate:
    return drifting.estimate("separate", before, after, _allowance(before, after), summary)


def _allowance(before: Results, after: Results) -> Allowance:
    return allowance(next((result.drift for _, result in (*before, *after) if result.drift), ""))


def _steadier(
    tests: Mapping[Key, tuple[Results, Results]], shifts: Mapping[Summary, float]
) -> Summary:
    """How the tests that have a floor are summarised."""
    floored = [
        measurement
        for before, after in tests.values()
        if _have_floor(before, after)
        for _, measurement in (*before, *after)
    ]
    if not floored:
        return "median"
    per_shift = fmean(allowance(measurement.drift).per_shift for measurement in floored)
    variances = {
        summary: 2 * fmean(estimates.scatter(measurement, summary) for measurement in floored)
        + (per_shift * shift) ** 2
        for summary, shift in shifts.items()
    }
    return "floor" if variances["floor"] * FLOOR_HANDICAP < variances["median"] else "median"


def _estimate(
    before: Results, after: Results, steadier: Summary, shifts: Mapping[Summary, float]
) -> Estimate:
    summary = steadier if _have_floor(before, after) else before[0][1].summary
    estimate = as_timed(before, after, summary)._replace(concerns=list(_load(before, after)))
    errors, effect = estimate.errors, estimate.effect
    # Repeats over boots or hosts have sampled the machine's states, so their errors include these.
    if not (errors and effect) or errors.level in ("boot", "host"):
        return estimate
    if not (per_shift := _allowance(before, after).per_shift):
        return estimate
    shift = shifts["floor" if summary == "floor" else "median"]
    terms = {"shift of the controls": per_shift * abs(shift)}
    if summary == "floor" and _medians_deny(before, after, effect):
        terms["medians that disagree"] = _ERROR_PER_DENIED_COST * abs(effect.log_ratio)
    return estimate._replace(errors=errors.plus(terms))


def _load(before: Results, after: Results) -> Iterator[Concern]:
    """The concern about load. These runs do not record it, so a busy machine counts as full."""
    old, new = (
        fmean(
            any(doubt.kind in (DoubtKind.BUSY, DoubtKind.STOLEN) for doubt in run.doubts)
            for run, _ in side
        )
        for side in (before, after)
    )
    if _allowance(before, after).feels_load and load.are_unequal(old, new):
        yield load.bound(load.most_slowdown(old, new))


def _have_floor(before: Results, after: Results) -> bool:
    return all(
        allowance(measurement.drift).has_floor
        and len(measurement.samples) >= allowance(measurement.drift).floor_rounds
        and min(measurement.samples) > 0
        for _, measurement in (*before, *after)
    )


def _medians_deny(before: Results, after: Results, floors: Effect) -> bool:
    """Whether the medians contradict a cost in the floors.

    A real cost moves the medians too. If only the floors moved, one side never met the machine at
    its fastest.
    """
    # Floors within their own error are checked too, since the medians can still contradict them.
    medians = as_timed(before, after, "median").effect
    low, high = medians.ratio_interval if medians else (0.0, math.inf)
    return low <= 1 <= high and not low <= math.exp(floors.log_ratio) <= high


def _shift(before: Results, after: Results, summary: Summary) -> float:
    """How far a control moved beyond everyday drift, as a log ratio."""
    effect = (paired.estimate(before, after) or as_timed(before, after, summary)).effect
    if not effect:
        return 0.0
    excess = math.sqrt(max(0.0, effect.log_ratio**2 - (_EVERYDAY_ERRORS * effect.error) ** 2))
    return math.copysign(excess, effect.log_ratio)


def _control_shift(shift: float, label: str) -> Doubt:
    return Doubt(
        DoubtKind.CONTROL_SHIFT,
        f"A control loop of plain arithmetic took at least {abs(math.expm1(shift)):.0%} "
        f"{'more' if shift > 0 else 'less'} time in {label}. That points to the clock speed or a "
        "neighbour, seldom to a patch, and the intervals allow for it.",
    )
