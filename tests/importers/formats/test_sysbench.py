import pytest

from patchcost.errors import PatchcostError
from support.files import read
from support.formats import assert_appended_output_repeats, edited, text, values


@pytest.mark.parametrize(
    ("row", "value"),
    [
        ("sysbench-cpu primes=10000 threads=1 rate", 2741.86),
        ("sysbench-memory-write block=1024 threads=1 bandwidth", 4562.87),
        ("sysbench-mutex threads=1 time", 0.1906),
    ],
)
def test_a_figure_is_found_under_its_name(row, value):
    assert values(read(text("sysbench/five-tests.txt"))[0])[row] == pytest.approx(value)


def test_appended_output_is_a_repeat():
    assert_appended_output_repeats(text("sysbench/five-tests.txt"))


def test_a_failed_run_is_refused_with_its_cause():
    with pytest.raises(PatchcostError, match="failed: no table"):
        read(text("sysbench/five-tests.txt").replace("Threads started!", "FATAL: no table"))


def test_a_rate_that_was_held_back_gives_way_to_latency():
    result = edited(
        "sysbench/five-tests.txt", "Prime numbers", "Target transaction rate: 50/sec\nPrime numbers"
    )
    assert "held to a set rate" in result.warnings[0]
    assert next(row.metric for row in result.measurements if not row.detail) == "latency"


def test_the_file_test_of_sysbench_1_1():
    [result] = read(
        "sysbench 1.1.0\nNumber of threads: 1\nBlock size 16KiB\nDoing random r/w test\n"
        "Throughput:\n  read:  IOPS=600.00 9.38 MiB/s (9.83 MB/s)\n"
        "  write: IOPS=400.00 6.25 MiB/s (6.55 MB/s)\n  fsync: IOPS=1280.00\n\n"
        "Latency (ms):\n  avg: 0.43\n  95th percentile: 0.90\n  sum: 9900.00\n"
    )
    figures = {row.metric: row.value for row in result.measurements}
    assert figures == {"rate": 2280, "read-bandwidth": 9.38, "write-bandwidth": 6.25}
