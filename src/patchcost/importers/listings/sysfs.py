"""Reads /sys/devices/system/cpu/vulnerabilities/*, as grep, head, tail or cat show the files."""

import re

from patchcost.importers.document import Document
from patchcost.importers.listings.finding import Listing, in_kernel_words, is_kernel_wording
from patchcost.mitigations.table import KNOWN

_NAME = r"([a-z][a-z0-9_]{1,60})"
_ENTRY = re.compile(rf"(\S{{0,200}}vulnerabilities/+|\./|/)?{_NAME}(?: ?:\s*|\s+)(\S.*)")
_HEADING = re.compile(rf"(?:==> )?(?:\S{{0,200}}/)?{_NAME}(?: <==|:)?")
_CAT = re.compile(rf"(?:sudo )?cat \S*vulnerabilities/{_NAME}")


def read(document: Document) -> Listing:
    findings = []
    typed = {c.number + 1: cat[1] for c in document.commands if (cat := _CAT.fullmatch(c.text))}
    heading = ""
    for line in (line for line in document.lines if line.text.strip()):
        text, name, heading = line.text.strip(), typed.get(line.number, heading), ""
        if name and is_kernel_wording(text):
            findings.append(in_kernel_words(name, text, line.number))
        elif (entry := _ENTRY.fullmatch(text)) and _is_state(entry):
            findings.append(in_kernel_words(entry[2], entry[3], line.number))
        elif match := _HEADING.fullmatch(text) or _CAT.fullmatch(text.lstrip("# ")):
            is_file = match[1] in KNOWN or "vulnerabilities/" in text or "==>" in text
            heading = match[1] if is_file else ""
    return Listing(findings)


def _is_state(entry: re.Match[str]) -> bool:
    if "vulnerabilities" in (entry[1] or "") and ":" in entry[0]:
        return True
    return is_kernel_wording(entry[3]) and (entry[2] in KNOWN or f"{entry[2]}:" in entry[0])
