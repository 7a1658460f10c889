"""Checks that each guest is what its variant says, and tells how guests differ from the host."""

import re
from collections.abc import Iterator, Mapping, Sequence

from patchcost.errors import PatchcostError
from patchcost.guests.protocol import Reply
from patchcost.mitigations import protection
from patchcost.mitigations import switches as boot_switches
from patchcost.model import facts
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import Measurement
from patchcost.model.variant import Variant
from patchcost.model.words import listed

PROBES = ("syscall", "page-fault", "context-switch")
# Only the host's kernel and microcode control these.
HOST_ONLY = ("gather_data_sampling", "srbds", "vmscape", "itlb_multihit", "l1tf", "old_microcode")
# The kernel reads these before it parses its parameters, and then calls them unknown.
_READ_EARLY = ("nokaslr", "no5lvl")
# These clauses of a status cost a program nothing, or are about SMT or guests of the guest's own.
_IRRELEVANT = re.compile(r"SMT |STIBP: (disabled|conditional)|PBRSB|KVM:|IBRS_FW|.*Not affected")

WITHOUT_HUGE_PAGES = Doubt(
    DoubtKind.GUEST_DIFFERS,
    "The guests' memory has no huge pages, so page table isolation may cost more than on the "
    "machine itself. In /sys/kernel/mm/transparent_hugepage, set enabled to madvise, and for "
    "virtiofs set shmem_enabled to advise.",
    "huge pages",
)


def confirm(variant: Variant, reply: Reply, first: Variant, first_reply: Reply) -> None:
    """Refuses a guest whose parameters did nothing, since that would read as no cost."""
    ours, theirs = (reply.facts, first_reply.facts)
    is_alike = protection.statuses(ours) == protection.statuses(theirs)
    is_alike &= reply.cpu_flags == first_reply.cpu_flags
    for word in variant.boot_parameters:
        if word not in ours[facts.BOOT_PARAMETERS].split():
            raise PatchcostError(f"The guest's kernel did not get {word}. Use fewer parameters.")
        is_known = boot_switches.is_switch(word) or word in _READ_EARLY
        if word in reply.unknown_parameters and not is_known:
            raise PatchcostError(
                f"Linux {ours[facts.KERNEL]} does not know the parameter {word}. Check the name."
            )
    differing = set(variant.boot_parameters) ^ set(first.boot_parameters)
    named = sorted(filter(boot_switches.is_switch, differing))
    if named and is_alike and variant.kernel == first.kernel:
        on = listed(protection.active(ours)) or "none"
        raise PatchcostError(
            f"The guests for {first.name} and {variant.name} report the same mitigations, so "
            f"{' '.join(named)} changes nothing on this CPU and kernel. The active ones are: {on}."
        )


def exposure(variant: Variant, reply: Reply, first: Variant, first_reply: Reply) -> Iterator[Doubt]:
    """Names what a guest left open, by the status that it reported."""
    if flaws := protection.left_open(first_reply.facts, reply.facts):
        text = (
            f"By its own status, the guest for {variant.name} has less protection than that for "
            f"{first.name} against {listed(flaws, len(flaws))}."
        )
        yield Doubt(DoubtKind.REMARK, text, variant.name)


def doubts(
    guest: Mapping[str, str],
    host: Mapping[str, str],
    probes: tuple[Sequence[Measurement], Sequence[Measurement]],
) -> Iterator[Doubt]:
    """`guest` has the facts of the first guest, and `probes` its timings after the host's."""
    in_guest, in_host = protection.active(guest), protection.active(host)
    only_host = [name for name in in_host if name not in in_guest and name not in HOST_ONLY]
    only_guest = [name for name in in_guest if name not in in_host and name not in HOST_ONLY]
    otherwise = [
        f"{name} ({contrast})"
        for name in in_host
        if name in in_guest and name not in HOST_ONLY
        if (contrast := _contrast(in_host[name], in_guest[name]))
    ]
    differences = [
        f"{words} {listed(names)}"
        for words, names in (
            ("only the host mitigates", only_host),
            ("only the guest mitigates", only_guest),
            ("they use different mitigations for", otherwise),
        )
        if names
    ]
    if differences:
        text = f"The first guest is not like this machine: {'; '.join(differences)}."
        yield Doubt(DoubtKind.GUEST_DIFFERS, text)
    on_host = {probe.test: probe.value for probe in probes[0] if not probe.detail}
    ratios = [
        f"{probe.test} takes {probe.value / on_host[probe.test]:.1f}×"
        for probe in probes[1]
        if not probe.detail and on_host.get(probe.test)
    ]
    yield Doubt(
        DoubtKind.GUEST,
        "These figures come from guests with this machine's boot switches"
        + ("" if differences else ", and the first has this machine's mitigations")
        + ". A guest cannot switch microcode, GDS or SMT, and has no real disk or network card."
        + (f" In the first guest, {listed(ratios)} the host's time." if ratios else ""),
    )


def _contrast(on_host: str, in_guest: str) -> str:
    """Quotes the clauses that only one of two statuses has. Older kernels use commas."""
    host, guest = (
        [clause for clause in re.split(r"[;,] ", status) if not _IRRELEVANT.match(clause)]
        for status in (on_host, in_guest)
    )
    return ", ".join(
        [f"{clause!r} on the host" for clause in host if clause not in guest]
        + [f"{clause!r} in the guest" for clause in guest if clause not in host]
    )
