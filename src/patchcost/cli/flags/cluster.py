"""The flags of `run --slurm`, and what `run` and `collect` both do with jobs."""

import functools
import os
import shlex
from collections.abc import Callable, Sequence
from typing import Any

import click
from msgspec.structs import replace

from patchcost.cli import output, progress
from patchcost.cli.flags import options
from patchcost.errors import PatchcostError
from patchcost.measure.plan import Plan
from patchcost.measure.remote.slurm import jobs
from patchcost.measure.remote.slurm.request import Slurm
from patchcost.model.job import UNFINISHED, Collection, Job
from patchcost.report import jobs as report
from patchcost.store.folder import Store

_FAILED, _UNFINISHED = 2, 3


def _counts(context: click.Context, option: click.Option, values: Sequence[str]) -> tuple[int, ...]:
    words = options.split_commas(context, option, values)
    try:
        return tuple(map(int, words))
    except ValueError:
        raise click.BadParameter("it takes counts with commas, such as 1,2.") from None


_FLAGS = options.together(
    click.option("--slurm", is_flag=True, help="Submit jobs. With --wait, also collect them."),
    click.option(
        "--nodes",
        multiple=True,
        metavar="1,2",
        callback=_counts,
        help="Submit a job for each of these numbers of nodes.",
    ),
    click.option("--nodelist", metavar="NODES", help="The nodes to choose from: n[01-04]."),
    *(
        click.option(f"--{name}", metavar="NAME", help=f"The jobs' {name}.")
        for name in ("partition", "account", "reservation")
    ),
    click.option("--minutes", type=int, metavar="COUNT", help="Each job's time limit."),
    click.option(
        "--sbatch",
        multiple=True,
        metavar="OPTION",
        help="Pass this option to sbatch, such as --qos=debug.",
    ),
    click.option("--dry-run", is_flag=True, help="Print the job script, and submit nothing."),
)


def flags(function: Callable[..., Any]) -> Callable[..., Any]:
    """Passes `dry_run`, and `slurm`, which is None without --slurm."""

    @_FLAGS
    @functools.wraps(function)
    def with_slurm(*args: Any, slurm: bool, dry_run: bool, **kwargs: Any) -> Any:
        repeats = kwargs["repeats"]  # Runs without --slurm take --repeats too.
        chosen = options.take(kwargs, Slurm.__struct_fields__)
        kwargs["repeats"] = repeats
        given = [*chosen, "dry-run"] if dry_run else list(chosen)
        for flag in given:
            if not slurm and flag != "repeats":
                raise PatchcostError(f"--{flag} is for jobs. Add --slurm.")
        return function(*args, slurm=Slurm(**chosen) if slurm else None, dry_run=dry_run, **kwargs)

    return with_slurm


def run(label: str, plan: Plan, slurm: Slurm, dry_run: bool, form: str, store: Store) -> int:
    if dry_run:
        scripts = jobs.job_scripts(plan, slurm, store=store)
        if form == "json":
            escaped = [script.encode(errors="backslashreplace").decode() for script in scripts]
            output.as_json({"scripts": escaped})
        else:
            output.result(os.fsencode("\n".join(scripts)))
        return 0
    queued = jobs.submit(label, plan, slurm, store=store)
    named_store = click.get_current_context().params.get("folder_of_store")
    where = ["--store", str(store.folder)] if named_store else []
    later = shlex.join(["patchcost", "collect", label, *where])
    if plan.wait:
        output.say(f"Submitted. If you stop waiting, the jobs go on. Later:\n  {later}")
        return collect([job.id for job in queued], True, form, store, only=queued)
    output.show(Collection(tuple(queued)), form, report.render)
    output.say(f"\nSubmitted, and you may log out. Later:\n  {later}")
    return 0


def collect(
    names: Sequence[str], wait: bool, form: str, store: Store, only: Sequence[Job] = ()
) -> int:
    with progress.shown() as shown:
        collection = jobs.collect(*names, wait=wait, store=store, progress=shown)
    if only:  # Slurm reuses an id once it has lost its state, or its counter has wrapped.
        folders = {job.folder for job in only}
        ours = tuple(job for job in collection.jobs if job.folder in folders)
        collection = replace(collection, jobs=ours)
    output.show(collection, form, report.render)
    unfinished = any(job.state in UNFINISHED for job in collection.jobs)
    if wait and unfinished:
        output.say("\nWaiting would not help. Put that right, or end the jobs with scancel.")
    return _FAILED if any(map(report.has_failed, collection.jobs)) else _UNFINISHED * unfinished
