"""pgbench and ab write their percentiles to files, which their importers read after the report."""

import re
from collections.abc import Sequence
from pathlib import Path

from patchcost.importers.formats.load.calls import Call, calls

_MOST_LOG_BYTES = 2**23
_LOG_PREFIX = "pgbench_log"


def asks_for_log(call: Call) -> bool:
    return any(re.fullmatch(r"--log|-[SNnCrv]*l[SNnCrv]*", word) for word in call.words)


class PercentileFiles:
    """Make this before the command's first run. `text` is its command line."""

    def __init__(self, text: str, folder: Path, scratch: Path) -> None:
        self._folder, self._scratch = folder, scratch
        self._logging = list(filter(asks_for_log, calls(text, "pgbench")))
        self._tables = [name for call in calls(text, "ab") if (name := call.value("-e"))]
        self._logs_seen = set(self._logs())

    def redirected(self, argv: Sequence[str]) -> tuple[str, ...]:
        """pgbench writes a new log for each run, so those go to the scratch folder."""
        program, *words = argv
        call = Call(words)
        if Path(program).stem == "pgbench" and asks_for_log(call) and not call.has("--log-prefix"):
            words.insert(0, f"--log-prefix={self._scratch / _LOG_PREFIX}")
        return (program, *words)

    def take(self, tool: str) -> list[bytes]:
        """What the last run of the tool wrote."""
        if tool == "apachebench":
            tables = [self._folder / name for name in self._tables]
            return [table.read_bytes() for table in tables if table.is_file()]
        logs = set(self._logs()) - self._logs_seen if tool == "pgbench" else set()
        contents = []
        for log in logs:
            with log.open("rb") as file:  # The opening of a huge log stands for all of it.
                contents.append(file.read(_MOST_LOG_BYTES // len(logs)).rpartition(b"\n")[0])
            if log.parent == self._scratch:
                log.unlink()
            else:
                self._logs_seen.add(log)
        return contents

    def _logs(self) -> list[Path]:
        if not self._logging:
            return []
        prefixes = [call.value("--log-prefix") or _LOG_PREFIX for call in self._logging]
        places = [*(self._folder / prefix for prefix in prefixes), self._scratch / _LOG_PREFIX]
        return [log for place in places for log in place.parent.glob(f"{place.name}.[0-9]*")]
