"""The JSON that scripts read. Keys may be added, and none changes its meaning (docs/json.md)."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from patchcost.analysis import index
from patchcost.mitigations import exposures
from patchcost.model import history
from patchcost.model.comparison import GapRow, Row, row_name
from patchcost.model.run import Measurement, Run
from patchcost.model.status import Vulnerability

SCHEMA = 1
# These fields are internal. Thinned samples would be most of the file, and `show` has them all.
UNPRINTED = frozenset(
    {
        "thinned_samples",
        "warning_topics",
        "doubts",
        "doubt_reach",
        "server_only",
        "machine_state",
        "failed_tests",
        "arguments",
        "reading",
    }
)
# The records that get the key `name`, as reports and the gate call them.
NAMED: dict[type, Callable[[Any], str]] = {
    Row: row_name,
    GapRow: row_name,
    history.Subject: history.name,
}


class ShownMeasurement(Measurement, frozen=True, kw_only=True):
    value: float


class ShownRun(Run, frozen=True, kw_only=True):
    measurements: tuple[ShownMeasurement, ...]


class Runs(msgspec.Struct, frozen=True):
    runs: tuple[ShownRun, ...]


def render(result: object) -> str:
    """Writes a record or a dictionary as one top-level object, with every key present."""
    printed = {key: member for key, member in _plain(result).items() if key not in UNPRINTED}
    document = {"schema": SCHEMA, **printed}
    document.setdefault("warnings", [])
    return msgspec.json.format(msgspec.json.encode(document), indent=2).decode()


def runs(stored: Sequence[Run]) -> Runs:
    """Adds each measurement's value, and each run's indexes, to the stored runs."""
    return Runs(tuple(map(_shown, stored)))


def _shown(run: Run) -> ShownRun:
    measurements = (*run.measurements, *index.of_run(run))
    valued = tuple(ShownMeasurement(**asdict(entry), value=entry.value) for entry in measurements)
    return ShownRun(**asdict(replace(run, measurements=valued)))


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    if not isinstance(value, msgspec.Struct):
        return value
    names = [("name", name(value)) for kind, name in NAMED.items() if isinstance(value, kind)]
    fields = asdict(value) | dict(names)
    if isinstance(value, Vulnerability):
        fields["cves"] = exposures.cves(value)
    return {key: _plain(member) for key, member in fields.items() if key not in UNPRINTED}
