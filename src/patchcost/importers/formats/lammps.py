"""Reads the loop time of each `run` in a LAMMPS log. The loops are different work, not repeats."""

import re
from collections.abc import Iterator
from itertools import chain

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping
from patchcost.importers.formats.rows import facts, known, views
from patchcost.importers.result import Result
from patchcost.importers.scanner import Part, any_of
from patchcost.importers.text.numbers import NUMBER
from patchcost.model.run import Measurement

_BANNER = r"^[ \t]*LAMMPS \((\d.{0,60})\)"
_LOOP = rf"Loop time of ({NUMBER}) on (\S+) procs.{{0,40}} for (\S+) steps with (\S+) atoms"
_SECTIONS = {
    "Pair": "pair",
    "Kspace|Kspce": "kspace",
    "Neigh": "neighbour",
    "Comm": "communication",
}
recognises = any_of(_BANNER, _LOOP)


def read(document: Document) -> Iterator[Result]:
    for run in Part.whole(document).runs(_BANNER):
        loops = [(totals, loop) for totals, loop in run.sections(_LOOP) if totals[3] != "0"]
        # Releases that print a performance line also close the log with a wall time.
        unfinished = run.search("^[ \t]*Performance:") and not run.search("Total wall time")
        if run.search(r"^[ \t]*ERROR(?: on proc \d+)?:"):
            yield run.failed("ended with an error")
        elif run.search("Wall time limit reached"):
            yield run.failed("reached its time limit")
        elif not loops or (unfinished and run.search(_BANNER)):
            yield run.failed("is unfinished or times no steps")
        else:
            rows = (_loop(*loop, at if loops[1:] else None) for at, loop in enumerate(loops, 1))
            yield grouping.as_run(chain(*rows), facts("lammps", run.word(_BANNER)))


def _loop(totals: re.Match[str], loop: Part, position: int | None) -> tuple[Measurement, ...]:
    threads = loop.integer(r"MPI tasks x (\d+) OpenMP") or 1
    parameters = known(
        ranks=loop.integer(r"CPU use with (\S+) MPI") or loop.integer(r" on (\S+) procs"),
        threads=threads > 1 and threads,
        atoms=loop.integer(r" with (\S+) atoms"),
        steps=loop.integer(r" for (\S+) steps"),
        loop=position,
    )
    figures = [("time", loop.number(totals), "s")]
    details = [
        ("speed", "ns/day", rf"Performance: ({NUMBER}) ns/day"),
        ("rate", "steps/s", rf"Performance:.* ({NUMBER}) timesteps/s"),
        *(
            # The pattern takes the average over the ranks, in the old layout or the new.
            (f"{name}-time", "s", rf"^[ \t]*(?:{label}) +(?:time \(%\) =|\|[^|\n]*\|) +({NUMBER}) ")
            for label, name in _SECTIONS.items()
        ),
    ]
    for metric, unit, pattern in details:
        if (match := loop.search(pattern)) and (value := loop.number(match)):
            figures.append((metric, value, unit))
    return views("lammps", parameters, figures)
