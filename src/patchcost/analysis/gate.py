"""The gate of `--fail-above`. It passes only if every row is shown to be below it."""

from collections.abc import Sequence

from patchcost.model.comparison import INDEX, Comparison, Gate, Row, row_name, stage_name
from patchcost.model.doubts import blocks_pass


def _is_index_or_program(row: Row) -> bool:
    return row.test == INDEX or row.kind == "application"


def speaks_for_all(row: Row) -> bool:
    return not row.detail and _is_index_or_program(row)


def are_only_second_metrics(rows: Sequence[Row]) -> bool:
    """Whether the rows are only second metrics, such as a load tool's set time.

    Those cannot show that the program is as fast as before.
    """
    return all(row.detail for row in rows) and any(row.kind == "application" for row in rows)


def main_rows(rows: Sequence[Row]) -> list[Row]:
    """The rows that speak for a stage: indexes and real programs, or failing those, every test."""
    whole = [row for row in rows if not row.detail] or list(rows)
    if not any(map(_is_index_or_program, whole)):
        return whole
    # A row of unknown kind may be a real program, and no index speaks for it.
    return [
        row
        for row in whole
        if _is_index_or_program(row) or (row.kind == "unknown" and not row.index)
    ]


def gate(comparison: Comparison, limit: float, tests: Sequence[str]) -> Gate:
    """Decides the gate. If the user has chosen `tests`, each of them counts."""
    above, unsure = [], []
    for stage in comparison.stages:
        where = "" if len(comparison.stages) == 1 else f"{stage_name(stage)}: "
        chosen = [row for row in stage.rows if not row.detail] if tests else []
        timed = [row for row in chosen or main_rows(stage.rows) if row.method != "shares"]
        for row in (*timed, *(row for row in stage.rows if row.method == "shares")):
            name = where + row_name(row)
            if row.lower_bound > limit:
                above.append(name)
            # Shares of CPU time can fail a gate. But if the test was also timed, its time decides
            # whether it passes.
            elif row.upper_bound >= limit and not any(own.test in row.beside for own in timed):
                unsure.append(name)
        if are_only_second_metrics(stage.rows):
            unsure.append(f"{stage_name(stage)} (only second metrics)")
        # A test that was measured before and not after may be the very one that got slower.
        unsure += [f"{name} (not in {stage_name(stage)})" for name in stage.missing]
        if not stage.missing:
            compared = {row.test for row in stage.rows}
            unsure += [
                f"{where}{test} (not on both sides)" for test in tests if test not in compared
            ]
    if above:
        return Gate(limit, "failed", tuple(above))
    # These doubts name hosts that were not measured again, which may be the slower ones.
    absent = (doubt for doubt in comparison.doubts if blocks_pass(doubt.kind))
    unsure += [f"the host {doubt.subject} (left out)" for doubt in absent]
    return Gate(limit, "undecided" if unsure else "passed", tuple(unsure))
