"""Reads from a stored sweep of this machine what each mitigation costs a program."""

from collections.abc import Mapping, Sequence

from patchcost.causes import charging, prices
from patchcost.errors import PatchcostError
from patchcost.model import facts, sweep
from patchcost.model.causes import Piece, Usage
from patchcost.model.comparison import COMMAND, INDEX
from patchcost.model.run import Run
from patchcost.model.sweep import BootVariant, Part
from patchcost.sweep import shares


def measured(
    runs: Sequence[Run], here: Mapping[str, str], variants: Mapping[str, BootVariant]
) -> dict[str, Piece]:
    """Returns each flaw's cost to this very command, or with no command, to the system index."""
    report = shares.latest(runs, here)
    test = COMMAND if facts.COMMAND in here else INDEX
    rows = (row for row in (report.rows if report else ()) if row.test == test)
    parts = next((row.parts for row in rows if row.parameters.get("copies", 1) == 1), ())
    return {
        flaw: Piece(name=part.variant, cost=part.cost, cost_interval=interval, evidence="sweep")
        for flaw, part in _by_flaw(parts, variants).items()
        if (interval := part.cost_interval)
    }


def predicted(
    runs: Sequence[Run], here: Mapping[str, str], variants: Mapping[str, BootVariant], usage: Usage
) -> dict[str, Piece]:
    """Returns each flaw's cost, by pricing the program's events with a sweep's probes."""
    with_probes = [run for run in runs if "syscall" in (m.test for m in run.measurements)]
    machine = {fact: value for fact, value in here.items() if fact != facts.COMMAND}
    report = shares.latest(with_probes, machine)
    if not (report and report.rows):
        return {}
    sides: dict[str, list[Run]] = {}
    for run in shares.by_sweep(with_probes)[report.label]:
        sides.setdefault(run.environment.get(sweep.VARIANT_FACT, run.label), []).append(run)
    pieces = {}
    for flaw, part in _by_flaw(report.rows[0].parts, variants).items():
        try:
            probes = prices.probes(sides[part.variant], sides[sweep.SHIPPED])
        except PatchcostError:
            continue
        priced = charging.charge(probes, usage, patched=True)
        pieces[flaw] = Piece(
            name=f"{part.variant}, priced",
            cost=priced.cost,
            cost_interval=priced.cost_interval,
            evidence="sweep",
            lower_bound=not usage.complete or priced.evicts or bool(priced.unpriced),
        )
    return pieces


def _by_flaw(parts: Sequence[Part], variants: Mapping[str, BootVariant]) -> dict[str, Part]:
    """Picks the part of each flaw's own variant, if its boots showed that flaw to be left open."""
    return {
        flaw: part
        for part in parts
        for flaw in part.mitigations
        if flaw in variants and variants[flaw].name == part.variant
    }
