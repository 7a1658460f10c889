"""Comparing the two sides of a date: in the store, in a history table, or in monitoring."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import Literal

from msgspec.structs import replace

from patchcost.analysis.stages import DEFAULT_TOLERANCE, compare_sides
from patchcost.errors import PatchcostError
from patchcost.history import sources
from patchcost.history.unused import Problems
from patchcost.importers.hints import NO_HINTS, Hints
from patchcost.importers.text.dates import DateError, Dates, Order
from patchcost.machine.linux.updates import last_update_time
from patchcost.model import facts
from patchcost.model.comparison import Comparison
from patchcost.model.doubts import Doubt
from patchcost.model.run import Run, with_doubts
from patchcost.monitoring import here
from patchcost.monitoring import sources as monitoring
from patchcost.monitoring.comparing import compare as compare_usage
from patchcost.monitoring.formats import any_monitoring
from patchcost.results.intake import Name
from patchcost.results.selection import Selection
from patchcost.results.sources import labels_among
from patchcost.store.folder import Store

UPDATE = "update"
# A fact with more values than this, such as a job's id, describes no period.
_MOST_VALUES = 8


def compare_at(
    date: str,
    *names: Name,
    tests: Sequence[str] = (),
    tolerance: float = DEFAULT_TOLERANCE,
    fail_above: float | None = None,
    by: Literal["host"] | None = None,
    date_order: Order | None = None,
    hints: Hints = NO_HINTS,
    store: Store | None = None,
    per: str | None = None,
    prometheus: str | None = None,
) -> Comparison:
    """Compares the two sides of `date`, which may be "update": in the store, its labels or files.

    Of monitoring, it compares CPU time for the same work, which `per` counts. With the address of
    a `prometheus`, the names are hosts.
    """
    store = store or Store()
    moment = None if date.strip().lower() == UPDATE else _moment(date, date_order)
    span = _span(moment, date) if moment else None
    labels = [] if prometheus is not None else labels_among(names, store)[0]
    files = [name for name in names if name not in labels]
    chosen = []
    if prometheus is not None:
        chosen = [str(name) for name in names]
        recording, dates = monitoring.from_prometheus(prometheus, chosen, span, per)
    elif files and not labels and (per or any_monitoring(files, hints)):
        recording, dates = monitoring.from_files(files, span, per, date_order, hints)
    elif not names and (per or not (moment or _has_runs_around(store, _last_update()))):
        moment = moment or _last_update()
        span = span or (moment.timestamp(), moment.timestamp())
        recording, dates = monitoring.from_files(here.recorded(moment), span, per, None, hints)
    elif per:
        raise PatchcostError("--per is for monitoring. Runs do the same work already, so drop it.")
    else:
        problems = Problems()
        # None stands for the store.
        places = dict.fromkeys([*files, None] if labels or not names else files)
        runs = (
            run
            for file in places
            for run in sources.runs(
                file, () if file else labels, date_order, hints, store, problems
            )
        )
        return _compare_runs(
            runs,
            moment or _last_update(),
            problems.doubts,
            by_host=bool(by),
            tests=tests,
            tolerance=tolerance,
            fail_above=fail_above,
        )
    if tests:
        raise PatchcostError("Monitoring has no tests to choose from. Drop --test.")
    return compare_usage(
        recording, dates, chosen=chosen, tolerance=tolerance, fail_above=fail_above
    )


def _moment(date: str, order: Order | None) -> datetime:
    try:
        return Dates([date], order).parse(date)
    except DateError as error:
        raise PatchcostError(f"--at: {error}") from None


def _span(moment: datetime, date: str) -> tuple[float, float]:
    """A date without a time stands for the whole day."""
    is_day = moment.time() == time() and not re.search(r"\d:\d\d|\d{9}", date)
    return moment.timestamp(), (moment + timedelta(days=1) if is_day else moment).timestamp()


def _last_update() -> datetime:
    if not (moment := last_update_time()):
        raise PatchcostError(
            "This machine's logs show no update of the kernel or the microcode. Give the time, "
            "as in --at '2026-05-11 14:30'."
        )
    return moment.astimezone(UTC)


def _has_runs_around(store: Store, moment: datetime) -> bool:
    """Whether to use the store's runs.

    Without sysstat's files the store is the only source, and its errors say what is missing.
    """
    sides = {entry.header.time >= moment for entry in store.entries()}
    return len(sides) == 2 or not here.sysstat_files(moment)


def _compare_runs(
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
    # Only the doubts of runs reach the judge.
    sides[1] = sides[1]._replace(runs=[with_doubts(run, doubts) for run in sides[1].runs])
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
    return replace(comparison, stages=(first, *rest))


def _without(incidental: set[str], runs: Sequence[Run]) -> list[Run]:
    return [
        replace(run, environment={f: v for f, v in run.environment.items() if f not in incidental})
        for run in sorted(runs, key=lambda run: run.time)
    ]
