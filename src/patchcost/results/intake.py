"""From a user's files and folders to runs: other tools' results, and exports of a store."""

import os
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, NamedTuple, TypeAlias

from patchcost.errors import PatchcostError
from patchcost.importers import registry
from patchcost.importers.document import MAX_BYTES, Document
from patchcost.importers.hints import NO_HINTS, Hints
from patchcost.importers.runs import to_runs
from patchcost.importers.text import decoding
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import Run, check_label, with_doubts
from patchcost.store import bundle, format
from patchcost.store.folder import Store

Name: TypeAlias = str | os.PathLike[str]

STANDARD_INPUT = "-"
MAX_EXPORT_BYTES = 2**30
# A line of an export is a whole run, which the usual buffer would read in a dozen pieces.
_BUFFER_BYTES = 2**20


class LoadedRun(NamedTuple):
    run: Run
    # For a run from another store: its file there, which may hold fields of a later release.
    content: format.Checked | None = None
    # Whether its label names a stage within the file, and not the file itself.
    named: bool = True
    assumes_decimal_point: bool = False


def read(path: Name, hints: Hints = NO_HINTS) -> Iterator[LoadedRun]:
    """The runs in a file. The files of a folder are repeats, and copies among them count once."""
    seen = set()
    for loaded in _read_place(os.fspath(path), hints):
        if loaded.run.id not in seen:
            seen.add(loaded.run.id)
            yield loaded


def _read_place(typed: str, hints: Hints) -> Iterator[LoadedRun]:
    place = Path(typed)
    if typed == STANDARD_INPUT or not os.path.isdir(place):  # noqa: PTH112 (Path.is_dir raises for a name that is too long.)
        yield from _read_file(typed, "pasted" if typed == STANDARD_INPUT else place.stem, hints)
    elif (place / "runs").is_dir() and (entries := (store := Store(place)).entries()):
        skipped = [
            Doubt(DoubtKind.READING, f"Skipped {path}, since {reason}.", str(path))
            for path, reason in store.skipped.items()
        ]
        for content in store.contents(entries):
            run = format.decode(content)
            check_label(run.label)
            yield LoadedRun(with_doubts(run, skipped) if skipped else run, content)
            skipped = []
    else:
        folder = place / "runs" if (place / "runs").is_dir() else place
        files = sorted(file for file in folder.iterdir() if file.is_file() and file.name[0] != ".")
        if not files:
            raise PatchcostError(f"The folder {typed} holds no files.")
        for file in files:
            yield from _read_file(str(file), place.resolve().name, hints)


def holds_runs(path: Path) -> bool:
    """Whether it is a folder, an export or a run file. A pipe is left unread, and is none."""
    try:
        if not path.is_file():
            return path.is_dir()
        with path.open("rb") as file:
            return _is_stored(file.read(bundle.OPENING_BYTES))
    except OSError:
        return False


def _is_stored(opening: bytes) -> bool:
    text = decoding.decode(opening) or ""
    return bundle.is_export(text) or bundle.is_run_file(text)


def _read_file(path: str, name: str, hints: Hints) -> Iterator[LoadedRun]:
    try:
        with open(
            0 if path == STANDARD_INPUT else path,
            "rb",
            _BUFFER_BYTES,
            closefd=path != STANDARD_INPUT,
        ) as file:
            path = "standard input" if path == STANDARD_INPUT else path
            content = file.read(bundle.OPENING_BYTES)
            if _is_stored(content):
                yield from _read_stored(path, file, content)
                return
            content += file.read(MAX_BYTES + 1)
            saved = datetime.fromtimestamp(int(os.fstat(file.fileno()).st_mtime), UTC)
    except OSError as error:
        raise PatchcostError(f"Cannot read {path}: {error.strerror}.") from None
    name = name.encode(errors="replace").decode()
    results = registry.read(Document(path, content, hints))
    named = len({result.stage for result in results}) > 1
    for run, result in zip(to_runs(results, name, saved), results, strict=True):
        yield LoadedRun(run, None, named, result.assumes_decimal_point)


def _read_stored(path: str, file: IO[bytes], opening: bytes) -> Iterator[LoadedRun]:
    try:
        for run, content in _unpacked(path, file, opening):
            check_label(run.label)
            yield LoadedRun(run, content)
    except format.DamagedError as error:
        raise PatchcostError(f"{path} is damaged or cut off: {error}. Export it again.") from None


def _unpacked(path: str, file: IO[bytes], opening: bytes) -> Iterable[tuple[Run, format.Checked]]:
    if file.seekable():
        file.seek(0)
        if bundle.is_as_packed(file):
            return bundle.unpack_lines(file)
        file.seek(len(opening))
    content = opening + file.read(MAX_EXPORT_BYTES + 1)
    if len(content) > MAX_EXPORT_BYTES:
        raise PatchcostError(f"{path} is larger than 1 GiB. Export a few labels at a time.")
    if not (unpacked := bundle.unpack(decoding.decode(content) or "")):
        raise PatchcostError(f"{path} holds no runs.")
    return unpacked
