"""Results over time, from the store, a file or monitoring: watching them."""

import os
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path

from patchcost.errors import PatchcostError
from patchcost.history import alerts, notices, regrouping, series, shifts, sources, unreported
from patchcost.history.unused import Problems
from patchcost.importers.hints import NO_HINTS, Hints
from patchcost.importers.text.dates import Order
from patchcost.model.doubts import texts
from patchcost.model.history import Shift, Watch
from patchcost.model.run import Run
from patchcost.monitoring import daily, formats
from patchcost.monitoring import sources as monitoring
from patchcost.results.intake import Name
from patchcost.store.folder import Store

DEFAULT_MIN_COST = 0.01


def watch(
    file: Name | None = None,
    *more: Name,
    labels: Sequence[str] = (),
    tests: Sequence[str] = (),
    by: Sequence[str] = ("host",),
    min_cost: float = DEFAULT_MIN_COST,
    date_order: Order | None = None,
    hints: Hints = NO_HINTS,
    expect_every: timedelta | None = None,
    alert: Callable[[Watch], object] | None = None,
    store: Store | None = None,
    per: str | None = None,
    prometheus: str | None = None,
) -> Watch:
    """Finds the shifts in the store, or in a history table, an export or a folder of results.

    `alert` is called with the result, in which each shift and notice says whether it is `new`.
    Once it has returned, those count as reported. With `expect_every`, a host that has been silent
    for longer gets a notice.

    Of monitoring, which may be several files, it watches CPU time for the same work, which
    `per` counts. With the address of a `prometheus`, the names are hosts.
    """
    store = store or Store()
    problems = Problems()
    names = [] if file is None else [file, *more]
    source = "" if file is None else ascii(os.path.normpath(Path(file).absolute()))
    runs: Iterable[Run]
    revised = None
    if prometheus is not None or per or formats.any_monitoring(names, hints):
        if labels:
            raise PatchcostError("Monitoring has no labels. Leave out --label.")
        recording, hosts, source = monitoring.to_watch(names, prometheus, per, date_order, hints)
        runs, revised = (
            daily.runs(recording, hosts, problems.doubts),
            partial(daily.at_same_load, recording),
        )
    elif more:
        raise PatchcostError("Only monitoring can be several files. Name one file or folder.")
    else:
        runs = sources.runs(file, labels, date_order, hints, store, problems)
    return watch_runs(
        runs,
        problems,
        source=source,
        revised=revised,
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
    revised: Callable[[Shift], Shift | None] | None = None,
) -> Watch:
    """Watches runs from anywhere. The store remembers their alerts under the name `source`."""
    log = notices.Log(tests)
    all_series = series.collect(log.noting(runs, problems), problems, by, tests)
    reported = alerts.read(store) if alert else []
    unused = [result for result in problems.unused if log.is_watched(result.test)]
    new_unused = unreported.new_unused(unused, reported, source) if alert else {}
    noticed = log.notices(expect_every, unused, new_unused)
    result = shifts.analyse(all_series, texts(problems.doubts), min_cost, noticed, revised)
    if alert:
        restated = regrouping.restated(reported, result, by)
        result, unrecorded = unreported.mark(result, restated, source, new_unused)
        alert(result)
        if unrecorded:
            alerts.save(store, regrouping.placed(unrecorded, result, by))
    return result
