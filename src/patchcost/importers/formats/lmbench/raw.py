"""Reads the lines of lat_syscall, lat_proc, lat_ctx and the like, alone or in a results file."""

import re
from collections.abc import Iterable, Iterator

from patchcost.importers.document import Document
from patchcost.importers.formats import grouping
from patchcost.importers.formats.lmbench.summary import row
from patchcost.importers.result import Result, unsure
from patchcost.model.facts import HOST, KERNEL
from patchcost.model.run import Measurement

# Each label of a line maps to the summary's name for that test.
_NAMES = {
    "Simple syscall": "null call",
    "Simple read": "null read",
    "Simple write": "null write",
    "Simple stat": "stat",
    "Simple fstat": "fstat",
    "Simple open/close": "open/close",
    "Select on 100 fd's": "select 100 files",
    "Select on 100 tcp fd's": "select 100 sockets",
    "Signal handler installation": "signal install",
    "Signal handler overhead": "signal handle",
    "Protection fault": "protection fault",
    "Pagefaults on": "page fault",
    "Process fork+exit": "fork",
    "Process fork+execve": "exec",
    "Process fork+/bin/sh -c": "shell",
    "Pipe latency": "pipe",
    "Pipe bandwidth": "pipe",
    "AF_UNIX sock stream latency": "unix socket",
    "AF_UNIX sock stream bandwidth": "unix socket",
    "UDP latency using localhost": "udp",
    "TCP latency using localhost": "tcp",
    "RPC/udp latency using localhost": "rpc/udp",
    "RPC/tcp latency using localhost": "rpc/tcp",
    "TCP/IP connection cost to localhost": "tcp connect",
}
_UNITS = {"microseconds": "µs", "nanoseconds": "ns", "MB/sec": "MB/s"}
_LINE = re.compile(r"(\S[^:]{0,200}): (-?[\d.,]{1,20}|-?nan|inf) (microseconds|nanoseconds|MB/sec)")
RESULT_LINE = re.compile(
    r":(?: \S*)? (?:microseconds|nanoseconds)|^(?:Pipe|AF_UNIX).* bandwidth:|^\W*size=.* ovr="
)
_SIZE = re.compile(r'"size=(\d{1,6})k ovr=')
_SWITCH = re.compile(r"(\d{1,4}) (\S{1,20})")
_UNAME = re.compile(r"^\[lmbench\S* results for \S+ (\S+) (\S+)", re.MULTILINE)


def recognises(document: Document) -> bool:
    text = document.text
    if " microseconds" in text or " MB/sec" in text:
        matches = filter(None, (_LINE.fullmatch(line.text.strip()) for line in document.lines))
        if any(match[1].startswith(tuple(_NAMES)) for match in matches):
            return True
    return " ovr=" in text and bool(_SIZE.search(text))


def read(document: Document) -> Iterable[Result]:
    systems = set(_UNAME.findall(document.text))
    if len(systems) > 1:
        raise document.error("It holds the results of several systems. Give each its own file.")
    environment = dict(zip((HOST, KERNEL), systems.pop(), strict=True)) if systems else {}
    # A whole results file opens and closes with lines in brackets.
    cut = "[lmbench" in document.text and not document.text.rstrip().endswith("]")
    doubts = [unsure("The results file lacks its closing date: it is cut off.")] if cut else []
    return grouping.as_runs([*_rows(document), *doubts], environment)


def _rows(document: Document) -> Iterator[Measurement]:
    size = ""
    for line in document.lines:
        text = line.text.strip()
        if match := _SIZE.match(text):
            size = match[1]
            document.lines_read.add(line.number)
        elif size and (match := _SWITCH.fullmatch(text)):
            yield row(f"context switch {match[1]}p/{size}K", document.number(match[2], line), "µs")
        elif size and text.isdecimal():
            raise document.error("This count of processes has no time beside it.", line)
        elif text:
            size = ""
            if match := _LINE.fullmatch(text):
                label = re.sub(r"(?<=^Pagefaults on) .*", "", match[1])
                value = document.number(match[2], line)
                yield row(_NAMES.get(label, label), value, _UNITS[match[3]])
