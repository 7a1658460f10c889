"""Secrets of every form go through every command, and show up in no output and no open file."""

import json
import os
import shlex
import stat
import subprocess

import pytest
from msgspec.structs import replace

import patchcost
from patchcost import Store
from patchcost.history import report as watch_formats
from patchcost.report import formats
from patchcost.store import format
from patchcost.tasks import remembered
from support import runs, sshd
from support.tools import require

pytestmark = pytest.mark.posix

SECRET = "Zq9x"
# `true` and `:` ignore their arguments, so that none of these tools is needed or started.
WORDS = (
    *("postgresql://app:Zq9x-1@db/shop", "host=db password=Zq9x-2", "--password=Zq9x 3"),
    *("--token", "Zq9x-4", "--mysql-password=Zq9x-5", "-H", "Authorization: Bearer Zq9x-6"),
    *("curl", "-u", "app:Zq9x-7", "mysql", "-pZq9x-8", "-p", "5432"),
)
PREPARE = "PGPASSWORD='Zq9x 9' true; : redis-cli -a Zq9x-10 && : ab -A app:Zq9x-11"
WORK = ("--time", "0.02", "--prepare", PREPARE, "--", "true", *WORDS)
LINE = shlex.join(["true", *WORDS])
WORKLOAD = """
[workload.shop]
environment = {{ PGPASSWORD = "{0}-12" }}
parameters = {{ url = "redis://:{0}-13@cache" }}
command = ["true", "--password", "{0}-14"]
[workload.broken]
environment = {{ API_TOKEN = "{0}-15" }}
command = 'echo "no access with $API_TOKEN" >&2; false --password={0}-16'
"""


@pytest.fixture
def watched(cli, tmp_path, store):
    """Runs patchcost with a umask that hides nothing, and afterwards searches every open file."""
    for folder in ("in", "out"):
        (tmp_path / folder).mkdir()

    def run(*words, status=(0,)):
        process = cli.start(*words, umask=0)
        printed = "".join(process.communicate(timeout=300))
        assert process.returncode in status and "has a bug" not in printed, printed
        assert SECRET not in printed, (words[0], printed)
        return printed

    yield run
    for path in (*(tmp_path / "out").iterdir(), *store.folder.rglob("*"), store.folder):
        assert SECRET not in path.name
        if store.folder in (path, *path.parents) and "results" not in path.parts:
            assert not path.stat().st_mode & 0o077, path
        if path.is_file() and SECRET.encode() in path.read_bytes():
            assert path.relative_to(store.folder).parts[0] in ("checks", "jobs")


def every_report(watched, store):
    """The formats are rendered in this process, which saves a dozen starts of Python."""
    comparison = patchcost.compare("before", "after", store=store)
    for form in formats.FORMATS:
        assert SECRET.encode() not in patchcost.render(comparison, form, warn=print), form
    history = patchcost.watch(store=store)
    for form in watch_formats.FORMATS:
        assert SECRET not in patchcost.render_watch(history, form), form
    for words in (["list", "--json"], ["show", "before", "--json"], ["export", "-o", "out/all"]):
        watched("--store", store.folder, *words)


def test_measuring_commands_show_and_store_no_secret(watched, store, tmp_path, monkeypatch):
    sshd.serve(tmp_path / "ssh", monkeypatch)
    watched("run", "before", "--note", "with DB_PASSWORD=Zq9x-0", *WORK)
    # A new password is the same work, so the label takes it as a repeat.
    watched("run", "before", "--json", *(word.replace("Zq9x", "Zq9x-new") for word in WORK))
    watched("run", "after", "--baseline", "before", *WORK)
    assert "-p 5432" in store.runs("after")[0].environment["command"]
    watched("check", "--ssh", "far", "--json", *WORK)
    assert SECRET in (store.folder / "checks/far.json").read_text()
    variants = ("env:PGPASSWORD=Zq9x a", "env:PGPASSWORD=Zq9x b", "wrap:env TOKEN=Zq9x-c")
    watched("ab", *(f"--variant={variant}" for variant in variants), *WORK)
    watched("ab", "--time", "0.02", LINE, f"TOKEN=Zq9x {LINE}", "--json")
    for password in (SECRET, f"{SECRET}-new"):
        (tmp_path / "in/work.toml").write_text(WORKLOAD.format(password))
        said = watched("run", "own", "--time", "0.02", "--workload", "in/work.toml")
        assert "no access with REDACTED" in said
    every_report(watched, store)


def test_other_commands_and_errors_show_no_secret(watched, store, tmp_path, monkeypatch):
    failing = ("sh", "-c", 'echo "wrong: $2" >&2; false', "sh", "--password", "Zq9x-17")
    assert "wrong: REDACTED" in watched("run", "a", "--", *failing, status=[2])
    watched("run", "a", "--prepare", f"{PREPARE}; false", "--", "true", status=[2])
    watched("run", "a", "pgbench", WORDS[0], status=[2])
    watched("run", "a", "--", LINE, status=[2])
    watched("ab", f"{LINE} '", "true", status=[2])
    watched("ab", "--variant", "plain", "--variant", "env PGPASSWORD=Zq9x", status=[2])
    watched("status", "--ssh", "ssh://app:Zq9x@far", status=[2])
    watched("check", *WORK)
    watched("estimate", "--json", *WORK)
    for label, nanoseconds in {"old": 400, "new": 500}.items():
        store.save(runs.suite(label, syscall=nanoseconds))
    watched("predict", "old", "new", "--json", *WORK)
    watched("sweep", "--json", *WORK)
    require("strace")
    watched("record", "-o", "out/job.trace", "--", "sh", "-c", f"cat /etc/os-release; {LINE}")

    exported = "--sbatch=--export=ALL,PGPASSWORD=Zq9x-18"
    watched("run", "job", "--slurm", "--dry-run", exported, *WORK)
    for name, answer in {"sbatch": "echo 1", "squeue": ":", "sacct": "exit 1"}.items():
        (tmp_path / "in" / name).write_text(f"#!/bin/sh\n{answer}\n")
        (tmp_path / "in" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/in:{os.environ['PATH']}")
    watched("run", "job", "--slurm", "--json", exported, *WORK)
    [job] = store.folder.glob("jobs/*")
    subprocess.run(["sh", job / "job.sh", job / "results/nodes/n1"], check=True)
    (job / "results/ended").write_text("1\n")
    assert '"completed"' in watched("collect", "--json")


def test_a_timer_keeps_its_secret_in_a_private_script_that_works(
    watched, store, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    watched("schedule", "--", "run", "daily", *WORK)
    entry = watched("schedule", "--for", "cron", "--", "run", "daily", *WORK)
    [script] = tmp_path.rglob("timers/*")
    assert stat.S_IMODE(script.stat().st_mode) == 0o600
    assert f"/bin/sh {script} " in entry and SECRET in script.read_text()
    subprocess.run(["/bin/sh", script], check=True, capture_output=True)
    assert store.labels()[0].label.startswith("daily-")


def test_imported_commands_lose_their_secrets(watched, tmp_path):
    lines = [LINE, f"{LINE} --fast"]
    results = [{"command": line, "mean": 1, "times": [1, 1.1, 0.9]} for line in lines]
    for name in ("a", "b"):
        (tmp_path / f"in/{name}.json").write_text(json.dumps({"results": results}))
    watched("compare", "in/a.json", "--json")
    watched("compare", "in/a.json", "in/b.json", "--json")
    watched("import", "in/a.json")
    watched("export")


def test_runs_stored_with_secrets_stay_as_they_are_and_are_masked_on_the_way_out(watched, tmp_path):
    old = Store(tmp_path / "in/old")
    (old.folder / "runs").mkdir(parents=True)
    for label in ("before", "after", "true postgresql:--app:Zq9x@db-shop"):
        run = runs.suite(label, command=LINE, prepare=PREPARE, variant="env:PGPASSWORD=Zq9x b")
        timed = tuple(replace(run.measurements[0], test=test) for test in ("command", LINE))
        run = replace(run, measurements=timed, arguments=WORK, warnings=(f"{LINE} failed.",))
        content = format.encode(run).replace(b'"label"', b'"later":[1],"label"')
        (old.folder / f"runs/{run.id}.json").write_bytes(content)
    on_disk = {path: path.read_bytes() for path in old.folder.rglob("*.json")}
    every_report(watched, old)
    exported = json.loads((tmp_path / "out/all").read_text())["runs"]
    assert [run["later"] for run in exported] == [[1]] * 3
    watched("import", old.folder)
    assert on_disk == {path: path.read_bytes() for path in old.folder.rglob("*.json")}


@pytest.mark.parametrize("umask", [0o000, 0o077])
def test_a_store_that_was_opened_to_a_group_stays_so_but_for_its_secrets(cli, store, umask):
    for folder in (store.folder, store.folder / "runs"):
        folder.mkdir()
        folder.chmod(0o3770)
    cli("run", "before", *WORK, umask=umask)
    remembered.remember(patchcost.Plan(command=["true", *WORDS]), "db", store)

    def modes(pattern):
        return [stat.S_IMODE(path.stat().st_mode) for path in store.folder.glob(pattern)]

    assert (modes("runs/*"), modes("checks"), modes("checks/*")) == ([0o640], [0o3770], [0o600])
