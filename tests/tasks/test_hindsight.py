import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest

from patchcost.model.status import Status, Vulnerability
from patchcost.tasks.hindsight import SYSSTAT, look_back
from support.logs import day, kernel_log, write_journal, write_wtmp
from support.tools import require

pytestmark = pytest.mark.posix

OLD, NEW = "6.1.0-9-amd64", "6.1.0-18-amd64"
KEPT = "Spectre V1 : Mitigation: usercopy/swapgs barriers and __user pointer sanitization"


def changed(update):
    return [change.fact.removeprefix("vulnerability.") for change in update.changes]


def test_two_kernels_logs_show_which_mitigations_are_new(tmp_path):
    old = [KEPT, "Spectre V2 : Mitigation: Enhanced IBRS", "GDS: Vulnerable: No microcode"]
    new = [
        KEPT,
        "Spectre V2 : Mitigation: Enhanced / Automatic IBRS",
        "GDS: Mitigation: Microcode",
        "ITS: Mitigation: Aligned branch/return thunks",
        "Register File Data Sampling: Vulnerable: No microcode",
    ]
    write_journal(tmp_path, {day(1): kernel_log(OLD, *old), day(11): kernel_log(NEW, *new)})
    update = look_back(Status((), {}), tmp_path).update
    assert update.new_mitigations == ("gather_data_sampling", "indirect_target_selection")
    assert changed(update) == ["kernel", *update.new_mitigations, "reg_file_data_sampling"]


def test_the_defence_against_bhi_is_a_change_of_spectre_2(tmp_path):
    old = ["Spectre V2 : Mitigation: Enhanced / Automatic IBRS"]
    new = ["Spectre V2 : Spectre BHI mitigation: SW BHB clearing on syscall and VM exit", *old]
    write_journal(tmp_path, {day(1): kernel_log(OLD, *old), day(11): kernel_log(NEW, *new)})
    update = look_back(Status((), {}), tmp_path).update
    assert changed(update) == ["kernel", "spectre_v2"] and not update.new_mitigations


def test_without_the_logs_the_kernels_configurations_tell(tmp_path):
    write_wtmp(tmp_path, {day(1): OLD, day(11): NEW})
    options = ("SRSO", "ITS", "TSA", "SPECTRE_BHI")
    files = {
        "proc/sys/kernel/osrelease": NEW,
        f"boot/config-{OLD}": "CONFIG_CPU_SRSO=y",
        f"boot/config-{NEW}": "".join(f"CONFIG_MITIGATION_{name}=y\n" for name in options),
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    flaws = (
        Vulnerability("spec_rstack_overflow", "mitigated", "Mitigation: Safe RET"),
        Vulnerability("tsa", "mitigated", "Mitigation: Clear CPU buffers"),
        Vulnerability("indirect_target_selection", "not_affected", "Not affected"),
        Vulnerability("spectre_v2", "mitigated", "Mitigation: Retpolines; BHI: Not affected"),
    )
    update = look_back(Status(flaws, {}), tmp_path).update
    assert changed(update) == ["kernel", "tsa"] and update.new_mitigations == ("tsa",)


def test_sysstat_is_asked_if_its_files_span_the_update(tmp_path):
    file = tmp_path / f"var/log/sysstat/sa{datetime.now(UTC):%d}"
    file.parent.mkdir(parents=True)
    sadc = require("/usr/lib/sysstat/sadc")
    subprocess.run([sadc, "1", "3", file], check=True)
    subprocess.run([sadc, file], check=True)  # This marks a restart.
    booted = datetime.now(UTC)
    time.sleep(1)
    subprocess.run([sadc, "1", "3", file], check=True)
    write_journal(tmp_path, {booted - timedelta(days=9): kernel_log(OLD), booted: kernel_log(NEW)})
    seen = look_back(Status((), {}), tmp_path)
    # Whether so few samples give an answer is not up to the test.
    assert seen.measured.rows if seen.measured else "gives no answer" in seen.unmeasured
    file.unlink()
    assert SYSSTAT in look_back(Status((), {}), tmp_path).unseen
