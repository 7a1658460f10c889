"""Works out each mitigation's cost from the evidence that could be gathered."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from patchcost import mitigations
from patchcost.causes import mechanisms, published
from patchcost.causes.pieces import Findings, SwitchCost, by_publication, of_mechanism, together
from patchcost.mitigations import exposures, switches, variants
from patchcost.model.causes import MODELLED, MitigationCost, Piece, Usage
from patchcost.model.comparison import Interval
from patchcost.model.status import Vulnerability
from patchcost.model.sweep import BootVariant
from patchcost.model.variant import SWITCHES

# A model's total gets this allowance for effects on caches and on the layout of code. It was fitted
# along with mechanisms.ENTRIES, to the workloads that hardly use the kernel.
_UNSEEN = (-0.01, 0.02)
# A smaller lower bound would be read as "almost free", so the row or total says "unknown".
_LEAST_BOUND, _LEAST_TOTAL_BOUND = 0.001, 0.01

_ONLY_FOR_HOSTS = ("l1tf", "itlb_multihit", "vmscape")
_ONLY_AROUND_GUESTS = re.compile("on VMEXIT|buffers: VM|Reduced Speculation")
# These parts of Spectre 2's mitigation have no price.
_UNPRICED = re.compile(r"BHI_DIS_S|STIBP: (forced|always-on)|LFENCE|AMD retpoline")


class Total(NamedTuple):
    cost: float | None
    interval: Interval | None
    lower_bound: bool


def total(
    rows: Sequence[MitigationCost], active: Sequence[Vulnerability], is_paid: bool = True
) -> Total:
    pieces = [piece for row in rows for piece in row.pieces]
    free = {flaw.name for flaw in active if _costs_nothing(flaw)}
    lower_bound = any(
        row.lower_bound or (row.cost is None and not row.slows_only and row.name not in free)
        for row in rows
    )
    if not pieces:
        return Total(None, None, lower_bound)
    cost, (low, high) = together(pieces, is_paid)
    if lower_bound and cost < _LEAST_TOTAL_BOUND:
        return Total(None, None, True)
    if any(piece.evidence in MODELLED for piece in pieces):
        low, high = low + _UNSEEN[0], high + _UNSEEN[1]
    return Total(cost, (low, high), lower_bound)


def described(flaw: Vulnerability, active: Sequence[Vulnerability]) -> MitigationCost:
    """A row with what the mitigation protects, and no cost or switch yet."""
    return MitigationCost(
        name=flaw.name,
        slows_only=_slows_only(flaw, active),
        cves=exposures.cves(flaw),
        exposure=exposures.exposure(flaw.name),
    )


def parts(active: Sequence[Vulnerability], architecture: str) -> dict[str, BootVariant]:
    """By flaw, the variant of a sweep that turns its mitigation off."""
    details = {flaw.name: flaw.detail for flaw in active}
    return variants.by_flaw(variants.parts(details, architecture))


def finished(
    rows: Mapping[Vulnerability, MitigationCost], architecture: str
) -> tuple[MitigationCost, ...]:
    """Adds each row's switch, marks the rows that show the same cost, and ranks them by cost."""
    by_flaw = parts(list(rows), architecture)
    marked = []
    for flaw, row in rows.items():
        alike = (r.name for r in rows.values() if r is not row and r.pieces == row.pieces)
        shared = replace(row, shared_with=tuple(alike) if row.cost else ())
        marked.append(_with_switch(shared, flaw, by_flaw.get(flaw.name), architecture))
    return tuple(sorted(marked, key=lambda row: math.inf if row.cost is None else -row.cost))


def at_published_prices(usage: Usage, cpu: published.Cpu | None, is_paid: bool) -> Findings:
    times = cpu.instructions_ns() if cpu else {}
    return Findings(usage, times, nearest=cpu, is_elsewhere=True, is_paid=is_paid)


def costs(
    active: Sequence[Vulnerability], findings: Findings, architecture: str = "x86_64"
) -> tuple[MitigationCost, ...]:
    """Returns a row for each mitigation, the most costly first."""
    return finished({flaw: _row(flaw, active, findings) for flaw in active}, architecture)


def _row(
    flaw: Vulnerability, active: Sequence[Vulnerability], findings: Findings
) -> MitigationCost:
    name = next((name for name, target in SWITCHES.items() if target == flaw.name), "")
    switch = findings.switches.get(name, SwitchCost())
    observed = [of_mechanism(mechanism, findings) for mechanism in mechanisms.in_use(flaw, active)]
    cpu = findings.nearest
    prices = list(published.in_use(flaw, cpu, findings.cpu_flags)) if cpu else []
    priced = (by_publication(price, findings) for price in prices)
    pieces = [piece for piece in (*observed, *priced, switch.now) if piece]
    is_partly_hidden = flaw.name == "spectre_v2" and bool(not cpu or _UNPRICED.search(flaw.detail))
    lower_bound = is_partly_hidden or None in observed or any(p.lower_bound for p in pieces)
    settled = bool(pieces) and not lower_bound and switch.now is not None

    swept, predicted = findings.swept.get(flaw.name), findings.swept_probes.get(flaw.name)
    if swept and not settled:
        pieces, lower_bound = [swept], False
    elif predicted and (
        not pieces or prices or (lower_bound and predicted.cost > together(pieces)[0])
    ):
        pieces, lower_bound = [predicted], predicted.lower_bound

    note = " ".join(filter(None, [switch.note, *_sources(prices, pieces)]))
    row = replace(described(flaw, active), if_enabled=switch.if_enabled, note=note)
    if not pieces:
        return row
    cost, interval = together(pieces, findings.is_paid)
    if lower_bound and cost < _LEAST_BOUND:
        return replace(row, lower_bound=True)
    return replace(
        row,
        cost=cost,
        cost_interval=interval,
        evidence=max(pieces, key=lambda piece: piece.cost).evidence,
        lower_bound=lower_bound,
        pieces=tuple(pieces),
    )


def _with_switch(
    row: MitigationCost, flaw: Vulnerability, part: BootVariant | None, architecture: str
) -> MitigationCost:
    """Adds the boot parameters that would save the row's cost. `part` is a sweep's variant."""
    is_of_that_variant = row.evidence in ("sweep", "guests", "emulated")
    if not part:
        return row
    if "swapgs" in flaw.detail and not is_of_that_variant:
        note = "No boot switch removes all of its barriers."
        return replace(row, note=f"{row.note} {note}".strip())
    if "Aligned branch" in flaw.detail and not is_of_that_variant:
        # ITS goes off with Spectre 2's switch, but its own switch also works alone.
        return replace(row, switch=switches.of(architecture)[flaw.name])
    others = tuple(name for name in part.exposes if name != flaw.name)
    return replace(row, switch=" ".join(part.parameters), also_off=others)


def _slows_only(flaw: Vulnerability, active: Sequence[Vulnerability]) -> str:
    """Names those who pay for a mitigation that costs an ordinary program nothing."""
    if "TSX disabled" in flaw.detail:
        return "programs that use TSX"
    is_for_hosts = flaw.name in _ONLY_FOR_HOSTS and "RFI Flush" not in flaw.detail
    if flaw.name == "mmio_stale_data" and "Clear CPU buffers" in flaw.detail:
        is_for_hosts = not mechanisms.in_use(flaw, active)
    if is_for_hosts or _ONLY_AROUND_GUESTS.search(flaw.detail):
        return "hosts of virtual machines"
    return ""


def _costs_nothing(flaw: Vulnerability) -> bool:
    return flaw.name in mitigations.KNOWN and not mitigations.slows(flaw)


def _sources(prices: Sequence[published.Price], pieces: Sequence[Piece]) -> list[str]:
    used = {piece.name for piece in pieces}
    return [f"The price of {p.name} is from {p.source}." for p in prices if p.name in used]
