"""Turns estimates into judged rows, and says what it would take to settle the open ones."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from patchcost.analysis import drifting, judge
from patchcost.analysis.estimates import Errors, Estimate
from patchcost.analysis.judge import Claim, Concern, Judgement
from patchcost.model.comparison import Row, as_cost
from patchcost.model.doubts import blocks_pass
from patchcost.model.run import Measurement
from patchcost.stats.effect import critical_t

# A side with more than this share of the variance is the one to repeat.
_LOPSIDED = 0.65
# Further runs move the estimate too, so they aim for an interval that has this much room to spare.
_SPARE = 1.25
_MOST_FURTHER_RUNS = 30


class Entry(NamedTuple):
    """A row that is not judged yet."""

    row: Row
    estimate: Estimate
    concerns: Sequence[Concern]


def entry(model: Measurement, estimate: Estimate, concerns: Sequence[Concern]) -> Entry:
    """`model` gives the row its name, unit and kind. The estimate's own concerns are added."""
    ratio = estimate.after / estimate.before if min(estimate.before, estimate.after) > 0 else None
    errors, test, unadjusted = estimate.errors, estimate.test, estimate.unadjusted_ratio
    ends = sorted(as_cost(end, model.better) for end in test[0]) if test else []
    row = Row(
        test=model.test,
        metric=model.metric,
        parameters=model.parameters,
        unit=model.unit,
        better=model.better,
        before=estimate.before,
        after=estimate.after,
        ratio=ratio,
        cost=as_cost(ratio, model.better) if ratio else None,
        cost_interval=(ends[0], ends[1]) if ends else None,
        p=test[1] if test else None,
        method=estimate.method,
        error_terms={name: term for name, term in errors.terms.items() if term} if errors else {},
        level=errors.level if errors else None,
        summary=estimate.summary,
        kind=model.kind,
        detail=model.detail,
        index=model.index,
        unadjusted_cost=as_cost(unadjusted, model.better) if unadjusted else None,
        log_error=errors.total if errors else None,
        degrees=errors.degrees if errors else None,
    )
    return Entry(row, estimate, [*estimate.concerns, *concerns])


def judged(
    entries: Sequence[Entry], tolerance: float, run_counts: tuple[int, int] = (1, 1)
) -> tuple[Row, ...]:
    """Judges the rows, with the second metrics as a family of their own.

    Second metrics are many, and often repeat what the main one says.
    """
    families = {
        detail: iter(judge.judge([_claim(e) for e in entries if e.row.detail == detail], tolerance))
        for detail in (False, True)
    }
    return tuple(
        _with_verdict(entry, next(families[entry.row.detail]), tolerance, run_counts)
        for entry in entries
    )


def _claim(entry: Entry) -> Claim:
    return Claim(entry.row.cost, entry.row.cost_interval, entry.row.p, entry.concerns)


def _with_verdict(
    entry: Entry, judgement: Judgement, tolerance: float, run_counts: tuple[int, int]
) -> Row:
    explains, hides = judge.reach(entry.concerns)
    cost, errors = entry.row.cost, entry.estimate.errors
    worst = (1 + cost) * math.exp(hides) if cost is not None and 0 < hides < math.inf else None
    row = replace(
        entry.row,
        verdict=judgement.verdict,
        cost_interval=judgement.interval,
        q=judgement.q,
        p_holm=judgement.p_holm,
        doubt_kinds=tuple(dict.fromkeys(concern.kind.value for concern in entry.concerns)),
        doubt_reach=(explains, hides),
        worst_cost=as_cost(worst) if worst else None,
    )
    # More runs do not remove a doubt.
    is_doubted = any(blocks_pass(concern.kind) for concern in entry.concerns) or (
        entry.concerns and row.upper_bound > tolerance
    )
    if row.verdict != "inconclusive" or is_doubted or not errors:
        return row
    noisier = "before" if errors.before_share > 0.5 else "after"
    lopsided = max(errors.before_share, 1 - errors.before_share) > _LOPSIDED
    size = abs(math.log(entry.estimate.after / entry.estimate.before))
    return replace(
        row,
        repeat=noisier if lopsided else "both",
        more_runs=_more_runs(errors, size, tolerance, run_counts),
    )


def _more_runs(
    errors: Errors, size: float, tolerance: float, run_counts: tuple[int, int]
) -> tuple[int, int] | None:
    """Prefers runs of the later side, since an update is seldom undone to measure the earlier."""
    shrinking = sum(
        errors.terms.get(name, 0) ** 2 for name in (drifting.SCATTER, drifting.RUN_DRIFT)
    )
    if not shrinking:
        return None
    half_width = max(size, math.log1p(tolerance) - size) / _SPARE
    wanted = min(half_width / critical_t(errors.degrees), errors.total / _SPARE)
    room = wanted**2 - (errors.total**2 - shrinking)
    shares = errors.before_share, 1 - errors.before_share
    counts = range(1, _MOST_FURTHER_RUNS + 1)
    for more in (*((0, count) for count in counts[:5]), *((count, count) for count in counts)):
        parts = zip(shares, run_counts, more, strict=True)
        if shrinking * sum(share * runs / (runs + added) for share, runs, added in parts) < room:
            return more
    return None
