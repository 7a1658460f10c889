import re
from datetime import timedelta
from pathlib import Path

import click

from patchcost.cli import output, usage
from patchcost.cli.flags import labels, monitoring, options, reading
from patchcost.history import watching
from patchcost.history.report import FORMATS, format_of, render_watch, text
from patchcost.importers.hints import Hints
from patchcost.importers.text.dates import Order
from patchcost.model.history import Watch
from patchcost.report import formats
from patchcost.results import sources
from patchcost.store.folder import Store

_NEW_SHIFT = 1
_PERIOD = re.compile(r"(\d{1,5}(?:\.\d+)?)? ?(m|min|minute|h|hour|d|day|w|week)s?")
_MINUTES = {"m": 1, "h": 60, "d": 24 * 60, "w": 7 * 24 * 60}


def _period(_context: object, _option: object, text: str | None) -> timedelta | None:
    if text is None:
        return None
    if not (match := _PERIOD.fullmatch(text.strip().lower())) or float(match[1] or 1) == 0:
        raise click.BadParameter(f"{text!r} is no period. Write it as day, 90m, 36h, 2d or 1w.")
    return timedelta(minutes=float(match[1] or 1) * _MINUTES[match[2][0]])


@click.command("watch", cls=usage.ByTopic)
@click.argument("files", nargs=-1, metavar="[FILE]...", type=click.Path(readable=False))
@click.option(
    "--label",
    "names",
    multiple=True,
    metavar="LABEL",
    help="Only the runs of this label, or of run --dated with it. Repeatable.",
)
@options.tests("Only these tests.")
@click.option(
    "--by",
    multiple=True,
    default=["host"],
    metavar="FACT,...",
    callback=options.split_commas,
    help="Keep a separate history for each value of these facts, or give none.  [default: host]",
)
@click.option(
    "--min-cost",
    type=options.PERCENT,
    default=f"{100 * watching.DEFAULT_MIN_COST:g}",
    help="Shifts smaller than this are counted but not listed, unless they add up. "
    "0 lists every shift.  "
    "[default: 1]",
)
@click.option(
    "--alert",
    is_flag=True,
    help="Exit with 1 if a test has shifted or started to fail, a result cannot be used, or a "
    "mitigation has turned vulnerable, and no earlier alert said so. Text shows only what is new.",
)
@click.option(
    "--expect-every",
    metavar="PERIOD",
    callback=_period,
    help="Also report a host with no run in this time: hour, day, week, or such as 36h or 2d.",
)
@click.option(
    "--format", "form", type=click.Choice(FORMATS, case_sensitive=False), help="[default: text]"
)
@options.report_file("target")
@options.verbose("Show every shift in full, however long the history is.")
@monitoring.per
@monitoring.prometheus
@reading.date_order
@reading.hints
@options.store
def command(
    files: tuple[str, ...],
    names: tuple[str, ...],
    tests: tuple[str, ...],
    by: tuple[str, ...],
    min_cost: float,
    alert: bool,
    expect_every: timedelta | None,
    form: str | None,
    target: Path | None,
    verbose: bool,
    per: str | None,
    prometheus: str | None,
    date_order: Order | None,
    hints: Hints,
    store: Store,
) -> int:
    """Say when performance changed, and what changed then.

    It reads the store, or FILE: a history table with the columns time,test,value,unit,better, an
    export, a folder of results, or monitoring. A test needs eight runs before it is judged, and
    monitoring eight days.

    \b
      patchcost watch --label daily --alert
      patchcost watch history.csv -o history.html
      patchcost watch --prometheus localhost:9090 --per http_requests_total
    """
    chosen = form or (format_of(target) if target else "text")
    if target:
        formats.check_target(target, sources.paths(files, store))
    if not files:
        options.idle("without a FILE", "--date-order", "--better", "--decimal", "--input-format")

    def rendered(history: Watch) -> str:
        return text.render(history, verbose) if chosen == "text" else render_watch(history, chosen)

    def report(history: Watch) -> None:
        if target:
            formats.write_file(target, f"{click.unstyle(rendered(history))}\n".encode())
        elif not (alert and chosen == "text"):
            (output.json_text if chosen == "json" else output.result)(rendered(history))
            return
        if alert and (news := text.render_news(history)):
            output.result(news)

    history = watching.watch(
        *files,
        labels=names if files else labels.with_dated(names, store),
        tests=tests,
        by=[fact for fact in by if fact != "none"],
        min_cost=min_cost,
        expect_every=expect_every,
        date_order=date_order,
        hints=hints,
        alert=report if alert else None,
        store=store,
        per=per,
        prometheus=prometheus,
    )
    if not alert:
        report(history)
    if chosen == "prometheus":  # It is the only format with no place for warnings.
        for warning in history.warnings:
            output.warning(warning)
    return (
        _NEW_SHIFT
        if any(news.new for news in history.shifts) or any(news.new for news in history.notices)
        else 0
    )
