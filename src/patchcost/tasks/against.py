"""Measures a stage and judges it against a baseline, repeating until the gate can tell."""

from collections.abc import Sequence

from msgspec import Struct

from patchcost.analysis import stages
from patchcost.errors import PatchcostError
from patchcost.measure.plan import Plan
from patchcost.measure.progress import Progress
from patchcost.measure.remote.fleet import Hosts
from patchcost.model.comparison import Comparison
from patchcost.model.run import WHOLE_RUN, Run, failures
from patchcost.results import sources
from patchcost.results.selection import Selection, earlier_runs
from patchcost.store.folder import Store
from patchcost.tasks import repeating

# Each try is another chance of a wrong verdict. tests/tasks/test_against.py bounds their sum.
MOST_TRIES = 10


class Judged(Struct, frozen=True):
    runs: tuple[Run, ...]  # only those that were measured now
    comparison: Comparison  # of those runs, since the label's earlier ones may be of another build


def run_against(
    label: str,
    baseline: str,
    plan: Plan | None = None,
    *,
    hosts: Hosts | Sequence[str] = (),
    tolerance: float = stages.DEFAULT_TOLERANCE,
    fail_above: float | None = None,
    tries: int = 1,
    repeats: int = 1,
    store: Store | None = None,
    progress: Progress | None = None,
) -> Judged:
    """`baseline` is a label or a file. It is read first, so that a mistake in it costs no time."""
    plan, store = plan or Plan(), store or Store()
    stages.check_limits(tolerance, fail_above)
    if not 1 <= tries <= MOST_TRIES or (tries > 1 and fail_above is None):
        raise PatchcostError(
            f"--tries takes a count from 1 to {MOST_TRIES}, and needs --fail-above."
        )
    before = _baseline(baseline, label, store)
    measured: list[Run] = []
    for _ in range(tries):
        measured += repeating.measure(label, plan, hosts, repeats, store, progress)
        sides = [before, stages.StageRuns(label, measured)]
        comparison = stages.compare_sides(
            sides,
            by_host=len(hosts) > 1,
            tests=_chosen_tests(plan, measured),
            tolerance=tolerance,
            fail_above=fail_above,
            earlier=earlier_runs(sides, store),
        )
        undecided = comparison.gate and comparison.gate.outcome == "undecided"
        # No repeat brings back a test that the plan leaves out.
        if not undecided or any(judged.missing for judged in comparison.stages):
            break
    return Judged(tuple(measured), comparison)


def _chosen_tests(plan: Plan, measured: Sequence[Run]) -> list[str]:
    """With --test, all else that was measured counts too, under whatever names a tool gave it."""
    if not plan.tests:
        return []
    tests = list(plan.tests)
    for run in measured:
        tests += (result.test for result in run.measurements if result.kind != "control")
        tests += (record.test for record in run.cpu_times)
        tests += (name.partition(" ")[0] for name in sorted(failures(run) - {WHOLE_RUN}))
    return list(dict.fromkeys(tests))


def _baseline(name: str, label: str, store: Store) -> stages.StageRuns:
    if name == label:
        raise PatchcostError(f"{label} cannot be its own baseline. Give the new runs a new label.")
    runs = sources.load(name, store=store)
    if len({run.label for run in runs}) > 1:
        raise PatchcostError(
            f"{name} holds several stages, and --baseline takes one. Export one label, or import "
            "the file and name a label."
        )
    ids = {run.id for run in runs}
    if any(run.label == label and run.id in ids for _, run in store.entries()):
        raise PatchcostError(
            f"{label} holds runs of the baseline {name}, which would hide a cost. Give the new "
            "runs a new label."
        )
    return Selection(runs).stage(name if runs[0].label == label else runs[0].label)
