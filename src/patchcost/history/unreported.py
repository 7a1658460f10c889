"""Which shifts an alert has not yet reported, although their dates move as runs come in."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from datetime import datetime

from msgspec.structs import replace

from patchcost.history.alerts import Reported
from patchcost.model.history import Shift, Unused, Watch, identity

# A shift is the one that was reported if its date has moved by no more runs than this.
_DRIFTING_RUNS = 10
# A test that joins a reported group is news if it moved this many times as far as the others.
_FAR_LARGER = 2


def new_unused(
    results: Iterable[Unused], reported: Iterable[Reported], source: str
) -> dict[Unused, Reported]:
    """The unused results that no alert has reported, each with the record that will say so."""
    told = {(old.series, old.kind, old.time) for old in reported if old.source == source}
    records = {
        result: _record(source, "unused", result.host, result.test, result.time)
        for result in results
    }
    return {
        result: record
        for result, record in records.items()
        if (record.series, record.kind, record.time) not in told
    }


def mark(
    watch: Watch, reported: Iterable[Reported], source: str, unused: Mapping[Unused, Reported]
) -> tuple[Watch, list[Reported]]:
    """Returns the watch with `new` set on its shifts and notices, and the records to store.

    Later runs may show that another test belongs to a group that was reported. That is news only
    if the test moved the other way, or far further. `unused` is the result of `new_unused`.
    """
    reported = [old for old in reported if old.source == source]
    shifts: dict[tuple[str, bool, str], list[Shift]] = {}
    for shift in watch.shifts:
        shifts.setdefault((identity(shift), shift.cost > 0, shift.shape), []).append(shift)
    occasions = {identity(series.subject): series.occasions for series in watch.series}
    known: dict[int, Shift] = {}
    for old in reported:
        if not (alike := shifts.get((old.series, old.slower, old.kind))):
            continue
        nearest = min(alike, key=lambda shift: abs(shift.time.timestamp() - old.time))
        earliest, latest = (time.timestamp() for time in nearest.time_interval)
        then, now = (
            bisect_left(occasions[old.series], time, key=lambda run: run.time.timestamp())
            for time in (old.time, nearest.time.timestamp())
        )
        if abs(now - then) <= _DRIFTING_RUNS or (earliest <= old.latest and latest >= old.earliest):
            known[id(nearest)] = nearest
    # A step on the very date of a reported early shift only confirms it. On another date it is new.
    early = {(old.series, old.slower, old.time) for old in reported if old.kind == "early"}
    confirmed = {
        id(shift): shift
        for shift in watch.shifts
        if (identity(shift), shift.cost > 0, shift.time.timestamp()) in early
    }
    covered: dict[tuple[int, bool], float] = {}
    for shift in (known | confirmed).values():
        key = shift.group, shift.cost > 0
        covered[key] = max(covered.get(key, 0), _FAR_LARGER * _size(shift))
    marked = tuple(
        replace(shift, new=_size(shift) > covered.get((shift.group, shift.cost > 0), 0))
        for shift in watch.shifts
    )
    told = {(old.series, old.kind, old.time) for old in reported}
    unrecorded = list(unused.values())
    newly_unused = {(result.host, result.test) for result in unused}
    notices = []
    for notice in watch.notices:
        record = _record(source, notice.kind, notice.host, notice.subject, notice.time)
        if notice.kind == "unused":
            is_new = (notice.host, notice.subject) in newly_unused
        elif is_new := (record.series, record.kind, record.time) not in told:
            unrecorded.append(record)
        notices.append(replace(notice, new=is_new))
    return replace(watch, shifts=marked, notices=tuple(notices)), unrecorded + [
        Reported(
            source,
            identity(shift),
            shift.cost > 0,
            shift.time.timestamp(),
            shift.time_interval[0].timestamp(),
            shift.time_interval[1].timestamp(),
            shift.shape,
        )
        for shift in watch.shifts
        if id(shift) not in known
    ]


def _record(source: str, kind: str, host: str, subject: str, moment: datetime) -> Reported:
    time = moment.timestamp()
    return Reported(source, repr((host, subject)), True, time, time, time, kind)


def _size(shift: Shift) -> float:
    return abs(math.log(shift.ratio))
