"""Reads the lines that Linux logs about its mitigations when it boots."""

import re

from patchcost.importers.document import Document
from patchcost.importers.listings.finding import NAMES, Listing, in_kernel_words, is_kernel_wording

# A time stamp, or what syslog and the journal put before the kernel's words.
_PREFIX = re.compile(r"\s*(?:.{0,60}?\bkernel: ?)?(?:\[[^\]]{1,40}\] ?)?")
_ISOLATION = re.compile(r"Kernel/User page tables isolation: (?:force )?(enabled|disabled)")
_PARTIAL = re.compile(r"(MDS|TAA|MMIO Stale Data|L1TF) CPU bug present and SMT on")
_SUMMARY = (
    "The kernel logs only the flaws that its CPU has, and not every part of a mitigation. For all "
    "of them, ask for the output of lscpu."
)


def read(document: Document) -> Listing:
    details: dict[str, tuple[str, int]] = {}
    is_logged = False
    for line in document.lines:
        prefix = _PREFIX.match(line.text)
        assert prefix
        text = line.text[prefix.end() :]
        label, _, words = (part.strip() for part in text.partition(":"))
        name = NAMES.get(label.lower(), "")
        if isolation := _ISOLATION.match(text):
            name = "meltdown"
            words = "Mitigation: PTI" if isolation[1] == "enabled" else "Vulnerable"
        elif (partial := _PARTIAL.match(text)) and (name := NAMES[partial[1].lower()]) in details:
            details[name] = (f"{details[name][0]}; SMT vulnerable", details[name][1])
            continue
        elif re.match(r"off selected|disabled on command line", words):
            words = "Vulnerable"
        elif name == "spectre_v2" and "BHI" in words and "ulnerable" in words and name in details:
            words = f"{details.pop(name)[0]}; BHI: Vulnerable"
        if name and is_kernel_wording(words):
            is_logged |= bool(prefix[0].strip()) or bool(isolation) or " : " in text
            # A later line of the same boot may take protection away, but seldom adds any.
            if name not in details or "ulnerable" in words:
                details[name] = (words, line.number)
    findings = [in_kernel_words(name, *detail) for name, detail in details.items()]
    return Listing(findings if is_logged else [], warnings=(_SUMMARY,))
