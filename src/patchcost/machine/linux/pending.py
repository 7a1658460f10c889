"""Finds a kernel or microcode that is installed and not yet running."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from patchcost.machine.linux import kernels, microcode
from patchcost.model import facts
from patchcost.model.status import Vulnerability
from patchcost.model.updates import Pending

# The other makers' CPUs have none of these flaws (cpu_vuln_blacklist in Linux).
_MAKERS = {
    "spec_rstack_overflow": ("AuthenticAMD", "HygonGenuine"),
    "tsa": ("AuthenticAMD",),
    "gather_data_sampling": ("GenuineIntel",),
    "reg_file_data_sampling": ("GenuineIntel",),
    "indirect_target_selection": ("GenuineIntel",),
    kernels.BHI: ("GenuineIntel",),
}


def find(
    root: Path,
    environment: Mapping[str, str],
    flaws: Sequence[Vulnerability],
    cpu: Mapping[str, str],
) -> Pending | None:
    """`cpu` has the fields of /proc/cpuinfo."""
    running, images = environment.get(facts.KERNEL, ""), kernels.images(root)
    kernel = _newer_kernel(running, environment.get("kernel_build", ""), images)
    revision = _newer_microcode(root, cpu)
    if not kernel:
        return Pending(microcode=revision) if revision else None
    words = ["patchcost", "ab", "--variant", f"kernel:{running}", "--variant", f"kernel:{kernel}"]
    cpu_flags = set(cpu.get("flags", "").split())
    can_boot_both = kernel != running and running in images and "lm" in cpu_flags
    return Pending(
        kernel=kernel,
        microcode=revision,
        mitigations=_forecast(root, running, kernel, flaws, cpu.get("vendor_id", "")),
        command=shlex.join(words) if can_boot_both else "",
        has_virtualisation=bool({"vmx", "svm"} & cpu_flags),
    )


def _newer_kernel(running: str, build: str, images: Mapping[str, Path]) -> str:
    if not running:
        return ""
    if newer := [release for release in images if kernels.order(release) > kernels.order(running)]:
        alike = [name for name in newer if kernels.flavour(name) == kernels.flavour(running)]
        newest = max(map(kernels.order, newer))
        return next(name for name in (*alike, *sorted(newer)) if kernels.order(name) == newest)
    is_replaced = running in images and kernels.is_other_build(images[running], running, build)
    return running if is_replaced else ""


def _newer_microcode(root: Path, cpu: Mapping[str, str]) -> str:
    """A virtual machine runs on its host's microcode, whatever it has installed."""
    if "hypervisor" in cpu.get("flags", "").split():
        return ""
    try:
        running = int(cpu.get("microcode", ""), 16)
    except ValueError:
        return ""
    revision = microcode.installed(root, cpu) or 0
    return hex(revision) if revision > running else ""


def _forecast(
    root: Path, running: str, kernel: str, flaws: Sequence[Vulnerability], maker: str
) -> tuple[str, ...] | None:
    built_with = kernels.mitigations(root, kernel)
    if built_with is None:
        return None
    known = {flaw.name for flaw in flaws}
    if any("BHI" in flaw.detail for flaw in flaws):
        known.add(kernels.BHI)
    if kernel != running:
        known |= kernels.mitigations(root, running) or set()
    return tuple(sorted(name for name in built_with - known if maker in _MAKERS.get(name, [maker])))
