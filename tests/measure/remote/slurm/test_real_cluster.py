"""Jobs on a real Slurm. Its two nodes share this machine, so no time is judged."""

import re
from pathlib import Path

import pytest

import patchcost
from patchcost import Plan, Slurm
from support import slurm
from support.processes import wait_until
from support.tools import require

# Only so that one worker takes them all, and starts one cluster.
pytestmark = pytest.mark.alone

QUICK = {"tests": ["syscall"], "copies": [1], "seconds": 0.2}


@pytest.fixture(scope="module")
def daemons():
    with slurm.running() as cluster:
        yield cluster


@pytest.fixture
def cluster(daemons, monkeypatch, tmp_path):
    for name, value in daemons.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    yield daemons
    daemons("scancel", "--partition=main")


def states(collection):
    return [job.state for job in collection.jobs]


def test_two_stages_on_one_and_two_nodes_give_the_table_of_the_study(cluster, cli, store, tmp_path):
    require("hpcc")
    files = tmp_path / "it's $(a) folder"
    files.mkdir()
    flags = ["--test", "hpcc,parallel-io,parallel-metadata", "--scale", 0.02, "--time", 0.1]
    flags += ["--io-dir", files, "--slurm", "--nodes", "1,2", "--repeats", 2]
    flags += ["--nodelist", "n[1-2]"]  # Or else luck decides which node a small job gets.
    cli("run", "before", *flags)
    doomed = cli.json("run", "after", *flags)["jobs"][-1]["id"]
    cluster("scancel", doomed)

    shown = cli("collect", "--wait", status=2).stdout
    assert "7 completed, 1 cancelled" in shown, shown
    assert "Mixed kernels: n1 has" in shown and "skipped" not in shown, shown
    stored = [entry.path for entry in store.entries()]
    assert len(stored) == 7 + 10  # one for each job, and one for each of its nodes
    assert states(patchcost.collect("after")) == ["completed"] * 3 + ["cancelled"]
    assert [entry.path for entry in store.entries()] == stored
    assert not list(files.iterdir())

    kernels = {run.environment["host"]: run.environment["kernel"] for run in store.runs("before")}
    assert kernels["n2"] == slurm.OTHER_KERNEL != kernels["n1"]
    assert kernels["n[1-2]"] == " | ".join(sorted([kernels["n1"], kernels["n2"]]))

    comparison = patchcost.compare("before", "after")
    counts = {
        (row.test, row.parameters["nodes"], row.parameters["ranks"]): [m.count for m in row.moments]
        for row in comparison.stages[0].rows
        if row.kind != "probe" and row.q is not None
    }
    for test in ("hpcc-hpl", "parallel-io", "parallel-metadata"):
        assert (counts[test, 1, 1], counts[test, 2, 2]) == ([2, 2], [2, 1])
    table = cli("compare", "before", "after", "--format", "stats").stdout
    assert re.search(r"mean +sd +n +mean +sd +n +diff +q", table)
    number = r"[\d.,]+(?:e[-+]\d+)?"  # A deviation can be as small as 3.5e-05.
    assert re.search(rf"hpcc-hpl.*\s+({number} +{number} +2 +){{2}}[-+]{number}% +<?[\d.]+", table)
    assert "Mixed kernels" in table


def test_a_job_that_fails_is_preempted_or_cancelled_is_not_counted(cluster, store, tmp_path):
    def sleeper(node):
        mark = tmp_path / node
        plan = Plan(command=["sh", "-c", ': >"$0"; sleep 50', str(mark)], seconds=1)
        [job] = patchcost.submit("stage", plan, Slurm(nodelist=node))
        return job.id, mark

    (cancelled, first), (_, second) = sleeper("n1"), sleeper("n2")
    failing = Plan(command=["sh", "-c", "echo 'no input' >&2; exit 7"], seconds=1)
    patchcost.submit("stage", failing, Slurm(nodelist="n1"))
    wait_until(lambda: first.exists() and second.exists())
    assert states(patchcost.collect()) == ["running", "running", "pending"]
    cluster("scancel", cancelled)
    cluster("sbatch", "--partition=urgent", "--nodelist=n2", "--output=/dev/null", "--wrap=true")

    found = patchcost.collect(wait=True)
    assert states(found) == ["cancelled", "preempted", "failed"]
    assert re.search("On n1: .*exit code 7.*no input", found.jobs[2].reason, re.DOTALL)
    assert not store.entries()


def test_a_suite_that_needs_patchcost_runs_on_each_node(cluster, tmp_path):
    store = patchcost.Store(tmp_path / "it's 100%j $(a) store")
    Path("own.toml").write_text('[workload.nothing]\ncommand = ["true"]\n')
    plan = Plan(workloads=[Path("own.toml")], seconds=0.3)
    patchcost.submit("stage", plan, Slurm(nodes=[2], partition="main"), store=store)
    [job] = patchcost.collect(wait=True, store=store).jobs
    assert (job.state, job.hosts) == ("completed", ("n1", "n2")), job.reason
    for run in store.runs("stage"):
        assert "nothing" in {each.test for each in run.measurements}
        assert (run.environment["kernel"] == slurm.OTHER_KERNEL) == (
            run.environment["host"] == "n2"
        )


def test_nobody_waits_for_a_job_that_can_never_start(cluster):
    patchcost.submit("stage", Plan(tests=["parallel-io"]), Slurm(minutes=61, repeats=2))
    found = patchcost.collect(wait=True)
    assert states(found) == ["pending"] * 2
    assert found.jobs[0].reason in ("PartitionTimeLimit", "PartitionConfig")


def test_a_refused_job_leaves_nothing(cluster, store):
    with pytest.raises(patchcost.PatchcostError, match="invalid partition"):
        patchcost.submit("stage", Plan(**QUICK), Slurm(partition="$(nowhere)"))
    assert not list((store.folder / "jobs").iterdir())
