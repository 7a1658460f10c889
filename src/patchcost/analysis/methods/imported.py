"""The method `imported`: how far other tools' results drift is unknown, so they need repeats."""

import math
from statistics import fmean, geometric_mean, variance

from patchcost.analysis.estimates import Errors, Estimate, Results, moments, pooled
from patchcost.model import facts
from patchcost.stats import welch

# An error below this comes from floating-point rounding, and means that the values show no spread.
_ROUNDING = 1e-12


def estimate(before: Results, after: Results) -> Estimate:
    return _by_host(before, after) or _by_welch(before, after)


def _by_host(before: Results, after: Results) -> Estimate | None:
    """A paired t-test, where both sides have the same hosts. Each host's own speed cancels."""
    sides: tuple[dict[str, list[welch.Sample]], ...] = ({}, {})
    for hosts, results in zip(sides, (before, after), strict=True):
        for run, measurement in results:
            hosts.setdefault(run.environment.get(facts.HOST, ""), []).append(moments(measurement))
    if sides[0].keys() != sides[1].keys() or len(sides[0]) < 2 or "" in sides[0]:
        return None
    first, second = ([welch.pool(side[host]) for host in sides[0]] for side in sides)
    if min(sample.mean for sample in (*first, *second)) <= 0:
        return None
    means = [geometric_mean(sample.mean for sample in side) for side in (first, second)]
    logs = [math.log(new.mean / old.mean) for old, new in zip(first, second, strict=True)]
    # A few hosts can agree by chance more closely than their own samples allow.
    within = sum(map(_relative_variance, (*first, *second))) / len(logs)
    terms = {
        "scatter within hosts": math.sqrt(within / len(logs)),
        "differences between hosts": math.sqrt(max(variance(logs) - within, 0.0) / len(logs)),
    }
    errors = Errors(terms, len(logs) - 1, "host")
    values = Estimate("imported", means[0], means[1])
    return values._replace(errors=errors) if errors.total > _ROUNDING else values


def _by_welch(before: Results, after: Results) -> Estimate:
    """Welch's test with Fieller's interval, on the outermost level that both sides repeat."""
    for level in ("host", "boot", "run"):
        sides = [_means_by(level, side) for side in (before, after)]
        if min(map(len, sides)) > 1:
            first, second = map(welch.describe, sides)
            break
    else:
        level = "sample"
        first, second = pooled(before), pooled(after)
    values = Estimate("imported", first.mean, second.mean)
    # Equal values on both sides were rounded or copied, so their true spread is unknown.
    spreadless = first.deviation == second.deviation == 0
    if min(first.size, second.size) < 2 or min(first.mean, second.mean) <= 0 or spreadless:
        return values
    test = welch.welch(first, second)
    old, new = _relative_variance(first), _relative_variance(second)
    terms = {"scatter before": math.sqrt(old), "scatter after": math.sqrt(new)}
    errors = Errors(terms, test.effect.degrees, level, old / (old + new) if old + new else 0.5)
    return values._replace(errors=errors, exact=(test.ratio_interval, test.p))


def _relative_variance(sample: welch.Sample) -> float:
    """The variance of the log of the sample's mean."""
    return (sample.deviation / sample.mean) ** 2 / sample.size


def _means_by(level: str, results: Results) -> list[float]:
    groups: dict[str, list[float]] = {}
    for run, measurement in results:
        name = run.id if level == "run" else run.environment.get(level, "")
        groups.setdefault(name, []).append(measurement.value)
    return [fmean(values) for values in groups.values()]
