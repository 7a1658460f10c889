import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import fmean, median

import pytest

from patchcost import PatchcostError, Plan, Progress
from patchcost.causes import counting, profile, subject, threads
from patchcost.core.protocol import Outcome
from patchcost.machine.linux.threads import Times
from patchcost.model.doubts import texts
from support.switches import require_ssbd
from support.tools import ROOT, compile_c


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    return str(compile_c(ROOT / "tests/support/events.c", tmp_path_factory.mktemp("c") / "events"))


@pytest.fixture
def server(events, tmp_path):
    """Its process id, and a client's command."""
    for name in ("ask", "answer"):
        os.mkfifo(tmp_path / name)
    with subprocess.Popen([events, "serve", tmp_path]) as running:
        yield running.pid, ["sh", "-c", 'echo > "$0/ask"; read x < "$0/answer"', str(tmp_path)]
        running.kill()


def observe(command, *, by_kernel, pid=None, seconds=0.1, trace_seconds=60):
    """Without `by_kernel`, as for a user whom the kernel refuses."""
    with subject.open_subject(
        Plan(command=command), pid, None, 10 * trace_seconds, Progress()
    ) as program:
        if not by_kernel:
            program.refusal = lambda _: "the kernel refuses"
        elif reason := program.refusal({"events": "1"}):
            pytest.skip(reason)
        return counting.observe(program, seconds), " ".join(texts(program.doubts))


@pytest.mark.parametrize("by_kernel", [True, False])
def test_the_calls_of_threads_and_children_are_counted(events, by_kernel):
    usage = observe([events, "1000"], by_kernel=by_kernel)[0].usage
    assert 2000 < usage.events.calls < 2150
    assert (usage.events.threads, usage.events.processes, usage.events.execs) == (1, 2, 2)
    assert usage.events.faults > 50
    assert (usage.counted_by, usage.complete) == ("kernel" if by_kernel else "tracing", True)


def test_the_stage_of_a_pipeline_that_makes_the_calls_is_found():
    """Each look has every thread's name, CPU time and kernel time, as shares of the run."""
    looks = [
        [Times("dd", 0.98, 0.62), Times("awk", 0.97, 0.01), Times("sh", 0.001, 0.001)],
        [Times("awk", 0.93, 0.03), Times("dd", 0.96, 0.58)],
    ]
    dd, awk = threads.strands(looks, system_share=0.5)
    assert (dd.name, dd.busy, awk.name, awk.busy) == ("dd", 0.97, "awk", 0.95)
    assert (dd.kernel, awk.kernel) == pytest.approx((0.6 / 0.62, 0.02 / 0.62), abs=0.001)


def test_a_look_at_a_running_command_sees_its_threads(tmp_path, monkeypatch):
    """The command ends only once it has been seen, however late that is."""
    monkeypatch.setattr(threads, "_LEAST_BUSY", 0)
    monkeypatch.chdir(tmp_path)
    read_times = threads.threads.times

    def times(pids):
        seen = read_times(pids)
        Path("seen").touch()
        return seen

    monkeypatch.setattr(threads.threads, "times", times)
    plan = Plan(command=["sh", "-c", "until test -e seen; do sleep 0.05; done"])
    with subject.open_subject(plan, None, None, 10, Progress()) as program:
        observed = threads.observe(program, 2e9, 0, 1)
    assert "sh" in {thread.name for thread in observed}


def test_counting_leaves_no_mount_behind(events):
    before = Path("/proc/self/mounts").read_text()
    observe([events, "1"], by_kernel=True)
    assert Path("/proc/self/mounts").read_text() == before


def test_the_traced_run_is_not_among_the_timed_ones(events):
    with subject.open_subject(
        Plan(command=[events, "200"]), None, None, 600, Progress()
    ) as program:
        program.refusal = lambda _: "the kernel refuses"
        usage = counting.observe(program, 0.1).usage
    _warm_up, *timed, _traced = program.outcomes
    assert usage.counted_by == "tracing"
    assert usage.wall_ns == median(outcome.wall_ns for outcome in timed)
    assert usage.system_ns == pytest.approx(fmean(outcome.system_ns for outcome in timed))


@pytest.mark.parametrize(("waited", "own_ns"), [(0.75, 14e6), (0, 56e6), (-1, 56e6)])
def test_the_wait_for_a_cpu_is_no_part_of_the_programs_time(waited, own_ns):
    outcome = Outcome("", "", 0, 0, 0, 56_000_000, 0, 0, 0, state=(1, 1, 1, 3, waited, 0))
    assert counting.own_wall_ns(outcome) == pytest.approx(own_ns)


def test_tracing_that_runs_out_of_time_gives_a_lower_bound_and_says_so():
    command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=100000"]
    observed, warnings = observe(command, by_kernel=False, seconds=0.01, trace_seconds=0.01)
    assert not observed.usage.complete
    assert 200_000 <= observed.usage.events.calls < 201_000, "reads and writes are always known"
    assert "lower bound" in warnings and "time limit" in warnings


def test_a_servers_new_threads_and_children_are_counted(server):
    pid, client = server
    observed, warnings = observe(client, by_kernel=True, pid=pid)
    assert 40_000 < observed.usage.events.calls < 40_400
    assert "mostly waits" not in warnings


def test_without_privileges_a_server_is_a_lower_bound(server):
    pid, client = server
    observed, warnings = observe(client, by_kernel=False, pid=pid)
    assert not observed.usage.complete and observed.usage.events.calls < 1000
    assert "the server's process starts are not counted" in warnings


def test_a_command_that_waits_is_told_of_pid():
    assert "--pid" in observe(["sleep", "0.15"], by_kernel=False)[1]


def test_an_idle_server_alone_is_an_error(server):
    with pytest.raises(PatchcostError, match="all but idle"):
        observe([], by_kernel=False, pid=server[0], trace_seconds=0.05)


def test_a_program_that_opts_in_by_itself_is_seen_to():
    require_ssbd()
    script = (
        "import ctypes, time; ctypes.CDLL(None).prctl(53, *map(ctypes.c_ulong, (0, 4, 0, 0)));"
        "time.sleep(0.6)"
    )
    command = [sys.executable, "-Sc", script]
    opened = subject.open_subject(Plan(command=command), None, None, 1, Progress())
    with opened as program, program.polled() as (own, _):
        program.run({})
    assert {"ssbd" in thread.switches for thread in own.values()} == {True, False}


def test_a_profile_finds_a_servers_call_by_name(server):
    pid, client = server
    with subject.open_subject(Plan(command=client), pid, None, 1, Progress()) as program:
        cpu_times, samples = profile.of_program(program, 1)
    assert cpu_times[0].role == "server"
    if not profile.sees_the_kernel(cpu_times[0]):
        pytest.skip("this user may not sample the kernel")
    assert any("getppid" in name or "syscall" in name for name in samples)


def test_a_set_id_program_is_not_reported_as_fully_counted(tmp_path):
    if os.geteuid():
        pytest.skip("only root can give a file to another group")
    program = Path(shutil.copy(shutil.which("dd"), tmp_path))
    os.chown(program, 0, 65534)
    program.chmod(0o2755)
    command = [str(program), "if=/dev/zero", "of=/dev/null", "bs=1", "count=50000"]
    observed, warnings = observe(command, by_kernel=True)
    assert observed.usage.events.calls >= 100_000
    assert not observed.usage.complete and "set-group-id" in warnings


def test_a_counted_command_keeps_its_limit_on_files(server, tmp_path):
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, usual[1]))
    try:
        observe(["sh", "-c", f"ulimit -n >>{tmp_path}/limits"], by_kernel=True, pid=server[0])
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, usual)
    assert set((tmp_path / "limits").read_text().split()) == {"200"}


def test_estimate_finds_a_filter_that_the_command_installs(cli, slow_syscalls):
    copy = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=20000"]
    result = cli.json("estimate", "--time", "1", "--", slow_syscalls, 4000, *copy)
    [found] = [found for found in result["restrictions"] if found["name"] == "seccomp"]
    [record] = result["cpu_times"]
    if record["source"] in ("cycles", "timer"):
        assert found["cost"] > 0 and "kernel:filters" in record["parts"]
    else:
        assert found["cost"] is None
