"""Says how large a cost a later run could show against these runs."""

from collections.abc import Sequence

from msgspec.structs import replace

from patchcost.analysis import rows, wording
from patchcost.analysis.gate import main_rows
from patchcost.model import facts
from patchcost.model.comparison import INDEX
from patchcost.model.run import Run
from patchcost.model.words import listed

# A cost that is this many half-widths of its interval is found four times in five.
_HALF_WIDTHS = 1.43
_MOST_NAMED = 2


def sentence(runs: Sequence[Run]) -> str:
    """Sets the runs against copies of themselves on another boot. It is empty without intervals."""
    later = [
        replace(run, id=f"{run.id}+", environment=run.environment | {facts.BOOT: "a later boot"})
        for run in runs
    ]
    table = rows.table(runs, later, tolerance=0.0)
    main = [
        row
        for row in main_rows(table.rows)
        if row.cost_interval and row.parameters.get("copies", 1) == 1
    ]
    main.sort(key=lambda row: (row.test == INDEX, row.upper_bound))
    # Of many programs, the middle one stands for all.
    programs = [row for row in main if row.test != INDEX]
    chosen = [*programs[len(programs) // 2 :][:1], *(row for row in main if row.test == INDEX)]
    sizes = [
        f"{max(_HALF_WIDTHS * row.cost_interval[1], 0.01):.0%} in "
        f"{wording.subject(row).rstrip(',')}"
        for row in chosen[:_MOST_NAMED]
        if row.cost_interval
    ]
    count = "a run" if len(runs) == 1 else f"{len(runs)} runs"
    return (
        f"After a reboot, {count} like this could show a cost of about {listed(sizes)}."
        if sizes
        else ""
    )
