"""The results in a table with a column of dates. `columns` gives the other columns their roles."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from patchcost import mitigations
from patchcost.importers.document import Document
from patchcost.importers.table import cells, columns, commas, direction, headers, outcomes
from patchcost.importers.table.grid import Row
from patchcost.importers.table.headers import Column
from patchcost.importers.table.subjects import is_summary
from patchcost.model import facts
from patchcost.model.run import Better, Parameters

_MOST_TITLE_ROWS, _SNIFFED_ROWS = 50, 20
_TIME_NAMES = ("time", "timestamp", "datetime", "date_time", "date", "day", "when")
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d{8}T\d|\d{4} ?[年년]"
    r"|(?=.*\b\d{4}\b).*\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b",
    re.IGNORECASE,
)
# These could as well be results or versions, so they are dates only under a header of `_TIMELY`.
_BARE_DATE = re.compile(r"@?1\d{9}|20\d{6}|[3-6]\d{4}(?!\d)|\d\d?[-. ]\w+[-. ]\d\d")
_TIMELY = re.compile(r"(?<![a-z])date|stamp|_at$|^(?:(?:start|end)_?(?:time)?|time|ts|day|when)$")
_PLAIN = re.compile(r"(?:value|result|score)s?(?:_?[(\[].*)?")
_CLOCK = re.compile(r"\d\d?:\d\d")
_ID = re.compile(r"commit|.*_id")
_HOST_ID = re.compile(r"(?:vm|host|machine|instance|server|node)_id")
# Over time these describe the machine or the job, so a change in them must not split a series.
_FACTS = ("job", "node", "cpu", "cpus", "core", "cores", "user", "system", "year")
_SETTINGS = ("copies", "nodes", "ranks", "threads", "bytes")
_FEW_VALUES = 8


class Entry(NamedTuple):
    """One result, with its time and its value still as they were written."""

    line: int
    time: str
    value: str
    test: str
    metric: str
    unit: str
    better: Better | None
    parameters: Parameters
    facts: dict[str, str]
    # The header and the cell of each column such as `status`.
    outcomes: list[tuple[str, str]]

    @property
    def has_value(self) -> bool:
        return not cells.is_absent(self.value)

    @property
    def has_failed(self) -> bool:
        return cells.is_failure(self.value) or any(outcomes.failed(*o) for o in self.outcomes)


def entries(document: Document, rows: Sequence[Row]) -> Iterator[Entry]:
    """Takes the first row that stands above dates and figures for the header."""
    rows = [row for row in rows if any(row.cells)]
    for position, header in enumerate(rows[:_MOST_TITLE_ROWS]):
        below = (row for row in rows[position + 1 :] if not row.cells[0].startswith("#"))
        body = [row for row in below if row.cells != header.cells]
        sample = _columns(document, header, body[:_SNIFFED_ROWS])
        if body and (timing := _time_places(document, sample)):
            body = [row for row in body if not _sums_up(row, timing[0])]
            every = _columns(document, header, body)
            _settle(others := [column for column in every if column.place not in timing])
            if _of(others, "value"):
                columns.check_flags(document, [header])
                _check_rows(document, header, body, every, timing)
                return _entries(document, body, [every[place] for place in timing], others)
    return iter(())


def _sums_up(row: Row, time_place: int) -> bool:
    is_dated = any(map(str.isdigit, "".join(row.cells[time_place : time_place + 1])))
    return not is_dated and is_summary(row, (), (), ())


def _columns(document: Document, header: Row, body: Sequence[Row]) -> list[Column]:
    return [
        columns.column_of(
            document, place, title.lstrip("# "), ["".join(r.cells[place : place + 1]) for r in body]
        )
        for place, title in enumerate(header.cells)
    ]


def _name(column: Column) -> str:
    return re.sub(r"[\s-]+", "_", column.header.text.lower())


def _of(every: Sequence[Column], *roles: str) -> list[Column]:
    return [column for column in every if column.role in roles]


def _time_places(document: Document, every: Sequence[Column]) -> list[int]:
    """The column of dates, and then the column of clock times if those stand apart."""
    chosen = {name.casefold() for name, role in document.hints.columns.items() if role == "time"}
    free = [c for c in every if not c.is_chosen and not _DATE.match(c.header.text)]
    named = [c for name in _TIME_NAMES for c in free if _name(c) == name]
    clocks = [c for c in named if c.filled and all(map(_CLOCK.match, c.filled))]
    candidates = [c for c in every if chosen & {c.header.text.casefold(), str(c.place + 1)}]
    for among in (named, free):
        candidates += (c for c in among if _holds(_DATE, c))
        candidates += (c for c in among if _TIMELY.search(_name(c)) and _holds(_BARE_DATE, c))
    if _of(every, "test") and any(map(_is_plain, every)):
        # This header leaves no doubt, so a cell that is no date gets an error naming its line.
        candidates += (c for c in named if c not in clocks)
    if not candidates:
        return []
    has_clock = any(map(_CLOCK.search, candidates[0].filled))
    return [column.place for column in (candidates[0], *([] if has_clock else clocks[:1]))]


def _holds(spelling: re.Pattern[str], column: Column) -> bool:
    dates = [bool(spelling.match(cell)) for cell in column.filled]
    return column.role != "fact" and bool(dates) and dates[0] and 2 * sum(dates) > len(dates)


def _is_plain(column: Column) -> bool:
    return column.role == "value" and bool(_PLAIN.fullmatch(_name(column)))


def _measured(column: Column) -> str:
    """The name of a column of figures, without its unit."""
    name = column.header.name if column.header.statistic == "value" else ""
    return name or column.title


def _settle(every: Sequence[Column]) -> None:
    """Leaves each column with a role that a history has. Whatever has no other is a fact."""
    tests = _of(every, "test")
    tests.sort(key=lambda c: (not c.is_chosen, _name(c) != "test", _name(c) == "name"))
    for column in _of(every, "value"):
        if column.header.statistic in ("deviation", "error", "count"):
            column.role = "ignored"
    # Beside columns named test and value, other figures describe the run and are no results.
    plain = [c for c in _of(every, "value") if c.is_chosen or _is_plain(c)]
    plain.sort(key=lambda column: (not column.is_chosen, column.header.role != "value"))
    naming = [column.cells for column in (*tests[:1], *_of(every, "host", "metric"))]
    for column in every:
        name, role = _name(column), column.role
        # A column that is new in most runs of a test, such as a job's id, tells no series apart.
        series = set(zip(column.cells, *naming, strict=True))
        recurs = name in _SETTINGS or len(series) <= max(_FEW_VALUES, len(column.cells) / 2)
        if column.is_chosen:
            column.role = "fact" if role in ("stage", "repeat") else role
        elif not name:
            column.role = "ignored"
        elif _HOST_ID.fullmatch(name) and recurs and not _of(every, "host"):
            column.role = "host"
            kind = column.header.text[: -len("_id")]  # A host reads better as "VM 2" than as "2".
            column.cells = [re.sub(r"^(\d+)(?:\.0)?$", rf"{kind} \1", c) for c in column.cells]
        elif role == "parameter" or (role == "test" and column is not tests[0]):
            column.role = "parameter" if recurs and name not in _FACTS else "fact"
        elif role == "value":
            is_label = _ID.fullmatch(name) or headers.may_name_stages(name)
            is_spare = tests and plain and column is not plain[0]
            column.role = "fact" if is_label or is_spare else role
        elif role not in ("test", "metric", "unit", "better", "host", "outcome"):
            column.role = "fact"


def _check_rows(
    document: Document, header: Row, body: Sequence[Row], every: list[Column], timing: list[int]
) -> None:
    names = [name for name in map(_name, every) if name]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise document.error(f"Two columns are named {min(repeated)}.", header.line)
    values = [column.place for column in _of(every, "value") if column.place not in timing]
    needed = [c.place for c in _of(every, "test", "metric", "unit", "better", "host")]
    least = max(*timing, *needed, values[0])
    for row in body:
        if any(row.cells[len(every) :]) or len(row.cells) <= least:
            raise document.error(
                f"This row does not fit the {len(every)} columns of the header. Remove it if it "
                "is cut off or no result, and quote a cell that holds the separator.",
                row.line,
            )
    if len(values) == 1:
        commas.check(document, header, body, values)


def _entries(
    document: Document, body: Sequence[Row], timing: Sequence[Column], every: Sequence[Column]
) -> Iterator[Entry]:
    first = {column.role: column for column in reversed(every)}
    values, settings, verdicts = (_of(every, role) for role in ("value", "parameter", "outcome"))
    setting_names = [_name(column) for column in settings]
    stated = {_fact(c, first.get("host")): c for c in _of(every, "fact", "host")}
    for at, row in enumerate(body):
        cell = {role: column.cells[at] for role, column in first.items()}
        word = cell.get("better", "")
        better = direction.in_cell(word, first["better"].header.text) if word else None
        if word and not better:
            message = f"The column better has {word[:40]!r}. Write lower or higher."
            raise document.error(message, row.line)
        parameters: Parameters = {
            name: int(text) if text.isascii() and text.isdigit() and len(text) < 19 else text
            for name, column in zip(setting_names, settings, strict=True)
            if (text := column.cells[at])
        }
        environment = {
            fact: text
            for fact, column in stated.items()
            if not cells.is_absent(text := column.cells[at]) or text.lower() == "none"
        }
        # An empty cell beside other results is a test that was not run that time.
        for column in [c for c in values if c.cells[at]] or values:
            own_metric = "" if "test" not in first or _is_plain(column) else _measured(column)
            yield Entry(
                line=row.line,
                time=" ".join(part.cells[at] for part in timing).strip(),
                value=column.cells[at],
                test=cell.get("test", _measured(column)),
                metric=f"{cell.get('metric', '')} {own_metric}".strip() or "value",
                unit=column.header.unit or cell.get("unit", ""),
                better=column.header.better or better,
                parameters=parameters,
                facts=environment,
                outcomes=[(verdict.header.text, verdict.cells[at]) for verdict in verdicts],
            )


def _fact(column: Column, host: Column | None) -> str:
    name = facts.HOST if column is host else _name(column)
    return facts.VULNERABILITY + name if name in mitigations.KNOWN else name
