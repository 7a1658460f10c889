"""A shell function that stops a command when the patchcost that started it is gone."""

import subprocess
from collections.abc import Sequence
from typing import IO

# `watched COMMAND...` runs the command and returns its exit code. The caller must keep the shell's
# standard input open: when the caller closes it or dies, the command is sent SIGTERM.
FUNCTION = """\
watched() {
    exec 3<&0
    "$@" </dev/null 3<&- &
    watched=$!
    { read -r _; kill $watched; } <&3 >/dev/null 2>&1 &
    watcher=$!
    wait $watched
    set -- $?
    kill $watcher 2>/dev/null
    return $1
}
"""


def start(
    words: Sequence[str], log: IO[bytes], *, with_output: bool, descriptors: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    """Runs a program until `communicate` is called on the result, or until this process dies.

    The log gets the program's errors, and with `with_output` its standard output too.
    """
    return subprocess.Popen(
        ["/bin/sh", "-c", f'{FUNCTION}watched "$@"', "sh", *words],
        stdin=subprocess.PIPE,
        stdout=log if with_output else subprocess.DEVNULL,
        stderr=log,
        pass_fds=descriptors,
        start_new_session=True,
    )
