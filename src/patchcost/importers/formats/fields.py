"""Reads reports that give one fact on a line, whole or in the part that someone chose to paste."""

import re
from collections.abc import Iterator, Mapping

from msgspec import Struct

from patchcost.importers.document import Document
from patchcost.importers.result import failure
from patchcost.model.doubts import Doubt

# Tools that ignore the locale print their figures like this.
DECIMAL = r"\d{1,20}(?:\.\d{1,20})?"


class Report(Struct, frozen=True):
    line: int  # where it starts
    fields: dict[str, str]

    def number(self, name: str) -> float:
        """The field's value, or 0 if the report lacks it."""
        return float(self.fields.get(name, 0))

    def settings(self, *names: str) -> dict[str, int | float | str]:
        """Those of the fields that the report has, as the parameters of a test."""
        texts = {name: self.fields[name] for name in names if name in self.fields}
        return {name: int(text) if text.isdecimal() else text for name, text in texts.items()}

    @property
    def cut_off(self) -> Doubt:
        return failure(f"Left out the run from line {self.line}, which failed or is cut off.")


def pattern(*lines: str) -> re.Pattern[str]:
    """Matches the start of any of these lines. Each named group is a field.

    Bars count as spaces, since people turn a report into a Markdown table.
    """
    spaced = (re.sub(r" (?![*?])", r"[ \\t|]+", line).replace(" *", r"[ \t|]*") for line in lines)
    return re.compile(rf"^[ \t|]*(?:{'|'.join(spaced)})", re.MULTILINE)


def reports(document: Document, lines: re.Pattern[str], opening: str = "") -> Iterator[Report]:
    """A new report starts at a field that the last one has already, or at the `opening` field."""
    fields: dict[str, str] = {}
    start = 0
    for match in lines.finditer(document.text):
        added: Mapping[str, str] = {
            name: text for name, text in match.groupdict().items() if text is not None
        }
        if fields and (opening in added or fields.keys() & added.keys()):
            yield Report(start, fields)
            fields = {}
        if not fields:
            start = document.line_at(match.start())
        fields.update(added)
    if fields:
        yield Report(start, fields)
