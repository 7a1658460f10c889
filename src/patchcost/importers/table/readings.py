"""Where a table has its stages. Each layout is a named reading, and the best supported one wins.

If two are equally well supported, the table is refused, since either could be silently wrong.
"""

import math
import re
import shlex
from collections.abc import Iterator, Sequence
from enum import IntEnum, StrEnum, auto
from statistics import median
from typing import NamedTuple

from patchcost.importers import stage_names
from patchcost.importers.document import Document
from patchcost.importers.hints import Hints
from patchcost.importers.table import cells, direction, headers, suites
from patchcost.importers.table.headers import Column
from patchcost.importers.table.series import named

# One test's stages are seldom this far apart.
_FAR = math.log(2.5)
_PATCH_FACTS = ("kernel", "microcode", "boot parameter")


class Place(StrEnum):
    HEADERS = "in the headers"
    COLUMN = "in a column"
    NAMES = "in the tests' names"
    # A table whose caption names no stage either is one stage.
    CAPTION = "in the caption"


class Support(IntEnum):
    """How strongly the table's words point to a reading, from the weakest up."""

    NONE = auto()
    SHAPE = auto()
    LIKELY_HEADER = auto()
    STAGE_HEADER = auto()
    PATCH_WORDS = auto()
    SWITCH = auto()
    BEFORE_AND_AFTER = auto()
    BEFORE_AND_AFTER_ON_TOP = auto()
    FLAG = auto()


class Reading(NamedTuple):
    place: Place
    support: Support
    column: Column | None = None

    def __str__(self) -> str:
        if self.column and self.place is Place.COLUMN:
            return f"in the column {self.column.title}"
        return self.place.value


def choose(document: Document, line: int, columns: Sequence[Column]) -> Reading:
    readings = [*_in_headers(columns), *_in_a_column(columns), *_in_names(columns)]
    readings.sort(key=lambda reading: (reading.support, _is_titled(reading)), reverse=True)
    best, *others = *readings, Reading(Place.CAPTION, Support.NONE)
    for other in others[:1]:
        if (other.support, _is_titled(other)) == (best.support, _is_titled(best)):
            remedies = [_remedy(document, best, other), _remedy(document, other, best)]
            raise document.ask(f"Its stages could be {best} or {other}.", line, dict(remedies))
    return best


def _is_titled(reading: Reading) -> bool:
    is_clear = reading.support >= Support.SWITCH or reading.support is Support.STAGE_HEADER
    return is_clear and bool(reading.column and reading.column.header.name.lower() == "stage")


def _remedy(document: Document, reading: Reading, rival: Reading) -> tuple[str, Hints]:
    column = reading.column or rival.column
    assert column
    role = "stage" if reading.place is Place.COLUMN else "parameter" if column.place else "test"
    flag = f"--column {shlex.quote(f'{column.title}={role}')}"
    return f"If they are {reading}, add {flag}.", document.hints.with_column(column.title, role)


def _values(columns: Sequence[Column]) -> list[Column]:
    return [column for column in columns if column.role == "value"]


def staged(columns: Sequence[Column]) -> list[int]:
    """The places of the columns of figures whose headers say before or after, or on or off."""
    worded = [c.place for c in _values(columns) if stage_names.word(c.header.name)]
    states = {
        c.place: c.header.name for c in _values(columns) if stage_names.says_state(c.header.name)
    }
    return worded or (list(states) if stage_names.is_switched([*states.values()]) else [])


def _in_headers(columns: Sequence[Column]) -> Iterator[Reading]:
    """A column of figures for each stage."""
    names = [column.header.name for column in _values(columns)]
    stages = {series.stage for series in named(_values(columns), has_stage_column=False)} - {""}
    if stage_names.are_before_and_after(names):
        yield Reading(Place.HEADERS, Support.BEFORE_AND_AFTER_ON_TOP)
    elif len(stages) > 1:
        worded = sum(map(stage_names.speaks_of_patch, stages))
        is_clear = 2 * worded >= len(stages) or len(staged(columns)) > 1
        yield Reading(Place.HEADERS, Support.SWITCH if is_clear else Support.SHAPE)


def _in_a_column(columns: Sequence[Column]) -> Iterator[Reading]:
    """A row for each stage, or for each sample of it."""
    for column in columns:
        if column.is_chosen:
            support = Support.FLAG if column.role == "stage" else Support.NONE
        else:
            support = _support(column, columns)
        if support > Support.NONE:
            yield Reading(Place.COLUMN, support, column)


def _support(column: Column, columns: Sequence[Column]) -> Support:
    names = [name for name in column.distinct if not headers.is_derived(name)]
    title = headers.folded(column.header.text)
    may_be_stage = headers.may_name_stages(title)
    is_text = column.role in ("stage", "", "test", "fact", "repeat", "parameter")
    if len(names) < 2 or not (is_text or may_be_stage):
        return (
            Support.LIKELY_HEADER if title == "stage" and column.role == "stage" else Support.NONE
        )
    if holds_stages(names):
        return Support.BEFORE_AND_AFTER
    if stage_names.is_switched(names) and (may_be_stage or _is_only_name(column, columns)):
        return Support.SWITCH
    has_tests = any(other.role == "test" for other in columns if other is not column)
    is_worded = 2 * sum(map(stage_names.speaks_of_patch, names)) >= len(names)
    if title in _PATCH_FACTS and crosses(column, columns) and not _is_wide(column, columns):
        return Support.STAGE_HEADER if has_tests else Support.PATCH_WORDS
    if is_worded and column.role in ("", "stage") and crosses(column, columns):
        return Support.PATCH_WORDS
    if column.role == "stage":
        return Support.STAGE_HEADER
    if may_be_stage and not _is_wide(column, columns):
        is_sure = headers.names_stages(title) or all(re.search(r"\d", name) for name in names)
        return Support.LIKELY_HEADER if is_sure or _has_metrics(column, columns) else Support.SHAPE
    is_possible = column.role == "" and _is_only_name(column, columns)
    return Support.SHAPE if is_possible and _rows_are_alike(columns) else Support.NONE


def _in_names(columns: Sequence[Column]) -> Iterator[Reading]:
    """Names such as `page fault w/o KPTI`, which hold both a test and a stage."""
    for column in columns:
        if column.role in ("test", "") and not (column.is_chosen and len(_values(columns)) > 1):
            parts = [stage_names.split(name) for name in column.distinct]
            tests, stages = ({part[side].lower() for part in parts} for side in (0, 1))
            # A test with no such words is that test as it usually runs.
            if len(stages) > 1 and 1 < len(tests) < len(parts) and "" not in tests:
                has_headers = any(_in_headers(columns))
                support = Support.SHAPE if has_headers else Support.BEFORE_AND_AFTER_ON_TOP
                yield Reading(Place.NAMES, support, column)


def holds_stages(names: Sequence[str]) -> bool:
    folded = {name.lower() for name in names if name and not headers.is_derived(name)}
    worded = all(map(stage_names.word, folded)) and stage_names.are_before_and_after([*folded])
    # ministat marks its first two sets of samples with x and +.
    return worded or {"before", "after"} <= folded or {"x", "+"} <= folded


def crosses(column: Column, columns: Sequence[Column]) -> bool:
    """Whether two rows differ in this column alone, among those that describe them."""
    describing = ("stage", "", "test", "metric", "host", "parameter")
    others = [other.cells for other in columns if other.role in describing and other is not column]
    rows = set(zip(column.cells, *others, strict=True))
    return len({row[1:] for row in rows}) < len(rows)


def _is_only_name(column: Column, columns: Sequence[Column]) -> bool:
    return not any(other.role in ("test", "", "stage") for other in columns if other is not column)


def _has_metrics(column: Column, columns: Sequence[Column]) -> bool:
    names = [other.header.name for other in _values(columns) if other is not column]
    return (
        all(map(direction.is_metric, names))
        or any(map(direction.is_metric, filter(None, names)))
        or all(map(suites.find_test, names))
    )


def _is_wide(column: Column, columns: Sequence[Column]) -> bool:
    """Beside a column of tests, several columns of figures that are no metrics are stages."""
    has_tests = any(other.role == "test" for other in columns)
    return has_tests and any(_in_headers(columns)) and not _has_metrics(column, columns)


def _rows_are_alike(columns: Sequence[Column]) -> bool:
    """Whether the figures differ far more along a row than down a column, as those of tests do."""
    table = [[cells.magnitude(cell) for cell in column.cells] for column in _values(columns)]
    if len(table) < 2 or not all(map(all, table)) or not any(_in_headers(columns)):
        return False
    down, along = (
        median(math.log(max(line) / min(line)) for line in lines)
        for lines in (table, zip(*table, strict=True))
    )
    return along > max(_FAR, 2 * down)
