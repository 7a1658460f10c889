"""Reads the sentences and the properties that Get-SpeculationControlSettings prints."""

import re

from patchcost.importers.document import Document
from patchcost.importers.listings.finding import SEVERAL_MACHINES, Finding, Listing
from patchcost.mitigations import windows_words
from patchcost.model.status import Vulnerability

_PREFIXES = ("windows os support", "hardware ", "bti", "kva", "ssbd", "l1tf", "mds", "fb")
_MITIGATION_NAMES = (*_PREFIXES, *windows_words.STATUSES)
_PROPERTY = re.compile(r"\W*(?:BTI|KVA|SSBD|L1TF|MDS|FB)\w+ *[:=] *[^\d\s]")
_SETTING = re.compile(
    r'\s*"?(\w[\w -]{0,120})"?\s*[:=] *"?\$?(true|false|system_speculation_control_\w+)\b',
    re.IGNORECASE,
)


def read(document: Document) -> Listing:
    settings: dict[str, str] = {}
    unread = []
    for line in document.lines:
        if match := _SETTING.match(line.text):
            name, value = " ".join(match[1].lower().split()), match[2].lower()
            if settings.setdefault(name, value) != value and name.startswith(_MITIGATION_NAMES):
                message = f"This setting is listed again with another value, {SEVERAL_MACHINES}"
                raise document.error(message, line)
        elif _PROPERTY.match(line.text):
            unread.append(line.number)
    findings = [
        Finding(Vulnerability(name, windows_words.state_of(detail) or "unknown", detail), None)
        for name, detail in windows_words.details(settings).items()
    ]
    return Listing(findings, unread=tuple(unread))
