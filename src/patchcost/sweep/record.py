"""A sweep's record in the store, written before each change so that the sweep can be resumed.

The record does not say which steps are done, because the stored runs do.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from patchcost.errors import PatchcostError
from patchcost.machine.locks import try_lock
from patchcost.measure.remote import script
from patchcost.model.sweep import Schedule
from patchcost.store.files import read_whole, write_whole
from patchcost.store.folder import Store
from patchcost.sweep.setup import SweepSetup


class Record(Struct):
    target: str
    setup: dict[str, Any]
    schedule: Schedule
    # The machine's facts before anything was changed.
    normal: dict[str, str]
    command_line: str
    # The latest boot that was asked for, the id of the boot that was left for it, and how often it
    # has failed to come.
    asked: int = 0
    left: str = ""
    misses: int = 0
    failed: dict[str, str] = {}
    # This is set once measuring is over, and the machine only has to be restored.
    ending: bool = False
    finished: bool = False
    restored: bool = False


def describe(setup: SweepSetup) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(setup, enc_hook=str)
    fields["plan"] = script.plan_to_builtins(setup.plan)
    return dict(json.loads(json.dumps(fields)))


def setup_of(record: Record) -> SweepSetup:
    plan = script.plan_from_builtins(record.setup["plan"])
    rest = msgspec.convert({**record.setup, "plan": {}}, SweepSetup, dec_hook=lambda t, v: t(v))
    return msgspec.structs.replace(rest, plan=plan)


def save(record: Record, store: Store) -> None:
    # The standard json module is used because a command's words need not be Unicode.
    content = json.dumps(msgspec.to_builtins(record), indent=1).encode()
    write_whole(_path(store, record.schedule.label, ".json"), content)


def named(label: str, store: Store) -> Record | None:
    path = _path(store, label, ".json")
    return _read(path) if path.exists() else None


def latest_label(store: Store) -> str:
    paths = sorted(_own_records(store), key=lambda path: path.stat().st_mtime)
    return _read(paths[-1]).schedule.label if paths else ""


def unfinished(target: str, store: Store) -> Record | None:
    records = map(_read, _own_records(store))
    pending = (record for record in records if record.target == target and not record.finished)
    return next(pending, None)


@contextmanager
def sole_controller(target: str, store: Store) -> Iterator[None]:
    path = _path(store, target, ".lock")
    # Whoever may write to the store's sweeps may take the lock.
    mode = store.subfolder(path.parent.name).stat().st_mode & 0o666
    with open(path, "a", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        try:
            is_locked = try_lock(file.fileno())
        except OSError:
            is_locked = True  # Some network file systems have no locks.
        if not is_locked:
            raise PatchcostError(
                f"Another patchcost is sweeping {target} now. Let it finish, or stop it first."
            )
        yield


def _own_records(store: Store) -> list[Path]:
    """A record keeps its command's secrets, so in a shared store only its owner can read it."""
    return [path for path in sorted(store.folder.glob("sweeps/*.json")) if os.access(path, os.R_OK)]


def _path(store: Store, name: str, suffix: str) -> Path:
    digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:16]
    return store.folder / "sweeps" / f"{digest}{suffix}"


def _read(path: Path) -> Record:
    try:
        return msgspec.convert(json.loads(read_whole(path)), Record)
    except ValueError as error:
        raise PatchcostError(
            f"The record of a sweep, {path}, is damaged ({error}). Its runs are safe. Remove the "
            "file, and if that sweep was unfinished, reboot its machine. On Windows, first put "
            "back the overrides that patchcost show gives for the sweep's first run."
        ) from None
