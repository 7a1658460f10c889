"""What `sadf -d` and `sadf -j` print, and sysstat's own files, which only sadf can read."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from patchcost.errors import PatchcostError
from patchcost.importers.text.dates import DateError, Dates
from patchcost.monitoring.formats import SADF_HEADER
from patchcost.monitoring.readers import columns
from patchcost.monitoring.recording import WHOLE, Recording, Series
from patchcost.monitoring.usage import Numbers

# Restarts and comments have the interval -1.
_EVENT = re.compile(r"\n([^;\n]*);-1;([^;\n]*);(?:(LINUX-RESTART)(?:\s*\((\d{1,5}) CPU\))?)?.*")
_WORK_REPORTS = ("-w", "-b", "-d", "-n", "DEV,TCP,UDP,NFSD")
_DEVICE_KEYS = ("iface", "disk-device", "intr", "cpu", "filesystem")
_SADF_SECONDS = 60


class _Moment(msgspec.Struct):
    date: str
    time: str
    cpu_count: int = 0


class _Restart(msgspec.Struct):
    boot: _Moment


class _Host(msgspec.Struct, rename="kebab"):
    nodename: str
    release: str
    number_of_cpus: int
    # Each sample is decoded on its own, so that a large file takes little memory.
    statistics: list[msgspec.Raw] = []
    restarts: list[_Restart] = []


class _Hosts(msgspec.Struct):
    hosts: list[_Host]


class _Report(msgspec.Struct):
    sysstat: _Hosts


def read_table(text: str, source: str, recording: Recording) -> None:
    events = _EVENT.findall(f"\n{text}")
    for name, stamp, is_restart, cpus in events:
        if is_restart:
            time = float(_times([stamp.removesuffix(" UTC")], source)[0])
            recording.host(name).restarts.add(time)
            if cpus:
                recording.host(name).cpu_counts[time] = int(cpus)
    _, *sections = SADF_HEADER.split(_EVENT.sub("", text) if events else text)
    bodies: dict[str, list[str]] = {}
    for header, body in zip(sections[::2], sections[1::2], strict=True):
        bodies.setdefault(header, []).append(body)
    for header, parts in bodies.items():
        names = ["hostname", "interval", "timestamp", *header.replace("[...]", "").split(";")]
        modes, work = columns.cpu_columns(names), columns.work_column(recording, names)
        if modes or work is not None:
            _read_rows("".join(parts), names, source, recording)


def _read_rows(body: str, names: list[str], source: str, recording: Recording) -> None:
    # sadf never groups thousands, so a comma is its locale's decimal mark.
    lines = [line for line in body.replace(",", ".").replace(" UTC", "").split("\n") if ";" in line]
    if not lines:
        return
    modes, work = columns.cpu_columns(names), columns.work_column(recording, names)
    has_devices = names[3] in columns.DEVICES
    kinds = dict.fromkeys((0, 2, 3) if has_devices else (0, 2), "O")
    kinds |= dict.fromkeys(modes if work is None else (*modes, work), "f8")
    try:
        fields = [(str(at), kinds.get(at, "U1")) for at in range(len(names))]
        table = np.loadtxt(lines, fields, comments=None, delimiter=";", ndmin=1)
    except ValueError as error:
        reason = str(error).partition(" at row")[0][:100]
        raise PatchcostError(
            f"{source}: A line does not fit its header ({reason}). Give the whole output of "
            "sadf -d, without -h."
        ) from None
    times = _times(table["2"].tolist(), source)
    for host, own in _by_host(table["0"]):
        rows, own_times = table[own], times[own]
        if modes:
            whole = np.isin(rows["3"], ("-1", "all")) if has_devices else slice(None)
            shares = [(mode, rows[str(at)][whole]) for at, mode in modes.items()]
            columns.add_percentages(recording, source, host, own_times[whole], shares)
        if work is not None:
            devices = rows["3"].tolist() if has_devices else None
            columns.add_work(recording, source, host, Series(own_times, rows[str(work)]), devices)


def _by_host(names: Numbers) -> Iterator[tuple[str, slice]]:
    """Each stretch of rows that are of one host."""
    starts = [0, *np.flatnonzero(names[1:] != names[:-1]) + 1, len(names)]
    for start, end in pairwise(starts):
        yield names[start].strip(), slice(start, end)


def _times(stamps: Sequence[str], source: str) -> Numbers:
    """sadf writes UTC, local time with -t or -T, or seconds since 1970 with -U."""
    with suppress(ValueError):
        if stamps[0].isdigit():
            return np.array(stamps, float)
        if len(stamps[0]) == len("2026-05-11 14:30:00"):
            return np.array(stamps, "datetime64[s]").astype(float)
    try:
        dates = Dates(stamps)
        return np.array([dates.parse(stamp.strip()).timestamp() for stamp in stamps])
    except DateError as error:
        raise PatchcostError(f"{source}: {error}") from None


def read_json(text: str | bytes, source: str, recording: Recording) -> None:
    try:
        for host in msgspec.json.decode(text, type=_Report).sysstat.hosts:
            _read_host(host, source, recording)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise PatchcostError(
            f"{source}: The JSON is not that of one run of sadf -j ({error}). "
            "Give each run a file of its own. For mpstat, give its text."
        ) from None


def _read_host(report: _Host, source: str, recording: Recording) -> None:
    stamps: list[str] = []
    shares: list[tuple[float, float]] = []
    work: list[tuple[int, str, float]] = []
    for sample in filter(None, map(msgspec.json.decode, report.statistics)):
        stamp = sample.pop("timestamp")
        loads = [*sample.pop("cpu-load", ()), *sample.pop("cpu-load-all", ())]
        totals = {"user": 0.0, "kernel": 0.0}
        whole = next((load for load in loads if load["cpu"] == "all"), None)
        for mode, quantity in columns.CPU_MODES.items():
            totals[quantity] += whole.get(mode, 0) if whole else np.nan
        for part, name, value in _figures(sample) if recording.per else ():
            if columns.counts_work(recording, name):
                work.append((len(stamps), part, value))
        stamps.append(f"{stamp['date']} {stamp['time']}")
        shares.append((totals["user"], totals["kernel"]))
    host, starts = recording.host(report.nodename), []
    for boot in (restart.boot for restart in report.restarts):
        starts.append(time := float(_times([f"{boot.date} {boot.time}"], source)[0]))
        host.restarts.add(time)
        if boot.cpu_count:
            host.cpu_counts[time] = boot.cpu_count
    if not stamps:
        return
    times, (user, kernel) = _times(stamps, source), np.array(shares).T
    # The release was written with the file's first record, so a later restart may outdate it.
    start = min([float(times[0]), *starts])
    host.kernels[start] = report.release
    host.cpu_counts.setdefault(start, report.number_of_cpus)
    columns.add_percentages(
        recording, source, host.name, times, [("user", user), ("kernel", kernel)]
    )
    if work:
        places, parts, values = zip(*work, strict=True)
        series = Series(times[list(places)], np.array(values, float))
        columns.add_work(recording, source, host.name, series, parts)


def _figures(node: Any) -> Iterator[tuple[str, str, float]]:
    """The device, name and value of each number in a sample."""
    if isinstance(node, list):
        for inner in node:
            yield from _figures(inner)
    elif isinstance(node, dict):
        device = next((str(node[key]) for key in _DEVICE_KEYS if key in node), WHOLE)
        for name, value in node.items():
            if isinstance(value, int | float):
                yield device, name, value
            else:
                yield from _figures(value)


def read_own_file(path: str, recording: Recording) -> None:
    if not (sadf := shutil.which("sadf")):
        raise PatchcostError(
            f"{path} is a file of sysstat, which only its program sadf can read. Install sysstat, "
            "or run sadf -j FILE -- -A on the machine that wrote it, and give that output."
        )
    reports = ["-u", "ALL", *(_WORK_REPORTS if recording.per else ())]
    # The variables of sysstat would change the zone of the times.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("S_")}
    try:
        done = subprocess.run(
            [sadf, "-j", os.path.realpath(path), "--", *reports],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment | {"LC_ALL": "C"},
            timeout=_SADF_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise PatchcostError(f"{path}: sadf could not read it: {error}.") from None
    if done.returncode:
        reason = " ".join(done.stderr.decode(errors="replace").split())[:200].rstrip(".")
        raise PatchcostError(
            f"{path}: sadf could not read it: {reason}. If another release of sysstat wrote it, "
            "run sadf -j FILE -- -A on that machine, and give the output."
        )
    read_json(done.stdout, path, recording)
