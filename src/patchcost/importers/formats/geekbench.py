"""Reads what the command line of Geekbench 3 to 6 prints, and its JSON (.gb3 to .gb6).

Each major version has its own scale, so it is a part of the test's name.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping
from patchcost.importers.formats.rows import OVERALL, score
from patchcost.importers.result import Result, unsure
from patchcost.importers.scanner import Part
from patchcost.model.doubts import Doubt
from patchcost.model.facts import CPU, KERNEL, OS, TOOL
from patchcost.model.run import Measurement

_BANNER = re.compile(r"^[ \t]*Geekbench (\d{1,2}\.\d[\w.-]{0,20}).{0,80} : http", re.MULTILINE)
_JSON = re.compile(r'"version"\s*:\s*"Geekbench ')
_SUMMARY = "Benchmark Summary"
_SCORE = re.compile(r"(\S.{0,60}? Score)\s+(\d{1,9})(?:\s+(\d{1,9}))?")
_WORKLOAD = re.compile(r"(\S.{0,60}?)\s+(\d{1,9})(?:\s+[\d.,]{1,20} \S.{0,40})?")
_FACT = re.compile(r"(Operating System|Kernel|Processor|Name|Governor)(?:\s\s+|\t)(\S.*)")
_FACTS = {
    "Operating System": OS,
    "Kernel": KERNEL,
    "Processor": CPU,
    "Name": CPU,
    "Governor": "governor",
}
_CORES = {"single-core": "single", "multi-core": "multi"}


class _Part(Struct):
    name: str
    score: float
    multicore_score: float | None = None
    workloads: list["_Part"] = field(default_factory=list)


class _Fact(Struct):
    name: str = ""
    value: object = ""


class _Export(Struct):
    version: str
    score: float
    sections: list[_Part]
    multicore_score: float | None = None
    metrics: list[_Fact] = field(default_factory=list)
    valid: object = True


def recognises(document: Document) -> bool:
    text = document.text
    if "Geekbench " in text and (_BANNER.search(text) or _JSON.search(text)):
        return True
    return _SUMMARY in text and "Single-Core Score" in text


def read(document: Document) -> Iterable[Result]:
    if _JSON.search(document.text):
        return [run for export in document.records(_Export) for run in _from_json(document, export)]
    return [run for part in Part.whole(document).runs(_BANNER) for run in _from_text(part)]


def _row(version: str, cores: str, part: str, value: float) -> Measurement:
    suite = f"geekbench-{version.partition('.')[0]}".rstrip("-")
    return score(suite, part.strip(), [value], "synthetic", {"cores": cores} if cores else {})


def _from_json(document: Document, export: _Export) -> list[Result]:
    if export.valid in (False, "0"):
        raise document.error("Geekbench marked this result as invalid. Run it again.")
    version = "".join(export.version.split()[1:2])
    rows = list(_pair(version, OVERALL, export.score, export.multicore_score))
    for section in export.sections:
        if cores := _CORES.get(section.name.strip().lower()):
            rows += [_row(version, cores, part.name, part.score) for part in section.workloads]
        else:
            for part in (section, *section.workloads):
                rows += _pair(version, part.name, part.score, part.multicore_score)
    facts = {
        _FACTS[fact.name]: " ".join(str(fact.value).split())
        for fact in export.metrics
        if fact.name in _FACTS
    }
    return _runs(rows, version, facts, [])


def _pair(version: str, part: str, single: float, multi: float | None) -> Iterator[Measurement]:
    yield _row(version, "" if multi is None else "single", part, single)
    if multi is not None:
        yield _row(version, "multi", part, multi)


def _from_text(run: Part) -> list[Result]:
    version = run.word(_BANNER)
    rows: list[Measurement] = []
    facts: dict[str, str] = {}
    cores = heading = ""
    in_summary = False
    for line in map(str.strip, run.text.split("\n")):
        if line == _SUMMARY:
            in_summary, cores = True, ""
        elif line.lower() in _CORES:
            in_summary, cores = False, _CORES[line.lower()]
        elif in_summary:
            if match := _SCORE.fullmatch(line):
                name = match[1].removesuffix(" Score")
                cores = _CORES.get(name.lower(), cores)
                is_total = name.lower() in _CORES or name == "Geekbench"
                part = OVERALL if is_total or not (cores or match[3]) else name
                if match[3]:
                    rows += _pair(version, part, float(match[2]), float(match[3]))
                else:
                    rows.append(_row(version, cores, part, float(match[2])))
        elif fact := _FACT.fullmatch(line):
            facts.setdefault(_FACTS[fact[1]], " ".join(fact[2].split()))
        elif match := _WORKLOAD.fullmatch(line):
            # Version 3 puts both scores under the workload's name.
            if row_cores := _CORES.get(match[1]):
                rows.append(_row(version, row_cores, heading, float(match[2])))
            elif cores:
                rows.append(_row(version, cores, match[1], float(match[2])))
        elif line:
            heading = line
    return _runs(rows, version, facts, _doubts(run, rows, version))


def _doubts(run: Part, rows: list[Measurement], version: str) -> Iterator[Doubt]:
    scored_cores = {row.parameters.get("cores") for row in rows if not row.detail}
    counts = Counter(row.parameters.get("cores") for row in rows)
    if not scored_cores:
        raise run.error(
            "Geekbench's Benchmark Summary is missing. The run is cut off, or was made with the "
            "free edition, which shows scores only on its web page: put those in a table."
        )
    single, multi = counts["single"], counts["multi"]
    if multi and single and (single != multi or len(scored_cores) < 2):
        raise run.error("Geekbench's output is cut off.")
    if not version:
        yield unsure("Geekbench's version is not stated, and each has its own scale.")
    if single and not multi:
        yield unsure("There is no multi-core score: it was not run, or the output is cut off.")


def _runs(
    rows: list[Measurement], version: str, facts: dict[str, str], doubts: Iterable[Doubt]
) -> list[Result]:
    rows.sort(key=lambda row: (row.parameters.get("cores") == "multi", row.detail))
    return grouping.as_runs([*rows, *doubts], facts | {f"{TOOL}geekbench": version})
