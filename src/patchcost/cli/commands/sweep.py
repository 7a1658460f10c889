import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from patchcost.cli import output, progress
from patchcost.cli.flags import options, planning
from patchcost.cli.flags.options import comma_list
from patchcost.errors import PatchcostError
from patchcost.measure.plan import Plan
from patchcost.model.sweep import Schedule, SweepReport
from patchcost.model.variant import BOOT
from patchcost.report import json
from patchcost.store import outputs
from patchcost.store.folder import Store
from patchcost.sweep import control
from patchcost.sweep.report import text as sweep
from patchcost.sweep.setup import SweepSetup

_DEFAULTS = SweepSetup()
_FORMS = {".txt": "text", ".json": "json", ".html": "html", ".svg": "svg", ".png": "png"}
_ERROR = 2


def _shell_words(_context: object, _option: object, text: str | None) -> tuple[str, ...]:
    try:
        return tuple(shlex.split((text or "").replace("\\\n", "")))
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None


def _variant_names(_context: object, _option: object, values: Sequence[str]) -> tuple[str, ...]:
    """Commas separate names, but belong to boot parameters."""
    lists = ([value] if value.startswith(BOOT) else value.split(",") for value in values)
    return tuple(name.strip() for names in lists for name in names)


def _seconds(flag: str, name: str, help: str) -> options.Decorator:
    default = f"[default: {getattr(_DEFAULTS, name):g}]"
    return click.option(flag, name, type=float, metavar="SECONDS", help=f"{help}  {default}")


@click.command("sweep", cls=planning.WithCommand)
@click.option("--yes", is_flag=True, help="Carry the plan out. Without it, nothing is changed.")
@click.option("--ssh", metavar="HOST", help="Sweep this host, not this machine.")
@click.option(
    "--qemu",
    metavar="'COMMAND'",
    callback=_shell_words,
    help="Start the guest that --ssh reaches with this, for each boot.",
)
@click.option(
    "--variant",
    "variants",
    multiple=True,
    metavar="NAME",
    callback=_variant_names,
    help="Measure only these besides shipped: names from the plan, or boot:PARAMETERS.",
)
@comma_list("--kernel", "kernels", "RELEASE", "Also boot this installed kernel.")
@click.option("--repeats", type=int, help=f"Boots of each variant.  [default: {_DEFAULTS.repeats}]")
@click.option(
    "--method",
    type=click.Choice(["auto", "grub", "systemd-boot", "kexec"]),
    help="How to boot each variant.  [default: the boot loader, else kexec]",
)
@click.option("--label", metavar="NAME", help="The sweep's name.  [default: by the date]")
@_seconds(
    "--boot-timeout",
    "boot_timeout_seconds",
    "How long to wait for a boot. A machine that hears nothing from patchcost for this long "
    "reboots normally.",
)
@_seconds("--settle", "settle_seconds", "The pause after each boot.")
@click.option("--resume", is_flag=True, help="Go on with the unfinished sweep, as it was begun.")
@click.option("--abandon", is_flag=True, help="End the unfinished sweep, and boot normally.")
@click.option("--report", is_flag=True, help="Only show the latest sweep, or that of --label.")
@planning.plan
@click.option(
    "--format", "form", type=click.Choice(list(_FORMS.values())[:3]), help="[default: text]"
)
@options.output_file(f"Write the result to this file: {', '.join(_FORMS)}.")
@options.store
def command(
    yes: bool,
    resume: bool,
    abandon: bool,
    report: bool,
    plan: Plan,
    form: str | None,
    file: Path | None,
    store: Store,
    **fields: Any,
) -> int:
    """Boot once for each mitigation, and say what each one costs.

    It turns protection off for a while, so it only prints its plan unless you add --yes. The same
    command resumes it, and it ends with the machine as it began. --time is for each run. On Windows
    it changes nothing: it gives you each step's registry commands, and measures after your restart.

    \b
      patchcost sweep --ssh root@spare
      patchcost sweep --ssh root@spare --yes -o sweep.html -- ./my-job
    """
    if report + resume + abandon > 1:
        raise click.UsageError("Give only one of --resume, --abandon and --report.")
    form = form or (_FORMS.get(file.suffix.lower()) if file else "text")
    if not form:
        raise PatchcostError(f"{file} has none of these extensions: {', '.join(_FORMS)}.")
    if file:
        inputs = [*plan.workloads, *plan.traces, *outputs.files_among(plan.command)]
        outputs.check_target(file, [*inputs, *store.own_folders()])
    if fields["ssh"] == "":  # An unset shell variable must not come to mean this machine.
        raise PatchcostError("--ssh is empty. Name a host, or leave it out for this machine.")
    setup = SweepSetup(plan=plan, **{k: value for k, value in fields.items() if value is not None})
    if report:
        used = ("--report", "--label", "--format", "--output", "--store")
        options.idle("with --report", *(flag for flag in options.given() if flag not in used))
        return _present(control.sweep_report(setup.label, store=store), form, file)

    def show_plan(schedule: Schedule) -> None:
        if yes:
            click.echo(f"{sweep.plan(schedule)}\n", err=True)
        elif form == "json":
            output.as_json({"plan": schedule})
        else:
            output.result(sweep.plan(schedule))

    outcome = control.run_sweep(
        setup,
        yes=yes,
        resume=resume,
        abandon=abandon,
        store=store,
        progress=progress.WarningsOnly(),
        show_plan=show_plan,
        tell=output.say,
    )
    if outcome.report:
        return _present(outcome.report, form, file)
    if outcome.instructions:
        if form == "json":
            output.as_json({"next": outcome.instructions})
        else:
            output.result(sweep.instructions(outcome.instructions))
        return 0
    action = "end it" if abandon else "carry it out"
    can_start = abandon or not outcome.schedule.obstacles
    output.say(
        {
            "planned": "\nNothing was changed."
            + (f" To {action}, add --yes." if can_start else ""),
            "rebooting": "This machine is rebooting.",
            "abandoned": f"The sweep is ended, and {outcome.schedule.host} is as it began.",
        }[outcome.state]
    )
    return 0


def _present(report: SweepReport, form: str, file: Path | None) -> int:
    content: str | bytes
    if form in ("text", "json"):
        content = json.render(report) if form == "json" else sweep.render(report)
    else:
        from patchcost.sweep.report import html

        if form == "png":
            content = html.png(report, output.warning)
        else:
            content = html.html(report) if form == "html" else html.svg(report)
    if file:
        if isinstance(content, str):
            content = f"{click.unstyle(content)}\n".encode()
        outputs.write_file(file, content)
        output.say(f"{sweep.headline(report)}\nWritten to {file}.")
    else:
        output.result(str(content))
    if report.failed and (file or form != "text"):
        output.error("\n".join(sweep.failures(report)))
    return _ERROR if report.failed else 0
