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


def test_status_sees_a_kernel_coming_and_a_first_check_looks_back_at_it(tmp_path, monkeypatch):
    new, package = newer_kernel(tmp_path)
    with debian.running(tmp_path, monkeypatch, GRUB):
        old = ssh("uname -r").strip()
        assert "Pending" not in ssh("patchcost status")
        with package.open("rb") as file:
            subprocess.run([shutil.which("ssh"), "debian", "cat >new.deb"], stdin=file, check=True)
        # Making an initramfs can take longer than one ssh may.
        ssh("systemd-run sh -c 'dpkg --force-depends -i /root/new.deb; echo $? >/root/installed'")
        assert until("cat installed").strip() == "0"
        said = " ".join(ssh("patchcost status").split())
        assert f"kernel {new} is installed and not yet running" in said and "Forecast" in said
        assert f"patchcost ab --variant kernel:{old} --variant kernel:{new}" in said

        ssh("systemctl reboot", check=False)
        until(f"test $(uname -r) = {new} && systemctl is-active multi-user.target")
        assert "Pending" not in ssh("patchcost status")
        ssh("(patchcost check --time 2 >screen 2>&1; touch checked) >/dev/null 2>&1 &")
        screen = until("test -e checked && cat screen")
        print(screen)
        booted = ssh("date -d @$(sed -n 's/^btime //p' /proc/stat) +%F").strip()
        assert f"has run since {booted}" in " ".join(screen.split())
        assert f"kernel: {old} -> {new}" in screen and "kernel's log" not in screen
        assert len(screen.splitlines()) <= 24
