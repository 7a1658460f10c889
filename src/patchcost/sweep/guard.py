"""The dead-man timer, which puts a machine back if nothing is driving its sweep any longer.

The controller makes a file now and then, and the guard removes it. Finding it gone, the guard acts.
"""

import math
import shlex
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from patchcost.errors import PatchcostError
from patchcost.model.facts import SWEEP_MARK
from patchcost.sweep.access import Access
from patchcost.sweep.boot import unit

NAME = "patchcost-guard.service"
_FILE = f"/etc/systemd/system/{NAME}"
_SIGN, _PROCESS = "/run/patchcost-sweep.alive", "/run/patchcost-guard.pid"
_LEAST_SECONDS = 30
_SIGNS_IN_A_PERIOD = 3

# A running guard ends by itself once the pid file no longer holds its process id.
REMOVE = f"""\
rm -f {_PROCESS} {_SIGN}
if [ -e {_FILE} ]; then
    systemctl --quiet --no-reload disable {NAME} && rm {_FILE} && sync
fi
"""


class Guard:
    """It runs the script `rescue` between one and two periods after the last sign of life."""

    def __init__(self, period_seconds: float, rescue: str) -> None:
        self._period = math.ceil(max(period_seconds, _LEAST_SECONDS))
        self._script = f"""\
PATH=$PATH:/usr/sbin:/sbin
echo $$ >{_PROCESS}
while sleep {self._period} && [ "$(cat {_PROCESS})" = $$ ]; do
    rm {_SIGN} && continue
    rm {_PROCESS}
    echo 'Nothing is driving the patchcost sweep, so this machine is put back.'
    {rescue}
    exit
done
"""

    def unit_text(self) -> str:
        # It starts early, so that it also runs if the boot stops in emergency mode.
        return f"""\
[Unit]
Description=Boot normally if nothing drives the patchcost sweep
ConditionKernelCommandLine={SWEEP_MARK}
DefaultDependencies=no
IgnoreOnIsolate=yes
Conflicts=shutdown.target
Before=shutdown.target

[Service]
ExecStart={unit.command_line(["/bin/sh", "-c", self._script])}

[Install]
WantedBy=sysinit.target
"""

    def install(self) -> str:
        """A script that has systemd start the guard in every boot of a sweep."""
        return f"""\
if [ -d /run/systemd/system ]; then
    printf %s {shlex.quote(self.unit_text())} >{_FILE} || exit
    systemctl --quiet --no-reload enable {NAME} && sync || exit
fi
"""

    def sign_of_life(self) -> str:
        """A script that also starts the guard, in a boot where systemd has not."""
        guard = shlex.join(["/bin/sh", "-c", self._script])
        return f"""\
mkdir -p /run && : >{_SIGN} || exit
if ! kill -0 "$(cat {_PROCESS} 2>/dev/null)" 2>/dev/null; then
    systemd-run {guard} || (trap '' HUP; setsid {guard} &)
fi </dev/null >/dev/null 2>&1
"""

    @contextmanager
    def held_off(self, access: Access) -> Iterator[None]:
        """Tells the guard now and then, until the block ends, that the sweep is still driven."""
        access.change(self.sign_of_life())
        done = threading.Event()

        def go_on() -> None:
            while not done.wait(self._period / _SIGNS_IN_A_PERIOD):
                with suppress(PatchcostError):  # The run itself notices a lost connection.
                    access.change(self.sign_of_life())

        thread = threading.Thread(target=go_on, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
        thread.join()
