"""Chooses the runs that a comparison reads: a share of a huge stage, and earlier ones."""

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache

from patchcost.model import facts, sweep
from patchcost.model.comparison import StageRuns
from patchcost.model.run import IMPORTED, Key, Run
from patchcost.store.folder import Store

# More runs of one stage would hardly narrow an interval, and would fill the memory.
_MOST_RUNS = 100
_MOST_EARLIER_RUNS = 30


class Selection:
    """Takes a stage's runs one by one. Of too many, it keeps an even share of each host's.

    It also keeps every run that could change the answer: each host's latest, the slowest of each
    test, and the first with each set of facts and warnings.
    """

    def __init__(self, runs: Iterable[Run] = ()) -> None:
        self._count = 0
        self._stride = 1
        self._seen_by_host: dict[str, int] = {}
        # Each of these runs comes with its position among its host's runs.
        self._spaced: list[tuple[int, Run]] = []
        self._notable: dict[Hashable, Run] = {}
        self._slowest: dict[Key, float] = {}
        for run in runs:
            self.add(run)

    def add(self, run: Run) -> None:
        self._count += 1
        host = run.environment.get(facts.HOST, "")
        position = self._seen_by_host[host] = self._seen_by_host.get(host, -1) + 1
        # Imported runs are small, and interleaved ones must keep their partners.
        if run.origin == IMPORTED or run.sitting:
            self._notable[run.id] = run
            return
        if self._stride > 1:
            self._note(run)
        if position % self._stride == 0:
            self._spaced.append((position, run))
        if len(self._spaced) > max(_MOST_RUNS, 2 * len(self._seen_by_host)):
            for _, kept in self._spaced if self._stride == 1 else ():
                self._note(kept)
            self._stride *= 2
            self._spaced = [entry for entry in self._spaced if entry[0] % self._stride == 0]

    def stage(self, label: str) -> StageRuns:
        kept = {run.id: run for run in (*(run for _, run in self._spaced), *self._notable.values())}
        runs = list(kept.values())
        if self._stride > 1:
            runs.sort(key=lambda run: run.time)
        return StageRuns(label, runs, self._count - len(runs))

    def _note(self, run: Run) -> None:
        self._notable["latest", run.environment.get(facts.HOST)] = run
        telling = ((fact, run.environment[fact]) for fact in _telling_facts(*run.environment))
        self._notable.setdefault((*telling, *run.warning_topics), run)
        for measurement in run.measurements:
            key = measurement.key
            slowness = measurement.value * (1 if measurement.better == "lower" else -1)
            if slowness >= self._slowest.get(key, slowness):
                self._slowest[key], self._notable[key] = slowness, run


@lru_cache(maxsize=64)
def _telling_facts(*names: str) -> list[str]:
    return [name for name in names if facts.is_patch_fact(name) or facts.is_confounder(name)]


def earlier_runs(sides: Sequence[StageRuns], store: Store) -> list[Run]:
    """The latest runs from before the sides on their one host, which show its usual drift."""
    runs = [run for side in sides for run in side.runs]
    hosts = {run.environment.get(facts.HOST) for run in runs}
    has_state = any(result.machine_state for result in runs[0].measurements)
    if len(hosts) > 1 or len(runs) > _MOST_EARLIER_RUNS or not has_state:
        return []
    began = min(run.time for run in runs)
    entries = [
        entry
        for entry in store.entries()
        if entry.header.environment.get(facts.HOST) in hosts and entry.header.time < began
        if entry.header.origin not in (IMPORTED, sweep.ORIGIN)
    ]
    return list(store.read(entries[-_MOST_EARLIER_RUNS:]))
