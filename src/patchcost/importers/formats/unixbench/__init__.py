"""Reads UnixBench's report: versions 4.1 to 6, as text or HTML, whole or pasted in part."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from patchcost.importers import stage_names
from patchcost.importers.document import Document
from patchcost.importers.formats.unixbench import index as index
from patchcost.importers.formats.unixbench.report import VERSION, Block, blocks_of, family_of
from patchcost.importers.formats.unixbench.report import recognises as recognises
from patchcost.importers.result import Result, failure, remark, unsure
from patchcost.model.comparison import INDEX
from patchcost.model.doubts import Doubt
from patchcost.model.facts import HOST, KERNEL
from patchcost.model.run import Measurement, Parameters

RESULT_LINE = re.compile(rf"(?i)^\W*(?:{'|'.join(re.escape(t.name) for t in index.TESTS)}).*\d\.\d")
_NUMBERED_RUN = re.compile(r"\brun\W*\d", re.IGNORECASE)
_REPEATS = (
    "The file holds several runs, which count as repeats. If they are stages, put a line "
    "before or after above each."
)


def read(document: Document) -> Iterator[Result]:
    blocks = list(blocks_of(document))
    stages = _stages(blocks)
    runs: list[tuple[str, list[Block]]] = []
    for stage, block in zip(stages, blocks, strict=True):
        earlier = runs[-1][1] if runs and runs[-1][0] == stage else []
        counts = [other.copies for other in earlier]
        if block.copies is None and None in counts:
            raise document.error(
                "A second run starts here, and neither says how many copies it ran. Put a line "
                "such as '4 copies', or 'before' and 'after', above each.",
                block.line,
            )
        if earlier and block.copies not in counts and _same_machine(earlier[0], block):
            earlier.append(block)
        else:
            runs.append((stage, [block]))
    order = stage_names.ordered(list(dict.fromkeys(stages)))
    of_file = [remark(_REPEATS)] if len(runs) > len(order) else []
    for stage, members in sorted(runs, key=lambda run: order.index(run[0])):
        tables = [_measurements(block) for block in members]
        yield Result(
            measurements=tuple(row for rows in tables for row in (*rows, *_lone_indexes(rows))),
            environment=members[0].environment,
            time=members[0].time,
            doubts=(*of_file, *chain(*map(_doubts, members, tables))),
            stage=stage,
        )


def _stages(blocks: Sequence[Block]) -> list[str]:
    """Runs in one file are stages if captions, kernels or headings differ, and else repeats."""
    if len({block.copies for block in blocks}) < len(blocks):
        for names in (
            [block.stage or "first" for block in blocks],
            [block.environment.get(KERNEL, "") for block in blocks],
            ["" if _NUMBERED_RUN.search(block.heading) else block.heading for block in blocks],
        ):
            if all(names) and len(set(names)) > 1:
                return names
    return [""] * len(blocks)


def _same_machine(first: Block, second: Block) -> bool:
    return all(first.environment.get(key) == second.environment.get(key) for key in (HOST, KERNEL))


def _measurements(block: Block) -> list[Measurement]:
    baselines = dict(block.baselines)
    if "" not in block.scores:  # The report's own index is missing or cut off.
        baselines = {test.name: test.baseline for test in index.TESTS} | baselines
    counted = [name for name in block.results if baselines.get(name) and not family_of(name)]
    # Version 4 has no Shell Scripts (1 concurrent) in its index.
    full_count = len(index.TESTS) - block.environment.get(VERSION, "").startswith("4")
    parameters: Parameters = {"copies": block.copies} if block.copies else {}
    rows = []
    for name, (value, unit) in block.results.items():
        baseline, family = baselines.get(name) or 0.0, family_of(name)
        title = index.NAME if family or len(counted) >= full_count else index.PARTIAL
        usable = 1e-9 < baseline < 1e15
        rows.append(
            Measurement(
                test=name,
                metric=index.METRIC,
                parameters=parameters,
                unit=unit,
                better="higher",
                samples=(value,),
                kind="synthetic",
                index=f"{title} {family}".strip() if usable else "",
                index_scale=index.AT_BASELINE / baseline if usable else 1.0,
            )
        )
    for family, published in block.scores.items():
        members = [row for row in rows if row.index and family_of(row.test) == family]
        exact = {row.test: row for row in index.as_published(members, published)}
        rows = [exact.get(row.test, row) for row in rows]
    return rows


def _lone_indexes(rows: Sequence[Measurement]) -> Iterator[Measurement]:
    """UnixBench gives an index even for one test. Only indexes of the same test compare."""
    for row in rows:
        if row.index and sum(other.index == row.index for other in rows) == 1:
            yield replace(
                row,
                test=INDEX,
                parameters=row.parameters | {"test": row.test},
                unit="",
                samples=(row.value * row.index_scale,),
                index_scale=1.0,
            )


def _doubts(block: Block, rows: Sequence[Measurement]) -> Iterator[Doubt]:
    where = f"Line {block.line}: the run"
    if not rows:
        yield unsure(f"{where} has a heading but no results: it failed, or the file is cut off.")
        return
    if not block.scores:
        yield unsure(f"{where} has no index score, so it may have failed or been cut off.")
    if block.copies is None:
        yield unsure(
            f"Line {block.line}: no count of copies is given. A line '1 copy' above would do."
        )
    for line in block.failures:
        yield failure(f"Line {line}: a test failed, so the run is not complete.")
    for row in rows:
        if row.index and 0 < row.value * row.index_scale < 0.05:
            yield unsure(
                f"{row.test} has an index value of 0.0: it failed, and drags the index down."
            )
    for family, published in block.scores.items():
        members = [row for row in rows if row.index and family_of(row.test) == family]
        if not index.agrees(members, published):
            yield unsure(
                f"The index score of {published:g} does not follow from the results after line "
                f"{block.line}: some are missing, failed or edited."
            )
