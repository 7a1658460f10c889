"""Reads NAMD's wall clock, and its last benchmark line, which comes after load balancing."""

from collections.abc import Iterator

from patchcost.importers.document import Document
from patchcost.importers.formats.rows import facts, known, views
from patchcost.importers.result import Result
from patchcost.importers.scanner import Part, any_of
from patchcost.importers.text.numbers import NUMBER

_BANNER = r"Info: NAMD (\S+) for "
_WALL = rf"WallClock: ({NUMBER})[ \t]+CPUTime:"
# NAMD 3 may give ns/day in place of days/ns.
_BENCHMARK = rf"Info: Benchmark time: \S+ CPUs ({NUMBER}) s/step ({NUMBER}) (days/ns|ns/day)"
recognises = any_of(_BANNER, _BENCHMARK)


def read(document: Document) -> Iterator[Result]:
    for run in Part.whole(document).runs(_BANNER):
        wall = run.last(_WALL)
        if not wall or run.search("FATAL ERROR"):
            yield run.failed("failed or stops before its wall clock")
            continue
        parameters = known(
            nodes=run.integer(r"Info: Running on .* (\S+) physical nodes"),
            ranks=run.integer(r"Info: Running on (\S+) processors"),
            atoms=run.integer(r"Info: (\S+) ATOMS$"),
            steps=run.integer(r"Info: NUMBER OF STEPS +(\S+)"),
        )
        values = [("time", run.number(wall), "s")]
        if (benchmark := run.last(_BENCHMARK)) and (value := run.number(benchmark, 2)):
            speed, pace = (value, 1 / value) if benchmark[3] == "ns/day" else (1 / value, value)
            values += [
                ("speed", speed, "ns/day"),
                ("step-time", run.number(benchmark), "s/step"),
                ("pace", pace, "days/ns"),
            ]
        yield Result(
            measurements=views("namd", parameters, values),
            environment=facts(
                "namd", run.word(_BANNER), host=run.word(r"Info: 1 NAMD +\S+ +\S+ +\d+ +(\S+)")
            ),
        )
