"""Estimates what this machine's mitigations cost a program, without a reboot."""

import platform
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from patchcost import mitigations
from patchcost.causes import (
    attribution,
    counting,
    mechanisms,
    opt_in,
    profile,
    published,
    quick,
    restrictions,
    sweep_costs,
)
from patchcost.causes.mechanisms import Mechanism
from patchcost.causes.pieces import Findings
from patchcost.causes.subject import Subject, open_subject
from patchcost.errors import PatchcostError
from patchcost.guests.setup import GuestSetup
from patchcost.machine import host, linux
from patchcost.measure import engine, switches
from patchcost.measure import plan as plans
from patchcost.measure.progress import Progress
from patchcost.measure.samplers.sampler import Bench
from patchcost.model import cpu_time, facts, secrets, sweep
from patchcost.model.causes import Estimate, Usage
from patchcost.model.doubts import Doubt, DoubtKind, texts
from patchcost.model.status import Status
from patchcost.model.variant import PLAIN, SWITCHES, Variant
from patchcost.store.folder import Store
from patchcost.workloads.workload import CommandWorkload

_SECONDS, _OBSERVING_SECONDS = 40.0, 5.0
SUITE_SECONDS = 15.0
# These are shares of the time budget. The paired runs get the rest.
_INSTRUCTIONS_SHARE, _COUNTING_SHARE, _PROFILE_SHARE = 0.02, 0.4, 0.12
# A model may overshoot, so mitigations are taken to fill at most this share of the kernel's time.
_MOST_OF_THE_KERNEL = 0.75


def estimate(
    plan: plans.Plan | None = None,
    *,
    pid: int | None = None,
    unit: str | None = None,
    status: Status | None = None,
    guests: GuestSetup | None = None,
    store: Store | None = None,
    progress: Progress | None = None,
) -> Estimate:
    """Estimates for the plan's command, a running server, or both, or else for the system suite.

    With another machine's `status`, it prices that machine's mitigations from published figures.
    With `guests`, it measures each mitigation in virtual machines.
    """
    host.needs_linux("estimate")
    plan, store, progress = plan or plans.Plan(), store or Store(), progress or Progress()
    if guests and (status or pid is not None or unit is not None):
        raise PatchcostError(
            "Guests run a command on this machine's CPU, so they take no --from, --pid or --unit."
        )
    if not (guests or status):
        return _here(plan, pid, unit, store, progress)
    with open_subject(plan, pid, unit, _OBSERVING_SECONDS, progress) as program:
        usage = _usage(program, _OBSERVING_SECONDS if guests else program.seconds)
    if status:
        return _elsewhere(status, program, usage)
    from patchcost.causes import in_guests

    assert guests
    return in_guests.estimate(plan, usage, guests, progress)


def _usage(program: Subject, seconds: float) -> Usage:
    if program.plan.command or program.has_server:
        return counting.observe(program, seconds).usage
    suite = quick.suite(host.environment(), len(host.usable_cpus()))
    return quick.usage(opt_in.try_switches(program, (), suite, (), seconds).plain)


def _elsewhere(status: Status, program: Subject, usage: Usage) -> Estimate:
    active = [flaw for flaw in status.vulnerabilities if mitigations.is_active(flaw)]
    cpu = published.nearest(status.vulnerabilities)
    findings = attribution.at_published_prices(_unmitigated(usage), cpu, is_paid=False)
    rows = attribution.costs(active, findings, "x86_64" if cpu else "")
    cost, interval, lower_bound = attribution.total(rows, active, is_paid=False)
    basis = (
        f"The prices are those that {published.THESIS} and others give for {cpu.name}, the nearest "
        "CPU. The program's events and times are this machine's."
        if cpu
        else "No prices are published for this kind of machine. Run estimate on it."
    )
    doubts = (Doubt(DoubtKind.ASSUMED, basis), *_doubts(status, program))
    return Estimate(
        subject=program.name,
        server_only=program.server_only,
        cost=cost,
        cost_interval=interval,
        lower_bound=lower_bound,
        mitigations=rows,
        usage=usage,
        warnings=texts(doubts),
        doubts=doubts,
    )


def _unmitigated(usage: Usage) -> Usage:
    """Takes what this machine's own mitigations are known to cost out of the program's times."""
    flaws = host.status().vulnerabilities
    active = list(filter(mitigations.is_active, flaws))
    findings = attribution.at_published_prices(usage, published.nearest(flaws), is_paid=True)
    cost = attribution.total(attribution.costs(active, findings), active).cost or 0.0
    paid_ns = min(usage.time_ns * cost / (1 + cost), _MOST_OF_THE_KERNEL * usage.system_ns)
    return replace(usage, time_ns=usage.time_ns - paid_ns, system_ns=usage.system_ns - paid_ns)


def _here(
    plan: plans.Plan, pid: int | None, unit: str | None, store: Store, progress: Progress
) -> Estimate:
    status = host.status()
    here = host.environment() | plans.facts(plan)
    active = [flaw for flaw in status.vulnerabilities if mitigations.is_active(flaw)]
    used = [mechanism for flaw in active for mechanism in mechanisms.in_use(flaw, active)]
    of_suite = not plan.command and pid is None and unit is None
    seconds = SUITE_SECONDS if of_suite else _SECONDS

    with open_subject(plan, pid, unit, seconds, progress) as program:
        instructions_ns = _time_instructions(program, used)
        profile_seconds = _PROFILE_SHARE * program.seconds
        seen_on: frozenset[str] = frozenset()
        if of_suite:
            suite = quick.suite(here, len(host.usable_cpus()))
            left = program.seconds_left - profile_seconds
            tried = opt_in.try_switches(program, active, suite, (), left)
            usage = quick.usage(tried.plain)
            measured = {measurement.test for measurement in tried.plain}
            ran = [workload for workload in suite if workload.test in measured]
            cpu_times, samples = profile.of_suite(program, ran, profile_seconds)
        else:
            usage, seen_on = counting.observe(program, _COUNTING_SHARE * program.seconds)
            cpu_times, samples = profile.of_program(program, profile_seconds)
            workloads = [
                replace(workload, warmups=0)
                for workload in plans.workloads(plan, here, 1)
                if isinstance(workload, CommandWorkload)
            ]
            tried = opt_in.try_switches(
                program, active, workloads, seen_on, program.seconds_left, usage.wall_ns / 1e9
            )

    notes = [] if samples else ["There is no profile of the kernel, which needs root."]
    if "indirect-branch" in tried.costs and tried.costs["indirect-branch"].if_enabled:
        flipped = Variant(name="", core_options={"indirect-branch": "on"})
        notes += texts(switches.doubts([flipped], here))
    sweeps = (entry for entry in store.entries() if entry.header.origin == sweep.ORIGIN)
    runs = [run for run in store.read(sweeps) if facts.EMULATED not in run.environment]
    parts = attribution.parts(active, platform.machine())
    # The model prices the kernel's ordinary work, and a filter has few branches and returns.
    in_filters_ns = min(restrictions.in_filters_ns(cpu_times, usage), usage.system_ns)
    findings = Findings(
        replace(usage, system_ns=usage.system_ns - in_filters_ns),
        instructions_ns,
        samples,
        tried.costs,
        {} if program.server_only else sweep_costs.measured(runs, here, parts),
        {} if of_suite else sweep_costs.predicted(runs, here, parts, usage),
        linux.cpu_flags(),
        published.nearest(status.vulnerabilities),
        in_filters_ns=in_filters_ns,
    )
    rows = attribution.costs(active, findings, platform.machine())
    cost, interval, lower_bound = attribution.total(rows, active)
    restricted = restrictions.find(cpu_times, seen_on, tried.costs, _own_settings(here))
    doubts = (*_doubts(status, program), *restrictions.doubts(restricted))
    # What is on for one process alone is measured with ab, and needs no sweep.
    by_process = {SWITCHES.get(restriction.name) for restriction in restricted}
    by_boot = [row for row in rows if row.name not in by_process]
    return Estimate(
        subject=program.name,
        server_only=program.server_only,
        cost=cost,
        cost_interval=interval,
        lower_bound=lower_bound,
        mitigations=rows,
        usage=usage,
        restrictions=restricted,
        cpu_times=cpu_times,
        sweep_command=_sweep_command(plan)
        if attribution.total(by_boot, active).lower_bound
        else "",
        notes=tuple(notes),
        warnings=texts(doubts),
        doubts=doubts,
        emulated=facts.EMULATED in here,
    )


def _own_settings(here: Mapping[str, str]) -> dict[str, str]:
    return {
        cpu_time.SECCOMP_FILTERS: here.get("seccomp_filters", ""),
        cpu_time.STORE_BYPASS: here.get("process_store_bypass", ""),
    }


def _doubts(status: Status, program: Subject) -> tuple[Doubt, ...]:
    return (*(Doubt(DoubtKind.REMARK, text) for text in status.warnings), *program.doubts)


def _time_instructions(program: Subject, used: Sequence[Mechanism]) -> dict[str, float]:
    """Tests that this processor's core lacks are skipped without a warning."""
    tests = quick.instructions(used)
    bench = Bench(program.scratch, host.usable_cpus())
    seconds = _INSTRUCTIONS_SHARE * program.seconds
    [measurements] = engine.measure(tests, [(PLAIN, bench)], seconds, Progress())
    return {measurement.test: measurement.value for measurement in measurements}


def _sweep_command(plan: plans.Plan) -> str:
    prepare = ["--prepare", plan.prepare] if plan.prepare else []
    command = ["--", *plan.command] if plan.command else []
    text = secrets.command_line(["patchcost", "sweep", *prepare, *command])
    return text.encode(errors="backslashreplace").decode()
