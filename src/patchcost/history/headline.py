"""The answer of `watch`, in a sentence or two."""

from collections.abc import Sequence

from patchcost.model import facts, history, terms
from patchcost.model.history import Group, Notice, Series, Shift
from patchcost.model.words import listed
from patchcost.stats.segments import LEAST_SERIES

MOST_NOTICES = 3


def headline(
    shifts: Sequence[Shift],
    groups: Sequence[Group],
    series: Sequence[Series],
    notices: Sequence[Notice] = (),
    hidden_below: float = 0,
) -> str:
    """Notices come first, since they call for action whatever the speed did.

    If shifts were too small to be shown, `hidden_below` is the cost that they did not reach.
    """
    sentences = [notice.text for notice in notices[-MOST_NOTICES:]]
    if (further := len(notices) - MOST_NOTICES) > 0:
        sentences.append(f"There are {further} more such notices.")
    speed = _latest(shifts, groups, series) if shifts else _steady(series, hidden_below)
    return " ".join([*sentences, speed])


def _steady(series: Sequence[Series], hidden_below: float) -> str:
    if all(len(test.values) < LEAST_SERIES for test in series):
        return f"Too few runs to tell: a test needs at least {LEAST_SERIES} on one host."
    runs = len({(test.subject.host, at.time) for test in series for at in test.occasions})
    size = f" of {100 * hidden_below:g}% or more" if hidden_below else ""
    return f"No lasting shift{size} in {runs:,} runs."


def _latest(shifts: Sequence[Shift], groups: Sequence[Group], series: Sequence[Series]) -> str:
    numbers = sorted({shift.group for shift in shifts})
    last = ([shift for shift in shifts if shift.cost > 0] or shifts)[-1].group
    latest = [shift for shift in shifts if shift.group == last]
    worst, group = max(latest, key=lambda s: (s.cost > 0, abs(s.cost))), groups[last]
    others = sum((shift.cost > 0) == (worst.cost > 0) for shift in latest) - 1
    way = "slower" if worst.cost > 0 else "faster"
    when = f"became {way} on {group.time:%Y-%m-%d}"
    if worst.shape == "drift":
        when = "became gradually {} from {:%Y-%m-%d} to {:%Y-%m-%d}".format(
            way, *worst.time_interval
        )
    sentence = (
        f"{history.name(worst)} ({terms.change(worst, worst.cost)})"
        + (f" and {others} more" if others else "")
        + f" {when}"
        + (f" on {group.host}" if len({test.subject.host for test in series} - {""}) > 1 else "")
    )
    if group.changes:
        sentence += f", when {listed(facts.short_name(c.fact) for c in group.changes)} changed"
    sentence += ". It is too soon to tell whether that lasts." if worst.shape == "early" else "."
    which = "The latest" if last == numbers[-1] else "The latest slowdown"
    return f"{len(numbers)} shifts. {which}: {sentence}" if numbers[1:] else sentence
