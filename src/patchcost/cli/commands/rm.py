import click

from patchcost.cli import output
from patchcost.cli.flags import options
from patchcost.model.words import counted
from patchcost.store.folder import Store


@click.command("rm")
@click.argument("names", nargs=-1, required=True, metavar="LABEL...")
@options.text_or_json
@options.store
def command(names: tuple[str, ...], form: str, store: Store) -> None:
    """Remove labels, or single runs by the id that show gives."""
    removed = store.remove(names)
    if form == "json":
        output.as_json({"removed": removed})
    else:
        output.result(f"Removed {counted(removed, 'run')}.")
