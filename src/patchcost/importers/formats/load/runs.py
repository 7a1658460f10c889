"""Collects a load tool's runs, each through the rules for unfit rates and for failed work."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping
from patchcost.importers.formats.load import failures, pacing
from patchcost.importers.formats.load.failures import Work
from patchcost.importers.result import Result
from patchcost.model.run import WHOLE_RUN, Measurement


class Runs:
    def __init__(self, tool: str, document: Document) -> None:
        self.findings: list[grouping.Finding] = []
        self._tool = tool
        # A paste may show the command line, which tells more than the report.
        self._command = "\n".join(line.text for line in document.commands)
        self._failed: tuple[str, ...] = ()

    def add(
        self, figures: Sequence[Measurement], work: Work | None = None, unfit: str = ""
    ) -> None:
        """Adds one run of one test. `unfit` is the report's reason against its rate, if any."""
        figures, doubts = pacing.judged(figures, self._tool, self._command, unfit)
        kept, of_failures = failures.of_successes(figures, self._tool, work or Work(1, 0))
        self.findings += [*kept, *(doubts if kept else ()), *of_failures]
        if figures and not kept:
            self._failed = (WHOLE_RUN,)

    def results(self, environment: Mapping[str, str] | None = None) -> list[Result]:
        first, *rest = grouping.as_runs(self.findings, environment)
        return [replace(first, failed_tests=self._failed), *rest]
