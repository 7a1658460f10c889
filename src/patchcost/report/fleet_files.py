"""The table of a fleet's check as a file. Every format but a chart has a row for every host."""

import csv
import io
from collections.abc import Callable

import click
from msgspec.structs import replace

from patchcost.errors import PatchcostError
from patchcost.model import facts
from patchcost.model.comparison import row_name
from patchcost.model.fleet import Fleet, HostResult
from patchcost.report import fleet as words
from patchcost.report import formats, json, terminal
from patchcost.report.csv import inert
from patchcost.report.markdown import escaped

_TONES = {terminal.BAD: "slower", terminal.GOOD: "faster", terminal.DOUBTFUL: "doubtful", None: ""}


def render(fleet: Fleet, format: str, warn: Callable[[str], object]) -> bytes:
    writers = {"text": _text, "json": json.render, "md": _markdown, "html": _html, "csv": _csv}
    if format in writers:
        return f"{writers[format](fleet)}\n".encode()
    compared = {result.host: result.comparison for result in fleet.hosts if result.comparison}
    if not compared:
        raise PatchcostError("There is no chart, since no host has been compared with a baseline.")
    stages = [replace(stage, host=host) for host, own in compared.items() for stage in own.stages]
    by_host = replace(next(iter(compared.values())), stages=tuple(stages), gate=fleet.gate)
    return formats.render(by_host, format, warn=warn)


def _text(fleet: Fleet) -> str:
    return click.unstyle(words.render(fleet, verbose=True))


def _markdown(fleet: Fleet) -> str:
    answer, titles, rows, notes, warnings = words.sheet(fleet)
    cells = [titles, ["---" for _ in titles], *([escaped(c.text) for c in row] for row in rows)]
    return terminal.paragraphs(
        [f"**{escaped(answer)}**"],
        [f"| {' | '.join(line)} |" for line in cells],
        [f"- {escaped(note)}" for note in notes],
        *([f"> **Warning:** {escaped(' '.join(warning.split()))}"] for warning in warnings),
    )


def _html(fleet: Fleet) -> str:
    from patchcost.report import page

    return page.render(
        "fleet.html", title=fleet.label or "", sheet=words.sheet(fleet), tones=_TONES
    )


def _csv(fleet: Fleet) -> str:
    records = [_record(result) for result in fleet.hosts]
    file = io.StringIO()
    writer = csv.DictWriter(file, [*records[0]], quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writeheader()
    writer.writerows({column: inert(value) for column, value in row.items()} for row in records)
    return file.getvalue().removesuffix("\n")


def _record(result: HostResult) -> dict[str, object]:
    environment = result.status.environment if result.status else {}
    row, pending = words.deciding(result), words.pending(result)
    low, high = (row and row.cost_interval) or (None, None)
    return {
        "host": result.host,
        "kernel": environment.get(facts.KERNEL),
        "microcode": environment.get(facts.MICROCODE),
        "exposed": " ".join(words.open_flaws(result)) or words.exposed(result).text,
        "pending_kernel": pending.get("kernel"),
        "pending_microcode": pending.get("microcode"),
        "test": row and row_name(row),
        "cost": row and row.cost,
        "cost_low": low,
        "cost_high": high,
        "verdict": row and row.verdict,
        "error": " ".join(result.error.split()),
    }
