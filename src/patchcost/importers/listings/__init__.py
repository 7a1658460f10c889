"""Reads the mitigation status from a listing that someone sent, with one module for each tool."""

import os
import re
from collections.abc import Iterator

from patchcost.importers.document import Document
from patchcost.importers.listings import checker, dmesg, inxi, lscpu, security_notes, sysfs, windows
from patchcost.importers.listings.finding import NAMES, SEVERAL_MACHINES, Listing
from patchcost.importers.text.decoding import Line
from patchcost.model.status import Status, Vulnerability

# The first reader that finds anything wins. The checker quotes sysfs, so it comes before sysfs.
_READERS = (
    checker.read,
    windows.read,
    security_notes.read,
    inxi.read,
    dmesg.read,
    sysfs.read,
    lscpu.read,
)
_MOST_WARNINGS = 5
_EMPHASIS = re.compile(r"\*\*|`|(?<![^\s:=])(\*|__?)([A-Za-z][A-Za-z ]*)\1(?!\S)")
_OPEN_STATE = re.compile(r"Mitigation|Vulnerable|KVM:|Unknown|Not$|[^\s:]:$")
# The rest of a wrapped state holds only the kernel's words. lscpu indents its own wrapping further.
_REST_OF_STATE = re.compile(
    r"\s{0,7}(?:(?:SMT|VMX|KVM|BHI|BHI_DIS_S|IBPB|IBRS_FW|STIBP|RSB|PBRSB-eIBRS|SW|vulnerable"
    r"|Vulnerable|disabled|conditional|always-on|forced|filling|cache|flushes|sequence|loop|Not|affected|Host"
    r"|state|unknown|no|microcode|buffers|attempted|via|prctl|and|seccomp|__user|pointer|barriers"
    r"|sanitization|swapgs|Bypass|Retpoline|enabled|with|protection|mitigated|userspace"
    r"|boundary|module|loaded|Store|CPU|Register|File|Automatic|IBRS|RET|Inversion|Retpolines"
    r"|retpoline|generic|eBPF|unprivileged|LFENCE|thunks?|return|on|VMEXIT|only)"
    r"(?:[:;,]? |[:;,]?$)){1,30}"
)


def read_status(path: str | os.PathLike[str]) -> Status:
    """Reads the status that a file gives. The path `-` is standard input."""
    return read(Document.open(path))


def read(document: Document) -> Status:
    document = _tidied(document)
    for reader in _READERS:
        listing = reader(document)
        if listing.findings:
            flaws = _distinct(document, listing)
            # The checker's and Windows' reports speak of the flaws in many lines.
            is_wordy = reader in (checker.read, windows.read)
            unread = {} if is_wordy else dict(_unread(document, flaws))
            flaws += tuple({flaw.name: flaw for flaw in unread.values()}.values())
            lines = sorted({*unread, *listing.unread})[:_MOST_WARNINGS]
            warnings = [f"Line {line} looks like a status, but was not read." for line in lines]
            return Status(flaws, listing.environment, (*listing.warnings, *warnings))
    raise document.error(
        "It names no vulnerability with its state. Ask for the output of "
        "`grep . /sys/devices/system/cpu/vulnerabilities/*`, or of lscpu, inxi, dmesg, "
        "spectre-meltdown-checker or Get-SpeculationControlSettings."
    )


def _tidied(document: Document) -> Document:
    """The document without Markdown's emphasis, and with each state that mail wrapped joined."""
    after_prompts = {command.number + 1 for command in document.commands}
    lines: list[Line] = []
    for number, text in document.lines:
        text = _EMPHASIS.sub(lambda match: match[2] or "", text)
        is_open = lines and _OPEN_STATE.search(lines[-1].text) and number not in after_prompts
        if is_open and _REST_OF_STATE.fullmatch(text):
            lines[-1] = Line(lines[-1].number, f"{lines[-1].text} {text.strip()}")
        else:
            lines.append(Line(number, text))
    return document.part(lines)


def _unread(
    document: Document, flaws: tuple[Vulnerability, ...]
) -> Iterator[tuple[int, Vulnerability]]:
    """A line that gives a flaw some state, and is part of no finding, makes that flaw unknown."""
    read_words = re.sub(r"\s", "", " ".join(flaw.detail for flaw in flaws)).lower()
    read_names = {flaw.name for flaw in flaws}
    for line in document.lines:
        text = re.sub(r"[_-]", " ", line.text.lower()[:1000])
        named = {name for words, name in NAMES.items() if re.search(rf"\b{words}\b", text)}
        word = re.search(r"(?<!not )\bvulnerable\b", text)
        label, _, state = text.partition(":")
        is_entry = label.rpartition("/")[2].strip(" *") in NAMES and state.strip()
        is_rest = re.sub(r'^\s*"\w+":|\s|"\W*$|"', "", line.text).lower() in read_words
        is_read = (
            is_rest or named & read_names or any(n.replace("_", " ") in text for n in read_names)
        )
        if not is_read and (is_entry or (word and (named or ":" in text[: word.start()]))):
            name = min(named, default=f"line {line.number}")
            yield line.number, Vulnerability(name, "unknown", line.text.strip()[:200])


def _distinct(document: Document, listing: Listing) -> tuple[Vulnerability, ...]:
    by_name: dict[str, Vulnerability] = {}
    for vulnerability, line in listing.findings:
        if by_name.setdefault(vulnerability.name, vulnerability) != vulnerability:
            message = f"{vulnerability.name} is listed again, in other words, {SEVERAL_MACHINES}"
            raise document.error(message, line)
    return tuple(by_name[name] for name in sorted(by_name))
