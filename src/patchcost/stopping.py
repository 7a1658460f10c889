"""Turns a signal into an exception, so that child processes and scratch files are cleaned up."""

import signal
import sys
import time
from typing import Any

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
# timeout(1) and a closing terminal each send two signals at once, which count as one request.
_ECHO_SECONDS = 1.0
_RETRY_SECONDS = 0.02

# This holds the number and the time of each signal that was acted on.
_received: list[tuple[int, float]] = []


class Stopped(BaseException):
    """A request to stop. It is not a KeyboardInterrupt, because Click would swallow that."""


def listen() -> None:
    sys.unraisablehook = _raise_again
    _handle_with(_unwind)


def ignore() -> None:
    """Ignores signals from now on, so that nothing cuts the last steps short."""
    _handle_with(signal.SIG_IGN)


def cause() -> int | None:
    """Returns the first signal, even if a library has turned `Stopped` into another error."""
    return _received[0][0] if _received else None


def is_urgent() -> bool:
    """Says whether the user has asked twice, and so will not wait for a slow clean-up."""
    return len(_received) > 1


def _handle_with(handler: Any) -> None:
    """A signal that is ignored already, as under nohup, stays ignored."""
    for number in signal.Signals:
        if number.name in _NAMES and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def _unwind(number: int, _frame: object) -> None:
    if not _received or time.monotonic() - _received[-1][1] > _ECHO_SECONDS:
        _received.append((number, time.monotonic()))
        raise Stopped


def _raise_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that is raised in a finalizer, and would carry on."""
    if not isinstance(lost.exc_value, Stopped):
        sys.__unraisablehook__(lost)
        return
    import threading

    main = threading.get_ident()

    def send() -> None:
        number, _ = _received.pop()
        if sys.platform == "win32":
            signal.raise_signal(number)
        else:
            # Only pthread_kill also interrupts a wait in the main thread.
            signal.pthread_kill(main, number)

    threading.Timer(_RETRY_SECONDS, send).start()
