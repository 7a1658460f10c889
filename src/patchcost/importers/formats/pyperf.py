"""Reads the JSON of pyperf and pyperformance, plain or compressed with gzip.

Values from one worker share its memory layout and hash seed, so a sample is a worker's mean.
"""

import zlib
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import Struct, field

from patchcost.importers.document import MAX_BYTES, Document
from patchcost.importers.result import Result
from patchcost.model.facts import BOOT, CPU, CPUS, HOST, OS, TOOL
from patchcost.model.run import Measurement

_GZIP = b"\x1f\x8b"
_METRICS = {"second": ("time", "s"), "byte": ("memory", "B"), "integer": ("count", "")}
_FACTS = {
    "hostname": HOST,
    "cpu_model_name": CPU,
    "cpu_count": CPUS,
    "platform": OS,
    "boot_time": BOOT,
    "python_version": f"{TOOL}python",
}


class _Worker(Struct):
    values: list[float] = field(default_factory=list)
    samples: list[float] = field(default_factory=list)  # The values had this name before 1.0.
    metadata: dict[str, Any] = field(default_factory=dict)


class _Benchmark(Struct):
    runs: list[_Worker]
    metadata: dict[str, Any] = field(default_factory=dict)
    common_metadata: dict[str, Any] = field(default_factory=dict)


class _Suite(Struct):
    benchmarks: list[_Benchmark]
    metadata: dict[str, Any] = field(default_factory=dict)


def recognises(document: Document) -> bool:
    text = document.text
    if document.content.startswith(_GZIP):
        with suppress(zlib.error):
            text = zlib.decompressobj(31).decompress(document.content, 2**16).decode("latin-1")
    return (
        '"benchmarks"' in text and '"runs"' in text and ('"warmups"' in text or '"loops"' in text)
    )


def read(document: Document) -> Iterable[Result]:
    if document.content.startswith(_GZIP):
        document = _unpacked(document)
    for suite in document.records(_Suite):
        rows = [_row(document, suite, benchmark) for benchmark in suite.benchmarks]
        facts = suite.metadata | (suite.benchmarks[0].metadata if rows else {})
        time = None
        # pyperf moves a date that all workers share up to the metadata above them.
        with suppress(ValueError, IndexError, KeyError):
            first = facts | suite.benchmarks[0].runs[0].metadata
            time = datetime.fromisoformat(str(first["date"]))
        yield Result(
            measurements=tuple(rows),
            environment={fact: str(facts[key]) for key, fact in _FACTS.items() if key in facts},
            time=time,
        )


def _unpacked(document: Document) -> Document:
    unpacker = zlib.decompressobj(31)
    try:
        # One byte past the limit is enough for Document to refuse it.
        content = unpacker.decompress(document.content, MAX_BYTES + 1)
    except zlib.error as error:
        raise document.error(f"The gzip file is damaged: {error}.") from None
    unpacked = Document(document.name, content, document.hints)
    if not unpacker.eof:
        raise document.error("The gzip file is cut off.")
    return unpacked


def _row(document: Document, suite: _Suite, benchmark: _Benchmark) -> Measurement:
    metadata = suite.metadata | benchmark.common_metadata | benchmark.metadata
    unit = str(metadata.get("unit", "second"))
    if unit not in _METRICS or not metadata.get("name"):
        raise document.error("A benchmark lacks a name, or has a unit that pyperf does not know.")
    # A worker with no values only calibrated the loops.
    workers = filter(None, (worker.values or worker.samples for worker in benchmark.runs))
    is_application = "command" in metadata or "apps" in str(metadata.get("tags", ""))
    return Measurement(
        test=str(metadata["name"]),
        metric=_METRICS[unit][0],
        unit=_METRICS[unit][1],
        better="lower",
        samples=tuple(sum(values) / len(values) if min(values) > 0 else 0 for values in workers),
        kind="application" if is_application else "synthetic",
    )
