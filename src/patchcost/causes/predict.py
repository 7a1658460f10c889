"""Counts a program's events on this machine, and prices them with two stages' probes."""

from collections.abc import Sequence

from msgspec.structs import replace

from patchcost.causes import counting, prediction, prices, profile, restrictions, threads
from patchcost.causes.subject import open_subject
from patchcost.errors import PatchcostError
from patchcost.machine import host
from patchcost.measure.plan import Plan
from patchcost.measure.progress import Progress
from patchcost.model import facts
from patchcost.model.causes import Prediction
from patchcost.model.run import Run
from patchcost.store.folder import Store

_SECONDS = 20.0
# The rest is for a profile, and for looking at the threads of parallel work.
_COUNTING_SHARE = 0.8
_MOST_LOOKS = 8


def predict(
    before: str | Sequence[Run],
    after: str | Sequence[Run],
    plan: Plan | None = None,
    *,
    pid: int | None = None,
    unit: str | None = None,
    store: Store | None = None,
    progress: Progress | None = None,
) -> Prediction:
    """Predicts what a change would cost a program. Each stage is a label or a list of runs."""
    plan, store = plan or Plan(), store or Store()
    if not plan.command and pid is None and unit is None:
        raise PatchcostError(
            "predict needs a program: a command after --, or a server's --pid or --unit."
        )
    first, second = (
        store.runs(stage) if isinstance(stage, str) else stage for stage in (before, after)
    )
    if not (first and second) or {run.id for run in first} & {run.id for run in second}:
        raise PatchcostError(
            "predict needs two different stages: one before the change, one after."
        )
    if any(facts.EMULATED in run.environment for run in (*first, *second)):
        raise PatchcostError(
            "Emulated runs say nothing about real hardware, so they cannot price a program's "
            "events. Use stages that were measured on a real CPU."
        )
    probes = prices.probes(first, second)
    here, in_filters_ns = host.environment(), 0.0
    with open_subject(plan, pid, unit, _SECONDS, progress or Progress()) as program:
        usage = counting.observe(program, _COUNTING_SHARE * program.seconds).usage
        if prediction.adds_our_filter(first, second, here):
            cpu_times = profile.of_program(program, program.seconds_left / 2).cpu_times
            in_filters_ns = restrictions.in_filters_ns(cpu_times, usage)
        if plan.command and usage.is_parallel:
            looks = min(max(1, int(program.seconds_left * 1e9 / usage.wall_ns)), _MOST_LOOKS)
            busy = threads.observe(program, usage.wall_ns, usage.system_ns, looks)
            usage = replace(usage, strands=tuple(busy))
    result = prediction.prediction(
        first, second, probes, usage, program.name, here, program.doubts, in_filters_ns
    )
    return replace(result, server_only=program.server_only)
