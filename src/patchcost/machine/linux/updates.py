"""Finds a machine's last update in what the machine has recorded by itself.

The journal tells most. Where it does not reach back far enough, wtmp has each boot's kernel.
Where that does not either, the package manager still knows when the running kernel arrived.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from patchcost.machine import linux
from patchcost.machine.linux import boots, kernels, packages
from patchcost.machine.linux.boots import Boot
from patchcost.machine.linux.packages import Installation
from patchcost.model import facts
from patchcost.model.updates import Update

BOOTS, KERNEL_LOG, PACKAGES = "earlier boots", "the old kernel's log", "package logs"

# A laptop can have hundreds of boots in its journal, and wtmp gives their kernels at once.
_JOURNAL_SECONDS = 5
# If no boots are known, a kernel that was installed within this time before the present boot is
# taken to have first run in it.
_PROMPT_REBOOT = timedelta(days=1)


class History(NamedTuple):
    update: Update | None
    # The first messages of the kernel before the update and after it, or two empty strings.
    logs: tuple[str, str] = ("", "")
    # Without an update: the oldest boot that is known, if there is one before the present one.
    unchanged_since: datetime | None = None
    # The sources that were missing or closed to us, and could have told more.
    unseen: tuple[str, ...] = ()


def last_update_time(root: Path = linux.ROOT) -> datetime | None:
    """The boot at which the present kernel, microcode and boot switches first ran, if known."""
    update = history(root).update
    return update.time if update else None


def history(root: Path = linux.ROOT) -> History:
    installations = packages.installations(root)
    unseen = () if installations else (PACKAGES,)
    deadline = time.monotonic() + _JOURNAL_SECONDS
    logged = _up_to_a_change(boots.in_journal(root), deadline)
    if update := _update(logged, installations):
        return History(update, (logged[-1].log, logged[-2].log), unseen=unseen)

    listed = _up_to_a_change(_with_microcode(boots.in_wtmp(root), installations, logged, root))
    if update := _update(listed, installations):
        return History(update, unseen=(KERNEL_LOG, *unseen))

    oldest = min((known[-1].time for known in (logged, listed) if known[1:]), default=None)
    if update := _from_packages(installations, oldest, root):
        return History(update, unseen=(BOOTS, KERNEL_LOG))
    if not oldest:
        return History(None, unseen=(BOOTS, KERNEL_LOG, *unseen))
    return History(None, unchanged_since=oldest, unseen=() if logged[1:] else (KERNEL_LOG,))


def _up_to_a_change(latest_first: Iterable[Boot], deadline: float = float("inf")) -> list[Boot]:
    seen: list[Boot] = []
    for boot in latest_first:
        seen.append(boot)
        if seen[1:] and (_changes(seen) or time.monotonic() > deadline):
            break
    return seen


def _changes(latest_first: Sequence[Boot]) -> list[facts.Change]:
    """What differs between the oldest two boots. A new release says all of a new build."""
    changes = facts.changes(latest_first[-1].facts, latest_first[-2].facts)
    has_release = any(change.fact == facts.KERNEL for change in changes)
    return [change for change in changes if not (has_release and change.fact == "kernel_build")]


def _update(latest_first: Sequence[Boot], installations: Sequence[Installation]) -> Update | None:
    if len(latest_first) < 2 or not (changes := _changes(latest_first)):
        return None
    after, before = latest_first[-2:]
    changed = {change.fact for change in changes}
    times = [
        package.time
        for package in installations
        if before.time < package.time < after.time
        if (package.microcode and changed & {facts.MICROCODE, package.microcode})
        or package.version == after.facts[facts.KERNEL]
    ]
    return Update(time=after.time, installed=max(times, default=None), changes=tuple(changes))


def _with_microcode(
    listed: Iterable[Boot], installations: Sequence[Installation], logged: list[Boot], root: Path
) -> Iterator[Boot]:
    """wtmp does not know the microcode, so each boot gets the package that was installed by then.

    A package need not change this CPU's microcode. So none counts in a virtual machine, or after
    the oldest of the boots that the journal shows to be alike.
    """
    is_virtual = "hypervisor" in linux.cpu_flags(root)
    for boot in listed:
        latest = min([boot.time, *(other.time for other in logged)])
        versions = {
            package.microcode: package.version
            for package in installations
            if package.microcode and package.time < latest and not is_virtual
        }
        yield boot._replace(facts=boot.facts | versions)


def _from_packages(
    installations: Sequence[Installation], oldest_boot: datetime | None, root: Path
) -> Update | None:
    """The kernel that ran before is taken to be the one that was installed before."""
    running, booted = linux.read(root / "proc/sys/kernel/osrelease"), boots.present_boot_time(root)
    if not (latest := oldest_boot or booted):
        return None
    logged = [each for each in installations if not each.microcode and each.time < latest]
    own = [kernel.time for kernel in logged if kernel.version == running]
    older = (name for name in kernels.images(root) if kernels.order(name) < kernels.order(running))
    others = list(takewhile(lambda name: name != running, (kernel.version for kernel in logged)))
    others = others or sorted(older, key=kernels.order)
    if not (own and others):  # The first kernel came with the system, and is no update.
        return None
    return Update(
        time=latest if latest - own[0] < _PROMPT_REBOOT else None,
        installed=own[0],
        changes=(facts.Change(facts.KERNEL, others[-1], running),),
    )
