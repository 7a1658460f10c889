"""The progress bar, on stderr."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from patchcost.cli import output
from patchcost.measure.progress import Progress
from patchcost.model.secrets import masked
from patchcost.report.terminal import plain

_REDRAW_SECONDS = 0.25


class WarningsOnly(Progress):
    def warn(self, message: str) -> None:
        output.warning(message)


class Withholding(Progress):
    """Keeps the warnings back, for a result that shows them itself."""

    def __init__(self, shown: Progress) -> None:
        self.warnings: list[str] = []
        self._shown = shown

    def advance(self, activity: str, seconds_left: float) -> None:
        self._shown.advance(activity, seconds_left)

    def warn(self, message: str) -> None:
        self.warnings.append(message)


class _Bar(Progress):
    """The bar is drawn only between rounds, because a thread would disturb the timing."""

    def __init__(self) -> None:
        from rich import console, progress

        self.display = progress.Progress(
            progress.BarColumn(36),
            progress.TextColumn("{task.description}", markup=False),
            console=console.Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self.display.add_task("")
        self._started = time.monotonic()
        self._drawn = -math.inf

    def advance(self, activity: str, seconds_left: float) -> None:
        now, left = time.monotonic(), max(seconds_left, 0)
        if now - self._drawn >= _REDRAW_SECONDS:
            self._drawn, spent = now, now - self._started
            minutes, seconds = divmod(math.ceil(left), 60)
            text = f"{minutes}:{seconds:02} left  {plain(masked(activity))}"
            self.display.update(
                self._task, completed=spent, total=spent + left, description=text, refresh=True
            )

    def warn(self, message: str) -> None:
        self.display.stop()
        output.warning(message)
        self.display.start()


@contextmanager
def shown() -> Iterator[Progress]:
    if sys.stderr and sys.stderr.isatty():
        bar = _Bar()
        with bar.display:
            yield bar
    else:
        yield WarningsOnly()
