"""Debian's kernel in QEMU. The timings are emulated, so these tests look only at behaviour."""

import json
import shlex
import shutil
import subprocess
import time

import pytest

from patchcost.sweep.access import OverSsh
from patchcost.sweep.boot.booting import ByItself
from patchcost.sweep.machine import Machine
from support import guest

pytestmark = pytest.mark.long

QUICK = ["--repeats", "1", "--settle", "0", "--test", "syscall", "--copies", "1", "--time", "0.2"]


@pytest.mark.smoke
def test_a_guest_is_swept_over_ssh_survives_a_killed_controller_and_ends_as_it_began(
    cli, store, tmp_path, monkeypatch
):
    words, boot = guest.build(tmp_path / "guest", monkeypatch)
    command = ["sweep", "--ssh", "guest", "--variant", "all,meltdown", *QUICK, "--yes"]
    access = OverSsh("guest")
    with subprocess.Popen(
        ["timeout", "600", *words, *guest.direct(boot), *guest.disk(boot)]
    ) as qemu:
        try:
            before = Machine(access, ByItself(access), 200).wait("none").facts
            controller = cli.start(*command)
            # Each step's line comes when the one before is stored.
            assert any(line.startswith("Step 2 ") for line in controller.stderr)
            time.sleep(1)
            controller.kill()
            controller.communicate()
            kept = store.entries()
            assert (
                kept and "patchcost.sweep=1" in Machine(access, None, 200).wait("none").command_line
            )

            resumed = cli(*command, "--format", "json")
            after = access.look().facts
        finally:
            qemu.terminate()

    runs = list(store.read(store.entries()))
    assert store.entries()[: len(kept)] == kept and "Step 1 " not in resumed.stderr
    assert len({run.environment["boot"] for run in runs} | {before["boot"], after["boot"]}) == 5
    assert {
        run.environment["sweep_variant"]: (
            run.environment["vulnerability.meltdown"],
            run.environment["vulnerability.spectre_v2"].startswith("Mitigation"),
        )
        for run in runs
    } == {
        "shipped": ("Mitigation: PTI", True),
        "meltdown-off": ("Vulnerable", True),
        "all-off": ("Vulnerable", False),
    }
    assert after | {"boot": ""} == before | {"boot": ""}
    report = json.loads(resumed.stdout)
    assert report["restored"] and report["emulated"] and not report["failed"]
    assert "Emulated timings" in cli("compare", runs[0].label, runs[1].label).stdout


def test_qemu_is_started_for_each_boot_and_smt_is_switched_within_one(cli, tmp_path, monkeypatch):
    words, boot = guest.build(tmp_path / "guest", monkeypatch)
    command = shlex.join([*words, "-smp", "2,threads=2", *guest.direct(boot)])
    flags = ["--qemu", command, "--ssh", "guest", "--variant", "mds,smt", *QUICK, "--yes"]
    report = cli.json("sweep", *flags)
    assert report["restored"] and report["emulated"]
    assert {variant["name"]: variant["exposes"] for variant in report["variants"]} == {
        "shipped": [],
        "mds-off": ["mds"],
        "smt-off": [],
    }
    assert subprocess.run([shutil.which("ssh"), "guest", "true"], capture_output=True).returncode
