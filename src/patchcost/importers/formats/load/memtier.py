"""Reads the table that memtier_benchmark prints, and the JSON of its --json-out-file."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from patchcost.importers.document import Document
from patchcost.importers.formats import rows
from patchcost.importers.formats.load import pacing
from patchcost.importers.formats.load.failures import Work
from patchcost.importers.formats.load.runs import Runs
from patchcost.importers.result import Result, failure
from patchcost.importers.scanner import Part, all_of
from patchcost.model.run import Parameters

_TEST = "memtier"
_HEADER = re.compile(r"^[ \t]*Type\s+Ops/sec\s[^-]{0,400}?KB/sec", re.MULTILINE)
_COLUMN = re.compile(r"(?:(?:Avg\.|p[\d.]{1,9})\s+)?Latency|\S+/sec")
_ROW = re.compile(r"^[ \t]*([A-Za-z][\w.|-]{0,40})((?:\s+(?:[\d.]{1,24}|---|-?nan)(?!\S))+)", re.M)
_SETTING = re.compile(r"^[ \t]*(\d{1,9})[ \t]+(Threads|Connections per thread)[ \t]*$", re.M)
# With --run-count, these two repeat runs that the average holds.
_EXTREME = re.compile(r"(?:BEST|WORST) RUN RESULTS[\s=]*\Z")
_ERROR = re.compile(r"handle error response: (.{1,200})")
_PROGRESS = re.compile(
    r"\[RUN #(\d{1,9}) 100%,[^]\n]{0,40}] +\d{1,9} threads[^:\n]{0,40}: +(\d{1,18}) ops"
)
_LATENCIES = {
    "Latency": rows.MEAN,
    "Avg. Latency": rows.MEAN,
    "p50 Latency": rows.MEDIAN,
    "p99 Latency": rows.TAIL,
}
_is_json = all_of('"run information"')


def recognises(document: Document) -> bool:
    return "Ops/sec" in document.text and (
        _is_json(document) or bool(_HEADER.search(document.text))
    )


def read(document: Document) -> Iterable[Result]:
    runs, work = Runs("memtier", document), _work(document.text)
    for settings, table in _from_json(document) if _is_json(document) else _from_text(document):
        used = {name: row for name, row in table.items() if row.get("Ops/sec")}
        totals = used.pop("Totals", None)
        if not totals:
            runs.findings.append(failure("Left out a table that is cut off before its Totals."))
            continue
        latencies = {_LATENCIES[name]: totals[name] for name in totals if name in _LATENCIES}
        # The mix of commands is fixed, so the rate of each only repeats the total.
        commands: Parameters = {"commands": "+".join(used).lower()} if used else {}
        figures = rows.served(_TEST, settings | commands, totals["Ops/sec"], "ops/s", latencies)
        # The report does not name --rate-limiting. By Little's law, this many requests were open.
        under_way = totals["Ops/sec"] * latencies.get(rows.MEAN, 0) / 1000
        is_held = 0 < under_way < pacing.MOST_BUSY_SHARE_IF_HELD * int(settings.get("clients", 0))
        runs.add(figures, work, pacing.HELD if is_held else "")
    return runs.results()


def _work(text: str) -> Work | None:
    """memtier prints each error reply on a line of its own, and counts it as an operation."""
    if not (errors := _ERROR.findall(text)):
        return None
    # A run may print its last line of progress twice.
    requests = sum(map(int, dict(_PROGRESS.findall(text)).values()))
    advice = f"The server answered: {errors[0]}"
    return Work(requests - len(errors), len(errors), len(errors), advice)


_Table = dict[str, dict[str, float]]


def _clients(settings: Mapping[str, Any]) -> Parameters:
    threads, connections = settings.get("Threads"), settings.get("Connections per thread")
    return {"clients": int(threads) * int(connections)} if threads and connections else {}


def _from_text(document: Document) -> Iterator[tuple[Parameters, _Table]]:
    whole, previous = Part.whole(document), 0
    settings: dict[str, str] = {}
    for header, part in whole.sections(_HEADER):
        above, previous = document.text[previous : header.start()], header.end()
        settings |= {name: count for count, name in _SETTING.findall(above)}
        if _EXTREME.search(above[-400:]):
            continue
        columns = [" ".join(name.split()) for name in _COLUMN.findall(header[0])]
        table: _Table = {}
        for row in part._replace(start=header.end()).matches(_ROW):
            cells = row[2].split()[: len(columns)]
            if len(cells) < len(columns):
                break
            line = document.line_at(row.start())
            table[row[1]] = {
                name: document.number(cell, line, "point")
                for name, cell in zip(columns, cells, strict=True)
                if cell[0].isdigit()
            }
            if row[1] == "Totals":
                break
        yield _clients(settings), table


def _from_json(document: Document) -> Iterator[tuple[Parameters, _Table]]:
    for sections in document.records(dict[str, dict[str, Any]]):
        information = sections.get("run information", {})
        counts = {name: information.get(name, 0) for name in ("Threads", "Connections per thread")}
        settings = _clients(document.convert(counts, dict[str, int]))
        for title, section in sections.items():
            if title.startswith(("ALL STATS", "AGGREGATED")):
                table = {
                    name: _json_row(document, row)
                    for name, row in section.items()
                    if isinstance(row, dict) and "Ops/sec" in row
                }
                yield settings, table


def _json_row(document: Document, row: dict[str, Any]) -> dict[str, float]:
    percentiles = document.convert(row.get("Percentile Latencies", {}), dict[str, Any])
    figures: dict[str, Any] = {name: row[name] for name in ("Ops/sec", "Latency") if name in row}
    figures |= {
        f"{rank} Latency": value
        for key, value in percentiles.items()
        if (rank := key.rstrip("0").rstrip(".")) in ("p50", "p99")
    }
    return document.convert(figures, dict[str, float])
