"""Debian with systemd, in QEMU under UEFI. The timings are emulated, so only behaviour counts."""

import json

import pytest

from support import debian
from support.debian import ssh, until

pytestmark = pytest.mark.long

KERNEL = "/boot/vmlinuz-$(uname -r) /boot/initrd.img-$(uname -r)"
SYSTEMD_BOOT = f"bootctl install && kernel-install add $(uname -r) {KERNEL}"
GRUB = "grub-install --removable --no-nvram && update-grub"
SWEEP = "sweep --yes --variant meltdown --repeats 1 --test syscall --copies 1 --time 0.2"
IN_A_VARIANT = "grep -q patchcost.sweep /proc/cmdline"
NORMAL = f"! {IN_A_VARIANT} && grep PTI /sys/devices/system/cpu/vulnerabilities/meltdown"
UNIT = "patchcost-sweep.service"
# An emulated reboot must fit into this time on a busy machine. The guard acts within twice as long.
BOOT_SECONDS = 360
LEFTOVERS = "find /etc /boot -name '*patchcost*' -o -name custom.cfg -o -path /etc/kernel/cmdline"


def finished_report():
    until(f"{NORMAL} && test ! -e /etc/systemd/system/{UNIT} && ! systemctl is-active {UNIT}")
    assert ssh(LEFTOVERS) == ""
    report = json.loads(ssh("patchcost sweep --report --format json"))
    assert report["restored"] and report["emulated"] and not report["failed"]
    return {variant["name"]: variant["exposes"] for variant in report["variants"]}


def test_with_systemd_boot_it_sweeps_itself_through_an_update_and_a_failed_unit(
    tmp_path, monkeypatch
):
    with debian.running(tmp_path, monkeypatch, SYSTEMD_BOOT):
        assert "one-shot systemd-boot entry" in " ".join(ssh("patchcost sweep").split())
        # With this file, the unit fails in the first boot of the sweep, but passes its trial.
        folder = f"/etc/systemd/system/{UNIT}.d"
        ssh(f"mkdir {folder}; printf '[Service]\\nExecStartPre=/bin/false' >{folder}/fail.conf")
        ssh(f"patchcost {SWEEP} --settle 0 --boot-timeout 120", check=False)
        until(f"{IN_A_VARIANT} && systemctl is-failed {UNIT}")
        ssh(f"kernel-install add 1.0 {KERNEL} && rm -r {folder}")
        assert debian.LINE in (entry := ssh("cat /boot/efi/loader/entries/*-1.0.conf"))
        assert "patchcost" not in entry and "panic" not in entry

        until(NORMAL)
        ssh("patchcost sweep --resume --yes", check=False)
        until(IN_A_VARIANT)
        assert finished_report() == {"shipped": [], "meltdown-off": ["meltdown"]}


def test_with_grub_it_sweeps_itself_and_returns_when_a_controller_is_killed(
    cli, tmp_path, monkeypatch
):
    with debian.running(tmp_path, monkeypatch, GRUB):
        ssh(f"patchcost {SWEEP} --settle 0", check=False)
        until(IN_A_VARIANT)
        assert finished_report() == {"shipped": [], "meltdown-off": ["meltdown"]}

        flags = ["--ssh", "debian", "--settle", "600", "--boot-timeout", BOOT_SECONDS]
        controller = cli.start(*SWEEP.split(), *flags, stdout=None, stderr=None)
        try:
            until(f"{IN_A_VARIANT} && test -e /run/patchcost-sweep.alive")
        finally:
            controller.kill()
            controller.wait()
        # This saves waiting for the guard to remove the file, which test_guard.py covers.
        ssh("rm -f /run/patchcost-sweep.alive")
        until(NORMAL)
        assert "is as it began" in cli("sweep", "--ssh", "debian", "--abandon", "--yes").stderr
        assert ssh(LEFTOVERS) == ""
