"""What a first check says of the last update: when it was, what changed, and what that costs."""

from collections.abc import Sequence

from patchcost.causes import report as causes
from patchcost.machine.linux import updates
from patchcost.model import facts
from patchcost.model.causes import Estimate
from patchcost.model.updates import Update
from patchcost.model.words import listed
from patchcost.report import terminal, text
from patchcost.tasks.hindsight import Hindsight


def story(hindsight: Hindsight) -> list[str]:
    """When the update was, and what it changed other than mitigations."""
    if not (update := hindsight.update):
        return remarks(hindsight)
    changes = [
        line
        for change in update.changes
        if not change.fact.startswith(facts.VULNERABILITY)
        for line in terminal.wrap(f"{change.fact}: {text.change(change)}", "  ", "    ")[:2]
    ]
    measured = terminal.bold(hindsight.measured.headline) if hindsight.measured else []
    unmeasured = terminal.wrap(hindsight.unmeasured)[:2]
    return [*terminal.bold(_when(update)), *changes, *measured, *unmeasured, *remarks(hindsight)]


def _when(update: Update) -> str:
    parts = []
    if update.installed:
        parts.append(f"was installed on {update.installed.astimezone():%Y-%m-%d}")
    if update.time:
        parts.append(f"has run since {update.time.astimezone():%Y-%m-%d %H:%M}")
    return f"The last update {listed(parts)}."


def costs(hindsight: Hindsight, estimate: Estimate | None) -> list[str]:
    """A line for each mitigation that the update changed. The list can be cut off anywhere."""
    if not (update := hindsight.update):
        return []
    priced = {row.name: row for row in estimate.mitigations} if estimate else {}
    rows: list[Sequence[str]] = []
    for change in update.changes:
        name = facts.short_name(change.fact)
        if name == change.fact:
            continue
        cost = causes.figure(priced[name]) if name in priced else ""
        if name in update.new_mitigations:
            shared = priced[name].shared_with if name in priced else ()
            rows.append([f"  {name}", "new", f"{cost}, with {listed(shared)}" if shared else cost])
        elif cost:
            rows.append([f"  {name}", "changed", f"{cost}, of which only a part is new"])
        else:
            rows.append([f"  {name}", "changed", change.after or "no longer logged"])
    if not rows:
        return []
    rows.sort(key=lambda row: row[1] != "new")
    opening = "The mitigations that it changed"
    title = (
        f"{opening}, with their estimated cost to the system suite:" if priced else f"{opening}:"
    )
    return [title, *terminal.table(rows, "<<<", flexible=2)]


def remarks(hindsight: Hindsight) -> list[str]:
    """What the records showed to be unchanged, and which of them could not be seen."""
    sentences = []
    update = hindsight.update
    if hindsight.unchanged_since:
        since = hindsight.unchanged_since.astimezone()
        sentences.append(f"The boots since {since:%Y-%m-%d} show no update.")
    elif update and updates.KERNEL_LOG not in hindsight.unseen and not costs(hindsight, None):
        sentences.append("The kernel logged the same mitigations before it and after it.")
    if hindsight.unseen:
        sentences.append(f"Could not see {listed(hindsight.unseen)}.")
    return [line for sentence in sentences for line in terminal.wrap(sentence)]
