"""Suggests the commands that come next: a comparison, or the runs that would settle one."""

from collections.abc import Sequence

from patchcost.analysis import foresight, notes
from patchcost.cli import output
from patchcost.machine import host
from patchcost.model import facts
from patchcost.model.comparison import Comparison
from patchcost.model.run import Run
from patchcost.store.folder import Store

_MOST_LABELS_TRIED = 10


def suggest(comparison: Comparison, store: Store) -> None:
    """Gives the command for more runs of the later side, if this machine can still make them."""
    if len(comparison.stages) > 1:
        return
    [stage] = comparison.stages
    further = notes.further_runs(notes.open_rows(stage.rows))
    if not further or further[0]:
        return
    entries = [entry for entry in store.entries() if entry.header.label == stage.label]
    for run in store.read(entries[-1:]):
        if run.origin == "run" and run.arguments is not None and _is_repeatable(run):
            words = ["run", stage.label, "--repeats", str(further[1]), *run.arguments]
            output.suggest("To measure more, and then compare again:", words)


def _is_repeatable(run: Run) -> bool:
    if "--ssh" in (run.arguments or ())[:1]:
        return True
    here = host.environment()
    is_here = here.get(facts.HOST) == run.environment.get(facts.HOST)
    return is_here and facts.same_patches(here, run.environment)


def suggest_comparison(measured: Sequence[Run], store: Store) -> None:
    """Names the latest other label that has the same command and a test in common."""
    run, entries = measured[0], store.entries()
    alike = {
        entry.header.label: entry
        for entry in entries
        if entry.header.label != run.label and "variant" not in entry.header.environment
        if entry.header.environment.get(facts.COMMAND) == run.environment.get(facts.COMMAND)
    }
    keys = {result.key for result in run.measurements if result.kind != "control"}
    latest_first = sorted(alike.values(), key=lambda entry: entry.header.time, reverse=True)[
        :_MOST_LABELS_TRIED
    ]
    for other in store.read(latest_first):
        if any(result.key in keys for result in other.measurements):
            labels = (e.header.label for e in entries if e.header.label in (other.label, run.label))
            output.suggest("\nStored. To compare:", ["compare", *dict.fromkeys(labels)])
            return
    output.say("\nStored. After the change, measure under another label, and compare the two.")
    of_host = [
        other
        for other in measured
        if other.environment.get(facts.HOST) == run.environment.get(facts.HOST)
    ]
    output.say(foresight.sentence(of_host))
