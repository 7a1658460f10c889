"""Reads the Phoronix Test Suite's composite.xml and CSV. Each system in a file is a stage."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping
from patchcost.importers.formats.grouping import Finding
from patchcost.importers.formats.phoronix import csv, xml
from patchcost.importers.formats.phoronix.outcome import Outcome
from patchcost.importers.formats.rows import figure
from patchcost.importers.result import Result, failure
from patchcost.model import units
from patchcost.model.run import Measurement, Parameters

_UNITS = {
    **dict.fromkeys(("seconds", "sec"), "s"),
    **dict.fromkeys(("milliseconds", "milli-seconds", "msec"), "ms"),
    **dict.fromkeys(("microseconds", "usec", "us"), "µs"),
    **dict.fromkeys(("nanoseconds", "nsec"), "ns"),
    "minutes": "min",
    "frames per second": "FPS",
}
# A file does not say which tests are real programs, so only the well-known ones have a kind.
_SYNTHETIC = re.compile(
    r"(?:OSBench|Stress-NG|ctx_clock|Hackbench|Flexible IO Tester|FS-Mark|Compile Bench|PostMark"
    r"|Dbench|IOzone|AIO-Stress|Sockperf|Netperf|iPerf|Ethr|perf-bench|Schbench|IPC_benchmark"
    r"|BYTE Unix|Sysbench|SciMark|Stream|RAMspeed|Tinymembench|MBW|CacheBench|Coremark|t-test1"
    r"|PyBench|PHPBench|Geekbench|Loopback TCP|Himeno|Threaded I/O)\b",
    re.IGNORECASE,
)
_APPLICATION = re.compile(
    r"(?:Timed|PostgreSQL|MariaDB|MySQL|SQLite|Redis|Memcached|Apache|nginx|(?:Facebook )?RocksDB"
    r"|LevelDB|ClickHouse|Selenium|GIMP|Darktable|RawTherapee|Inkscape|LibreOffice|Blender|FFmpeg"
    r"|x264|x265|SVT-\w+|dav1d|7-Zip|\w+ Compression|LAME MP3|FLAC Audio|GROMACS|NAMD|LAMMPS"
    r"|OpenFOAM|Git|GraphicsMagick|POV-Ray|Unpacking|DaCapo)\b",
    re.IGNORECASE,
)


def recognises(document: Document) -> bool:
    return xml.recognises(document) or csv.recognises(document)


def read(document: Document) -> Iterable[Result]:
    systems, outcomes = (xml if xml.recognises(document) else csv).parse(document)
    settings = _parameters(outcomes)
    for system, environment in systems.items():
        findings: list[Finding] = []
        for outcome, parameters in zip(outcomes, settings, strict=True):
            if samples := outcome.samples.get(system):
                findings.append(_row(outcome, parameters, samples))
            elif system in outcome.samples:
                findings.append(failure(f"{outcome.name} failed on {system!r}.", outcome.name))
        stage = system if len(systems) > 1 else ""
        yield replace(grouping.as_run(findings), environment=environment, stage=stage)


def _parameters(outcomes: Sequence[Outcome]) -> list[Parameters]:
    """Tells results of one name apart by their unit, and failing that by their order."""
    names = Counter(outcome.name for outcome in outcomes)
    counts: Counter[tuple[str, str]] = Counter()
    settings = []
    for outcome in outcomes:
        counts[outcome.name, outcome.scale] += 1
        parameters: Parameters = {"in": _unit(outcome.scale)} if names[outcome.name] > 1 else {}
        if counts[outcome.name, outcome.scale] > 1:
            parameters["result"] = counts[outcome.name, outcome.scale]
        settings.append(parameters)
    return settings


def _unit(scale: str) -> str:
    return _UNITS.get(scale.lower()) or re.sub(r"(?<=B)/sec(ond)?$", "/s", scale)


def _row(outcome: Outcome, parameters: Parameters, samples: tuple[float, ...]) -> Measurement:
    unit = _unit(outcome.scale)
    name, metric = outcome.name, "time" if units.is_time(unit) else "value"
    kind = "application" if _APPLICATION.match(name) else "unknown"
    kind = "synthetic" if _SYNTHETIC.match(name) else kind
    return figure(name, metric, parameters, samples, unit, better=outcome.better, kind=kind)
