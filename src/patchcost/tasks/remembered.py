"""The user's own work, which `check` keeps from one time to the next.

A host has one file for its command and workloads, and one for each service with a name. They hold
the commands with their secrets, so only their owner may read them.
"""

import json
import re
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from patchcost.errors import PatchcostError, unknown_name
from patchcost.machine import host, linux
from patchcost.machine.linux import processes
from patchcost.measure.plan import Plan
from patchcost.measure.remote.script import plan_from_builtins, plan_to_builtins
from patchcost.store.files import PRIVATE_FILE, read_whole, write_whole
from patchcost.store.folder import Store
from patchcost.workloads.service import Service

_FIELDS = (
    *("command", "prepare", "warmups", "timeout_seconds", "metrics", "better"),
    *("directory", "workloads", "folder", "service", "name"),
)
# Beside the plan's fields, a file has the command line of a service that was given by its id.
_PROCESS = "process"


def has_own_work(plan: Plan) -> bool:
    return bool(plan.command or plan.workloads)


def anchored(plan: Plan) -> Plan:
    """A later check of this machine may start in another folder, such as that of a timer."""
    if not has_own_work(plan):
        return plan
    return replace(
        plan,
        directory=(plan.directory or Path()).absolute(),
        workloads=[Path(path).absolute() for path in plan.workloads],
        folder=plan.folder and plan.folder.absolute(),
    )


def recalled(plan: Plan, machine: str, store: Store) -> Plan:
    """The plan with the unnamed work of the last check that had any, unless it has its own."""
    return plan if has_own_work(plan) else _filled(plan, _path(machine, store), "--forget")


def service_names(machine: str, store: Store) -> list[str]:
    return list(_named(machine, store))


def service(name: str, plan: Plan, machine: str, store: Store) -> Plan:
    """The plan with the work of a remembered service."""
    return _filled(plan, _path(machine, store, name), f"--forget --name {name}")


def remember(plan: Plan, machine: str, store: Store) -> None:
    fields = plan_to_builtins(Plan(**{name: getattr(plan, name) for name in _FIELDS}))
    if plan.service and plan.service.is_process_id:
        fields[_PROCESS] = _command_line(int(plan.service.name))
    path = _path(machine, store, plan.name)
    store.subfolder(path.parent.name)
    write_whole(path, json.dumps(fields).encode())


def forget(machine: str, store: Store, name: str = "") -> None:
    """Forgets the service of this name, or else everything."""
    named = _named(machine, store)
    if name and name not in named:
        raise unknown_name("service", name, named, "--forget alone forgets them all.")
    for path in [named[name]] if name else [_path(machine, store), *named.values()]:
        path.unlink(missing_ok=True)


def _filled(plan: Plan, path: Path, forgetting: str) -> Plan:
    try:
        # Others may write to a shared store, and must not choose what we run.
        if not host.is_ours(path):
            raise ValueError("it belongs to another user")
        fields = json.loads(read_whole(path))
        process = fields.pop(_PROCESS, "")
        saved = plan_from_builtins(fields)
        if process and saved.service:
            saved = replace(saved, service=_found_again(saved.service, process))
        if saved.directory and not saved.directory.is_dir():
            raise ValueError(f"its folder {saved.directory} is gone")
    except FileNotFoundError:
        return plan
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise PatchcostError(
            f"The work of the last check, in {path}, cannot be used: {error}. Give it again, "
            f"or add {forgetting}."
        ) from None
    with suppress(OSError):  # The first release let everyone read it.
        path.chmod(PRIVATE_FILE)
    unset = (name for name in _FIELDS if getattr(plan, name) == getattr(Plan(), name))
    return replace(plan, **{name: getattr(saved, name) for name in unset})


def _command_line(pid: int) -> str:
    return linux.read(linux.ROOT / f"proc/{pid}/cmdline")


def _found_again(service: Service, command_line: str) -> Service:
    """After a restart, the service is the one family of processes with the same command line."""
    table = processes.table()
    alike = {pid for pid in table if _command_line(pid) == command_line}
    if int(service.name) in alike:
        return service
    heads = [pid for pid in alike if table[pid].parent not in alike]
    if len(heads) != 1:
        raise ValueError(f"{'several processes run' if heads else 'no process runs'} its command")
    return replace(service, name=str(heads[0]))


def _named(machine: str, store: Store) -> dict[str, Path]:
    own = _path(machine, store)
    paths = sorted(own.parent.glob(f"{own.stem}+*.json"))
    return {path.stem.partition("+")[2]: path for path in paths}


def _path(machine: str, store: Store, name: str = "") -> Path:
    stem = re.sub(r"[^\w.-]", "-", machine)[:200]
    return store.folder / "checks" / (f"{stem}+{name}.json" if name else f"{stem}.json")
