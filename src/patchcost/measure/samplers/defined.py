"""Takes rounds of a workload that a TOML file defines."""

import glob
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from patchcost import stopping
from patchcost.core import process
from patchcost.core.protocol import Outcome
from patchcost.errors import PatchcostError
from patchcost.machine import host, scratch
from patchcost.measure.samplers import command, first_run, readings, server, versions, workplace
from patchcost.measure.samplers.command import CommandFailedError
from patchcost.measure.samplers.sampler import Bench, Sampler, SkippedError, with_state
from patchcost.measure.samplers.server import Server
from patchcost.measure.samplers.workplace import Workplace
from patchcost.model import facts
from patchcost.model.doubts import DoubtKind
from patchcost.model.masking import masked_data
from patchcost.model.run import Measurement, describe
from patchcost.model.variant import Variant
from patchcost.workloads.custom import placeholders
from patchcost.workloads.custom.defined import DefinedWorkload
from patchcost.workloads.custom.definition import Definition

# These keys say where, how often and how long it is measured, not what the work is.
_NOT_THE_WORK = {"about", "parameters", "space_mb", "warmups", "rounds", "weight", "timeout"}
_NOT_THE_WORK |= {"systems", "finish"}


@contextmanager
def sampler(workload: DefinedWorkload, variant: Variant, bench: Bench) -> Iterator[Sampler]:
    definition = workload.definition
    outcomes: list[Outcome] = []
    with ExitStack() as stack:
        with _skipping(bench):
            place = stack.enter_context(workplace.opened(workload, bench))
            _note_facts(workload, bench)
            stack.callback(_tear_down, place, bench)
            if definition.setup:
                place.run("setup")
            if running := _serve(stack, place, variant):
                server.warn_of_one_start(bench)

        def sample(_round: int) -> list[Measurement]:
            with _skipping(bench), _attending(running, definition):
                outcome, figures = _round_of(place, variant, bench)
            outcomes.append(outcome)
            return figures

        for number in range(definition.warmups):
            sample(number)
        yield sample
        if not running:  # A server may well have a slow start, while its caches fill.
            bench.doubts.add(*first_run.doubts(workload.test, outcomes, bench.in_guest))


@contextmanager
def _skipping(bench: Bench) -> Iterator[None]:
    try:
        yield
    except (CommandFailedError, SkippedError) as error:
        # A program cannot report a full disk, because its error output goes to that disk.
        hint = f"\n{scratch.full_disk(bench.scratch)}" if scratch.is_full(bench.scratch) else ""
        raise SkippedError(f"{error}{hint}") from None


def digest(definition: Definition) -> str:
    import hashlib

    keys = masked_data(msgspec.to_builtins(definition))
    work = {key: value for key, value in keys.items() if key not in _NOT_THE_WORK}
    return hashlib.sha256(msgspec.json.encode(work, order="sorted")).hexdigest()[:12]


def _note_facts(workload: DefinedWorkload, bench: Bench) -> None:
    definition = workload.definition
    bench.facts[facts.WORKLOAD + workload.test] = digest(definition)
    # Even to print its version, LibreOffice writes to the home that its steps are kept out of.
    home = {"HOME": str(bench.scratch)} if "HOME" in definition.environment else {}
    asking = Variant(name="version", environment=home)
    for program in workload.programs:
        if program.version_arguments and facts.TOOL + program.name not in bench.facts:
            argv = [str(program.path), *program.version_arguments]
            if version := versions.version(argv, bench.scratch, asking, definition.unset):
                bench.facts[facts.TOOL + program.name] = version


def _tear_down(place: Workplace, bench: Bench) -> None:
    """A failed teardown only warns, so that the measurements are not lost."""
    try:
        if place.workload.definition.teardown and not stopping.is_urgent():
            place.run("teardown")
    except (PatchcostError, OSError) as error:
        bench.warn(DoubtKind.TEARDOWN, f"{place.workload.test}: {error}", place.workload.test)


def _serve(stack: ExitStack, place: Workplace, variant: Variant) -> Server | None:
    definition = place.workload.definition
    if not (settings := definition.server):
        return None

    complaint = ""

    def ready() -> bool:
        nonlocal complaint
        try:
            place.run("server.ready", limit_seconds=settings.timeout)
        except CommandFailedError as error:
            complaint = str(error)
            return False
        return True

    running = stack.enter_context(
        server.serving(
            "Its server",
            place.argv("server.command"),
            place.for_step("server.command", variant),
            records=place.records,
            folder=place.directory,
            unset=definition.unset,
        )
    )
    try:
        running.wait_until(ready, settings.timeout)
    except SkippedError as reason:
        running.check()  # If the server lives, the step that asks may be at fault.
        raise SkippedError(f"{reason}\n{complaint}") from None
    with _attending(running, definition):
        if settings.setup:
            place.run("server.setup")
    return running


@contextmanager
def _attending(running: Server | None, definition: Definition) -> Iterator[None]:
    """Keeps the server awake. If it has died, that is reported in place of any other failure."""
    if not (running and definition.server):
        yield
        return
    running.resume()
    try:
        yield
    except CommandFailedError:
        running.check()
        raise
    finally:
        if definition.server.pause:
            running.pause()
    running.check()


def _round_of(
    place: Workplace, variant: Variant, bench: Bench
) -> tuple[Outcome, list[Measurement]]:
    workload, definition = place.workload, place.workload.definition
    if definition.prepare:
        place.run("prepare")
    printed = [place.records / "output", process.errors_file(place.records)]
    is_read = definition.metrics or definition.importer or definition.failure
    if earlier := _outputs(place):
        time.sleep(host.FILE_CLOCK_TICK_SECONDS)  # A quicker rewrite would not show.
    output = printed[0] if is_read else None
    outcome = place.run("command", bench.reading_state(variant), output=output)
    if definition.failure:
        readings.check_success(definition.failure, printed)

    files = [_new_output(place, earlier)] if definition.output else printed
    figures = (
        readings.by_patterns(workload, definition.metrics, files, definition.drift)
        if definition.metrics
        else []
    )
    if definition.importer:
        document = readings.printed(files[0])
        read = readings.by_importer(
            workload, definition.importer, document, definition.drift, bench
        )
        figures += readings.as_one_test(workload, read) if definition.one_test else read
    timings = [
        replace(timing, drift=definition.drift) if timing.metric == "time" else timing
        for timing in command.measurements(workload, outcome)
        if timing.metric in definition.kept_timings
    ]
    _claim(figures := [*figures, *timings], workload, bench)
    return outcome, with_state(figures, outcome.state)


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
    """An old file would give the same figure in every round, and on both sides."""
    written = [path for path, mark in _outputs(place).items() if earlier.get(path) != mark]
    if len(written) != 1:
        raise SkippedError(
            f"Its command wrote {len(written) or 'no'} files that match its output, "
            f"{place.workload.definition.output}. It must write exactly one."
        )
    return written[0]


def _claim(figures: Sequence[Measurement], workload: DefinedWorkload, bench: Bench) -> None:
    """An importer names the tests, so two workloads could be taken for repeats of each other."""
    for figure in figures:
        owner = bench.shared.setdefault(figure.key, workload)
        if owner is not workload:
            raise SkippedError(
                f"{describe(owner.test, owner.parameters)} measures {figure.test} too. "
                "Give the two a parameter that tells them apart."
            )
