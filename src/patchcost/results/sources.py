"""From the names that a user gives to the stages that they stand for, and their comparison."""

import os
import shlex
from collections import Counter
from collections.abc import Container, Sequence
from itertools import permutations
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from patchcost.analysis.stages import DEFAULT_TOLERANCE, StageRuns, compare_sides
from patchcost.errors import PatchcostError, unknown_name
from patchcost.importers.hints import NO_HINTS, Hints
from patchcost.importers.registry import ONE_STAGE
from patchcost.importers.result import NAMELESS
from patchcost.importers.runs import digest
from patchcost.model.comparison import Comparison
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import Better, Key, Run, with_doubts
from patchcost.model.words import listed
from patchcost.results import intake
from patchcost.results.intake import Name
from patchcost.results.selection import Selection, earlier_runs
from patchcost.store.folder import Entry, Store

_MOST_CROSS_CHECKED = 10
_MOST_TESTS_AS_STAGES = 6


def load(name: Name, *, store: Store | None = None, hints: Hints = NO_HINTS) -> list[Run]:
    """The runs of a label, oldest first, or else those of a file or a folder."""
    store = store or Store()
    labels, entries = labels_among([name], store)
    if labels:
        return store.runs(labels[0], entries)
    return [loaded.run for loaded in intake.read(name, hints)]


def compare(
    *names: Name,
    tests: Sequence[str] = (),
    tolerance: float = DEFAULT_TOLERANCE,
    against: Literal["first", "previous"] = "first",
    fail_above: float | None = None,
    baseline: str | None = None,
    by: Literal["host"] | None = None,
    hints: Hints = NO_HINTS,
    store: Store | None = None,
) -> Comparison:
    """Compares stages, each with the first or the one before it. A tolerance of 0.05 is 5%."""
    if by not in (None, "host"):
        raise PatchcostError(f"Stages cannot be set apart by {by!r}: --by takes host.")
    store = store or Store()
    sides = stages(names, baseline=baseline, hints=hints, store=store)
    comparison = compare_sides(
        sides,
        by_host=bool(by),
        tests=tests,
        tolerance=tolerance,
        against=against,
        fail_above=fail_above,
        earlier=earlier_runs(sides, store) if sides else (),
    )
    if not (note := _how_read(sides)):
        return comparison
    first, *rest = comparison.stages
    return replace(comparison, stages=(replace(first, notes=(note, *first.notes)), *rest))


def _how_read(sides: Sequence[StageRuns]) -> str:
    readings = dict.fromkeys(run.reading for side in sides for run in side.runs if run.reading)
    if not readings:
        return ""
    later = listed(side.label for side in sides[1:])
    how = "; ".join([*readings][:2])
    return f"Read as {how}. The baseline is {sides[0].label}, and then comes {later}."


def _one_stage(name: str, runs: Sequence[Run]) -> str:
    opening = f"A comparison needs two stages or more, and {name} holds one."
    if not runs[0].reading:
        return f"{opening} Name a second label or file."
    tests = listed(
        [result.test for run in runs for result in run.measurements]
        or [record.test for run in runs for record in run.cpu_times]
    )
    repeats = f", in {len(runs)} repeats" if len(runs) > 1 else ""
    warnings = "".join(f" {warning}" for warning in runs[0].warnings[:2])
    message = f"{opening} It was read as {runs[0].reading}: {tests}{repeats}.{warnings} {ONE_STAGE}"
    if stages := _tests_as_stages(runs):
        message += f" If {tests} are the stages, add --baseline {shlex.quote(stages[0].label)}."
    return message


def _tests_as_stages(runs: Sequence[Run]) -> list[StageRuns]:
    """A stage for each test of a file, if they are few and all have the same metrics."""
    by_test: dict[str, list[Run]] = {}
    metrics: dict[str, set[tuple[Key, Better]]] = {}
    for run in runs:
        for test in dict.fromkeys(row.test for row in run.measurements):
            rows = tuple(replace(r, test=NAMELESS) for r in run.measurements if r.test == test)
            part = replace(run, id=digest(f"{run.id} {test}"), label=test, measurements=rows)
            by_test.setdefault(test, []).append(part)
            metrics.setdefault(test, set()).update((row.key, row.better) for row in rows)
    is_alike = len(set(map(frozenset, metrics.values()))) == 1
    if not (runs[0].reading and is_alike and 1 < len(by_test) <= _MOST_TESTS_AS_STAGES):
        return []
    return [StageRuns(test, parts) for test, parts in by_test.items()]


def _check_thousands(sides: Sequence[StageRuns], assuming_ids: Container[str]) -> None:
    """A file that has only figures like 1.020 cannot show that its points separate thousands."""
    for first, second in permutations(sides[:_MOST_CROSS_CHECKED], 2):
        if first.runs[0].id not in assuming_ids:
            continue
        others = {result.key: result for run in second.runs[:1] for result in run.measurements}
        for result in first.runs[0].measurements:
            other, value = others.get(result.key), result.value
            if not other or other.unit != result.unit or not 1 <= value < 1000:
                continue
            is_twofold = all(round(sample, 3) == sample for sample in result.samples)
            if is_twofold and other.value < 1000 and 1 / 3 < value * 1000 / (other.value or 1) < 3:
                raise PatchcostError(
                    f"{first.label} has {value:.3f} for {result.test} where {second.label} has "
                    f"{other.value:g}, so its point may separate thousands. Add --decimal comma if "
                    "it does, or --decimal point if it is a fraction."
                )


def stages(
    names: Sequence[Name], *, baseline: str | None = None, hints: Hints = NO_HINTS, store: Store
) -> list[StageRuns]:
    """The stages in the order given, except that `baseline` comes first."""
    sides: list[StageRuns] = []
    # The argument that each side came from, and a longer name in case its label is taken.
    arguments: list[str] = []
    longer_names: list[str] = []
    assuming_ids: set[str] = set()
    labels, entries = labels_among(names, store)
    hints = replace(hints, alone=len(names) == 1)
    for name in names:
        argument = os.fspath(name)
        groups: dict[tuple[str, bool], Selection] = {}
        if name not in labels:
            for run, _, named, assumes_decimal_point in intake.read(name, hints):
                if assumes_decimal_point:
                    assuming_ids.add(run.id)
                groups.setdefault((run.label, named), Selection()).add(run)
        elif names.count(name) == 1:
            store.check_labels([argument], entries)
            of_label = (entry for entry in entries if entry.header.label == argument)
            groups[argument, False] = Selection(store.read(of_label))
        else:
            raise PatchcostError(
                f"{argument} is named twice, and runs always equal themselves. To see the noise, "
                "measure again under another label."
            )
        for (label, named), selection in groups.items():
            sides.append(selection.stage(label))
            arguments.append(argument)
            longer_names.append(f"{argument}: {label}" if named else argument)
    if len(sides) == 1 and baseline and (split := _tests_as_stages(sides[0].runs)):
        sides, arguments, longer_names = split, arguments * len(split), longer_names * len(split)
    if len(sides) == 1:
        raise PatchcostError(_one_stage(arguments[0], sides[0].runs))
    of_files = [side for side, name in zip(sides, arguments, strict=True) if name not in labels]
    _check_thousands(of_files, assuming_ids)
    sides = _told_apart(sides, longer_names)
    if baseline is not None:
        sides.insert(0, sides.pop(_position(baseline, sides, arguments)))
    return sides


def paths(names: Sequence[Name], store: Store) -> list[Path]:
    """The files and folders that the names stand for, and the store's own."""
    existing = [name for name in names if os.path.lexists(name)]
    labels, _ = labels_among(existing, store)
    files = [Path(name) for name in existing if name not in labels]
    return [*files, *(path / "runs" for path in files), *store.own_folders()]


def labels_among(names: Sequence[Name], store: Store) -> tuple[list[str], list[Entry]]:
    """Returns the names that are labels, and the store's listing if one was needed.

    A name that is neither a label nor a file counts as a label, unless it has a file's suffix.
    """
    plain = [name for name in names if isinstance(name, str) and not {"/", os.sep} & set(name)]
    plain = [name for name in plain if name != intake.STANDARD_INPUT]
    entries = store.entries() if plain else []
    known = {entry.header.label for entry in entries}
    labels = [name for name in plain if name in known or not os.path.lexists(name)]
    for name in labels:
        if name not in known and Path(name).suffix[1:].isalpha():
            near = [*known, *(path.name for path in Path().iterdir())]
            raise unknown_name("label or file", name, near, "patchcost list shows the labels.")
    return labels, entries


def _told_apart(sides: Sequence[StageRuns], longer_names: Sequence[str]) -> list[StageRuns]:
    """Gives each side a label of its own, and a doubt if it holds the same runs as another."""
    taken = Counter(side.label for side in sides)
    used: Counter[str] = Counter()
    owners: dict[frozenset[str], str] = {}
    distinct = []
    for (label, runs, passed_over), longer in zip(sides, longer_names, strict=True):
        label = longer.encode(errors="replace").decode() if taken[label] > 1 else label
        used[label] += 1
        if used[label] > 1:
            label = f"{label} ({used[label]})"
        owner = owners.setdefault(frozenset(run.id for run in runs), label)
        if owner != label:
            warning = f"It holds the very same results as {owner}. Is it a copy?"
            runs = [with_doubts(run, [Doubt(DoubtKind.SAME_RESULTS, warning)]) for run in runs]
        distinct.append(StageRuns(label, runs, passed_over))
    return distinct


def _position(baseline: str, sides: Sequence[StageRuns], arguments: Sequence[str]) -> int:
    labels = [side.label for side in sides]
    for names, wanted in (
        (labels, baseline),
        (list(arguments), baseline),
        ([label.casefold() for label in labels], baseline.casefold()),
    ):
        if names.count(wanted) == 1:
            return names.index(wanted)
    raise unknown_name("stage", baseline, labels, f"--baseline takes one of {', '.join(labels)}.")
