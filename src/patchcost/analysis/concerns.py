"""Which doubts bear on a row, from what its runs recorded: their faults, and their facts."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from patchcost.analysis.estimates import Results
from patchcost.analysis.judge import Concern, concern
from patchcost.model import facts, units
from patchcost.model.comparison import COMMAND
from patchcost.model.doubts import ABOUT_ONE_TEST, DoubtKind, blocks_pass
from patchcost.model.run import IMPORTED, WHOLE_RUN, Measurement, Run, describe, failures

# A program that runs for a set time overruns it by less than this. pgbench -T overran by 0.02 to
# 0.03 s.
_MOST_OVERRUN_SECONDS, _MOST_SPREAD_SECONDS = 0.1, 0.02
# With fewer distinct values, rounded figures can be equal by chance.
_LEAST_TO_TELL_A_COPY = 4


class Difference(NamedTuple):
    """A fact that differs between the sides, or among the runs of one side."""

    kind: DoubtKind
    fact: str
    # The label of the side whose own runs differ.
    side: str = ""


class Circumstances:
    """What is known of two sides beside their samples. Rows with the same runs share one."""

    def __init__(self, before: Sequence[Run], after: Sequence[Run], one_sitting: bool) -> None:
        self._one_sitting = one_sitting
        # A test that failed before but not after hides no cost, so only later failures count.
        self._failed = set[str]().union(*map(failures, after))
        self._topics = {
            run.id: {(doubt.kind, doubt.subject) for doubt in run.doubts}
            for run in (*before, *after)
        }
        self._differences: dict[tuple[str, ...], list[Difference]] = {}

    def of_row(
        self, model: Measurement, before: Results, after: Results
    ) -> tuple[list[Concern], list[Difference]]:
        names = {describe(model.test, model.parameters, omit) for omit in ([], ["copies"])}
        concerns = []
        if not self._failed.isdisjoint({WHOLE_RUN, *names}):
            concerns.append(concern(DoubtKind.FAILURES))
        old, new = (
            set[tuple[DoubtKind, str]]().union(*(self._topics[run.id] for run, _ in side))
            for side in (before, after)
        )
        concerns += [
            concern(kind)
            for kind, subject in sorted(old | new)
            if _bears_on(model, kind, subject, {WHOLE_RUN, model.test, *names})
        ]
        if _ran_for_whole_seconds(model, (*before, *after)):
            concerns.append(concern(DoubtKind.FIXED_TIME))
        if not model.drift and _are_copies(before, after):
            concerns.append(concern(DoubtKind.SAME_RESULTS))
        # A browser's score is another quantity if the sides left out different parts of it.
        incomplete = (subject for kind, subject in old ^ new if kind is DoubtKind.INCOMPLETE)
        if any(subject.split()[:1] == [model.test] for subject in incomplete):
            concerns.append(concern(DoubtKind.CHANGED_WORK))
        differences = [
            difference
            for difference in self._compared([run for run, _ in before], [run for run, _ in after])
            if _depends_on(model, difference.fact, after[0][0])
        ]
        concerns += [concern(found.kind) for found in differences if blocks_pass(found.kind)]
        return list(dict.fromkeys(concerns)), differences

    def _compared(self, before: Sequence[Run], after: Sequence[Run]) -> list[Difference]:
        ids = (*(run.id for run in before), "", *(run.id for run in after))
        if ids not in self._differences:
            within = [*_within(before), *_within(after)]
            mixed = {found.fact for found in within if blocks_pass(found.kind)}
            between = _between(before, after, self._one_sitting)
            self._differences[ids] = [*(d for d in between if d.fact not in mixed), *within]
        return self._differences[ids]


def _bears_on(model: Measurement, kind: DoubtKind, subject: str, names: set[str]) -> bool:
    # The command that ran a load tool ends sooner if the tool's requests fail.
    if kind is DoubtKind.FAILED_WORK and model.detail:
        test = subject.partition(" ")[0]
        if model.test == COMMAND or belongs_to(test, model.test):
            return True
    if not blocks_pass(kind) or (kind in ABOUT_ONE_TEST and subject not in names):
        return False
    match kind:
        case DoubtKind.SKIPPED:  # A skipped test already counts among the later side's failures.
            return False
        case DoubtKind.FIXED_TIME:
            return model.metric == "time" and units.is_time(model.unit)
        case DoubtKind.FIXED_RATE:
            return model.better == "higher"
        case DoubtKind.WRONG_MEDIUM:  # Its subject is the medium, or the hpc suite's folder.
            return model.parameters.get("medium") == subject or model.drift == "ranks-files"
    return True


def _are_copies(before: Results, after: Results) -> bool:
    """Whether a host's imported samples are the same on both sides, and so were only copied."""
    old, new = _samples_by_host(before), _samples_by_host(after)
    return any(
        samples == new.get(host) and len(set(samples)) >= _LEAST_TO_TELL_A_COPY
        for host, samples in old.items()
    )


def _samples_by_host(results: Results) -> dict[str, list[float]]:
    by_host: dict[str, list[float]] = {}
    for run, result in results:
        by_host.setdefault(run.environment.get(facts.HOST, ""), []).extend(result.samples)
    return by_host


def _ran_for_whole_seconds(model: Measurement, results: Results) -> bool:
    """A measured command is checked as it runs. Of an imported one, only the times are known."""
    to_seconds = units.factor(model.unit, "s")
    if model.test != COMMAND or model.drift or model.detail or not to_seconds:
        return False
    times = [
        time * to_seconds for _, result in results for time in result.samples or [result.value]
    ]
    whole = int(min(times))
    is_steady = max(times) - min(times) < _MOST_SPREAD_SECONDS
    return bool(whole) and max(times) - whole < _MOST_OVERRUN_SECONDS and is_steady


def _depends_on(model: Measurement, fact: str, run: Run) -> bool:
    is_native = model.kind in ("synthetic", "probe") and bool(model.drift)
    if fact.startswith(facts.WORKLOAD):
        # A workload that is read by an importer names its rows itself.
        name = fact.removeprefix(facts.WORKLOAD)
        return name == model.test or not (
            is_native or any(r.test == name for r in run.measurements)
        )
    if fact == facts.CORE:
        return is_native
    kind, name = facts.without_name(fact)
    if name:
        return belongs_to(model.test, name)
    return not (is_native and kind in (facts.COMMAND, facts.PREPARE, facts.PROGRAM_HASH))


def belongs_to(test: str, name: str) -> bool:
    """Whether a test is of the command with this --name. A load tool's tests begin with it."""
    return test == name or test.startswith(f"{name}-")


def _between(
    before: Sequence[Run], after: Sequence[Run], one_sitting: bool
) -> Iterator[Difference]:
    environments = (facts.merged(run.environment for run in side) for side in (before, after))
    for fact in (change.fact for change in facts.changes(*environments)):
        # The variants of one sitting differ on purpose, and an imported run has no allowance for
        # another host.
        if not facts.is_confounder(fact) or (one_sitting and fact == facts.COMMAND):
            continue
        has_allowance = fact == facts.HOST and before[0].origin != IMPORTED
        if one_sitting or has_allowance or fact.startswith(facts.TOOL):
            yield Difference(DoubtKind.OTHER_SETTING, fact)
        elif facts.defines_work(fact) and fact != facts.CORE:
            yield Difference(DoubtKind.OTHER_COMMAND, fact)
        else:
            yield Difference(DoubtKind.CONFOUNDED, fact)


def _within(runs: Sequence[Run]) -> Iterator[Difference]:
    """Finds the facts that differ among one host's own runs, which then mix two stages.

    Hosts may differ from each other.
    """
    by_host: dict[str, list[Run]] = {}
    for run in runs:
        by_host.setdefault(run.environment.get(facts.HOST, ""), []).append(run)
    on_one_host = {fact for host_runs in by_host.values() for fact in _mixed(host_runs)}
    for fact in _mixed(runs):
        if facts.defines_work(fact) and fact != facts.CORE:
            kind = DoubtKind.CHANGED_WORK
        else:
            kind = DoubtKind.MIXED_RUNS if fact in on_one_host else DoubtKind.OTHER_SETTING
        yield Difference(kind, fact, runs[0].label)


def _mixed(runs: Iterable[Run]) -> list[str]:
    return facts.mixed(run.environment for run in runs)
