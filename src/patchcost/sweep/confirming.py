"""Confirms from a machine's status that it booted into the variant that was asked for."""

from collections.abc import Mapping, Sequence

from patchcost.mitigations import switches as boot_switches
from patchcost.mitigations.protection import statuses, turned_off
from patchcost.model import facts
from patchcost.model.sweep import ALL_OFF, SHIPPED, SMT_OFF, BootVariant


def describe_status(flaw: str, environment: Mapping[str, str]) -> str:
    return f"{flaw} is {statuses(environment).get(flaw, 'not reported')!r}"


def fault(variant: BootVariant, normal: Mapping[str, str], now: Mapping[str, str]) -> str:
    """Says why a machine with the facts `now` is not in this variant, or nothing if it is."""
    kernel = variant.kernel or normal.get(facts.KERNEL)
    if now.get(facts.KERNEL) != kernel:
        return f"the kernel is {now.get('kernel')}, not {kernel}"
    if not variant.kernel and now.get("kernel_build") != normal.get("kernel_build"):
        return "the kernel has been replaced by another build since the sweep began"
    booted_with = now.get(facts.BOOT_PARAMETERS, "").split()
    if absent := [word for word in variant.parameters if word not in booted_with]:
        return f"the kernel's command line lacks {' '.join(absent)}"
    if variant.name == SMT_OFF:
        return "SMT is still on" if now.get("smt") == "on" else ""
    if variant.name == SHIPPED:
        return "; ".join(differences(normal, now, besides=[facts.BOOT_PARAMETERS]))
    if variant.apart:
        switches = " ".join(filter(boot_switches.is_switch, variant.parameters))
        is_ignored = switches and statuses(now) == statuses(normal)
        is_ignored = is_ignored and now.get("smt") == normal.get("smt")
        return f"the kernel ignored {switches}: no status has changed" if is_ignored else ""
    off = turned_off(normal, now)
    stayed = [name for name in variant.exposes if name not in off]
    # A mitigation that stays on in all-off is left out of the total, and the run gets a warning.
    if stayed and not (variant.name == ALL_OFF and off):
        evidence = "; ".join(describe_status(name, now) for name in stayed)
        return f"the kernel ignored {' '.join(variant.parameters or variant.switches)}: {evidence}"
    return ""


def differences(
    normal: Mapping[str, str], now: Mapping[str, str], besides: Sequence[str] = ()
) -> list[str]:
    return [
        f"{facts.short_name(change.fact)} is {change.after!r}, and was {change.before!r}"
        for change in facts.changes(normal, now)
        if facts.is_patch_fact(change.fact) and change.fact not in besides
    ]
