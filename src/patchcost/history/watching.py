"""Results over time, from the store or from a file: watching them, and comparing two periods."""

import os
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Literal

from patchcost.analysis.stages import DEFAULT_TOLERANCE
from patchcost.errors import PatchcostError
from patchcost.history import alerts, notices, regrouping, series, shifts, sources, unreported
from patchcost.history.periods import compare_periods
from patchcost.history.unused import Problems
from patchcost.importers.hints import NO_HINTS, Hints
from patchcost.importers.text.dates import DateError, Dates, Order
from patchcost.model.comparison import Comparison
from patchcost.model.doubts import texts
from patchcost.model.history import Watch
from patchcost.model.run import Run
from patchcost.results.intake import Name
from patchcost.results.sources import labels_among
from patchcost.store.folder import Store

DEFAULT_MIN_COST = 0.01


def watch(
    file: Name | None = None,
    *,
    labels: Sequence[str] = (),
    tests: Sequence[str] = (),
    by: Sequence[str] = ("host",),
    min_cost: float = DEFAULT_MIN_COST,
    date_order: Order | None = None,
    hints: Hints = NO_HINTS,
    expect_every: timedelta | None = None,
    alert: Callable[[Watch], object] | None = None,
    store: Store | None = None,
) -> Watch:
    """Finds the shifts in the store, or in a history table, an export or a folder of results.

    `alert` is called with the result, in which each shift and notice says whether it is `new`.
    Once it has returned, those count as reported. With `expect_every`, a host that has been silent
    for longer gets a notice.
    """
    store = store or Store()
    problems = Problems()
    return watch_runs(
        sources.runs(file, labels, date_order, hints, store, problems),
        problems,
        source="" if file is None else ascii(os.path.normpath(Path(file).absolute())),
        tests=tests,
        by=by,
        min_cost=min_cost,
        expect_every=expect_every,
        alert=alert,
        store=store,
    )


def watch_runs(
    runs: Iterable[Run],
    problems: Problems,
    *,
    source: str,
    tests: Sequence[str],
    by: Sequence[str],
    min_cost: float,
    expect_every: timedelta | None,
    alert: Callable[[Watch], object] | None,
    store: Store,
) -> Watch:
    """Watches runs from anywhere. The store remembers their alerts under the name `source`."""
    log = notices.Log(tests)
    all_series = series.collect(log.noting(runs, problems), problems, by, tests)
    reported = alerts.read(store) if alert else []
    unused = [result for result in problems.unused if log.is_watched(result.test)]
    new_unused = unreported.new_unused(unused, reported, source) if alert else {}
    noticed = log.notices(expect_every, unused, new_unused)
    result = shifts.analyse(all_series, texts(problems.doubts), min_cost, noticed)
    if alert:
        restated = regrouping.restated(reported, result, by)
        result, unrecorded = unreported.mark(result, restated, source, new_unused)
        alert(result)
        if unrecorded:
            alerts.save(store, regrouping.placed(unrecorded, result, by))
    return result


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
) -> Comparison:
    """Compares the runs from `date` on with those before: of the store, its labels, or files."""
    store = store or Store()
    try:
        moment = Dates([date], date_order).parse(date)
    except DateError as error:
        raise PatchcostError(f"--at: {error}") from None
    labels = labels_among(names, store)[0]
    files: list[Name | None] = [name for name in names if name not in labels]
    if labels or not names:
        files.append(None)  # None stands for the store.
    problems = Problems()
    runs = (
        run
        for file in dict.fromkeys(files)
        for run in sources.runs(file, () if file else labels, date_order, hints, store, problems)
    )
    return compare_periods(
        runs,
        moment,
        problems.doubts,
        by_host=bool(by),
        tests=tests,
        tolerance=tolerance,
        fail_above=fail_above,
    )
