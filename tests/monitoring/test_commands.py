import numpy as np
import pytest

import patchcost
from patchcost.errors import PatchcostError
from patchcost.history import periods
from patchcost.monitoring.usage import as_datetime
from patchcost.report.formats import FORMATS
from support.monitoring import DAY, UPDATE, grafana_csv, sar_text, server
from support.tools import shared


def test_sar_s_text_needs_no_flag_and_gives_a_lower_bound(cli, tmp_path):
    (tmp_path / "sar.txt").write_text(sar_text(server(cost=0.09, traffic=1.4)))
    shown = " ".join(cli("compare", "sar.txt", "--fail-above", 3, status=1).stdout.split())
    assert shown.startswith("Since the update of 11 May, db1 needs at least ")
    assert "6.1.0-20-amd64 -> 6.1.0-21-amd64" in shown and "This is a lower bound" in shown


def test_every_format_renders_it(tmp_path):
    (tmp_path / "sar.txt").write_text(sar_text(server(cost=0.09)))
    comparison = patchcost.compare_at("update", tmp_path / "sar.txt", per="cswch/s")
    for form in set(FORMATS) - {"png"}:
        rendered = patchcost.render(comparison, form)
        text = rendered if isinstance(rendered, str) else rendered.decode()
        assert "same-work" in text or "9% more CPU" in text


def test_a_day_means_the_restart_on_that_day(tmp_path):
    (tmp_path / "sar.txt").write_text(sar_text(server(cost=0.09)))
    by_day, found = (
        patchcost.compare_at(at, tmp_path / "sar.txt") for at in ("2026-05-11", "update")
    )
    assert by_day == found


def test_more_traffic_is_not_called_slower(cli, tmp_path):
    (tmp_path / "panel.csv").write_text(grafana_csv(server(traffic=1.4)))
    words = "compare", "panel.csv", "--at", "2026-05-11"
    assert "follows its traffic" in cli.error(*words)
    [stage] = cli.json(*words, "--per", "requests", "--fail-above", 5)["stages"]
    assert stage["rows"][0]["verdict"] == "no_change"
    assert "shows no change of kernel" in cli.error("compare", "panel.csv", "--per", "requests")


def test_two_files_of_vmstat_are_the_two_sides(cli, tmp_path):
    for name, kernel in (("old.txt", 10), ("new.txt", 20)):
        rows = (f" 1 0 0 0 {30 + at % 3} {kernel} 50" for at in range(30))
        (tmp_path / name).write_text("\n".join([" r b in cs us sy id", " 1 0 0 0 1 1 98", *rows]))
    [stage] = cli.json("compare", "old.txt", "new.txt")["stages"]
    assert stage["headline"].startswith("Since the update, the host needs at least 24% more CPU")


def test_at_update_is_this_machine_s_last_update(tmp_path, monkeypatch):
    rows = (
        f"2026-05-{day:02},a,{(1 if day < 12 else 2) + day % 3 / 100},s,lower"
        for day in range(1, 21)
    )
    (tmp_path / "history.csv").write_text("\n".join(["time,test,value,unit,better", *rows]))
    monkeypatch.setattr(periods, "last_update_time", lambda: as_datetime(UPDATE))
    assert patchcost.compare_at("update", tmp_path / "history.csv").stages[0].runs == (11, 9)
    monkeypatch.setattr(periods, "last_update_time", lambda: None)
    with pytest.raises(PatchcostError, match="logs show no update"):
        patchcost.compare_at("update", tmp_path / "history.csv")


def test_unread_rows_of_a_history_keep_the_gate_undecided(tmp_path):
    rows = [f"2026-05-{day:02},a,{1 + day % 3 / 100},s,lower" for day in range(1, 21)]
    for last, outcome in (("1", "passed"), ("0", "undecided")):
        lines = ["time,test,value,unit,better", *rows, f"2026-05-21,a,{last},s,lower"]
        (tmp_path / "history.csv").write_text("\n".join(lines))
        comparison = patchcost.compare_at("2026-05-11", tmp_path / "history.csv", fail_above=0.05)
        assert comparison.gate.outcome == outcome


@pytest.mark.parametrize("per", ["cswch/s", None])
def test_watch_blames_a_restart_for_a_cost_and_not_for_a_change_of_load(tmp_path, per):
    for seed, traffic in enumerate((1.4, 0.6, 1.4, 0.6)):
        (tmp_path / "sar.txt").write_text(
            sar_text(server(seed, traffic=traffic, days=12, hard=True))
        )
        assert not patchcost.watch(tmp_path / "sar.txt", per=per).shifts
    (tmp_path / "sar.txt").write_text(sar_text(server(cost=0.1, traffic=1.4, days=12)))
    [shift] = patchcost.watch(tmp_path / "sar.txt", per=per).shifts
    assert shift.cost == pytest.approx(0.1, abs=0.02) and shift.changes[0].fact == "kernel"
    assert 0 < shift.time.timestamp() - UPDATE < DAY


def test_watch_takes_a_file_for_each_day_and_alerts_once(cli, tmp_path):
    days = sar_text(server(cost=0.1, days=10)).split("Linux")[1:]
    names = [f"day{number}.txt" for number in np.arange(len(days))]
    for name, day in zip(names, days, strict=True):
        (tmp_path / name).write_text(f"Linux{day}")
    assert "kernel" in cli("watch", *names[:-2], "--alert", status=1).stdout
    assert not cli("watch", *names[1:], "--alert").stdout


def test_a_paste_of_a_few_lines_of_mpstat_is_compared():
    [stage] = patchcost.compare_at("update", shared("pastes/more/cpu-monitor-1.txt")).stages
    low, high = stage.rows[0].cost_interval
    assert stage.rows[0].verdict == "slower" and low < 0.25 < high


def test_a_host_without_a_count_of_work_is_left_out(tmp_path):
    (tmp_path / "db1.txt").write_text(sar_text(server(cost=0.09)))
    (tmp_path / "app.txt").write_text(sar_text(server(), "app").replace("cswch/s", "other/s"))
    comparison = patchcost.compare_at("update", *tmp_path.glob("*.txt"), per="cswch/s")
    assert comparison.warnings == ("app is left out: it has no values of cswch/s.",)
