"""From a program's events to a trace, which keeps the shape of its paths and none of its names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from patchcost.workloads.traces import text
from patchcost.workloads.traces.strace import Event
from patchcost.workloads.traces.trace import ImpossibleError, Model, Step, Trace, ancestors

_FOLDER_FLAG = re.compile("O_DIRECTORY|S_IFDIR")


class Recording(NamedTuple):
    trace: Trace
    # Files that the program mapped into memory: no system call shows what it read of them.
    mapped_files: int
    # Operations that the format has no step for, such as renaming a folder.
    left_out: int


@dataclass
class _Opened:
    handle: int
    path: str
    writable: bool
    appending: bool = False
    position: int = 0


def convert(events: Sequence[Event]) -> Recording:
    numbers: dict[str, str] = {}

    def anonymous(path: str) -> str:
        names = [name for name in path.split("/") if name][: text.MAX_DEPTH]
        return "/".join(numbers.setdefault(name, str(len(numbers))) for name in names)

    events = [
        event._replace(
            path=anonymous(event.path),
            detail=anonymous(event.detail) if event.verb == "rename" else event.detail,
        )
        for event in events
        if event.path
    ]
    follower, left_out = _Follower(_folders(events)), 0
    for event in events:
        try:
            follower.take(event)
        except ImpossibleError:
            left_out += 1
    mapped = {event.path for event in events if event.verb == "map"}
    return Recording(follower.model.trace(), len(mapped), left_out)


def _folders(events: Sequence[Event]) -> set[str]:
    folders = set()
    for event in events:
        if event.verb != "miss":
            folders.update(ancestors(event.path))
        if event.verb in ("list", "mkdir", "rmdir") or _FOLDER_FLAG.search(event.detail):
            folders.add(event.path)
    return folders


class _Follower:
    """Turns events into the steps of a model.

    A file that the program uses without creating it was there at the start, and is as long as the
    furthest read of it.

    A descriptor that was inherited or duplicated is known by its number and its path, else by its
    path alone: strace does not say which processes share their descriptors.
    """

    def __init__(self, folders: set[str]) -> None:
        self.model = Model()
        self._folders = folders
        self._opened: dict[tuple[str, ...], _Opened] = {}
        self._handles = 0

    def take(self, event: Event) -> None:
        verb, path = event.verb, event.path
        if verb == "miss":
            self.model.apply(Step("stat", path=path))
        elif verb == "mkdir":
            self._presume_parent(path)
            self.model.apply(Step(verb, path=path))
        elif verb in ("see", "list", "rmdir", "remove", "rename"):
            self._presume(path)
            other = event.detail if verb == "rename" else ""
            self._presume_parent(other)
            self.model.apply(Step("stat" if verb == "see" else verb, path=path, other=other))
            if verb == "rename":
                self._follow_rename(path, other)
        elif path in self._folders:
            if verb == "open":
                self.take(Event("see", path))
        elif verb == "open":
            self._open(event)
        elif verb != "map":
            self._use(event)

    def _presume(self, path: str) -> None:
        if path not in self.model.files and path not in self.model.folders:
            self.model.apply(Step("folder" if path in self._folders else "file", path=path))

    def _presume_parent(self, path: str) -> None:
        for folder in ancestors(path)[-1:]:
            if folder not in self.model.folders:
                self.model.apply(Step("folder", path=folder))

    def _follow_rename(self, old: str, new: str) -> None:
        for key, opened in list(self._opened.items()):
            if key[-1] == old:
                opened.path = new
                self._opened[*key[:-1], new] = self._opened.pop(key)

    @staticmethod
    def _keys(event: Event) -> list[tuple[str, ...]]:
        """The keys that an open file may be known by, the most exact first."""
        exact = (event.process, event.descriptor, event.path)
        return [exact[start:] for start in range(len(exact))]

    def _open(self, event: Event) -> _Opened:
        flags = event.detail
        fresh = "O_TRUNC" in flags or "O_EXCL" in flags or "O_TMPFILE" in flags
        writable = fresh or "O_RDONLY" not in flags
        try:
            self._presume_parent(event.path)
            if not fresh:
                self._presume(event.path)
        except ImpossibleError:
            if not writable:
                raise
        self._handles += 1
        opened = _Opened(self._handles, event.path, writable, "O_APPEND" in flags)
        self._attach(opened, "create" if fresh else "update" if writable else "open")
        self._opened.update(dict.fromkeys(self._keys(event), opened))
        return opened

    def _attach(self, opened: _Opened, verb: str) -> None:
        if not self.model.free_slots:  # An exit closes files with no call to show it.
            self.model.apply(Step("close", next(iter(self.model.handles))))
        self.model.apply(Step(verb, opened.handle, path=opened.path))

    def _use(self, event: Event) -> None:
        verb = event.verb
        keys = self._keys(event)[: 2 if verb == "close" else None]
        opened = next((self._opened[key] for key in keys if key in self._opened), None)
        if verb == "close":
            if opened and opened.handle in self.model.handles:
                self.model.apply(Step("close", opened.handle))
            return
        writing = verb in ("write", "truncate")
        if opened is None or (writing and not opened.writable):
            opened = self._open(event._replace(detail="O_RDWR" if writing else "O_RDONLY"))
        # The descriptor was duplicated, and only one of the duplicates was closed.
        elif opened.handle not in self.model.handles:
            self._attach(opened, "update" if opened.writable else "open")
        if verb == "seek":
            opened.position = event.offset or 0
            return
        file, offset = self.model.handles[opened.handle].file, event.offset
        if offset is None and verb in ("read", "write"):
            offset = file.bytes if opened.appending and writing else opened.position
            opened.position = offset + event.bytes
        if verb == "read" and event.bytes:
            self.model.lengthen(file, (offset or 0) + event.bytes)
        self.model.apply(Step(verb, opened.handle, offset or 0, event.bytes))
