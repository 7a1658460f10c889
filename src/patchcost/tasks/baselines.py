"""Chooses the earlier checks that a check is compared with, and compares them.

The suite and each piece of the user's own work get the baseline that has them. A check whose gate
did not pass is held: neither it nor a later check replaces the baseline, until a gate passes or
the user accepts the new level.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from patchcost.analysis import stages
from patchcost.errors import PatchcostError
from patchcost.model import facts
from patchcost.model.comparison import Comparison, Gate, StageRuns, doubted
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.facts import CORE, HOST, STANDING
from patchcost.model.run import Run
from patchcost.results.selection import earlier_runs
from patchcost.store.folder import Entry, Store
from patchcost.tasks import work

ORIGIN = "check"
# The values of the fact STANDING. A check without it is held if the one before it was.
HELD, CLEARED, ACCEPTED = "held", "cleared", "accepted"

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
    lost: Mapping[str, str] | None = None,
) -> Outcome:
    """Compares the stored runs of one check of one host, and stores how the check stands.

    `lost` says, by name, why a service that should be among the runs is not.
    """
    label, host = runs[0].label, runs[0].environment.get(HOST)
    earlier = [
        entry
        for entry in stored_checks(store)
        if entry.header.environment.get(HOST) == host and entry.header.label != label
        if entry.header.id not in store.misdated
    ]
    names = dict.fromkeys(name for run in runs for name in work.of(run.environment))
    chosen = {name: found for name in names if (found := _baseline(name, runs, earlier, store))}
    try:
        parts = list(_compared(runs, chosen, store, tolerance, None if accept else fail_above))
    except PatchcostError as error:
        raise PatchcostError(f"{error} This check is stored as {label}.") from None
    outcome = Outcome(None)
    if parts:
        new = tuple(name or "the suite" for name in names if name not in chosen)
        baseline = tuple(next(iter(chosen.values())))
        outcome = Outcome(_joined(parts, new, lost or {}), baseline, new)
    if fail_above is None and not accept:
        is_held = bool(earlier) and earlier[-1].header.label in _held_labels(earlier)
        return outcome._replace(is_held=is_held)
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
    # A check with another build, library or setting is not a repeat. In the baseline, it would keep
    # every gate from passing.
    repeats = [
        at
        for at in alike
        if earlier[at].get(CORE) == earlier[last].get(CORE)
        and not facts.mixed([earlier[at], earlier[last]])
    ]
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
    chosen: Mapping[str, Sequence[Run]],
    store: Store,
    tolerance: float,
    fail_above: float | None,
) -> Iterator[Comparison]:
    """The work whose baselines end with the same check is compared together."""
    groups: dict[str, list[str]] = {}
    for name, baseline in chosen.items():
        groups.setdefault(baseline[-1].label, []).append(name)
    for latest, names in groups.items():
        unique = {run.id: run for name in names for run in chosen[name]}
        before = [
            work.only({name for name in names if run in chosen[name]}, run)
            for run in sorted(unique.values(), key=lambda run: run.time)
        ]
        now = [work.only(names, run) for run in runs if work.of(run.environment).keys() & names]
        others = len({run.label for run in before}) - 1
        label = f"{latest} and the {others} before it" if others else latest
        sides = [StageRuns(label, before), StageRuns(runs[0].label, now)]
        usual = earlier_runs(sides, store)
        yield stages.compare_sides(sides, tolerance=tolerance, fail_above=fail_above, earlier=usual)


def _joined(
    comparisons: Sequence[Comparison], new_tests: Sequence[str], lost: Mapping[str, str]
) -> Comparison:
    """Joins the comparisons, and takes the worst of their gates.

    The gate does not pass if some work has no baseline, or was not measured.
    """
    first, *others = (part.stages[0] for part in comparisons)
    doubts = [Doubt(DoubtKind.SKIPPED, not_measured(*item), item[0]) for item in lost.items()]
    first = doubted(replace(first, missing=(*first.missing, *lost)), doubts)
    whole = replace(comparisons[0], stages=(first, *others))
    gates = [part.gate for part in comparisons if part.gate]
    if not gates:
        return whole
    unsure = [*(f"{test} (new)" for test in new_tests), *(f"{n} (not measured)" for n in lost)]
    gates += [Gate(gates[0].limit, "undecided", (name,)) for name in unsure]
    worst = min(gates, key=lambda gate: _WORST_FIRST.index(gate.outcome))
    rows = (row for gate in gates if gate.outcome == worst.outcome for row in gate.rows)
    return replace(whole, gate=replace(worst, rows=tuple(rows)))


def not_measured(name: str, reason: str) -> str:
    return f"{name} was not measured. {reason}"


def _baseline(name: str, runs: Sequence[Run], earlier: Sequence[Entry], store: Store) -> list[Run]:
    """The runs of the checks that have the same work, in the same terms."""
    now = [run for run in runs if name in work.of(run.environment)]
    definition, metrics = work.of(now[0].environment)[name], work.metrics(name, now)
    held = _held_labels(earlier)
    entries = [e for e in earlier if work.of(e.header.environment).get(name) == definition]
    while entries:
        # The repeats of one check share its label, and belong together.
        checks = {header.label: work.facts_of({name}, header.environment) for _, header in entries}
        # If only held checks have this work, it was new in the first of them. That check can be its
        # baseline without hiding a cost.
        usable = [label for label in checks if label not in held] or [entries[0].header.label]
        positions = baseline_positions([checks[label] for label in usable], now[0].environment)
        labels = {usable[position] for position in positions}
        chosen = [entry for entry in entries if entry.header.label in labels]
        measured = [(run, work.metrics(name, [run])) for run in store.read(chosen)]
        if found := [run for run, had in measured if had and (had & metrics or not metrics)]:
            return found
        # The chosen runs are damaged, or lack this work.
        entries = [entry for entry in entries if entry not in chosen]
    return []
