"""Makes a series for each test of each host. Runs are not kept, so years fit in memory."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby, pairwise
from statistics import median

import numpy as np

from patchcost.analysis.allowances import allowance
from patchcost.analysis.methods.separate import FLOOR_HANDICAP
from patchcost.errors import PatchcostError, unknown_name
from patchcost.history.unused import Problems
from patchcost.model import facts, history, units
from patchcost.model.comparison import COMMAND
from patchcost.model.doubts import Doubt, DoubtKind, texts
from patchcost.model.history import Occasion, Series, Subject, Unused
from patchcost.model.run import Measurement, Run, Summary, describe, summarise
from patchcost.model.words import listed

# A fact that changes in more than this share of the runs, such as a job's id, explains nothing.
_RESTLESS_SHARE = 1 / 3
_LEAST_RESTLESS_CHANGES = 5


@dataclass
class _Points:
    # The first measurement, whose unit and kind hold for the whole series.
    model: Measurement
    subject: Subject
    occasions: list[Occasion] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    # This list is as long as `values` only if every run has a floor.
    floors: list[float] = field(default_factory=list)


def collect(
    runs: Iterable[Run], problems: Problems, by: Sequence[str], tests: Collection[str]
) -> list[Series]:
    """The series, kept apart by the facts in `by`. Reasons to doubt them go to `problems`."""
    by_key: dict[object, _Points] = {}
    environments: dict[tuple[object, ...], dict[str, str]] = {}
    known_tests: set[str] = set()
    left_out: dict[str, None] = {}
    for run in runs:
        host = " ".join(filter(None, (run.environment.get(fact) for fact in by)))
        lasting = {fact: value for fact, value in run.environment.items() if fact != facts.BOOT}
        # Runs share their equal facts, which saves memory and makes comparing them quick.
        shared = environments.setdefault((host, *lasting.items()), lasting)
        occasion = Occasion(run.time, run.environment.get(facts.BOOT, ""), shared)
        for measured in run.measurements:
            known_tests.add(measured.test)
            if tests and measured.test not in tests and measured.kind != "control":
                continue
            command = lasting.get(facts.COMMAND) if measured.test == COMMAND else None
            key = (host, measured.key, command, measured.better)
            points = by_key.get(key) or by_key.setdefault(key, _start(host, measured, command))
            if fault := _add(points, occasion, measured):
                left_out[f"Left out results of {history.name(points.subject)}: {fault}."] = None
                name = describe(measured.test, measured.parameters)
                problems.unused.append(Unused(lasting.get(facts.HOST, ""), name, run.time, fault))
    problems.doubts += (Doubt(DoubtKind.UNREAD_LINES, text, text) for text in left_out)
    for test in set(tests) - known_tests:
        raise unknown_name("test", test, known_tests, "Leave out --test to see them all.")
    recorded = {fact for environment in environments.values() for fact in environment}
    for fact in set(by) - recorded - {facts.HOST, facts.BOOT}:
        raise unknown_name("fact", fact, recorded, "--by takes recorded facts, or none.")
    all_series = [_series(points) for points in by_key.values() if points.values]
    if merged := sorted(set().union(*map(_merged, by_key.values())) - {facts.HOST}):
        text = (
            f"Results of one time that differ in {listed(merged)} count as one, which can hide a "
            f"shift. To keep them apart, add --by {','.join([*by, merged[0]])}"
        )
        problems.doubts.append(Doubt(DoubtKind.MIXED_RUNS, text, merged[0]))
    restless = _restless(all_series)
    for (owner, *_), environment in environments.items():
        for fact in restless.get(str(owner), ()):
            environment.pop(fact, None)
    changing = {fact for host_facts in restless.values() for fact in host_facts}
    telling = {fact for fact in changing if facts.is_patch_fact(fact) or facts.is_confounder(fact)}
    if mixed := sorted(telling - {facts.HOST, facts.COMMAND}):
        text = (
            f"The runs keep changing in {listed(mixed)}, which can hide a shift. "
            f"To keep them apart, add --by {','.join([*by, mixed[0]])}"
        )
        problems.doubts.append(Doubt(DoubtKind.CONFOUNDED, text, mixed[0]))
    if all(series.kind == "control" for series in all_series):
        raise PatchcostError(" ".join(["There are no results to watch.", *texts(problems.doubts)]))
    return sorted(all_series, key=lambda series: series.subject.host)


def _start(host: str, measured: Measurement, command: str | None) -> _Points:
    subject = Subject(
        host=host,
        test=measured.test,
        metric=measured.metric,
        parameters=measured.parameters | ({"command": command} if command else {}),
        unit=measured.unit,
        better=measured.better,
    )
    return _Points(measured, subject)


def _add(points: _Points, occasion: Occasion, measured: Measurement) -> str | None:
    """Adds a measurement to its series, or returns the reason why it is left out."""
    unit = points.model.unit
    scale = 1.0 if measured.unit == unit else units.factor(measured.unit, unit)
    if scale is None:
        return f"the unit is {measured.unit or 'missing'} where it was {unit or 'missing'}"
    floor = 0.0
    if measured.samples and allowance(measured.drift).has_floor:
        ordered = sorted(measured.samples)
        value = summarise(ordered, "median")
        if len(ordered) >= allowance(measured.drift).floor_rounds:
            floor = summarise(ordered, "floor", measured.better)
    else:
        value = measured.value
    # A second metric, such as a short command's system time, is often too small to count.
    if value == 0 and measured.detail and measured.better == "lower":
        return None
    if not 0 < value * scale < math.inf:
        return history.NOT_ABOVE_ZERO
    points.occasions.append(occasion)
    points.values.append(value * scale)
    if floor > 0:
        points.floors.append(floor * scale)
    return None


def _series(points: _Points) -> Series:
    model, occasions = points.model, points.occasions
    summary: Summary = "median" if allowance(model.drift).has_floor else model.summary
    order = sorted(range(len(occasions)), key=lambda at: occasions[at].time)
    values = [points.values[at] for at in order]
    if len(points.floors) == len(values) > 2:
        floors = [points.floors[at] for at in order]
        # As in a comparison, the steadier summary wins. One shift barely affects the scatter.
        if _scatter(floors) * FLOOR_HANDICAP < _scatter(values):
            values, summary = floors, "floor"
    occasions = [occasions[at] for at in order]
    if len({occasion.time for occasion in occasions}) < len(occasions):
        # Results with the same time have no order and may be duplicates, so they count as one.
        pairs = groupby(zip(occasions, values, strict=True), key=lambda pair: pair[0].time)
        moments = [list(same) for _, same in pairs]
        occasions = [same[0][0] for same in moments]
        values = [median({value for _, value in same}) for same in moments]
    return Series(
        subject=points.subject,
        kind=model.kind,
        drift=model.drift,
        summary=summary,
        occasions=occasions,
        values=values,
        latest_facts=dict(occasions[-1].environment),
    )


def _merged(points: _Points) -> set[str]:
    """The facts that differ among results of the same time.

    Facts that are new in every run, such as a job's id, are left out.
    """
    first: dict[datetime, dict[str, str]] = {}
    differing = {
        fact
        for time, _, environment in points.occasions
        if (other := first.setdefault(time, environment)) is not environment
        for fact, value in environment.items()
        if other.get(fact, value) != value
    }
    most = _RESTLESS_SHARE * len(points.occasions)
    return {
        fact
        for fact in differing
        if len({occasion.environment.get(fact) for occasion in points.occasions}) <= most
    }


def _scatter(values: Sequence[float]) -> float:
    return float(np.quantile(np.diff(np.log(values)) ** 2, 0.75))


def _restless(series: Iterable[Series]) -> dict[str, set[str]]:
    """The facts that keep changing, by host.

    To save time, a host's series of equal length are taken to come from the same runs.
    """
    by_host: dict[str, set[str]] = {}
    for (host, count), example in {(s.subject.host, len(s.values)): s for s in series}.items():
        changes = Counter(
            fact
            for (_, _, before), (_, _, after) in pairwise(example.occasions)
            if before is not after
            for fact, value in after.items()
            if before.get(fact, value) != value
        )
        least = max(_LEAST_RESTLESS_CHANGES, _RESTLESS_SHARE * count)
        by_host.setdefault(host, set()).update(fact for fact in changes if changes[fact] >= least)
    return by_host
