"""Taking a machine through the steps of a record, and back to how it began.

Each move is decided from the record and from what the machine says now, never from memory, so a
controller may die anywhere and the next one takes the same path.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from patchcost.errors import PatchcostError
from patchcost.measure.remote.ssh import UnreachableError
from patchcost.model.facts import BOOT, BOOT_PARAMETERS, CPU, HOST, KERNEL, SWEEP_MARK
from patchcost.model.run import Run
from patchcost.model.sweep import SHIPPED, BootVariant, Step
from patchcost.sweep import confirming, live
from patchcost.sweep import record as records
from patchcost.sweep.access import Sight
from patchcost.sweep.boot import booting, unit
from patchcost.sweep.guard import Guard
from patchcost.sweep.machine import HungError, Machine, RebootingError
from patchcost.sweep.steps import BOOT_TRIES, Controller, VariantError, done_steps

_CONNECTIONS = 3
# The record holds these in place of the number of a scheduled boot.
_NORMAL_BOOT, _INTERRUPTED = -1, -2
# With this parameter, a kernel that panics reboots normally by itself.
_ON_PANIC = "panic=30"
_RESUME = "The finished runs are stored, and the same command resumes."


@dataclass
class Walk(Controller):
    machine: Machine

    def __post_init__(self) -> None:
        self._schedule, self._name = self.record.schedule, self.machine.access.name
        self._settled_boot = ""
        self._put_back = live.put_back(self._schedule.variants)
        rescue = self._put_back
        if self._schedule.method != "none":
            # Without its unit, a sweep of this machine stays stopped until someone resumes it.
            disarm = booting.disarming(self._schedule.method)
            rescue = f"({disarm}:)\n{unit.REMOVE}{booting.REBOOT}"
        self._guard = Guard(self.setup.boot_timeout_seconds, rescue)

    def finish(self) -> None:
        """Raises RebootingError whenever this machine itself has to go down."""
        try:
            try:
                if not self.record.ending:
                    self._steps()
            except (HungError, UnreachableError, RebootingError):
                raise
            except Exception as error:  # Even a bug must not leave the machine weakened.
                self._give_up(error)
            self.record.ending = True
            self._save()
            self._go_back()
        except (HungError, UnreachableError) as error:
            raise PatchcostError(
                f"{error}\nMitigations may be off there until its next boot, which will be a "
                f"normal one. It reboots by itself unless it hangs; if it does, reset it. {_RESUME}"
            ) from None
        except BaseException as stop:
            if not isinstance(stop, Exception):
                self._leave_in_haste()
            raise

    def _steps(self) -> None:
        if self._schedule.method != "none":
            self._look()  # It must be the same machine before anything on it is changed.
            self.machine.begin(self._guard, self.record.command_line)
        for number, step in self._steps_left():
            self.tell(f"Step {number} of {len(self._schedule.steps)}: {step.variant}")
            try:
                self.store.save(self._take_with_retries(number, step))
            except VariantError as reason:
                self._give_up_variant(step.variant, reason)
                self._save()

    def _take_with_retries(self, number: int, step: Step) -> Run:
        for _ in range(_CONNECTIONS - 1):
            try:
                return self._take(number, step)
            except UnreachableError:
                self.progress.warn(f"The connection to {self._name} was lost. Trying again.")
        return self._take(number, step)

    def _take(self, number: int, step: Step) -> Run:
        variant = self._variant(step.variant)
        sight = self._reach(step.boot, variant) if step.boot else self._look()
        with self.machine.guarded(self._guard):
            return self._marked(self._measure(step, variant, sight), number, variant)

    def _measure(self, step: Step, variant: BootVariant, sight: Sight) -> Run:
        if step.boot and self._settled_boot != sight.facts.get(BOOT):
            self._settled_boot = sight.facts.get(BOOT, "")
            if self.setup.settle_seconds:
                time.sleep(self.setup.settle_seconds)
                sight = self._look()
        if variant.name == SHIPPED or variant.at_run_time:
            sight = self._switched_back(sight)
        if variant.at_run_time:
            self._verify(self._variant(SHIPPED), sight.facts)
        with self._switched(variant, sight) as sight:
            self._verify(variant, sight.facts)
            label = f"{self._schedule.label}.{variant.name}"
            try:
                run = self.machine.access.measure(self._plan(), label, self.progress)
            except PatchcostError as error:
                # A workload that has never worked would fail in every variant.
                never_worked = not done_steps(self._schedule.label, self.store)
                if isinstance(error, UnreachableError) or variant.name == SHIPPED or never_worked:
                    raise
                raise VariantError(str(error).rstrip(".")) from None
        if step.boot and run.environment.get(BOOT) != self._settled_boot:
            raise UnreachableError(f"{self._name} has rebooted by itself.")
        return run

    def _verify(self, variant: BootVariant, facts: dict[str, str]) -> None:
        if fault := confirming.fault(variant, self.record.normal, facts):
            raise VariantError(fault)

    def _look(self, left: str = "") -> Sight:
        sight = self.machine.wait(left)
        for fact in (HOST, CPU):
            was, now = self.record.normal.get(fact), sight.facts.get(fact)
            if now != was:
                # Another machine must not be rebooted, not even to restore it.
                raise HungError(f"{self._name} is another machine: its {fact} is {now}, not {was}.")
        return sight

    def _reach(self, boot: int, variant: BootVariant) -> Sight:
        """Brings the machine into this boot of the schedule, unless it is there already."""
        record, method = self.record, self._schedule.method
        sight = self._look()
        while True:
            if record.asked != boot:
                record.misses = 0
            elif sight.facts.get(BOOT) != record.left:
                self.machine.booter.disarm(method)
                if sight.is_sweep_boot:
                    return sight
                record.misses += 1
            if record.misses >= BOOT_TRIES:
                raise VariantError(f"its boot did not come up, in {BOOT_TRIES} tries")
            line = record.normal.get(BOOT_PARAMETERS, "").split()
            panic = [] if any(word.startswith("panic=") for word in line) else [_ON_PANIC]
            record.asked, record.left = boot, sight.facts.get(BOOT, "")
            self._save()
            release = variant.kernel or record.normal[KERNEL]
            parameters = [*variant.parameters, *panic, SWEEP_MARK]
            self.machine.booter.boot(method, release, parameters, record.command_line)
            try:
                sight = self._look(record.left)
            except HungError:
                if not self.machine.can_be_reset:
                    raise
                self.machine.booter.boot_normally()
                sight = self._look(record.left)

    @contextmanager
    def _switched(self, variant: BootVariant, sight: Sight) -> Iterator[Sight]:
        if not variant.at_run_time:
            yield sight
            return
        try:
            try:
                self.machine.access.change(live.turn_off(variant))
            except UnreachableError:
                raise
            except PatchcostError as error:
                raise VariantError(f"the kernel refused the switch. {error}") from None
            yield self._look()
        finally:
            with suppress(PatchcostError):  # The next step or the restoring tries again.
                self.machine.access.change(live.put_back([variant]))

    def _switched_back(self, sight: Sight) -> Sight:
        """Turns on again what a controller that was killed may have left off."""
        has_files = any(variant.switches for variant in self._schedule.variants)
        if self._put_back and (has_files or sight.smt_control == "off"):
            self.machine.access.change(self._put_back)
            return self._look()
        return sight

    def _go_back(self) -> None:
        record, sight = self.record, self._look()
        if record.asked:
            self.machine.booter.disarm(self._schedule.method)
            may_reboot = record.asked != _NORMAL_BOOT or sight.facts.get(BOOT) == record.left
            # Reboot only once, or a machine whose every boot has the mark would never stop.
            if sight.is_sweep_boot and may_reboot:
                self.tell("Booting the normal configuration.")
                record.asked, record.left = _NORMAL_BOOT, sight.facts.get(BOOT, "")
                self._save()
                self.machine.booter.boot_normally()
                sight = self._look(record.left)
        if differences := confirming.differences(record.normal, self._switched_back(sight).facts):
            # Modules that load late, such as KVM's, change some of the statuses.
            time.sleep(self.setup.settle_seconds)
            differences = confirming.differences(record.normal, self._look().facts)
        if record.asked and (files := self.machine.marked_files()):
            differences.append(
                f"a variant's parameters were copied into {', '.join(files)}, where you must "
                f"remove them, and {SWEEP_MARK} too"
            )
        self.machine.end()
        record.finished, record.restored = True, not differences
        if differences:
            record.failed["normal boot"] = f"It is not as it began: {'; '.join(differences)}."
        self._save()

    def _leave_in_haste(self) -> None:
        """Starts to restore the machine after Ctrl-C, and does not wait for it."""
        outcome = f"Mitigations may be off on {self._name} until its next boot."
        if not self.record.asked or self.machine.can_be_reset:
            outcome = ""
        elif not self.machine.goes_down_with_us:
            with suppress(PatchcostError, RebootingError):
                self.machine.booter.disarm(self._schedule.method)
                if self.machine.access.look().is_sweep_boot:
                    self.record.asked = _INTERRUPTED
                    self._save()
                    self.machine.booter.boot_normally()
                    outcome = f"{self._name} is rebooting into its normal configuration."
        self.progress.warn(f"{outcome} {_RESUME}".strip())

    def _save(self) -> None:
        try:
            records.save(self.record, self.store)
        except OSError as error:
            # A full disk must not prevent the machine from being restored.
            if not self.record.ending:
                raise
            self.progress.warn(f"Cannot write to {self.store.folder}: {error.strerror}.")
