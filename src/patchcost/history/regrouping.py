"""Recognises the shifts that were reported under another choice of `--by`."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import asdict, replace

from patchcost.history.alerts import Placed, Reported
from patchcost.model.history import Series, Shift, Watch, identity


def placed(reported: Iterable[Reported], watch: Watch, by: Sequence[str]) -> list[Placed]:
    """Adds to each reported shift what is needed to recognise it under another `by`."""
    by_key = {identity(series.subject): series for series in watch.series}
    records = []
    for old in reported:
        if not (series := by_key.get(old.series)):  # A notice has no series.
            records.append(Placed(**asdict(old)))
            continue
        facts = {fact: series.occasions[0].environment.get(fact, "") for fact in by}
        records.append(Placed(**asdict(old), test=_test(series), facts=facts))
    return records


def restated(reported: Iterable[Placed], watch: Watch, by: Sequence[str]) -> Iterator[Reported]:
    """Yields each reported shift, and a copy for every series that has it in the same runs."""
    by_key = {identity(series.subject): series for series in watch.series}
    shifts: dict[str, list[tuple[Shift, Series]]] = {}
    for shift in watch.shifts:
        series = by_key[identity(shift)]
        shifts.setdefault(_test(series), []).append((shift, series))
    for old in reported:
        yield old
        for shift, series in shifts.get(old.test, ()) if list(old.facts) != list(by) else ():
            earliest, latest = (time.timestamp() for time in shift.time_interval)
            if earliest <= old.latest and latest >= old.earliest and _shares_runs(old, series):
                yield replace(old, series=identity(shift))


def _test(series: Series) -> str:
    return identity(replace(series.subject, host=""))


def _shares_runs(old: Placed, series: Series) -> bool:
    """Whether the series comes from the same runs as a reported shift.

    A fact that keeps changing within the series has been dropped from its runs.
    """
    return any(
        all(run.environment.get(fact, value) == value for fact, value in old.facts.items())
        for run in series.occasions
    )
