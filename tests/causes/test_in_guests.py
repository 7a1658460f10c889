"""What made-up runs of guests say about each mitigation."""

import sys

import pytest

if sys.platform != "linux":
    pytest.skip("guests need Linux", allow_module_level=True)

from patchcost.causes import in_guests
from patchcost.mitigations import variants
from patchcost.model.causes import Events, Usage
from support import runs

ON = {
    "vulnerability.meltdown": "Mitigation: PTI",
    "vulnerability.mds": "Mitigation: Clear CPU buffers",
}
USAGE = Usage(time_ns=1, wall_ns=1, user_ns=1, system_ns=0, events=Events(), counted_by="known")


def estimate(**boots):
    """Each variant has its time, and the flaws that its guests reported as vulnerable."""
    measured = [
        runs.run(
            name.replace("_", "-"),
            runs.native("syscall", time, seed=boot, index=""),
            **ON | {f"vulnerability.{flaw}": "Vulnerable" for flaw in off},
            boot=f"{name}{boot}",
        )
        for boot in range(3)
        for name, (time, *off) in boots.items()
    ]
    result = in_guests.from_runs(measured, variants.offered(ON, "x86_64", ""), "it", USAGE, False)
    return result, {row.name: row for row in result.mitigations}


def test_each_mitigation_costs_what_its_guest_saved():
    result, rows = estimate(
        plain=[200],
        all_off=[100, "meltdown", "mds"],
        meltdown_off=[125, "meltdown"],
        mds_off=[160, "mds"],
    )
    costs = (result.cost, rows["meltdown"].cost, rows["mds"].cost)
    assert costs == pytest.approx((1, 0.6, 0.25), abs=0.02) and not result.lower_bound
    assert (rows["meltdown"].evidence, rows["meltdown"].switch) == ("guests", "nopti")


def test_a_mitigation_that_stayed_on_in_its_guest_does_not_seem_free():
    result, rows = estimate(
        plain=[200], all_off=[125, "meltdown"], meltdown_off=[125, "meltdown"], mds_off=[200]
    )
    assert rows["mds"].cost is None and result.lower_bound
