"""Reads LEBench's CSV. Each kernel that it was run on adds a column, which is a stage."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats.rows import figure
from patchcost.importers.result import Result, unsure
from patchcost.importers.text import delimited
from patchcost.model.facts import KERNEL
from patchcost.model.run import Measurement

_HEADER = re.compile(r'^[ "]*Test Name:[ "]*([,;\t])', re.MULTILINE | re.IGNORECASE)
_LABEL = re.compile(r"(.+) (kbest|average):", re.IGNORECASE)
_LAST_TEST = "epoll big"


def recognises(document: Document) -> bool:
    return bool(_HEADER.search(document.text, 0, 4096)) and "kbest:" in document.text


def read(document: Document) -> Iterable[Result]:
    header = _HEADER.search(document.text)
    if not header:
        raise document.error("LEBench's Test Name: line is missing.")
    heads: list[str] = []
    columns: list[list[Measurement]] = []
    for line, cells in delimited.rows(document, header[1]):
        if cells[0].lower() == "test name:":
            if heads:
                raise document.error("A second table starts here. Give it a file of its own.", line)
            heads = cells[1:]
            columns = [[] for _ in heads]
        elif heads and (label := _LABEL.fullmatch(" ".join(cells[0].split()))):
            delimited.check_width(document, cells, len(heads) + 1, line)
            values = delimited.values(document, cells[1:], line)
            for column, value in zip(columns, values, strict=False):
                column.append(_row(label[1], label[2].lower(), value))
    kernels = {head for head in heads if head}
    for kernel, column in zip(heads, columns, strict=True):
        if kernel:
            ended = column and column[-1].test == _LAST_TEST and column[-1].detail
            yield Result(
                measurements=tuple(column),
                environment={KERNEL: kernel},
                doubts=()
                if ended
                else (unsure(f"It ends before {_LAST_TEST}: it may be cut off."),),
                stage=kernel if len(kernels) > 1 else "",
            )


def _row(test: str, statistic: str, seconds: float) -> Measurement:
    """The LEBench paper reports the K best, the mean of the fastest closely agreeing times."""
    test = test.replace("siwtch", "switch").replace(" Child", " child")
    metric = "time" if statistic == "kbest" else "mean-time"
    return figure(test, metric, {}, seconds, "s", detail=statistic != "kbest")
