from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

import patchcost
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import with_doubts
from support import runs
from support.histories import day, news, rows, stored, table

MDS = "vulnerability.mds"


def test_an_alert_speaks_once_when_a_test_starts_to_fail(cli, tmp_path):
    history = rows(ratio=1)
    cli("watch", "--alert", table(tmp_path, history))
    history.append(f"{day(60):%Y-%m-%d},syscall,timeout,ns,lower,alpha,new")
    said = cli("watch", "--alert", table(tmp_path, history), status=1).stdout
    assert said == "syscall has been failing on alpha since 2026-03-02.\n"
    history.append(f"{day(61):%Y-%m-%d},syscall,timeout,ns,lower,alpha,new")
    assert cli("watch", "--alert", table(tmp_path, history)).stdout == ""
    history.append(f"{day(62):%Y-%m-%d},syscall,100,ns,lower,alpha,new")
    assert patchcost.watch(table(tmp_path, history)).notices == ()


def test_a_test_that_never_ran_is_no_news_but_one_that_stops_is(store):
    stored(store, 0)
    skipped = [Doubt(DoubtKind.SKIPPED, "Skipped.", name) for name in ("pipe", "redis")]
    store.save(
        with_doubts(replace(runs.run("daily", runs.native("syscall", 400)), time=day(1)), skipped)
    )
    assert [(notice.kind, notice.subject) for notice in patchcost.watch().notices] == [
        ("failing", "pipe")
    ]


def test_a_mitigation_that_turns_vulnerable_is_news_at_once(cli, store):
    stored(store, 0, **{MDS: "Mitigation: Clear CPU buffers"})
    stored(store, 1, **{MDS: "Vulnerable"})
    assert cli("watch", "--alert", status=1).stdout.startswith("mds has been vulnerable on alpha")
    stored(store, 2, **{MDS: "Vulnerable"})
    assert cli("watch", "--alert").stdout == ""
    assert (
        'kind="exposed",host="alpha",subject="mds"} 1' in cli("watch", "--format=prometheus").stdout
    )


def test_a_host_that_stops_reporting_is_named(cli, store):
    for host, hours in (("alpha", 20), ("beta", 50)):
        time = datetime.now(UTC) - timedelta(hours=hours)
        store.save(replace(runs.suite("daily", host=host), time=time))
    cli("watch", "--alert")
    said = cli("watch", "--alert", "--expect-every", "day", status=1).stdout
    assert said.startswith("beta has not reported since") and "alpha" not in said
    assert cli("watch", "--alert", "--expect-every", "24h").stdout == ""
    assert "no period" in cli.error("watch", "--expect-every", "often")


@pytest.mark.parametrize(
    ("header", "bad", "reason"),
    [
        ("test,value,unit,better", "copy,0,MB/s,higher", "not above zero"),
        ("test,value,unit,better", "copy,-1,MB/s,higher", "not above zero"),
        ("test,value,unit,better", "copy,NaN,MB/s,higher", "not above zero"),
        ("test,value,unit,better", "copy,,MB/s,higher", "missing"),
        ("test,value,unit,better", "copy,100,ops/s,higher", "the unit is ops/s where it was MB/s"),
        ("test,value,unit,better", "copy,100,,higher", "the unit is missing"),
        ("test,value,unit", "copy,100,", "the unit is missing"),
        ("test,value,unit", "copy,100,ms", "the unit is ms"),
        ("test,value,unit", "novel,failed,ms", "the run failed"),
        ("copy (MB/s)", "0", "not above zero"),
        ("copy (MB/s)", "", "missing"),
    ],
)
def test_each_new_row_that_cannot_be_used_is_news(tmp_path, header, bad, reason):
    good = ["copy", "100", "MB/s", "higher"][: header.count(",") + 1] if "," in header else ["100"]
    history = [f"{day(number):%Y-%m-%d},{','.join(good)}" for number in range(10)]

    def alert():
        return news(table(tmp_path, history, header=f"time,{header}"))

    assert alert() == ""
    for number in (10, 11):
        history.insert(0, f"{day(number):%Y-%m-%d},{bad}")
        assert reason in alert()
        assert alert() == ""
    assert reason in patchcost.watch(tmp_path / "history.csv").headline


@pytest.mark.parametrize("value", ["0", "timeout"])
def test_a_bad_row_between_two_alerts_is_news_although_the_test_recovered(cli, tmp_path, value):
    history = rows(ratio=1)
    cli("watch", "--alert", table(tmp_path, history))
    for number, cell in ((60, value), (61, 100)):
        history.append(f"{day(number):%Y-%m-%d},syscall,{cell},ns,lower,alpha,new")
    path = table(tmp_path, history, rows("pipe", ratio=1))
    assert cli("watch", "--alert", "--test", "pipe", path).stdout == ""
    assert "dated 2026-03-02" in cli("watch", "--alert", path, status=1).stdout
    assert cli("watch", "--alert", path).stdout == ""
    assert patchcost.watch(path).notices == ()


def test_a_stored_run_that_cannot_be_used_is_news_once(cli, store):
    stored(store, 0)
    cli("watch", "--alert")
    (store.folder / "runs" / "cut.json").write_text("{")
    assert "cut.json" in cli("watch", "--alert", status=1).stdout
    store.save(replace(runs.suite("daily"), time=datetime.now(UTC) + timedelta(days=400)))
    assert "future" in cli("watch", "--alert", status=1).stdout
    assert cli("watch", "--alert").stdout == ""


def test_a_second_metric_that_is_too_small_to_count_is_no_news(cli, store):
    for system_time in (0.001, 0.0, 0.002, 0.0):
        detail = replace(runs.outside("job", system_time, detail=True), metric="system-time")
        store.save(runs.run("daily", runs.outside("job", 1.0), detail))
    assert "could not be used" not in cli("watch").stdout
