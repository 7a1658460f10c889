"""Running scripts and measurements on the swept machine, either locally or over SSH."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

from patchcost.errors import PatchcostError
from patchcost.machine import host, linux
from patchcost.machine.linux import snapshot
from patchcost.machine.scratch import scratch_folder
from patchcost.measure import sitting
from patchcost.measure.plan import Plan
from patchcost.measure.progress import Progress
from patchcost.measure.remote import collect, over_ssh, ssh
from patchcost.model import sweep
from patchcost.model.facts import BOOT, SWEEP_MARK
from patchcost.model.run import Run
from patchcost.model.variant import PLAIN

# This variable is set on a machine that must never be swept.
NEVER = "PATCHCOST_NEVER_SWEEP"
PATIENCE_SECONDS = 20

_SHELL_SECONDS = 120
_ROOTS_PATH = "PATH=$PATH:/usr/sbin:/sbin\n"
_LOOK = f'{snapshot.functions()}\nsnapshot "$work/out" && id -u >"$work/out/user"'
# A sweep runs unattended, so ssh must not prompt. A shared connection would hang after a reboot.
_SSH_OPTIONS = ("-o", "BatchMode=yes", "-o", "ControlPath=none")


class Sight(NamedTuple):
    """What a machine reported about itself at one moment."""

    facts: dict[str, str]
    architecture: str
    smt_control: str
    command_line: str
    is_root: bool

    @property
    def is_sweep_boot(self) -> bool:
        return SWEEP_MARK in self.command_line.split()


class Access(Protocol):
    name: str

    def look(self, patience_seconds: int = PATIENCE_SECONDS) -> Sight:
        """Reads the machine's state, waiting up to `patience_seconds` for a connection."""

    def read(self, script: str, into: Path) -> None:
        """Runs POSIX sh that only reads, and leaves its findings in "$work/out"."""

    def change(self, script: str) -> None:
        """Runs POSIX sh as root."""

    def measure(self, plan: Plan, label: str, progress: Progress) -> Run: ...

    def obstacle(self) -> str:
        """Says why the machine may not be changed, or nothing if it may."""


def forbidden() -> str:
    return f"{NEVER} is set, so this machine is never swept." if os.environ.get(NEVER) else ""


@contextmanager
def findings(access: Access, script: str) -> Iterator[Path]:
    with scratch_folder() as folder:
        access.read(script, folder)
        yield folder


def _sight(root: Path) -> Sight:
    return Sight(
        facts=collect.environment(root, Plan()),
        architecture=snapshot.architecture(root),
        smt_control=linux.read(root / linux.CPU / "smt/control"),
        command_line=linux.read(root / "proc/cmdline"),
        is_root=linux.read(root / "user") == "0",
    )


class Here:
    name = "this machine"

    def look(self, patience_seconds: int = PATIENCE_SECONDS) -> Sight:
        with findings(self, _LOOK) as root:
            return _sight(root)

    def read(self, script: str, into: Path) -> None:
        with scratch_folder() as work:
            (work / "out").symlink_to(into)
            self._run(script, {"work": str(work)})

    def change(self, script: str) -> None:
        if obstacle := self.obstacle():
            raise PatchcostError(obstacle)
        self._run(script, {})

    def measure(self, plan: Plan, label: str, progress: Progress) -> Run:
        return sitting.sit(plan, {label: PLAIN}, sweep.ORIGIN, progress)[0]

    def obstacle(self) -> str:
        if reason := forbidden():
            return f"{reason} Name another with --ssh."
        return "" if host.is_root() else "Only root can reboot this machine. Use sudo."

    def _run(self, script: str, variables: dict[str, str]) -> None:
        shell = subprocess.run(
            ["/bin/sh", "-c", _ROOTS_PATH + script],
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if shell.returncode:
            stderr = shell.stderr.decode(errors="replace").strip()
            raise PatchcostError(f"On this machine: {stderr or f'exit code {shell.returncode}'}")


class OverSsh:
    def __init__(self, name: str) -> None:
        self.name = name
        self._host = ssh.Host(name, _SSH_OPTIONS)
        self._latest: Sight | None = None

    def look(self, patience_seconds: int = PATIENCE_SECONDS) -> Sight:
        patient_host = ssh.Host(
            self.name, [*_SSH_OPTIONS, "-o", f"ConnectTimeout={patience_seconds}"]
        )
        with ssh.call(patient_host, _LOOK, limit_seconds=_SHELL_SECONDS) as root:
            self._latest = _sight(root)
        return self._latest

    def read(self, script: str, into: Path) -> None:
        try:
            self._call(script, into, sudo=not self._latest_sight().is_root)
        except ssh.UnreachableError:
            raise
        except PatchcostError:  # If sudo refused, `obstacle` will report that.
            self._call(script, into, sudo=False)

    def change(self, script: str) -> None:
        if self._is_this_machine():
            raise PatchcostError(self.obstacle())
        with scratch_folder() as folder:
            self._call(script, folder, sudo=not self._latest_sight().is_root)

    def measure(self, plan: Plan, label: str, progress: Progress) -> Run:
        architecture = self._latest_sight().architecture
        return over_ssh.measure(self._host, architecture, plan, label, sweep.ORIGIN, progress)

    def obstacle(self) -> str:
        if self._is_this_machine():
            return f"{self.name} is the machine that patchcost runs on. Leave out --ssh."
        if not self._latest_sight().is_root:
            try:
                self.change(":")
            except PatchcostError as error:
                return f"It takes root, or sudo with no password. {error}"
        return ""

    def _latest_sight(self) -> Sight:
        return self._latest or self.look()

    def _is_this_machine(self) -> bool:
        return self._latest_sight().facts.get(BOOT) == host.environment().get(BOOT)

    def _call(self, script: str, into: Path, sudo: bool) -> None:
        script = _ROOTS_PATH + script
        with ssh.call(self._host, script, sudo=sudo, limit_seconds=_SHELL_SECONDS) as answer:
            shutil.copytree(answer, into, dirs_exist_ok=True)
