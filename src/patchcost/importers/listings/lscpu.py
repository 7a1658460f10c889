"""Reads lscpu: flat or in sections, wrapped or not, in any language, as text or JSON."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from patchcost.importers.document import Document
from patchcost.importers.listings.finding import Listing, in_kernel_words, is_kernel_wording
from patchcost.mitigations.table import KNOWN, classify_linux
from patchcost.model.facts import CPU

_FIELD = re.compile(r"\s*([^\s:：][^:：]{0,80})[:：]\s*(.*)")
_FACTS = {"model name": CPU, "hypervisor vendor": "hypervisor"}


class _Node(Struct):
    field: str
    data: object = None
    children: tuple["_Node", ...] = ()


class _Tree(Struct):
    lscpu: tuple[_Node, ...]


class _Field(NamedTuple):
    label: str
    value: str
    line: int | None


def read(document: Document) -> Listing:
    if '"lscpu"' in document.text:
        fields = [field for tree in document.records(_Tree) for field in _from_json(tree.lscpu)]
    else:
        fields = _from_text(document)
    findings = []
    environment: dict[str, str] = {}
    for label, value, line in fields:
        words = label.lower().rstrip(":： ").split()
        if value and (name := _name(words, value)):
            findings.append(in_kernel_words(name, value, line))
        elif value.strip("-") and (fact := _FACTS.get(" ".join(words))):
            environment.setdefault(fact, value)
        elif words == ["thread(s)", "per", "core"] and value.isdecimal():
            environment["smt"] = "off" if value == "1" else "on"
    # Prose may name a vulnerability too, but not in the kernel's words.
    listed = any(is_kernel_wording(finding.vulnerability.detail) for finding in findings)
    return Listing(findings if listed else [], environment)


def _name(words: list[str], value: str) -> str:
    """A flat listing puts a word, perhaps translated, before the name."""
    for start in range(len(words) if is_kernel_wording(value) else 1):
        if (name := "_".join(words[start:])) in KNOWN:
            return name
    if words[:1] == ["vulnerability"]:
        return "_".join(words[1:])
    # Other fields may be unknown too, such as the model's name.
    name = "" if classify_linux(value) == "unknown" else "_".join(words)
    return name if re.fullmatch(r"[a-z0-9_]{1,40}", name) and name not in ("kvm", "bhi") else ""


def _from_json(nodes: tuple[_Node, ...]) -> Iterator[_Field]:
    for node in nodes:
        yield _Field(node.field, str(node.data or ""), None)
        yield from _from_json(node.children)


def _from_text(document: Document) -> list[_Field]:
    fields: list[tuple[str, list[str], int]] = []
    column = 0
    for line in document.lines:
        indent = len(line.text) - len(line.text.lstrip())
        if column and indent >= column:
            fields[-1][1].append(line.text[column:])
        elif match := _FIELD.fullmatch(line.text):
            fields.append((match[1], [match[2]], line.number))
            # A wide character takes two columns of the terminal.
            wide = sum(letter > "\u2e80" for letter in line.text[: match.start(2)])
            column = match.start(2) + wide if match[2] else 0
        elif line.text:
            column = 0
    # lscpu wraps in mid-word. A piece short of the full width has lost a space at its end.
    width = max((len(piece) for _, pieces, _ in fields for piece in pieces[:-1]), default=0)
    return [
        _Field(label, "".join(p if len(p) >= width else f"{p} " for p in pieces).strip(), number)
        for label, pieces, number in fields
    ]
