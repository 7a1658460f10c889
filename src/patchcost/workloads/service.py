"""A running service that patchcost observes, and did not start."""

from pathlib import PurePosixPath
from typing import Literal, TypeAlias

from msgspec import Struct

from patchcost.errors import PatchcostError
from patchcost.workloads.workload import Workload

# The test of a process that is given by its id, until its program is known.
UNNAMED = "service"

By: TypeAlias = Literal["pid", "unit", "cgroup"]


class Service(Struct, frozen=True):
    """`by` is the flag that names it. A pid is a process's id, or the name of a program."""

    by: By
    name: str

    @property
    def is_process_id(self) -> bool:
        return self.by == "pid" and self.name.isdecimal()

    @property
    def group(self) -> str:
        """A cgroup's path as /proc shows it, though users know it from /sys/fs/cgroup too."""
        names = [name for name in self.name.split("/") if name not in ("", ".")]
        if names[:3] == ["sys", "fs", "cgroup"]:
            names = names[4:] if names[3:4] and names[3] in _HIERARCHIES else names[3:]
        return "/" + "/".join(names)

    @property
    def core_options(self) -> dict[str, str]:
        names = {"unit": self.name.removesuffix(".service"), "cgroup": self.group}
        return {self.by: names.get(self.by, self.name)}

    @property
    def test(self) -> str:
        """A name for the service that a reboot leaves as it is."""
        if self.by == "cgroup":
            return PurePosixPath(self.group).name.removesuffix(".service") or "machine"
        return UNNAMED if self.is_process_id else self.name.removesuffix(".service")

    def check(self) -> None:
        if not (self.name.strip() and self.name.isprintable()):
            raise PatchcostError(f"--{self.by} cannot take {self.name!r}. {_HINTS[self.by]}")
        if self.is_process_id and not (self.name.isascii() and 0 < int(self.name[:11]) < 2**31):
            raise self.missing()

    def missing(self) -> PatchcostError:
        what = {
            "pid": f"no process {self.name}" if self.is_process_id else f"no {self.name} running",
            "unit": f"no process in a unit named {self.name}",
            "cgroup": f"no process in the cgroup {self.group}",
        }[self.by]
        return PatchcostError(f"There is {what}, or it is hidden from this user. {_HINTS[self.by]}")


# With version 1 of cgroups, these folders lie between /sys/fs/cgroup and the groups.
_HIERARCHIES = ("unified", "systemd", "cpu", "cpuacct", "cpu,cpuacct", "memory", "pids", "cpuset")
_HINTS = {
    "pid": "Give the id of the service's main process, or its program's name as ps -e shows it.",
    "unit": "To list the running units: systemctl list-units --state=running",
    "cgroup": "Give a path as /proc/PID/cgroup shows it, or / for the whole machine.",
}


class ObservedWorkload(Workload, frozen=True, kw_only=True):
    """Its rounds time nothing, and only record where the service's CPU time goes."""

    service: Service
    round_seconds: float = 1.0
