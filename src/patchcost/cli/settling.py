"""Suggests the commands that come next: a comparison, or the runs that would settle one."""

from collections.abc import Mapping, Sequence

from patchcost.analysis import foresight, notes
from patchcost.cli import output
from patchcost.machine import host
from patchcost.model import facts
from patchcost.model.comparison import Comparison
from patchcost.model.run import Run
from patchcost.store.folder import Store

_MOST_RUNS_TRIED = 20


def suggest(comparison: Comparison, store: Store) -> None:
    """Gives the command for more runs of the later side, if this machine can still make them."""
    if len(comparison.stages) > 1:
        return
    [stage] = comparison.stages
    unsettled = notes.open_rows(stage.rows)
    further = notes.further_runs(unsettled)
    if not further or further[0]:
        return
    entries = [entry for entry in store.entries() if entry.header.label == stage.label]
    wanted = {row.key for row in unsettled}
    # Each service has runs of its own, and only those with open rows need more.
    for run in store.read(entries[::-1][: _MOST_RUNS_TRIED if stage.services[1:] else 1]):
        keys = {measurement.key for measurement in run.measurements}
        if stage.services[1:] and not keys & wanted:
            continue
        wanted -= keys
        if run.origin == "run" and run.arguments is not None and _is_repeatable(run):
            words = ["run", stage.label, "--repeats", str(further[1]), *run.arguments]
            output.suggest("To measure more, and then compare again:", words)


def _is_repeatable(run: Run) -> bool:
    if (run.arguments or ())[:1] in (("--ssh",), ("--inventory",)):
        return True
    here = host.environment()
    is_here = here.get(facts.HOST) == run.environment.get(facts.HOST)
    return is_here and facts.same_patches(here, run.environment)


def suggest_comparison(measured: Sequence[Run], store: Store) -> None:
    run = measured[0]
    if labels := _related_labels(measured, store):
        output.suggest("\nStored. To compare:", ["compare", *labels])
        return
    output.say("\nStored. After the change, measure under another label, and compare the two.")
    of_host = [other for other in measured if _same_host(other.environment, run.environment)]
    if run.measurements and (foreseen := foresight.sentence(of_host)):
        output.say(foreseen)


def _related_labels(measured: Sequence[Run], store: Store) -> list[str]:
    """This label and the latest other that has the same work on all these hosts, older first."""
    run, entries = measured[0], store.entries()
    alike = [
        entry
        for entry in entries
        if entry.header.label != run.label and "variant" not in entry.header.environment
        if _commands(entry.header.environment) == _commands(run.environment)
    ]
    labels = {entry.header.label for entry in alike}
    for wanted in measured:
        here = [e for e in alike if _same_host(e.header.environment, wanted.environment)]
        labels &= {entry.header.label for entry in here}
    candidates = [entry for entry in here if entry.header.label in labels]
    latest_first = sorted(candidates, key=lambda entry: entry.header.time, reverse=True)
    for other in store.read(latest_first[:_MOST_RUNS_TRIED]):
        if _tests(other) & _tests(run):
            in_order = (entry.header.label for entry in entries)
            return [label for label in dict.fromkeys(in_order) if label in (other.label, run.label)]
    return []


def _same_host(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    return one.get(facts.HOST) == other.get(facts.HOST) or facts.share_a_machine(one, other)


def _commands(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        fact: value
        for fact, value in environment.items()
        if facts.without_name(fact)[0] == facts.COMMAND
    }


def _tests(run: Run) -> set[object]:
    timed = (result.key for result in run.measurements if result.kind != "control")
    return {*timed, *(record.key for record in run.cpu_times if record.role == "observed")}
