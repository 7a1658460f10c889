import pytest

from patchcost.model import facts

MULTIHIT, L1TF = "vulnerability.itlb_multihit", "vulnerability.l1tf"
FLUSHED = "Mitigation: PTE Inversion; VMX: conditional cache flushes, SMT vulnerable"


@pytest.mark.parametrize(
    ("fact", "one", "other", "is_change"),
    [
        (MULTIHIT, "KVM: Mitigation: VMX disabled", "KVM: Mitigation: Split huge pages", False),
        (MULTIHIT, "KVM: Vulnerable", "KVM: Mitigation: VMX disabled", False),
        (MULTIHIT, "KVM: Vulnerable", "KVM: Mitigation: Split huge pages", True),
        (L1TF, "Mitigation: PTE Inversion", FLUSHED, False),
        (L1TF, "Mitigation: PTE Inversion; VMX: vulnerable", FLUSHED, True),
        (L1TF, "Vulnerable", "Mitigation: PTE Inversion", True),
    ],
)
def test_whether_a_virtual_machine_is_running_is_no_patch(fact, one, other, is_change):
    sides = {fact: one}, {fact: other}
    assert bool(facts.changes(*sides)) == is_change
    assert facts.same_patches(*sides) != is_change
    assert (len(facts.values_by_fact(sides)[fact]) == 2) == is_change
