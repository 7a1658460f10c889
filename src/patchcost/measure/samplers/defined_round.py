"""Runs the command of a defined workload once, and reads the figures that its file asks for."""

import glob
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from patchcost.core import process
from patchcost.core.protocol import Outcome
from patchcost.machine import host
from patchcost.measure.samplers import command, load_tools, patterns, readings
from patchcost.measure.samplers.sampler import Bench, SkippedError, with_state
from patchcost.measure.samplers.workplace import Workplace
from patchcost.model.run import Measurement, describe
from patchcost.model.variant import Variant
from patchcost.workloads.custom import placeholders
from patchcost.workloads.custom.defined import DefinedWorkload


def take(
    place: Workplace, reader: load_tools.Reader, variant: Variant, bench: Bench
) -> tuple[Outcome, list[Measurement]]:
    workload, definition = place.workload, place.workload.definition
    if definition.prepare:
        place.run("prepare")
    output, errors = place.records / "output", process.errors_file(place.records)
    is_read = definition.metrics or definition.importer or definition.failure or reader.reads
    if earlier := _outputs(place):
        # A rewrite within one tick of the clock would leave the file's times unchanged.
        time.sleep(host.FILE_CLOCK_TICK_SECONDS)
    outcome = place.run("command", bench.reading_state(variant), output=output if is_read else None)
    if definition.failure:
        patterns.check_success(definition.failure, [output, errors])

    source = _new_output(place, earlier) if definition.output else output
    figures = _reported(workload, reader, source, errors, bench)
    # A load tool often runs for a set time, so it is timed only if the file asks for that.
    kept = () if figures and definition.timings is None else definition.kept_timings
    timings = [
        replace(timing, drift=definition.drift) if timing.metric == "time" else timing
        for timing in command.measurements(workload, outcome)
        if timing.metric in kept
    ]
    _claim(figures := [*figures, *timings], workload, bench)
    return outcome, with_state(figures, outcome.state)


def _reported(
    workload: DefinedWorkload, reader: load_tools.Reader, source: Path, errors: Path, bench: Bench
) -> list[Measurement]:
    definition, figures = workload.definition, []
    if definition.metrics:
        files = [source] if definition.output else [source, errors]
        figures = patterns.by_patterns(workload, definition.metrics, files, bench, definition.drift)
        bench.doubts.add(*reader.doubts_of(figures, source, errors))
    if definition.importer:

        def as_named(figure: Measurement) -> Measurement:
            if definition.one_test:
                return replace(figure, test=workload.test, parameters={})
            return figure

        reading = reader.read_as(definition.importer, source, errors)
        figures += readings.as_round(reading, workload, definition.drift, bench, as_named)
    elif not definition.metrics:
        figures = _of_load_tools(workload, reader.read(source, errors), bench)
    return figures


def _of_load_tools(
    workload: DefinedWorkload, reports: Sequence[readings.Reading], bench: Bench
) -> list[Measurement]:
    """The rows bear the workload's name, since several workloads may use one tool."""
    tests = {figure.test for reading in reports for figure in reading.figures}

    def as_named(figure: Measurement) -> Measurement:
        parameters = figure.parameters | ({"test": figure.test} if len(tests) > 1 else {})
        return replace(figure, test=workload.test, parameters=parameters, kind=workload.kind)

    return [
        figure
        for reading in reports
        for figure in readings.as_round(
            reading, workload, load_tools.drift(reading), bench, as_named
        )
    ]


def _outputs(place: Workplace) -> dict[Path, tuple[int, ...]]:
    """Finds the files that `output` matches, with the times and size that a rewrite changes."""
    pattern = place.workload.definition.output
    if not pattern:
        return {}
    literal = {name: glob.escape(value) for name, value in place.values.items()}
    names = glob.glob(placeholders.fill(pattern, literal), root_dir=place.directory)  # noqa: PTH207
    paths = filter(Path.is_file, (place.directory / name for name in names))
    # On Windows, ctime is when a file was made, and a rewrite leaves it.
    stats = {path: path.stat() for path in paths}
    return {path: (s.st_ctime_ns, s.st_mtime_ns, s.st_size) for path, s in stats.items()}


def _new_output(place: Workplace, earlier: dict[Path, tuple[int, ...]]) -> Path:
    """Finds the output that this round wrote.

    An old file would give the same figure in every round, and on both sides.
    """
    written = [path for path, mark in _outputs(place).items() if earlier.get(path) != mark]
    if len(written) != 1:
        raise SkippedError(
            f"Its command wrote {len(written) or 'no'} files that match its output, "
            f"{place.workload.definition.output}. It must write exactly one."
        )
    return written[0]


def _claim(figures: Sequence[Measurement], workload: DefinedWorkload, bench: Bench) -> None:
    """Refuses a test that another workload measures too.

    An importer names the tests, so two workloads could be taken for repeats of each other.
    """
    for figure in figures:
        owner = bench.shared.setdefault(figure.key, workload)
        if owner is not workload:
            raise SkippedError(
                f"{describe(owner.test, owner.parameters)} measures {figure.test} too. "
                "Give the two a parameter that tells them apart."
            )
