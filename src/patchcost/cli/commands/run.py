from datetime import datetime
from pathlib import Path

import click
from msgspec.structs import asdict

from patchcost.cli import output, progress, settling
from patchcost.cli.flags import cluster, gating, options, planning
from patchcost.cli.flags import hosts as host_flags
from patchcost.errors import PatchcostError
from patchcost.measure.plan import Plan
from patchcost.measure.remote import over_ssh
from patchcost.measure.remote.fleet import Hosts
from patchcost.measure.remote.slurm.request import Slurm
from patchcost.model import facts
from patchcost.model.run import new_id
from patchcost.report import json, runs, terminal, text
from patchcost.store.folder import Store
from patchcost.tasks import against, repeating


@click.command("run", cls=planning.WithCommand)
@click.argument("label")
@click.option("--dated", is_flag=True, help="Add the date and time to LABEL, for regular runs.")
@click.option(
    "--baseline", metavar="LABEL|FILE", help="Compare the new run with this label or file."
)
@planning.service
@planning.plan
@options.judging
@click.option(
    "--tries",
    type=int,
    default=1,
    metavar="COUNT",
    help="Measure again while the gate cannot tell, up to this many runs.  [default: 1]",
)
@options.repeats
@host_flags.flags
@cluster.flags
# With --plan-file, one patchcost hands its plan to another over SSH.
@click.option("--plan-file", type=click.Path(path_type=Path), hidden=True)
@options.text_or_json
@options.store
def command(
    label: str,
    dated: bool,
    baseline: str | None,
    plan: Plan,
    tolerance: float,
    fail_above: float | None,
    tries: int,
    repeats: int | None,
    hosts: Hosts | None,
    slurm: Slurm | None,
    dry_run: bool,
    plan_file: Path | None,
    form: str,
    store: Store,
) -> int:
    """Measure the machine as it is now, and store that as LABEL.

    It times the system suite for 30 s or the command after -- for 15 s, or it observes a live
    service for 30 s. Running a label again adds a repeat, which narrows the intervals.

    \b
      patchcost run before
      patchcost run before-build --prepare 'make clean' -- make
      patchcost run before --name db --unit postgresql -- pgbench -S -T 1
      patchcost run before --unit nginx
      patchcost run after --baseline before --fail-above 10 --tries 3
    """
    if slurm and hosts:
        raise PatchcostError("--slurm and --ssh are two ways to reach machines. Choose one.")
    if slurm and baseline is not None:
        raise PatchcostError("--baseline cannot wait for jobs. Collect them, then use compare.")
    for flag in options.given() if baseline is None else ():
        if flag in ("--fail-above", "--tries", "--tolerance"):
            raise PatchcostError(f"{flag} needs a stage to compare with. Add --baseline LABEL.")
    if dated:
        label += f"-{datetime.now().astimezone():%Y%m%d-%H%M%S}"
    if gating.bisecting():  # The runs of two commits must never pass for repeats.
        label += f"-{new_id()[:8]}"
    if slurm:
        return cluster.run(label, plan, slurm, dry_run, form, store)
    plan = over_ssh.read_plan(plan_file) if plan_file else plan
    if baseline is not None:
        with progress.shown() as shown:
            judged = against.run_against(
                label,
                baseline,
                plan,
                hosts=hosts or (),
                tolerance=tolerance,
                fail_above=fail_above,
                tries=tries,
                repeats=1 if repeats is None else repeats,
                store=store,
                progress=shown,
            )
        if form == "json":
            output.as_json(asdict(judged.comparison) | asdict(json.runs(judged.runs)))
        else:
            output.result(text.render(judged.comparison))
        return options.gate_exit_code(judged.comparison)
    with progress.shown() as shown:
        measured = repeating.measure(
            label, plan, hosts or (), 1 if repeats is None else repeats, store, shown
        )
    if form == "json":
        output.as_json(json.runs(measured))
        return 0
    # Of several repeats, the last stands for all. patchcost show has the others.
    latest = {run.environment.get(facts.HOST): run for run in measured} if repeats else {}
    parts = (
        part
        for run in latest.values() or measured
        for part in (runs.title(run, bool(hosts)), *runs.summary(run))
    )
    output.result(terminal.paragraphs(*parts))
    settling.suggest_comparison(measured, store)
    return 0
