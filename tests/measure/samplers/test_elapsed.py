"""Commands whose elapsed time is not the time of their work."""

import random
import sys

import pytest
from msgspec.structs import replace

import patchcost
from patchcost import Plan
from patchcost.core.protocol import Outcome
from patchcost.measure.samplers import command, elapsed, fixed_time
from patchcost.model.doubts import DoubtKind
from patchcost.workloads.workload import CommandWorkload

WORKLOAD = CommandWorkload(test="command", about="", kind="application", argv=(), limit_seconds=1)


def runs(*seconds, cpu=None, sleeps=1):
    used = cpu or seconds
    return [
        Outcome("", "", 0, 0, 0, round(wall * 1e9), round(busy * 1e9), 0, 0, sleeps)
        for wall, busy in zip(seconds, used, strict=True)
    ]


@pytest.mark.parametrize(
    ("text", "outcomes"),
    [
        ("sh -c wrk -t1 -d1s http://127.0.0.1/ >/dev/null", runs(1.1, 1.02)),
        ("./load.sh\npgbench -S -T $SECONDS shop >log", runs(2.3)),
        ("openssl speed -seconds 1 sha256", runs(6.1)),
        ("./load --duration=2", runs(2.05, 2.2)),
        ("./load -z 500ms", runs(0.52)),
        ("sh -c timeout -s INT 3 ./load; true", runs(3.01)),
        ("sh -c ./load & sleep 1; kill $!", runs(1.01, cpu=[0.001])),
        ("./spin", runs(1.0151, 1.0158, 1.0154)),
        ("./client", runs(5.021, 5.023, 5.022, cpu=[0.1] * 3, sleeps=9000)),
        ("./spin-on-a-busy-machine", runs(1.03, 1.04, 1.02, cpu=[0.4, 0.6, 0.5])),
    ],
)
def test_a_set_time_is_seen(text, outcomes):
    [doubt] = elapsed.doubts(WORKLOAD, text, outcomes)
    assert (doubt.kind, doubt.subject) == (DoubtKind.FIXED_TIME, "command")


@pytest.mark.parametrize(
    ("text", "outcomes"),
    [
        ("sleep 1", runs(1.0011, 1.0012, 1.0011, cpu=[0.001] * 3)),
        ("xz -T 1 big", runs(1.08, 1.09, 1.1)),
        ("./tests --timeout 60", runs(2.5, 2.6)),
        ("timeout 1 make", runs(0.4)),
        ("sysbench --time=0 --events=100 cpu run", runs(0.3)),
        ("./steady", runs(1.3701, 1.3702, 1.3701)),
        ("./near-a-second", runs(1.01, 1.02, 1.014)),
    ],
)
def test_ordinary_commands_are_not_doubted(text, outcomes):
    assert not fixed_time.evidence(text, outcomes)


def test_steady_work_of_any_length_is_seldom_taken_for_a_set_time():
    chance, alarms = random.Random(1), 0
    for _ in range(2000):
        usual, scatter = 10 ** chance.uniform(-1.5, 1.5), 10 ** chance.uniform(-2.7, -1.3)
        count = max(3, min(50, int(15 / usual)))
        seconds = [chance.gauss(usual, usual * scatter) for _ in range(count)]
        alarms += bool(fixed_time.evidence("./work", runs(*seconds)))
    assert alarms <= 2


@pytest.mark.parametrize(
    ("left", "is_doubted"),
    [
        ([{"killed_work": 1}] * 3, True),
        ([{"overhang_ns": 40_000_000}] * 3, True),
        ([{"overhang_ns": 1_000_000}] * 3, False),
        ([{"killed_work": 1}, {}, {}], False),
    ],
    ids=["killed", "ended late", "a pipe's last words", "a rare clean-up"],
)
def test_background_work_is_doubted_if_it_could_matter(left, is_doubted):
    outcomes = [replace(runs(0.03)[0], **fields) for fields in left]
    assert any(elapsed.doubts(WORKLOAD, "./work", outcomes)) == is_doubted


@pytest.mark.posix
def test_a_job_in_the_background_is_killed_work_and_a_server_is_not(tmp_path):
    file = tmp_path / "w.toml"
    file.write_text(
        '[workload.job]\ncommand = "sleep 60 &"\nparameters = { size = 1 }\n'
        '[workload.served]\ncommand = "true"\n'
        'server = { command = "sleep 60", ready = "true" }\n'
    )
    run = patchcost.run("x", Plan(workloads=(file,), seconds=0.2))
    assert [d.subject for d in run.doubts if d.kind is DoubtKind.KILLED_WORK] == ["job size=1"]


@pytest.mark.posix
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows a daemon's state")
@pytest.mark.parametrize(("then", "is_work"), [("signal.pause()", 0), ("while True: pass", 1)])
def test_a_daemon_is_work_only_if_it_is_busy(tmp_path, then, is_work):
    """The command ends only once its daemon has detached, and if that is idle, gone to sleep."""
    program = f"""import os, signal
if not (child := os.fork()):
    os.setsid()
    {then}
while os.getsid(child) != child or not ({is_work} or ") S" in open(f"/proc/{{child}}/stat").read()):
    pass"""
    assert command.execute([sys.executable, "-c", program], tmp_path, 60).killed_work == is_work
