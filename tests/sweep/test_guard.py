"""The guard's own script, with a `sleep` that returns at once and logs each period."""

import os
import subprocess

import pytest

from patchcost.sweep import guard
from support.guides import program

pytestmark = pytest.mark.posix


@pytest.mark.parametrize(
    ("meanwhile", "periods", "is_rescued"),
    [
        (":", 2, True),
        ("test $(wc -l <periods) -gt 3 || touch alive", 4, True),
        ("rm pid", 1, False),
    ],
    ids=["the controller is gone", "it lives for three periods", "the sweep is over"],
)
def test_the_guard_acts_after_a_whole_period_with_no_sign_of_life(
    tmp_path, monkeypatch, meanwhile, periods, is_rescued
):
    monkeypatch.setattr(guard, "_SIGN", "alive")
    monkeypatch.setattr(guard, "_PROCESS", "pid")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    program(tmp_path / "sleep", f"echo $1 >>periods; {meanwhile}")
    (tmp_path / "alive").touch()
    script = guard.Guard(45, "touch rescued")._script
    subprocess.run(["sh", "-c", script], cwd=tmp_path, timeout=60)
    assert (tmp_path / "periods").read_text().split() == ["45"] * periods
    assert (tmp_path / "rescued").exists() == is_rescued
