"""A file as every importer sees it: clean lines, safe JSON and XML, and errors that say where."""

import os
import re
import sys
from bisect import bisect_right
from collections.abc import Mapping
from copy import copy
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from patchcost.errors import PatchcostError
from patchcost.importers.hints import NO_HINTS, Decimal, Hints
from patchcost.importers.text import decoding, numbers
from patchcost.importers.text.decoding import Line

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

MAX_BYTES = 64 * 2**20
MAX_LINES = 2_000_000
MAX_DEPTH = 100

# A tool may print warnings before its JSON or XML, so these look for a line that opens one.
_JSON_START = re.compile(r'^ *(\{\s{0,200}["}]|\[\s{0,200}[{\[])', re.MULTILINE)
_XML_START = re.compile(r"^ *(<[?!A-Za-z])", re.MULTILINE)
_Shape = TypeVar("_Shape")


class QuestionError(PatchcostError):
    """A refusal that a flag may settle. The registry keeps the remedies that turn out to work."""

    def __init__(
        self, cause: PatchcostError, remedies: Mapping[str, Hints], has_own_remedy: bool = False
    ) -> None:
        super().__init__(" ".join([str(cause), *remedies]))
        # Each remedy is a sentence that names a flag, with the hints as that flag makes them.
        self.cause, self.remedies = cause, remedies
        # Whether the cause says what to do without any flag.
        self.has_own_remedy = has_own_remedy


class Document:
    """The content of a file, with the name that errors show. A binary file has no lines."""

    def __init__(self, name: str, content: bytes, hints: Hints = NO_HINTS) -> None:
        self.name = name
        self.content = content
        self.hints = hints
        if len(content) > MAX_BYTES:
            raise self.error(f"It is larger than {MAX_BYTES // 2**20} MiB. Split it.")
        if max(content.count(b"\n"), content.count(b"\r")) > MAX_LINES:
            raise self.error(f"It has more than {MAX_LINES:,} lines. Split it.")
        decoded = None if content.startswith(b"PK\3\4") else decoding.decode(content)
        self.is_text = decoded is not None
        # `commands` are what was typed at prompts. They are not among the lines.
        self.lines, self.commands = decoding.clean(decoded) if decoded else ([], [])
        self.text = "\n".join(line.text for line in self.lines)
        # The lines from which a number was taken, in the whole or in any part.
        self.lines_read: set[int] = set()

    @classmethod
    def open(cls, path: str | os.PathLike[str], hints: Hints = NO_HINTS) -> "Document":
        """The path `-` is standard input."""
        try:
            if os.fspath(path) == "-":
                return cls("standard input", sys.stdin.buffer.read(MAX_BYTES + 1), hints)
            with Path(path).open("rb") as file:
                return cls(os.fspath(path), file.read(MAX_BYTES + 1), hints)
        except OSError as error:
            raise PatchcostError(f"Cannot read {os.fspath(path)}: {error.strerror}.") from None

    def part(self, lines: list[Line]) -> "Document":
        """Some of the lines as a document of their own, with the numbers that they have here."""
        part = Document.__new__(Document)
        part.name, part.is_text, part.lines_read = self.name, True, self.lines_read
        part.hints = msgspec.structs.replace(self.hints, alone=False)
        part.lines, part.text = lines, "\n".join(line.text for line in lines)
        part.content = part.text.encode(errors="replace")
        first, last = (lines[0].number - 1, lines[-1].number) if lines else (0, 0)
        part.commands = [command for command in self.commands if first <= command.number <= last]
        return part

    def error(self, message: str, line: Line | int | None = None) -> PatchcostError:
        number = line.number if isinstance(line, Line) else line
        return PatchcostError(f"{self.name}{f', line {number}' if number else ''}: {message}")

    def ask(
        self, cause: str, line: Line | int | None, remedies: Mapping[str, Hints]
    ) -> QuestionError:
        return QuestionError(self.error(cause, line), remedies)

    def typed_before(self, line: int) -> str:
        """The command that was last typed at a prompt above this line, if the paste shows any."""
        at = bisect_right(self.commands, line, key=lambda command: command.number)
        return self.commands[at - 1].text.strip() if at else ""

    def given(self, hints: Hints) -> "Document":
        other = copy(self)
        other.hints = hints
        return other

    def line_at(self, offset: int) -> int:
        """The number of the line that holds this offset of `text`."""
        return self.lines[bisect_right(self._starts, offset) - 1].number if self.lines else 1

    def number(
        self, text: str, line: Line | int | None = None, decimal: Decimal | None = None
    ) -> float:
        """Reads a number. `decimal` is the mark that the file shows, and overrides --decimal."""
        self.lines_read.add(line.number if isinstance(line, Line) else line or 0)
        try:
            return numbers.parse(text, decimal or self.hints.decimal)
        except numbers.NumberError as error:
            if numbers.readings(text):
                remedy = "Add --decimal point for the first, or --decimal comma for the second."
                raise self.ask(
                    str(error), line, {remedy: self.hints.with_decimal("point")}
                ) from None
            raise self.error(str(error), line) from None

    @cached_property
    def json_values(self) -> list[Any]:
        """Each JSON object or list that starts a line, in order: at least one."""
        import json

        decoder = json.JSONDecoder(parse_int=_integer)
        values, position = [], 0
        while start := _JSON_START.search(self.text, position):
            try:
                value, position = decoder.raw_decode(self.text, start.start(1))
            except json.JSONDecodeError as error:
                message = f"The JSON is damaged or cut off: {error.msg.removesuffix(' at')}."
                raise self.error(message, self.line_at(error.pos)) from None
            except RecursionError:
                raise self._too_deep() from None
            self._check_depth(value)
            values.append(value)
        if not values:
            raise self.error("It holds no JSON.")
        return values

    def records(self, shape: type[_Shape]) -> list[_Shape]:
        return [self.convert(value, shape) for value in self.json_values]

    def convert(self, value: object, shape: type[_Shape]) -> _Shape:
        """A part of the JSON as a typed record, such as a Struct, or an error that says why not."""
        try:
            record = msgspec.convert(value, shape, strict=False)
            # JSON can escape half of a character, which could be neither stored nor shown.
            msgspec.json.encode(record)
            return record
        except (msgspec.ValidationError, UnicodeError) as error:
            raise self.error(f"The JSON is not as its tool writes it: {error}.") from None

    @cached_property
    def xml(self) -> "Element":
        """The root element. Text before and after it is ignored."""
        start = _XML_START.search(self.text)
        if not start:
            raise self.error("It holds no XML.")
        root = self._parse_xml(self.text[start.start(1) :], start.start(1))
        if self.text.count(f"</{root.tag}>") > len(list(root.iter(root.tag))):
            raise self.error("It holds several XML documents. Give each a file of its own.")
        return root

    def _parse_xml(self, text: str, offset: int) -> "Element":
        from xml.etree.ElementTree import ParseError, XMLPullParser
        from xml.parsers.expat import ErrorString

        # With no entity declared, nothing can be expanded or fetched.
        if (entity := text.find("<!ENTITY")) >= 0:
            line = self.line_at(offset + entity)
            raise self.error("It declares XML entities, which no result needs.", line)
        parser: Any = XMLPullParser(("start", "end"))
        depth = 0
        try:
            for start in range(0, len(text), 2**16):
                parser.feed(text[start : start + 2**16])
                for event, element in parser.read_events():
                    depth += 1 if event == "start" else -1
                    if depth > MAX_DEPTH:
                        raise self._too_deep()
                    if depth == 0:
                        root: Element = element
                        return root
        except ParseError as error:
            before = sum(len(row) + 1 for row in text.split("\n")[: error.position[0] - 1])
            line = self.line_at(offset + before)
            raise self.error(f"The XML is damaged: {ErrorString(error.code)}.", line) from None
        raise self.error("The XML is cut off.", self.line_at(offset + len(text)))

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(line.text) + 1 for line in self.lines[:-1])]

    def _check_depth(self, value: object) -> None:
        level: list[Any] = [value]
        for _ in range(MAX_DEPTH):
            level = [
                inner
                for outer in level
                for inner in (outer.values() if isinstance(outer, dict) else outer)
                if isinstance(inner, dict | list)
            ]
            if not level:
                return
        raise self._too_deep()

    def _too_deep(self) -> PatchcostError:
        return self.error(f"It nests deeper than {MAX_DEPTH} levels, which no result does.")


def _integer(digits: str) -> int | float:
    """Reads a very long integer as a float, so that it cannot overflow later."""
    return int(digits) if len(digits) < 20 else float(digits)
