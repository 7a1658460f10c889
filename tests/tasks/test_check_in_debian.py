"""A real update of Debian in QEMU. The timings are emulated, so only what is said counts."""

import re
import shutil
import subprocess

import pytest

from support import debian
from support.debian import ssh, until
from support.tools import require

pytestmark = [pytest.mark.long, pytest.mark.posix]

GRUB = "grub-install --removable --no-nvram && update-grub"
NEWER_KERNELS = r"^linux-image-6\.12\.[0-9]+.*-cloud-amd64$"


def newer_kernel(folder):
    search = [require("apt-cache"), "search", "--names-only", NEWER_KERNELS]
    listed = subprocess.run(search, capture_output=True, text=True, check=True).stdout
    if not (names := re.findall(r"^\S+", listed, re.MULTILINE)):
        pytest.skip("apt offers no newer kernel")
    subprocess.run(["apt-get", "download", max(names)], cwd=folder, check=True, capture_output=True)
    return max(names).removeprefix("linux-image-"), next(folder.glob("*.deb"))


def send(file, path):
    with file.open("rb") as content:
        subprocess.run([shutil.which("ssh"), "debian", f"cat >{path}"], stdin=content, check=True)


def patiently(script):
    """Runs a script that can take longer than one ssh may, and returns what it printed."""
    ssh(f"rm -f ended; (({script}) >printed 2>&1; echo $? >ended) >/dev/null 2>&1 &")
    status, _, printed = until("test -s ended && cat ended printed").partition("\n")
    print(printed, flush=True)
    assert status == "0"
    return printed


def test_status_sees_a_kernel_coming_and_a_first_check_looks_back_at_it(tmp_path, monkeypatch):
    new, package = newer_kernel(tmp_path)
    initramfs = debian.initramfs_for(package, tmp_path)
    releases = []

    def update():
        releases.append(old := ssh("uname -r").strip())
        assert "Pending" not in ssh("patchcost status")
        send(package, "new.deb")
        send(initramfs, f"/boot/{initramfs.name}")
        patiently("rm /etc/kernel/postinst.d/initramfs-tools && dpkg --force-depends -i new.deb")
        said = " ".join(patiently("patchcost status && journalctl --sync").split())
        assert f"kernel {new} is installed and not yet running" in said and "Forecast" in said
        assert f"patchcost ab --variant kernel:{old} --variant kernel:{new}" in said

    with debian.running(tmp_path, monkeypatch, GRUB, update):
        assert ssh("uname -r").strip() == new
        screen = patiently("patchcost check --time 2")
        booted = ssh("date -d @$(sed -n 's/^btime //p' /proc/stat) +%F").strip()
        assert f"has run since {booted}" in " ".join(screen.split())
        assert f"kernel: {releases[0]} -> {new}" in screen and "kernel's log" not in screen
        assert len(screen.splitlines()) <= 24 and "Pending" not in screen
