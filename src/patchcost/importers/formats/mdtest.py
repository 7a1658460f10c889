"""Reads MDTest's summary of rates. Verbose lines and the summary of times reuse its row names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from patchcost.importers.document import Document
from patchcost.importers.formats.rows import facts, figure, file_system, known, summary, wall_time
from patchcost.importers.result import Result
from patchcost.importers.scanner import Part
from patchcost.model.run import Measurement, Parameters

_LAUNCHED = r"mdtest-(\S+) was launched with"
_STARTED = r"-- started at (.*) --"
_SIZE = r"^[ \t]*(\d[\d,]*) tasks, (\d[\d,]*) (?:files|directories)"
_RATES = r"SUMMARY(?: rate)?(?: \(in ops/sec\))?: \(of (\d+) iterations\)"
_ROW = r"^[ \t]*((?:Directory|File|Tree) [a-z]+)[ \t]*(:?)[ \t]*(.*)"
# A row has the job's max, min, mean and deviation. Three more, for one rank, may come first.
_WIDTHS = (4, 7)


def recognises(document: Document) -> bool:
    whole = Part.whole(document)
    return bool(whole.search(_LAUNCHED) or (whole.search(_RATES) and whole.search(_ROW)))


def read(document: Document) -> Iterator[Result]:
    whole = Part.whole(document)
    for run in whole.split(_STARTED) or whole.runs(_LAUNCHED):
        # With -f and -l, one run steps through several counts of ranks.
        steps = run.runs(_SIZE)
        measurements: list[Measurement] = []
        for step in steps:
            for table in step.split("SUMMARY"):
                measurements += _rates(table, _parameters(run, step))
        finished = _time(run.word(r"-- finished at (.*) --"))
        if not measurements:
            yield run.failed("has no summary of rates")
            continue
        began = _time(run.word(_STARTED))
        # With -W, the wall time is the stonewall's and not the file system's.
        if len(steps) == 1 and not run.search(r"Command line used:.* '?-W[' =]*[1-9]"):
            measurements[:0] = wall_time("mdtest", _parameters(run, run), began, finished)
        yield Result(
            measurements=tuple(measurements),
            environment=facts("mdtest", run.word(_LAUNCHED)),
            time=began,
        )


def _parameters(run: Part, step: Part) -> Parameters:
    command = run.word(r"Command line used:(.*)").replace("'", "")

    def option(letter: str) -> str:
        match = re.search(rf" -{letter}[ =]?(\S+)", command)
        return match[1] if match else ""

    depth = option("z").lstrip("0")
    per_rank = re.search(r" -[A-Za-z]*u[A-Za-z]*(?: |$)", command)
    layout = ("tree" if depth else "directory") + ("-per-rank" if per_rank else "")
    return known(
        nodes=run.integer(r"task\(s\) on (\S+) node"),
        ranks=step.integer(_SIZE) or run.integer(r"launched with (\S+) total"),
        layout=command and layout,
        items=step.integer(r"^[ \t]*\d[\d,]* tasks, (\S+)"),
        write=option("w").lstrip("0"),
        file_system=file_system(run.word(r"^[ \t]*Path *:(.*)") or option("d")),
    )


def _rates(table: Part, parameters: Parameters) -> Iterator[Measurement]:
    iterations = table.integer(_RATES)
    if not iterations:
        return
    for row, part in table.sections(_ROW):
        if len(row[3].split()) not in _WIDTHS or table.is_cut(row, 3):
            raise part.error(f"The row {row[1]} is cut off or wrapped. Use the output as it was.")
        mean, deviation = table.numbers(row, 3)[-2:]
        if mean:  # A phase that was skipped has zeros.
            # The release that dropped the colons also began to divide by one less than the count.
            value = summary(mean, deviation, iterations, divided_by_count=bool(row[2]))
            test = "mdtest-" + row[1].lower().replace(" ", "-")
            yield figure(test, "rate", parameters, value, "ops/s")


def _time(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.strptime(text, "%m/%d/%Y %H:%M:%S").replace(tzinfo=UTC)
    return None
