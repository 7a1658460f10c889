"""A comparison as text: the answer first, then the evidence, then the answer again."""

from collections.abc import Sequence

from patchcost.analysis import notes
from patchcost.model import facts
from patchcost.model.comparison import INDEX, Average, Comparison, Gap, Row, Stage, row_name
from patchcost.report import figures, grid, hosts, overview, remarks, storage, tables, terminal
from patchcost.report.terminal import Cell
from patchcost.report.text_tables import written

# A longer table is more than two screens, and opens with a digest.
_LONG_TABLE = 80
_MOST_IN_DIGEST = 5
_MOST_TITLE_WIDTH = 18
_MOST_COLUMNS = 6
_MARKS = {"no_change": " =", "inconclusive": " ?", "untested": " ~"}


def render(comparison: Comparison, verbose: bool = False, with_errors: bool = False) -> str:
    """`verbose` adds each host's tables, the gaps, and every figure of services and load tools."""
    stages = comparison.stages
    gate = terminal.bold(figures.gate(comparison.gate)) if comparison.gate else []
    answer = headlines(comparison)
    blocks: list[list[str]] = []
    if hosts.is_by_host(comparison):
        ranked = hosts.lines(comparison)
        answer, headings = terminal.bold(hosts.answer(ranked)), answer
        blocks.append(written(tables.by_host(ranked)))
        if not verbose:
            blocks.append(warnings(hosts.warnings(comparison)))
            blocks.append(["To see each host's tests, and the gaps between hosts, add -v."])
            return terminal.answered(answer, *blocks, last=gate)
        blocks.append(headings)
    if len(stages) > 1:
        blocks += _side_by_side(comparison)
    for gap in comparison.gaps:
        blocks += [
            terminal.bold(figures.gap_title(gap)),
            written(tables.gap(gap)),
            _notes(gap.notes),
        ]
    warned: set[tuple[str | None, str]] = set()
    for stage in stages:
        # A warning about one side comes with each stage that has that side. Once is enough.
        new = [text for text in stage.warnings if (stage.host, text) not in warned]
        warned |= {(stage.host, doubt.text) for doubt in stage.doubts if doubt.side}
        if len(stages) > 1:
            blocks.append(terminal.bold(f"== {tables.heading(stage)} =="))
        blocks += [*_stage(stage, comparison.tolerance, verbose, with_errors), warnings(new)]
    blocks.append(warnings(comparison.warnings))
    return terminal.answered(answer, *blocks, last=gate)


def _stage(stage: Stage, tolerance: float, verbose: bool, with_errors: bool) -> list[list[str]]:
    topics = overview.topics(stage, tolerance)
    rows, hidden = storage.without_details(stage.rows)
    remarked = list(stage.notes)
    if len(stage.services) < 2:  # The table of results is then just as short.
        topics.pop("services", None)
    elif not verbose:
        summarised = overview.service_rows(stage)
        rows = [row for row in rows if row not in summarised]
        of_method = [] if rows else notes.of_method(stage.rows, stage.runs)
        remarked = [note for note in remarked if note not in of_method]
        remarked.append("For every figure and the method, add -v or -o page.html to compare.")
    if not verbose:
        rows = [row for row in rows if not row.of_load_tool]
    results = [
        written(tables.averages(stage)) if rows else [],
        _digest(rows),
        written(tables.results(stage, rows, tolerance)),
    ]
    blocks = [terminal.wrap(overview.when_and_where(stage)), *map(_topic, topics.values())]
    # The results stand where the table of services would, unless there is one.
    position = len(blocks) if "services" in topics else 1 + ("changes" in topics)
    blocks[position:position] = results
    return [*blocks, _error_terms(rows) if with_errors else [], _notes([*remarked, *hidden])]


def _topic(topic: overview.Topic) -> list[str]:
    lines = terminal.bold(topic.title)
    for block in topic.blocks:
        lines += terminal.wrap(block) if isinstance(block, str) else written(block)
    return lines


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


def _notes(texts: Sequence[str]) -> list[str]:
    return [line for note in texts for line in terminal.wrap(note)]


def _coloured(row: Row | Average, *texts: str) -> list[Cell]:
    bold = not isinstance(row, Average) and row.test == INDEX
    return [Cell(text, terminal.BY_DIRECTION[figures.direction(row)], bold) for text in texts]


def _cost(row: Row | Average) -> str:
    return "{:>6} {}".format(*figures.own_change(row)).rstrip()


def judgement(row: Row) -> list[Cell]:
    return _coloured(row, _cost(row) + remarks.change_mark(row), figures.verdict(row))


def change(changed: facts.Change) -> str:
    return figures.difference(changed)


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
    opening = f"Of {sum(tally.values())} results: {counts}."
    if rows:
        opening += " The largest costs:"
    return [*terminal.wrap(opening), *terminal.table(rows, "<<", flexible=1)]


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
