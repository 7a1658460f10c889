"""The shifts in many series, in groups, with what changed on the machine at the time."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict, replace

from patchcost.errors import PatchcostError
from patchcost.history import grouping, shapes, small
from patchcost.history.headline import headline
from patchcost.model import facts, history
from patchcost.model.comparison import as_cost
from patchcost.model.history import BadRun, Group, Notice, Series, Shift, Watch
from patchcost.model.words import listed
from patchcost.stats import segments
from patchcost.stats.segments import LEAST_RUNS, LEAST_SERIES
from patchcost.stats.step import Values


class _Track(NamedTuple):
    series: Series
    logs: Values
    # The positions at which a fact changed.
    suspects: list[int]


def analyse(
    series: Sequence[Series],
    warnings: Sequence[str] = (),
    least_cost: float = 0,
    notices: Sequence[Notice] = (),
    revised: Callable[[Shift], Shift | None] | None = None,
) -> Watch:
    """With `revised`, a source that knows of another cause corrects a shift, or rules it out."""
    if not (math.isfinite(least_cost) and least_cost >= 0):
        raise PatchcostError("--min-cost takes a percentage of 0 or more, such as 2.")
    tracks = [_Track(test, np.log(test.values), _suspects(test)) for test in series]
    candidates = [
        grouping.candidate(number, track.series, change)
        for number, track in enumerate(tracks)
        for change in segments.find(track.logs, track.suspects)
    ]
    judged = [test for test in series if len(test.values) >= LEAST_SERIES]
    places = grouping.grouped(grouping.believed(candidates, len(judged)), series)
    shared = grouping.shared_dates(places, series)

    # The key of a group of steps is its number. Other shapes are grouped by `_shape_key`.
    members: dict[Hashable, list[Shift]] = {}
    controls: dict[Hashable, float] = {}
    bad_runs: list[BadRun] = []
    small_shifts = 0
    for number, track in enumerate(tracks):
        groups: dict[int, Hashable] = dict(places.get(number, {}))
        joined = grouping.joinable(track.series, shared, groups)
        groups |= joined
        steps = segments.settle(
            track.logs, sorted(groups), track.suspects, move=False, known=joined
        )
        keyed = [
            (groups[position] if shift.shape == "step" else _shape_key(shift), shift)
            for position, shift in shapes.shifts(track.series, track.logs, steps, track.suspects)
            if shift.cost_interval[0] * shift.cost_interval[1] > 0
        ]
        if revised:
            keyed = [(key, kept) for key, shift in keyed if (kept := revised(shift))]
        if track.series.kind == "control":
            controls |= {key: shift.cost for key, shift in keyed}
            continue
        large, hidden = _large_enough(keyed, least_cost)
        small_shifts += hidden
        for key, shift in large:
            members.setdefault(key, []).append(shift)
        # The runs of a drift or an early shift stand out from their level, but do not count as bad
        # runs.
        since = [shift.time for _, shift in keyed if shift.shape != "step"]
        far = _bad_runs(track, [change.position for change in steps], least_cost)
        bad_runs += (run for run in far if not since or run.time < since[-1])

    shifts: list[Shift] = []
    all_groups: list[Group] = []
    for key in sorted(members, key=lambda key: (_date(members[key]), members[key][0].host)):
        together = sorted(members[key], key=lambda shift: -abs(math.log(shift.ratio)))
        shifts += (replace(shift, group=len(all_groups)) for shift in together)
        all_groups.append(_group(together, controls.get(key)))
    shown = tuple(test for test in series if test.kind != "control")
    return Watch(
        headline=headline(shifts, all_groups, shown, notices, least_cost if small_shifts else 0),
        shifts=tuple(shifts),
        groups=tuple(all_groups),
        bad_runs=tuple(sorted(bad_runs, key=lambda run: (run.time, run.host, -abs(run.cost)))),
        series=shown,
        warnings=(*warnings, *_too_short(shown)),
        notices=tuple(notices),
        min_cost=least_cost,
        small_shifts=small_shifts,
    )


def _large_enough(
    keyed: Sequence[tuple[Hashable, Shift]], least_cost: float
) -> tuple[list[tuple[Hashable, Shift]], int]:
    """The shifts of one series that matter, alone or added up, and the number of the others."""
    large: list[tuple[Hashable, Shift]] = []
    pending: list[Shift] = []
    hidden = len(keyed)
    for key, shift in keyed:
        pending.append(shift)
        if abs(shift.cost) >= least_cost:
            large.append((key, shift))
            hidden, pending = hidden - 1, []
        elif total := small.added_up(pending, least_cost):
            drift, count = total
            large.append(((drift.shape, key), drift))
            hidden, pending = hidden - count, []
    return large, hidden


def _suspects(series: Series) -> list[int]:
    pairs = enumerate(pairwise(occasion.environment for occasion in series.occasions), 1)
    differing = ((at, old, new) for at, (old, new) in pairs if old is not new and old != new)
    return [at for at, old, new in differing if facts.changes(old, new)]


def _shape_key(shift: Shift) -> Hashable:
    """A host's drifts that end on one date form a group, and so do its early shifts of a date."""
    return shift.shape, shift.host, shift.time_interval[1]


def _date(shifts: Sequence[Shift]) -> datetime:
    return Counter(shift.time for shift in shifts).most_common(1)[0][0]


def _group(shifts: Sequence[Shift], control: float | None) -> Group:
    date = _date(shifts)
    dated = [shift for shift in shifts if shift.time == date]
    sharpest = min(dated, key=lambda shift: shift.time_interval[1] - shift.time_interval[0])
    notes = []
    if confounders := [
        change.fact for change in sharpest.changes if facts.is_confounder(change.fact)
    ]:
        notes.append(f"The change of {listed(confounders)} is no patch. The costs include it.")
    if control is not None:
        notes.append(
            f"A control loop of plain arithmetic moved too ({control:+.0%} time). "
            "That points to the clock speed or a neighbour, seldom to a patch."
        )
    return Group(
        host=sharpest.host,
        time=date,
        time_interval=sharpest.time_interval,
        changes=sharpest.changes,
        notes=tuple(notes),
    )


def _bad_runs(track: _Track, positions: Sequence[int], least_cost: float) -> Iterator[BadRun]:
    series, count = track.series, len(track.logs)
    far = dict(segments.outliers(track.logs, positions))
    for at, level in far.items():
        cost = as_cost(series.values[at] / math.exp(level), series.subject.better)
        if abs(cost) >= least_cost:
            yield BadRun(
                **asdict(series.subject),
                time=series.occasions[at].time,
                value=series.values[at],
                usual=math.exp(level),
                cost=cost,
                open=count - at <= 2 * LEAST_RUNS and all(run in far for run in range(at, count)),
            )


def _too_short(series: Sequence[Series]) -> Iterator[str]:
    short = [test.subject for test in series if len(test.values) < LEAST_SERIES]
    hosts = {test.subject.host for test in series}
    advice = " If the hosts are alike, --by none watches them as one." if len(hosts) > 1 else ""
    if short and (len(short) < len(series) or advice):
        names = (
            history.name(test) + (f" on {test.host}" if advice and test.host else "")
            for test in short
        )
        yield f"Too few runs to judge (under {LEAST_SERIES}): {listed(names)}.{advice}"
