"""The rows of a server under load, which are the same whichever tool made the load."""

from collections.abc import Mapping

from patchcost.importers.formats.rows import figure
from patchcost.model.run import Measurement, Parameters

REQUESTS = "req/s"
MEAN, MEDIAN, TAIL = "latency", "latency-p50", "latency-p99"


def served(
    test: str,
    parameters: Parameters,
    rate: float | None,
    unit: str,
    milliseconds: Mapping[str, float],
) -> list[Measurement]:
    """The main figure is the rate, or the mean latency if the rate is missing."""
    main = MEAN if rate is None and milliseconds.get(MEAN) else "rate"
    figures = [] if rate is None else [("rate", rate, unit)]
    figures += [(metric, value, "ms") for metric, value in milliseconds.items() if value]
    return [
        figure(test, metric, parameters, value, unit, kind="application", detail=metric != main)
        for metric, value, unit in figures
    ]
