"""Reads `--metric NAME=PATTERN`, which takes a figure from the output of a user's command."""

from patchcost.errors import PatchcostError
from patchcost.importers.hints import parse_metric
from patchcost.model.run import Better
from patchcost.workloads.custom.definition import Metric

_TAKEN = ("time", "user-time", "system-time", "peak-memory", "start-up")


def parse(text: str, better: Better | None) -> tuple[str, Metric]:
    """`better` settles a direction that neither the name nor the unit gives."""
    from patchcost.importers.table import direction  # The reader of tables is slow to load.

    name, unit, pattern = parse_metric(text)
    name = name or "value"
    if not (way := direction.implied("", name, unit) or better):
        raise PatchcostError(
            f"Is higher or lower better for --metric {text}? Add --better higher or --better lower."
        )
    name = f"reported-{name}" if name in _TAKEN else name
    return name, Metric(pattern=pattern, unit=unit, better=way, pick="last")
