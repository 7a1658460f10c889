"""The errors of runs that were made at different times, between which the machine has drifted.

The methods `separate` and `equal_state` share them. stats/drift.py has the mathematics.
"""

import math
from statistics import fmean

from patchcost.analysis import allowances
from patchcost.analysis.estimates import Errors, Estimate, Results, scatter, value
from patchcost.model import facts
from patchcost.model.comparison import Method
from patchcost.model.run import Measurement, Run, Summary
from patchcost.stats import drift, halves
from patchcost.stats.effect import combined_degrees

# More runs on the same boots shrink only these two terms.
SCATTER, RUN_DRIFT = "scatter within runs", "drift between runs"
_TERMS = (SCATTER, RUN_DRIFT, "drift between boots", "differences between hosts")


def estimate(
    method: Method,
    before: Results,
    after: Results,
    allowance: allowances.Allowance,
    summary: Summary,
) -> Estimate:
    values = [[value(measurement, summary) for _, measurement in side] for side in (before, after)]
    if min(map(min, values)) <= 0:
        return Estimate(method, fmean(values[0]), fmean(values[1]), summary)

    def observed(side: Results) -> list[drift.Observation]:
        rounds = sum(len(measurement.samples) for _, measurement in side)
        unseen = allowance.unseen if rounds < allowances.ENOUGH_ROUNDS else 0.0
        return [observe(*result, unseen) for result in side]

    def observe(run: Run, measurement: Measurement, unseen: float) -> drift.Observation:
        allowed = allowances.between_runs(allowance, run.seconds) ** 2
        seen = max(scatter(measurement, summary), unseen**2)
        # The run's degrees of freedom are doubled, since the other side estimates the scatter too.
        seen_degrees = 2 * max(1, min(halves.PARTS, len(measurement.samples)) - 1)
        return drift.Observation(
            host=run.environment.get(facts.HOST, ""),
            boot=run.environment.get(facts.BOOT, run.id),
            value=math.log(value(measurement, summary)),
            variance=allowed,
            degrees=combined_degrees((allowed, drift.PRIOR_DEGREES), (seen, seen_degrees)),
            scatter=seen,
        )

    fit = drift.compare(observed(before), observed(after), allowance.boot, allowance.host)
    first, second = (
        side[0] if len(side) == 1 else math.exp(mean)
        for side, mean in zip(values, (fit.before, fit.after), strict=True)
    )
    return Estimate(method, first, second, summary, errors(fit))


def errors(fit: drift.Drifted) -> Errors:
    terms = dict(zip(_TERMS, map(math.sqrt, fit.variances), strict=True))
    return Errors(terms, fit.effect.degrees, fit.level, fit.before_share)
