"""What `watch` found, as text: the latest slowdown first, then the shifts in order."""

from collections.abc import Sequence

from patchcost.history.headline import MOST_NOTICES, headline
from patchcost.history.report import words
from patchcost.model import facts, history, terms
from patchcost.model.comparison import as_cost
from patchcost.model.history import Group, Notice, Shift, Watch
from patchcost.model.words import counted, listed
from patchcost.report import figures, terminal, text
from patchcost.report.terminal import Cell

# A history with more groups of shifts than this is summed up, if it does not fit on one screen.
_MOST_GROUPS = 3
_MOST_LATEST, _MOST_NET_CHANGES = 5, 4


def render(watch: Watch, verbose: bool = False) -> str:
    """A long history is summed up, unless `verbose` or a `min_cost` of 0 asks for every shift."""
    members = words.members(watch)
    whole = terminal.answered(
        terminal.bold(watch.headline),
        _notices(watch.notices),
        *(_group(watch.groups[number], shifts) for number, shifts in members.items()),
        _bad_runs(watch),
        terminal.wrap(words.scope(watch)),
        text.warnings(watch.warnings),
    )
    is_short = len(members) <= _MOST_GROUPS or whole.count("\n") < terminal.HEIGHT
    return whole if is_short or verbose or not watch.min_cost else _summary(watch)


def _summary(watch: Watch) -> str:
    """One screen: the net change of the tests that lost most, and the latest groups of shifts."""
    members = words.members(watch)
    latest = dict(list(members.items())[-_MOST_LATEST:])
    times = {(run.time, run.host) for run in watch.bad_runs}
    rest = f"-v shows all {len(members):,} shifts in full"
    if times:
        rest += f". {counted(len(times), 'single run')} stood out"
    return terminal.paragraphs(
        terminal.bold(watch.headline),
        _notices(watch.notices),
        _net_changes(watch),
        _one_line_each("The latest shifts", watch, latest),
        terminal.wrap(f"{words.scope(watch)} {rest}."),
        text.warnings(watch.warnings),
    )


def render_news(watch: Watch) -> str:
    """Renders only what is new. Without any it is empty, so that cron sends no mail."""
    groups = {
        number: unreported
        for number, shifts in words.members(watch).items()
        if (unreported := [shift for shift in shifts if shift.new])
    }
    notices = [notice for notice in watch.notices if notice.new]
    if not groups:
        return "\n".join(line for notice in notices for line in terminal.bold(notice.text))
    new = [shift for shifts in groups.values() for shift in shifts]
    # An alert tells each shift only once, so every earlier one keeps a line.
    ordered = list(groups.items())
    earlier, latest = ordered[:-_MOST_GROUPS], ordered[-_MOST_GROUPS:]
    return terminal.answered(
        terminal.bold(headline(new, watch.groups, watch.series, notices)),
        _notices(notices),
        _one_line_each("Earlier shifts", watch, dict(earlier)),
        *(_group(watch.groups[number], shifts) for number, shifts in latest),
        text.warnings(watch.warnings),
    )


def _net_changes(watch: Watch) -> list[str]:
    """Sets the level before each test's first shift against that after its last."""
    by_series: dict[str, list[Shift]] = {}
    for shift in sorted(watch.shifts, key=lambda shift: shift.time):
        by_series.setdefault(history.identity(shift), []).append(shift)
    nets = [
        (as_cost(shifts[-1].after / shifts[0].before, shifts[0].better), shifts)
        for shifts in by_series.values()
    ]
    nets.sort(key=lambda net: -net[0])
    rows: list[Sequence[Cell | str]] = [["", "at first", "now", "change", "shifts"]]
    for cost, shifts in nets[:_MOST_NET_CHANGES]:
        first, last = shifts[0], shifts[-1]
        levels = words.values(first)[0], words.values(last)[1]
        change = terms.figure(cost, first.better)
        rows.append([f"  {_name(first, watch)}", *levels, change, str(len(shifts))])
    title = "Over the whole history"
    if len(nets) > _MOST_NET_CHANGES:
        title += f" (the worst {_MOST_NET_CHANGES} of the {len(nets):,} series that shifted)"
    return [*terminal.bold(title), *terminal.named_table(rows, "<>>>>")]


def _one_line_each(title: str, watch: Watch, groups: dict[int, list[Shift]]) -> list[str]:
    """Gives each group its date, its largest slowdown or else speed-up, and what changed."""
    lines = []
    for number, shifts in groups.items():
        group = watch.groups[number]
        worst = max(shifts, key=lambda shift: (shift.cost > 0, abs(shift.cost)))
        line = f"  {group.time:%Y-%m-%d}  {_name(worst, watch)}: {terms.change(worst, worst.cost)}"
        if worst.shape == "drift":
            line += f" by {worst.time_interval[1]:%Y-%m-%d}"
        if len(shifts) > 1:
            line += f", and {len(shifts) - 1} more"
        if group.changes:
            line += (
                f" ({listed(facts.short_name(change.fact) for change in group.changes)} changed)"
            )
        lines.append(terminal.clipped(line))
    return [*terminal.bold(title), *lines] if lines else []


def _name(shift: Shift, watch: Watch) -> str:
    is_one_of_several = any(series.subject.host != shift.host for series in watch.series)
    return history.name(shift) + (f" on {shift.host}" if is_one_of_several and shift.host else "")


def _notices(notices: Sequence[Notice]) -> list[str]:
    """Lists the notices if they are too many for the headline."""
    lines = [line for notice in notices for line in terminal.wrap(notice.text, hanging="  ")]
    return lines if len(notices) > MOST_NOTICES else []


def _group(group: Group, shifts: list[Shift]) -> list[str]:
    changes = [
        [f"  {facts.short_name(change.fact)}", " -> ".join(figures.changed(change))]
        for change in group.changes
    ]
    rows: list[Sequence[Cell | str]] = [["", "before", "after", "change", "runs"]]
    for shift in shifts:
        date = "" if shift.time == group.time else f" (from {shift.time:%Y-%m-%d})"
        cost = Cell(words.cost(shift), terminal.BAD if shift.cost > 0 else terminal.GOOD)
        runs = f"{shift.runs_before}+{shift.runs_after}"
        rows.append([f"  {history.name(shift)}{date}", *words.values(shift), cost, runs])
    return [
        *terminal.bold(words.title(group, shifts)),
        *terminal.table(changes, "<<", flexible=1),
        *(line for note in words.notes(group, shifts) for line in terminal.wrap(note, "  ")),
        *terminal.named_table(rows, "<>><>"),
    ]


def _bad_runs(watch: Watch) -> list[str]:
    lines = [line for run in words.bad_runs(watch) for line in terminal.wrap(run, "  ", "    ")]
    return [*terminal.bold("Single runs that stood out"), *lines] if lines else []
