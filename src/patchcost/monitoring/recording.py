"""What the readers have found, host by host, and how it becomes each host's `Usage`."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from patchcost.errors import PatchcostError, unknown_name
from patchcost.importers.text.decoding import plain
from patchcost.model.doubts import Doubt
from patchcost.model.words import listed
from patchcost.monitoring.usage import Numbers, Usage, usual_step

# busy is user and kernel time together, from a source that does not tell them apart.
Quantity: TypeAlias = Literal["user", "kernel", "busy", "work"]
# % is of the whole machine. A dashboard's figures may have any scale, and so have no unit.
Unit: TypeAlias = Literal["%", "CPUs", ""]

# The host of a source that names none, and the part that is the whole of a quantity.
UNNAMED = WHOLE = ""
# At 8 bytes each, these stay well within 500 MB.
MOST_VALUES = 30_000_000
_LATEST_TIME = 2**32 - 1
# A step this many times the usual one is a gap.
_GAP = 1.5


class Series(NamedTuple):
    times: Numbers
    values: Numbers


@dataclass
class Host:
    name: str
    # A quantity is the sum of its parts, such as modes, CPUs or network interfaces. Each part
    # comes in pieces, such as one for each file.
    pieces: dict[Quantity, dict[str, list[Series]]] = field(default_factory=dict)
    units: set[Unit] = field(default_factory=set)
    # The step to which the source rounds its percentages.
    rounding: float = 0.0
    restarts: set[float] = field(default_factory=set)
    # The kernel's release and the number of CPUs, at times when they were seen.
    kernels: dict[float, str] = field(default_factory=dict)
    cpu_counts: dict[float, int] = field(default_factory=dict)

    @property
    def has_cpu(self) -> bool:
        return "busy" in self.pieces or {"user", "kernel"} <= self.pieces.keys()

    @property
    def unit(self) -> Unit:
        return "CPUs" if self.units == {"%"} and self.cpu_counts else min(self.units)

    def cpus_at(self, times: Numbers) -> Numbers:
        seen, counts = np.array(sorted(self.cpu_counts.items())).T
        return np.asarray(counts[np.maximum(np.searchsorted(seen, times, side="right") - 1, 0)])

    def usage(self, per: str | None) -> Usage:
        """Samples that lack the CPU use or the work are left out."""
        if len(self.units) > 1:
            raise PatchcostError(
                f"The CPU use of {self.name} comes from tools with different scales. "
                "Name the files of one tool."
            )
        if {"user", "kernel"} <= self.pieces.keys():
            user = self._total("user")
            times, cpu = user.times, user.values + _at(self._total("kernel"), user.times)
            work = user.values
        elif per:
            times, cpu = self._total("busy")
        else:
            raise PatchcostError(
                f"The CPU use of {self.name} follows its traffic, so it shows no cost by itself. "
                "Add --per NAME for what counts the work, or export user and system time apart."
            )
        scale = self.cpus_at(times) / 100 if self.units == {"%"} and self.cpu_counts else 1.0
        work = _at(self._total("work"), times) if per else work * scale
        usage = Usage(times, cpu * scale, work, work_is_user_time=not per)
        return usage.where(np.isfinite(cpu) & np.isfinite(work))

    def _total(self, quantity: Quantity) -> Series:
        parts = self.pieces[quantity]
        chosen = [parts[WHOLE]] if WHOLE in parts else parts.values()
        joined = [_joined(pieces) for pieces in chosen]
        if len(joined) == 1:
            return joined[0]
        times = np.unique(np.concatenate([part.times for part in joined]))
        total = np.zeros(len(times))
        for part in joined:
            values = np.zeros(len(times))
            # A kind of request may be absent for a while, but a CPU's mode is then unknown.
            if quantity != "work":
                values[(times >= part.times[0]) & (times <= part.times[-1])] = np.nan
            values[np.searchsorted(times, part.times)] = part.values
            total += values
        return Series(times, total)


class Recording:
    """`per` names what counts the work. Readers keep that and the CPU use, and nothing else."""

    def __init__(self, per: str | None = None) -> None:
        self.per = per
        self.hosts: dict[str, Host] = {}
        # The names that --per could have had.
        self.offered: set[str] = set()
        self.doubts: list[Doubt] = []
        # The first and last time of the CPU use in each file that has any.
        self.spans: dict[str, tuple[float, float]] = {}
        # vmstat without -t prints no times, so its files are laid end to end.
        self.is_dated = True
        self._count = 0

    def host(self, name: str) -> Host:
        name = plain(name)
        if name not in self.hosts:
            self.hosts[name] = Host(name)
        return self.hosts[name]

    def counts_work(self, name: str) -> bool:
        """Whether this is the name that --per gave. sadf's JSON writes rxpck for rxpck/s."""
        self.offered.add(name)
        return self.per is not None and _folded(name) == _folded(self.per)

    def add(
        self, source: str, host: str, quantity: Quantity, series: Series, part: str = WHOLE
    ) -> None:
        times, values = series
        known = np.isfinite(values) & (values >= 0) & (values < np.finfo(np.float32).max)
        times, values = times[known], values[known]
        if not len(times):
            return
        first, last = float(times.min()), float(times.max())
        if not 0 <= first <= last <= _LATEST_TIME:
            raise PatchcostError(f"{source}: It has a time before 1970 or after 2105.")
        self._count += len(times)
        if self._count > MOST_VALUES:
            raise PatchcostError(
                f"{source}: That makes more than {MOST_VALUES:,} values in all. "
                "Give fewer hosts, or a shorter time."
            )
        if quantity != "work":
            earlier = self.spans.get(source, (first, last))
            self.spans[source] = min(first, earlier[0]), max(last, earlier[1])
        piece = Series(np.rint(times).astype(np.uint32), values.astype(np.float32))
        self.host(host).pieces.setdefault(quantity, {}).setdefault(part, []).append(piece)

    def measured_hosts(self) -> list[Host]:
        """The hosts that have CPU use. What names no host belongs to the only one."""
        named = [host for name, host in self.hosts.items() if name != UNNAMED]
        if (unnamed := self.hosts.get(UNNAMED)) and named:
            if len(named) > 1 or (unnamed.has_cpu and named[0].has_cpu):
                raise PatchcostError(
                    f"Some series name no host, while others are of {listed(h.name for h in named)}"
                    ". Give each its host, as sum by (instance) (...) does in a query."
                )
            named[0].pieces = unnamed.pieces | named[0].pieces
            named[0].units |= unnamed.units
            named[0].rounding = max(named[0].rounding, unnamed.rounding)
            del self.hosts[UNNAMED]
        elif unnamed:
            unnamed.name = "the host"
            self.hosts = {unnamed.name: unnamed}
        hosts = [host for _, host in sorted(self.hosts.items()) if host.has_cpu]
        if not hosts:
            raise PatchcostError(
                "No CPU use was found. It is what sar -u prints, a column named cpu, columns "
                "named user and system, or the series node_cpu_seconds_total."
            )
        if self.per and not any("work" in host.pieces for host in hosts):
            if others := [host.name for host in named if "work" in host.pieces]:
                raise PatchcostError(
                    f"The work is counted on {listed(others)}, but the CPU use is that of "
                    f"{listed(host.name for host in hosts)}. Give both the same names."
                )
            if _folded(self.per) in map(_folded, self.offered):
                raise PatchcostError(f"{self.per} has no values. Give --per what counts the work.")
            remedy = f"--per can name {listed(sorted(self.offered), 12)}."
            if not self.offered:
                remedy = "Add a file that counts the work, or leave out --per."
            raise unknown_name("column or series", self.per, self.offered, remedy)
        return hosts


def is_counter(values: Numbers) -> bool:
    """Whether the values are a running total, which falls only when it starts again."""
    steps = np.diff(values[np.isfinite(values)])
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    return rises >= 10 and falls <= max(1, rises // 20)


def rates(counter: Series) -> Series:
    """The rise per second. A step across a reset or a gap is left out, since it is unknown."""
    known = np.isfinite(counter.values)
    times, first = np.unique(counter.times[known], return_index=True)
    rise, seconds = np.diff(counter.values[known][first]), np.diff(times)
    usable = (rise >= 0) & (seconds <= _GAP * usual_step(times))
    return Series(times[1:][usable], (rise / seconds)[usable])


def _folded(name: str) -> str:
    return name.strip().casefold().removesuffix("/s")


def _joined(pieces: list[Series]) -> Series:
    """Files may overlap or come in any order, so each time is kept once."""
    times, first = np.unique(np.concatenate([piece.times for piece in pieces]), return_index=True)
    values = np.concatenate([piece.values for piece in pieces])[first]
    return Series(times.astype(float), values.astype(float))


def _at(series: Series, times: Numbers) -> Numbers:
    """The series' mean over the step that ends at each time, or NaN where it has a gap."""
    if np.array_equal(series.times, times):
        return series.values
    own_step, step = usual_step(series.times), usual_step(times)
    if not own_step or not step:
        return np.full(len(times), np.nan)
    # Each value holds for the step that it ends, so two running totals give any stretch's mean.
    edges = np.concatenate([[series.times[0] - own_step], series.times])
    lengths = np.diff(edges)
    covered = np.where((lengths <= _GAP * own_step) & np.isfinite(series.values), lengths, 0)

    def within(amounts: Numbers) -> Numbers:
        total = np.concatenate([[0], np.cumsum(amounts)])
        return np.asarray(np.interp(times, edges, total) - np.interp(times - step, edges, total))

    seconds = within(covered)
    return within(covered * np.nan_to_num(series.values)) / np.where(
        seconds >= 0.9 * step, seconds, np.nan
    )
