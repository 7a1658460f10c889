"""Says what a profile showed: the program's own restrictions, and where its CPU time goes."""

from collections.abc import Sequence

from patchcost.causes import figures
from patchcost.model import cpu_time
from patchcost.model.causes import Estimate, Restriction
from patchcost.model.cpu_time import CpuTime
from patchcost.report import terminal

_MOST_PARTS_IN_BRIEF = 4
_LEAST_SHARE = 0.005


def leading(result: Estimate) -> list[Restriction]:
    """The restrictions that may cost more than the mitigations, and so open the answer."""
    least = max(result.cost or 0.0, _LEAST_SHARE)
    return [found for found in result.restrictions if found.cost is None or found.cost > least]


def sentence(found: Restriction) -> str:
    if found.name == "ssbd":
        return (
            f"The store-bypass mitigation is {'forced' if found.forced else 'turned'} on for "
            f"{found.program}. It slows all code, by an amount that no profile shows."
        )
    if found.cost is None or not found.cost_interval:
        return f"A system-call filter (seccomp) is on for {found.program}, and its cost is unknown."
    return (
        f"A system-call filter (seccomp) costs {found.program} {figures.amount(found.cost, False)} "
        f"extra CPU time {figures.interval(found.cost_interval)}."
    )


def explanation(result: Estimate) -> list[str]:
    """The lesser restrictions, where restrictions come from, and how to measure unknown ones."""
    if not result.restrictions:
        return []
    sentences = [sentence(found) for found in result.restrictions if found not in leading(result)]
    sentences.append("Such settings come from a container, a systemd unit or the program itself.")
    unknown = {found.name for found in result.restrictions if found.cost is None}
    if "seccomp" in unknown:
        sentences.append(
            "To measure the filter, run estimate --pid as root, outside any container."
        )
    if "ssbd" in unknown:
        sentences.append(
            "To measure the store-bypass mitigation, start the program outside its container "
            "with: patchcost ab --variant plain --variant ssbd=on -- COMMAND"
        )
    return terminal.wrap(" ".join(sentences))


def parts(cpu_times: Sequence[CpuTime], in_full: bool) -> list[str]:
    """A table for each program, or else the largest parts of the first."""
    if not in_full:
        return [line for record in cpu_times[:1] for line in _in_brief(record)]
    rows: list[Sequence[terminal.Cell | str]] = []
    for record in cpu_times:
        rows.append(terminal.heading(f"CPU time of {record.program}", "share"))
        rows += [[f"  {name}", share] for name, share in _shares(record)]
    return terminal.table(rows, "<>", flexible=0) if rows else []


def _in_brief(record: CpuTime) -> list[str]:
    largest = ", ".join(f"{name} {share}" for name, share in _shares(record)[:_MOST_PARTS_IN_BRIEF])
    return terminal.wrap(f"Most CPU time of {record.program} goes to: {largest}.")


def _shares(record: CpuTime) -> list[tuple[str, str]]:
    shares = record.shares.items()
    return [
        (cpu_time.title(part), f"{share:.0%}") for part, share in shares if share > _LEAST_SHARE
    ]
