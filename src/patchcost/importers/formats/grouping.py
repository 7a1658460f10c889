"""Groups the rows and doubts that a reader finds into results: by repeat, stage or command."""

import difflib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from msgspec.structs import replace

from patchcost.importers import stage_names
from patchcost.importers.document import Document
from patchcost.importers.result import Result
from patchcost.model import facts, secrets
from patchcost.model.doubts import ABOUT_ONE_TEST, Doubt
from patchcost.model.run import Key, Measurement

Finding: TypeAlias = Measurement | Doubt
# Commands that share this much of their text are two versions of one job.
_LEAST_LIKENESS = 0.6


def as_run(findings: Iterable[Finding], environment: Mapping[str, str] | None = None) -> Result:
    findings = list(findings)
    return Result(
        measurements=tuple(row for row in findings if isinstance(row, Measurement)),
        doubts=tuple(dict.fromkeys(doubt for doubt in findings if isinstance(doubt, Doubt))),
        environment={fact: value for fact, value in (environment or {}).items() if value},
    )


def as_runs(
    findings: Iterable[Finding], environment: Mapping[str, str] | None = None
) -> list[Result]:
    """For appended output: each row goes to the first run, its repeat to the second, and so on."""
    runs: dict[int, list[Finding]] = {0: []}
    counts: Counter[Key] = Counter()
    for finding in findings:
        if isinstance(finding, Doubt):
            runs[0].append(finding)
        else:
            runs.setdefault(counts[finding.key], []).append(finding)
            counts[finding.key] += 1
    return [as_run(run, environment) for run in runs.values()]


def as_stages(findings: Iterable[tuple[str, Finding]], reading: str) -> list[Result]:
    """For a tool's own comparison, which has a figure for each stage and test."""
    by_stage = _by_name(findings)
    order = stage_names.ordered(list(by_stage))
    return [replace(as_run(by_stage[stage]), stage=stage, reading=reading) for stage in order]


def distinct(names: Sequence[str]) -> list[str]:
    """Numbers the names that come more than once."""
    return [f"{name} ({at})" if names.count(name) > 1 else name for at, name in enumerate(names, 1)]


def of_commands(
    document: Document,
    findings: Iterable[tuple[str, Finding]],
    least_likeness: float = _LEAST_LIKENESS,
) -> list[Result]:
    """Several commands are tests. In a file that is compared by itself, alike ones are stages."""
    by_command = _by_name((secrets.masked(command), finding) for command, finding in findings)
    first, *others = by_command or [""]
    if not others:
        return as_runs(by_command.get(first, ()), {facts.COMMAND: first})
    likeness = (difflib.SequenceMatcher(None, first[:200], c[:200]).ratio() for c in others[:9])
    if document.hints.alone and min(likeness) >= least_likeness:
        return [
            replace(result, stage=command, reading="timings, with a stage for each command")
            for command, own in by_command.items()
            for result in as_runs(own)
        ]
    return as_runs(_of_test(name, finding) for name, own in by_command.items() for finding in own)


def _of_test(test: str, finding: Finding) -> Finding:
    if isinstance(finding, Measurement):
        return replace(finding, test=test or finding.test)
    return replace(finding, subject=test) if finding.kind in ABOUT_ONE_TEST else finding


def _by_name(findings: Iterable[tuple[str, Finding]]) -> dict[str, list[Finding]]:
    by_name: dict[str, list[Finding]] = {}
    for name, finding in findings:
        by_name.setdefault(name, []).append(finding)
    return by_name
