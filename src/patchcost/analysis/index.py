"""Indexes: the geometric mean of the scores of a suite's tests, for each count of copies."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean, geometric_mean
from typing import TypeAlias

from patchcost.analysis.estimates import Errors, Estimate
from patchcost.model.comparison import INDEX
from patchcost.model.run import Measurement, Run

# The parameters that say how a whole suite was run. Each combination has its own index.
_SUITE_PARAMETERS = ("copies", "nodes", "medium", "size")
_LEVELS_INSIDE_OUT = ("pair", "sample", "round", "run", "boot", "host")
# A single test makes no index.
LEAST_TESTS = 2

Group: TypeAlias = tuple[str, tuple[tuple[str, int | float | str], ...]]


def groups(measurements: Iterable[Measurement]) -> dict[Group, list[Measurement]]:
    members: dict[Group, list[Measurement]] = {}
    for member in measurements:
        if member.index and member.test != INDEX:
            values = member.parameters
            suite = tuple((name, values[name]) for name in _SUITE_PARAMETERS if name in values)
            members.setdefault((member.index, suite), []).append(member)
    return members


def score(member: Measurement, value: float) -> float:
    return member.index_scale * value if member.better == "higher" else member.index_scale / value


def measurement(group: Group, members: Sequence[Measurement]) -> Measurement:
    name, parameters = group
    return Measurement(
        test=INDEX,
        metric="score",
        parameters=dict(parameters),
        unit="",
        better="higher",
        samples=(geometric_mean(score(member, member.value) for member in members),),
        kind=members[0].kind,
        index=name,
    )


def of_run(run: Run) -> list[Measurement]:
    return [
        measurement(group, members)
        for group, members in groups(test for test in run.measurements if test.value > 0).items()
        if len(members) >= LEAST_TESTS
    ]


def estimate(members: Sequence[tuple[Measurement, Estimate]]) -> Estimate:
    before = geometric_mean(score(member, part.before) for member, part in members)
    after = geometric_mean(score(member, part.after) for member, part in members)
    errors = [part.errors for _, part in members if part.errors]
    return Estimate(
        members[0][1].method,
        before,
        after,
        members[0][1].summary,
        _mean_errors(errors) if len(errors) == len(members) else None,
        unadjusted_ratio=_unadjusted_ratio(members),
    )


def _mean_errors(parts: Sequence[Errors]) -> Errors:
    """Averages the tests' errors. Tests on one machine drift together, so no errors cancel."""
    total = fmean(part.total for part in parts)
    variances: dict[str, float] = {}
    for part in parts:
        for name, term in part.terms.items():
            share = term**2 / part.total / len(parts) if term else 0.0
            variances[name] = variances.get(name, 0.0) + total * share
    levels = {part.level for part in parts}
    return Errors(
        {name: math.sqrt(variance) for name, variance in variances.items()},
        fmean(part.degrees for part in parts),
        next(level for level in _LEVELS_INSIDE_OUT if level in levels),
        fmean(part.before_share for part in parts),
    )


def _unadjusted_ratio(members: Sequence[tuple[Measurement, Estimate]]) -> float | None:
    if not any(part.unadjusted_ratio for _, part in members):
        return None
    return geometric_mean(
        score(member, part.unadjusted_ratio or part.after / part.before) / score(member, 1.0)
        for member, part in members
    )
