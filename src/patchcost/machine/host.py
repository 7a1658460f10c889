"""This machine, whichever system it runs. The layers above ask here, and not `sys.platform`."""

import os
import shlex
import signal
import sys
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from patchcost.errors import PatchcostError
from patchcost.machine import linux, load
from patchcost.model.status import Status

if sys.platform == "win32":
    from patchcost.machine import portable
    from patchcost.machine import windows as _system

    NAME = "Windows"
elif sys.platform == "darwin":
    from patchcost.machine import macos as _system
    from patchcost.machine import portable

    NAME = "macOS"
else:
    _system = linux
    NAME = "Linux"

# Only this package may test these three. The other layers use the constants that follow them.
LINUX, WINDOWS, MACOS = (name == NAME for name in ("Linux", "Windows", "macOS"))

# Whether patchcost can count another program's system calls, switches and faults.
CAN_COUNT_EVENTS = LINUX
CAN_RUN_HPC = LINUX
CAN_SWITCH_MITIGATIONS = not MACOS
# Whether the user switches mitigations in the registry and restarts, with no boot loader involved.
SWITCHES_IN_REGISTRY = WINDOWS
HAS_CRON = HAS_SH = HAS_UNIX_SOCKETS = not WINDOWS
PROGRAMS_HAVE_EXTENSIONS = WINDOWS
HAS_PROC = CAN_SWITCH_USER = LINUX
HAS_SUITE_PROGRAMS = LINUX  # The other systems usually lack most of the programs that suites run.
# Outside Linux, the name chromium stands for both Chrome and Edge.
CHROMIUM_MAY_BE_EDGE = not LINUX
TEMPORARY_VARIABLES = ("TMPDIR", "TEMP", "TMP") if WINDOWS else ("TMPDIR",)
FILE_CLOCK_TICK_SECONDS = 0.02 if WINDOWS else 0.01  # A file's times move in steps of up to this.


def needs_linux(what: str, instead: str = "") -> None:
    """Refuses a command or a flag on any other system, in one line."""
    if not LINUX:
        raise PatchcostError(f"{what} needs Linux. {instead}".strip())


def status(root: Path | None = None) -> Status:
    """Reads this machine's mitigations, or those in a copy of a Linux machine's /proc and /sys."""
    return _system.status() if root is None else linux.status(root)


def environment() -> dict[str, str]:
    return _system.environment()


def usable_cpus() -> list[int]:
    """Lists the CPUs that we may use: fast cores before slow, and sibling threads last."""
    return _system.usable_cpus()


def file_system(folder: Path) -> str:
    """Returns the type of the file system that holds `folder`."""
    return _system.file_system(folder)


def counters(cpus: Collection[int]) -> load.Counters | None:
    """Reads the load. Returns None where the system cannot tell our own work from the rest."""
    if sys.platform == "win32" or sys.platform == "darwin":
        return portable.counters(cpus, _system.own_cpu_seconds())
    return load.counters(cpus)


def tells_usage() -> bool:
    """Says whether a process's CPU time and peak memory are known. Wine gives mostly zeros."""
    if sys.platform == "win32":
        return not _system.is_wine()
    return True


def descendants(ancestor: int) -> list[int]:
    """Parents come before their children."""
    if sys.platform == "win32" or sys.platform == "darwin":
        return portable.descendants(ancestor)
    from patchcost.machine.linux import processes

    return processes.descendants(ancestor)


def set_suspended(pid: int, suspended: bool) -> None:
    """Raises the same errors as `os.kill`."""
    if sys.platform == "win32":
        portable.set_suspended(pid, suspended)
    else:
        os.kill(pid, signal.SIGSTOP if suspended else signal.SIGCONT)


def user_id() -> int | None:
    """Returns None on Windows, which has no root and whose files name no owner to `stat`."""
    if sys.platform == "win32":
        return None
    return os.geteuid()


def is_root() -> bool:
    return user_id() == 0


def give_to_user(name: str, owned: Collection[Path], passed: Collection[Path]) -> tuple[int, int]:
    """Lets a user own some folders and pass through others. Returns its user and group ids."""
    if sys.platform == "win32":
        raise KeyError(name)
    import pwd

    user = pwd.getpwnam(name)
    for folder in dict.fromkeys(owned):
        for path in (*folder.rglob("*"), folder):
            os.chown(path, user.pw_uid, user.pw_gid)
    for folder in passed:
        os.chown(folder, -1, user.pw_gid)
        folder.chmod(0o710)
    return user.pw_uid, user.pw_gid


class Room(NamedTuple):
    """The space that a user may still fill. A field is None if the file system sets no limit."""

    bytes: int | None
    files: int | None


def room(folder: Path) -> Room:
    import shutil  # It is slow to load, and `status` does not need it.

    space = shutil.disk_usage(folder)
    free = space.free if space.total else None
    if sys.platform == "win32":
        return Room(free, None)
    inodes = os.statvfs(folder)
    return Room(free, inodes.f_favail if inodes.f_files else None)


def recorded_version(program: Path) -> str | None:
    """Reads the version from a Windows program's file. Other systems have none, and give None."""
    if sys.platform == "win32":
        return _system.file_version(program)
    return None


def shell(line: str) -> list[str]:
    """Returns the words that run a line in this system's shell. The core quotes them for cmd."""
    return ["cmd", "/d", "/s", "/c", line] if WINDOWS else ["/bin/sh", "-c", line]


def split_words(line: str) -> list[str]:
    """Splits a command line. On Windows a backslash is part of a path, and escapes nothing."""
    if not WINDOWS:
        return shlex.split(line)
    reader = shlex.shlex(line, posix=True)
    reader.whitespace_split, reader.commenters, reader.escape = True, "", ""
    return list(reader)


def is_ours(path: Path) -> bool:
    """Whether a file belongs to this user. Windows keeps others out by its access lists."""
    owner = path.stat().st_uid
    return sys.platform == "win32" or owner == os.geteuid()
