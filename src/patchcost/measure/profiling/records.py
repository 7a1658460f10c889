"""Turns the profiles that the core reported, one for each round, into records."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from patchcost.core import protocol
from patchcost.core.protocol import Group
from patchcost.errors import PatchcostError
from patchcost.measure.profiling import size
from patchcost.model import cpu_time, folding
from patchcost.model.cpu_time import CpuTime, Function, KernelPart, Role, Source
from patchcost.model.run import Measurement
from patchcost.workloads.service import UNNAMED, ObservedWorkload, Service
from patchcost.workloads.workload import CommandWorkload, Workload

# A service that uses less of one CPU than this is idle. Housekeeping alone takes a few thousandths.
_LEAST_BUSY = 0.01
# Samples of a program alone must cover about the CPU time that the kernel accounted to it. The two
# can differ: sampling stops at a set-id program, and the kernel leaves out a child that nobody
# waited for.
_FOLLOWED = (0.8, 1.5)
# Fewer samples than this say less than the kernel's accounting, whose total is exact.
_LEAST_SAMPLES = 20
# The work of these functions is the profiler's own.
_OWN_WORK = ("perf_", "__perf_", "trace_event_", "inherit_event")


@dataclass
class Tally:
    """The samples of one group of processes in one round."""

    functions: Counter[tuple[str, str]] = field(default_factory=Counter)  # by part and name
    calls: Counter[str] = field(default_factory=Counter)
    digests: set[tuple[str, str]] = field(default_factory=set)  # each with its part
    samples: int = 0  # with those of the profiler's own work


@dataclass
class Round:
    profile: protocol.Profile
    usage: dict[Group, protocol.Usage] = field(default_factory=dict)
    tallies: dict[Group, Tally] = field(
        default_factory=lambda: {"command": Tally(), "server": Tally()}
    )

    def source(self, group: Group) -> Source:
        if self.profile.source != "user timer":
            return self.profile.source
        least, most = (bound * self.usage[group].cpu_ns for bound in _FOLLOWED)
        is_whole = not self.profile.lost and least <= self.profile.followed_ns <= most
        return "user timer" if group == "command" and is_whole else "accounting"


def rounds(lines: Iterable[protocol.Line]) -> list[Round]:
    taken: list[Round] = []
    for line in lines:
        if isinstance(line, protocol.Profile):
            taken.append(Round(line))
        elif not taken:
            continue
        elif isinstance(line, protocol.Usage):
            taken[-1].usage[line.group] = line
        elif isinstance(line, protocol.Calls):
            taken[-1].tallies[line.group].calls[line.name] += line.count
        elif isinstance(line, protocol.InKernel | protocol.InProgram):
            _add(line, taken[-1].tallies[line.group])
    return taken


def _add(line: protocol.InKernel | protocol.InProgram, tally: Tally) -> None:
    tally.samples += line.count
    if isinstance(line, protocol.InKernel):
        name, *callers = stack = line.stack.split() or [folding.NO_NAME]
        if not any(frame.startswith(_OWN_WORK) for frame in stack):
            tally.functions[folding.part_of(folding.KERNEL, name, callers), name] += line.count
    elif line.follows_call:
        tally.functions[KernelPart.ENTRY, line.function] += line.count
    else:
        part = folding.part_of(line.binary, line.function)
        tally.functions[part, line.function] += line.count
        if line.digest:
            tally.digests.add((part, line.digest))


def check_running(service: Service, taken: Round, is_first: bool) -> None:
    usage = taken.usage["server"]
    if is_first and not usage.processes_at_first:
        raise service.missing()
    if not usage.processes:
        raise PatchcostError(
            f"The service {service.name} ended while it was observed, so nothing was stored. "
            "Measure again when it runs. If it restarts by design, name it with --unit or --cgroup."
        )


def of_workload(
    workload: Workload, taken: Sequence[Round], is_load_tool: bool, measured: Sequence[Measurement]
) -> list[CpuTime]:
    if not taken:
        return []
    if isinstance(workload, ObservedWorkload):
        observed = _record(workload, taken, "server", "observed", False)
        _check_busy(workload.service, observed)
        return [observed]
    # A command that is judged by a figure of its own may well run for a set time.
    is_timed = any(result.metric == "time" and not result.detail for result in measured)
    has_server = "server" in taken[0].usage
    role: Role = "load tool" if has_server or is_load_tool else "command"
    found = [_record(workload, taken, "server", "server", is_timed)] if has_server else []
    found.append(_record(workload, taken, "command", role, is_timed))
    return [record for record in found if record.total_us]


def _check_busy(service: Service, record: CpuTime) -> None:
    busy = record.total_us / 1e6 / (record.seconds or 1)
    if busy < _LEAST_BUSY:
        raise PatchcostError(
            f"The service {service.name} was idle: it used {busy:.1%} of one CPU, so nothing was "
            "stored. Observe it while it has its usual load, or name a load tool after --."
        )


def _best(taken: Sequence[Round], group: Group) -> tuple[Source, list[Round]]:
    """Chooses the rounds that show the most, and are all of one kind."""
    undistorted = [one for one in taken if not one.profile.counts_all_calls]
    for gentle in (0, 1):
        alike = [one for one in undistorted if one.profile.gentle == gentle]
        kinds = Counter((one.source(group), one.profile.period_ns) for one in alike)
        for kind, _ in kinds.most_common(1):
            kept = [one for one in alike if (one.source(group), one.profile.period_ns) == kind]
            samples = sum(one.tallies[group].samples for one in kept)
            if kind[0] != "accounting" and samples >= _LEAST_SAMPLES:
                return kind[0], kept
    return "accounting", undistorted


def _record(
    workload: Workload, taken: Sequence[Round], group: Group, role: Role, is_timed: bool
) -> CpuTime:
    source, kept = _best(taken, group)
    usages = [one.usage[group] for one in kept]
    busiest = max(usages, key=lambda usage: usage.cpu_ns)
    period_ns = kept[0].profile.tick_ns if source == "accounting" else kept[0].profile.period_ns
    if source == "cycles" and (samples := sum(one.tallies[group].samples for one in kept)):
        period_ns = sum(usage.cpu_ns for usage in usages) / samples or period_ns
    times = [_times_ns(one, group, source, period_ns) for one in kept]
    parts = {
        part: tuple(round(one[part] / 1000) for one in times)
        for part in dict.fromkeys(part for one in times for part in one)
    }
    tallies = [] if source == "accounting" else [one.tallies[group] for one in kept]
    total_ns = sum(one.total() for one in times)
    is_unnamed = isinstance(workload, ObservedWorkload) and workload.test == UNNAMED
    record = CpuTime(
        test=(is_unnamed and usages[0].head) or workload.test,
        parameters=workload.parameters,
        program=busiest.program or _program(workload),
        role=role,
        source=source,
        period_us=round(period_ns / 1000, 1),
        parts=parts,
        identities=_identities(tallies),
        functions=tuple(_functions(tallies, source, period_ns / (total_ns or 1))),
        calls=_reads_and_writes(usages) if source == "accounting" else _calls(taken, kept, group),
        switches=round(sum(usage.switches for usage in usages)) or None,
        faults=round(sum(usage.faults for usage in usages)),
        work=len(kept) if is_timed else None,
        work_unit="runs" if is_timed else "",
        seconds=round(sum(one.profile.wall_ns for one in kept) / 1e9, 3),
        settings={name: value for name in _SETTINGS if (value := getattr(busiest, name))},
    )
    return size.shortened(record, size.FULL)


_SETTINGS = (cpu_time.SECCOMP_FILTERS, cpu_time.STORE_BYPASS, cpu_time.INDIRECT_BRANCH)


def _program(workload: Workload) -> str:
    if not isinstance(workload, CommandWorkload):
        return workload.test
    name = workload.argv[0].replace("\\", "/").rpartition("/")[2]
    return name.encode(errors="backslashreplace").decode()


def _times_ns(taken: Round, group: Group, source: Source, period_ns: float) -> Counter[str]:
    usage = taken.usage[group]
    if source == "accounting":
        return Counter({cpu_time.USER: usage.user_ns, KernelPart.WHOLE: usage.system_ns})
    times: Counter[str] = Counter()
    for (part, _), count in taken.tallies[group].functions.items():
        if source != "user timer" or not cpu_time.is_kernel(part):
            times[part] += round(count * period_ns)
    # By chance this may be below 0 in one round. It is left so, to keep the sums right.
    if source == "user timer":
        times[KernelPart.WHOLE] = usage.cpu_ns - times.total()
    return times


def _identities(tallies: Iterable[Tally]) -> dict[str, str]:
    """Files of one name, such as a library in two containers, give one digest together."""
    combined: dict[str, int] = {}
    for part, digest in {pair for tally in tallies for pair in tally.digests}:
        combined[part] = combined.get(part, 0) ^ int(digest[-8:], 16)
    return {part: f"{digest:08x}" for part, digest in sorted(combined.items())}


def _functions(tallies: Iterable[Tally], source: Source, share: float) -> Iterator[Function]:
    """`share` is what one sample stands for."""
    counts: Counter[tuple[str, str]] = Counter()
    for tally in tallies:
        counts.update(tally.functions)
    for (part, name), count in counts.most_common():
        is_shown = source != "user timer" or not cpu_time.is_kernel(part)
        if is_shown and name not in ("", folding.NO_NAME):
            yield Function(name, str(part), round(count * share, 4))


def _calls(taken: Sequence[Round], kept: Sequence[Round], group: Group) -> dict[str, int]:
    """Calls are counted for only some of the time, and scaled to the time of the kept rounds."""
    whole_runs = [one for one in taken if one.profile.counts_all_calls]
    counted = whole_runs or taken
    if whole_runs and group == "command":
        scale = len(kept) / len(whole_runs)
    # A command has phases, so bursts of counting at set times would not represent it.
    elif group == "command":
        return {}
    else:
        counted_ns = sum(one.profile.counted(group) * one.profile.period_ns for one in counted)
        kept_ns = sum(one.tallies[group].samples * one.profile.period_ns for one in kept)
        scale = kept_ns / counted_ns if counted_ns else 0
    if seen := sum(one.profile.calls_seen for one in counted):
        scale *= 1 + sum(one.profile.calls_lost for one in counted) / seen
    calls = sum((one.tallies[group].calls for one in counted), Counter[str]())
    return {name: round(count * scale) for name, count in calls.most_common() if scale}


def _reads_and_writes(usages: Sequence[protocol.Usage]) -> dict[str, int]:
    """The kernel counts these for any user. They include pread and writev, but not send or recv."""
    counts = {"read": sum(u.reads for u in usages), "write": sum(u.writes for u in usages)}
    return {name: count for name, count in counts.items() if count}
