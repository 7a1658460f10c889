"""Whether two records of CPU time are of like work, and which of their code can be a control.

Another mix of requests moves the shares as much as a large cost does, and so does a new build.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from patchcost.model import facts
from patchcost.model.cpu_time import CpuTime, is_kernel
from patchcost.model.run import Run

# If more than this share of the program's own time is in code that changed, none of its code is a
# control, because a new build also calls its libraries more or less often.
_MOST_CHANGED = 0.1
# The mix of work differs if this share of the system calls are of other kinds than before.
_MOST_OTHER_CALLS = 0.25
# The mix also differs if a count for each unit of work moved by this log ratio.
_MOST_RATE_SHIFT = 0.1
# A neighbour can stretch the program's time, so a count per second of that time may move this far.
_MOST_TIMED_RATE_SHIFT = 0.5
# An event that is rarer than this, for each second of CPU time, costs too little to matter.
_LEAST_RATE = 2000.0

_Count = Callable[[CpuTime], int]


class Likeness(NamedTuple):
    # The parts of the program's own code that can be a control, and those that can be suspects.
    steady: set[str]
    changed: set[str]
    # By what log ratio the system calls and the context switches moved, for each unit of work.
    more_calls: float
    more_switches: float
    fewer_switches: float
    # The share of the system calls that are of other kinds than before. The mix can change because
    # a slower server batches more.
    other_calls: float
    # How the mix of work differs, in words that follow "since". It is empty for like work.
    unlike: str


def of(before: Sequence[tuple[Run, CpuTime]], after: Sequence[tuple[Run, CpuTime]]) -> Likeness:
    old, new = ([record for _, record in side] for side in (before, after))
    own = Counter[str]()
    identities: dict[str, set[str]] = {}
    for record in (*old, *new):
        own.update(
            {part: sum(times) for part, times in record.parts.items() if not is_kernel(part)}
        )
        for part, identity in record.identities.items():
            identities.setdefault(part, set()).add(identity)
    changed = {part for part in own if len(identities.get(part, ())) > 1}
    # A part that only one side has is new code, or code that is gone.
    changed |= {
        part for side in (old, new) for part in own if all(part not in r.parts for r in side)
    }
    programs = {
        run.environment.get(f"{facts.PROGRAM_HASH}.{record.test}")
        or run.environment.get(facts.PROGRAM_HASH)
        for run, record in (*before, *after)
    }
    if len(programs) > 1 and not identities:
        changed = set(own)
    is_new_build = sum(own[part] for part in changed) > _MOST_CHANGED * own.total()
    is_counted = all(record.work and record.calls for record in (*old, *new))
    switches_rise = _rise(old, new, lambda record: record.switches or 0)
    return Likeness(
        steady=set() if is_new_build else set(own) - changed,
        changed=changed if is_new_build and is_counted else set(),
        more_calls=max(_rise(old, new, _calls), 0.0),
        more_switches=max(switches_rise, 0.0),
        fewer_switches=max(-switches_rise, 0.0),
        other_calls=_moved(_call_shares(old, new)),
        unlike=next(_differences(old, new, is_new_build), ""),
    )


def _differences(
    old: Sequence[CpuTime], new: Sequence[CpuTime], is_new_build: bool
) -> Iterator[str]:
    if _moved(shares := _call_shares(old, new)) > _MOST_OTHER_CALLS:
        name = max(shares, key=lambda name: abs(shares[name][1] - shares[name][0]))
        yield "{} went from {:.0%} to {:.0%} of its system calls".format(name, *shares[name])
    if all(record.work for record in (*old, *new)):
        most, unit = _MOST_RATE_SHIFT, "the same work"
    elif is_new_build:
        return
    else:
        most, unit = _MOST_TIMED_RATE_SHIFT, "the same time in its own code"
    counts: dict[str, _Count] = {"system calls": _calls, "page faults": lambda r: r.faults or 0}
    for name, count in counts.items():
        if abs(rise := _rise(old, new, count)) > most:
            yield f"it had {math.exp(rise):.2g} times as many {name} for {unit}"


def _call_shares(old: Sequence[CpuTime], new: Sequence[CpuTime]) -> dict[str, tuple[float, float]]:
    """Each system call's share of all the calls on each side, if there are enough to matter."""
    first, second = (sum((Counter(r.calls) for r in side), Counter[str]()) for side in (old, new))
    if not (first and second and _is_frequent(old, new, _calls)):
        return {}
    names = first | second
    return {name: (first[name] / first.total(), second[name] / second.total()) for name in names}


def _moved(shares: dict[str, tuple[float, float]]) -> float:
    return sum(abs(later - earlier) for earlier, later in shares.values()) / 2


def _rise(old: Sequence[CpuTime], new: Sequence[CpuTime], count: _Count) -> float:
    """The log ratio of a count for each unit of work, or else for the program's own time."""
    if not _is_frequent(old, new, count):
        return 0.0
    is_counted = all(record.work for record in (*old, *new))
    first, second = (
        sum(map(count, side)) / sum(r.work or 0 if is_counted else _own_us(r) + 1 for r in side)
        for side in (old, new)
    )
    return math.log(second / first) if first and second else 0.0


def _is_frequent(old: Sequence[CpuTime], new: Sequence[CpuTime], count: _Count) -> bool:
    rates = (sum(map(count, side)) * 1e6 / sum(r.total_us for r in side) for side in (old, new))
    return max(rates) > _LEAST_RATE


def _calls(record: CpuTime) -> int:
    return sum(record.calls.values())


def _own_us(record: CpuTime) -> int:
    return sum(sum(times) for part, times in record.parts.items() if not is_kernel(part))
