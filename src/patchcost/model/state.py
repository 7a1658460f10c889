"""The readings of the machine's state that a measurement keeps beside its samples.

Each reading is stored as one text of numbers, one for each sample. A run has thousands of them, and
as text they take little memory until a comparison needs them.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import TypeAlias

import msgspec

from patchcost.model.run import Measurement

State: TypeAlias = dict[str, str]

# The times of three control loops, in ns. The first follows the CPU's clock, the second also a busy
# sibling thread, and the third a crowded cache.
CLOCK, WIDE, CACHE = "clock", "wide", "cache"
CONTROLS = (CLOCK, WIDE, CACHE)
# Other runnable threads for each CPU, while the sample's own work was not running.
LOAD = "load"
# The shares of a command's time that it waited for a CPU, and that the hypervisor took.
WAITED, STOLEN = "waited", "stolen"

# In the order of the native core's report.
READINGS = (*CONTROLS, LOAD, WAITED, STOLEN)
_SHARE_DECIMALS = 3
# As JSON, numbers are read several times as fast as by `float`.
_NUMBERS = msgspec.json.Decoder(list[float])


def of_sample(figures: Sequence[float]) -> State:
    """The state of one sample. The core gives a negative figure for what it could not read."""
    return {
        name: f"{round(figure, None if name in CONTROLS else _SHARE_DECIMALS):g}"
        for name, figure in zip(READINGS, figures, strict=False)
        if figure >= 0
    }


def joined(states: Sequence[Mapping[str, str]]) -> State:
    """The readings that every one of these samples has."""
    names = [name for name in READINGS if all(name in state for state in states)]
    return {name: " ".join(state[name] for state in states) for name in names}


def reading(measurement: Measurement, name: str) -> list[float]:
    """One number for each sample, or none at all if the reading is absent or damaged."""
    if not (text := measurement.machine_state.get(name)):
        return []
    try:
        numbers = _NUMBERS.decode(f"[{text.replace(' ', ',')}]")
    except msgspec.DecodeError:
        return []
    least = 1 if name in CONTROLS else 0
    is_whole = len(numbers) == len(measurement.samples) and math.isfinite(sum(numbers))
    return numbers if is_whole and min(numbers, default=0) >= least else []


def mean_load(measurements: Iterable[Measurement]) -> float | None:
    """The other runnable threads for each CPU over these samples, or None if none were read."""
    loads = [load for measurement in measurements for load in reading(measurement, LOAD)]
    return fmean(loads) if loads else None
