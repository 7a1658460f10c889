"""Builds the run of a measurement, whether it was taken here or by a script elsewhere."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from patchcost.errors import PatchcostError
from patchcost.measure import naming
from patchcost.measure.profiling import size
from patchcost.model import facts
from patchcost.model.cpu_time import CpuTime
from patchcost.model.doubts import Doubt, DoubtKind, texts
from patchcost.model.masking import masked_run
from patchcost.model.run import FORMAT, Measurement, Run, new_id, with_doubts

_ON_BATTERY = (
    "This machine is on battery, where it slows down to save power. Plug it in and measure again."
)
UNDER_QEMU = (
    "Emulated timings: the CPU is QEMU without KVM, so they say nothing of what real hardware "
    "would pay."
)
_UNDER_EMULATOR = "Emulated timings: under {}, they say nothing of what a native system would pay."


def handicaps(environment: Mapping[str, str]) -> Iterator[Doubt]:
    """Yields the doubts that follow from a machine's facts alone."""
    if environment.get("power") == "battery":
        yield Doubt(DoubtKind.BATTERY, _ON_BATTERY)
    if emulator := environment.get(facts.EMULATED):
        text = UNDER_QEMU if emulator == "QEMU" else _UNDER_EMULATOR.format(emulator)
        yield Doubt(DoubtKind.EMULATED, text)


def build(
    label: str,
    origin: str,
    environment: dict[str, str],
    measurements: Sequence[Measurement],
    *,
    began: datetime,
    seconds: float,
    disturbances: Iterable[Doubt],
    doubts: Iterable[Doubt],
    run_id: str = "",
    cpu_times: Sequence[CpuTime] = (),
    name: str = "",
) -> Run:
    """Makes a run. `disturbances` concern the machine's load, and `doubts` its workloads."""
    is_timed = any(measurement.kind != "control" for measurement in measurements)
    if not is_timed and not any(record.role == "observed" for record in cpu_times):
        raise PatchcostError(" ".join(["Nothing could be measured.", *texts(doubts)]))
    run = Run(
        format=FORMAT,
        id=run_id or new_id(),
        label=label,
        time=began,
        origin=origin,
        environment=environment,
        measurements=tuple(measurements),
        seconds=round(seconds, 1),
        cpu_times=size.fitted(cpu_times),
    )
    # A host that serves its users is busy by nature, and that disturbs only timings.
    disturbances = disturbances if is_timed else ()
    run = with_doubts(run, [*disturbances, *handicaps(environment), *doubts])
    return masked_run(naming.named(run, name) if name else run)
