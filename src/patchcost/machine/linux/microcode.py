"""The revision of the microcode that is installed for this CPU.

The layouts of the files are those of arch/x86/kernel/cpu/microcode/ in Linux.
"""

import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from patchcost.machine import linux

_INTEL_HEADER = struct.Struct("<4xI16xI4xI")  # the revision, the platforms and the whole size
_INTEL_DEFAULT_BYTES = 2048
_AMD_MAGIC = b"DMA\0"
_AMD_CPU = struct.Struct("<I8xH2x")  # a signature, and the number that patches know it by
_AMD_PATCH = struct.Struct("<4xI16xH")  # the revision, and that number


def installed(root: Path, cpu: Mapping[str, str]) -> int | None:
    """`cpu` has the fields of /proc/cpuinfo. Returns None if no file is known to suit it."""
    with suppress(OSError, KeyError, ValueError, struct.error):
        family, model, stepping = (int(cpu[name]) for name in ("cpu family", "model", "stepping"))
        if cpu["vendor_id"] == "GenuineIntel":
            file = root / f"lib/firmware/intel-ucode/{family:02x}-{model:02x}-{stepping:02x}"
            platform = linux.read(root / linux.CPU / "cpu0/microcode/processor_flags")
            return _for_intel(file.read_bytes(), int(platform or "0", 16))
        file = root / f"lib/firmware/amd-ucode/microcode_amd_fam{family:02x}h.bin"
        signature = (family - 15) << 20 | (model >> 4) << 16 | 0xF00 | (model & 15) << 4 | stepping
        return max(_for_amd(file.read_bytes(), signature), default=None)
    return None


def _for_intel(content: bytes, platform: int) -> int | None:
    """Finds the revision for an Intel CPU, whose model may have one for each platform.

    If our platform is unknown, only the oldest revision is certain.
    """
    revisions, at = [], 0
    while at < len(content):
        revision, platforms, size = _INTEL_HEADER.unpack_from(content, at)
        if platforms & platform or not platform:
            revisions.append(int(revision))
        at += size or _INTEL_DEFAULT_BYTES
    return (max if platform else min)(revisions, default=None)


def _for_amd(content: bytes, signature: int) -> Iterator[int]:
    numbers: dict[int, int] = {}
    at = 0
    while at < len(content):
        if content.startswith(_AMD_MAGIC, at):
            at += len(_AMD_MAGIC)
        is_patch, size = struct.unpack_from("<II", content, at)
        section = content[at + 8 : (at := at + 8 + size)]
        if not is_patch:
            numbers = dict(_AMD_CPU.iter_unpack(section))
            continue
        revision, number = _AMD_PATCH.unpack_from(section)
        if number == numbers.get(signature):
            yield revision
