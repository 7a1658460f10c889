"""Pastes like those in bug reports are read rightly, or refused with a cause."""

import csv
import json
import random
import re
import subprocess

import pytest

from patchcost.analysis.stages import StageRuns, compare_sides
from patchcost.errors import PatchcostError
from patchcost.importers.runs import to_runs
from support.files import FIXTURES, read
from support.runs import run
from support.tools import SHARED, shared

ROWS = [
    case | {"folder": cases.parent.relative_to(SHARED).as_posix()}
    for cases in sorted(SHARED.glob("pastes/**/CASES.tsv"))
    for case in csv.DictReader(cases.read_text().splitlines(), delimiter="\t")
]


@pytest.mark.parametrize("case", ROWS, ids=lambda case: case["file"])
def test_a_shared_paste_gives_its_answer(cli, case):
    cli.folder = shared(case["folder"])
    expected = case["expected"].split(";")
    process = cli.start(*case["command"].split(), "--json")
    printed, said = process.communicate()
    if process.returncode:
        assert "or-refused" in expected and " --" in said and "Traceback" not in said, said
        return
    answer = json.loads(printed)
    for name, _, value in (each.partition("=") for each in expected if "=" in each):
        if name == "cost":
            rows = answer["stages"][-1]["rows"]
            if case["file"].startswith("cpu-monitor"):
                # Its label takes the load as equal, while patchcost takes user time as the load.
                low, high = rows[0]["cost_interval"]
                assert 0 < low < float(value) < high
            else:
                assert pytest.approx(float(value), abs=0.005) in [row["cost"] for row in rows]
        elif name == "changes":
            assert len(answer["shifts"]) == int(value)
        else:
            state = {flaw["name"]: flaw["state"] for flaw in answer["vulnerabilities"]}[name]
            is_warned = "or-warned" in expected and "Line " in " ".join(answer["warnings"])
            assert state == value or (state == "unknown" and is_warned)


def main_rows(content, **hints):
    runs = to_runs(read(content, alone=True, **hints), "file", run("any").time)
    labels = dict.fromkeys(each.label for each in runs)
    sides = [StageRuns(label, [each for each in runs if each.label == label]) for label in labels]
    assert len(sides) == 2, list(labels)
    return [row for row in compare_sides(sides).stages[0].rows if not row.detail]


@pytest.mark.parametrize(
    ("fixture", "costs"),
    [
        ("benchstat/old.txt", [0.249, 0.1]),
        ("pyperf-compare/lines.txt", [0.15, 0.3]),
        ("lkp/two-commits.txt", [0.25]),
        ("mmtests/two-kernels.txt", [0.25, 0.1]),
    ],
)
def test_another_tools_comparison_gives_its_costs(fixture, costs):
    rows = main_rows((FIXTURES / fixture).read_bytes())
    assert sorted(row.cost for row in rows) == pytest.approx(sorted(costs), abs=0.001)


@pytest.mark.parametrize(
    ("fixture", "values"),
    [
        ("perf-stat/repeated.txt", [0.4132]),
        ("go-bench/count.txt", [242.75, 130.6]),
        ("netperf/request-response.txt", [41250.5]),
    ],
)
def test_a_report_gives_its_figures(fixture, values):
    [result] = read((FIXTURES / fixture).read_bytes())
    main = [timed.value for timed in result.measurements if not timed.detail]
    assert main == pytest.approx(values)


def test_a_paste_comes_from_standard_input(cli):
    process = cli.start("compare", "-", stdin=subprocess.PIPE)
    said = " ".join(process.communicate("test,before (s),after (s)\nbuild,10,12\n")[0].split())
    assert "rose 20%" in said and "Read as" in said


STAGES = [
    ("before", "after"),
    ("unpatched", "patched"),
    ("pti=off", "pti=on"),
    ("pti=0", "pti=1"),
    ("noxpti", "xpti"),
    ("retbleed=off", "retbleed=auto"),
    ("mitigations=off", "default"),
    ("without KPTI", "with KPTI"),
]
TESTS = ["build", "page fault", "git clone", "fork", "null call", "unpack"]


def in_headers(stages, tests, unit, cell):
    rows = [[test, *(cell(test, stage) for stage in stages)] for test in tests]
    return [("", [["test", *(f"{stage} ({unit})" for stage in stages)], *rows])]


def in_rows(stages, tests, unit, cell):
    rows = [[stage, *(cell(test, stage) for test in tests)] for stage in stages]
    return [("", [["kernel", *(f"{test} ({unit})" for test in tests)], *rows])]


def in_a_column(stages, tests, unit, cell):
    rows = [[stage, test, cell(test, stage), unit] for stage in stages for test in tests]
    return [("", [["config", "benchmark", "result", "unit"], *rows])]


def in_captions(stages, tests, unit, cell):
    return [
        (stage, [["test", f"result ({unit})"], *([test, cell(test, stage)] for test in tests)])
        for stage in stages
    ]


def in_names(stages, tests, unit, cell):
    rows = [[f"{test} {stage}", cell(test, stage)] for test in tests for stage in stages]
    return [("", [["test", f"result ({unit})"], *rows])]


def rendered(grid, style, chance):
    if style in (",", ";", "\t"):
        return [style.join(row) for row in grid]
    widths = [max(map(len, column)) + chance.randint(2, 5) for column in zip(*grid, strict=True)]
    lines = [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in grid]
    if style == "aligned":
        return ["".join(line).rstrip() for line in lines]
    lines.insert(1, ["-" * width for width in widths])
    return [f"| {' | '.join(line)} |" for line in lines]


def paste(layout, chance):
    """A text, and the true cost of each of its tests."""
    stages, tests = chance.choice(STAGES), chance.sample(TESTS, chance.randint(2, 4))
    unit, style = (
        chance.choice(["s", "ms", "ns", "MB/s"]),
        chance.choice([*",;\t", "aligned", "md"]),
    )
    figures = {}
    for test in tests:
        figures[test, stages[0]] = first = round(10 ** chance.uniform(0.5, 2.7), 2)
        figures[test, stages[1]] = round(first * chance.uniform(0.8, 1.9), 2)
    mark = chance.choice(".,") if style != "," else "."
    order = chance.sample(stages, 2)
    blocks = layout(order, tests, unit, lambda *key: f"{figures[key]:.2f}".replace(".", mark))
    caption = chance.choice(["{}:", "## {}", "=== {} ==="])
    if layout is in_captions and style == "aligned" and chance.random() < 0.5:
        halves = ([title, *rendered(grid, style, random.Random(1))] for title, grid in blocks)
        lines = [f"{left:44}{right}" for left, right in zip(*halves, strict=True)]
    else:
        lines = [
            line
            for title, grid in blocks
            for line in (caption.format(title) if title else "", *rendered(grid, style, chance), "")
        ]
    power = -1 if unit == "MB/s" else 1
    costs = {
        test: (figures[test, stages[1]] / figures[test, stages[0]]) ** power - 1 for test in tests
    }
    return "\n".join(lines), costs


@pytest.mark.parametrize("layout", [in_headers, in_rows, in_a_column, in_captions, in_names])
def test_no_layout_is_misread(layout):
    refused = []
    for seed in range(150):
        text, costs = paste(layout, random.Random(f"{layout.__name__} {seed}"))
        try:
            rows = main_rows(text)
        except PatchcostError as error:
            assert " --" in str(error), text
            refused.append(text)
            continue
        except AssertionError as error:
            error.add_note(text)
            raise
        assert {row.test: row.cost for row in rows} == pytest.approx(costs), text
    assert len(refused) <= 15, refused[0]


def test_a_result_that_was_not_read_is_named_by_its_line():
    [result, *_] = read(
        "test   before (s)   after (s)\nbuild  10           12\npack   20           21\n\nlink "
        "took 3.5 s\n"
    )
    assert any("Line 5" in warning for warning in result.warnings)


def test_a_fraction_beside_hundreds_in_another_file_is_refused(cli):
    (cli.folder / "old.csv").write_text("test,value,unit\nbuild,980,ms\n")
    (cli.folder / "new.csv").write_text("test,value,unit\nbuild,1.020,ms\n")
    assert "--decimal" in cli.error("compare", "old.csv", "new.csv")
    [row] = cli.json("compare", "old.csv", "new.csv", "--decimal", "comma")["stages"][0]["rows"]
    assert row["after"] == 1020


@pytest.mark.parametrize(
    "text",
    [
        "test,6.1-retpoline (s),6.1-generic (s)\nbuild,12,10",
        "size,m,k,off (s),on (s)\nsmall,64,8,10,12",
        "Optimized:\nreal 12.0\nuser 1.0\nsys 1.0\nOriginal:\nreal 10.0\nuser 1.0\nsys 1.0",
    ],
)
def test_the_unprotected_or_older_side_is_the_baseline(text):
    assert [row.cost for row in main_rows(text)] == [pytest.approx(0.2)]


def test_a_unixbench_report_that_a_mail_program_wrapped_loses_nothing():
    report = (FIXTURES / "unixbench/report.txt").read_text()
    wrapped = re.sub(r"(?m)^(\w.{20,45}?) +([\d.]+ \w+ +\(.*samples\))$", r"\1\n\2", report)
    assert wrapped != report
    assert read(wrapped)[0].measurements == read(report)[0].measurements


@pytest.mark.parametrize(
    "lines",
    [
        "  Time (mean ± σ):  {0} ms ±  0.4 ms\n  Range (min … max):  9.1 ms … 13.0 ms   20 runs",
        "latency average = {0} ms",
        "Total operations: 1000 ({1} per second)\n0.98 MiB transferred (0.12 MiB/sec)",
        "    events per second:  {1}",
        "    transactions:  6000  ({1} per sec.)",
        "{0} s\n{0} s\n{0} s",
        "decode: {0} ms/op",
        "decode: {0} allocs/op",
    ],
)
@pytest.mark.parametrize("captions", [("The master:", "Patched:"), ("## Before", "## After")])
def test_an_excerpt_under_each_caption_gives_the_cost(lines, captions):
    first, second = lines.format("10.0", "120.00"), lines.format("12.0", "100.00")
    rows = main_rows(f"{captions[0]}\n{first}\n\n{captions[1]}\n{second}\n")
    assert [row.cost for row in rows] == [pytest.approx(0.2)]


def test_a_list_still_refuses_a_word_among_its_figures():
    with pytest.raises(PatchcostError, match="line 3: 'twelve'"):
        read("Before:\n10 s\ntwelve\nAfter:\n12 s\n13 s\n")


def test_a_report_of_hyperfine_without_its_command_is_not_lost_behind_one_with():
    report = "  Time (mean ± σ):  {} ms ±  0.4 ms\n  Range (min … max):  9 ms … 13 ms   20 runs\n"
    text = f"Before:\nBenchmark 1: ./job\n{report.format(10)}After:\n{report.format(12)}"
    assert [row.cost for row in main_rows(text)] == [pytest.approx(0.2)]


def test_perf_stat_keeps_counters_apart_and_reads_a_wrapped_heading():
    [result] = read(
        " Performance counter stats for './lookup --rounds 10\n--quiet' (4\nruns):\n\n"
        "   1,200,000   cycles:k\n   3,400,000   cycles:u\n\n"
        "   0.400 +- 0.002 seconds time elapsed  ( +-  0.50% )\n"
    )
    time, *counters = result.measurements
    assert (time.count, time.moments.deviation) == (4, pytest.approx(0.004))
    assert {row.metric: row.value for row in counters} == {"cycles:k": 1.2e6, "cycles:u": 3.4e6}
    assert result.environment["command"] == "./lookup --rounds 10 --quiet"


def test_a_report_that_was_turned_into_a_markdown_table_keeps_its_latency():
    [result] = read(
        "|Thread Stats|Avg|Stdev|\n|-|-|-|\n|Latency|8.50ms|1.10ms|\n|Req/Sec|1.2k|90|\n\n"
        "|Requests/sec:|2400.50|\n"
    )
    assert {row.metric: row.value for row in result.measurements} == {
        "rate": 2400.5,
        "latency": 8.5,
    }


@pytest.mark.parametrize(
    "text",
    [
        "test,Latency (ms),,Rate (MB/s),\n,old,new,old,new\nscan,10,12,100,80",
        " | Item || Latency (ms) | Change || Rate (MB/s) |\n"
        " |      ||   old |  new |        ||  old |  new |\n"
        "-| 01   ||  10.0 | 12.0 |   +20% ||  100 |   80 |\n",
    ],
)
def test_a_header_may_have_metrics_above_stages(text):
    costs = {row.metric: row.cost for row in main_rows(text)}
    assert costs == pytest.approx({"latency": 0.2, "rate": 0.25})


def test_names_that_repeat_under_a_header_belong_to_it():
    [result] = read("test,Latency (ms),,Rate (MB/s),\n,A,B,A,B\nscan,10,12,100,80")
    figures = {row.metric: row.value for row in result.measurements}
    assert figures == {"Latency A": 10, "Latency B": 12, "Rate A": 100, "Rate B": 80}


def test_rising_sizes_in_the_first_column_tell_the_rows_apart():
    rows = main_rows("Length in bytes,plain (ns),checked (ns)\n64,10,12\n256,20,26\n1024,50,70")
    costs = {row.parameters["length in bytes"]: row.cost for row in rows}
    assert costs == pytest.approx({64: 0.2, 256: 0.3, 1024: 0.4})


def test_rates_in_thousands_under_captions_are_read():
    lines = "open\t{}K calls per sec\nclose\t{}K calls per sec\n"
    text = f"Without mitigations:\n{lines.format(120, 260)}\nWith them:\n{lines.format(100, 200)}"
    assert {row.test: row.cost for row in main_rows(text)} == pytest.approx(
        {"open": 0.2, "close": 0.3}
    )


def test_the_log_of_an_unknown_program_is_called_that():
    log = "the log of this run\nstep one made 700 calls and 12\nthat was 1 of 2\nlost: 5.5%\n"
    with pytest.raises(PatchcostError, match=r"does not know its format|in no format"):
        read(log)


def test_go_gives_its_memory_as_details_and_names_what_it_leaves_out():
    [result] = read("BenchmarkPush-4  500  241.0 ns/op  3.5 hits/req  16 B/op  0 allocs/op\n")
    figures = {row.metric: (row.value, row.better, row.detail) for row in result.measurements}
    assert figures == {
        "time": (241, "lower", False),
        "memory": (16, "lower", True),
        "allocations": (0, "lower", True),
    }
    assert "hits/req" in result.warnings[0]


def test_another_programs_row_beside_perf_bench_is_named_by_its_line():
    [result] = read("# Running 'syscall/basic' benchmark:\n 0.08 usecs/op\n\nnull  1  0.081  102\n")
    assert result.warnings == ("Line 4 looks like a result, but was not read.",)


def test_benchstats_speed_is_a_detail_only_where_the_test_has_a_time():
    old, _ = read(
        "name  old time/op  new time/op  delta\nPack  10.0µs ± 1%  12.0µs ± 1%  +20.00%\n\n"
        "name  old speed  new speed  delta\nPack  120MB/s ± 1%  100MB/s ± 1%  -16.67%\n"
        "Scan  50.0MB/s ± 1%  40.0MB/s ± 1%  -20.00%\n"
    )
    assert [(row.test, row.metric, row.detail) for row in old.measurements] == [
        ("Pack", "time", False),
        ("Pack", "bandwidth", True),
        ("Scan", "bandwidth", False),
    ]


def test_the_end_of_a_sentence_is_no_title_for_mmtests():
    table = "        plain     patched\nHmean  send-64  200.00 (  0.00%)  160.00 * -20.00%*\n"
    assert [row.test for row in main_rows(f"as it shows;\n\n{table}")] == ["send-64"]
