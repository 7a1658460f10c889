"""A comparison as text: the answer first, then the evidence, then the answer again."""

from collections.abc import Sequence

from patchcost.model import facts
from patchcost.model.comparison import (
    INDEX,
    Average,
    Comparison,
    Gap,
    GapRow,
    Row,
    Stage,
    row_name,
    stage_name,
)
from patchcost.report import figures, grid, hosts, storage, terminal
from patchcost.report.terminal import Cell

_MOST_LABEL_WIDTH = 9
# A longer table is more than two screens, and opens with a digest.
_LONG_TABLE = 80
_MOST_IN_DIGEST = 5
_MOST_TITLE_WIDTH = 18
_MOST_COLUMNS = 6
_MARKS = {"no_change": " =", "inconclusive": " ?", "untested": " ~"}


def render(comparison: Comparison, verbose: bool = False, with_errors: bool = False) -> str:
    """Only with `verbose` does a comparison by host show each host's tables, and the gaps."""
    stages = comparison.stages
    gate = terminal.bold(figures.gate(comparison.gate)) if comparison.gate else []
    answer = headlines(comparison)
    blocks: list[list[str]] = []
    if hosts.is_by_host(comparison):
        ranked = hosts.lines(comparison)
        answer, headings = terminal.bold(hosts.answer(ranked)), answer
        blocks.append(_hosts(ranked))
        if not verbose:
            blocks.append(warnings(hosts.warnings(comparison)))
            blocks.append(["To see each host's tests, and the gaps between hosts, add -v."])
            return terminal.answered(answer, *blocks, last=gate)
        blocks.append(headings)
    if len(stages) > 1:
        blocks += _side_by_side(comparison)
    for gap in comparison.gaps:
        blocks += _gap(gap)
    warned: set[tuple[str | None, str]] = set()
    for stage in stages:
        # A warning about one side comes with each stage that has that side. Once is enough.
        new = [text for text in stage.warnings if (stage.host, text) not in warned]
        warned |= {(stage.host, doubt.text) for doubt in stage.doubts if doubt.side}
        if len(stages) > 1:
            blocks.append(terminal.bold(f"== {stage_name(stage)} against {stage.against} =="))
        rows, hidden = storage.without_details(stage.rows)
        blocks += [
            _changes(stage.changes),
            _averages(stage),
            _digest(rows),
            _rows(stage, rows),
            _error_terms(rows) if with_errors else [],
            _notes([*stage.notes, *hidden]),
            warnings(new),
        ]
    blocks.append(warnings(comparison.warnings))
    return terminal.answered(answer, *blocks, last=gate)


def headlines(comparison: Comparison) -> list[str]:
    answers: list[Stage | Gap] = [*comparison.stages, *comparison.gaps]
    return [line for answer in answers for line in terminal.bold(answer.headline)]


def warnings(texts: Sequence[str]) -> list[str]:
    return [
        terminal.styled(Cell(line, terminal.DOUBTFUL))
        for text in texts
        # The indented lines that follow are the end of a program's log.
        for number, part in enumerate(f"Warning: {text}".split("\n  "))
        for line in terminal.wrap(part, indent="    " if number else "", hanging="  ")
    ]


def _hosts(ranked: Sequence[hosts.Line]) -> list[str]:
    quantity = hosts.quantity(ranked)
    rows: list[Sequence[Cell | str]] = [terminal.heading("host", "patch", quantity or "change", "")]
    for line in ranked:
        texts = hosts.figure(line, named=not quantity), line.verdict
        rows.append([line.name, line.patch, *(_coloured(line.row, *texts) if line.row else texts)])
    return terminal.table(rows, "<<<<", flexible=1)


def _notes(notes: Sequence[str]) -> list[str]:
    return [line for note in notes for line in terminal.wrap(note)]


def _coloured(row: Row | GapRow | Average, *texts: str) -> list[Cell]:
    bold = not isinstance(row, Average) and row.test == INDEX
    return [Cell(text, terminal.BY_DIRECTION[figures.direction(row)], bold) for text in texts]


def _cost(row: Row | Average) -> str:
    return "{:>6} {}".format(*figures.own_change(row)).rstrip()


def judgement(row: Row) -> list[Cell]:
    return _coloured(row, _cost(row), figures.verdict(row))


def _changes(changes: Sequence[facts.Change]) -> list[str]:
    if not changes:
        return []
    rows = [[f"  {facts.short_name(changed.fact)}", change(changed)] for changed in changes]
    return [*terminal.bold("What changed"), *terminal.table(rows, "<<", flexible=1)]


def change(changed: facts.Change) -> str:
    parameters = zip(("removed", "added"), figures.changed_parameters(changed), strict=True)
    parts = [f"{verb} {' '.join(words)}" for verb, words in parameters if words]
    return "; ".join(parts) or " -> ".join(figures.changed(changed))


def _averages(stage: Stage) -> list[str]:
    rows: list[Sequence[Cell | str]] = []
    for average in figures.averages(stage):
        costs = _coloured(average, figures.speed(average), _cost(average))
        rows.append([figures.KIND_TITLES[average.kind], *costs, figures.counted(average)])
    heading = terminal.heading("Geometric mean", "speed", "extra time", "")
    return terminal.named_table([heading, *rows], "<><<") if rows else []


def _digest(shown: Sequence[Row]) -> list[str]:
    if len(shown) <= _LONG_TABLE:
        return []
    tally = figures.tally(shown)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in tally.items())
    slower = [row for row in shown if figures.direction(row) > 0 and not row.detail]
    worst = sorted(slower, key=lambda row: -(row.cost or 0))[:_MOST_IN_DIGEST]
    rows = [
        [*_coloured(row, _cost(row)), Cell(figures.name_with_quantity(row, row_name(row)))]
        for row in worst
    ]
    opening = f"Of {sum(tally.values())} results: {counts}." + " The largest costs:" * bool(rows)
    return [*terminal.wrap(opening), *terminal.table(rows, "<<", flexible=1)]


def _rows(stage: Stage, shown: Sequence[Row]) -> list[str]:
    fitting = max(map(terminal.width, (stage.against, stage.label))) <= _MOST_LABEL_WIDTH
    titles = (stage.against, stage.label) if fitting else ("before", "after")
    # Where no row is tested, a note says so once, and the names get the room.
    untested = all(row.verdict == "untested" for row in shown)
    whole = [0, 1, 2, 3, 4] if untested else [0, 1, 2, 3, 4, 5]
    # Speed and change follow from each other, so one gives way if that keeps rows to one line.
    compact = [0, 1, 2, 3] if untested else [0, 1, 2, 4, 5]
    sections = figures.sections(shown)

    def table(
        members: Sequence[figures.Section[Row]], columns: list[int], unit_once: bool = False
    ) -> list[str]:
        rows: list[Sequence[Cell | str]] = []
        for section in members:
            rows += [[], terminal.heading(section.title, *titles, "speed", "change", "")]
            rows += (_entry(entry, unit_once) for entry in figures.outline(section))
        cells = [[row[column] for column in columns if column < len(row)] for row in rows[1:]]
        return terminal.named_table(cells, "".join("<>>><<"[column] for column in columns))

    def apart(columns: list[int]) -> list[str]:
        """Gives each section its own widths, so that a wide figure wraps only its section."""
        tables = (
            min(table([section], columns), table([section], columns, unit_once=True), key=len)
            for section in sections
        )
        return [line for lines in tables for line in ("", *lines)][1:]

    # The shortest layout wins, and the earlier one wins a tie.
    layouts = (table(sections, whole), table(sections, compact), apart(whole), apart(compact))
    return min(layouts, key=len)


def _error_terms(rows: Sequence[Row]) -> list[str]:
    lines = []
    for row in rows:
        if row.log_error is not None and not row.detail:
            largest_first = sorted(row.error_terms.items(), key=lambda term: -term[1])
            terms = ", ".join(f"{name} {error:.1%}" for name, error in largest_first) or "none"
            method = row.method.replace("_", " ")
            line = f"{row_name(row)} ({method}): {row.log_error:.1%} from {terms}."
            lines += terminal.wrap(line, indent="  ", hanging="    ")
    return [*terminal.bold("Methods and standard errors"), *lines] if lines else []


def _entry(entry: figures.Entry, unit_once: bool) -> list[Cell]:
    name, row = "  " * entry.indented + entry.name, entry.row
    if not row:
        return [Cell(name)]
    unit = figures.long_unit(row)
    before, after = (figures.value(row, amount) for amount in (row.before, row.after))
    if unit_once and unit and terminal.width(unit) <= figures.MOST_UNIT_LENGTH:
        after, unit = f"{after} {unit}", ""
    elif unit_once and before.partition(" ")[2] == after.partition(" ")[2]:
        before = before.partition(" ")[0]
    texts = (f"{name} ({unit})" if unit else name, before, after)
    cells = [Cell(text, bold=row.test == INDEX) for text in texts]
    return cells + _coloured(row, figures.speed(row), _cost(row), figures.verdict(row))


def _side_by_side(comparison: Comparison) -> list[list[str]]:
    stages, titles = comparison.stages, grid.titles(comparison.stages)
    blocks = [terminal.bold(f"Change against {grid.reference(comparison)}")]
    widest = max(map(terminal.width, titles))
    if widest > _MOST_TITLE_WIDTH or min(len(titles), _MOST_COLUMNS) * (widest + 4) > 60:
        blocks[0] += _notes([f"[{number}] {title}" for number, title in enumerate(titles, 1)])
        titles = [f"[{number}]" for number, _ in enumerate(titles, 1)]
    # Where every row is untested, a mark on each would say nothing.
    marks = _MARKS if any(r.verdict != "untested" for s in stages for r in s.rows) else {}
    bands, used = grid.bands(stages), set()
    costs = (figures.own_change(row)[0] for stage in stages for row in stage.rows if not row.detail)
    room = max(map(terminal.width, (*titles, *costs)))

    def aligned(text: str) -> str:
        """Aligns a figure to the right of its column, before the mark of its verdict."""
        return " " * (room - terminal.width(text)) + text

    for start in range(0, len(stages), _MOST_COLUMNS):
        chosen = slice(start, start + _MOST_COLUMNS)
        rows: list[Sequence[Cell | str]] = []
        for band in bands:
            rows += [[], terminal.heading(band.heading, *map(aligned, titles[chosen]))]
            for line in band.lines:
                cells = [Cell(line.name_with_quantity, bold=line.is_index)]
                for row in line.cells[0][chosen]:
                    used.add(mark := marks.get(row.verdict, "") if row else "")
                    cells += (
                        _coloured(row, aligned(figures.own_change(row)[0]) + mark)
                        if row
                        else [Cell("")]
                    )
                rows.append(cells)
        blocks.append(terminal.named_table(rows[1:], "<" * (1 + len(titles[chosen]))))
    key = "  ".join(
        f"{mark} {name.replace('_', ' ')}" for name, mark in marks.items() if mark in used
    )
    return [*blocks, terminal.wrap(key.strip())]


def _gap(gap: Gap) -> list[list[str]]:
    rows: list[Sequence[Cell | str]] = []
    for section in figures.sections(gap.rows):
        rows += [[], terminal.heading(section.title, "before", "after", "the gap moved", "")]
        for row in section.rows:
            texts = figures.gap_shares(row, section.shared)
            cells = [Cell(text, bold=row.test == INDEX) for text in texts]
            rows.append(cells + _coloured(row, figures.shift(row), figures.verdict(row)))
    title = figures.gap_title(gap)
    return [terminal.bold(title), terminal.named_table(rows[1:], "<>><<"), _notes(gap.notes)]
