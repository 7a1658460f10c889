"""The machine under a sweep: how it is reached, how it is booted, and waiting for a boot."""

import socket
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext

from patchcost.errors import PatchcostError
from patchcost.measure.remote.ssh import UnreachableError
from patchcost.model.facts import BOOT, KERNEL
from patchcost.store.folder import Store
from patchcost.sweep import guard
from patchcost.sweep.access import PATIENCE_SECONDS, Access, Here, OverSsh, Sight, findings
from patchcost.sweep.boot import lasting, unit
from patchcost.sweep.boot.booting import Booter, ByItself
from patchcost.sweep.boot.qemu import Guest
from patchcost.sweep.guard import Guard
from patchcost.sweep.setup import SweepSetup

# The pause between tries grows: a guest is up soon, and a slow server's log must not be flooded.
_PAUSE_SHARE = 0.1
_LEAST_PAUSE_SECONDS, _MOST_PAUSE_SECONDS = 0.2, 10.0


class RebootingError(Exception):
    """The machine that patchcost runs on is rebooting, so this process must end."""


class HungError(PatchcostError):
    """A boot did not come up in time."""


class Machine:
    """A machine that is reached by SSH. The subclasses are the other kinds."""

    # Whether a boot that hangs can be ended from here.
    can_be_reset = False
    is_emulated = False
    goes_down_with_us = False

    def __init__(self, access: Access, booter: Booter, boot_timeout_seconds: float) -> None:
        self.access, self.booter, self._timeout = access, booter, boot_timeout_seconds

    def first_look(self) -> Sight:
        return self.access.look()

    def wait(self, left: str = "") -> Sight:
        """Waits until the machine answers from a boot whose id is not `left`."""
        started, waited = time.monotonic(), 0.0
        while True:
            self._check()
            try:
                # A connection attempt to a machine that is down can hang long after it is up again.
                is_rebooting = left and waited < self._timeout / 2
                patience = 2 + int(waited * _PAUSE_SHARE) if is_rebooting else PATIENCE_SECONDS
                sight = self.access.look(patience)
            except PatchcostError as error:  # Half way up or down, anything may fail.
                failure = error
            else:
                if sight.facts.get(BOOT) != left:
                    return sight
                failure = PatchcostError(f"{self.access.name} was told to reboot, and has not.")
            waited = time.monotonic() - started
            if waited > self._timeout:
                if not isinstance(failure, UnreachableError):
                    raise failure
                raise HungError(
                    f"{self.access.name} did not come up within {self._timeout:g} s. If it needs "
                    f"longer, raise --boot-timeout.\n{failure}"
                )
            time.sleep(min(max(waited * _PAUSE_SHARE, _LEAST_PAUSE_SECONDS), _MOST_PAUSE_SECONDS))

    def obstacle(self, runs_as_root: bool) -> str:
        return self.access.obstacle()

    def notes(self) -> list[str]:
        return []

    def begin(self, timer: Guard, normal_line: str) -> None:
        """Prepares the machine before the first boot."""
        self.access.change(timer.install() + lasting.pin(normal_line))

    def end(self) -> None:
        """Undoes `begin`, and ends the guard."""
        self.access.change(lasting.UNPIN + guard.REMOVE)

    def guarded(self, timer: Guard) -> AbstractContextManager[None]:
        return timer.held_off(self.access)

    def marked_files(self) -> list[str]:
        """The boot entries that hold a variant's parameters."""
        with findings(self.access, lasting.SURVEY) as survey:
            return lasting.marked_files(survey)

    def _check(self) -> None:
        """Raises if there is no point in waiting."""


class ThisMachine(Machine):
    goes_down_with_us = True

    def __init__(self, access: Access, booter: Booter, store: Store) -> None:
        super().__init__(access, booter, 0)
        self._store = store

    def wait(self, left: str = "") -> Sight:
        if left:
            raise RebootingError
        return self.access.look()

    def notes(self) -> list[str]:
        if unit.is_possible():
            return [
                f"{unit.NAME} goes on after each boot, as root, and removes itself at the end. "
                "Then see the result with: patchcost sweep --report"
            ]
        return ["It has no systemd, so run the same command again after each boot."]

    def begin(self, timer: Guard, normal_line: str) -> None:
        if unit.is_possible():
            self.access.change(unit.install(self._store))
        super().begin(timer, normal_line)

    def end(self) -> None:
        super().end()
        self.access.change(unit.REMOVE)


class QemuMachine(Machine):
    can_be_reset = True

    def __init__(self, access: Access, guest: Guest, boot_timeout_seconds: float) -> None:
        super().__init__(access, guest, boot_timeout_seconds)
        self._guest, self.is_emulated = guest, guest.is_emulated

    def first_look(self) -> Sight:
        try:
            self.access.look()
        except UnreachableError:
            self._guest.boot_normally()
        else:
            raise PatchcostError(
                f"{self.access.name} answers before the guest is started. Stop the guest if it is "
                "running, or else correct --ssh."
            )
        sight = self.wait("none")
        self._guest.normal_release = sight.facts.get(KERNEL, "")
        return sight

    def obstacle(self, runs_as_root: bool) -> str:
        return self.access.obstacle() if runs_as_root else ""

    def begin(self, timer: Guard, normal_line: str) -> None:
        """The guest keeps no change, and it ends with its controller, so it needs no guard."""

    def end(self) -> None:
        """There is nothing to undo."""

    def guarded(self, timer: Guard) -> AbstractContextManager[None]:
        return nullcontext()

    def _check(self) -> None:
        self._guest.check()


def target(setup: SweepSetup) -> str:
    """Names the machine, to tell its sweeps from those of others in a shared store."""
    return setup.ssh or f"this machine ({socket.gethostname()})"


@contextmanager
def opened(setup: SweepSetup, store: Store) -> Iterator[Machine]:
    access = OverSsh(setup.ssh) if setup.ssh else Here()
    if not setup.ssh:
        yield ThisMachine(access, ByItself(access), store)
    elif not setup.qemu:
        yield Machine(access, ByItself(access), setup.boot_timeout_seconds)
    else:
        with closing(Guest(setup.qemu)) as guest:
            yield QemuMachine(access, guest, setup.boot_timeout_seconds)
