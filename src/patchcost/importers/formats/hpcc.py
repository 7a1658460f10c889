"""Reads the summary in HPC Challenge's hpccoutf.txt, to which every run is appended."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from patchcost.importers.document import Document
from patchcost.importers.formats.rows import facts, figure, known, wall_time
from patchcost.importers.result import Result
from patchcost.importers.scanner import Part

_BANNER = "This is the DARPA/DOE HPC Challenge Benchmark"
_STREAM = {op: f"stream-{op.lower()}" for op in ("Copy", "Scale", "Add", "Triad")}

# Each key has a test, a metric and a unit. Star is every rank at once, and Single is one alone.
_MAIN = {
    "HPL_Tflops": ("hpl", "rate", "Tflop/s"),
    "StarDGEMM_Gflops": ("dgemm", "rate", "Gflop/s"),
    **{f"StarSTREAM_{op}": (test, "bandwidth", "GB/s") for op, test in _STREAM.items()},
    "PTRANS_GBs": ("ptrans", "bandwidth", "GB/s"),
    "MPIRandomAccess_GUPs": ("random-access", "rate", "GUP/s"),
    "MPIFFT_Gflops": ("fft", "rate", "Gflop/s"),
    "RandomlyOrderedRingLatency_usec": ("random-ring", "latency", "us"),
    "RandomlyOrderedRingBandwidth_GBytes": ("random-ring", "bandwidth", "GB/s"),
    "AvgPingPongLatency_usec": ("ping-pong", "latency", "us"),
    "AvgPingPongBandwidth_GBytes": ("ping-pong", "bandwidth", "GB/s"),
}
_DETAILS = {
    "SingleDGEMM_Gflops": ("dgemm", "single-rate", "Gflop/s"),
    **{f"SingleSTREAM_{op}": (test, "single-bandwidth", "GB/s") for op, test in _STREAM.items()},
    "StarRandomAccess_GUPs": ("random-access", "star-rate", "GUP/s"),
    "SingleRandomAccess_GUPs": ("random-access", "single-rate", "GUP/s"),
    "StarFFT_Gflops": ("fft", "star-rate", "Gflop/s"),
    "SingleFFT_Gflops": ("fft", "single-rate", "Gflop/s"),
    "NaturallyOrderedRingLatency_usec": ("natural-ring", "latency", "us"),
    "NaturallyOrderedRingBandwidth_GBytes": ("natural-ring", "bandwidth", "GB/s"),
}
RESULT_LINE = re.compile(rf"\b(?:{'|'.join(_MAIN | _DETAILS)})=")


def recognises(document: Document) -> bool:
    return _BANNER in document.text or (
        "Begin of Summary section" in document.text and "HPL_Tflops" in document.text
    )


def read(document: Document) -> Iterator[Result]:
    for run in Part.whole(document).runs(_BANNER):
        summaries = run.split("Begin of Summary section")
        if not summaries:
            yield run.failed("stops before its summary")
        for summary in summaries:
            if not summary.search("End of Summary section"):
                yield run.failed("stops before the end of its summary")
            elif summary.search(r"^\s?Success=0"):
                yield run.failed("failed its own checks (Success=0)")
            else:
                yield _result(run, summary)


def _result(run: Part, summary: Part) -> Result:
    parameters = known(
        ranks=summary.integer(r"CommWorldProcs=(\S+)"), n=summary.integer(r"\bHPL_N=(\S+)")
    )
    clock = [
        datetime.fromtimestamp(int(match[1]), UTC)
        for match in run.matches(r"Current time \((\d{1,10})\)")
    ]
    is_complete = clock and run.search(_BANNER) and summary.search("Current time")
    measurements = wall_time("hpcc", parameters, clock[0], clock[-1]) if is_complete else []
    for key, (test, metric, unit) in (_MAIN | _DETAILS).items():
        match = summary.search(rf"\b{key}=(\S+)")
        # A part that did not run, such as the ping-pong on one rank, has -1.
        if match and (value := summary.number(match)) != -1:
            measurements.append(
                figure(f"hpcc-{test}", metric, parameters, value, unit, detail=key in _DETAILS)
            )
    return Result(
        measurements=tuple(measurements),
        environment=facts(
            "hpcc", run.word(rf"{_BANNER} version (\S+)"), host=run.word(r"Hostname: '(.*)'")
        ),
        time=clock[0] if clock else None,
    )
