import pytest
from msgspec.structs import replace

from patchcost.analysis import wording
from patchcost.analysis.stages import StageRuns, compare_sides
from patchcost.model.doubts import DoubtEffect, DoubtKind, effect
from support.runs import native, outside, run


def headline(before, after):
    sides = [StageRuns("old", [run("old", *before)]), StageRuns("new", [run("new", *after)])]
    return compare_sides(sides).stages[0].headline


def program(test, seconds):
    return outside(test, *(seconds + step / 1000 for step in range(9)), kind="application")


def test_real_programs_come_before_synthetic_tests():
    said = headline(
        [program("tar", 0.5), native("syscall", 400.0)],
        [program("tar", 0.5), native("syscall", 1200.0)],
    )
    real, _, synthetic = said.partition("In synthetic tests")
    assert "in real applications" in real and "slower" not in real
    assert "syscall time tripled" in synthetic


def test_a_command_that_runs_for_a_set_time_is_doubted():
    sides = ([program("command", seconds)] for seconds in (10.02, 10.022))
    assert "seems to run for a fixed time" in headline(*sides)
    assert "seems to run for a fixed time" not in headline(*[[program("command", 10.5)]] * 2)


@pytest.mark.parametrize(
    "kind", [kind for kind in DoubtKind if effect(kind) is not DoubtEffect.NONE]
)
def test_every_doubt_that_takes_a_verdict_away_has_a_reason(kind):
    sides = [StageRuns(label, [run(label, program("tar", 0.5))]) for label in ("old", "new")]
    row = compare_sides(sides).stages[0].rows[0]
    assert len(wording.reason(replace(row, doubt_kinds=(kind,))).split()) >= 3
