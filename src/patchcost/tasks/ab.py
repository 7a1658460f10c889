"""Interleaves variants of one plan in one sitting, and compares them as pairs."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from patchcost.analysis import stages
from patchcost.errors import PatchcostError
from patchcost.guests.setup import GuestSetup
from patchcost.machine import host
from patchcost.measure import sitting
from patchcost.measure.plan import Plan
from patchcost.measure.progress import Progress
from patchcost.model import secrets
from patchcost.model.comparison import INDEX, START_UP, Comparison, Stage, doubted, row_name
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import Run
from patchcost.model.variant import Variant
from patchcost.store.folder import Store
from patchcost.tasks import wrappers
from patchcost.workloads.variants import parse

ORIGIN = "ab"
# A precision may be out of reach, so this is the time limit where --time sets none.
PRECISION_SECONDS = 600.0
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?~\[\n]|^\s*\w+=")


class Experiment(Struct, frozen=True):
    # These are the stored runs: one for each variant, or in guests, one for each of its boots.
    runs: tuple[Run, ...]
    comparison: Comparison


def ab(
    variants: Sequence[str] = (),
    plan: Plan | None = None,
    *,
    commands: Sequence[str] = (),
    precision: float | None = None,
    tolerance: float = stages.DEFAULT_TOLERANCE,
    fail_above: float | None = None,
    guests: GuestSetup | None = None,
    store: Store | None = None,
    progress: Progress | None = None,
) -> Experiment:
    """Measures each later variant against the first. A precision of 0.01 is ±1 point of cost.

    `commands` take the place of variants. Each is a line as it would be typed in a shell.
    With `guests`, or with a variant that needs a boot, every variant runs in a guest.
    """
    plan, store = plan or Plan(), store or Store()
    stages.check_limits(tolerance, fail_above)
    if commands and (variants or plan.command):
        raise PatchcostError(
            "Give either the commands to compare, each in quotes, or variants of the one after --."
        )
    named = _of_commands(commands) if commands else _named(variants)
    if commands:
        plan = replace(plan, command=next(iter(named.values())).command)
    in_guests = guests or any(side.needs_guest for side in named.values())
    if precision is not None:
        if in_guests:
            raise PatchcostError("In guests, raise --repeats in place of giving --precision.")
        if not (math.isfinite(precision) and precision > 0):
            raise PatchcostError("--precision takes a percentage above 0, such as 0.5.")
        plan = replace(plan, seconds=PRECISION_SECONDS if plan.seconds is None else plan.seconds)
    store.prepare()
    wrappers.check(named.values(), plan.folder)
    progress = progress or Progress()
    if in_guests:
        measured = _in_guests(plan, named, guests or GuestSetup(), progress)
    else:
        measured = sitting.sit(plan, named, ORIGIN, progress, precision)
    # Start-up times cannot be compared if one of the wrappers would not show its own.
    if len({(run.sitting, _start_up_count(run)) for run in measured}) > len(measured) // len(named):
        measured = [_without_start_up(run) for run in measured]

    stem = f"ab-{datetime.now().astimezone():%Y%m%d-%H%M%S}"
    if any(label.label.startswith(stem) for label in store.labels()):
        stem += f"-{measured[0].sitting[:4]}"
    labels = {name: f"{stem}-{number}" for number, name in enumerate(named, 1)}
    runs = tuple(
        replace(run, label=labels[run.label], environment=run.environment | {"variant": run.label})
        for run in measured
    )
    for run in runs:
        store.save(run)

    sides = [stages.StageRuns(name, [r for r in measured if r.label == name]) for name in named]
    comparison = stages.compare_sides(sides, tolerance=tolerance, fail_above=fail_above)
    if precision is not None:
        judged = tuple(_with_shortfall(stage, precision) for stage in comparison.stages)
        comparison = replace(comparison, stages=judged)
    return Experiment(runs, comparison)


def _in_guests(
    plan: Plan, named: Mapping[str, Variant], setup: GuestSetup, progress: Progress
) -> list[Run]:
    host.needs_linux("A guest")
    from patchcost.guests.sitting import Guests

    return Guests(setup, progress).sit(plan, named, ORIGIN)


def _named(texts: Sequence[str]) -> dict[str, Variant]:
    """Gives the variants distinct names, even where one is set against itself to show noise."""
    if isinstance(texts, str) or len(texts) < 2:
        raise PatchcostError(
            "ab needs two variants or more, or two commands. For example: --variant plain "
            "--variant ssbd=on"
        )
    named: dict[str, Variant] = {}
    for number, variant in enumerate(map(parse, texts), 1):
        named[f"{variant.name} #{number}" if variant.name in named else variant.name] = variant
    return named


def _of_commands(lines: Sequence[str]) -> dict[str, Variant]:
    if isinstance(lines, str) or len(lines) < 2:
        raise PatchcostError(
            "ab needs two commands or more, each in quotes. For example: ab './old' './new'"
        )
    # If one command needs a shell, all get one, so that its start costs each the same.
    if any(_SHELL_SYNTAX.search(line) for line in lines) and host.HAS_SH:
        commands = [tuple(host.shell(line)) for line in lines]
    else:
        commands = [_words(line) for line in lines]
    names = ("old", "new") if len(lines) == 2 else [f"#{n}" for n in range(1, len(lines) + 1)]
    return {
        name: Variant(name=name, command=argv) for name, argv in zip(names, commands, strict=True)
    }


def _words(line: str) -> tuple[str, ...]:
    try:
        words = tuple(host.split_words(line))
    except ValueError as error:
        raise PatchcostError(
            f"The command {secrets.masked(line)} cannot be split into words: {error}."
        ) from None
    if not words:
        raise PatchcostError("One of the commands is empty. Is a shell variable not set?")
    return words


def _start_up_count(run: Run) -> int:
    return sum(len(result.samples) for result in run.measurements if result.metric == START_UP)


def _without_start_up(run: Run) -> Run:
    others = tuple(result for result in run.measurements if result.metric != START_UP)
    return replace(run, measurements=others)


def _with_shortfall(stage: Stage, precision: float) -> Stage:
    reached = {
        row_name(row): (row.cost_interval[1] - row.cost_interval[0]) / 2
        for row in stage.rows
        if row.cost_interval and not row.detail and row.test != INDEX
    }
    widest = max(reached, key=reached.__getitem__, default=None)
    if widest is None or reached[widest] <= precision:
        return stage
    warning = (
        f"The time ran out before the precision of ±{precision * 100:g}% was reached: {widest} is "
        f"at ±{reached[widest] * 100:.2g}%. Raise --time."
    )
    return doubted(stage, [Doubt(DoubtKind.IMPRECISE, warning)])
