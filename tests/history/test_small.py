import pytest

import patchcost
from support.histories import day, levels, news

QUIET = 0.0001


def test_a_tiny_shift_is_only_counted(cli, tmp_path):
    path = levels(tmp_path, [30, 30, 30], [100, 100.3, 100], QUIET)
    assert cli("watch", "--alert", path).stdout == ""
    said = " ".join(cli("watch", path).stdout.split())
    assert said.startswith("No lasting shift of 1% or more in 90 runs.")
    assert "2 shifts of under 1%" in said
    assert len(patchcost.watch(path, min_cost=0).shifts) == 2


@pytest.mark.parametrize("way", [1, -1])
def test_small_steps_alert_each_time_they_add_up(tmp_path, way):
    for steps, is_news in enumerate([False, False, True, False, True, False]):
        values = [100 + way * 0.6 * step for step in range(steps + 1)]
        path = levels(tmp_path, [40] * len(values), values, QUIET)
        assert bool(news(path)) == is_news
    watch = patchcost.watch(path)
    assert [shift.time_interval for shift in watch.shifts] == [
        (day(40), day(80)),
        (day(120), day(160)),
    ]
    low, high = watch.shifts[0].cost_interval
    assert low < way * 0.012 < high and high - low < 0.001
    assert watch.small_shifts == 1


def test_an_earlier_gain_does_not_hide_steps_that_add_up(tmp_path):
    path = levels(tmp_path, [40] * 4, [100, 99.1, 99.7, 100.3], QUIET)
    [shift] = patchcost.watch(path).shifts
    assert (shift.shape, shift.time, round(shift.cost, 3)) == ("drift", day(80), 0.012)
