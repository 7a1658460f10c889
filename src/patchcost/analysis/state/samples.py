"""A measurement's samples beside the machine's readings, and how the first depend on the second."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from patchcost.model import state
from patchcost.model.run import Measurement, Run
from patchcost.stats import covariates
from patchcost.stats.covariates import Array

# How much the log of a time rises with each covariate, and the deviation of that, before any sample
# is seen. They are the middle and the spread of the slopes of the system and apps suites.
_PRIORS = {
    state.CLOCK: (1.0, 0.3),
    state.WIDE: (0.4, 0.25),
    state.CACHE: (0.1, 0.12),
    state.LOAD: (0.0, 0.3),
    state.WAITED: (1.0, 0.2),
    state.STOLEN: (0.7, 0.4),
}
# Going from an idle sibling thread to a busy one costs much, and a busier one little more. So the
# line for the wide control may bend at these percentiles.
_BENDS, _PRIOR_OF_A_BEND = (15, 40, 70), (0.0, 0.3)
# A user's program may spend its time waiting for a device or another machine.
_MAY_WAIT = ("application", "latency")
_PRIORS_OF_ANY_PROGRAM = {state.CLOCK: (0.8, 0.45), state.WIDE: (0.35, 0.3)}
# A control beyond this percentile was interrupted, and says little about its sample.
_CLIP_PERCENTILE = 97
_MOST_WAITED = 0.9
# Work that waits this much even in its best rounds waits for its own parts, which a patch can slow.
_OWN_WAITING = 0.03


class Sampled(NamedTuple):
    run: Run
    measurement: Measurement
    # The logs of the samples, negated for a rate so that more is always slower.
    log_times: Array
    # Each reading, on the scale where it adds to the log of a time.
    covariates: dict[str, Array]

    def without(self, shifts: Mapping[str, float]) -> "Sampled":
        """Takes these shifts out of the readings, so that their effect stays in the cost."""
        shifted = {name: values - shifts.get(name, 0.0) for name, values in self.covariates.items()}
        return self._replace(covariates=shifted)

    def corrected(self, slowness: Array) -> tuple[Run, Measurement]:
        """The result as it would have been had the machine been this much less slow."""
        sign = 1 if self.measurement.better == "lower" else -1
        samples = np.exp(sign * (self.log_times - slowness))
        return self.run, replace(self.measurement, samples=tuple(samples.tolist()))


class Dependence(NamedTuple):
    # For each reading, the mean slope over the samples.
    mean_slopes: dict[str, float]
    slopes: Array
    covariance: Array
    # For each run, a row of covariates for each sample.
    readings: list[Array]


def sampled(run: Run, measurement: Measurement) -> Sampled | None:
    """Returns None for a measurement without the controls' readings, which cannot be adjusted."""
    readings = {
        name: np.array(numbers)
        for name in state.READINGS
        if (numbers := state.reading(measurement, name))
    }
    if not readings.keys() >= set(state.CONTROLS) or min(measurement.samples) <= 0:
        return None
    sign = 1 if measurement.better == "lower" else -1
    scaled = {name: _covariate(name, readings) for name in readings}
    return Sampled(run, measurement, sign * np.log(measurement.samples), scaled)


def _covariate(name: str, readings: dict[str, Array]) -> Array:
    if name == state.CLOCK:
        return np.log(readings[name])
    if name in state.CONTROLS:
        # A ratio to the clock's control does not move when only the clock speed changes.
        return np.log(readings[name] / readings[state.CLOCK])
    if name == state.WAITED:
        return -np.log1p(-np.minimum(readings[name], _MOST_WAITED))
    return np.log1p(readings[name])


def dependence(runs: Sequence[Sampled]) -> Dependence:
    """Fits one metric's slopes on one host, from the variation inside each of these runs."""
    columns = {
        name: np.concatenate([run.covariates[name] for run in runs])
        for name in state.READINGS
        if all(name in run.covariates for run in runs)
    }
    if state.WAITED in columns and percentiles(columns[state.WAITED], 10)[0] > _OWN_WAITING:
        del columns[state.WAITED]
    for name in state.CONTROLS:
        columns[name] = np.minimum(columns[name], percentiles(columns[name], _CLIP_PERCENTILE))
    edges = np.cumsum([len(run.log_times) for run in runs])[:-1]
    bends = np.maximum(columns[state.WIDE][:, None] - percentiles(columns[state.WIDE], *_BENDS), 0)
    readings = np.column_stack([*columns.values(), bends])
    known = _PRIORS | (_PRIORS_OF_ANY_PROGRAM if runs[0].measurement.drift in _MAY_WAIT else {})
    priors = np.array([*(known[name] for name in columns), *[_PRIOR_OF_A_BEND] * len(_BENDS)]).T
    fit = covariates.fit([run.log_times for run in runs], readings, *priors)
    mean_slopes = dict(zip(columns, fit.slopes.tolist(), strict=False))
    mean_slopes[state.WIDE] += float((bends > 0).mean(axis=0) @ fit.slopes[len(columns) :])
    return Dependence(mean_slopes, fit.slopes, fit.covariance, np.split(readings, edges))


def percentiles(values: Array, *percents: float) -> Array:
    """Gives what np.percentile gives, in a tenth of its time for a short array."""
    return np.interp(percents, _ranks(len(values)), np.sort(values))


@lru_cache(maxsize=64)
def _ranks(count: int) -> Array:
    return np.linspace(0, 100, count, dtype=np.float64)
