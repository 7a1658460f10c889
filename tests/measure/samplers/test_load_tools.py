"""Load tools as a command, in a script, and in a workload file."""

import socketserver
import threading
from itertools import count

import pytest

import patchcost
from patchcost import Plan
from patchcost.measure.samplers.load_tools import Reader
from patchcost.model.doubts import DoubtKind
from support import sshd
from support.files import FIXTURES
from support.formats import text
from support.tools import require

pytestmark = pytest.mark.posix
PAGE = b"HTTP/1.0 200 OK\r\nContent-Length: 5\r\n\r\nhello"


@pytest.fixture
def dropping():
    """The address of a server that drops every other connection."""
    numbers = count()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            if self.request.recv(4096) and next(numbers) % 2 == 0:
                self.request.sendall(PAGE)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_address[1]}/"
        server.shutdown()


def measured(folder, definition):
    (folder / "w.toml").write_text(f"[workload.load]\nwarmups = 0\nrounds = 1\n{definition}")
    return patchcost.run("x", Plan(workloads=(folder / "w.toml",), seconds=0.1))


def main_figures(run):
    figures = (row for row in run.measurements if not row.test.startswith("control"))
    return {(row.test, row.metric) for row in figures if not row.detail}


def subjects(run, kind):
    return [doubt.subject for doubt in run.doubts if doubt.kind is kind]


def read(folder, argv, output, errors=""):
    """What the reader makes of a recorded round of this command."""
    reader = Reader(argv, folder, folder / "scratch")
    (folder / "pgbench_log.1").write_text("0 1 500 0 1700000000 5\n" * 200)
    (folder / "output").write_text(output)
    (folder / "errors").write_text(errors)
    return reader.read(folder / "output", folder / "errors")


def test_a_workload_files_load_tool_is_read_and_not_timed(tmp_path):
    run = measured(tmp_path, f'command = ["{require("sysbench")}", "cpu", "--time=1", "run"]')
    assert main_figures(run) == {("load", "rate")}
    assert not subjects(run, DoubtKind.FIXED_TIME)


def test_a_load_tool_whose_output_is_lost_has_a_set_time(tmp_path):
    require("sysbench")
    run = measured(tmp_path, 'command = "sysbench cpu --time=1 run >/dev/null"')
    assert subjects(run, DoubtKind.FIXED_TIME) == ["load"]


@pytest.mark.parametrize(
    ("keys", "subject"),
    [
        ("", "load clients=1 size=1"),
        ('importer = "apachebench"', "apachebench clients=1 size=1"),
        ('importer = "apachebench"\none_test = true', "load size=1"),
        (
            "metrics.r = {pattern='second: +([\\d.]+)', unit='req/s', better='higher'}",
            "load size=1",
        ),
    ],
    ids=["recognised", "an importer", "one test", "a pattern"],
)
def test_failed_work_follows_its_test_to_any_name(tmp_path, dropping, keys, subject):
    require("ab")
    run = measured(tmp_path, f'parameters.size = 1\ncommand = "ab -n 20 {dropping}"\n{keys}')
    assert subjects(run, DoubtKind.FAILED_WORK) == [subject]


def test_dropped_connections_pass_no_gate(cli, dropping):
    sides = ("--variant", "plain", "--variant", "plain", "--time", 0.3, "--fail-above", 100_000)
    ended = cli("ab", *sides, "--", require("ab"), "-n", 20, dropping, status=3)
    assert "10 of 20 requests failed" in " ".join(ended.stdout.split())


def test_threaded_redis_benchmark_is_judged_by_latency(tmp_path):
    require("redis-server")
    run = measured(
        tmp_path,
        """server.command = "redis-server --port 0 --unixsocket s --save ''"
        server.ready = "redis-cli -s s ping"
        command = "redis-benchmark -s s -n 500 -t get --threads 2 --csv"
        """,
    )
    assert main_figures(run) == {("load", "latency")}


def test_a_rate_in_a_job_file_of_fio_is_seen(tmp_path):
    require("fio")
    job = "[a]\\nsize=64k\\nrate_iops=1000\\n"
    run = measured(tmp_path, f'files."a.fio" = "{job}"\ncommand = ["fio", "a.fio"]')
    assert main_figures(run) == {("load", "latency")}


def test_every_tool_of_a_script_is_read_with_true_advice(tmp_path):
    script = "#!/bin/sh\npgbench -S \\\n  -l shop\nredis-benchmark -q\nwrk --latency $URL\n"
    (tmp_path / "load").write_text(script)
    reports = ("pgbench/select-only.txt", "redis-benchmark/quiet.txt", "wrk/latency.txt")
    output = "".join((FIXTURES / name).read_bytes().decode() for name in reports)
    pgbench, redis, wrk = read(tmp_path, ["./load"], output)
    assert "latency-p99" in [figure.metric for figure in pgbench.figures]
    assert not pgbench.doubts and not wrk.doubts
    assert [doubt.kind for doubt in redis.doubts] == [DoubtKind.NO_PERCENTILES]


def test_memtiers_errors_are_read_from_its_error_output(tmp_path):
    errors = (
        "server x handle error response: -OOM\n" * 5 + "\r[RUN #1 100%, 1 secs] 0 threads: 9 ops"
    )
    [reading] = read(tmp_path, ["memtier_benchmark"], text("memtier/table.txt"), errors)
    assert [doubt.kind for doubt in reading.doubts] == [DoubtKind.FAILED_WORK]


@pytest.mark.parametrize(
    ("argv", "report"),
    [
        (["wrk", "-R", "2000", "http://127.0.0.1/?a&b"], "wrk/latency.txt"),
        (["memtier_benchmark", "--rate-limiting=440"], "memtier/table.txt"),
    ],
)
def test_a_rate_that_the_command_line_holds_is_a_detail(tmp_path, argv, report):
    [reading] = read(tmp_path, argv, text(report))
    assert [figure.metric for figure in reading.figures if not figure.detail] == ["latency"]


def test_the_same_doubts_arise_over_ssh(tmp_path, monkeypatch, store):
    sshd.serve(tmp_path / "ssh", monkeypatch, HOME=tmp_path)
    report = FIXTURES / "memtier/table.txt"
    errors = "[RUN #1 100%, 1 secs] 0 threads: 9 ops\\nhandle error response: -OOM"
    scripts = {
        DoubtKind.FAILED_WORK: f": memtier_benchmark -x 1; cat {report}; printf %b '{errors}' >&2",
        DoubtKind.KILLED_WORK: "sleep 60 &",
    }
    for kind, script in scripts.items():
        plan = Plan(command=["sh", "-c", script], seconds=0.05, warmups=0)
        [run] = patchcost.run_over_ssh(kind.value, ["far"], plan, store=store)
        assert subjects(run, kind)
