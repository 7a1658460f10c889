"""A machine's mitigations, in plain words."""

from collections import Counter

from patchcost import mitigations
from patchcost.mitigations import exposures, vectors
from patchcost.model import facts
from patchcost.model.status import INFERRED, State, Status, Vulnerability
from patchcost.model.updates import Pending
from patchcost.model.words import listed
from patchcost.report import terminal
from patchcost.report.terminal import Cell

# The states are listed from worst to best.
_STATES: dict[State, Cell] = {
    "vulnerable": Cell("vulnerable", terminal.BAD),
    "partial": Cell("partly mitigated", terminal.DOUBTFUL),
    "unknown": Cell("unknown", terminal.DOUBTFUL),
    "mitigated": Cell("mitigated", terminal.GOOD),
    "not_affected": Cell("not affected"),
}

_FACTS = {
    facts.CPU: "CPU",
    facts.MICROCODE: "Microcode",
    "smt": "SMT",
    "hypervisor": "Hypervisor",
    facts.OS: "System",
    facts.KERNEL: "Kernel",
    "safari": "Safari",
    facts.BOOT_PARAMETERS: "Boot parameters",
}
_TIME_FOR_A_BASELINE = "Now is the time for a baseline: run patchcost check before you reboot."
_INFERRED = (
    "macOS reports no status. These states are inferred from the CPU, the versions of macOS and "
    "Safari, and the boot arguments."
)


def render(status: Status, verbose: bool = False) -> str:
    flaws = status.vulnerabilities
    exposed = [flaw for state in _STATES for flaw in flaws if flaw.state == state != "not_affected"]
    unaffected = [flaw.name for flaw in flaws if flaw.state == "not_affected"]
    parameters = status.environment.get(facts.BOOT_PARAMETERS, "")
    shown = [
        [_FACTS[fact], status.environment[fact]] for fact in _FACTS if fact in status.environment
    ]
    return terminal.answered(
        terminal.bold(summary(status)),
        terminal.wrap(_INFERRED) if status.inferred else [],
        terminal.wrap(status.environment.get(facts.UNANSWERED, "")),
        [line for flaw in exposed for line in _entry(flaw, parameters, verbose)],
        terminal.wrap(f"Not affected: {', '.join(unaffected)}", "", "  ") if unaffected else [],
        terminal.table(shown, "<<", flexible=1),
        last=pending(status, _TIME_FOR_A_BASELINE),
    )


def pending(status: Status, advice: str) -> list[str]:
    """Says what waits for a reboot, if anything does, and then the advice."""
    if not (waiting := status.pending):
        return []
    is_rebuilt = waiting.kernel == status.environment.get(facts.KERNEL)
    parts = []
    if waiting.kernel:
        parts.append(f"{'a new build of ' if is_rebuilt else ''}kernel {waiting.kernel}")
    if waiting.microcode:
        parts.append(f"microcode {waiting.microcode}")
    verb = "are" if parts[1:] else "is"
    news = f"Pending: {listed(parts)} {verb} installed and not yet running. {advice}"
    lines = [*terminal.bold(news), *terminal.wrap(_forecast(waiting))]
    if waiting.command:
        where = "here" if waiting.has_virtualisation else "on a machine with KVM"
        lines += [
            f"To measure it in QEMU {where}, with no reboot:",
            f"  {terminal.plain(waiting.command)}",
        ]
    return lines


def _forecast(waiting: Pending) -> str:
    if not waiting.kernel:
        return "No forecast: only a reboot shows which mitigations new microcode turns on."
    if waiting.mitigations is None:
        return "No forecast of its mitigations: its configuration is not in /boot."
    if not waiting.mitigations:
        return "Forecast: it is likely to add no new mitigation, but it may change existing ones."
    return (
        f"Forecast: it is likely to add mitigations for {', '.join(waiting.mitigations)}, where "
        "this CPU needs them."
    )


def summary(status: Status) -> str:
    counts = Counter(flaw.state for flaw in status.vulnerabilities)
    if not counts:
        return "No mitigation status is reported."
    parts = (f"{counts[state]} {cell.text}" for state, cell in _STATES.items() if counts[state])
    return f"Of {counts.total()} CPU flaws{INFERRED * status.inferred}: {', '.join(parts)}."


def _entry(vulnerability: Vulnerability, boot_parameters: str, verbose: bool) -> list[str]:
    known = mitigations.KNOWN.get(vulnerability.name)
    name = f"{vulnerability.name} ({known.title})" if known else vulnerability.name
    lines = [
        f"{terminal.plain(name)}: {terminal.styled(_STATES[vulnerability.state])}",
        *terminal.wrap(vulnerability.detail, "    "),
    ]
    if work := mitigations.slows(vulnerability, boot_parameters):
        opening = "Still slows" if vulnerability.state == "vulnerable" else "Slows"
        lines += terminal.wrap(f"{opening} {work}.", "    ")
    elif not known:
        lines += terminal.wrap("This name is newer than patchcost: its cost is not known.", "    ")
    if not mitigations.is_active(vulnerability) and (
        own := vectors.turning_off(vulnerability.name, vectors.unguarded(boot_parameters))
    ):
        options = ",".join(f"no_{vector}" for vector in own)
        reason = f"It is off because of {options} in mitigations=, which allows "
        lines += terminal.wrap(f"{reason}{vectors.attacks(own)}.", "    ")
    if verbose and (numbers := exposures.cves(vulnerability)):
        sentence = exposures.exposure(
            vulnerability.name, mitigated=vulnerability.state == "mitigated"
        )
        lines += terminal.wrap(f"{sentence} {', '.join(numbers)}", "    ")
    return lines
