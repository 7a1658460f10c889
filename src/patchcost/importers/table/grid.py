"""From lines of text to rows of cells, whatever separates them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from patchcost.errors import PatchcostError
from patchcost.importers import stage_names
from patchcost.importers.document import Document
from patchcost.importers.sections import is_caption, is_marked
from patchcost.importers.table import cells
from patchcost.importers.text.decoding import Line
from patchcost.model import units

MAX_COLUMNS = 1000

# In order of trust: a tab is seldom there by chance, while commas may be decimal ones.
_SEPARATORS = ("\t", "|", ";", ",")
_ALIGNED, _WORDS, _LIST = "aligned", "words", "list"
_ALIGNED_CELL = re.compile(r"\S+(?: \S+)*")
# A comma in brackets is part of a name, and one between digits may be a decimal one.
_NO_SEPARATOR = re.compile(r"<[^<>]*>|\([^()]*\)|\[[^\[\]]*]|(?<=\d),(?=\d)")
_NAME_LAST = re.compile(r"((?:[\d.,]+ ){2,})(\D.*)")
_SNIFFED_LINES = 400
_RULE = re.compile(r"[-=+|:_ \t─-╿]*[-=_─═]{2}[-=+|:_ \t─-╿]*|[|: ]*-[-|: ]*\|[-|: ]*")
_EMPHASIS = re.compile(r"(\*\*|__|`|\*)(.+)\1")
_QUOTED_BETWEEN_BARS = re.compile(r'(?<![^|])"((?:[^"]|"")*+)"(?![^|])')
# People colour a row by marking it as a line of a diff.
_ROW_START = re.compile(r"^[-+!]?\|")
_BARS = str.maketrans("│┃║", "|||")


class Row(NamedTuple):
    line: int
    cells: list[str]
    # A rule of dashes follows it, as under the header of a Markdown table.
    ruled: bool = False
    sheet: str = ""
    # How many cells a line of CSV had, with the empty ones at its end.
    written: int = 0


def style(document: Document) -> str | None:
    """What separates the cells: the way of splitting that gives the most rows with figures."""
    lines = [line for line in document.lines[: 20 * _SNIFFED_LINES] if line.text][:_SNIFFED_LINES]
    if not lines or re.match(r'\s*(?:\{\s*"|\[\s*[{\[]|<[?!a-zA-Z][^,;\t]*>)', document.text):
        return None
    lines = [Line(line.number, line.text[:20_000]) for line in lines]
    scores = {how: _fit(lines, how) for how in (*_SEPARATORS, _ALIGNED, _WORDS)}
    commas = [text for line in lines if "," in (text := _NO_SEPARATOR.sub("", line.text))]
    # Sentences have commas too, in some of their lines and with a space after them.
    if 2 * len(commas) <= len(lines) and all(", " in text for text in commas):
        scores[","] = 0
    if max(scores.values()) == 0:
        figures = sum(cells.is_numeric(line.text.strip()) for line in lines)
        others = sum(not is_caption(line.text.strip()) for line in lines) - figures
        return _LIST if figures and others <= 2 else None
    best = max(scores.values())
    return next(how for how, score in scores.items() if score > best / 2)


def is_surely_table(document: Document) -> bool:
    """Whether it is a workbook, or has a header of stages, separators or captioned lists."""
    lines = [line.text.strip() for line in document.lines[:_SNIFFED_LINES] if line.text]
    how = style(document) or ""
    if any(stage_names.are_before_and_after(re.split(r"\s\s+", text)) for text in lines):
        return True
    if how == _LIST:
        return any(map(is_marked, lines)) and sum(map(cells.is_numeric, lines)) > 2
    return not lines or (how in _SEPARATORS and 2 * sum(how in text for text in lines) > len(lines))


def misfit(document: Document, message: str, line: int) -> PatchcostError:
    """The error for a row that does not fit. Text that only spaces divide may be no table."""
    if document.is_text and style(document) not in _SEPARATORS:
        message += (
            " If this is a program's own output, patchcost does not know its format. Pick its "
            "figures with --metric PATTERN."
        )
    return document.error(message, line)


def rows(document: Document) -> list[Row]:
    table = []
    try:
        for row in _split(document.lines, style(document) or ","):
            if len(row.cells) > MAX_COLUMNS:
                raise document.error(f"It has more than {MAX_COLUMNS:,} columns.", row.line)
            table.append(row)
    except csv.Error as error:
        raise document.error(
            f"A quotation mark is not closed, or a cell is too long ({error}).",
            table[-1].line + 1 if table else 1,
        ) from None
    return table


def _fit(lines: Sequence[Line], how: str) -> int:
    """The number of rows with figures that have a header of their own width above them."""
    headed: Counter[int] = Counter()
    try:
        for row in _split(lines, how, strict=False):
            width, figures = len(row.cells), sum(map(cells.is_numeric, row.cells[:50]))
            if sum(map(bool, row.cells)) < 2:
                continue
            if figures and width in headed:
                headed[width] += 1
            elif figures < width and not has_results(row):
                headed[width] += 0
            # A header that is narrower than its rows is still a table, and gets a precise error.
            if how in _SEPARATORS and figures and 0 < min(headed, default=0) < width:
                headed[min(headed)] += not headed[width]
    except csv.Error:
        pass
    return headed.total()


def has_results(row: Row) -> bool:
    """Stages may be named by numbers, but not by ones with the unit of a result."""
    figures = filter(None, map(cells.figure, row.cells[1:50]))
    return any(units.is_performance(figure.unit) for figure in figures)


def _split(lines: Sequence[Line], how: str, strict: bool = True) -> Iterator[Row]:
    if how == _WORDS:
        return _by_words(lines)
    if how == "|":
        lines = [Line(line.number, _QUOTED_BETWEEN_BARS.sub(_unquote, line.text)) for line in lines]
    if how in ("|", _ALIGNED, _LIST):
        return _by_line(lines, how)
    return _delimited(lines, how, strict)


def _unquote(cell: re.Match[str]) -> str:
    """Write a cell that an export has quoted as Markdown would, with its own bars escaped."""
    return cell[1].replace('""', '"').replace("|", "\\|")


def _delimited(lines: Sequence[Line], separator: str, strict: bool) -> Iterator[Row]:
    texts = ("" if _is_remark(line.text) else f"{line.text}\n" for line in lines)
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    start = 0
    for parts in reader:
        if strict and parts and parts[-1].endswith("\n") and reader.line_num == len(lines):
            raise csv.Error("the file ends inside it")
        tidy = [" ".join(cell.split()) for cell in parts]
        yield Row(lines[start].number, tidy, written=len(parts))
        start = reader.line_num


def _is_remark(text: str) -> bool:
    return text.startswith("sep=") or (text[:1] in "-=+" and _is_rule(text))


def _is_rule(text: str) -> bool:
    return len(text) < 1000 and not any(map(str.isalnum, text)) and bool(_RULE.fullmatch(text))


def _by_line(lines: Sequence[Line], how: str) -> Iterator[Row]:
    margin = " ± "
    for position, line in enumerate(lines):
        # Under the headers Score and Error, `12.5 ± 0.2` is two cells.
        margin = "  " if how == _ALIGNED and re.search(r"\sError\s", line.text) else margin
        text = re.sub(r" +± +", margin, line.text.strip())
        if _is_rule(text):
            continue
        below = lines[position + 1].text if position + 1 < len(lines) else ""
        if how == "|":
            text = _ROW_START.sub("", _unmerged(line.text, below).strip().translate(_BARS))
            parts = [c.replace("\\|", "|") for c in re.split(r"(?<!\\)\|", text.removesuffix("|"))]
        else:
            parts = [text] if how == _LIST else re.split(r"\s{2,}|\t", text)
        ruled = how == "|" and _is_rule(below) and "|" in below and "+" not in below
        parts = [" ".join(cell.split()) for cell in parts]
        if how == _ALIGNED and len(parts) > 2 and re.fullmatch(r"\(.*=.*\)", parts[-1]):
            parts.pop()  # A remark such as (p=0.000 n=10) has no header.
        if how == _ALIGNED and len(parts) > 1:
            parts[:0] = _empty_cells(line.text, lines[max(0, position - 8) : position + 3], parts)
        yield Row(line.number, [_plain(cell) for cell in parts], ruled)


def _unmerged(text: str, below: str) -> str:
    """A cell that spans several of the next line's is followed by an empty cell for each."""
    if not 1 < text.count("|") < below.count("|"):
        return text
    own, under = ([bar.start() for bar in re.finditer(r"\|", line)] for line in (text, below))
    if not set(own) < set(under) or own[0] != under[0]:
        return text
    parts = (text[a:b] + "|" * (below.count("|", a, b) - 1) for a, b in pairwise(own))
    return "".join(parts) + text[own[-1] :]


def _empty_cells(text: str, around: Sequence[Line], parts: Sequence[str]) -> list[str]:
    """An indented line lacks the cells that the widest line around it has to its left."""
    if not text.startswith((" ", "\t")):
        return []
    others = (line.text.expandtabs() for line in around if re.search(r"\d", line.text))
    widest = max((list(_ALIGNED_CELL.finditer(other)) for other in others), key=len, default=[])
    indent = len(text.expandtabs()) - len(text.expandtabs().lstrip())
    return ["" for cell in widest[: max(0, len(widest) - len(parts))] if cell.end() <= indent]


def _plain(cell: str) -> str:
    return parts[2] if cell[:1] in "*_`" and (parts := _EMPHASIS.fullmatch(cell)) else cell


def _by_words(lines: Sequence[Line]) -> Iterator[Row]:
    """Text whose runs of spaces were collapsed: names have spaces too, so count from the right."""
    header: list[str] = []
    for line in lines:
        text = " ".join(line.text.split())
        if (turned := _NAME_LAST.fullmatch(text)) and not any(
            map(cells.is_unit, turned[2].split())
        ):
            yield Row(line.number, [turned[2], *turned[1].split()])
            continue
        if (figure := cells.figure(text)) and (figure.spread or "+/-" in text):
            yield Row(line.number, [text])
            continue
        words = re.findall(r"[^ (]+(?: ?\([^()]*\))?|\(", text)
        if _is_rule(text):
            continue
        if len(words) > 1 and not is_marked(text) and not any(map(cells.is_numeric, words)):
            header = words
            yield Row(line.number, words)
            continue
        parts = text.rsplit(" ", len(header) - 1) if header else [text]
        whole = len(parts) == len(header) and cells.figure(parts[-1])
        yield Row(line.number, parts if whole or not cells.figure(parts[-1]) else [text, *header])
