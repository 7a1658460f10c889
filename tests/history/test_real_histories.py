"""Long histories, and the public ones of Azure (CC BY 4.0) and of Apache Otava's tests."""

import json

import patchcost
from patchcost.report.terminal import HEIGHT
from support import tools
from support.histories import day, levels, table


def test_a_cost_that_returns_alerts_again(cli, tmp_path):
    for count, status in enumerate([0, 1, 1, 1], 1):
        path = levels(tmp_path, [30, 10, 10, 10][:count], [100, 130, 100, 130][:count], seed=5)
        cli("watch", "--alert", path, status=status)
    assert [shift.time for shift in patchcost.watch(path).shifts] == [day(30), day(40), day(50)]


def test_a_long_history_is_summed_up_on_one_screen(cli, tmp_path):
    path = levels(tmp_path, [30] * 20, [100, 130] * 10)
    summary = cli("watch", path).stdout
    assert summary.count("\n") <= HEIGHT and "-v shows all 19 shifts" in " ".join(summary.split())
    assert cli("watch", "-v", path).stdout.count("1 test ") == 19
    news = cli("watch", "--alert", path, status=1).stdout
    assert all(f"{day(30 * number):%Y-%m-%d}" in news for number in range(1, 20))


def test_a_steady_machine_of_azure_is_read_as_published_and_raises_no_alert(cli):
    path = tools.shared("histories/azure/sysbench-cpu_long.csv")
    said = cli("watch", "--alert", "--better", "higher", "--format", "json", path).stdout
    watch = json.loads(said)
    assert watch["shifts"] == [] and watch["small_shifts"] > 50
    assert {series["host"] for series in watch["series"]} == {"VM 0", "VM 1", "VM 2"}


def test_the_noted_changes_of_tigerbeetle_are_found(tmp_path):
    values = json.loads(tools.shared("histories/tigerbeetle.json").read_text())
    lines = [f"{day(at):%Y-%m-%d},load,{value},ops/s" for at, value in enumerate(values)]
    watch = patchcost.watch(table(tmp_path, lines, header="time,test,value,unit"))
    # Its authors note changes at 10, 16, 71 and 97. The first is a single bad run.
    assert day(10) in [run.time for run in watch.bad_runs]
    assert {day(15), day(71), day(95)} <= {shift.time for shift in watch.shifts}
