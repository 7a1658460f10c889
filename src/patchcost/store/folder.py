"""The store: a folder of run files."""

import os
import re
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec import Struct

from patchcost.errors import PatchcostError, unknown_name
from patchcost.model.facts import HOST, KERNEL, values_by_fact
from patchcost.model.masking import masked_label, masked_run
from patchcost.model.run import Run
from patchcost.store import format
from patchcost.store.files import (
    PARTIAL_SUFFIX,
    PRIVATE_FILE,
    make_folder,
    read_whole,
    try_writing,
    write_whole,
)

# A partial file this old has been abandoned by its writer, on this host or on another.
_ABANDONED_SECONDS = 60
_CLOCK_SLACK_SECONDS = 15 * 3600
_Decoded = TypeVar("_Decoded")


class Entry(NamedTuple):
    path: Path
    header: format.Header


class Label(Struct, frozen=True):
    label: str
    runs: int
    latest: datetime
    hosts: tuple[str, ...]
    kernels: tuple[str, ...]


def default_folder() -> Path:
    if named := os.environ.get("PATCHCOST_STORE"):
        return Path(named)
    import platformdirs

    return platformdirs.user_data_path("patchcost", appauthor=False)


def is_future(moment: datetime) -> bool:
    """Whether a run's date is in the future, even allowing for clocks that are a little wrong.

    Hosts that share a store may even have their time zones wrong.
    """
    return moment.timestamp() > time.time() + _CLOCK_SLACK_SECONDS


class Store:
    """The runs in a folder: by default PATCHCOST_STORE, else the user's data folder.

    A new store is private to its owner. The mode of its folder `runs` says who else may use it.

    A file that cannot be read is skipped, and noted in `skipped`. A run that is dated in the
    future is noted in `misdated`, and counts as the oldest, and so never as the latest.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = default_folder() if folder is None else Path(folder)
        self.skipped: dict[Path, str] = {}
        self.misdated: dict[str, format.Header] = {}
        self._runs = self.folder / "runs"
        # The store is listed once for each host of a fleet, so a file is read only if it changed.
        self._headers: dict[object, format.Header] = {}

    def entries(self) -> list[Entry]:
        """Every run's header, oldest first. A copy of a file counts once."""
        unique = {entry.header.id: entry for entry in self._all_entries()}
        self.misdated |= {
            id: header for id, (_, header) in unique.items() if is_future(header.time)
        }
        return sorted(
            unique.values(),
            key=lambda entry: (
                entry.header.id not in self.misdated,
                entry.header.time,
                entry.header.id,
            ),
        )

    def labels(self) -> list[Label]:
        """Lists the labels in the order of their first runs."""
        groups: dict[str, list[format.Header]] = {}
        for _, header in self.entries():
            groups.setdefault(header.label, []).append(header)
        labels = []
        for label, headers in groups.items():
            values = values_by_fact(header.environment for header in headers)
            hosts, kernels = (tuple(values.get(fact, ())) for fact in (HOST, KERNEL))
            labels.append(Label(label, len(headers), headers[-1].time, hosts, kernels))
        return labels

    def read(self, entries: Iterable[Entry]) -> Iterator[Run]:
        for entry in entries:
            if run := self._decode(entry.path, format.decode):
                yield run

    def contents(self, entries: Iterable[Entry]) -> Iterator[format.Checked]:
        """These runs' files, with any fields of a later release, and with secrets masked."""
        for entry in entries:
            if decoded := self._decode(entry.path, format.decode_with_file):
                yield decoded[1]

    def each_run(self) -> Iterator[Run]:
        """Every run, one at a time and in no order, with each file read only once."""
        seen = set()
        for path in self._paths():
            if (run := self._decode(path, format.decode)) and run.id not in seen:
                seen.add(run.id)
                yield run

    def check_labels(self, labels: Iterable[str], entries: list[Entry]) -> None:
        """Refuses a label that has no run that can be read."""
        for label in labels:
            if not any(self.read(entry for entry in entries if entry.header.label == label)):
                raise self._unknown(label, entries)

    def runs(self, label: str, entries: list[Entry] | None = None) -> list[Run]:
        """The runs of a label, oldest first. `entries` is a listing that is at hand already."""
        entries = self.entries() if entries is None else entries
        runs = list(self.read(entry for entry in entries if entry.header.label == label))
        if not runs:
            raise self._unknown(label, entries)
        return runs

    def own_folders(self) -> list[Path]:
        """The folders whose files no output may replace."""
        jobs = self.folder.glob("jobs/*")
        return [
            self._runs,
            self.folder / "alerts",
            self.folder / "sweeps",
            self.folder / "checks",
            *jobs,
        ]

    def subfolder(self, name: str) -> Path:
        """Makes a folder in the store, open to those who may use its runs, and to nobody else."""
        with self._writing():
            make_folder(self.folder / name, stat.S_IMODE(self._runs.stat().st_mode))
        return self.folder / name

    def file_mode(self) -> int:
        """The mode of a file that holds no secret: whoever may list the runs may read it."""
        return PRIVATE_FILE | self._runs.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH)

    def prepare(self) -> None:
        """Finds out now whether a run could be saved, and not after measuring it."""
        with self._writing():
            try_writing(self._runs)
        for partial in self._runs.glob(f".*{PARTIAL_SUFFIX}"):
            with suppress(OSError):
                if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                    partial.unlink()

    def save(self, run: Run, content: format.Checked | None = None, *, flush: bool = True) -> Path:
        """`content` is the run as another store had it, with any fields of a later release.

        Without `flush`, a power cut can lose the run until `files.flush_all` has returned.
        """
        file = content or format.encode(masked_run(run))
        # The name is for people. Only the content says what a file is.
        began = f"{run.time.astimezone(UTC):%Y%m%dT%H%M%S}"
        words = (began, masked_label(run.label)[:40], run.id[:32])
        path = self._runs / ("_".join(re.sub(r"[^A-Za-z0-9.-]", "-", w) for w in words) + ".json")
        with self._writing():
            write_whole(path, file, mode=self.file_mode(), flush=flush)
        return path

    def remove(self, names: Iterable[str]) -> int:
        """Removes the runs that have one of these labels or ids, or none if a name is unknown."""
        entries = list(self._all_entries())
        doomed: dict[Path, str] = {}
        for name in names:
            matching = [entry for entry in entries if name in (entry.header.label, entry.header.id)]
            if not matching:
                raise self._unknown(name, entries)
            doomed |= {entry.path: entry.header.id for entry in matching}
        for path in doomed:
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise PatchcostError(f"Cannot remove {path}: {error.strerror}.") from None
        return len(set(doomed.values()))

    def _all_entries(self) -> Iterator[Entry]:
        for path in self._paths():
            version: object = path
            with suppress(OSError):  # Reading it will say what is wrong.
                status = path.stat()
                version = (path, status.st_ino, status.st_mtime_ns, status.st_size)
            header = self._headers.get(version) or self._decode(path, format.decode_header)
            if header:
                self._headers[version] = header
                yield Entry(path, header)

    def _paths(self) -> list[Path]:
        try:
            return sorted(path for path in self._runs.iterdir() if path.suffix == ".json")
        except FileNotFoundError:
            return []
        except OSError as error:
            raise PatchcostError(
                f"Cannot read the store {self.folder}: {error.strerror}. Name another with --store."
            ) from None

    def _decode(self, path: Path, decode: Callable[[bytes], _Decoded]) -> _Decoded | None:
        try:
            return decode(read_whole(path))
        except FileNotFoundError:
            if path.is_symlink():  # Otherwise another process has removed it since we listed it.
                self.skipped[path] = "it is a link to a file that is not there"
        except OSError as error:
            self.skipped[path] = error.strerror or str(error)
        except format.DamagedError as error:
            self.skipped[path] = str(error)
        return None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            make_folder(self.folder)
            make_folder(self._runs)
            yield
        except OSError as error:
            raise PatchcostError(
                f"Cannot write to the store {self.folder}: {error.strerror}. "
                "Put that right, or name another folder with --store."
            ) from None

    def _unknown(self, label: str, entries: list[Entry]) -> PatchcostError:
        labels = {entry.header.label for entry in entries}
        if label in labels:
            return PatchcostError(f"Every run of {label!r} is damaged. Measure it again.")
        remedy = (
            "patchcost list shows them all."
            if labels
            else f"The store {self.folder} is empty: measure with patchcost run LABEL."
        )
        return unknown_name("label", label, labels, remedy)
