import gzip
import subprocess
from datetime import UTC, datetime

import pytest

from patchcost.machine.linux import packages, updates
from patchcost.model.facts import Change
from support.logs import day, kernel_log, write_journal, write_wtmp
from support.tools import require

OLD, NEW = "6.1.0-9-amd64", "6.1.0-18-amd64"
KERNEL = Change("kernel", OLD, NEW)


@pytest.fixture
def root(tree):
    return tree({"proc/sys/kernel/osrelease": NEW, "proc/stat": f"btime {day(20).timestamp():.0f}"})


def dpkg(time, package, version="1.0"):
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S} install {package}:amd64 <none> {version}\n"


def test_the_journal_gives_the_first_boot_of_the_present_kernel_and_microcode(root, tree):
    old = kernel_log(OLD, "microcode: sig=0x50657, pf=0x1, revision=0x500")
    new = kernel_log(
        NEW, "microcode: Current revision: 0x00000603", "microcode: Updated early from: 0x1"
    )
    swept = kernel_log(NEW, parameters="mitigations=off patchcost.sweep=1")
    write_journal(root, {day(1): old, day(3): old, day(11): new, day(15): swept, day(20): new})
    tree({"var/log/dpkg.log": dpkg(day(10), f"linux-image-{NEW}")})
    history = updates.history(root)
    assert history.update.changes == (KERNEL, Change("microcode", "0x500", "0x603"))
    assert history.update.installed == day(10) and not history.unseen
    assert updates.last_update_time(root).replace(microsecond=0) == day(11)


@pytest.mark.parametrize(
    ("before", "fact"),
    [({"build": "#2 SMP"}, "kernel_build"), ({"parameters": "nopti"}, "boot_parameters")],
)
def test_another_build_or_boot_switch_is_an_update(root, before, fact):
    write_journal(root, {day(1): kernel_log(NEW, **before), day(2): kernel_log(NEW)})
    assert [change.fact for change in updates.history(root).update.changes] == [fact]


def test_wtmp_and_its_rotated_copy_reach_further_back_than_the_journal(root):
    write_journal(root, {day(11): ["the beginning is gone"], day(20): kernel_log(NEW)})
    write_wtmp(root, {day(1): OLD, day(11): NEW}, "wtmp.1")
    write_wtmp(root, {day(20): NEW})
    history = updates.history(root)
    assert (history.update.time, history.update.changes) == (day(11), (KERNEL,))
    assert history.unseen == (updates.KERNEL_LOG, updates.PACKAGES)


@pytest.mark.parametrize(("flags", "date"), [("lm", 20), ("lm hypervisor", 11)])
def test_without_a_journal_a_package_of_microcode_counts_on_real_hardware(root, tree, flags, date):
    write_wtmp(root, {day(2): OLD, day(11): NEW, day(20): NEW})
    log = dpkg(day(1), "intel-microcode") + dpkg(day(19), "intel-microcode", "2.0")
    tree({"var/log/dpkg.log": log, "proc/cpuinfo": f"flags: {flags}"})
    assert updates.last_update_time(root) == day(date)


def test_boots_that_are_all_alike_are_no_update(root):
    write_journal(root, {day(1): kernel_log(NEW, parameters="ro"), day(20): kernel_log(NEW)})
    history = updates.history(root)
    assert history.update is None and history.unchanged_since.date() == day(1).date()


def test_the_records_of_another_machine_are_not_used(root):
    write_journal(root, {day(1): kernel_log(OLD), day(2): kernel_log("5.4.0")})
    (root / "proc/sys/kernel/random/boot_id").write_text("f" * 32)
    write_wtmp(root, {day(1): OLD, day(2): "5.4.0"})
    assert updates.history(root) == updates.History(
        None, unseen=(updates.BOOTS, updates.KERNEL_LOG, updates.PACKAGES)
    )


@pytest.mark.parametrize(("installed", "time"), [(day(10), None), (day(20, 6), day(20))])
def test_rotated_package_logs_alone_give_a_date_only_if_the_reboot_followed(
    root, tree, installed, time
):
    lines = (dpkg(installed, f"linux-image-{name}") for name in (NEW, "amd64", f"{NEW}-dbg"))
    tree({"var/log/dpkg.log.1": "".join(lines), "var/log/dpkg.log.3.gz": "damaged"})
    (root / "var/log/dpkg.log.2.gz").write_bytes(
        gzip.compress(dpkg(day(1), f"linux-image-{OLD}").encode())
    )
    update = updates.history(root).update
    assert (update.time, update.installed, update.changes) == (time, installed, (KERNEL,))


def test_the_log_of_dnf_is_read(tree):
    log = (
        "2026-05-10T10:00:00+0200 SUBDEBUG Installed: kernel-core-5.14.0-427.13.1.el9_4.x86_64\n"
        "2026-05-10T08:00:00Z SUBDEBUG Upgrade: microcode_ctl-4:20240531-1.el9_4.noarch\n"
        "2026-05-10T08:00:01Z SUBDEBUG Upgraded: microcode_ctl-4:20230808-2.el9.noarch\n"
        "2026-05-10T08:00:02Z SUBDEBUG Upgrade: kernel-tools-5.14.0-427.13.1.el9_4.x86_64\n"
    )
    assert packages.installations(tree({"var/log/dnf.rpm.log": log})) == [
        (day(10), "", "5.14.0-427.13.1.el9_4.x86_64"),
        (day(10), "microcode_ctl", "20240531-1.el9_4"),
    ]


def test_the_database_of_rpm_is_read(tree):
    spec = (
        "Name: kernel\nVersion: 3.10.0\nRelease: 1.el7\nSummary: a\nLicense: b\nBuildArch: noarch"
    )
    root = tree({"kernel.spec": f"{spec}\n%description\n%files"})
    build = [require("rpmbuild"), "-bb", "--define", f"_topdir {root}", root / "kernel.spec"]
    subprocess.run(build, check=True, capture_output=True)
    install = ["rpm", f"--dbpath={root}/var/lib/rpm", "-i", "--justdb", *root.glob("RPMS/*/*.rpm")]
    subprocess.run(install, check=True, capture_output=True)
    [kernel] = packages.installations(root)
    assert kernel.version == "3.10.0-1.el7.noarch"
    assert 0 <= (datetime.now(UTC) - kernel.time).total_seconds() < 3600
