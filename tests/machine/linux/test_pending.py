import struct
import subprocess

import click
import pytest

from patchcost.machine import linux
from patchcost.machine.linux import snapshot
from patchcost.report import status as text

OLD, NEW = "6.1.0-9-amd64", "6.1.0-18-amd64"
FLAWS = "sys/devices/system/cpu/vulnerabilities"
INTEL = "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\nstepping\t: 7\n"
AMD = "vendor_id\t: AuthenticAMD\ncpu family\t: 23\nmodel\t\t: 49\nstepping\t: 0\n"
REST = "microcode\t: 0x500\nflags\t: lm vmx"
RUNNING = {
    "proc/cpuinfo": INTEL + REST,
    "proc/sys/kernel/osrelease": OLD,
    "proc/sys/kernel/version": "#1 SMP Debian 6.1.27-1",
    f"{FLAWS}/spectre_v2": "Mitigation: Retpolines",
    f"{FLAWS}/retbleed": "Not affected",
    f"boot/vmlinuz-{OLD}": f"{OLD} (a@b) #1 SMP Debian 6.1.27-1\0",
}
OPTIONS = ("RETPOLINE", "RETBLEED", "SRSO", "SPECTRE_BHI", "RFDS", "TIME_TRAVEL")
UPDATED = RUNNING | {
    f"boot/vmlinuz-{NEW}": "",
    f"boot/config-{NEW}": "".join(f"CONFIG_MITIGATION_{option}=y\n" for option in OPTIONS)
    + "# CONFIG_MITIGATION_ITS is not set",
}


def shown(root):
    return " ".join(click.unstyle(text.render(linux.status(root))).split())


def test_a_newer_kernel_is_pending_with_a_forecast_for_this_cpu(tree):
    root = tree(UPDATED)
    forecast = ("reg_file_data_sampling", "spectre_v2 (BHI)", "time_travel")
    assert linux.status(root).pending.mitigations == forecast
    assert f"kernel {NEW} is installed and not yet running" in shown(root)
    assert "time for a baseline" in shown(root) and "Forecast: it is likely to add" in shown(root)
    assert shown(root).endswith(f"patchcost ab --variant kernel:{OLD} --variant kernel:{NEW}")


@pytest.mark.parametrize(
    ("running", "installed", "pending"),
    [
        (NEW, [OLD, NEW, "6.1.0-18-cloud-amd64", "0-rescue-9f", "6.9.0.old"], None),
        (OLD, ["6.1.0-18-cloud-amd64", NEW, "6.1.0-10-amd64"], NEW),
        ("5.14.0-427.el9.x86_64", ["5.14.0-427.13.1.el9_4.x86_64"], "5.14.0-427.13.1.el9_4.x86_64"),
        ("6.12.99+deb13-amd64", ["6.12.100+deb13-amd64"], "6.12.100+deb13-amd64"),
    ],
)
def test_releases_are_ordered_by_their_numbers(tree, running, installed, pending):
    files = {f"boot/vmlinuz-{release}": "" for release in installed}
    waiting = linux.status(tree(files | {"proc/sys/kernel/osrelease": running})).pending
    assert (waiting and waiting.kernel) == pending


def test_another_build_of_the_running_release_is_pending_and_cannot_be_set_against_it(tree):
    assert linux.status(tree(RUNNING)).pending is None
    root = tree({f"boot/vmlinuz-{OLD}": f"{OLD} (a@b) #1 SMP Debian 6.1.27-2\0"})
    assert f"a new build of kernel {OLD}" in shown(root) and "patchcost ab" not in shown(root)
    assert "No forecast" in shown(root)


def intel(revision, platforms):
    return struct.pack("<9I", 1, revision, 0, 0x50657, 0, 1, platforms, 16, 64).ljust(64, b"\0")


def amd(*patches):
    table = struct.pack("<I8xH2xI8xH2x16x", 0x830F10, 0x8310, 0x800F12, 0x8012)
    sections = (struct.pack("<II4xI16xH6x", 1, 32, *patch) for patch in patches)
    return b"DMA\0" + struct.pack("<II", 0, len(table)) + table + b"".join(sections)


@pytest.mark.parametrize(
    ("cpu", "platform", "content", "pending"),
    [
        (INTEL + REST, "0x2", intel(0x500, 1) + intel(0x603, 2), "0x603"),
        (INTEL + REST, "0x1", intel(0x500, 1) + intel(0x603, 2), None),
        (INTEL + REST, "", intel(0x500, 1) + intel(0x603, 2), None),
        (INTEL + REST, "", intel(0x603, 2)[:20], None),
        (INTEL + REST + " hypervisor", "", intel(0x603, 2), None),
        (AMD + REST, "", amd((0x900, 0x8012), (0x57A, 0x8310)), "0x57a"),
        (AMD + REST, "", amd((0x900, 0x8012)), None),
    ],
    ids=range(7),
)
def test_only_newer_microcode_for_this_very_cpu_is_pending(tree, cpu, platform, content, pending):
    name = "intel-ucode/06-55-07" if "Intel" in cpu else "amd-ucode/microcode_amd_fam17h.bin"
    files = {"proc/cpuinfo": cpu, f"{linux.CPU}/cpu0/microcode/processor_flags": platform}
    root = tree(files | {f"lib/firmware/{name}": ""})
    (root / "lib/firmware" / name).write_bytes(content)
    waiting = linux.status(root).pending
    assert (waiting and waiting.microcode) == pending


def test_a_snapshot_has_what_is_pending(tree, tmp_path):
    root = tree(UPDATED | {"lib/firmware/intel-ucode/06-55-07": ""})
    (root / "lib/firmware/intel-ucode/06-55-07").write_bytes(intel(0x603, 2))
    script = snapshot.functions()
    for folder in ("/boot/", "/lib/", "/proc/", "/sys/devices/"):
        script = script.replace(folder, f"{root}{folder}")
    copied = " ".join(f"{root}/{name}" for name in RUNNING if not name.startswith("boot"))
    script += f'\nsnapshot_files "$1" {copied} && snapshot_pending "$1"'
    subprocess.run(["sh", "-c", script, "sh", tmp_path / "copy"], check=True)
    waiting = linux.status(tmp_path / "copy" / root.relative_to("/")).pending
    assert waiting == linux.status(root).pending and waiting.microcode == "0x603"
