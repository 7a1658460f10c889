"""Takes rounds of a command: one run each, timed by the native core."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from patchcost.core import process
from patchcost.core.protocol import Failure, Line, Outcome
from patchcost.errors import PatchcostError
from patchcost.importers.document import MAX_BYTES
from patchcost.machine import host, software
from patchcost.measure.samplers import elapsed, first_run, load_tools
from patchcost.measure.samplers.sampler import Bench, Sampler, cpus_in_turn, one_sample, with_state
from patchcost.measure.samplers.waiting import WaitDetector
from patchcost.model import facts, secrets
from patchcost.model.comparison import COMMAND, START_UP
from patchcost.model.doubts import DoubtKind
from patchcost.model.run import Measurement, Summary
from patchcost.model.variant import PLAIN, Variant
from patchcost.workloads.workload import CommandWorkload, Workload

_FIRST_START_UPS = 8
_ROUNDS_PER_START_UP = 8
_OUT_OF_REACH = "no variant reaches that" + (
    ". estimate and predict can watch it, with --pid or --unit" if host.CAN_COUNT_EVENTS else ""
)
_NOTHING = ["true"] if host.HAS_SH else host.shell("exit")
_FOR_SHELL_SYNTAX = "For shell syntax, use: -- " + ("sh -c '...'" if host.HAS_SH else "cmd /c ...")
_BUILT_INTO_CMD = () if host.HAS_SH else ("copy", "del", "dir", "echo", "move", "type")


class CommandFailedError(PatchcostError):
    """The command itself failed, and not the core that ran it."""


def execute(
    argv: Sequence[str],
    scratch: Path,
    limit_seconds: float,
    variant: Variant = PLAIN,
    *,
    role: str = "command",
    title: str = "",
    limit_name: str = "--timeout",
    output: Path | None = None,
    unset: Sequence[str] = (),
    folder: Path | None = None,
    keep_errors: bool = True,
) -> Outcome:
    """Runs a command, and raises if it fails. The error names it by `title`, or by its words."""
    options = {"limit_ns": round(limit_seconds * 1e9), **variant.core_options}
    if output:
        options["kept_bytes"] = MAX_BYTES
    argv = [*variant.prefix, *argv]
    line, *_ = process.call(
        "command",
        options,
        scratch,
        argv,
        output=output,
        environment=variant.environment,
        unset=unset,
        folder=folder,
        keep_errors=keep_errors,
    )
    return checked(line, argv, limit_seconds, process.errors_file(scratch), role, title, limit_name)


def checked(
    line: Line,
    argv: Sequence[str],
    limit_seconds: float,
    errors_file: Path,
    role: str,
    title: str = "",
    limit_name: str = "--timeout",
) -> Outcome:
    """Returns the core's report of a command, or raises if the command failed."""
    if isinstance(line, Failure):
        raise PatchcostError(f"Cannot time the {role}: {line.message}.")
    assert isinstance(line, Outcome)
    if fault := _fault(line, argv, limit_seconds, limit_name):
        errors = secrets.masked_output(process.tail(errors_file), secrets.found_in(argv, {}))
        ending = f" Its error output ended with:{errors}" if errors else ""
        title = title or f"The {role} {secrets.command_line(argv)}"
        raise CommandFailedError(f"{title} {fault}{ending}")
    return line


def _fault(outcome: Outcome, argv: Sequence[str], limit_seconds: float, limit_name: str) -> str:
    if outcome.start_error:
        remedy = (
            _FOR_SHELL_SYNTAX
            if " " in argv[0] or argv[0].lower() in _BUILT_INTO_CMD
            else "Check the program's name, its permissions and the PATH."
        )
        return f"cannot be started: {outcome.start_error}. {remedy}"
    if outcome.timed_out:
        return (
            f"was still running after {limit_seconds:g} s, and was killed. "
            f"If it needs longer, raise {limit_name}."
        )
    if outcome.signal:
        return f"was killed by signal {outcome.signal} ({signal.strsignal(outcome.signal)})."
    if outcome.exit_code:
        # Windows' codes for a crash are known in hexadecimal.
        code = f"0x{outcome.exit_code:X}" if outcome.exit_code >= 2**31 else outcome.exit_code
        return f"failed with exit code {code}, so its time means nothing."
    return ""


def measurements(
    workload: Workload, outcome: Outcome, reported: Sequence[Measurement] = ()
) -> list[Measurement]:
    """Figures that the command `reported` outrank its time, as it may well run for a set time."""

    def sample(metric: str, value: int, unit: str, summary: Summary, drift: str) -> Measurement:
        return replace(
            one_sample(workload, metric, float(value), unit),
            summary=summary,
            detail=metric != "time" or bool(reported),
            drift=drift,
            overall_mean=float(value) if metric == "time" else None,
        )

    figures = [
        sample("time", outcome.wall_ns, "ns", "median", "application"),
        # Most kernels split CPU time between these two by sampling at the tick. For a short
        # command each sample is all of it or none, and only the mean is right.
        sample("user-time", outcome.user_ns, "ns", "mean", "application"),
        sample("system-time", outcome.system_ns, "ns", "mean", "application"),
        sample("peak-memory", outcome.peak_bytes, "B", "median", "size"),
    ]
    return with_state([*reported, *figures], outcome.state)


@contextmanager
def sampler(workload: CommandWorkload, variant: Variant, bench: Bench) -> Iterator[Sampler]:
    users_pair = bench.paired and workload.test == COMMAND
    times_start_up = users_pair and any(side.prefix for side in bench.variants)
    outcomes: list[Outcome] = []
    chatty = False
    if variant.command:
        workload = replace(workload, argv=variant.command)
        bench.facts[facts.COMMAND] = (
            secrets.command_line(variant.command).encode(errors="backslashreplace").decode()
        )
    if users_pair:
        bench.facts.update(software.of_program(workload.argv[0]))
    reader = load_tools.Reader(workload.argv, workload.directory, bench.scratch)
    run = partial(
        execute,
        scratch=bench.scratch,
        limit_seconds=workload.limit_seconds,
        folder=workload.directory,
    )

    def run_once(launch: Variant) -> tuple[Outcome, list[Measurement]]:
        nonlocal chatty
        if workload.prepare:
            run(host.shell(workload.prepare), role="prepare step")
        output = bench.scratch / "output" if workload.metrics or reader.reads else None
        outcome = run(
            reader.argv, variant=launch, output=output, keep_errors=bool(output) or not chatty
        )
        chatty = chatty or process.was_chatty(bench.scratch)
        errors = process.errors_file(bench.scratch)
        return outcome, reader.of_command(workload, output, errors, bench) if output else []

    def sample(round: int) -> list[Measurement]:
        nonlocal times_start_up
        launch = _started_on(variant, bench.cpus, round) if bench.paired else variant
        outcome, reported = run_once(bench.reading_state(launch))
        outcomes.append(outcome)
        figures = measurements(workload, outcome, reported)
        if not host.tells_usage():
            del figures[len(reported) + 1 :]
        if times_start_up and (round < _FIRST_START_UPS or round % _ROUNDS_PER_START_UP == 0):
            try:
                empty = execute(_NOTHING, bench.scratch, workload.limit_seconds, launch)
            except PatchcostError:  # This wrapper cannot run just any program.
                times_start_up = False
            else:
                time = measurements(workload, empty)[0]
                figures.append(replace(time, metric=START_UP, detail=True, overall_mean=None))
        return figures

    warm_ups = [run_once(variant)[0] for _ in range(workload.warmups)]
    detector = (
        WaitDetector()
        if users_pair and variant is bench.variants[0] and not variant.command
        else None
    )
    yield sample
    bench.doubts.add(*first_run.doubts(workload.test, [*warm_ups, *outcomes], bench.in_guest))
    if not (workload.metrics or reader.reads):
        bench.doubts.add(*elapsed.doubts(workload, reader.text, outcomes))
    if detector and (warning := detector.warning(outcomes, _OUT_OF_REACH)):
        bench.warn(DoubtKind.WAITING, warning)


def _started_on(variant: Variant, cpus: Sequence[int], round: int) -> Variant:
    """Starts both halves of a pair on one CPU, unpinned, because they may need every CPU."""
    [cpu] = cpus_in_turn(cpus, round)
    return replace(variant, core_options={**variant.core_options, "start_cpu": str(cpu)})
