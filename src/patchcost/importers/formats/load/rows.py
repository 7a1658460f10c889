"""The rows of a server under load, which are the same whichever tool made the load."""

from collections.abc import Mapping

from patchcost.importers.formats.rows import figure
from patchcost.importers.result import failure, remark
from patchcost.model.doubts import Doubt
from patchcost.model.run import Measurement, Parameters

REQUESTS = "req/s"
MEAN, MEDIAN, TAIL = "latency", "latency-p50", "latency-p99"

# A server can refuse requests faster than it serves them, so with more errors a rate is no result.
_MOST_ERRORS = 0.01


def served(
    test: str,
    parameters: Parameters,
    rate: float | None,
    unit: str,
    milliseconds: Mapping[str, float],
    *,
    held: bool = False,
) -> list[Measurement]:
    """The main figure is the rate, or the mean latency if the rate is missing or `held` steady."""
    main = MEAN if (held or rate is None) and milliseconds.get(MEAN) else "rate"
    figures = [] if rate is None else [("rate", rate, unit)]
    figures += [(metric, value, "ms") for metric, value in milliseconds.items() if value]
    return [
        figure(test, metric, parameters, value, unit, kind="application", detail=metric != main)
        for metric, value, unit in figures
    ]


def mostly_served(errors: float, requests: float) -> bool:
    return errors <= _MOST_ERRORS * requests


def errors_warning(tool: str, errors: float, requests: float) -> Doubt:
    """It has no count where the run is kept, so that many rounds give one warning."""
    if mostly_served(errors, requests):
        return remark(f"Some requests of {tool} failed, though no more than {_MOST_ERRORS:.0%}.")
    return failure(
        f"Left out a run of {tool} in which {errors:,.0f} of {requests:,.0f} requests failed, "
        "since it timed errors. Check the address and the server's log."
    )
