"""Where two sides' CPU time went, and the rows that follow from that.

Shares can show a cost but never its absence. So a test that was also timed gets such a row only if
it is slower, and no such row passes a gate.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from patchcost.analysis import judge, likeness, verdicts
from patchcost.analysis.concerns import Circumstances, belongs_to
from patchcost.analysis.judge import Concern
from patchcost.analysis.methods import shares
from patchcost.analysis.methods.shares import Finding, Records
from patchcost.mitigations import footprints
from patchcost.model import cpu_time, facts
from patchcost.model.comparison import COMMAND, CPU_TIME, SERVER_CPU_TIME, CpuCost, CpuPart, Row
from patchcost.model.cpu_time import CpuTime, KernelPart
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import Measurement, Run, describe

# A command that keeps less of a CPU busy mostly waits, so its CPU time says little of its speed.
_LEAST_BUSY = 0.2
# Single parts of the kernel are named, in place of the whole, if they hold this share of its cost.
_TELLING_SHARE = 0.5
_MOST_CALLS = 5
_MOST_FUNCTIONS = 3
# If one of these facts changed, the sides ran different code or on a different CPU, which moves the
# shares by itself.
_UNLIKE = (DoubtKind.CONFOUNDED, DoubtKind.OTHER_COMMAND, DoubtKind.FAILED_WORK)


class Compared(NamedTuple):
    costs: tuple[CpuCost, ...]
    rows: tuple[Row, ...]
    doubts: list[Doubt]


def compare(
    before: Sequence[Run],
    after: Sequence[Run],
    timed: Sequence[Row],
    circumstances: Circumstances,
    tests: Collection[str],
) -> Compared:
    pairs = [pair for pair in _matched(before, after) if not tests or pair[0][0][1].test in tests]
    entries, doubts = [], []
    examined = []
    for old, new in pairs:
        record = old[0][1]
        alike = likeness.of(old, new)
        found = shares.findings(old, new, alike)
        model = _model(record)
        concerns, _ = circumstances.of_row(
            model, *([(run, model) for run, _ in side] for side in (old, new))
        )
        concerns.append(judge.concern(DoubtKind.LOWER_BOUND))
        own_rows = [row for row in timed if _is_of(row, old) and not row.detail]
        if alike.unlike or not found or _is_contradicted(found[0], own_rows, concerns):
            concerns.append(judge.concern(DoubtKind.UNLIKE_WORK))
            if not own_rows:
                doubts.append(_unlike(record, alike.unlike or "too little of its code is the same"))
        estimate = shares.estimate(found[0]) if found else shares.UNKNOWN
        entries.append(verdicts.entry(model, estimate, concerns))
        examined.append((old, new, found, own_rows))

    costs, rows = [], []
    for row, (old, new, found, own_rows) in zip(verdicts.judged(entries, 0), examined, strict=True):
        if row.verdict == "slower":
            spent = _spent(found)
            row = replace(
                row, spent=spent, fits=tuple(footprints.fitting(spent, _changes(old, new)))
            )
        row = replace(row, beside=tuple(dict.fromkeys(own.test for own in own_rows)))
        costs.append(_cost(old, new, row))
        if not own_rows:
            rows.append(replace(row, repeat=None, more_runs=None))
        elif row.verdict == "slower" and _is_busy(old):
            # Where the time is slower too, this row only explains it.
            rows.append(replace(row, detail=any(own.verdict == "slower" for own in own_rows)))
    return Compared(tuple(costs), tuple(rows), doubts)


def lost(before: Sequence[Run], after: Sequence[Run]) -> list[str]:
    """The services that only the earlier side observed."""
    later = {record.key for run in after for record in run.cpu_times}
    records = (record for run in before for record in run.cpu_times if record.role == "observed")
    return [describe(r.test, r.parameters) for r in records if r.key not in later]


def _matched(before: Sequence[Run], after: Sequence[Run]) -> Iterator[tuple[Records, Records]]:
    """Matches the two sides' records of CPU time.

    A load tool's own use of the CPU is left out, since its user asks about the server.
    """
    groups: dict[object, tuple[list[tuple[Run, CpuTime]], list[tuple[Run, CpuTime]]]] = {}
    for side, runs in enumerate((before, after)):
        for run in runs:
            for record in run.cpu_times:
                if record.role != "load tool" and record.total_us > 0:
                    # Each source divides the time in its own way.
                    key = record.key, record.source
                    groups.setdefault(key, ([], []))[side].append((run, record))
    return ((old, new) for old, new in groups.values() if old and new)


def _model(record: CpuTime) -> Measurement:
    metric = SERVER_CPU_TIME if record.role == "server" else CPU_TIME
    return Measurement(
        test=record.test,
        metric=metric,
        parameters=record.parameters,
        unit="%",
        better="lower",
        kind="application",
    )


def _is_of(row: Row, records: Records) -> bool:
    run, record = records[0]
    if belongs_to(row.test, record.test):
        return record.parameters.items() <= row.parameters.items()
    # When the command is a load tool, its rows have the tool's own names, and no other record
    # belongs to them.
    is_claimed = any(belongs_to(row.test, other.test) for other in run.cpu_times)
    is_own = any(result.key == row.key for result in run.measurements)
    return record.test == COMMAND and row.kind == "application" and is_own and not is_claimed


def _is_contradicted(found: Finding, timed: Sequence[Row], concerns: Sequence[Concern]) -> bool:
    """Whether the timings, or a change of code or CPU, speak against a cost in the shares.

    A control that got faster raises the other shares too, but then the timings show a gain.
    """
    if any(concern.kind in _UNLIKE for concern in concerns):
        return True
    return any(row.verdict == "faster" for row in timed)


def _is_busy(records: Records) -> bool:
    return all(
        record.role != "command" or record.total_us / 1e6 >= _LEAST_BUSY * (record.seconds or 0)
        for _, record in records
    )


def _spent(found: Sequence[Finding]) -> tuple[str, ...]:
    parts = [part for part in found if part.least > 0 and part.suspect != KernelPart.WHOLE]
    if sum(part.cost for part in parts) < _TELLING_SHARE * found[0].cost:
        return (found[0].suspect,)
    return tuple(part.suspect for part in parts if part.cost >= parts[0].cost / 3)


def _changes(old: Records, new: Records) -> tuple[facts.Change, ...]:
    """A service has filters and switches of its own, which stand above those of patchcost."""
    first, second = (
        facts.merged(run.environment | record.settings for run, record in side)
        for side in (old, new)
    )
    return facts.changes(first, second)


def _unlike(record: CpuTime, reason: str) -> Doubt:
    name = describe(record.test, record.parameters)
    return Doubt(
        DoubtKind.UNLIKE_WORK,
        f"The CPU time of {name} cannot be compared, since {reason}. Observe it again under a load "
        "like the earlier one, such as at the same hour of the week.",
        name,
    )


def _cost(old: Records, new: Records, row: Row) -> CpuCost:
    first, second = _mean_shares(old), _mean_shares(new)
    names = sorted(first.keys() | second.keys(), key=lambda part: (-second.get(part, 0), part))
    calls = sum((Counter(record.calls) for _, record in new), Counter[str]())
    earlier = {function.name: function.share for function in old[-1][1].functions}
    functions = sorted(
        (function for function in new[-1][1].functions if function.part in row.spent),
        key=lambda function: earlier.get(function.name, 0) - function.share,
    )
    record, is_slower = new[-1][1], row.verdict == "slower"
    return CpuCost(
        test=record.test,
        parameters=record.parameters,
        program=record.program,
        role=record.role,
        source=record.source,
        parts=tuple(
            CpuPart(part, cpu_time.title(part), first.get(part, 0.0), second.get(part, 0.0))
            for part in names
        ),
        cost=row.cost if is_slower else None,
        cost_interval=row.cost_interval if is_slower else None,
        spent=row.spent,
        fits=row.fits,
        functions=tuple(function.name for function in functions[:_MOST_FUNCTIONS]),
        calls={name: count / calls.total() for name, count in calls.most_common(_MOST_CALLS)},
        changes=facts.changes(
            *(facts.merged(record.settings for _, record in side) for side in (old, new))
        ),
    )


def _mean_shares(records: Records) -> dict[str, float]:
    each = [record.shares for _, record in records]
    parts = {part for by_part in each for part in by_part}
    return {part: fmean(by_part.get(part, 0.0) for by_part in each) for part in parts}
