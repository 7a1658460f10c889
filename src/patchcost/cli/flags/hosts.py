"""The flags that name other hosts, for `status`, `check` and `run`."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from patchcost.cli.flags import options
from patchcost.errors import PatchcostError

_FLAGS = options.together(
    click.option(
        "--ssh", multiple=True, metavar="HOST", help="Use this host, not this machine. Repeatable."
    ),
    click.option(
        "--inventory",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="Use the hosts of this Ansible inventory.",
    ),
    click.option("--limit", metavar="PATTERN", help="Only these of its hosts, as in Ansible."),
    click.option(
        "--at-once",
        type=click.IntRange(1, 256),
        metavar="COUNT",
        help="How many hosts to work on at a time.  [default: 10]",
    ),
)


def flags(function: Callable[..., Any]) -> Callable[..., Any]:
    """Passes `hosts`, which is None for this machine."""

    @_FLAGS
    @functools.wraps(function)
    def with_hosts(
        *args: Any,
        ssh: tuple[str, ...],
        inventory: Path | None,
        limit: str | None,
        at_once: int | None,
        **kwargs: Any,
    ) -> Any:
        if limit is not None and inventory is None:
            raise PatchcostError(
                "--limit chooses among the hosts of an inventory. Add --inventory."
            )
        if not ssh and inventory is None:
            options.idle("without --ssh or --inventory", "--at-once")
            return function(*args, hosts=None, **kwargs)
        from patchcost.measure.remote import fleet
        from patchcost.measure.remote.inventory import read
        from patchcost.measure.remote.ssh import Host

        listed = read(inventory, limit) if inventory else []
        by_name = {host.name: host for host in (*map(Host, ssh), *listed)}
        hosts = fleet.Hosts(tuple(by_name.values()), at_once or fleet.AT_ONCE)
        return function(*args, hosts=hosts, **kwargs)

    return with_hosts


def as_typed() -> list[str]:
    """These flags as the user gave them, for a suggested command."""
    given = click.get_current_context().params
    words = [word for name in given["ssh"] for word in ("--ssh", name)]
    for name in ("inventory", "limit", "at_once"):
        if given[name] is not None:
            words += f"--{name.replace('_', '-')}", str(given[name])
    return words
