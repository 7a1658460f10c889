"""Shows a guest the host's files, read-only: through virtiofs or 9p."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from patchcost.errors import PatchcostError
from patchcost.guests import kernels
from patchcost.machine import linux

TAG = "root"
_DAEMONS = ("virtiofsd", "/usr/libexec/virtiofsd", "/usr/lib/virtiofsd")
_HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage")


class Sharing(NamedTuple):
    name: str
    modules: tuple[str, ...]
    mount: str  # The guest's command, without the folder to mount on.
    # Only virtiofs has a daemon. This is its command line, without the socket.
    daemon: tuple[str, ...] = ()


def choose(qemu: str, guest_kernels: Sequence[kernels.Kernel]) -> Sharing:
    """virtiofs reads faster, but 9p comes first if only 9p leaves the guests their huge pages."""
    virtiofs, plan_9 = _virtiofs(), _plan_9(qemu)
    if virtiofs and plan_9:
        is_better = has_huge_pages(plan_9) and not has_huge_pages(virtiofs)
        is_possible = all(kernels.has_module(kernel, "9p") for kernel in guest_kernels)
        return plan_9 if is_better and is_possible else virtiofs
    if only := virtiofs or plan_9:
        return only
    raise PatchcostError(
        f"{qemu} cannot share files through 9p. Install virtiofsd, release 1.13 or later."
    )


def has_huge_pages(sharing: Sharing) -> bool:
    """A daemon shares the guest's memory, and the host has a separate setting for such memory."""
    setting = linux.read(_HUGE_PAGES / ("shmem_enabled" if sharing.daemon else "enabled"))
    return "[" in setting and "[never]" not in setting and "[deny]" not in setting


def _virtiofs() -> Sharing | None:
    for daemon in filter(None, map(shutil.which, _DAEMONS)):
        # Before release 1.13, the daemon could not keep a guest from writing.
        if "--readonly" in _help(daemon, "--help"):
            words = ["--shared-dir=/", "--readonly", "--sandbox=none", "--cache=always"]
            # An overlay would hide what is mounted below the root, unless all is one file system.
            words += ("--no-announce-submounts", "--log-level=error")
            mount = f"mount -t virtiofs -o ro {TAG}"
            return Sharing("virtiofs", ("virtiofs",), mount, (daemon, *words))
    return None


def _plan_9(qemu: str) -> Sharing | None:
    if "virtio-9p-pci" not in _help(qemu, "-device", "help"):
        return None
    options = "ro,trans=virtio,version=9p2000.L,cache=loose,access=any,msize=262144"
    return Sharing("9p", ("9pnet_virtio", "9p"), f"mount -t 9p -o {options} {TAG}")


def _help(*words: str) -> str:
    return subprocess.run(words, capture_output=True, text=True, errors="replace").stdout
