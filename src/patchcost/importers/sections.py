"""Finds the reports of several stages in one paste: side by side, or each under its caption."""

import re
from collections import Counter
from collections.abc import Container
from typing import NamedTuple

from patchcost.importers import stage_names
from patchcost.importers.document import Document
from patchcost.importers.result import looks_like_result
from patchcost.importers.text.decoding import Line

_LONGEST_CAPTION, _LONGEST_SENTENCE = 60, 120
_LEAST_SHARED_LINES = 2
_MOST_LINES = 5000
_DECORATION = "#=-_*:.[]()<>/` \t"
_TWICE = re.compile(r"\s*([A-Za-z][^\d]{2,}?)(?:\d|\s\s).*?(?:\s\s|\t| \| )(\1)")
_ROW = re.compile(r"\s\s\d\S*\s\s+\d")
_OWN_CHANGE = re.compile(r"(?i)\bchange:\s.{0,80}?[-+−]\d[\d.]*%", re.DOTALL)
_REPEAT = re.compile(r"(?i)\b(?:run|trial|try|pass|round|attempt|iteration)\W*\d|(?:st|nd|rd) run")


class Section(NamedTuple):
    stage: str
    document: Document


def side_by_side(document: Document, needs_captions: bool) -> list[Section]:
    """Two reports, if the words of many lines come twice, the second time at one column."""
    texts = [line.text.expandtabs() for line in document.lines[: _MOST_LINES + 1]]
    repeats = filter(None, (_TWICE.match(text[:400]) for text in texts))
    offsets = Counter(match.start(2) - match.start(1) for match in repeats)
    column, count = (offsets.most_common(1) or [(0, 0)])[0]
    if len(texts) > _MOST_LINES or count < max(_LEAST_SHARED_LINES, sum(map(bool, texts)) / 3):
        return []
    cuts = [_cut(text, column) for text in texts]
    halves = [cut or (text, "") for cut, text in zip(cuts, texts, strict=True)]
    names = [half.strip(_DECORATION + "|") for half in next(filter(any, halves))]
    is_captioned = names[0] != names[1] and all(map(_names_a_stage, names))
    is_header = needs_captions and not is_captioned and names[0] != names[1]
    if is_header or cuts.count(None) > len(cuts) // 10:
        return []
    numbers = [line.number for line in document.lines]
    parts = (document.part(list(map(Line, numbers, side))) for side in zip(*halves, strict=True))
    return list(map(Section, names if is_captioned else ("left", "right"), parts))


def _cut(text: str, column: int) -> tuple[str, str] | None:
    """Cuts at the gap nearest to the column, since a long left half pushes the right one on."""
    if len(text) <= column:
        return text, ""
    gaps = [gap for gap in re.finditer(r"\s\s+|\s\|\s|\s(?=\S)", text) if gap.start() < column + 9]
    gap = min(gaps, key=lambda gap: max(gap.start() - column, column - gap.end(), 0), default=None)
    if not gap or gap.end() < column - 2:
        return None
    right = min(gap.end(), max(column, gap.start()))
    return text[: gap.start()].rstrip(" |"), text[right:].lstrip("|")


def under_stage_names(document: Document) -> list[Section]:
    """The parts under captions such as `Before:` or `## pti=off`. Text above the first is kept."""
    counts = Counter(line.text for line in document.lines)
    # A program may print its version in a heading, which then comes in every run.
    lines = (n for n in document.lines if counts[n.text] == 1 or stage_names.is_telling(n.text))
    captions = {line.number for line in lines if _names_a_stage(line.text)}
    # Above `Patched:` there may be a caption that says nothing of a patch, such as `The master:`.
    opening = [line for line in document.lines[:9] if line.text][:1]
    first = {line.number for line in opening if captions and line.text.endswith(":")}
    return _under(document, captions | first)


def under_any_captions(document: Document) -> list[Section]:
    """Splits at the lines that come only once, which a person must have added as captions.

    A program repeats its own lines in every run.
    """
    lines = [line for line in document.lines[:_MOST_LINES] if line.text.strip(_DECORATION)]
    shapes = Counter(map(_shape, lines))
    captions: list[Line] = []
    is_apart = True
    for line in lines:
        text = line.text.strip()
        is_output = shapes[_shape(line)] > 1 or looks_like_result(text) or _ROW.search(text)
        if is_output or text.startswith("$"):
            is_apart = is_apart or bool(re.search(r"\d", text) and not text.startswith("$"))
        elif len(text) <= _LONGEST_SENTENCE and not _REPEAT.search(text):
            # Of several lines of text in a row, the last one that is marked as a caption counts.
            if is_apart:
                captions.append(line)
            elif is_caption(text) or not is_caption(captions[-1].text):
                captions[-1] = line
            is_apart = False
    sections = _under(document, {line.number for line in captions})
    # A baseline has no change. If every part states one, each was compared with something else.
    stated = [bool(_OWN_CHANGE.search(part.text)) for _, part in sections[1:]]
    return [] if all(stated) else sections


def _shape(line: Line) -> str:
    is_name = is_caption(line.text) or re.match(r"(?i)\W*(?:kernel|linux|version|v) ?\d", line.text)
    return line.text if is_name else re.sub(r"[\d\W]+", " ", line.text)


def _under(document: Document, captions: Container[int]) -> list[Section]:
    sections: list[tuple[str, list[Line]]] = [("", [])]
    for line in document.lines:
        if line.number in captions:
            sections.append((name_in(line.text)[:_LONGEST_CAPTION].rstrip(), []))
        else:
            sections[-1][1].append(line)
    if len(sections) > _MOST_LINES // 10:
        return []
    return [Section(stage, document.part(lines)) for stage, lines in sections]


def name_in(caption: str) -> str:
    """A caption without its decoration and its links."""
    name = re.sub(r"]\(\w+://\S*", "", caption).strip(_DECORATION)
    return f"{name})" if name.count("(") > name.count(")") else name


def is_marked(text: str) -> bool:
    """Whether the line is written as a caption, as `## SSD` and `Host:` are."""
    return text.rstrip("* ").endswith(":") or text.lstrip().startswith(("#", "=", "*"))


def is_caption(text: str) -> bool:
    """Whether the line is marked as a caption, or is the bare name of a stage."""
    is_name = len(text.split()) <= 4 and not re.search(r": | = |\s\s|\t", text.strip())
    return is_marked(text) or (is_name and stage_names.is_telling(text.strip(_DECORATION)))


def _names_a_stage(text: str) -> bool:
    caption = text.strip(_DECORATION)
    if len(caption) > _LONGEST_CAPTION or re.search(r"\s\s|\t|: +\S+ \S+ \S", caption):
        return False
    caption = re.sub(r"\([^()]*\bv\d[^()]*", "", caption)  # This is the version of a program.
    if caption.count(" ") > 3:  # In a sentence, these words say nothing of a stage.
        caption = re.sub(r"(?i)\b(?:with|default)\b", "", caption)
    return is_caption(text) and stage_names.speaks_of_patch(caption)
