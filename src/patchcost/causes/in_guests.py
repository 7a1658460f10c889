"""Measures what each mitigation costs a program, in guests that each have one turned off."""

from collections.abc import Sequence

from msgspec.structs import replace

from patchcost import mitigations
from patchcost.analysis import stages
from patchcost.causes import attribution
from patchcost.errors import PatchcostError
from patchcost.guests.setup import GuestSetup
from patchcost.guests.sitting import Guests
from patchcost.measure.plan import Plan
from patchcost.measure.progress import Progress
from patchcost.mitigations import protection
from patchcost.mitigations import variants as boot_variants
from patchcost.model.causes import Estimate, Evidence, Piece, Usage
from patchcost.model.comparison import INDEX, Stage
from patchcost.model.doubts import DoubtKind, distinct, texts
from patchcost.model.run import Run
from patchcost.model.sweep import ALL_OFF, BootVariant
from patchcost.model.variant import PLAIN, Variant

_SECONDS_FOR_EACH_GUEST = 20.0


def estimate(plan: Plan, usage: Usage, setup: GuestSetup, progress: Progress) -> Estimate:
    guests = Guests(setup, progress)
    parts = [variant for variant in guests.offered() if not variant.apart]
    if not parts:
        raise PatchcostError("A guest has no mitigation to turn off on this CPU and kernel.")
    variants = {PLAIN.name: PLAIN} | {
        part.name: Variant(name=part.name, boot_parameters=part.parameters) for part in parts
    }
    seconds = plan.seconds or _SECONDS_FOR_EACH_GUEST * len(variants)
    runs = guests.sit(replace(plan, seconds=seconds, copies=[1]), variants, "estimate")
    subject = "the command" if plan.command else "the system suite"
    return from_runs(runs, parts, subject, usage, is_emulated=bool(setup.emulate))


def from_runs(
    runs: Sequence[Run], parts: Sequence[BootVariant], subject: str, usage: Usage, is_emulated: bool
) -> Estimate:
    """Each run has its variant's name as its label, and the status that its guest reported."""
    compared = {part.name: _against_plain(part.name, runs) for part in parts}
    evidence: Evidence = "emulated" if is_emulated else "guests"
    pieces = {name: _piece(name, stage, evidence) for name, stage in compared.items()}

    by_flaw = boot_variants.by_flaw(parts)
    off = {part.name: _turned_off(part.name, runs) for part in parts}
    plain = next(run for run in runs if run.label == PLAIN.name)
    flaws = mitigations.status_of(plain.environment).vulnerabilities
    active = list(filter(mitigations.is_active, flaws))
    rows = {}
    for flaw in active:
        row, part = attribution.described(flaw, active), by_flaw.get(flaw.name)
        if not part or flaw.name not in off[part.name]:
            row = replace(row, note="A guest cannot switch it.")
        elif piece := pieces[part.name]:
            figures = {"cost": piece.cost, "cost_interval": piece.cost_interval}
            row = replace(row, **figures, evidence=evidence, pieces=(piece,))
        rows[flaw] = row
    # The rows already say what each variant leaves open, which is what the remarks are about.
    doubts = [d for stage in compared.values() for d in stage.doubts if d.kind != DoubtKind.REMARK]
    stayed_on = [f for f, row in rows.items() if f.name not in off[ALL_OFF] and not row.slows_only]
    whole = pieces[ALL_OFF]
    return Estimate(
        subject=subject,
        cost=whole.cost if whole else None,
        cost_interval=whole.cost_interval if whole else None,
        lower_bound=bool(stayed_on),
        mitigations=attribution.finished(rows, "x86_64"),
        usage=usage,
        warnings=texts(distinct(doubts)),
        doubts=distinct(doubts),
        emulated=is_emulated,
    )


def _turned_off(name: str, runs: Sequence[Run]) -> list[str]:
    reported = {run.label: run.environment for run in runs}
    return protection.turned_off(reported[PLAIN.name], reported[name])


def _against_plain(name: str, runs: Sequence[Run]) -> Stage:
    sides = [
        stages.StageRuns(n, [run for run in runs if run.label == n]) for n in (name, PLAIN.name)
    ]
    return stages.compare_sides(sides).stages[0]


def _piece(name: str, stage: Stage, evidence: Evidence) -> Piece | None:
    """A doubt that takes away a row's verdict takes away its figure here."""
    row = next((row for row in stage.rows if row.test == INDEX), stage.rows[0])
    if row.cost is None or not row.cost_interval or row.is_void:
        return None
    return Piece(name=name, cost=row.cost, cost_interval=row.cost_interval, evidence=evidence)
