"""What is said of one host's change: the sentence, the notes and the doubts."""

import math
from collections.abc import Iterator

from patchcost.model import terms
from patchcost.model.comparison import Row
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.words import listed
from patchcost.monitoring.changes import Change, is_saturated
from patchcost.monitoring.usage import DAY, HOUR, Usage, as_datetime

# A load that moved by more than this gets a remark, or a doubt if the sides' loads do not overlap
# enough.
_NOTABLE_GROWTH = 0.1
_LONGEST_NAME = 30


def headline(change: Change, row: Row, per: str | None, is_dated: bool) -> str:
    assert row.cost is not None and row.cost_interval
    moment = as_datetime(change.update.start)
    since = f"Since the update of {moment.day} {moment:%B}" if is_dated else "Since the update"
    host = change.host.name
    # A query or a column's code would not read as a noun.
    work = per if per and per.isalpha() and 2 < len(per) <= _LONGEST_NAME else "work"
    size, ends = f"{abs(row.cost) * 100:.0f}%", terms.between(row.cost_interval)
    if row.verdict in ("slower", "faster"):
        low, high = sorted(abs(end) * 100 for end in row.cost_interval)
        decimals = 1 if low < 1 else 0
        amount = f"{size} {'more' if row.cost > 0 else 'less'} CPU"
        bound = "" if per else "at least "
        ends = f"({low:.{decimals}f}-{high:.{decimals}f})"
        return f"{since}, {host} needs {bound}{amount} {ends} for the same {work}."
    figure = f"{terms.signed(row.cost, row.cost_interval)} {ends}"
    if row.verdict == "no_change":
        return f"{since}, {host} needs about as much CPU as before for the same {work}: {figure}."
    opening = f"{since}, it cannot be told whether {host} needs more CPU for the same {work}"
    if math.isinf(row.doubt_reach[0]):
        return f"{opening}."
    return f"{opening}: {figure}." if per else f"{opening}. Kernel time alone adds {figure}."


def notes(change: Change, per: str | None, is_dated: bool) -> Iterator[str]:
    before, after = change.before, change.after
    if is_dated:
        moment = as_datetime(change.update.start)
        yield (
            f"This compares {_length(before)} before {moment:%Y-%m-%d %H:%M} "
            f"with {_length(after)} after it. Whatever else changed then counts too."
        )
    else:
        yield f"This compares {len(before.times):,} samples with {len(after.times):,}."
    if abs(growth := _growth(change)) > _NOTABLE_GROWTH:
        plain = after.cpu.mean() / before.cpu.mean() - 1
        yield (
            f"The {'work' if per else 'user time'} moved {growth:+.0%} and plain CPU use "
            f"{plain:+.0%}. The answer allows for the load."
        )
    if change.controls:
        moved = math.expm1(change.fit.log_ratios[0] - change.log_ratio)
        yield (
            f"{listed(sorted(change.controls), 4)} had no update then, and moved {moved:+.1%}. "
            "That is taken out."
        )


def doubts(change: Change, per: str | None, is_dated: bool) -> Iterator[Doubt]:
    host, sides = change.host, (change.before, change.after)
    if not per:
        yield Doubt(
            DoubtKind.LOWER_BOUND,
            "This is a lower bound: it compares kernel time at equal user time, and an update can "
            "slow user code too. To count both, add --per NAME for what counts the work.",
        )
    if not change.fit.explained:
        yield Doubt(
            DoubtKind.UNEXPLAINED_USE,
            f"{'CPU use' if per else 'Kernel time'} does not follow {per or 'user time'}, so that "
            "does not measure the work of this host. Give --per a figure that does, "
            "and check that all "
            "files have the same time zone.",
        )
    if not change.fit.shares_load and abs(growth := _growth(change)) > _NOTABLE_GROWTH:
        yield Doubt(
            DoubtKind.UNLIKE_WORK,
            f"The load moved {growth:+.0%}, and the two sides were seldom at the same load. Add "
            "times at which they were, such as nights and weekends.",
        )
    if not is_dated or min(side.seconds for side in sides) < 0.9 * DAY:
        yield Doubt(
            DoubtKind.SHORT_RECORD,
            "One side is shorter than a day, so the kind of work may differ with the time of day. "
            "A week on each side is best.",
        )
    if any(is_saturated(host, side) for side in sides):
        yield Doubt(
            DoubtKind.UNSEEN_COST,
            "The CPUs were nearly always busy, so a cost shows as waiting and not as CPU time. "
            "Compare the work that was done, or its latency.",
        )
    counts = {int(n) for side in sides if host.cpu_counts for n in set(host.cpus_at(side.times))}
    if len(counts) > 1:
        yield Doubt(
            DoubtKind.CONFOUNDED,
            f"The number of CPUs changed too ({listed(map(str, sorted(counts)))}), which changes "
            "what a second of CPU time can do. The cost includes that.",
            "cpus",
        )


def _growth(change: Change) -> float:
    return float(change.after.work.mean() / change.before.work.mean()) - 1


def _length(side: Usage) -> str:
    units = (("days", DAY), ("hours", HOUR), ("minutes", 60))
    name, size = next((unit for unit in units if side.seconds >= 2 * unit[1]), ("seconds", 1))
    return f"{side.seconds / size:.0f} {name}"
