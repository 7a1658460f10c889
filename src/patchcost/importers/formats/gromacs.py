"""Reads the timings at the end of a GROMACS log, to which mdrun appends its restarts."""

import re
from collections.abc import Iterator

from patchcost.importers.document import Document
from patchcost.importers.formats.rows import facts, known, views
from patchcost.importers.result import Result
from patchcost.importers.scanner import Part, any_of
from patchcost.importers.text.dates import ctime
from patchcost.importers.text.numbers import NUMBER

_BANNER = r"(?:Log file opened on.*\s+Host:.*\s+)?:-\) +(?:GROMACS|G  R  O  M  A  C  S)"
_TIME = rf"^[ \t]*Time:[ \t]+{NUMBER}[ \t]+({NUMBER})[ \t]+{NUMBER}"
_PERFORMANCE = r"^(.{0,80}\(ns/day\).*)\s+Performance:(.*)"
_METRICS = {"ns/day": "speed", "h/ns": "pace"}
recognises = any_of(_BANNER, _PERFORMANCE)


def read(document: Document) -> Iterator[Result]:
    for run in Part.whole(document).runs(_BANNER):
        time, performance = run.last(_TIME), run.last(_PERFORMANCE)
        columns = re.findall(r"\(([^()]+)\)", performance[1]) if performance else []
        # mdrun prints its timings even when it is cancelled.
        if run.search(r"Received the .{0,20}signal"):
            yield run.failed("was stopped by a signal")
        elif not (time and performance) or (
            len(performance[2].split()) != len(columns) or run.is_cut(performance, 3)
        ):
            yield run.failed("stops before its timings")
        else:
            units = [column.replace("hour/ns", "h/ns") for column in columns]
            figures = dict(zip(units, run.numbers(performance, 2), strict=True))
            yield _result(run, run.number(time), figures)


def _result(run: Part, seconds: float, figures: dict[str, float]) -> Result:
    parameters = known(
        nodes=run.integer(r"Running on (\S+) nodes? with"),
        ranks=run.integer(r"Using (\S+) MPI (?:process|thread)"),
        threads=run.integer(r"Using (\S+) OpenMP threads"),
        atoms=run.integer(r"There are: (\S+) Atoms"),
        steps=run.integer(r"Overriding nsteps with .*?: (\S+) steps")
        or run.integer(r"^[ \t]*nsteps +=(.*)"),
    )
    values = [(_METRICS[unit], value, unit) for unit, value in figures.items() if unit in _METRICS]
    # The wall time of a part of the steps says nothing: then the speed is the main metric.
    if not run.search(r"Run time exceeded|Restarting from checkpoint|Reading checkpoint file"):
        values.insert(0, ("time", seconds, "s"))
    return Result(
        measurements=views("gromacs", parameters, values),
        environment=facts(
            "gromacs",
            run.word(r"GROMACS version: +(?:VERSION )?(\S+)"),
            host=run.word(r"^[ \t]*Host: (\S+)") or run.word(r"Hardware detected on host (\S+)"),
        ),
        time=ctime(run.word(r"(?:Started mdrun on|Log file opened on)(.*)")),
    )
