"""Reads fio 2 and 3. Its text and its JSON become the same jobs, and so give the same rows."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats.fio import jobs, json, text
from patchcost.importers.result import Result
from patchcost.importers.scanner import Part, any_of

_STOPPED = (
    "fio was stopped before its jobs ended. Run it again, or delete this line to use the figures "
    "of the time that it ran."
)
RESULT_LINE = re.compile(r"\(groupid=")
recognises = any_of(json.MARK, r": \(groupid=", r": \(g=0\): rw=", "fio: pid=")


def read(document: Document) -> Iterable[Result]:
    whole = Part.whole(document)
    whole.refuse(r"fio: terminating on signal \d+", _STOPPED)
    if "groupid" not in document.text:
        whole.refuse(r"fio: pid=\d+, err=.{0,200} error=(.{1,200})", "fio failed: {1}")
    if json.MARK not in document.text:
        return jobs.results(document, text.reports(whole))
    # With --output-format=normal,json, the text repeats the jobs of the JSON.
    for repeated in whole.matches(RESULT_LINE):
        whole.take(repeated)
    return jobs.results(document, json.reports(document))
