"""Finding the tables among rows: their titles, their headers and their bodies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from patchcost.importers import stage_names
from patchcost.importers.document import Document
from patchcost.importers.result import looks_like_result, unsure
from patchcost.importers.sections import is_caption
from patchcost.importers.table import cells, headers, suites
from patchcost.importers.table.grid import Row, has_results, misfit
from patchcost.model.doubts import Doubt


@dataclass
class Block:
    header: Row
    # The lines of text above it, the nearest last.
    titles: list[str]
    rows: list[Row] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)


def split(document: Document, rows: Sequence[Row], unread: list[int]) -> Iterator[Block]:
    """Adds to `unread` the lines that look like results, and belong to no table."""
    rows = [row for row in rows if any(row.cells)]
    if all(sum(map(bool, row.cells)) == 1 for row in rows):
        yield from _list(rows)
        return
    block: Block | None = None
    titles: list[str] = []
    # The titles that hold for every part of the table, and not only for its first.
    common: list[str] = []
    for position, row in enumerate(rows):
        filled = [cell for cell in row.cells if cell]
        has_figures = any(map(cells.is_numeric if block else cells.figure, reversed(filled)))
        if _is_title(row, filled, has_figures, block):
            titles.append(" ".join(filled).strip("#*= "))
            if looks_like_result(titles[-1]):
                unread.append(row.line)
        elif not block and has_results(row):
            block, titles = Block(_made_up_header(document, row), titles, [row]), []
        elif _is_header(row, has_figures, block, bool(titles), rows[position + 1 : position + 2]):
            if block and block.rows:
                if not _is_preamble(block.header, row):
                    yield block
                unread += (
                    r.line for r in block.rows if has_results(r) and _is_preamble(block.header, row)
                )
            elif block and _is_upper_half(block.header, row):
                row, titles = _joined(block.header, row), block.titles
            elif block:
                titles = [*block.titles[-2:], " ".join(filter(None, block.header.cells)), *titles]
            block, titles = Block(_spelt_out(row), titles or ([row.sheet] if row.sheet else [])), []
            common = block.titles[-3:-1]
        elif block:
            if titles and block.rows:  # A heading within the table.
                yield block
                block = Block(block.header, [*common, *titles])
            elif titles:
                common = block.titles[-2:]
                block.titles += titles
            titles = []
            _add(document, block, row)
        elif len(filled) > 2:
            unread.append(row.line)
    if block and block.rows:
        if titles and rows[-1].line == block.rows[-1].line + 1 and len(block.header.cells) > 1:
            block.doubts.append(
                unsure(f"Line {rows[-1].line} has no figures. Is the file cut off?")
            )
        yield block


def _spelt_out(header: Row) -> Row:
    """In `clients 1 4 16`, the first cell says what the others count."""
    first, *counts = header.cells
    if headers.role_of(first) == "parameter" and counts[1:] and all(map(str.isdigit, counts)):
        return header._replace(cells=["", *(f"{first}={count}" for count in counts)])
    return header


def _made_up_header(document: Document, row: Row) -> Row:
    if len(row.cells) > 2 and not document.hints.columns:
        last = str(len(row.cells))
        raise document.ask(
            "This row has several figures and no header, so they could be stages, repeats or "
            "metrics. Put a header above it, such as: test  before  after.",
            row.line,
            {f"Or add --column {last}=ignore.": document.hints.with_column(last, "ignore")},
        )
    titles = ["value"] if len(row.cells) == 2 else [f"value #{n}" for n in range(1, len(row.cells))]
    return Row(row.line, ["test", *titles])


def _list(rows: Sequence[Row]) -> Iterator[Block]:
    """One sample to a line: under a header or none, or in groups under captions."""
    single = [row._replace(cells=[next(filter(None, row.cells))]) for row in rows]
    start = next((n for n, row in enumerate(single) if cells.is_numeric(row.cells[0])), None)
    captions = [n for n, row in enumerate(single) if is_caption(row.cells[0])]
    if start and start - 1 in captions and captions[-1] > start:
        for first, end in pairwise([*captions[captions.index(start - 1) :], len(single)]):
            titles = [row.cells[0].strip("#*= ") for row in (*single[: start - 1], single[first])]
            if members := single[first + 1 : end]:
                yield Block(single[first]._replace(cells=["value"]), titles, members)
    elif start is not None:
        header = single[start - 1] if start else Row(1, ["value"])
        yield Block(header, [row.cells[0] for row in single[: max(0, start - 1)]], single[start:])


def _is_title(row: Row, filled: Sequence[str], has_figures: bool, block: Block | None) -> bool:
    if row.cells[0].startswith(("# ", "## ", "//")) and not row.ruled:
        return not block or len(row.cells) != len(block.header.cells) or not has_figures
    if len(filled) == 1:
        is_row = block and has_figures and (len(row.cells) > 1 or _width(block.header) < 3)
        return not is_row and not cells.is_failure(filled[0])
    # Prose, which may well hold a comma.
    return bool(block and block.rows) and not has_figures and _is_prose(row, block)


def _is_prose(row: Row, block: Block | None) -> bool:
    narrower = block is not None and len(row.cells) < len(block.header.cells)
    return narrower and not row.ruled and not headers.role_of(row.cells[0]) and not _stages(row)


def _stages(row: Row) -> bool:
    return stage_names.are_before_and_after(row.cells)


def _is_known(row: Row) -> bool:
    """Whether the row has the words of a header, and so is not a row whose figures are missing."""
    words = [cell for cell in row.cells if headers.role_of(cell) or cell.lower() == "value"]
    return len(words) > 1 or bool(words and words[0] == row.cells[0]) or _stages(row)


def _is_header(
    row: Row, has_figures: bool, block: Block | None, titled: bool, following: Sequence[Row]
) -> bool:
    if row.ruled or (block and row.cells == block.header.cells):
        return True
    if has_results(row):
        return False
    if block and block.rows:
        if has_figures:
            return False
        rest = [cell for cell in row.cells[1:] if cell]
        if any(cells.is_absent(cell) or cells.is_failure(cell) for cell in rest):
            return False
        if _is_known(block.header) and not _is_known(row) and not all(row.cells[1:]):
            return False
        apart = titled or row.line > block.rows[-1].line + 1
        return apart or any(cell in block.header.cells for cell in rest) or _stages(row)
    if not has_figures:
        if block and _is_known(block.header) and _width(row) <= _width(block.header):
            return _is_known(row) or _is_upper_half(block.header, row) or titled
        return not (block and any(map(cells.is_failure, row.cells[1:])))
    # Stages may be named by numbers, such as 4.14 and 4.15, but not by changes such as -3%.
    if any(cell.startswith(("+", "-")) and cells.figure(cell) for cell in row.cells):
        return False
    first = next(cell for cell in row.cells if cell)
    named = headers.role_of(first) in ("test", "metric", "parameter") or suites.copies_in(first)
    fits = bool(following) and len(following[0].cells) == len(row.cells)
    if block and _width(block.header) >= _width(row) and _is_credible(block.header):
        return False
    return fits and bool(named or not row.cells[0] or not all(map(cells.figure, row.cells[1:])))


def _width(row: Row) -> int:
    return max(place + 1 for place, cell in enumerate(row.cells) if cell)


def _is_preamble(header: Row, following: Row) -> bool:
    """Pairs such as `Runs,5` above the table are no table of their own."""
    if not _width(header) == 2 < _width(following) or header.ruled:
        return False
    second = headers.parse(header.cells[1])
    return not (second.role == "value" or second.unit or stage_names.word(second.name))


def _is_credible(header: Row) -> bool:
    """Whether this can be the header, and is not a line such as `Tested by:,me` above the table."""
    return not header.cells[0].endswith(":")


def _is_upper_half(upper: Row, lower: Row) -> bool:
    """Stages above their statistics or units, or else metrics above their stages."""
    under = [cell for cell in lower.cells if _is_qualifier(cell, lower)]
    named = any(cell and not cells.is_absent(cell) and cell not in under for cell in lower.cells)
    fits = len(upper.cells) == len(lower.cells)
    return fits and (len(under) > len({*under}) or bool(under and not named))


def _is_qualifier(cell: str, row: Row) -> bool:
    is_name = not (cells.is_absent(cell) or cells.is_failure(cell))
    if is_name and row.cells.count(cell) > 1 and (stage_names.word(cell) or not row.cells[0]):
        return True
    return cells.is_unit(cell) or (
        not cells.is_absent(cell) and headers.parse(cell).role == "value"
    )


def _joined(upper: Row, lower: Row) -> Row:
    joined, above = [], ""
    for top, bottom in zip(upper.cells, lower.cells, strict=True):
        above = top or above
        spans = _is_qualifier(bottom, lower)
        joined.append(
            f"{above} {bottom}".strip() if spans else top if cells.is_absent(bottom) else bottom
        )
    return lower._replace(cells=joined)


def _add(document: Document, block: Block, row: Row) -> None:
    width = len(block.header.cells)
    if any(row.cells[width:]):
        cause = (
            f"This row does not fit the {width} columns of the header in line {block.header.line}."
        )
        if row.written:
            cause += (
                " A cell that holds the separator, such as 1,5 in a CSV, needs quotation marks."
            )
        raise misfit(document, cause, row.line)
    if len(row.cells) < width and len(row.cells) < _width(block.header):
        block.doubts.append(
            unsure(f"Line {row.line} has fewer cells than the header. Is it cut off?")
        )
    if len(row.cells) != width:
        row = row._replace(cells=(row.cells + [""] * width)[:width])
    block.rows.append(row)
