"""The method `shares`: a cost from how the CPU time is divided, which holds on a busy machine.

A neighbour slows all parts of a program about alike, and a patch slows a few. So a suspect part is
measured against a control, which is other parts that should not have changed. If the suspect grew
from R to R' times the control, and the control was a share C of the time, the cost is C (R' - R).
A cost that slows the control too is missed, so the result is a lower bound.
"""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple, TypeAlias

from patchcost.analysis import drifting
from patchcost.analysis.estimates import Errors, Estimate
from patchcost.analysis.likeness import Likeness
from patchcost.model import facts
from patchcost.model.cpu_time import CpuTime, KernelPart, is_kernel
from patchcost.model.run import Run
from patchcost.stats import drift, student
from patchcost.stats.effect import CONFIDENCE, critical_t

Records: TypeAlias = Sequence[tuple[Run, CpuTime]]

# The kernel's ordinary work, which is the control for its other parts.
_WORK = frozenset(
    {
        KernelPart.FILES,
        KernelPart.NETWORK,
        KernelPart.MEMORY,
        KernelPart.PROCESSES,
        KernelPart.OTHER,
    }
)
# Other programs cause these, so they are never a control, nor counted in the kernel as a whole.
_SCHEDULING = frozenset({KernelPart.SWITCHES, KernelPart.INTERRUPTS})
# These move with the count of system calls, and are where mitigations run.
_DEFENCES = frozenset(KernelPart) - _WORK - _SCHEDULING - {KernelPart.WHOLE}

# How far a suspect drifts against its control between runs with no cause, as a share of itself.
_DRIFT_OF_KERNEL = 0.03
_DRIFT_OF_DEFENCE = 0.04
_DRIFT_OF_WORK = 0.08
_DRIFT_OF_SWITCHES = 0.2
# The drift between boots and between hosts, as shares of that between runs.
_BOOT_SHARE, _HOST_SHARE = 0.5, 2.0
# Code moves between parts from one kernel to the next. This share of the kernel's time may move.
_MOVED_BY_NEW_KERNEL = 0.01
# A part can appear from nothing, so its drift is at least this share of all the time.
_LEAST_DRIFT = 0.001
# If a share of the system calls are of other kinds than before, a suspect may move by this many
# times that share.
_PER_OTHER_CALL = 2.0
# About what one context switch and the waking before it cost.
_SWITCH_US = 4.0
# A smaller share of the time is too small to be a control.
_LEAST_CONTROL = 0.02

# This stands for records in which no part has a control.
UNKNOWN = Estimate("shares", 100.0, 100.0)


class Suspect(NamedTuple):
    # A part, or KernelPart.WHOLE for the kernel as a whole.
    name: str
    parts: frozenset[str]
    drift: float
    # It must have grown against every one of these.
    controls: Sequence[frozenset[str]]
    # The share of itself by which another mix of work may have made it grow.
    mix: float = 0.0


class Finding(NamedTuple):
    suspect: str
    # The extra CPU time as a share of the earlier total, and its errors on the same scale.
    cost: float
    errors: Errors

    @property
    def least(self) -> float:
        return self.cost - critical_t(self.errors.degrees) * self.errors.total


def findings(before: Records, after: Records, alike: Likeness) -> list[Finding]:
    """Each suspect's cost, the one that is surely largest first."""
    suspects = list(_suspects(before, after, alike))
    found = [
        min(
            (_against(suspect, control, before, after) for control in suspect.controls),
            key=lambda finding: finding.cost,
        )
        for suspect in suspects
    ]
    saved = _saved(before, alike)
    net = (finding._replace(cost=finding.cost - saved) for finding in found)
    return sorted((_among(finding, len(found)) for finding in net), key=lambda f: -f.least)


def estimate(finding: Finding) -> Estimate:
    """The CPU time before is 100%."""
    ratio = max(1 + finding.cost, 0.01)
    terms = {name: term / ratio for name, term in finding.errors.terms.items()}
    return Estimate("shares", 100.0, 100.0 * ratio, errors=finding.errors._replace(terms=terms))


def _switching(records: Records) -> float:
    """About what share of the time the context switches take."""
    return fmean((record.switches or 0) * _SWITCH_US / record.total_us for _, record in records)


def _saved(before: Records, alike: Likeness) -> float:
    """A slower server finds work waiting more often, so it sleeps less and wins some time back."""
    if any(KernelPart.WHOLE in record.parts for _, record in before):  # That part shows the saving.
        return 0.0
    return _switching(before) * -math.expm1(-alike.fewer_switches)


def _suspects(before: Records, after: Records, alike: Likeness) -> Iterator[Suspect]:
    steady = frozenset(alike.steady)
    records = [record for _, record in (*before, *after)]
    kernel = frozenset(part for record in records for part in record.parts if is_kernel(part))

    def usable(*controls: frozenset[str]) -> list[frozenset[str]]:
        return [
            control
            for control in controls
            if all(_share(control, record) >= _LEAST_CONTROL for record in records)
        ]

    whole, mix = kernel - _SCHEDULING, alike.more_calls
    if KernelPart.WHOLE in kernel:  # These records cannot leave the context switches out.
        added = _switching(after) * -math.expm1(-alike.more_switches)
        mix += added / fmean(_share(whole, record) for record in records)
    candidates = [Suspect(KernelPart.WHOLE, whole, _DRIFT_OF_KERNEL, usable(steady), mix)]
    for part in sorted(alike.changed):
        candidates.append(Suspect(part, frozenset({part}), _DRIFT_OF_WORK, usable(whole)))
    for part in sorted(kernel) if KernelPart.WHOLE not in kernel else ():
        parts, controls = frozenset({part}), usable(steady, _WORK - {part})
        if part in _DEFENCES:
            # More calls raise the kernel's work too, so against that control they do not matter.
            mix = 0.0 if usable(_WORK) else alike.more_calls
            candidates.append(Suspect(part, parts, _DRIFT_OF_DEFENCE, controls, mix))
        # Without the program's code as a control, the other work may just have got cheaper.
        elif part in _WORK and usable(steady):
            candidates.append(Suspect(part, parts, _DRIFT_OF_WORK, controls, alike.more_calls))
        elif part == KernelPart.SWITCHES and usable(steady):
            candidates.append(
                Suspect(part, parts, _DRIFT_OF_SWITCHES, controls, alike.more_switches)
            )
    for suspect in candidates:
        if suspect.parts and suspect.controls:
            yield suspect._replace(mix=suspect.mix + _PER_OTHER_CALL * alike.other_calls)


def _against(suspect: Suspect, control: frozenset[str], before: Records, after: Records) -> Finding:
    scale = fmean(_share(control, record) for _, record in before)
    sides = [
        [_ratio(suspect.parts, control, record) for _, record in side] for side in (before, after)
    ]
    size = scale * fmean(fmean(ratio for ratio, _ in side) for side in sides)
    allowed = math.hypot(suspect.drift * size, _LEAST_DRIFT)
    old, new = (
        [
            drift.Observation(
                host=run.environment.get(facts.HOST, ""),
                boot=run.environment.get(facts.BOOT, run.id),
                value=scale * ratio,
                variance=allowed**2,
                scatter=scale**2 * variance,
            )
            for (run, _), (ratio, variance) in zip(records, ratios, strict=True)
        ]
        for records, ratios in zip((before, after), sides, strict=True)
    )
    fit = drift.compare(old, new, _BOOT_SHARE * allowed, _HOST_SHARE * allowed)
    # An interval reaches about two errors to each side, so an error of half the shift covers the
    # shift.
    errors = drifting.errors(fit).plus({"mix of the work": suspect.mix * size / 2})
    kernels = {run.environment.get(facts.KERNEL) for run, _ in (*before, *after)}
    if len(kernels) > 1 and suspect.name != KernelPart.WHOLE and is_kernel(suspect.name):
        in_kernel = fmean(_share(frozenset(KernelPart), record) for _, record in before)
        errors = errors.plus({"code that moved between parts": _MOVED_BY_NEW_KERNEL * in_kernel})
    return Finding(suspect.name, fit.after - fit.before, errors)


def _among(finding: Finding, count: int) -> Finding:
    """Widens an interval by Bonferroni's method, since the likeliest of the suspects is shown.

    Only a lower end gives a verdict, so the lower ends share the whole chance of an error.
    """
    degrees = finding.errors.degrees
    widening = student.critical(2 * (1 - CONFIDENCE) / count, degrees) / critical_t(degrees)
    extra = finding.errors.total * math.sqrt(max(widening**2 - 1, 0.0))
    return finding._replace(errors=finding.errors.plus({"choice among the parts": extra}))


def _ratio(parts: frozenset[str], control: frozenset[str], record: CpuTime) -> tuple[float, float]:
    """The parts' time ÷ the control's, and its variance: from the slices, or else from counting."""
    times, controls = _slices(parts, record), _slices(control, record)
    total = sum(controls)
    ratio = sum(times) / total
    counting = record.period_us / total * (ratio + ratio**2)
    if len(times) < 2:
        return ratio, counting
    squares = math.fsum(
        (time - ratio * unit) ** 2 for time, unit in zip(times, controls, strict=True)
    )
    return ratio, max(squares / total**2 * len(times) / (len(times) - 1), counting)


def _slices(parts: frozenset[str], record: CpuTime) -> list[int]:
    count = len(next(iter(record.parts.values())))
    chosen = [times for part, times in record.parts.items() if part in parts]
    return [sum(times[index] for times in chosen) for index in range(count)]


def _share(parts: frozenset[str], record: CpuTime) -> float:
    return (
        sum(sum(times) for part, times in record.parts.items() if part in parts) / record.total_us
    )
