"""The output of unknown programs is read by its words, and no stage is invented."""

import re
import shlex

import pytest

import patchcost
from patchcost.errors import PatchcostError
from patchcost.model.doubts import DoubtEffect, DoubtKind, effect
from support.files import FIXTURES, read


@pytest.fixture
def compare(tmp_path):
    def compare(*texts, baseline=None, **hints):
        paths = [tmp_path / f"{number}.txt" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        return patchcost.compare(*paths, baseline=baseline, hints=patchcost.Hints(**hints))

    return compare


def costs(comparison):
    return [row.cost for stage in comparison.stages for row in stage.rows if not row.detail]


OUTPUTS = [
    ("took {time} s", [0.2]),
    ("mytool 2.1.0\n{time} sec", [0.2]),
    ("Running 10s test\n{rate}00 calls in 10.0s, {rate}0 calls/s", [0.2]),
    ("{rate}0 loops, best of 5: {time} usec per loop", [0.2]),
    ("scan x {rate}.5e0 ops/sec ±0.6% (87 runs sampled)", [0.199]),
    ("elapsed_ms={time}", [0.2]),
    ("Score: {rate}\nthreads: 4", [0.2]),
    ("lookup: min {time} ms max 50 ms", [0.2, 0]),
    ("run 1: {time} s\nrun 2: {time} s", [0.2]),
    ("Tree (v1.2.3):\n- Average: {time} seconds\nList (v1.2.3):\n- Average: 50 seconds", [0.2, 0]),
    (
        "Benchmark  Mode  Cnt   Score   Error  Units\nget        avgt   10  {time} ± 0.2  ns/op",
        [0.2],
    ),
]


def pair(output):
    return output.format(time="10.0", rate=120), output.format(time="12.0", rate=100)


@pytest.mark.parametrize(("output", "expected"), OUTPUTS)
def test_two_files_of_one_program_give_the_cost(compare, output, expected):
    assert costs(compare(*pair(output))) == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize(("output", "expected"), OUTPUTS)
@pytest.mark.parametrize("captions", [("Before:", "After:"), ("# On the host", "# In a jail")])
def test_any_captions_name_the_stages(compare, output, expected, captions):
    text = "\n\n".join(map("\n".join, zip(captions, pair(output), strict=True)))
    assert costs(compare(text)) == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize(
    "text",
    [
        "getpid (pti on): 60 ns\ngetpid (pti off): 50 ns",
        "glibc: elapsed 10 s\nmusl: elapsed 12 s",
        "Total time 10s -> 12",
        "My branch:\nlink 12 s\n\nmaster:\nlink 10 s",
        "kernel 4.14\nlink 10 s\n\nkernel 4.15\nlink 12 s",
        "It got 2 ms slower.\n\nBefore:\nlink 10 s\nAfter:\nlink 12 s",
        "Main:\nget x 1,200,000 ops/sec\n\nFork:\nget x 1,000,000 ops/sec",
        "test,overhead\nbuild,20%",
        "direction,variant,mean (Mbps)\nupload,vanilla,120\nupload,patched,100",
    ],
)
def test_the_baseline_and_the_cost_are_found(compare, text):
    assert costs(compare(text)) == [pytest.approx(0.2)]


def test_a_caption_that_comes_again_gives_no_repeats(compare):
    text = "Tree\nBefore:\nget 10 s\nAfter:\nget 12 s\nList\nBefore:\nget 20 s\nAfter:\nget 22 s"
    assert costs(compare(text)) == pytest.approx([0.2, 0.1])


def test_changes_are_never_divided_by_each_other(compare):
    table = "| test | pti | retpoline |\n|-|-|-|\n| get | 0.8x | 0.5x |"
    assert costs(compare(table, better={"": "higher"})) == pytest.approx([0.25, 1])


def test_names_alone_are_stages_only_with_the_flag(compare):
    with pytest.raises(PatchcostError, match="add --baseline host"):
        compare("host 10 s\njail 12 s")
    assert costs(compare("host 10 s\njail 12 s", baseline="host")) == [pytest.approx(0.2)]


def test_an_absurd_guess_is_refused_with_a_flag_that_works(compare):
    table = "test,loops,A,B\nx,130000,10,12\ny,250000,20,24"
    with pytest.raises(PatchcostError, match="times apart") as refusal:
        compare(table, better={"": "lower"})
    [flag] = shlex.split(re.search(r"--column (\S+)\.", str(refusal.value))[1])
    columns = dict([flag.split("=")])
    assert costs(compare(table, better={"": "lower"}, columns=columns)) == pytest.approx([0.2, 0.2])


def test_a_flag_that_would_not_help_is_not_asked_for(compare):
    with pytest.raises(PatchcostError, match="one stage") as refusal:
        compare("test,value\nget,10\nput,12")
    assert "--better" not in str(refusal.value)


def test_a_table_with_a_typing_error_is_not_read_as_prose():
    with pytest.raises(PatchcostError, match="'1O s'"):
        read("test   before   after\nget    10 s     12 s\nput    1O s     12 s")


def test_ministat_is_read_with_its_legend_and_its_summary(compare):
    text = (
        "x old\n+ new\n    N     Min     Max  Median     Avg  Stddev\n"
        "x   3     9.9    10.1    10.0    10.0     0.1\n"
        "+   3    11.9    12.1    12.0    12.0     0.1\n"
        "Difference at 95.0% confidence\n\t2 +/- 0.3\n\t20% +/- 3.1%\n"
        "\t(Student's t, pooled s = 0.1)"
    )
    assert costs(compare(text, better={"": "lower"})) == [pytest.approx(0.2)]


def test_metric_takes_a_figure_from_files(cli):
    for name, count in (("old", 120), ("new", 100)):
        (cli.folder / f"{name}.log").write_text(f"we did {count} things in 10 s\n")
    flags = ("--metric", r"done=did (\d+)", "--better", "higher")
    [row] = cli.json("compare", "old.log", "new.log", *flags)["stages"][0]["rows"]
    assert (row["test"], row["cost"]) == ("done", pytest.approx(0.2))
    assert "Nothing in it matches" in cli.error("show", "old.log", "--metric", r"made (\d+)")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("ops: 51234\nelapsed: 10.00 s", DoubtKind.UNREAD_LINES),
        ("get 10 s\nFAILED: put", DoubtKind.SKIPPED),
        ("BenchmarkGet-4  500  241.0 ns/op\nBenchmarkPut-4  ?  250 ns/op", DoubtKind.UNREAD_LINES),
        ("Simple syscall: 0.05 microseconds\nSimple read: ? microseconds", DoubtKind.UNREAD_LINES),
        ("real 1.5\nuser 1.0\nsys 0.1\nreal 2,5,0", DoubtKind.UNREAD_LINES),
    ],
)
def test_what_was_not_read_stops_a_pass(text, kind):
    assert [doubt.kind for doubt in read(text)[0].doubts] == [kind]


def test_a_clean_file_gets_no_doubt_that_stops_a_pass():
    doubted = {
        f"{path.parent.name}/{path.name}"
        for path in FIXTURES.glob("*/*")
        for result in read(path.read_bytes())
        if any(effect(doubt.kind) is not DoubtEffect.NONE for doubt in result.doubts)
    }
    assert doubted == {"apachebench/dropped.txt", "phoronix/composite.xml"}  # These hold failures.
