import random

import pytest

import patchcost
from support.histories import day, rows, table


def ramp(seed, days, noise, flat=0):
    chance = random.Random(seed)
    levels = [100] * flat + [100 + 118 * number / (days - 1) for number in range(days)]
    return [
        f"{day(number):%Y-%m-%d},job,{level * chance.gauss(1, noise):.2f},s,lower,alpha,old"
        for number, level in enumerate(levels)
    ]


@pytest.mark.parametrize(
    ("days", "noise", "flat"), [(30, 0.01, 0), (60, 0.03, 0), (120, 0.02, 100)]
)
def test_a_steady_rise_is_one_drift_with_its_size_and_dates(tmp_path, days, noise, flat):
    for seed in range(5):
        [shift] = patchcost.watch(table(tmp_path, ramp(seed, days, noise, flat))).shifts
        assert (shift.shape, shift.ratio) == ("drift", pytest.approx(2.18, rel=0.1))
        start, end = ((time - day(0)).days for time in shift.time_interval)
        assert abs(start - flat) <= days / 6 and abs(end - flat - days) <= days / 6


def test_a_drift_alerts_once_although_it_goes_on(cli, tmp_path):
    history = ramp(0, 60, 0.01)
    said = cli("watch", "--alert", table(tmp_path, history[:40]), status=1).stdout
    assert "became gradually slower from 2026-01-01" in " ".join(said.split())
    assert cli("watch", "--alert", table(tmp_path, history)).stdout == ""


def test_a_large_shift_with_a_patch_alerts_on_the_first_night(cli, tmp_path):
    history = rows(days=33, at=30, ratio=2.5)
    said = cli("watch", "--alert", table(tmp_path, history[:31]), status=1).stdout
    assert "when kernel changed. It is too soon to tell" in " ".join(said.split())
    assert cli("watch", "--alert", table(tmp_path, history[:32])).stdout == ""
    assert cli("watch", "--alert", table(tmp_path, history)).stdout == ""
    assert [shift.shape for shift in patchcost.watch(tmp_path / "history.csv").shifts] == ["step"]


def test_without_a_patch_one_slow_run_is_only_a_bad_run(tmp_path):
    history = [row.replace("new", "old") for row in rows(days=31, at=30, ratio=2.5)]
    watched = patchcost.watch(table(tmp_path, history))
    assert (watched.shifts, len(watched.bad_runs)) == ((), 1)
