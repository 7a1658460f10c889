"""Reads the total times on the last line of NWChem's output, not those of each task."""

from collections.abc import Iterator

from patchcost.importers.document import Document
from patchcost.importers.formats.rows import facts, known, views
from patchcost.importers.result import Result
from patchcost.importers.scanner import Part, any_of
from patchcost.importers.text.dates import ctime
from patchcost.importers.text.numbers import NUMBER

_BANNER = r"Northwest Computational Chemistry Package \(NWChem\) *(\S*)"
_TOTAL = rf"Total times[ \t]+cpu:[ \t]*({NUMBER})s[ \t]+wall:[ \t]*({NUMBER})s"
recognises = any_of(_BANNER, _TOTAL)


def read(document: Document) -> Iterator[Result]:
    for run in Part.whole(document).runs(_BANNER):
        total = run.last(_TOTAL)
        if not total:
            yield run.failed("stops before its total times")
            continue
        parameters = known(
            ranks=run.integer(r"^[ \t]*nproc +=(.*)"),
            input=run.word(r"^[ \t]*input +=(.*)").rpartition("/")[2],
        )
        times = [("time", run.number(total, 2), "s")]
        if cpu_seconds := run.number(total, 1):
            times.append(("cpu-time", cpu_seconds, "s"))
        yield Result(
            measurements=views("nwchem", parameters, times),
            environment=facts(
                "nwchem", run.word(_BANNER), host=run.word(r"^[ \t]*hostname +=(.*)")
            ),
            time=ctime(run.word(r"^[ \t]*date +=(.*)")),
        )
