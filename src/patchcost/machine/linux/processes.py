"""Other processes, from /proc: finding a server's, and reading what they have used."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from patchcost.errors import PatchcostError, unknown_name
from patchcost.machine.linux import ROOT, fields, read, ticks_per_second


class Process(NamedTuple):
    """A process. Its figures include those of the children that it has waited for."""

    name: str
    parent: int
    user_ns: float
    system_ns: float
    faults: int


class Thread(NamedTuple):
    sleeps: int
    preemptions: int
    # These are the per-process switches that are on for the thread, named as the core names them.
    # "seccomp" is among them if the thread runs under a filter of system calls.
    switches: frozenset[str]


def table(root: Path = ROOT) -> dict[int, Process]:
    processes = {}
    tick_ns = 1e9 / ticks_per_second()
    for pid in _numbers(root / "proc"):
        # "PID (NAME) STATE PARENT ...", where the name may hold any character: proc_pid_stat(5).
        head, _, tail = read(root / f"proc/{pid}/stat").rpartition(")")
        if len(words := tail.split()) >= 15:
            user, system, children_user, children_system = map(int, words[11:15])
            processes[pid] = Process(
                name=head.partition("(")[2],
                parent=int(words[1]),
                user_ns=(user + children_user) * tick_ns,
                system_ns=(system + children_system) * tick_ns,
                faults=sum(map(int, words[7:11])),
            )
    return processes


def family(heads: Iterable[int], processes: Mapping[int, Process]) -> set[int]:
    """Returns those of `heads` that are alive, and all their descendants."""
    members = set(heads) & processes.keys()
    while added := {pid for pid in processes if processes[pid].parent in members} - members:
        members |= added
    return members


def descendants(ancestor: int, root: Path = ROOT) -> list[int]:
    """Parents come before their children."""
    processes = table(root)
    below = family([ancestor], processes) - {ancestor}
    return sorted(below, key=lambda pid: len(ancestors(pid, processes)))


def ancestors(pid: int, processes: Mapping[int, Process]) -> set[int]:
    lineage = set()
    while pid in processes and pid not in lineage:
        lineage.add(pid)
        pid = processes[pid].parent
    return lineage


def of_unit(unit: str, root: Path = ROOT) -> set[int]:
    """Finds the processes of a systemd unit by their control groups, so systemctl is not needed.

    The instances of a template count as the unit's: Debian's postgresql.service has no process.
    """
    stem = unit.removesuffix(".service")
    members: dict[str, set[int]] = {}
    for pid in _numbers(root / "proc"):
        for line in read(root / f"proc/{pid}/cgroup").splitlines():
            for group in line.split(":", 2)[-1].split("/"):
                if group.endswith((".service", ".scope", ".slice")):
                    members.setdefault(group, set()).add(pid)
    unit_pids = {
        pid
        for group, pids in members.items()
        if group in (unit, f"{stem}.service") or group.startswith(f"{stem}@")
        for pid in pids
    }
    if not unit_pids:
        raise unknown_name("running unit", unit, members, "Start it, or give its --pid.")
    return unit_pids


def check_pid(pid: int, processes: Mapping[int, Process]) -> None:
    if pid not in processes:
        raise PatchcostError(
            f"There is no process {pid}, or it is hidden from this user. Give the id of the "
            "server's main process, as pgrep -o NAME prints it."
        )


def thread_ids(pids: Collection[int], root: Path = ROOT) -> list[int]:
    return [thread for pid in pids for thread in _numbers(root / f"proc/{pid}/task")]


def threads(pids: Collection[int], root: Path = ROOT) -> dict[int, Thread]:
    by_id = {}
    for thread in thread_ids(pids, root):
        status = fields(read(root / f"proc/{thread}/status"))
        if "voluntary_ctxt_switches" in status:
            switches = {
                "ssbd": status.get("Speculation_Store_Bypass", "").endswith("mitigated"),
                "indirect-branch": status.get("SpeculationIndirectBranch", "").endswith("disabled"),
                "seccomp": status.get("Seccomp") == "2",
            }
            by_id[thread] = Thread(
                int(status["voluntary_ctxt_switches"]),
                int(status.get("nonvoluntary_ctxt_switches", 0)),
                frozenset(name for name in switches if switches[name]),
            )
    return by_id


def reads_and_writes(pids: Collection[int], root: Path = ROOT) -> int:
    """Counts calls such as read and write, but not send or receive. Only the owner sees them."""
    counts = (fields(read(root / f"proc/{pid}/io")) for pid in pids)
    return sum(int(io.get(name, 0)) for io in counts for name in ("syscr", "syscw"))


def _numbers(folder: Path) -> list[int]:
    try:
        return [int(entry.name) for entry in folder.iterdir() if entry.name.isdecimal()]
    except OSError:
        return []
