"""Collects a load tool's runs, each through the rules for unfit rates and for failed work."""

from collections.abc import Mapping, Sequence

from patchcost.importers.document import Document
from patchcost.importers.formats import repeats
from patchcost.importers.formats.load import failures, pacing
from patchcost.importers.formats.load.failures import Work
from patchcost.importers.result import Result
from patchcost.model.doubts import Doubt
from patchcost.model.run import WHOLE_RUN, Measurement


class Runs:
    def __init__(self, tool: str, document: Document) -> None:
        self.doubts: list[Doubt] = []
        self._tool = tool
        # A paste may show the command line, which tells more than the report.
        self._command = "\n".join(line.text for line in document.commands)
        self._figures: list[Measurement] = []
        self._failed: list[str] = []

    def add(
        self, figures: Sequence[Measurement], work: Work | None = None, unfit: str = ""
    ) -> None:
        """Adds one run of one test. `unfit` is the report's reason against its rate, if any."""
        figures, doubts = pacing.judged(figures, self._tool, self._command, unfit)
        kept, of_failures = failures.of_successes(figures, self._tool, work or Work(1, 0))
        self._figures += kept
        self.doubts += [*(doubts if kept else ()), *of_failures]
        if figures and not kept:
            self._failed.append(WHOLE_RUN)

    def leave_out(self, doubt: Doubt) -> None:
        """Notes a run that failed as a whole."""
        self.doubts.append(doubt)
        self._failed.append(WHOLE_RUN)

    def results(self, environment: Mapping[str, str] | None = None) -> list[Result]:
        return repeats.as_runs(self._figures, environment, self.doubts, self._failed)
