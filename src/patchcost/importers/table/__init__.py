"""Tables as people keep them: CSV, TSV, Markdown, aligned text and XLSX (docs/importing.md).

They are read in five steps. `grid` and `workbook` cut the text into cells, and `blocks` finds the
captioned tables among those. `columns` gives each column its role, and asks `readings` where the
stages are. `samples` gathers the figures, and `results` makes measurements of them.
`changes` first turns a table of changes into one of levels, and `prose` makes a table of any text.
"""

from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.result import Result, unread_lines
from patchcost.importers.table import blocks, changes, columns, grid, workbook
from patchcost.importers.table.results import results
from patchcost.importers.table.samples import Gathered


def recognises(document: Document) -> bool:
    return workbook.is_workbook(document) or grid.style(document) is not None


def sheets(document: Document) -> list[list[grid.Row]]:
    return workbook.sheets(document) if workbook.is_workbook(document) else [grid.rows(document)]


def read(document: Document) -> Iterable[Result]:
    unread: list[int] = []
    tables = [block for rows in sheets(document) for block in blocks.split(document, rows, unread)]
    if not tables:
        raise document.error(
            "It holds no table with a header and figures. Give it a first row such as "
            "test,unit,before,after."
        )
    columns.check_flags(document, [block.header for block in tables])
    gathered = Gathered(document, unread_lines(unread))
    for block in tables:
        gathered.add(changes.as_levels(document, block))
    return results(gathered)
