"""Series with Prometheus's labels, from its JSON or from the legends of a dashboard."""

import re
from collections.abc import Mapping
from pathlib import PurePath

import numpy as np

from patchcost.monitoring.formats import is_busy
from patchcost.monitoring.recording import (
    UNNAMED,
    Host,
    Quantity,
    Recording,
    Series,
    is_counter,
    rates,
)
from patchcost.monitoring.usage import usual_step

NAME = "__name__"
HOST_LABELS = ("instance", "host", "hostname", "node", "nodename")
# node_exporter's user and nice include guests. The other modes are no work of the CPU.
MODES: dict[str, Quantity] = {
    **dict.fromkeys(("user", "nice"), "user"),
    **dict.fromkeys(("system", "irq", "softirq"), "kernel"),
}
COUNTER_ENDINGS = ("_total", "_count", "_sum")
_CPU_COUNTERS = ("node_cpu_seconds_total", "node_cpu")
# The kernel derives the time of the boot from the clock, so it moves a little when that is set.
_BOOT_JITTER = 30
# A query shows a series for up to so many seconds after its last sample.
_LINGERING = 900


def without_port(instance: str) -> str:
    """Each exporter of a host has its own port."""
    return re.sub(r"^(\[.*\]|[^:]*):\d+$", r"\1", instance)


def add(recording: Recording, source: str, labels: Mapping[str, str], series: Series) -> None:
    """A query's result has no name, so it takes that of its file: requests.json or cpu.json."""
    host = next((without_port(labels[key]) for key in HOST_LABELS if key in labels), UNNAMED)
    name = labels.get(NAME) or PurePath(source).stem
    part = repr(sorted(labels.items()))
    if "release" in labels and labels.get(NAME, "node_uname_info") == "node_uname_info":
        note_release(recording.host(host), labels["release"], series)
    elif name == "node_boot_time_seconds":
        note_boots(recording.host(host), series)
    elif recording.counts_work(name):
        is_total = name.endswith(COUNTER_ENDINGS) and NAME in labels
        recording.add(source, host, "work", as_rates(series, is_total), part)
    elif "mode" in labels and "guest" not in name:
        if quantity := MODES.get(labels["mode"]):
            is_total = labels.get(NAME) in _CPU_COUNTERS
            recording.add(source, host, quantity, as_rates(series, is_total), part)
            recording.host(host).units.add("CPUs" if is_total else "")
    elif is_busy(name):
        recording.add(source, host, "busy", as_rates(series), part)
        recording.host(host).units.add("")


def as_rates(series: Series, is_total: bool = False) -> Series:
    return rates(series) if is_total or is_counter(series.values) else series


def note_release(host: Host, release: str, series: Series) -> None:
    """Notes both ends of each unbroken stretch, since a host may go back to an earlier kernel."""
    times = series.times[np.isfinite(series.values)]
    step = usual_step(times)
    for stretch in np.split(times, np.flatnonzero(np.diff(times) > 1.5 * step) + 1):
        if len(stretch):
            last = max(stretch[0], stretch[-1] - step - _LINGERING)
            host.kernels.update({float(stretch[0]): release, float(last): release})


def note_boots(host: Host, series: Series) -> None:
    boots = np.unique(series.values[(series.values > 0) & (series.values <= series.times)])
    host.restarts.update(map(float, boots[np.diff(boots, prepend=-np.inf) > _BOOT_JITTER]))
