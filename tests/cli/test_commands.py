import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import patchcost
from support.runs import suite


@pytest.fixture
def stages(store):
    store.save(suite("before"))
    store.save(suite("after", syscall=1200, pipe=500, kernel="6.1.0-18"))


def test_compare_gives_the_answer_first_within_80_columns(cli, stages):
    lines = cli("compare", "before", "after").stdout.splitlines()
    answer = "after is slower than before: the system index, over only 3 tests, fell 22%"
    assert lines[0].startswith(answer)
    assert "  kernel  6.1.0-17 -> 6.1.0-18" in lines
    assert next(line for line in lines if line.startswith("syscall")).endswith("much slower")
    assert max(map(len, lines)) <= 80 and "\x1b" not in "".join(lines)


def test_slower_is_red_and_faster_is_blue(cli, stages):
    shown = cli("compare", "before", "after", env={"FORCE_COLOR": "1"}).stdout
    assert "\x1b[91mmuch slower" in shown and "\x1b[94mfaster" in shown


def test_compare_keeps_the_json_contract(cli, stages):
    document = cli.json("compare", "before", "after")
    assert (document["schema"], document["baseline"]) == (1, "before")
    [stage] = document["stages"]
    assert (stage["label"], stage["warnings"]) == ("after", [])
    assert stage["changes"] == [{"fact": "kernel", "before": "6.1.0-17", "after": "6.1.0-18"}]
    expected = {
        "test": "syscall",
        "metric": "time",
        "parameters": {"copies": 1},
        "unit": "ns",
        "better": "lower",
        "before": pytest.approx(400, rel=0.01),
        "after": pytest.approx(1200, rel=0.01),
        "ratio": pytest.approx(3, rel=0.01),
        "cost": pytest.approx(2, rel=0.02),
        "cost_interval": pytest.approx([1.91, 2.09], abs=0.03),
        "p": pytest.approx(0, abs=1e-9),
        "verdict": "slower",
        "level": "round",
    }
    assert {key: stage["rows"][0][key] for key in expected} == expected


@pytest.mark.parametrize(("limit", "status"), [("5", 1), ("29", 3), ("50%", 0), ("nan", 2)])
def test_the_gate_sets_the_exit_code(cli, stages, limit, status):
    done = cli("compare", "before", "after", "--fail-above", limit, status=status)
    assert ("The gate" in done.stdout) == (status != 2)


def test_unknown_names_list_their_near_matches(cli, stages):
    assert "Did you mean before?" in cli.error("compare", "befor", "after")
    assert "Did you mean syscall?" in cli.error("compare", "before", "after", "--test", "sycall")


def test_list_show_and_rm(cli, stages):
    [run] = cli.json("show", "before")["runs"]
    assert run["environment"]["kernel"] == "6.1.0-17"
    assert run["measurements"][0]["value"] == pytest.approx(400, rel=0.01)
    assert run["measurements"][-1]["test"] == "index"
    cli("rm", "before")
    assert [each["label"] for each in cli.json("list")["labels"]] == ["after"]


def test_stored_text_cannot_steer_the_terminal(cli, store):
    store.save(suite("x\x1b]0;", kernel="\x1b[2J\u202e", warnings=("\x07",)))
    store.save(suite("y"))
    for words in (["list"], ["show", "x\x1b]0;"], ["compare", "y", "x\x1b]0;"]):
        shown = cli(*words, env={"FORCE_COLOR": "1"}).stdout
        assert r"\x1b[2J" in shown
        assert not any(code in shown for code in ("\x1b[2J", "\x1b]", "\x07", "\u202e"))


@pytest.mark.posix
def test_status_shows_all_that_the_kernel_reports(cli):
    files = Path("/sys/devices/system/cpu/vulnerabilities").glob("*")
    found = {each["name"]: each["detail"] for each in cli.json("status")["vulnerabilities"]}
    assert found == {file.name: file.read_text().strip() for file in files}


def test_status_loads_no_slow_library(cli):
    imported = cli("status", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "click" in imported
    assert not any(f" {name}\n" in imported for name in ("numpy", "scipy", "rich"))


def test_a_first_check_is_a_baseline_and_a_second_a_comparison(cli):
    said = cli("check", "--time", "1", "--fail-above", "5", status=3).stdout
    assert "baseline" in said and re.search("baseline is (precise|noisy)", " ".join(said.split()))
    [first] = cli.json("list")["labels"]
    second = cli.json("check", "--time", "1")
    assert second["baseline"] == first["label"]
    assert "index" in {row["test"] for row in second["stages"][0]["rows"]}


@pytest.mark.posix
def test_a_terminal_gets_a_bar_with_the_time_left(cli):
    ours, theirs = os.openpty()
    words = ("run", "x", "--test", "float", "--time", "1")
    process = cli.start(*words, stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    drawn = b""
    with suppress(OSError):  # How a terminal says that its other end has closed.
        while chunk := os.read(ours, 4096):
            drawn += chunk
    os.close(ours)
    assert "left" not in process.communicate()[0] and b"0:01 left" in drawn


def test_every_public_name_exists_and_is_documented():
    documented = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
    for name in set(patchcost.__all__) - {"__version__"}:
        assert getattr(patchcost, name) and f"`{name}" in documented, name
    loaded = "import patchcost, sys; print('msgspec' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", loaded], text=True) == "False\n"


def test_a_planted_cost_on_system_calls_is_found_there_and_nowhere_else(cli, store):
    store.save(suite("before", syscall=150, pipe=480))
    store.save(suite("after", syscall=2400, pipe=4980, seed=1, seccomp_filters="1"))
    rows = {row["test"]: row for row in cli.json("compare", "before", "after")["stages"][0]["rows"]}
    for test, cost in (("syscall", 2400 / 150 - 1), ("pipe", 4980 / 480 - 1)):
        assert (rows[test]["verdict"], rows[test]["cost"]) == ("slower", pytest.approx(cost, 0.02))
    assert rows["integer"]["verdict"] != "slower" and abs(rows["integer"]["cost"]) < 0.01


def test_a_run_under_a_filter_records_the_filter(cli, store, slow_syscalls):
    words = ("--test", "syscall", "--copies", "1", "--time", "0.1")
    cli("run", "before", *words)
    cli("run", "after", *words, prefix=[slow_syscalls, 1])
    before, after = (
        int(store.runs(label)[0].environment.get("seccomp_filters", 0))
        for label in ("before", "after")
    )
    assert after == before + 1
