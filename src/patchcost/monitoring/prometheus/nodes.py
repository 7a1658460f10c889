"""The queries for node_exporter: first each host's kernels and boots, and then its CPU use."""

import math
import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from patchcost.errors import PatchcostError
from patchcost.monitoring.prometheus.server import Server
from patchcost.monitoring.readers import labelled
from patchcost.monitoring.recording import UNNAMED, Quantity, Recording, Series
from patchcost.monitoring.usage import DAY, HOUR, usual_step

_LOOKING_BACK = 366 * DAY
# Prometheus itself looks back five minutes for a sample, which is too little for a thinned series.
_KERNELS = "max by (instance, nodename, release) (last_over_time(node_uname_info[{window}s]))"
_BOOTS = "max by (instance) (last_over_time(node_boot_time_seconds[{window}s]))"
_CPU_COUNTS = (
    "count by (instance) (count by (instance, cpu) "
    '(last_over_time(node_cpu_seconds_total{{mode="idle"}}[{window}s])))'
)
# A host that two jobs scrape has each series twice.
_CPU = (
    "sum by (instance) (max by (instance, cpu, mode) "
    '(rate(node_cpu_seconds_total{{mode=~"{modes}"}}[{window}s])))'
)
_LONGEST_WINDOW = 900
_SELECTOR = re.compile(r"([A-Za-z_:][\w:]*)(\{[^{}]*\})?")
_USUAL_STEP = 600
# A shorter history is asked for in finer steps, so that it has about this many.
_WANTED_STEPS = 500
# rate() needs two samples in its window, and a scrape may be late.
_SCRAPES_PER_STEP = 3


class Nodes:
    """Making one finds the hosts, with their kernels and restarts, in the year up to `now`."""

    def __init__(self, server: Server, per: str | None, now: float) -> None:
        self.recording = Recording(per)
        self._server = server
        self._now = int(now)
        times = range(self._now - _LOOKING_BACK, self._now + 1, HOUR)
        kernels = self._sightings(_KERNELS, times)
        if not kernels:
            raise PatchcostError(
                f"{server.name} has no series node_uname_info in the last year, so it does not "
                "scrape node_exporter. Export the CPU use as JSON or CSV, and name those files."
            )
        self._first = min(int(series.times[0]) for _, series in kernels) - HOUR
        last = max(int(series.times[-1]) for _, series in kernels)
        scraped = server.instant(f"node_uname_info[{HOUR}s]", last, self.recording)
        samples = [series.times for _, series in scraped]
        if self._first >= last - HOUR and samples:
            self._first = int(min(own[0] for own in samples))
        scrape_seconds = float(np.median([usual_step(own) for own in samples] or [0]))
        fine = min(_USUAL_STEP, (last - self._first) // _WANTED_STEPS)
        self._step = max(1, fine, math.ceil(_SCRAPES_PER_STEP * scrape_seconds - 0.1))
        if self._step < _USUAL_STEP:
            times = self._steps(self._first, last + HOUR)
            kernels = self._sightings(_KERNELS, times) or kernels
        else:
            times = times[max(0, (self._first - times.start) // HOUR) :]
        self._names = _host_names(labels for labels, _ in kernels)
        for labels, series in kernels:
            host = self.recording.host(self._host(labels))
            labelled.note_release(host, labels.get("release", ""), series)
        for labels, series in self._sightings(_BOOTS, times):
            labelled.note_boots(self.recording.host(self._host(labels)), series)

    def fetch_usage(self, start: float = 0, end: float = math.inf) -> None:
        """Adds the CPU use and the work of every host between these times to the recording."""
        times = self._steps(start, end)
        quantities: tuple[Quantity, ...] = ("user", "kernel")
        if per := self.recording.per:
            self._fetch("work", _work_query(per, self._step), times)
            if times and not any("work" in host.pieces for host in self.recording.hosts.values()):
                raise PatchcostError(
                    f"{self._server.name} has no values of {per} at that time. --per takes a "
                    "metric such as http_requests_total, or a query that gives a rate for each "
                    "instance."
                )
        for quantity in quantities:
            modes = "|".join(mode for mode, own in labelled.MODES.items() if own == quantity)
            self._fetch(quantity, _CPU.format(modes=modes, window=self._step), times)
        for labels, series in self._sightings(_CPU_COUNTS, times[:: max(1, len(times) // 100)]):
            changes = np.diff(series.values, prepend=0) != 0
            counts = zip(series.times[changes], series.values[changes], strict=True)
            host = self.recording.host(self._host(labels))
            host.cpu_counts.update((float(time), int(count)) for time, count in counts)
            host.units.add("CPUs")

    def _steps(self, start: float, end: float) -> range:
        return range(int(max(start, self._first)), int(min(end, self._now)) + 1, self._step)

    def _fetch(self, quantity: Quantity, query: str, times: range) -> None:
        for labels, series in self._server.over(query, times, self.recording, len(self._names)):
            host, part = self._host(labels), repr(sorted(labels.items()))
            if quantity == "work":
                series = labelled.as_rates(series)
            else:
                self.recording.host(host).units.add("CPUs")
            self.recording.add(self._server.name, host, quantity, series, part)

    def _sightings(self, query: str, times: range) -> list[tuple[dict[str, str], Series]]:
        query = query.format(window=min(times.step, _LONGEST_WINDOW))
        # The number of hosts is not known at first, so each reply has room for a thousand.
        return list(self._server.over(query, times, self.recording, series_count=1000))

    def _host(self, labels: dict[str, str]) -> str:
        instance = next((labels[key] for key in labelled.HOST_LABELS if key in labels), UNNAMED)
        address = labelled.without_port(instance)
        return self._names.get(instance) or self._names.get(address, address)


def _work_query(per: str, window: int) -> str:
    """A metric's name becomes its rate, or its mean, on each host. A query stays as it is."""
    if not (selector := _SELECTOR.fullmatch(per.strip())):
        return per
    function = "rate" if selector[1].endswith(labelled.COUNTER_ENDINGS) else "avg_over_time"
    return f"sum by (instance) ({function}({selector[0]}[{window}s]))"


def _host_names(all_labels: Iterable[dict[str, str]]) -> dict[str, str]:
    """The name to show for each instance and its address: the first that no other host has."""
    own_names = {labels.get("instance", ""): labels.get("nodename", "") for labels in all_labels}
    addresses = Counter(map(labelled.without_port, own_names))
    uses = Counter(own_names.values())
    names = {}
    for instance, own_name in own_names.items():
        address = labelled.without_port(instance)
        alias = address if addresses[address] == 1 else instance
        names[instance] = names[alias] = own_name if own_name and uses[own_name] == 1 else alias
    return names
