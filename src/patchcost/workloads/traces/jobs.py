"""Copying a tree and reading a large file, as the steps that cp and cat would take."""

from collections.abc import Iterator
from math import exp
from statistics import NormalDist

from patchcost.workloads.traces.trace import Step, Trace, follow

_FILES_PER_FOLDER = 50
# Sizes are log-normal, as on a disk: most files are small, and a few hold most of the bytes.
_MEDIAN_BYTES, _LOG_DEVIATION = 8192, 2.0
_COPY_BYTES = 128 * 1024  # what GNU cp has read at a time


def large_read(size: int) -> Trace:
    declared = Step("file", path="large", bytes=size)
    return follow([declared, Step("open", path="large"), Step("read", bytes=size)])


def tree_copy(count: int, *, flush: bool) -> Trace:
    steps = list(_copy_steps(count))
    if flush:
        steps.append(Step("sync"))
    return follow(steps)


def _sizes(count: int) -> list[int]:
    """The distribution's own quantiles, so that a small tree is as mixed as a large one."""
    logs = NormalDist(0, _LOG_DEVIATION)
    # Multiples of the golden ratio scatter the sizes evenly over the folders.
    ranks = sorted(range(count), key=lambda rank: rank * 0.6180339887 % 1)
    return [round(_MEDIAN_BYTES * exp(logs.inv_cdf((rank + 0.5) / count))) for rank in ranks]


def _copy_steps(count: int) -> Iterator[Step]:
    yield Step("mkdir", path="copy")
    for number, size in enumerate(_sizes(count)):
        folder, position = divmod(number, _FILES_PER_FOLDER)
        source = f"tree/{folder}/{position}"
        yield Step("file", path=source, bytes=size)
        if position == 0:
            yield Step("list", path=f"tree/{folder}")
            yield Step("mkdir", path=f"copy/{folder}")
        yield Step("stat", path=source)
        yield Step("open", 0, path=source)
        yield Step("create", 1, path=f"copy/{folder}/{position}")
        for offset in range(0, size, _COPY_BYTES):
            yield Step("read", 0, offset, _COPY_BYTES)
            yield Step("write", 1, offset, min(_COPY_BYTES, size - offset))
        yield Step("close", 1)
        yield Step("close", 0)
