"""Prices each kind of event, from how the probes of two stages differ."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from patchcost.analysis import rows
from patchcost.analysis.stages import DEFAULT_TOLERANCE
from patchcost.errors import PatchcostError
from patchcost.model.comparison import Row, row_name
from patchcost.model.run import Run

KERNEL, COMPUTATION = "kernel", "computation"


class _Recipe(NamedTuple):
    # The weighted sum of these probes is one such event. Negative weights take out other events.
    probes: Mapping[str, float]
    # A real program's event may cost this fraction less or more than the probe's. docs/method.md
    # says where the fractions come from.
    allowance: float


# The counts of calls and faults in the probes were taken with the core's own counters, with glibc.
RECIPES = {
    "calls": _Recipe({"syscall": 1}, 0.2),
    # A switch to and from an idle CPU may skip what one between two processes pays.
    "switches": _Recipe({"context-switch": 0.5, "pipe": -1}, 1.0),
    "faults": _Recipe({"page-fault": 1}, 0.5),
    "processes": _Recipe(
        {"process-create": 1, "syscall": -4, "page-fault": -9, "context-switch": -1, "pipe": 2}, 0.5
    ),
    "execs": _Recipe({"exec": 1, "syscall": -15, "page-fault": -35}, 0.5),
    "threads": _Recipe({"thread-create": 1, "syscall": -10}, 0.5),
    KERNEL: _Recipe({"tcp": 1, "file-copy block=4096": 1, "syscall": -4}, 0.5),
    COMPUTATION: _Recipe({"integer": 1}, 1.0),
}
_ARITHMETIC = ("integer", "float")
# A probe shows that computation was slowed once it is surely this much slower. The last two depend
# on the CPU's predictors, and swing widely with no cause.
_COMPUTING_PROBES = {"integer": 0.05, "float": 0.05, "store-forward": 0.3, "indirect-call": 0.3}
_WORKING_SET = {"syscall-working-set": 1.0, "syscall": -1.0}


class Price(NamedTuple):
    # These are the event's time on this machine, the change in it, and that change's error.
    base_ns: float
    change_ns: float
    reach_ns: float

    @property
    def is_clear(self) -> bool:
        return abs(self.change_ns) > self.reach_ns


class PriceList(NamedTuple):
    # By kind of event. For the kernel's other work and for computation, an event is a nanosecond.
    events: dict[str, Price]
    # The price of computation by whichever test of arithmetic changed more.
    dearer_computation: Price | None
    # If the change clearly slows computation, the share that the worst-hit probe loses. Else 0.
    worst_computation: float
    # What a system call adds to the memory accesses that follow it.
    eviction_ns: float


def probes(before: Sequence[Run], after: Sequence[Run]) -> dict[str, Row]:
    """The probes at their typical speed, which is what a program meets, and not their fastest."""
    by_name = {
        row_name(row, omit=["copies"]): row
        for row in rows.table(before, after, DEFAULT_TOLERANCE, at_medians=True).rows
        if row.parameters.get("copies") == 1 and row.unit == "ns" and row.cost_interval
    }
    if "syscall" not in by_name:
        raise PatchcostError(
            f"{before[0].label} and {after[0].label} do not both have the test syscall with one "
            "copy, so there is nothing to price events with. Measure each with the system suite: "
            "patchcost run LABEL"
        )
    return by_name


def price_list(probes: Mapping[str, Row], patched: bool) -> PriceList:
    """With `patched`, an event's own time is the one after the change."""
    attempts = {name: _price(recipe.probes, probes, patched) for name, recipe in RECIPES.items()}
    attempts[KERNEL] = _as_rate(attempts[KERNEL])
    # A change may affect just one of the two tests of arithmetic, so only what both show is applied
    # to all code.
    rates = [_as_rate(_price({test: 1}, probes, patched)) for test in _ARITHMETIC]
    arithmetic = sorted(filter(None, rates), key=lambda rate: abs(rate.change_ns))
    attempts[COMPUTATION] = arithmetic[0] if arithmetic else None

    worst = eviction_ns = 0.0
    if _slows_computation(probes):
        worst = max(probes[name].cost or 0.0 for name in _COMPUTING_PROBES if name in probes)
    # A change to all computation slows the working set's probe too, without any eviction.
    elif (working_set := _price(_WORKING_SET, probes, patched)) and working_set.is_clear:
        eviction_ns = max(0.0, working_set.change_ns)
    return PriceList(
        {name: price for name, price in attempts.items() if price},
        arithmetic[-1] if arithmetic else None,
        worst / (1 + worst) if patched else worst,
        eviction_ns,
    )


def _price(weights: Mapping[str, float], probes: Mapping[str, Row], patched: bool) -> Price | None:
    if not weights.keys() <= probes.keys():
        return None
    terms = [(weight, probes[name]) for name, weight in weights.items()]
    return Price(
        sum(weight * (row.after if patched else row.before) for weight, row in terms),
        sum(weight * (row.after - row.before) for weight, row in terms),
        math.hypot(*(weight * _reach_ns(row) for weight, row in terms)),
    )


def _reach_ns(row: Row) -> float:
    assert row.cost_interval
    return row.before * (row.cost_interval[1] - row.cost_interval[0]) / 2


def _as_rate(whole: Price | None) -> Price | None:
    """Turns the price of a piece of work into that of one nanosecond of it."""
    if not whole or whole.base_ns <= 0:
        return None
    return Price(1.0, whole.change_ns / whole.base_ns, whole.reach_ns / whole.base_ns)


def _slows_computation(probes: Mapping[str, Row]) -> bool:
    return any(
        (row := probes.get(name)) and row.cost_interval and row.cost_interval[0] > least
        for name, least in _COMPUTING_PROBES.items()
    )
