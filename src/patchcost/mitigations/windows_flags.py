"""Turns the flags that Windows reports into facts about its mitigations.

The bits, and the rules for a Windows too old to know its CPU, are those of Microsoft's module
SpeculationControl.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from patchcost.mitigations import windows_words
from patchcost.model import facts

SPECULATION_CONTROL, KERNEL_VA_SHADOW = 201, 196
# The key is under HKEY_LOCAL_MACHINE. Windows reads the two values when it boots.
OVERRIDES_KEY = r"SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management"
OVERRIDE, MASK = "FeatureSettingsOverride", "FeatureSettingsOverrideMask"

# STATUS_NOT_IMPLEMENTED and STATUS_INVALID_INFO_CLASS.
_NO_SUCH_QUERY = (0xC0000002, 0xC0000003)
_IN_ORDER_ATOMS = (0x1C, 0x26, 0x27, 0x35, 0x36)
# This maps each Intel model with L1TF to its last affected stepping.
_L1TF = {85: 4, 142: 11, 158: 12} | dict.fromkeys(
    (26, 30, 37, 42, 44, 45, 46, 47, 58, 60, 61, 62, 63, 69, 70, 71, 78, 79, 86, 94, 102), 15
)
# Each field of the second word has a bit that says it is reported, a position and a width.
_FIELDS = {
    "BranchConfusionStatus": (0x400, 8, 2),
    "GdsStatus": (0x2000, 14, 3),
    "SrsoStatus": (0x20000, 18, 2),
    "RfdsStatus": (0x400000, 23, 2),
}
_STATES = {
    0: "mitigation_unsupported",
    1: "mitigation_disabled",
    2: "hardware_immune",
    3: "mitigated",
    4: "mitigated_and_locked",
}


class Answer(NamedTuple):
    """The result of NtQuerySystemInformation. A second word of flags lies above the first."""

    status: int
    flags: int = 0


class Processor(NamedTuple):
    """The CPU, as the registry describes it."""

    vendor: str
    identifier: str  # such as: Intel64 Family 6 Model 158 Stepping 10
    update_revision: bytes = b""


def decode(
    control: Answer,
    shadow: Answer,
    cpu: Processor,
    overrides: Mapping[str, int],
    wine: bool = False,
) -> dict[str, str]:
    details = windows_words.details(_settings(control, shadow, cpu))
    values = {facts.MICROCODE: _microcode(cpu.update_revision)}
    values[facts.BOOT_PARAMETERS] = parameters(overrides)
    if codes := sorted({control.status, shadow.status} - {0}):
        in_hex = " and ".join(f"0x{code:08X}" for code in codes)
        if wine:
            reason = f"This is Wine, which has no answer ({in_hex}). Ask the system under it."
        elif all(code in _NO_SUCH_QUERY for code in codes):
            reason = f"Windows does not know the query ({in_hex}), as before its updates of 2018."
        else:
            reason = f"Windows refused the query ({in_hex})."
        values[facts.UNANSWERED] = reason
        if wine or not all(code in _NO_SUCH_QUERY for code in codes):
            details = dict.fromkeys(details, f"Unknown: the query was refused ({in_hex})")
    values |= {facts.VULNERABILITY + name: detail for name, detail in details.items()}
    return {fact: value for fact, value in values.items() if value}


def parameters(overrides: Mapping[str, int]) -> str:
    """The result is never empty, because a fact that only one of two runs has is no change."""
    return " ".join(f"{name}={value}" for name, value in overrides.items()) or "no overrides"


def overrides_in(parameters: str) -> dict[str, int]:
    return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", parameters)}


def _microcode(value: bytes) -> str:
    # Of eight bytes, Intel's revision is the last four and AMD's the first.
    revision = int.from_bytes(value[4:8], "little") or int.from_bytes(value[:4], "little")
    return f"{revision:#x}" if revision else ""


def _settings(control: Answer, shadow: Answer, cpu: Processor) -> dict[str, str]:
    first, second = (0, 0) if control.status else (control.flags, control.flags >> 32)
    kva = 0 if shadow.status else shadow.flags
    intel = cpu.vendor == "GenuineIntel"
    amd_or_arm = cpu.vendor == "AuthenticAMD" or cpu.identifier.startswith("ARM")
    numbers = re.search(r"Family 6 Model (\d+) Stepping (\d+)", cpu.identifier)
    model, stepping = map(int, numbers.groups()) if numbers and intel else (0, 0)
    spared = cpu.vendor == "AuthenticAMD" or model in _IN_ORDER_ATOMS
    # The CPU says that it is immune to Meltdown, or the hypervisor says that it is immune to L1TF.
    immune = second & 0x1800 == 0x1800 or first & 0x60000 == 0x60000
    l1tf_enabled = kva & 0x1 and kva & 0xFC0
    flags = {
        "BTIWindowsSupportPresent": not control.status,
        "BTIWindowsSupportEnabled": first & 0x1,
        "BTIDisabledBySystemPolicy": first & 0x2,
        "BTIDisabledByNoHardwareSupport": first & 0x4,
        "BTIKernelRetpolineEnabled": first & 0x4000,
        "BhbEnabled": second & 0x20,
        "BhbDisabledSystemPolicy": second & 0x40,
        "KVAShadowRequired": kva & 0x10 if kva & 0x20 else not spared,
        "KVAShadowWindowsSupportPresent": not shadow.status,
        "KVAShadowWindowsSupportEnabled": kva & 0x1,
        "KVAShadowPcidEnabled": kva & 0xC == 0xC,
        "SSBDWindowsSupportPresent": first & 0x100,
        "SSBDHardwareVulnerable": first & 0x1000,
        "SSBDWindowsSupportEnabledSystemWide": first & 0x400,
        "L1TFHardwareVulnerable": not immune and stepping <= _L1TF.get(model, -1),
        "L1TFWindowsSupportPresent": kva & 0x3000 or l1tf_enabled,
        "L1TFWindowsSupportEnabled": l1tf_enabled,
        "MDSWindowsSupportPresent": first & 0x4000000,
        "MDSHardwareVulnerable": not (amd_or_arm or first & 0x1000000),
        "MDSWindowsSupportEnabled": first & 0x2000000,
        "FBClearWindowsSupportPresent": second & 0x10,
        "PSDPHardwareVulnerable": not (amd_or_arm or second & 0x7 == 0x7),  # or either sibling
        "FBClearWindowsSupportEnabled": second & 0x8,
    }
    settings = {name.lower(): str(bool(value)).lower() for name, value in flags.items()}
    for name, (reported, position, width) in _FIELDS.items():
        if second & reported:
            state = (second >> position) % 2**width
            if intel and name == "BranchConfusionStatus":
                # That field is for AMD. On Intel, Spectre 2's mitigation is Retbleed's too.
                state = 3 if first & 0x1 else 1
            settings[name.lower()] = _STATES.get(state, f"unknown value {state}")
    return settings
