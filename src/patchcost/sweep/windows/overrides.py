"""The variants of Windows, which are values in its registry, and whether one of them took effect.

The values are those of Microsoft's KB4073119 and KB4072698. Which other mitigations go off with
them is not assumed: each run records what the status showed.
"""

from collections.abc import Mapping

from patchcost.mitigations import protection, windows_flags
from patchcost.mitigations.table import classify
from patchcost.mitigations.windows_flags import MASK, OVERRIDE, OVERRIDES_KEY
from patchcost.model import facts
from patchcost.model.sweep import ALL_OFF, SHIPPED, SMT_OFF, BootVariant
from patchcost.sweep import confirming

RESTART = "shutdown /r /t 0"

_DISABLES = {"spectre_v2": 0x1, "meltdown": 0x2}
_BOTH = 0x3
_ENABLES_SSBD, _DISABLES_SMT = 0x8, 0x2000
_SWITCHED = (*_DISABLES, "spec_store_bypass")


def shipped(normal: Mapping[str, str]) -> BootVariant:
    return BootVariant(name=SHIPPED, commands=_commands(_values(normal)))


def offered(normal: Mapping[str, str]) -> list[BootVariant]:
    """Every variant that would differ from the shipped one."""
    values, active = _values(normal), protection.active(normal)
    mask = values.get(MASK, 0)
    base = values.get(OVERRIDE, 0) & (mask | ~_BOTH)
    for name, bit in _DISABLES.items():
        # A mitigation may be off by default, as on a server. The mask alone would turn it on.
        if classify(protection.statuses(normal).get(name, "")) == "vulnerable":
            base |= bit

    def variant(name: str, override: int, *flaws: str) -> BootVariant:
        wanted = {OVERRIDE: override, MASK: mask | _BOTH}
        return BootVariant(
            name=name,
            parameters=tuple(windows_flags.parameters(wanted).split()),
            exposes=tuple(flaw for flaw in flaws if flaw in active),
            commands=_commands(wanted),
        )

    on_spectre = ["retbleed"] if "Intel" in normal.get(facts.CPU, "") else []
    singles = [
        variant("meltdown-off", base | _DISABLES["meltdown"], "meltdown", "l1tf"),
        variant("spec_store_bypass-off", base & ~_ENABLES_SSBD, "spec_store_bypass"),
        variant("spectre_v2-off", base | _DISABLES["spectre_v2"], "spectre_v2", *on_spectre),
    ]
    variants = [single for single in singles if single.name.removesuffix("-off") in active]
    if variants:
        # Downfall's mitigation is the microcode's, which these values do not undo.
        flaws = (name for name in active if name != "gather_data_sampling")
        variants.insert(0, variant(ALL_OFF, _BOTH | (base & _DISABLES_SMT), *flaws))
    if normal.get("smt") == "on":
        variants.append(variant(SMT_OFF, base | _DISABLES_SMT))
    return variants


def is_set(variant: BootVariant, now: Mapping[str, str]) -> bool:
    """Whether the registry holds this variant's values for the next boot."""
    return _commands(_values(now)) == variant.commands


def fault(variant: BootVariant, normal: Mapping[str, str], now: Mapping[str, str]) -> str:
    """Says why the status is not that of this variant, or nothing if it is.

    The registry may have been changed since the boot, so the status must rule out every other one.
    """
    if variant.name == SHIPPED:
        ignored = (facts.OS, facts.KERNEL, "kernel_build", facts.MICROCODE, facts.BOOT_PARAMETERS)
        return "; ".join(confirming.differences(normal, now, besides=ignored))
    before, after = protection.active(normal), protection.active(now)
    for name in _SWITCHED:
        if (name in after) != (name in before and name not in variant.exposes):
            return confirming.describe_status(name, now)
    smt = "off" if variant.name == SMT_OFF else normal.get("smt")
    return "" if now.get("smt") == smt else f"SMT is {now.get('smt')}"


def _values(environment: Mapping[str, str]) -> dict[str, int]:
    return windows_flags.overrides_in(environment.get(facts.BOOT_PARAMETERS, ""))


def _commands(values: Mapping[str, int]) -> tuple[str, ...]:
    """The commands that set these values. They work in both cmd and PowerShell."""
    key = f'"HKLM\\{OVERRIDES_KEY}"'
    return tuple(
        f"reg add {key} /v {name} /t REG_DWORD /d {values[name]} /f"
        if name in values
        else f"reg delete {key} /v {name} /f"
        for name in (OVERRIDE, MASK)
    )
