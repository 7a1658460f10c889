"""Takes rounds of a workload that a TOML file defines."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import msgspec

from patchcost import stopping
from patchcost.core.protocol import Outcome
from patchcost.errors import PatchcostError
from patchcost.machine import scratch
from patchcost.measure.samplers import (
    defined_round,
    elapsed,
    first_run,
    load_tools,
    server,
    versions,
    workplace,
)
from patchcost.measure.samplers.command import CommandFailedError
from patchcost.measure.samplers.sampler import Bench, Sampler, SkippedError
from patchcost.measure.samplers.server import Server
from patchcost.measure.samplers.workplace import Workplace
from patchcost.model import facts
from patchcost.model.doubts import DoubtKind
from patchcost.model.masking import masked_data
from patchcost.model.run import Measurement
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
                bench.servers[id(workload)] = running.core.pid
            argv = placeholders.as_text(definition.command, place.values)
            reader = load_tools.Reader(argv, place.directory, place.records)

        is_timed = True

        def sample(_round: int) -> list[Measurement]:
            nonlocal is_timed
            with _skipping(bench), _attending(running, definition):
                outcome, figures = defined_round.take(place, reader, variant, bench)
            outcomes.append(outcome)
            is_timed = all(f.detail or f.metric in definition.kept_timings for f in figures)
            return figures

        for number in range(definition.warmups):
            sample(number)
        yield sample
        if is_timed:
            timed = outcomes[definition.warmups :]
            bench.doubts.add(*elapsed.doubts(workload, reader.text, timed))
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
