import click

from patchcost.cli import output, usage
from patchcost.cli.flags import options, reading
from patchcost.importers.hints import Hints
from patchcost.model.words import counted
from patchcost.report import terminal
from patchcost.results import transfer
from patchcost.store.folder import Store


@click.command("import", cls=usage.ByTopic)
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--label",
    metavar="LABEL",
    help="Keep the runs under this label. The stages of one file become LABEL-STAGE.  "
    "[default: the stage's name, else the file's]",
)
@reading.hints
@options.text_or_json
@options.store
def command(
    files: tuple[str, ...], label: str | None, hints: Hints, form: str, store: Store
) -> None:
    """Keep results from files, or from an export, in the store."""
    imported = transfer.import_files(*files, label=label, hints=hints, store=store)
    if form == "json":
        output.as_json({"labels": imported})
        return
    for stage in imported:
        for warning in stage.warnings:
            output.warning(f"{stage.label}: {warning}")
        known = f"; {stage.known} already in the store" if stage.known else ""
        text = f"{stage.label}: added {counted(stage.added, 'run')}{known}."
        output.result("\n".join(terminal.wrap(text, hanging="  ")))
