"""Makes stages of the sections or the labels in one paste, and refuses a guess that is absurd."""

import math
import shlex
from collections.abc import Callable, Sequence
from statistics import median

from msgspec.structs import replace

from patchcost.importers import stage_names
from patchcost.importers.document import Document, QuestionError
from patchcost.importers.result import NAMELESS, Result, is_staged, left_out
from patchcost.importers.sections import Section
from patchcost.model import units
from patchcost.model.run import Key
from patchcost.model.words import listed

# The test and the stage that each name stands for.
_Cuts = dict[str, tuple[str, str]]
# If only their position suggests that two parts are stages, figures this far apart rule that out.
_ABSURD_RATIO = 20


def of_sections(
    parts: Sequence[Section], read: Callable[[Document], list[Result]], how: str
) -> list[Result]:
    """Is empty unless the parts give figures for two stages."""
    results = [
        replace(result, stage=stage or "first", reading=f"{result.reading}, with the stages {how}")
        for stage, part in (parts if parts[1:] else ())
        for result in read(part)
    ]
    order = stage_names.ordered(list(dict.fromkeys(result.stage for result in results)))
    return sorted(results, key=lambda r: order.index(r.stage)) if is_staged(results) else []


def tidied(results: Sequence[Result]) -> list[Result]:
    """Drops the sections that share no test with another, such as a sentence with a figure.

    A caption that comes again may stand under another heading, so its figures are no repeats.
    """
    stages_by_test: dict[Key, list[str]] = {}
    numbered = []
    for result in results:
        rows = []
        for row in result.measurements:
            stages = stages_by_test.setdefault(row.key, [])
            stages.append(result.stage)
            again = {"part": count} if (count := stages.count(result.stage)) > 1 else {}
            rows.append(replace(row, parameters=row.parameters | again))
        numbered.append(replace(result, measurements=tuple(rows)))
    shared = {stage for stages in stages_by_test.values() if len({*stages}) > 1 for stage in stages}
    strays = [key[0] for key, stages in stages_by_test.items() if shared.isdisjoint(stages)]
    if not (shared and strays):
        return numbered
    first, *rest = (result for result in numbered if result.stage in shared)
    doubt = left_out(f"Left out {listed(strays)}, which stands under no stage's caption.")
    return [replace(first, doubts=(*first.doubts, doubt)), *rest]


def check_plausible(document: Document, results: Sequence[Result]) -> None:
    by_stage = {
        result.stage: {row.key: row for row in result.measurements if row.value > 0}
        for result in reversed(results)
    }
    first = results[0].stage
    for stage, rows in by_stage.items():
        logs = [
            math.log(row.value * (units.factor(row.unit, base.unit) or 1) / base.value)
            for key, row in rows.items()
            if (base := by_stage[first].get(key))
        ]
        guessed = [name for name in (first, stage) if not stage_names.is_evidence(name)]
        if guessed and logs and (ratio := math.exp(abs(median(logs)))) > _ABSURD_RATIO:
            flag = f"--column {shlex.quote(f'{guessed[0]}=parameter')}"
            hints = document.hints.with_column(guessed[0], "parameter")
            raise QuestionError(
                document.error(
                    f"The figures of {first} and {stage} are {ratio:,.0f} times apart, so they "
                    "may not be stages. If they are, call them before and after."
                ),
                {f"If {guessed[0]} is a setting, add {flag}.": hints},
                has_own_remedy=True,
            )


def of_labels(results: Sequence[Result]) -> list[Result]:
    """Is empty unless the names differ only in a label, as `pti=off: rate` and `pti=on: rate`."""
    names = list(dict.fromkeys(row.test for result in results for row in result.measurements))
    cuts = _by_telling_words(names) or _by_opening(names) or _by_whole_name(names)
    return [
        replace(
            result,
            measurements=tuple(
                replace(row, test=cuts[row.test][0] or NAMELESS)
                for row in result.measurements
                if cuts[row.test][1] == stage
            ),
            stage=stage,
            reading=f"{result.reading}, with the stages in the labels",
        )
        for stage in stage_names.ordered(list(dict.fromkeys(label for _, label in cuts.values())))
        for result in results
        if any(cuts[row.test][1] == stage for row in result.measurements)
    ]


def _by_telling_words(names: Sequence[str]) -> _Cuts:
    cuts = dict(zip(names, map(stage_names.split, names), strict=True))
    labelled = {test for test, label in cuts.values() if label}
    tests = [test for test, _ in cuts.values()]
    if len(set(tests)) == len(tests) or labelled != set(tests):
        return {}
    return {name: (test, label or "default") for name, (test, label) in cuts.items()}


def _by_opening(names: Sequence[str]) -> _Cuts:
    """Any words before a colon are a label, if each of them is followed by the same tests."""
    cuts = {name: (name.partition(": ")[2], name.partition(": ")[0]) for name in names}
    tests, labels = ({cut[side] for cut in cuts.values()} for side in (0, 1))
    is_complete = len(labels) > 1 and len(tests) * len(labels) == len(names)
    return cuts if is_complete and all(tests) else {}


def _by_whole_name(names: Sequence[str]) -> _Cuts:
    is_telling = stage_names.is_switched(names) or all(map(stage_names.speaks_of_patch, names))
    return {name: ("", name) for name in names} if is_telling and len(names) == 2 else {}
