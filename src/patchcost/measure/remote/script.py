"""A plan as a POSIX sh script, which with the native core measures a machine that has no Python.

    sh job.sh NEW-FOLDER

The script needs to know nothing of its machine beforehand. It exits with 0 when it has measured,
with 1 when a workload failed (collect.py says how), and with 2 and a message for anything else.
"""

import json
import re
import shlex
from pathlib import Path
from typing import Any

import msgspec

from patchcost.core import process, protocol
from patchcost.errors import PatchcostError
from patchcost.machine import software
from patchcost.machine.linux import snapshot
from patchcost.measure import plan as plans
from patchcost.measure.profiling import rounds
from patchcost.measure.samplers import load_tools, native
from patchcost.measure.samplers.sampler import READ_STATE
from patchcost.model import facts
from patchcost.model.comparison import COMMAND
from patchcost.model.run import describe
from patchcost.store.files import PRIVATE_PROGRAM, write_whole
from patchcost.version import VERSION
from patchcost.workloads.service import ObservedWorkload, Service
from patchcost.workloads.workload import CommandWorkload, NativeWorkload, Workload

SCRIPT = "job.sh"
CORE = "patchcost-core"
OUTPUT = "output."  # followed by the number of a round
# The tags of runs that are not timed rounds.
PREPARE, WARMUP, PROFILE = "prepare", "warmup", "profile"

# This count stands for one copy on each CPU, since no plan may name it.
_ALL_CPUS = plans.MAX_COPIES + 1
# A machine on which every test can run. Those that turn out not to suit it are not collected.
_ANY_MACHINE = {"hypervisor": "present"}
_CHOSEN_THERE = ("cpus", "other_cpu", "round_ns")


def resolve(plan: plans.Plan) -> plans.ResolvedPlan:
    """Resolves a plan for any machine, since a script learns of its own only when it runs."""
    return plans.resolve(plan, _ANY_MACHINE, range(_ALL_CPUS))


def files(resolved: plans.ResolvedPlan) -> dict[str, bytes]:
    """Returns the script and the core by name. They belong in one folder, as executables."""
    script = _text(resolved).encode(errors="surrogateescape")
    return {SCRIPT: script, CORE: process.executable().read_bytes()}


def write(plan: plans.Plan, folder: Path) -> Path:
    """Puts the files into a folder, and returns the path of the script, which may hold secrets."""
    for name, content in files(resolve(plan)).items():
        write_whole(folder / name, content, mode=PRIVATE_PROGRAM, flush=False)
    return folder / SCRIPT


def unscriptable(resolved: plans.ResolvedPlan) -> list[str]:
    """Names the tests that a script cannot run, since they need patchcost itself."""
    return list(dict.fromkeys(test.test for test in resolved.workloads if not _suits(test)))


def _text(resolved: plans.ResolvedPlan) -> str:
    if tests := unscriptable(resolved):
        raise PatchcostError(
            f"{', '.join(tests)} can run only where patchcost is installed. Install it there, or "
            "keep to the system suite and a command of your own."
        )
    plan, recorded = resolved.plan, {facts.CORE: process.fingerprint(), "patchcost": VERSION}
    settings = {
        "description": json.dumps({"plan": plan_to_builtins(plan), "facts": recorded}),
        "budget": round(resolved.seconds * 1000),
        "round_ns": native.ROUND_NS,
        "rounds_for_brisk": rounds.LEAST_ROUNDS_FOR_BRISK,
        "brisk_rounds": rounds.BRISK_ROUNDS,
        "timed_rounds": rounds.TIMED_ROUNDS,
        "most_brisk": rounds.MOST_BRISK_SECONDS * 1000,
        "parent": plan.folder or "",
        "wait_for_lock": "yes" if plan.wait else "",
    }
    lines = [
        "#!/bin/sh",
        snapshot.functions(),
        software.function(),
        Path(__file__).with_suffix(".sh").read_text(encoding="utf-8"),
        *(f"{name}={shlex.quote(str(value))}" for name, value in settings.items()),
        'begin "$@"',
        f'versions {shlex.join(plan.command[:1])} >"$results/versions"',
    ]
    for number, workload in enumerate(resolved.workloads):
        copies = workload.copies if isinstance(workload, NativeWorkload) else 1
        lines += [
            f"round_{number}() {{\n    {_round(workload, plan.service)}\n}}",
            f"add round_{number} {_stem(workload)} {'$cpus' if copies == _ALL_CPUS else copies} "
            f"{max(1, round(workload.weight * 1000))} {workload.least_rounds} "
            f"{int(workload.kind == 'control')}",
        ]
    return "\n".join([*lines, "measure", ""])


def report_name(workload: Workload) -> str:
    """Names the file in which the script leaves a workload's rounds."""
    return f"{_stem(workload)}.{workload.copies if isinstance(workload, NativeWorkload) else 1}"


def plan_to_builtins(plan: plans.Plan) -> dict[str, Any]:
    """Returns the fields that are set, for `json`, which unlike msgspec takes invalid Unicode."""
    fields, defaults = (
        msgspec.to_builtins(source, enc_hook=str) for source in (plan, plans.Plan())
    )
    return {name: value for name, value in fields.items() if value != defaults[name]}


def plan_from_builtins(fields: dict[str, Any]) -> plans.Plan:
    if unknown := sorted(fields.keys() - set(plans.Plan.__struct_fields__)):
        raise PatchcostError(
            f"patchcost {VERSION} does not know a plan's {', '.join(unknown)}. Upgrade it."
        )
    return msgspec.convert(fields, plans.Plan, dec_hook=lambda kind, value: kind(value))


def _suits(workload: Workload) -> bool:
    if type(workload) is CommandWorkload:
        return workload.test == COMMAND
    return type(workload) in (NativeWorkload, ObservedWorkload)


def _stem(workload: Workload) -> str:
    name = describe(workload.test, workload.parameters, omit=["copies"])
    return re.sub(r"[^A-Za-z0-9-]", "_", name)


def _round(workload: Workload, service: Service | None) -> str:
    if isinstance(workload, ObservedWorkload):
        length = {"round_ns": round(workload.round_seconds * 1e9)}
        return shlex.join(protocol.arguments("observe", workload.service.core_options | length))
    if isinstance(workload, NativeWorkload):
        options = native.core_options(workload, [0], 0)
        fixed = {name: value for name, value in options.items() if name not in _CHOSEN_THERE}
        return shlex.join(protocol.arguments("time_test", fixed | READ_STATE))
    assert isinstance(workload, CommandWorkload)
    limit = f"limit_ns={round(workload.limit_seconds * 1e9)}"
    prepare = ""
    if workload.prepare:
        words = ["time_command", PREPARE, limit, "--", "/bin/sh", "-c", workload.prepare]
        prepare = f"{shlex.join(words)} && "
    timed = shlex.join(protocol.arguments(limit, READ_STATE, workload.argv))
    # A load tool's output is kept for each round.
    is_read = workload.metrics or load_tools.is_named(workload.argv)
    keep = f'output="$scratch/rounds/{OUTPUT}$round"; ' if is_read else ""
    server = "".join(f"{by}={name}" for by, name in service.core_options.items()) if service else ""
    profiled = shlex.join(["profile_command", server, str(int(rounds.is_load_tool(workload)))])
    return (
        f"while [ $((warmed += 1)) -le {workload.warmups} ]; do\n"
        f"        {prepare}time_command {WARMUP} {timed} || return\n"
        "        clock && started=$now\n"
        "    done\n"
        f"    {prepare}{{ {keep}{profiled} {timed}; }}"
    )
