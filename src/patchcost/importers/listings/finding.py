"""Defines what the reader of a listing hands back."""

from typing import NamedTuple

from msgspec import Struct, field

from patchcost.mitigations.table import KNOWN, classify_linux
from patchcost.model.status import Vulnerability

SEVERAL_MACHINES = "so the file holds several machines or boots. Give each a file of its own."

# What the kernel's log, and people, call each flaw.
NAMES = {
    **{name.replace("_", " "): name for name in KNOWN},
    **{known.title.lower(): name for name, known in KNOWN.items()},
    "speculative store bypass": "spec_store_bypass",
    "speculative return stack overflow": "spec_rstack_overflow",
    "register file data sampling": "reg_file_data_sampling",
    "transient scheduler attacks": "tsa",
    "gds": "gather_data_sampling",
    "srso": "spec_rstack_overflow",
}


class Finding(NamedTuple):
    vulnerability: Vulnerability
    line: int | None


class Listing(Struct, frozen=True):
    """A listing has no findings if the document is not of the reader's kind."""

    findings: list[Finding]
    environment: dict[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    # The lines that hold one of its settings, with a value that could not be read.
    unread: tuple[int, ...] = ()


def in_kernel_words(name: str, detail: str, line: int | None) -> Finding:
    detail = " ".join(detail.split())
    return Finding(Vulnerability(name, classify_linux(detail), detail), line)


def is_kernel_wording(detail: str) -> bool:
    return classify_linux(detail) != "unknown" or detail.lower().startswith("unknown")
