"""What the columns of sysstat's tools and of vmstat mean."""

from collections.abc import Sequence

import numpy as np

from patchcost.errors import PatchcostError
from patchcost.monitoring.recording import WHOLE, Quantity, Recording, Series
from patchcost.monitoring.usage import Numbers

# By sar(1), %user includes guests and %system includes interrupts. %usr and %sys do not, and come
# with columns for those. Waiting for disks and stolen time are no work of the CPU.
CPU_MODES: dict[str, Quantity] = {
    **dict.fromkeys(("user", "usr", "nice", "guest", "gnice"), "user"),
    **dict.fromkeys(("system", "sys", "irq", "soft"), "kernel"),
}
SYSSTAT_ROUNDING = 0.01
# These columns say which device a row is about.
DEVICES = frozenset({"CPU", "IFACE", "DEV", "INTR", "TTY", "FILESYSTEM", "MOUNTPOINT"})


def cpu_columns(header: Sequence[str]) -> dict[int, Quantity]:
    """The positions of the CPU's modes. Other tables of sar have none."""
    if "%idle" not in header:
        return {}
    modes = {place: CPU_MODES.get(name.removeprefix("%")) for place, name in enumerate(header)}
    return {place: mode for place, mode in modes.items() if mode}


def work_column(recording: Recording, header: Sequence[str]) -> int | None:
    """The position of the column that --per names, alone or with a device, as in eth0:rxpck/s."""
    rates = [(place, name) for place, name in enumerate(header) if name[-2:] in ("/s", "ps")]
    places = [place for place, name in rates if counts_work(recording, name)]
    return places[0] if places else None


def counts_work(recording: Recording, column: str) -> bool:
    device = chosen_device(recording)
    return recording.counts_work(f"{device}:{column}" if device else column)


def chosen_device(recording: Recording) -> str:
    return (recording.per or "").rpartition(":")[0]


def part_of(device: str) -> str:
    return WHOLE if device in ("all", "sum", "-1") else device


def summed(modes: Sequence[tuple[Quantity, Numbers]]) -> list[tuple[Quantity, Numbers]]:
    """User time and kernel time, each the sum of its modes."""
    totals: dict[Quantity, Numbers] = {}
    for quantity, values in modes:
        totals[quantity] = totals.get(quantity, 0) + values.astype(np.float32)
    return list(totals.items())


def add_percentages(
    recording: Recording,
    source: str,
    host: str,
    times: Numbers,
    modes: Sequence[tuple[Quantity, Numbers]],
    rounding: float = SYSSTAT_ROUNDING,
) -> None:
    for quantity, values in summed(modes):
        recording.add(source, host, quantity, Series(times, values))
    recording.host(host).units.add("%")
    recording.host(host).rounding = max(recording.host(host).rounding, rounding)


def add_work(
    recording: Recording, source: str, host: str, series: Series, devices: Sequence[str] | None
) -> None:
    """The rows of all devices are summed, unless --per names one."""
    chosen = chosen_device(recording)
    names = np.array(devices) if devices else np.full(len(series.times), WHOLE)
    for device in map(str, np.unique(names)):
        if chosen in ("", device):
            rows = names == device
            own = Series(series.times[rows], series.values[rows])
            recording.add(source, host, "work", own, part_of(device))


def numbers(cells: Sequence[str], source: str) -> Numbers:
    """These tools never group thousands, so a comma is their locale's decimal mark."""
    try:
        return np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        values = np.empty(len(cells))
    for place, cell in enumerate(cells):
        try:
            values[place] = float(cell.replace(",", ".").removesuffix("%"))
        except ValueError:
            raise PatchcostError(
                f"{source}: {cell[:40]!r} is no number. Give the tool's output as it printed it, "
                "and without --human."
            ) from None
    return values
