"""From the gathered figures to one result for each stage and machine."""

import shlex
from collections.abc import Iterator, Mapping
from itertools import chain

from msgspec.structs import replace

from patchcost.importers import stage_names
from patchcost.importers.document import Document
from patchcost.importers.result import NAMELESS, Result, left_out, remark, unsure
from patchcost.importers.table import direction, suites
from patchcost.importers.table.samples import MAX_STAGES, Gathered, Values, omission
from patchcost.importers.table.subjects import Subject
from patchcost.model import units
from patchcost.model.doubts import Doubt
from patchcost.model.run import Better, Kind, Measurement, describe
from patchcost.model.words import listed

_KINDS: dict[str, Kind] = {"application": "application", "synthetic": "synthetic"}
_NO_FIGURES = "It needs a column of values, or columns mean, sd and n."
_UNCLEAR = "Left out {}. To compare one, say which way is better, as in --better {}."
# Among more samples than these, a far outlier is no surprise.
_FEW_SAMPLES = 50
_WIDEST_REPEATS = 4
_Run = tuple[str, tuple[tuple[str, str], ...], str]


def results(gathered: Gathered) -> Iterator[Result]:
    document, values = gathered.document, _captioned(gathered.values, gathered.document.hints.alone)
    filled = dict.fromkeys(subject.stage for subject in values)
    stages = [stage for stage in dict.fromkeys([*gathered.stages, *filled]) if stage in filled]
    if len(stages) > MAX_STAGES:
        raise document.error(
            f"It has {len(stages):,} stages, and the limit is {MAX_STAGES}. If they are samples of "
            "one stage, name them run 1, run 2 and so on."
        )
    if "" in stages and len(stages) > 1:
        stray = next(figures for subject, figures in values.items() if not subject.stage)
        raise document.error(
            f"Some figures here belong to no stage, while others belong to "
            f"{next(filter(None, stages))}. Name their stage, or remove them.",
            stray.line,
        )
    for stage, line in gathered.failed_stages.items():
        if stage and stage not in filled:
            raise document.error(
                f"Every result of the stage {stage} failed. Measure it again, or remove it.", line
            )
    directions = _directions(document, values)
    doubts = [*gathered.all_doubts(), *_unlike(values)]
    if unclear := [subject.metric for subject in values if subject not in directions]:
        flag = shlex.quote(f"{unclear[0]}=lower")
        doubts.append(left_out(_UNCLEAR.format(listed(unclear), flag)))
    if filled and (empty := [stage for stage in gathered.stages if stage not in filled]):
        doubts.append(left_out(f"The stage {empty[0]} has no figures, and was left out."))
    if (rest := document.hints.better.get("")) and rest not in directions.values():
        doubts.append(
            unsure(
                f"--better {rest} changed nothing, since the table or its units say otherwise. "
                f"--better NAME={rest} overrides them."
            )
        )
    runs: dict[_Run, list[Measurement]] = {}
    for subject, better in directions.items():
        for run, measurement in _measurements(subject, values[subject], better):
            runs.setdefault((subject.stage, subject.facts, run), []).append(measurement)
    if not runs:
        reasons = [*omission("A failed result", [*chain(*gathered.failed.values())]), _NO_FIGURES]
        yield Result(measurements=(), doubts=(*doubts, *map(unsure, reasons)))
    measured = {(stage, facts) for stage, facts, _ in runs}
    reading = ", and ".join([*gathered.readings][:2])
    if len(stages) > 1 and not gathered.has_stages:
        reading += ", and the stages in the captions"
    order = stage_names.ordered(stages, gathered.stage_header)
    for (stage, facts, _), members in sorted(runs.items(), key=lambda r: order.index(r[0][0])):
        members, own = suites.with_index(members)
        of_stage = [subject for subject in gathered.failed if subject.stage == stage]
        ours = [s for s in of_stage if s.facts == facts or (stage, s.facts) not in measured]
        failed = {subject: gathered.failed.pop(subject) for subject in ours}
        own += map(remark, omission("A failed result", [*chain(*failed.values())]))
        names = (describe(s.test or s.metric or NAMELESS, dict(s.parameters)) for s in failed)
        yield Result(
            measurements=tuple(members),
            environment=dict(facts),
            doubts=(*doubts, *own),
            stage=stage,
            reading=reading,
            failed_tests=tuple(dict.fromkeys(names)),
            assumes_decimal_point=gathered.assumes_decimal_point,
        )
        doubts = []  # These warnings are about the whole file, so they are given only once.


def _unlike(values: Mapping[Subject, Values]) -> Iterator[Doubt]:
    """Rows that differ by a column that was not understood look like wild repeats."""
    for subject, figures in values.items():
        if sum(map(len, figures.samples.values())) <= _FEW_SAMPLES:
            samples = [sample for run in figures.samples.values() for sample in run if sample > 0]
            if samples and max(samples) >= _WIDEST_REPEATS * min(samples):
                yield unsure(
                    f"The figures of {subject.test or 'the table'} from line {figures.line} on "
                    f"were taken for repeats, but run from {min(samples):g} to {max(samples):g}. "
                    "If they are different tests, name each in a column test."
                )
                return


def _captioned(values: Mapping[Subject, Values], alone: bool) -> dict[Subject, Values]:
    """The same test in two tables is two results, told apart by the tables' captions."""
    # Beside a table captioned `Patched`, the caption of one with the same tests is a stage too.
    staged = {subject._replace(stage="") for subject in values if subject.stage}
    values = {
        _caption_as_stage(subject) if subject._replace(caption="") in staged else subject: figures
        for subject, figures in values.items()
    }
    plain = {subject._replace(caption=""): figures for subject, figures in values.items()}
    if len(plain) == len(values):
        return plain
    # A file that is compared by itself, and has no other stages, has one for each table.
    if alone and all(subject.caption and not subject.stage for subject in values):
        return {_caption_as_stage(subject): figures for subject, figures in values.items()}
    return {
        subject._replace(parameters=(*subject.parameters, ("table", subject.caption)))
        if subject.caption
        else subject: figures
        for subject, figures in values.items()
    }


def _caption_as_stage(subject: Subject) -> Subject:
    return subject._replace(stage=subject.caption.rstrip(": "), caption="")


def _directions(document: Document, values: Mapping[Subject, Values]) -> dict[Subject, Better]:
    given = {name.casefold(): way for name, way in document.hints.better.items()}
    is_suite = sum(bool(suites.find_test(t)) for t in {subject.test for subject in values}) > 2
    settled: dict[Subject, Better] = {}
    for subject, figures in values.items():
        test, metric = subject.test, subject.metric
        named = (given.get(name.casefold()) for name in (test, metric, figures.unit) if name)
        way = next(filter(None, named), None) or figures.better
        # A title that contradicts a row's unit may or may not be meant for that row.
        hinted = {figures.overall, direction.implied(test, metric, figures.unit)} - {None}
        way = way or (hinted.pop() if len(hinted) == 1 else None)
        if (is_suite and suites.find_test(test)) or suites.SCORE.match(test):
            way = way or "higher"
        if way := way or given.get(""):
            settled[subject] = way
    # A further metric of a test that has a result already need not stop the comparison.
    tests = {subject.test for subject in settled}
    if unclear := [subject for subject in values if subject.test not in tests]:
        names = list(dict.fromkeys((s.test or s.metric or "these values")[:80] for s in unclear))
        single = (
            f" (for one test: --better {shlex.quote(f'{names[0]}=lower')})" if names[1:] else ""
        )
        remedy = f"Add --better higher or --better lower{single}."
        question = f"Is higher or lower better for {listed(names, 2)}?"
        line = values[unclear[0]].line
        raise document.ask(question, line, {remedy: document.hints.with_better("lower")})
    return settled


def _measurements(
    subject: Subject, figures: Values, better: Better
) -> Iterator[tuple[str, Measurement]]:
    model = Measurement(
        test=subject.test or subject.metric or NAMELESS,
        metric=(subject.test and subject.metric)
        or ("time" if _is_time(subject, figures) else "value"),
        parameters=dict(subject.parameters),
        unit=figures.unit,
        better=better,
        kind=_KINDS.get(figures.kind, "unknown"),
    )
    for moments in figures.moments:
        yield "", replace(model, moments=moments)
    # Samples within one run are not independent repeats, so runs that hold several samples are kept
    # apart.
    if len(figures.samples) > 1 and any(len(samples) > 1 for samples in figures.samples.values()):
        for run, samples in figures.samples.items():
            yield run, replace(model, samples=tuple(samples))
    elif figures.samples:
        yield "", replace(model, samples=tuple(s for run in figures.samples.values() for s in run))


def _is_time(subject: Subject, figures: Values) -> bool:
    return units.is_time(figures.unit) or direction.of_metric(subject.metric) == "lower"
