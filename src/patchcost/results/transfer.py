"""Moving results into a store and out of it."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchcost.errors import PatchcostError
from patchcost.importers.hints import NO_HINTS, Hints
from patchcost.importers.runs import as_label, digest
from patchcost.model.run import Run, check_label
from patchcost.results import intake
from patchcost.results.intake import LoadedRun
from patchcost.store import bundle, files
from patchcost.store.folder import Store

# Up to this many runs are kept in memory, and flushed to the disk one by one.
_FEW_RUNS = 200


class Imported(Struct):
    label: str
    added: int = 0
    # Runs that the store had already, and that were left as they are.
    known: int = 0
    warnings: tuple[str, ...] = ()


def import_files(
    *paths: intake.Name,
    label: str | None = None,
    hints: Hints = NO_HINTS,
    store: Store | None = None,
) -> list[Imported]:
    """Stores the runs that are new. If one file cannot be read, nothing is stored."""
    store = store or Store()
    if label is not None:
        check_label(label)
    arriving = chain.from_iterable([_arriving(path, label, hints) for path in paths])
    labels_by_id: dict[str, list[str]] = {}
    for _, header in store.entries():
        labels_by_id.setdefault(_original_id(header.id), []).append(header.label)
    outcome: dict[str, Imported] = {}
    saved = 0
    for run, content, named, _ in arriving:
        stored_labels = labels_by_id.setdefault(_original_id(run.id), [])
        # A file that was only renamed is no new stage. Another label must be asked for.
        target = stored_labels[0] if stored_labels and not (label or named) else run.label
        tally = outcome.setdefault(target, Imported(target))
        if target in stored_labels:
            tally.known += 1
            continue
        if stored_labels:
            run, content = _with_new_id(run), None
        store.save(run, content, flush=(saved := saved + 1) <= _FEW_RUNS)
        stored_labels.append(target)
        tally.added += 1
        tally.warnings = tuple(dict.fromkeys((*tally.warnings, *run.warnings)))
    if saved > _FEW_RUNS:
        files.flush_all()
    return list(outcome.values())


def export_runs(*labels: str, store: Store | None = None) -> str:
    """The runs of these labels, or all, as the JSON that `import_files` takes."""
    return b"".join(exported(labels, store or Store())).decode().removesuffix("\n")


def exported(labels: Sequence[str], store: Store) -> Iterator[bytes]:
    """The same in pieces, so that a large store need not fit in memory."""
    entries = store.entries()
    store.check_labels(labels, entries)
    contents = store.contents(
        entry for entry in entries if not labels or entry.header.label in labels
    )
    if not (first := next(contents, None)):
        raise PatchcostError(f"The store {store.folder} holds no runs to export.")
    return bundle.pack(chain([first], contents))


def _arriving(path: intake.Name, label: str | None, hints: Hints) -> Iterator[LoadedRun]:
    """Reads the whole file now, to find any fault. A large export is read again as it is stored."""
    reading = intake.read(path, hints)
    runs = list(islice(reading, _FEW_RUNS if intake.holds_runs(Path(path)) else None))
    later_labels = {loaded.run.label: None for loaded in reading}
    names = _new_labels({loaded.run.label: None for loaded in runs} | later_labels, label)
    return (
        LoadedRun(run, content, named)
        if names[run.label] == run.label
        else LoadedRun(replace(run, label=names[run.label]), None, named)
        for run, content, named, _ in (intake.read(path, hints) if later_labels else runs)
    )


def _new_labels(stages: Collection[str], label: str | None) -> dict[str, str]:
    owners: dict[str, str] = {}
    for stage in stages:
        name = as_label(f"{label}-{stage}" if label and len(stages) > 1 else label or stage)
        if owners.setdefault(name, stage) != stage:
            raise PatchcostError(
                f"The stages {owners[name]!r} and {stage!r} would share the label {name!r}. "
                "Rename one of them."
            )
    return {stage: name for name, stage in owners.items()}


def _with_new_id(run: Run) -> Run:
    """The same results under a second label need an id of their own, which recalls the first."""
    return replace(run, id=f"{_original_id(run.id)}+{digest(run.label)[:8]}")


def _original_id(run_id: str) -> str:
    return run_id.partition("+")[0]
