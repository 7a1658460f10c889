"""Measures the mitigations that a program can ask for: their cost now, and if it asked."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from patchcost import mitigations
from patchcost.analysis.methods import paired
from patchcost.causes.pieces import SwitchCost
from patchcost.causes.subject import Subject
from patchcost.errors import PatchcostError
from patchcost.machine import host
from patchcost.measure import engine, switches
from patchcost.measure.samplers.sampler import Bench
from patchcost.model import facts
from patchcost.model.causes import Piece
from patchcost.model.run import Measurement
from patchcost.model.status import Vulnerability
from patchcost.model.variant import PLAIN, SWITCHES, Variant
from patchcost.stats.effect import average
from patchcost.workloads.workload import Workload

# The fewest pairs are taken even if they overrun the time, but not if they take longer than this.
_PATIENCE_SECONDS = 60.0


class SwitchTrials(NamedTuple):
    costs: dict[str, SwitchCost]
    plain: tuple[Measurement, ...]  # with no switch flipped, and empty if nothing had to run


def try_switches(
    subject: Subject,
    active: Sequence[Vulnerability],
    workloads: Sequence[Workload],
    seen_on: Collection[str],
    seconds: float,
    run_seconds: float = 0.0,
) -> SwitchTrials:
    """`run_seconds` is how long one run of a command takes."""
    booted = host.environment().get(facts.BOOT_PARAMETERS, "")
    per_process = {flaw.name for flaw in active if mitigations.is_by_process(flaw, booted)}
    inherited = switches.states(PLAIN, subject.scratch)
    costs: dict[str, SwitchCost] = {}
    flipped: dict[str, Variant] = {}
    for name, flaw in SWITCHES.items():
        if flaw not in per_process:
            continue
        state = "off" if inherited[name] else "on"
        variant = Variant(name=f"{name}={state}", core_options={name: state})
        on = name in seen_on or (inherited[name] and not subject.has_server)
        now = None if on else Piece(name=name, cost=0, cost_interval=(0, 0), evidence="opt-in")
        if subject.has_server:
            note = (
                f"The server runs with {name} {'on' if on else 'off'}, and cannot be switched from "
                "outside. To measure that, give ab a command that starts the server too."
            )
        elif on and not inherited[name]:
            note = f"The command turns {name} on by itself, so it cannot be run without."
        elif not (note := _refusal(variant, subject)):
            flipped[name] = variant
        costs[name] = SwitchCost(now, note=note)

    least_rounds = sum(workload.least_rounds for workload in workloads)
    needed = run_seconds * (len(flipped) + 1) * least_rounds
    if needed > max(seconds, _PATIENCE_SECONDS):
        for name in flipped:
            note = f"Its pairs would take {needed:.0f} s. Run: ab --variant plain --variant "
            costs[name] = SwitchCost(costs[name].now, note=note + flipped[name].name)
        flipped = {}
    if not flipped and (subject.plan.command or subject.has_server):
        return SwitchTrials(costs, ())
    variants = (PLAIN, *flipped.values())
    benches = [(side, Bench(subject.scratch, host.usable_cpus(), variants)) for side in variants]
    plain, *others = engine.measure(workloads, benches, seconds, subject.progress)
    for name, other in zip(flipped, others, strict=True):
        if inherited[name]:
            costs[name] = SwitchCost(_paired(name, other, plain))
        else:
            costs[name] = SwitchCost(costs[name].now, _paired(name, plain, other))
    return SwitchTrials(costs, plain)


def _refusal(variant: Variant, subject: Subject) -> str:
    try:
        switches.states(variant, subject.scratch)
    except PatchcostError as error:
        return str(error)
    return ""


def _paired(name: str, off: Sequence[Measurement], on: Sequence[Measurement]) -> Piece:
    pairs = (paired.of_measurements([a], [b]) for a, b in zip(off, on, strict=True) if not a.detail)
    effect = average([pair.effect for pair in pairs if pair and pair.effect])
    low, high = effect.ratio_interval
    cost = math.expm1(effect.log_ratio)
    return Piece(name=name, cost=cost, cost_interval=(low - 1, high - 1), evidence="paired")
