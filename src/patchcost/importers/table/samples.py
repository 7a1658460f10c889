"""Gathering the figures of tables, by stage and by what they measure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from patchcost.importers import stage_names
from patchcost.importers.document import Document
from patchcost.importers.hints import Decimal
from patchcost.importers.result import left_out, remark, unsure
from patchcost.importers.table import cells, columns, commas, headers, outcomes, points
from patchcost.importers.table.blocks import Block
from patchcost.importers.table.columns import Layout
from patchcost.importers.table.grid import Row, misfit
from patchcost.importers.table.headers import Role, Statistic
from patchcost.importers.table.readings import Place
from patchcost.importers.table.series import Series
from patchcost.importers.table.series import groups as series_groups
from patchcost.importers.table.subjects import (
    Description,
    Subject,
    closes_summary,
    describe,
    is_summary,
)
from patchcost.model import units
from patchcost.model.doubts import Doubt
from patchcost.model.run import Better, Moments
from patchcost.model.words import listed

MAX_STAGES = 100
MAX_RESULTS = 50_000

_DESCRIBING: tuple[Role, ...] = (
    "test", "metric", "unit", "better", "kind", "stage", "host", "fact", "parameter"
)  # fmt: skip


@dataclass
class Values:
    line: int
    unit: str
    better: Better | None
    overall: Better | None
    kind: str
    # By the cell of the column `run`, if there is one.
    samples: dict[str, list[float]] = field(default_factory=dict)
    moments: list[Moments] = field(default_factory=list)


class Gathered:
    def __init__(self, document: Document, doubts: list[Doubt]) -> None:
        self.document = document
        self.values: dict[Subject, Values] = {}
        self.doubts = doubts
        # How each table was read, in words.
        self.readings: dict[str, None] = {}
        self.has_stages = False
        # As the headers have them, whichever cells are empty.
        self.stages: list[str] = []
        self._spellings: dict[str, str] = {}
        # The lines of the results that failed.
        self.failed: dict[Subject, list[int]] = {}
        self._strays: list[int] = []
        # For each stage with a failed result, the line of its first.
        self.failed_stages: dict[str, int] = {}
        # The header of the column that names the stages, which says what `on` is of.
        self.stage_header = ""
        self.assumes_decimal_point = False
        self._once: dict[str, Doubt] = {}

    def add(self, block: Block) -> None:
        layout = columns.layout(self.document, block)
        self.doubts += [*block.doubts[:1], *layout.doubts]
        groups = series_groups(layout.series)
        self.has_stages |= layout.reading.place is not Place.CAPTION
        self.readings[_in_words(layout, groups)] = None
        for metric in dict.fromkeys(group[0].metric for group in groups):
            places = [group[0].place for group in groups if group[0].metric == metric]
            commas.check(self.document, block.header, block.rows, places)
        decimal, remarks = _decimal(self.document, block, layout)
        self.doubts += map(remark, remarks)
        self.assumes_decimal_point |= decimal is None
        for place in layout.places("stage"):
            self.stage_header = layout.columns[place].header.text
        verdicts = {place: layout.columns[place].header.text for place in layout.places("outcome")}
        self.stages += [self._spelling(series.stage) for series in layout.series if series.stage]
        describing = layout.places(*_DESCRIBING)
        merged = layout.places("test", "stage", "host")
        repeats, metrics = layout.places("repeat"), layout.places("metric")
        runs = [
            p for p in repeats if headers.folded(layout.columns[p].header.text) in ("run", "run id")
        ]
        known: dict[tuple[str, ...], list[Description]] = {}
        above, summed = block.rows[0].cells, False
        # Among the stages before and after, a row called `change` is their difference.
        stages = [
            place
            for place in layout.places("stage")
            if stage_names.are_before_and_after([*{row.cells[place] for row in block.rows}])
        ]
        numbered = [place for place in repeats if _is_numbered(block, place)]
        for row in block.rows:
            if is_summary(row, describing, repeats, metrics) or (summed and closes_summary(row)):
                if not summed and any(row.cells[place] for place in layout.places("test")):
                    self.doubts.append(
                        remark(f"Line {row.line} sums up other rows, and was left out.")
                    )
                summed = True
                continue
            if any(headers.is_derived(row.cells[place]) for place in stages) or any(
                columns.is_name(row.cells[place]) for place in numbered
            ):
                self._strays.append(row.line)
                continue
            summed = False
            # Under merged cells, a row is empty up to where it first differs from the one above.
            for place in takewhile(lambda place: not row.cells[place], describing):  # noqa: B023
                row.cells[place] = above[place]
            for place in merged:  # A merged cell has its text in its first row only.
                row.cells[place] = row.cells[place] or above[place]
            above = row.cells
            description = tuple(row.cells[place] for place in describing)
            if description not in known:
                known[description] = [
                    self._respelt(describe(self.document, block, layout, row, group[0]))
                    for group in groups
                ]
            run = row.cells[runs[0]] if runs else ""
            failed = any(self._says_failed(name, row.cells[at]) for at, name in verdicts.items())
            for group, described in zip(groups, known[description], strict=True):
                if failed:
                    self._fail(row, described)
                else:
                    self._take(row, group, described, run, decimal)

    def all_doubts(self) -> list[Doubt]:
        strays = omission("A row that is neither a stage nor a numbered repeat", self._strays)
        return [*dict.fromkeys(self.doubts), *self._once.values(), *map(left_out, strays)]

    def _says_failed(self, header: str, cell: str) -> bool:
        failed = outcomes.failed(header, cell)
        if failed is None and not cells.is_absent(cell):
            self._once.setdefault(header, unsure(outcomes.unclear(header, cell)))
        return bool(failed)

    def _fail(self, row: Row, described: Description) -> None:
        self.failed.setdefault(described.subject, []).append(row.line)
        self.failed_stages.setdefault(described.subject.stage, row.line)

    def _respelt(self, described: Description) -> Description:
        subject = described.subject
        stage, test, metric = map(self._spelling, (subject.stage, subject.test, subject.metric))
        return described._replace(subject=subject._replace(stage=stage, test=test, metric=metric))

    def _spelling(self, name: str) -> str:
        """`Before` and `before` are one stage."""
        return self._spellings.setdefault(name.casefold(), name)

    def _take(
        self,
        row: Row,
        group: Sequence[Series],
        described: Description,
        run: str,
        decimal: Decimal | None,
    ) -> None:
        statistics: dict[Statistic, float] = {}
        unit = described.unit
        for series in group:
            text = row.cells[series.place]
            figure = cells.figure(text, described.unit)
            if not figure:
                if cells.is_failure(text):
                    self._fail(row, described)
                elif not cells.is_absent(text):
                    raise misfit(
                        self.document,
                        f"{text[:40]!r} in the column {series.header.text[:40]!r} is no number. "
                        + cells.advice(text),
                        row.line,
                    )
                continue
            if figure.twofold:
                self._once.setdefault("clock", remark(cells.TWOFOLD.format(text)))
            number = self.document.number(figure.number, row.line, decimal)
            if series is group[0]:
                statistics["value"], unit = number, figure.unit or unit
                if figure.spread:
                    statistics["deviation"] = self.document.number(figure.spread, row.line, decimal)
            elif (own := figure.unit or series.header.unit) == "%" != unit:
                statistics[series.header.statistic] = number / 100 * statistics.get("value", 0)
            else:
                statistics[series.header.statistic] = number * (units.factor(own, unit) or 1)
        if "value" in statistics:
            self._keep(row, described, unit, statistics, run)

    def _keep(
        self,
        row: Row,
        described: Description,
        unit: str,
        statistics: dict[Statistic, float],
        run: str,
    ) -> None:
        subject = described.subject
        values = self.values.get(subject)
        if not values:
            if len(self.values) >= MAX_RESULTS:
                raise self.document.error(
                    f"It has more than {MAX_RESULTS:,} different results. If a column only numbers "
                    "the samples, call it sample.",
                    row.line,
                )
            values = self.values[subject] = Values(
                row.line, unit, described.better, described.overall, described.kind
            )
        scale = 1.0 if unit in (values.unit, "") else units.factor(unit, values.unit)
        if scale is None or (described.better and values.better not in (None, described.better)):
            column = "metric" if subject.test else "test"
            other = "its neighbour" if values.line == row.line else f"line {values.line}"
            raise self.document.error(
                f"The unit or direction of {subject.test or 'this row'} is not that of "
                f"{other}. If they are two {column}s, give each a name of its own.",
                row.line,
            )
        values.better = values.better or described.better
        count = statistics.get("count")
        if count is not None and not (count >= 1 and count.is_integer()):
            raise self.document.error(f"{count:g} is no count of samples.", row.line)
        if count and "error" in statistics:
            statistics.setdefault("deviation", statistics["error"] * math.sqrt(count))
        if count and "deviation" in statistics:
            moments = Moments(
                statistics["value"] * scale, statistics["deviation"] * scale, int(count)
            )
            values.moments.append(moments)
            return
        if len(statistics) > 1 and count != 1 and _INCOMPLETE not in self.doubts:
            self.doubts.append(_INCOMPLETE)
        values.samples.setdefault(run, []).append(statistics["value"] * scale)


_INCOMPLETE = remark(
    "An interval needs a mean's deviation and its count (columns sd and n). Where one is missing, "
    "the mean counts as a single value."
)


def _in_words(layout: Layout, groups: Sequence[Sequence[Series]]) -> str:
    """Says what was taken for the stages and the tests, and which figures were not used."""
    tests = [
        f"in the column {layout.columns[place].title}" for place in layout.places("test", "metric")
    ]
    used = {series.place for group in groups for series in group}
    unused = [
        column.title
        for column in layout.columns
        if column.role in ("value", "derived", "ignored") and column.place not in used
        if any(character.isdigit() for cell in column.cells for character in cell)
    ]
    words = f"a table with the tests {tests[0] if tests else 'in the headers'}"
    if layout.reading.place is not Place.CAPTION:
        words += f" and the stages {layout.reading}"
    if settings := [layout.columns[place].title for place in layout.places("parameter")]:
        words += f", told apart by {', '.join(settings)}"
    if unused:
        words += f" (not used, as derived figures or remarks: {', '.join(unused)})"
    return words


def omission(what: str, lines: Sequence[int]) -> list[str]:
    if not lines:
        return []
    noun = "lines" if len(set(lines)) > 1 else "line"
    return [f"{what} was left out in {noun} {listed(map(str, sorted(lines)), 3)}."]


def _is_numbered(block: Block, place: int) -> bool:
    return sum(row.cells[place].isdigit() for row in block.rows[:20]) > 1


def _decimal(document: Document, block: Block, layout: Layout) -> tuple[Decimal | None, list[str]]:
    places = [series.place for series in layout.series if series.header.statistic != "count"]
    figures = [
        (figure.number, row.line, row.cells)
        for row in block.rows
        for place in places
        if (figure := cells.figure(row.cells[place]))
    ]
    names = [*layout.places("test"), *layout.places("metric")]
    return points.decimal(document, figures, lambda row: tuple(row[place] for place in names))
