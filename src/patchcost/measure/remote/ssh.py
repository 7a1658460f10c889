"""Running a script on another machine, through the user's own ssh and its configuration.

The far login shell, whichever it is, sees one fixed command. The script comes on standard input.
"""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from patchcost.core import process, watchdog
from patchcost.errors import PatchcostError
from patchcost.machine.scratch import scratch_folder
from patchcost.measure.remote import parcels
from patchcost.model import secrets

_LOADER = """sh -c 'read -r size && eval "$(dd bs=1 count="$size" 2>/dev/null)"'"""
_OPTIONS = (
    # A machine that has hung or rebooted does not close its connection.
    *("-o", "ServerAliveInterval=15", "-o", "ServerAliveCountMax=8", "-o", "ConnectTimeout=20"),
    # These settings, meant for a login, would take the place of our command or of its input.
    *("-o", "RemoteCommand=none", "-T"),
)
_SSH_FAILED = 255
_TICK_SECONDS = 0.25

# The script's input stays open while patchcost runs, so the script can use `watched`.
_FRAME = """\
work=$(mktemp -d "${{TMPDIR:-/tmp}}/patchcost-XXXXXX") && mkdir "$work/out" || exit 2
trap 'rm -rf "$work"' EXIT
trap 'exit 2' HUP INT TERM PIPE
{watchdog}
{unpack}
(
{script}
) >&2 || exit 2
cd "$work/out" || exit 2
{send}
"""


class HostError(PatchcostError):
    """An error whose message names the host."""


class UnreachableError(HostError):
    """The connection could not be made, or was lost."""


class Host(Struct, frozen=True):
    name: str  # It is anything that ssh takes: an alias, user@host or ssh://user@host:port
    options: Sequence[str] = ()
    # For a host of an inventory: what ssh is given in place of the name, and the inventory's path.
    address: str = ""
    inventory: str = ""
    # Why it cannot be reached, if that is known beforehand.
    obstacle: str = ""

    @property
    def flags(self) -> tuple[str, ...]:
        """The flags of patchcost that name this host."""
        if self.inventory:
            return "--inventory", self.inventory, "--limit", self.name
        return "--ssh", self.name

    def __post_init__(self) -> None:
        if not (self.obstacle or is_address(self.address or self.name)):
            raise PatchcostError(
                f"{self.name!r} is no host name. Give HOST, USER@HOST or ssh://USER@HOST:PORT, "
                "and put any options in ~/.ssh/config."
            )


def is_address(text: str) -> bool:
    """Older releases of ssh hand the address to a shell, if there is a ProxyCommand."""
    odd = any(not (char.isalnum() or char in "._-@:/%[]+") for char in text)
    has_password = secrets.masked(text) != text
    is_flag = any(part.startswith("-") for part in text.split("@"))
    return bool(text) and not (odd or is_flag or has_password)


@contextmanager
def call(
    host: Host,
    script: str,
    *,
    files: Mapping[str, bytes] | None = None,
    sudo: bool = False,
    limit_seconds: float | None = None,
    tick: Callable[[], None] = lambda: None,
) -> Iterator[Path]:
    """Runs POSIX sh with `files` in "$work", and yields a copy of what it leaves in "$work/out".

    Nothing here has a name on the disk until the answer has come, so a kill leaves no file.
    """
    if host.obstacle:
        raise HostError(host.obstacle)
    if not shutil.which("ssh"):
        raise PatchcostError("There is no ssh on the PATH. Install the OpenSSH client.")
    files, boundary = files or {}, parcels.new_boundary()
    framed = _FRAME.format(
        watchdog=watchdog.FUNCTION,
        unpack=parcels.receiving(files),
        script=script,
        send=parcels.sending(boundary),
    )
    program = framed.encode(errors="surrogateescape")
    address, loader = host.address or host.name, f"sudo -n {_LOADER}" if sudo else _LOADER
    argv = ["ssh", *host.options, *_OPTIONS, "--", address, loader]
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        sent = b"%d\n" % len(program) + program + b"".join(files.values())
        with subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=output, stderr=errors, bufsize=0
        ) as ssh:
            try:
                status = _wait(ssh, sent, limit_seconds, tick)
            finally:
                ssh.kill()
        tail = process.tail_of(errors)
        output.seek(0)
        answer = parcels.split(output.read(), boundary)
    if status is None:
        raise UnreachableError(f"{host.name} did not answer within {limit_seconds:g} s.{tail}")
    if status == _SSH_FAILED or status < 0:
        advice = f"See that this works: ssh {host.name} true"
        if host.inventory:
            advice = "See that Ansible can log in to it with a key, and with no prompt."
        raise UnreachableError(f"The connection to {host.name} failed. {advice}{tail}")
    if status or answer is None:
        raise HostError(f"On {host.name}:{tail or f' the shell exited with {status}.'}")
    with scratch_folder() as folder:
        parcels.save(answer, folder)
        yield folder


def _wait(
    ssh: "subprocess.Popen[bytes]", sent: bytes, limit: float | None, tick: Callable[[], None]
) -> int | None:
    assert ssh.stdin
    with suppress(BrokenPipeError):  # The exit code and message of ssh will say why.
        while sent:
            sent = sent[ssh.stdin.write(sent) :]
    started = time.monotonic()
    while limit is None or time.monotonic() - started < limit:
        with suppress(subprocess.TimeoutExpired):
            return ssh.wait(_TICK_SECONDS)
        tick()
    return None
