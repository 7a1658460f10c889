"""Reads what the load tools in a command report, with the help of their command lines."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from patchcost.errors import PatchcostError
from patchcost.importers.document import MAX_BYTES, Document
from patchcost.importers.formats.load import pacing
from patchcost.importers.formats.load.calls import PROGRAMS, calls
from patchcost.measure.samplers import command_text, patterns, readings
from patchcost.measure.samplers.percentile_files import PercentileFiles, asks_for_log
from patchcost.measure.samplers.readings import Reading
from patchcost.measure.samplers.sampler import Bench, SkippedError
from patchcost.model import terms
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import Measurement, describe
from patchcost.workloads.workload import CommandWorkload

# The flags that make the tools report the percentiles of their latency.
_PERCENTILES = {
    "pgbench": "-l",
    "redis-benchmark": "--csv",
    "memtier": "--print-percentiles 50,99",
    "wrk": "--latency",
    "apachebench": "-e percentiles.csv",
}
# These tools report the server's error replies, and memtier its count of requests, on stderr.
_ON_STDERR = {
    "memtier": re.compile(rb"handle error response.*|\[RUN #\d+ 100%[^\r\n]*"),
    "redis-benchmark": re.compile(rb"Error from server.*"),
}
# With more lines than this the count of requests is cut off too, and the run counts as failed.
_MOST_ERROR_LINES = 200_000


def is_named(argv: Sequence[str], folder: Path | None = None) -> bool:
    """Whether a load tool is among the command's words, or in the script that it starts."""
    text = command_text.of(argv, folder)
    return any(calls(text, program) for program in PROGRAMS.values())


def drift(reading: Reading) -> str:
    return "device" if reading.tool == "fio" else "application"


class Reader:
    """Reads the rounds of one command. Without `scratch`, the command ran on another machine."""

    def __init__(self, argv: Sequence[str], folder: Path | None, scratch: Path | None) -> None:
        self.text = command_text.of(argv, folder)
        self._calls = {name: calls(self.text, program) for name, program in PROGRAMS.items()}
        self._files = PercentileFiles(self.text, folder or Path(), scratch) if scratch else None
        self.argv = self._files.redirected(argv) if self._files else tuple(argv)
        # The formats that the first round showed, which every later round must have too.
        self._formats: list[str] | None = None if any(self._calls.values()) else []

    @property
    def reads(self) -> bool:
        return self._formats != []

    def read(self, output: Path, errors: Path) -> list[Reading]:
        """One reading for each tool. It is empty if the output is no load tool's."""
        found = []
        for name in self._recognised(output):
            reading = self.read_as(name, output, errors)
            extra = self._files.take(name) if self._files else []
            # The files do not say which of several runs of the tool they belong to.
            if extra and reading.runs == 1 and not _has_tail(reading.figures):
                reading = self.read_as(name, output, errors, extra)
            # To its user, the tool's load is the application, whatever the importer calls it.
            figures = [replace(figure, kind="application") for figure in reading.figures]
            doubts = list(reading.doubts)
            if all(doubt.kind is not DoubtKind.FAILED_WORK for doubt in doubts):
                doubts += self._percentile_hint(name, figures)
            found.append(reading._replace(figures=figures, doubts=doubts))
        return found

    def read_as(
        self, name: str, output: Path, errors: Path, extra: Sequence[bytes] = ()
    ) -> Reading:
        """Reads the output in a given format, which need not be that of a load tool."""
        reading = readings.by_importer(name, _document(name, output, errors, extra))
        figures, doubts = pacing.judged(reading.figures, name, self.text)
        return reading._replace(figures=figures, doubts=[*reading.doubts, *doubts])

    def doubts_of(self, figures: Sequence[Measurement], output: Path, errors: Path) -> list[Doubt]:
        """What the tools say against figures that the user's own patterns took from them."""
        from patchcost.importers import registry

        test = describe(figures[0].test, figures[0].parameters)
        doubts = []
        for name in self._recognised(output):
            with suppress(PatchcostError):  # The user may have kept only a part of the report.
                for result in registry.importer(name).read(_document(name, output, errors)):
                    failures = (d for d in result.doubts if d.kind is DoubtKind.FAILED_WORK)
                    doubts += [replace(doubt, subject=test) for doubt in failures]
        if all(figure.detail or figure.better == "higher" for figure in figures):
            reasons = {name: pacing.reason_in(self.text, name) for name in PROGRAMS}
            doubts += [pacing.unfit_rate(name, why, test) for name, why in reasons.items() if why]
        return doubts

    def of_command(
        self, workload: CommandWorkload, output: Path, errors: Path, bench: Bench
    ) -> list[Measurement]:
        """The figures that a user's command reports, by its --metric or as a load tool."""
        try:
            if workload.metrics:
                files = [file for file in (output, errors) if file.exists()]
                figures = patterns.by_patterns(workload, workload.metrics, files, bench)
                bench.doubts.add(*self.doubts_of(figures, output, errors))
                return figures
            return [
                figure
                for reading in self.read(output, errors)
                for figure in readings.as_round(reading, workload, drift(reading), bench)
            ]
        except SkippedError as error:
            raise PatchcostError(f"The command's output cannot be read. {error}") from None

    def _recognised(self, output: Path) -> list[str]:
        from patchcost.importers import registry

        if self._formats is None:
            self._formats = []
            with suppress(SkippedError):
                printed = readings.printed(output)
                self._formats = [
                    name for name in PROGRAMS if registry.importer(name).recognises(printed)
                ]
        return self._formats

    def _percentile_hint(self, name: str, figures: Sequence[Measurement]) -> Iterator[Doubt]:
        flag, made = _PERCENTILES.get(name), self._calls[name]
        if not flag or not made or _has_tail(figures):
            return
        if name in ("pgbench", "apachebench") and not self._files:
            return  # These flags write files, which stay on the other machine.
        if name == "pgbench" and any(map(asks_for_log, made)):
            text = (
                "pgbench's log gave no percentiles. They need a single run of pgbench with 100 "
                "transactions or more, and a log in the current folder or at a plain --log-prefix."
            )
        elif any(call.has(flag.split()[0]) for call in made):
            return
        else:
            instead = " in place of -q" if name == "redis-benchmark" else ""
            text = f"For the percentiles of latency, give {name} the flag {flag}{instead}."
        yield Doubt(DoubtKind.NO_PERCENTILES, text, name)


def _has_tail(figures: Sequence[Measurement]) -> bool:
    return any("p9" in figure.metric for figure in figures if terms.is_percentile(figure))


def _document(name: str, output: Path, errors: Path, extra: Sequence[bytes] = ()) -> Document:
    document = readings.printed(output)
    if name in _ON_STDERR and errors.is_file():
        with errors.open("rb") as file:
            file.seek(max(0, errors.stat().st_size - MAX_BYTES // 2))
            extra = [*extra, *_ON_STDERR[name].findall(file.read())[:_MOST_ERROR_LINES]]
    return Document(document.name, b"\n".join([document.content, *extra])) if extra else document
