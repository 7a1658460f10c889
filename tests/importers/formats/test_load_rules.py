"""Failed work and unfit rates, which follow one rule each in every load tool."""

import pytest

from patchcost.errors import PatchcostError
from patchcost.model.doubts import DoubtKind
from patchcost.model.run import describe
from support.formats import edited, only, text

AB, WRK, PGBENCH = "apachebench/dropped.txt", "wrk/latency.txt", "pgbench/select-only.txt"
MEMTIER, FIO = "memtier/table.txt", "fio/two-jobs.json"
NOAUTH = "server 127.0.0.1:6379 handle error response: -NOAUTH Authentication required.\n"
PROGRESS = "[RUN #1 100%,   1 secs]  0 threads:         100 ops,  100 (avg: 100) ops/sec\n"
OLTP = """Number of threads: 4
    transactions:                        400   (40.00 per sec.)
    ignored errors:                      600   (60.00 per sec.)
    total number of events:              400
         95th percentile:                        3.00
"""
ROUNDED = """"test","rps","avg_latency_ms"
"SET","15936.25","0.9"
"GET","15873.02","0.8"
"INCR","7968.13","3.0"
"""


def ab(first_length, odd, page_bytes, extra=""):
    """A report of 1,000 requests at 1,000 a second."""
    return (
        f"Document Length: {first_length} bytes\nComplete requests: 1000\n"
        f"   (Connect: 0, Receive: 0, Length: {odd}, Exceptions: 0)\n{extra}"
        f"Total transferred: {page_bytes + 100_000} bytes\nHTML transferred: {page_bytes} bytes\n"
        "Requests per second: 1000.00 [#/sec] (mean)\n"
    )


def wrk(line):
    return text(WRK).replace("Requests/sec", f"  {line}\nRequests/sec")


def main(result):
    return next(row for row in result.measurements if not row.detail)


def subjects(result, kind):
    return [doubt.subject for doubt in result.doubts if doubt.kind is kind]


@pytest.mark.parametrize(
    ("report", "rate"),
    [
        pytest.param(text(AB), 3154.2 / 50, id="ab, dropped from the first on"),
        pytest.param(ab(500, 600, 200_000), 400, id="ab, dropped later"),
        pytest.param(ab(500, 0, 500_000, "Non-2xx responses: 300\n"), 700, id="ab, refused"),
        pytest.param(
            ab(900, 700, 340_000, "Non-2xx responses: 300\n"), 700, id="ab, first refused"
        ),
        pytest.param(wrk("Non-2xx or 3xx responses: 13853"), 27644.57 / 2, id="wrk, refused"),
        pytest.param(
            wrk("Socket errors: connect 0, read 900, write 0, timeout 0"), 27644.57, id="wrk, reset"
        ),
        pytest.param(text(PGBENCH).replace("0 (0.000%)", "28712 (60%)"), 19317.97, id="pgbench"),
        pytest.param(OLTP, 40, id="sysbench"),
        pytest.param(NOAUTH * 25 + PROGRESS + text(MEMTIER), 66_000, id="memtier"),
    ],
)
def test_a_rate_counts_successes_and_many_failures_are_a_doubt(report, rate):
    result = only(report)
    assert main(result).value == pytest.approx(rate, rel=1e-4)
    name = describe(main(result).test, main(result).parameters)
    assert subjects(result, DoubtKind.FAILED_WORK) == [name]
    assert all(row.better == "higher" for row in result.measurements)


def test_errors_that_fio_ignored_are_a_doubt():
    result = edited(FIO, '"error": 0', '"error": 0, "total_err": 1000000')
    assert subjects(result, DoubtKind.FAILED_WORK)


@pytest.mark.parametrize(
    "report",
    [ab(500, 900, 500_400), ab(500, 900, 499_000), wrk("Non-2xx or 3xx responses: 3")],
    ids=["longer pages", "shorter pages", "a few errors"],
)
def test_dynamic_pages_and_rare_errors_are_no_doubt(report):
    assert all(doubt.kind is DoubtKind.REMARK for doubt in only(report).doubts)


@pytest.mark.parametrize(
    "report",
    [
        ab(0, 0, 0).replace("100000", "0"),
        wrk("Non-2xx or 3xx responses: 27706"),
        NOAUTH + text(MEMTIER),
        "Error from server: NOAUTH Authentication required.\n" + ROUNDED,
    ],
    ids=["ab", "wrk", "memtier", "redis-benchmark"],
)
def test_a_run_with_no_known_success_is_refused(report):
    with pytest.raises(PatchcostError, match="timed errors"):
        only(report)


@pytest.mark.parametrize(
    "report",
    [
        "  Thread calibration: mean lat.: 1.1ms, rate sampling interval: 10ms\n" + text(WRK),
        text(WRK).replace("27.86k     2.67k", "-nan      -nan"),
        "$ wrk -t1 -c4 -R2000 http://127.0.0.1/\n" + text(WRK),
        text(MEMTIER).replace("88000.00", "2000.00"),
        text("pgbench/held.txt"),
        text("fio/held.txt"),
        text("redis-benchmark/full.txt").replace("multi-thread: no", "multi-thread: yes"),
        ROUNDED,
    ],
    ids=["wrk2", "short wrk2", "a prompt", "memtier", "pgbench", "fio", "threads", "rounded rates"],
)
def test_a_rate_that_is_held_or_rounded_gives_way_to_latency(report):
    result = only(report)
    assert {row.metric for row in result.measurements if not row.detail} == {"latency"}
    assert not subjects(result, DoubtKind.FIXED_RATE)


def test_a_rate_with_no_latency_beside_it_stays_in_doubt():
    result = only("$ redis-benchmark --threads 2 -q\nGET: 15936.25 requests per second\n")
    assert subjects(result, DoubtKind.FIXED_RATE) == ["redis-get"]


@pytest.mark.parametrize("name", [WRK, MEMTIER, "fio/two-jobs.txt", "redis-benchmark/table.csv"])
def test_a_free_load_keeps_its_rate(name):
    assert {row.better for row in only(text(name)).measurements if not row.detail} == {"higher"}
