"""The statuses are worded as in Linux's arch/x86/kernel/cpu/bugs.c."""

import pytest

from patchcost.mitigations import protection, variants

EIBRS = "Mitigation: Enhanced / Automatic IBRS; IBPB: conditional; PBRSB-eIBRS: SW sequence; BHI: "
LOOP = EIBRS + "SW loop, KVM: SW loop"
RETPOLINES = "Mitigation: Retpolines; IBPB: conditional; STIBP: {}; RSB filling; BHI: Not affected"
BYPASS = "Mitigation: Speculative Store Bypass disabled"
CLEAR = "Mitigation: Clear CPU buffers"
FLUSHES = "Mitigation: PTE Inversion; VMX: {}cache flushes, SMT vulnerable"


def machine(smt="on", **statuses):
    return {"smt": smt} | {f"vulnerability.{name}": text for name, text in statuses.items()}


@pytest.mark.parametrize(
    ("flaw", "stronger", "weaker"),
    [
        ("spectre_v2", LOOP, EIBRS + "Vulnerable"),
        ("spectre_v2", LOOP, EIBRS + "Vulnerable, KVM: SW loop"),
        ("spectre_v2", EIBRS + "Vulnerable, KVM: SW loop", EIBRS + "Vulnerable"),
        ("spectre_v2", LOOP, LOOP.replace("conditional", "disabled")),
        ("spectre_v2", LOOP, "Mitigation: Enhanced IBRS, IBPB: conditional, RSB filling"),
        ("spectre_v2", RETPOLINES.format("always-on"), RETPOLINES.format("conditional")),
        ("spectre_v2", RETPOLINES.format("conditional"), RETPOLINES.format("disabled")),
        ("spectre_v2", "Mitigation: CSV2, BHB", "Mitigation: CSV2, but not BHB"),
        ("spec_store_bypass", BYPASS, BYPASS + " via prctl and seccomp"),
        ("spec_store_bypass", BYPASS + " via prctl and seccomp", BYPASS + " via prctl"),
        ("spec_rstack_overflow", "Mitigation: Safe RET", "Mitigation: IBPB on VMEXIT only"),
        ("spec_rstack_overflow", "Mitigation: Safe RET", "Vulnerable: Microcode, no safe RET"),
        ("tsa", CLEAR, CLEAR + ": VM"),
        ("tsa", CLEAR, CLEAR + ": user/kernel boundary"),
        ("mds", CLEAR + "; SMT disabled", CLEAR + "; SMT vulnerable"),
        ("l1tf", FLUSHES.format(""), FLUSHES.format("conditional ")),
        ("meltdown", "Mitigation: PTI", "Vulnerable"),
    ],
)
def test_every_status_that_became_weaker_is_named(flaw, stronger, weaker):
    first, second = machine(**{flaw: stronger}), machine(**{flaw: weaker})
    assert protection.left_open(first, second) == [flaw]
    assert protection.left_open(second, first) == protection.left_open(first, first) == []


def test_another_form_of_the_same_protection_leaves_nothing_open():
    ibrs = "Mitigation: IBRS; IBPB: conditional; STIBP: conditional; BHI: SW loop, KVM: SW loop"
    stuffed = "Mitigation: Retpolines; IBPB: conditional; STIBP: conditional; BHI: Retpoline"
    normal = machine(spectre_v2=ibrs, retbleed="Mitigation: IBRS")
    now = machine(spectre_v2=stuffed, retbleed="Mitigation: Stuffing")
    assert protection.left_open(normal, now) == []


def test_without_smt_the_threads_of_a_core_need_no_protection():
    normal = machine(spectre_v2=RETPOLINES.format("always-on"))
    now = machine("off", spectre_v2=RETPOLINES.format("disabled"))
    assert protection.left_open(normal, now) == []


def test_a_kernel_that_is_too_old_to_report_a_flaw_leaves_it_open():
    normal = machine(tsa=CLEAR, mds="Not affected", srbds="Vulnerable: No microcode")
    assert protection.left_open(normal, machine()) == ["tsa"]


def test_the_plan_says_that_giving_up_a_vector_may_cost_the_protection_against_bhi():
    normal = {"kernel": "6.18"} | machine(
        spectre_v1="Mitigation: usercopy/swapgs barriers and __user pointer sanitization",
        spectre_v2=LOOP,
        spec_store_bypass=BYPASS + " via prctl",
        vmscape="Mitigation: IBPB before exit to userspace",
    )
    exposes = {variant.name: variant.exposes for variant in variants.offered(normal, "x86_64", "")}
    assert exposes["no_guests"] == ("vmscape", "spectre_v2")
    assert exposes["no_user_kernel"] == ("spectre_v1", "spectre_v2")
    assert exposes["no_user_user"] == ("spec_store_bypass",)
