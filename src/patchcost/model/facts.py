"""What the facts of a run's environment mean to a comparison."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

# The facts that code asks for by name. The names are stored in run files.
HOST = "host"
BOOT = "boot"
OS = "os"
KERNEL = "kernel"
MICROCODE = "microcode"
BOOT_PARAMETERS = "boot_parameters"
CPU = "cpu"
CPUS = "cpus"
CORE = "core"  # the fingerprint of the native core
COMMAND = "command"
PREPARE = "prepare"
PROGRAM = "program"  # the path of the command's executable, and the version of its package
PROGRAM_HASH = "program_sha256"
NOTE = "note"
EMULATED = "emulated"
GUEST = "guest"  # the CPU of a guest that patchcost started, and how it saw the host's files
FILE_SYSTEM = "file_system"
CPU_QUOTA = "cpu_quota"  # in CPUs
CONTAINER = "container"  # the host name of the container, if it ran in one
HARDWARE = "hardware"  # in a container, a digest of a serial number of the machine under it
STANDING = "check_standing"  # whether a check may be a baseline: see tasks/baselines.py

# With --name, each of these is followed by a dot and the name, such as command.db.
_OF_COMMAND = (COMMAND, PREPARE, PROGRAM, PROGRAM_HASH)

# Every boot of a sweep has this parameter, so that none is taken for a normal one. The kernel
# ignores a name with a dot that belongs to no module.
SWEEP_MARK = "patchcost.sweep=1"

VULNERABILITY = "vulnerability."  # followed by the sysfs name
TOOL = "tool."  # followed by a program's name; the value is its version
SITE_ISOLATION = "site_isolation."  # followed by a browser's name; the value is on or off
WORKLOAD = "workload."  # followed by a test's name; the value is a digest of its definition
SERVICE = "service."  # followed by the name of a service that a check observed
UNANSWERED = "unanswered_query"  # why Windows gave no status

_PATCH_FACTS = frozenset({OS, KERNEL, "kernel_build", MICROCODE, BOOT_PARAMETERS, "smt"})

# A difference in one of these is no patch, but can move the results.
_CONFOUNDERS = frozenset(
    {HOST, CPU, CPUS, CORE, FILE_SYSTEM, COMMAND, PREPARE}
    | {"governor", "turbo", "power", "hypervisor", "io_engine", CPU_QUOTA}
)

# These facts are recorded, but a difference in them is not reported.
_INCIDENTAL = frozenset({BOOT, "patchcost", "sweep", "sweep_step", "sweep_variant", "sweep_off"})
_INCIDENTAL |= {"sweep_apart", "slurm_job", "slurm_node", NOTE, CONTAINER, HARDWARE, STANDING}

# Linux words these two states by whether KVM is in use at the moment (itlb_multihit_show_state and
# l1tf_show_state in its bugs.c). Each has the wording without KVM, then how those with it begin.
_WORDED_BY_USE_OF_KVM = {
    VULNERABILITY + "itlb_multihit": (
        "KVM: Mitigation: VMX disabled",
        ("KVM: Mitigation: Split huge pages", "KVM: Vulnerable"),
    ),
    VULNERABILITY + "l1tf": ("Mitigation: PTE Inversion", ("Mitigation: PTE Inversion; VMX: ",)),
}

# A fact of several runs lists their values with this between them. Run files hold it too.
_SEPARATOR = " | "


class Change(Struct, frozen=True):
    fact: str
    before: str | None
    after: str | None


def is_patch_fact(fact: str) -> bool:
    return fact in _PATCH_FACTS or fact.startswith(VULNERABILITY)


def of_name(environment: Mapping[str, str], name: str) -> dict[str, str]:
    """Puts the facts about the command under its name, if it has one."""
    return {
        f"{fact}.{name}" if name and fact in _OF_COMMAND else fact: value
        for fact, value in environment.items()
    }


def without_name(fact: str) -> tuple[str, str]:
    """Splits command.db into command and db. Any other fact has the name ""."""
    kind, _, name = fact.partition(".")
    return (kind, name) if kind in _OF_COMMAND else (fact, "")


def is_confounder(fact: str) -> bool:
    return without_name(fact)[0] in _CONFOUNDERS or fact.startswith((TOOL, WORKLOAD))


def defines_work(fact: str) -> bool:
    """Whether a run with another value of this fact measures something else."""
    return without_name(fact)[0] in (COMMAND, PREPARE, CORE) or fact.startswith(WORKLOAD)


def mixed(environments: Iterable[Mapping[str, str]]) -> list[str]:
    """The facts whose differences keep these runs from being repeats of each other."""
    return [
        fact
        for fact, values in values_by_fact(environments).items()
        if len(values) > 1 and fact != HOST
        if is_patch_fact(fact) or is_confounder(fact) or without_name(fact)[0] == PROGRAM_HASH
    ]


def short_name(fact: str) -> str:
    return fact.removeprefix(VULNERABILITY)


def patch_facts(environment: Mapping[str, str]) -> dict[str, str]:
    return {fact: value for fact, value in environment.items() if is_patch_fact(fact)}


def is_same(fact: str, one: str | None, other: str | None) -> bool:
    """Whether two values mean the same. Starting a virtual machine changes no mitigation."""
    return one == other or _is_without_kvm(fact, one, other) or _is_without_kvm(fact, other, one)


def _is_without_kvm(fact: str, value: str | None, other: str | None) -> bool:
    """Whether `value` is just the kernel's wording of `other` for when KVM is not in use."""
    if fact not in _WORDED_BY_USE_OF_KVM or other is None:
        return False
    unused, used = _WORDED_BY_USE_OF_KVM[fact]
    return value == unused and other.startswith(used)


def same_patches(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    return all(
        is_same(fact, one.get(fact), other.get(fact)) for fact in patch_facts({**one, **other})
    )


def share_a_machine(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    """Whether these are containers of one machine, whatever their host names."""
    return (CONTAINER in one and CONTAINER in other) and any(
        fact in one and one[fact] == other.get(fact) for fact in (BOOT, HARDWARE)
    )


def values_by_fact(environments: Iterable[Mapping[str, str]]) -> dict[str, list[str]]:
    """Each fact's distinct values, sorted."""
    values: dict[str, set[str]] = {}
    for environment in environments:
        for fact, value in environment.items():
            values.setdefault(fact, set()).add(value)
    for fact in values.keys() & _WORDED_BY_USE_OF_KVM.keys():
        unused, _ = _WORDED_BY_USE_OF_KVM[fact]
        if any(_is_without_kvm(fact, unused, value) for value in values[fact]):
            values[fact].discard(unused)
    return {fact: sorted(distinct) for fact, distinct in values.items()}


def merged(environments: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """One environment for several runs, in which a fact can have several values."""
    return {fact: _SEPARATOR.join(values) for fact, values in values_by_fact(environments).items()}


def values_of(environment: Mapping[str, str], fact: str) -> list[str]:
    return environment[fact].split(_SEPARATOR) if fact in environment else []


def in_common(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str]:
    return {
        fact: value
        for fact, value in before.items()
        if after.get(fact) == value and fact not in _INCIDENTAL
    }


def changes(before: Mapping[str, str], after: Mapping[str, str]) -> tuple[Change, ...]:
    """The facts that differ, patch facts first.

    A fact that one side did not record is no change, with two exceptions: a vulnerability that only
    one of two kernels reports, and a CPU quota that only one side has.
    """
    both_report = all(KERNEL in side for side in (before, after))
    differing = [
        Change(fact, before.get(fact), after.get(fact))
        for fact in {**before, **after}
        if fact not in _INCIDENTAL
        and not is_same(fact, before.get(fact), after.get(fact))
        and ((fact in before and fact in after) or (both_report and _absence_counts(fact)))
    ]
    return tuple(sorted(differing, key=lambda change: not is_patch_fact(change.fact)))


def _absence_counts(fact: str) -> bool:
    return fact == CPU_QUOTA or fact.startswith(VULNERABILITY)
