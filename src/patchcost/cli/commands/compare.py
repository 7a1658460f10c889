import sys
from pathlib import Path
from typing import Literal

import click
from msgspec.structs import replace

from patchcost.cli import output, settling
from patchcost.cli.flags import gating, labels, monitoring, options, reading
from patchcost.errors import PatchcostError
from patchcost.importers.hints import Hints
from patchcost.importers.text.dates import Order
from patchcost.model import facts
from patchcost.monitoring.formats import any_monitoring
from patchcost.report import figures, formats, text
from patchcost.results import sources
from patchcost.store.folder import Store


@click.command("compare", cls=gating.Gated)
@click.argument("names", nargs=-1, metavar="A [B C...]")
@options.tests("Show and judge only these tests.")
@click.option(
    "--against",
    type=click.Choice(["first", "previous"]),
    default="first",
    show_default=True,
    help="The stage that each one is compared with.",
)
@click.option("--baseline", metavar="STAGE", help="The stage to put first.")
@click.option(
    "--by",
    type=click.Choice(["host"]),
    help="Compare each host with its own earlier results.",
)
@click.option(
    "--at",
    metavar="DATE",
    help="Compare the two sides of this date, or with `update`, of the last update: in the store, "
    "the labels named, a history table, or monitoring.",
)
@monitoring.per
@monitoring.prometheus
@options.judging
@click.option(
    "--format",
    "form",
    type=click.Choice(formats.FORMATS, case_sensitive=False),
    help="[default: text]",
)
@options.report_file("file")
@click.option("--title", metavar="TEXT", help="The heading of an SVG or PNG chart.")
@options.verbose("Show each row's method and errors, and with --by host each host's tests.")
@options.note
@reading.date_order
@reading.hints
@options.store
def command(
    names: tuple[str, ...],
    tests: tuple[str, ...],
    against: Literal["first", "previous"],
    baseline: str | None,
    by: Literal["host"] | None,
    at: str | None,
    per: str | None,
    prometheus: str | None,
    tolerance: float,
    fail_above: float | None,
    form: str | None,
    file: Path | None,
    title: str | None,
    verbose: bool,
    note: str | None,
    date_order: Order | None,
    hints: Hints,
    store: Store,
) -> int:
    """Compare results, and say what became slower or faster.

    Each name is a stage: a label, a file of results or a folder of them. Every stage is compared
    with the first. Write ./name for a file that has a label's name. One
    table can hold all the stages.

    \b
      patchcost compare before after
      patchcost compare before after --fail-above 5
      patchcost compare stock meltdown spectre --by host -o chart.png
      patchcost compare old.txt new.txt --format md
      patchcost compare --prometheus localhost:9090 --per http_requests_total
    """
    form = form or (formats.format_of(file) if file else "text")
    formats.check_title(title, form)
    if file:
        formats.check_target(file, sources.paths(names, store))
    elif form == "png" and sys.stdout.isatty():
        raise PatchcostError("A terminal cannot show a PNG. Name a file: -o chart.png")
    if at is None and (per or prometheus is not None or _are_monitoring(names, hints, store)):
        at = "update"
    if at is not None:
        from patchcost.history.periods import compare_at

        if baseline is not None:
            raise PatchcostError("With --at, the baseline is the earlier side. Drop --baseline.")
        options.idle("with --at", "--against")
        comparison = compare_at(
            at,
            *(labels.with_dated(names, store) if prometheus is None else names),
            tests=tests,
            tolerance=tolerance,
            fail_above=fail_above,
            by=by,
            date_order=date_order,
            hints=hints,
            store=store,
            per=per,
            prometheus=prometheus,
        )
    elif not names:
        raise PatchcostError("Name what to compare: compare before after, or compare --at DATE")
    else:
        options.idle("without --at", "--date-order")
        comparison = sources.compare(
            *names,
            tests=tests,
            tolerance=tolerance,
            against=against,
            fail_above=fail_above,
            baseline=baseline,
            by=by,
            hints=hints,
            store=store,
        )
    if note:
        first, *rest = comparison.stages
        noted = replace(first, notes=(f"Note: {note}", *first.notes))
        comparison = replace(comparison, stages=(noted, *rest))
    if form == "text" and not file:
        settling.suggest(comparison, store)
    if file:
        formats.write_report(comparison, file, form, title=title, warn=output.warning)
    elif form == "text":
        output.result(text.render(comparison, verbose, with_errors=verbose))
    else:
        output.result(formats.render(comparison, form, title=title, warn=output.warning))
    if form == "csv":  # CSV is the only format with no place for warnings.
        for warning in figures.doubts(comparison):
            output.warning(warning)
    hosts = (facts.values_of(stage.environment, facts.HOST) for stage in comparison.stages)
    if at is None and any(len(names) > 1 for names in hosts):
        output.say("\nSeveral hosts were averaged. To see each on its own, add --by host.")
    return options.gate_exit_code(comparison)


def _are_monitoring(names: tuple[str, ...], hints: Hints, store: Store) -> bool:
    return any_monitoring(names, hints) and not sources.labels_among(names, store)[0]
