"""The output of vmstat. It names no host, has times only with -t, and rounds to whole percents."""

import re

import numpy as np

from patchcost.errors import PatchcostError
from patchcost.monitoring.formats import VMSTAT_HEADER
from patchcost.monitoring.readers import columns
from patchcost.monitoring.recording import UNNAMED, Quantity, Recording, Series

_STAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
_MODES: dict[str, Quantity] = {"us": "user", "gu": "user", "sy": "kernel"}
_WORK = ("bi", "bo", "in", "cs")


def read(text: str, source: str, recording: Recording) -> None:
    header: list[str] = []
    rows, stamps = [], []
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        if VMSTAT_HEADER.match(line):
            header = line.split()
        elif header and line.lstrip()[:1].isdigit():
            stamp = _STAMP.search(line)
            cells = _STAMP.sub("", line).split()
            # With -t, the header ends with the name of the time zone.
            names = header[: len(cells)] if stamp else header
            if len(cells) == len(names) and "id" in names:
                rows.append(dict(zip(names, cells, strict=True)))
                stamps += [stamp[0]] if stamp else []
            elif number < len(lines):
                raise PatchcostError(
                    f"{source}, line {number}: It does not have the columns of its header. "
                    "Give the output as vmstat printed it."
                )
    if len(rows) < 2:
        raise PatchcostError(f"{source}: It has only the mean since the boot. Run vmstat -t 10.")
    if len(stamps) == len(rows):
        try:
            times = np.array(stamps, "datetime64[s]").astype(float)
        except ValueError as error:
            raise PatchcostError(f"{source}: {error}.") from None
    else:
        recording.is_dated = False
        times = max((end for _, end in recording.spans.values()), default=0) + np.arange(len(rows))
    # The first row is the mean since the boot.
    times, rows = times[1:], rows[1:]
    values = {
        name: columns.numbers([row.get(name, "0") for row in rows], source)
        for name in (*_MODES, *_WORK)
    }
    modes = [(mode, values[name]) for name, mode in _MODES.items()]
    columns.add_percentages(recording, source, UNNAMED, times, modes, rounding=1.0)
    for name in filter(recording.counts_work, _WORK):
        recording.add(source, UNNAMED, "work", Series(times, values[name]))
