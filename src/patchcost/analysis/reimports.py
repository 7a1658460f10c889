"""Counts each sample once, where a file was imported again after it had grown or been corrected."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from msgspec.structs import replace

from patchcost.model import facts
from patchcost.model.run import IMPORTED, Key, Run

_Values: TypeAlias = Counter[tuple[Key, float]]

# A run is set against this many of the larger ones of its host.
_MOST_CANDIDATES = 30
# Runs that only overlap must share this many values, and this share of those must differ from
# each other. Rounded figures are often equal by chance.
_LEAST_SHARED, _LEAST_DISTINCT_SHARE = 4, 0.8


def merged(runs: Sequence[Run]) -> list[Run]:
    """The runs in their order. An earlier version of a file's run becomes part of the later one."""
    imported = [run for run in runs if run.origin == IMPORTED]
    if len(imported) < 2:
        return list(runs)
    values = {run.id: _values(run) for run in imported}
    kept: dict[str, Run] = {}
    by_host: dict[str, list[str]] = {}
    for run in sorted(imported, key=lambda run: (-values[run.id].total(), -len(run.failed_tests))):
        larger = by_host.setdefault(run.environment.get(facts.HOST, ""), [])
        for other in larger[-_MOST_CANDIDATES:]:
            if _is_version_of(run, values[run.id], kept[other], values[other]):
                kept[other] = _joined(kept[other], run, values[run.id] - values[other])
                values[other] |= values[run.id]
                break
        else:
            kept[run.id] = run
            larger.append(run.id)
    return [kept.get(run.id, run) for run in runs if run.id in kept or run.origin != IMPORTED]


def _values(run: Run) -> _Values:
    return Counter(
        (measurement.key, sample)
        for measurement in run.measurements
        for sample in measurement.samples or (measurement.value,)
    )


def _is_version_of(run: Run, values: _Values, larger: Run, larger_values: _Values) -> bool:
    shared = values & larger_values
    if values == larger_values:  # A file may hold equal repeats, which are all real.
        return run.failed_tests != larger.failed_tests
    if shared == values:
        return shared.total() > 1
    is_telling = len(shared) >= max(_LEAST_SHARED, _LEAST_DISTINCT_SHARE * shared.total())
    return is_telling and 2 * shared.total() > values.total()


def _joined(run: Run, version: Run, only_in_version: _Values) -> Run:
    further: dict[Key, list[float]] = {}
    for key, sample in only_in_version.elements():
        further.setdefault(key, []).append(sample)
    own = {measurement.key for measurement in run.measurements}
    measurements = [
        replace(measurement, samples=(*measurement.samples, *further.get(measurement.key, ())))
        if measurement.samples
        else measurement
        for measurement in run.measurements
    ]
    measurements += [other for other in version.measurements if other.key not in own]
    failed = tuple(dict.fromkeys((*run.failed_tests, *version.failed_tests)))
    return replace(run, measurements=tuple(measurements), failed_tests=failed)
