"""A comparison's tables, built once. The writers of text, Markdown and HTML only lay them out."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from patchcost.model import facts, units
from patchcost.model.comparison import INDEX, Average, Gap, GapRow, Row, Stage, stage_name
from patchcost.report import figures, hosts, remarks

# The columns that hold figures, which are aligned to the right.
NUMBERS = frozenset({"before", "after", "speed", "change", "p"})
# The columns that take the colour of their line's verdict.
TONED = frozenset({"speed", "change", "verdict"})

OF_LOAD_TOOLS = "The load tools' own time and memory"


class Line(NamedTuple):
    """Its cells go by the names of the columns. A line with only a name heads those below it."""

    cells: dict[str, str]
    # 1 is slower and -1 faster, as in `figures.direction`.
    direction: int = 0
    # What follows the change: its interval, and the mark of a footnote.
    ends: str = ""
    # A unit that is too long to follow each value.
    unit: str = ""
    is_total: bool = False
    is_indented: bool = False
    is_detail: bool = False


class Section(NamedTuple):
    # The title of each column, by its name.
    titles: dict[str, str]
    lines: list[Line]


class Table(NamedTuple):
    # results, averages, changes, hosts, parts or calls. Each kind has its own layout on a phone.
    kind: str
    sections: list[Section]
    footnotes: Sequence[str] = ()


def heading(stage: Stage) -> str:
    return f"{stage_name(stage)} against {stage.against}"


def judged(row: Row | Average, cells: dict[str, str]) -> Line:
    change, ends = figures.own_change(row)
    return Line(cells | {"change": change}, figures.direction(row), ends)


def result(name: str, row: Row, tolerance: float) -> Line:
    before, after = (figures.value(row, amount) for amount in row.values)
    cells = {"name": name, "before": before, "after": after, "speed": figures.speed(row)}
    verdict = figures.verdict(row) + remarks.verdict_mark(row, tolerance)
    line = judged(row, cells | {"p": _probability(row.q), "verdict": verdict})
    return line._replace(
        ends=line.ends + remarks.change_mark(row),
        unit=figures.long_unit(row),
        is_total=row.test == INDEX,
    )


def results(stage: Stage, rows: Sequence[Row], tolerance: float) -> Table:
    sections = []
    for section in figures.sections(rows):
        titles = {"name": section.title, "before": stage.against, "after": stage.label}
        titles |= {"speed": "speed", "change": "change"}
        has_p = any(row.cost_interval for row in section.rows)
        titles |= {"p": "corrected p" if has_p else "", "verdict": "verdict"}
        lines = [
            result(name, row, tolerance)._replace(
                is_indented=is_indented, is_detail=is_indented and row.detail
            )
            if row
            else Line({"name": name})
            for name, row, is_indented in figures.outline(section)
        ]
        sections.append(Section(titles, lines))
    sections = _without_empty_columns(sections)
    return Table("results", sections, remarks.footnotes(rows, stage.rows, tolerance))


def averages(stage: Stage) -> Table:
    titles = {"name": "Geometric mean", "speed": "speed", "change": "extra time", "tests": "tests"}
    lines = [
        judged(
            average,
            {
                "name": figures.KIND_TITLES[average.kind],
                "speed": figures.speed(average),
                "tests": figures.counted(average),
            },
        )
        for average in figures.averages(stage)
    ]
    return of_lines("averages", titles, lines)


def changes(stage: Stage, changed: Iterable[facts.Change]) -> Table:
    lines = []
    for change in changed:
        before, after = figures.changed(change)
        cells = {"name": facts.short_name(change.fact), "old": before, "new": after}
        lines.append(Line(cells | {"difference": figures.difference(change)}))
    return of_lines("changes", {"name": "", "old": stage.against, "new": stage.label}, lines)


def gap(moved: Gap) -> Table:
    titles = {"before": "before", "after": "after", "change": "the gap moved", "verdict": "verdict"}
    sections = [
        Section(
            {"name": section.title} | titles,
            [_gap_line(figures.name(row, section.shared), row) for row in section.rows],
        )
        for section in figures.sections(moved.rows)
    ]
    return Table("results", sections)


def _gap_line(name: str, row: GapRow) -> Line:
    cells = {"name": name, "before": figures.share(row.before), "after": figures.share(row.after)}
    cells["change"] = figures.change(row.shift, row.shift_interval)
    cells["verdict"] = figures.verdict(row)
    ends = figures.between(row.shift_interval)
    return Line(cells, figures.direction(row), ends, is_total=row.test == INDEX)


def by_host(ranked: Sequence[hosts.Line]) -> Table:
    quantity = hosts.quantity(ranked)
    lines = []
    for host in ranked:
        cells = {"name": host.name, "patch": host.patch, "change": "", "verdict": host.verdict}
        line = judged(host.row, cells) if host.row else Line(cells)
        if host.row and not quantity:
            line = line._replace(ends=f"{line.ends} {hosts.subject(host.row)}".lstrip())
        lines.append(line)
    titles = {"name": "host", "patch": "patch", "change": quantity or "change"}
    return of_lines("hosts", titles | {"verdict": "verdict"}, lines)


def of_lines(kind: str, titles: dict[str, str], lines: list[Line]) -> Table:
    return Table(kind, _without_empty_columns([Section(titles, lines)]) if lines else [])


def _without_empty_columns(sections: list[Section]) -> list[Section]:
    cells = (cell for section in sections for line in section.lines for cell in line.cells.items())
    empty = {"before", "after", "speed"} - {name for name, text in cells if text}
    return [
        Section({name: title for name, title in titles.items() if name not in empty}, lines)
        for titles, lines in sections
    ]


def _probability(q: float | None) -> str:
    if q is None:
        return ""
    return "<0.001" if q < 0.001 else units.format_number(q, 2)
