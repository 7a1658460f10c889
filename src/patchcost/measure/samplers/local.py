"""Chooses the sampler that measures a workload on this machine."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from importlib import import_module

from patchcost.measure.samplers.sampler import Bench, Sampler
from patchcost.model.variant import Variant
from patchcost.workloads.custom.defined import DefinedWorkload
from patchcost.workloads.service import ObservedWorkload
from patchcost.workloads.suites.browser import BrowserWorkload
from patchcost.workloads.suites.hpc import RanksWorkload
from patchcost.workloads.suites.storage import LoopWorkload, ReplayWorkload
from patchcost.workloads.workload import CommandWorkload, NativeWorkload, Workload

# Each of these modules defines `sampler`, and is imported only when a workload needs it.
_MODULES: Mapping[type[Workload], str] = {
    NativeWorkload: "native",
    CommandWorkload: "command",
    DefinedWorkload: "defined",
    ObservedWorkload: "observed",
    LoopWorkload: "storage",
    ReplayWorkload: "replay",
    BrowserWorkload: "browser",
    RanksWorkload: "mpi",
}


def sampler(workload: Workload, variant: Variant, bench: Bench) -> AbstractContextManager[Sampler]:
    module = import_module(f"{__package__}.{_MODULES[type(workload)]}")
    opened: AbstractContextManager[Sampler] = module.sampler(workload, variant, bench)
    return opened
