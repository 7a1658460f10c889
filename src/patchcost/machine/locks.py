"""Locks that the kernel drops when their holder dies, however it dies."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from patchcost.errors import PatchcostError

_RETRY_SECONDS = 0.5

# The lock belongs to the host, so its path depends on neither the user, TMPDIR nor the store.
if sys.platform == "win32":
    import msvcrt

    _HOST_LOCK = Path(os.environ.get("PROGRAMDATA", "C:/ProgramData"), "patchcost.lock")
    # On Windows a locked byte cannot be read, so the lock is on a byte beyond any content.
    _LOCKED_BYTE = 1 << 30

    def try_lock(descriptor: int) -> bool:
        position = os.lseek(descriptor, 0, os.SEEK_CUR)
        os.lseek(descriptor, _LOCKED_BYTE, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        finally:
            os.lseek(descriptor, position, os.SEEK_SET)
        return True

    def _open_shared(path: Path) -> int:
        return os.open(path, os.O_RDONLY | os.O_CREAT)

else:
    import fcntl

    _HOST_LOCK = Path("/tmp/patchcost.lock")

    def try_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _open_shared(path: Path) -> int:
        # Opening another user's file in /tmp with O_CREAT is refused (fs.protected_regular).
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        try:
            descriptor = os.open(path, flags | os.O_CREAT | os.O_EXCL)
        except FileExistsError:
            return os.open(path, flags)
        os.fchmod(descriptor, 0o444)
        return descriptor


def host_lock_path() -> Path:
    return Path(os.environ.get("PATCHCOST_LOCK") or _HOST_LOCK)


@contextmanager
def sole_measurement(wait: bool = False) -> Iterator[None]:
    """Holds this host's lock, since two measurements at once would spoil each other."""
    path = host_lock_path()
    try:
        descriptor = _open_shared(path)
    except OSError as error:
        raise PatchcostError(
            f"Cannot open the lock {path}: {error.strerror}. Set PATCHCOST_LOCK to a file on a "
            "local disk."
        ) from None
    try:
        while not try_lock(descriptor):
            if not wait:
                raise PatchcostError(
                    "This machine is already being measured by another patchcost, and two runs "
                    "at once would spoil each other. Let it finish, or pass --wait."
                )
            time.sleep(_RETRY_SECONDS)
        yield
    finally:
        os.close(descriptor)
