"""The steps of many series together: which to believe, and which happened at the same time."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from patchcost.model.history import Series
from patchcost.stats.segments import ALPHA, LEAST_RUNS, Found

# An uncertain date is given this many more runs on each side when shifts are grouped.
_SLACK_RUNS = 2
_LEAST_SHARING = 3


class Candidate(NamedTuple):
    track: int
    change: Found
    time: datetime
    # The change happened after the first of these times, and no later than the second.
    start: float
    end: float


def candidate(track: int, series: Series, change: Found) -> Candidate:
    slack = _SLACK_RUNS if change.latest > change.earliest else 0
    start = series.occasions[max(0, change.earliest - 1 - slack)].time
    end = series.occasions[min(len(series.values) - 1, change.latest + slack)].time
    time = series.occasions[change.position].time
    return Candidate(track, change, time, start.timestamp(), end.timestamp())


def believed(candidates: Sequence[Candidate], tests: int) -> list[Candidate]:
    """The steps that pass the Benjamini-Hochberg test over all the series.

    Only steps of about the same time are tested together. Otherwise last year's patch, which moved
    every test, would lower the bar for ever.
    """
    ranked = sorted(candidates, key=lambda step: step.change.p)
    starts, ends, ps = np.array([(c.start, c.end, c.change.p) for c in ranked]).reshape(-1, 3).T
    kept = []
    for step in ranked:
        near = ps[(starts < step.end) & (ends > step.start)]
        passing = near[near <= ALPHA * np.arange(1, len(near) + 1) / tests]
        if len(passing) and step.change.p <= passing[-1]:
            kept.append(step)
    return kept


def grouped(candidates: Sequence[Candidate], series: Sequence[Series]) -> dict[int, dict[int, int]]:
    """Maps each series' step positions to groups. A group agrees on one date if it can."""
    hosts: dict[str, list[Candidate]] = {}
    for step in sorted(candidates, key=lambda step: (step.end - step.start, -step.change.step.z)):
        hosts.setdefault(series[step.track].subject.host, []).append(step)
    places: dict[int, dict[int, int]] = {}
    group = 0
    for waiting in hosts.values():
        while waiting:
            first = waiting[0]
            near = [step for step in waiting if step.start < first.end and step.end > first.start]
            near.sort(key=lambda step: abs(step.time - first.time), reverse=True)
            together = {step.track: step for step in near} | {first.track: first}
            votes: dict[datetime, float] = {}
            for step in together.values():
                votes[step.time] = votes.get(step.time, 0) + step.change.step.z**2
            date = max(votes, key=votes.__getitem__)
            for track, change, *_ in together.values():
                at = bisect_left(series[track].occasions, date, key=lambda occasion: occasion.time)
                position = at if change.earliest <= at <= change.latest else change.position
                places.setdefault(track, {})[position] = group
            waiting[:] = [step for step in waiting if together.get(step.track) is not step]
            group += 1
    return places


def shared_dates(
    places: Mapping[int, Mapping[int, int]], series: Sequence[Series]
) -> dict[str, dict[datetime, int]]:
    """For each host, the dates on which several of its tests shifted, with their groups."""
    dates = Counter(
        (series[track].subject.host, series[track].occasions[position].time, group)
        for track, groups in places.items()
        for position, group in groups.items()
    )
    shared: dict[str, dict[datetime, int]] = {}
    for (host, date, group), count in dates.items():
        if count >= _LEAST_SHARING:
            shared.setdefault(host, {})[date] = group
    return shared


def joinable(
    series: Series, shared: Mapping[str, Mapping[datetime, int]], own: Mapping[int, Hashable]
) -> dict[int, int]:
    """The positions in this series at which other tests of its host shifted, with their groups."""
    joined: dict[int, int] = {}
    for date, group in shared.get(series.subject.host, {}).items():
        at = bisect_left(series.occasions, date, key=lambda occasion: occasion.time)
        apart = all(
            abs(at - other) >= LEAST_RUNS for other in (0, len(series.values), *own, *joined)
        )
        if apart and group not in (*own.values(), *joined.values()):
            joined[at] = group
    return joined
