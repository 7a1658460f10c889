"""The boot parameters that turn each mitigation off, by architecture.

They are those of Linux's Documentation/admin-guide/kernel-parameters.txt.
"""

import re

from patchcost.errors import PatchcostError

BUFFER_CLEAR = ("mds", "tsx_async_abort", "mmio_stale_data", "reg_file_data_sampling")
_BY_OWN_NAME = (
    *BUFFER_CLEAR,
    *("l1tf", "srbds", "retbleed", "spec_rstack_overflow", "gather_data_sampling"),
    *("indirect_target_selection", "tsa", "vmscape"),
)
_X86 = {
    "meltdown": "nopti",
    "spectre_v1": "nospectre_v1",
    "spectre_v2": "nospectre_v2 spectre_v2_user=off spectre_bhi=off",
    "spec_store_bypass": "spec_store_bypass_disable=off",
    "itlb_multihit": "kvm.nx_huge_pages=off",
} | {name: f"{name}=off" for name in _BY_OWN_NAME}
_ARM = {
    "meltdown": "kpti=0",
    "spectre_v2": "nospectre_v2 nospectre_bhb",
    "spec_store_bypass": "ssbd=force-off",
}
_POWER = {
    "meltdown": "nopti",
    "l1tf": "nopti",
    "spectre_v1": "nospectre_v1",
    "spectre_v2": "nospectre_v2",
    "spec_store_bypass": "spec_store_bypass_disable=off",
}
_SWITCHES = {"x86_64": _X86, "i686": _X86, "aarch64": _ARM, "ppc64le": _POWER, "ppc64": _POWER}

# These switches belong to Xen or to older kernels, or cover all mitigations at once.
_OTHER_NAMES = {"mitigations", "xpti", "spec-ctrl", "kaiser", "ibrs", "ibpb", "stibp", "retpoline"}
_OTHER_NAMES |= {"spec_store_bypass", "ssb", "rfi_flush", "entry_flush", "uaccess_flush", "srso"}


def of(architecture: str) -> dict[str, str]:
    """By the name of each flaw, the parameters that turn its mitigation off."""
    return _SWITCHES.get(architecture, {})


def names() -> set[str]:
    """The name of every parameter that switches a mitigation, without a leading `no`."""
    words = (
        word for table in _SWITCHES.values() for text in table.values() for word in text.split()
    )
    return set(map(name_of, words)) | _OTHER_NAMES


def name_of(parameter: str) -> str:
    """The name that a parameter shares with its opposite, as `nopti` does with `pti=on`."""
    return parameter.partition("=")[0].removeprefix("no")


def is_switch(parameter: str) -> bool:
    return name_of(parameter) in names()


def parse(text: str) -> tuple[str, ...]:
    """Reads a user's boot parameters. Boot loaders give other characters a meaning of their own."""
    words = tuple(text.split())
    if not words or not all(re.fullmatch(r"\w[\w.,:=/+@-]*", word, re.ASCII) for word in words):
        raise PatchcostError(
            f"boot: takes parameters for the kernel, such as boot:mitigations=off, not {text!r}. "
            "They may hold only letters, digits and the signs _ . , : = / + @ and -."
        )
    return words
