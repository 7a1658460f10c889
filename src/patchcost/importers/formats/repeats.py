"""Splits a file to which a tool's output was appended again and again into runs."""

from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from patchcost.importers.result import Result
from patchcost.model.doubts import Doubt
from patchcost.model.run import Key, Measurement


def as_runs(
    measurements: Iterable[Measurement],
    environment: Mapping[str, str] | None = None,
    doubts: Iterable[Doubt] = (),
    failed_tests: Iterable[str] = (),
) -> list[Result]:
    """The first of each measurement goes to the first run, its repeat to the second, and so on."""
    runs: list[list[Measurement]] = [[]]
    counts: Counter[Key] = Counter()
    for row in measurements:
        if counts[row.key] == len(runs):
            runs.append([])
        runs[counts[row.key]].append(row)
        counts[row.key] += 1
    facts = {fact: value for fact, value in (environment or {}).items() if value}
    first, *rest = (Result(measurements=tuple(run), environment=facts) for run in runs)
    failed = tuple(dict.fromkeys(failed_tests))
    return [replace(first, doubts=tuple(dict.fromkeys(doubts)), failed_tests=failed), *rest]
