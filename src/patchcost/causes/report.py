"""Renders an estimate or a prediction as text: the answer first, then the evidence."""

from collections.abc import Iterator, Sequence

from patchcost.causes import figures, profile_report
from patchcost.model import units
from patchcost.model.causes import (
    MODELLED,
    Estimate,
    Evidence,
    MitigationCost,
    Piece,
    Prediction,
    Share,
    Usage,
)
from patchcost.model.words import listed
from patchcost.report import terminal, text
from patchcost.report.terminal import Cell

_EVIDENCE: dict[Evidence, str] = {
    "sweep": "a stored sweep: measured across boots, or priced with that sweep's probes.",
    "paired": "runs with the switch on and off, by turns.",
    "guests": "runs in virtual machines with the mitigation on and off, by turns.",
    "emulated": "runs in emulated guests. They say nothing about real hardware.",
    "profile": "kernel samples in the mitigation's own code. They miss the stalls that it causes "
    "elsewhere, and code that runs with interrupts off.",
    "instructions": "the program's events, times the cost of the mitigation's instructions in "
    "user space. It is a model.",
    "published": "the program's events and kernel time, at prices that others measured on other "
    "CPUs. It is a model.",
    "opt-in": "only programs that ask for it pay, and this one was not seen to ask.",
}

_EVENTS = {
    "calls": "system calls",
    "switches": "context switches",
    "faults": "page faults",
    "processes": "processes started",
    "execs": "programs loaded",
    "threads": "threads started",
    "kernel": "other kernel work",
    "computation": "computation",
}
_TIMES = ("kernel", "computation")

_COUNTED_BY = {
    "kernel": "counted by the kernel, in other runs than the timed ones",
    "tracing": "counted by tracing, in another run than the timed ones",
    "totals": "as far as /proc shows them",
}


def overview(result: Estimate) -> str:
    """What each mitigation costs, beside what it protects."""
    rows = result.mitigations
    heading = terminal.heading("Mitigation", "extra time")
    titles, *table = terminal.table(
        [heading, *((Cell(row.name, bold=True), figure(row)) for row in rows)], "<<"
    )
    lines = [titles] if rows else []
    for row, line in zip(rows, table, strict=True):
        lines += [line, *_protection(row)]
    modelled = any(piece.evidence in MODELLED for row in rows for piece in row.pieces)
    remark = f"{'Some figures come from a model. ' if modelled else ''}Add -v for the evidence."
    return terminal.answered(
        terminal.bold(_estimate_headline(result)),
        profile_report.explanation(result),
        profile_report.parts(result.cpu_times, in_full=False),
        lines,
        text.warnings(result.warnings),
        [*terminal.wrap(remark if rows else ""), *_sweep(result)],
    )


def _protection(row: MitigationCost) -> list[str]:
    sentences = (
        row.exposure,
        f"({', '.join(row.cves)})" if row.cves else "",
        f"Boot switch: {row.switch}." if row.switch else "",
        f"That also turns off {listed(row.also_off)}." if row.also_off else "",
        _if_enabled(row.if_enabled) if row.if_enabled else "",
    )
    return terminal.wrap(" ".join(filter(None, sentences)), indent="  ")


def _if_enabled(piece: Piece) -> str:
    low, high = piece.cost_interval
    if low <= 0 <= high:
        return f"Opting in showed no clear cost, but might cost up to {figures.percent(high)}."
    return f"Opting in would cost {figures.percent(piece.cost)} {figures.interval((low, high))}."


def _sweep(result: Estimate) -> list[str]:
    advice = "Only a reboot can tell the rest. This prints a plan for that:"
    return [advice, f"  {terminal.plain(result.sweep_command)}"] if result.sweep_command else []


def estimate(result: Estimate) -> str:
    """The whole estimate, with its evidence."""
    rows = result.mitigations
    used = {piece.evidence for row in rows for piece in (*row.pieces, row.if_enabled) if piece}
    legend = [f"{name}: {meaning}" for name, meaning in _EVIDENCE.items() if name in used]
    return terminal.answered(
        terminal.bold(_estimate_headline(result)),
        profile_report.explanation(result),
        profile_report.parts(result.cpu_times, in_full=True),
        _mitigations(rows, has_sweep=bool(result.sweep_command)),
        _wrapped(legend, hanging="  "),
        _wrapped([*_events(result.usage), *_row_notes(rows), *result.notes]),
        _sweep(result),
        text.warnings(result.warnings),
    )


def in_brief(result: Estimate) -> list[str]:
    """The answer, and a line for each mitigation, which can be cut off anywhere."""
    rows = [[f"  {row.name}", figure(row)] for row in result.mitigations]
    return [*terminal.wrap(_estimate_headline(result)), *terminal.table(rows, "<<")]


def figure(row: MitigationCost) -> str:
    if row.cost is None or not row.cost_interval:
        return f"slows only {row.slows_only}" if row.slows_only else "unknown"
    ends = "" if row.cost_interval == (0, 0) else f" {figures.interval(row.cost_interval)}"
    return f"{'at least ' if row.lower_bound else ''}{figures.percent(row.cost)}{ends}"


def prediction(result: Prediction) -> str:
    amount = figures.amount(abs(result.cost), result.lower_bound)
    headline = (
        f"From {result.before} to {result.after}, {result.subject} would take {amount} "
        f"{'less' if result.cost < 0 else 'more'} {_time_word(result)} "
        f"{figures.interval(result.cost_interval)}."
    )
    if result.slows_computation:
        headline = (
            f"The cost from {result.before} to {result.after} cannot be predicted, because the "
            f"change slows plain computation. The table has only the kernel's part."
        )
    heading = terminal.heading("In one run", "count", "each", "extra time", "share")
    basis = (
        f"The extra time is a percentage of the {_basis_of_time(result)} of one run, which is now "
        f"{units.format_quantity(result.usage.time_ns, 'ns')}. The events are "
        f"{_COUNTED_BY[result.usage.counted_by]}. A change that the probes cannot tell from zero "
        "is left blank, and counts only in the interval."
    )
    return terminal.paragraphs(
        terminal.bold(headline),
        terminal.table([heading, *map(_share, result.shares)], "<>>>>"),
        _wrapped([basis, *result.notes]),
        text.warnings(result.warnings),
    )


def _estimate_headline(result: Estimate) -> str:
    answer = " ".join(
        [*map(profile_report.sentence, profile_report.leading(result)), _answer(result)]
    )
    return f"Emulated: {answer}" if result.emulated else answer


def _answer(result: Estimate) -> str:
    if not result.mitigations:
        return "The machine reports no active mitigation."
    if result.cost is None or not result.cost_interval:
        return f"It is unknown what the mitigations cost {result.subject} in all."
    return (
        f"The mitigations cost {result.subject} {figures.amount(result.cost, False)} extra "
        f"{_time_word(result)} {figures.interval(result.cost_interval)}."
        + (" Some costs are unknown, so the whole may be higher." if result.lower_bound else "")
    )


def _mitigations(rows: Sequence[MitigationCost], has_sweep: bool) -> list[str]:
    heading = terminal.heading("Mitigation", "extra time", "", "evidence")
    table: list[Sequence[Cell | str]] = []
    for row in rows:
        if row.cost is None or not row.cost_interval:
            reason = "only a reboot can tell" if has_sweep and not row.slows_only else figure(row)
            table.append([row.name, "", "", reason])
            continue
        kinds: dict[str, list[str]] = {}
        for piece in row.pieces:
            if piece.evidence != "opt-in" or len(row.pieces) == 1:
                kinds.setdefault(piece.evidence, []).append(piece.name)
        evidence = "; ".join(f"{kind}: {', '.join(names)}" for kind, names in kinds.items())
        cost = f"{'at least ' if row.lower_bound else ''}{figures.percent(row.cost)}"
        exact = row.cost_interval == (0, 0)
        table.append(
            [row.name, cost, "" if exact else figures.interval(row.cost_interval), evidence]
        )
    if asked := [(row.name, row.if_enabled) for row in rows if row.if_enabled]:
        table += [[], terminal.heading("If it opted in", "", "", "")]
        table += [
            [
                name,
                figures.percent(piece.cost),
                figures.interval(piece.cost_interval),
                f"paired: {piece.name}=on",
            ]
            for name, piece in asked
        ]
    return terminal.table([heading, *table], "<><<", flexible=3) if rows else []


def _row_notes(rows: Sequence[MitigationCost]) -> Iterator[str]:
    groups = dict.fromkeys(tuple(sorted((row.name, *row.shared_with))) for row in rows)
    for names in groups:
        if len(names) > 1:
            yield f"{listed(names)} share one cost, which is paid once."
    yield from (f"{row.name}: {row.note}" for row in rows if row.note)


def _events(usage: Usage) -> Iterator[str]:
    if usage.counted_by == "known":
        yield "Most programs call the kernel less often. Try yours: patchcost estimate -- CMD"
        return
    events = usage.events
    yield (
        f"In {units.format_quantity(usage.time_ns, 'ns')} it makes "
        f"{'' if usage.complete else 'at least '}{events.calls:,.0f} system calls, "
        f"{events.switches:,.0f} context switches and {events.faults:,.0f} page faults."
    )


def _share(share: Share) -> list[str]:
    if share.event in _TIMES:
        count, price = units.format_quantity(share.count, "ns"), figures.percent(share.price_ns)
    else:
        count = f"{share.count:,.0f}"
        price = ("+" if share.price_ns > 0 else "") + units.format_quantity(share.price_ns, "ns")
    if not share.price_ns:
        return [_EVENTS[share.event], count, "", "", ""]
    part = "" if share.share is None else f"{round(share.share * 100)}%"
    return [_EVENTS[share.event], count, price, figures.percent(share.cost), part]


def _basis_of_time(result: Prediction) -> str:
    return "CPU time" if result.server_only or result.usage.is_parallel else "time"


def _time_word(result: Estimate | Prediction) -> str:
    """Names the time that costs are a share of. A server alone has no elapsed time."""
    return "CPU time" if result.server_only else "time"


def _wrapped(notes: Sequence[str], hanging: str | None = None) -> list[str]:
    return [line for note in notes for line in terminal.wrap(note, hanging=hanging)]
