"""The gate passes only on evidence, and a doubt bounds a cost without erasing it."""

import json
import math
import random
import re
import sys

import pytest
from msgspec.structs import replace

import patchcost
import patchcost.cli
from patchcost.model import terms
from patchcost.model.doubts import Doubt, DoubtEffect, DoubtKind, effect
from patchcost.model.run import with_doubts
from support.comparisons import of_runs
from support.runs import control, native, outside, run, suite, with_state
from support.tools import ROOT

OF_A_RUN = [
    kind
    for kind in DoubtKind
    if effect(kind) is not DoubtEffect.BOUND
    if kind not in (DoubtKind.FIXED_RATE, DoubtKind.WRONG_MEDIUM)  # They are of other metrics.
]


def command(label, value=100.0, seed=0, **facts):
    fields = {"kind": "application", "drift": "application", "index": "", "parameters": {}}
    return run(label, native("command", value, seed=seed, **fields), **facts)


def outcome(*runs, **options):
    comparison = of_runs(*runs, fail_above=0.2, **options)
    return comparison.stages[0].rows[0].verdict, comparison.gate.outcome


@pytest.mark.parametrize("kind", OF_A_RUN)
def test_each_kind_of_doubt_has_the_effect_that_it_declares(kind):
    def with_it(value):
        sides = command("a"), command("b", value)
        return outcome(*(with_doubts(side, [Doubt(kind, "Hm.")]) for side in sides))

    slower, faster, unsure = ("slower", "failed"), "faster", ("inconclusive", "undecided")
    assert [with_it(200), with_it(50)[0], with_it(100)[1]] == {
        DoubtEffect.NONE: [slower, faster, "passed"],
        DoubtEffect.NO_PASS: [slower, faster, "undecided"],
        DoubtEffect.ONLY_SLOWER: [slower, "inconclusive", "undecided"],
        DoubtEffect.NO_VERDICT: [unsure, "inconclusive", "undecided"],
    }[effect(kind)]


def test_a_doubt_about_one_test_leaves_the_others_alone():
    later = with_doubts(suite("b"), [Doubt(DoubtKind.KILLED_WORK, "Hm.", "pipe")])
    verdicts = {row.test: row.verdict for row in of_runs(suite("a"), later).stages[0].rows}
    assert (verdicts["pipe"], verdicts["index"]) == ("inconclusive", "inconclusive")
    assert verdicts["integer"] == "no_change"


def test_the_page_on_the_method_gives_every_kind_its_effect():
    table = (ROOT / "docs" / "method.md").read_text(encoding="utf-8")
    documented = {
        kind: line.split("|")[-2].strip().split(":")[0].rstrip(".").lower()
        for line in table.splitlines()
        if line.startswith("| Doubt")
        for kind in re.findall(r"`(\w+)`", line.split("|")[2])
    }
    assert documented == {kind.value: effect(kind).replace("_", " ") for kind in DoubtKind}


def test_error_terms_add_up_and_are_printed(cli, store):
    for side in (with_state("a"), with_state("b", slow_share=0.6, boot="second")):
        store.save(side)
    [row] = patchcost.compare("a", "b", store=store).stages[0].rows
    assert row.method == "equal_state"
    assert math.hypot(*row.error_terms.values()) == pytest.approx(row.log_error)
    assert "drift between boots 0.7%" in " ".join(cli("compare", "a", "b", "-v").stdout.split())


def test_waiting_for_its_own_new_thread_is_the_programs_cost():
    sides = with_state("a", waited=0.0), with_state("b", cost=0.18, waited=0.18 / 1.18)
    assert of_runs(*sides).stages[0].rows[0].cost == pytest.approx(0.18, abs=0.02)
    assert of_runs(*sides, fail_above=0.12).gate.outcome == "failed"


def test_waiting_for_a_neighbour_is_not():
    sides = with_state("a", waited=0.0), with_state("b", cost=0.18, waited=0.18 / 1.18, load=0.15)
    assert of_runs(*sides).stages[0].rows[0].verdict != "slower"


@pytest.mark.parametrize(("factor", "load", "least"), [(19, 0.5, 8), (4, 1, 0.2)])
def test_a_cost_beyond_what_a_load_can_explain_is_slower(factor, load, least):
    sides = (
        with_state("a", drift="application"),
        with_state("b", drift="application", cost=factor - 1, load=load),
    )
    comparison = of_runs(*sides, fail_above=0.2)
    [row] = comparison.stages[0].rows
    assert (row.verdict, comparison.gate.outcome) == ("slower", "failed")
    assert least < row.cost_interval[0] < factor / (1 + 2 * load) - 1
    assert "at least" in comparison.stages[0].headline


def test_a_busier_baseline_can_hide_a_cost():
    sides = with_state("a", drift="process", load=1), with_state("b", drift="process")
    assert outcome(*sides) == ("inconclusive", "undecided")


@pytest.mark.parametrize("count", [100, 101])
def test_the_method_does_not_depend_on_the_number_of_runs(count):
    runs = [
        with_state(label, slow_share=share, seed=seed, boot=f"{label}{seed % 4}")
        for label, share in (("a", 0.3), ("b", 0.7))
        for seed in range(count)
    ]
    [row] = of_runs(*runs).stages[0].rows
    assert (row.method, row.verdict) == ("equal_state", "no_change")


def test_a_host_that_is_missing_afterwards_is_left_out_and_holds_the_gate():
    before = command("a", 100, host="n1", boot="1"), command("a", 170, host="n2", boot="2")
    assert outcome(*before, command("b", 130, host="n1", boot="1")) == ("slower", "failed")
    assert outcome(*before, command("b", 80, host="n1", boot="1")) == ("inconclusive", "undecided")


def test_a_node_that_both_sides_have_by_chance_does_not_displace_the_others():
    def side(label, time, first_node):
        nodes = range(first_node, first_node + 6)
        return [command(label, time, seed=n, host=f"n{n}", boot=f"{label}{n}") for n in nodes]

    [row] = of_runs(*side("a", 100, 0), *side("b", 130, 5)).stages[0].rows
    assert (row.verdict, [own.count for own in row.moments]) == ("slower", [6, 6])
    assert outcome(*side("a", 100, 0), *side("b", 70, 5)) == ("inconclusive", "undecided")


@pytest.mark.parametrize("fact", ["command", "prepare", "workload.command", "cpu", "governor"])
def test_other_work_or_another_machine_does_not_pass(fact):
    assert outcome(command("a", **{fact: "1"}), command("b", **{fact: "2"}))[1] == "undecided"


def test_a_quota_on_one_side_does_not_pass():
    assert outcome(command("a", 200, cpu_quota="0.5"), command("b", 150))[1] == "undecided"


def test_the_set_time_of_a_load_tool_does_not_pass_when_it_is_chosen_alone():
    def side(label, time):
        fields = {"kind": "application", "index": ""}
        whole = native("command", 1e9, detail=True, **fields)
        return run(label, native("wrk", time, **fields), whole)

    assert outcome(side("a", 100), side("b", 400), tests=["command"])[1] == "undecided"


def test_two_builds_under_one_label_do_not_pass():
    later = (command("b", seed=seed, program_sha256=str(seed)) for seed in range(2))
    assert outcome(command("a"), *later)[1] == "undecided"


def test_a_file_against_its_own_copy_does_not_pass(cli, tmp_path):
    for name in ("old.json", "new.json"):
        result = '{"command": "x", "mean": 1, "times": [1, 1.01, 0.99, 1.02]}'
        (tmp_path / name).write_text(f'{{"results": [{result}]}}')
    printed = cli("compare", "old.json", "new.json", "--fail-above", 20, status=3).stdout
    assert printed.startswith("new cannot be judged against old: the two hold the very same")


@pytest.mark.parametrize("flags", [[], ["--by", "host"]])
def test_one_hosts_rows_that_were_copied_within_a_table_do_not_pass(cli, tmp_path, flags):
    lines = [
        f"{stage},{host},{100 + step / 10 + (later / 50 if host == 'n1' else 0)}"
        for later, stage in enumerate(("before", "after"))
        for host in ("n1", "n2")
        for step in range(5)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["stage,host,seconds", *lines, ""]))
    assert "digit" in cli("compare", "t.csv", "--fail-above", 20, *flags, status=3).stdout


@pytest.mark.parametrize(("tool", "whole"), [("apachebench", "command"), ("web-wrk", "web")])
def test_a_load_tool_that_ends_early_on_failed_requests_is_not_faster(tool, whole):
    def side(label, time):
        return run(label, native(tool, 5, index=""), native(whole, time, index="", detail=True))

    later = with_doubts(side("b", 20), [Doubt(DoubtKind.FAILED_WORK, "Hm.", f"{tool} copies=1")])
    assert {row.verdict for row in of_runs(side("a", 100), later).stages[0].rows} == {
        "inconclusive"
    }


def test_a_row_that_cannot_be_judged_has_no_warning_of_bursts():
    [timed] = command("b", 5).measurements
    spiky = replace(timed, samples=(*timed.samples, *[50.0] * 8))
    later = with_doubts(run("b", spiky), [Doubt(DoubtKind.KILLED_WORK, "Hm.")])
    [stage] = of_runs(command("a"), later).stages
    assert "bursts" in stage.rows[0].doubt_kinds
    assert stage.warnings == ("b: Hm.",)


def test_a_lost_result_of_unknown_kind_holds_the_gate_as_it_would_have_counted():
    def side(label, *others):
        return run(label, *command(label).measurements, *others)

    assert outcome(side("a", outside("query", 1, 1.01, 1.02)), side("b"))[1] == "undecided"


def test_rounded_figures_may_be_equal():
    assert outcome(*(run(side, outside("job", 50, 51, 50, 50, 51)) for side in "ab"))[1] == "passed"


@pytest.mark.parametrize("lacking", ["a", "b", "c"])
def test_a_host_that_lacks_one_of_three_stages_holds_the_gate(lacking):
    runs = [
        command(label, seed=f"{label}{host}", host=host)
        for host in ("n1", "n2")
        for label in "abc"
        if (host, label) != ("n2", lacking)
    ]
    comparison = of_runs(*runs, by_host=True, fail_above=0.2)
    assert comparison.gate.outcome == "undecided"
    assert f"n2 has no runs in {lacking}, which may hide a cost." in comparison.warnings


def test_a_slower_or_busier_machine_does_not_blur_a_size():
    def side(label, speed):
        memory = native("memory", 1e6, unit="B", drift="size", index="", seed=label)
        return run(label, memory, control(speed, seed=label))

    later = with_doubts(side("b", 6.0), [Doubt(DoubtKind.BUSY, "Busy.")])
    assert outcome(side("a", 2.0), later) == ("no_change", "passed")


@pytest.mark.parametrize("reference", ["a", "b"])
def test_a_gap_has_no_verdict_from_a_row_that_has_none(reference):
    def host(name, label, time):
        return run(label, outside("job", time, time * 1.002, time * 0.998), host=name)

    timed_out = replace(host("b", "after", 100.1), failed_tests=("job",))
    runs = {
        "a": [host("a", "before", 100), host("a", "after", 110)],
        "b": [host("b", "before", 100), timed_out],
    }
    [gap] = of_runs(*runs.pop(reference), *runs.popitem()[1], by_host=True).gaps
    assert gap.rows[0].verdict == "inconclusive"
    assert gap.headline.endswith("job failed at least once.")


def test_an_interval_that_says_nothing_is_not_printed():
    assert terms.figure(0.5, "lower", (-0.96, 9e3)) == "+50% (very uncertain)"
    assert terms.movement(30, "lower", (2.0, 400.0)) == "rose at least 3.0-fold"


def _table(cells):
    lines = [",".join(map(str, (*place, *result))) for place, result in cells.items()]
    return "\n".join(["stage,host,test,run,seconds,status", *lines]) + "\n"


def _worsened(cells, chance):
    """The later side made slower, made to fail in its worst runs, and robbed of its worst data."""
    later = [place for place in cells if place[0] == "after"]
    factor = chance.choice([1.03, 1.5, 20])
    yield cells | {place: (cells[place][0] * factor, "ok") for place in later}
    worst_first = sorted(later, key=lambda place: cells["before", *place[1:]][0] / cells[place][0])
    yield cells | dict.fromkeys(worst_first[: chance.randint(1, len(later) // 2)], (600, "timeout"))
    for column in (1, 2):
        lost = {place for place in later if place[column] == worst_first[0][column]}
        yield {place: result for place, result in cells.items() if place not in lost}


@pytest.mark.parametrize("seed", range(40))
def test_a_worse_later_side_never_gets_a_better_answer(tmp_path, monkeypatch, capsys, seed):
    chance = random.Random(seed)
    hosts, tests = ("n1", "n2", "n3"), ("build", "query")
    speeds = {host: chance.uniform(50, 200) for host in hosts}
    costs = {(h, t): chance.choice([0.8, 0.8, 1, 1.4, 2.5]) for h in hosts for t in tests}
    cells = {
        (stage, host, test, repeat): (
            speeds[host] * chance.gauss(1, 0.01) * (cost if stage == "after" else 1),
            "ok",
        )
        for stage in ("before", "after")
        for (host, test), cost in costs.items()
        for repeat in range(1, 5)
    }
    flags = ["--by", "host"] if seed % 2 else []

    def answer(results):
        (tmp_path / "t.csv").write_text(_table(results))
        words = ["compare", str(tmp_path / "t.csv"), "--fail-above", "10", "--format", "json"]
        monkeypatch.setattr(sys, "argv", ["patchcost", *words, *flags])
        code = patchcost.cli.exit_code()
        stages = json.loads(capsys.readouterr().out)["stages"]
        rows = ((stage["host"], row) for stage in stages for row in stage["rows"])
        faster = {(host, row["name"]) for host, row in rows if row["verdict"] == "faster"}
        return code, faster

    code, faster = answer(cells)
    for worse in _worsened(cells, chance):
        worse_code, worse_faster = answer(worse)
        assert worse_code != 0 or code == 0
        assert worse_faster <= faster
