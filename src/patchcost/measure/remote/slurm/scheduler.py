"""Slurm's commands: submitting a job, and asking what became of it."""

import os
import re
import subprocess
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from patchcost.errors import PatchcostError
from patchcost.model.job import State

_LIMIT_SECONDS = 120
# These are the end states of squeue(1). Any other state is that of a job which has not ended.
_ENDINGS: dict[str, State] = {
    "COMPLETED": "completed",
    "CANCELLED": "cancelled",
    "TIMEOUT": "timed_out",
    "DEADLINE": "timed_out",
    "PREEMPTED": "preempted",
    **dict.fromkeys(("FAILED", "NODE_FAIL", "BOOT_FAIL", "OUT_OF_MEMORY"), "failed"),
}
_WAITING = ("PENDING", "REQUEUED", "REQUEUE_FED", "EXPEDITING")
# In a federation, this is the state of a job that a sibling cluster has started.
_ELSEWHERE = "REVOKED"
_HELD = ("REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT")
# Reasons that only a person can lift. ReqNodeNotAvail, for one, may pass by itself. squeue prints
# a name from job_state_reason.c, or else the controller's own sentence, as in the last two lines.
_HOPELESS = re.compile(
    r"Partition(Config|NodeLimit|TimeLimit)|DependencyNeverSatisfied|JobHeld|BadConstraints"
    r"|Invalid(Account|QOS)|(Account|QOS)NotAllowed|(QOS|Assoc)Max\w+Per(Job|Node)|QOSMin"
    r"|MaxMemPerLimit|JobHoldMaxRequeue|Reservation(Deleted|Invalid)"
    r"|.*(requeued.(held|in.held|in.special)|permitted.to.use.this.partition)"
    r"|Reservation.+(was.deleted|is.invalid)"
)

# These variables stand for options that `request` refuses.
_UNWANTED = ("SBATCH_WAIT", "SBATCH_ARRAY", "SBATCH_CLUSTERS", "SBATCH_ERROR")


class Report(NamedTuple):
    state: State
    reason: str = ""


def is_hopeless(reason: str) -> bool:
    return bool(_HOPELESS.match(reason))


def submit(script: Path, log: Path, options: Sequence[str]) -> str:
    """The job's id. The options are given again, since SBATCH_* variables beat a script's own."""
    # Slurm reads the log's whole path as a pattern, unless it has a backslash.
    special = "\\" if "\\" in str(log) else "%"
    output = f"--output={str(log).replace(special, special * 2)}"
    argv = ["sbatch", "--parsable", "--ignore-pbs", *options, output, script.name]
    answer = _call(argv, script.parent, _UNWANTED)
    if not (match := re.search(r"^(\d+)(?:;\S+)?$", answer, re.MULTILINE)):
        raise PatchcostError(f"sbatch gave no job id. It said: {answer.strip()}")
    return match[1]


def reports(name: str, ids: Collection[str]) -> dict[str, Report]:
    """The states of the jobs that Slurm still knows. It is an error if Slurm cannot be asked.

    The queue is asked by the jobs' name, because Slurm reuses ids, and fails if it is asked for an
    id that it does not know.
    """
    queue = ["squeue", "--noheader", "--all", "--states=all", f"--name={name}", "--format=%i|%T|%r"]
    by_id = {
        id: _report(state, reason if _is_real(reason) else "")
        for id, state, reason in _rows(_call(queue, unset=("SQUEUE_",)))
    }
    # Some sites keep no accounts, but a log of completed jobs. No dates are given,
    # because a job may pass midnight.
    for source in ("--allocations", "--completion"):
        if missing := [id for id in ids if id not in by_id]:
            argv = ["sacct", source, "-nP", f"--jobs={','.join(missing)}", "-ojobid,state,jobname"]
            try:
                rows = _rows(_call(argv, unset=("SACCT_",)))
            except PatchcostError:
                continue
            # A job that is not in the queue has ended, whatever the accounts still say.
            for id, state, job_name in rows:
                if job_name == name and state.partition(" ")[0] in _ENDINGS:
                    by_id[id] = _report(state.partition(" ")[0], "")
    return {id: by_id[id] for id in ids if id in by_id}


def _is_real(reason: str) -> bool:
    """Where no accounts are kept, Slurm 23.11 gives InvalidAccount until the job starts."""
    if reason == "InvalidAccount":
        with suppress(PatchcostError):
            settings = _call(["scontrol", "show", "config"])
            return bool(re.search(r"^AccountingStorageType.*slurmdbd", settings, re.MULTILINE))
    return reason != "None"


def _rows(answer: str) -> list[tuple[str, str, str]]:
    rows = (line.strip().split("|", 2) for line in answer.splitlines())
    return [(row[0].partition("+")[0], row[1], row[2]) for row in rows if len(row) == 3]


def _report(state: str, reason: str) -> Report:
    if state in (*_WAITING, *_HELD):
        return Report("pending", f"JobHeld ({state})" if state in _HELD else reason)
    if state == _ELSEWHERE:
        return Report("running", "A sibling cluster runs it.")
    ending = _ENDINGS.get(state, "running")
    return Report(ending, state if ending == "failed" and state != "FAILED" else "")


def _call(argv: Sequence[str], folder: Path | None = None, unset: tuple[str, ...] = ()) -> str:
    variables = {name: value for name, value in os.environ.items() if not name.startswith(unset)}
    try:
        done = subprocess.run(
            argv,
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_LIMIT_SECONDS,
        )
    except OSError as error:
        raise PatchcostError(
            f"Cannot start {argv[0]}: {error.strerror}. Run this on the cluster's login node."
        ) from None
    except subprocess.TimeoutExpired:
        raise PatchcostError(f"{argv[0]} gave no answer in {_LIMIT_SECONDS} s.") from None
    if done.returncode:
        stderr = " ".join(done.stderr.split())[-500:]
        raise PatchcostError(stderr or f"{argv[0]} failed with exit code {done.returncode}.")
    return done.stdout
