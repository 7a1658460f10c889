"""The wheels of `make dist`. A core that cannot be run here can still be read."""

import hashlib
import os
import re
import struct
import subprocess
import sys
import zipfile

import pytest

from support.tools import ROOT

pytestmark = pytest.mark.long

BIN = "patchcost/core/bin/"


def core_of(target, folder, name, *platforms):
    command = [sys.executable, ROOT / "hatch_build.py", "wheels", folder, target]
    subprocess.run(command, check=True, env=os.environ | {"PATCHCOST_WERROR": "1"})
    [wheel] = folder.glob("*.whl")
    assert wheel.name.endswith(f"-py3-none-{'.'.join(platforms)}.whl")
    with zipfile.ZipFile(wheel) as archive:
        [facts] = (each for each in archive.namelist() if each.endswith(".dist-info/WHEEL"))
        tags = re.findall(r"Tag: (\S+)", archive.read(facts).decode())
        assert tags == [f"py3-none-{platform}" for platform in platforms]
        assert [each for each in archive.namelist() if each.startswith(BIN)] == [BIN + name]
        assert archive.getinfo(BIN + name).external_attr >> 16 & 0o111 == 0o111
        return archive.read(BIN + name)


# RHEL 8 has pages of 64 KiB on Arm.
@pytest.mark.parametrize(
    ("cpu", "machine", "page"), [("x86_64", 62, 4096), ("aarch64", 183, 65536)]
)
def test_a_linux_core_needs_no_c_library(tmp_path, cpu, machine, page):
    kinds = ("manylinux2014", "manylinux_2_17", "musllinux_1_1")
    core = core_of(f"{cpu}-linux", tmp_path, "patchcost-core", *(f"{k}_{cpu}" for k in kinds))
    assert core.startswith(b"\x7fELF\x02\x01")
    found, table, size, count = struct.unpack_from("<18xH12xQ14xHH", core)
    segments = [struct.unpack_from("<I44xQ", core, table + i * size) for i in range(count)]
    load, dynamic, interpreter = 1, 2, 3
    assert found == machine
    assert not {dynamic, interpreter} & {kind for kind, _ in segments}
    assert min(alignment for kind, alignment in segments if kind == load) >= page


def test_the_windows_core_needs_only_what_windows_10_has(tmp_path):
    core = core_of("x86_64-windows", tmp_path, "patchcost-core.exe", "win_amd64")
    [header] = struct.unpack_from("<I", core, 0x3C)
    console = 3
    assert struct.unpack_from("<4sH86xH", core, header) == (b"PE\0\0", 0x8664, console)
    libraries = set(re.findall(rb"([\w-]+)\.dll\0", core.lower()))
    assert {name for name in libraries if not name.startswith(b"api-ms-win-crt-")} == {
        b"kernel32",
        b"ntdll",
        b"ws2_32",
    }


def load_commands(core):
    found, at = {}, 32
    for _ in range(struct.unpack_from("<I", core, 16)[0]):
        kind, size = struct.unpack_from("<II", core, at)
        found.setdefault(kind, []).append(core[at + 8 : at + size])
        at += size
    return found


def check_signature(core, at, size):
    """Apple silicon kills a program unless every page has its hash. See cs_blobs.h in xnu."""
    magic, _, _, _, offset = struct.unpack_from(">5I", core, at)
    directory = core[at + offset : at + size]
    fields = struct.unpack_from(">I8xII8xIIxBxB", directory)
    kind, flags, hashes, pages, limit, algorithm, page_bits = fields
    ad_hoc, sha256, page = 2, 2, 1 << page_bits
    assert (magic, kind, flags & ad_hoc, algorithm) == (0xFADE0CC0, 0xFADE0C02, ad_hoc, sha256)
    assert limit == at
    assert directory[hashes : hashes + 32 * pages] == b"".join(
        hashlib.sha256(core[start : min(start + page, limit)]).digest()
        for start in range(0, limit, page)
    )


@pytest.mark.parametrize(
    ("cpu", "machine", "platform", "oldest"),
    [
        ("x86_64", 0x1000007, "macosx_10_13_x86_64", 0x0A0D00),
        ("aarch64", 0x100000C, "macosx_11_0_arm64", 0x0B0000),
    ],
)
def test_a_macos_core_fits_its_tag_and_makes_only_checked_calls(
    tmp_path, cpu, machine, platform, oldest
):
    core = core_of(f"{cpu}-macos", tmp_path, "patchcost-core", platform)
    executable = 2
    assert struct.unpack_from("<II4xI", core) == (0xFEEDFACF, machine, executable)
    commands = load_commands(core)
    symbols, library, signature, version_min, build_version = 0x2, 0xC, 0x1D, 0x24, 0x32
    [version] = commands.get(version_min) or [each[4:] for each in commands[build_version]]
    assert struct.unpack_from("<I", version) == (oldest,)
    assert [each[16:].rstrip(b"\0") for each in commands[library]] == [
        b"/usr/lib/libSystem.B.dylib"
    ]
    if cpu == "aarch64":
        check_signature(core, *struct.unpack("<II", *commands[signature]))

    table, count, names, _ = struct.unpack("<4I", *commands[symbols])
    undefined = 1
    imported = {
        re.match(rb"_*(\w+)", core[names + at : names + at + 99])[1].decode()
        for at, kind in struct.iter_unpack("<IB11x", core[table : table + 16 * count])
        if kind == undefined
    }
    checked = set(re.findall(r"`(\w+)`", (ROOT / "native/platform/darwin.c").read_text()))
    assert "getppid" in imported
    assert imported - checked <= ISO_C, "check it against Apple's source, and add it to darwin.c"


# And what the compiler puts in.
ISO_C = {"error", "stderrp", "dyld_stub_binder", "bzero"}
ISO_C |= set(
    re.findall(
        r"\w+",
        """atoi calloc exit Exit fclose ferror fopen fprintf fputc fputs free fscanf fwrite getenv
        malloc memcpy memset qsort realloc remove snprintf sscanf strchr strcmp strcspn strdup
        strerror strlen strncmp strspn strstr strtol strtoll vsnprintf""",
    )
)
