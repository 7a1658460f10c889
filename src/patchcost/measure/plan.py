"""The plan that a user asks to have measured, and its workloads on a given machine."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchcost.errors import PatchcostError
from patchcost.model import facts as fact_names
from patchcost.model import secrets
from patchcost.model.comparison import COMMAND, INDEX
from patchcost.model.facts import CPU_QUOTA
from patchcost.model.run import Better
from patchcost.workloads import catalogue
from patchcost.workloads.custom import defined, metric_flag
from patchcost.workloads.service import ObservedWorkload, Service
from patchcost.workloads.suites import browser, hpc, storage, system
from patchcost.workloads.workload import CommandWorkload, Ranks, Target, Workload

PER_CPU = "N"
MAX_COPIES = 4096
MAX_SECONDS = 30 * 24 * 3600

# A few tests, or a command, get more rounds in this time than a whole suite gives them.
_SECONDS_WITHOUT_SUITE = 15.0
# A live service is sampled gently, so it needs longer. Its time is divided into this many rounds.
_SECONDS_TO_OBSERVE = 30.0
_OBSERVED_ROUNDS = 16
_LEAST_OBSERVED_ROUND_SECONDS = 0.25
_NAME = re.compile(r"\w[\w.@-]{0,39}")
# The controls get this much time, as a share of the time of all other workloads.
_CONTROL_SHARE = 0.05


class Plan(Struct, frozen=True, kw_only=True):
    """With no suite, test or command, it is the system suite. The fields are the flags of `run`."""

    suites: Sequence[str] = ()
    tests: Sequence[str] = ()
    # Counts of copies to run at once; "N" is one for each CPU.
    copies: Sequence[int | str] = (1, PER_CPU)
    # The budget of the whole run.
    seconds: float | None = None
    # Where the scratch folder is made.
    folder: Path | None = None
    # The storage suite's data, in bytes or as `--size` takes it, and traces for it to replay.
    size: int | str | None = None
    traces: Sequence[Path] = ()
    command: Sequence[str] = ()
    # A running service to observe, alone or as the server that the command drives.
    service: Service | None = None
    # What to call the command or service, so that several can share one label.
    name: str = ""
    prepare: str = ""
    warmups: int = 1
    timeout_seconds: float = 600.0
    # Figures to read from the command's output, each as NAME=PATTERN, and which way is better.
    metrics: Sequence[str] = ()
    better: Better | None = None
    # Where the command runs. By default, that is the current folder.
    directory: Path | None = None
    # TOML files that define workloads.
    workloads: Sequence[Path] = ()
    # By default, every browser that patchcost knows.
    browsers: Sequence[str] = ()
    # Folders of Speedometer, JetStream or ARES-6, and a count of iterations in place of their own.
    web_benchmarks: Sequence[Path] = ()
    web_iterations: int | None = None
    # The hpc suite's ranks on each node, by default one for each core, and the work of each.
    ranks: int | None = None
    scale: float = 1.0
    # The folders in which it tests files, the command that starts its ranks, and NAMD's input.
    io_folders: Sequence[Path] = ()
    launcher: str = ""
    namd_input: Path | None = None
    # Whether to wait for another measurement of this machine to end, or to refuse.
    wait: bool = False
    note: str = ""


class ResolvedPlan(Struct, frozen=True):
    """A plan as it applies to one machine. It is made once, and passed down."""

    plan: Plan
    facts: dict[str, str]
    cpus: Sequence[int]
    workloads: Sequence[Workload]
    seconds: float


def resolve(plan: Plan, environment: dict[str, str], cpus: Sequence[int]) -> ResolvedPlan:
    chosen = workloads(plan, environment, len(cpus))
    return ResolvedPlan(plan, environment, cpus, chosen, budget_seconds(plan))


def workloads(plan: Plan, environment: Mapping[str, str], cpus: int) -> list[Workload]:
    """Lists the plan's workloads on a machine with these facts, including the controls."""
    _check(plan)
    tests = [test for test in plan.tests if not (test == COMMAND and plan.command)]
    suites = plan.suites or ([] if tests or _names_user_work(plan) else [catalogue.DEFAULT_SUITE])
    fitted = target(plan, environment, cpus)
    from_files = chain.from_iterable(own_workloads(plan, fitted).values())
    chosen = catalogue.select(suites, tests, fitted, [*from_files, *browser.outside(fitted)])
    chosen = _with_storage_flags(plan, chosen, fitted)
    if plan.browsers and not _includes(chosen, browser.BrowserWorkload):
        raise PatchcostError("--browser is for tests in a browser. Add --suite browser.")
    if fitted.ranks != Ranks() and not _includes(chosen, hpc.RanksWorkload):
        raise PatchcostError(
            "--ranks, --scale, --io-dir, --launcher and --namd-input are for the hpc tests. "
            "Add --suite hpc."
        )
    weight = sum(workload.weight for workload in chosen)
    if plan.command:
        chosen.append(
            CommandWorkload(
                test=COMMAND,
                about="the user's own command",
                kind="application",
                argv=tuple(plan.command),
                prepare=plan.prepare,
                warmups=plan.warmups,
                limit_seconds=plan.timeout_seconds,
                metrics=dict(metric_flag.parse(text, plan.better) for text in plan.metrics),
                directory=plan.directory,
                # The command gets as much time as all the rest together.
                weight=weight or 1.0,
            )
        )
    if chosen:  # With nothing to time, the controls would only take a CPU from the service.
        chosen += system.controls(_CONTROL_SHARE * sum(test.weight for test in chosen))
    if plan.service and not plan.command:
        chosen.append(_observation(plan.service, budget_seconds(plan), chosen))
    return chosen


def _observation(service: Service, seconds: float, others: Sequence[Workload]) -> Workload:
    """The service gets as much time as all the rest together."""
    round_seconds = (seconds / 2 if others else seconds) / _OBSERVED_ROUNDS
    return ObservedWorkload(
        test=service.test,
        about="a live service",
        kind="application",
        service=service,
        round_seconds=max(round_seconds, _LEAST_OBSERVED_ROUND_SECONDS),
        weight=sum(workload.weight for workload in others) or 1.0,
    )


def target(plan: Plan, environment: Mapping[str, str], cpus: int) -> Target:
    return Target(
        environment=environment,
        cpus=cpus,
        copies=tuple(
            sorted({_copy_count(word, _within_quota(cpus, environment)) for word in plan.copies})
        ),
        timeout_seconds=plan.timeout_seconds,
        size=plan.size,
        traces=plan.traces,
        browsers=tuple(plan.browsers),
        web_benchmarks=tuple(plan.web_benchmarks),
        web_iterations=plan.web_iterations,
        ranks=Ranks(
            per_node=plan.ranks,
            scale=plan.scale,
            folders=tuple(plan.io_folders),
            launcher=plan.launcher,
            namd_input=plan.namd_input,
        ),
    )


def own_workloads(plan: Plan, fitted: Target) -> dict[str, list[Workload]]:
    """Loads the workloads of each of the plan's files."""
    files: dict[str, list[Workload]] = {}
    path_by_test: dict[str, str] = {}
    for path in dict.fromkeys(map(str, plan.workloads)):
        files[path] = defined.load(path, fitted)
        for workload in files[path]:
            if (first_path := path_by_test.setdefault(workload.test, path)) != path:
                raise PatchcostError(
                    f"{path}: workload.{workload.test}: {first_path} has this name too. "
                    "Rename one of them."
                )
    return files


def budget_seconds(plan: Plan) -> float:
    if plan.seconds is not None:
        return plan.seconds
    extra = storage.extra_seconds(plan.size)
    if plan.service and not plan.command and not plan.suites:
        return _SECONDS_TO_OBSERVE + extra
    if plan.tests or (_names_user_work(plan) and not plan.suites):
        return _SECONDS_WITHOUT_SUITE + extra
    return catalogue.default_seconds(plan.suites) + extra


def facts(plan: Plan) -> dict[str, str]:
    """Returns the parts of a plan that a run records, because they define its workload."""
    texts = {fact_names.NOTE: secrets.masked(plan.note)} if plan.note else {}
    if plan.command:
        texts[fact_names.COMMAND] = secrets.command_line(plan.command)
        texts[fact_names.PREPARE] = secrets.masked(plan.prepare) or "none"
    texts = fact_names.of_name(texts, plan.name)
    # An argument need not be valid Unicode, and JSON must be.
    return {fact: text.encode(errors="backslashreplace").decode() for fact, text in texts.items()}


def _with_storage_flags(plan: Plan, chosen: list[Workload], fitted: Target) -> list[Workload]:
    """Makes sure that neither a trace nor --size is ignored, whatever else was chosen."""
    if plan.traces and not any(workload.test == storage.REPLAY for workload in chosen):
        chosen += catalogue.select(["storage"], [storage.REPLAY], fitted)
    if plan.size is not None and not _includes(chosen, storage.StorageWorkload):
        raise PatchcostError("--size is for the storage tests. Add --suite storage.")
    return chosen


def _includes(chosen: Sequence[Workload], kind: type[Workload]) -> bool:
    return any(isinstance(workload, kind) for workload in chosen)


def _names_user_work(plan: Plan) -> bool:
    files = plan.workloads or plan.traces or plan.web_benchmarks
    return bool(plan.command or plan.service or files)


def _within_quota(cpus: int, environment: Mapping[str, str]) -> int:
    """More copies than the quota has room for would time the throttling."""
    return max(1, int(min(cpus, float(environment.get(CPU_QUOTA, cpus)))))


def _copy_count(word: int | str, cpus: int) -> int:
    text = str(word).strip()
    if text.upper() == PER_CPU:
        return cpus
    if text.isdecimal() and len(text) < 10 and 1 <= int(text) <= MAX_COPIES:
        return int(text)
    raise PatchcostError(
        f"--copies takes counts from 1 to {MAX_COPIES}, or N for one per CPU, not {text!r}. "
        "For example: --copies 1,N"
    )


def _check(plan: Plan) -> None:
    for flag, seconds in (("--time", plan.seconds), ("--timeout", plan.timeout_seconds)):
        if seconds is not None and not (math.isfinite(seconds) and 0 < seconds <= MAX_SECONDS):
            raise PatchcostError(f"{flag} takes seconds above 0, up to 30 days, not {seconds:g}.")
    lists = ("suites", "tests", "copies", "command", "metrics", "workloads", "traces")
    for name in (*lists, "browsers", "web_benchmarks", "io_folders"):
        if isinstance(getattr(plan, name), str | Path):
            raise PatchcostError(f"A plan's {name} is a list of words, not one string.")
    if not plan.copies:
        raise PatchcostError("--copies needs at least one count. For example: --copies 1,N")
    if plan.warmups < 0:
        raise PatchcostError(f"--warmup takes a count of 0 or more, not {plan.warmups}.")
    if plan.web_iterations is not None and (plan.web_iterations < 1 or not plan.web_benchmarks):
        raise PatchcostError(
            "--web-iterations takes a count of 1 or more, and needs --web-benchmark."
        )
    if plan.prepare and not plan.command:
        raise PatchcostError("--prepare is for a command of your own. Name one after --.")
    if plan.service:
        plan.service.check()
    if plan.name:
        _check_name(plan)
    if plan.metrics and not plan.command:
        raise PatchcostError(
            "--metric reads the output of a command of your own. Name one after --."
        )


def _check_name(plan: Plan) -> None:
    if not _NAME.fullmatch(plan.name):
        raise PatchcostError(
            f"--name takes one word of up to 40 letters, digits, dots and dashes, such as db, not "
            f"{plan.name[:60]!r}."
        )
    if plan.name in (COMMAND, INDEX) or plan.name.startswith("control-"):
        raise PatchcostError(f"patchcost keeps the name {plan.name} for itself. Choose another.")
    if not (plan.command or plan.service):
        raise PatchcostError(
            "--name names a command or a service. Add one: -- COMMAND, --pid, --unit or --cgroup."
        )
    if plan.suites or plan.tests or _names_user_work(replace(plan, command=(), service=None)):
        raise PatchcostError(
            "--name names one command or service. Measure suites and workloads in another run, "
            "which may have the same label."
        )
