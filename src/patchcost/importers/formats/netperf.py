"""Reads netperf's classic tables, for its stream and its request-and-response tests."""

import re
from collections.abc import Iterable

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping
from patchcost.importers.formats.rows import figure
from patchcost.importers.result import Result
from patchcost.model.run import Measurement, Parameters

_BANNER = re.compile(r"(?:MIGRATED )?((?:TCP|UDP|SCTP) [\w /]{2,40}?) TEST\b")
RESULT_LINE = re.compile(r"^\s*\d+(?:\s+-?[\d.]+){3,}\s*$")
_UNIT = re.compile(r"10\^([0369])bits/s|([KMG])Bytes\s*/s")
_BITS = {"0": "bit/s", "3": "kbit/s", "6": "Mbit/s", "9": "Gbit/s"}


def recognises(document: Document) -> bool:
    text = document.text
    return "Elapsed" in text and bool(
        re.search(r"Socket\s+(?:Socket\s+)?(?:Message|Size\s+Request)", text)
    )


def read(document: Document) -> Iterable[Result]:
    rows: list[Measurement] = []
    test = unit = ""
    for line in document.lines:
        if banner := _BANNER.search(line.text):
            words = banner[1].lower().replace("connect/request/response", "crr")
            words = words.replace("request/response", "rr").replace("unidirectional send", "stream")
            test = "-".join(["netperf", *words.split()])
        elif stated := _UNIT.search(line.text):
            unit = _BITS[stated[1]] if stated[1] else f"{stated[2]}iB/s"
        elif "Trans." in line.text:
            unit = "tps"
        elif unit and RESULT_LINE.match(line.text):
            cells = line.text.split()
            # The sizes are whole numbers, and the elapsed time is the first with a point.
            elapsed = next((at for at, cell in enumerate(cells) if "." in cell), 0)
            rates = [cell for cell in cells[elapsed + 1 :] if "." in cell]
            if not (elapsed and rates):
                continue
            name = test or ("netperf-rr" if unit == "tps" else "netperf-stream")
            size = cells[elapsed - 1 - (unit == "tps")]
            if elapsed == 1 and rows:  # UDP's second line has what arrived, which is the result.
                size = str(rows.pop().parameters["bytes"])
            value = document.number(rates[0], line, "point")
            settings: Parameters = {"bytes": int(size[:12]) if size.isdecimal() else size}
            rows.append(figure(name, "rate", settings, value, unit))
    return grouping.as_runs(rows)
