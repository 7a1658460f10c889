"""Reads lmbench 2 and 3: the tables of `make summary`, and the lines that its programs print."""

from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats.lmbench import raw, summary
from patchcost.importers.result import Result

RESULT_LINE = raw.RESULT_LINE


def recognises(document: Document) -> bool:
    return summary.recognises(document) or raw.recognises(document)


def read(document: Document) -> Iterable[Result]:
    return summary.read(document) if summary.recognises(document) else raw.read(document)
