"""The flag -o of the commands that measure and then compare."""

from pathlib import Path

import click

from patchcost.cli import output
from patchcost.cli.flags import options
from patchcost.errors import PatchcostError
from patchcost.model.comparison import Comparison
from patchcost.report import formats


def _checked(_context: click.Context, _option: click.Parameter, file: Path | None) -> Path | None:
    """Refuses a bad name now, and not after the measurement."""
    if file is None or file == Path("-"):
        return None
    try:
        formats.format_of(file)
    except PatchcostError:  # That error advises --format, which here chooses only what is printed.
        raise PatchcostError(
            f"{file} has no extension of a known format. End it in one such as .html, .md or .json."
        ) from None
    formats.check_target(file)
    return file


flag = options.output_file(
    "Also write the report to this file, in the format of its extension, such as .html.",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    callback=_checked,
)


def save(comparison: Comparison | None, file: Path | None) -> None:
    if file and comparison:
        formats.write_report(comparison, file, warn=output.warning)
    elif file:
        output.say(f"{file} was not written, since there is nothing to compare with yet.")
