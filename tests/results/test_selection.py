from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

import patchcost
from patchcost.results.selection import Selection
from support.runs import native, run, suite


def test_of_a_thousand_runs_the_odd_ones_and_every_host_are_kept():
    runs = [run("a", native("job", 100, rounds=3, seed=n), host=f"n{n % 3}") for n in range(1000)]
    runs[501] = slow = run("a", native("job", 200, rounds=3), host="n0")
    runs[703] = patched = run("a", native("job", 100, rounds=3), host="n1", kernel="new")
    stage = Selection(runs).stage("a")
    assert len(stage.runs) + stage.passed_over == 1000 and len(stage.runs) < 420
    assert {run.id for run in stage.runs} >= {slow.id, patched.id, *(run.id for run in runs[-3:])}
    assert Selection(runs[:100]).stage("a") == ("a", runs[:100], 0)


def test_a_large_export_is_imported_whole_or_not_at_all(store, tmp_path):
    for number in range(230):
        store.save(run("ab"[number > 220], native("job", 100, rounds=2)), flush=False)
    (file := tmp_path / "all.json").write_text(text := patchcost.export_runs() + "\n")
    other = patchcost.Store(tmp_path / "other")
    (damaged := tmp_path / "damaged.json").write_text(text[:-30] + "\n]}\n")
    with pytest.raises(patchcost.PatchcostError, match="damaged"):
        patchcost.import_files(damaged, store=other)
    assert other.entries() == []
    added = [(s.label, s.added) for s in patchcost.import_files(file, label="x", store=other)]
    assert added == [("x-a", 221), ("x-b", 9)]


def test_a_run_from_the_future_is_named_and_is_never_the_latest(cli, store):
    ahead = replace(suite("ahead"), time=datetime.now(UTC) + timedelta(days=365))
    for stored in (suite("first"), ahead, suite("last")):
        store.save(stored)
    assert [entry.header.label for entry in store.entries()] == ["ahead", "first", "last"]
    assert ahead.id in cli("list").stderr
    assert ahead.id in patchcost.watch().warnings[0]
