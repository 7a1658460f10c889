"""A damaged figure or header costs a refusal or a warning, and never a result in silence."""

import pytest

from patchcost.errors import PatchcostError
from support.files import read
from support.formats import only, text


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("benchstat/old.txt", "241ns", "ns"),
        ("crystaldiskmark/eight.txt", "2097.152 MB/s", "MB/s"),
        ("crystaldiskmark/eight.txt", "100000.0 IOPS", "1?0000.0 IOPS"),
        ("fio/two-jobs.txt", "err= 0: pid=18616", "err= : pid=18616"),
        ("hpcc/hpcc.txt", "HPL_Tflops=", "HPL_Tflops=\n"),
        ("imb/imb.txt", "1000         1.10", "1?00         1.10"),
        ("iperf3/both-ways.txt", "746 MBytes/sec", "7?6 MBytes/sec"),
        ("lmbench/raw.txt", "3.5100 ", ""),
        ("lmbench/raw.txt", "4100.25", "4?00.25"),
        ("lmbench/raw.txt", "size=16k", "size=1?k"),
        ("lmbench/raw.txt", "2 1.75", "2 1?75"),
        ("lmbench/raw.txt", "2 1.75", "2"),
        ("osu/osu.txt", "5000000.00", "5?00000.00"),
        ("osu/osu.txt", "2.75", ""),
        ("redis-benchmark/quiet.txt", "\nGET: ", "\nGET: requests per second\n"),
        ("redis-benchmark/table.csv", "p50_latency_ms", "median"),
        ("redis-benchmark/table.csv", "\n", ",note\n"),
        ("redis-benchmark/table.csv", '"rps"', '"rate"'),
    ],
)
def test_damage_is_refused_or_named(name, old, new):
    assert old in text(name)
    try:
        warnings = warnings_of(text(name).replace(old, new))
    except PatchcostError as error:
        warnings = {str(error)}
    assert warnings - warnings_of(text(name))


def warnings_of(content):
    return {warning for result in read(content) for warning in result.warnings}


@pytest.mark.parametrize("name", ["redis-benchmark/table.csv", "hyperfine/sleep.csv"])
def test_the_order_of_a_tools_columns_does_not_matter(name):
    turned = "".join(",".join(line.split(",")[::-1]) + "\n" for line in text(name).splitlines())
    assert only(turned) == only(text(name))
