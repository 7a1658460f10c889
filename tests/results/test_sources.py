import csv
import shutil

import pytest

import patchcost
from patchcost import Hints, PatchcostError
from support.files import FIXTURES
from support.runs import outside, run, suite
from support.tools import shared

SYSMARK = FIXTURES / "table/sysmark.csv"


def labels(comparison):
    return [comparison.baseline, *(stage.label for stage in comparison.stages)]


def test_a_label_comes_before_a_file_unless_the_name_is_a_path(store, write):
    store.save(run("old", outside("boot", 1.0)))
    comparison = patchcost.compare(write("old", 4), "./old")
    assert labels(comparison) == ["old", "./old"]
    assert comparison.stages[0].rows[0].ratio == 4


def test_files_with_one_base_name_are_told_apart(write):
    names = [write("a/result.csv", 1), write("b/result.csv", 2)]
    assert labels(patchcost.compare(*names)) == names
    assert labels(patchcost.compare(*names, baseline="b/result.csv")) == names[::-1]


def test_the_files_of_a_folder_are_repeats_and_a_copy_counts_once(write):
    for name, seconds in {"a/1": 10, "a/2": 11, "a/copy": 11, "b/1": 20, "b/2": 22}.items():
        write(name, seconds)
    (row,) = patchcost.compare("a", "b").stages[0].rows
    assert (row.before, row.after, row.level) == (10.5, 21, "run")


def test_a_file_against_its_copy_gets_a_warning(write):
    stage = patchcost.compare(write("a.csv", 1), write("b.csv", 1)).stages[0]
    assert "very same results as a" in stage.warnings[0]


def test_one_table_holds_the_stages_and_the_baseline_can_be_chosen():
    assert labels(patchcost.compare(SYSMARK)) == ["before", "after"]
    assert labels(patchcost.compare(SYSMARK, baseline="After")) == ["after", "before"]
    with pytest.raises(PatchcostError, match="--baseline takes one of before, after"):
        patchcost.compare(SYSMARK, baseline="old")


def test_wrong_names_are_explained(write):
    with pytest.raises(PatchcostError, match=r"Did you mean result\.csv"):
        patchcost.compare(write("result.csv", 1), "reslt.csv")
    with pytest.raises(PatchcostError, match=r"result\.csv holds one"):
        patchcost.compare("result.csv")
    with pytest.raises(PatchcostError, match="Cannot read no/such: No such file"):
        patchcost.load("no/such")


def test_the_commands_take_files_and_flags(cli, tmp_path):
    (tmp_path / "t.csv").write_text("test;new;w/o it\nx;1,500;2,000\n")
    flags = ("--decimal", "comma", "--better", "x=higher")
    assert "t.csv, line 2" in cli.error("compare", "t.csv")
    found = cli.json("compare", "t.csv", "--baseline", "new", *flags)
    assert found["stages"][0]["rows"][0]["cost"] == -0.25
    assert "pc-w-o it: added 1 run" in cli("import", "t.csv", "--label", "pc", *flags).stdout
    cli("export", "-o", "all.json")
    shutil.rmtree(tmp_path / "store")
    assert len(cli.json("show", "all.json")["runs"]) == 2
    assert patchcost.load("t.csv", hints=Hints(decimal="point", better={"": "lower"}))


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("macos-i5-3210m-1way.csv", [(554.8, 412.1)]),
        ("macos-i5-3210m-4way.csv", [(1031.2, 925.2)]),
        (
            "ubuntu-g630.md",
            [(1634.7, 1187.2), (2831.9, 2154.1), (1634.7, 1149.7), (2831.9, 2082.3)],
        ),
    ],
)
def test_published_indexes(name, figures):
    stages = patchcost.compare(shared(f"published/{name}")).stages
    rows = [row for stage in stages for row in stage.rows if row.test == "index"]
    assert [(round(row.before, 1), round(row.after, 1)) for row in rows] == figures


def test_published_means_give_the_published_tests():
    rows = patchcost.compare(shared("published/simakov2018_metrics.csv")).stages[0].rows
    table = csv.DictReader(
        shared("published/simakov2018_metrics_welch.csv").read_text().splitlines()
    )
    assert [row.p for row in rows] == pytest.approx([float(r["welch_p"]) for r in table], rel=1e-6)
    assert (sum(row.p < 0.05 for row in rows), sum(row.q < 0.05 for row in rows)) == (191, 183)
    assert sum(row.p_holm < 0.05 for row in rows) == 140


def test_hosts_that_only_one_side_has_are_named_for_their_rows(tmp_path):
    path = tmp_path / "hosts.csv"
    path.write_text("host,test,before (s),after (s)\na,x,10,\nb,x,100,101\na,y,1,1\nb,y,2,2")
    [warning] = patchcost.compare(path).stages[0].warnings
    assert warning.startswith("Only one side measured x on a, so that is left out")
    assert not any(
        "Only one side" in str(s.warnings) for s in patchcost.compare(path, by="host").stages
    )


def test_one_listing_of_the_store_serves_a_comparison(store, monkeypatch):
    for label in "abc":
        store.save(suite(label))
    listings, entries = [], store.entries
    monkeypatch.setattr(store, "entries", lambda: listings.append(1) or entries())
    assert len(patchcost.compare("a", "b", "c", store=store).stages) == 2
    assert len(listings) == 1
