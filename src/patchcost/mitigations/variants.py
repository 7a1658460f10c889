"""The ways to boot a machine with fewer mitigations, as its status calls for them.

The ties between the switches are those of arch/x86/kernel/cpu/bugs.c.
"""

import hashlib
from collections.abc import Mapping, Sequence

from patchcost.errors import unknown_name
from patchcost.mitigations import policies
from patchcost.mitigations import switches as boot_switches
from patchcost.mitigations.protection import active, statuses
from patchcost.model import facts
from patchcost.model.sweep import ALL_OFF, KERNEL, SHIPPED, SMT_OFF, BootVariant
from patchcost.model.variant import BOOT

_X86 = ("x86_64", "i686")
_MOST_NAME_LENGTH = 55
# A status with these words names a mitigation that the flaw's own switch does not undo.
_BEYOND_ITS_SWITCH = (
    "mitigation: tsx disabled",
    "mitigation: smt disabled",
    "(locked)",
    "kvm: mitigation: vmx",
)


def offered(
    environment: Mapping[str, str], architecture: str, smt_control: str
) -> list[BootVariant]:
    """Every variant that would differ from the shipped one."""
    switches = boot_switches.of(architecture)
    switchable = _switchable(active(environment), architecture)
    variants = parts(active(environment), architecture)
    if switchable or (active(environment) and not switches):
        exposes = tuple(switchable or active(environment))
        extra = _beside_all_off([switches[name] for name in switchable], environment)
        parameters = ("mitigations=off", *extra)
        variants.insert(0, BootVariant(name=ALL_OFF, parameters=parameters, exposes=exposes))
    if architecture in _X86:
        release, line = (environment.get(f, "") for f in (facts.KERNEL, facts.BOOT_PARAMETERS))
        taken = {variant.name for variant in variants}
        variants += [
            BootVariant(
                name=policy.name,
                parameters=tuple(policy.parameters.split()),
                exposes=policy.exposes,
                apart=True,
                effect=policy.effect,
            )
            for policy in policies.available(statuses(environment), switchable, release, line)
            if policy.name not in taken
        ]
    if environment.get("smt") == "on":
        live = smt_control == "on"
        variants.append(
            BootVariant(name=SMT_OFF, parameters=() if live else ("nosmt",), at_run_time=live)
        )
    return variants


def parts(details: Mapping[str, str], architecture: str) -> list[BootVariant]:
    """Given the active mitigations' statuses, returns a variant for each that can go off alone,
    and one for each group that only goes off together."""
    switches = boot_switches.of(architecture)
    return [
        BootVariant(
            name=f"{group[0]}-off",
            parameters=_distinct_words([switches[name] for name in group]),
            exposes=group,
        )
        for group in _groups(_switchable(details, architecture))
    ]


def by_flaw(variants: Sequence[BootVariant]) -> dict[str, BootVariant]:
    singles = (variant for variant in variants if variant.name != ALL_OFF and not variant.apart)
    return {flaw: variant for variant in singles for flaw in variant.exposes}


def choose(
    variants: Sequence[BootVariant], names: Sequence[str], kernels: Sequence[str]
) -> list[BootVariant]:
    """The shipped variant, those named or else all, and the kernels. A flaw names its variant."""
    known = by_flaw(variants) | {variant.name.removesuffix("-off"): variant for variant in variants}
    chosen = []
    own = [_of_parameters(name) for name in dict.fromkeys(names) if name.startswith(BOOT)]
    for name in (name for name in names if not name.startswith(BOOT)):
        if named := known.get(name.removesuffix("-off")):
            chosen.append(named)
        elif name != SHIPPED:
            available = ", ".join([SHIPPED, *(variant.name for variant in variants)])
            raise unknown_name("variant", name, known, f"This machine has: {available}.")
    return [
        BootVariant(name=SHIPPED),
        *(variant for variant in variants if variant in chosen or not names),
        *{variant.name: variant for variant in own}.values(),
        *(BootVariant(name=KERNEL + name, kernel=name) for name in dict.fromkeys(kernels)),
    ]


def _of_parameters(text: str) -> BootVariant:
    parameters = boot_switches.parse(text.removeprefix(BOOT))
    name = BOOT + " ".join(parameters)
    if len(name) > _MOST_NAME_LENGTH or "/" in name:  # The name becomes part of a label.
        digest = hashlib.sha256(name.encode()).hexdigest()[:6]
        name = f"{name.replace('/', '_')[: _MOST_NAME_LENGTH - 7]}~{digest}"
    effect = "The report will name the flaws that this leaves open."
    return BootVariant(name=name, parameters=parameters, apart=True, effect=effect)


def _beside_all_off(switches: Sequence[str], environment: Mapping[str, str]) -> list[str]:
    """Picks those of the flaws' own switches that mitigations=off does not stand for.

    On arm64, KASLR keeps KPTI on. On x86, a flaw's own parameter, such as mds=full, comes first.
    """
    name = boot_switches.name_of
    present = {"kpti", *map(name, environment.get(facts.BOOT_PARAMETERS, "").split())}
    return [word for word in _distinct_words(switches) if name(word) in present]


def _distinct_words(switches: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(" ".join(switches).split()))


def _switchable(details: Mapping[str, str], architecture: str) -> dict[str, str]:
    return {
        name: detail
        for name, detail in details.items()
        if name in boot_switches.of(architecture) and _can_be_switched(name, detail)
    }


def _can_be_switched(name: str, detail: str) -> bool:
    words = detail.lower()
    if name == "l1tf":
        return "flush" in words and "flush not necessary" not in words
    return not any(phrase in words for phrase in _BEYOND_ITS_SWITCH)


def _groups(details: Mapping[str, str]) -> list[tuple[str, ...]]:
    """The flaws that only go off together. Each group is named for its first."""
    retbleed = details.get("retbleed", "")
    # On Intel, Spectre 2's own mitigation is what stops Retbleed, or what its mitigation needs.
    on_spectre = ["retbleed"] if "IBRS" in retbleed or "Stuffing" in retbleed else []
    # If Inception or Retbleed is mitigated on leaving a guest, the kernel ignores vmscape=off.
    on_their_barrier = ["vmscape"] if "on VMEXIT" in details.get("vmscape", "") else []
    ties = [
        boot_switches.BUFFER_CLEAR,
        # The kernel drops ITS along with Spectre 2, so separate variants would count ITS twice.
        ("spectre_v2", *on_spectre, "indirect_target_selection"),
        # On AMD, these share a return thunk, which stays while either is mitigated.
        ("spec_rstack_overflow", "retbleed", *on_their_barrier),
        # On POWER, one flush mitigates both.
        ("meltdown", "l1tf") if "RFI" in details.get("l1tf", "") else (),
        *((name,) for name in details),
    ]
    ungrouped = set(details)
    groups = []
    for tie in ties:
        if group := tuple(name for name in tie if name in ungrouped):
            ungrouped -= set(group)
            groups.append(group)
    return sorted(groups)
