"""Keeps the shared file system out of a guest's timings, where its slowness would hide a cost.

The agent watches which files a workload opens in an untimed round, and copies those into the
guest's memory. It then counts the requests that the timed rounds still send to the host.
"""

import ctypes
import os
import shutil
import stat
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from select import select

MEMORY = Path("/dev/shm")
_LOADERS = Path("/lib64")
# These values are those of linux/fanotify.h.
_CLOSE_ON_EXEC, _UNLIMITED_QUEUE = 0x1, 0x10
_ADD_MOUNT = 0x1 | 0x10
_OPENED_FILES_AND_FOLDERS = 0x20 | 0x40000000
_EVENT = struct.Struct("=IBBHQii")
# These are from linux/mount.h and linux/prctl.h.
_BIND, _SET_DUMPABLE = 0x1000, 4
_POLL_SECONDS = 0.05


@contextmanager
def as_root() -> Iterator[None]:
    user = os.geteuid()
    os.seteuid(0)
    try:
        yield
    finally:
        os.seteuid(user)
        allow_own_descriptors()


def allow_own_descriptors() -> None:
    """After a change of user, /proc/self/fd is closed to a process until it asks for this."""
    ctypes.CDLL(None).prctl(_SET_DUMPABLE, 1, 0, 0, 0)


@contextmanager
def copying_what_is_opened() -> Iterator[None]:
    """Without fanotify in the kernel it copies nothing, and the count of requests shows that."""
    library = ctypes.CDLL(None)
    with as_root():
        events = library.fanotify_init(_CLOSE_ON_EXEC | _UNLIMITED_QUEUE, os.O_RDONLY)
        mask = ctypes.c_uint64(_OPENED_FILES_AND_FOLDERS)
        library.fanotify_mark(events, _ADD_MOUNT, mask, -1, b"/")
    if events < 0:
        yield
        return
    opened: set[Path] = set()
    done = threading.Event()
    reader = threading.Thread(target=_read_events, args=(events, opened, done))
    reader.start()
    try:
        yield
    finally:
        done.set()
        reader.join()
        os.close(events)
    with as_root():
        _copy(opened)


def _read_events(events: int, opened: set[Path], done: threading.Event) -> None:
    while (ready := select([events], [], [], _POLL_SECONDS)[0]) or not done.is_set():
        with suppress(OSError):
            for *_, descriptor, process in _EVENT.iter_unpack(
                os.read(events, 4096) if ready else b""
            ):
                if process != os.getpid():
                    opened.add(Path(f"/proc/self/fd/{descriptor}").readlink())
                os.close(descriptor)


def _copy(opened: set[Path]) -> None:
    trees = _walked_trees({path for path in opened if path.is_dir()})
    for tree in trees:
        copy = Path(tempfile.mkdtemp(dir=MEMORY))
        if subprocess.run(["cp", "-a", f"{tree}/.", copy], capture_output=True).returncode:
            shutil.rmtree(copy)
        else:
            ctypes.CDLL(None).mount(bytes(copy), bytes(tree), None, _BIND, None)
    for file in opened:
        if trees.isdisjoint(file.parents):
            # Any change makes the overlay copy a file into its upper layer, which is in memory.
            with suppress(OSError):
                if stat.S_ISREG(mode := file.stat().st_mode):
                    file.chmod(stat.S_IMODE(mode))
    for link in _links_to(opened):
        with suppress(OSError):
            os.utime(link, follow_symlinks=False, ns=(0, link.lstat().st_mtime_ns))
    os.chdir(Path.cwd())  # The working folder may be one of those that were just replaced.


def _links_to(opened: set[Path]) -> Iterator[Path]:
    """The symbolic links that probably led to these files.

    9p asks the host about each link whenever it is followed. The links are those such as /lib, and
    those that are named like a file, such as libz.so.1 and sh.
    """
    yield from filter(Path.is_symlink, Path("/").iterdir())
    names = "/".join(path.name for path in opened)
    for folder in {_LOADERS, *(path.parent for path in opened)}:
        with suppress(OSError), os.scandir(folder) as entries:
            yield from [Path(e) for e in entries if e.name in names and e.is_symlink()]


def _walked_trees(listed: set[Path]) -> set[Path]:
    """The topmost folders that were listed down to their last subfolder.

    An overlay asks the host whenever such a folder is listed, so the whole tree must be replaced.
    """
    walked: set[Path] = set()
    for folder in sorted(listed, key=lambda folder: -len(folder.parts)):
        with suppress(OSError), os.scandir(folder) as entries:
            if all(Path(e) in walked for e in entries if e.is_dir(follow_symlinks=False)):
                walked.add(folder)
    return {folder for folder in walked if folder.parent not in walked}


def requests() -> int:
    """How many answers the host's file server has sent so far."""
    lines = Path("/proc/interrupts").read_text().splitlines()
    queues = (line.split() for line in lines if "virtio" in line and "-requests" in line)
    return sum(int(word) for words in queues for word in words if word.isdecimal())


@cache
def seconds_per_request() -> float:
    """Times the opening of this very file, which no workload has had copied.

    The quickest try counts, since a busy moment on the host can slow the others many times over.
    """
    times = []
    for _ in range(9):
        before, began = requests(), time.monotonic()
        os.close(os.open(__file__, os.O_RDONLY))
        times.append((time.monotonic() - began) / max(1, requests() - before))
    return min(times)
