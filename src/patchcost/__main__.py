"""The program. While it loads there is nothing to tidy, so Ctrl-C just ends it."""

import gc
import signal

_OBJECTS_BETWEEN_SEARCHES = 50_000


def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Loading makes almost no garbage, and the exit frees everything. Searching for garbage at
    # those two times would take a tenth of the time of a short command.
    gc.disable()
    from patchcost import cli

    gc.freeze()
    # Runs hold many objects and no cycles, so a large store needs no frequent search either.
    gc.set_threshold(_OBJECTS_BETWEEN_SEARCHES)
    gc.enable()
    try:
        cli.main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
