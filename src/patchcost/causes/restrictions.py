"""Finds what was turned on for the program alone, as containers and sandboxes do.

The machine's status shows none of it, and it can cost far more than all the mitigations.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

from patchcost.causes import pieces, profile
from patchcost.causes.pieces import SwitchCost
from patchcost.model import cpu_time
from patchcost.model.causes import Restriction, Usage
from patchcost.model.cpu_time import CpuTime, KernelPart
from patchcost.model.doubts import Doubt, DoubtKind

# A command may install a filter too briefly to be seen with it. This share of samples shows one.
_LEAST_SHARE = 0.002


def find(
    cpu_times: Sequence[CpuTime],
    seen_on: Collection[str],
    switches: Mapping[str, SwitchCost],
    own_settings: Mapping[str, str],
) -> tuple[Restriction, ...]:
    """`seen_on` names what any thread had on. `own_settings` are those that a command inherits."""
    if not cpu_times:
        return ()
    main = cpu_times[0]
    settings = main.settings if main.role == "server" else own_settings
    is_filtered = settings.get(cpu_time.SECCOMP_FILTERS, "0") not in ("", "0")
    if main.role != "server":
        is_filtered = is_filtered or "seccomp" in seen_on
    found = list(_filters(main, is_filtered))
    status = settings.get(cpu_time.STORE_BYPASS, "")
    is_on = status.endswith("mitigated") or (main.role != "server" and "ssbd" in seen_on)
    # Where the switch could be turned off for a trial, its cost is in the mitigations' own row.
    if is_on and "ssbd" in switches and not switches["ssbd"].now:
        found.append(Restriction(name="ssbd", program=main.program, forced="force" in status))
    return tuple(found)


def doubts(found: Sequence[Restriction]) -> Iterator[Doubt]:
    if any(one.name == "seccomp" and one.cost is None for one in found):
        text = (
            "The filter's time counts here as ordinary work of the kernel, so the mitigations' "
            "figures may be too high."
        )
        yield Doubt(DoubtKind.ASSUMED, text, "seccomp")


def in_filters_ns(cpu_times: Sequence[CpuTime], usage: Usage) -> float:
    """How much of one run's CPU time goes to filters, by their share of the profiles."""
    in_filters = sum(sum(record.parts.get(KernelPart.FILTERS, ())) for record in cpu_times)
    whole = sum(record.total_us for record in cpu_times)
    return (usage.user_ns + usage.system_ns) * in_filters / whole if whole else 0.0


def _filters(record: CpuTime, is_filtered: bool) -> Iterator[Restriction]:
    share = record.shares.get(KernelPart.FILTERS, 0.0)
    if not (is_filtered or share >= _LEAST_SHARE):
        return
    if not profile.sees_the_kernel(record):
        yield Restriction(name="seccomp", program=record.program)
        return
    low, high = map(
        pieces.as_cost, pieces.share_interval(share, record.total_us / record.period_us)
    )
    cost = pieces.as_cost(share)
    yield Restriction(name="seccomp", program=record.program, cost=cost, cost_interval=(low, high))
