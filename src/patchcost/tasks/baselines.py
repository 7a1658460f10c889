"""Chooses the earlier checks that a check is compared with, and compares them.

The suite and each piece of the user's own work get the baseline that has them. A check whose gate
did not pass is held: neither it nor a later check replaces the baseline, until a gate passes or
the user accepts the new level.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from patchcost.analysis import stages
from patchcost.core import process
from patchcost.errors import PatchcostError
from patchcost.model import facts
from patchcost.model.comparison import COMMAND, Comparison, Gate, StageRuns
from patchcost.model.doubts import ABOUT_ONE_TEST
from patchcost.model.facts import CORE, HOST, STANDING
from patchcost.model.run import Run, with_doubts
from patchcost.results.selection import earlier_runs
from patchcost.store.folder import Entry, Store

ORIGIN = "check"
# The values of the fact STANDING. A check without it is held if the one before it was.
HELD, CLEARED, ACCEPTED = "held", "cleared", "accepted"

# Stands for all the tests that are not the user's own.
_SUITE = ""
# More checks in a baseline would reach so far back that other things have changed too.
_MOST_CHECKS = 5
_WORST_FIRST = ("failed", "undecided", "passed")


class Outcome(NamedTuple):
    # It has a stage for each baseline, with the suite's first. It is None for a first check.
    comparison: Comparison | None
    # The runs that the first stage was set against, oldest first.
    baseline: tuple[Run, ...] = ()
    # The user's tests that no earlier check has.
    new_tests: tuple[str, ...] = ()
    is_held: bool = False


def stored_checks(store: Store) -> list[Entry]:
    return [entry for entry in store.entries() if entry.header.origin == ORIGIN]


def machine_name(environment: Mapping[str, str], checks: Sequence[Entry]) -> str:
    """The host name to store a check under. A new container takes that of its machine's checks."""
    name = environment.get(HOST, "")
    earlier = [entry.header.environment for entry in checks]
    if any(other.get(HOST) == name for other in earlier):
        return name
    siblings = (other for other in reversed(earlier) if facts.share_a_machine(environment, other))
    return next(siblings, environment).get(HOST, "")


def judge(
    runs: Sequence[Run],
    store: Store,
    *,
    tolerance: float = stages.DEFAULT_TOLERANCE,
    fail_above: float | None = None,
    accept: bool = False,
) -> Outcome:
    """Compares the stored runs of one check of one host, and stores how the check stands."""
    label, host = runs[0].label, runs[0].environment.get(HOST)
    earlier = [
        entry
        for entry in stored_checks(store)
        if entry.header.environment.get(HOST) == host and entry.header.label != label
        if entry.header.id not in store.misdated
    ]
    held = _held_labels(earlier)
    try:
        outcome = _compared(runs, earlier, held, store, tolerance, None if accept else fail_above)
    except PatchcostError as error:
        raise PatchcostError(f"{error} This check is stored as {label}.") from None
    if fail_above is None and not accept:
        return outcome._replace(is_held=bool(earlier) and earlier[-1].header.label in held)
    gate = outcome.comparison.gate if outcome.comparison else None
    standing = ACCEPTED if accept else HELD if gate and gate.outcome != "passed" else CLEARED
    for run in runs:
        if run.environment.get(STANDING) != standing:
            store.save(replace(run, environment=run.environment | {STANDING: standing}))
    return outcome._replace(is_held=standing == HELD)


def baseline_positions(earlier: Sequence[Mapping[str, str]], now: Mapping[str, str]) -> list[int]:
    """Picks the baseline among the environments of earlier checks, which come oldest first.

    It is the latest checks from before the patch facts last changed, so that a second check
    after a patch does not forget the loss. If the facts have not changed since the first check,
    or since one that was accepted, it is the previous check.
    """
    accepted = [at for at, check in enumerate(earlier) if check.get(STANDING) == ACCEPTED]
    latest_first = range(len(earlier) - 1, max(accepted, default=0) - 1, -1)
    last = next((at for at in latest_first if not facts.same_patches(earlier[at], now)), None)
    if last is None:
        return list(latest_first[:1])
    alike = takewhile(
        lambda at: facts.same_patches(earlier[at], earlier[last]),
        (at for at in latest_first if at <= last),
    )
    # Another build of the core is another benchmark, and no repeat.
    repeats = [at for at in alike if earlier[at].get(CORE) == earlier[last].get(CORE)]
    return sorted(repeats[:_MOST_CHECKS])


def _held_labels(checks: Iterable[Entry]) -> set[str]:
    labels, is_held = set(), False
    for _, header in checks:
        if standing := header.environment.get(STANDING):
            is_held = standing == HELD
        if is_held:
            labels.add(header.label)
    return labels


def _compared(
    runs: Sequence[Run],
    earlier: Sequence[Entry],
    held: Collection[str],
    store: Store,
    tolerance: float,
    fail_above: float | None,
) -> Outcome:
    tests_by_labels: dict[tuple[str, ...], list[str]] = {}
    baseline_runs: dict[str, list[Run]] = {}
    for test in dict.fromkeys([_SUITE, *(test for run in runs for test in _own(run.environment))]):
        baseline_runs[test] = _baseline(test, runs, earlier, held, store)
        labels = tuple(dict.fromkeys(run.label for run in baseline_runs[test]))
        tests_by_labels.setdefault(labels, []).append(test)
    new_tests = tuple(filter(None, tests_by_labels.pop((), [])))
    if not tests_by_labels:
        return Outcome(None)

    comparisons, baselines = [], []
    for labels, tests in tests_by_labels.items():
        unique = {run.id: run for test in tests for run in baseline_runs[test]}
        baselines.append(tuple(sorted(unique.values(), key=lambda run: run.time)))
        name = f"{labels[-1]} and the {len(labels) - 1} before it" if labels[1:] else labels[0]
        sides = [
            StageRuns(name, _only(tests, baselines[-1])),
            StageRuns(runs[0].label, _only(tests, runs)),
        ]
        usual = earlier_runs(sides, store)
        comparisons.append(
            stages.compare_sides(sides, tolerance=tolerance, fail_above=fail_above, earlier=usual)
        )
    return Outcome(_joined(comparisons, new_tests), baselines[0], new_tests)


def _joined(comparisons: Sequence[Comparison], new_tests: Sequence[str]) -> Comparison:
    """The worst gate counts, and none passes on a test that has no baseline."""
    whole = replace(comparisons[0], stages=tuple(part.stages[0] for part in comparisons))
    gates = [part.gate for part in comparisons if part.gate]
    if not gates:
        return whole
    gates += [Gate(gates[0].limit, "undecided", (f"{test} (new)",)) for test in new_tests]
    worst = min(gates, key=lambda gate: _WORST_FIRST.index(gate.outcome))
    rows = (row for gate in gates if gate.outcome == worst.outcome for row in gate.rows)
    return replace(whole, gate=replace(worst, rows=tuple(rows)))


def _baseline(
    test: str, runs: Sequence[Run], earlier: Sequence[Entry], held: Collection[str], store: Store
) -> list[Run]:
    now = [run for run in runs if test == _SUITE or test in _own(run.environment)]
    definition = _own(now[0].environment).get(test)
    metrics = _metrics(test, now)
    entries = [entry for entry in earlier if _own(entry.header.environment).get(test) == definition]
    while entries:
        # The repeats of one check share its label, and belong together.
        checks = {header.label: header.environment for _, header in entries}
        # Work that only held checks have was new in the first of them, which so hides no cost.
        usable = [label for label in checks if label not in held] or [entries[0].header.label]
        positions = baseline_positions([checks[label] for label in usable], now[0].environment)
        labels = {usable[position] for position in positions}
        chosen = [entry for entry in entries if entry.header.label in labels]
        measured = [(run, _metrics(test, [run])) for run in store.read(chosen)]
        if found := [run for run, had in measured if had and (had & metrics or not metrics)]:
            return found
        entries = [entry for entry in entries if entry not in chosen]  # Damaged, or without it.
    return []


def _metrics(test: str, runs: Sequence[Run]) -> set[str]:
    return {
        result.metric
        for run in runs
        for result in run.measurements
        if result.kind != "control" and not result.detail and _owner(result.test, run) == test
    }


def _own(environment: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """By the name of each of the user's own tests, the facts that define it."""
    tests = {
        fact.removeprefix(facts.WORKLOAD): {fact: value}
        for fact, value in environment.items()
        if fact.startswith(facts.WORKLOAD)
    }
    if facts.COMMAND in environment:
        defining = (facts.COMMAND, facts.PREPARE)
        tests[COMMAND] = {fact: environment[fact] for fact in defining if fact in environment}
    return tests


def _owner(test: str, run: Run) -> str:
    """A load tool gives its own names to the tests of a command."""
    own = _own(run.environment)
    if test in own:
        return test
    return COMMAND if COMMAND in own and test not in process.tests() else _SUITE


def _only(tests: Collection[str], runs: Iterable[Run]) -> list[Run]:
    """The runs without the results, facts and doubts of any other work. The controls stay."""
    trimmed = []
    for run in runs:
        others = {test: own for test, own in _own(run.environment).items() if test not in tests}
        dropped = {fact for own in others.values() for fact in own}
        if facts.COMMAND in dropped:
            dropped |= {facts.PROGRAM, facts.PROGRAM_HASH}
        results = tuple(
            result
            for result in run.measurements
            if result.kind == "control" or _owner(result.test, run) in tests
        )
        doubts = [
            doubt
            for doubt in run.doubts
            if not (doubt.kind in ABOUT_ONE_TEST and doubt.subject)
            or _owner(doubt.subject.split()[0], run) in tests
        ]
        environment = {f: value for f, value in run.environment.items() if f not in dropped}
        bare = replace(
            run, measurements=results, environment=environment, warnings=(), warning_topics=()
        )
        trimmed.append(with_doubts(bare, doubts))
    return trimmed
