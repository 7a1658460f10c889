"""Debian's kernels in emulated guests. The timings are emulated, so only behaviour counts."""

import os
import signal
import sys
from pathlib import Path

import pytest

from support.guest import unpacked
from support.processes import started_under, wait_until
from support.tools import require

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(sys.platform != "linux" or os.uname().machine != "x86_64", reason="x86-64"),
]

FIND = ["--repeats", "3", "--time", "3", "--", "find", "tree", "-size", "+1"]


def image(package):
    return next(unpacked(package).glob("boot/vmlinuz-*"))


@pytest.fixture
def emulated(tmp_path):
    require("qemu-system-x86_64")
    for number in range(600):
        (tmp_path / f"tree/{number % 20}").mkdir(parents=True, exist_ok=True)
        (tmp_path / f"tree/{number % 20}/{number}").touch()
    return ["--emulate", "Nehalem", "--guest-kernel", image("linux-image-amd64")]


def against_plain(variant):
    return ["--variant", "plain", "--variant", variant]


@pytest.mark.smoke
def test_an_ordinary_user_compares_guests_with_and_without_mitigations(cli, tmp_path, emulated):
    user = [require("unshare"), "--map-user=1000", "--map-group=1000"] if os.getuid() == 0 else []
    words = [*emulated, *against_plain("boot:mitigations=off"), *FIND[:5]]
    script = 'test "$(id -u)" != 0 && : >written && exec find tree -size +1'
    result = cli.json("ab", *words, "sh", "-c", script, prefix=user)
    [stage] = result["stages"]
    assert stage["rows"][0]["cost_interval"]
    statuses = {change["fact"]: change["after"] for change in stage["changes"]}
    assert statuses["vulnerability.meltdown"] == "Vulnerable"
    assert "over 3 fresh boots" in " ".join(stage["notes"])
    assert "less protection than that for plain against" in " ".join(stage["warnings"])
    assert not (tmp_path / "written").exists() and not started_under(tmp_path)
    for form in ("text", "md", "html", "csv", "json", "svg", "stats"):
        cli("compare", *result["labels"], "--format", form, "-o", "report")
        assert "emulated" in (tmp_path / "report").read_text().lower(), form
    assert "Emulated runs say nothing" in cli.error("predict", *result["labels"], "--", "true")


def test_two_kernels_are_compared(cli, emulated):
    newer = f"kernel:{image('linux-image-6.12-amd64')}"
    [stage] = cli.json("ab", *emulated, *against_plain(newer), *FIND)["stages"]
    [change] = [change for change in stage["changes"] if change["fact"] == "kernel"]
    assert (change["before"][:4], change["after"][:5]) == ("6.1.", "6.12.")
    assert stage["rows"][0]["cost_interval"]


def test_work_that_only_the_first_run_does_is_named(cli, emulated):
    script = "test -e done || { i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done; : >done; }"
    words = [*emulated, *against_plain("boot:nopti"), *FIND[:5], "sh", "-c", script]
    [stage] = cli.json("ab", *words)["stages"]
    assert stage["rows"][0]["verdict"] == "inconclusive"
    assert "skip the first run's work" in " ".join(stage["warnings"])


def test_estimate_measures_each_mitigation_that_a_guest_can_switch(cli, emulated):
    result = cli.json("estimate", "--guests", *emulated, *FIND, seconds=900)
    measured = {row["name"]: row for row in result["mitigations"] if row["cost"] is not None}
    assert {"meltdown", "mds", "spectre_v1", "spectre_v2"} <= measured.keys(), result["warnings"]
    assert result["emulated"] and {row["evidence"] for row in measured.values()} == {"emulated"}
    assert measured["meltdown"]["switch"] == "nopti"


@pytest.mark.parametrize(
    ("variant", "cause"),
    [
        ("boot:retbleed=off", "changes nothing on this CPU"),
        ("boot:mitigatons=off", "does not know the parameter"),
        ("boot:rdinit=/absent", "ended unexpectedly"),
        ("boot:tsc_early_khz=600000", "clock ran too fast"),
        ("tsa-off", "This machine has: shipped, all-off"),
    ],
)
def test_a_guest_that_is_not_its_variant_is_refused(cli, tmp_path, store, emulated, variant, cause):
    assert cause in cli.error("ab", *emulated, *against_plain(variant), *FIND)
    assert not store.entries() and not started_under(tmp_path)


def test_a_killed_controller_leaves_nothing(cli, tmp_path, emulated):
    controller = cli.start("ab", *emulated, *against_plain("boot:nopti"), *FIND)
    wait_until(lambda: sum("-append" in line for line in started_under(tmp_path)) >= 4, 120)
    controller.send_signal(signal.SIGKILL)
    controller.communicate()
    wait_until(lambda: not started_under(tmp_path))
    assert [path.name for path in Path(tmp_path, "tmp").iterdir()] == ["lock"]
