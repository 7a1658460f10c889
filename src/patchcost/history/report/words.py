"""The wording that the text and the page of `watch` share."""

from datetime import datetime, time
from itertools import groupby

from patchcost.model import history, terms, units
from patchcost.model.history import Group, Shift, Watch
from patchcost.model.words import counted

_MOST_BAD_RUNS = 5


def date(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d}" if moment.time() == time() else f"{moment:%Y-%m-%d %H:%M} UTC"


def members(watch: Watch) -> dict[int, list[Shift]]:
    return {number: list(shifts) for number, shifts in groupby(watch.shifts, lambda s: s.group)}


def title(group: Group, shifts: list[Shift]) -> str:
    slower = sum(shift.cost > 0 for shift in shifts)
    counts = ((slower, "slower"), (len(shifts) - slower, "faster"))
    moved = ", ".join(f"{counted(count, 'test')} {way}" for count, way in counts if count)
    return f"{date(group.time)}{f' on {group.host}' if group.host else ''}: {moved}"


def notes(group: Group, shifts: list[Shift]) -> list[str]:
    earliest, latest = group.time_interval
    sentences = [] if group.changes else ["No recorded fact changed."]
    if shifts[0].shape == "drift":
        sentences.append(f"This came gradually, from {date(earliest)} to {date(latest)}.")
    elif shifts[0].shape == "early":
        sentences.append("It is too soon to tell whether this lasts.")
    elif date(earliest) != date(latest):
        sentences.append(f"The first such run may lie from {date(earliest)} to {date(latest)}.")
    return [*filter(None, [" ".join(sentences)]), *group.notes]


def values(shift: Shift) -> list[str]:
    return [units.format_quantity(level, shift.unit) for level in (shift.before, shift.after)]


def cost(shift: Shift) -> str:
    return terms.figure(shift.cost, shift.better, shift.cost_interval)


def bad_runs(watch: Watch) -> list[str]:
    """A sentence for each of the latest runs that stood out."""
    sentences = []
    for (moment, host), runs in groupby(watch.bad_runs, lambda run: (run.time, run.host)):
        worst, *others = runs
        more = f", and {len(others)} more" if others else ""
        is_open = any(run.open for run in (worst, *others))
        sentences.append(
            f"{date(moment)}{f' on {host}' if host else ''}: {history.name(worst)}, "
            f"{terms.change(worst, worst.cost)}{more}."
            + (" Too soon to tell whether it lasts." if is_open else "")
        )
    if (earlier := len(sentences) - _MOST_BAD_RUNS) > 0:
        sentences[:earlier] = [f"{counted(earlier, 'earlier run')}, which the JSON lists."]
    return sentences


def scope(watch: Watch) -> str:
    hosts = {series.subject.host for series in watch.series}
    first = min(series.occasions[0].time for series in watch.series)
    last = max(series.occasions[-1].time for series in watch.series)
    tests = {(series.subject.test, history.name(series.subject)) for series in watch.series}
    where = f" on {counted(len(hosts), 'host')}" if len(hosts) > 1 else ""
    floors = any(series.summary == "floor" for series in watch.series)
    sentences = [
        f"Watched {counted(len(tests), 'test')}{where}, from {first:%Y-%m-%d} to {last:%Y-%m-%d}."
    ]
    if floors:
        sentences.append("Unsteady CPU-bound tests go by their fastest rounds (the floor).")
    if watch.small_shifts:
        small = f"{counted(watch.small_shifts, 'shift')} of under {100 * watch.min_cost:g}%"
        sentences.append(f"Left out {small}, which --min-cost 0 lists.")
    return " ".join(sentences)
