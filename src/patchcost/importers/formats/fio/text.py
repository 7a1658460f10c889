"""Reads fio's normal output, of versions 2 and 3."""

import re
from collections import Counter
from collections.abc import Iterator

from patchcost.importers.formats import rows
from patchcost.importers.formats.fio.jobs import Job, Report, Setup
from patchcost.importers.formats.load import pacing
from patchcost.importers.formats.rows import Figure
from patchcost.importers.result import unsure
from patchcost.importers.scanner import PRINTED, Part, printed
from patchcost.model import units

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
_IOPS = re.compile(rf"\biops= *({PRINTED})([km]?)", re.IGNORECASE)
_BANDWIDTH = re.compile(rf"\bbw= *({PRINTED}) ?([kmgt]?)(i?)(?:B|(bit))/s", re.IGNORECASE)
_MEAN = re.compile(rf"\b(c?)lat \(([num])sec\):\s+min=[^=]+=[^=]+avg=\s*({PRINTED}),")
_TAIL = re.compile(
    r"\b(c?)lat percentiles \(([num])sec\):[^a-gi-su-z]{0,2000}?99[.,]0+th=\[ *(\d+)]"
)
_RANGE = re.compile(rf"({PRINTED})([KMG]?)(i?B?)-({PRINTED})([KMG]?)", re.IGNORECASE)
_MOST_UNEVEN_SHARE = 0.05
_MOST_REQUESTS_BETWEEN_SLEEPS = 100
_TIME_UNITS = {"n": "ns", "u": "µs", "m": "ms"}


def reports(whole: Part) -> Iterator[Report]:
    report, ended, pids = Report(), False, set[str]()
    setups: dict[int, dict[str, Setup | None]] = {}
    for part, body in whole.sections(_PART):
        whole.take(part)
        if part["end"]:
            ended = True
            continue
        pid = body.word(r"pid=(\d+)") if part["job"] else ""
        if report.jobs and (ended or not part["job"]):
            # --status-interval prints a process's totals so far again and again.
            if not (pid and pid in pids):
                yield _closed(report, ended, setups)
            report, pids = Report(version=report.version), set()
            setups = setups if part["job"] else {}
        ended = False
        if part["declared"]:
            group, setup = setups.setdefault(int(part["g"]), {}), _setup(part)
            agrees = group.get(part["declared"], setup) == setup
            group[part["declared"]] = setup if agrees else None
        elif part["job"]:
            report.jobs.append(_job(part, body, setups.get(int(part["group"]), {})))
            pids.add(pid)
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
        rows.size(printed(low), prefix, 1000 if suffix == "B" and prefix != "K" else 1024)
        if (low, prefix) == (high, high_prefix)
        else None
        for low, prefix, suffix, high, high_prefix in _RANGE.findall(declared["bs"])
    ]
    setup = Setup(declared["rw"], tuple(blocks), int(declared["depth"]), declared["engine"])
    return setup.by_order() if "bs_is_seq_rand" in declared["bs"] else setup


def _job(head: re.Match[str], body: Part, setups: dict[str, Setup | None]) -> Job:
    name, group, threads = head["job"], int(head["group"]), int(head["threads"])
    job = Job(name=name, group=group, setup=setups.get(name) or Setup(), threads=threads)
    if name in setups and not setups[name]:
        raise body.error(
            f"Jobs with different settings are all named {name}. Give each a name of its own, or "
            "use --output-format=json."
        )
    if int(head["error"]):
        reason = body.word(r", error=([^)\n]{1,80})")
        job.fault = f"it failed with error {head['error']}" + (f" ({reason})" if reason else "")
    elif not body.search(r"\bcpu\s*:\s*usr="):
        job.fault = f"its report, from line {body.line}, is cut off"
    else:
        for direction, piece in body.sections(_DIRECTION):
            if not (figures := _figures(piece._replace(start=direction.end()).text)):
                raise piece.error(
                    f"The {direction[1]} line of {name} lacks its IOPS or its bandwidth."
                )
            job.figures[direction[1]] = figures
        job.is_held = _seems_held(job, body)
        if errors := body.integer(r"\berrors\s*: total=(\d{1,18})"):
            issued = re.findall(r"\d+", body.word(r"issued[^:]{0,9}: total=((?:\d{1,18},?){1,4})"))
            job.errors, job.requests = errors, sum(map(int, issued)) - errors
    return job


def _seems_held(job: Job, body: Part) -> bool:
    """The text does not name a limit, but a job that has one sleeps between its requests."""
    cpu = body.search(rf"usr=({PRINTED})%,\s+sys=({PRINTED})%,\s+ctx=(\d{{1,18}})")
    if not cpu or not job.figures or any("latency" not in part for part in job.figures.values()):
        return False
    # A job that waits for a busy processor looks idle too, but it works through whole time slices.
    seconds = body.value(r"(?:/|runt= *)(\d{1,12})msec") / 1000
    requests = seconds * sum(part["iops"].value for part in job.figures.values())
    if not 0 < requests < _MOST_REQUESTS_BETWEEN_SLEEPS * int(cpu[3]):
        return False
    # The time of a sync is in no request's latency, and its pauses make the rate uneven.
    samples = body.search(rf"iops\s+: min=.{{0,60}}avg=\s*({PRINTED}), stdev=\s*({PRINTED})")
    is_even = samples and printed(samples[2]) < _MOST_UNEVEN_SHARE * printed(samples[1])
    if job.figures.keys() != {"read"} and (body.search(r"sync \(") or not is_even):
        return False
    # By Little's law, this many requests were under way.
    under_way = sum(
        part["iops"].value * part["latency"].value * (units.factor(part["latency"].unit, "s") or 0)
        for part in job.figures.values()
    )
    busy = under_way / (job.threads or 1) + (printed(cpu[1]) + printed(cpu[2])) / 100
    return busy < pacing.MOST_BUSY_SHARE_IF_HELD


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
        "iops": Figure(printed(iops[1]) * 1000 ** " km".index(iops[2].lower() or " "), "IOPS"),
        "bandwidth": Figure(printed(bandwidth[1]) / (8 if bandwidth[4] else 1), unit),
    }
    for suffix, pattern in (("", _MEAN), ("-p99", _TAIL)):
        for completion, scale, value in pattern.findall(piece):
            metric = "completion-latency" if completion else "latency"
            # The latencies of each priority follow, and some releases label them alike.
            figures.setdefault(metric + suffix, Figure(printed(value), _TIME_UNITS[scale]))
    return figures
