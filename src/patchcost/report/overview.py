"""What a report opens with, for the person who decides: when, what changed, the cost and why."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from patchcost.analysis import services, wording
from patchcost.analysis.gate import main_rows
from patchcost.mitigations import cheaper, exposures
from patchcost.mitigations.table import KNOWN
from patchcost.model import facts, terms
from patchcost.model.comparison import COMMAND, CpuCost, CpuPart, Period, Row, Stage
from patchcost.model.cpu_time import OTHER_CALLS, KernelPart, is_kernel
from patchcost.model.run import describe
from patchcost.model.words import listed
from patchcost.report import figures, remarks, tables
from patchcost.report.tables import Line, Table

Block: TypeAlias = str | Table

_MOST_PROGRAMS = 8
_MOST_CALLS = 3
# Shares scatter by a point or two between runs of the same work.
_NOTABLE_GROWTH = 0.1
# The time of these parts is paid once for each system call.
_PAID_BY_CALL = (KernelPart.ENTRY, KernelPart.FILTERS)
_HOW_SURE = "The true change is very likely (95%) to lie in the range in brackets."
_UNSURE = " Inconclusive means that a cost is neither shown nor ruled out."
_NOT_WAITING = (
    "This is more work for the CPU, not more waiting: with CPU to spare, users may notice less. "
    "The true cost can be higher, since shares of CPU time show only a part of it."
)


class Topic(NamedTuple):
    """A heading with its paragraphs and tables."""

    name: str
    title: str
    blocks: list[Block]


def topics(stage: Stage, tolerance: float) -> dict[str, Topic]:
    """The topics that have something to say, in their order and by name."""
    every = (
        Topic("changes", "What changed", list(_changes(stage))),
        Topic("services", "What it cost", list(_services(stage, tolerance))),
        Topic("cpu", "Where the extra time went", list(_cpu(stage))),
        Topic("advice", "What can be done with no loss of protection", list(_advice(stage))),
    )
    return {topic.name: topic for topic in every if topic.blocks}


def when_and_where(stage: Stage) -> str:
    """It is empty for imported results, whose dates are not known."""
    if not stage.periods:
        return ""
    names = facts.values_of(stage.environment, facts.HOST)
    where = f" on {listed(names, 3)}" if names else ""
    before, after = map(_period, stage.periods)
    return f"Measured{where}: {stage.against} {before}, {stage.label} {after}."


def _period(period: Period) -> str:
    first, last = period.first.astimezone(), period.last.astimezone()
    if first.date() == last.date():
        return f"{first:%Y-%m-%d %H:%M}"
    return f"{first:%Y-%m-%d} to {last:%Y-%m-%d}"


def _changes(stage: Stage) -> Iterator[Block]:
    programs: dict[facts.Change, list[str]] = {}
    for cost in stage.cpu:
        for change in cost.changes:
            if change not in stage.changes:
                programs.setdefault(change, []).append(program_name(cost))
    of_programs = [
        facts.Change(f"{change.fact} of {listed(names, 3)}", change.before, change.after)
        for change, names in programs.items()
    ]
    if stage.changes or of_programs:
        yield tables.changes(stage, (*stage.changes, *of_programs))
    if not stage.periods:
        return
    moved = exposures.moved(stage.changes)
    for outcome, opening in (
        ("closed", "Now mitigated"),
        ("partly closed", "Now partly mitigated"),
        ("opened", "Less protected than before"),
    ):
        if flaws := [flaw for flaw in moved if flaw.outcome == outcome]:
            named = (f"{KNOWN[flaw.name].title} ({', '.join(flaw.cves)})" for flaw in flaws)
            yield f"{opening}: {listed(named, len(flaws))}."
    reports_flaws = any(fact.startswith(facts.VULNERABILITY) for fact in stage.environment)
    is_same = not any(change.fact.startswith(facts.VULNERABILITY) for change in stage.changes)
    if stage.services and reports_flaws and is_same:
        yield "The system reports no new mitigation for any CVE of the CPU."


def service_rows(stage: Stage) -> list[Row]:
    """Every row that the table of services stands for."""
    return [
        row for rows in services.rows_by_name(stage.services, stage.rows).values() for row in rows
    ]


def _services(stage: Stage, tolerance: float) -> Iterator[Block]:
    lines, shown = [], []
    for rows in services.rows_by_name(stage.services, stage.rows).values():
        timed = [row for row in main_rows(rows) if row.method != "shares"]
        # CPU time has the table below, unless it is all that is known or the only cost found.
        leading = wording.deciding(rows)
        chosen = timed + ([leading] if leading and leading not in timed else [])
        for row in chosen:
            name = row.test if len(timed) < 2 else describe(row.test, row.parameters)
            what = terms.quantity(row)
            if row.method == "shares":
                what = "CPU time, at least" if row.spent else "CPU time"
            lines.append(tables.result(f"{name} {what}", row, tolerance))
        tails = [row for row in rows if row.detail and terms.is_percentile(row)]
        # Of the percentiles that are slower, the highest is shown.
        if tails := [row for row in tails if row.verdict == "slower"]:
            chosen.append(worst := max(tails, key=terms.quantity))
            line = tables.result(terms.quantity(worst), worst, tolerance)
            lines.append(line._replace(is_indented=True))
        shown += chosen
    if not lines:
        return
    titles = {"name": "Service", "before": stage.against, "after": stage.label}
    table = tables.of_lines("results", titles | {"change": "change", "verdict": "verdict"}, lines)
    if any(figures.own_change(row)[1] for row in shown):
        is_unsure = any(row.verdict == "inconclusive" for row in shown)
        yield _HOW_SURE + (_UNSURE if is_unsure else "")
    yield table._replace(footnotes=remarks.footnotes(shown, stage.rows, tolerance))


def program_name(cost: CpuCost) -> str:
    return cost.program if cost.test == COMMAND else describe(cost.test, cost.parameters)


def costly(stage: Stage) -> list[CpuCost]:
    """The programs that clearly need more CPU time, with the worst first."""
    found = sorted((cost for cost in stage.cpu if cost.cost), key=lambda cost: -(cost.cost or 0))
    return found[:_MOST_PROGRAMS]


def _cpu(stage: Stage) -> Iterator[Block]:
    lines = []
    for cost in costly(stage):
        first, *more = _grown(cost)
        lines.append(
            _part_line(first, program_name(cost), wording.least_cpu(cost))._replace(direction=1)
        )
        lines += map(_part_line, more)
    is_bounded = bool(lines)
    lines += _unbounded(stage)
    if lines:
        titles = {"name": "", "need": "more CPU for the same load", "part": "what grew"}
        yield tables.of_lines("parts", titles | {"share": "its share"}, lines)
    if is_bounded:
        yield _NOT_WAITING


def _unbounded(stage: Stage) -> Iterator[Line]:
    """A slower service whose shares give no figure may still have one part that grew by much."""
    groups = services.rows_by_name(stage.services, stage.rows)
    for cost in stage.cpu:
        rows = groups.get(cost.test, ())
        if not cost.cost and any(row.verdict == "slower" and not row.detail for row in rows):
            part = max(cost.parts, key=lambda part: part.after - part.before)
            if part.after - part.before >= _NOTABLE_GROWTH:
                yield _part_line(part, program_name(cost), "cannot be told")


def _part_line(part: CpuPart, name: str = "", need: str = "") -> Line:
    shares = " -> ".join(figures.share(share, 1) for share in (part.before, part.after))
    return Line({"name": name, "need": need, "part": part.title, "share": shares})


def _grown(cost: CpuCost) -> list[CpuPart]:
    """The parts that hold the cost. A profile may place it no closer than in the whole kernel."""
    if named := [part for part in cost.parts if part.part in cost.spent]:
        return named
    kernel = [part for part in cost.parts if is_kernel(part.part)]
    before, after = sum(part.before for part in kernel), sum(part.after for part in kernel)
    return [CpuPart(KernelPart.WHOLE, "the kernel", before, after)]


def _advice(stage: Stage) -> Iterator[Block]:
    paying = [
        cost
        for cost in costly(stage)
        if cost.calls and any(part in _PAID_BY_CALL for part in cost.spent)
    ]
    if paying:
        yield (
            "The cost is paid on each system call, so making fewer calls for the same work lowers "
            "it: batch or pipeline requests, keep connections open, and buffer logs. The calls "
            "made most:"
        )
        lines = [Line({"name": program_name(cost), "calls": _calls(cost)}) for cost in paying]
        yield tables.of_lines("calls", {"name": "", "calls": ""}, lines)
    if any(row.verdict == "slower" and not row.detail for row in stage.rows):
        yield from cheaper.advice(stage.changes, stage.environment)


def _calls(cost: CpuCost) -> str:
    named = [(name, share) for name, share in cost.calls.items() if name != OTHER_CALLS]
    return ", ".join(f"{name} {share:.0%}" for name, share in named[:_MOST_CALLS])
