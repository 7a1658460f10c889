"""Takes rounds of a live service. Each one is only a profile, and nothing is timed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from patchcost.core import process, protocol
from patchcost.errors import PatchcostError
from patchcost.measure.profiling import records
from patchcost.measure.profiling.rounds import SYMBOLS
from patchcost.measure.samplers.sampler import Bench, Sampler
from patchcost.model.run import Measurement
from patchcost.model.variant import Variant
from patchcost.workloads.service import ObservedWorkload, Service


@contextmanager
def sampler(workload: ObservedWorkload, _variant: Variant, bench: Bench) -> Iterator[Sampler]:
    def sample(_round: int) -> list[Measurement]:
        options = {**bench.profile_options, "round_ns": round(workload.round_seconds * 1e9)}
        process.call("observe", options, bench.scratch)
        return []

    yield sample


def look_at(service: Service, scratch: Path) -> protocol.Usage:
    """Raises unless the service is running."""
    lines = process.call(
        "observe", {**service.core_options, "round_ns": 0, "symbols": scratch / SYMBOLS}, scratch
    )
    if isinstance(lines[0], protocol.Failure | protocol.Unavailable):
        raise PatchcostError(f"Cannot observe {service.name}: {lines[0].message}.")
    [taken] = records.rounds(lines)
    records.check_running(service, taken, is_first=True)
    return taken.usage["server"]
