"""Reads fio 2 and 3. Its text and its JSON become the same jobs, and so give the same rows."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats.fio import jobs, json, text
from patchcost.importers.result import Result

_STOPPED = re.compile(r"fio: terminating on signal \d+")
_FAILED = re.compile(r"fio: pid=\d+, err=.{0,200} error=(.{1,200})")


def recognises(document: Document) -> bool:
    return json.recognises(document) or text.recognises(document) or "fio: pid=" in document.text


def read(document: Document) -> Iterable[Result]:
    if stopped := _STOPPED.search(document.text):
        raise document.error(
            "fio was stopped before its jobs ended. Run it again, or delete this line to use the "
            "figures of the time that it ran.",
            document.line_at(stopped.start()),
        )
    if "groupid" not in document.text and (failed := _FAILED.search(document.text)):
        raise document.error(f"fio failed: {failed[1]}", document.line_at(failed.start()))
    reports = json.reports(document) if json.recognises(document) else text.reports(document)
    return jobs.results(reports, "\n".join(line.text for line in document.commands))
