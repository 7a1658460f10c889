"""Builds the rows and facts that formats share, so that their names and parameters agree."""

import math
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from patchcost.model import units
from patchcost.model.facts import TOOL
from patchcost.model.run import Better, Kind, Measurement, Moments, Parameters

OVERALL = "score"
REQUESTS = "req/s"
MEAN, MEDIAN, TAIL = "latency", "latency-p50", "latency-p99"
# Lower is better in these units. NAMD and GROMACS also give ns/day, which is a speed.
_COSTS = ("ns", "us", "µs", "ms", "s", "h/ns", "days/ns", "cycles/byte")
# Below this, a time in whole seconds is too rough to have a say in a headline.
_ROUGH_SECONDS = 60
# These folders hold several file systems.
_MOUNT_FOLDERS = ("mnt", "media", "run", "dev", "var", "net", "p")
Value = float | tuple[float, ...] | Moments


class Figure(NamedTuple):
    value: float
    unit: str


def figure(
    test: str, metric: str, parameters: Parameters, value: Value, unit: str, **fields: Any
) -> Measurement:
    """Builds a row of one value or several. `fields` are further fields of `Measurement`."""
    if isinstance(value, Moments):
        fields["moments"], value = value, ()
    samples = value if isinstance(value, tuple) else (value,)
    better: Better = "lower" if unit in _COSTS or units.is_expense(unit) else "higher"
    fields = {"kind": "synthetic", "better": better, "parameters": parameters} | fields
    return Measurement(test=test, metric=metric, unit=unit, samples=samples, **fields)


def plain(test: str, parameters: Parameters, value: float, better: Better) -> Measurement:
    """A row of which nothing more is known, not even its unit."""
    return figure(test, "value", parameters, value, "", better=better, kind="unknown")


def views(
    test: str,
    parameters: Parameters,
    figures: Iterable[tuple[str, Value, str]],
    kind: Kind = "application",
) -> tuple[Measurement, ...]:
    """Each figure is a metric, a value and a unit. All but the first are details."""
    return tuple(
        figure(test, metric, parameters, value, unit, kind=kind, detail=position > 0)
        for position, (metric, value, unit) in enumerate(figures)
    )


def score(
    suite: str, part: str, values: Iterable[float], kind: Kind, parameters: Parameters | None = None
) -> Measurement:
    """A suite's parts are details, since its overall score holds them already."""
    # These suites score a failure as 0. As NaN it is left out, with a warning.
    samples = tuple(value if value > 0 else math.nan for value in values)
    return figure(
        suite, part, parameters or {}, samples, "points", kind=kind, detail=part != OVERALL
    )


def served(
    test: str,
    parameters: Parameters,
    rate: float | None,
    unit: str,
    milliseconds: Mapping[str, float],
) -> tuple[Measurement, ...]:
    """For a server, the main figure is the rate, or the first latency if the rate is missing."""
    latencies = [(metric, value, "ms") for metric, value in milliseconds.items() if value]
    return views(
        test, parameters, latencies if rate is None else [("rate", rate, unit), *latencies]
    )


def of_disk(
    test: str, settings: Parameters, figures: Mapping[str, Figure]
) -> tuple[Measurement, ...]:
    """In `settings`, the block is in bytes and the depth is for each thread."""
    main = "bandwidth" if test.startswith("sequential") or "iops" not in figures else "iops"
    metrics = sorted(figures, key=lambda metric: metric != main)
    return views(test, settings, ((metric, *figures[metric]) for metric in metrics), "synthetic")


def wall_time(
    test: str, parameters: Parameters, began: datetime | None, ended: datetime | None
) -> list[Measurement]:
    """The row for the time between two dates, which are in whole seconds."""
    seconds = (ended - began).total_seconds() if began and ended else 0
    row = figure(test, "time", parameters, seconds, "s", detail=seconds < _ROUGH_SECONDS)
    return [row] if seconds > 0 else []


def summary(mean: float, deviation: float, count: int, *, divided_by_count: bool) -> Value:
    """The value of `figure` for a tool's summary of its iterations."""
    if count < 2:
        return mean
    correction = math.sqrt(count / (count - 1)) if divided_by_count else 1.0
    return Moments(mean, deviation * correction, count)


def size(number: float, prefix: str, step: int = 1024) -> int:
    """The bytes of a size whose prefix is K, M, G or empty."""
    return round(number * math.pow(step, " KMG".index(prefix.upper() or " ")))


def known(**values: Any) -> dict[str, Any]:
    """Leaves out the values that the file did not state."""
    return {name: value for name, value in values.items() if value}


def facts(tool: str, version: str, **others: str) -> dict[str, str]:
    return known(**others, **{f"{TOOL}{tool}": version})


def file_system(path: str) -> str:
    """A path's top folder. What lies below it is often named after the job."""
    folders = path.split("/")[1:] if path.startswith("/") else []
    depth = 2 if folders and folders[0] in _MOUNT_FOLDERS else 1
    return "".join(f"/{name}" for name in folders[:depth])
