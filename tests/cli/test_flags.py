"""Flags that several commands share, and the exit codes of the gate."""

import json

import click
import jsonschema
import pytest
from click.testing import CliRunner

from patchcost import schemas
from patchcost.cli import _COMMANDS, _patchcost, exit_code
from patchcost.errors import PatchcostError
from support.runs import native, run


def invoke(line):
    options = {"prog_name": "patchcost", "terminal_width": 78, "standalone_mode": False}
    return CliRunner().invoke(_patchcost, line.split(), **options)


@pytest.fixture(autouse=True)
def stages(store):
    for label, time in {"old": 400.0, "same": 400.0, "near": 480.0, "slow": 900.0}.items():
        store.save(run(label, native("syscall", time)))


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("old same --fail-above 20", 0),
        ("old slow --fail-above 20", 1),
        ("old near --fail-above 20", 125),
        ("old absent --fail-above 20", 128),
        ("old slow --fail-above many", 128),
        ("old slow --fail-above 20 --no-such-flag", 128),
        ("old slow", 128),
    ],
)
def test_git_bisect_never_takes_doubt_or_an_error_for_a_bad_commit(words, code, monkeypatch):
    monkeypatch.setattr("sys.argv", ["patchcost", "compare", "--bisect", *words.split()])
    assert exit_code() == code


@pytest.mark.posix
@pytest.mark.parametrize("flag", ["--suite", "--trace", "--web-benchmark"])
def test_estimate_takes_no_flag_of_the_suites(flag):
    assert isinstance(invoke(f"estimate {flag} x -- true").exception, click.NoSuchOption)


def on_linux(*values):
    return pytest.param(*values, marks=pytest.mark.posix)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run x --name db", "--name names a command or a service"),
        ("run x --name a/b -- true", "--name takes one word"),
        ("run x --name db --suite system -- true", "Measure suites and workloads in another run"),
        ("run x --pid 1 --unit db", "--pid and --unit each name a service"),
        ("run new --fail-above 5", "Add --baseline"),
        ("run new --baseline old --tries 2", "needs --fail-above"),
        ("run old --baseline old", "its own baseline"),
        ("run new --baseline absent", "absent"),
        ("compare old slow --title x", "for a chart"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused_before_any_work(store, line, message):
    error = invoke(line).exception
    assert isinstance(error, PatchcostError) and message in str(error)
    assert len(store.labels()) == 4


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("compare old slow --date-order dmy", "--date-order"),
        ("compare --at 2026-01-01 --against previous", "--against"),
        ("watch --decimal comma", "--decimal"),
        ("sweep --report --repeats 3", "--repeats"),
        ("run new --time 0 --warmup 2", "--warmup"),
        on_linux("run new --time 0 --copies 2 -- true", "--copies"),
    ],
)
def test_a_flag_with_no_effect_is_named(line, flag):
    assert f"Warning: {flag} has no effect" in invoke(line).stderr


def test_run_with_a_baseline_prints_the_comparison_and_its_runs():
    line = "run new --baseline old --test syscall --copies 1 --time 0.05 --format json"
    printed = json.loads(invoke(line).stdout)
    jsonschema.validate(printed, schemas.schema("run"))
    assert printed["stages"][0]["rows"][0]["before"] == pytest.approx(400, rel=0.05)
    assert [each["label"] for each in printed["runs"]] == ["new"]


def test_the_gate_by_host_doubts_a_chosen_test_that_one_host_lacks(store):
    for label in ("a", "b"):
        store.save(run(label, native("syscall", 400.0), native("pipe", 800.0), host="one"))
        store.save(run(label, native("syscall", 400.0), host="two"))
    done = invoke("compare a b --by host --test syscall,pipe --fail-above 50 --format json")
    assert done.return_value == 3 and json.loads(done.stdout)["gate"]["outcome"] == "undecided"


@pytest.mark.posix
@pytest.mark.parametrize("name", _COMMANDS)
def test_help_fits_the_terminal_and_has_every_flag(name):
    shown = invoke(f"{name} --help").stdout
    assert max(map(len, shown.splitlines())) <= 80
    for param in _patchcost.get_command(None, name).params:
        assert not isinstance(param, click.Option) or param.hidden or param.opts[-1] in shown
