"""How the gap between two hosts moved: a difference of their two costs, on the log scale."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from msgspec.structs import replace

from patchcost.analysis import averages, judge, wording
from patchcost.analysis.judge import Claim, Judgement
from patchcost.analysis.notes import correction, excludes_zero
from patchcost.model import terms, units
from patchcost.model.comparison import (
    COMMAND,
    INDEX,
    Gap,
    GapRow,
    GapVerdict,
    Row,
    Stage,
    Verdict,
    as_cost,
    row_name,
    stage_name,
)
from patchcost.model.doubts import Doubt, DoubtKind, blocks_pass
from patchcost.stats.effect import Effect, combined_degrees

MOST = "most"  # It stands for each host's own largest count of copies.

_VERDICTS: dict[Verdict, GapVerdict] = {
    "slower": "lost",
    "faster": "gained",
    "no_change": "no_change",
    "inconclusive": "inconclusive",
    "untested": "untested",
}

Place: TypeAlias = tuple[str, str, str, frozenset[tuple[str, int | float | str]]]


def largest_copies(stages: Sequence[Stage]) -> dict[str | None, int]:
    """Each host's largest count of copies, where those differ and so stand for each other.

    It is empty if all the hosts have run one of those counts, which can then be compared directly.
    """
    counts: dict[str | None, set[int]] = {}
    for stage in stages:
        for row in stage.rows:
            if isinstance(copies := row.parameters.get("copies"), int) and copies > 1:
                counts.setdefault(stage.host, set()).add(copies)
    largest = {host: max(host_counts) for host, host_counts in counts.items()}
    if any(
        all(count in host_counts for host_counts in counts.values()) for count in largest.values()
    ):
        return {}
    return largest


def place(row: Row, largest: int | None) -> Place:
    """Returns what must be equal for the rows of two hosts to be compared."""
    parameters = dict(row.parameters)
    if largest and parameters.get("copies") == largest:
        parameters["copies"] = MOST
    index = row.index if row.test == INDEX else ""
    return row.test, row.metric, index, frozenset(parameters.items())


def between(
    by_host: Mapping[str, Sequence[Stage]], tolerance: float
) -> tuple[tuple[Gap, ...], list[Doubt]]:
    """Each further host against the first, and a doubt for each stage that has no gap."""
    (reference_host, references), *others = by_host.items()
    gaps, doubts = [], []
    for host, stages in others:
        for reference, stage in _counterparts(references, stages):
            if gap := reference and _gap(reference, stage, tolerance):
                gaps.append(gap)
            else:
                text = (
                    f"No gap is given for {stage.label} on {host}: {reference_host} has no "
                    "result of the same tests in the same stages."
                )
                doubts.append(Doubt(DoubtKind.NO_GAP, text, stage_name(stage)))
    return tuple(gaps), doubts


def _counterparts(
    references: Sequence[Stage], stages: Sequence[Stage]
) -> Iterator[tuple[Stage | None, Stage]]:
    """Matches stages by label, or in order if the hosts have as many stages and share no label."""
    first, second = (
        {label for stage in host_stages for label in (stage.against, stage.label)}
        for host_stages in (references, stages)
    )
    if first.isdisjoint(second) and len(references) == len(stages):
        yield from zip(references, stages, strict=True)
    else:
        by_labels = {(stage.against, stage.label): stage for stage in references}
        yield from ((by_labels.get((stage.against, stage.label)), stage) for stage in stages)


def _gap(reference: Stage, stage: Stage, tolerance: float) -> Gap | None:
    assert reference.host and stage.host
    largest = largest_copies([reference, stage])
    reference_rows = {place(row, largest.get(reference.host)): row for row in reference.rows}
    claimed = [
        gap_row
        for row in stage.rows
        if (other := reference_rows.get(place(row, largest.get(stage.host)))) and not row.detail
        if row.test != INDEX or _members(row, stage) == _members(other, reference)
        if (gap_row := _row(other, row))
    ]
    if not claimed:
        return None
    judgements = judge.judge([claim for _, claim in claimed], tolerance)
    rows = [_judged(*both, judgement) for both, judgement in zip(claimed, judgements, strict=True)]
    notes = []
    if any(row.parameters != row.reference_parameters for row in rows):
        notes.append(
            f"{largest[stage.host]} copies on {stage.host} are set against "
            f"{largest[reference.host]} on {reference.host}. An index counts all the copies; "
            "a native test's time is that of each copy."
        )
    unsettled = (row for row in rows if row.verdict == "inconclusive" and not row.doubt_kinds)
    if any(excludes_zero(row.shift_interval) for row in unsettled):
        notes.append(correction(sum(row.p is not None for row in rows)))
    return Gap(
        host=stage.host,
        label=stage.label,
        reference_host=reference.host,
        reference_label=reference.label,
        headline=_headline(reference, stage, rows),
        rows=tuple(rows),
        notes=tuple(notes),
    )


def _members(index: Row, stage: Stage) -> set[str]:
    """Indexes over different tests say nothing of the hosts' relative speed."""
    return {
        row_name(row, omit=index.parameters)
        for row in stage.rows
        if row.index == index.index and row.test != INDEX and row.ratio
        if index.parameters.items() <= row.parameters.items()
    } | {f"not {name}" for name in index.left_out}


def _row(reference: Row, row: Row) -> tuple[GapRow, Claim] | None:
    """The claim is of the host's cost beyond the reference's, so a loss is a cost."""
    scale = units.factor(row.unit, reference.unit)
    if scale is None or row.better != reference.better or not (row.ratio and reference.ratio):
        return None
    before, after = (
        (value * scale / reference_value) ** (1 if row.better == "higher" else -1)
        for value, reference_value in ((row.before, reference.before), (row.after, reference.after))
    )
    gap_row = GapRow(
        test=row.test,
        metric=row.metric,
        parameters=row.parameters,
        reference_parameters=reference.parameters,
        kind=row.kind,
        index=row.index,
        before=before,
        after=after,
        shift=after / before - 1,
    )
    concerns = judge.inherited([(judge.concerns_of(row), 1), (judge.concerns_of(reference), -1)])
    own, other = averages.effect(row), averages.effect(reference)
    if not (own and other):
        return gap_row, Claim(None, None, None, concerns)
    # Two machines drift apart from each other, so their errors add as independent ones do.
    effect = Effect(
        own.log_ratio - other.log_ratio,
        math.hypot(own.error, other.error),
        combined_degrees(*((side.error**2, side.degrees) for side in (own, other))),
    )
    low, high = map(as_cost, effect.ratio_interval)
    return gap_row, Claim(as_cost(before / after), (low, high), effect.p, concerns)


def _judged(row: GapRow, claim: Claim, judgement: Judgement) -> GapRow:
    return replace(
        row,
        shift_interval=terms.own_interval(judgement.interval, "higher"),
        p=claim.p,
        q=judgement.q,
        verdict=_VERDICTS[judgement.verdict],
        doubt_kinds=tuple(concern.kind.value for concern in claim.concerns),
    )


def _headline(reference: Stage, stage: Stage, rows: Sequence[GapRow]) -> str:
    """Words the gap of the user's command, else of the first index, else of the largest move."""
    main = [row for test in (COMMAND, INDEX) for row in rows if row.test == test]
    moved = [row for row in rows if row.verdict in ("gained", "lost")]
    row = main[0] if main else max(moved or rows, key=lambda r: abs(math.log(r.after / r.before)))
    if row.verdict == "inconclusive" and any(blocks_pass(DoubtKind(k)) for k in row.doubt_kinds):
        return (
            f"From {stage.against} to {stage.label}, {stage.host} cannot be set against "
            f"{reference.host}: {wording.reason(row)}."
        )
    shift = f"{units.format_signed(row.shift, 1)}%"
    if terms.is_vague(row.shift_interval):
        shift += f" {terms.between(row.shift_interval)}"
    elif row.shift_interval:
        shift += " ({}..{})".format(*(units.format_signed(end, 1) for end in row.shift_interval))
    verdict = {
        "gained": "a relative gain,",
        "lost": "a relative loss,",
        "no_change": "no change,",
        "inconclusive": "no clear change,",
        "untested": "by single values,",
    }[row.verdict]
    article = "the " if row.test in (COMMAND, INDEX) else ""
    return (
        f"From {stage.against} to {stage.label}, {stage.host} went from {row.before:,.0%} to "
        f"{row.after:,.0%} of the speed of {reference.host} in {article}{wording.short_name(row)}: "
        f"{verdict} {shift}."
    )
