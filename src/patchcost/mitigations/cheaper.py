"""Cheaper ways to the same protection, for a mitigation that has just come on.

The facts are those of Linux's arch/x86/kernel/cpu/bugs.c. Its other cheap settings, such as
spectre_bhi=vmexit and tsa=vm, guard fewer boundaries, so they are never advised.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from patchcost.model import facts

_FIRST_WITH_STUFFING = (6, 2)


def advice(changes: Sequence[facts.Change], unchanged: Mapping[str, str]) -> Iterator[str]:
    """Only a mitigation among the `changes` can be the cause of a cost between two stages."""
    changed = {change.fact: change.after or "" for change in changes}
    now = {**unchanged, **changed}

    def became(flaw: str, words: str) -> bool:
        return changed.get(facts.VULNERABILITY + flaw, "").startswith(words)

    if became("retbleed", "Mitigation: IBRS") and _release(now) >= _FIRST_WITH_STUFFING:
        yield (
            "Retbleed is mitigated by IBRS, which is slow on this CPU. The boot parameters "
            "spectre_v2=retpoline retbleed=stuff select Linux's cheaper mitigation, which its "
            "authors rate as extremely hard to get around, though not impossible. Afterwards, "
            'patchcost status must show "Stuffing" for Retbleed. If it does not, remove both.'
        )
    if became("gather_data_sampling", "Mitigation: AVX disabled"):
        yield (
            "Downfall is mitigated by turning AVX off, because the microcode is too old. Newer "
            "microcode gives the same protection, and lets programs use AVX again."
        )
    if (
        became("meltdown", "Mitigation: PTI")
        and "nopcid" in now.get(facts.BOOT_PARAMETERS, "").split()
    ):
        yield (
            "The boot parameter nopcid makes the mitigation for Meltdown dearer, and protects "
            "nothing. Remove it, unless it works around a fault of this CPU."
        )


def _release(environment: Mapping[str, str]) -> tuple[int, ...]:
    found = re.match(r"(\d+)\.(\d+)", environment.get(facts.KERNEL, ""))
    return tuple(map(int, found.groups())) if found else ()
