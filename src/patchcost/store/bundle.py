"""The export: run files, unchanged but for their secrets, in one JSON document."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import msgspec

from patchcost.model.run import Run
from patchcost.store.format import Checked, DamagedError, decode_with_file

OPENING_BYTES = 1024

_OPENING = b'{"schema":1,"patchcost_export":1,"runs":[\n'
_RUN_OPENING, _ENDING = b'{"format":', b"\n]}\n"
_MARK = re.compile(r'\s*\{[^\[]{0,200}"patchcost_export"')
_RUN_FILE = re.compile(r'\s*\{\s*"format":\s*\d+,\s*"id":')
_NOT_ASCII = re.compile(r"[^\x00-\x7e]")


class _Bundle(msgspec.Struct):
    runs: list[msgspec.Raw]


def pack(contents: Iterable[bytes]) -> Iterator[bytes]:
    """Writes one run a line, in ASCII, so that no terminal or mail program can harm it."""
    yield _OPENING
    for number, content in enumerate(contents):
        line = msgspec.json.format(content, indent=-1)
        if not line.isascii() or b"\x7f" in line:
            line = _NOT_ASCII.sub(_escape, line.decode()).encode()
        yield b",\n" + line if number else line
    yield _ENDING


def holds_a_run(path: Path) -> bool:
    """Whether it is a run file as a store writes it. A file that cannot be read is none."""
    try:
        with path.open("rb") as file:
            return is_run_file(file.read(OPENING_BYTES).decode(errors="replace"))
    except OSError:
        return False


def is_export(start: str) -> bool:
    return bool(_MARK.match(start))


def is_run_file(start: str) -> bool:
    return bool(_RUN_FILE.match(start))


def unpack(text: str) -> list[tuple[Run, Checked]]:
    """Each run of an export or a run file, with the bytes that it came as, secrets aside."""
    try:
        whole = text.encode()
        raw = msgspec.json.decode(whole, type=_Bundle).runs if is_export(text) else [whole]
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise DamagedError(str(error)) from None
    return [decode_with_file(content.strip() + b"\n") for content in map(bytes, raw)]


def is_as_packed(file: IO[bytes]) -> bool:
    """Whether a file is still laid out as `pack` wrote it, so that it can be read line by line."""
    opening = file.read(len(_OPENING) + len(_RUN_OPENING))
    file.seek(max(0, file.seek(0, os.SEEK_END) - len(_ENDING)))
    return opening == _OPENING + _RUN_OPENING and file.read() == _ENDING


def unpack_lines(file: IO[bytes]) -> Iterator[tuple[Run, Checked]]:
    """Gives what `unpack` gives, with one run in memory at a time."""
    file.seek(len(_OPENING))
    for line in file:
        if content := line.strip().removesuffix(b",").removeprefix(_ENDING.strip()):
            yield decode_with_file(content + b"\n")


def _escape(match: re.Match[str]) -> str:
    return "".join(f"\\u{unit}" for unit in match[0].encode("utf-16-be").hex(" ", 2).split())
