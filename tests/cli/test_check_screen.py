"""Whatever a check has to say, it fits one screen and keeps the answer."""

import click
import pytest

from patchcost.analysis.stages import StageRuns, compare_sides
from patchcost.cli import check_screen
from patchcost.model.causes import Estimate, Events, MitigationCost, Usage
from patchcost.model.comparison import Stage
from patchcost.model.facts import Change
from patchcost.model.status import Status
from patchcost.model.updates import Pending, Update
from patchcost.tasks.check import Check
from patchcost.tasks.hindsight import Hindsight
from support.logs import day
from support.runs import suite

WARNINGS = [f"This is warning {number}, which runs on. " * 5 for number in range(4)]
PENDING = Pending(
    kernel="6.1.0-21-cloud-amd64",
    microcode="0x5003605",
    mitigations=("indirect_target_selection", "reg_file_data_sampling", "vmscape"),
    command="patchcost ab --variant kernel:6.1.0-18 --variant kernel:6.1.0-21",
)
UPDATE = Update(
    time=day(11, 12),
    installed=day(10, 12),
    changes=(
        Change("kernel", "6.1.0-9-cloud-amd64", "6.1.0-18-cloud-amd64"),
        Change("microcode", "0x5003302", "0x5003604"),
        Change("vulnerability.spectre_v2", "Mitigation: IBRS", "Mitigation: IBRS; BHI: SW loop"),
        Change("vulnerability.retbleed", None, "Mitigation: IBRS"),
    ),
    new_mitigations=("retbleed",),
)
ESTIMATE = Estimate(
    subject="the system suite",
    cost=0.4,
    cost_interval=(0.3, 0.5),
    lower_bound=False,
    mitigations=tuple(
        MitigationCost(name=name, cost=cost, cost_interval=(cost / 2, cost * 2))
        for name, cost in {"meltdown": 0.2, "spectre_v2": 0.08, "retbleed": 0.12}.items()
    ),
    usage=Usage(time_ns=1, wall_ns=1, user_ns=1, system_ns=0, events=Events(), counted_by="known"),
)


@pytest.fixture(autouse=True)
def within_a_command():
    with click.Context(click.Command("check")):
        yield


def one_screen(shown):
    lines = click.unstyle(shown).split("\n")
    assert len(lines) <= 23 and max(map(len, lines)) <= 80, shown
    return " ".join(" ".join(lines).split())


@pytest.mark.parametrize("pending", [None, PENDING])
def test_a_first_check_names_the_last_update_and_prices_only_what_it_changed(pending):
    hindsight = Hindsight(update=UPDATE, unseen=("package logs",))
    checked = Check(
        Status((), {}, pending=pending), suite("a"), None, ESTIMATE, hindsight=hindsight
    )
    said = one_screen(check_screen.first(checked, WARNINGS))
    assert "since 2026-05-11" in said and "6.1.0-9-cloud-amd64 -> 6.1.0-18-cloud-amd64" in said
    assert "retbleed new +12%" in said and "spectre_v2 changed +8" in said
    assert "meltdown" not in said and "Install the update" not in said
    assert "Could not see package logs." in said and "Add -v" in said
    assert (PENDING.command in said) == bool(pending)


@pytest.mark.parametrize("pending", [None, PENDING])
def test_a_failed_gate_names_the_flag_that_accepts_it(pending):
    before, after = suite("a"), suite("b", 800, 1400, 80, kernel="6.1.0-18")
    sides = [StageRuns(run.label, [run]) for run in (before, after)]
    comparison = compare_sides(sides, fail_above=0.05)
    status = Status((), {}, pending=pending)
    checked = Check(status, after, comparison, baseline=(before,), is_held=True)
    said = one_screen(check_screen.later(checked, comparison, WARNINGS))
    assert "The gate failed" in said and "patchcost check --accept" in said and "syscall" in said
    assert ("not yet running" in said) == bool(pending)


def test_a_first_check_gives_the_change_that_sysstat_recorded():
    headline = (
        "Since the update of 11 May, db1 needs at least 9% more CPU (7-11) for the same work."
    )
    measured = Stage(label="after", against="before", headline=headline, changes=(), rows=())
    hindsight = Hindsight(update=UPDATE, measured=measured)
    status = Status((), {}, pending=PENDING)
    checked = Check(status, suite("a"), None, ESTIMATE, hindsight=hindsight)
    said = one_screen(check_screen.first(checked, WARNINGS))
    assert headline in said and "retbleed new" in said


def test_an_answer_says_which_service_it_leaves_out():
    before, after = suite("a"), suite("b", seed=1)
    comparison = compare_sides([StageRuns(run.label, [run]) for run in (before, after)])
    checked = Check(Status((), {}), after, comparison, baseline=(before,), lost={"db": "Down."})
    said = one_screen(check_screen.later(checked, comparison, []))
    assert "No slowdown found" in said and "leaves out db, which could not be measured" in said
