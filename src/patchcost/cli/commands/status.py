from functools import partial
from typing import TYPE_CHECKING

import click

from patchcost.cli import output
from patchcost.cli.flags import hosts as host_flags
from patchcost.cli.flags import options
from patchcost.errors import PatchcostError
from patchcost.machine import host
from patchcost.report import status as text

if TYPE_CHECKING:
    from patchcost.measure.remote.fleet import Hosts


@click.command("status")
@click.option(
    "--from",
    "source",
    metavar="FILE",
    help="Read another machine's listing: sysfs, lscpu, spectre-meltdown-checker, "
    "Get-SpeculationControlSettings or Phoronix notes. - is standard input.",
)
@options.verbose("Also give each flaw's CVEs, and who could read what.")
@host_flags.flags
@options.text_or_json
@click.option("--store", hidden=True, expose_value=False)
def command(source: str | None, verbose: bool, hosts: "Hosts | None", form: str) -> int:
    """Show which mitigations are on, and what each one slows."""
    if hosts:
        if source is not None:
            raise PatchcostError("--from reads a file, and --ssh or --inventory hosts. Choose one.")
        from patchcost.cli import fleet

        return fleet.status(hosts, verbose, form)
    if source is None:
        status = host.status()
    else:
        from patchcost.importers.listings import read_status

        status = read_status(source)
    for warning in status.warnings:
        output.warning(warning)
    output.show(status, form, partial(text.render, verbose=verbose))
    return 0
