"""Gives the run of a command the name of --name, so that several can share one label."""

from msgspec.structs import replace

from patchcost.model import facts
from patchcost.model.comparison import COMMAND
from patchcost.model.run import Run, describe


def named(run: Run, name: str) -> Run:
    """Names a load tool's tests. A single test gets the name, and several get it as a prefix."""
    timed = [result for result in run.measurements if result.kind != "control"]
    reported = {result.test for result in timed} - {COMMAND}
    tests = {test: name if len(reported) == 1 else f"{name}-{test}" for test in reported}
    tests[COMMAND] = name
    subjects = tests | {
        describe(result.test, result.parameters): describe(tests[result.test], result.parameters)
        for result in timed
    }
    # A figure of the tool's own outranks the core's of the same name, such as its time.
    taken = {(tests[r.test], *r.key[1:]) for r in timed if r.test != COMMAND}
    return replace(
        run,
        environment=facts.of_name(run.environment, name),
        measurements=tuple(
            replace(result, test=tests.get(result.test, result.test))
            for result in run.measurements
            if result.test != COMMAND or (name, *result.key[1:]) not in taken
        ),
        cpu_times=tuple(replace(record, test=name) for record in run.cpu_times),
        warning_topics=tuple(
            replace(topic, subject=subjects.get(topic.subject, topic.subject))
            for topic in run.warning_topics
        ),
    )
