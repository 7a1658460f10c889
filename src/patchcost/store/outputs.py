"""Writes the file that a user names with -o, and never over a stored run or an input."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from patchcost.errors import PatchcostError
from patchcost.store import bundle
from patchcost.store.files import Content, pieces, write_whole

# A path directly in these folders, such as /dev/stdout, is a stream even if it leads to a file.
_STREAM_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


def write_file(path: Path, content: Content) -> None:
    check_target(path)
    try:
        if _is_stream(path):
            with path.open("ab") as stream:
                stream.writelines(pieces(content))
        else:
            target = path.resolve()  # A link stays a link.
            mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
            write_whole(target, content, mode=mode)
    except OSError as error:
        raise PatchcostError(
            f"Cannot write {path}: {error.strerror}. Name another place with -o."
        ) from None


def check_target(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuses a place that cannot be written, a run of any store, or a file of the `inputs`."""
    if _is_stream(path):
        return
    target = Path(os.path.realpath(path))
    if target.is_dir():
        fault = "it is a folder"
    elif not target.parent.is_dir():
        fault = f"there is no folder {target.parent}"
    elif not target.exists():
        return
    elif any(_holds(source, target) for source in inputs):
        fault = "it is one of the files that results are read from"
    elif bundle.holds_a_run(target):
        fault = "it holds a stored run, which would be lost"
    elif not os.access(target, os.W_OK):
        fault = "it is read-only"
    else:
        return
    raise PatchcostError(f"Cannot write {path}: {fault}. Name another file with -o.")


def files_among(words: Iterable[str]) -> list[Path]:
    """The files that a command's words name, such as its script."""
    return [*map(Path, filter(os.path.isfile, words))]


def _holds(source: Path, file: Path) -> bool:
    members = source.iterdir() if source.is_dir() else [source]
    return any(member.exists() and file.samefile(member) for member in members)


def _is_stream(path: Path) -> bool:
    if not path.exists() or path.is_dir():
        return False
    return path.absolute().parent in _STREAM_FOLDERS or not path.is_file()
