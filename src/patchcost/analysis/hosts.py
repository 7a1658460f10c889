"""Dividing the sides of a comparison among the hosts that they were measured on."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from patchcost.errors import PatchcostError
from patchcost.model.comparison import StageRuns
from patchcost.model.facts import HOST
from patchcost.model.run import Measurement, Run


def split(sides: Sequence[StageRuns]) -> dict[str, list[StageRuns]]:
    sides_by_host: dict[str, list[StageRuns]] = {}
    for side in sides:
        runs_by_host: dict[str, list[Run]] = {}
        for run in side.runs:
            for host, part in _parts(run, side.label):
                runs_by_host.setdefault(host, []).append(part)
        for host, runs in runs_by_host.items():
            sides_by_host.setdefault(host, []).append(StageRuns(side.label, runs))
    return sides_by_host


def _parts(run: Run, label: str) -> Iterator[tuple[str, Run]]:
    """Splits a run by host. A table can hold several, in a column that became a parameter."""
    parts: dict[str, list[Measurement]] = {}
    for measurement in run.measurements:
        parameters = measurement.parameters.items()
        rest = {name: value for name, value in parameters if name.lower() != HOST}
        named = [value for name, value in parameters if name not in rest]
        host = str(named[0]) if named else run.environment.get(HOST)
        if not host:
            raise PatchcostError(
                f"{label} does not say which host it was measured on, so --by host cannot place "
                "it. A table needs a column named host."
            )
        parts.setdefault(host, []).append(replace(measurement, parameters=rest))
    if not parts and (run.failed_tests or run.cpu_times) and HOST in run.environment:
        parts[run.environment[HOST]] = []
    for host, measurements in parts.items():
        environment = run.environment | {HOST: host}
        yield host, replace(run, measurements=tuple(measurements), environment=environment)
