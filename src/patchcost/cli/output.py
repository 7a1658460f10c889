"""Results go to stdout, and everything else to stderr."""

import io
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TextIO, TypeVar

import click

from patchcost.errors import PatchcostError
from patchcost.machine import console
from patchcost.model import secrets
from patchcost.report import terminal

_Value = TypeVar("_Value")


def prepare() -> None:
    """Makes the standard streams safe to use, and has them write UTF-8 in place of a code page."""
    for descriptor in range(3):  # The next file we open would take a closed descriptor.
        try:
            os.fstat(descriptor)
        except OSError:
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
    needs_utf8 = console.USES_CODE_PAGES and not os.environ.get("PYTHONIOENCODING")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8" if needs_utf8 else None, errors="backslashreplace")


def finish() -> None:
    """Python would exit with 120 if what is still buffered could not be written."""
    for descriptor, stream in enumerate((sys.stdout, sys.stderr), 1):
        try:
            if stream:
                stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _for_any_code_page(text: str, stream: TextIO | None) -> str:
    """Adapts text for PowerShell and `more`, which read a pipe in a code page of their own."""
    if console.USES_CODE_PAGES and stream and not stream.isatty():
        return re.sub(r"(?<=\d )µs", "us", text).replace("±", "+-")
    return text


def _colour(stream: TextIO | None) -> bool | None:
    """Returns None to let Click decide by whether the stream is a terminal."""
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    if stream and stream.isatty() and not console.shows_colour(stream.fileno()):
        return False
    return True if os.environ.get("FORCE_COLOR") else None


def result(text: str | bytes) -> None:
    """Prints text with a line end, or bytes as they are."""
    if isinstance(text, str):
        text = _for_any_code_page(text, sys.stdout)
    try:
        click.echo(text, nl=isinstance(text, str), color=_colour(sys.stdout))
    except OSError as error:
        # What is still buffered must not fail again when Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A reader such as head has had enough. The exit code stays that of the work.
        if not console.is_closed_pipe(error):
            raise PatchcostError(f"Cannot write the result: {error.strerror}.") from None


def as_json(value: object) -> None:
    from patchcost.report import json

    json_text(json.render(value))


def show(value: _Value, form: str, as_text: Callable[[_Value], str]) -> None:
    """Prints a result in the form that --format chose."""
    if form == "json":
        as_json(value)
    else:
        result(as_text(value))


def json_text(text: str) -> None:
    if console.USES_CODE_PAGES:  # Escaped JSON reads the same in any code page.
        from json import dumps

        text = re.sub(r"[^\x00-\x7f]+", lambda match: dumps(match[0])[1:-1], text)
    result(text)


def say(message: str, colour: str | None = None) -> None:
    """A message may quote what the user typed, so it is masked before its lines are broken."""
    lines = [
        terminal.styled(terminal.Cell(line, colour))
        for paragraph in _for_any_code_page(secrets.masked(message), sys.stderr).split("\n")
        for line in terminal.wrap(paragraph, hanging="  ")
    ]
    with suppress(OSError):
        click.echo("\n".join(lines), err=True, color=_colour(sys.stderr))


def command_line(words: Sequence[str]) -> str:
    """A patchcost command that works when pasted, since it names the store that this one did."""
    context = click.get_current_context()
    folder = context.params.get("folder_of_store") or context.find_root().params.get("store")
    store = ["--store", folder] if folder else []
    return terminal.plain(secrets.command_line(["patchcost", words[0], *store, *words[1:]]))


def suggest(sentence: str, words: Sequence[str]) -> None:
    """The command gets a line of its own, which is never wrapped."""
    say(sentence)
    line = command_line(words)
    with suppress(OSError):
        click.echo(f"  {line}", err=True)
    if secrets.MASK in line:
        say(f"Put the password or token in place of {secrets.MASK}.")


def warning(message: str) -> None:
    say(f"Warning: {message}", terminal.DOUBTFUL)


def error(message: str) -> None:
    say(f"Error: {message}")
