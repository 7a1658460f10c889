"""Compares each host's two sides of its update, and hands the estimates to the judge."""

import math
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from patchcost.analysis import judge, verdicts
from patchcost.analysis.estimates import Errors, Estimate
from patchcost.analysis.gate import gate
from patchcost.analysis.stages import DEFAULT_TOLERANCE, check_limits
from patchcost.errors import PatchcostError
from patchcost.model import facts
from patchcost.model.comparison import Comparison, Row, Stage, doubted
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import Measurement
from patchcost.monitoring import changes, updates, wording
from patchcost.monitoring.changes import Change, Surroundings
from patchcost.monitoring.recording import Host, Recording
from patchcost.monitoring.updates import Update
from patchcost.monitoring.usage import as_datetime
from patchcost.stats.effect import combined_degrees

TEST = "same-work"


def measurement(unit: str) -> Measurement:
    return Measurement(test=TEST, metric="CPU use", unit=unit, better="lower", kind="application")


def compare(
    recording: Recording,
    dates: Mapping[str, Update],
    *,
    chosen: Sequence[str] = (),
    tolerance: float = DEFAULT_TOLERANCE,
    fail_above: float | None = None,
) -> Comparison:
    """`dates` has each updated host's update. Hosts that are not `chosen` serve as controls."""
    check_limits(tolerance, fail_above)
    start = min(update.start for update in dates.values()) - updates.LONGEST_SIDE
    end = max(update.end for update in dates.values()) + updates.LONGEST_SIDE
    around = {}
    for host in recording.measured_hosts():
        if not recording.per or "work" in host.pieces:
            usage = host.usage(recording.per).between(start, end).compact()
            around[host.name] = Surroundings(
                host, dates.get(host.name), usage, updates.kernel_updates(host)
            )
    found, left_out = [], {}
    for name in chosen or sorted(dates):
        if name not in around:
            left_out[name] = f"it has no values of {recording.per or 'CPU use'}"
        elif name not in dates:
            left_out[name] = "it had no update"
        elif isinstance(change := changes.change(around[name], around), str):
            left_out[name] = change + _dates_of(recording.hosts[name], dates[name], recording)
        else:
            found.append(change)
    if not found:
        name, reason = next(iter(left_out.items()))
        raise PatchcostError(f"Nothing can be said of {name}: {reason}.")

    all_doubts = [
        [*wording.doubts(change, recording.per, recording.is_dated), *recording.doubts]
        for change in found
    ]
    rows = verdicts.judged(list(map(_entry, found, all_doubts)), tolerance)
    stages = tuple(
        doubted(_stage(change, row, recording, by_host=len(found) > 1), doubts)
        for change, row, doubts in zip(found, rows, all_doubts, strict=True)
    )
    absent = (
        Doubt(DoubtKind.HOST_LEFT_OUT, f"{name} is left out: {reason}.", name)
        for name, reason in left_out.items()
    )
    comparison = doubted(Comparison(baseline="before", stages=stages, tolerance=tolerance), absent)
    if fail_above is None:
        return comparison
    return replace(comparison, gate=gate(comparison, fail_above, ()))


def _entry(change: Change, doubts: Sequence[Doubt]) -> verdicts.Entry:
    errors = Errors(
        terms={error.name: error.deviation for error in change.errors},
        degrees=combined_degrees(*((error.deviation**2, error.degrees) for error in change.errors)),
        level="sample",
    )
    before = change.fit.cpu_before
    estimate = Estimate("same_work", before, before * math.exp(change.log_ratio), errors=errors)
    concerns = [judge.concern(doubt.kind) for doubt in doubts]
    return verdicts.entry(measurement(change.host.unit), estimate, concerns)


def _stage(change: Change, row: Row, recording: Recording, by_host: bool) -> Stage:
    counts = len(change.before.times), len(change.after.times)
    row = replace(row, counts=counts, repeat=None, more_runs=None)
    kernels = change.update.kernels
    return Stage(
        label="after",
        against="before",
        headline=wording.headline(change, row, recording.per, recording.is_dated),
        changes=(facts.Change(facts.KERNEL, *kernels),) if kernels else (),
        rows=(row,),
        notes=tuple(wording.notes(change, recording.per, recording.is_dated)),
        host=change.host.name if by_host else None,
        environment={facts.HOST: change.host.name},
    )


def _dates_of(host: Host, update: Update, recording: Recording) -> str:
    times = host.usage(recording.per).times
    if not (recording.is_dated and len(times)):
        return ""
    first, last, moment = (
        f"{as_datetime(time):%Y-%m-%d %H:%M}" for time in (times[0], times[-1], update.start)
    )
    return f". The update is of {moment}, and the samples go from {first} to {last}"
