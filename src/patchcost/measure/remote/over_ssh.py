"""Measures machines that are reached by SSH, into the store of this one."""

import json
import math
import platform
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec.structs import replace

from patchcost.core import process
from patchcost.errors import PatchcostError
from patchcost.machine.host import needs_linux
from patchcost.machine.linux import snapshot
from patchcost.measure import arguments, stage
from patchcost.measure import plan as plans
from patchcost.measure.progress import Progress
from patchcost.measure.remote import collect, script, ssh
from patchcost.model import facts, host_names
from patchcost.model.run import Run, check_label
from patchcost.store.folder import Store

_MOST_AT_ONCE = 64
_REDRAW_SECONDS = 0.25
# Exit code 1 is a workload's fault, which the results explain.
_BY_SCRIPT = f'watched sh "$work/{script.SCRIPT}" "$work/out/results" || [ $? = 1 ]'
# A shell without a terminal seldom has the folder of pipx and uv on its PATH.
_BY_PATCHCOST = """\
PATH=$PATH:$HOME/.local/bin
command -v patchcost >/dev/null || { cat "$work/why"; exit 2; }
watched patchcost run remote --plan-file "$work/plan.json" --store "$work/out" >/dev/null
"""


def run_over_ssh(
    label: str,
    hosts: Sequence[str],
    plan: plans.Plan | None = None,
    *,
    store: Store | None = None,
    progress: Progress | None = None,
) -> list[Run]:
    """Measures the hosts at the same time, and stores each run.

    One that fails does not stop the others.
    """
    needs_linux("--ssh", "Run patchcost there, then export and import.")
    plan, store, progress = plan or plans.Plan(), store or Store(), progress or Progress()
    if isinstance(hosts, str):
        raise PatchcostError("The hosts are a list of names, not one string.")
    check_label(label)
    resolved = script.resolve(plan)  # A bad plan is refused before any host is blamed.
    targets = [ssh.Host(name) for name in dict.fromkeys(hosts)]
    store.prepare()
    outcomes = _Fleet(label, resolved, store).measure(targets, progress)
    runs = [outcome for outcome in outcomes if isinstance(outcome, Run)]
    faults = [outcome for outcome in outcomes if isinstance(outcome, str)]
    for run in runs:
        stage.warn_of_new_tests(run, store, progress)
    if faults:
        stored = f"The runs of the other {len(runs)} are stored." if runs else ""
        raise PatchcostError("\n".join([*faults, stored]).strip())
    return runs


class _Fleet(Progress):
    """Measures each host in a thread. It is those threads' progress, which the caller's shows."""

    def __init__(self, label: str, resolved: plans.ResolvedPlan, store: Store) -> None:
        self._label, self._resolved, self._store = label, resolved, store
        self._warnings: deque[str] = deque()
        self._stopped = threading.Event()
        # Two names can lead to one machine, as with containers. Those take turns.
        self._turns: dict[str, threading.Lock] = {}

    def advance(self, activity: str, seconds_left: float) -> None:
        if self._stopped.is_set():
            raise PatchcostError("Stopped.")

    def warn(self, message: str) -> None:
        self._warnings.append(message)

    def measure(self, hosts: Sequence[ssh.Host], progress: Progress) -> list[Run | str]:
        """Returns each host's run, or the reason why it has none."""
        end = time.monotonic() + self._resolved.seconds * math.ceil(len(hosts) / _MOST_AT_ONCE)
        with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
            try:
                futures = [pool.submit(self._measure_one, host) for host in hosts]
                while True:
                    waiting = wait(futures, _REDRAW_SECONDS).not_done
                    while self._warnings:
                        progress.warn(self._warnings.popleft())
                    if not waiting:
                        return [future.result() for future in futures]
                    name = hosts[0].name if len(hosts) == 1 else f"{len(waiting)} hosts"
                    progress.advance(name, end - time.monotonic())
            finally:
                self._stopped.set()

    def _measure_one(self, host: ssh.Host) -> Run | str:
        plan = self._resolved.plan
        try:
            self.advance(host.name, 0)
            with looked_at(host, lambda: self.advance(host.name, 0)) as root:
                host_facts = collect.environment(root, plan) | stage.definitions(self._resolved)
                architecture = snapshot.architecture(root)
            host_facts = host_names.named(host_facts, host.name)
            if not _needs_patchcost(self._resolved, architecture):
                host_facts[facts.CORE] = process.fingerprint()
            stage.check_repeat(self._label, host_facts, self._store)
            with self._turns.setdefault(host_facts.get(facts.BOOT, host.name), threading.Lock()):
                run = measure(host, architecture, self._resolved, self._label, "run", self)
        except ssh.HostError as error:
            return str(error)
        except PatchcostError as error:
            return f"On {host.name}: {error}"
        words = arguments.of_plan(plan)
        run = replace(
            run,
            environment=host_names.named(run.environment, host.name),
            arguments=None if words is None else ("--ssh", host.name, *words),
        )
        self._store.save(run)
        return run


def looked_at(
    host: ssh.Host, tick: Callable[[], None] = lambda: None
) -> AbstractContextManager[Path]:
    """Takes a snapshot of the host, which `machine.linux` can read like a root folder."""
    return ssh.call(host, f'{snapshot.functions()}\nsnapshot "$work/out"', tick=tick)


def measure(
    host: ssh.Host,
    architecture: str,
    plan: plans.Plan | plans.ResolvedPlan,
    label: str,
    origin: str,
    progress: Progress,
) -> Run:
    """Takes one run with a script and the core if possible, or else with the host's patchcost."""
    resolved = script.resolve(plan) if isinstance(plan, plans.Plan) else plan
    end = time.monotonic() + resolved.seconds

    def tick() -> None:
        progress.advance(host.name, end - time.monotonic())

    if reason := _needs_patchcost(resolved, architecture):
        # A workload's file may name others beside it, so it cannot be sent by itself.
        paths = [Path(path).absolute() for path in resolved.plan.workloads]
        described = json.dumps(script.plan_to_builtins(replace(resolved.plan, workloads=paths)))
        files = {"plan.json": described.encode(), "why": f"{reason} Install it there.".encode()}
        with ssh.call(host, _BY_PATCHCOST, files=files, tick=tick) as folder:
            run = replace(Store(folder).runs("remote")[0], label=label, origin=origin)
    else:
        with ssh.call(host, _BY_SCRIPT, files=script.files(resolved), tick=tick) as folder:
            run = collect.collect(folder / "results", label, origin)
    for warning in run.warnings:
        progress.warn(f"{host.name}: {warning}")
    return run


def read_plan(file: Path) -> plans.Plan:
    """Reads, on the far host, the plan that `measure` has sent."""
    try:
        return script.plan_from_builtins(json.loads(file.read_bytes()))
    except (ValueError, AttributeError) as error:
        raise PatchcostError(f"{file} holds no plan ({error}).") from None


def _needs_patchcost(resolved: plans.ResolvedPlan, architecture: str) -> str:
    if tests := script.unscriptable(resolved):
        return f"patchcost itself is needed for {', '.join(tests)}."
    if architecture != platform.machine():
        return f"patchcost itself is needed, since this core does not run on {architecture}."
    return ""
