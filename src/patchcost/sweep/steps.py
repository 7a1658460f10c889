"""The steps of a sweep, on Linux and Windows alike: which are left, and how each is recorded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from patchcost.errors import PatchcostError
from patchcost.measure.plan import PER_CPU, Plan
from patchcost.measure.progress import Progress
from patchcost.measure.runs import UNDER_QEMU
from patchcost.mitigations import protection
from patchcost.model import sweep
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.facts import CPUS, EMULATED
from patchcost.model.run import Run, with_doubts
from patchcost.model.sweep import SHIPPED, BootVariant, Step
from patchcost.model.words import listed
from patchcost.store.folder import Store
from patchcost.sweep.boot import kexec
from patchcost.sweep.record import Record
from patchcost.sweep.setup import SweepSetup

BOOT_TRIES = 2


class VariantError(Exception):
    """A variant cannot be booted, confirmed or measured. The others can go on."""


def done_steps(label: str, store: Store) -> set[str]:
    return {
        header.environment.get(sweep.STEP_FACT, "")
        for _, header in store.entries()
        if header.origin == sweep.ORIGIN and header.environment.get(sweep.LABEL_FACT) == label
    }


@dataclass
class Controller:
    record: Record
    setup: SweepSetup
    store: Store
    progress: Progress
    tell: Callable[[str], object]

    def _variant(self, name: str) -> BootVariant:
        return next(variant for variant in self.record.schedule.variants if variant.name == name)

    def _steps_left(self) -> Iterator[tuple[int, Step]]:
        done = done_steps(self.record.schedule.label, self.store)
        for number, step in enumerate(self.record.schedule.steps, 1):
            if str(number) not in done and step.variant not in self.record.failed:
                yield number, step

    def _plan(self) -> Plan:
        plan, cpus = self.setup.plan, self.record.normal[CPUS]
        # The copies follow the shipped machine's CPUs, or turning SMT off would change the tests.
        copies = [cpus if str(n).strip().upper() == PER_CPU else n for n in plan.copies]
        # A measurement whose connection was lost may still hold the host's lock.
        return replace(plan, copies=copies, wait=True)

    def _marked(self, run: Run, number: int, variant: BootVariant) -> Run:
        schedule, normal = self.record.schedule, self.record.normal
        doubts = []
        off = protection.turned_off(normal, run.environment)
        facts = run.environment | {
            sweep.LABEL_FACT: schedule.label,
            sweep.STEP_FACT: str(number),
            sweep.VARIANT_FACT: variant.name,
            sweep.OFF_FACT: ",".join(protection.left_open(normal, run.environment)),
        }
        if variant.apart:
            facts[sweep.APART_FACT] = "yes"
        elif stayed := [name for name in variant.exposes if name not in off]:
            text = f"The kernel kept {listed(stayed)} on, so the total leaves it out."
            doubts.append(Doubt(DoubtKind.STAYED_ON, text, ",".join(stayed)))
        if schedule.method == "kexec" and "spectre_v2" in off and (text := kexec.keeps_on(normal)):
            doubts.append(Doubt(DoubtKind.STAYED_ON, text, "kexec"))
        if variant.name != sweep.SMT_OFF and facts.get("smt") != normal.get("smt"):
            text = f"{variant.name} also turned SMT {facts.get('smt')}, which is included."
            doubts.append(Doubt(DoubtKind.SMT_CHANGED, text, variant.name))
        # A run that already has the fact EMULATED has that warning too.
        if schedule.emulated and EMULATED not in facts:
            facts[EMULATED] = "QEMU"
            doubts.append(Doubt(DoubtKind.EMULATED, UNDER_QEMU))
        return with_doubts(replace(run, environment=facts), doubts)

    def _give_up_variant(self, name: str, reason: VariantError) -> None:
        if name == SHIPPED:
            raise PatchcostError(f"The shipped variant failed: {reason}.") from None
        self.record.failed[name] = f"{reason}."
        self.progress.warn(f"{name} is given up: {reason}.")

    def _give_up(self, error: Exception) -> None:
        """Keeps the reason in the record, since it may have to outlast this machine's reboot."""
        reason = str(error) if isinstance(error, PatchcostError | OSError) else repr(error)
        self.record.failed["sweep"] = reason
        self.progress.warn(f"The sweep cannot go on: {reason}")
