from pathlib import Path

import click
import msgspec

from patchcost.cli import output, progress
from patchcost.cli.flags import guests as guest_flags
from patchcost.cli.flags import options, planning, saving
from patchcost.guests.setup import GuestSetup
from patchcost.measure.plan import Plan
from patchcost.report import text
from patchcost.store.folder import Store
from patchcost.tasks.ab import PRECISION_SECONDS, ab


@click.command("ab", cls=planning.WithCommand)
@click.argument("commands", nargs=-1, metavar="['OLD' 'NEW'...]")
@click.option(
    "--variant",
    "variants",
    multiple=True,
    metavar="VARIANT",
    help="Give two or more. Each is compared with the first.",
)
@click.option(
    "--precision",
    type=options.PERCENT,
    help=f"Measure until each cost is known to ± this, for at most --time or "
    f"{PRECISION_SECONDS:g} s.",
)
@planning.plan
@guest_flags.setup
@options.judging
@options.text_or_json
@saving.flag
@options.store
def command(
    commands: tuple[str, ...],
    variants: tuple[str, ...],
    precision: float | None,
    plan: Plan,
    guests: GuestSetup | None,
    tolerance: float,
    fail_above: float | None,
    form: str,
    file: Path | None,
    store: Store,
) -> int:
    """Say what a new build, a mitigation or a kernel costs, with no reboot.

    It times two commands by turns. Or it times the system suite, or the command after --, under
    each of these variants:

    \b
      plain                   as it is
      wrap:PREFIX             under another program
      env:NAME=VALUE          with an environment variable
      ssbd=on|off             the store-bypass mitigation (Spectre 4)
      indirect-branch=on|off  STIBP and IBPB (Spectre 2)
      site-isolation=on|off   the defence of browsers, for --suite browser
      boot:PARAMETERS         in a virtual machine, with these boot parameters
      all-off, mds-off...     in a virtual machine, as this variant of sweep
      kernel:RELEASE          in a virtual machine, with this installed kernel

    \b
      patchcost ab './old input' './new input' --fail-above 5
      patchcost ab --variant plain --variant ssbd=on -- xz -kf data
      patchcost ab --variant plain --variant boot:mitigations=off -- ./job
    """
    with progress.shown() as shown:
        experiment = ab(
            variants,
            plan,
            commands=commands,
            precision=precision,
            tolerance=tolerance,
            fail_above=fail_above,
            guests=guests,
            store=store,
            progress=shown,
        )
    labels = list(dict.fromkeys(run.label for run in experiment.runs))
    if form == "json":
        output.as_json(msgspec.structs.asdict(experiment.comparison) | {"labels": labels})
    else:
        output.suggest("Stored. To see it again:", ["compare", *labels])
        output.result(text.render(experiment.comparison))
    saving.save(experiment.comparison, file)
    return options.gate_exit_code(experiment.comparison)
