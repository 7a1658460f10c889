"""Units that change in the output which a pattern reads."""

import pytest

from patchcost.measure.samplers import patterns
from patchcost.measure.samplers.sampler import Bench, SkippedError
from patchcost.workloads.custom.definition import Metric
from patchcost.workloads.workload import CommandWorkload

WORKLOAD = CommandWorkload(test="command", about="", kind="application", argv=(), limit_seconds=1)


def rounds(folder, unit, *outputs, pattern=r"took ([\d.]+)"):
    metrics = {"m": Metric(pattern=pattern, unit=unit, better="lower")}
    bench, figures = Bench(folder, ()), []
    for output in outputs:
        (folder / "out").write_text(f"took {output}\n", encoding="utf-8")
        figures += patterns.by_patterns(WORKLOAD, metrics, [folder / "out"], bench)
    return [(pytest.approx(figure.value), figure.unit) for figure in figures]


@pytest.mark.parametrize(
    ("unit", "outputs", "values", "kept_unit"),
    [
        ("", ["850 ms", "2.5 s"], [850, 2500], "ms"),
        ("s", ["850ms", "2.5 seconds", "1.5m"], [0.85, 2.5, 90], "s"),
        ("MiB", ["512 KiB", "2 GiB"], [0.5, 2048], "MiB"),
        (
            "req/s",
            ["900 req/s", "1.2 kreq/s", "1.2 k req/s", "60 req/min"],
            [900, 1200, 1200, 1],
            "req/s",
        ),
        ("req/s", ["900 requests/sec"], [900], "req/s"),
        ("", ["12 apples", "3 million"], [12, 3e6], ""),
    ],
)
def test_the_printed_unit_is_read(tmp_path, unit, outputs, values, kept_unit):
    assert rounds(tmp_path, unit, *outputs) == [(value, kept_unit) for value in values]


def test_a_unit_is_read_where_the_pattern_allows_several(tmp_path):
    figures = rounds(tmp_path, "ms", "850 ms", "2.5 s", pattern=r"([\d.]+) m?s")
    assert figures == [(850, "ms"), (2500, "ms")]


def test_a_unit_that_the_pattern_spells_out_means_what_its_author_says(tmp_path):
    assert rounds(tmp_path, "MiB/s", "5 MB/s", pattern=r"([\d.]+) MB/s") == [(5, "MiB/s")]


@pytest.mark.parametrize(
    ("outputs", "pattern"),
    [
        (["850 ms", "3 MB"], r"took ([\d.]+)"),
        (["850", "2.5 s"], r"took ([\d.]+)"),
        (["59s", "1m2.5s"], r"took ([\d.]+)"),
        (["59s", "1m2.5s"], r"([\d.]+)s"),
        (["59 s", "1 min 30 s"], r"([\d.]+) s"),
    ],
)
def test_any_other_change_of_unit_is_refused(tmp_path, outputs, pattern):
    with pytest.raises(SkippedError, match=r"unit|several parts"):
        rounds(tmp_path, "", *outputs, pattern=pattern)


@pytest.mark.posix
def test_two_runs_in_two_units_are_compared_in_one(cli):
    words = ("--time", 0.1, "--metric", r"latency=took ([\d.]+)", "--", "cat", "out")
    for label, printed in (("a", "850 ms"), ("b", "2.5 s")):
        (cli.folder / "out").write_text(f"took {printed}\n")
        cli("run", label, *words)
    rows = cli.json("compare", "a", "b")["stages"][0]["rows"]
    [row] = (row for row in rows if row["metric"] == "latency")
    assert row["after"] > 2 * row["before"]
