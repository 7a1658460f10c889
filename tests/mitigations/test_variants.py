import pytest

from patchcost.errors import PatchcostError
from patchcost.mitigations import protection
from patchcost.mitigations import variants as boot_variants
from patchcost.sweep import confirming

CLEAR = "Mitigation: Clear CPU buffers; SMT vulnerable"


def machine(**statuses):
    return {"kernel": "6.1"} | {f"vulnerability.{name}": text for name, text in statuses.items()}


SKYLAKE = machine(
    meltdown="Mitigation: PTI",
    mds=CLEAR,
    mmio_stale_data=CLEAR,
    tsx_async_abort=CLEAR,
    spectre_v2="Mitigation: IBRS; IBPB: conditional",
    retbleed="Mitigation: IBRS",
    l1tf="Mitigation: PTE Inversion; VMX: conditional cache flushes, SMT vulnerable",
    tsa="Not affected",
)


def offered(facts, architecture="x86_64", smt=""):
    return {each.name: each for each in boot_variants.offered(facts, architecture, smt)}


def test_switches_that_only_work_together_are_one_variant():
    found = offered(SKYLAKE)
    parts = [name for name, variant in found.items() if not variant.apart]
    assert parts == ["all-off", "l1tf-off", "mds-off", "meltdown-off", "spectre_v2-off"]
    assert found["mds-off"].parameters == ("mds=off", "tsx_async_abort=off", "mmio_stale_data=off")
    assert found["spectre_v2-off"].exposes == ("spectre_v2", "retbleed")
    zen = machine(
        spectre_v2="Mitigation: Retpolines",
        retbleed="Mitigation: untrained return thunk",
        spec_rstack_overflow="Vulnerable: Safe RET, no microcode",
    )
    assert offered(zen)["spec_rstack_overflow-off"].exposes == ("spec_rstack_overflow", "retbleed")


def test_what_no_switch_can_turn_off_gets_no_boot():
    facts = machine(
        l1tf="Mitigation: PTE Inversion",
        itlb_multihit="KVM: Mitigation: VMX unsupported",
        tsx_async_abort="Mitigation: TSX disabled",
        gather_data_sampling="Mitigation: Microcode (locked)",
        mds="Vulnerable",
        next_year="Mitigation: something",
    )
    assert offered(facts) == {}


def test_each_architecture_has_its_own_switches():
    facts = machine(
        meltdown="Mitigation: PTI", spectre_v1="Mitigation: __user pointer sanitization"
    )
    assert [each.parameters for each in offered(facts, "aarch64").values()][1:] == [("kpti=0",)]
    assert list(offered(facts, "s390x")) == ["all-off"]


def test_smt_takes_a_boot_only_where_the_kernel_cannot_switch_it():
    assert offered({"smt": "on"}, smt="on")["smt-off"].at_run_time
    assert offered({"smt": "on"}, smt="notimplemented")["smt-off"].parameters == ("nosmt",)
    assert offered({"smt": "off"}, smt="off") == {}


def test_a_flaw_names_the_variant_that_it_belongs_to():
    variants = list(offered(SKYLAKE).values())
    chosen = boot_variants.choose(variants, ["tsx_async_abort", "mds-off", "all"], ["6.2"])
    assert [each.name for each in chosen] == ["shipped", "all-off", "mds-off", "kernel-6.2"]
    with pytest.raises(PatchcostError, match="Did you mean meltdown"):
        boot_variants.choose(variants, ["meltdwn"], [])


@pytest.mark.parametrize(
    ("name", "now", "fault"),
    [
        ("meltdown-off", machine(meltdown="Vulnerable"), ""),
        ("meltdown-off", machine(meltdown="Vulnerable") | {"boot_parameters": ""}, "lacks nopti"),
        ("meltdown-off", machine(meltdown="Vulnerable") | {"kernel": "6.2"}, "kernel is 6.2"),
        ("mds-off", machine(mds="Vulnerable", tsx_async_abort="Vulnerable"), "mmio_stale_data is"),
        ("l1tf-off", machine(l1tf="Mitigation: PTE Inversion; VMX: vulnerable"), ""),
        ("l1tf-off", {}, "ignored l1tf=off"),
        ("all-off", machine(meltdown="Vulnerable"), ""),
        ("all-off", {}, "ignored mitigations=off"),
    ],
)
def test_a_variant_counts_only_when_the_status_shows_it(name, now, fault):
    variant = offered(SKYLAKE)[name]
    found = confirming.fault(
        variant, SKYLAKE, SKYLAKE | {"boot_parameters": " ".join(variant.parameters)} | now
    )
    assert fault in found and bool(found) == bool(fault)


def test_all_off_names_the_switches_that_it_does_not_stand_for():
    assert offered(SKYLAKE)["all-off"].parameters == ("mitigations=off",)
    forced = SKYLAKE | {"boot_parameters": "ro mds=full pti=on spectre_v2=ibrs"}
    assert offered(forced)["all-off"].parameters[1:] == ("nopti", "mds=off", "nospectre_v2")
    arm = offered(machine(meltdown="Mitigation: PTI"), "aarch64")
    assert arm["all-off"].parameters == ("mitigations=off", "kpti=0")


@pytest.mark.parametrize(
    ("shipped", "off"),
    [
        ("Mitigation: CSV2, BHB", "Mitigation: CSV2, but not BHB"),
        ("Vulnerable: Unprivileged eBPF enabled", "Mitigation: CSV2, but not BHB"),
        ("Mitigation: Branch predictor hardening, BHB", "Vulnerable"),
    ],
)
def test_spectre_2_on_arm_is_off_when_only_the_hardware_is_left(shipped, off):
    normal = machine(spectre_v2=shipped)
    variant = offered(normal, "aarch64")["spectre_v2-off"]
    now = machine(spectre_v2=off) | {"boot_parameters": "nospectre_v2 nospectre_bhb"}
    assert confirming.fault(variant, normal, now) == ""
    assert offered(now, "aarch64") == {}


def test_vmscape_goes_with_the_barrier_that_it_shares():
    facts = machine(
        spec_rstack_overflow="Mitigation: IBPB on VMEXIT only", vmscape="Mitigation: IBPB on VMEXIT"
    )
    assert offered(facts)["spec_rstack_overflow-off"].exposes == ("spec_rstack_overflow", "vmscape")
    alone = facts | machine(vmscape="Mitigation: IBPB before exit to userspace")
    assert "vmscape-off" in offered(alone)


def policies(facts):
    return {name: " ".join(v.parameters) for name, v in offered(facts).items() if v.apart}


def test_a_policy_is_offered_only_where_the_kernel_has_it_and_it_changes_something():
    assert policies(SKYLAKE) == {"retbleed-off": "retbleed=off"}
    assert policies(SKYLAKE | {"kernel": "6.17.1-generic"}) == {
        "retbleed-off": "retbleed=off",
        "retbleed-stuff": "retbleed=stuff",
        "no_user_kernel": "mitigations=auto,no_user_kernel",
    }
    enhanced = machine(
        spectre_v2="Mitigation: Enhanced / Automatic IBRS; BHI: SW loop, KVM: SW loop",
        retbleed="Mitigation: Enhanced IBRS",
        indirect_target_selection="Mitigation: Aligned branch/return thunks",
    )
    assert list(policies(enhanced)) == ["spectre_bhi-off", "indirect_target_selection-off"]
    zen = machine(spec_rstack_overflow="Mitigation: Safe RET")
    assert "spec_rstack_overflow=ibpb-vmexit" in policies(zen).values()
    assert not policies(machine(spec_rstack_overflow="Vulnerable: Safe RET, no microcode"))


def test_a_vector_adds_to_those_that_the_machine_has_given_up_already():
    facts = SKYLAKE | {"kernel": "6.18", "boot_parameters": "mitigations=auto,nosmt,no_guest_host"}
    variant = offered(facts)["no_user_kernel"]
    assert variant.parameters == ("mitigations=auto,nosmt,no_guest_host,no_user_kernel",)
    assert set(variant.exposes) == {"meltdown", "spectre_v2", "retbleed", "l1tf"}


def test_any_parameters_are_a_variant_and_a_switch_among_them_must_show_in_the_status():
    names = ["boot:pti=off", "boot:idle=poll", f"boot:root=/dev/{'x' * 80}"]
    _, switch, other, long = boot_variants.choose([], names, [])
    assert len(long.name) <= 55 and "/" not in long.name
    booted = SKYLAKE | {"boot_parameters": "pti=off idle=poll"}
    assert "ignored pti=off" in confirming.fault(switch, SKYLAKE, booted)
    assert not confirming.fault(other, SKYLAKE, booted)
    booted |= machine(meltdown="Vulnerable")
    assert not confirming.fault(switch, SKYLAKE, booted)
    assert protection.left_open(SKYLAKE, booted) == ["meltdown"]
    with pytest.raises(PatchcostError, match="only letters"):
        boot_variants.choose([], ["boot:$(reboot)"], [])
