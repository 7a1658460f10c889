"""Checks that each guest is what its variant says, and tells how guests differ from the host."""

from collections.abc import Iterator, Mapping, Sequence

from patchcost.errors import PatchcostError
from patchcost.guests.protocol import Reply
from patchcost.mitigations import switches as boot_switches
from patchcost.model import facts
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import Measurement
from patchcost.model.variant import Variant
from patchcost.model.words import listed
from patchcost.sweep import switches

PROBES = ("syscall", "page-fault", "context-switch")
# Only the host's kernel and microcode control these.
HOST_ONLY = ("gather_data_sampling", "srbds", "vmscape", "itlb_multihit", "l1tf", "old_microcode")
# The kernel reads these before it parses its parameters, and then calls them unknown.
_READ_EARLY = ("nokaslr", "no5lvl")


def confirm(variant: Variant, reply: Reply, first: Variant, first_reply: Reply) -> None:
    """Refuses a guest whose parameters did nothing, since that would read as no cost."""
    ours, theirs = (reply.facts, first_reply.facts)
    is_alike = switches.statuses(ours) == switches.statuses(theirs)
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
        on = listed(switches.active(ours)) or "none"
        raise PatchcostError(
            f"The guests for {first.name} and {variant.name} report the same mitigations, so "
            f"{' '.join(named)} changes nothing on this CPU and kernel. The active ones are: {on}."
        )


def doubts(
    guest: Mapping[str, str],
    host: Mapping[str, str],
    probes: tuple[Sequence[Measurement], Sequence[Measurement]],
) -> Iterator[Doubt]:
    """`guest` has the facts of the first guest, and `probes` its timings after the host's."""
    in_guest, in_host = switches.active(guest), switches.active(host)
    only_host = [name for name in in_host if name not in in_guest and name not in HOST_ONLY]
    only_guest = [name for name in in_guest if name not in in_host and name not in HOST_ONLY]
    # What follows the first clause is mostly about SMT, which a guest does not have.
    otherwise = [
        name
        for name in in_host
        if name in in_guest and name not in HOST_ONLY
        if in_guest[name].split(";")[0] != in_host[name].split(";")[0]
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
