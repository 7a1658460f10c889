"""The facts of a Linux machine, from /proc and /sys.

Every function takes the root of the tree, so that a copy taken on another machine reads the same.
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from patchcost.mitigations.table import classify
from patchcost.model import facts
from patchcost.model.status import Status, Vulnerability

ROOT = Path("/")
CPU = "sys/devices/system/cpu"


def read(path: Path) -> str:
    """Returns a small file's text, or "" if the file is missing or closed to us."""
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""


def fields(text: str, separator: str = ":") -> dict[str, str]:
    """Returns the first value of each name in lines of `name: value`."""
    values: dict[str, str] = {}
    for line in text.splitlines():
        name, _, value = line.partition(separator)
        values.setdefault(name.strip(), value.strip())
    return values


def ticks_per_second() -> int:
    """Returns the unit of the times in /proc."""
    if sys.platform == "linux":
        return os.sysconf("SC_CLK_TCK")
    return 100


def status(root: Path = ROOT) -> Status:
    from patchcost.machine.linux import pending

    vulnerabilities, known = _vulnerabilities(root), _facts(root)
    warnings = []
    if not vulnerabilities:
        warnings.append(
            f"This kernel has no /{CPU}/vulnerabilities, so the state of every mitigation is "
            "unknown. It is older than 4.15, or a container hides the folder."
        )
    if facts.SWEEP_MARK in read(root / "proc/cmdline").split():
        warnings.append(
            "THIS BOOT BELONGS TO A SWEEP, so mitigations may be off. Unless that sweep is still "
            "running, reboot now. If this warning stays, remove the sweep's parameters from the "
            "boot loader."
        )
    waiting = pending.find(root, known, vulnerabilities, _first_cpu(root))
    return Status(vulnerabilities, known, tuple(warnings), pending=waiting)


def environment(root: Path = ROOT) -> dict[str, str]:
    from patchcost.machine.linux import containers

    details = {facts.VULNERABILITY + flaw.name: flaw.detail for flaw in _vulnerabilities(root)}
    return _facts(root) | containers.identity(root) | details


def _vulnerabilities(root: Path) -> tuple[Vulnerability, ...]:
    files = sorted((root / CPU / "vulnerabilities").glob("*"))
    details = {file.name: read(file) or "Unknown: the file could not be read" for file in files}
    return tuple(Vulnerability(name, classify(detail), detail) for name, detail in details.items())


def _facts(root: Path) -> dict[str, str]:
    kernel = root / "proc/sys/kernel"
    cpu = _first_cpu(root)
    process = fields(read(root / "proc/self/status"))
    values = {
        facts.HOST: read(kernel / "hostname"),
        facts.BOOT: read(kernel / "random/boot_id"),
        facts.OS: fields(read(root / "etc/os-release"), "=").get("PRETTY_NAME", "").strip("\"'"),
        facts.KERNEL: read(kernel / "osrelease"),
        # Distributions patch a kernel without changing its release string.
        "kernel_build": read(kernel / "version"),
        facts.MICROCODE: cpu.get("microcode", ""),
        # What follows "--" is for init.
        facts.BOOT_PARAMETERS: re.split(r"(?:^|\s)--(?:\s|$)", read(root / "proc/cmdline"))[0],
        "smt": _smt(root),
        facts.CPU: _cpu_name(cpu),
        "governor": read(root / CPU / "cpu0/cpufreq/scaling_governor"),
        "turbo": _turbo(root),
        "power": _power(root),
        "hypervisor": _hypervisor(root, cpu),
        facts.CPU_QUOTA: _cpu_quota(root),
        facts.EMULATED: _emulated(root, cpu),
        "seccomp_filters": process.get("Seccomp_filters", ""),
        "process_store_bypass": process.get("Speculation_Store_Bypass", ""),
        "process_indirect_branch": process.get("SpeculationIndirectBranch", ""),
    }
    return {fact: value for fact, value in values.items() if value}


def _first_cpu(root: Path) -> dict[str, str]:
    # Read only the start, because the kernel is slow to write the whole file on a large machine.
    try:
        with (root / "proc/cpuinfo").open(encoding="utf-8", errors="replace") as file:
            return fields(file.read(8192))
    except OSError:
        return {}


def cpu_flags(root: Path = ROOT) -> list[str]:
    return _first_cpu(root).get("flags", "").split()


def _cpu_name(cpu: dict[str, str]) -> str:
    if "CPU implementer" in cpu:
        return f"Arm implementer {cpu['CPU implementer']}, part {cpu.get('CPU part', '?')}"
    name = " ".join((cpu.get("model name") or cpu.get("cpu") or cpu.get("uarch", "")).split())
    # Hypervisors give one name to several generations.
    if {"cpu family", "model", "stepping"} <= cpu.keys():
        return f"{name} ({cpu['cpu family']}/{cpu['model']}/{cpu['stepping']})"
    return name


def cpu_groups(root: Path) -> Iterator[Path]:
    """Our control group and those above it, since any of them may set a quota."""
    for line in read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            group = Path(path.lstrip("/"))
            # RHEL 7 says "cpuacct,cpu" of the folder "cpu,cpuacct". The link "cpu" leads to either.
            top = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
            yield from (top / ancestor for ancestor in (group, *group.parents))


def _cpu_quota(root: Path) -> str:
    """How many CPUs' worth of time we may use, or "" without a limit."""
    limits = []
    for group in cpu_groups(root):
        older = (read(group / f"cpu.cfs_{name}_us") for name in ("quota", "period"))
        quota, period = (read(group / "cpu.max") or " ".join(older)).partition(" ")[::2]
        if quota.isdecimal() and period.isdecimal() and int(period):
            limits.append(int(quota) / int(period))
    return f"{min(limits):g}" if limits else ""


def _smt(root: Path) -> str:
    control = read(root / CPU / "smt/control")
    if read(root / CPU / "smt/active") == "1":
        return "on"
    return {"": "", "notsupported": "not supported", "notimplemented": ""}.get(control, "off")


def _turbo(root: Path) -> str:
    if no_turbo := read(root / CPU / "intel_pstate/no_turbo"):
        return "off" if no_turbo == "1" else "on"
    return {"1": "on", "0": "off"}.get(read(root / CPU / "cpufreq/boost"), "")


def _power(root: Path) -> str:
    # A scope of Device marks the battery of a mouse or the like.
    states = [
        read(supply / "status")
        for supply in (root / "sys/class/power_supply").glob("*")
        if read(supply / "type") == "Battery" and read(supply / "scope") != "Device"
    ]
    if not states:
        return ""
    return "battery" if "Discharging" in states else "mains"


def _hypervisor(root: Path, cpu: dict[str, str]) -> str:
    if name := read(root / "sys/hypervisor/type"):
        return name
    if "hypervisor" in cpu.get("flags", "").split():
        return read(root / "sys/class/dmi/id/sys_vendor") or "present"
    return "none" if "flags" in cpu else ""


def _emulated(root: Path, cpu: dict[str, str]) -> str:
    # Under KVM, an x86 guest is offered KVM's clock.
    clocks = read(root / "sys/devices/system/clocksource/clocksource0/available_clocksource")
    without_kvm = clocks and not re.search("kvm-clock|hyperv", clocks)
    return "QEMU" if _hypervisor(root, cpu) == "QEMU" and without_kvm else ""


def file_system(folder: Path, root: Path = ROOT) -> str:
    return mounted_type(folder.resolve(), root)


def ignores_direct_io(file_system: str, root: Path = ROOT) -> bool:
    """OpenZFS before 2.3 accepts O_DIRECT, serves it from its cache, and counts that as I/O."""
    version = re.findall(r"\d+", read(root / "sys/module/zfs/version"))
    return file_system == "zfs" and list(map(int, version[:2])) < [2, 3]


def mounted_type(target: Path, root: Path) -> str:
    """Returns the file system's type for a path without links, which need not exist here."""
    kind, depth = "", -1
    for line in read(root / "proc/self/mounts").splitlines():
        words = line.split(" ")
        if len(words) < 3:
            continue
        point = Path(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), words[1]))
        # Of two mounts on one point, the later hides the earlier.
        if target.is_relative_to(point) and len(point.parts) >= depth:
            kind, depth = words[2], len(point.parts)
    return kind


def usable_cpus(root: Path = ROOT, allowed: set[int] | None = None) -> list[int]:
    """Lists the CPUs that we may use: fast cores before slow, and sibling threads last."""
    if allowed is None and sys.platform == "linux":
        allowed = os.sched_getaffinity(0)
    cores_seen: dict[str, int] = {}
    ranks = {}
    for number in sorted(allowed or ()):
        folder = root / CPU / f"cpu{number}"
        core = read(folder / "topology/thread_siblings_list") or str(number)
        thread = cores_seen[core] = cores_seen.get(core, -1) + 1
        speeds = (read(folder / "cpu_capacity"), read(folder / "cpufreq/cpuinfo_max_freq"))
        ranks[number] = (thread, [-int(speed) for speed in speeds if speed.isdigit()])
    return sorted(ranks, key=ranks.__getitem__)
