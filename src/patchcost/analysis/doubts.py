"""The reasons to doubt a stage's rows."""

import math
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from patchcost.analysis.concerns import Difference
from patchcost.analysis.judge import Concern
from patchcost.analysis.methods import paired
from patchcost.analysis.rows import Table
from patchcost.model import facts, terms
from patchcost.model.comparison import INDEX, Row, StageRuns, as_cost, row_name
from patchcost.model.doubts import Doubt, DoubtKind, blocks_pass
from patchcost.model.run import Measurement, describe, doubts_of
from patchcost.model.words import listed


def of_stage(
    before: StageRuns, after: StageRuns, table: Table, tolerance: float
) -> Iterator[Doubt]:
    doubts = list(_differences(table.differences))
    # Interleaved variants share their warnings, so those name no side.
    one_sitting = paired.interleaved(before.runs, after.runs)
    for side in (before, after):
        for doubt, _ in doubts_of(side.runs):
            named = replace(doubt, text=f"{side.label}: {doubt.text}", side=side.label)
            doubts.append(doubt if one_sitting else named)
    doubts += table.doubts
    yield from doubts
    yield from _of_rows(before, after, table, tolerance, {doubt.kind for doubt in doubts})
    yield from _one_sided(before.label, table.only_before, table.rows)
    yield from _one_sided(after.label, table.only_after, table.rows)


def _differences(differences: Sequence[Difference]) -> Iterator[Doubt]:
    grouped: dict[tuple[DoubtKind, str], list[str]] = {}
    for kind, fact, side in differences:
        grouped.setdefault((kind, side), []).append(facts.short_name(fact))
    for (kind, side), differing in grouped.items():
        names = listed(differing)
        if side:
            text = f"The runs of {side} differ among themselves in {names}."
            if kind is not DoubtKind.OTHER_SETTING:
                text += " Give each kind of run a label of its own."
        else:
            text = f"The sides differ in {names}, which is no patch. The costs include its effect."
            if kind is DoubtKind.OTHER_COMMAND:
                text += " To show that two commands are equally fast, use ab."
        yield Doubt(kind, text, side or names)


def _of_rows(
    before: StageRuns, after: StageRuns, table: Table, tolerance: float, said: set[DoubtKind]
) -> Iterator[Doubt]:
    """One doubt for each further kind of concern, which gives the figures of its worst row."""
    by_kind: dict[DoubtKind, list[tuple[Row, Concern]]] = {}
    for row in table.rows:
        own = table.concerns.get(row.key, ())
        # If the user chose only an index, it stands for its tests, which then have no rows.
        if all(other.test == INDEX for other in table.rows):
            every = (concern for concerns in table.concerns.values() for concern in concerns)
            own = [concern._replace(hides=row.doubt_reach[1]) for concern in every]
        matters = row.upper_bound > tolerance and not row.detail and row.kind != "probe"
        for concern in own if matters else ():
            # If a doubt has voided the row's figure, there is no point in reporting a bound on it.
            if blocks_pass(concern.kind) or not row.is_void:
                by_kind.setdefault(concern.kind, []).append((row, concern))
    for kind, cases in by_kind.items():
        if kind not in said:
            cases.sort(key=lambda case: -_worst_ratio(*case))
            names = listed(row_name(row) for row, _ in cases)
            yield Doubt(kind, _explained(cases, names, before, after), names)


def _worst_ratio(row: Row, concern: Concern) -> float:
    return (1 + (row.cost or 0.0)) * math.exp(concern.hides)


def _explained(
    cases: Sequence[tuple[Row, Concern]], names: str, before: StageRuns, after: StageRuns
) -> str:
    row, worst = cases[0]
    change = terms.change(row, as_cost(_worst_ratio(row, worst)))
    culprits = list(dict.fromkeys(concern.culprit for _, concern in cases))
    match worst.kind:
        case DoubtKind.FAILURES:
            return (
                f"In {after.label}, {names} failed at least once. The figures are only of what "
                "succeeded, so the true cost may be far higher."
            )
        case DoubtKind.CHANGED_WORK:
            return f"The sides left out different parts of {names}, so they timed different work."
        case DoubtKind.SAME_RESULTS:
            return (
                f"In {names}, {after.label} repeats the samples of {before.label} digit for "
                "digit. Were they copied? Measure the later side again."
            )
        case DoubtKind.FIXED_TIME:
            return (
                "The command took the same whole number of seconds on both sides. If it runs for "
                "a set time, that hides any cost: give it a set amount of work."
            )
        case DoubtKind.HOSTS_DIFFER:
            return (
                f"Only one side measured {names} on {listed(culprits)}, so that is left out "
                "unless it makes up most of the runs. It may hide a cost. To see each host, add "
                "--by host."
            )
        case DoubtKind.UNEQUAL_CONDITIONS:
            return (
                f"The machine was not equally busy on the two sides. For {names}, the interval "
                "includes all that this could explain. To narrow it, measure at an equal load."
            )
        case DoubtKind.BURSTS:
            return (
                f"In {names}, some rounds were far slower than the typical one, and the mean "
                f"{change}. That is a cost that comes in bursts, or a disturbance: measure again."
            )
        case DoubtKind.TREND:
            label = before.label if worst.culprit == "before" else after.label
            return (
                f"In {label}, {names} drifted steadily from round to round, so the result depends "
                "on the run's length. If each round leaves something behind, undo it with "
                "--prepare."
            )
        case DoubtKind.ODD_HOST:
            return (
                f"{listed(culprits)} slowed down far more than the other hosts: in "
                f"{row_name(row)}, {change} on {worst.culprit}. To see each host, add --by host."
            )
    [time] = {run.time for run in after.runs if run.id == worst.culprit}
    others = f" So are {len(culprits) - 1} more runs." if culprits[1:] else ""
    return (
        f"The run of {after.label} from {time:%Y-%m-%d %H:%M} UTC is far slower than its others: "
        f"in {row_name(row)}, {change}.{others} If it was disturbed, remove it: "
        f"patchcost rm {worst.culprit}"
    )


def _one_sided(label: str, unmatched: list[Measurement], rows: Sequence[Row]) -> Iterator[Doubt]:
    if unmatched:
        compared = {describe(row.test, row.parameters) for row in rows}
        names = ((describe(lone.test, lone.parameters), lone.metric) for lone in unmatched)
        tests = listed(f"{test} {metric}" if test in compared else test for test, metric in names)
        text = f"Not compared, since only {label} has them: {tests}."
        yield Doubt(DoubtKind.ONE_SIDED, text, label)
