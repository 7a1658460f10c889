"""The command line: one thin file for each command, imported only when it is used."""

import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import click

from patchcost import stopping
from patchcost.cli import output
from patchcost.cli.flags import gating
from patchcost.errors import PatchcostError, unknown_name
from patchcost.model import secrets
from patchcost.version import VERSION

# The commands as --help lists them. Each has a module in `commands` that defines `command`.
_GROUPS = {
    "Everyday commands": ("check", "status", "run", "compare", "ab", "list", "show"),
    "Finding the cause": ("estimate", "predict", "sweep", "record"),
    "Watching over time": ("watch", "schedule"),
    "Stored results": ("import", "export", "rm", "collect"),
    "Scripts and shells": ("schema", "completion"),
}
_COMMANDS = tuple(name for names in _GROUPS.values() for name in names)
_FOR_LINUX = ("collect", "estimate", "predict", "record")
# Windows' shells do not expand *.txt, so these commands do. The others pass words on as typed.
_TAKE_PATTERNS = ("compare", "import")

_BY_SIGNAL = 128


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_COMMANDS]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        longest = max(map(len, _COMMANDS))
        room = formatter.width - longest - 4
        for title, names in _GROUPS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            lines = [
                (name.ljust(longest), command.get_short_help_str(room))
                for name, command in commands
                if command
            ]
            with formatter.section(title):
                formatter.write_dl(lines)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = import_module(f"{__name__}.commands.{module}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not (args[0].startswith("-") or ctx.resilient_parsing):
            raise unknown_name("command", args[0], _COMMANDS, "patchcost --help lists them.")
        name, command, words = super().resolve_command(ctx, args)
        return name, command, _with_json_spelt_out(command, words) if command else words


def _with_json_spelt_out(command: click.Command, words: list[str]) -> list[str]:
    """--json is short for --format json. The commands that only print JSON accept it too."""
    own = words.index("--") if "--" in words else len(words)
    if "--json" not in words[:own]:
        return words
    options = [param for param in command.params if isinstance(param, click.Option)]
    flags = {flag for option in options for flag in option.opts}
    with_value = {flag for option in options if not option.is_flag for flag in option.opts}
    spelt = []
    for previous, word in zip(["", *words], words[:own], strict=False):
        if word != "--json" or previous in with_value:
            spelt.append(word)
        elif "--format" in flags or command.name not in ("export", "schema"):
            spelt.append("--format=json" if "--format" in flags else word)
    return [*spelt, *words[own:]]


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="patchcost")
@click.option("--store", metavar="DIR", hidden=True)
@click.pass_context
def _patchcost(context: click.Context, store: str | None) -> None:
    """What did that security update cost me?

    Start with `patchcost check`: once before the update, and once after it.

    Exit codes: 0 done, 1 the gate failed, 2 an error, 3 the gate cannot tell.
    """
    if (name := context.invoked_subcommand) in _FOR_LINUX:
        from patchcost.machine import host

        host.needs_linux(str(name))


def main() -> NoReturn:
    output.prepare()
    try:
        stopping.listen()
        status = exit_code()
        stopping.ignore()
    except stopping.Stopped:
        stopping.ignore()
    if number := stopping.cause():
        output.say("Stopped.")
        status = _BY_SIGNAL + number
    output.finish()
    sys.exit(status)


def exit_code() -> int:
    """Runs the command, shows any error, and returns the exit code."""
    expands = next((word for word in sys.argv[1:] if word in _COMMANDS), "") in _TAKE_PATTERNS
    invocation = gating.Invocation()
    try:
        status = _patchcost.main(
            prog_name="patchcost",
            standalone_mode=False,
            windows_expand_args=expands,
            obj=invocation,
        )
        return status or 0
    except click.ClickException as error:
        error.show(usage := io.StringIO())  # Click may quote a password in the user's command.
        shown = secrets.masked_output(usage.getvalue(), secrets.found_in(sys.argv, {}))
        with suppress(OSError):
            click.echo(shown, nl=False, err=True)
    except PatchcostError as error:
        output.error(str(error))
    except OSError as error:
        output.error(f"{error.filename or 'The system refused'}: {error.strerror or error}.")
    except SystemExit as end:  # For a closed pipe, Click's exit code is that of a failed gate.
        if not end.code:
            return 0
    except Exception as error:
        if stopping.cause():
            return invocation.error_code()
        # If Python reports the error it exits with 1, which a script takes for a failed gate.
        if os.environ.get("PATCHCOST_DEBUG") and not invocation.bisecting:
            raise
        output.error(
            f"patchcost has a bug: {type(error).__name__}: {error}. "
            "Please report it, with what PATCHCOST_DEBUG=1 prints."
        )
    return invocation.error_code()
