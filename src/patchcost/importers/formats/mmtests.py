"""Reads the comparisons of MMTests, with a column for each kernel."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping, rows
from patchcost.importers.result import Result
from patchcost.importers.text.decoding import Line
from patchcost.model.run import Better, Measurement

RESULT_LINE = re.compile(r"(\d[\d.]{0,20}) *[(*] *(-?\d[\d.]{0,12})%[)*]")
_ROW = re.compile(rf"\s*([A-Za-z][\w-]*)\s+(\S.*?)\s+((?:{RESULT_LINE.pattern}\s*){{2,}})")
_MEANS: dict[str, Better | None] = {
    "Amean": "lower",
    "Hmean": "higher",
    "Gmean": None,
    "Mean": None,
}
_SPREADS = re.compile(r"Min|Max.*|Stddev|CoeffVar|Range|B[AH]mean.*")


def recognises(document: Document) -> bool:
    return "0.00%)" in document.text and any(
        _ROW.fullmatch(line.text[:600]) for line in document.lines
    )


def read(document: Document) -> Iterable[Result]:
    findings: list[tuple[str, Measurement]] = []
    above: list[str] = []
    names: list[str] = []
    title = ""
    unused: dict[str, None] = {}
    for line in document.lines:
        if not (row := _ROW.fullmatch(line.text[:600])):
            if line.text.strip() and not RESULT_LINE.search(line.text):
                above.append(line.text)
            continue
        cells = RESULT_LINE.findall(row[3])
        if above or len(names) != len(cells):
            names, title = _heading(above, len(cells), title)
            above = []
        if _SPREADS.fullmatch(row[1]):
            unused[row[1]] = None
            document.lines_read.add(line.number)
            continue
        test = " ".join(filter(None, (title, "" if row[1] in _MEANS else row[1], row[2])))
        better = _better(document, test, row[1], cells, line)
        for stage, (text, _) in zip(names, cells, strict=True):
            findings.append(
                (stage, rows.plain(test, {}, document.number(text, line, "point"), better))
            )
    reading = "MMTests' table, with the stages in its columns"
    if unused:
        reading += f" (not used, as no means: {', '.join(unused)})"
    return grouping.as_stages(findings, reading)


def _heading(above: list[str], count: int, title: str) -> tuple[list[str], str]:
    """A kernel's name is spread over up to two indented lines, under the benchmark's."""
    parts = [
        text.split() for text in above[-2:] if text[0].isspace() and len(text.split()) == count
    ]
    names = [" ".join(words) for words in zip(*parts, strict=True)]
    titles = [text.strip() for text in above[: len(above) - len(parts)] if re.search(r"\w", text)]
    if titles and len(titles[-1]) < 40 and titles[-1][-1] not in ".,;":
        title = titles[-1].rstrip(":")
    return grouping.distinct(names or [f"column {n + 1}" for n in range(count)]), title


def _better(
    document: Document, test: str, kind: str, cells: list[tuple[str, str]], line: Line
) -> Better:
    """MMTests writes a gain as a positive change, whichever way the figure went."""
    hints, first = document.hints.better, document.number(cells[0][0], line, "point")
    for value, change in cells[1:]:
        moved = document.number(value, line, "point") - first
        if (gain := document.number(change, line, "point")) and moved and test not in hints:
            return "higher" if moved * gain > 0 else "lower"
    # The figures are all the same, so the direction hardly matters.
    return hints.get(test) or _MEANS.get(kind) or hints.get("") or "lower"
