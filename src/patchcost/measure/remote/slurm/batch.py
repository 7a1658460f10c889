"""A plan as a job: what each node measures alone, what the ranks do together, and the script."""

import json
import math
import os
import sys
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchcost.core import process
from patchcost.measure import plan as plans
from patchcost.measure.plan import Plan
from patchcost.measure.remote import script
from patchcost.measure.remote.slurm.request import Allocation
from patchcost.measure.samplers import mpi
from patchcost.model.masking import masked_data
from patchcost.store.files import PRIVATE_PROGRAM, make_folder, write_whole
from patchcost.workloads import catalogue
from patchcost.workloads.suites import hpc
from patchcost.workloads.suites.hpc import RanksWorkload

SCRIPT, LOG = "batch.sh", "log"

# Where only ranks are measured, this still records each node's status, and shows a slow one.
_PROBE = Plan(tests=("integer", "page-fault", "syscall"), copies=(1,), seconds=1, wait=True)
_SPARE_MINUTES = 10


class Parts(Struct, frozen=True):
    """What each node measures alone, and what the ranks measure together.

    It is kept with the job, since the files that a plan names may be gone at collection.
    """

    node_plan: Plan
    together: list[RanksWorkload]
    together_seconds: float
    is_probe: bool = False

    @property
    def seconds(self) -> float:
        return plans.budget_seconds(self.node_plan) + self.together_seconds


def parts(plan: Plan) -> Parts:
    workloads = plans.workloads(plan, {"hypervisor": "present"}, 2)
    planned = [workload for workload in workloads if workload.kind != "control"]
    ranked = [workload for workload in planned if isinstance(workload, RanksWorkload)]
    together = [workload for workload in ranked if not workload.unavailable]
    seconds = plans.budget_seconds(plan)
    if len(ranked) == len(planned):
        return Parts(_PROBE, together, seconds, is_probe=True)
    tests = [test for test in plan.tests if test not in {workload.test for workload in ranked}]
    suites = [name for name in plan.suites if name != hpc.SUITE and (tests or not plan.tests)]
    rank_fields = ("ranks", "scale", "io_folders", "launcher", "namd_input")
    unset = {name: getattr(Plan(), name) for name in rank_fields}
    rest = replace(plan, suites=suites, tests=tests, wait=True, **unset)
    if not together:
        return Parts(rest, [], 0)
    if plan.seconds is None:
        return Parts(rest, together, catalogue.default_seconds([hpc.SUITE]))
    return Parts(replace(rest, seconds=seconds / 2), together, seconds / 2)


def options(
    plan: Plan, work: Parts, name: str, allocation: Allocation, minutes: int | None
) -> list[str]:
    """The options for sbatch. The user's come last, so that they override the others."""
    return [
        f"--job-name={name}",
        f"--time={minutes or math.ceil(2 * work.seconds / 60) + _SPARE_MINUTES}",
        f"--output={LOG}",
        "--exclusive",
        "--no-requeue",
        # Such jobs run one at a time, or they would share the network and the file system.
        *(["--dependency=singleton"] if work.together else []),
        *([f"--ntasks-per-node={plan.ranks}"] if plan.ranks else []),
        *allocation.options,
    ]


def text(plan: Plan, work: Parts, folder: Path, directives: list[str]) -> str:
    node_plan, together = work.node_plan, work.together
    lines = [
        "#!/bin/sh",
        *(f"#SBATCH {option}" for option in directives),
        "",
        mpi.assignments(job=folder, here=Path.cwd()),
        "",
        Path(__file__).with_suffix(".sh").read_text(encoding="utf-8"),
        "begin",
        f"# Each node alone: {json.dumps(masked_data(script.plan_to_builtins(node_plan)))}",
        f"{mpi.assignments(python=sys.executable)}\nnodes_by_patchcost"
        if script.unscriptable(script.resolve(node_plan))
        else "nodes_by_script",
    ]
    if together:
        files = Path(plan.folder).absolute() if plan.folder else folder
        lines += [
            "",
            mpi.functions(together[0].ranks),
            mpi.assignments(
                per_node=plan.ranks or "",
                seconds=math.ceil(work.together_seconds),
                step_minutes=math.ceil(plan.timeout_seconds / 60),
                token=folder.name,
            ),
            "begin_ranks",
            "while next_pass; do",
            *(
                f"    round {number} {mpi.round_words(workload, files)}"
                for number, workload in enumerate(together)
            ),
            "done",
        ]
    return "\n".join([*lines, "end", ""])


def write(plan: Plan, work: Parts, folder: Path, directives: list[str]) -> None:
    """Only the owner can open the folder, since its scripts hold the command with its secrets."""
    node_plan = work.node_plan
    make_folder(folder)
    if script.unscriptable(script.resolve(node_plan)):
        write_whole(folder / "plan.json", json.dumps(script.plan_to_builtins(node_plan)).encode())
        write_whole(folder / script.CORE, process.executable().read_bytes(), mode=PRIVATE_PROGRAM)
    else:
        script.write(node_plan, folder)
    write_whole(folder / SCRIPT, os.fsencode(text(plan, work, folder, directives)))
