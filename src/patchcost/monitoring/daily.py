"""One result for each day of each host, for `watch`: the CPU use that a usual load would need."""

import math
from bisect import bisect
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from patchcost.errors import PatchcostError
from patchcost.model import facts
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.history import Shift
from patchcost.model.run import FORMAT, IMPORTED, Run
from patchcost.monitoring import changes, comparing, same_work, updates
from patchcost.monitoring.recording import Host, Recording
from patchcost.monitoring.updates import LONGEST_SIDE
from patchcost.monitoring.usage import DAY, Numbers, Usage, as_datetime
from patchcost.stats.effect import Effect

# A part of a day has another mix of work than a whole one.
_LEAST_OF_A_DAY = 0.75
# Up to this change of the load, a day's level is as good as a comparison at the same load.
_STEADY_LOAD = 0.05
_SIGNIFICANCE = 0.05


def runs(recording: Recording, chosen: Sequence[str], doubts: list[Doubt]) -> list[Run]:
    """Reasons for doubt, and for leaving out a host, are added to `doubts`."""
    doubts += recording.doubts
    found: list[Run] = []
    left_out = []
    for host in recording.measured_hosts():
        if chosen and host.name not in chosen:
            continue
        days = _days(host, recording.per)
        if isinstance(days, str):
            left_out.append(f"{host.name} is not watched: {days}.")
            doubts.append(Doubt(DoubtKind.HOST_LEFT_OUT, left_out[-1], host.name))
        else:
            found += days
    if not found:
        raise PatchcostError(" ".join(left_out[:3]) or "There is no CPU use to watch.")
    if not recording.per:
        text = (
            "Each cost is a lower bound: it compares kernel time at equal user time. "
            "To count both, "
            "add --per NAME for what counts the work."
        )
        doubts.append(Doubt(DoubtKind.LOWER_BOUND, text))
    return found


def at_same_load(recording: Recording, shift: Shift) -> Shift | None:
    """If the load moved with a shift, the comparison at the same load confirms and sizes it."""
    if not (host := recording.hosts.get(shift.host)):
        return shift
    usage = _settled(host, recording.per)
    start, end = shift.time.timestamp(), shift.time_interval[1].timestamp()
    later = max(start, end - LONGEST_SIDE / 2) if shift.shape == "drift" else start
    before = usage.between(start - min(LONGEST_SIDE, max(1, shift.runs_before) * DAY), start)
    after = usage.between(later, later + min(LONGEST_SIDE, max(1, shift.runs_after) * DAY))
    if min(len(before.times), len(after.times)) < same_work.FEWEST_SAMPLES:
        return shift
    if abs(after.work.mean() - before.work.mean()) <= _STEADY_LOAD * before.work.mean():
        return shift
    blocks = same_work.blocks_of(before, after)
    if not (fit := same_work.fit(before, after, blocks)) or not fit.explained:
        return None
    log_ratio, errors = same_work.estimate(fit, (), blocks)
    # A drift is itself a trend, so here the trend does not count as an error.
    error = math.hypot(*(error.deviation for error in errors if error.name != same_work.TREND))
    effect = Effect(log_ratio, error, len(blocks.starts) - 2)
    if log_ratio * shift.cost <= 0 or effect.p >= _SIGNIFICANCE:
        return None
    ratio, (low, high) = math.exp(log_ratio), effect.ratio_interval
    sized = replace(shift, after=shift.before * ratio, ratio=ratio, cost=ratio - 1)
    return replace(sized, cost_interval=(low - 1, high - 1), p=effect.p)


def _settled(host: Host, per: str | None) -> Usage:
    usage = updates.settled(host.usage(per), list(host.restarts))
    return usage.where((usage.cpu > 0) & (usage.work > 0))


def _days(host: Host, per: str | None) -> list[Run] | str:
    """Returns the host's days, or else a clause that says why it has none."""
    if per and "work" not in host.pieces:
        return f"it has no values of {per}"
    usage = _settled(host, per)
    if not len(usage.times) or changes.is_idle(host, usage):
        return "it was almost idle, and only work shows a cost"
    found = updates.kernel_updates(host)
    ends = [update.end for update in found]
    # A day with an update is cut in two there, and a sample belongs to the day in which it began.
    periods = np.searchsorted(ends, usage.times) * 2**20 + (usage.times - 1) // DAY
    _, firsts, member, counts = np.unique(
        periods, return_index=True, return_inverse=True, return_counts=True
    )
    whole = np.flatnonzero(counts * usage.step >= _LEAST_OF_A_DAY * DAY)
    if not len(whole):
        return "it has no whole day. To compare shorter times, use compare --at"
    levels = same_work.levels(usage, member)
    if levels is None:
        return f"its CPU use does not follow {per or 'its user time'}. Give --per what it does"
    return list(_as_runs(host, usage.times[firsts[whole]], levels[whole]))


def _as_runs(host: Host, times: Numbers, levels: Numbers) -> Iterator[Run]:
    found, restarts = updates.kernel_updates(host), sorted(host.restarts)
    releases = [release for update in found for release in (update.kernels or ())[1:]]
    releases = [host.kernels[min(host.kernels)], *releases] if host.kernels else []
    model = comparing.measurement(host.unit)
    counts = host.cpus_at(times) if host.cpu_counts else np.zeros(len(times))
    for time, level, count in zip(times, levels, counts, strict=True):
        environment = {facts.HOST: host.name, facts.BOOT: str(bisect(restarts, time))}
        if releases:
            environment[facts.KERNEL] = releases[sum(update.end < time for update in found)]
        if count:
            environment[facts.CPUS] = str(int(count))
        yield Run(
            format=FORMAT,
            id=f"{host.name}:{time:.0f}",
            label="monitoring",
            time=as_datetime(time),
            origin=IMPORTED,
            environment=environment,
            measurements=(replace(model, samples=(float(level),)),),
        )
