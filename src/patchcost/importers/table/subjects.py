"""What a figure measures, by the words in its row, its header and the titles above."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from patchcost.importers import stage_names
from patchcost.importers.document import Document
from patchcost.importers.table import cells, direction, headers, suites
from patchcost.importers.table.blocks import Block
from patchcost.importers.table.columns import Layout
from patchcost.importers.table.grid import Row
from patchcost.importers.table.headers import Role
from patchcost.importers.table.readings import Place
from patchcost.importers.table.series import Series
from patchcost.model.run import Better

_LONGEST_STAGE = 40
_TOTALS = ("total", "sum")
# In a title, (s) and (min) may just as well mean a plural and a minimum, so they are not read as
# units.
_NO_UNIT = re.compile(r"(?<=\w)\(s\)|\(min\)", re.IGNORECASE)
SUMMARY = re.compile(
    r"total|sum|mean|average|avg|median|geo(?:metric)? ?mean|sd|std|st?d\.? ?dev|stdev"
    r"|(?:standard|std\.?) deviation",
    re.IGNORECASE,
)


class Subject(NamedTuple):
    """What a figure measures."""

    stage: str
    facts: tuple[tuple[str, str], ...]
    test: str
    metric: str
    parameters: tuple[tuple[str, int | float | str], ...]
    # What sets its table apart from the others in the file.
    caption: str


class Description(NamedTuple):
    subject: Subject
    unit: str
    better: Better | None
    # What the title says of the whole table.
    overall: Better | None
    kind: str


def describe(
    document: Document, block: Block, layout: Layout, row: Row, series: Series
) -> Description:
    def cell(role: Role) -> str:
        return next((row.cells[place] for place in layout.places(role)), "")

    test, test_unit, test_better = headers.split_unit(cell("test"))
    stage = cell("stage") or series.stage
    if layout.reading.place is Place.NAMES:
        test, stage = stage_names.split(test)
        stage = stage or "default"
    metric, metric_unit, metric_better = headers.split_unit(cell("metric"))
    metric = " ".join(filter(None, (metric, series.metric)))
    if not test and metric and (cell("metric") or not direction.of_metric(metric)):
        test, metric = metric, ""
    corner = layout.columns[next(iter(layout.places("test")), 0)].header
    title = " ".join(block.titles[-3:])
    _, title_unit, title_better = headers.split_unit(_NO_UNIT.sub("", title[:1000]))
    plural = corner.role == "test" and _NO_UNIT.search(corner.text)
    corner_unit = corner.unit if layout.places("test") and not plural else ""
    unit = cell("unit") or metric_unit or test_unit or series.header.unit
    better = None
    for place in layout.places("better"):
        better = direction.in_cell(row.cells[place], layout.columns[place].header.text)
        if not better and not cells.is_absent(row.cells[place]):
            raise document.error(
                f"{row.cells[place][:40]!r} says neither higher nor lower.", row.line
            )
    unit, unit_better = direction.without_statement(unit).strip(" ,;()"), direction.stated(unit)
    better = better or unit_better or metric_better or test_better or series.header.better

    parameters = {
        _parameter_name(layout.columns[place].header.text, place): _parameter(row.cells[place])
        for place in layout.places("parameter")
        if row.cells[place]
    }
    caption = block.titles[-1] if block.titles else ""
    is_titled = corner.role or (layout.places("parameter")[:1] == [0] and not layout.places("test"))
    caption = " ".join(filter(None, (caption, "" if is_titled else corner.text)))
    if copies := suites.copies_in(corner.text) or suites.copies_in(caption):
        parameters.setdefault("copies", copies)
    for title in block.titles[-2:] if not stage else ():
        if len(title) < _LONGEST_STAGE and stage_names.speaks_of_patch(title):
            stage = title.rstrip(": ")
            caption = caption.replace(title, "").strip()
    facts = [("host", cell("host"))] + [
        (_fact_name(layout.columns[place].header.text), row.cells[place])
        for place in layout.places("fact")
    ]
    subject = Subject(
        stage,
        tuple(fact for fact in facts if fact[1]),
        test,
        metric,
        tuple(sorted(parameters.items())),
        caption,
    )
    unit = unit or corner_unit or title_unit
    unit = "" if cells.is_absent(unit) else unit
    return Description(subject, unit, better, corner.better or title_better, cell("kind").lower())


def closes_summary(row: Row) -> bool:
    """Whether the row is a further statistic under a row of means, and so is not a test either."""
    return next(filter(None, row.cells)).lower() in ("n", "count", "min", "max")


def is_summary(
    row: Row, describing: Sequence[int], repeats: Sequence[int], metrics: Sequence[int]
) -> bool:
    """A row of means is no sample. A total is a test only if it is described like the others."""
    first = next(place for place, cell in enumerate(row.cells) if cell)
    for place in (first, *repeats):
        word = row.cells[place].lower().rstrip(".:")
        if SUMMARY.fullmatch(word) or (place in repeats and word in ("min", "max")):
            described = place in describing and all(row.cells[at] for at in describing)
            return not (described and (word in _TOTALS or place in metrics))
    return False


def _parameter_name(header: str, place: int) -> str:
    name = header.lower()
    return "copies" if name in ("concurrency", "parallel") else name or f"column {place + 1}"


def _fact_name(header: str) -> str:
    return header.lower().replace(" ", "_")


def _parameter(cell: str) -> int | float | str:
    whole = re.fullmatch(r"([0-9]{1,15})(?:[.,]00?)?", cell)
    return int(whole[1]) if whole else cell
