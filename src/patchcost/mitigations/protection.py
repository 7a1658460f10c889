"""Compares the protection of two boots, by the statuses that their kernels reported.

The wordings are those of the functions *_show_state in arch/x86/kernel/cpu/bugs.c.
"""

import re
from collections.abc import Mapping

from patchcost.mitigations.table import classify, is_active
from patchcost.model import facts
from patchcost.model.status import Vulnerability

_STRENGTH = {"vulnerable": 0, "unknown": 0, "partial": 1, "mitigated": 2, "not_affected": 2}

# One status can report several protections, each of which can be lost while the others stay. These
# patterns match where a protection is in place. Cheaper forms of one protection share a pattern.
_AGAINST_BHI = r"BHI:? (SW loop|BHI_DIS_S|Retpoline|Not affected)"
_PROTECTIONS = {
    "spectre_v2": (
        _AGAINST_BHI,
        rf"{_AGAINST_BHI}|KVM: SW loop",
        r"IBPB(?!: disabled)",
        r"IBPB: always-on",
        r"PBRSB-eIBRS:? (SW sequence|Not affected)",
        r"(?<!not )\bBHB\b",
    ),
    "spec_store_bypass": (r"Bypass disabled$", r"Bypass disabled$|seccomp"),
    "spec_rstack_overflow": (
        r"[Ss]afe RET(?<!no safe RET)|IBPB(?! on VMEXIT)|SMT disabled",
        r"[Ss]afe RET(?<!no safe RET)|IBPB|SMT disabled|Reduced Speculation",
    ),
    "l1tf": (r"VMX: cache flushes|EPT disabled",),
    "tsa": (r"Clear CPU buffers(?!: VM)", r"Clear CPU buffers(?!: user)"),
}
# These guard the threads of a core from each other, so they count only while SMT is on. Intel's
# enhanced IBRS includes STIBP, and the status then does not mention it.
_BETWEEN_THREADS = {
    "spectre_v2": (
        r"STIBP(?!: disabled)|Enhanced(?!.*STIBP)",
        r"STIBP: (forced|always-on)|Enhanced(?!.*STIBP)",
    ),
}


def statuses(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        facts.short_name(fact): detail
        for fact, detail in environment.items()
        if fact.startswith(facts.VULNERABILITY)
    }


def active(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        name: detail
        for name, detail in statuses(environment).items()
        if is_active(Vulnerability(name, classify(detail), detail))
    }


def turned_off(normal: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """The flaws on whose mitigation the kernel no longer spends any time."""
    after, still = statuses(now), active(now)
    return [
        name
        for name, detail in active(normal).items()
        if name in after
        # L1TF's inversion of page table entries is free and stays. Only its flush for guests goes.
        if name not in still
        or (name == "l1tf" and "flushes" in detail and "flushes" not in after[name])
    ]


def left_open(normal: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """Every flaw against which `now` has less protection than `normal`, wholly or in part."""
    off, after = turned_off(normal, now), statuses(now)
    has_smt = normal.get("smt") == now.get("smt") == "on"
    return [
        name
        for name, detail in statuses(normal).items()
        if classify(detail) != "not_affected"
        # A kernel that does not report a flaw is too old to mitigate it.
        if name in off or _is_weaker(name, detail, after.get(name, ""), has_smt)
    ]


def _is_weaker(flaw: str, before: str, after: str, has_smt: bool) -> bool:
    if classify(after) == "not_affected":
        return False
    protections = _PROTECTIONS.get(flaw, ())
    if has_smt:
        protections += _BETWEEN_THREADS.get(flaw, ())
    return _STRENGTH[classify(after)] < _STRENGTH[classify(before)] or any(
        re.search(pattern, before) and not re.search(pattern, after) for pattern in protections
    )
