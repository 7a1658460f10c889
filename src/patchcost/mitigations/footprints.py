"""Which parts of a profile each mitigation's time lands in, to say what a measured cost fits."""

import re
from collections.abc import Collection, Iterable

from patchcost.model import cpu_time, facts
from patchcost.model.cpu_time import KernelPart

_ENTRY = {KernelPart.ENTRY}
_THUNKS = {KernelPart.THUNKS, KernelPart.UNNAMED}
_SWITCHES = {KernelPart.SWITCHES}
_CLEARS = r"Mitigation: Clear (CPU buffers|Register File)(?!: VM)"

# For each flaw: the words of arch/x86/kernel/cpu/bugs.c that show a mitigation in use, the name
# that users know it by, and its parts.
_FOOTPRINTS = (
    ("meltdown", r"PTI", "Meltdown", _ENTRY | {KernelPart.MEMORY}),
    ("spectre_v2", r"BHI: (SW loop|BHI_DIS_S)", "BHI", _ENTRY),
    ("spectre_v2", r"Mitigation: IBRS", "Spectre 2 (IBRS)", _ENTRY),
    ("spectre_v2", r"(?<!BHI: )[Rr]etpoline", "Spectre 2 (retpolines)", _THUNKS),
    ("spectre_v2", r"IBPB: always-on|RSB filling", "Spectre 2 (context switches)", _SWITCHES),
    ("retbleed", r"Mitigation: (IBRS|IBPB|untrained|Stuffing)", "Retbleed", _ENTRY | _THUNKS),
    ("spec_rstack_overflow", r"[Ss]afe RET|IBPB(?! on)", "Inception", _ENTRY | _THUNKS),
    ("indirect_target_selection", r"Mitigation: (Aligned|Retpolines)", "ITS", _THUNKS),
    ("mds", _CLEARS, "MDS", _ENTRY),
    ("tsx_async_abort", _CLEARS, "TAA", _ENTRY),
    ("reg_file_data_sampling", _CLEARS, "RFDS", _ENTRY),
    ("tsa", _CLEARS, "TSA", _ENTRY),
)


def fitting(parts: Collection[str], changes: Iterable[facts.Change]) -> list[str]:
    """What came on among these changes, and would put its cost in one of these parts."""

    def lands_in(footprint: Collection[str]) -> bool:
        return KernelPart.WHOLE in parts or any(part in footprint for part in parts)

    causes = []
    for change in changes:
        before, after = change.before or "", change.after or ""
        causes += [
            f"the new mitigation for {name}"
            for flaw, wording, name, footprint in _FOOTPRINTS
            if change.fact == facts.VULNERABILITY + flaw and lands_in(footprint)
            if re.search(wording, after) and not re.search(wording, before)
        ]
        if change.fact == cpu_time.SECCOMP_FILTERS and before.isdigit() and after.isdigit():
            if int(after) > int(before) and lands_in({KernelPart.FILTERS, KernelPart.UNNAMED}):
                causes.append("the new system-call filter")
        elif (
            change.fact == cpu_time.INDIRECT_BRANCH and "disabled" in after and lands_in(_SWITCHES)
        ):
            causes.append("the program's new protection of indirect branches")
    return list(dict.fromkeys(causes))
