"""What `status` and `check` do when they are given hosts."""

from pathlib import Path
from typing import Any

import click

from patchcost.cli import check_screen, output, progress
from patchcost.cli.flags import gating
from patchcost.cli.flags import hosts as host_flags
from patchcost.measure.plan import Plan
from patchcost.measure.remote.fleet import Hosts
from patchcost.model.fleet import Fleet
from patchcost.report import fleet as report
from patchcost.report import fleet_files, formats
from patchcost.tasks.fleet import fleet_check, fleet_status


def status(hosts: Hosts, verbose: bool, form: str) -> int:
    with progress.shown() as shown:
        fleet = fleet_status(hosts, progress=shown)
    output.show(fleet, form, lambda fleet: report.render(fleet, verbose))
    return _exit_code(fleet)


def check(
    hosts: Hosts, plan: Plan, verbose: bool, form: str, file: Path | None, **settings: Any
) -> int:
    """The `settings` are those of `fleet_check`."""
    with progress.shown() as shown:
        # The table gives each warning once, however many hosts have raised it.
        told = progress.Withholding(shown) if form == "text" else shown
        fleet = fleet_check(hosts, plan, progress=told, **settings)
    output.show(fleet, form, lambda fleet: report.render(fleet, verbose))
    if file:
        formats.write_file(file, fleet_files.render(fleet, formats.format_of(file), output.warning))
    measured = [result for result in fleet.hosts if not result.error]
    if any(result.held for result in measured):
        output.suggest(f"\n{check_screen.HELD}", [*check_screen.ACCEPTING, *host_flags.as_typed()])
    elif settings["accept"] and measured:
        output.say("\nAccepted: this check is the new baseline of each host that was measured.")
    elif measured and not any(result.comparison for result in measured):
        again = ["check", *host_flags.as_typed()]
        output.suggest("\nInstall the update and reboot. Then, to see what it cost:", again)
    return _exit_code(fleet)


def _exit_code(fleet: Fleet) -> int:
    """A host that failed is an error, unless another has shown that the gate fails anyway."""
    outcome = fleet.gate.outcome if fleet.gate else "passed"
    if outcome != "failed" and any(result.error for result in fleet.hosts):
        return click.get_current_context().ensure_object(gating.Invocation).error_code()
    return gating.exit_code(outcome)
