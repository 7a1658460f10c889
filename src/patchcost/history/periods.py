"""Comparing the two sides of a date."""

from collections.abc import Iterable, Sequence
from datetime import datetime, time

from msgspec.structs import replace

from patchcost.analysis.stages import compare_sides
from patchcost.errors import PatchcostError
from patchcost.model import facts
from patchcost.model.comparison import Comparison, doubted
from patchcost.model.doubts import Doubt
from patchcost.model.run import Run
from patchcost.results.selection import Selection

# A fact with more values than this, such as a job's id, describes no period.
_MOST_VALUES = 8


def compare_periods(
    runs: Iterable[Run],
    moment: datetime,
    doubts: Sequence[Doubt],
    *,
    by_host: bool,
    tests: Sequence[str],
    tolerance: float,
    fail_above: float | None,
) -> Comparison:
    """A run of that very moment counts as after it."""
    selections = Selection(), Selection()
    times = []
    for run in runs:
        selections[run.time >= moment].add(run)
        times.append(run.time)
    sides = [selections[0].stage("before"), selections[1].stage("after")]
    date = f"{moment:%Y-%m-%d}" if moment.time() == time() else f"{moment:%Y-%m-%d %H:%M} UTC"
    if not all(side.runs for side in sides):
        raise PatchcostError(
            f"No run is from {'before' if sides[1].runs else 'after'} {date}. They go from "
            f"{min(times):%Y-%m-%d %H:%M} to {max(times):%Y-%m-%d %H:%M} UTC: give --at a "
            "date between those."
        )
    values = facts.values_by_fact(run.environment for side in sides for run in side.runs)
    incidental = {
        fact
        for fact, seen in values.items()
        if len(seen) > _MOST_VALUES and fact != facts.BOOT
        if not (facts.is_patch_fact(fact) or facts.is_confounder(fact))
    }
    sides = [side._replace(runs=_without(incidental, side.runs)) for side in sides]
    counts = [len(side.runs) + side.passed_over for side in sides]
    comparison = compare_sides(
        sides, by_host=by_host, tests=tests, tolerance=tolerance, fail_above=fail_above
    )
    note = (
        f"The sides of {date}: {counts[0]:,} runs from {min(times):%Y-%m-%d} on, and "
        f"{counts[1]:,} up to {max(times):%Y-%m-%d}. The costs hold only for a date that "
        "was not picked by looking at the results; patchcost watch allows for that."
    )
    if not by_host and len(values.get(facts.HOST, ())) > 1:
        note += " To see each host on its own, add --by host."
    first, *rest = comparison.stages
    first = replace(first, notes=(note, *first.notes))
    first = doubted(first, doubts)
    return replace(comparison, stages=(first, *rest))


def _without(incidental: set[str], runs: Sequence[Run]) -> list[Run]:
    return [
        replace(run, environment={f: v for f, v in run.environment.items() if f not in incidental})
        for run in sorted(runs, key=lambda run: run.time)
    ]
