"""Writes a file so that a reader, or a reboot, finds all of it or none, and reads it back."""

import errno
import os
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeAlias

PARTIAL_SUFFIX = ".partial"
# The bytes of a file, or for a large one a function that gives them piece by piece.
Content: TypeAlias = bytes | Callable[[], Iterable[bytes]]
PRIVATE_FILE, PRIVATE_PROGRAM, PRIVATE_FOLDER = 0o600, 0o700, 0o700

# No record in a store comes near this size.
_MOST_BYTES = 2**28
_RETRY_SECONDS = (0.01, 0.05, 0.2, 0.5, 1.0) if sys.platform == "win32" else ()


def read_whole(path: Path) -> bytes:
    """Refuses a pipe, a device or a huge file, which could hang us or fill the memory."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is no ordinary file", str(path))
    if status.st_size > _MOST_BYTES:
        raise OSError(errno.EFBIG, "it is far too large", str(path))
    return path.read_bytes()


def pieces(content: Content) -> Iterable[bytes]:
    return [content] if isinstance(content, bytes) else content()


def make_folder(path: Path, mode: int = PRIVATE_FOLDER) -> None:
    """Gives a new folder this mode whatever the umask, and leaves one that exists as it is."""
    if path.is_dir():
        return
    path.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    with suppress(OSError):  # Some file systems have no modes.
        path.chmod(mode | path.stat().st_mode & stat.S_ISGID)


def write_whole(
    path: Path, content: Content, *, mode: int | None = PRIVATE_FILE, flush: bool = True
) -> None:
    """The file has its mode before it has any content. With None, the umask decides."""
    partial = path.with_name(f".{os.urandom(6).hex()}{PARTIAL_SUFFIX}")
    try:
        name = partial if os.path.lexists(path) else path
        if not _write_unnamed(name, content, mode, flush):
            name = partial
            with open(name, "xb", opener=lambda file, flags: _create(file, flags, mode)) as file:
                _fill(file, content)
        if name == partial:
            _rename(partial, path)
    finally:
        with suppress(OSError):
            partial.unlink()
    if not flush and sys.platform == "linux":
        return
    # The new name must reach the disk too. Windows and some file systems sync no folder.
    with suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def flush_all() -> None:
    """Waits for the files that were written without `flush`, which only Linux heeds."""
    if sys.platform == "linux":
        os.sync()


def try_writing(folder: Path) -> None:
    with tempfile.TemporaryFile(prefix=".", suffix=PARTIAL_SUFFIX, dir=folder) as file:
        _fill(file, b"\n")


def _create(path: str | Path, flags: int, mode: int | None) -> int:
    descriptor = os.open(path, flags, 0o666 if mode is None else PRIVATE_FILE)
    if mode is not None and sys.platform != "win32":
        with suppress(OSError):  # Some file systems have no modes.
            os.fchmod(descriptor, mode)
    return descriptor


def _write_unnamed(path: Path, content: Content, mode: int | None, flush: bool) -> bool:
    """Names the file once it is whole, so a kill leaves no part. Returns whether that worked."""
    if sys.platform != "linux":
        return False
    try:
        descriptor = _create(path.parent, os.O_TMPFILE | os.O_WRONLY, mode)
    except OSError:  # NFS has no unnamed files.
        return False
    with os.fdopen(descriptor, "wb") as file:
        _fill(file, content, flush)
        try:
            # The absolute path needs no folder, but without one Python would not follow the link.
            os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
        except OSError:
            return False
    return True


def _fill(file: IO[bytes], content: Content, flush: bool = True) -> None:
    file.writelines(pieces(content))
    file.flush()
    if not flush and sys.platform == "linux":
        return
    os.fsync(file.fileno())
    if sys.platform == "darwin":  # On macOS, fsync leaves the data in the drive's own cache.
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(file.fileno(), fcntl.F_FULLFSYNC)


def _rename(partial: Path, path: Path) -> None:
    """Windows refuses while a reader, such as a virus scanner, has either file open."""
    for pause in _RETRY_SECONDS:
        try:
            partial.replace(path)
        except PermissionError:
            time.sleep(pause)
        else:
            return
    partial.replace(path)
