"""Real profiles. They assert only what is far beyond chance, so a busy machine does not matter."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from patchcost.core import process
from patchcost.measure import sitting
from patchcost.measure.plan import Plan
from patchcost.measure.profiling import rounds
from patchcost.measure.progress import Progress
from patchcost.measure.remote import collect, script
from patchcost.model.cpu_time import KernelPart, is_kernel
from patchcost.model.variant import PLAIN
from patchcost.workloads.service import Service
from support.tools import require

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="profiles need Linux")

CALLS = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=5000", "status=none"]
# All its work is done by children that begin after the observation has.
FORKING = [
    "sh",
    "-c",
    "while :; do dd if=/dev/zero of=/dev/null bs=1 count=20000 status=none; done",
]


def here(plan, _folder):
    return sitting.sit(plan, {"x": PLAIN}, "run", Progress())[0]


def by_script(plan, folder):
    subprocess.run(["sh", script.write(plan, folder), folder / "results"], stdin=subprocess.DEVNULL)
    return collect.collect(folder / "results", "x")


each_engine = pytest.mark.parametrize("measure", [here, by_script])


@contextmanager
def running(argv):
    with subprocess.Popen(argv) as started:
        try:
            yield started
        finally:
            started.kill()


def needs_kernel_samples(record):
    if record.source not in ("cycles", "timer"):
        pytest.skip("this user may not sample the kernel")


@each_engine
def test_a_filter_shows_as_a_part_of_its_own(measure, slow_syscalls, tmp_path):
    run = measure(Plan(command=[str(slow_syscalls), "2000", *CALLS], seconds=2), tmp_path)
    [record] = run.cpu_times
    assert (record.test, record.role, record.work_unit) == ("command", "command", "runs")
    assert sum(share for part, share in record.shares.items() if is_kernel(part)) > 0.5
    needs_kernel_samples(record)
    assert next(iter(record.shares)) == KernelPart.FILTERS


@each_engine
def test_the_calls_of_a_short_command_are_counted_exactly(measure, tmp_path):
    command = [word.replace("5000", "100") for word in CALLS]
    [record] = measure(Plan(command=command, seconds=2), tmp_path).cpu_times
    needs_kernel_samples(record)
    if not record.calls:
        pytest.skip("this kernel does not let us count system calls")
    # The margin is for calls that are lost while other programs flood the machine with theirs.
    assert record.calls["write"] / record.work == pytest.approx(100, abs=3)


@each_engine
def test_a_service_is_observed_with_its_new_children_and_nothing_is_timed(measure, tmp_path):
    with running(FORKING) as service, running([sys.executable, "-c", "while True: pass"]):
        run = measure(Plan(service=Service("pid", str(service.pid)), seconds=1), tmp_path)
        assert service.poll() is None
    [record] = run.cpu_times
    assert (run.measurements, run.warnings, record.test, record.role) == ((), (), "sh", "observed")
    assert {"read", "write"} <= record.calls.keys() or record.source != "accounting"
    needs_kernel_samples(record)
    assert KernelPart.ENTRY in record.parts
    assert not any("python" in part for part in record.parts)


@each_engine
def test_a_server_is_kept_apart_from_its_load_tool(measure, tmp_path):
    with running([sys.executable, "-c", "while True: pass"]) as server:
        service = Service("pid", str(server.pid))
        plan = Plan(command=["sleep", "0.2"], service=service, name="db", seconds=0.1)
        run = measure(plan, tmp_path)
    by_role = {record.role: record for record in run.cpu_times}
    assert {record.test for record in run.cpu_times} == {"db"}
    assert by_role["server"].total_us > 5 * by_role["load tool"].total_us


def test_a_cgroup_may_be_the_whole_machine(cli):
    with running(FORKING):
        printed = cli("run", "all", "--cgroup", "/", "--time", 0.5).stdout
    assert "Where the CPU time of machine went" in printed
    assert "Where the CPU time of machine went" in cli("show", "all").stdout
    cli("export", "all", "-o", "all.json")
    cli("import", "all.json", "--store", "other")
    assert cli.json("show", "all", "--store", "other") == cli.json("show", "all")


def test_a_service_that_is_missing_idle_or_ends_stores_nothing(cli, store):
    assert "no process 2000000000" in cli.error("run", "x", "--pid", 2 * 10**9)
    assert "no process in a unit named absent" in cli.error("run", "x", "--unit", "absent")
    assert "no process in the cgroup /absent" in cli.error("run", "x", "--cgroup", "absent/")
    with running(["sleep", "100"]) as idle:
        assert "was idle" in cli.error("run", "x", "--pid", idle.pid, "--time", 0.1)
        killing = ("--", "sh", "-c", f"kill {idle.pid}; sleep 0.1")
        assert "ended while" in cli.error("run", "x", "--pid", idle.pid, "--warmup", 0, *killing)
    assert not store.entries()


def test_commands_with_names_share_a_label_and_each_must_stay_the_same(cli):
    def run(label, name, *command, **options):
        return cli("run", label, "--name", name, "--time", 0.01, "--", *command, **options)

    run("old", "one", "true")
    assert "To compare" not in run("old", "two", "sleep", "0.01").stderr
    assert "command.two" in run("old", "two", "sleep", "0.02", status=2).stderr
    assert "compare old new" in run("new", "one", "true").stderr
    run("new", "two", "sleep", "0.01")
    [stage] = cli.json("compare", "old", "new")["stages"]
    assert {"one", "two"} <= {row["test"] for row in stage["rows"]}
    assert not any("command" in warning for warning in stage["warnings"])


@pytest.mark.parametrize(
    ("service", "options", "test"),
    [
        (Service("unit", "nginx.service"), {"unit": "nginx"}, "nginx"),
        (Service("cgroup", "/sys/fs/cgroup"), {"cgroup": "/"}, "machine"),
        (
            Service("cgroup", "/sys/fs/cgroup/a.slice/db.service/"),
            {"cgroup": "/a.slice/db.service"},
            "db",
        ),
        (Service("cgroup", "/sys/fs/cgroup/memory/docker"), {"cgroup": "/docker"}, "docker"),
        (Service("pid", "postgres"), {"pid": "postgres"}, "postgres"),
    ],
)
def test_a_service_has_a_name_that_a_reboot_leaves(service, options, test):
    assert (service.core_options, service.test) == (options, test)


@pytest.mark.parametrize(
    ("option", "group", "is_member"),
    [
        ("unit=db", "/system.slice/db.service", True),
        ("unit=db", "/system.slice/system-db.slice/db@15-main.service/workers", True),
        ("unit=db@15-main", "/system.slice/system-db.slice/db@15-main.service", True),
        ("unit=db.scope", "/db.scope", True),
        ("unit=db", "/system.slice/dbus.service", False),
        ("unit=db", "/docker/db", False),
        ("cgroup=/docker/db", "/docker/db/inner", True),
        ("cgroup=/docker/db", "/docker/db2", False),
    ],
)
def test_a_unit_or_cgroup_is_known_by_whole_names(option, group, is_member, tmp_path):
    """One process seems to be in the group, through a mount that only the core sees."""
    private = [require("unshare"), "--mount"]
    if subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot have mounts of its own")
    (tmp_path / "cgroup").write_text(f"1:cpu:/\n0::{group}\n")
    with running(["sleep", "100"]) as service:
        line = f'mount --bind cgroup /proc/{service.pid}/cgroup && "$@"'
        core = [process.executable(), "observe", "round_ns=0", "report=report", option]
        subprocess.run([*private, "sh", "-c", line, "sh", *core], cwd=tmp_path, check=True)
    [taken] = rounds.read(tmp_path / "report")
    assert taken.usage["server"].processes == is_member
