"""The text of sar and mpstat, in any locale. It has local times and no zone."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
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
    """The rows under one header, which may be repeated. Cells are counted from the line's end."""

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


def place(all_pages: Sequence[Page], order: Order | None, recording: Recording) -> None:
    """Adds the pages to the recording. Their dates settle each other's order of day and month."""
    for page, midnight in zip(all_pages, _midnights(all_pages, order), strict=True):
        host = recording.host(page.host)
        host.restarts.update(midnight + time for time in page.restarts)
        # The banner was written with the file's first record, so a later restart may outdate it.
        start = min([*(times[0] for times, _ in page.cpu), *page.restarts], default=None)
        if start is not None:
            host.kernels[midnight + start] = page.release
            if page.cpus:
                host.cpu_counts[midnight + start] = page.cpus
        for times, modes in page.cpu:
            columns.add_percentages(recording, page.source, page.host, midnight + times, modes)
        for series, devices in page.work:
            dated = Series(midnight + series.times, series.values)
            columns.add_work(recording, page.source, page.host, dated, devices)


def _tables(lines: list[str], first: int, page: Page, recording: Recording) -> list[_Table]:
    tables: dict[tuple[str, ...], _Table] = {}
    table = None
    for number, line in enumerate(lines, first):
        # Averages begin with a word in the locale's language, and not with a time.
        if not (stamp := _CLOCK.match(line)) or not (cells := line[stamp.end() :].split()):
            continue
        clock = _seconds(stamp.groups())
        if "RESTART" in cells[:3]:
            page.restarts.append(table.dated(clock) if table and table.latest >= DAY else clock)
        elif "COM" in cells[:2]:
            continue
        elif not cells[-1][0].isdigit() and not any(cell[0].isdigit() for cell in cells):
            if (key := tuple(cells)) not in tables:
                work = columns.work_column(recording, cells)
                tables[key] = _Table(cells, columns.cpu_columns(cells), work)
            table = tables[key]
            table.latest = table.dated(clock)
        elif table and (table.modes or table.work is not None):
            if len(cells) != len(table.header):
                if number == first + len(lines) - 1:  # The tool was stopped in its last line.
                    break
                raise PatchcostError(
                    f"{page.source}, line {number}: It has {len(cells)} columns, and its header "
                    f"has {len(table.header)}. Give the output as the tool printed it."
                )
            if table.modes and "CPU" in table.header and cells[table.header.index("CPU")].isdigit():
                continue
            time = table.dated(clock)
            # Without an interval, mpstat prints the mean since the boot, at its header's time.
            if time != table.latest or table.times:
                table.times.append(time)
                table.rows.append(cells)
            table.latest = time
    return [table for table in tables.values() if table.rows]


def _keep(table: _Table, page: Page) -> None:
    times, cells = np.array(table.times, float), list(zip(*table.rows, strict=True))
    if table.modes:
        modes = [
            (mode, columns.numbers(cells[at], page.source)) for at, mode in table.modes.items()
        ]
        page.cpu.append((times, modes))
    if table.work is not None:
        named = [at for at, name in enumerate(table.header) if name in columns.DEVICE_COLUMNS]
        series = Series(times, columns.numbers(cells[table.work], page.source))
        page.work.append((series, list(cells[named[0]]) if named else None))


@lru_cache(maxsize=4096)
def _seconds(stamp: tuple[str, ...]) -> int:
    leading, hour, minute, second, trailing = stamp
    hours = int(hour)
    if half := leading or trailing:
        hours = hours % 12 + (12 if re.fullmatch(_AFTERNOON, half) else 0)
    return hours * HOUR + int(minute) * 60 + int(second)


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
