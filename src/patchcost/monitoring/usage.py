"""One host's CPU use beside its work, over time. Times are seconds since 1970."""

from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Numbers: TypeAlias = NDArray[Any]

HOUR = 3600
DAY = 24 * HOUR


class Usage(NamedTuple):
    # The end of each sample, in rising order.
    times: Numbers
    cpu: Numbers
    work: Numbers
    # Where nothing counts the work, user time stands in for it.
    work_is_user_time: bool = False

    @property
    def step(self) -> float:
        return usual_step(self.times)

    @property
    def seconds(self) -> float:
        """The time that the samples cover, without the gaps between them."""
        return self.step * len(self.times)

    def where(self, chosen: Numbers | slice) -> "Usage":
        return self._replace(times=self.times[chosen], cpu=self.cpu[chosen], work=self.work[chosen])

    def compact(self) -> "Usage":
        """A copy that is small, and that keeps no longer record alive."""
        cpu, work = self.cpu.astype(np.float32), self.work.astype(np.float32)
        return self._replace(times=self.times.copy(), cpu=cpu, work=work)

    def between(self, start: float, end: float) -> "Usage":
        return self.where(slice(*np.searchsorted(self.times, [start, end], side="right")))


def usual_step(times: Numbers) -> float:
    return float(np.median(np.diff(times))) if len(times) > 1 else 0.0


def as_datetime(seconds: float) -> datetime:
    return datetime.fromtimestamp(float(seconds), UTC)
