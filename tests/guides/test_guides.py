"""The guides work as written. Each planted cost is far above the noise of a busy machine."""

import os
import random
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from patchcost.model.run import new_id
from support import slurm, sshd
from support.guest import unpacked
from support.guides import RECORDING, Guide, program
from support.tools import ROOT, require

# patchcost gives no verdict if the load differs between two runs, as it would beside other tests.
pytestmark = [pytest.mark.long, pytest.mark.smoke, pytest.mark.alone]


def patch(slow_syscalls, recorded):
    """For a test, a system call takes some ten times as long. One filter holds too few steps."""
    return f"{slow_syscalls} {recorded}" if RECORDING else " ".join([f"{slow_syscalls} 4000"] * 3)


@pytest.fixture
def hosts(tmp_path, monkeypatch):
    """Makes hosts for ssh. Each has its own name, and runs all under its file `NAME.kernel`."""
    folder = tmp_path / "ssh"
    apart = [require("unshare"), "--map-root-user", "--uts"]
    if subprocess.run([*apart, "true"], capture_output=True).returncode:
        pytest.skip("a host name of our own needs namespaces")

    def make(*names):
        sshd.serve(folder, monkeypatch)
        config = (folder / "config").read_text()
        for name in names:
            login = folder / f"{name}.login"
            inside = f'hostname {name} && exec {folder}/{name}.kernel sh -c "$SSH_ORIGINAL_COMMAND"'
            program(login, f"exec {' '.join(apart)} sh -c '{inside}'")
            server = f"{require('sshd')} -i -f {folder}/sshd_config -o ForceCommand={login}"
            config = f"Host {name}\n ProxyCommand {server}\n{config}"
        (folder / "config").write_text(config)
        return folder

    return make


@pytest.fixture
def postgresql(monkeypatch):
    """Gives a server that listens only on a socket in its own folder, under a prefix."""
    folders = ":".join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    monkeypatch.setenv("PATH", f"{folders}:{os.environ['PATH']}".lstrip(":"))
    require("pgbench")
    home = Path(tempfile.mkdtemp(prefix="pg-", dir="/tmp"))  # A socket's path must be short.
    owner = []
    if os.geteuid() == 0:
        shutil.chown(home, "nobody")
        owner = [require("setpriv"), "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    names = {"PGHOST": home, "PGDATA": home / "data", "PGUSER": "postgres", "PGPORT": 5432}
    for name, value in names.items():
        monkeypatch.setenv(name, str(value))

    def control(*words, prefix=()):
        argv = [*map(str, prefix), *owner, *words]
        subprocess.run(argv, cwd=home, check=True, stdout=subprocess.DEVNULL)

    @contextmanager
    def running(*prefix):
        control("pg_ctl", "-l", "log", "-o", f"-k {home} -h ''", "start", prefix=prefix)
        try:
            yield
        finally:
            control("pg_ctl", "-m", "fast", "stop")

    try:
        control(require("initdb"), "--no-sync", "--auth=trust", "--username=postgres")
        yield running
    finally:
        shutil.rmtree(home)


def test_an_administrator_learns_what_the_database_loses(tmp_path, postgresql, slow_syscalls):
    guide = Guide("database", tmp_path, {"--time 10": "--time 1", "-t 2000": "-t 200"})
    update = patch(slow_syscalls, 4000).split()
    guide("Measure a spare machine")
    guide("Update the spare machine", *update)
    with postgresql():
        predicted = guide("Predict the cost")
        guide("Take a baseline")
    with postgresql(*update):
        measured = guide("Update, and measure the cost", *update)
    assert re.search(r"system calls [\d,]+ \+[\d.]+ µs \+", predicted)
    # A crowded table gives the unit only after the second value.
    assert re.search(
        r"seccomp_filters \d+ -> \d+ .* [\d,.]+ (tps )?[\d,.]+ tps .* latency-p99", measured
    )
    guide.finish()


def test_a_reviewer_charts_three_stages_on_two_machines(tmp_path, hosts, slow_syscalls):
    guide = Guide("review", tmp_path, {"--time 5": "--time 0.4", "integer,pipe,": ""})
    folder = hosts("alpha", "beta")
    stages = {"As shipped": 0, "With the first patch": 300, "With both patches": 900}
    for section, steps in stages.items():
        for name, share in (("alpha", 3), ("beta", 1)):
            prefix = patch(slow_syscalls, steps * share // 3) if steps else ""
            program(folder / f"{name}.kernel", f'exec {prefix} "$@"')
        guide(section)
    table = guide("Compare")
    for host in ("alpha", "beta"):
        assert re.search(rf"spectre on {host} [^()]*\([^()]*\) (much )?slower", table), table
    guide("Publish")
    assert (guide.folder / "chart.png").read_bytes().startswith(b"\x89PNG")
    chart = " ".join(ElementTree.parse(guide.folder / "chart.svg").getroot().itertext())
    assert all(word in chart for word in ("alpha", "beta", "meltdown", "spectre"))
    guide.finish()
    if RECORDING:
        shutil.copy(guide.folder / "chart.png", ROOT / "docs" / "guides" / "review.png")


def _nights(guide, store, recorded, made_up):
    """For a test, one job is real. A busy machine's own series is too wild for a sure alert."""
    with slurm.running() as cluster:
        for _ in range(recorded if RECORDING else 1):
            # The second Slurm gives the first one's job ids again.
            assert "Jobs: 1 completed." in guide("Each night", **cluster.environment)
    (real,) = store.read(store.entries()[-1:])
    chance = random.Random(made_up)
    for number in range(1, 0 if RECORDING else made_up):
        factor = chance.gauss(1, 0.01)
        scaled = tuple(
            replace(each, samples=tuple(factor * sample for sample in each.samples))
            for each in real.measurements
        )
        time = real.time + timedelta(milliseconds=number)
        store.save(replace(real, id=new_id(), time=time, measurements=scaled))


def test_a_centre_gets_one_alert_and_its_table(tmp_path, store, monkeypatch, slow_syscalls):
    guide = Guide("centre", tmp_path, {"--time 1": "--time 0.2", "integer,": ""})
    assert "watch --alert" in guide("Set the timer")
    _nights(guide, store, 8, 40)
    guide("Patch")
    (tmp_path / "patched").mkdir()
    daemon = f'exec {patch(slow_syscalls, 300)} {require("slurmd")} "$@"'
    program(tmp_path / "patched" / "slurmd", daemon)
    monkeypatch.setenv("PATH", f"{tmp_path}/patched:{os.environ['PATH']}")
    _nights(guide, store, 4, 10)
    alert = guide("The alert")
    assert re.search(r"slower.* syscall .* exit 1 exit 0$", alert)
    assert re.search(
        r"syscall, \S+ \S+ \S+ (8|40) \S+ \S+ (4|10) \+\S+ \S+ (much )?slower", guide("The table")
    )
    guide.finish()


def _history(folder, slow_syscalls, testbox):
    """Commits 1 to 8 after v1. Number 4 does not build, and number 7 slows each system call."""

    def git(*words):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)

    def commit(subject, **files):
        for name, text in files.items():
            (folder / name).write_text(text)
        git("add", ".")
        git("commit", "--allow-empty", "--message", subject)

    git("init", "--initial-branch=main")
    program(folder / "boot", f"install kernel {testbox}")
    build = """all:\n\t@test -s entry\n\t@echo exec `cat entry` '"$$@"' >kernel\n"""
    commit("Start", Makefile=build, entry="env", **{".gitignore": "kernel\n*.json\n*.sh\n"})
    git("tag", "v1")
    changes = {4: ("Break the build", ""), 5: ("Mend the build", "env")}
    changes[7] = ("Check more on entry", patch(slow_syscalls, 300))
    for number in range(1, 9):
        subject, entry = changes.get(number, (f"Change {number}", None))
        commit(subject, **({} if entry is None else {"entry": entry}))


def test_a_developer_gates_and_bisects(tmp_path, monkeypatch, hosts, slow_syscalls):
    require("git")
    require("make")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    guide = Guide("kernel", tmp_path, {"--time 2": "--time 0.3", "-above 25": "-above 300"})
    _history(guide.folder, slow_syscalls, hosts("testbox") / "testbox.kernel")
    guide("Take a baseline")
    assert re.search(r"The gate failed.* exit 1$", guide("The gate in CI"))
    assert guide("Find the commit").endswith("Check more on entry")
    guide.finish()


def test_a_blogger_compares_two_old_logs(tmp_path):
    guide = Guide("unixbench", tmp_path, {})
    logs = ROOT / "tests" / "importers" / "fixtures" / "unixbench"
    shutil.copy(logs / "report.txt", guide.folder / "old.txt")
    shutil.copy(logs / "patched.txt", guide.folder / "new.txt")
    table = guide("Compare")
    assert "6.1.0-17-amd64 -> 6.1.0-18-amd64" in table and "1000.0 724.4 72.4%" in table
    guide("Publish")
    assert "724.4" in (guide.folder / "table.md").read_text()
    assert (guide.folder / "chart.png").read_bytes().startswith(b"\x89PNG")
    guide.finish()


def _clone(folder):
    left_out = shutil.ignore_patterns(".*", "bin", "dist", "__pycache__")
    shutil.copytree(ROOT, folder, ignore=left_out, dirs_exist_ok=True)


@contextmanager
def _busy_redis(folder):
    socket = ["--unixsocket", folder / "redis.sock", "--port", "0", "--save", ""]
    load = f"while :; do redis-benchmark -s {folder}/redis.sock -t get -n 20000; done"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with (
        subprocess.Popen([require("redis-server"), *socket], **quiet) as server,
        subprocess.Popen(["sh", "-c", load], **quiet) as client,
    ):
        try:
            yield
        finally:
            client.kill()
            server.kill()


def test_every_command_of_the_readme_works(tmp_path, hosts, postgresql, slow_syscalls):
    shorter = {"patchcost check": "patchcost check --time 2", "--time 15": "--time 1"}
    shorter |= {"-T 2": "-t 100", "--pid redis": "--time 1 --pid redis"}
    shorter |= {"- pgbench": "-time 1 -- pgbench", "--fail-above 5": "--time 2 --fail-above 5"}
    kernel = next(unpacked("linux-image-amd64").glob("boot/vmlinuz-*"))
    emulated = f"off --emulate Nehalem --guest-kernel {kernel} --repeats 3 --time 3 -- du -s docs #"
    guide = Guide("README", tmp_path, shorter, {"off -- du": emulated})
    _clone(guide.folder)
    folder = hosts("web1", "web2", "spare")
    for name in ("web1", "web2", "spare"):
        program(folder / f"{name}.kernel", 'exec "$@"')
    program(guide.folder / "old", "sleep 0.05")
    program(guide.folder / "new", "sleep 0.01")
    logs = ROOT / "tests" / "importers" / "fixtures" / "unixbench"
    shutil.copy(logs / "report.txt", guide.folder / "old.txt")
    shutil.copy(logs / "patched.txt", guide.folder / "new.txt")

    assert "baseline" in guide("The update is coming")
    same_install = {"PATH": f"{guide.folder}/.venv/bin:{os.environ['PATH']}"}
    update = patch(slow_syscalls, 300).split()
    assert "is slower" in guide("After the update", *update, **same_install)
    looked_back = guide("The update is already in", PATCHCOST_STORE=str(tmp_path / "new"))
    assert "update" in looked_back and "baseline" in looked_back
    with _busy_redis(tmp_path):
        assert "redis-server" in guide("I can only observe the server")
    with postgresql():
        subprocess.run(["pgbench", "-iq"], check=True, capture_output=True)
        guide("What did it cost our services?")
    assert "tps" in (guide.folder / "report.html").read_text()
    assert "passed" in guide("Is the new build slower?")
    assert "web2" in guide("Which hosts were hit?")
    assert "The plan for spare" in guide("Why is it slower?")
    guide("When did it get slower?")
    assert "724.4" in guide("What do these old results say?")
    guide.finish()


def test_a_git_url_installs_a_patchcost_that_answers(tmp_path):
    _clone(source := tmp_path / "source")
    git = [require("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run([*git, *words], cwd=source, check=True, capture_output=True)
    url = {"pip install .": f"pip install git+file://{source}"}
    guide = Guide("README", tmp_path, {"patchcost check": "patchcost check --time 2"}, url)
    assert "baseline" in guide("The update is coming")
