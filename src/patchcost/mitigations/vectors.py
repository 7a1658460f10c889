"""The attack vectors of Linux 6.17, by which mitigations= turns off whole kinds of protection.

The table is that of should_mitigate_vuln() in arch/x86/kernel/cpu/bugs.c, around Linux 6.18.
"""

import re
from collections.abc import Collection

ATTACKS = {
    "user_kernel": "programs on the kernel",
    "user_user": "programs on each other",
    "guest_host": "guests on the host",
    "guest_guest": "guests on each other",
    "cross_thread": "one thread of a core on the other",
}

_INTO_THE_KERNEL = ("user_kernel", "guest_host")
_ALL_BUT_THREADS = ("user_kernel", "user_user", "guest_host", "guest_guest")
# A flaw stays mitigated as long as any of its vectors is guarded against.
_VECTORS = {
    **dict.fromkeys(("meltdown", "spectre_v1"), ("user_kernel",)),
    **dict.fromkeys(
        ("spectre_v2", "retbleed", "l1tf", "indirect_target_selection"), _INTO_THE_KERNEL
    ),
    **dict.fromkeys(
        ("mds", "tsx_async_abort", "mmio_stale_data", "reg_file_data_sampling"), _ALL_BUT_THREADS
    ),
    **dict.fromkeys(("srbds", "tsa", "spec_rstack_overflow"), _ALL_BUT_THREADS),
    "gather_data_sampling": tuple(ATTACKS),
    "spec_store_bypass": ("user_user",),
    "vmscape": ("guest_host",),
}


def setting(boot_parameters: str) -> str:
    """The value of the last mitigations= parameter."""
    words = (word.partition("=") for word in reversed(boot_parameters.split()))
    return next((value for name, _, value in words if name == "mitigations"), "auto")


def unguarded(boot_parameters: str) -> list[str]:
    options = setting(boot_parameters).split(",")
    return [vector for vector in ATTACKS if f"no_{vector}" in options]


def turning_off(flaw: str, vectors: Collection[str]) -> tuple[str, ...]:
    """Returns the flaw's own vectors if they are all among these, or else nothing."""
    own = _VECTORS.get(flaw, ())
    return own if set(own) <= set(vectors) else ()


def weakens_spectre_2(status: str, vectors: Collection[str]) -> bool:
    """Whether Spectre 2's mitigation may lose a part when these vectors are given up.

    Without guest_host, bhi_select_mitigation() long turned BHI's mitigation off for programs too.
    """
    against_bhi = re.search("BHI: (SW loop|BHI_DIS_S)", status)
    between_programs = re.search("(IBPB|STIBP): (?!disabled)", status)
    return bool(
        (against_bhi and set(_INTO_THE_KERNEL) & set(vectors))
        or (between_programs and {"user_user", "guest_guest"} <= set(vectors))
    )


def attacks(vectors: Collection[str]) -> str:
    return f"attacks by {', and by '.join(ATTACKS[vector] for vector in vectors)}"
