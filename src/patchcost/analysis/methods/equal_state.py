"""The method `equal_state`: separate runs, whose samples are brought to the sides' middle state.

Each sample has readings of the machine's state beside it. How the time depends on them is fitted
from the variation inside runs (analysis/state/), so a cost between the sides cannot leak into it.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple, TypeAlias

import numpy as np

from patchcost.analysis import drifting, estimates, judge, load
from patchcost.analysis.allowances import AT_EQUAL_STATE, Allowance, allowance
from patchcost.analysis.estimates import Estimate, Results
from patchcost.analysis.judge import Concern
from patchcost.analysis.state import host, learning, waiting
from patchcost.analysis.state.host import Host
from patchcost.analysis.state.samples import Sampled, dependence, percentiles, sampled
from patchcost.model import facts, state
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import Key, Run, by_key
from patchcost.stats.covariates import Array

# States that differ by less matter too little to doubt a verdict, however well they are separated.
_NOTABLE_GAP = 0.20
# A busy sibling thread can double a time, so sides in wholly different states can differ that much.
_MOST_BY_STATE = math.log(2)
# A doubtful shift of a control that is smaller than this widens the intervals without a warning.
_NOTABLE_SHIFT, _NOTABLE_LASTING_SHIFT = 0.05, 0.02

_QUARTILE_RANGE = 1.349  # of a normal distribution, in deviations

# One metric's two sides on one host.
_Sides: TypeAlias = tuple[list[Sampled], list[Sampled]]


class Adjusted(NamedTuple):
    # Only the metrics that could be adjusted have an estimate here.
    estimates: dict[Key, Estimate]
    # Their samples at the same state.
    samples: dict[Key, tuple[Results, Results]]
    doubts: list[Doubt]
    notes: list[str]


class _Equalised(NamedTuple):
    before: Results
    after: Results
    # The errors that the adjustment adds to the log of the ratio.
    terms: dict[str, float]
    concerns: list[Concern]


def compare(pairs: Mapping[Key, tuple[Results, Results]], earlier: Sequence[Run]) -> Adjusted:
    """`earlier` are other runs of the same host, oldest first, from which allowances are learnt."""
    metrics = {key: by_host for key, pair in pairs.items() if (by_host := _by_host(*pair))}
    names = {name for by_host in metrics.values() for name in by_host}
    hosts = {name: host.compare(*_all_metrics(metrics, name)) for name in sorted(names)}
    history = by_key(earlier if len(hosts) == 1 else ())
    adjusted, learnt_from = Adjusted({}, {}, [], []), 0
    for key, by_host in metrics.items():
        model = pairs[key][0][0][1]
        alike = (
            sampled(*result) for result in history.get(key, ()) if result[1].unit == model.unit
        )
        past = [result for result in alike if result]
        parts = [_equalise(*sides, hosts[name]) for name, sides in by_host.items()]
        before = [result for part in parts for result in part.before]
        after = [result for part in parts for result in part.after]
        terms = {name: fmean(part.terms[name] for part in parts) for name in parts[0].terms}
        assumed = _assumed(AT_EQUAL_STATE[model.drift], [*before, *after])
        if (allowed := learning.learnt(assumed, past)) != assumed:
            learnt_from = max(learnt_from, len(past))
        estimate = drifting.estimate("equal_state", before, after, allowed, "median")
        adjusted.estimates[key] = estimate._replace(
            errors=estimate.errors and estimate.errors.plus(terms),
            concerns=judge.inherited((part.concerns, 1 / len(parts)) for part in parts),
            unadjusted_ratio=_ratio_of_medians(*pairs[key]),
        )
        adjusted.samples[key] = before, after
    if learnt_from:
        adjusted.notes.append(f"The usual drift was learnt from {learnt_from} earlier runs.")
    for name, machine in hosts.items():
        adjusted.doubts.extend(_doubts(name, machine, len(hosts) > 1))
    return adjusted


def _assumed(least: Allowance, adjusted: Results) -> Allowance:
    quartiles = (percentiles(np.log(result.samples), 25, 75) for _, result in adjusted)
    scatter = fmean(high - low for low, high in quartiles) / _QUARTILE_RANGE
    return least._replace(run=math.hypot(least.run, least.per_scatter * scatter))


def _by_host(before: Results, after: Results) -> dict[str, _Sides]:
    """Is empty unless every run has readings, and every host is on both sides."""
    # Containers on one boot have different host names, and the same CPUs.
    one_boot = len({run.environment.get(facts.BOOT, run.id) for run, _ in (*before, *after)}) == 1
    by_host: dict[str, _Sides] = {}
    for side, results in enumerate((before, after)):
        for run, measurement in results:
            if measurement.drift not in AT_EQUAL_STATE or not (read := sampled(run, measurement)):
                return {}
            name = "" if one_boot else run.environment.get(facts.HOST, "")
            by_host.setdefault(name, ([], []))[side].append(read)
    return by_host if all(map(all, by_host.values())) else {}


def _all_metrics(metrics: Mapping[Key, Mapping[str, _Sides]], name: str) -> Iterator[list[Sampled]]:
    for side in (0, 1):
        yield [
            run for by_host in metrics.values() if name in by_host for run in by_host[name][side]
        ]


def _equalise(before: Sequence[Sampled], after: Sequence[Sampled], machine: Host) -> _Equalised:
    # Two shifts of the readings are part of the cost, so they are taken out before the fit.
    own_waiting, own_waiting_error = waiting.own_rise(before, after, machine.loads)
    lasting = {state.CLOCK: machine.lasting_clock_shift, state.WAITED: own_waiting}
    # The effect of a much higher load is not fitted. It gets a bound further down instead.
    if load.are_unequal(*machine.loads):
        lasting[state.LOAD] = _mean_load(after) - _mean_load(before)
    after = [run.without(lasting) for run in after]
    fit = dependence([*before, *after])
    sides = np.concatenate(fit.readings[: len(before)]), np.concatenate(fit.readings[len(before) :])
    old, new = (float(np.median(readings @ fit.slopes)) for readings in sides)
    results = [
        run.corrected(readings @ fit.slopes - (old + new) / 2)
        for run, readings in zip((*before, *after), fit.readings, strict=True)
    ]

    gap = sides[1].mean(axis=0) - sides[0].mean(axis=0)
    shifts = machine.doubtful_shifts.items()
    doubtful = sum(abs(fit.mean_slopes[name] * shift) for name, shift in shifts)
    # An interval reaches about two errors to each side, so an error of half the shift covers the
    # shift.
    per_adjustment = AT_EQUAL_STATE[before[0].measurement.drift].per_adjustment
    terms = {
        "fit of the adjustment": math.sqrt(gap @ fit.covariance @ gap),
        "size of the adjustment": per_adjustment * abs(float(gap @ fit.slopes)),
        "shift of the controls": doubtful / 2,
        "the work's own waiting": own_waiting_error,
    }

    slowdowns = []
    # Runs that each stayed in one state show no slope, so the wide control is also judged alone.
    wide = list(fit.mean_slopes).index(state.WIDE)
    for states in ([side @ fit.slopes for side in sides], [side[:, wide] for side in sides]):
        if direction := _apart(*states):
            slowdowns.append(direction * _MOST_BY_STATE)
    if load.are_unequal(*machine.loads) and allowance(before[0].measurement.drift).feels_load:
        slowdowns.append(load.most_slowdown(*machine.loads))
    concerns = [load.bound(slowdown, adjustment=new - old) for slowdown in slowdowns]
    return _Equalised(results[: len(before)], results[len(before) :], terms, concerns)


def _mean_load(side: Sequence[Sampled]) -> float:
    return float(np.concatenate([run.covariates.get(state.LOAD, [0.0]) for run in side]).mean())


def _apart(first: Array, second: Array) -> int:
    """Returns 1 if nearly all later states are slower than the earlier, -1 if faster, else 0."""
    (low, old, high), (later_low, new, later_high) = (
        percentiles(side, 10, 50, 90).tolist() for side in (first, second)
    )
    if abs(new - old) <= _NOTABLE_GAP:
        return 0
    return 1 if high < later_low else -1 if later_high < low else 0


def _ratio_of_medians(before: Results, after: Results) -> float:
    first, second = (
        fmean(math.log(estimates.value(measurement, "median")) for _, measurement in side)
        for side in (before, after)
    )
    return math.exp(second - first)


def _doubts(name: str, machine: Host, is_one_of_many: bool) -> Iterator[Doubt]:
    where = f" on {name}" if is_one_of_many else ""
    if load.are_unequal(*machine.loads):
        old, new = machine.loads
        yield Doubt(
            DoubtKind.UNEQUAL_CONDITIONS,
            f"The load was not equal{where}: on average, {old:.1f} other threads wanted each CPU "
            f"before, and {new:.1f} after. The intervals include all that this could explain. To "
            "narrow them, measure at an equal load.",
            name,
        )
    if abs(shift := machine.lasting_clock_shift) > _NOTABLE_LASTING_SHIFT:
        yield Doubt(
            DoubtKind.CONTROL_SHIFT,
            f"Plain arithmetic{where} takes {abs(math.expm1(shift)):.0%} "
            f"{'more' if shift > 0 else 'less'} time, even at its fastest. The costs include that, "
            "since microcode can change the CPU's clock. So can heat, or a move to another server.",
            name,
        )
    elif (shift := max(machine.doubtful_shifts.values(), key=abs, default=0.0)) and (
        abs(shift) > _NOTABLE_SHIFT
    ):
        yield Doubt(
            DoubtKind.CONTROL_SHIFT,
            f"A control loop{where} takes {abs(math.expm1(shift)):.0%} "
            f"{'more' if shift > 0 else 'less'} time, even at its fastest. That may be a patch or "
            "a neighbour, so the intervals cover both.",
            name,
        )
