"""The reasons to doubt a stage's rows."""

import math
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from patchcost.analysis import pairs
from patchcost.analysis.population import Irregularity
from patchcost.analysis.rows import Table
from patchcost.model import facts, nodes, terms
from patchcost.model.comparison import INDEX, Row, StageRuns, as_cost, row_name
from patchcost.model.doubts import VOIDING_AS_MEASURED, Doubt, DoubtKind
from patchcost.model.run import Measurement, by_key, describe, doubts_of
from patchcost.model.words import listed

# A smaller shift of the controls is everyday drift.
_NOTABLE_SHIFT = math.log(1.05)


def of_stage(
    before: StageRuns,
    after: StageRuns,
    changes: Sequence[facts.Change],
    table: Table,
    tolerance: float,
) -> Iterator[Doubt]:
    yield from _different_hosts(before, after, table.rows)
    # Interleaved variants share their warnings, so those name no side.
    one_sitting = pairs.interleaved(before.runs, after.runs)
    confounders = [change.fact for change in changes if facts.is_confounder(change.fact)]
    # In one sitting, two commands differ on purpose.
    if confounders := [fact for fact in confounders if not (one_sitting and fact == facts.COMMAND)]:
        names = listed(confounders)
        text = f"The sides differ in {names}, which is no patch. The costs include its effect."
        yield Doubt(DoubtKind.CONFOUNDED, text, names)
    for side in (before, after):
        yield from _mixed_runs(side)
        for doubt, _ in doubts_of(side.runs):
            named = replace(doubt, text=f"{side.label}: {doubt.text}", side=side.label)
            yield doubt if one_sitting else named
    yield from _control_shift(after.label, table)
    yield from table.state_doubts
    yield from _irregular(before, after, table, tolerance)
    yield from _one_sided(before.label, table.only_before, table.rows)
    yield from _one_sided(after.label, table.only_after, table.rows)


def _different_hosts(before: StageRuns, after: StageRuns, rows: Sequence[Row]) -> Iterator[Doubt]:
    """A host is its own baseline only where both sides have the same hosts."""
    sides = by_key(before.runs), by_key(after.runs)
    names = []
    unmatched: dict[str, set[str]] = {before.label: set(), after.label: set()}
    for row in rows:
        earlier, later = (
            {run.environment.get(facts.HOST, "") for run, _ in side.get(row.key, ())} - {""}
            for side in sides
        )
        if earlier & later and earlier != later:
            names.append(row_name(row))
            unmatched[before.label] |= earlier - later
            unmatched[after.label] |= later - earlier
    if names:
        who = "; ".join(
            f"only {label} has {nodes.fold(hosts)}" for label, hosts in unmatched.items() if hosts
        )
        yield Doubt(
            DoubtKind.HOSTS_DIFFER,
            f"The sides of {listed(names)} pool different hosts ({who}), so the costs include the "
            "difference between those. To set each host against itself, add --by host.",
        )


def _mixed_runs(side: StageRuns) -> Iterator[Doubt]:
    if mixed := [
        facts.short_name(fact)
        for fact, values in facts.values_by_fact(run.environment for run in side.runs).items()
        if len(values) > 1 and fact != facts.HOST
        if facts.is_patch_fact(fact) or facts.is_confounder(fact) or fact == facts.PROGRAM_HASH
    ]:
        text = f"The runs of {side.label} differ among themselves in {listed(mixed)}."
        yield Doubt(DoubtKind.MIXED_RUNS, text, side.label)


def _control_shift(label: str, table: Table) -> Iterator[Doubt]:
    shift = table.conditions.shifts[table.conditions.summary]
    unadjusted = any(row.unadjusted_cost is None and not row.detail for row in table.rows)
    if abs(shift) > _NOTABLE_SHIFT and unadjusted:
        widened = any(row.level in ("round", "run") for row in table.rows)
        yield Doubt(
            DoubtKind.CONTROL_SHIFT,
            f"A control loop of plain arithmetic took at least {abs(math.expm1(shift)):.0%} "
            f"{'more' if shift > 0 else 'less'} time in {label}. "
            "That points to the clock speed or a neighbour, seldom to a patch."
            + (" The intervals were widened to allow for it." if widened else ""),
        )


def _irregular(
    before: StageRuns, after: StageRuns, table: Table, tolerance: float
) -> Iterator[Doubt]:
    """One doubt for each kind of irregularity, which gives the figures of its worst row."""
    by_kind: dict[DoubtKind, list[tuple[Row, Irregularity]]] = {}
    for row in table.rows:
        own = table.irregularities.get(row.key, ())
        # An index that was chosen alone speaks for tests that have no rows.
        if row.test == INDEX and not any(other.test != INDEX for other in table.rows):
            worst = math.log1p(row.worst_cost or 0.0)
            own = [
                i._replace(log_cost=worst) for part in table.irregularities.values() for i in part
            ]
        matters = row.upper_bound > tolerance and not row.detail and row.kind != "probe"
        for irregularity in own if matters else ():
            by_kind.setdefault(irregularity.kind, []).append((row, irregularity))
    said = {doubt.kind for doubt in table.state_doubts} | set(VOIDING_AS_MEASURED)
    for kind, cases in by_kind.items():
        if kind not in said:
            cases.sort(key=lambda case: -case[1].log_cost)
            names = listed(row_name(row) for row, _ in cases)
            yield Doubt(kind, _explained(cases, names, before, after), names)


def _explained(
    cases: Sequence[tuple[Row, Irregularity]], names: str, before: StageRuns, after: StageRuns
) -> str:
    row, worst = cases[0]
    change = terms.change(row, as_cost(math.exp(worst.log_cost)))
    culprits = list(dict.fromkeys(irregularity.culprit for _, irregularity in cases))
    match worst.kind:
        case DoubtKind.FAILURES:
            return (
                f"In {after.label}, {names} failed at least once. The figures are only of what "
                "succeeded, so the true cost may be far higher."
            )
        case DoubtKind.CHANGED_WORK:
            return (
                f"The definition of {names} changed between runs of one label, so they timed "
                "different work. Measure again under a new label."
            )
        case DoubtKind.UNEQUAL_CONDITIONS:
            return (
                f"The machine was in so different a state on the two sides that {names} cannot be "
                "judged. Measure again when it is as busy as it was."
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
                f"{row_name(row)}, "
                f"{change} on {worst.culprit}. To see each host, add --by host."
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
