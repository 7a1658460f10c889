"""The output of an unknown program as a table, in which the words around a number name it.

Two outputs of one program have the same words, so their figures get the same names.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from patchcost.importers import sections
from patchcost.importers.document import Document
from patchcost.importers.hints import parse_metric
from patchcost.importers.result import NAMELESS, Result, failure, unread_lines
from patchcost.importers.table import cells, direction, headers, subjects
from patchcost.importers.table.blocks import Block
from patchcost.importers.table.grid import Row
from patchcost.importers.table.results import results
from patchcost.importers.table.samples import Gathered
from patchcost.importers.text.decoding import Line
from patchcost.model import units

_HEADER = Row(1, ["test", "metric", "unit", "under", "value"])
_LONGEST_LINE, _MOST_LINES, _MOST_NUMBERS, _WORDS_IN_A_FIGURE = 400, 2000, 30, 5
_NUMBER_START = re.compile(r"(?<![\w./+−-])(?<!\d[:,'])\d")
_WORD_END = re.compile(r"(?<=[\w%])(?=[\s)\];|]|[.,:](?!\d)|$)")
# A time stamp, the number of a repeat and Markdown's emphasis are no part of a name.
_NOISE = re.compile(
    r"^\W*(?:\d{4}\S+[ T])?\d\d:\d\d:\d\d\S*|^\[ *[\d.]+ ?s?]|^\[info]|\*\*|`"
    r"|(?i:\b(?:run|trial|sample|iteration|iter|try|pass|round) ?#?\d+(?:/\d+)?(?=:|\s+\D))"
)
_LABELLED = re.compile(
    r"\W*(\d*\W?[^\W\d].{0,80}?)(?:(?<!\d):|=|\s\s|\t| (?=\d+\.\d))\s*[\d.,]+ ?\w*[^\w%]*"
)
_FAILURE = re.compile(
    r"\b(?:FAIL(?:ED)?|ERROR|FATAL|Error:|error:|Killed|Aborted|Segmentation fault)"
)
_TIME_OF_DAY = re.compile(r"\d\d:\d")
# Beside a rate, such a time is the length that the run was given.
_DURATION = re.compile(r"duration|running|elapsed|total time|warm|interval|timeout", re.IGNORECASE)
_ARROW = re.compile(r"\s*(?:-+>|→|=>)\s*")
_EXPONENTS = {"K": "e3", "M": "e6", "G": "e9"}
_EDGES = " \t:=,;|*#-()[]>"
# Figures that follow each other are repeats if they are this close, and else named by their place.
_WIDEST_REPEATS = 1.5


class _Figure(NamedTuple):
    line: int
    name: str
    unit: str
    text: str
    # Whether its unit or its name says which way is better.
    is_result: bool = True
    metric: str = ""
    # The length that a run was given is read, but is no result.
    counts: bool = True


def recognises(document: Document) -> bool:
    if document.hints.metrics:
        return any(
            re.search(parse_metric(text)[2], document.text, re.M) for text in document.hints.metrics
        )
    is_short = len(document.lines) <= _MOST_LINES
    return (
        is_short and not document.text.lstrip().startswith(("{", "<")) and any(_in_words(document))
    )


def read(document: Document) -> Iterable[Result]:
    is_picked = bool(document.hints.metrics)
    figures = list(_by_patterns(document) if is_picked else _in_words(document))
    chosen = figures if is_picked else _chosen(figures, document)
    # A line that ends in a result's unit is a result too, whatever stands in place of its number.
    endings = tuple({f" {figure.unit}" for figure in chosen if figure.unit})
    labelled = {n.number for n in document.lines if _labelled(n) or n.text.endswith(endings)}
    doubts = unread_lines(set() if is_picked else labelled - {figure.line for figure in chosen})
    for line in [line for line in document.lines if _FAILURE.search(line.text)][:1]:
        doubts.append(failure(f"Line {line.number} speaks of a failure."))
    way = direction.stated(document.text)
    gathered = Gathered(document.given(document.hints.with_column("under", "parameter")), doubts)
    if rows := list(_rows(document, [figure for figure in chosen if figure.counts])):
        gathered.add(Block(_HEADER, [f"{way} is better"] if way else [], rows))
    gathered.readings = {"a program's output, with each figure named by the words around it": None}
    return results(gathered)


def _chosen(figures: Sequence[_Figure], document: Document) -> Sequence[_Figure]:
    """A number with no known direction counts if --better is meant for it, or nothing else does."""
    asked = {name.casefold() for name in document.hints.better}
    known = [f for f in figures if f.is_result or {f.name.casefold(), f.unit} & (asked - {""})]
    ways = {direction.implied(figure.name, figure.name, figure.unit) for figure in known}
    return known if known and document.hints.better.get("") in (None, *ways) else figures


def _rows(document: Document, figures: Sequence[_Figure]) -> Iterator[Row]:
    """Figures of one name under different headings are told apart by those."""
    taken = {figure.line for figure in figures}
    headings, heading = {}, ""
    for line in document.lines if not document.hints.metrics else ():
        if line.number in taken:
            headings[line.number] = heading
        elif re.search(r"\w", line.text) and not _labelled(line):
            heading = sections.name_in(_NOISE.sub("", line.text))
    places = Counter(key[0] for key in {(f.name, headings.get(f.line)) for f in figures})
    for at, name, unit, text, _, metric, _ in figures:
        heading = headings[at] if places[name] > 1 else ""
        # A table would take a row called Average for a summary of the others.
        test, metric = (
            ("", f"{name} {metric}".strip()) if subjects.SUMMARY.fullmatch(name) else (name, metric)
        )
        yield Row(at, [test or NAMELESS, metric, unit, heading, text])


def _by_patterns(document: Document) -> Iterator[_Figure]:
    for name, unit, pattern in map(parse_metric, document.hints.metrics):
        matches = [match for match in re.finditer(pattern, document.text, re.M) if match[1]]
        if not matches:
            raise document.error(f"Nothing in it matches --metric {pattern}.")
        for match in matches:
            line, text = document.line_at(match.start(1)), _figure_at(match.string, match.start(1))
            if not (_NUMBER_START.match(match.string, match.start(1)) and text):
                raise document.error(f"--metric takes {match[1][:40]!r}, which is no number.", line)
            yield _Figure(line, name or NAMELESS, unit, text)


def _in_words(document: Document) -> Iterator[_Figure]:
    if len(document.lines) > _MOST_LINES:
        raise document.error(f"It has over {_MOST_LINES:,} lines. Pick its figures with --metric.")
    lines = [_in_line(line) for line in document.lines]
    has_rate = any(units.is_rate(figure.unit) for line in lines for figure in line)
    # In `51234 requests in 10 s (5123 req/s)` the count varies, unless it tells two lines apart.
    names = {figure.name for line in lines for figure in line}
    shapes = Counter(map(_without_counts, names))
    for line in lines:
        is_rated = any(units.is_rate(figure.unit) for figure in line)
        for figure in line:
            is_seconds = has_rate and units.symbol(figure.unit) == "s"
            is_length = is_seconds and (is_rated or _DURATION.search(figure.name))
            shape = _without_counts(figure.name)
            name = (
                shape if (is_rated or "loop" in figure.name) and shapes[shape] == 1 else figure.name
            )
            yield figure._replace(name=name, counts=not is_length)


def _without_counts(name: str) -> str:
    return re.sub(r"(?<![\w=.])\d[\d,.]* ?(?=loops?,|.* in$)", "", name)


def _in_line(line: Line) -> list[_Figure]:
    text = _NOISE.sub("", line.text[:_LONGEST_LINE])
    text = re.sub(r"(?<=\d)[kKMG]$", lambda prefix: _EXPONENTS[prefix[0].upper()], text)
    text = re.sub(r"± +([\d.,]+) +", r"± \1 ", text)  # A program may align its errors.
    figures: list[_Figure] = []
    end, subject = 0, ""
    for start in (match.start() for match in islice(_NUMBER_START.finditer(text), _MOST_NUMBERS)):
        written = _figure_at(text, start) if start >= end else ""
        figure, label = cells.figure(written), text[end:start]
        rest = text[start + len(written) :]
        is_last, has_arrow = not rest.strip(_EDGES + "."), _ARROW.match(rest)
        is_value = is_last or has_arrow or label.rstrip().endswith((":", "="))
        is_time_of_day = _TIME_OF_DAY.match(written) and not _DURATION.search(label)
        if not figure or is_time_of_day or not (figure.unit or is_value):
            continue
        header = headers.parse(label.strip(_EDGES))
        if figures and _ARROW.fullmatch(label):
            old = figures.pop()
            new = old._replace(name=f"{old.name} after", unit=figure.unit or old.unit, text=written)
            return [*figures, old._replace(name=f"{old.name} before"), new]
        unit = figure.unit or header.unit
        is_result = bool(direction.implied(label, header.name, unit) or header.better)
        is_bare = is_last and not figures and _labelled(line)
        if not (is_result or is_bare or has_arrow):
            continue
        name = re.sub(rf"[(\[]{re.escape(header.unit)}[)\]]", "", label) if header.unit else label
        name = sections.name_in(" ".join(name.split()).strip(_EDGES))
        if figures:  # In `lookup: min 1 ms, max 5 ms`, the second is of lookup too.
            name = f"{subject} {name}".strip() if name else figures[-1].name
        subject = subject or name.rpartition(":")[0]
        is_view = any(f.name == name and not units.factor(f.unit, unit) for f in figures)
        figures.append(
            _Figure(line.number, name, unit, written, is_result, unit if is_view else "")
        )
        end = start + len(written)
    if len(figures) == 1 and not figures[0].name:
        return [figures[0]._replace(name=re.sub(r"\(.*\)", "", text[end:]).strip(_EDGES + "."))]
    return _numbered(figures)


def _labelled(line: Line) -> bool:
    """Whether it is like `score: 1234`, and its label names no setting such as threads."""
    pair = _LABELLED.fullmatch(line.text[:200])
    return bool(pair and not headers.role_of(pair[1].split()[-1]))


def _numbered(figures: list[_Figure]) -> list[_Figure]:
    sizes = [cells.magnitude(figure.text) for figure in figures]
    if len({(figure.name, figure.metric) for figure in figures}) == len(figures) or (
        len(sizes) > 2 and max(sizes) < _WIDEST_REPEATS * min(sizes)
    ):
        return figures
    return [figure._replace(metric=f"figure {at}") for at, figure in enumerate(figures, 1)]


def _figure_at(text: str, start: int) -> str:
    """The number that starts here, with its unit and its deviation if it has them."""
    longest = ""
    for end in islice(_WORD_END.finditer(text, start, start + 99), _WORDS_IN_A_FIGURE):
        written = text[start : end.start()]
        figure = cells.figure(written)
        if not figure or re.search(r"\d:? \d|\n", written):
            continue
        is_label = figure.unit and re.match(r" ?[:=] ?\d", text[end.start() : end.start() + 4])
        if not (longest and is_label) and re.fullmatch(
            r"\S*|(?:\S+ ){1,2}(?:per|/) \S+", figure.unit
        ):
            longest = written
    return longest
