"""Applies the method to one host and its update, with other hosts as the control if any can be."""

from collections.abc import Mapping
from typing import NamedTuple

from patchcost.monitoring import same_work, updates
from patchcost.monitoring.recording import Host
from patchcost.monitoring.updates import Update
from patchcost.monitoring.usage import DAY, Usage

_MOST_CONTROLS = 8
# Below both of these, a host does only its housekeeping: in percent, and in CPUs.
_IDLE_PERCENT, _IDLE_CPUS = 1.0, 0.25
_SATURATED_PERCENT = 90.0
# Rounding to a step errs by this share of the step: 1 / sqrt(12), for user and for kernel time.
_ROUNDING_ERROR = 0.41


class Surroundings(NamedTuple):
    """A host, the update that is asked about if it had one, and its samples."""

    host: Host
    update: Update | None
    usage: Usage
    kernel_updates: list[Update]


class Change(NamedTuple):
    host: Host
    update: Update
    before: Usage
    after: Usage
    fit: same_work.Fit
    log_ratio: float
    errors: list[same_work.Error]
    controls: list[str]


def change(own: Surroundings, others: Mapping[str, Surroundings]) -> Change | str:
    """Returns the change, or else a clause that says why there is none."""
    host, update, usage, _ = own
    assert update
    start, end = updates.window(host, update)
    candidates, shared_end = _controls(own, others, start, end)
    # The comparison ends when the control hosts change, unless none of them can be fitted anyway.
    for stop, helpers in ((shared_end, candidates), (end, [])):
        before, after = updates.sides(usage, update, start, stop, list(host.restarts))
        if reason := _unfit(host, before, after):
            if helpers:
                continue
            return reason
        blocks = same_work.blocks_of(before, after)
        controls = {}
        for other in helpers:
            sides = updates.sides(other.usage, update, start, stop, list(other.host.restarts))
            covers = all(
                a.seconds >= b.seconds / 2 for a, b in zip(sides, (before, after), strict=True)
            )
            fit = (
                same_work.fit(*sides, blocks) if covers and not _unfit(other.host, *sides) else None
            )
            if fit and fit.explained and fit.shares_load:
                controls[other.host.name] = fit
            if len(controls) == _MOST_CONTROLS:
                break
        if (controls or not helpers) and (fit := same_work.fit(before, after, blocks)):
            log_ratio, errors = same_work.estimate(fit, list(controls.values()), blocks)
            if host.rounding:
                share = _ROUNDING_ERROR * host.rounding / _percent(host, before)
                errors.append(same_work.Error("rounding", share))
            return Change(host, update, before, after, fit, log_ratio, errors, list(controls))
    return "it did no work on one side of the update"


def _controls(
    own: Surroundings, others: Mapping[str, Surroundings], start: float, end: float
) -> tuple[list[Surroundings], float]:
    """The hosts that stayed as they were for longest, and the time until which they all did."""
    assert own.update
    if not len(own.usage.times):
        return [], end
    start, end = max(start, own.usage.times[0]), min(end, own.usage.times[-1])
    unchanged_until = {}
    for name, other in others.items():
        if other.host is not own.host and len(other.usage.times):
            theirs = filter(None, (other.update, *other.kernel_updates))
            later = (update.start for update in theirs if update.end > start)
            unchanged_until[name] = min(end, other.usage.times[-1], *later)
    # A day on the later side holds the whole daily cycle.
    least = min(end - own.usage.step, own.update.end + DAY)
    lasting = sorted(
        (name for name, until in unchanged_until.items() if until >= least),
        key=lambda name: -unchanged_until[name],
    )
    if not lasting:
        return [], end
    stop = unchanged_until[lasting[: same_work.FEWEST_TRUSTED_CONTROLS][-1]]
    chosen = [others[name] for name in lasting if unchanged_until[name] >= stop]
    return chosen[: 2 * _MOST_CONTROLS], float(stop)


def _unfit(host: Host, before: Usage, after: Usage) -> str:
    for name, side in (("before", before), ("after", after)):
        if len(side.times) < same_work.FEWEST_SAMPLES:
            return f"it has {'too few' if len(side.times) else 'no'} samples {name} the update"
    if is_idle(host, before) or is_idle(host, after):
        return "it was almost idle, and only work shows a cost"
    return ""


def is_idle(host: Host, usage: Usage) -> bool:
    if not usage.cpu.any():
        return True
    is_busy = host.unit == "CPUs" and usage.cpu.mean() >= _IDLE_CPUS
    return (
        not is_busy
        and bool(host.rounding or host.cpu_counts)
        and (_percent(host, usage) < _IDLE_PERCENT)
    )


def is_saturated(host: Host, usage: Usage) -> bool:
    return bool(host.rounding or host.cpu_counts) and _percent(host, usage) > _SATURATED_PERCENT


def _percent(host: Host, usage: Usage) -> float:
    """The mean CPU use, as a percentage of the whole machine."""
    scale = 100 / host.cpus_at(usage.times) if host.cpu_counts else 1.0
    return float((usage.cpu * scale).mean())
