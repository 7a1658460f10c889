"""Each long command is stopped at seeded random moments: STRESS_MOMENTS of them, for each."""

import json
import os
import random
import re
import signal
import time
from pathlib import Path

import pytest

from patchcost.results import transfer
from patchcost.store.folder import Store
from support import histories
from support.processes import wait_until
from support.tools import require

pytestmark = pytest.mark.long

SIGNALS = (signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)
MOMENTS = int(os.environ.get("STRESS_MOMENTS", len(SIGNALS)))
BATCH = 25
BRIEF = ("--time", "0.4")
# It starts something that leaves its process group, and that would never end by itself.
WORK = ("--", "sh", "-c", "setsid sleep 600 & ls -l /usr/bin >/dev/null; sleep 0.05; kill $!")
SERVED = """
[workload.served]
setup = "mkdir -p a/b; touch a/b/c; sleep 0.1"
server.command = "setsid sleep 600 & sleep 0.1; touch up; sleep 600"
server.ready = ["test", "-e", "up"]
command = ["sleep", "0.05"]
teardown = "sleep 0.1"
"""
# Each has its words, and the programs that it needs.
COMMANDS = {
    "check": (("check", *BRIEF), ()),
    "system": (("run", "x", "--copies", "2", *BRIEF), ()),
    "storage": (("run", "x", "--test", "random-read,fsync", "--size", "16M", *BRIEF), ()),
    "postgresql": (("run", "x", "--test", "postgresql", *BRIEF), ("pgbench",)),
    "office": (("run", "x", "--test", "office", *BRIEF), ("soffice",)),
    "apps": (
        ("run", "x", "--test", "redis,nginx", *BRIEF),
        ("redis-server", "nginx", "ab"),
    ),
    "command": (("run", "x", *BRIEF, *WORK), ()),
    "server": (("run", "x", "--workload", "served.toml", *BRIEF), ()),
    "ab": (("ab", "--variant", "plain", "--variant", "wrap:nice", *BRIEF, *WORK), ()),
    "estimate": (("estimate", *BRIEF, *WORK), ()),
    "predict": (("predict", "before", "after", *BRIEF, *WORK), ()),
    "record": (("record", "-o", "out", *WORK), ("strace",)),
    "import": (("import", "many.json", "--label", "{}"), ()),
    "export": (("export", "--store", "many", "-o", "out"), ()),
    "watch": (("watch", "--store", "many", "--format", "json", "-o", "out"), ()),
}


def moments(name):
    """Shares of the command's time, spread over all of it, each with a signal and whom it hits."""
    chance = random.Random(f"{name}{os.environ.get('STRESS_SEED', '')}")
    shares = [(number + chance.random()) / MOMENTS for number in range(MOMENTS)]
    chance.shuffle(shares)
    return [
        (share, SIGNALS[number % len(SIGNALS)], chance.choice([os.kill, os.killpg]))
        for number, share in enumerate(shares)
    ]


def has_started(process):
    """Python's own start-up is over once SIGTERM has a handler."""
    if process.poll() is not None:
        return True
    caught = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(caught[1], 16) >> (signal.SIGTERM - 1) & 1


def begin(sandbox, name, turn):
    words = [word.replace("{}", f"turn-{turn}") for word in COMMANDS[name][0]]
    process = sandbox.start(*words, start_new_session=True)
    wait_until(lambda: has_started(process))
    return process


@pytest.mark.parametrize("first", range(0, MOMENTS, BATCH))
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.smoke) if name == "command" else name
        for name in COMMANDS
    ],
)
def test_a_stop_at_any_moment_loses_nothing_and_leaves_nothing(sandbox, tmp_path, name, first):
    for program in COMMANDS[name][1]:
        require(program)
    if name in ("postgresql", "apps") and not sandbox.has_other_users:
        pytest.skip("the sandbox of an ordinary user has no user nobody for the servers")
    (tmp_path / "served.toml").write_text(SERVED)
    if name in ("import", "export", "watch"):
        many = Store(tmp_path / "many")
        for day in range(60):
            histories.stored(many, day, syscall=400 + 200 * (day > 30))
        (tmp_path / "many.json").write_text(transfer.export_runs(store=many))

    process, began = begin(sandbox, name, "whole"), time.monotonic()
    whole = sandbox.finish(process)
    seconds = time.monotonic() - began
    assert whole.returncode == 0 and (name == "storage" or "skipped" not in whole.stderr), whole
    sandbox.assert_clean()

    for turn, (share, number, send) in enumerate(moments(name)[first : first + BATCH]):
        process = begin(sandbox, name, turn)
        time.sleep(share * seconds)
        if process.poll() is None:
            send(process.pid, number)
        done = sandbox.finish(process)
        print(f"{name} {send.__name__} {number.name} {share * seconds:.2f} s: {done.returncode}")
        # It may have finished first. As Python itself ends, a signal has its default effect.
        assert done.returncode in (0, 128 + number, -number), done.stderr
        if number == signal.SIGKILL:
            sandbox.assert_no_process()
            sandbox("run", "next", "--time", "0.01", "--", "true")
        sandbox.assert_clean()
        if name in ("export", "watch"):
            assert json.loads((tmp_path / "out").read_text())
