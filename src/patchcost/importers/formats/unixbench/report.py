"""Gathers the lines of a UnixBench report into a block for each run of its tests."""

import html
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from patchcost.importers import stage_names
from patchcost.importers.document import Document
from patchcost.importers.formats.unixbench import index as index
from patchcost.importers.text.decoding import Line
from patchcost.importers.text.numbers import NUMBER
from patchcost.model import facts

_LONGEST_LINE = 300
VERSION = f"{facts.TOOL}unixbench"

_pattern = partial(re.compile, flags=re.IGNORECASE)
_TITLE = _pattern(r"BYTE UNIX Benchmarks \(Version ([^)]+)\)")
_HEADING = _pattern(r"(\d+) CPUs?(?: in system)?[;,]? (?:running )?(\d{1,5}) parallel")
_RESULT = _pattern(rf"(.+?) ({NUMBER}) ([a-z]+) \([\d.,]+ s(?:ecs)?,? \d+ samples?\)")
_HTML_RESULT = _pattern(rf"(.+?) ({NUMBER}) ([a-z]+) [\d.,]+ s \d+(?: ({NUMBER}) {NUMBER})?")
_INDEX_HEADING = _pattern(r"BASELINE RESULT INDEX$")
_INDEX_ROW = _pattern(rf"(.*?[a-z)])(?: (\d{{1,5}}))? ({NUMBER}|---) ({NUMBER}) (?:{NUMBER}|---)")
_SCORE = _pattern(rf"(?:{index.SCORE.pattern})(?: \(Partial Only\))?:? ({NUMBER})")
_FAILED = _pattern(r"^Run: .*aborting|no measured results")
_DATE = _pattern(r"Benchmark Run: \w+ (\w{3} \d\d? \d{4} \d\d:\d\d:\d\d)")
_FACTS = (
    _pattern(r"System: (?P<host>.+): [^:]+$"),
    _pattern(r"OS: .+? -- (?P<kernel>\S+) -- (?P<kernel_build>.+)"),
    _pattern(r"System -- Linux (?:(?P<host>[a-z]\S*) )?(?P<kernel>\d+\.\d\S*)"),
    _pattern(r"CPU 0: (?P<cpu>.+) \([\d.]+ bogomips\)"),
)
_MARKS = _pattern(r"BYTE UNIX Bench|CPUs? in system|\d\s+samples?\)|BASELINE\W+(?:RESULT\W+)?INDEX")


@dataclass
class Block:
    """One run of the tests, at one count of copies."""

    line: int
    copies: int | None
    stage: str
    # This is the nearest Markdown heading above it.
    heading: str
    time: datetime | None
    environment: dict[str, str]
    results: dict[str, tuple[float, str]] = field(default_factory=dict)
    baselines: dict[str, float | None] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    failures: list[int] = field(default_factory=list)


def recognises(document: Document) -> bool:
    if not _MARKS.search(document.text):
        return False
    texts = [line.text for line in _rejoined(_lines(document))]
    named = any(_starts_with_test(text) for text in texts)
    titled = any(_TITLE.search(text) or _HEADING.search(text) for text in texts)
    if any(_RESULT.match(t) or _HTML_RESULT.match(t) or _INDEX_HEADING.search(t) for t in texts):
        return named or titled
    # With tests but none of its own lines, it is someone's table under a quoted heading.
    return titled and not named


def _starts_with_test(text: str) -> bool:
    return text.lower().startswith(tuple(test.name.lower() for test in index.TESTS))


def _lines(document: Document) -> Iterator[Line]:
    """Yields lines with single spaces between the columns. A row of HTML is one line."""
    row: list[Line] | None = None
    for line in document.lines:
        for part in re.split(r"(?i)(</?tr>)", line.text):
            if part.lower() in ("<tr>", "</tr>"):
                if row:
                    yield _plain(Line(row[0].number, " ".join(cell.text for cell in row)))
                row = [] if part.lower() == "<tr>" else None
            elif row is None:
                yield _plain(Line(line.number, part))
            else:
                row.append(Line(line.number, part))


def _plain(line: Line) -> Line:
    text = html.unescape(re.sub(r"<[^<>]{1,200}>|[|`*]", " ", line.text[: 20 * _LONGEST_LINE]))
    return Line(line.number, " ".join(text.split())[:_LONGEST_LINE])


def _rejoined(lines: Iterable[Line]) -> Iterator[Line]:
    """Joins a result that a mail program has wrapped with the line that holds its rest."""
    held: Line | None = None
    for line in lines:
        if held:
            joined = Line(held.number, f"{held.text} {line.text}")
            if not _starts_with_test(line.text) and _is_whole(joined.text):
                line = joined
            else:
                yield held
        is_begun = _starts_with_test(line.text) or index.SCORE.match(line.text)
        held = line if is_begun and not _is_whole(line.text) else None
        if not held:
            yield line
    if held:
        yield held


def _is_whole(text: str) -> bool:
    forms = (_HTML_RESULT, _INDEX_ROW, _SCORE)
    return bool(_RESULT.match(text)) or any(form.fullmatch(text) for form in forms)


def blocks_of(document: Document) -> Iterator[Block]:
    environment: dict[str, str] = {}
    block: Block | None = None
    # These hold what was stated since the last result, for the block that follows.
    stage, heading_above, copies, time = "", "", None, None
    by_copies: dict[tuple[str, str], Block] = {}

    def start(line: Line) -> Iterator[Block]:
        nonlocal block, copies, time
        if block:
            yield block
        single = environment.get(VERSION, "").startswith("4")  # Version 4 cannot run copies.
        count = copies or (1 if single else None)
        block = Block(line.number, count, stage, heading_above, time, environment)
        copies, time = None, None

    for line in _rejoined(_lines(document)):
        text = line.text
        if title := _TITLE.search(text):
            environment = {VERSION: title[1]}
        elif heading := _HEADING.search(text):
            copies = int(heading[2])
            environment = environment | ({facts.CPUS: heading[1]} if heading[1] != "0" else {})
            yield from start(line)
        elif match := _RESULT.match(text) or _HTML_RESULT.fullmatch(text):
            name = _name(match[1])
            if not block or family_of(name) in block.scores or name in block.results:
                yield from start(line)
            assert block
            block.results[name] = (document.number(match[2], line), match[3])
            if match.re is _HTML_RESULT:
                block.baselines[name] = document.number(match[4], line) if match[4] else None
        elif score := _SCORE.fullmatch(text):
            if block:
                block.scores[family_of(text)] = document.number(score[1], line)
        elif (match := _INDEX_ROW.fullmatch(text)) and _is_test(match[1]):
            name = _name(match[1])
            if match[2]:  # This is someone's own table, with a column for the copies.
                blank = Block(line.number, int(match[2]), stage, heading_above, time, environment)
                owner = by_copies.setdefault((stage, match[2]), blank)
            else:
                if not block or name in block.baselines or family_of(name) in block.scores:
                    yield from start(line)
                assert block
                owner = block
            owner.baselines[name] = None if match[3] == "---" else document.number(match[3], line)
            test = index.find(name)
            unit = test.unit if test else "KBps" if name.startswith("File") else ""
            owner.results.setdefault(name, (document.number(match[4], line), unit))
        elif _FAILED.search(text):
            if block:
                block.failures.append(line.number)
        elif date := _DATE.search(text):
            with suppress(ValueError):
                time = datetime.strptime(f"{date[1]} +0000", "%b %d %Y %H:%M:%S %z")
        elif fact := next(filter(None, (pattern.match(text) for pattern in _FACTS)), None):
            environment = environment | {k: v for k, v in fact.groupdict().items() if v}
        elif not (_INDEX_HEADING.search(text) or _starts_with_test(text)):
            copies = index.copies_in(text) or copies
            stage = _stage_in(text) or stage
            if re.match(r"#+ \w", text) and not index.copies_in(text):
                heading_above = text.lstrip("# ")
    if block:
        yield block
    yield from by_copies.values()


def _is_test(name: str) -> bool:
    return bool(index.find(name) or re.match(r"(?i)[23]D graphics|File (Read|Write)|Shell S", name))


def _name(text: str) -> str:
    return test.name if (test := index.find(text)) else text


def family_of(name: str) -> str:
    """The graphics tests have indexes of their own."""
    return name[:2].upper() if name[:2].upper() in ("2D", "3D") else ""


def _stage_in(text: str) -> str:
    """Returns the stage that a short caption, such as `before this patch:`, names."""
    caption = text.strip("#=-_:.[]() ")
    words = [word[0] for part in caption.split() if (word := stage_names.word(part))]
    if not words or len(caption) > 60 or stage_names.are_before_and_after(words):
        return ""
    if words[0].lower() in ("before", "after") and not re.search(r"\d", caption):
        return words[0].lower()
    return caption if len(caption.split()) <= 4 else ""
