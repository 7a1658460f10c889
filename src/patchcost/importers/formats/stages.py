"""Builds the results of a tool's own comparison, which has a figure for each test and stage."""

from collections.abc import Iterable, Mapping, Sequence

from patchcost.importers import stage_names
from patchcost.importers.result import Result
from patchcost.model.doubts import Doubt
from patchcost.model.run import Measurement


def results(
    by_stage: Mapping[str, Sequence[Measurement]], reading: str, doubts: Iterable[Doubt] = ()
) -> list[Result]:
    order = stage_names.ordered(list(by_stage))
    return [
        Result(
            measurements=tuple(by_stage[stage]),
            stage=stage,
            reading=reading,
            doubts=tuple(doubts) if stage == order[0] else (),
        )
        for stage in order
    ]


def distinct(names: Sequence[str]) -> list[str]:
    """Numbers the names that come more than once."""
    return [f"{name} ({at})" if names.count(name) > 1 else name for at, name in enumerate(names, 1)]
