"""A trace, and the model of a file system that every step of one must make sense in."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

MAX_OPEN = 256  # as in native/tests/replay.c
MAX_FILE_BYTES = 1 << 42
PAGE_BYTES = 4096


class Step(NamedTuple):
    verb: str
    handle: int = 0
    offset: int = 0
    bytes: int = 0
    path: str = ""
    other: str = ""


class Trace(NamedTuple):
    # What is there at the start. A folder follows its parent.
    folders: tuple[str, ...]
    files: dict[str, int]
    # The steps' handles are below MAX_OPEN, and no read passes the end of its file.
    steps: tuple[Step, ...]
    # What is there at the end and was not at the start, or not as it was.
    left_folders: tuple[str, ...]
    left_files: tuple[str, ...]
    # The files of the start that a replay changes, moves or removes.
    spoiled_files: tuple[str, ...]
    # The most room that a replay can need at once.
    room_bytes: int
    room_files: int

    @property
    def moved_bytes(self) -> int:
        return sum(step.bytes for step in self.steps if step.verb in ("read", "write"))


class ImpossibleError(Exception):
    """A step that could not be carried out. The message says why."""


@dataclass
class File:
    bytes: int
    origin: str = ""  # its path at the start, if it had one
    changed: bool = False
    most_bytes: int = 0


class _Handle(NamedTuple):
    slot: int
    file: File
    writable: bool


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def ancestors(path: str) -> list[str]:
    """The folders that hold a path, outermost first."""
    return [path[:end] for end, character in enumerate(path) if character == "/"]


class Model:
    """Follows a trace step by step. A step that it refuses leaves it as it was."""

    def __init__(self) -> None:
        self.files: dict[str, File] = {}
        self.folders: set[str] = set()
        self.handles: dict[int, _Handle] = {}
        self._first_files: dict[str, int] = {}
        self._first_folders: set[str] = set()
        self._altered: set[str] = set()  # paths that were made or removed on the way
        self._children: Counter[str] = Counter()
        self.free_slots = list(reversed(range(MAX_OPEN)))
        self._every_file: list[File] = []
        self._steps: list[Step] = []

    def apply(self, step: Step) -> None:
        if step.offset + step.bytes > MAX_FILE_BYTES:
            raise ImpossibleError("no file may be larger than 4 TiB")
        if step.verb in ("file", "folder"):
            self._declare(step)
        elif step.verb in ("open", "update", "create"):
            self._steps.append(self._open(step))
        elif step.verb in ("read", "write", "truncate", "fstat", "fsync", "close"):
            self._steps.append(self._use(step))
        else:
            self._act(step)
            self._steps.append(step)

    def lengthen(self, file: File, size: int) -> None:
        """Learns that a file of the start was longer than was known."""
        if file.origin and file.bytes < size <= MAX_FILE_BYTES:
            self._first_files[file.origin] = file.bytes = file.most_bytes = size

    def trace(self) -> Trace:
        intact = {
            path
            for path, file in self.files.items()
            if file.origin == path and not file.changed and path not in self._altered
        }
        new_folders = sum(step.verb == "mkdir" for step in self._steps)
        count = len(self._every_file) + len(self._first_folders) + new_folders
        return Trace(
            folders=tuple(sorted(self._first_folders)),
            files=dict(self._first_files),
            steps=(*self._steps, *(Step("close", slot) for slot, _, _ in self.handles.values())),
            left_folders=tuple(sorted(self.folders - self._first_folders)),
            left_files=tuple(path for path in self.files if path not in intact),
            spoiled_files=tuple(path for path in self._first_files if path not in intact),
            room_bytes=sum(file.most_bytes for file in self._every_file) + PAGE_BYTES * count,
            room_files=count,
        )

    def _declare(self, step: Step) -> None:
        folders = ancestors(step.path) + ([step.path] if step.verb == "folder" else [])
        if not self._altered.isdisjoint([*folders, step.path]):
            raise ImpossibleError(f"{step.path} cannot have been there from the start")
        for path in (*folders, step.path):
            if path in self.files or (path in self.folders and path not in folders):
                raise ImpossibleError(f"{path} is there already")
        for path in folders:
            if path not in self.folders:
                self.folders.add(path)
                self._first_folders.add(path)
                self._children[parent(path)] += 1
        if step.verb == "file":
            self._first_files[step.path] = step.bytes
            self._add(step.path, File(step.bytes, step.path, most_bytes=step.bytes))

    def _add(self, path: str, file: File) -> None:
        self.files[path] = file
        self._every_file.append(file)
        self._children[parent(path)] += 1

    def _need_place(self, path: str) -> None:
        if parent(path) and parent(path) not in self.folders:
            raise ImpossibleError(f"there is no folder {parent(path)}")
        if path in self.folders:
            raise ImpossibleError(f"{path} is a folder")

    def _need(self, path: str, noun: str) -> None:
        if path not in (self.files if noun == "file" else self.folders):
            raise ImpossibleError(f"there is no {noun} {path}")

    def _open(self, step: Step) -> Step:
        if step.handle in self.handles:
            raise ImpossibleError(f"the handle {step.handle} is open already")
        if not self.free_slots:
            raise ImpossibleError(f"at most {MAX_OPEN} files may be open at once")
        if step.verb == "open":
            self._need(step.path, "file")
        elif step.path not in self.files:
            self._need_place(step.path)
            self._add(step.path, File(0))
            self._altered.add(step.path)
        file = self.files[step.path]
        if step.verb == "create":
            file.bytes, file.changed = 0, True
        self.handles[step.handle] = _Handle(self.free_slots.pop(), file, step.verb != "open")
        return step._replace(handle=self.handles[step.handle].slot)

    def _use(self, step: Step) -> Step:
        if step.handle not in self.handles:
            raise ImpossibleError(f"the handle {step.handle} is not open")
        slot, file, writable = self.handles[step.handle]
        if step.verb == "read":
            available = max(0, min(step.bytes, file.bytes - step.offset))
            return Step("read", slot, step.offset, available)
        if step.verb == "close":
            del self.handles[step.handle]
            self.free_slots.append(slot)
        elif step.verb in ("write", "truncate"):
            if not writable:
                raise ImpossibleError(f"the handle {step.handle} is open only for reading")
            if step.verb == "truncate":
                file.bytes = step.bytes
            elif step.bytes:
                file.bytes = max(file.bytes, step.offset + step.bytes)
            file.changed, file.most_bytes = True, max(file.most_bytes, file.bytes)
        return step._replace(handle=slot)

    def _act(self, step: Step) -> None:
        path = step.path
        if step.verb in ("list", "rmdir"):
            self._need(path, "folder")
        if step.verb == "rmdir":
            if self._children[path]:
                raise ImpossibleError(f"the folder {path} is not empty")
            self.folders.remove(path)
            self._note_change(path, -1)
        elif step.verb == "mkdir":
            if path in self.files or path in self.folders:
                raise ImpossibleError(f"{path} is there already")
            self._need_place(path)
            self.folders.add(path)
            self._note_change(path, 1)
        elif step.verb in ("remove", "rename"):
            self._need(path, "file")
            if step.verb == "rename":
                self._need_place(step.other)
            file = self.files.pop(path)
            self._note_change(path, -1)
            if step.verb == "rename":
                self._note_change(step.other, step.other not in self.files)
                self.files[step.other] = file

    def _note_change(self, path: str, change: int) -> None:
        self._altered.add(path)
        self._children[parent(path)] += change


def follow(steps: Iterable[Step]) -> Trace:
    model = Model()
    for step in steps:
        model.apply(step)
    return model.trace()
