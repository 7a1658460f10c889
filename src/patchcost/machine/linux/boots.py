"""The earlier boots of a machine, from systemd's journal and from wtmp."""

import os
import re
import subprocess
import threading
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from patchcost.machine import linux
from patchcost.mitigations import switches
from patchcost.model import facts

_LIMIT_SECONDS = 15
# The mitigations and the microcode come within this many lines. A firewall can log millions more.
_MOST_LOG_LINES = 6000
_WTMP_FILES = (
    "var/log/wtmp",
    "var/log/wtmp[.-]*[0-9]",
    "var/log/wtmp.db",
    "var/lib/wtmpdb/wtmp.db",
)
_STAMPED = re.compile(r"^(\d+\.\d+) (?:\S+ )?kernel: (.*)", re.MULTILINE)
_VERSION = re.compile(r"^Linux version (\S+) .*?(#\d.*)", re.MULTILINE)
_PARAMETERS = re.compile(r"^Kernel command line: (.*)", re.MULTILINE)
# Kernels word it in these ways. The last such line has the revision that stayed.
_MICROCODE = re.compile(
    r"^microcode: .*(?:revision[:=]? ?|patch_level=|-> )(0x[0-9a-f]+)", re.MULTILINE
)
_REBOOT = re.compile(
    r"^reboot +system boot +(\S+) +\w{3} (\w{3} +\d+ [\d:]{8} \d{4})", re.MULTILINE
)


class Boot(NamedTuple):
    time: datetime
    facts: dict[str, str]
    log: str = ""  # the kernel's first messages


def in_journal(root: Path) -> Iterator[Boot]:
    """The boots from the present one backwards, as long as the journal has each one's beginning."""
    journal = ["journalctl", f"--directory={root / 'var/log/journal'}", "--no-pager", "--quiet"]
    listed = re.findall(r"\b[0-9a-f]{32}\b", printed([*journal, "--list-boots"]))
    present = linux.read(root / "proc/sys/kernel/random/boot_id").replace("-", "")
    if present not in listed:
        return
    for boot_id in reversed(listed[: listed.index(present) + 1]):
        messages = [*journal, "--output=short-unix", "_TRANSPORT=kernel", f"_BOOT_ID={boot_id}"]
        stamped = _STAMPED.findall(printed(messages, _MOST_LOG_LINES))
        log = "\n".join(message for _, message in stamped)
        if not _VERSION.search(log):
            return
        if facts.SWEEP_MARK not in log:
            yield Boot(datetime.fromtimestamp(float(stamped[0][0]), UTC), _logged_facts(log), log)


def _logged_facts(log: str) -> dict[str, str]:
    known: dict[str, str] = {}
    if version := _VERSION.search(log):
        known |= {facts.KERNEL: version[1], "kernel_build": version[2].strip()}
    if revisions := _MICROCODE.findall(log):
        known[facts.MICROCODE] = hex(int(revisions[-1], 16))
    if parameters := _PARAMETERS.search(log):
        chosen = filter(switches.is_switch, parameters[1].split())
        known[facts.BOOT_PARAMETERS] = " ".join(chosen) or "no switches"
    return known


def in_wtmp(root: Path) -> list[Boot]:
    """The boots from the present one backwards. Each record of a boot names its kernel."""
    kernels = {}
    for file in (file for pattern in _WTMP_FILES for file in root.glob(pattern)):
        for release, moment in _REBOOT.findall(printed(["last", "-Fw", "-f", str(file), "reboot"])):
            kernels[datetime.strptime(f"{moment}Z", "%b %d %H:%M:%S %Y%z")] = release
    boots = [Boot(time, {facts.KERNEL: kernels[time]}) for time in sorted(kernels, reverse=True)]
    # The file of a container's image is of another machine.
    running = linux.read(root / "proc/sys/kernel/osrelease")
    return boots if boots and boots[0].facts[facts.KERNEL] == running else []


def present_boot_time(root: Path) -> datetime | None:
    stamp = linux.fields(linux.read(root / "proc/stat"), " ").get("btime", "")
    return datetime.fromtimestamp(int(stamp), UTC) if stamp.isdecimal() else None


def printed(argv: Sequence[str], most_lines: int = 100_000) -> str:
    """What a program prints, in English and UTC. It is empty if the program is missing."""
    try:
        program = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"LC_ALL": "C", "TZ": "UTC", "SYSTEMD_COLORS": "0"},
            encoding="utf-8",
            errors="replace",
        )
    except OSError:
        return ""
    with program:
        timer = threading.Timer(_LIMIT_SECONDS, program.kill)
        timer.start()
        try:
            return "".join(islice(program.stdout or (), most_lines))
        finally:
            timer.cancel()
            program.kill()
