"""What a first check can say of the last update, from the machine's own records."""

import re
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchcost import mitigations
from patchcost.analysis.stages import DEFAULT_TOLERANCE
from patchcost.importers.document import Document
from patchcost.importers.listings import dmesg
from patchcost.machine import linux
from patchcost.machine.linux import kernels, updates
from patchcost.model import facts
from patchcost.model.comparison import Stage
from patchcost.model.status import Status, Vulnerability
from patchcost.model.updates import Update

SYSSTAT = "sysstat's record"

_BHI = re.compile(r"Spectre BHI mitigation: (.*)")
# Later kernels have other words for the same mitigation.
_REWORDED = {
    "Enhanced IBRS": "Enhanced / Automatic IBRS",
    "Full generic retpoline": "Retpolines",
    "Full AMD retpoline": "LFENCE",
}


class Hindsight(Struct, frozen=True, kw_only=True):
    """The fields are JSON keys."""

    update: Update | None = None
    # Without an update: the oldest boot that is known, if there is one before the present one.
    unchanged_since: datetime | None = None
    # The records that were missing or closed to us, and could have told more.
    unseen: tuple[str, ...] = ()
    # The change at the update in sysstat's files, or why those files gave no answer.
    measured: Stage | None = None
    unmeasured: str = ""


def look_back(
    status: Status, root: Path = linux.ROOT, tolerance: float = DEFAULT_TOLERANCE
) -> Hindsight:
    history = updates.history(root)
    if not (update := history.update):
        return Hindsight(unchanged_since=history.unchanged_since, unseen=history.unseen)
    if all(history.logs):
        update = _with_logged_mitigations(update, *history.logs)
    else:
        update = _with_configured_mitigations(update, status, root)
    hindsight = Hindsight(update=update, unseen=history.unseen)
    return _with_sysstat(hindsight, update.time, root, tolerance) if update.time else hindsight


def _with_sysstat(hindsight: Hindsight, time: datetime, root: Path, tolerance: float) -> Hindsight:
    from patchcost.monitoring import here  # It loads NumPy.

    folders = [root / folder.relative_to("/") for folder in here.SYSSTAT_FOLDERS]
    if not here.sysstat_files(time, folders):
        return replace(hindsight, unseen=(*hindsight.unseen, SYSSTAT))
    answer = here.compare_around(time, tolerance=tolerance, folders=folders)
    if isinstance(answer, str):
        return replace(hindsight, unmeasured=answer)
    return replace(hindsight, measured=answer)


def _with_logged_mitigations(update: Update, old_log: str, new_log: str) -> Update:
    """Adds the changed mitigations that the two boots' logs show.

    A log is compared only with a log, since the kernel words its log and its status differently.
    """
    before, after = _logged(old_log), _logged(new_log)
    changes, new = [], []
    for name in sorted(before.keys() | after.keys()):
        old, now = before.get(name), after.get(name)
        if old != now:
            words = (flaw.detail if flaw else None for flaw in (old, now))
            changes.append(facts.Change(facts.VULNERABILITY + name, *words))
        if now and mitigations.is_active(now) and not (old and mitigations.is_active(old)):
            new.append(name)
    return replace(update, changes=(*update.changes, *changes), new_mitigations=tuple(new))


def _logged(log: str) -> dict[str, Vulnerability]:
    for old, new in _REWORDED.items():
        log = log.replace(old, new)
    stamped = "".join(f"kernel: {line}\n" for line in log.splitlines())
    listing = dmesg.read(Document("the kernel's log", stamped.encode()))
    flaws = {flaw.name: flaw for flaw, _ in listing.findings}
    if (bhi := _BHI.search(log)) and (flaw := flaws.get("spectre_v2")) and "BHI" not in flaw.detail:
        flaws[flaw.name] = replace(flaw, detail=f"{flaw.detail}; BHI: {bhi[1]}")
    return flaws


def _with_configured_mitigations(update: Update, status: Status, root: Path) -> Update:
    """A mitigation that is on now is new if the earlier kernel was built without it."""
    kernel = next((change for change in update.changes if change.fact == facts.KERNEL), None)
    if not (kernel and kernel.before and kernel.after):
        return update
    before, after = (kernels.mitigations(root, name) for name in (kernel.before, kernel.after))
    if before is None or after is None:
        return update
    added = after - before
    active = [flaw for flaw in status.vulnerabilities if mitigations.is_active(flaw)]
    new = [flaw for flaw in active if flaw.name in added]
    changes = [facts.Change(facts.VULNERABILITY + flaw.name, None, flaw.detail) for flaw in new]
    for flaw in active if kernels.BHI in added else ():
        if re.search("BHI: (?!Not affected|Vulnerable)", flaw.detail):
            changes.append(facts.Change(facts.VULNERABILITY + flaw.name, "no BHI", flaw.detail))
    names = tuple(flaw.name for flaw in new)
    return replace(update, changes=(*update.changes, *changes), new_mitigations=names)
