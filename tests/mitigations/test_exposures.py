import re

import pytest

from patchcost import mitigations
from patchcost.mitigations import exposures
from patchcost.model.facts import Change
from patchcost.model.status import Vulnerability


def cves(name, detail="Vulnerable"):
    return mitigations.cves(Vulnerability(name, mitigations.classify(detail), detail))


@pytest.mark.parametrize("name", sorted(set(mitigations.KNOWN) - {"old_microcode"}))
def test_every_flaw_has_its_cves_and_says_who_is_exposed(name):
    assert cves(name)
    assert all(re.fullmatch(r"CVE-20\d\d-\d{4,5}", cve) for cve in cves(name))
    assert re.fullmatch(r"Without it, .* could .*\.", mitigations.exposure(name))


@pytest.mark.parametrize(
    ("detail", "more"),
    [
        ("Mitigation: Retpolines; PBRSB-eIBRS: Not affected; BHI: Not affected", []),
        ("Mitigation; Retpolines; PBRSB-eIBRS Not affected; BHI Not affected", []),
        ("Mitigation: Enhanced IBRS; BHI: BHI_DIS_S", ["CVE-2022-0001", "CVE-2022-0002"]),
        ("Mitigation; Enhanced IBRS; PBRSB-eIBRS SW sequence", ["CVE-2022-26373"]),
        ("Mitigation: CSV2, BHB", ["CVE-2022-23960"]),
    ],
)
def test_spectre_2_has_the_cves_of_the_parts_that_the_cpu_has(detail, more):
    assert list(cves("spectre_v2", detail)) == ["CVE-2017-5715", *more]


def test_nothing_is_made_up_for_a_new_flaw():
    assert cves("brand_new") == ()
    assert mitigations.exposure("brand_new") == ""


EIBRS = "Mitigation: Enhanced / Automatic IBRS; IBPB: conditional; PBRSB-eIBRS: Not affected"
BHI = ("CVE-2022-0001", "CVE-2022-0002")


@pytest.mark.parametrize(
    ("name", "before", "after", "expected"),
    [
        ("meltdown", None, "Mitigation: PTI", [("closed", ("CVE-2017-5754",))]),
        ("meltdown", "Mitigation: PTI", "Vulnerable", [("opened", ("CVE-2017-5754",))]),
        ("meltdown", None, "Not affected", []),
        ("meltdown", None, "Vulnerable", []),
        ("meltdown", "Mitigation: PTI | Vulnerable", "Mitigation: PTI", []),
        ("srbds", "Unknown: Dependent on hypervisor status", "Mitigation: Microcode", []),
        ("spectre_v2", EIBRS, f"{EIBRS}; BHI: SW loop, KVM: SW loop", [("closed", BHI)]),
        ("spectre_v2", EIBRS, f"{EIBRS}; BHI: Vulnerable", []),
        ("spectre_v2", EIBRS, f"{EIBRS}; BHI: Not affected", []),
        ("spectre_v2", "Mitigation: Retpolines", "Mitigation: Retpolines; BHI: Retpoline", []),
        (
            "tsx_async_abort",
            "Vulnerable: Clear CPU buffers attempted, no microcode; SMT vulnerable",
            "Mitigation: Clear CPU buffers; SMT vulnerable",
            [("partly closed", ("CVE-2019-11135",))],
        ),
    ],
)
def test_only_the_cves_whose_protection_changed_are_named(name, before, after, expected):
    change = Change(f"vulnerability.{name}", before, after)
    assert [(flaw.outcome, flaw.cves) for flaw in exposures.moved([change])] == expected
    assert exposures.moved([change, Change("cpu", "one", "another")]) == []
