"""Says how small a cost a later run could detect against these runs."""

from collections.abc import Sequence

from msgspec.structs import replace

from patchcost.analysis import rows, wording
from patchcost.analysis.gate import main_rows
from patchcost.model import facts
from patchcost.model.comparison import INDEX
from patchcost.model.run import Run
from patchcost.model.words import listed

# A cost as large as this many half-widths of its interval is detected four times in five.
_HALF_WIDTHS = 1.43
_MOST_NAMED = 2
# A baseline that cannot detect this cost is of little use.
_NOISY = 0.5


def sentence(runs: Sequence[Run]) -> str:
    """Says how small a later cost this baseline could detect, or nothing if it has no intervals.

    It compares the runs with themselves, as if they had been repeated on another boot.
    """
    later = [
        replace(run, id=f"{run.id}+", environment=run.environment | {facts.BOOT: "a later boot"})
        for run in runs
    ]
    table = rows.table(runs, later, tolerance=0.0)
    main = [
        row
        for row in main_rows(table.rows)
        if row.cost_interval and row.parameters.get("copies", 1) == 1
        # Shares that are set against themselves say nothing of how a later load will differ.
        if row.method != "shares"
    ]
    main.sort(key=lambda row: (row.test == INDEX, row.upper_bound))
    # Of many programs, the middle one stands for all.
    programs = [row for row in main if row.test != INDEX]
    chosen = [*programs[len(programs) // 2 :][:1], *(row for row in main if row.test == INDEX)]
    limits = {
        wording.subject(row).rstrip(","): max(_HALF_WIDTHS * row.cost_interval[1], 0.01)
        for row in chosen[:_MOST_NAMED]
        if row.cost_interval
    }
    if not limits:
        return ""
    if min(limits.values()) > _NOISY:
        return (
            f"This baseline is noisy: even a cost of {_NOISY:.0%} in {listed(limits)} could be "
            "missed. Measure for longer, or on a quieter machine."
        )
    sizes = (f"{limit:.0%} or more in {name}" for name, limit in limits.items() if limit <= _NOISY)
    return f"This baseline is precise enough to detect a later cost of {listed(sizes)}."
