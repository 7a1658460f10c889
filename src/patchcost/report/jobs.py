"""A cluster's jobs as text."""

from collections import Counter
from collections.abc import Sequence

from patchcost.model import nodes
from patchcost.model.job import UNFINISHED, Collection, Job
from patchcost.report import terminal
from patchcost.report.terminal import Cell
from patchcost.report.text import warnings


def has_failed(job: Job) -> bool:
    return job.state not in (*UNFINISHED, "completed")


def render(collection: Collection) -> str:
    jobs = collection.jobs
    counts = Counter(_state(job) for job in jobs)
    tally = ", ".join(f"{count} {state}" for state, count in counts.items())
    uncounted = " Only completed jobs count as results." if any(map(has_failed, jobs)) else ""
    rows: list[Sequence[Cell | str]] = [terminal.heading("Job", "label", "nodes", "state", "")]
    for job in jobs:
        state = Cell(_state(job), terminal.BAD if has_failed(job) else None)
        note = job.reason if job.state == "pending" else nodes.fold(job.hosts)
        rows.append([job.id, job.label, str(job.nodes), state, note])
    doubts = dict.fromkeys([*(text for job in jobs for text in job.warnings), *collection.warnings])
    unknown_reasons = dict.fromkeys(job.reason for job in jobs if job.state == "unknown")
    return terminal.paragraphs(
        terminal.wrap(f"Jobs: {tally}.{uncounted}"),
        terminal.table(rows, "<<><<", flexible=4),
        *(_failure_details(job) for job in jobs if has_failed(job) and job.reason),
        warnings([f"Slurm cannot be asked. {reason}" for reason in unknown_reasons]),
        warnings([" ".join(text.split()) for text in doubts]),
    )


def _state(job: Job) -> str:
    return job.state.replace("_", " ")


def _failure_details(job: Job) -> list[str]:
    first, *more = f"Job {job.id}, {_state(job)}: {job.reason}".split("\n")
    details = [*more, f"See {job.folder}"]
    rest = [line for text in details for line in terminal.wrap(text.strip(), "  ")]
    return [*terminal.wrap(first, hanging="  "), *rest]
