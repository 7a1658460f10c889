"""The Windows wheel, used as on Windows. Wine shows behaviour, never timing."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

import pytest

from patchcost.store.folder import Store
from patchcost.workloads.custom.defined import DATA
from support.processes import wait_until
from support.tools import ROOT, require
from support.wine import Windows

pytestmark = pytest.mark.long

EMULATED = "Emulated timings: under Wine"
SERVER = """
[workload.served]
needs = ["python3"]
server.command = ["python3", "-S", "-m", "http.server", "--bind", "127.0.0.1", "${port}"]
server.ready = ["python3", "-S", "get.py"]
command = ["python3", "-S", "get.py"]
warmups = 0
metrics.size = { pattern = '^(\\d+) bytes', unit = "B", better = "lower" }
files."né.txt" = "12345"
files."get.py" = '''
import socket
with socket.create_connection(("127.0.0.1", ${port})) as server:
    server.sendall(b"GET /n%C3%A9.txt HTTP/1.0\\r\\n\\r\\n")
    print(len(server.makefile("rb").read().split(b"\\r\\n\\r\\n")[1]), "bytes")
'''
"""


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    for program in ("wine", "wineserver", "micromamba"):
        require(program)
    windows = Windows(tmp_path_factory.mktemp("windows"))
    try:
        windows.boot()
        windows.install()
        yield windows
    finally:
        windows.shut_down()


def flat(text):
    return " ".join(text.split())


def stored(windows, label):
    """From the default store, as Linux reads it."""
    store = Store(windows.home / "AppData/Local/patchcost")
    return list(store.read([e for e in store.entries() if e.header.label.startswith(label)]))


def times(run):
    return {each.test: each.value for each in run.measurements if each.metric == "time"}


def scratch(windows):
    return [
        name
        for _, folders, files in os.walk(windows.drive / "users")
        for name in (*folders, *files)
        if name.startswith("patchcost-scratch-")
    ]


def living(windows, word):
    """This Wine's processes that have the word on their command line."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            ours = os.fsencode(windows.folder) in (process / "environ").read_bytes()
            if ours and word.encode() in (process / "cmdline").read_bytes():
                found.append(process.name)
    return found


def test_the_ordinary_tests_that_apply_to_windows(windows):
    """Left out are those that read real timings, and those that need a browser."""
    chosen = ("-m", "not long and not alone", "--ignore=tests/report/test_html.py")
    pytest_words = ("-B", "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *chosen)
    summary = windows("python", *pytest_words, cwd=ROOT, seconds=2400).stdout.splitlines()[-1]
    print(summary)
    assert int(re.search(r"(\d+) passed", summary)[1]) > 1000


@pytest.mark.smoke
def test_check_twice(windows):
    first = flat(windows("patchcost", "check", "--time", "1").stdout)
    assert "This is the baseline" in first and EMULATED in first
    assert "process-create" in first and "no true counterpart" in first
    second = windows("patchcost", "check", "--time", "1").stdout
    assert "change" in second and "\nindex " in second and EMULATED in flat(second)
    assert second.isascii() and max(map(len, second.splitlines())) <= 80

    before, after = stored(windows, "check-")
    assert times(before).keys() >= {"integer", "file-copy", "pipe", "syscall", "tcp"}
    assert all(times(before).values()) and "process-create" not in times(before)
    facts = after.environment
    assert facts["emulated"] == "Wine" and facts["kernel"].startswith("10.0.")
    assert "Windows 10" in facts["os"] and facts["boot"] == before.environment["boot"]


def test_the_storage_suite_and_its_report(windows):
    (windows.home / "disque é").mkdir()
    tests = "random-read,fsync,file-stat,large-read"
    suite = ("--suite", "storage", "--time", "1", "--size", "16MiB", "--dir", "disque é")
    said = windows("patchcost", "run", "before", *suite, "--test", tests).stdout
    assert "random-read 4K Q32" in said and " 0 ns" not in said
    windows("patchcost", "run", "after", *suite, "--test", "fsync,large-read")
    assert not list((windows.home / "disque é").iterdir())
    (run,) = stored(windows, "before")
    assert times(run).keys() >= set(tests.split(","))

    windows("patchcost", "compare", "before", "after", "-o", "rapport é.html")
    page = (windows.home / "rapport é.html").read_text(encoding="utf-8")
    assert all(each in page for each in ("<svg", "large-read", "fsync", "µs", EMULATED))


def test_status_admits_that_wine_has_no_answer(windows):
    status = json.loads(windows("patchcost", "status", "--format", "json").stdout)
    assert {each["state"] for each in status["vulnerabilities"]} == {"unknown"}


def test_a_command_gets_its_words_as_typed(windows):
    words = ["a b", "测试", 'say "hi"', "*", "", "%PATH%", "C:\\end\\"]
    script = "import sys; open('words', 'w').write(ascii(sys.argv[1:]))"
    prepare = ("--prepare", 'echo x> "pré paré.txt"')
    command = ("python", "-S", "-c", script, *words)
    windows("patchcost", "run", "words", "--time", "1", *prepare, "--", *command)
    assert (windows.home / "words").read_text() == ascii(words)
    assert (windows.home / "pré paré.txt").read_text() == "x\n"
    assert times(stored(windows, "words")[0])["command"] > 0

    for line, cause in (("cmd /c exit -1073741819", "code 0xC0000005"), ("dir", "-- cmd /c")):
        failed = windows("patchcost", "run", "failed", "--", *line.split(), status=2)
        assert cause in flat(failed.stderr) and not stored(windows, "failed")


def test_ab_gives_each_variant_its_own_environment(windows):
    variants = ("--variant", "plain", "--variant", "env:SIDE=é")
    script = "import os; print(ascii(os.getenv('SIDE')), file=open('sides', 'a'))"
    words = ("--time", "1", "--format", "json", "--", "python", "-S", "-c", script)
    said = windows("patchcost", "ab", *variants, *words).stdout
    assert said.isascii() and json.loads(said)["stages"][0]["label"] == "env:SIDE=é"
    assert set((windows.home / "sides").read_text().split()) == {"None", ascii("é")}


def test_applications_and_a_server_of_ones_own(windows):
    # Wine's file locks are slow: 100,000 transactions take most of a minute.
    sqlite = (DATA / "apps-windows.toml").read_text().replace("[1, 100000]", "[1]")
    (windows.home / "mine.toml").write_text(sqlite + SERVER, encoding="utf-8")
    chosen = ("--suite", "apps,browser", "--workload", "mine.toml")
    said = flat(windows("patchcost", "run", "apps", "--time", "1", *chosen).stderr)
    assert "winget install Google.Chrome" in said and "no set-up for Windows" in said
    # Only the forecast may name sqlite. Any other mention would be a complaint about it.
    assert "sqlite" not in re.sub(r"(?s)This baseline is (precise|noisy).*?\.", "", said)
    (run,) = stored(windows, "apps")
    assert times(run).keys() >= {"sqlite", "python-start"}
    assert [each.value for each in run.measurements if each.test == "served"] == [5]
    assert run.environment["tool.sqlite3"].startswith("3.")
    wait_until(lambda: not living(windows, "http.server"))


def test_a_second_run_is_refused_and_a_killed_one_leaves_nothing(windows):
    (windows.home / "sleeper.py").write_text(
        "import subprocess, sys, time\n"
        "if sys.argv[1:]: open('asleep', 'w').close(); time.sleep(600)\n"
        "else: subprocess.run([sys.executable, 'sleeper.py', 'child'])\n"
    )
    with windows.start("patchcost", "run", "killed", "--", "python", "sleeper.py") as first:
        try:
            wait_until((windows.home / "asleep").exists, 120)
            refused = windows("patchcost", "run", "second", "--test", "integer", status=2)
            assert "already being measured" in refused.stderr
            assert living(windows, "sleeper.py") and scratch(windows)
        finally:
            first.kill()
    wait_until(lambda: not living(windows, "sleeper.py"))
    windows("patchcost", "run", "third", "--test", "integer", "--time", "0.1", "--wait")
    assert not scratch(windows) and not stored(windows, "killed")


@pytest.mark.parametrize(
    "words",
    ["estimate", "record -- cmd", "run a --suite hpc", "ab --variant plain --variant ssbd=on"],
)
def test_what_needs_linux_says_so_in_one_line(windows, words):
    (line,) = windows("patchcost", *words.split(), status=2).stderr.splitlines()
    assert "needs Linux" in line
