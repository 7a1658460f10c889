"""Charges a program's events at a change's prices. The interval is a sum of named margins."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import asdict

from patchcost.causes import prices
from patchcost.causes.prices import COMPUTATION, KERNEL, RECIPES, PriceList
from patchcost.model.causes import Share, Usage
from patchcost.model.comparison import Interval, Row

# A change that takes nearly all of a program's time cannot be told from one that takes all of it.
_MOST_SHARE = 0.95
# Work on many CPUs is taken to be spread, so that no thread has over twice its share of the events.
_MOST_LOPSIDED = 2.0


class Priced(NamedTuple):
    cost: float
    cost_interval: Interval
    shares: tuple[Share, ...]
    unpriced: tuple[str, ...]  # the kinds of event whose probes one of the stages lacks
    slows_computation: bool
    evicts: bool  # whether a system call now also slows the memory accesses that follow it


class _Margin(NamedTuple):
    """How much less, and how much more, extra time there may be than was charged."""

    below_ns: float = 0.0
    above_ns: float = 0.0


def charge(
    probes: Mapping[str, Row], usage: Usage, patched: bool, seen_in_calls_ns: float = 0
) -> Priced:
    """`patched` says that the usage was taken after the change, and so includes its cost.

    `seen_in_calls_ns` is what a profile shows that the change adds to the program's own calls.
    """
    listed = prices.price_list(probes, patched)
    if seen_in_calls_ns and usage.events.calls:
        # A profile misses some of a cost, so it can only raise the probe's price.
        call = listed.events["calls"]
        change_ns = max(call.change_ns, seen_in_calls_ns / usage.events.calls)
        listed.events["calls"] = call._replace(change_ns=change_ns)
    counts = _counts(usage, listed)
    # A price that cannot be told from 0 would only add noise, so it counts only in the margins.
    each_ns = {
        name: price.change_ns if price.is_clear or name == "calls" else 0.0
        for name, price in listed.events.items()
    }
    charged_ns = {name: counts[name] * each_ns[name] for name in each_ns}
    extra_ns = sum(charged_ns.values())
    margins = (
        _unsure_prices(listed, counts, each_ns),
        _uneven_computation(listed, counts),
        _slowed_computation(listed, counts),
        _Margin(above_ns=counts["calls"] * listed.eviction_ns),
        _uncounted_calls(listed, usage),
        _unsure_time(usage, extra_ns),
    )
    low_ns = extra_ns - sum(margin.below_ns for margin in margins)
    high_ns = extra_ns + sum(margin.above_ns for margin in margins)

    in_kernel = 1 - charged_ns.get(COMPUTATION, 0) / extra_ns if extra_ns else 1
    in_kernel = min(max(in_kernel, 0), 1)
    # Threads that wait for each other lose more than either figure says, so the larger one counts.
    cost = max(_costs(usage, extra_ns, in_kernel, patched), key=abs)
    low = min(_costs(usage, low_ns, in_kernel, patched))
    high = max(_costs(usage, _if_lopsided(usage, high_ns), in_kernel, patched))
    shares = tuple(
        Share(
            event=name,
            count=counts[name],
            price_ns=each_ns[name],
            cost=cost * charged_ns[name] / extra_ns if extra_ns else 0.0,
            share=charged_ns[name] / extra_ns if extra_ns > 0 else None,
        )
        for name in each_ns
    )
    unpriced = tuple(name for name in RECIPES if name not in each_ns and counts[name])
    slows_computation, evicts = listed.worst_computation > 0, listed.eviction_ns > 0
    return Priced(cost, (low, high), shares, unpriced, slows_computation, evicts)


def _counts(usage: Usage, listed: PriceList) -> dict[str, float]:
    """The program's events, and the nanoseconds of its time that no event accounts for."""
    counts: dict[str, float] = asdict(usage.events)
    in_events_ns = sum(
        count * max(0, listed.events[name].base_ns)
        for name, count in counts.items()
        if name in listed.events
    )
    # Kernels sample the split between user and system time, and put some of a call in each.
    overflow_ns = max(0.0, in_events_ns - usage.system_ns)
    return counts | {
        KERNEL: max(0.0, usage.system_ns - in_events_ns),
        COMPUTATION: max(0.0, usage.user_ns - overflow_ns),
    }


def _unsure_prices(
    listed: PriceList, counts: Mapping[str, float], each_ns: Mapping[str, float]
) -> _Margin:
    """The margin for prices: the probes have errors, and a real program's events differ."""
    below_ns = above_ns = 0.0
    for name, price in listed.events.items():
        reach_ns = price.reach_ns + RECIPES[name].allowance * abs(each_ns[name])
        uncharged_ns = price.change_ns - each_ns[name]
        below_ns += counts[name] * (reach_ns - uncharged_ns)
        above_ns += counts[name] * (reach_ns + uncharged_ns)
    return _Margin(below_ns, above_ns)


def _uneven_computation(listed: PriceList, counts: Mapping[str, float]) -> _Margin:
    """The margin for a program that is like whichever test of arithmetic changed more."""
    dearer = listed.dearer_computation
    if not (dearer and dearer.is_clear):
        return _Margin()
    beyond = dearer.change_ns - listed.events[COMPUTATION].change_ns
    return _one_sided(counts[COMPUTATION] * beyond)


def _slowed_computation(listed: PriceList, counts: Mapping[str, float]) -> _Margin:
    """The margin for code that loses as much as the worst-hit probe of computation."""
    return _Margin(above_ns=(counts[COMPUTATION] + counts[KERNEL]) * listed.worst_computation)


def _uncounted_calls(listed: PriceList, usage: Usage) -> _Margin:
    """If the count is incomplete, there may be as many calls as fit into the program's time."""
    if usage.complete:
        return _Margin()
    call = listed.events["calls"]
    room_ns = usage.system_ns + min(usage.system_ns, usage.user_ns)
    return _one_sided(max(0.0, room_ns / call.base_ns - usage.events.calls) * call.change_ns)


def _unsure_time(usage: Usage, extra_ns: float) -> _Margin:
    """The cost is a fraction of the program's time, which has an error of its own."""
    reach_ns = 2 * usage.time_error * abs(extra_ns)
    return _Margin(reach_ns, reach_ns)


def _one_sided(change_ns: float) -> _Margin:
    return _Margin(max(0.0, -change_ns), max(0.0, change_ns))


def _if_lopsided(usage: Usage, high_ns: float) -> float:
    """The margin for parallel work whose threads were not seen.

    One thread may make all the calls, and hold up the rest.
    """
    if high_ns > 0 and usage.time_ns > usage.wall_ns and not usage.strands:
        return high_ns * min(usage.time_ns / usage.wall_ns, _MOST_LOPSIDED)
    return high_ns


def _costs(usage: Usage, extra_ns: float, in_kernel: float, patched: bool) -> list[float]:
    """The cost if all threads share the extra time, and if the busiest one sets the pace."""
    shares = [extra_ns / usage.time_ns]
    if usage.strands:
        shares.append(_held_up(usage, extra_ns, in_kernel, patched))
    if patched:
        return [1 / (1 - min(share, _MOST_SHARE)) - 1 for share in shares]
    return [max(share, -_MOST_SHARE) for share in shares]


def _held_up(usage: Usage, extra_ns: float, in_kernel: float, patched: bool) -> float:
    """Returns how much the busiest thread's time grows, as a share of the wall time. A thread pays
    for events as far as it uses the kernel, and for computation as far as it uses a CPU."""
    sign, cpus = -1 if patched else 1, usage.time_ns / usage.wall_ns
    extra = sign * extra_ns / usage.wall_ns
    changed = (
        thread.busy + extra * (in_kernel * thread.kernel + (1 - in_kernel) * thread.busy / cpus)
        for thread in usage.strands
    )
    return sign * (max(changed) - max(thread.busy for thread in usage.strands))
