"""`status`, `check` and `run` on several hosts, each of which is a real sshd on this machine."""

import json
import threading
import time

import jsonschema
import pytest
from msgspec.structs import replace

from patchcost import schemas
from patchcost.errors import PatchcostError
from patchcost.measure.progress import Progress
from patchcost.measure.remote import fleet, inventory
from patchcost.model import host_names
from patchcost.store import format
from support import runs, sshd
from support.tools import require

THREE = ("--ssh", "far", "--ssh", "down", "--ssh", "other")
BRIEFLY = ("--time", "0.05")


@pytest.fixture(autouse=True)
def far(tmp_path, monkeypatch):
    sshd.serve(tmp_path / "ssh", monkeypatch, HOME=tmp_path)
    monkeypatch.setenv("ANSIBLE_HOME", str(tmp_path / "ansible"))


@pytest.fixture
def hosts_file(tmp_path):
    require("ansible-inventory")
    (tmp_path / "hosts.ini").write_text(
        "[db]\ndb1 ansible_host=far\ndb2 ansible_host='{{ alias }}' alias=other\n"
        '[odd]\nwin ansible_connection=winrm\nlate ansible_host=\'{{ lookup("env", "X") }}\'\n'
        "flag ansible_host=-oProxyCommand=false\n"
        "[web]\nweb[1:2] ansible_port=2222 ansible_user=app ansible_ssh_private_key_file='my key'\n"
        "[web:vars]\nansible_ssh_common_args='-o ProxyJump=gate'\n"
    )
    return tmp_path / "hosts.ini"


def rows_of(text):
    return {line.split()[0]: line for line in text.split("\n\n")[1].splitlines()[1:]}


def test_status_has_a_row_for_each_host_and_one_that_is_down_stops_none(cli):
    shown = cli("status", *THREE, status=2).stdout
    assert list(rows_of(shown)) == ["down", "far", "other"] and "1 failed" in shown
    assert "unknown" in rows_of(shown)["down"] and "connection to down failed" in shown
    printed = cli.json("status", *THREE, status=2)
    jsonschema.validate(printed, schemas.schema("status"))
    far, down, _ = printed["hosts"]
    assert far["status"]["vulnerabilities"] == cli.json("status")["vulnerabilities"]
    assert down["status"] is None and down["error"]


def test_check_remembers_the_command_and_finds_the_host_that_slowed(cli, store, tmp_path):
    (figure := tmp_path / "latency").write_text("10")
    command = ("--metric", "latency=([0-9]+)", "--better", "lower", "--", "cat", figure)
    first = cli("check", "--ssh", "far", *BRIEFLY, "--fail-above", "50", *command, status=3)
    assert "baseline" in rows_of(first.stdout)["far"] and "check --ssh far" in first.stderr
    figure.write_text("1000")
    printed = cli.json("check", *THREE, *BRIEFLY, "--fail-above", "50", status=1)
    jsonschema.validate(printed, schemas.schema("check"))
    far, down, other = printed["hosts"]
    assert printed["gate"]["rows"] == ["far"] and far["held"]
    assert "command latency" in far["comparison"]["gate"]["rows"]
    assert down["error"] and other["comparison"] is None and not other["error"]


def test_a_host_that_failed_never_passes_the_gate(cli):
    printed = cli.json("check", "--ssh", "down", *BRIEFLY, "--fail-above", "5", status=2)
    assert (printed["gate"]["outcome"], printed["gate"]["rows"]) == ("undecided", ["down"])


def test_hosts_that_report_one_name_keep_those_that_were_typed(cli, store):
    for label in ("before", "after"):
        cli("run", label, *THREE, *BRIEFLY, "--repeats", "2", "--", "true", status=2)
    measured = [run.environment for run in store.runs("before")]
    assert sorted(facts["host"] for facts in measured) == ["far", "far", "other", "other"]
    assert len({facts[host_names.OWN_NAME] for facts in measured}) == 1
    stages = cli.json("compare", "before", "after", "--by", "host")["stages"]
    assert sorted(stage["host"] for stage in stages) == ["far", "other"]


def test_runs_that_were_stored_under_the_reported_name_get_the_typed_one(store):
    for typed in ("far", "other"):
        old = replace(runs.suite("before", host="localhost"), arguments=("--ssh", typed))
        path = store.save(old)
        assert path.read_bytes() == format.encode(old)
    assert store.labels()[0].hosts == ("far", "other")
    assert {run.environment["host"] for run in store.runs("before")} == {"far", "other"}


def test_earlier_runs_under_the_reported_name_alone_get_a_remedy(cli):
    [local] = cli.json("run", "before", *BRIEFLY, "--", "true")["runs"]
    said = " ".join(cli("run", "after", "--ssh", "far", *BRIEFLY, "--", "true").stderr.split())
    assert f"measure it as --ssh {local['environment']['host']}" in said


def test_many_hosts_are_reached_a_few_at_a_time():
    busy, most, lock = set(), [], threading.Lock()

    def job(host, _shared):
        with lock:
            busy.add(host.name)
            most.append(len(busy))
        time.sleep(0.002)
        with lock:
            busy.remove(host.name)
        if host.name == "n7":
            raise PatchcostError("It is full.")
        return host.name

    names = [f"n{number}" for number in range(200)]
    outcomes = fleet.on_each(fleet.hosts_of(names), job, Progress())
    assert outcomes == [*names[:7], fleet.Fault("On n7: It is full."), *names[8:]]
    assert max(most) <= fleet.AT_ONCE


def test_an_inventory_gives_the_port_user_key_and_jump_host(hosts_file):
    [host] = inventory.read(hosts_file, "web:!web1")
    assert (host.name, host.address) == ("web2", "web2")
    assert host.options[2:] == ("-p", "2222", "-l", "app", "-i", "my key", "-o", "ProxyJump=gate")


def test_an_inventorys_hosts_keep_its_names_and_odd_ones_stop_no_other(cli, store, hosts_file):
    printed = cli.json("status", "--inventory", hosts_file, "--limit", "db,odd", status=2)
    errors = {host["host"]: host["error"] for host in printed["hosts"]}
    assert (errors["db1"], errors["db2"]) == ("", "")
    assert "winrm" in errors["win"] and "template" in errors["late"]
    assert "is no host name" in errors["flag"] and len(errors) == 5
    cli("run", "before", "--inventory", hosts_file, "--limit", "db2", *BRIEFLY, "--", "true")
    [run] = store.runs("before")
    assert run.environment["host"] == "db2"
    assert run.arguments[:4] == ("--inventory", str(hosts_file), "--limit", "db2")


@pytest.mark.parametrize(
    ("content", "limit", "message"),
    [
        (None, None, "There is no inventory"),
        ("[db\n", None, "Ansible cannot list the hosts"),
        (json.dumps({"db": {"hosts": {}}}), None, "has no host"),
        ("db1\n", "db1,typo", "typo"),
        ("db1\n", "", "has no host that fits"),
    ],
)
def test_an_inventory_that_gives_no_hosts_is_refused(tmp_path, content, limit, message):
    require("ansible-inventory")
    if content is not None:
        (tmp_path / "hosts").write_text(content)
    with pytest.raises(PatchcostError, match=message):
        inventory.read(tmp_path / "hosts", limit)
