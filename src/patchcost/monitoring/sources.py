"""Gets the recording, from files or from Prometheus, with the date of each host's update."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from patchcost.errors import PatchcostError, unknown_name
from patchcost.importers.hints import Hints
from patchcost.importers.text.dates import Order
from patchcost.model.words import listed
from patchcost.monitoring import updates
from patchcost.monitoring.prometheus.nodes import Nodes
from patchcost.monitoring.prometheus.server import Server
from patchcost.monitoring.readers import files
from patchcost.monitoring.recording import Host, Recording
from patchcost.monitoring.updates import Update
from patchcost.monitoring.usage import DAY, as_datetime

# The first and last time at which the user says that the update may have been. With None, each
# host's own record tells.
Span: TypeAlias = tuple[float, float] | None
# watch runs every day, so it asks a server for no more than this.
_WATCHED = 90 * DAY


def from_files(
    names: Sequence[str | os.PathLike[str]],
    span: Span,
    per: str | None,
    order: Order | None,
    hints: Hints,
) -> tuple[Recording, dict[str, Update]]:
    """Where no kernel changed, the update is the only restart, or the gap between two files."""
    recording = files.read(names, per, order, hints)
    hosts = recording.measured_hosts()
    if not per:
        # If only plain CPU use was recorded, no comparison is possible whatever the date.
        hosts[0].usage(None)
    if span and not recording.is_dated:
        raise PatchcostError(
            "Without -t, vmstat prints no times. Leave out --at, and name two files: one from "
            "before the update, and one from after it."
        )
    dates = _dates(hosts, span)
    if not dates and (gap := _between_files(recording)):
        dates = {host.name: gap for host in hosts}
    if not dates:
        dates = {host.name: update for host in hosts if (update := updates.only_restart(host))}
    if not dates:
        raise _no_update(hosts)
    return recording, dates


def from_prometheus(
    url: str, chosen: Sequence[str], span: Span, per: str | None
) -> tuple[Recording, dict[str, Update]]:
    nodes = Nodes(Server(url), per, time.time())
    hosts = list(nodes.recording.hosts.values())
    _check_hosts(chosen, nodes.recording.hosts)
    dates = _dates(hosts, span)
    wanted = [update for name, update in dates.items() if not chosen or name in chosen]
    if not wanted:
        raise _no_update([host for host in hosts if not chosen or host.name in chosen])
    nodes.fetch_usage(
        min(update.start for update in wanted) - updates.LONGEST_SIDE,
        max(update.end for update in wanted) + updates.LONGEST_SIDE,
    )
    return nodes.recording, dates


def to_watch(
    names: Sequence[str | os.PathLike[str]],
    url: str | None,
    per: str | None,
    order: Order | None,
    hints: Hints,
) -> tuple[Recording, list[str], str]:
    """The recording, the hosts that were chosen, and the name under which alerts are kept."""
    if url is None:
        if not names:
            raise PatchcostError(
                "--per is for monitoring. Name its files, or add --prometheus URL."
            )
        recording = files.read(names, per, order, hints)
        if not recording.is_dated:
            raise PatchcostError("Without -t, vmstat prints no times, so it cannot be watched.")
        # sysstat's files come and go, so their folder names them.
        first = Path(names[0]).resolve()
        return recording, [], ascii((str(first if first.is_dir() else first.parent), per))
    server, chosen = Server(url), [os.fspath(name) for name in names]
    nodes = Nodes(server, per, time.time())
    _check_hosts(chosen, nodes.recording.hosts)
    nodes.fetch_usage(time.time() - _WATCHED)
    return nodes.recording, chosen, ascii((server.name, per))


def _check_hosts(chosen: Sequence[str], known: Mapping[str, Host]) -> None:
    for name in chosen:
        if name not in known:
            remedy = f"With --prometheus, each name is a host, such as {listed(known, 3)}."
            raise unknown_name("host", name, known, remedy)


def _dates(hosts: Sequence[Host], span: Span) -> dict[str, Update]:
    found = {host.name: updates.at(host, *span) if span else updates.latest(host) for host in hosts}
    return {name: update for name, update in found.items() if update}


def _between_files(recording: Recording) -> Update | None:
    """Two files are the two sides, unless they overlap or the last restart lies within one."""
    if len(recording.spans) != 2:
        return None
    (_, first_end), (second_start, _) = sorted(recording.spans.values())
    restarts = [time for host in recording.hosts.values() for time in host.restarts]
    if first_end >= second_start or (restarts and not first_end < max(restarts) < second_start):
        return None
    return Update(second_start, second_start)


def _no_update(hosts: Sequence[Host]) -> PatchcostError:
    restarts = sorted({time for host in hosts for time in host.restarts}, reverse=True)
    times = listed((f"{as_datetime(time):%Y-%m-%d %H:%M}" for time in restarts), 4)
    return PatchcostError(
        f"The record of {listed((host.name for host in hosts), 3)} shows no change of kernel. "
        "Give the time of the update, as in --at '2026-05-11 14:30'."
        + (f" It shows restarts at {times}." if restarts else "")
    )
