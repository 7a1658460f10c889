"""How far a result may drift with no cause: the priors of stats/drift.py, as deviations of logs.

docs/method.md says which of them were measured and which are assumed.
"""

import math
from typing import NamedTuple


class Allowance(NamedTuple):
    run: float
    boot: float
    # The allowance between hosts counts only where the sides have no host in common.
    host: float = 0.05
    # Whether the floor of a test's rounds is a fair measure, as it is for short CPU-bound work.
    has_floor: bool = False
    # With fewer rounds, the floor is one lucky round. Long rounds have less room for luck.
    floor_rounds: int = 20
    # The least scatter to assume for a run, if its side has too few rounds to reveal a disturbance.
    unseen: float = 0.0
    # Whether other programs slow the test. They do not slow a timed slice that is shorter than the
    # scheduler's turn.
    feels_load: bool = True
    # An adjustment for the machine's state assumes a straight line, which is only roughly true. So
    # this share of the adjustment counts as an error.
    per_adjustment: float = 0.25
    # What the readings leave unexplained within a run also drifts between runs, by this share.
    per_scatter: float = 0.2
    # Without an adjustment, a shift of the controls adds this much error for each unit. Most tests
    # move about as far as the controls, and the interval then reaches 1.5 times as far.
    per_shift: float = 0.75


# Redis differed by this much between fresh machines of one type.
_HOST_OF_A_SERVER = 0.09
ENOUGH_ROUNDS = 3

# The allowances between runs are for this length, and grow for a shorter run.
_REFERENCE_SECONDS = 30.0
_MOST_GROWTH = 2.0

_BY_CLASS = {
    "compute": Allowance(run=0.012, boot=0.010, has_floor=True, feels_load=False),
    "call": Allowance(run=0.010, boot=0.015, has_floor=True, feels_load=False),
    "memory": Allowance(run=0.018, boot=0.025, has_floor=True, feels_load=False),
    "process": Allowance(run=0.020, boot=0.025, has_floor=True),
    "compute-copies": Allowance(run=0.015, boot=0.010, has_floor=True),
    "call-copies": Allowance(run=0.015, boot=0.015, has_floor=True),
    "memory-copies": Allowance(run=0.025, boot=0.025, has_floor=True),
    "process-copies": Allowance(run=0.025, boot=0.025, has_floor=True),
    # This class has no floor. In its fastest rounds neither end of the ping-pong falls asleep, so
    # those rounds time different work.
    "wake": Allowance(run=0.040, boot=0.040),
    "application": Allowance(run=0.025, boot=0.020, host=_HOST_OF_A_SERVER),
    "cpu-bound": Allowance(run=0.025, boot=0.020, has_floor=True, floor_rounds=6),
    "latency": Allowance(run=0.06, boot=0.04, host=_HOST_OF_A_SERVER),
    # A browser's tests move about twice as far as the controls.
    "browser": Allowance(run=0.05, boot=0.020, per_shift=1.5),
    # The storage suite's allowances were fitted to eight runs over an hour (docs/storage.md).
    "cached": Allowance(run=0.06, boot=0.025, has_floor=True),
    "files": Allowance(run=0.06, boot=0.03, has_floor=True),
    "device": Allowance(run=0.15, boot=0.05),
    "tail": Allowance(run=0.20, boot=0.10),
    # The hpc suite's allowances are assumed. Single rounds scattered by a third on a shared VM.
    "ranks": Allowance(run=0.05, boot=0.03, unseen=0.35),
    "ranks-files": Allowance(run=0.15, boot=0.05, unseen=0.35),
    # A size does not follow the speed of the CPU.
    "size": Allowance(run=0.010, boot=0.010, feels_load=False, per_shift=0.0),
}

# These replace the figures above once the samples are brought to the same state of the machine.
# The CPU's state does not explain the results of the other classes, so those are never adjusted.
AT_EQUAL_STATE = {
    "compute": Allowance(run=0.003, boot=0.003, per_adjustment=0.1),
    "call": Allowance(run=0.004, boot=0.005, per_adjustment=0.1, per_scatter=0.1),
    "memory": Allowance(run=0.012, boot=0.020, per_scatter=0.25),
    "process": Allowance(run=0.018, boot=0.020, per_scatter=0.25),
    "compute-copies": Allowance(run=0.005, boot=0.003, per_adjustment=0.1),
    "call-copies": Allowance(run=0.005, boot=0.005, per_adjustment=0.1, per_scatter=0.1),
    "memory-copies": Allowance(run=0.016, boot=0.020),
    "process-copies": Allowance(run=0.030, boot=0.020),
    "wake": Allowance(run=0.035, boot=0.040),
    "application": Allowance(run=0.008, boot=0.012, host=_HOST_OF_A_SERVER, per_scatter=0.35),
    # Large programs also feel other guests' use of the memory, of which the controls see little.
    "cpu-bound": Allowance(run=0.015, boot=0.008, per_adjustment=0.5, per_scatter=0.5),
    "latency": Allowance(run=0.035, boot=0.03, host=_HOST_OF_A_SERVER),
    "cached": Allowance(run=0.04, boot=0.025),
    "files": Allowance(run=0.04, boot=0.03),
}

# This serves a class that only a later release knows.
_UNKNOWN = Allowance(run=0.10, boot=0.05)


def allowance(drift: str) -> Allowance:
    return _BY_CLASS.get(drift, _UNKNOWN)


def growth(seconds: float | None) -> float:
    """The factor by which a short run's allowance exceeds the usual one."""
    shortness = math.sqrt(_REFERENCE_SECONDS / seconds) if seconds else 1.0
    return min(max(shortness, 1.0), _MOST_GROWTH)


def between_runs(allowed: Allowance, seconds: float | None) -> float:
    return allowed.run * growth(seconds)
