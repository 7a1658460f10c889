"""The reasons why a command's elapsed time may not be the time that its work takes."""

from collections.abc import Iterator, Sequence

from patchcost.core.protocol import Outcome
from patchcost.measure.samplers import fixed_time
from patchcost.model.comparison import COMMAND
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import describe
from patchcost.workloads.workload import Workload

# Background work that ends by itself matters if it outlasts the command by both of these.
_LEAST_OVERHANG_NS, _LEAST_OVERHANG_SHARE = 3e6, 0.05


def doubts(workload: Workload, text: str, outcomes: Sequence[Outcome]) -> Iterator[Doubt]:
    """For a test that is judged by its time. `text` is its command line."""
    subject = describe(workload.test, workload.parameters)
    is_command = workload.test == COMMAND
    name = "The command" if is_command else subject
    if evidence := fixed_time.evidence(text, outcomes):
        yield Doubt(
            DoubtKind.FIXED_TIME,
            f"{name} seems to run for a set time, since {evidence}. That hides any cost. Give it "
            "a set amount of work that takes another time, or read its own figure with "
            f"{'--metric' if is_command else 'the key metrics'}.",
            subject,
        )
    # A rare clean-up, such as git's, is no part of the work.
    if outcomes and 2 * sum(map(_leaves_work, outcomes)) >= len(outcomes):
        yield Doubt(
            DoubtKind.KILLED_WORK,
            f"{name} ends while a process that it started is still going. That work is not timed, "
            "and patchcost kills what is left of it. Make the command wait for that process. If "
            "it is a server, start it beforehand, or as the server of a workload file.",
            subject,
        )


def _leaves_work(run: Outcome) -> bool:
    noticeable_ns = max(_LEAST_OVERHANG_NS, _LEAST_OVERHANG_SHARE * run.wall_ns)
    return bool(run.killed_work) or run.overhang_ns > noticeable_ns
