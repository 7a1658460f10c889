"""Lists what `estimate` times besides a user's program: a suite, and mitigation code."""

from collections.abc import Iterable, Mapping

from msgspec.structs import asdict

from patchcost.causes.mechanisms import Mechanism
from patchcost.model.causes import Events, Usage
from patchcost.model.run import Measurement
from patchcost.workloads.suites import system
from patchcost.workloads.workload import NativeWorkload, Target

# These are the events in one operation. The core counted the last three tests' on Debian.
_EVENTS = {
    "syscall": Events(calls=1),
    "file-copy": Events(calls=2),
    "pipe": Events(calls=2),
    "context-switch": Events(calls=4, switches=2),
    "process-create": Events(calls=4, switches=2, faults=9, processes=1),
    "exec": Events(calls=15, faults=35, execs=1),
    "shell": Events(calls=760, switches=30, faults=710, processes=8, execs=8),  # for each script
}
_SECOND_NS = 1e9
# The tests with events are taken to spend this share of their time in the kernel.
_IN_KERNEL = 0.8


def suite(environment: Mapping[str, str], cpus: int) -> list[NativeWorkload]:
    """Returns the tests of the system index, with one copy."""
    offered = system.workloads(Target(environment=environment, cpus=cpus, copies=(1,)))
    return [test for test in offered if isinstance(test, NativeWorkload) and test.index]


def usage(measurements: Iterable[Measurement]) -> Usage:
    """Adds up one second of each test, so that they weigh the same, as they do in the index."""
    totals: dict[str, float] = asdict(Events())
    time_ns = system_ns = 0.0
    for result in measurements:
        operations = _SECOND_NS / result.value * int(result.parameters.get("scripts", 1))
        for event, count in asdict(_EVENTS.get(result.test, Events())).items():
            totals[event] += round(count * operations)
        time_ns += _SECOND_NS
        if result.test in _EVENTS:
            system_ns += _SECOND_NS * _IN_KERNEL
    return Usage(
        time_ns=time_ns,
        wall_ns=time_ns,
        user_ns=time_ns - system_ns,
        system_ns=system_ns,
        events=Events(**totals),
        counted_by="known",
    )


def instructions(mechanisms: Iterable[Mechanism]) -> list[NativeWorkload]:
    tests = {test for used in mechanisms for test in (used.test, used.replaces) if test}
    about = "a mitigation's instructions"
    return [
        NativeWorkload(test=test, about=about, kind="probe", drift="compute")
        for test in sorted(tests)
    ]
