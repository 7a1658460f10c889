"""Turns the timings of commands into results, for the tools that time any command."""

import difflib
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from patchcost.importers.document import Document
from patchcost.importers.formats import repeats
from patchcost.importers.result import Result
from patchcost.model import facts, secrets
from patchcost.model.doubts import Doubt
from patchcost.model.run import Measurement

# Commands that share this much of their text are two versions of one job.
_LEAST_LIKENESS = 0.6


class Timed(NamedTuple):
    command: str
    rows: list[Measurement]


def typed_before(document: Document, line: int) -> str:
    """The command that was last typed at a prompt above this line, if the paste shows any."""
    at = bisect_left(document.commands, line, key=lambda command: command.number)
    return document.commands[at - 1].text.strip() if at else ""


def results(
    document: Document,
    timings: Sequence[Timed],
    doubts: Sequence[Doubt] = (),
    may_be_stages: bool = True,
) -> list[Result]:
    """One command keeps its rows' test.

    Several are tests, or in a file by itself perhaps stages.
    """
    timings = [timed._replace(command=secrets.masked(timed.command)) for timed in timings]
    commands = list(dict.fromkeys(timed.command for timed in timings))
    if len(commands) < 2:
        rows = [row for timed in timings for row in timed.rows]
        return repeats.as_runs(rows, {facts.COMMAND: "".join(commands)}, doubts)
    alike = all(
        difflib.SequenceMatcher(None, commands[0][:200], other[:200]).ratio() >= _LEAST_LIKENESS
        for other in commands[1:10]
    )
    if document.hints.alone and may_be_stages and alike:
        return [
            replace(result, stage=command, reading="timings, with a stage for each command")
            for command in commands
            for result in repeats.as_runs(
                [row for timed in timings if timed.command == command for row in timed.rows],
                doubts=doubts if command == commands[0] else (),
            )
        ]
    rows = [replace(row, test=timed.command or row.test) for timed in timings for row in timed.rows]
    return repeats.as_runs(rows, doubts=doubts)
