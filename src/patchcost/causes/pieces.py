"""Prices one mechanism of a mitigation, from a profile, its instructions or a publication."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from patchcost.causes import mechanisms, published
from patchcost.causes.mechanisms import Mechanism, Range
from patchcost.model.causes import Evidence, Piece, Usage
from patchcost.model.comparison import Interval

# Among the kernel's other work, instructions may run this many times faster or slower than in a
# loop. docs/benchmarks.md checks the factor on programs that are compiled with thunks.
_IN_PLACE_FACTOR = 2.0
_MOST_SHARE = 0.9
_NORMAL_QUANTILE = 1.96


class SwitchCost(NamedTuple):
    now: Piece | None = None
    if_enabled: Piece | None = None
    note: str = ""


class Findings(NamedTuple):
    usage: Usage
    instructions_ns: Mapping[str, float]  # by the name of the core's test
    samples: Mapping[str, int] = {}  # by kernel function, and empty without a profile
    switches: Mapping[str, SwitchCost] = {}  # by the name of the switch
    # These hold, by flaw, what a stored sweep measured of this program and what its probes predict.
    swept: Mapping[str, Piece] = {}
    swept_probes: Mapping[str, Piece] = {}
    cpu_flags: Sequence[str] = ()
    nearest: published.Cpu | None = None
    # Whether the status is another machine's, so that `instructions_ns` are published figures.
    is_elsewhere: bool = False
    # Whether the program's measured time already includes the cost of these mitigations.
    is_paid: bool = True
    # The time in system-call filters, which `usage` leaves out of the kernel's time.
    in_filters_ns: float = 0.0


def together(pieces: Iterable[Piece], is_paid: bool = True) -> tuple[float, Interval]:
    """Adds up the pieces' extra times. Their errors are assumed not to cancel."""
    figures = [(piece.cost, *piece.cost_interval) for piece in dict.fromkeys(pieces)]
    if len(figures) == 1:
        return figures[0][0], figures[0][1:]
    columns = zip(*figures, strict=True)
    if is_paid:
        shares = (sum(cost / (1 + cost) for cost in column) for column in columns)
        cost, low, high = map(as_cost, shares)
    else:
        cost, low, high = map(sum, columns)
    return cost, (low, high)


def _entries(usage: Usage) -> Range:
    """How often the program enters the kernel. Its time there stands in for a missing count."""
    counted = usage.events.calls + usage.events.faults
    rates = Range(0, 0, 0) if usage.complete else mechanisms.ENTRIES
    return Range(*(max(counted, rate * usage.system_ns / 1000) for rate in rates))


def _in_kernel_ns(added: float, findings: Findings) -> float:
    """The extra time if the kernel's work takes longer by the fraction `added`."""
    system_ns = findings.usage.system_ns
    work_ns = system_ns / (1 + added) if findings.is_paid else system_ns
    return work_ns * added


def _piece(name: str, extra_ns: Iterable[float], findings: Findings, evidence: Evidence) -> Piece:
    shares = [time / findings.usage.time_ns for time in extra_ns]
    cost, low, high = map(as_cost, shares) if findings.is_paid else shares
    return Piece(name=name, cost=cost, cost_interval=(low, high), evidence=evidence)


def by_publication(price: published.Price, findings: Findings) -> Piece:
    usage = findings.usage
    columns = zip(_entries(usage), price.entry_ns, price.switch_ns, price.kernel_share, strict=True)
    extra_ns = (
        entries * entry_ns
        + usage.events.switches * switch_ns
        + _in_kernel_ns(as_cost(share), findings)
        for entries, entry_ns, switch_ns, share in columns
    )
    return _piece(price.name, extra_ns, findings, "published")


def of_mechanism(mechanism: Mechanism, findings: Findings) -> Piece | None:
    """A profile sees only some of a cost, so it counts only where the model falls short of it."""
    seen, modelled = _by_profile(mechanism, findings), _by_instructions(mechanism, findings)
    if not (seen and modelled):
        return seen or modelled
    if seen.cost <= modelled.cost:
        return modelled
    high = max(modelled.cost_interval[1], _IN_PLACE_FACTOR * seen.cost_interval[1])
    interval = (seen.cost_interval[0], high)
    return replace(seen, cost_interval=interval, lower_bound=modelled.lower_bound)


def _by_profile(mechanism: Mechanism, findings: Findings) -> Piece | None:
    samples, usage = findings.samples, findings.usage
    total = sum(samples.values())
    if not (mechanism.symbols and total):
        return None
    hits = sum(count for name, count in samples.items() if re.search(mechanism.symbols, name))
    on_cpu = (usage.user_ns + usage.system_ns + findings.in_filters_ns) / usage.time_ns
    cost, low, high = (
        as_cost(share * on_cpu) for share in (hits / total, *share_interval(hits / total, total))
    )
    return Piece(
        name=mechanism.name,
        cost=cost,
        cost_interval=(low, high),
        evidence="profile",
        lower_bound=True,
    )


def _by_instructions(mechanism: Mechanism, findings: Findings) -> Piece | None:
    timed, usage = findings.instructions_ns, findings.usage
    if mechanism.test not in timed:
        return None
    each_ns = max(0.0, timed[mechanism.test] - timed.get(mechanism.replaces, 0.0))
    factor = _IN_PLACE_FACTOR * (1 + 2 * usage.time_error)
    prices = Range(each_ns, 0.0 if mechanism.sometimes else each_ns / factor, each_ns * factor)
    if mechanism.density:
        added = (rate * price / 1000 for rate, price in zip(mechanism.density, prices, strict=True))
        extra_ns = [_in_kernel_ns(part, findings) for part in added]
    else:
        times, events = mechanism.times, usage.events
        others = times.switches * events.switches + (times.faults - times.calls) * events.faults
        extra_ns = [
            (times.calls * entries + others) * price
            for entries, price in zip(_entries(usage), prices, strict=True)
        ]
    evidence: Evidence = "published" if findings.is_elsewhere else "instructions"
    piece = _piece(mechanism.name, extra_ns, findings, evidence)
    return replace(piece, lower_bound=mechanism.at_least)


def share_interval(share: float, samples: float) -> Interval:
    """This is Wilson's interval, which holds up where few samples or none are in the share."""
    square = _NORMAL_QUANTILE**2
    middle = (share * samples + square / 2) / (samples + square)
    reach = math.sqrt(square * (samples * share * (1 - share) + square / 4)) / (samples + square)
    return min(max(0.0, middle - reach), share), middle + reach


def as_cost(share: float) -> float:
    """Turns a share of the present time into extra time, relative to the time without it."""
    share = min(share, _MOST_SHARE)
    return share / (1 - share)
