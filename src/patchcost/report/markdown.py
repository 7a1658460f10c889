"""A comparison as Markdown, with GitHub's tables."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from patchcost.model.comparison import Comparison, Row, Stage
from patchcost.report import figures, grid, hosts, method, overview, tables, terminal

# An underscore within a word is no emphasis. `://` and `www.` would start a bare link.
_MARKUP = re.compile(
    r"[\\`*\[\]|~$#@{]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", flags=re.IGNORECASE
)
_LIST_MARKER = re.compile(r"^(\d*)((?<=\d)[.)](?= |$)|(?<!\d)[-+])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def render(comparison: Comparison) -> str:
    stages = comparison.stages
    blocks = []
    if hosts.is_by_host(comparison):
        ranked = hosts.lines(comparison)
        blocks += [f"**{escaped(hosts.answer(ranked))}**", *_written(tables.by_host(ranked))]
    if hosts.is_crowded(comparison):
        blocks += [*_warnings(hosts.warnings(comparison)), "## The worst hosts in detail"]
        comparison = replace(hosts.of_worst(comparison), warnings=())
        stages = comparison.stages
    blocks += [f"**{escaped(stage.headline)}**" for stage in stages]
    blocks += [f"**{escaped(gap.headline)}**" for gap in comparison.gaps]
    if comparison.gate:
        blocks.append(escaped(figures.gate(comparison.gate)))
    blocks += _warnings(comparison.warnings)
    if len(stages) > 1:
        blocks += _side_by_side(comparison)
    for gap in comparison.gaps:
        blocks += [f"## {escaped(figures.gap_title(gap))}", *_written(tables.gap(gap))]
        blocks += _notes(gap.notes)
    for stage in stages:
        blocks += _stage(stage, comparison.tolerance)
    terms = (f"- **{term}.** {meaning}" for term, meaning in method.terms(comparison))
    return "\n\n".join([*blocks, "## Method", "\n".join(terms)])


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", terminal.plain(text).strip()).translate(_ENTITIES)


def _table(align: str, titles: Sequence[str], rows: Sequence[tuple[bool, Sequence[str]]]) -> str:
    """Each row says whether it is bold. The columns are padded, to be read as text too."""
    lines = [list(map(escaped, titles))] + [
        [f"**{text}**" if bold and text else text for text in map(escaped, cells)]
        for bold, cells in rows
    ]
    widths = [max(3, *map(terminal.width, column)) for column in zip(*lines, strict=True)]
    rules = ["-" * (w - 1) + (":" if a == ">" else "-") for a, w in zip(align, widths, strict=True)]
    lines.insert(1, rules)

    def padded(cell: str, side: str, room: int) -> str:
        padding = " " * (room - terminal.width(cell))
        return cell + padding if side == "<" else padding + cell

    return "\n".join(f"| {' | '.join(map(padded, line, align, widths))} |" for line in lines)


def _written(table: tables.Table) -> Iterator[str]:
    for section in table.sections:
        columns = [name for name in section.titles if name != "p"]
        align = "".join(">" if name in tables.NUMBERS else "<" for name in columns)
        rows = [(line.is_total, _cells(line, columns)) for line in section.lines]
        yield _table(align, [section.titles[name] for name in columns], rows)
    yield from map(_paragraph, table.footnotes)


def _cells(line: tables.Line, columns: Sequence[str]) -> list[str]:
    texts = dict(line.cells)
    if line.is_indented:  # Markdown would drop spaces.
        texts["name"] = f"· {texts['name']}"
    if line.unit:
        texts["name"] += f" ({line.unit})"
    texts["change"] = f"{texts.get('change', '')} {line.ends}"
    return [texts.get(name, "") for name in columns]


def _paragraph(text: str) -> str:
    return _LIST_MARKER.sub(r"\1\\\2", escaped(text))


def _cost(row: Row) -> str:
    return " ".join(figures.own_change(row))


def _notes(notes: Sequence[str]) -> list[str]:
    items = [f"- {_paragraph(note)}" for note in notes]
    return ["\n".join(items)] if items else []


def _warnings(warnings: Sequence[str]) -> list[str]:
    return [f"> **Warning:** {escaped(warning)}" for warning in warnings]


def _side_by_side(comparison: Comparison) -> Iterator[str]:
    def cell(row: Row | None) -> str:
        if not row or row.cost is None:
            return ""
        return _cost(row) + (f" {figures.verdict(row)}" if row.cost_interval else "")

    yield f"## Change against {escaped(grid.reference(comparison))}"
    titles = grid.titles(comparison.stages)
    for band in grid.bands(comparison.stages):
        rows = [
            (line.is_index, [line.name_with_quantity, *map(cell, line.cells[0])])
            for line in band.lines
        ]
        yield _table("<" + ">" * len(titles), [band.heading, *titles], rows)


def _stage(stage: Stage, tolerance: float) -> Iterator[str]:
    yield f"## {escaped(tables.heading(stage))}"
    if when := overview.when_and_where(stage):
        yield _paragraph(when)
    topics = overview.topics(stage, tolerance)
    for topic in topics.values():
        yield f"### {topic.title}"
        for block in topic.blocks:
            yield from [_paragraph(block)] if isinstance(block, str) else _written(block)
    yield from _warnings(stage.warnings)
    if topics:
        yield "### All results"
    yield from _written(tables.averages(stage))
    rows = [row for row in stage.rows if not row.of_load_tool]
    yield from _written(tables.results(stage, rows, tolerance))
    yield from _notes(stage.notes)
    if of_tools := [row for row in stage.rows if row.of_load_tool]:
        yield f"### {tables.OF_LOAD_TOOLS}"
        yield from _written(tables.results(stage, of_tools, tolerance))
    if machine := method.machine(stage):
        yield _table("<<", ["On both sides", ""], [(False, fact) for fact in machine])
