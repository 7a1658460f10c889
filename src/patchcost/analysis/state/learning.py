"""Learns a metric's allowances from how it varied among a host's own earlier runs."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from patchcost.analysis import allowances, estimates
from patchcost.analysis.allowances import Allowance
from patchcost.analysis.state.samples import Sampled, dependence
from patchcost.model import facts

LEAST_RUNS = 5
# The assumed allowance counts as this many steps from one run to the next.
_PRIOR_STEPS = 6
# A step of more deviations than this is a real change that no recorded fact shows.
_MOST_DEVIATIONS = 3.0
# However steady a host has been, its allowance keeps this share of the assumed one.
_LEAST_SHARE = 0.4


def learnt(assumed: Allowance, earlier: Sequence[Sampled]) -> Allowance:
    """Learns a host's usual drift from its `earlier` runs, which come oldest first.

    Only runs that are neighbours in time, and have the same facts, are compared.
    """
    if len(earlier) < LEAST_RUNS:
        return assumed
    fit = dependence(earlier)
    centre = fit.readings[0].mean(axis=0)
    results = [
        sampled.corrected((readings - centre) @ fit.slopes)
        for sampled, readings in zip(earlier, fit.readings, strict=True)
    ]
    # For each step: half its square, the part of that which the runs' own scatter explains, and the
    # factor by which their lengths scale the allowance's variance.
    same_boot: list[tuple[float, float, float]] = []
    new_boot: list[tuple[float, float, float]] = []
    for step in pairwise(results):
        (old_run, old), (new_run, new) = step
        if facts.changes(old_run.environment, new_run.environment):
            continue
        square = math.log(estimates.value(new, "median") / estimates.value(old, "median")) ** 2 / 2
        seen = fmean(estimates.scatter(measurement, "median") for _, measurement in step)
        growth = fmean(allowances.growth(run.seconds) ** 2 for run, _ in step)
        rebooted = old_run.environment.get(facts.BOOT) != new_run.environment.get(facts.BOOT)
        (new_boot if rebooted else same_boot).append((square, seen, growth))
    run = _deviation(assumed.run, same_boot)
    boots = [(square, seen + growth * run**2, 1.0) for square, seen, growth in new_boot]
    return assumed._replace(run=run, boot=_deviation(assumed.boot, boots))


def _deviation(assumed: float, steps: Sequence[tuple[float, float, float]]) -> float:
    """Blends the assumed deviation with the variance that the steps leave unexplained."""
    variance = assumed**2
    for _ in range(3):  # Each pass moves the limit of a step to suit the variance found so far.
        excess = sum(
            (min(square, _MOST_DEVIATIONS**2 * (explained + growth * variance)) - explained)
            / growth
            for square, explained, growth in steps
        )
        variance = (_PRIOR_STEPS * assumed**2 + max(excess, 0.0)) / (_PRIOR_STEPS + len(steps))
    return max(math.sqrt(variance), _LEAST_SHARE * assumed)
