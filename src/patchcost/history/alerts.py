"""The shifts that an alert has reported: a file for each alert, so that hosts can share a store."""

import os
from collections.abc import Sequence
from datetime import datetime

import msgspec
from msgspec import Struct

from patchcost.errors import PatchcostError
from patchcost.store.files import read_whole, write_whole
from patchcost.store.folder import Store

_FOLDER = "alerts"


class Reported(Struct, frozen=True):
    # The path of the history table. Empty for the store itself.
    source: str
    series: str
    slower: bool
    # Seconds since 1970: the shift's time, and the range in which that might lie.
    time: float
    earliest: float
    latest: float
    # A shift's shape, or a notice's kind.
    kind: str = "step"


class Placed(Reported, frozen=True, kw_only=True):
    # The series without its host, and the facts that kept it apart from others of that test.
    test: str = ""
    facts: dict[str, str] = {}


def read(store: Store) -> list[Placed]:
    reported: list[Placed] = []
    for path in sorted((store.folder / _FOLDER).glob("*.json")):
        try:
            reported += msgspec.json.decode(read_whole(path), type=list[Placed])
        except (OSError, msgspec.DecodeError, UnicodeError) as error:
            store.skipped[path] = str(error)
    return reported


def save(store: Store, reported: Sequence[Placed]) -> None:
    name = f"{datetime.now().astimezone():%Y%m%dT%H%M%S}_{os.urandom(4).hex()}.json"
    try:
        content = msgspec.json.encode(reported) + b"\n"
        write_whole(store.subfolder(_FOLDER) / name, content, mode=store.file_mode())
    except OSError as error:
        raise PatchcostError(
            f"Cannot note the alert in the store {store.folder}: {error.strerror}. It would be "
            "raised again: put that right, or name another folder with --store."
        ) from None
