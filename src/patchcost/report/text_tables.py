"""Lays a comparison's tables out for a terminal, in as few lines as 80 columns allow."""

from collections.abc import Sequence

from patchcost.report import figures, tables, terminal
from patchcost.report.tables import Line, Table
from patchcost.report.terminal import Cell

_MOST_LABEL_WIDTH = 9
_SIDES = ("before", "after")


def written(table: Table) -> list[str]:
    if not table.sections:
        return []
    columns = [name for name in table.sections[0].titles if name != "p"]
    lines = [line for section in table.sections for line in section.lines]
    if table.kind in ("changes", "calls"):
        column = "difference" if table.kind == "changes" else "calls"
        rows = [[f"  {line.cells['name']}", line.cells[column]] for line in lines]
        return terminal.table(rows, "<<", flexible=1)
    if table.kind in ("hosts", "parts"):
        cells: list[Sequence[Cell | str]] = [_titles(table.sections[0], columns)]
        cells += (_cells(line, columns) for line in lines)
        return terminal.table(cells, _align(columns), flexible=1 if table.kind == "hosts" else 2)
    # Where no row is tested, a note says so once, and the names get the room.
    if "p" in table.sections[0].titles and {line.cells.get("verdict") for line in lines} <= {
        "untested",
        None,
    }:
        columns = [name for name in columns if name != "verdict"]
    # Speed and change follow from each other, so one gives way if that keeps rows to one line.
    spare = "change" if "speed" in columns and "verdict" not in columns else "speed"
    choices = columns, [name for name in columns if name != spare or table.kind != "results"]
    layouts = [_together(table.sections, chosen) for chosen in choices]
    layouts += [_apart(table.sections, chosen) for chosen in choices]
    # The shortest layout wins, and the earlier one wins a tie.
    footnotes = (terminal.wrap(note, hanging="  ") for note in table.footnotes)
    return [*min(layouts, key=len), *(line for lines in footnotes for line in lines)]


def _together(
    sections: Sequence[tables.Section], columns: Sequence[str], unit_once: bool = False
) -> list[str]:
    rows: list[Sequence[Cell | str]] = []
    for section in sections:
        rows += [[], _titles(section, columns)]
        rows += (_cells(line, columns, unit_once) for line in section.lines)
    return terminal.named_table(rows[1:], _align(columns))


def _apart(sections: Sequence[tables.Section], columns: Sequence[str]) -> list[str]:
    """Gives each section its own widths, so that a wide figure wraps only its section."""
    each = (
        min(_together([section], columns), _together([section], columns, unit_once=True), key=len)
        for section in sections
    )
    return [line for lines in each for line in ("", *lines)][1:]


def _align(columns: Sequence[str]) -> str:
    """A change is followed by its interval, so `_cells` aligns it by itself."""
    return "".join(">" if name in tables.NUMBERS - {"change"} else "<" for name in columns)


def _titles(section: tables.Section, columns: Sequence[str]) -> list[Cell | str]:
    titles = section.titles | {"verdict": "", "tests": ""}
    if any(terminal.width(titles.get(side, "")) > _MOST_LABEL_WIDTH for side in _SIDES):
        titles |= {side: side for side in _SIDES}
    return terminal.heading(*(titles[name] for name in columns))


def _cells(line: Line, columns: Sequence[str], unit_once: bool = False) -> list[Cell]:
    texts, unit = dict(line.cells), line.unit
    if unit_once and "before" in texts:
        before, after = (texts[side].partition(" ") for side in _SIDES)
        if unit and terminal.width(unit) <= figures.MOST_UNIT_LENGTH:
            texts["after"], unit = f"{texts['after']} {unit}", ""
        elif before[2] == after[2]:
            texts["before"] = before[0]
    texts["name"] = ("  " if line.is_indented else "") + texts["name"]
    if unit:
        texts["name"] += f" ({unit})"
    if "change" in texts:
        texts["change"] = f"{texts['change']:>6} {line.ends}".rstrip()
    colour = terminal.BY_DIRECTION[line.direction]
    return [
        Cell(texts[name], colour if name in tables.TONED else None, line.is_total)
        for name in columns
        if name in texts
    ]
