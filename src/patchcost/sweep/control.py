"""Starting, resuming and reading a sweep."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from patchcost.errors import PatchcostError, unknown_name
from patchcost.machine import host
from patchcost.measure import plan as plans
from patchcost.measure import sitting
from patchcost.measure.progress import Progress
from patchcost.measure.remote import script
from patchcost.model import sweep
from patchcost.model.facts import CPUS
from patchcost.model.sweep import Instructions, Schedule, SweepReport
from patchcost.model.words import listed
from patchcost.store.folder import Store
from patchcost.sweep import machine as machines
from patchcost.sweep import record as records
from patchcost.sweep import schedule, shares, steps, walk
from patchcost.sweep import setup as setups
from patchcost.sweep.setup import SweepSetup
from patchcost.sweep.windows import by_hand

# These fields do not affect the measurements, so they may differ when a sweep is resumed.
_FREE_TO_CHANGE = ("boot_timeout_seconds",)


class SweepOutcome(Struct, frozen=True):
    # "planned" means that nothing was changed, "rebooting" that the sweep goes on after this
    # machine's reboot, and "waiting" that a Windows user must follow the instructions.
    state: Literal["planned", "rebooting", "waiting", "finished", "abandoned"]
    schedule: Schedule
    report: SweepReport | None = None
    instructions: Instructions | None = None


def run_sweep(
    setup: SweepSetup | None = None,
    *,
    yes: bool = False,
    resume: bool = False,
    abandon: bool = False,
    store: Store | None = None,
    progress: Progress | None = None,
    show_plan: Callable[[Schedule], object] = lambda _: None,
    tell: Callable[[str], object] = lambda _: None,
) -> SweepOutcome:
    """Plans a sweep, and with `yes` carries it out, or goes on with the machine's unfinished one.

    With `resume` or `abandon`, only the setup's `ssh` counts: the rest is as it was begun.
    """
    setup, store = setup or SweepSetup(), store or Store()
    setups.check(setup)
    _check_platform(setup)
    script.resolve(setup.plan)  # A fault of the plan must show before the first boot.
    target, by_registry = machines.target(setup), host.SWITCHES_IN_REGISTRY
    with records.sole_controller(target, store):
        record = records.unfinished(target, store)
        setup = _setup_to_follow(setup, record, resume or abandon, store)
        with nullcontext() if by_registry else machines.opened(setup, store) as machine:
            is_new = not record
            if not record:
                record = _new_record(setup, machine, target)
            elif yes and machine and setup.qemu:
                machine.first_look()
                # The guest ended because its controller did, so this does not count as a failed
                # boot.
                record.asked = 0
            done = len(steps.done_steps(record.schedule.label, store))
            planned = replace(record.schedule, done=done)
            # On Windows the command is run at each step, and the plan would bury the instructions.
            if not yes or not (abandon or (by_registry and not is_new)):
                show_plan(planned)
            if not yes:
                return SweepOutcome("planned", planned)
            if planned.obstacles:
                raise PatchcostError(f"Nothing was changed. {' '.join(planned.obstacles)}")
            store.prepare()
            record.ending |= abandon
            records.save(record, store)
            progress = progress or Progress()
            try:
                if machine:
                    walk.Walk(record, setup, store, progress, tell, machine).finish()
                elif instructions := by_hand.Guide(record, setup, store, progress, tell).go_on():
                    return SweepOutcome("waiting", planned, instructions=instructions)
            except machines.RebootingError:
                return SweepOutcome("rebooting", planned)
    if abandon and record.restored:
        return SweepOutcome("abandoned", planned)
    return SweepOutcome("finished", planned, sweep_report(planned.label, store=store))


def sweep_report(label: str = "", *, store: Store | None = None) -> SweepReport:
    """The shares of a stored sweep, by default the latest, finished or not."""
    store = store or Store()
    entries = [entry for entry in store.entries() if entry.header.origin == sweep.ORIGIN]
    labels = [entry.header.environment.get(sweep.LABEL_FACT, "") for entry in entries]
    label = label or records.latest_label(store) or (labels[-1] if labels else "")
    record = records.named(label, store)
    if label not in labels and not record:
        if not labels:
            raise PatchcostError(f"{store.folder} holds no sweep. Plan one with: patchcost sweep")
        raise unknown_name("sweep", label, labels, f"The latest is {labels[-1]}.")
    chosen = [entry for entry, name in zip(entries, labels, strict=True) if name == label]
    try:
        report = shares.report(list(store.read(chosen)))
    except PatchcostError as error:
        if not (record and record.failed):
            raise
        reasons = [f"{name}: {reason}" for name, reason in record.failed.items()]
        back = [f"{record.schedule.host} is as it began."] if record.restored else []
        raise PatchcostError("\n".join(["The sweep has no result.", *reasons, *back])) from error
    if not record:
        return report
    return replace(report, failed=record.failed, restored=record.restored)


def _check_platform(setup: SweepSetup) -> None:
    if not host.CAN_SWITCH_MITIGATIONS:
        raise PatchcostError("sweep needs Linux or Windows.")
    flags = {"--ssh": setup.ssh, "--kernel": setup.kernels, "--method": setup.method != "auto"}
    for flag in filter(flags.get, flags):
        host.needs_linux(f"sweep {flag}")


def _setup_to_follow(
    setup: SweepSetup, record: records.Record | None, as_begun: bool, store: Store
) -> SweepSetup:
    if not record:
        if as_begun:
            raise PatchcostError(f"{machines.target(setup)} has no unfinished sweep in this store.")
        if setup.label and steps.done_steps(setup.label, store):
            raise PatchcostError(
                f"There is a sweep {setup.label!r} already. See it with --report, or give another "
                "--label."
            )
        return setup
    begun = records.setup_of(record)
    if as_begun:
        return begun
    now, then = records.describe(setup), records.describe(begun)
    changed = [name for name in now if now[name] != then[name] and name not in _FREE_TO_CHANGE]
    if changed:
        raise PatchcostError(
            f"{record.schedule.label} is unfinished on {record.target}, and was begun with another "
            f"{listed(changed)}. Go on with it by --resume, or end it by --abandon."
        )
    return setup


def _new_record(setup: SweepSetup, machine: machines.Machine | None, target: str) -> records.Record:
    sight = machine.first_look() if machine else None
    normal = sight.facts if sight else sitting.environment(plans.Plan())
    plans.workloads(setup.plan, normal, int(normal[CPUS]))
    if machine and sight:
        planned, command_line = schedule.draw_up(setup, machine, sight), sight.command_line
    else:
        planned, command_line = by_hand.draw_up(setup, normal), ""
    return records.Record(target, records.describe(setup), planned, normal, command_line)
