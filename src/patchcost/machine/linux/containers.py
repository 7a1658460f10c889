"""Tells which machine a container runs on, since its host name is often new each time."""

import os
from pathlib import Path

from patchcost.machine import linux
from patchcost.model import facts

# The machine's own namespace of host names has a fixed number, PROC_UTS_INIT_INO in Linux.
_OWN_NAMESPACE = f"uts:[{0xEFFFFFFE}]"
# Only these kinds of disk name are unique. Every QEMU disk has the same "t10." name.
_UNIQUE = ("naa.", "eui.", "uuid.")
# Firmware whose maker never set a UUID has one of these.
_UNSET_UUIDS = (
    "03000200-0400-0500-0006-000700080009",
    "00020003-0004-0005-0006-000700080009",
    "00000000-0000-0000-0000-000000000000",
    "ffffffff-ffff-ffff-ffff-ffffffffffff",
)
_DIGEST_DIGITS = 16


def identity(root: Path = linux.ROOT) -> dict[str, str]:
    """The facts CONTAINER and HARDWARE, as far as they are known. Outside a container, neither."""
    try:
        namespace = os.fspath((root / "proc/self/ns/uts").readlink())
    except OSError:
        return {}
    if namespace == _OWN_NAMESPACE:
        return {}
    known = {facts.CONTAINER: linux.read(root / "proc/sys/kernel/hostname")}
    if serial := _serial_number(root):
        import hashlib  # It is slow to load.

        known[facts.HARDWARE] = hashlib.sha256(serial.encode()).hexdigest()[:_DIGEST_DIGITS]
    return known


def _serial_number(root: Path) -> str:
    """Only root may read the machine's UUID. Anyone may read the name of its first disk."""
    uuid = linux.read(root / "sys/class/dmi/id/product_uuid").lower()
    if uuid and uuid not in _UNSET_UUIDS:
        return uuid
    names = (
        linux.read(disk / "wwid") or linux.read(disk / "device/wwid")
        for disk in sorted((root / "sys/block").glob("*"))
    )
    first = next(filter(None, names), "")
    return first if first.startswith(_UNIQUE) else ""
