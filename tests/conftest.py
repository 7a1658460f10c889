import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from patchcost.store.folder import Store
from support.tools import compile_c

# No test may depend on the speed of the machine, which can be busy or emulated.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# These folders and files are left out on Windows, since they need what the marker `posix` says.
_POSIX = """
    core guests guides platforms stress machine/linux machine/macos measure/remote sweep/boot
    causes/test_counting.py cli/test_causes.py cli/test_completion.py cli/test_faults.py
    history/test_timers.py measure/test_switches.py measure/samplers/test_browser.py
    measure/samplers/test_defined.py measure/samplers/test_mpi.py measure/samplers/test_storage.py
    sweep/test_guest.py sweep/test_live.py sweep/test_systemd.py sweep/test_walk.py
    test_packaging.py
"""
collect_ignore = _POSIX.split() if sys.platform == "win32" else []

# A shell starts its background jobs with these ignored. patchcost would inherit and respect that,
# and the tests that stop it would hang. A handler, unlike ignoring, is not inherited.
for number in (each for each in signal.Signals if each.name in ("SIGINT", "SIGHUP")):
    signal.signal(number, signal.default_int_handler)


def pytest_runtest_setup(item):
    needs_posix = item.get_closest_marker("posix") or "slow_syscalls" in item.fixturenames
    if sys.platform == "win32" and needs_posix:
        pytest.skip("it cannot apply to Windows")


@pytest.fixture(autouse=True)
def own_machine(tmp_path, monkeypatch):
    """Each test has a store, a lock and a temporary folder to itself."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("PATCHCOST_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("PATCHCOST_LOCK", str(tmp_path / "tmp" / "lock"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("PATCHCOST_NEVER_SWEEP", "1")  # No test may reboot the machine it runs on.
    monkeypatch.setattr(tempfile, "tempdir", None)
    for name in ("NO_COLOR", "FORCE_COLOR", "PATCHCOST_DEBUG"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


class CommandLine:
    """patchcost as a user runs it, in the test's own folder."""

    def __init__(self, folder):
        self.folder = folder

    def start(self, *words, prefix=(), env=None, **options):
        return subprocess.Popen(
            [*map(str, prefix), sys.executable, "-m", "patchcost", *map(str, words)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            text=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
        )

    def __call__(self, *words, status=0, seconds=300, **options):
        process = self.start(*words, **options)
        stdout, stderr = process.communicate(timeout=seconds)
        assert "Traceback" not in stderr and "has a bug" not in stderr, stderr
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)

    def json(self, command, *words, **options):
        return json.loads(self(command, "--format", "json", *words, **options).stdout)

    def error(self, *words, **options):
        """The message of a command that must fail, on one line."""
        return " ".join(self(*words, status=2, **options).stderr.split())


@pytest.fixture
def cli(tmp_path):
    return CommandLine(tmp_path)


@pytest.fixture(scope="session")
def slow_syscalls(tmp_path_factory):
    source = Path(__file__).parent / "support" / "slow-syscalls.c"
    return compile_c(source, tmp_path_factory.mktemp("tools") / "slow-syscalls")
