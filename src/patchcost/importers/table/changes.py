"""Tables whose figures are changes already, such as +3% or 0.8x. Each is a cost by itself."""

import re

from patchcost.importers.document import Document
from patchcost.importers.table import cells, headers
from patchcost.importers.table.blocks import Block

_LOSS = re.compile(r"overhead|slow|cost|loss|penalty|regress|degrad|drop|\bhit", re.IGNORECASE)
_GAIN = re.compile(r"speed-?up|gain|improv|faster", re.IGNORECASE)
_FACTORS = ("x", "X", "×")


def as_levels(document: Document, block: Block) -> Block:
    """If all its figures are changes, the same table with a baseline of 100 and -20% as 80."""
    titles = block.header.cells
    places = [
        place
        for place, title in enumerate(titles)
        if headers.parse(title).role in ("", "value", "derived")
        and any(cells.figure(row.cells[place]) for row in block.rows[:20])
    ]
    if not places or not all(_holds_changes(block, place) for place in places):
        return block
    rows = [row._replace(cells=[*row.cells, "100"]) for row in block.rows]
    stages = list(titles)
    for place in places:
        header = headers.parse(titles[place])
        for row in rows:
            if figure := cells.figure(row.cells[place]):
                change = document.number(figure.number, row.line)
                level = 100 * change if figure.unit in _FACTORS else 100 + change
                row.cells[place] = f"{level:.9f}"
        is_named = header.name and header.role != "derived"
        stages[place] = header.name if is_named else f"after {place}" if places[1:] else "after"
    # Some write a loss as -5% and others as 5%, so only the latter says which way is better.
    words = " ".join(titles[place] for place in places)
    signs = [row.cells[place][:1] in "-−" for row in block.rows for place in places]
    way = "lower" if _LOSS.search(words) else "higher" if _GAIN.search(words) else ""
    stated = [f"{way} is better"] if way and 2 * sum(signs) < len(signs) else []
    return Block(block.header._replace(cells=[*stages, "baseline"]), stated, rows, block.doubts)


def _holds_changes(block: Block, place: int) -> bool:
    header = headers.parse(block.header.cells[place])
    figures = [figure for row in block.rows if (figure := cells.figure(row.cells[place]))]
    units = {figure.unit or header.unit for figure in figures}
    is_signed = any(figure.number[0] in "+-−" for figure in figures)
    return units <= {*_FACTORS} or (units == {"%"} and (is_signed or header.role == "derived"))
