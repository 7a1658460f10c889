"""File trees modelled on the run-time switches of POWER and RHEL 7."""

import pytest

from patchcost.mitigations import variants as boot_variants
from patchcost.sweep import live
from patchcost.sweep.access import findings
from support.tree import Tree

POWER = {
    "meltdown": "Mitigation: RFI Flush",
    "l1tf": "Mitigation: RFI Flush",
    "spectre_v2": "Mitigation: Software count cache flush",
}
RHEL_7 = {
    "meltdown": "Mitigation: PTI",
    "spectre_v2": "Mitigation: IBRS (kernel)",
    "mds": "Mitigation: Clear CPU buffers",
}


def planned(tree, statuses, architecture):
    facts = {f"vulnerability.{name}": text for name, text in statuses.items()}
    with findings(tree, live.SURVEY) as survey:
        values = live.switched_on(survey)
    return {
        v.name: live.preferred(v, values) for v in boot_variants.offered(facts, architecture, "")
    }


@pytest.mark.parametrize(
    ("statuses", "architecture", "files", "with_a_boot"),
    [
        (POWER, "ppc64le", {"powerpc/rfi_flush": 1, "powerpc/count_cache_flush": 1}, []),
        (POWER, "ppc64le", {"powerpc/rfi_flush": 1}, ["all-off", "spectre_v2-off"]),
        (
            RHEL_7,
            "x86_64",
            {"x86/pti_enabled": 1, "x86/ibrs_enabled": 2, "x86/retp_enabled": 0},
            ["all-off", "mds-off"],
        ),
    ],
)
def test_switches_replace_a_boot_where_they_can_and_are_put_back(
    tmp_path, statuses, architecture, files, with_a_boot
):
    before = {f"sys/kernel/debug/{name}": f"{value}\n" for name, value in files.items()}
    tree = Tree(tmp_path, before)
    variants = planned(tree, statuses, architecture)
    assert [name for name, variant in variants.items() if variant.parameters] == with_a_boot
    tree.change(live.turn_off(variants["meltdown-off"]))
    assert tree.files() == before | {next(iter(before)): "0\n"}
    for variant in variants.values():
        tree.change(live.turn_off(variant))
    tree.change(live.put_back(list(variants.values())))
    assert tree.files() == before
