"""The one rule for work that failed, in every load tool.

A server can refuse requests faster than it serves them. So a rate counts only the work that
succeeded, and many failures put the whole test in doubt, since they leave room for the rest.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from patchcost.importers.result import remark
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import Measurement, describe

_HARMLESS_SHARE = 0.01


class Work(NamedTuple):
    """The requests of one run. If a tool does not count its failures, `succeeded` is 0."""

    succeeded: float
    failed: float
    # How many of the failed requests the tool's rate includes.
    failed_in_rate: float = 0.0
    # A sentence that gives the server's answer, or says where to look.
    advice: str = "Check the address and the server's log."


def of_successes(
    figures: Sequence[Measurement], tool: str, work: Work
) -> tuple[list[Measurement], list[Doubt]]:
    """The figures of one run of one test. There are none if no work succeeded."""
    if not work.failed or not figures:
        return list(figures), []
    test = describe(figures[0].test, figures[0].parameters)
    if work.succeeded <= 0:
        text = f"Left out a run of {tool} whose requests failed, since it timed errors."
        return [], [Doubt(DoubtKind.FAILED_WORK, f"{text} {work.advice}", test)]
    scale = work.succeeded / (work.succeeded + work.failed_in_rate)
    scaled = [
        replace(figure, samples=tuple(scale * rate for rate in figure.samples))
        if figure.better == "higher"
        else figure
        for figure in figures
    ]
    requests = work.succeeded + work.failed
    if work.failed <= _HARMLESS_SHARE * requests:
        # The text gives no count, so that many rounds raise the same warning only once.
        text = f"Some requests of {tool} failed, though no more than {_HARMLESS_SHARE:.0%}."
        return scaled, [remark(text)]
    text = (
        f"{work.failed:,.0f} of {requests:,.0f} requests failed in a run of {tool}. Its rate "
        f"counts only the others, and may still hide a cost. {work.advice}"
    )
    # Quick refusals lower the latencies, which would look like a gain.
    kept = [figure for figure in scaled if figure.better == "higher" or not figure.detail]
    return kept, [Doubt(DoubtKind.FAILED_WORK, text, test)]
