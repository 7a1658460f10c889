"""The measuring engine, which spreads every workload's rounds over the whole time allowed."""

import random
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from statistics import fmean, median

from msgspec.structs import replace

from patchcost.analysis.methods import paired
from patchcost.measure.profiling.rounds import Profiler
from patchcost.measure.progress import Progress
from patchcost.measure.samplers import local
from patchcost.measure.samplers.sampler import Bench, Opener, Sampler, SkippedError
from patchcost.model import state
from patchcost.model.run import Key, Measurement
from patchcost.model.variant import Variant
from patchcost.stats.paired import StoppingRule
from patchcost.workloads.workload import Workload

# More digits would be noise, and would double the size of a store.
_STORED_DIGITS = 6
# In pairs, a workload's share of the time may grow or shrink this much with its interval's width.
_MOST_FAVOUR = 4.0


@dataclass
class _Job:
    workload: Workload
    # These two lists have one entry for each variant.
    samplers: list[Sampler]
    taken: list[list[Measurement]]
    # Only pairs have a rule. Each of its looks notes the half-width of the job's widest interval.
    rule: StoppingRule | None = None
    half_width: float = 0.0
    precise: bool = False
    profiler: Profiler | None = None
    # The rounds that were timed, and those that were only profiled.
    rounds: int = 0
    untimed_rounds: int = 0
    spent: float = 0.0

    @property
    def round_seconds(self) -> float:
        return self.spent / (self.rounds + self.untimed_rounds) if self.rounds else 0.0

    @property
    def owed_rounds(self) -> int:
        return max(0, self.workload.least_rounds - self.rounds)


def measure(
    workloads: Sequence[Workload],
    benches: Sequence[tuple[Variant, Bench]],
    seconds: float,
    progress: Progress,
    precision: float | None = None,
    open_sampler: Opener = local.sampler,
    from_first_round: bool = False,
    profilers: Mapping[int, Profiler] | None = None,
) -> list[tuple[Measurement, ...]]:
    """Returns each variant's measurements. A round takes every variant once, in random order.

    With a `precision`, a workload ends early, once each variant's cost is known that well.
    With `from_first_round`, the time that the workloads take to prepare is not part of `seconds`.
    `profilers` are for one variant alone. Each has the position of its workload as its key.
    """
    deadline = time.monotonic() + seconds
    chance = random.Random()
    doubts = benches[0][1].doubts

    def skip(workload: Workload, reason: SkippedError) -> None:
        doubts.add(doubt := reason.doubt(workload))
        doubts.announce(progress, doubt)

    with ExitStack() as stack:
        jobs = []
        for position, workload in enumerate(workloads):
            progress.advance(f"preparing {workload.test}", deadline - time.monotonic())
            try:
                if workload.unavailable:
                    raise SkippedError(f"{workload.unavailable}.")
                samplers = [stack.enter_context(open_sampler(workload, *side)) for side in benches]
            except SkippedError as reason:
                skip(workload, reason)
            else:
                watched = precision or min(len(benches), len(workloads)) > 1
                rule = StoppingRule(precision) if watched else None
                profiler = (profilers or {}).get(position)
                taken: list[list[Measurement]] = [[] for _ in benches]
                jobs.append(_Job(workload, samplers, taken, rule, profiler=profiler))

        if from_first_round:
            deadline = time.monotonic() + seconds
        weights = sum(job.workload.weight for job in jobs)
        seconds_by_weight = (deadline - time.monotonic()) / (weights or 1)
        while job := _next_job(jobs, deadline - time.monotonic(), chance):
            owed = sum(other.owed_rounds * other.round_seconds for other in jobs)
            progress.advance(job.workload.test, max(deadline - time.monotonic(), owed))
            try:
                _take_round(job, chance)
            except SkippedError as reason:
                skip(job.workload, reason)
                jobs.remove(job)
            if job.profiler and job.rounds == 1:
                job.profiler.plan(job.workload.weight * seconds_by_weight, job.spent)

    for job in jobs:
        if job.profiler:
            job.profiler.finish(job.taken[0])
    if len(benches) == 1:  # A comparison of variants shows the samplers' doubts itself.
        doubts.announce(progress, *doubts)
    return [
        tuple(merged for job in jobs for merged in merge_rounds(job.taken[variant]))
        for variant in range(len(benches))
    ]


def _next_job(jobs: Sequence[_Job], seconds_left: float, chance: random.Random) -> _Job | None:
    """Of the jobs that may still have a round, picks the furthest behind its share of time.

    The jitter keeps a test from always following the same test, or a periodic load.
    """
    jobs = [job for job in jobs if job.owed_rounds or not job.precise]
    reserved = sum(job.owed_rounds * job.round_seconds for job in jobs)
    ready = [job for job in jobs if job.owed_rounds or job.round_seconds < seconds_left - reserved]
    # Short jobs may fill the end of a run, but the controls stop when the other jobs do.
    if all(job.workload.kind == "control" and not job.owed_rounds for job in ready):
        return None
    usual = median([job.half_width for job in jobs if job.half_width] or [0.0])
    return min(
        ready,
        key=lambda job: (
            (job.spent + chance.random() * job.round_seconds) / _weight(job, usual),
            chance.random(),
        ),
    )


def _weight(job: _Job, usual_half_width: float) -> float:
    """Favours wide intervals. It ignores the estimated cost, which would bias the result."""
    if not usual_half_width:
        return job.workload.weight
    # A job with too few pairs to show its width counts as one of the widest.
    looked = job.rule and job.rule.has_looked
    favour = (job.half_width / usual_half_width) ** 2 if looked else _MOST_FAVOUR
    return job.workload.weight * min(max(favour, 1 / _MOST_FAVOUR), _MOST_FAVOUR)


def _take_round(job: _Job, chance: random.Random) -> None:
    started = time.monotonic()
    if job.profiler and not job.owed_rounds and job.profiler.wants_round(job.rounds):
        with job.profiler.own_round():
            job.samplers[0](job.rounds)
        job.untimed_rounds += 1
        job.spent += time.monotonic() - started
        return
    with job.profiler.timed_round() if job.profiler else nullcontext():
        for variant in chance.sample(range(len(job.samplers)), len(job.samplers)):
            job.taken[variant].extend(job.samplers[variant](job.rounds))
    job.rounds += 1
    job.spent += time.monotonic() - started
    if job.rule and job.rule.is_due(job.rounds):
        job.half_width = _widest_half_width(job)
        job.precise = job.rule.look(job.rounds, job.half_width)


def _widest_half_width(job: _Job) -> float:
    first, *others = (
        {merged.key: merged for merged in merge_rounds(taken) if not merged.detail}
        for taken in job.taken
    )
    matched = ((first[key], side[key]) for side in others for key in first if key in side)
    return max((paired.half_width(before, after) for before, after in matched), default=0.0)


def merge_rounds(taken: Sequence[Measurement]) -> list[Measurement]:
    """Joins the one-sample measurements of many rounds into one measurement for each metric."""
    groups: dict[Key, list[Measurement]] = {}
    for measurement in taken:
        groups.setdefault(measurement.key, []).append(measurement)
    merged = []
    for group in groups.values():
        means = [part.overall_mean for part in group if part.overall_mean is not None]
        samples = tuple(_shorten(sample) for part in group for sample in part.samples)
        overall_mean = _shorten(fmean(means)) if means else None
        readings = state.joined([part.machine_state for part in group])
        merged.append(
            replace(group[0], samples=samples, overall_mean=overall_mean, machine_state=readings)
        )
    return merged


def _shorten(value: float) -> float:
    return float(f"{value:.{_STORED_DIGITS}g}")
