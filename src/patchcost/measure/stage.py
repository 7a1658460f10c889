"""Measures a stage and stores its run."""

from collections.abc import Iterable, Mapping

from patchcost.errors import PatchcostError
from patchcost.measure import sitting
from patchcost.measure.plan import Plan, ResolvedPlan
from patchcost.measure.progress import Progress
from patchcost.measure.samplers import defined
from patchcost.model import facts
from patchcost.model.run import Run, check_label
from patchcost.model.variant import PLAIN
from patchcost.model.words import listed
from patchcost.store.folder import Entry, Store
from patchcost.workloads.custom.defined import DefinedWorkload


class NoRepeatError(PatchcostError):
    """The machine or the workload has changed since the label's earlier runs."""

    def __init__(self, advice: str, changes: list[str]) -> None:
        super().__init__("\n".join([advice, *changes]))
        self.changes = changes


def run(
    label: str,
    plan: Plan | None = None,
    *,
    store: Store | None = None,
    progress: Progress | None = None,
) -> Run:
    """Measures this machine and stores the run. A label that exists gets a repeat."""
    store = store or Store()
    check_label(label)
    resolved = sitting.resolve(plan or Plan())
    check_repeat(label, resolved.facts | definitions(resolved), store)
    measured = measure_and_save(label, resolved, "run", store, progress := progress or Progress())
    warn_of_new_tests(measured, store, progress)
    return measured


def measure_and_save(
    label: str, resolved: ResolvedPlan, origin: str, store: Store, progress: Progress
) -> Run:
    store.prepare()
    [measured] = sitting.sit(resolved, {label: PLAIN}, origin, progress)
    store.save(measured)
    return measured


def definitions(resolved: ResolvedPlan) -> dict[str, str]:
    """The facts that a run of this plan will record about the files of its workloads."""
    return {
        facts.WORKLOAD + workload.test: defined.digest(workload.definition)
        for workload in resolved.workloads
        if isinstance(workload, DefinedWorkload)
    }


def warn_of_new_tests(measured: Run, store: Store, progress: Progress) -> None:
    """Warns of tests that the label's earlier runs lack, since the label may be the wrong one."""
    if any(facts.without_name(fact)[1] for fact in measured.environment):
        return  # --name is there to add a service to a label.
    entries = (entry for entry in store.entries() if entry.header.label == measured.label)
    earlier = [entry for entry in entries if entry.header.id != measured.id]
    new = {result.test: None for result in measured.measurements if result.kind != "control"}
    for run in store.read(reversed(earlier)):
        for result in run.measurements:
            new.pop(result.test, None)
        if not new:
            return
    if earlier:
        progress.warn(
            f"The earlier runs of {measured.label} do not have {listed(new)}, so this is no repeat "
            f"of them. If it was meant for another label, remove it: patchcost rm {measured.id}"
        )


def check_repeat(label: str, environment: Mapping[str, str], store: Store) -> None:
    """Refuses to add a run to a label whose runs on this host were of another stage."""
    check_against(label, environment, store.entries())


def check_against(label: str, environment: Mapping[str, str], entries: Iterable[Entry]) -> None:
    host = environment.get(facts.HOST)
    for _, earlier in entries:
        if earlier.label != label or earlier.environment.get(facts.HOST) != host:
            continue
        differences = [
            f"  {facts.short_name(change.fact)}: {change.before} -> {change.after}"
            for change in facts.changes(earlier.environment, environment)
            if facts.is_patch_fact(change.fact) or facts.defines_work(change.fact)
        ]
        if differences:
            raise NoRepeatError(
                f"This would be no repeat of {label!r}, so give it a new label. Since "
                f"{earlier.time:%Y-%m-%d}, these have changed:",
                differences,
            )
