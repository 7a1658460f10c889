"""One-shot GRUB entries: a copy of the kernel's own entry, which GRUB forgets as it boots it."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from patchcost.machine.linux import read
from patchcost.model.words import listed

_ID = "patchcost-sweep"
_BEGIN, _END = f"# {_ID} begins", f"# {_ID} ends"
_ENTRY = re.compile(r"^[ \t]*menuentry ([^\n]*)\{[ \t]*\n(.*?)^[ \t]*\}[ \t]*$", re.M | re.S)
_KERNEL_LINE = re.compile(r"\s*\$?linux(?:16|efi)?\s+(\S+?)(?:\.efi\.signed)?(?:\s|$)")
# These commands would make GRUB remember the entry, wait at its menu after a boot that hung, or
# on Ubuntu's cloud images, boot the entry once more.
_LEFT_OUT = ("savedefault", "recordfail", "initrdfail")
# Those images first try to boot without an initrd. With one boot only, that try must be skipped.
_AFTER_A_FAILED_TRY, _ALWAYS = '[ "${initrdfail}" = 1 ]', "[ 1 = 1 ]"
OTHER_ONE_SHOT = "another one-shot entry is waiting for the next boot"

# Under UEFI, RHEL 7 and 8 keep their configuration on the EFI partition.
_FIND = """\
grub=grub
[ -f /boot/grub/grub.cfg ] || grub=grub2
config=/boot/$grub/grub.cfg
if [ -d /sys/firmware/efi ] && [ -f /etc/grub2-efi.cfg ]; then
    config=$(readlink -f /etc/grub2-efi.cfg)
fi
custom=${config%/*}/custom.cfg block=/boot/$grub/grubenv
"""

SURVEY = f"""{_FIND}
if [ -r $config ] && command -v $grub-editenv >/dev/null; then
    cat $config >"$work/out/grub.cfg"
    [ ! -s $block ] || $grub-editenv $block list >"$work/out/grubenv"
    for target in fs abstraction; do
        $grub-probe --target=$target ${{config%/*}} 2>/dev/null
    done >"$work/out/grub-disk"
fi
"""


def select(entry_id: str) -> str:
    """While initrdfail is 1, Ubuntu's GRUB takes prev_entry in place of next_entry."""
    return f"""{_FIND}
if $grub-editenv $block list | grep -qx initrdfail=1; then
    $grub-editenv $block unset initrdfail prev_entry || exit
fi
$grub-editenv $block set next_entry={entry_id} && sync || exit
"""


def forget(entry_id: str) -> str:
    return f"""{_FIND}
for variable in next_entry prev_entry; do
    if $grub-editenv $block list | grep -qx $variable={entry_id}; then
        $grub-editenv $block unset $variable || exit
    fi
done
"""


DISARM = f"""{forget(_ID)}
if grep -qs '^{_BEGIN}$' $custom; then
    sed -i '/^{_BEGIN}$/,/^{_END}$/d' $custom || exit
    [ -s $custom ] || rm $custom
fi
sync
"""


def uses_entry_files(survey: Path) -> bool:
    """Whether GRUB reads its entries from Boot Loader Specification files, as on RHEL."""
    return bool(re.search(r"^\s*blscfg\b", read(survey / "grub.cfg"), re.M))


def unable_to_forget(survey: Path, entry_id: str) -> str:
    """Says why GRUB might not boot an entry exactly once, or nothing if it would."""
    config = read(survey / "grub.cfg")
    if not config:
        return "no grub.cfg and grub-editenv were found"
    if "save_env next_entry" not in config:
        return "its grub.cfg does not use next_entry"
    if not read(survey / "grub-disk"):
        return "grub-probe cannot tell what holds /boot"
    if unwritable := {"btrfs", "zfs", "lvm", "diskfilter"} & {*read(survey / "grub-disk").split()}:
        return f"GRUB cannot write to {min(unwritable)}, so the entry would stay the default"
    is_taken = re.search(rf"^next_entry=(?!{entry_id}$).", read(survey / "grubenv"), re.M)
    return OTHER_ONE_SHOT if is_taken else ""


def obstacle(survey: Path, releases: Sequence[str]) -> str:
    """Why one-shot entries would not work on the surveyed machine."""
    config = read(survey / "grub.cfg")
    if reason := unable_to_forget(survey, _ID):
        return reason
    if "custom.cfg" not in config:
        return "its grub.cfg does not read custom.cfg"
    if absent := [release for release in releases if not entry(config, release, ())]:
        return f"its grub.cfg has no entry for {listed(absent)}"
    return ""


def entry(config: str, release: str, parameters: Sequence[str]) -> str:
    """Copies this kernel's first entry with more parameters, or gives nothing if it has none."""
    for header, body in _ENTRY.findall(config):
        lines = body.replace(_AFTER_A_FAILED_TRY, _ALWAYS).splitlines()
        lines = [line for line in lines if line.strip() not in _LEFT_OUT]
        # Ubuntu's cloud images load the kernel on one of two lines: with an initrd, or without.
        kernels = [
            position
            for position, line in enumerate(lines)
            if (match := _KERNEL_LINE.match(line)) and match[1].endswith(f"-{release}")
        ]
        for position in kernels:
            lines[position] = extended(lines[position], [shlex.quote(word) for word in parameters])
        if kernels:
            # Where GRUB has a password, it asks for it at any entry without this option.
            access = " --unrestricted" if "--unrestricted" in header.split() else ""
            return "\n".join([f"menuentry 'patchcost sweep'{access} --id {_ID} {{", *lines, "}"])
    return ""


def extended(line: str, parameters: Sequence[str]) -> str:
    """A kernel's command line with more parameters. What follows "--" is for init."""
    for_kernel, *for_init = re.split(r"(?=\s--(?:\s|$))", line.rstrip(), maxsplit=1)
    return " ".join([for_kernel, *parameters]).lstrip(" ") + "".join(for_init)


def arm(text: str) -> str:
    block = shlex.join([_BEGIN, text, _END])
    return f"""{DISARM}
[ ! -s $custom ] || [ -z "$(tail -c 1 $custom)" ] || echo >>$custom
printf '%s\\n' {block} >>$custom || exit
{select(_ID)}"""
