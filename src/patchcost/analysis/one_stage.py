"""One stage against another: its rows, its answer in words, and its doubts."""

from collections.abc import Sequence
from itertools import chain

from msgspec.structs import replace

from patchcost.analysis import (
    averages,
    cpu_costs,
    doubts,
    notes,
    reimports,
    rows,
    services,
    wording,
)
from patchcost.analysis.gate import speaks_for_all
from patchcost.errors import PatchcostError
from patchcost.model import facts
from patchcost.model.comparison import Period, Stage, StageRuns, doubted
from patchcost.model.run import IMPORTED, WHOLE_RUN, Run, describe
from patchcost.model.words import listed

# A change in one of these moves the control loops for a reason that the report names anyway.
_CLOCK_FACTS = frozenset({facts.CPU, "governor", "turbo", "power"})


def compare(
    before: StageRuns,
    after: StageRuns,
    tests: Sequence[str],
    tolerance: float,
    host: str | None = None,
    at_medians: bool = False,
    earlier: Sequence[Run] = (),
) -> Stage:
    """With `at_medians`, a cost that was taken from floors is stated at the baseline's median."""
    before, after = (side._replace(runs=reimports.merged(side.runs)) for side in (before, after))
    environments = [facts.merged(run.environment for run in side.runs) for side in (before, after)]
    changes = facts.changes(*environments)
    same_clock = not any(change.fact in _CLOCK_FACTS for change in changes)
    table = rows.table(before.runs, after.runs, tolerance, tests, same_clock, at_medians, earlier)
    if not table.rows:
        raise PatchcostError(
            f"{before.label} and {after.label} have no {'chosen ' if tests else ''}test in common "
            "with the same parameters. patchcost show lists what each has."
        )
    every_test_counts = bool(tests) or not any(map(speaks_for_all, table.rows))
    missing = (
        describe(lost.test, lost.parameters)
        for lost in table.only_before
        if not lost.detail
        if every_test_counts or lost.index or lost.kind in ("application", "unknown")
    )
    # A test that never succeeded has no row on either side.
    compared = {describe(row.test, row.parameters) for row in table.rows} | {WHOLE_RUN}
    earlier_failures, failures = (
        {*chain(*(run.failed_tests for run in side.runs))} for side in (before, after)
    )
    never_ran = sorted(failures - earlier_failures - compared) if not tests else []
    unobserved = [] if tests else cpu_costs.lost(before.runs, after.runs)
    counts = (len(before.runs) + before.passed_over, len(after.runs) + after.passed_over)
    means = averages.of_rows(table.rows)
    lacking = tuple(dict.fromkeys((*missing, *never_ran, *unobserved)))
    runs = (*before.runs, *after.runs)
    served, load_tools = services.names(runs, table.rows), services.load_tools(runs)
    if len(served) > 1:
        headline = services.headline(after.label, before.label, served, table.rows)
        headline = f"On {host}, {headline}" if host else headline
    else:
        headline = wording.headline(after.label, before.label, table.rows, host)
    if lacking:  # The missing tests may be the very ones that got slower.
        headline += f" That leaves out {listed(lacking, 3)}, which {after.label} lacks."
    if any(run.environment.get(facts.EMULATED) == "QEMU" for run in runs):
        headline = f"Emulated: {headline}"
    stage = Stage(
        label=after.label,
        against=before.label,
        headline=headline + averages.sentence(means, table.rows),
        changes=changes,
        rows=tuple(
            replace(row, of_load_tool=True) if services.is_of_load_tool(row, load_tools) else row
            for row in table.rows
        ),
        missing=lacking,
        notes=(
            *notes.of_users(before, after),
            *notes.of_stage(after.label, before.label, table.rows, counts),
            *table.notes,
            *notes.selection(before, after),
        ),
        averages=means,
        cpu=table.cpu,
        services=served,
        periods=None
        if any(run.origin == IMPORTED for run in runs)
        else (_period(before), _period(after)),
        host=host,
        environment=facts.in_common(*environments),
        runs=counts,
    )
    return doubted(stage, doubts.of_stage(before, after, table, tolerance))


def _period(side: StageRuns) -> Period:
    times = [run.time for run in side.runs]
    return Period(min(times), max(times))
