"""Keeps the records of a run small, so that years of runs still fit in a store."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from patchcost.model import cpu_time
from patchcost.model.cpu_time import CpuTime

MOST_BYTES = 15_000


class Detail(NamedTuple):
    slices: int
    binaries: int
    functions: int
    calls: int


FULL = Detail(slices=16, binaries=12, functions=30, calls=12)
_LESS_AND_LESS = (FULL, Detail(8, 8, 10, 8), Detail(8, 4, 3, 4), Detail(4, 3, 0, 2))
_LEAST = Detail(1, 2, 0, 0)


def fitted(records: Sequence[CpuTime]) -> tuple[CpuTime, ...]:
    """Drops detail until the records fit: first that of load tools, which explain nothing."""
    for detail in _LESS_AND_LESS:
        for of_load_tools in (detail, _LEAST):
            shorter = tuple(
                shortened(record, of_load_tools if record.role == "load tool" else detail)
                for record in records
            )
            if len(msgspec.json.encode(shorter)) <= MOST_BYTES:
                return shorter
    return tuple(shortened(record, _LEAST) for record in records)


def shortened(record: CpuTime, detail: Detail) -> CpuTime:
    """Every total stays as it is. What is left out is added to a part or call named "other"."""
    used = [part for part in record.shares if any(record.parts[part])]
    binaries = [p for p in used if not cpu_time.is_kernel(p) and p != cpu_time.OTHER_CODE]
    minor = set(binaries[detail.binaries :])
    parts: dict[str, list[tuple[int, ...]]] = {}
    for part in used:
        name = cpu_time.OTHER_CODE if part in minor else str(part)
        parts.setdefault(name, []).append(_in_slices(record.parts[part], detail.slices))
    calls: Counter[str] = Counter()
    named = [name for name in record.calls if name != cpu_time.OTHER_CALLS][: detail.calls]
    for name, count in record.calls.items():
        calls[name if name in named else cpu_time.OTHER_CALLS] += count
    return replace(
        record,
        parts={
            part: tuple(max(0, sum(times)) for times in zip(*members, strict=True))
            for part, members in parts.items()
        },
        identities={part: digest for part, digest in record.identities.items() if part in parts},
        functions=record.functions[: detail.functions],
        calls=dict(calls),
    )


def _in_slices(times: Sequence[int], most: int) -> tuple[int, ...]:
    count = min(most, len(times))
    edges = [len(times) * index // count for index in range(count + 1)]
    return tuple(sum(times[start:end]) for start, end in pairwise(edges))
