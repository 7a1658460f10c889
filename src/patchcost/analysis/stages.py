"""Comparing two or more stages. Every comparison is made by `compare_sides`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from msgspec.structs import replace

from patchcost.analysis import gaps, hosts, one_stage
from patchcost.analysis.gate import gate
from patchcost.errors import PatchcostError, unknown_name
from patchcost.model.comparison import INDEX, Comparison, Stage, doubted
from patchcost.model.comparison import StageRuns as StageRuns
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import Run
from patchcost.model.words import listed

DEFAULT_TOLERANCE = 0.05


def compare_sides(
    sides: Sequence[StageRuns],
    *,
    by_host: bool = False,
    tests: Sequence[str] = (),
    tolerance: float = DEFAULT_TOLERANCE,
    against: Literal["first", "previous"] = "first",
    fail_above: float | None = None,
    earlier: Sequence[Run] = (),
) -> Comparison:
    """Sets each later side against the first, or the one before it. A limit of 0.05 is 5%.

    `earlier` are other runs of the sides' one host, from which its usual drift is learnt.
    """
    check_limits(tolerance, fail_above)
    if len(sides) < 2:
        raise PatchcostError("A comparison needs two stages or more: compare before after")
    known = _measured_tests(sides)
    for test in tests:
        if test != INDEX and test not in known:
            raise unknown_name("test", test, known, "patchcost show lists what a stage has.")
    if by_host:
        comparison = _by_host(sides, tests, tolerance, against)
    else:
        stages = (
            one_stage.compare(*pair, tests, tolerance, earlier=earlier)
            for pair in _pairs(sides, against)
        )
        comparison = Comparison(baseline=sides[0].label, stages=tuple(stages), tolerance=tolerance)
    if fail_above is None:
        return comparison
    return replace(comparison, gate=gate(comparison, fail_above, tests))


def check_limits(tolerance: float, fail_above: float | None) -> None:
    if not (math.isfinite(tolerance) and tolerance >= 0):
        raise PatchcostError("--tolerance takes a percentage of 0 or more, such as 5.")
    if fail_above is not None and not (math.isfinite(fail_above) and fail_above > -1):
        raise PatchcostError("--fail-above takes a percentage above -100, such as 5.")


def _measured_tests(sides: Sequence[StageRuns]) -> set[str]:
    runs = [run for side in sides for run in side.runs]
    timed = {measurement.test for run in runs for measurement in run.measurements}
    return timed | {record.test for run in runs for record in run.cpu_times}


def _pairs(sides: Sequence[StageRuns], against: str) -> Iterator[tuple[StageRuns, StageRuns]]:
    for position, side in enumerate(sides[1:]):
        yield sides[position if against == "previous" else 0], side


def _by_host(
    sides: Sequence[StageRuns], tests: Sequence[str], tolerance: float, against: str
) -> Comparison:
    """A host's baseline is the first side that has runs of it. The first host is the reference."""
    stages: list[Stage] = []
    at_medians: dict[str, list[Stage]] = {}
    left_out = {}
    by_host = hosts.split(sides)
    for host, host_sides in by_host.items():
        known = {INDEX} | _measured_tests(host_sides)
        chosen = [test for test in tests if test in known]
        if len(host_sides) < 2:
            left_out[host] = f"only {host_sides[0].label} has runs of it."
        elif tests and not chosen:
            left_out[host] = "it has none of the chosen tests."
        for pair in () if host in left_out else _pairs(host_sides, against):
            try:
                stage = one_stage.compare(*pair, chosen, tolerance, host)
            except PatchcostError as error:
                raise PatchcostError(f"On {host}: {error}") from None
            stages.append(stage)
            # A gap compares medians. Otherwise one host's floor would look faster than an equal
            # host's median.
            if any(row.summary == "floor" for row in stage.rows):
                stage = one_stage.compare(*pair, chosen, tolerance, host, at_medians=True)
            at_medians.setdefault(host, []).append(stage)
    if not stages:
        raise PatchcostError(
            f"--by host needs a host with runs in two stages, and {listed(left_out)} each have "
            "one. To set one machine against another, leave out --by."
        )
    host_gaps, unmatched = gaps.between(at_medians, tolerance)
    absent = [
        Doubt(DoubtKind.HOST_LEFT_OUT, f"{host} is left out: {reason}", host)
        for host, reason in left_out.items()
    ]
    partial = _lacking_stages({host: by_host[host] for host in at_medians})
    comparison = Comparison(
        baseline=sides[0].label, stages=tuple(stages), tolerance=tolerance, gaps=host_gaps
    )
    return doubted(comparison, (*absent, *unmatched, *partial))


def _lacking_stages(by_host: Mapping[str, Sequence[StageRuns]]) -> Iterator[Doubt]:
    """Warns of each host that lacks a stage of the hosts with which it shares another stage.

    Hosts that share no stage are not expected to have each other's.
    """
    labels = {host: [side.label for side in sides] for host, sides in by_host.items()}
    courses = dict.fromkeys(map(tuple, labels.values()))
    for host, own in labels.items():
        shared = (label for course in courses if set(course) & set(own) for label in course)
        if lacking := [label for label in dict.fromkeys(shared) if label not in own]:
            text = f"{host} has no runs in {listed(lacking)}, which may hide a cost."
            yield Doubt(DoubtKind.HOST_LEFT_OUT, text, host)
