"""Results that could not be used. They are news, since silence would pass for good health."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from patchcost.model.doubts import Doubt
from patchcost.model.history import Notice, Unused
from patchcost.model.words import listed


@dataclass
class Problems:
    """What went wrong on the way from a source to the series. It fills as the runs are read."""

    doubts: list[Doubt] = field(default_factory=list)
    unused: list[Unused] = field(default_factory=list)


def notices(results: Iterable[Unused]) -> Iterator[Notice]:
    """One notice for each test of each host, dated by its latest result."""
    by_test: dict[tuple[str, str], list[Unused]] = {}
    for result in sorted(set(results), key=attrgetter("time", "reason")):
        by_test.setdefault((result.host, result.test), []).append(result)
    for (host, test), same in by_test.items():
        first, last = (f"{result.time:%Y-%m-%d}" for result in (same[0], same[-1]))
        text = (
            ("A result" if len(same) == 1 else f"{len(same):,} results")
            + (f" of {test}" if test else "")
            + (f" on {host}" if host else "")
            + (f", dated {last}," if first == last else f", from {first} to {last},")
            + f" could not be used: {listed((result.reason for result in same), 3)}."
        )
        yield Notice(kind="unused", host=host, subject=test, time=same[-1].time, text=text)
