"""Choices between all mitigations and none: a part of one turned off, or a cheaper form of it.

The parameters and the wordings are those of kernel-parameters.txt and arch/x86/kernel/cpu/bugs.c.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from patchcost.mitigations import vectors
from patchcost.mitigations.table import KNOWN


class Policy(NamedTuple):
    name: str
    parameters: str
    # The flaws that it leaves open, wholly or in part, and a sentence about that.
    exposes: tuple[str, ...]
    effect: str


class _Form(NamedTuple):
    policy: Policy
    # By flaw, a pattern that its status must match for the policy to change anything.
    needs: Mapping[str, str]
    since: tuple[int, int] = (0, 0)  # The first release of Linux that has it.


_RETBLEED, _SRSO, _ITS = "retbleed", "spec_rstack_overflow", "indirect_target_selection"
_PLAIN_IBRS = "Mitigation: IBRS"
_ONLY_GUESTS = "Guests are still kept out, but programs can attack the kernel."
_FORMS = (
    _Form(
        Policy("retbleed-off", "retbleed=off", (_RETBLEED,), "Spectre 2 stays mitigated."),
        {_RETBLEED: "Mitigation: (IBRS|untrained|Stuffing|IBPB)"},
    ),
    _Form(
        Policy("spectre_bhi-off", "spectre_bhi=off", ("spectre_v2",), "Only BHI is left open."),
        {"spectre_v2": ".*BHI: (SW loop|BHI_DIS_S)"},
    ),
    _Form(
        Policy(f"{_ITS}-off", f"{_ITS}=off", (_ITS,), "Spectre 2 stays mitigated."),
        {_ITS: "Mitigation: (Aligned|Retpolines)"},
    ),
    _Form(
        Policy("retbleed-stuff", "retbleed=stuff", (), "It counts calls in place of using IBRS."),
        {_RETBLEED: _PLAIN_IBRS},
        since=(6, 2),
    ),
    _Form(
        Policy(
            f"{_ITS}-stuff",
            f"spectre_v2=retpoline retbleed=stuff {_ITS}=stuff",
            (),
            "It uses retpolines and counts calls, against both Retbleed and ITS.",
        ),
        {_ITS: "Mitigation: Aligned", _RETBLEED: "Mitigation: .*IBRS"},
        since=(6, 2),
    ),
    # The CPUs on which guests cannot use ITS against their host are those without Retbleed.
    _Form(
        Policy(f"{_ITS}-vmexit", f"{_ITS}=vmexit", (_ITS,), _ONLY_GUESTS),
        {_ITS: "Mitigation: Aligned", _RETBLEED: "Not affected"},
    ),
    _Form(
        Policy("spectre_bhi-vmexit", "spectre_bhi=vmexit", ("spectre_v2",), _ONLY_GUESTS),
        {"spectre_v2": ".*BHI: SW loop"},
        since=(6, 11),
    ),
    _Form(
        Policy(f"{_SRSO}-ibpb-vmexit", f"{_SRSO}=ibpb-vmexit", (_SRSO,), _ONLY_GUESTS),
        {_SRSO: "Mitigation: [Ss]afe RET$"},
    ),
    _Form(
        Policy(
            f"{_SRSO}-microcode",
            f"{_SRSO}=microcode",
            (_SRSO,),
            "Programs and guests can attack the kernel, but not each other.",
        ),
        {_SRSO: "Mitigation: [Ss]afe RET$"},
    ),
    _Form(
        Policy("tsa-vm", "tsa=vm", ("tsa",), _ONLY_GUESTS),
        {"tsa": "Mitigation: Clear CPU buffers$"},
    ),
    _Form(
        Policy(
            "tsa-user", "tsa=user", ("tsa",), "Programs are still kept out, but guests are not."
        ),
        {"tsa": "Mitigation: Clear CPU buffers$"},
    ),
)

_VECTORS_SINCE = (6, 17)
# Each policy gives up guarding against these vectors.
_BY_VECTORS = {
    "no_user_kernel": ("user_kernel",),
    "no_user_user": ("user_user",),
    "no_users": ("user_kernel", "user_user"),
    "no_guests": ("guest_host", "guest_guest"),
}


def is_name(name: str) -> bool:
    """Whether some machine may have a variant of this name."""
    forms = (form.policy.name for form in _FORMS)
    is_part = name.endswith("-off") and name.removesuffix("-off") in (*KNOWN, "all")
    return is_part or name in _BY_VECTORS or name in forms


def available(
    statuses: Mapping[str, str], switchable: Mapping[str, str], release: str, boot_parameters: str
) -> Iterator[Policy]:
    """The policies that would change something on an x86 machine with these statuses."""
    version = tuple(map(int, re.findall(r"\d+", release)[:2]))
    for form in _FORMS:
        fits = all(re.match(need, statuses.get(flaw, "")) for flaw, need in form.needs.items())
        if fits and version >= form.since:
            yield form.policy
    if version >= _VECTORS_SINCE:
        yield from _by_vectors(switchable, boot_parameters)


def _by_vectors(switchable: Mapping[str, str], boot_parameters: str) -> Iterator[Policy]:
    already = vectors.unguarded(boot_parameters)
    setting = vectors.setting(boot_parameters)
    seen: set[tuple[str, ...]] = {()}
    for name, given_up in _BY_VECTORS.items():
        added = [vector for vector in given_up if vector not in already]
        exposes = tuple(flaw for flaw in switchable if vectors.turning_off(flaw, already + added))
        if added and exposes not in seen:
            seen.add(exposes)
            options = ",".join([setting, *(f"no_{vector}" for vector in added)])
            effect = f"It no longer guards against {vectors.attacks(added)}."
            spectre_2 = switchable.get("spectre_v2", "")
            if "spectre_v2" not in exposes and vectors.weakens_spectre_2(
                spectre_2, already + added
            ):
                exposes += ("spectre_v2",)
                effect += " A part of Spectre 2's mitigation, such as BHI's, may go too."
            yield Policy(name, f"mitigations={options}", exposes, effect)
