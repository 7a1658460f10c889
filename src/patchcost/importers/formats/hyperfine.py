"""Reads hyperfine's JSON, and what it prints or exports as CSV or Markdown.

A file's only command is the test `command`, as in `patchcost run`, so that two builds of a program
can be compared whatever their paths. CSV and Markdown lack the number of runs, so give only a mean.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct, field
from msgspec.structs import replace

from patchcost.importers.document import Document
from patchcost.importers.formats import repeats
from patchcost.importers.result import Result, failure, left_out, remark, unsure
from patchcost.importers.text import delimited
from patchcost.model import facts, secrets, units
from patchcost.model.comparison import COMMAND
from patchcost.model.doubts import Doubt
from patchcost.model.run import Measurement, Moments, Parameters

_TIME = r"(\d[\d.,]{0,20}) ([µμun]s|ms|s)\b"
_BENCHMARK = re.compile(r"^[ \t]*Benchmark #?(\d{1,6}): (.+)", re.MULTILINE)
_MEAN = re.compile(rf"Time \((?:mean|abs) [^)]{{1,9}}\): +{_TIME}(?: \S{{1,3}} +{_TIME})?")
_RUNS = re.compile(r"Range \(min.{1,80} (\d{1,9}) runs")
_CSV = re.compile(
    r'^[ "]{0,9}command[ "]*([,;\t])[ "]*mean[ "]*\1[ "]*stddev', re.MULTILINE | re.IGNORECASE
)
_MARKDOWN = re.compile(r"^\| *Command *\| *Mean \[(µs|ms|s)] *\|", re.MULTILINE | re.IGNORECASE)
_MARKDOWN_ROW = re.compile(r"\| *`(.+)` *\| *([\d.,]{1,20})(?: ± [\d.,]{1,20})? *\|.*\|")
_ONLY_MEANS = remark(
    "This export lacks the number of runs, so there is no interval. Use --export-json."
)


class _Timed(Struct):
    command: str
    mean: float
    times: list[float] = field(default_factory=list)
    exit_codes: list[int | None] = field(default_factory=list)
    parameters: dict[str, str] = field(default_factory=dict)


class _Export(Struct):
    results: list[_Timed]


class _Entry(Struct, kw_only=True):
    command: str
    parameters: Parameters = field(default_factory=dict)
    unit: str = "s"
    samples: tuple[float, ...] = ()
    moments: Moments | None = None
    doubt: Doubt | None = None
    # If some of its runs failed, this says so.
    fault: str = ""


def recognises(document: Document) -> bool:
    text = document.text
    return (
        _is_json(document)
        or ("Time (" in text and bool(_MEAN.search(text)))
        or bool(_CSV.search(text, 0, 4096) or _MARKDOWN.search(text, 0, 4096))
    )


def _is_json(document: Document) -> bool:
    return all(f'"{key}":' in document.text for key in ("results", "command", "mean"))


def read(document: Document) -> Iterable[Result]:
    if _is_json(document):
        entries = list(_from_json(document))
    elif _MEAN.search(document.text):
        entries = list(_from_text(document))
    else:
        entries = list(_from_table(document))
    entries = [replace(entry, command=secrets.masked(entry.command)) for entry in entries]
    by_command: dict[str, list[_Entry]] = {}
    for entry in entries:
        by_command.setdefault(entry.command, []).append(entry)
    if not document.hints.alone or len(by_command) < 2:
        return _results(entries)
    # A file that is compared by itself has a stage for each command.
    return [
        replace(
            result,
            stage=command,
            environment={},
            reading="hyperfine, with a stage for each command",
        )
        for command, own in by_command.items()
        for result in _results(own)
    ]


def _results(entries: list[_Entry]) -> list[Result]:
    commands = {entry.command for entry in entries}
    variants = {(entry.command, str(entry.parameters)) for entry in entries}
    settings = Counter(command for command, _ in variants)
    rows = [
        Measurement(
            test=COMMAND if len(commands) == 1 else entry.command,
            metric="time",
            # A command's text shows its parameters, unless --command-name hides them.
            parameters=entry.parameters if settings[entry.command] > 1 else {},
            unit=entry.unit,
            better="lower",
            samples=entry.samples,
            moments=entry.moments,
            kind="application",
        )
        for entry in entries
        if entry.samples or entry.moments
    ]
    faults = [
        failure(entry.fault, COMMAND if len(commands) == 1 else entry.command)
        for entry in entries
        if entry.fault
    ]
    doubts = [*faults, *(entry.doubt for entry in entries if entry.doubt)]
    environment = {facts.COMMAND: commands.pop()} if len(commands) == 1 else {}
    return repeats.as_runs(rows, environment, doubts, [fault.subject for fault in faults])


def _from_json(document: Document) -> Iterator[_Entry]:
    for value in document.json_values:
        for timed in document.convert(value, _Export).results:
            times = timed.times or [timed.mean]
            failed = {run for run, code in enumerate(timed.exit_codes) if code != 0}
            fault = f"Left out {len(failed)} of {len(times)} runs of {timed.command}, which failed."
            yield _Entry(
                command=timed.command,
                parameters=dict(timed.parameters),
                samples=tuple(time for run, time in enumerate(times) if run not in failed),
                fault=fault if failed else "",
            )


def _openings(text: str) -> Iterator[re.Match[str]]:
    """A report opens with its command, or with its time if the paste leaves the command out."""
    matches = sorted([*_BENCHMARK.finditer(text), *_MEAN.finditer(text)], key=re.Match.start)
    for previous, match in zip([None, *matches], matches, strict=False):
        if match.re is _BENCHMARK or not previous or previous.re is _MEAN:
            yield match


def _from_text(document: Document) -> Iterator[_Entry]:
    heads = list(_openings(document.text))
    for head, following in zip(heads, [*heads[1:], None], strict=False):
        body = document.text[head.start() : following.start() if following else None]
        line = document.line_at(head.start())
        entry = _Entry(command=head[2] if head.re is _BENCHMARK else COMMAND)
        time, runs = _MEAN.search(body), _RUNS.search(body)
        if "non-zero exit code" in body:
            entry.fault = f"Left out {entry.command}, which failed."
        elif not time or ("(mean" in time[0] and "Range (" not in body):
            entry.doubt = left_out(f"The report of {entry.command} in line {line} is cut off.")
        else:
            mean, entry.unit = document.number(time[1], line), _unit(time[2])
            if time[3] and runs:
                scale = units.factor(_unit(time[4]), entry.unit) or 1
                entry.moments = Moments(mean, document.number(time[3], line) * scale, int(runs[1]))
            else:
                entry.samples = (mean,)
                entry.doubt = _ONLY_MEANS if time[3] else None
            if "can not calibrate the shell" in " ".join(body.split()):
                entry.doubt = unsure(
                    f"{entry.command} is too short to time through a shell. Use -N."
                )
        yield entry


def _unit(text: str) -> str:
    return re.sub("[μu]", "µ", text)


def _from_table(document: Document) -> Iterator[_Entry]:
    if header := _CSV.search(document.text):
        first = document.line_at(header.start())
        rows = [row for row in delimited.rows(document, header[1]) if row[0].number >= first]
        if len(rows) > 2 and rows[-1][1][0].lower() == "total":  # A spreadsheet added this row.
            rows.pop()
        for line, cells in rows[1:]:
            delimited.check_width(document, cells, max(2, len(rows[0][1])), line)
            if cells != rows[0][1]:
                (mean,) = delimited.values(document, cells[1:2], line)
                parameters: Parameters = {
                    head.removeprefix("parameter_"): cell
                    for head, cell in zip(rows[0][1], cells, strict=False)
                    if head.startswith("parameter_")
                }
                yield _Entry(
                    command=cells[0], parameters=parameters, samples=(mean,), doubt=_ONLY_MEANS
                )
        return
    unit = ""
    for line in document.lines:
        if header := _MARKDOWN.match(line.text):
            unit = header[1].lower()
        elif unit and (row := _MARKDOWN_ROW.fullmatch(line.text)):
            command, mean = row[1].replace("\\|", "|"), document.number(row[2], line)
            yield _Entry(command=command, unit=unit, samples=(mean,), doubt=_ONLY_MEANS)
