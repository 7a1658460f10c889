"""The text of sar and mpstat, in any locale. It has local times and no zone."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress
from pathlib import PurePath

import numpy as np

from patchcost.errors import PatchcostError
from patchcost.importers.text.dates import DateError, Dates, Order
from patchcost.monitoring.formats import SAR_BANNER, SAR_CPU_HEADER
from patchcost.monitoring.readers import columns
from patchcost.monitoring.recording import UNNAMED, Quantity, Recording, Series
from patchcost.monitoring.usage import DAY, HOUR, Numbers, as_datetime

_AFTERNOON = r"[Pp]\.? ?[Mm]\.?|下午|午後|오후"
_HALF = rf"{_AFTERNOON}|[Aa]\.? ?[Mm]\.?|上午|午前|오전"
_CLOCK = re.compile(
    rf"\s*(?:({_HALF}) ?)?(\d\d?)[:.時时시] ?(\d\d)[:.分분] ?(\d\d)[秒초]?(?: ({_HALF}))?(?=\s)"
)
_LONGEST_CLOCK = 40
_DAY_IN_NAME = re.compile(r"sar?(?:\d{6})?(\d\d)(?!\d)")
# A clock that goes back by less than this has left summer time, and has not passed midnight.
_CLOCK_CHANGE = 2 * HOUR


@dataclass
class Page:
    """What follows one banner. Times count from the midnight that begins the banner's date."""

    source: str
    release: str
    host: str
    date: str
    cpus: int
    restarts: list[int] = field(default_factory=list)
    cpu: list[tuple[Numbers, list[tuple[Quantity, Numbers]]]] = field(default_factory=list)
    work: list[tuple[Series, list[str] | None]] = field(default_factory=list)


@dataclass
class _Table:
    """The rows under one header, which may be repeated."""

    header: list[str]
    modes: dict[int, Quantity]
    work: int | None
    latest: int = 0
    times: list[int] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)

    def dated(self, clock: int) -> int:
        time = self.latest // DAY * DAY + clock
        return time + DAY if time < self.latest - _CLOCK_CHANGE else time


def pages(text: str, source: str, recording: Recording) -> list[Page]:
    banners = list(SAR_BANNER.finditer(text))
    if not banners or SAR_CPU_HEADER.search(text, 0, banners[0].start()):
        raise PatchcostError(
            f"{source}: The line that begins with Linux is missing, and only that has the date. "
            "Give the whole output of sar or mpstat."
        )
    found, line_number = [], text.count("\n", 0, banners[0].end()) + 1
    for banner, end in zip(banners, [*(b.start() for b in banners[1:]), len(text)], strict=True):
        page = Page(source, banner[1], banner[2] or UNNAMED, banner[3], int(banner[4] or 0))
        lines = text[banner.end() : end].split("\n")
        for table in _tables(lines, line_number, page, recording):
            _keep(table, page)
        line_number += len(lines) - 1
        found.append(page)
    return found


def place(all_pages: list[Page], order: Order | None, recording: Recording) -> None:
    """Moves the pages into the recording. Their dates settle the order of day and month."""
    midnights = _midnights(all_pages, order)
    while all_pages:
        page, midnight = all_pages.pop(), midnights.pop()
        host = recording.host(page.host)
        host.restarts.update(midnight + time for time in page.restarts)
        # The banner was written with the file's first record, so a later restart may outdate it.
        start = min([*(int(times[0]) for times, _ in page.cpu), *page.restarts], default=None)
        if start is not None:
            host.kernels[midnight + start] = page.release
            if page.cpus:
                host.cpu_counts[midnight + start] = page.cpus
        for times, modes in page.cpu:
            columns.add_percentages(recording, page.source, page.host, midnight + times, modes)
        for series, devices in page.work:
            dated = Series(midnight + series.times, series.values)
            columns.add_work(recording, page.source, page.host, dated, devices)


def _timed_lines(lines: list[str], first: int) -> Iterator[tuple[int, int, list[str]]]:
    """The number, time of day and cells of each line that begins with a time. Averages do not."""
    width = 0
    for number, line in enumerate(lines, first):
        # A page's times are equally long and come again each day, so few need the pattern.
        clock, end = _clock(line[:width]) or _clock(line[:_LONGEST_CLOCK]) or (0, 0)
        if end and (cells := line[end:].split()):
            width = end + 1
            yield number, clock, cells


@lru_cache(maxsize=4096)
def _clock(opening: str) -> tuple[int, int] | None:
    """The seconds since midnight, and the length of their text."""
    if not (stamp := _CLOCK.match(opening)):
        return None
    leading, hour, minute, second, trailing = stamp.groups()
    hours = int(hour)
    if half := leading or trailing:
        hours = hours % 12 + (12 if re.fullmatch(_AFTERNOON, half) else 0)
    return hours * HOUR + int(minute) * 60 + int(second), stamp.end()


def _tables(lines: list[str], first: int, page: Page, recording: Recording) -> list[_Table]:
    tables: dict[tuple[str, ...], _Table] = {}
    table = _Table([], {}, None)
    for number, clock, cells in _timed_lines(lines, first):
        if not cells[-1][-1].isdigit() or cells[0] == "COM":
            if "RESTART" in cells[:3]:
                page.restarts.append(table.dated(clock) if table.latest >= DAY else clock)
                continue
            if "COM" in cells[:2]:
                continue
            if not any(cell[0].isdigit() for cell in cells):
                if (key := tuple(cells)) not in tables:
                    work = columns.work_column(recording, cells)
                    tables[key] = _Table(cells, columns.cpu_columns(cells), work)
                table = tables[key]
                table.latest = table.dated(clock)
                continue
        if not table.modes and table.work is None:
            continue
        if len(cells) != len(table.header):
            if number == first + len(lines) - 1:  # The tool was stopped in its last line.
                break
            raise PatchcostError(
                f"{page.source}, line {number}: It has {len(cells)} columns, and its header has "
                f"{len(table.header)}. Give the output as the tool printed it."
            )
        time = table.dated(clock)
        # Without an interval, mpstat prints the mean since the boot, at its header's time.
        if table.times or time != table.latest:
            table.times.append(time)
            table.rows.append(cells)
        table.latest = time
    return [table for table in tables.values() if table.rows]


def _keep(table: _Table, page: Page) -> None:
    times, rows = np.array(table.times, np.int32), table.rows
    device = next((at for at, name in enumerate(table.header) if name in columns.DEVICES), None)
    if table.modes:
        # The row of all CPUs is named in the locale's language, and the others by their numbers.
        is_whole = [device is None or not row[device].isdigit() for row in rows]
        wholes = list(compress(rows, is_whole))
        modes = [
            (mode, columns.numbers([row[at] for row in wholes], page.source))
            for at, mode in table.modes.items()
        ]
        if wholes:
            page.cpu.append((times[is_whole], columns.summed(modes)))
    if table.work is not None:
        counts = columns.numbers([row[table.work] for row in rows], page.source)
        devices = None if device is None else [sys.intern(row[device]) for row in rows]
        page.work.append((Series(times, counts.astype(np.float32)), devices))


def _midnights(all_pages: Sequence[Page], order: Order | None) -> list[float]:
    if not all_pages:
        return []
    readings: dict[tuple[float, ...], Order] = {}
    orders: list[Order] = [order] if order else ["dmy", "mdy"]
    if not order and all("." in page.date for page in all_pages):
        orders = ["dmy"]  # Nobody puts the month first between dots.
    for candidate in orders:
        dates = Dates([], candidate)
        with suppress(DateError):
            readings[tuple(dates.parse(page.date).timestamp() for page in all_pages)] = candidate
    if not readings:
        raise PatchcostError(
            f"{all_pages[0].source}: Dates such as {all_pages[0].date[:40]!r} cannot all be read "
            "in one order. Add --date-order, or run sar with S_TIME_FORMAT=ISO."
        )
    # sysstat names a file for its day of the month, and its files are of neighbouring days.
    fitting = [days for days in readings if _fits_names(all_pages, days)] or list(readings)
    closest, *others = sorted(fitting, key=lambda days: max(days) - min(days))
    for other in others:
        if max(other) - min(other) <= 10 * (max(closest) - min(closest)):
            at = next(at for at in range(len(other)) if other[at] != closest[at])
            ways = ", or ".join(
                f"{as_datetime(days[at]):%Y-%m-%d} with --date-order {readings[days]}"
                for days in (closest, other)
            )
            page = all_pages[at]
            raise PatchcostError(f"{page.source}: {page.date} is ambiguous. It is {ways}.")
    return list(closest)


def _fits_names(all_pages: Sequence[Page], midnights: Sequence[float]) -> bool:
    named = (_DAY_IN_NAME.search(PurePath(page.source).name) for page in all_pages)
    return all(
        int(day[1]) == as_datetime(midnight).day
        for day, midnight in zip(named, midnights, strict=True)
        if day
    )
