"""Boots a guest for each variant, and has the engine measure them by turns, boot after boot."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import UTC, datetime
from functools import cache, cached_property
from pathlib import Path

from msgspec.structs import replace

from patchcost.errors import PatchcostError
from patchcost.guests import fidelity, initramfs, kernels, qemu, sharing
from patchcost.guests.guest import Guest
from patchcost.guests.protocol import Load
from patchcost.guests.setup import GuestSetup
from patchcost.machine import host, linux
from patchcost.machine.locks import sole_measurement
from patchcost.machine.scratch import scratch_folder
from patchcost.measure import engine, runs, sitting
from patchcost.measure import plan as plans
from patchcost.measure.doubts import DoubtCollector
from patchcost.measure.progress import Progress
from patchcost.measure.samplers.sampler import Bench, Sampler
from patchcost.mitigations import switches as boot_switches
from patchcost.mitigations import variants as boot_variants
from patchcost.model import facts
from patchcost.model.doubts import Doubt, DoubtEffect, effect
from patchcost.model.run import Measurement, Run, new_id
from patchcost.model.sweep import SMT_OFF, BootVariant
from patchcost.model.variant import PLAIN, SWITCHES, Variant
from patchcost.workloads.suites.storage import StorageWorkload
from patchcost.workloads.workload import Workload

_MOST_CPUS = 4
_BOOT_TRIES = 4
_LEAST_MEGABYTES, _MOST_MEGABYTES = 512, 4096
_PROBES = plans.Plan(tests=fidelity.PROBES, copies=[1])
_PROBE_SECONDS = 0.5


class Guests:
    """Starts guests that are alike but for their variants."""

    def __init__(self, setup: GuestSetup, progress: Progress) -> None:
        self._setup, self._progress = setup, progress
        self._program = qemu.program(setup.emulate)
        self._archive = cache(initramfs.build)
        # Half of the CPUs stay free for QEMU's own work and for this process.
        cpus = host.usable_cpus()
        self._cpus = cpus[: min(max(1, len(cpus) // 2), _MOST_CPUS)]
        self._facts = {facts.CPUS: str(len(self._cpus))}
        if setup.emulate:
            self._facts[facts.EMULATED] = "QEMU"

    @cached_property
    def plain_facts(self) -> dict[str, str]:
        """Boots a guest only to read its status."""
        self._progress.advance("reading a guest's status", 0)
        with self.booted([PLAIN]) as [guest]:
            return guest.first_reply.facts

    def offered(self) -> list[BootVariant]:
        """Those of a sweep's variants that make a difference in a guest."""
        return [
            variant
            for variant in boot_variants.offered(self.plain_facts, "x86_64", "")
            if variant.name != SMT_OFF
            if not variant.exposes or not set(variant.exposes) <= set(fidelity.HOST_ONLY)
        ]

    def _with_parameters(self, variant: Variant) -> Variant:
        if not variant.by_status:
            return variant
        _, chosen = boot_variants.choose(self.offered(), [variant.name], ())
        return replace(variant, boot_parameters=chosen.parameters)

    def sit(self, plan: plans.Plan, variants: Mapping[str, Variant], origin: str) -> list[Run]:
        """Returns a run for each boot of each variant, with the variant's key as its label."""
        together = tuple(map(self._with_parameters, variants.values()))
        if any(name in variant.core_options for variant in together for name in SWITCHES):
            raise PatchcostError(
                "ssbd= and indirect-branch= need no guest. Measure them in a separate ab."
            )
        plan = replace(plan, folder=None)
        shared = sharing.choose(self._program, self._kernels(together))
        of_guests = self._facts | {facts.GUEST: f"{self._setup.emulate or 'KVM'}, {shared.name}"}
        here = sitting.environment(plan) | of_guests
        plans.workloads(plan, here, len(self._cpus))  # This refuses a bad plan before any boot.
        seconds = plans.budget_seconds(plan) / self._setup.repeats
        doubts = DoubtCollector()
        if not (self._setup.emulate or sharing.has_huge_pages(shared)):
            doubts.add(fidelity.WITHOUT_HUGE_PAGES)
        of_earlier_boots: list[Doubt] = []
        measured = []
        with sole_measurement(plan.wait):
            for boot in range(self._setup.repeats):
                began, started = datetime.now(UTC), time.monotonic()
                self._progress.advance(f"boot {boot + 1} of {self._setup.repeats}", 0)
                with self.booted(together) as guests:
                    first = guests[0].first_reply
                    for variant, guest in zip(together, guests, strict=True):
                        fidelity.confirm(variant, guest.first_reply, together[0], first)
                    if not boot:
                        doubts.add(
                            *fidelity.doubts(first.facts, here, self._probe(guests[0], here))
                        )
                        for variant, guest in zip(together, guests, strict=True):
                            reply = guest.first_reply
                            doubts.add(*fidelity.exposure(variant, reply, together[0], first))
                    of_boot = DoubtCollector()
                    sides = self._measure(plan, here, together, guests, seconds, of_boot)
                doubts.add(*confirmed(of_boot, of_earlier_boots))
                of_earlier_boots += of_boot
                pairing = new_id()
                for label, guest, (own, results) in zip(variants, guests, sides, strict=True):
                    known = self._own_facts(plan, here) | guest.first_reply.facts | own | of_guests
                    run = runs.build(
                        *(label, origin, known, results),
                        began=began,
                        seconds=time.monotonic() - started,
                        disturbances=(),
                        doubts=doubts,
                    )
                    measured.append(replace(run, sitting=pairing))
        return measured

    def _own_facts(self, plan: plans.Plan, here: Mapping[str, str]) -> dict[str, str]:
        return {fact: here[fact] for fact in (facts.CORE, "patchcost")} | plans.facts(plan)

    def _measure(
        self,
        plan: plans.Plan,
        here: dict[str, str],
        variants: tuple[Variant, ...],
        guests: Sequence[Guest],
        seconds: float,
        doubts: DoubtCollector,
    ) -> list[tuple[dict[str, str], tuple[Measurement, ...]]]:
        """Returns each guest's measurements, after the facts that its samplers added."""
        workloads = [_fitted(test) for test in plans.workloads(plan, here, len(self._cpus))]
        for position, guest in enumerate(guests):
            guest.ask(Load(plan, here, variants, position))
        benches = [Bench(Path(), self._cpus, variants, doubts) for _ in variants]

        def sampler(
            workload: Workload, _: Variant, bench: Bench
        ) -> AbstractContextManager[Sampler]:
            guest = next(guest for guest, own in zip(guests, benches, strict=True) if own is bench)
            return guest.sampler(workloads.index(workload), bench)

        results = engine.measure(
            sitting.runnable(workloads, paired=True)[0],
            list(zip(variants, benches, strict=True)),
            seconds,
            self._progress,
            open_sampler=sampler,
            from_first_round=True,
        )
        return [(bench.facts, result) for bench, result in zip(benches, results, strict=True)]

    def _probe(
        self, guest: Guest, here: dict[str, str]
    ) -> tuple[Sequence[Measurement], Sequence[Measurement]]:
        """Times a few kinds of kernel work on the host, and then in the guest."""
        workloads, _ = sitting.runnable(plans.workloads(_PROBES, here, 1), paired=True)
        with scratch_folder() as scratch:
            benches = [(PLAIN, Bench(scratch, self._cpus))]
            [on_host] = engine.measure(workloads, benches, _PROBE_SECONDS, Progress())
        [(_, in_guest)] = self._measure(
            _PROBES, here, (PLAIN,), [guest], _PROBE_SECONDS, DoubtCollector()
        )
        return on_host, in_guest

    @contextmanager
    def booted(self, variants: Sequence[Variant]) -> Iterator[list[Guest]]:
        guest_kernels = self._kernels(variants)
        shared = sharing.choose(self._program, guest_kernels)
        hardware = qemu.Hardware(
            self._program, self._setup.emulate, self._cpus, _megabytes(len(variants)), shared
        )
        for _ in range(_BOOT_TRIES):
            with ExitStack() as stack:
                guests = []
                for variant, kernel in zip(variants, guest_kernels, strict=True):
                    archive = self._archive(kernel, shared)
                    parameters = [*_inherited(variant), *variant.boot_parameters]
                    started = qemu.started(hardware, kernel, archive, parameters)
                    guests.append(Guest(variant.name, stack.enter_context(started), stack))
                for guest in guests:
                    guest.greet()
                for guest in guests:
                    guest.await_boot(self._cpus)
                if not any(guest.has_fast_clock() for guest in guests):
                    yield guests
                    return
        raise PatchcostError(
            f"In {_BOOT_TRIES} boots in a row, a guest's clock ran too fast, so its times would be "
            "wrong. Try again when this machine is less busy, and check the boot parameters."
        )

    def _kernels(self, variants: Sequence[Variant]) -> list[kernels.Kernel]:
        return [kernels.find(variant.kernel or self._setup.kernel) for variant in variants]


def confirmed(doubts: Iterable[Doubt], of_earlier_boots: Sequence[Doubt]) -> list[Doubt]:
    """Keeps a doubt that would void the verdict only if a second boot has raised it too.

    Every boot starts afresh, so a true fault comes again, and a busy moment on the host does not.
    """
    known = {doubt.topic for doubt in of_earlier_boots}
    return [
        doubt
        for doubt in doubts
        if effect(doubt.kind) is not DoubtEffect.NO_VERDICT or doubt.topic in known
    ]


def _inherited(variant: Variant) -> list[str]:
    """The host's own choices of mitigations, apart from those that the variant makes anew."""
    own = set(map(boot_switches.name_of, variant.boot_parameters))
    booted = host.environment().get(facts.BOOT_PARAMETERS, "").split()
    chosen = filter(boot_switches.is_switch, booted)
    return [word for word in chosen if boot_switches.name_of(word) not in own]


def _megabytes(guests: int) -> int:
    available = linux.fields(linux.read(Path("/proc/meminfo")))["MemAvailable"]
    each = int(available.split()[0]) // 1024 // (guests + 1) // _LEAST_MEGABYTES * _LEAST_MEGABYTES
    if not each:
        raise PatchcostError(
            f"{guests} guests need {(guests + 1) * _LEAST_MEGABYTES:,} MB of free memory. Free "
            "some, or compare fewer variants."
        )
    return min(each, _MOST_MEGABYTES)


def _fitted(workload: Workload) -> Workload:
    if isinstance(workload, StorageWorkload) and workload.on_device:
        return replace(workload, unavailable="a guest has no real device", expected=True)
    return workload
