"""The result of `check` on one screen: the answer, what changed, a few rows and the next step."""

from collections.abc import Sequence

from msgspec.structs import replace

from patchcost.analysis import foresight, notes, services, wording
from patchcost.analysis.gate import main_rows
from patchcost.causes import report as causes
from patchcost.cli import output, update_screen
from patchcost.model import facts, terms
from patchcost.model.comparison import INDEX, Comparison, Row, Stage
from patchcost.model.doubts import DoubtKind
from patchcost.model.words import listed
from patchcost.report import figures, remarks, status, terminal, text
from patchcost.report.terminal import Cell
from patchcost.tasks import work
from patchcost.tasks.check import Check
from patchcost.tasks.hindsight import Hindsight

BASELINE = (
    "This is the baseline. Install the update, reboot, and run patchcost check again to see what "
    "it cost."
)
NEXT_BASELINE = "No check is from before that update. This one is the baseline for the next."
_REBOOT_NOW = "This check is the baseline: reboot, and run patchcost check again."
HELD = "The baseline stays as it is until the gate passes. To accept the new level:"
ACCEPTING = ("check", "--accept")

_MOST_ROWS = 6
_MOST_CHANGES = 4
_MOST_WARNING_LINES = 6
_LEAST_TABLE_LINES = 4


def first(checked: Check, warnings: Sequence[str]) -> str:
    hindsight = checked.hindsight or Hindsight()
    pending = waiting(checked)
    costs = causes.in_brief(checked.estimate) if checked.estimate else []
    if checked.plan.command or checked.plan.workloads or checked.services:
        step = _step("For every figure of this check:", ["show", checked.run.label])
    else:
        step = terminal.wrap("To check a program of your own too, give its command after --.")
    if not hindsight.update:
        timed = {tuple(work.of(run.environment)): run for run in checked.services}.values()
        state = [
            *terminal.wrap(status.summary(checked.status)),
            *terminal.wrap(foresight.sentence([checked.run, *timed])),
            *update_screen.remarks(hindsight),
        ]
        return _fitted([pending or terminal.bold(BASELINE), state], costs, warnings, [step])
    opening = [update_screen.story(hindsight)]
    closing = [pending] if pending else [[*terminal.wrap(NEXT_BASELINE), *step]]
    table = update_screen.costs(hindsight, checked.estimate) or costs
    return _fitted(opening, table, warnings, closing)


def later(checked: Check, comparison: Comparison, warnings: Sequence[str]) -> str:
    leading, *others = comparison.stages
    whole = replace(leading, rows=tuple(row for stage in comparison.stages for row in stage.rows))
    served = dict.fromkeys(name for stage in comparison.stages for name in stage.services)
    whole = replace(whole, services=tuple(served))
    since = checked.baseline[-1].time.astimezone()
    changes = _changes(leading, f"{since:%Y-%m-%d %H:%M}")
    for stage in others:
        tests = listed(dict.fromkeys(row.test for row in stage.rows))
        changes += terminal.wrap(f"The baseline of {tests} is {stage.against}.")
    if checked.new_tests:
        changes += terminal.wrap(f"New, so with no baseline yet: {listed(checked.new_tests)}.")
    users_notes = [note for note in leading.notes[:1] if checked.plan.note]
    step = _step(HELD, ACCEPTING) if checked.is_held else _next_step(checked, whole)
    closing = [
        [terminal.clipped(note) for note in users_notes],
        waiting(checked),
        [*(terminal.bold(figures.gate(comparison.gate))[:2] if comparison.gate else []), *step],
    ]
    return _fitted(
        [terminal.bold(_answer(whole) + _unknown(checked, whole)), changes],
        _rows(whole, comparison.tolerance),
        warnings,
        closing,
    )


def waiting(checked: Check) -> list[str]:
    """Says what waits for a reboot, if anything does. A check that is held is no baseline."""
    return status.pending(checked.status, "" if checked.is_held else _REBOOT_NOW)


def _answer(stage: Stage) -> str:
    telling = [row for row in stage.rows if not _shows_nothing(row)]
    tests = [row for row in telling if not row.detail and row.cost is not None]
    main, row = main_rows(tests), wording.deciding(telling)
    if not row:
        return stage.headline
    if len(stage.services) > 1:
        return services.headline("This machine", "before", stage.services, stage.rows)
    if row.verdict == "slower":
        return f"This machine is slower: {wording.said(row)}.{wording.afterword(stage.rows)}"
    slower = [test for test in tests if test.verdict == "slower"]
    if not (bound := wording.hidden_cost(main)):
        cause = f": {wording.reason(row)}" if row.doubt_kinds else ""
        overall = f"Whether this machine is slower overall cannot be judged{cause}."
    elif slower:
        overall = f"Overall no slowdown was found; one of up to {bound} could hide."
    else:
        gain = f" It is faster: {wording.said(row)}." if row.verdict == "faster" else ""
        return f"No slowdown found; one of up to {bound} could hide.{gain}"
    if not slower:
        return overall
    worst = max(slower, key=lambda test: test.cost or 0.0)
    count = f"{len(slower)} of {len(tests)} tests {'is' if len(slower) == 1 else 'are'} slower"
    return f"{count}: {wording.said(worst)}. {overall}"


def _shows_nothing(row: Row) -> bool:
    """Observing a live service can show a cost, but never that there is none."""
    return row.doubt_kinds == (DoubtKind.LOWER_BOUND,) and row.verdict != "slower"


def _unknown(checked: Check, stage: Stage) -> str:
    """The services that the answer does not speak for."""
    sentences = ""
    names = listed(row.test for row in stage.rows if _shows_nothing(row) and not row.detail)
    if names and len(stage.services) < 2:  # The answer for several services says so itself.
        sentences += f" Observing {names} shows no cost, but cannot rule one out."
    if checked.lost:
        sentences += f" This leaves out {listed(checked.lost)}, which could not be measured."
    return sentences


def _changes(stage: Stage, since: str) -> list[str]:
    if not stage.changes:
        return [f"No recorded fact has changed since the check of {since}."]
    shown = stage.changes[: _MOST_CHANGES - (len(stage.changes) > _MOST_CHANGES)]
    lines = [f"  {facts.short_name(change.fact)}: {text.change(change)}" for change in shown]
    if rest := stage.changes[len(shown) :]:
        lines.append(f"  and {listed(facts.short_name(change.fact) for change in rest)}")
    return [f"Changed since the check of {since}:", *map(terminal.clipped, lines)]


def _rows(stage: Stage, tolerance: float) -> list[str]:
    """All the user's own work comes first, then the indexes, then the tests that moved most."""

    def rank(row: Row) -> tuple[int, bool, float]:
        cost = row.cost or 0.0
        is_own = row.kind == "application" and (not row.detail or row.verdict == "slower")
        group = 0 if is_own else 1 if row.test == INDEX else 2 if row.kind == "application" else 3
        return group, row.detail, -cost if row.verdict == "slower" else 1 + cost

    candidates = [
        row
        for row in stage.rows
        if not row.detail or (terms.is_percentile(row) and "p50" not in row.metric)
        if row.kind == "application" or row.test == INDEX or row.verdict in ("slower", "faster")
    ]
    table: list[Sequence[Cell | str]] = [terminal.heading("", "before", "now", "change", "")]
    own = sum(row.kind == "application" and not row.detail for row in candidates)
    for row in (shown := sorted(candidates, key=rank)[: max(_MOST_ROWS, own)]):
        values = (figures.value(row, amount) for amount in row.values)
        name = wording.short_name(row).replace("latency-", "").replace("system index", "index")
        change, verdict = text.judgement(row)
        marked = verdict._replace(text=verdict.text + remarks.verdict_mark(row, tolerance))
        table.append([name, *values, change, marked])
    footnotes = remarks.footnotes(shown, stage.rows, tolerance)
    explained = [line for note in footnotes for line in terminal.wrap(note, hanging="  ")]
    return [*terminal.named_table(table, "<>><<"), *explained]


def _next_step(checked: Check, stage: Stage) -> list[str]:
    row = wording.deciding(stage.rows)
    is_patched = any(facts.is_patch_fact(change.fact) for change in stage.changes)
    further = notes.further_runs(notes.open_rows(stage.rows))
    if is_patched and row and row.verdict != "slower" and further and not further[0]:
        return _step(
            "To narrow that, check for longer:", ["check", "--repeats", str(further[1] + 1)]
        )
    return _step("For every test:", ["compare", checked.baseline[-1].label, checked.run.label])


def _step(sentence: str, words: Sequence[str]) -> list[str]:
    return [sentence, f"  {output.command_line(words)}"]


def _fitted(
    opening: Sequence[list[str]],
    table: list[str],
    warnings: Sequence[str],
    closing: Sequence[list[str]],
) -> str:
    """Shares the screen among the table's first lines, a few warnings, and the table's rest."""

    def room(*blocks: list[str]) -> int:
        return terminal.HEIGHT - 2 - terminal.paragraphs(*opening, *blocks, *closing).count("\n")

    warned = _warned(warnings, min(_MOST_WARNING_LINES, room(table[:_LEAST_TABLE_LINES])))
    lines = room(warned)
    return terminal.paragraphs(*opening, table[:lines] if lines > 1 else [], warned, *closing)


def _warned(warnings: Sequence[str], most_lines: int) -> list[str]:
    """The warnings that fit, and the number of the others. A first one that is long is cut."""
    warned: list[str] = []
    for count, warning in enumerate(warnings):
        lines = text.warnings([warning])
        if len(warned) + len(lines) > most_lines - (count + 1 < len(warnings)):
            warned = warned or lines[: max(most_lines - 1, 0)]
            return [*warned, f"Add -v to see every warning ({len(warnings)} in all)."]
        warned += lines
    return warned
