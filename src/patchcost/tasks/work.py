"""The pieces of work in the run of a check, each of which has a baseline of its own.

One run has the suite, with the user's command and workloads. Each named service has another.
"""

from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from patchcost.core import process
from patchcost.model import facts
from patchcost.model.comparison import COMMAND
from patchcost.model.doubts import ABOUT_ONE_TEST
from patchcost.model.run import Measurement, Run, with_doubts

SUITE = ""


def of(environment: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """By the name of each piece of work in a run, the facts that define it."""
    named: dict[str, dict[str, str]] = {}
    unnamed: dict[str, dict[str, str]] = {SUITE: {}}
    for fact, value in environment.items():
        kind, name = facts.without_name(fact)
        if fact.startswith(facts.SERVICE):
            named[fact.removeprefix(facts.SERVICE)] = {fact: value}
        elif fact.startswith(facts.WORKLOAD):
            unnamed[fact.removeprefix(facts.WORKLOAD)] = {fact: value}
        elif kind in (facts.COMMAND, facts.PREPARE):
            (named if name else unnamed).setdefault(name or COMMAND, {})[fact] = value
    return named or unnamed


def metrics(name: str, runs: Iterable[Run]) -> set[str]:
    """What the runs measured of this work. Of a live service, that is only its CPU time."""
    measured = set()
    for run in runs:
        pieces = of(run.environment)
        main = (result for result in run.measurements if result.kind != "control")
        measured |= {r.metric for r in main if not r.detail and _of_result(r, pieces) == name}
        if facts.SERVICE + name in run.environment and run.cpu_times:
            measured.add("observed")
    return measured


def facts_of(names: Collection[str], environment: Mapping[str, str]) -> dict[str, str]:
    """A run's facts without those of any other work."""
    pieces = of(environment)
    dropped = {fact for name in pieces.keys() - names for fact in pieces[name]}
    if facts.COMMAND in dropped:
        dropped |= {facts.PROGRAM, facts.PROGRAM_HASH}
    return {fact: text for fact, text in environment.items() if fact not in dropped}


def only(names: Collection[str], run: Run) -> Run:
    """The run without the results, facts and doubts of any other work. The controls stay."""
    pieces = of(run.environment)
    doubts = [
        doubt
        for doubt in run.doubts
        if not (doubt.kind in ABOUT_ONE_TEST and doubt.subject)
        or _of_test(doubt.subject.partition(" ")[0], pieces) in names
    ]
    bare = replace(
        run,
        environment=facts_of(names, run.environment),
        measurements=tuple(
            result
            for result in run.measurements
            if result.kind == "control" or _of_result(result, pieces) in names
        ),
        cpu_times=tuple(time for time in run.cpu_times if _of_test(time.test, pieces) in names),
        warnings=(),
        warning_topics=(),
    )
    return with_doubts(bare, doubts)


def _of_result(result: Measurement, pieces: Collection[str]) -> str:
    is_of_command = result.kind == "application" and COMMAND in pieces
    return COMMAND if is_of_command and result.test not in pieces else _of_test(result.test, pieces)


def _of_test(test: str, pieces: Collection[str]) -> str:
    """A load tool gives its own names to the tests of a command."""
    if SUITE not in pieces:
        return next(iter(pieces))
    if test in pieces:
        return test
    return COMMAND if COMMAND in pieces and test not in process.tests() else SUITE
