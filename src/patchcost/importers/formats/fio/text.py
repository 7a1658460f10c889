"""Reads fio's normal output, of versions 2 and 3."""

import re
from collections import Counter
from collections.abc import Iterator

from patchcost.importers.document import Document
from patchcost.importers.formats import disks
from patchcost.importers.formats.disks import Figure
from patchcost.importers.formats.fio.jobs import Job, Report, Setup
from patchcost.importers.formats.load import pacing
from patchcost.importers.result import unsure
from patchcost.model import units

_NUMBER = r"\d{1,20}(?:[.,]\d{1,20})?"
# A mailer may have wrapped a line at any space.
_PART = re.compile(
    r"^[ \t]*(?:"
    r"(?P<declared>\S.{0,200}?): \(g=(?P<g>\d{1,9})\):\s+rw=(?P<rw>\w+)[^,\n]{0,20},\s+"
    r"bs=(?P<bs>[^=]{1,200}),\s+ioengine=(?P<engine>\S{1,200}),\s+iodepth=(?P<depth>\d{1,9})"
    r"|(?P<job>\S.{0,200}?): \(groupid=(?P<group>\d{1,9}),\s+jobs=(?P<threads>\d{1,9})\):\s+"
    r"err=\s*(?P<error>-?\d{1,9})"
    r"|fio[- ](?P<version>\d\S{0,40})$|(?P<bare>[12]\.\d[\d.]{0,9})(?=\n\s{0,9}Starting )"
    r"|(?P<end>Run status group))",
    re.MULTILINE,
)
_DIRECTION = re.compile(r"^[ \t]*(read|write|trim|mixed) ?: +(?=io=|IOPS=)", re.MULTILINE)
_IOPS = re.compile(rf"\biops= *({_NUMBER})([km]?)", re.IGNORECASE)
_BANDWIDTH = re.compile(rf"\bbw= *({_NUMBER}) ?([kmgt]?)(i?)(?:B|(bit))/s", re.IGNORECASE)
_MEAN = re.compile(rf"\b(c?)lat \(([num])sec\):\s+min=[^=]+=[^=]+avg=\s*({_NUMBER}),")
_TAIL = re.compile(
    r"\b(c?)lat percentiles \(([num])sec\):[^a-gi-su-z]{0,2000}?99[.,]0+th=\[ *(\d+)]"
)
_RANGE = re.compile(rf"({_NUMBER})([KMG]?)(i?B?)-({_NUMBER})([KMG]?)", re.IGNORECASE)
_MOST_UNEVEN_SHARE = 0.05
_TIME_UNITS = {"n": "ns", "u": "µs", "m": "ms"}


def recognises(document: Document) -> bool:
    return ": (groupid=" in document.text or ": (g=0): rw=" in document.text


def reports(document: Document) -> Iterator[Report]:
    text = document.text
    parts = list(_PART.finditer(text))
    report, ended, pids = Report(), False, set[str]()
    setups: dict[int, dict[str, Setup | None]] = {}
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        if part["end"]:
            ended = True
            continue
        end = following.start() if following else len(text)
        pid = re.search(r"pid=(\d+)", text[part.end() : end]) if part["job"] else None
        if report.jobs and (ended or not part["job"]):
            # --status-interval prints a process's totals so far again and again.
            if not (pid and pid[1] in pids):
                yield _closed(report, ended, setups)
            report, pids = Report(version=report.version), set()
            setups = setups if part["job"] else {}
        ended = False
        if part["declared"]:
            group, setup = setups.setdefault(int(part["g"]), {}), _setup(part)
            agrees = group.get(part["declared"], setup) == setup
            group[part["declared"]] = setup if agrees else None
        elif part["job"]:
            report.jobs.append(_job(document, part, end, setups.get(int(part["group"]), {})))
            pids |= {pid[1]} if pid else set()
        else:
            report.version = part["version"] or part["bare"]
    yield _closed(report, ended, setups)


def _closed(report: Report, ended: bool, setups: dict[int, dict[str, Setup | None]]) -> Report:
    # group_reporting puts a whole group under its first job's name, whatever the others did.
    entries = Counter(job.group for job in report.jobs)
    mixed_groups = {group for group, declared in setups.items() if len(set(declared.values())) > 1}
    for job in report.jobs:
        if job.group in mixed_groups and entries[job.group] == 1 and job.threads != 1:
            job.setup = Setup()
    if not (ended and report.jobs):
        report.doubts.append(
            unsure("fio's output ends before its Run status lines: it is cut off.")
        )
    return report


def _setup(declared: re.Match[str]) -> Setup:
    """fio 2 wrote 4K for 4096. fio 3 writes 4KiB, and kB only where it means 1000."""
    blocks = [
        disks.size(_float(low), prefix, 1000 if suffix == "B" and prefix != "K" else 1024)
        if (low, prefix) == (high, high_prefix)
        else None
        for low, prefix, suffix, high, high_prefix in _RANGE.findall(declared["bs"])
    ]
    setup = Setup(declared["rw"], tuple(blocks), int(declared["depth"]), declared["engine"])
    return setup.by_order() if "bs_is_seq_rand" in declared["bs"] else setup


def _job(document: Document, head: re.Match[str], end: int, setups: dict[str, Setup | None]) -> Job:
    name, body = head["job"], document.text[head.end() : end]
    job = Job(
        name=name,
        group=int(head["group"]),
        setup=setups.get(name) or Setup(),
        threads=int(head["threads"]),
    )
    if name in setups and not setups[name]:
        raise document.error(
            f"Jobs with different settings are all named {name}. Give each a name of its own, or "
            "use --output-format=json.",
            document.line_at(head.start()),
        )
    if int(head["error"]):
        reason = re.search(r", error=([^)\n]{1,80})", body)
        job.fault = f"it failed with error {head['error']}" + (f" ({reason[1]})" if reason else "")
    elif not re.search(r"\bcpu\s*:\s*usr=", body):
        job.fault = f"its report, from line {document.line_at(head.start())}, is cut off"
    else:
        pieces = _DIRECTION.split(body)
        for direction, piece in zip(pieces[1::2], pieces[2::2], strict=True):
            if not (figures := _figures(piece)):
                raise document.error(
                    f"The {direction} line of {name} lacks its IOPS or its bandwidth.",
                    document.line_at(head.start()),
                )
            job.figures[direction] = figures
        job.is_held = _seems_held(job, body)
        if errors := re.search(r"\berrors\s*: total=(\d{1,18})", body):
            issued = re.search(r"issued[^:]{0,9}: total=((?:\d{1,18},?){1,4})", body)
            job.errors = int(errors[1])
            job.requests = (
                sum(map(int, re.findall(r"\d+", issued[1] if issued else ""))) - job.errors
            )
    return job


def _seems_held(job: Job, body: str) -> bool:
    """The text does not name a limit, but a job that has one is idle for most of its time."""
    cpu = re.search(rf"usr=({_NUMBER})%,\s+sys=({_NUMBER})%", body)
    if not cpu or not job.figures or any("latency" not in part for part in job.figures.values()):
        return False
    # The time of a sync is in no request's latency, and its pauses make the rate uneven.
    if job.figures.keys() != {"read"} and ("sync (" in body or not _is_even(body)):
        return False
    # By Little's law, this many requests were under way.
    under_way = sum(
        part["iops"].value * part["latency"].value * (units.factor(part["latency"].unit, "s") or 0)
        for part in job.figures.values()
    )
    busy = under_way / (job.threads or 1) + (_float(cpu[1]) + _float(cpu[2])) / 100
    return busy < pacing.MOST_BUSY_SHARE_IF_HELD


def _is_even(body: str) -> bool:
    samples = re.search(
        rf"iops\s+: min=[^\n]{{0,60}}avg=\s*({_NUMBER}), stdev=\s*({_NUMBER})", body
    )
    return bool(samples and _float(samples[2]) < _MOST_UNEVEN_SHARE * _float(samples[1]))


def _figures(piece: str) -> dict[str, Figure]:
    iops, bandwidth = (pattern.search(piece[:200]) for pattern in (_IOPS, _BANDWIDTH))
    if not (iops and bandwidth):
        return {}
    # fio 2 wrote KB for 1024 bytes. In fio 3, whose line starts with IOPS, kB is 1000.
    prefix = bandwidth[2].upper()
    if not prefix or bandwidth[3] or piece.startswith("io="):
        unit = f"{prefix}iB/s" if prefix else "B/s"
    else:
        unit = f"{prefix.replace('K', 'k')}B/s"
    figures = {
        "iops": Figure(_float(iops[1]) * 1000 ** " km".index(iops[2].lower() or " "), "IOPS"),
        "bandwidth": Figure(_float(bandwidth[1]) / (8 if bandwidth[4] else 1), unit),
    }
    for suffix, pattern in (("", _MEAN), ("-p99", _TAIL)):
        for completion, scale, value in pattern.findall(piece):
            metric = "completion-latency" if completion else "latency"
            # The latencies of each priority follow, and some releases label them alike.
            figures.setdefault(metric + suffix, Figure(_float(value), _TIME_UNITS[scale]))
    return figures


def _float(text: str) -> float:
    """fio never groups digits."""
    return float(text.replace(",", "."))
