"""Each mitigation's share of the whole cost, from the runs of a sweep.

A part is the time that is saved with one mitigation off and all the others on. Mitigations can
overlap or reinforce each other, so the parts need not add up: the rest is shown, never spread.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

from msgspec.structs import replace

from patchcost.analysis import judge, stages
from patchcost.errors import PatchcostError
from patchcost.mitigations import protection
from patchcost.model import facts, sweep
from patchcost.model.comparison import INDEX, Interval, Row, StageRuns, row_name
from patchcost.model.doubts import DoubtKind, Topic, distinct, texts
from patchcost.model.run import Key, Run
from patchcost.model.sweep import ALL_OFF, SHIPPED, Breakdown, Measured, Part, SweepReport
from patchcost.model.words import listed
from patchcost.stats.effect import two_sided_p

REST = "unexplained"
# The rest's interval is built from 95% intervals, so its error is taken as a normal one.
_ERRORS_PER_HALF_WIDTH, _NORMAL_DEGREES = 1.96, 1e6

# Turning SMT off is meant to change the number of CPUs, so that is no reason for doubt.
_OTHER_CPU_COUNT = Topic(DoubtKind.CONFOUNDED.value, facts.CPUS)

# A sweep holds for a machine that has the same mitigations as its shipped runs, and these facts.
# The boot parameters are left out, because a sweep adds some to every boot.
_SAME_MACHINE = (facts.HOST, facts.CPU, facts.KERNEL, "kernel_build", facts.MICROCODE, "smt")


def latest(runs: Iterable[Run], environment: Mapping[str, str]) -> SweepReport | None:
    """The newest sweep that holds for a machine with these facts, and this command if it has one.

    `runs` may be of any origin. Look in the report's rows for the test `command` or `index`.
    """

    def identity(machine: Mapping[str, str]) -> dict[str, str]:
        wanted = (*_SAME_MACHINE, *([facts.COMMAND] if facts.COMMAND in environment else []))
        return {
            fact: value
            for fact, value in machine.items()
            if fact in wanted or fact.startswith(facts.VULNERABILITY)
        }

    for group in reversed(by_sweep(runs).values()):
        sides = _by_variant(group)
        shipped = sides.get(SHIPPED)
        if shipped and len(sides) > 1 and identity(shipped[0].environment) == identity(environment):
            return report(group)
    return None


def by_sweep(runs: Iterable[Run]) -> dict[str, list[Run]]:
    """The runs of each sweep, under its label, oldest first."""
    sweeps: dict[str, list[Run]] = {}
    for run in sorted(runs, key=lambda run: run.time):
        if run.origin == sweep.ORIGIN and sweep.LABEL_FACT in run.environment:
            sweeps.setdefault(run.environment[sweep.LABEL_FACT], []).append(run)
    return sweeps


def report(runs: Sequence[Run]) -> SweepReport:
    """What the runs of one sweep say, finished or not."""
    sides = _by_variant(runs)
    if SHIPPED not in sides or len(sides) < 2:
        raise PatchcostError(
            "The sweep has no result yet: that takes a run as shipped and one of another variant."
        )
    variants = tuple(
        Measured(
            name=name,
            label=side[0].label,
            runs=len(side),
            exposes=_exposed(side, sides[SHIPPED][0]),
            apart=_is_no_part(name, side),
        )
        for name, side in sides.items()
    )
    rows: dict[Key, dict[Measured, Row]] = {}
    doubts = [doubt for run in runs for doubt in run.doubts]
    for variant in variants[1:]:
        pair = [StageRuns(name, sides[name]) for name in (variant.name, SHIPPED)]
        stage = stages.compare_sides(pair[::-1] if variant.apart else pair).stages[0]
        doubts += [doubt for doubt in stage.doubts if doubt.topic != _OTHER_CPU_COUNT]
        for row in stage.rows:
            if row.cost is not None and not row.detail:
                rows.setdefault(row.key, {})[variant] = row
    return SweepReport(
        label=runs[0].environment.get(sweep.LABEL_FACT, ""),
        environment=sides[SHIPPED][0].environment,
        emulated=any(facts.EMULATED in run.environment for run in runs),
        variants=variants,
        rows=tuple(sorted(map(_breakdown, rows.values()), key=_prominence)),
        # Every run and every comparison may raise the same doubt, with figures of its own.
        warnings=(*texts(distinct(doubts)), *_overlaps(variants)),
    )


def _prominence(row: Breakdown) -> int:
    return 1 if row.test == INDEX else {"application": 0, "probe": 3}.get(row.kind, 2)


def _by_variant(runs: Sequence[Run]) -> dict[str, list[Run]]:
    sides: dict[str, list[Run]] = {}
    for run in runs:
        sides.setdefault(run.environment.get(sweep.VARIANT_FACT, run.label), []).append(run)
    order = sorted(
        sides,
        key=lambda name: (name != SHIPPED, _is_no_part(name, sides[name]), name != ALL_OFF, name),
    )
    return {name: sides[name] for name in order}


def _is_no_part(variant: str, runs: Sequence[Run]) -> bool:
    is_policy = sweep.APART_FACT in runs[0].environment
    return is_policy or variant == sweep.SMT_OFF or variant.startswith(sweep.KERNEL)


def _exposed(runs: Sequence[Run], shipped: Run) -> tuple[str, ...]:
    """The statuses are read again, because a stored list may lack a flaw that was partly open."""
    names = []
    for run in runs:
        names += run.environment.get(sweep.OFF_FACT, "").split(",")
        if protection.statuses(run.environment):
            names += protection.left_open(shipped.environment, run.environment)
    return tuple(dict.fromkeys(filter(None, names)))


def _overlaps(variants: Sequence[Measured]) -> Iterator[str]:
    parts = [part for part in variants[1:] if part.name != ALL_OFF and not part.apart]
    for first, second in combinations(parts, 2):
        if both := [name for name in first.exposes if name in second.exposes]:
            yield (
                f"{first.name} and {second.name} both turned off {listed(both)}, so its cost "
                "counts twice, and the unexplained rest is that much too low."
            )


def _breakdown(rows: Mapping[Measured, Row]) -> Breakdown:
    by_name = {
        variant.name: Part(
            variant=variant.name,
            mitigations=variant.exposes,
            cost=row.cost or 0.0,
            cost_interval=row.cost_interval,
            verdict=row.verdict,
            apart=variant.apart,
        )
        for variant, row in rows.items()
    }
    total, rest = by_name.pop(ALL_OFF, None), None
    others = tuple(by_name.pop(variant.name) for variant in rows if variant.apart)
    parts = list(by_name.values())
    if total:
        by_variant = {variant.name: row for variant, row in rows.items()}
        parts = [_as_part_of(total, part, by_variant[part.variant].is_void) for part in parts]
        rest = _rest(total, parts, by_variant) if parts else None
        whole = _share(total.cost, total)
        total = replace(total, added=total.cost, added_interval=total.cost_interval, share=whole)
    first_row = next(iter(rows.values()))
    return Breakdown(
        test=first_row.test,
        metric=first_row.metric,
        parameters=first_row.parameters,
        kind=first_row.kind,
        name=row_name(first_row),
        level=first_row.level,
        total=total,
        parts=tuple(parts),
        rest=rest,
        others=others,
    )


def _as_part_of(total: Part, part: Part, is_void: bool) -> Part:
    shipped = 1 + total.cost
    without = shipped / (1 + part.cost)
    added = shipped - without
    interval = _interval_around(added, [(shipped, part), (without, part), (added, total)])
    share = None if is_void else _share(added, total)
    return replace(part, added=added, added_interval=interval, share=share)


def _rest(total: Part, parts: Sequence[Part], rows: Mapping[str, Row]) -> Part:
    shipped = 1 + total.cost
    rest = total.cost - sum(part.added or 0.0 for part in parts)
    # With n parts, the rest is the sum of their times, minus n - 1 shipped times, minus 1.
    terms = [(shipped / (1 + part.cost), part) for part in parts]
    interval = _interval_around(
        rest, [*terms, ((len(parts) - 1) * shipped, total), (1 + rest, total)]
    )
    p = None
    if interval:
        error = (interval[1] - rest) / _ERRORS_PER_HALF_WIDTH
        p = two_sided_p(rest, error, _NORMAL_DEGREES)
    weights = [(total, shipped), *((part, -slope) for slope, part in terms)]
    concerns = judge.inherited(
        (judge.concerns_of(rows[part.variant]), weight) for part, weight in weights
    )
    # The rest is never called "no change", because the user set no tolerance for it.
    [(verdict, interval, _, _)] = judge.judge([judge.Claim(rest, interval, p, concerns)], 0.0)
    explained = {name for part in parts for name in part.mitigations}
    return Part(
        variant=REST,
        mitigations=tuple(name for name in total.mitigations if name not in explained),
        cost=rest,
        cost_interval=interval,
        verdict=verdict,
        added=rest,
        added_interval=interval,
        share=None if any(rows[part.variant].is_void for part in parts) else _share(rest, total),
    )


def _share(added: float, total: Part) -> float | None:
    return added / total.cost if total.verdict == "slower" else None


def _interval_around(value: float, terms: Sequence[tuple[float, Part]]) -> Interval | None:
    """The interval of a value that depends on several variants' times, which are independent.

    Each term is how far the value moves with the log of one time, and a comparison that this time
    is a side of. A side has half of its comparison's variance.
    """
    squares = 0.0
    for slope, part in terms:
        if not part.cost_interval:
            return None
        low, high = part.cost_interval
        squares += (slope * math.log((1 + high) / (1 + low)) / 2) ** 2 / 2
    return value - math.sqrt(squares), value + math.sqrt(squares)
