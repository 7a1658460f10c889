import os
import re
import subprocess
import time
from datetime import UTC, datetime

import numpy as np
import pytest

from patchcost.errors import PatchcostError
from patchcost.monitoring import formats, here, updates
from patchcost.monitoring.readers import files
from support.monitoring import CPUS, DAY, NEW, OLD, UPDATE, range_json, sar_text, server
from support.tools import require, shared


def read(tmp_path, text, per=None, name="file.txt", **options):
    (tmp_path / name).write_text(text, encoding="utf-8")
    [host] = files.read([tmp_path / name], per, **options).measured_hosts()
    return host


def printed(*argv, **variables):
    return subprocess.run(
        [require(argv[0]), *map(str, argv[1:])],
        env=os.environ | {"TZ": "UTC", "LC_ALL": "C"} | variables,
        check=True,
        capture_output=True,
        encoding="utf-8",
    ).stdout


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A file of the real sysstat: three samples, a restart, and three more."""
    require("sadf")
    path = tmp_path_factory.mktemp("sysstat") / f"sa{datetime.now(UTC):%d}"
    for words in (["1", "4"], [], ["1", "4"]):
        subprocess.run(["/usr/lib/sysstat/sadc", *words, path], check=True)
        time.sleep(0 if words == [] else 1)
    return path


def same_usage(host, expected, per):
    ours, theirs = host.usage(per), expected.usage(per)
    assert ours.times.tolist() == theirs.times.tolist() and len(ours.times) >= 5
    assert ours.cpu == pytest.approx(theirs.cpu, abs=0.0005 * os.cpu_count())
    assert ours.work == pytest.approx(theirs.work, abs=0.02)
    assert host.restarts == expected.restarts and len(host.restarts) == 1


@pytest.mark.posix
@pytest.mark.parametrize(
    "command",
    [
        "sar -A -f FILE",
        "sar -u -w -n DEV -f FILE",
        "sar -u ALL -P ALL -w -n DEV --pretty -f FILE",
        "sadf -d FILE -- -A",
        "sadf -d -U FILE -- -u -w -n DEV",
        "sadf -j FILE -- -A",
    ],
)
@pytest.mark.parametrize("per", ["cswch/s", "lo:rxpck/s"])
def test_every_output_of_sysstat_reads_like_its_own_file(recorded, tmp_path, command, per):
    [expected] = files.read([recorded.parent], per).measured_hosts()
    text = printed(*command.replace("FILE", str(recorded)).split(), S_TIME_FORMAT="ISO")
    same_usage(read(tmp_path, text, per), expected, per)


@pytest.mark.posix
@pytest.mark.parametrize("locale", ["en_US", "de_DE", "fr_FR", "ko_KR"])
def test_sar_is_read_in_other_locales(recorded, tmp_path, locale):
    printed("localedef", "-i", locale, "-f", "UTF-8", tmp_path / f"{locale}.UTF-8")
    variables = {"LOCPATH": str(tmp_path), "LC_ALL": f"{locale}.UTF-8"}
    text = printed("sar", "-u", "-w", "-f", recorded, **variables)
    assert text != printed("sar", "-u", "-w", "-f", recorded)
    [expected] = files.read([recorded], "cswch/s").measured_hosts()
    same_usage(read(tmp_path, text, "cswch/s", name=f"{recorded.name}.txt"), expected, "cswch/s")


@pytest.mark.posix
@pytest.mark.parametrize("command", ["mpstat 1 2", "mpstat -P ALL 1 2", "vmstat -t -w 1 3"])
def test_mpstat_and_vmstat_are_read(tmp_path, command):
    usage = read(tmp_path, printed(*command.split(), S_TIME_FORMAT="ISO")).usage(None)
    assert len(usage.times) == 2 and abs(usage.times[-1] - time.time()) < 600
    assert (usage.cpu >= usage.work).all()


@pytest.mark.posix
def test_this_machine_s_files_give_a_stage_or_a_reason(recorded, tmp_path):
    [restart] = files.read([recorded]).measured_hosts()[0].restarts
    moment = datetime.fromtimestamp(restart, UTC)
    assert "no record" in here.compare_around(moment, folders=[tmp_path])
    answer = here.compare_around(moment, folders=[recorded.parent])
    # Whether the machine was idle is not up to the test.
    assert "idle" in answer if isinstance(answer, str) else not answer.rows[0].may_pass
    (tmp_path / recorded.name).write_bytes(recorded.read_bytes()[:50])
    assert "sadf could not read it" in here.compare_around(moment, folders=[tmp_path])


@pytest.mark.parametrize(
    ("date", "clock", "mark"),
    [
        ("%m/%d/%Y", "%I:%M:%S %p", "."),
        ("%d/%m/%y", "%I:%M:%S %p IST", "."),
        ("%d.%m.%Y", "%H.%M.%S", ","),
    ],
)
def test_days_of_sar_text_keep_their_times_over_noon_and_midnight(tmp_path, date, clock, mark):
    own = server(days=1)
    text = re.sub(r"(?<= )(\d+)\.(\d\d)(?=\s)", rf"\1{mark}\2", sar_text(own, "db1", date, clock))
    host = read(tmp_path, text, "cswch/s")
    usage, kept = host.usage("cswch/s"), (own.times < UPDATE) | (own.times > UPDATE + 600)
    assert usage.times.tolist() == own.times[kept].tolist()
    assert usage.cpu == pytest.approx((own.user + own.kernel)[kept], abs=0.0001 * CPUS)
    # The day of the restart still names the old kernel.
    assert updates.kernel_updates(host) == [(UPDATE, UPDATE, (OLD, NEW))]


def test_a_lone_date_that_has_two_readings_needs_its_file_s_name_or_a_flag(tmp_path):
    text = "Linux" + sar_text(server(days=1), date="%d/%m/%y").split("Linux")[2]
    with pytest.raises(PatchcostError, match=r"11/05/26 is ambiguous.*--date-order"):
        read(tmp_path, text)
    assert read(tmp_path, text, name="sar11").restarts == {UPDATE}
    assert read(tmp_path, text, order="dmy").restarts == {UPDATE}


@pytest.mark.parametrize(
    ("name", "first", "cpus", "percent"),
    [
        ("el5-sar21.txt", "2013-11-21 14:10:01", 100, None),
        ("el6-sar13.txt", "2014-01-13 11:50:01", 4, 0.27),
        ("el7-ksar.txt", "2016-03-28 09:10:01", 48, 0.03),
        ("f39-sar02.txt", "2024-01-02 13:10:30", 24, 1.01),
    ],
)
def test_real_sar_files_are_read_and_their_restarts_get_no_blame(cli, name, first, cpus, percent):
    path = shared(f"histories/sar/{name}")
    [host] = files.read([path]).measured_hosts()
    usage = host.usage(None)
    assert usage.times[0] == datetime.fromisoformat(f"{first}Z").timestamp() and host.restarts
    assert percent is None or usage.cpu[0] == pytest.approx(percent * cpus / 100)
    assert "is not watched" in cli.error("watch", path)


def test_counters_become_rates_without_their_resets_and_gaps(tmp_path):
    times = UPDATE + 60 * np.array([0, 1, 2, 3, 4, 9, 10])
    node = {"__name__": "node_cpu_seconds_total", "instance": "db1:9100"}
    counter = np.array([600, 630, 660, 0, 30, 500, 530])
    series = [
        (node | {"cpu": cpu, "mode": mode}, times, counter * share)
        for cpu in "01"
        for mode, share in (("user", 1), ("system", 0.2), ("idle", 0.8))
    ]
    work = {"__name__": "hits_total", "instance": "db1:80"}, times, counter * 10
    host = read(tmp_path, range_json([*series, work]), "hits_total")
    usage = host.usage("hits_total")
    assert (host.name, ((usage.times - UPDATE) / 60).tolist()) == ("db1", [1, 2, 4, 10])
    assert usage.cpu == pytest.approx(1.2) and usage.work == pytest.approx(5)


@pytest.mark.parametrize(
    "text",
    [
        '"Time","cpu","requests"\n2026-05-11 10:00:00,30,1200\n2026-05-11 10:10:00,40,900\n',
        "requests,cpu,Time\n1200,30,2026-05-11 10:00:00\n900,40,2026-05-11 10:10:00\n",
        "sep=,\nTime,CPU %,requests\n1778493600000,30%,1.2K req/s\n1778494200000,40%,900 req/s\n",
        "Time;Busy User;Busy System;Busy Iowait;Idle;requests\n"
        "2026-05-11T10:00Z;19,5;10,5;7;63;1200\n2026-05-11T10:10Z;30;10;7;53;900\n"
        "2026-05-11T10:20Z;30;null;7;53;900\n",
        "Series;Time;Value\ndb1 cpu;2026-05-11T12:00+02:00;30\ndb1 cpu;2026-05-11T12:10+02:00;40\n"
        "requests;2026-05-11T10:00Z;1200\nrequests;2026-05-11T10:10Z;900\n",
        'Time,"{instance=""db1:9100"", mode=""user""}","{instance=""db1:9100"", mode=""system""}",'
        "requests\n2026-05-11 10:00,20,10,1200\n2026-05-11 10:10,30,10,900\n",
    ],
)
def test_grafana_s_layouts_read_alike(tmp_path, text):
    usage = read(tmp_path, text, "requests").usage("requests")
    assert usage.times.tolist() == [1778493600, 1778494200]
    assert (usage.cpu.tolist(), usage.work.tolist()) == ([30, 40], [1200, 900])
    assert formats.is_monitoring(tmp_path / "file.txt")


def test_work_that_was_sampled_more_often_is_averaged_over_each_step(tmp_path):
    (tmp_path / "cpu.csv").write_text(f"Time,db1\n{UPDATE + 600:.0f},30\n{UPDATE + 1200:.0f},40\n")
    rows = (f"{UPDATE + 300 * at:.0f},{rate}" for at, rate in enumerate([99, 10, 20, 50, 30]))
    (tmp_path / "hits.csv").write_text("\n".join(["Time,db1", *rows]))
    [host] = files.read([tmp_path / "cpu.csv", tmp_path / "hits.csv"], "hits").measured_hosts()
    assert host.usage("hits").work.tolist() == [15, 40]


@pytest.mark.parametrize(
    "text",
    [
        "time,test,value,unit,better,cpu\n2026-05-11,a,1,s,lower,4\n",
        "time,user,system,elapsed\n2026-05-11,1,2,3\n",
        "name,time,cpu\nbefore,1.5,1.2\n",
        "date,cpu,score\n2026-05-11,EPYC,3\n",
    ],
)
def test_a_history_of_results_is_no_monitoring(tmp_path, text):
    (tmp_path / "history.csv").write_text(text)
    assert not formats.is_monitoring(tmp_path / "history.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("10:00:01  CPU  %user  %system  %idle\n10:10:01  all  1  2  97\n", "begins with Linux"),
        (
            "Linux 6.1 (a) 2026-05-11\n10:00:01  CPU  %user  %system  %idle\n10:10:01 all 1 2\n\n",
            "line 3: It has 3 columns",
        ),
        ("# hostname;interval;timestamp;CPU;%user;%idle\na;600;soon;-1;1;2\n", "is no date"),
        ('{"status":"success","data":{"resultType":"vector","result":[]}}', "query_range"),
        ('{"status":"success","data":{"resultType":"matrix","result":[{"metr', "not one whole"),
        ('{"status":"error","errorType":"bad_data","error":"a \\u001b[31mb"}', "query: a b\\.$"),
        ('{"sysstat": {"hosts": [{"nodename": "a"}]}}', "not that of one run of sadf -j"),
        ("Time,cpu,hits\n2026-05-11 10:00,3,1 KiB\n2026-05-11 10:10,3,1 MiB\n", "several units"),
        ("Time,cpu,cpu,hits\n2026-05-11 10:00,3,4,1\n", "same name"),
        ("Time,cpu,hit\n2026-05-11 10:00,3,1\n", "Did you mean hit"),
        ("Time,cpu,hits\n2026-05-11 10:00,3,\n", "hits has no values"),
        ("hello\n", "no output of sar"),
    ],
)
def test_bad_input_gets_a_message_that_names_the_cause(tmp_path, text, message):
    with pytest.raises(PatchcostError, match=message):
        read(tmp_path, text, "hits")


def test_input_past_the_limits_is_refused(tmp_path, monkeypatch):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(files.MOST_BYTES + 1)
    with pytest.raises(PatchcostError, match="larger than 64 MiB"):
        files.read([tmp_path / "huge"])
    monkeypatch.setattr("patchcost.monitoring.recording.MOST_VALUES", DAY // 600)
    with pytest.raises(PatchcostError, match="more than 144 values"):
        read(tmp_path, sar_text(server(days=1)))
