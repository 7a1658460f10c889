"""The flags of the gate, and its exit codes: our own, or those that `git bisect run` reads."""

from itertools import takewhile
from typing import Any

import click

from patchcost.cli import usage
from patchcost.errors import PatchcostError

_EXIT_CODES = {"passed": 0, "failed": 1, "undecided": 3}
_ERROR = 2
# git-bisect(1): 0 is good, 125 skips the commit, the rest up to 127 is bad, and any other aborts.
_SKIP, _ABORT = 125, 128

bisect = click.option(
    "--bisect",
    is_flag=True,
    expose_value=False,
    help="Exit as git bisect run expects: with 125 (skip) if the gate cannot tell, and with 128 "
    "(stop) after an error.",
)


class Invocation:
    """What `cli` needs to know of a command even after an error has ended it."""

    bisecting = False

    def error_code(self) -> int:
        """With --bisect, the usual code of an error would make git blame the commit."""
        return _ABORT if self.bisecting else _ERROR


def bisecting() -> bool:
    return click.get_current_context().ensure_object(Invocation).bisecting


def exit_code(outcome: str) -> int:
    return _SKIP if outcome == "undecided" and bisecting() else _EXIT_CODES[outcome]


class Gated(usage.ByTopic):
    """A command that takes --bisect. The flag is noted before the parsing, which can fail too."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = takewhile(lambda word: word != "--", args)
        ctx.ensure_object(Invocation).bisecting = "--bisect" in flags
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        if bisecting() and ctx.params.get("fail_above") is None:
            raise PatchcostError("--bisect needs a limit. Add one, such as --fail-above 10.")
        return super().invoke(ctx)
