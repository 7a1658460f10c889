"""Where dated runs come from: the store, an export, a folder of results or a history table."""

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from patchcost.errors import PatchcostError, unknown_name
from patchcost.history.unused import Problems
from patchcost.importers import history
from patchcost.importers.document import Document
from patchcost.importers.hints import Hints
from patchcost.importers.text.dates import Order
from patchcost.model import facts, sweep
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.history import Unused
from patchcost.model.run import FORMAT, IMPORTED, WHOLE_RUN, Run
from patchcost.results import intake
from patchcost.results.intake import Name
from patchcost.store.folder import Store, is_future

_MOST_MISDATED = 5


def runs(
    file: Name | None,
    labels: Sequence[str],
    order: Order | None,
    hints: Hints,
    store: Store,
    problems: Problems,
) -> Iterable[Run]:
    """The runs of the file, or else of the store. What is left out is added to `problems`."""
    if file is None:
        return _chosen(_stored(store, labels, problems), labels, f"The store {store.folder}")
    if intake.holds_runs(Path(file)):
        loaded = (entry.run for entry in intake.read(file, hints))
        return _chosen(loaded, labels, os.fspath(file))
    if labels:
        raise PatchcostError("A history table has no labels. Leave out --label, or the file.")
    results, doubts, unused = history.read(Document.open(file, hints), order)
    problems.doubts += doubts
    problems.unused += unused
    return (
        Run(
            format=FORMAT,
            id=f"{os.fspath(file)!a}:{number}",
            label="history",
            time=result.time,
            origin=IMPORTED,
            environment=result.environment,
            measurements=result.measurements,
            failed_tests=result.failed_tests,
        )
        for number, result in enumerate(results)
        if result.time
    )


def _stored(store: Store, labels: Sequence[str], problems: Problems) -> Iterator[Run]:
    """Leaves out a few runs from the future. If they are many, this machine's clock is wrong."""
    future: list[Run] = []
    for run in store.each_run():
        if is_future(run.time) and len(future) <= _MOST_MISDATED:
            future.append(run)
        else:
            yield run
    for path in store.skipped:
        if os.path.lexists(path):
            written = datetime.fromtimestamp(path.lstat().st_mtime, UTC)
            reason = f"the file {path.name!a} cannot be read"
            problems.unused.append(Unused("", WHOLE_RUN, written, reason))
    if len(future) > _MOST_MISDATED:
        yield from future
        return
    for run in future:
        text = (
            f"Left out the run {run.id} of {run.label}: it is dated {run.time:%Y-%m-%d}, in the "
            "future."
        )
        problems.doubts.append(Doubt(DoubtKind.UNREAD_LINES, text, run.id))
        if not labels or run.label in labels:
            host = run.environment.get(facts.HOST, "")
            problems.unused.append(Unused(host, WHOLE_RUN, run.time, "the date is in the future"))


def _chosen(runs: Iterable[Run], labels: Sequence[str], place: str) -> Iterator[Run]:
    """Yields the runs of the labels. Without labels, it leaves out only deliberate experiments."""
    seen_labels, count = set(), 0
    for run in runs:
        seen_labels.add(run.label)
        if run.label in labels if labels else not (run.sitting or run.origin == sweep.ORIGIN):
            count += 1
            yield run
    for label in set(labels) - seen_labels:
        raise unknown_name("label", label, seen_labels, "patchcost list shows them all.")
    if not count:
        raise PatchcostError(
            f"{place} has no runs{' but those of ab and sweep' if seen_labels else ''}. Run "
            "patchcost check regularly (patchcost schedule shows how), or name a history table."
        )
