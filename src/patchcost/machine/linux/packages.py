"""When kernels and microcode were installed, from dpkg's logs, dnf's logs or rpm's database."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from patchcost.machine.linux import boots

_DPKG_LINE = re.compile(r"(\S+ \S+) (?:install|upgrade) ([^\s:]+)\S* \S+ (\S+)")
_DPKG_KERNEL = re.compile(r"linux-image-(?:unsigned-)?(\d+\.\d+\.\d\S*?)(?:-unsigned)?(?<!-dbg)")
_DPKG_MICROCODE = ("intel-microcode", "amd64-microcode")
_DNF_LINE = re.compile(r"(\S+) (?:SUBDEBUG|INFO) (?:Installed|Upgrade|Downgrade): (\S+)")
_RPM_KERNELS = ("kernel", "kernel-core")
_RPM_MICROCODE = ("microcode_ctl", "amd-ucode-firmware", "ucode-intel", "ucode-amd")
_RPM_PACKAGE = re.compile(r"(.+)-(?:\d+:)?([^-]+-[^-]+)")
_RPM_FORMAT = r"%{INSTALLTIME} %{NAME}-%{VERSION}-%{RELEASE}.%{ARCH}\n"


class Installation(NamedTuple):
    time: datetime
    # The name of a package of microcode. It is empty for a kernel, whose version is its release.
    microcode: str
    version: str


def installations(root: Path) -> list[Installation]:
    """Oldest first. A log also knows the packages that are gone, so rpm is asked only after it."""
    return sorted([*_of_dpkg(root), *_of_dnf(root)] or _of_rpm(root))


def _lines(root: Path, name: str) -> Iterator[str]:
    """The lines of a log and of its rotated copies, as far as each can be read."""
    for path in (root / "var/log").glob(f"{name}*"):
        opener = gzip.open if path.suffix == ".gz" else open
        with (
            suppress(OSError, EOFError, zlib.error),
            opener(path, "rt", encoding="utf-8", errors="replace") as file,
        ):
            yield from file


def _of_dpkg(root: Path) -> Iterator[Installation]:
    for line in filter(None, map(_DPKG_LINE.match, _lines(root, "dpkg.log"))):
        stamp, package, version = line.groups()
        with suppress(ValueError):
            if kernel := _DPKG_KERNEL.fullmatch(package):
                yield Installation(datetime.fromisoformat(stamp).astimezone(), "", kernel[1])
            elif package in _DPKG_MICROCODE:
                yield Installation(datetime.fromisoformat(stamp).astimezone(), package, version)


def _of_dnf(root: Path) -> Iterator[Installation]:
    for line in filter(None, map(_DNF_LINE.match, _lines(root, "dnf.rpm.log"))):
        with suppress(ValueError):
            yield from _of_rpm_package(datetime.fromisoformat(line[1]).astimezone(), line[2])


def _of_rpm(root: Path) -> Iterator[Installation]:
    if not any((root / "var/lib/rpm").glob("*")):  # rpm would make an empty database.
        return
    query = ["rpm", f"--dbpath={root / 'var/lib/rpm'}", "--query", f"--queryformat={_RPM_FORMAT}"]
    answer = boots.printed([*query, *_RPM_KERNELS, *_RPM_MICROCODE])
    for stamp, package in re.findall(r"^(\d+) (\S+)$", answer, re.MULTILINE):
        yield from _of_rpm_package(datetime.fromtimestamp(int(stamp), UTC), package)


def _of_rpm_package(time: datetime, package: str) -> Iterator[Installation]:
    parts = _RPM_PACKAGE.fullmatch(package)
    if parts and parts[1] in _RPM_KERNELS:
        yield Installation(time, "", parts[2])
    elif parts and parts[1] in _RPM_MICROCODE:
        yield Installation(time, parts[1], parts[2].rpartition(".")[0])
