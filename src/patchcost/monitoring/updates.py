"""When each host was updated, and which of its samples lie fairly on either side of that."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from patchcost.monitoring.recording import Host
from patchcost.monitoring.usage import DAY, HOUR, Usage

# Two weeks hold each weekday twice. Further away, other changes outweigh what more samples add.
LONGEST_SIDE = 14 * DAY
# Caches are cold after a restart, and the update is installed before it. A short side loses only
# a tenth of its length.
_WARMING, _INSTALLING, _MOST_LOST = 2 * HOUR, HOUR / 2, 0.1
_FEWEST_TO_TRIM = 10
# A time that the user gives, or that a log has, may be this far from the restart that it means.
_NEAR = HOUR / 6


class Update(NamedTuple):
    """It took effect between `start` and `end`, which are equal if its time is known."""

    start: float
    end: float
    # The kernel's releases, if the update changed them.
    kernels: tuple[str, str] | None = None


def kernel_updates(host: Host) -> list[Update]:
    """A new kernel began with a restart between the old one's last sighting and its own first."""
    updates = []
    for (last, old), (first, new) in pairwise(sorted(host.kernels.items())):
        if old != new:
            restarts = [time for time in host.restarts if last < time <= first] or [first]
            updates.append(Update(min(restarts), max(restarts), (old, new)))
    return updates


def latest(host: Host) -> Update | None:
    return max(kernel_updates(host), default=None)


def only_restart(host: Host) -> Update | None:
    """Restarts within an hour count as one."""
    if host.restarts and max(host.restarts) - min(host.restarts) <= HOUR:
        return Update(min(host.restarts), max(host.restarts))
    return None


def at(host: Host, start: float, end: float) -> Update:
    """The update that the user places between these times, narrowed to the host's restart."""
    low, high = (start - _NEAR, end + _NEAR) if start == end else (start, end)
    found = [own for own in kernel_updates(host) if own.start <= high and own.end >= low]
    if start == end:
        return Update(start, end, found[-1].kernels if found else None)
    restarts = [time for time in host.restarts if low <= time < high] or [start, end]
    return found[-1] if found else Update(min(restarts), max(restarts))


def window(host: Host, update: Update) -> tuple[float, float]:
    """The time around the update in which the host had no other."""
    others = [
        own
        for own in kernel_updates(host)
        if own.end < update.start - _NEAR or own.start > update.end + _NEAR
    ]
    start = max((own.end for own in others if own.end < update.start), default=-math.inf)
    end = min((own.start for own in others if own.start > update.end), default=math.inf)
    return max(start, update.start - LONGEST_SIDE), min(end, update.end + LONGEST_SIDE)


def sides(
    usage: Usage, update: Update, start: float, end: float, restarts: Sequence[float]
) -> tuple[Usage, Usage]:
    """The samples from `start` to the update, and from there to `end`, once they have settled."""
    around = usage.between(start, end)
    events = [update.start, update.end, *restarts]
    before, after = around.times < update.start, around.times >= update.end
    return settled(around.where(before), events), settled(around.where(after), events)


def settled(usage: Usage, restarts: Sequence[float]) -> Usage:
    """Leaves out the samples that lie close to a restart."""
    if len(usage.times) < _FEWEST_TO_TRIM:
        return usage
    step, most = usage.step, _MOST_LOST * usage.seconds
    lead, lag = min(_INSTALLING, most), min(_WARMING, most) + step
    kept = np.ones(len(usage.times), bool)
    for restart in restarts:
        kept[slice(*np.searchsorted(usage.times, [restart - lead, restart + lag]))] = False
    return usage.where(kept)
