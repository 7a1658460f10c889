"""Asks whether a row's samples are one population, so that its summary may speak for them all.

A median hides a cost that comes in bursts, and a mean over many runs hides one bad run. Each check
here gives the cost that the summary would hide. The row's verdict and the gate then allow for it.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from statistics import fmean, median
from typing import NamedTuple

from patchcost.analysis import allowances, estimates
from patchcost.analysis.estimates import Estimate, Results
from patchcost.analysis.judge import Concern
from patchcost.analysis.methods import separate
from patchcost.model import facts
from patchcost.model.doubts import DoubtKind
from patchcost.model.run import Measurement, Run

# benchmarks/bench_gate.py shows what these limits let through, and what they stop.
# Three equal spikes make 1.7 standard errors, and two make 1.4.
_BURST_ERRORS = 1.6
_CAPPED_SHARE = 0.15
# A smaller excess is not worth a doubt, however clear it is.
_LEAST_EXCESS = 0.015
# With fewer samples, even one that is this many times as slow as the rest is no ordinary spike.
_FEW_SAMPLES, _ORDINARY_SPIKE = 20, 3.0
# A native test's mean includes every interruption, so it must rise this much further to count.
_NATIVE_MEAN_MARGIN = math.log(1.25)
# A trend must pass through each of this many parts of a run, and add up to this much.
_PARTS, _LEAST_TREND, _LEAST_SHARE_OF_TREND = 4, math.log(1.12), 0.15
_TREND_ERRORS = 5.0
# A run is odd if it lies this many deviations, and at least this far, from the others.
_ODD_DEVIATIONS, _LEAST_ODD = 4.5, math.log(1.1)
_LEAST_RUNS = 3
_DEVIATIONS_PER_MEDIAN_ERROR = 1.48


class _Irregularity(NamedTuple):
    kind: DoubtKind
    # The log of the ratio of the times that it points to.
    log_cost: float
    # The run or host at fault, or the side.
    culprit: str = ""


def irregularities(
    model: Measurement, before: Results, after: Results, estimate: Estimate
) -> list[Concern]:
    """Returns only those that point to a larger cost than the estimate."""
    if model.detail or not estimate.effect:
        return []
    sign = 1 if model.better == "lower" else -1
    cost = estimated = sign * estimate.effect.log_ratio
    is_paired = estimate.method == "paired"
    hidden = [] if is_paired else [*_odd_runs(before, after, estimate, sign)]
    if estimate.summary != "mean" and (sides := _log_times(before, after, sign)):
        if estimate.summary == "floor":
            cost = max(cost, _cost_in_medians(before, after, sign))
        # A run's mean and median drift largely together, so their gap drifts less than either.
        drift = 0.0 if is_paired else allowances.allowance(model.drift).run / 2
        excess = max(
            _excess_in_mean(sides[0], sides[1], drift), _excess_within_rounds(before, after, cost)
        )
        hidden += [
            _Irregularity(DoubtKind.BURSTS, cost + excess),
            *_trends(sides[0], sides[1], cost, is_paired),
        ]
    return [
        Concern(kind, explains=0.0, hides=log_cost - estimated, culprit=culprit)
        for kind, log_cost, culprit in hidden
        if log_cost - estimated > _LEAST_EXCESS
    ]


def _log_times(before: Results, after: Results, sign: int) -> list[list[list[float]]]:
    """For each side and run, the logs of the times from their median, if all have one."""
    if not all(result.samples and min(result.samples) > 0 for _, result in (*before, *after)):
        return []

    def centred(samples: Sequence[float]) -> list[float]:
        middle = median(samples)
        return [sign * math.log(sample / middle) for sample in samples]

    return [[centred(result.samples) for _, result in side] for side in (before, after)]


def _cost_in_medians(before: Results, after: Results, sign: int) -> float:
    """The floors can stay where they were while most rounds get slower."""
    effect = separate.as_timed(before, after, "median").effect
    return sign * effect.log_ratio if effect and effect.p < 0.05 else -math.inf


def _excess_in_mean(
    before: Sequence[Sequence[float]], after: Sequence[Sequence[float]], drift: float
) -> float:
    """How much further the mean rose than the median, if ordinary spikes do not explain that."""
    first, second = (list(map(math.exp, chain(*side))) for side in (before, after))
    if len(second) < _FEW_SAMPLES and max(second) > _ORDINARY_SPIKE * max(first):
        return math.log(fmean(second) / fmean(first))
    # Spikes can mask a milder cost that is spread over many rounds, so the second check leaves the
    # spikes out.
    return max(
        _clear_rise(first, second, drift), _clear_rise(_capped(first), _capped(second), drift)
    )


def _clear_rise(first: Sequence[float], second: Sequence[float], drift: float) -> float:
    means = fmean(first), fmean(second)
    variance = sum(
        math.fsum([(time - mean) ** 2 for time in side]) / len(side) ** 2
        for side, mean in zip((first, second), means, strict=True)
    )
    is_clear = means[1] - means[0] > _BURST_ERRORS * math.sqrt(variance + drift**2)
    return math.log(means[1] / means[0]) if is_clear else 0.0


def _capped(times: Sequence[float]) -> list[float]:
    cap = sorted(times)[-1 - int(_CAPPED_SHARE * len(times))]
    return [time if time < cap else cap for time in times]


def _excess_within_rounds(before: Results, after: Results, cost: float) -> float:
    """A native test's sample leaves out the slow moments of its round, which only its mean has."""
    means = [[result.overall_mean or 0.0 for _, result in side] for side in (before, after)]
    model = after[0][1]
    if model.kind != "synthetic" or model.better != "lower" or min(map(min, means)) <= 0:
        return 0.0
    timed = [fmean(fmean(result.samples) for _, result in side) for side in (before, after)]
    in_mean = math.log(fmean(means[1]) / fmean(means[0]))
    excess = in_mean - max(cost, math.log(timed[1] / timed[0]))
    return in_mean - cost if excess > _NATIVE_MEAN_MARGIN else 0.0


def _trends(
    before: Sequence[Sequence[float]],
    after: Sequence[Sequence[float]],
    cost: float,
    is_paired: bool,
) -> Iterator[_Irregularity]:
    if is_paired:  # What both variants share is the machine's trend, and cancels.
        after = [
            [new - old for old, new in zip(*pair, strict=False)]
            for pair in zip(before, after, strict=False)
        ]
        before = []
    for name, side in (("before", before), ("after", after)):
        trends = [_trend(run) for run in side]
        # One run in many can drift with the machine, but a program's own trend recurs.
        if trends and (trend := abs(median(trends))):
            yield _Irregularity(DoubtKind.TREND, cost + trend / 2, name)


def _trend(logs: Sequence[float]) -> float:
    """How far a run's last part is from its first, or 0 if it did not get there steadily."""
    if len(logs) < 2 * _PARTS:
        return 0.0
    edges = [len(logs) * part // _PARTS for part in range(_PARTS + 1)]
    levels = [median(logs[start:end]) for start, end in pairwise(edges)]
    total = levels[-1] - levels[0]
    if abs(total) < _LEAST_TREND:
        return 0.0
    noise = median(abs(later - earlier) for earlier, later in pairwise(logs))
    error = noise * math.sqrt(2 * _PARTS / len(logs))
    if abs(total) < _TREND_ERRORS * error:
        return 0.0
    steps = ((later - earlier) / total for earlier, later in pairwise(levels))
    return total if min(steps) > _LEAST_SHARE_OF_TREND else 0.0


def _odd_runs(
    before: Results, after: Results, estimate: Estimate, sign: int
) -> Iterator[_Irregularity]:
    """Sets each later run against the earlier runs of its own host, and then against its peers."""
    values = [
        [estimates.value(result, estimate.summary) for _, result in side]
        for side in (before, after)
    ]
    if len(after) < _LEAST_RUNS or min(map(min, values)) <= 0:
        return
    by_host: dict[str, list[float]] = {}
    for (run, _), value in zip(before, values[0], strict=True):
        by_host.setdefault(_host(run), []).append(sign * math.log(value))
    baselines = {host: median(logs) for host, logs in by_host.items()}
    usual = median(baselines.values())
    costs = [
        sign * math.log(value) - baselines.get(_host(run), usual)
        for (run, _), value in zip(after, values[1], strict=True)
    ]
    middle = median(costs)
    spread = _DEVIATIONS_PER_MEDIAN_ERROR * median(abs(cost - middle) for cost in costs)
    hosts = {_host(run) for run, _ in after}
    for (run, result), cost in zip(after, costs, strict=True):
        if cost - middle < max(_ODD_DEVIATIONS * spread, _LEAST_ODD):
            continue
        allowance = allowances.allowance(result.drift)
        variance = allowances.between_runs(allowance, run.seconds) ** 2 if result.drift else 0.0
        variance += estimates.scatter(result, estimate.summary) if result.count > 1 else 0.0
        if cost - middle > _ODD_DEVIATIONS * math.sqrt(variance):
            if len(hosts) > 1:
                yield _Irregularity(DoubtKind.ODD_HOST, cost, _host(run))
            else:
                yield _Irregularity(DoubtKind.ODD_RUN, cost, run.id)


def _host(run: Run) -> str:
    return run.environment.get(facts.HOST, "")
