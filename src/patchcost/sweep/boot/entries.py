"""One-shot boots from Boot Loader Specification entries, with systemd-boot or with RHEL's GRUB."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from patchcost.machine.linux import read
from patchcost.model.words import listed
from patchcost.sweep.boot import grub

# Both loaders sort an entry with this name, and with no sort-key, after those of real kernels. So
# it never becomes the default, and moves no other entry's position.
_ID = "a-patchcost-sweep"
_FOLDERS = "/boot/loader/entries /efi/loader/entries /boot/efi/loader/entries"
_VARIABLE = "/sys/firmware/efi/efivars/Loader{}-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"


def _reading(name: str) -> str:
    """The value is ASCII in UTF-16, after four bytes of attributes. The file allows no seek."""
    return f"cat {_VARIABLE.format(name)} 2>/dev/null | tail -c +5 | tr -d '\\000'"


SURVEY = f"""
for folder in {_FOLDERS}; do
    mkdir -p "$work/out/entries$folder"
    cp $folder/*.conf "$work/out/entries$folder" 2>/dev/null
done
command -v bootctl >"$work/out/bootctl"
{_reading("Info")} >"$work/out/loader"
{_reading("EntrySelected")} >"$work/out/selected"
{_reading("EntryOneShot")} >"$work/out/one-shot"
"""

_REMOVE = f"for folder in {_FOLDERS}; do rm -f $folder/{_ID}.conf || exit; done\nsync\n"
DISARM_GRUB = grub.forget(_ID) + _REMOVE
DISARM_SYSTEMD = f"""\
[ "$({_reading("EntryOneShot")})" != {_ID}.conf ] || bootctl set-oneshot '' || exit
{_REMOVE}"""


def is_systemd_boot(survey: Path) -> bool:
    return read(survey / "loader").startswith("systemd-boot")


def obstacle_for_systemd(survey: Path, releases: Sequence[str]) -> str:
    if not is_systemd_boot(survey):
        return "it did not start this machine"
    if not read(survey / "bootctl"):
        return "the program bootctl is not installed"
    if read(survey / "one-shot") not in ("", f"{_ID}.conf"):
        return grub.OTHER_ONE_SHOT
    return _absent(survey, releases)


def obstacle_for_grub(survey: Path, releases: Sequence[str]) -> str:
    if "save_default=true" in read(survey / "grub.cfg") + read(survey / "grubenv"):
        return "with GRUB_SAVEDEFAULT, the entry would stay the default"
    return grub.unable_to_forget(survey, _ID) or _absent(survey, releases)


def arm_systemd(survey: Path, release: str, parameters: Sequence[str]) -> str:
    select = f"bootctl set-oneshot {_ID}.conf || exit\n"
    return DISARM_SYSTEMD + _write(survey, release, parameters) + select


def arm_grub(survey: Path, release: str, parameters: Sequence[str]) -> str:
    return DISARM_GRUB + _write(survey, release, parameters) + grub.select(_ID)


def _absent(survey: Path, releases: Sequence[str]) -> str:
    absent = [release for release in releases if not _entry_of(survey, release)]
    return f"loader/entries has no entry for {listed(absent)}" if absent else ""


def _entry_of(survey: Path, release: str) -> Path | None:
    """Of a kernel's entries, the running one or else the plainest: not one for debugging."""
    name = re.escape(release)
    pattern = re.compile(rf"^\s*linux\s+\S*(-{name}|/{name}/\w+)\s*$", re.M)
    files = [
        file
        for file in (survey / "entries").rglob("*.conf")
        if file.stem != _ID and pattern.search(read(file))
    ]
    running = read(survey / "selected")
    return min(files, key=lambda file: (file.name != running, len(file.name), file), default=None)


def _write(survey: Path, release: str, parameters: Sequence[str]) -> str:
    original = _entry_of(survey, release)
    assert original
    lines, options = ["title patchcost sweep"], []
    for line in read(original).splitlines():
        key, *value = line.split(maxsplit=1) or [""]
        if key == "options":
            options += value
        elif key not in ("title", "sort-key", "id"):
            lines.append(line)
    lines.append(f"options {grub.extended(' '.join(options), parameters)}")
    target = Path("/", original.parent.relative_to(survey / "entries"), f"{_ID}.conf")
    return f"printf '%s\\n' {shlex.join(lines)} >{target} && sync || exit\n"
