"""Starting a kernel straight from the running one, which leaves nothing on any disk."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from patchcost.machine.linux import read
from patchcost.model import facts
from patchcost.model.words import listed

SURVEY = """
ls /boot >"$work/out/boot" 2>/dev/null
command -v kexec >"$work/out/kexec"
cat /proc/sys/kernel/kexec_load_disabled >"$work/out/kexec-disabled" 2>/dev/null
[ ! -d /run/systemd/system ] || echo yes >"$work/out/systemd"
"""

# A kernel that stayed loaded would be used by systemd for the next reboot.
DISARM = '[ "$(cat /sys/kernel/kexec_loaded)" = 0 ] || kexec -s -u || kexec -u || exit\n'

# Debian's kexec-tools can turn each reboot into a kexec with the running command line. That would
# skip GRUB, and keep a variant's parameters. Its init script heeds this file once, and removes it.
BYPASS = """\
if [ -x /etc/init.d/kexec-load ] &&
    cat /etc/default/kexec /etc/default/kexec.d/* 2>/dev/null | grep -q '^[^#]*LOAD_KEXEC=.*true'
then
    touch /no-kexec-reboot || exit
fi
"""

GO = """\
if [ -d /run/systemd/system ]; then
    systemctl --no-block kexec
else
    (trap '' HUP; sleep 1; sync; kexec -e) </dev/null >/dev/null 2>&1 &
fi
"""

_KERNELS = ("vmlinuz-{}", "vmlinux-{}", "Image-{}")
_INITRDS = ("initrd.img-{}", "initramfs-{}.img", "initrd-{}")


def obstacle(survey: Path, releases: Sequence[str]) -> str:
    if not read(survey / "kexec"):
        return "the program kexec (of kexec-tools) is not installed"
    if read(survey / "kexec-disabled") != "0":
        return "the kernel does not allow it"
    if absent := [release for release in releases if not _find(survey, _KERNELS, release)]:
        return f"/boot has no kernel {listed(absent)}"
    return ""


def keeps_on(environment: Mapping[str, str]) -> str:
    """Says what a kernel that kexec starts on this machine cannot turn off, if anything."""
    status = environment.get(f"{facts.VULNERABILITY}spectre_v2", "")
    if "Automatic IBRS" in status and "AMD" in environment.get(facts.CPU, ""):
        return (
            "kexec cannot turn off AMD's Automatic IBRS, whatever the status says, so the costs of "
            "spectre_v2 and of all mitigations leave it out."
        )
    return ""


def arm(survey: Path, release: str, command_line: str) -> str:
    words = ["-l", _find(survey, _KERNELS, release), f"--command-line={command_line}"]
    if initrd := _find(survey, _INITRDS, release):
        words.append(f"--initrd={initrd}")
    # Secure Boot allows only the newer system call, and old kernels have only the older.
    return f"kexec -s {shlex.join(words)} 2>/dev/null || kexec {shlex.join(words)} || exit\n"


def _find(survey: Path, patterns: Sequence[str], release: str) -> str:
    names = (pattern.format(release) for pattern in patterns)
    return next(
        (f"/boot/{name}" for name in names if name in read(survey / "boot").split("\n")), ""
    )
