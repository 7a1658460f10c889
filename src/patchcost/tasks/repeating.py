"""Measures a stage several times, here or on other hosts."""

from collections.abc import Sequence

from patchcost.errors import PatchcostError
from patchcost.measure import stage
from patchcost.measure.plan import Plan
from patchcost.measure.progress import Progress
from patchcost.measure.remote import fleet, over_ssh
from patchcost.model.run import Run
from patchcost.store.folder import Store

_MOST_REPEATS = 1000


def check(repeats: int) -> None:
    if not 1 <= repeats <= _MOST_REPEATS:
        raise PatchcostError(f"--repeats takes a count from 1 to {_MOST_REPEATS}, not {repeats}.")


def measure(
    label: str,
    plan: Plan,
    hosts: fleet.Hosts | Sequence[str],
    repeats: int,
    store: Store,
    progress: Progress | None,
) -> list[Run]:
    """Each run is stored as soon as it has ended."""
    check(repeats)
    if hosts:
        return over_ssh.run_over_ssh(
            label, hosts, plan, repeats=repeats, store=store, progress=progress
        )
    return [stage.run(label, plan, store=store, progress=progress) for _ in range(repeats)]
