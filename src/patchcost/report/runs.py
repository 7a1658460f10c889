"""Runs as text."""

from collections.abc import Sequence

from patchcost.analysis import index
from patchcost.model import cpu_time, facts, profiles
from patchcost.model.comparison import COMMAND, INDEX, PLAIN_METRICS
from patchcost.model.cpu_time import CpuTime
from patchcost.model.run import Measurement, Run, describe
from patchcost.report import amounts, figures, storage, terminal
from patchcost.report.terminal import Cell
from patchcost.report.text import warnings

_ORDER = {"application": 0, "probe": 2, "control": 3}
_MOST_PARTS = 6
_MOST_PROGRAMS = 3


def render(runs: Sequence[Run]) -> str:
    blocks = []
    for run in runs:
        blocks += [
            title(run) + (terminal.wrap(f"Read as {run.reading}.") if run.reading else []),
            _facts(run),
            measurements(run),
            *map(_where_it_went, run.cpu_times),
            warnings(run.warnings),
        ]
    return terminal.paragraphs(*blocks)


def title(run: Run, with_host: bool = False) -> list[str]:
    length = f", {run.seconds:.0f} s" if run.seconds else ""
    host = run.environment.get(facts.HOST) if with_host else None
    name = f"{run.label} on {host}" if host else run.label
    return terminal.bold(f"{name}: {run.time.astimezone():%Y-%m-%d %H:%M}{length}, run {run.id}")


def summary(run: Run) -> list[list[str]]:
    """The paragraphs that follow a new run's title. A whole suite's parts are left to `show`."""
    programs = [record for record in run.cpu_times if record.role != "load tool"]
    shown = programs if len(programs) <= _MOST_PROGRAMS else []
    return [measurements(run), *map(_where_it_went, shown)]


def _where_it_went(record: CpuTime) -> list[str]:
    name = describe(record.test, record.parameters)
    if record.test == COMMAND:
        name = record.program
    elif record.role in ("server", "load tool"):
        name = f"{name} ({record.program if record.role == 'server' else record.role})"
    shares = [(cpu_time.title(part), share) for part, share in record.shares.items()]
    if len(shares) > _MOST_PARTS + 1:
        shares[_MOST_PARTS:] = [("all the rest", sum(share for _, share in shares[_MOST_PARTS:]))]
    rows = [[f"  {part}", f"{share:.1%}"] for part, share in shares]
    heading = f"Where the CPU time of {name} went"
    if record.role == "observed" and record.seconds:
        heading += f", as it kept {record.total_us / 1e6 / record.seconds:.2f} CPUs busy"
    return [*terminal.bold(heading), *terminal.table(rows, "<>")]


def _facts(run: Run) -> list[str]:
    shown = [
        [facts.short_name(fact), value]
        for fact, value in run.environment.items()
        if value != "Not affected"
    ]
    return terminal.table(shown, "<<", flexible=1)


def measurements(run: Run) -> list[str]:
    sections: dict[str, list[Measurement]] = {}
    of_storage = []
    with_indexes = [*run.measurements, *index.of_run(run)]
    for measured in sorted(with_indexes, key=lambda measured: _ORDER.get(measured.kind, 1)):
        if profiles.is_storage(measured.parameters):
            of_storage.append(measured)
        else:
            name = figures.section_title(measured.kind, measured.parameters)
            sections.setdefault(name, []).append(measured)
    rows: list[Sequence[Cell | str]] = []
    for name, members in sections.items():
        rows += [[], terminal.heading(name, "value", "lowest", "highest", "samples")]
        for above, measured in zip([None, *members], members, strict=False):
            follows = above and (above.test, above.parameters) == (
                measured.test,
                measured.parameters,
            )
            rows.append(_row(measured, is_under_its_test=bool(follows and measured.detail)))
    tables = (storage.table(of_storage), terminal.table(rows[1:], "<>>>>"))
    return [line for table in tables if table for line in ("", *table)][1:]


def _row(measured: Measurement, is_under_its_test: bool) -> list[Cell | str]:
    value = amounts.written(measured.test, measured.value, measured.unit)
    if measured.test == INDEX:
        return [*terminal.heading(f"{measured.index} {INDEX}".strip(), value), "", "", ""]
    name = describe(measured.test, measured.parameters, omit=["copies"])
    ends = (min(measured.samples), max(measured.samples)) if len(measured.samples) > 1 else None
    if is_under_its_test:
        name = f"  {measured.metric}"
    elif measured.metric not in PLAIN_METRICS:
        name = f"{name} {measured.metric}"
    return [
        name,
        value,
        *(
            [amounts.written(measured.test, end, measured.unit) for end in ends]
            if ends
            else ["", ""]
        ),
        str(measured.count),
    ]
