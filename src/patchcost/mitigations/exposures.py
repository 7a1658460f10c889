"""Each vulnerability's CVEs, and what its mitigation keeps from whom.

The facts are those of Linux's Documentation/admin-guide/hw-vuln, and of its table of attack vectors
where a vulnerability has no page of its own.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from patchcost.mitigations.table import classify, is_active
from patchcost.model import facts
from patchcost.model.status import Vulnerability


class _Exposure(NamedTuple):
    numbers: str  # of the CVEs
    sentence: str  # It follows the words "Without it,".


_KERNEL_OR_HOST = "a program could read the kernel's memory, and a guest its host's"
_LAST_USED = "a program or guest could read data that others just used on its core"

_EXPOSURES = {
    "meltdown": _Exposure("2017-5754", "any program could read the kernel's memory"),
    "spectre_v1": _Exposure("2017-5753 2019-1125", "a program could read the kernel's memory"),
    "spectre_v2": _Exposure(
        "2017-5715", "a program could read the kernel's or others' memory, and a guest its host's"
    ),
    "spec_store_bypass": _Exposure(
        "2018-3639", "sandboxed code could read the memory of the program that runs it"
    ),
    "l1tf": _Exposure(
        "2018-3615 2018-3620 2018-3646",
        "a guest could read what its host and other guests have in its core's cache",
    ),
    "mds": _Exposure("2018-12126 2018-12127 2018-12130 2019-11091", _LAST_USED),
    "tsx_async_abort": _Exposure("2019-11135", _LAST_USED),
    "mmio_stale_data": _Exposure(
        "2022-21123 2022-21125 2022-21166",
        "a program or guest with access to a device could read others' leftover data",
    ),
    "reg_file_data_sampling": _Exposure(
        "2023-28746", "a program or guest could read what others left in an E-core's registers"
    ),
    "itlb_multihit": _Exposure("2018-12207", "a guest could crash its host, but read nothing"),
    "srbds": _Exposure(
        "2020-0543", "a program or guest could read the random numbers that the CPU gives others"
    ),
    "retbleed": _Exposure("2022-29900 2022-29901", _KERNEL_OR_HOST),
    "spec_rstack_overflow": _Exposure("2023-20569", _KERNEL_OR_HOST),
    "gather_data_sampling": _Exposure(
        "2022-40982", "a program or guest could read the vector registers of others on its core"
    ),
    "indirect_target_selection": _Exposure("2024-28956", _KERNEL_OR_HOST),
    "tsa": _Exposure("2024-36350 2024-36357", _LAST_USED),
    "vmscape": _Exposure(
        "2025-40300", "a guest could read the memory of the program that runs it, such as QEMU"
    ),
    "ghostwrite": _Exposure("2024-44067", "any program could write to all memory"),
}
# Linux reports these as parts of spectre_v2, and only some CPUs have them.
_PARTS_OF_SPECTRE_2 = {
    r"\bBHI\b:? (?!Not affected)": "2022-0001 2022-0002",
    r"\bBHB\b": "2022-23960",
    r"\bPBRSB-eIBRS\b:? (?!Not affected)": "2022-26373",
}
# Retpolines stopped BHI before Linux began to report it.
_MITIGATED_PARTS = {
    "2022-0001 2022-0002": r"BHI:? (SW loop|BHI_DIS_S|Retpoline)|: (Full \w+ r|R)etpoline(?!.*BHI)",
    "2022-23960": r"(?<!not )\bBHB\b",
    "2022-26373": r"PBRSB-eIBRS:? SW sequence",
}
_OPEN, _PARTLY, _FULL = range(3)


def cves(vulnerability: Vulnerability) -> tuple[str, ...]:
    known = _EXPOSURES.get(vulnerability.name)
    numbers = known.numbers.split() if known else []
    if vulnerability.name == "spectre_v2":
        for wording, more in _PARTS_OF_SPECTRE_2.items():
            if re.search(wording, vulnerability.detail):
                numbers += more.split()
    return tuple(f"CVE-{number}" for number in numbers)


class Moved(NamedTuple):
    """The CVEs of one vulnerability whose protection changed in the same way."""

    name: str
    outcome: Literal["closed", "partly closed", "opened"]
    cves: tuple[str, ...]


def moved(changes: Sequence[facts.Change]) -> list[Moved]:
    """What the system's own reports say. A kernel that does not report a flaw leaves it open."""
    if any(change.fact in (facts.CPU, facts.HOST) for change in changes):
        return []
    found: dict[Moved, tuple[str, ...]] = {}
    for change in changes:
        name, details = facts.short_name(change.fact), (change.before, change.after)
        states = {classify(detail) for detail in details if detail}
        is_mixed = any(facts.values_of({name: detail or ""}, name)[1:] for detail in details)
        if name not in _EXPOSURES or "unknown" in states or "not_affected" in states or is_mixed:
            continue
        before, after = (_protection(name, detail or "") for detail in details)
        for numbers, now in after.items():
            if (earlier := before[numbers]) is None or now is None or now == earlier:
                continue
            kind = Moved(
                name,
                "opened" if now < earlier else "closed" if now == _FULL else "partly closed",
                (),
            )
            found[kind] = (*found.get(kind, ()), *(f"CVE-{number}" for number in numbers.split()))
    return [kind._replace(cves=numbers) for kind, numbers in found.items()]


def _protection(name: str, detail: str) -> dict[str, int | None]:
    """How well each group of CVEs is mitigated. It is None where the CPU is not affected."""
    levels: dict[str, int | None] = {}
    main = detail
    if name == "spectre_v2":
        main = re.split(r"[;,] (?:PBRSB|BHI)|,? but not BHB", detail)[0]
        for affected, numbers in _PARTS_OF_SPECTRE_2.items():
            is_spared = re.search(affected.partition("(?!")[0], detail) and not re.search(
                affected, detail
            )
            level = _FULL if re.search(_MITIGATED_PARTS[numbers], detail) else _OPEN
            levels[numbers] = None if is_spared else level
    state = classify(main)
    level = {"mitigated": _FULL, "partial": _PARTLY}.get(state, _OPEN)
    is_at_work = is_active(Vulnerability(name, state, main))
    return {_EXPOSURES[name].numbers: level if is_at_work else _OPEN} | levels


def exposure(name: str, mitigated: bool = True) -> str:
    """Says who could read what if a flaw were not mitigated. Returns "" for an unknown flaw."""
    known = _EXPOSURES.get(name)
    opening = "Without it" if mitigated else "Where it is not mitigated"
    return f"{opening}, {known.sentence}." if known else ""
