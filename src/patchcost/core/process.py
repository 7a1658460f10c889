"""Starts the core on this machine, in such a way that it cannot outlive us."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import IO

from patchcost.core import protocol
from patchcost.errors import PatchcostError
from patchcost.model import secrets

# A core that is told to stop may let a step finish. It then gives what is left 3 s, and kills it.
FINISH_SECONDS = 20
_GRACE_SECONDS = FINISH_SECONDS + 10
# The secrets of every command that was started. Its output, or a server's log, may repeat them.
_secrets_given: set[str] = set()
_OUTPUT_TAIL_BYTES = 2000
_OUTPUT_TAIL_LINES = 10
_WAKE_SECONDS = 0.25
# A command that writes more than this to stderr would be timed by the disk.
_CHATTY_BYTES = 2**20

if sys.platform == "win32":
    _FILE, _OWN_GROUP = "patchcost-core.exe", subprocess.CREATE_NEW_PROCESS_GROUP
else:
    _FILE, _OWN_GROUP = "patchcost-core", 0


@cache
def executable() -> Path:
    path = Path(__file__).with_name("bin") / _FILE
    if not os.access(path, os.X_OK):
        raise PatchcostError(
            f"The native core {path} is missing or may not be executed. Install patchcost again, "
            "on a file system that is not mounted noexec."
        )
    return path


@cache
def fingerprint() -> str:
    """Another compiler or flag makes another benchmark, so every run records this."""
    import hashlib

    return hashlib.sha256(executable().read_bytes()).hexdigest()[:12]


@cache
def tests() -> frozenset[str]:
    """Lists the native tests that exist on this platform."""
    try:
        core = subprocess.run([executable(), "list"], stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise PatchcostError(f"Cannot start {executable()}: {error.strerror}.") from None
    lines = protocol.read_lines(core.stderr) if core.returncode == 0 else []
    if not lines:
        raise PatchcostError(
            f"The native core {executable()} does not run here (exit code {core.returncode}). "
            "Install the wheel for this system and CPU."
        )
    return frozenset(line.name for line in lines if isinstance(line, protocol.Listed))


def tail(output: Path) -> str:
    """Returns the end of a program's output, indented for an error message."""
    try:
        with output.open("rb") as file:
            return tail_of(file)
    except OSError:
        return ""


def tail_of(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _OUTPUT_TAIL_BYTES))
    lines = file.read().decode(errors="replace").strip().splitlines()
    text = "".join(f"\n  {line}" for line in lines[-_OUTPUT_TAIL_LINES:])
    return secrets.masked_output(text, _secrets_given | secrets.found_in((), os.environ))


def _environment(added: Mapping[str, str], unset: Sequence[str]) -> dict[str, str] | None:
    """Copies our environment without the patterns in `unset`. Returns None if nothing differs."""
    if not (added or unset):
        return None
    # On Windows, names of variables ignore case, and os.environ has them in capitals.
    if sys.platform == "win32":
        unset = [name.upper() for name in (*unset, *added)]
    dropped = {name for name in os.environ for pattern in unset if fnmatchcase(name, pattern)}
    return {name: value for name, value in os.environ.items() if name not in dropped} | dict(added)


@contextmanager
def started(
    arguments: Sequence[str],
    *,
    errors: Path,
    output: Path | None = None,
    prefix: Sequence[str] = (),
    environment: Mapping[str, str] | None = None,
    unset: Sequence[str] = (),
    folder: Path | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Starts the core, and stops it on the way out if it has not ended.

    Its standard input is a lifeline: we never write to it, and when it closes, even by our death,
    the core ends what it supervises. It has its own session or group, so that Ctrl-C, or a signal
    sent to our whole process group, leaves it alive to do that.
    """
    argv = [*prefix, str(executable()), *arguments]
    _secrets_given.update(secrets.found_in(argv, environment or {}))
    with errors.open("wb") as stderr, Path(output or os.devnull).open("wb") as stdout:
        try:
            process = subprocess.Popen(
                argv,
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stdout if output == errors else stderr,
                env=_environment(environment or {}, unset),
                cwd=folder,
                start_new_session=True,
                creationflags=_OWN_GROUP,
            )
        except OSError as error:
            raise PatchcostError(f"Cannot start {argv[0]}: {error.strerror}.") from None
    try:
        yield process
    finally:
        assert process.stdin
        process.stdin.close()
        if sys.platform != "win32" and arguments[0] != "command" and process.poll() is None:
            # A native test does not watch its standard input, and its round may be long.
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGTERM)
        try:
            process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        if process.returncode < 0:
            _kill_session(process.pid)


def _kill_session(leader: int) -> None:
    """Kills what a core has left behind, if the core itself was killed."""
    # On Windows, the core's job object ends its processes when the core ends.
    if sys.platform == "win32":
        return
    if sys.platform == "linux":
        pids = [int(path.name) for path in Path("/proc").glob("[0-9]*")]
    else:
        import psutil

        pids = psutil.pids()
    for pid in pids:
        with suppress(OSError):
            if os.getsid(pid) == leader:
                os.kill(pid, signal.SIGKILL)


def call(
    mode: str,
    options: Mapping[str, object],
    scratch: Path,
    command: Sequence[str] = (),
    *,
    output: Path | None = None,
    prefix: Sequence[str] = (),
    environment: Mapping[str, str] | None = None,
    unset: Sequence[str] = (),
    folder: Path | None = None,
    keep_errors: bool = True,
) -> list[protocol.Line]:
    """Runs the core to its end and returns what it reported. Its stderr stays in `scratch`."""
    report = scratch / "report"
    # A blank line claims a block, so that the core can still report that it has filled the disk.
    # The file is made anew, since ext4 writes one that was truncated straight to the device.
    report.unlink(missing_ok=True)
    report.write_bytes(b"\n")
    if not keep_errors:
        errors_file(scratch).write_bytes(b"")
    with started(
        protocol.arguments(mode, {"report": report, **options}, command),
        errors=errors_file(scratch) if keep_errors else Path(os.devnull),
        output=output,
        prefix=prefix,
        environment=environment,
        unset=unset,
        folder=folder,
    ) as process:
        status = _wait(process)
    lines = protocol.read_lines(report.read_bytes())
    if not lines:
        program = prefix[0] if prefix else "The native core"
        ending = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
        full_disk = f" Is the disk that holds {scratch.parent} full?" if status >= 0 else ""
        hint = tail(errors_file(scratch)) or full_disk
        raise PatchcostError(f"{program} {ending} and reported nothing.{hint}")
    # The counts or samples should have followed the outcome.
    if status and isinstance(lines[0], protocol.Outcome):
        raise PatchcostError(f"The native core lost what it saw.{tail(errors_file(scratch))}")
    return lines


def _wait(process: subprocess.Popen[bytes]) -> int:
    if sys.platform == "win32":  # On Windows, Ctrl-C does not interrupt a wait.
        while process.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_WAKE_SECONDS)
    return process.wait()


def errors_file(scratch: Path) -> Path:
    return scratch / "errors"


def was_chatty(scratch: Path) -> bool:
    """Whether the last command wrote so much to stderr that its later runs should discard that."""
    return errors_file(scratch).stat().st_size > _CHATTY_BYTES
