"""What tables know of suites. UnixBench's names are results, and its tests have an index."""

from collections.abc import Sequence

from msgspec.structs import replace

from patchcost.importers.formats.unixbench import index
from patchcost.importers.result import remark, unsure
from patchcost.model.doubts import Doubt
from patchcost.model.run import Measurement

# The other table modules know a suite only by this vocabulary.
SCORE, UNITS = index.SCORE, (index.INDEX_VALUE,)
find_test, copies_in = index.find, index.copies_in


def with_index(members: Sequence[Measurement]) -> tuple[list[Measurement], list[Doubt]]:
    groups: dict[str, list[Measurement]] = {}
    for row in members:
        groups.setdefault(repr((row.metric, row.parameters)), []).append(row)
    kept, doubts = [], []
    suites: list[object] = []
    for group in groups.values():
        tests = [row for row in group if index.find(row.test)]
        scores = [row for row in group if index.SCORE.match(row.test)]
        published = scores[0].value if len(scores) == 1 else None
        usable = len(tests) > 1 and all(row.better == "higher" for row in tests)
        indexed = index.indexed(tests, published) if usable else None
        if not indexed:
            kept += group
            if usable:
                doubts.append(
                    remark(
                        "There is no UnixBench index, since these could be raw results or index "
                        "values. Add a column unit, with lps and the like or with index."
                    )
                )
            continue
        if published and not index.agrees(indexed, published):
            doubts.append(
                unsure(f"The table's index of {published:g} does not follow from its rows.")
            )
        elif published:
            indexed = index.as_published(indexed, published)
        kept += [*indexed, *(row for row in group if row not in tests and row not in scores)]
        suites.append(indexed[0].parameters.get("copies"))
    if not suites:
        return list(members), doubts
    if len(set(suites)) < len(suites):
        # Each of several tables with the same count of copies has an index of its own.
        kept = [
            replace(row, index=" ".join(map(str, (row.index, *row.parameters.values()))))
            if row.index
            else row
            for row in kept
        ]
    return kept, doubts
