"""A sweep of Windows: the user sets the registry and restarts, and patchcost measures.

Windows has no setting that lasts for one boot only, so nothing here changes any.
"""

import time
from dataclasses import dataclass

from patchcost.errors import PatchcostError
from patchcost.measure import plan as plans
from patchcost.measure import sitting
from patchcost.mitigations import variants as boot_variants
from patchcost.model import facts, sweep
from patchcost.model.sweep import SHIPPED, BootVariant, Instructions, Schedule, Step
from patchcost.model.variant import PLAIN
from patchcost.sweep import access, schedule
from patchcost.sweep import record as records
from patchcost.sweep.setup import SweepSetup
from patchcost.sweep.steps import BOOT_TRIES, Controller, VariantError
from patchcost.sweep.windows import overrides

_WAY_BACK = -1  # The record holds this in place of a step's number.
_UPDATES = "Pause Windows Update first: an update that a restart installs ends the sweep."
_LEFT_OPEN = (
    "The registry keeps the sweep's values, through restarts too. The same command resumes, and "
    "patchcost sweep --abandon --yes gives the way back."
)


def draw_up(setup: SweepSetup, normal: dict[str, str]) -> Schedule:
    _, *others = boot_variants.choose(overrides.offered(normal), setup.variants, ())
    if not others:
        why = normal.get(facts.UNANSWERED, "See patchcost status.")
        raise PatchcostError(
            "There is nothing to set against this machine as shipped: no mitigation that the "
            f"registry can switch is known to be active. {why}"
        )
    variants = (overrides.shipped(normal), *others)
    names = [step.variant for step in schedule.shuffled_steps(variants, setup.repeats)]
    # The shipped variant is first, so that a bad workload fails before anything is changed.
    names.remove(SHIPPED)
    return Schedule(
        label=schedule.label(setup),
        host="this machine",
        method="registry",
        variants=variants,
        steps=tuple(Step(name, boot) for boot, name in enumerate([SHIPPED, *names])),
        seconds=plans.budget_seconds(setup.plan),
        emulated=facts.EMULATED in normal,
        notes=(_UPDATES,),
        obstacles=tuple(filter(None, [access.forbidden()])),
    )


@dataclass
class Guide(Controller):
    def __post_init__(self) -> None:
        self._now = sitting.environment(plans.Plan())

    def go_on(self) -> Instructions | None:
        """Does all that this boot allows, and returns what the user must do next, if anything."""
        record = self.record
        try:
            instructions = None if record.ending else self._steps()
        except PatchcostError as error:
            instructions = None
            self._give_up(error)
        except BaseException:
            if not overrides.is_set(self._variant(SHIPPED), self._now):
                self.progress.warn(_LEFT_OPEN)
            raise
        if not instructions:
            record.ending = True
            instructions = self._way_back()
        records.save(record, self.store)
        return instructions

    def _steps(self) -> Instructions | None:
        record, planned = self.record, self.record.schedule
        for fact in (facts.CPU, facts.KERNEL, "kernel_build", facts.MICROCODE):
            if (now := self._now.get(fact)) != (was := record.normal.get(fact)):
                raise PatchcostError(f"The {fact} is now {now}, and was {was}. Begin a new sweep.")
        for number, step in self._steps_left():
            variant, title = self._variant(step.variant), f"{number} of {len(planned.steps)}"
            try:
                if instructions := self._reach(number, variant, f"Step {title} is {variant.name}."):
                    return instructions
            except VariantError as reason:
                self._give_up_variant(variant.name, reason)
                continue
            self.tell(f"Step {title}: the status shows {variant.name}. Measuring.")
            if instructions := self._measure(number, step, variant):
                return instructions
        return None

    def _measure(self, number: int, step: Step, variant: BootVariant) -> Instructions | None:
        if step.boot:
            time.sleep(self.setup.settle_seconds)
        label = f"{self.record.schedule.label}.{variant.name}"
        try:
            [run] = sitting.sit(self._plan(), {label: PLAIN}, sweep.ORIGIN, self.progress)
        except PatchcostError as error:
            if not step.boot:
                raise
            # The user is at the machine, and may be able to fix the error without a restart.
            self.progress.warn(f"Nothing was measured: {error}")
            return Instructions(variant.name, f"Step {number} is still to be measured.", ())
        self.store.save(self._marked(run, number, variant))
        self.record.left = self._now.get(facts.BOOT, "")  # Each step has a boot of its own.
        return None

    def _way_back(self) -> Instructions | None:
        record, shipped = self.record, self._variant(SHIPPED)
        is_set = overrides.is_set(shipped, self._now)
        if not is_set or overrides.fault(shipped, record.normal, self._now):
            try:
                return self._reach(_WAY_BACK, shipped, "Now put the machine back as it began.")
            except VariantError as reason:
                record.failed["normal boot"] = f"It is not as it began: {reason}."
        record.finished, record.restored = True, "normal boot" not in record.failed
        return None

    def _reach(self, number: int, variant: BootVariant, title: str) -> Instructions | None:
        """Says how to reach this variant in a fresh boot, or None if the machine is there."""
        record, boot = self.record, self._now.get(facts.BOOT, "")
        fault = overrides.fault(variant, record.normal, self._now)
        is_set, restarted = overrides.is_set(variant, self._now), not boot or boot != record.left
        if is_set and restarted and not fault:
            return None
        if record.asked != number:
            record.misses = 0
        elif not is_set:
            title += " The registry does not hold its values yet."
        elif not restarted:
            title += " The registry is set, but Windows has not restarted since."
        else:
            # The user may have set the values after restarting, so one failure proves nothing.
            record.misses += 1
            if record.misses >= BOOT_TRIES:
                raise VariantError(f"after {BOOT_TRIES} restarts with its values, {fault}")
            title += f" The registry is set, but {fault}."
        record.asked, record.left = number, boot
        commands = () if is_set else variant.commands
        return Instructions(variant.name, title, (*commands, overrides.RESTART))
