"""Asking a machine for its next boot."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from patchcost.errors import PatchcostError
from patchcost.machine.linux import read
from patchcost.measure.remote.ssh import UnreachableError
from patchcost.model.sweep import Method
from patchcost.sweep.access import Access, findings
from patchcost.sweep.boot import entries, grub, kexec

SURVEY = f"{grub.SURVEY}{entries.SURVEY}{kexec.SURVEY}"
REBOOT = f"""{kexec.BYPASS}
if [ -d /run/systemd/system ]; then
    systemctl --no-block reboot
else
    reboot
fi
"""
_ABRUPT = "It has no systemd, so kexec stops no service first. Stop any that hold data yourself."


class _Means(NamedTuple):
    title: str
    obstacle: Callable[[Path, Sequence[str]], str]
    disarm: str


_MEANS: dict[Method, _Means] = {
    "systemd-boot": _Means(
        "systemd-boot entry", entries.obstacle_for_systemd, entries.DISARM_SYSTEMD
    ),
    "grub-bls": _Means("GRUB entry", entries.obstacle_for_grub, entries.DISARM_GRUB),
    "grub": _Means("GRUB entry", grub.obstacle, grub.DISARM),
    "kexec": _Means("kexec", kexec.obstacle, kexec.DISARM),
}


def disarming(method: Method) -> str:
    """A script that removes whatever a boot by this method has left."""
    return _MEANS[method].disarm if method in _MEANS else ""


def _loader(survey: Path) -> Method:
    """A machine with systemd-boot may still hold the files of a GRUB that no longer runs."""
    if entries.is_systemd_boot(survey):
        return "systemd-boot"
    return "grub-bls" if grub.uses_entry_files(survey) else "grub"


def _arming(
    method: Method, survey: Path, release: str, parameters: Sequence[str], normal: str
) -> str:
    match method:
        case "systemd-boot":
            return entries.arm_systemd(survey, release, parameters)
        case "grub-bls":
            return entries.arm_grub(survey, release, parameters)
        case "grub":
            return grub.arm(grub.entry(read(survey / "grub.cfg"), release, parameters))
    return kexec.arm(survey, release, grub.extended(normal, parameters))


class Way(NamedTuple):
    method: Method
    obstacle: str = ""
    note: str = ""


class Booter(Protocol):
    def choose(self, wanted: str, releases: Sequence[str]) -> Way:
        """Says how these kernels can be booted. The first of them is the running one."""

    def boot(self, method: Method, release: str, parameters: Sequence[str], normal: str) -> None:
        """Starts one boot with these parameters added to the normal ones, and does not wait."""

    def boot_normally(self) -> None: ...

    def disarm(self, method: Method) -> None:
        """Removes whatever `boot` has left."""


class ByItself:
    """A machine that reboots when it is told to."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def choose(self, wanted: str, releases: Sequence[str]) -> Way:
        reasons = []
        with findings(self._access, SURVEY) as survey:
            # A boot loader is preferred to kexec, because the firmware resets the machine's state.
            methods: tuple[Method, ...] = (_loader(survey), "kexec")
            if wanted != "auto" and not any(method.startswith(wanted) for method in methods):
                return Way("none", f"{self._access.name} was not started by {wanted}.")
            for method in (m for m in methods if wanted == "auto" or m.startswith(wanted)):
                if not (obstacle := _MEANS[method].obstacle(survey, releases)):
                    is_abrupt = method == "kexec" and not read(survey / "systemd")
                    return Way(method, note=_ABRUPT * is_abrupt)
                reasons.append(f"No {_MEANS[method].title}: {obstacle}.")
        return Way("none", " ".join(reasons))

    def boot(self, method: Method, release: str, parameters: Sequence[str], normal: str) -> None:
        with findings(self._access, SURVEY) as survey:
            if obstacle := _MEANS[method].obstacle(survey, [release]):
                name = self._access.name
                raise PatchcostError(f"{name} cannot be booted any longer: {obstacle}.")
            self._access.change(_arming(method, survey, release, parameters, normal))
        self._go_down(kexec.GO if method == "kexec" else REBOOT)

    def boot_normally(self) -> None:
        self._go_down(REBOOT)

    def disarm(self, method: Method) -> None:
        if script := disarming(method):
            self._access.change(script)

    def _go_down(self, script: str) -> None:
        with suppress(UnreachableError):  # The machine may go down before it has answered.
            self._access.change(script)
