"""Takes profiles of the subject, to see where its CPU time goes."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from patchcost.causes.subject import Subject
from patchcost.core import process, protocol
from patchcost.machine import host
from patchcost.measure.profiling import records
from patchcost.measure.profiling.rounds import SYMBOLS
from patchcost.measure.samplers import command, native
from patchcost.model.comparison import COMMAND
from patchcost.model.cpu_time import CpuTime, KernelPart, is_kernel
from patchcost.model.variant import Variant
from patchcost.workloads.service import Service
from patchcost.workloads.workload import CommandWorkload, NativeWorkload

_SLICES_IN_A_ROUND = 100


class Profile(NamedTuple):
    cpu_times: tuple[CpuTime, ...]  # A server's record comes before its client's.
    # The samples of each kernel function, with all others under "". It is empty without root.
    samples: Counter[str]


def of_program(subject: Subject, seconds: float) -> Profile:
    deadline = time.monotonic() + seconds
    rounds = []
    while True:
        began = time.monotonic()
        subject.prepare("profiling")
        subject.run(_options(subject))
        rounds += _taken(subject)
        if 2 * time.monotonic() - began > deadline:
            return _profile(subject, rounds, "the command")


def of_suite(subject: Subject, suite: Sequence[NativeWorkload], seconds: float) -> Profile:
    """Samples every test of the suite for the same time."""
    round_ns = max(native.ROUND_NS, round(seconds * 1e9 / len(suite)))
    rounds = []
    for workload in suite:
        subject.progress.advance("profiling", subject.seconds_left)
        options = native.core_options(workload, host.usable_cpus(), 0) | {
            "round_ns": round_ns,
            "slice_ns": max(native.SLICE_NS, round_ns // _SLICES_IN_A_ROUND),
            "folder": subject.scratch,
        }
        argv = [str(process.executable()), *protocol.arguments("time", options)]
        variant = Variant(name="sampled", core_options=_options(subject))
        command.execute(argv, subject.scratch, subject.plan.timeout_seconds, variant, role="test")
        rounds += _taken(subject)
    return _profile(subject, rounds, subject.name)


def sees_the_kernel(record: CpuTime) -> bool:
    return record.source in ("cycles", "timer") and KernelPart.WHOLE not in record.parts


def _options(subject: Subject) -> dict[str, str]:
    options = {"profile": subject.empty_file("profile"), "symbols": subject.scratch / SYMBOLS}
    server = {}
    if subject.unit is not None:
        server = Service("unit", subject.unit).core_options
    elif subject.pid is not None:
        server = Service("pid", str(subject.pid)).core_options
    # A server under its real load gets few samples, so that its users are not slowed.
    pace = {"gentle": "1"} if subject.server_only else {}
    return {name: str(path) for name, path in options.items()} | server | pace


def _taken(subject: Subject) -> list[records.Round]:
    return records.rounds(protocol.read_lines((subject.scratch / "profile").read_bytes()))


def _profile(subject: Subject, rounds: Sequence[records.Round], name: str) -> Profile:
    workload = CommandWorkload(
        test=COMMAND, about=subject.name, argv=(name,), kind="application", limit_seconds=0
    )
    cpu_times = records.of_workload(workload, rounds, is_load_tool=False, measured=())
    if subject.server_only:  # The command was only a sleep, during which the server was watched.
        cpu_times = [record for record in cpu_times if record.role == "server"]
    samples: Counter[str] = Counter()
    if any(map(sees_the_kernel, cpu_times)):
        for tally in (tally for taken in rounds for tally in taken.tallies.values()):
            for (part, function), count in tally.functions.items():
                samples[function if is_kernel(part) else ""] += count
    return Profile(tuple(cpu_times), samples)
