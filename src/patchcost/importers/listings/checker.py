"""Reads spectre-meltdown-checker: its report, and its --batch text and --batch json."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec import Struct

from patchcost.importers.document import Document
from patchcost.importers.listings.finding import SEVERAL_MACHINES, Finding, Listing
from patchcost.mitigations.table import classify
from patchcost.model.facts import CPU, KERNEL
from patchcost.model.status import State, Vulnerability

_NAMES = {
    "2017-5753": "spectre_v1",
    "2017-5715": "spectre_v2",
    "2017-5754": "meltdown",
    "2018-3639": "spec_store_bypass",
    **dict.fromkeys(("2018-3615", "2018-3620", "2018-3646"), "l1tf"),
    **dict.fromkeys(("2018-12126", "2018-12127", "2018-12130", "2019-11091"), "mds"),
    "2019-11135": "tsx_async_abort",
    "2018-12207": "itlb_multihit",
    "2020-0543": "srbds",
    **dict.fromkeys(("2022-21123", "2022-21125", "2022-21166"), "mmio_stale_data"),
    **dict.fromkeys(("2022-29900", "2022-29901"), "retbleed"),
    "2022-40982": "gather_data_sampling",
    "2023-20569": "spec_rstack_overflow",
    "2023-28746": "reg_file_data_sampling",
    "2024-28956": "indirect_target_selection",
    **dict.fromkeys(("2024-36350", "2024-36357"), "tsa"),
    "2025-40300": "vmscape",
}
_HEADING = re.compile(r"CVE-(\d{4}-\d{4,6})[/\d]{0,30} (?:\[|aka)")
_STATUS = re.compile(r"(?:> ?)?STATUS: +(NOT VULNERABLE|VULNERABLE|UNKNOWN)\b *(?:\((.*))?")
_BATCH = re.compile(r"CVE-(\d{4}-\d{4,6}): (OK|VULN|UNK) \((.*)")
_SUMMARY = re.compile(r"CVE-(\d{4}-\d{4,6}):(OK|KO|\?\?)")
_KERNEL = re.compile(r"according to the /sys interface: +\w+ +\((.*)\)")
_SPARED = re.compile(r"as not (?:affected|vulnerable)|^not affected|not running a hyper", re.I)
_VERDICTS = {"NOT VULNERABLE": False, "OK": False, "VULNERABLE": True, "VULN": True}
_FACTS = {KERNEL: r"(?:Kernel is|running kernel) +\S+ (\d\S+)", CPU: r"CPU is +(.+)"}


class _Entry(Struct, rename="upper"):
    cve: str
    vulnerable: bool | None
    infos: str = ""


class _Verdict(NamedTuple):
    cve: str
    vulnerable: bool | None
    reason: str
    kernel: str = ""  # These are sysfs's words, where the checker quotes them.
    line: int | None = None


def read(document: Document) -> Listing:
    if "CVE-" not in document.text:
        return Listing([])
    verdicts: dict[str, _Verdict] = {}
    for verdict in _verdicts(document):
        if verdicts.setdefault(verdict.cve, verdict)[:4] != verdict[:4]:
            message = f"CVE-{verdict.cve} is listed again, in other words, {SEVERAL_MACHINES}"
            raise document.error(message, verdict.line)
    by_name: dict[str, list[_Verdict]] = {}
    for verdict in verdicts.values():
        by_name.setdefault(_NAMES.get(verdict.cve, ""), []).append(verdict)
    others = [f"CVE-{verdict.cve}" for verdict in by_name.pop("", []) if verdict.vulnerable]
    warning = f"The checker also reports {', '.join(others)}, which Linux's own list lacks."
    facts = {fact: re.search(pattern, document.text) for fact, pattern in _FACTS.items()}
    return Listing(
        [Finding(_joined(name, group), group[0].line) for name, group in by_name.items()],
        {fact: match[1] for fact, match in facts.items() if match},
        (warning,) if others else (),
    )


def _verdicts(document: Document) -> Iterator[_Verdict]:
    if '"VULNERABLE"' in document.text:
        for entry in chain(*document.records(list[_Entry])):
            yield _Verdict(entry.cve.removeprefix("CVE-"), entry.vulnerable, entry.infos)
        return
    cve = kernel = ""
    for line in document.lines:
        text = line.text.strip().lstrip("#").strip()
        if match := _BATCH.match(text):
            reason = match[3].removesuffix(")")
            yield _Verdict(match[1], _VERDICTS.get(match[2]), reason, line=line.number)
        elif match := _HEADING.match(text):
            if cve:
                yield _Verdict(cve, None, "the report gives no status")
            cve, kernel = match[1], ""
        elif match := _KERNEL.search(text):
            kernel = match[1]
        elif cve and (match := _STATUS.match(text)):
            reason = (match[2] or match[1].lower()).removesuffix(")")
            yield _Verdict(cve, _VERDICTS.get(match[1]), reason, kernel, line.number)
            cve = ""
    if "STATUS:" not in document.text:  # The summary is all that some people paste.
        for number, word in _SUMMARY.findall(document.text):
            reason = "the checker's summary says " + word
            yield _Verdict(number, {"OK": False, "KO": True}.get(word), reason)
    if cve and "STATUS:" in document.text:
        yield _Verdict(cve, None, "the report is cut off")


def _judged(verdict: _Verdict) -> tuple[State, str]:
    words = verdict.kernel if classify(verdict.kernel) != "unknown" else verdict.reason
    state = classify(words)
    if verdict.vulnerable is None:
        return "unknown", verdict.reason
    if not verdict.vulnerable:
        if state != "unknown":
            return state, words
        return "not_affected" if _SPARED.search(words) else "mitigated", words
    # The checker asks for more than the kernel does, but the kernel's part still costs time.
    if state in ("mitigated", "partial"):
        return "partial", words if words == verdict.reason else f"{words} (but: {verdict.reason})"
    return "vulnerable", words if state == "vulnerable" else verdict.reason


def _joined(name: str, verdicts: Sequence[_Verdict]) -> Vulnerability:
    """Linux has one name for what may be several CVEs."""
    judged = [_judged(verdict) for verdict in verdicts]
    judged = [(state, words) for state, words in judged if state != "not_affected"] or judged[:1]
    states = {state for state, _ in judged}
    state: State = "unknown" if states == {"mitigated", "unknown"} else "partial"
    if len(states) == 1 or states == {"vulnerable", "unknown"}:
        state = max(states)
    return Vulnerability(name, state, "; ".join(dict.fromkeys(words for _, words in judged)))
