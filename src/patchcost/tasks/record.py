"""Records a program's file operations as a trace, with strace."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from patchcost.errors import PatchcostError
from patchcost.machine import host
from patchcost.machine.scratch import is_full, scratch_folder
from patchcost.model import secrets
from patchcost.store import outputs
from patchcost.store.folder import Store
from patchcost.workloads.traces import recording, strace, text

_KEEPER = Path(__file__).with_name("keeper.py")


class Recorded(Struct, frozen=True):
    file: str
    operations: int
    files: int
    read_bytes: int
    written_bytes: int
    warnings: tuple[str, ...]


def record(command: Sequence[str], file: str | Path, *, output: int | None = None) -> Recorded:
    """Runs the command once, and writes what it did to files as a trace for `Plan.traces`.

    Its standard output goes to the descriptor `output`, by default our own.
    """
    host.needs_linux("record")
    file = Path(file)
    _check(command, file)
    with scratch_folder() as scratch:
        log = scratch / "calls"
        log.touch()
        # With -I3, strace outlasts Ctrl-C, so that it ends only when the command has.
        status = _run(["strace", "-I3", *strace.OPTIONS, "-o", str(log), "--", *command], output)
        if is_full(scratch):
            raise PatchcostError("strace could not note all of the command's calls.")
        with log.open(encoding="ascii", errors="replace") as lines:
            events = list(strace.events(lines, os.fsencode(Path.cwd()).decode("latin-1")))
    if not any(event.verb == "exec" for event in events):
        raise PatchcostError(
            f"strace could not start and follow {secrets.command_line(command)}: "
            "its own message is above. A container or kernel.yama.ptrace_scope may forbid tracing."
        )
    trace, mapped, left_out = recording.convert(events)
    if not trace.steps:
        raise PatchcostError(
            f"{secrets.command_line(command)} used no file, so there is nothing to replay."
        )
    outputs.write_file(file, text.render(trace).encode())
    warnings = {
        f"The command ended with status {status}, so the trace may be of a failure.": status,
        f"What it read through memory maps is not in the trace (mapped files: {mapped}).": mapped,
        f"Operations that a trace cannot hold were left out: {left_out}.": left_out,
    }
    read, written = (
        sum(step.bytes for step in trace.steps if step.verb == verb) for verb in ("read", "write")
    )
    due = tuple(warning for warning, count in warnings.items() if count)
    return Recorded(str(file), len(trace.steps), trace.room_files, read, written, due)


def _check(command: Sequence[str], file: Path) -> None:
    if isinstance(command, str) or not command:
        raise PatchcostError("Name the command to record, as words: record -o FILE -- COMMAND...")
    if not shutil.which("strace"):
        raise PatchcostError("Recording needs strace. Install it: apt install strace")
    if not shutil.which(command[0]):
        raise PatchcostError(f"There is no program {command[0]!r}. Check its name and the PATH.")
    if file.exists() and not file.is_file():
        raise PatchcostError(f"Cannot write {file}, which is no ordinary file. Name another.")
    if not (file.parent.is_dir() and os.access(file.parent, os.W_OK)):
        raise PatchcostError(f"Cannot write {file}: its folder is missing or closed to you.")
    inputs = outputs.files_among([shutil.which(command[0]) or "", *command[1:]])
    outputs.check_target(file, [*inputs, *Store().own_folders()])


def _run(argv: Sequence[str], output: int | None) -> int:
    if sys.platform == "win32":  # This tells mypy what host.needs_linux has made sure of.
        raise AssertionError("Recording has been refused by now.")
    lifeline, held_end = os.pipe()
    keeper = None
    usual_mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        words = [sys.executable, "-I", "-S", str(_KEEPER), str(lifeline), *argv]
        keeper = subprocess.Popen(words, stdout=output, pass_fds=[lifeline])
        signal.pthread_sigmask(signal.SIG_SETMASK, usual_mask)
        return keeper.wait()
    finally:
        os.close(lifeline)
        os.close(held_end)
        signal.pthread_sigmask(signal.SIG_SETMASK, usual_mask)
        if keeper:
            keeper.wait()
