"""Opens the files and folders that the user named, and gives each to its reader."""

import os
from collections.abc import Sequence
from pathlib import Path

from patchcost.errors import PatchcostError
from patchcost.importers.hints import NO_HINTS, Hints
from patchcost.importers.text.dates import Order
from patchcost.monitoring import formats
from patchcost.monitoring.readers import grafana, range_json, sadf, sar, vmstat
from patchcost.monitoring.recording import Recording

MOST_BYTES = 64 * 2**20


def read(
    names: Sequence[str | os.PathLike[str]],
    per: str | None = None,
    order: Order | None = None,
    hints: Hints = NO_HINTS,
) -> Recording:
    recording = Recording(per)
    pages: list[sar.Page] = []
    try:
        paths = list(dict.fromkeys(path for name in names for path in formats.files_of(Path(name))))
        for path in paths:
            _check_size(path, path.stat().st_size)
        for path in paths:
            pages += _read_file(path, recording, order, hints)
    except OSError as error:
        raise PatchcostError(f"Cannot read {error.filename}: {error.strerror}.") from None
    sar.place(pages, order, recording)
    return recording


def _read_file(
    path: Path, recording: Recording, order: Order | None, hints: Hints
) -> list[sar.Page]:
    """The text of sar is returned, since its dates can be read only with those of all files."""
    source = str(path)
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    _check_size(path, len(content))
    if content.startswith(formats.SYSSTAT_MAGIC):
        sadf.read_own_file(source, recording)
        return []
    text = formats.text_of(content)
    del content
    match formats.format_of(text, source, recording.per):
        case "sar":
            return sar.pages(text, source, recording)
        case "sadf -d":
            sadf.read_table(text, source, recording)
        case "sadf -j":
            sadf.read_json(text, source, recording)
        case "vmstat":
            vmstat.read(text, source, recording)
        case "Prometheus":
            range_json.read(text, source, recording)
        case "Grafana":
            grafana.read(text, source, recording, order, hints.decimal)
        case None:
            raise PatchcostError(
                f"{source} is no output of sar, sadf, mpstat, vmstat or Prometheus, and no table "
                "with a column Time. Monitoring cannot be compared with other results."
            )
    return []


def _check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise PatchcostError(
            f"{path} is larger than {MOST_BYTES // 2**20} MiB. Split it, by host or by time."
        )
