"""Finds a kernel for a guest, and the modules that it needs to reach the host's files."""

import os
import platform
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from patchcost.errors import PatchcostError
from patchcost.machine import linux

# These places in an x86 image are those of Linux's Documentation/arch/x86/boot.rst.
_MAGIC, _MAGIC_PLACE = b"HdrS", slice(0x202, 0x206)
_VERSION_POINTER, _VERSION_BASE = slice(0x20E, 0x210), 0x200
_HEADER_BYTES = 0x10400
_DECOMPRESSORS = {".xz": "xz", ".gz": "gzip", ".zst": "zstd"}


class Kernel(NamedTuple):
    image: Path
    release: str
    modules: Path  # The folder is missing if the kernel has no modules.


def find(name: str) -> Kernel:
    """`name` is a release or the path of an image. An empty one stands for the running kernel."""
    wanted = name or platform.release()
    places = [Path(f"/boot/vmlinuz-{wanted}"), Path(f"/lib/modules/{wanted}/vmlinuz")]
    candidates = [Path(name).expanduser(), *places] if name else places
    image = next((place for place in candidates if os.path.isfile(place)), None)  # noqa: PTH113
    if not image:
        images = sorted(Path("/boot").glob("vmlinuz-*"))
        installed = ", ".join(path.name.removeprefix("vmlinuz-") for path in images) or "none"
        remedy = "Give" if name else "With --guest-kernel, give"
        raise PatchcostError(
            f"There is no image of the kernel {wanted}. {remedy} the path of an image, or an "
            f"installed release. The installed releases are: {installed}."
        )
    release = _release(image)
    image = image.resolve()
    # A package that was only unpacked has its modules beside its own boot folder.
    beside = [image.parent.parent / top / release for top in ("lib/modules", "usr/lib/modules")]
    return Kernel(image, release, next(filter(Path.is_dir, beside), Path("/lib/modules", release)))


def _release(image: Path) -> str:
    try:
        with image.open("rb") as file:
            header = file.read(_HEADER_BYTES)
    except OSError as error:
        raise PatchcostError(
            f"Cannot read the kernel {image}: {error.strerror}. Ubuntu lets only root read it. "
            "Have root make a copy that you can read, and give the copy's path."
        ) from None
    start = _VERSION_BASE + int.from_bytes(header[_VERSION_POINTER], "little")
    version = re.match(rb"\d[!-~]+", header[start:])
    if header[_MAGIC_PLACE] != _MAGIC or not version:
        raise PatchcostError(f"{image} is no x86 Linux kernel. Give a file such as /boot/vmlinuz.")
    return version[0].decode()


def has_module(kernel: Kernel, name: str) -> bool:
    """Whether the kernel can load this module, or has it built in."""
    built_in = linux.read(kernel.modules / "modules.builtin")
    return f"/{name}.ko" in built_in or any(kernel.modules.rglob(f"{name}.ko*"))


def modules(kernel: Kernel, wanted: Sequence[str]) -> dict[str, bytes]:
    """Returns the modules by name, each after those that it needs. Built-in ones are left out."""
    files = {
        path.name.partition(".")[0].replace("-", "_"): path
        for path in kernel.modules.rglob("*.ko*")
    }
    ordered: dict[str, bytes] = {}

    def add(name: str) -> None:
        if name in files and name not in ordered:
            code = _decompressed(files[name])
            # An unpacked package has no modules.dep, but each module lists its own needs.
            needs = re.search(rb"\0depends=([\w,-]*)\0", code)
            for needed in needs[1].decode().split(",") if needs else ():
                add(needed.replace("-", "_"))
            ordered[name] = code

    for name in wanted:
        add(name)
    return ordered


def _decompressed(module: Path) -> bytes:
    program = _DECOMPRESSORS.get(module.suffix)
    try:
        if not program:
            return module.read_bytes()
        return subprocess.run([program, "-dc", module], capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        remedy = f", and that {program} is installed" if program else ""
        raise PatchcostError(f"Cannot read {module}. Check that you may read it{remedy}.") from None
