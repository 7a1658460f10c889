from pathlib import Path
from typing import Any

import click
from msgspec.structs import asdict, replace

from patchcost.causes import report as causes
from patchcost.cli import check_screen, fleet, output, progress, update_screen
from patchcost.cli.flags import gating, options, planning, saving
from patchcost.cli.flags import hosts as host_flags
from patchcost.measure.plan import Plan
from patchcost.measure.remote.fleet import Hosts
from patchcost.model.comparison import Comparison
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.report import runs, status, terminal, text
from patchcost.store.folder import Store
from patchcost.tasks.check import Check, check
from patchcost.tasks.hindsight import Hindsight


@click.command("check", cls=planning.WithCommand)
@options.verbose("Show every test and every warning.")
@planning.service
@planning.own_work
@click.option(
    "--forget", is_flag=True, help="Stop checking your own work, or with --name, one service."
)
@click.option(
    "--accept", is_flag=True, help="Accept the present speed: make this check the baseline."
)
@options.repeats
@options.judging
@host_flags.flags
@options.text_or_json
@saving.flag
@options.store
def command(
    verbose: bool,
    plan: Plan,
    forget: bool,
    accept: bool,
    repeats: int | None,
    tolerance: float,
    fail_above: float | None,
    hosts: Hosts | None,
    form: str,
    file: Path | None,
    store: Store,
) -> int:
    """Say what changed since last time, and what it cost.

    The first check stores a baseline, looks back at the last update, and estimates what the
    mitigations cost. Each later one is compared with the last checks from before the kernel,
    microcode or mitigations changed. If they have never changed, it is compared with the previous
    check. After --fail-above has not passed, the baseline stays until it passes, or until you give
    --accept.

    A command after --, a --workload or a live service is measured too, and later checks remember
    it. To have several remembered, give each a --name in a check of its own.

    \b
      patchcost check
      patchcost check --name cache -- redis-benchmark -t get --csv
      patchcost check --name web --unit nginx
      patchcost check --inventory hosts.ini --limit db
    """
    settings: dict[str, Any] = {"tolerance": tolerance, "fail_above": fail_above, "store": store}
    settings |= {"repeats": 1 if repeats is None else repeats, "forget": forget, "accept": accept}
    if hosts:
        return fleet.check(hosts, plan, verbose, form, file, **settings)
    is_brief = form == "text" and not verbose
    with progress.shown() as shown:
        held = progress.Withholding(shown)
        checked = check(plan, progress=held if is_brief else shown, **settings)
    if form == "json":
        output.as_json(_as_json(checked, tolerance))
    else:
        output.result(_in_brief(checked, held.warnings, store) if is_brief else _in_full(checked))
    saving.save(checked.comparison or _recorded(checked, tolerance), file)
    if checked.is_held and not is_brief:
        output.suggest(check_screen.HELD, check_screen.ACCEPTING)
    if accept:
        output.say("Accepted: this check is the new baseline.")
    elif checked.comparison:
        return options.gate_exit_code(checked.comparison)
    elif fail_above is not None:
        output.say("The gate cannot tell yet: there is no earlier check to compare with.")
        return gating.exit_code("undecided")
    return 0


def _recorded(checked: Check, tolerance: float) -> Comparison | None:
    """What sysstat has recorded of the last update, which is all that a first check can compare."""
    stage = checked.hindsight.measured if checked.hindsight else None
    return (
        Comparison(baseline=stage.against, stages=(stage,), tolerance=tolerance) if stage else None
    )


def _as_json(checked: Check, tolerance: float) -> dict[str, object]:
    label = checked.run.label
    comparison = checked.comparison or Comparison(baseline=label, stages=(), tolerance=tolerance)
    return asdict(comparison) | {
        "label": label,
        "vulnerabilities": checked.status.vulnerabilities,
        "estimate": checked.estimate,
        "new_tests": checked.new_tests,
        "held": checked.is_held,
        "pending": checked.status.pending,
        "hindsight": checked.hindsight,
    }


def _in_brief(checked: Check, announced: list[str], store: Store) -> str:
    of_store = options.take_warnings(store)
    of_machine = checked.status.warnings
    if not checked.comparison:
        recorded = checked.hindsight.measured if checked.hindsight else None
        of_update = recorded.warnings if recorded else ()
        warnings = [*of_machine, *of_update, *of_store, *dict.fromkeys(announced)]
        return check_screen.first(checked, warnings)

    def rank(doubt: Doubt) -> tuple[bool, bool, bool]:
        """Only a few warnings fit. Emulation and lost services come first, then the comparison."""
        is_of_this_check = doubt.side == checked.run.label
        is_emulated = doubt.kind is DoubtKind.EMULATED and is_of_this_check
        return (
            not (is_emulated or doubt.subject in checked.lost),
            bool(doubt.side),
            not is_of_this_check,
        )

    stages = checked.comparison.stages
    doubts = sorted(dict.fromkeys(doubt for stage in stages for doubt in stage.doubts), key=rank)
    warnings = [*of_machine, *(doubt.text for doubt in doubts), *of_store]
    return check_screen.later(checked, checked.comparison, warnings)


def _in_full(checked: Check) -> str:
    if checked.comparison:
        mitigations = f"{status.summary(checked.status)} patchcost status has the details."
        opening = [*terminal.wrap(mitigations), *text.warnings(checked.status.warnings)]
        return terminal.paragraphs(
            opening, [text.render(checked.comparison, verbose=True)], check_screen.waiting(checked)
        )
    hindsight = checked.hindsight or Hindsight()
    closing = check_screen.NEXT_BASELINE if hindsight.update else check_screen.BASELINE
    return terminal.paragraphs(
        [status.render(replace(checked.status, pending=None))],
        runs.title(checked.run),
        runs.measurements(checked.run),
        *(paragraph for run in checked.services for paragraph in runs.summary(run)),
        [causes.estimate(checked.estimate)] if checked.estimate else [],
        update_screen.story(hindsight),
        update_screen.costs(hindsight, checked.estimate),
        check_screen.waiting(checked) or terminal.wrap(closing),
    )
