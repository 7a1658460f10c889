"""Plans a sweep's variants and steps from the state of a machine, without changing it."""

import random
from collections.abc import Sequence
from datetime import datetime

from patchcost.errors import PatchcostError
from patchcost.measure import plan as plans
from patchcost.measure.remote import script
from patchcost.mitigations import protection
from patchcost.mitigations import variants as boot_variants
from patchcost.model.facts import EMULATED, KERNEL
from patchcost.model.sweep import SHIPPED, BootVariant, Schedule, Step
from patchcost.model.words import listed
from patchcost.sweep import live
from patchcost.sweep.access import Sight, findings
from patchcost.sweep.boot import kexec
from patchcost.sweep.boot.booting import Way
from patchcost.sweep.machine import Machine
from patchcost.sweep.setup import SweepSetup


def label(setup: SweepSetup) -> str:
    return setup.label or f"sweep-{datetime.now().astimezone():%Y%m%d-%H%M%S}"


def draw_up(setup: SweepSetup, machine: Machine, sight: Sight) -> Schedule:
    facts, name = sight.facts, machine.access.name
    if sight.is_sweep_boot:
        raise PatchcostError(
            f"The present boot of {name} belongs to a sweep that this store knows nothing of, so "
            "mitigations may be off. Resume that sweep, or reboot it."
        )
    running = facts.get(KERNEL, "")
    if running in setup.kernels:
        raise PatchcostError(f"{running} is running already, as `shipped`. Name another --kernel.")
    offered = boot_variants.offered(facts, sight.architecture, sight.smt_control)
    with findings(machine.access, live.SURVEY) as survey:
        offered = [live.preferred(variant, live.switched_on(survey)) for variant in offered]
    variants = boot_variants.choose(offered, setup.variants, setup.kernels)
    if len(variants) < 2:
        raise PatchcostError(
            f"There is nothing to set against {name} as shipped: no mitigation that can be "
            "switched is chosen or active. See patchcost status, or name another --kernel."
        )
    way, notes = Way("none"), []
    if _needs_boots(variants):
        way = machine.booter.choose(setup.method, [running, *setup.kernels])
        notes += [way.note, *machine.notes()]
        notes += [kexec.keeps_on(facts)] if way.method == "kexec" else []
    if setup.ssh and (tests := script.unscriptable(script.resolve(setup.plan))):
        notes.append(f"patchcost must be installed on {name}, for {listed(tests)}.")
    switched = boot_variants.by_flaw(offered)
    if fixed := [flaw for flaw in protection.active(facts) if flaw not in switched]:
        notes.append(f"No known switch turns off {listed(fixed, len(fixed))} on this machine.")
    needs_root = any(variant.at_run_time for variant in variants)
    return Schedule(
        label=label(setup),
        host=name,
        method=way.method,
        variants=tuple(variants),
        steps=shuffled_steps(variants, setup.repeats),
        seconds=plans.budget_seconds(setup.plan),
        emulated=machine.is_emulated or EMULATED in facts,
        notes=tuple(filter(None, notes)),
        obstacles=tuple(filter(None, [machine.obstacle(needs_root), way.obstacle])),
    )


def _needs_boots(variants: Sequence[BootVariant]) -> bool:
    return any(variant.parameters or variant.kernel for variant in variants)


def shuffled_steps(variants: Sequence[BootVariant], repeats: int) -> tuple[Step, ...]:
    """Takes every variant once per repeat, in a new order, so that drift falls on all alike."""
    with_shipped = [SHIPPED, *(variant.name for variant in variants if variant.at_run_time)]
    alone = [[variant.name] for variant in variants if variant.name not in with_shipped]
    boots = [with_shipped, *alone]
    order = [names for _ in range(repeats) for names in random.sample(boots, len(boots))]
    return tuple(
        Step(name, number if _needs_boots(variants) else 0)
        for number, names in enumerate(order, 1)
        for name in random.sample(names, len(names))
    )
