"""The rows of one stage against another: matching the metrics, and choosing a method for each."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import fmean, geometric_mean
from typing import NamedTuple

from msgspec.structs import replace

from patchcost.analysis import cpu_costs, distributions, index, judge, population, verdicts
from patchcost.analysis.concerns import Circumstances, Difference
from patchcost.analysis.estimates import Estimate, Results, value
from patchcost.analysis.judge import Concern
from patchcost.analysis.methods import imported, paired, separate
from patchcost.analysis.verdicts import Entry
from patchcost.errors import PatchcostError
from patchcost.model import facts, nodes, units
from patchcost.model.comparison import INDEX, CpuCost, Row, as_cost
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import Key, Measurement, Moments, Run, by_key, describe

Sides = tuple[Results, Results]


class Table(NamedTuple):
    rows: tuple[Row, ...]
    # These two cover every test that was compared, even if only an index was chosen.
    concerns: Mapping[Key, Sequence[Concern]]
    differences: Sequence[Difference]
    # The measurements that only one side has.
    only_before: list[Measurement]
    only_after: list[Measurement]
    # What the methods have to say of the stage as a whole.
    doubts: Sequence[Doubt]
    notes: Sequence[str]
    cpu: tuple[CpuCost, ...]


class _Estimated(NamedTuple):
    estimates: dict[Key, Estimate]
    # The samples that each estimate was made from, which a method may have adjusted.
    samples: dict[Key, Sides]
    doubts: list[Doubt]
    notes: list[str]


def table(
    before: Sequence[Run],
    after: Sequence[Run],
    tolerance: float,
    tests: Collection[str] = (),
    same_clock: bool = True,
    at_medians: bool = False,
    earlier: Sequence[Run] = (),
) -> Table:
    """`earlier` are other runs of the same host, from which its usual drift is learnt."""
    first, second = by_key(before), by_key(after)
    # The first measurement of each key gives the row its unit, its direction and its kind.
    models = {key: results[0][1] for key, results in (second | first).items()}
    timed, lone_hosts = {}, {}
    for key in (key for key in first if key in second):
        sides = _in_unit_of(models[key], first[key]), _in_unit_of(models[key], second[key])
        timed[key], lone_hosts[key] = _on_shared_hosts(*sides)
    estimated = _estimated(timed, same_clock, earlier)
    circumstances = Circumstances(before, after, paired.interleaved(before, after))

    entries: dict[Key, Entry] = {}
    differences: list[Difference] = []
    for key, estimate in estimated.estimates.items():
        model, sides = models[key], timed[key]
        concerns, differing = circumstances.of_row(model, *sides)
        differences += differing
        concerns += population.irregularities(model, *estimated.samples[key], estimate)
        if lone_hosts[key]:
            concerns.append(judge.concern(DoubtKind.HOSTS_DIFFER, nodes.fold(lone_hosts[key])))
        if at_medians:
            estimate = _at_median(estimate, sides[0])
        entry = verdicts.entry(model, estimate, concerns)
        row = replace(
            entry.row,
            mean_cost=_mean_cost(model, *sides),
            measured=(_own_value(sides[0]), _own_value(sides[1])),
        )
        entries[key] = entry._replace(row=distributions.attach(row, *sides))

    candidates = [*entries.values(), *_indexes(models, entries, first.keys() - second.keys())]
    chosen = [entry for entry in candidates if not tests or entry.row.test in tests]
    only_before, only_after = (
        [
            models[key]
            for key in side
            if key not in timed and models[key].kind != "control"
            if not tests or models[key].test in tests or (INDEX in tests and models[key].index)
        ]
        for side in (first, second)
    )
    rows = verdicts.judged(chosen, tolerance, (len(before), len(after)))
    cpu = cpu_costs.compare(before, after, rows, circumstances, tests)
    return Table(
        rows=(*rows, *cpu.rows),
        concerns={key: entry.concerns for key, entry in entries.items()},
        differences=list(dict.fromkeys(differences)),
        only_before=only_before,
        only_after=only_after,
        doubts=[*estimated.doubts, *cpu.doubts],
        notes=estimated.notes,
        cpu=cpu.costs,
    )


def _estimated(timed: Mapping[Key, Sides], same_clock: bool, earlier: Sequence[Run]) -> _Estimated:
    """Gives each metric the first method that its runs allow, in the order of docs/method.md."""
    shown = {key: sides for key, sides in timed.items() if sides[0][0][1].kind != "control"}
    estimates = {key: found for key, sides in shown.items() if (found := paired.estimate(*sides))}
    samples, doubts, notes = dict(shown), [], []

    with_readings = {
        key: sides
        for key, sides in shown.items()
        if key not in estimates
        and any(result.machine_state for _, result in (*sides[0], *sides[1]))
    }
    if with_readings and same_clock:
        from patchcost.analysis.methods import equal_state

        adjusted = equal_state.compare(with_readings, earlier)
        estimates |= adjusted.estimates
        samples |= adjusted.samples
        doubts += adjusted.doubts
        notes += adjusted.notes
    if with_readings.keys() - estimates.keys():
        why = "some runs lack its readings" if same_clock else "the CPU or its settings changed"
        notes.append(f"The times were not adjusted for the state of the machine, since {why}.")

    own = {
        key: sides
        for key, sides in timed.items()
        if key not in estimates and any(result.drift for _, result in (*sides[0], *sides[1]))
    }
    unadjusted = separate.compare(own, same_clock)
    estimates |= unadjusted.estimates
    in_order = {key: estimates.get(key) or imported.estimate(*shown[key]) for key in shown}
    return _Estimated(in_order, samples, [*doubts, *unadjusted.doubts], notes)


def _on_shared_hosts(before: Results, after: Results) -> tuple[Sides, set[str]]:
    """Leaves out, and names, the hosts that only one side has, unless no host is on both.

    A cluster's scheduler picks other nodes each time, and a few may come up on both sides by
    chance. So if most runs of both sides would be left out, all are kept.
    """
    old, new = ({run.environment.get(facts.HOST) for run, _ in side} for side in (before, after))
    shared = old & new
    if not shared or old == new or None in old | new:
        return (before, after), set()
    first, second = (
        [result for result in side if result[0].environment[facts.HOST] in shared]
        for side in (before, after)
    )
    is_chance = 2 * len(first) < len(before) and 2 * len(second) < len(after)
    kept = (before, after) if is_chance else (first, second)
    return kept, set(filter(None, old ^ new))


def _at_median(estimate: Estimate, before: Results) -> Estimate:
    """An estimate from floors, with the same ratio, but starting from the baseline's median."""
    if estimate.summary != "floor":
        return estimate
    scale = geometric_mean(value(result, "median") for _, result in before) / estimate.before
    return estimate._replace(before=estimate.before * scale, after=estimate.after * scale)


def _in_unit_of(model: Measurement, results: Results) -> Results:
    converted = []
    for run, measurement in results:
        scale = units.factor(measurement.unit, model.unit)
        if scale is None or measurement.better != model.better:
            raise PatchcostError(
                f"{describe(model.test, measurement.parameters)} ({model.metric}) cannot be "
                f"compared: it is in {model.unit!r} with {model.better} better in one run, and in "
                f"{measurement.unit!r} with {measurement.better} better in {run.label!r}."
            )
        converted.append((run, measurement if scale == 1 else _scaled(measurement, scale)))
    return converted


def _scaled(measurement: Measurement, scale: float) -> Measurement:
    moments = measurement.moments
    return replace(
        measurement,
        samples=tuple(sample * scale for sample in measurement.samples),
        moments=moments and Moments(moments.mean * scale, moments.deviation * scale, moments.count),
        overall_mean=measurement.overall_mean and measurement.overall_mean * scale,
    )


def _own_value(results: Results) -> float:
    """A side's value, which depends on neither the method nor the other side."""
    values = [measurement.value for _, measurement in results]
    hosts = {run.environment.get(facts.HOST) for run, _ in results}
    # The methods average other tools' repeats plainly, and everything else by its logarithm.
    by_logs = len(hosts) > 1 or any(measurement.drift for _, measurement in results)
    return geometric_mean(values) if by_logs and values[1:] and min(values) > 0 else fmean(values)


def _mean_cost(model: Measurement, before: Results, after: Results) -> float | None:
    sides = [[result.overall_mean or 0.0 for _, result in side] for side in (before, after)]
    if min(map(min, sides)) <= 0:
        return None
    return as_cost(fmean(sides[1]) / fmean(sides[0]), model.better)


def _indexes(
    models: Mapping[Key, Measurement], entries: Mapping[Key, Entry], lost: Collection[Key]
) -> Iterator[Entry]:
    """`lost` are the metrics that only the earlier side has."""
    usable = {
        key: entry
        for key, entry in entries.items()
        if entry.row.ratio and min(entry.row.values) > 0
    }
    for group, members in index.groups(models.values()).items():
        shared = [member for member in members if member.key in usable]
        if len(shared) < index.LEAST_TESTS:
            continue
        model = index.measurement(group, shared)
        estimate = index.estimate([(member, usable[member.key].estimate) for member in shared])
        concerns = judge.inherited((usable[part.key].concerns, 1 / len(shared)) for part in shared)
        # A test that is gone, or that fell to zero, may be just the one that got slower.
        absent = [member for member in members if member.key not in usable]
        if any(member.key in lost or member.key in entries for member in absent):
            concerns.append(judge.concern(DoubtKind.ONE_SIDED))
        left_out = tuple(describe(lone.test, lone.parameters, model.parameters) for lone in absent)
        entry = verdicts.entry(model, estimate, concerns)
        scores = (
            [index.score(part, own) for own in usable[part.key].row.values] for part in shared
        )
        before, after = map(geometric_mean, zip(*scores, strict=True))
        row = replace(entry.row, measured=(before, after), members=len(shared), left_out=left_out)
        yield entry._replace(row=row)
