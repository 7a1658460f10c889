"""What sysstat has recorded on this machine."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from patchcost.analysis.stages import DEFAULT_TOLERANCE
from patchcost.errors import PatchcostError
from patchcost.model.comparison import Stage
from patchcost.monitoring import comparing, updates
from patchcost.monitoring.formats import SYSSTAT_NAME
from patchcost.monitoring.readers import files
from patchcost.monitoring.usage import DAY

# Debian's place, and that of Red Hat and SUSE.
SYSSTAT_FOLDERS = (Path("/var/log/sysstat"), Path("/var/log/sa"))


def sysstat_files(moment: datetime, folders: Sequence[Path] = SYSSTAT_FOLDERS) -> list[Path]:
    """The files of the days around this moment. A file is last written at the end of its day."""
    paths = (path for folder in folders for path in folder.glob("sa*"))
    return sorted(
        path
        for path in paths
        if SYSSTAT_NAME.fullmatch(path.name) and path.is_file()
        if abs(path.stat().st_mtime - moment.timestamp()) <= updates.LONGEST_SIDE + DAY
    )


def recorded(moment: datetime, folders: Sequence[Path] = SYSSTAT_FOLDERS) -> list[Path]:
    if not (paths := sysstat_files(moment, folders)):
        raise PatchcostError(
            f"sysstat has no record of {moment:%Y-%m-%d} on this machine. Name the files of your "
            "monitoring, or add --prometheus URL."
        )
    return paths


def compare_around(
    moment: datetime,
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    folders: Sequence[Path] = SYSSTAT_FOLDERS,
) -> Stage | str:
    """The change at this moment, or else a sentence that says why none could be measured."""
    time = moment.timestamp()
    try:
        if not (paths := sysstat_files(moment, folders)):
            return "sysstat has no record of that time, so the change could not be measured."
        recording = files.read(paths)
        dates = {host.name: updates.at(host, time, time) for host in recording.measured_hosts()}
        return comparing.compare(recording, dates, tolerance=tolerance).stages[0]
    except OSError as error:
        return f"sysstat's files could not be read: {error.strerror}."
    except PatchcostError as error:
        return f"sysstat's record gives no answer. {error}"
