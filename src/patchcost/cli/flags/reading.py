"""The flags that say how to read files."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import click

from patchcost.importers.hints import Decimal, Hints
from patchcost.model.run import Better


def _directions(_context: object, _option: object, values: Sequence[str]) -> dict[str, Better]:
    ways: dict[str, Better] = {"higher": "higher", "lower": "lower"}
    directions = {}
    for value in values:
        name, _, way = value.rpartition("=")
        if way.lower() not in ways:
            raise click.BadParameter(f"{value!r} is not higher, lower, NAME=higher or NAME=lower.")
        directions[name] = ways[way.lower()]
    return directions


def _roles(_context: object, _option: object, values: Sequence[str]) -> dict[str, str]:
    if any("=" not in value for value in values):
        raise click.BadParameter("it takes NAME=ROLE, such as kernel=stage.")
    return {name: role.lower() for name, _, role in (value.rpartition("=") for value in values)}


date_order = click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
    help="The order of day, month and year, where 03/04/2026 could be read in two ways.",
)


def hints(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the flags that say how to read files, and passes them to the command as `hints`."""

    @click.option(
        "--better",
        multiple=True,
        metavar="[NAME=]higher|lower",
        callback=_directions,
        help="Which way is better in a table: for one test, metric or unit, or for all that "
        "the table leaves open.",
    )
    @click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="NAME=ROLE",
        callback=_roles,
        help="What a table's column holds, by its header or number: stage, test, parameter, "
        "repeat, host, unit, value, mean, sd, n, time or ignore.",
    )
    @click.option(
        "--decimal",
        type=click.Choice(["point", "comma"]),
        help="The decimal mark in files, where 1,234 could be read in two ways.",
    )
    @click.option(
        "--input-format",
        metavar="NAME",
        help="The format of the files.  [default: recognised from the content]",
    )
    @click.option(
        "--metric",
        "metrics",
        multiple=True,
        metavar="[NAME[UNIT]=]PATTERN",
        help="Take a figure from any text, with a regular expression that has one group.",
    )
    @functools.wraps(function)
    def with_hints(
        *args: Any,
        better: dict[str, Better],
        columns: dict[str, str],
        decimal: Decimal | None,
        input_format: str | None,
        metrics: tuple[str, ...],
        **kwargs: Any,
    ) -> Any:
        hints = Hints(
            input_format=input_format,
            decimal=decimal,
            better=better,
            columns=columns,
            metrics=metrics,
        )
        return function(*args, hints=hints, **kwargs)

    return with_hints
