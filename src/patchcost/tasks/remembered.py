"""The user's own command and workloads, which `check` keeps from one time to the next."""

import json
import re
from pathlib import Path

from msgspec.structs import replace

from patchcost.errors import PatchcostError
from patchcost.machine import host
from patchcost.measure.plan import Plan
from patchcost.measure.remote.script import plan_from_builtins, plan_to_builtins
from patchcost.store.files import read_whole, write_whole
from patchcost.store.folder import Store

_FIELDS = (
    *("command", "prepare", "warmups", "timeout_seconds", "metrics", "better"),
    *("directory", "workloads", "folder"),
)


def has_own_work(plan: Plan) -> bool:
    return bool(plan.command or plan.workloads)


def recalled(plan: Plan, machine: str, store: Store) -> Plan:
    """The plan with the work of the last check that had any, unless it has work of its own."""
    if has_own_work(plan):
        # A later check may start in another folder, such as that of a timer.
        return replace(
            plan,
            directory=(plan.directory or Path()).absolute(),
            workloads=[Path(path).absolute() for path in plan.workloads],
            folder=plan.folder and plan.folder.absolute(),
        )
    path = _path(machine, store)
    try:
        # Others may write to a shared store, and must not choose what we run.
        if not host.is_ours(path):
            raise ValueError("it belongs to another user")
        saved = plan_from_builtins(json.loads(read_whole(path)))
        if saved.directory and not saved.directory.is_dir():
            raise ValueError(f"its folder {saved.directory} is gone")
    except FileNotFoundError:
        return plan
    except (OSError, ValueError, AttributeError) as error:
        raise PatchcostError(
            f"The command of the last check, in {path}, cannot be used: {error}. Give it again, "
            "or add --forget."
        ) from None
    unset = (name for name in _FIELDS if getattr(plan, name) == getattr(Plan(), name))
    return replace(plan, **{name: getattr(saved, name) for name in unset})


def remember(plan: Plan, machine: str, store: Store) -> None:
    work = Plan(**{name: getattr(plan, name) for name in _FIELDS})
    path = _path(machine, store)
    store.subfolder(path.parent.name)
    write_whole(path, json.dumps(plan_to_builtins(work)).encode())


def forget(machine: str, store: Store) -> None:
    _path(machine, store).unlink(missing_ok=True)


def _path(machine: str, store: Store) -> Path:
    return store.folder / "checks" / (re.sub(r"[^\w.-]", "-", machine)[:200] + ".json")
