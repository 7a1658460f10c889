"""Tables as people keep them, where a careless reading gives a wrong answer and no error."""

import pytest

from patchcost.errors import PatchcostError
from patchcost.model.run import Moments
from support.files import read

TWO_TESTS = [("before", [(10,), (100,)]), ("after", [(12,), (120,)])]
TWO_REPEATS = [("before", [(10, 11)]), ("after", [(12, 13)])]


def figures(text):
    return [
        (result.stage, [each.moments or each.samples for each in result.measurements])
        for result in read(text)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "label,stage,time (s)\na,before,10\na,after,12\nb,before,100\nb,after,120",
        "phase,patch,time (s)\na,before,10\na,after,12\nb,before,100\nb,after,120",
        ",boot (s),build (s)\nbefore,10,100\nafter,12,120\nratio,1.2,1.2",
        "stage,boot (s),build (s)\nbefore,10,100\nafter,12,120\nchange,20%,20%",
        "page,before (ms),after (ms)\nhome,10,12\ncart,100,120",
        "test,source,before (s),after (s)\ncopy,ssd,10,12\ncopy,hdd,100,120",
        "test,pass,before (s),after (s)\ncopy,warm,10,12\ncopy,cold,100,120",
        "test,unit,before p50,before p99,after p50,after p99\nx,ms,10,100,12,120",
        "test,unit,before,error,after,error\na,s,10,1,12,2\nb,s,100,1,120,3",
        "test,unit,before,±,after,±\na,s,10,1,12,2\nb,s,100,1,120,3",
        "test,unit,before,after,increase\na,s,10,12,19\nb,s,100,120,21",
        "test,load,before (ms),after (ms)\nx,0.5,10,12\nx,0.9,100,120",
        "stage,real,user\nbefore,0m10s,1m40s\nafter,0m12s,2m0s",
        "Boot times (s)\ntest,before,after\na,10,12\nb,100,120",
        "time (s),before,after\na,10,12\nb,100,120",
    ],
)
def test_two_results_stay_two_in_two_stages(text):
    assert figures(text) == TWO_TESTS


@pytest.mark.parametrize(
    "rest", ["Average:,10.5,12.5\nStd. Dev.,0.7,0.7", "warmup,30,31", "best,10,12\nMittel,10,12"]
)
def test_only_numbered_rows_are_repeats(rest):
    assert figures(f"run,before (s),after (s)\n1,10,12\n2,11,13\n{rest}") == TWO_REPEATS


def test_merged_cells_hold_for_the_rows_below():
    text = "disk,test,before (s),after (s)\nssd,a,1,2\n,b,3,4\nhdd,a,5,6\n,b,7,8"
    assert [(m.test, m.parameters["disk"]) for m in read(text)[0].measurements] == [
        (test, disk) for disk in ("ssd", "hdd") for test in "ab"
    ]


@pytest.mark.parametrize(
    ("text", "stages"),
    [
        ("test,unit,patched,not patched\nx,s,2,1", ["not patched", "patched"]),
        ("test,unit,stock,with nopti\nx,s,2,1", ["with nopti", "stock"]),
        ("VMs,stock (s),KPTI (s)\n1,10,12\n2,11,14", ["stock", "KPTI"]),
        ("Setup,boot (s),build (s)\nstock,10,100\nKPTI,11,120", ["stock", "KPTI"]),
    ],
)
def test_the_stages_are_the_right_ones(text, stages):
    assert [result.stage for result in read(text)] == stages


@pytest.mark.parametrize("header", ["before sd %,after,after sd %", "%stddev,after,%stddev"])
def test_a_deviation_may_be_in_percent(header):
    found = figures(f"test,unit,before,{header},n\nx,s,200,1,400,2,5")
    assert found == [("before", [Moments(200, 2, 5)]), ("after", [Moments(400, 8, 5)])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Boot, lower is better\ntest,before,after\nx,10,12\n\nGames\ny,100,90", "better for y"),
        ("test,before,after\nBoot (s)\nx,10,12\nGames\ny,100,90", "better for y"),
        ("Our result(s)\nGame(s),before,after\nx,10,12", "better for x"),
        ("test,unit,before,after\npage faults,/s,10,20", "better for page faults"),
        ("test,unit,before,mid,after\nx,s,failed,11,12\ny,s,failed,1,2", "stage before failed"),
    ],
)
def test_what_is_not_said_is_not_assumed(text, message):
    with pytest.raises(PatchcostError, match=message):
        read(text)


def test_a_title_above_all_headings_holds_for_each():
    text = "Lower is better\ntest,before,after\nSSD\nx,10,12\nHDD\nx,100,90"
    assert [each.better for each in read(text)[0].measurements] == ["lower", "lower"]


def test_repeats_that_cannot_be_repeats_get_a_warning():
    [first, _] = read("test,unit,iterations,before,after\nx,s,10,1,1.1\nx,s,1000,100,111")
    assert "taken for repeats, but run from 1 to 100" in first.warnings[0]


def warnings(text):
    return " ".join(warning for result in read(text) for warning in result.warnings)


@pytest.mark.parametrize(
    ("text", "seconds", "doubted"),
    [
        ("test,before (h:mm),after (h:mm)\nx,1:30,1:45", 5400, False),
        ("test,unit,before,after\nx,hours,1:30,1:45", 5400, False),
        ("Build (hh:mm)\ntest,before,after\nx,01:30,01:45", 5400, False),
        ("test,before,after\nx,1:30 h,1:45 h", 5400, False),
        ("test,before,after\nx,1h30m,1h 45min", 5400, False),
        ("test,unit,before,after\nx,h,1:30:00,1:45:00", 5400, False),
        ("test,before (m:ss),after (m:ss)\nx,1:30,1:45", 90, False),
        ("test,unit,before,after\nx,min,1:30,1:45", 90, False),
        ("test,before,after\nx,1:30.0,1:45.0", 90, False),
        ("test,before,after\nx,1:30,1:45", 90, True),
    ],
)
def test_the_unit_says_whether_a_clock_has_hours(text, seconds, doubted):
    assert figures(text) == [("before", [(seconds,)]), ("after", [(seconds * 7 / 6,)])]
    assert ("taken for minutes and seconds" in warnings(text)) == doubted


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("test,unit,before,after,notes\nx,s,980,1,200", "1,200"),
        ("test,unit,before,after,notes\nx,s,1,200,1300\ny,s,10,12,noisy", "1,200"),
        ("test,unit,before,after,notes\nx,s,980,1,200,\ny,s,10,12,", "1,200"),
        ("test,unit,before,after,ratio\nx,s,980,1,200", "1,200"),
        ("test,unit,before,after,extra\nx,s,980,1,200.5\ny,s,10,12,", "1,200.5"),
        ("test,unit,before,after,,\nx,s,1,200,1,300", "1,200"),
        ("test,unit,before,after,notes\nx,s,12,13,5", "13,5"),
        ("stage,test,time (s),notes\nbefore,x,980,\nafter,x,1,200", "1,200"),
        ("stage,test,value,unit,who\nbefore,x,980,s,me\nafter,x,1,200,s", "1,200"),
    ],
)
def test_a_spare_column_does_not_hide_a_split_number(text, number):
    with pytest.raises(PatchcostError, match=f"line [23]: {number} looks like one number"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "test,unit,before,after,notes\nx,s,100,120, 3",
        "test;unit;before;after;notes\nx;s;100;120;3",
        "test,unit,before,after,page\nx,s,100,120,300",
        "test,unit,before,after,\nx,s,100,120,20",
        "test,unit,before,after\nx,s,100,120,",
    ],
)
def test_two_numbers_side_by_side_stay_two(text):
    assert figures(text) == [("before", [(100,)]), ("after", [(120,)])]


@pytest.mark.parametrize("cell", ["1.23", "0.81", "-23.4", "1.2345", "2.3"])
def test_a_ratio_is_no_stage_even_in_one_row(cell):
    text = f"test,unit,before,after,quot\nx,s,10.0,12.3,{cell}"
    assert [stage for stage, _ in figures(text)] == ["before", "after"]
    assert "not read as a stage" in warnings(text)


def test_a_stage_that_may_be_a_ratio_is_kept_with_a_warning():
    text = "test,unit,before,after,quot\nx,s,0.9,1.1,1.22"
    assert len(figures(text)) == 3 and "may be a ratio" in warnings(text)
    assert len(figures(text.replace("1.22", "1.5"))) == 3


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("off", "on"),
        ("KPTI off", "KPTI on"),
        ("pti=off", "pti=on"),
        ("IBRS disabled", "IBRS enabled"),
        ("no retpoline", "retpoline"),
        ("SMT on", "SMT off"),
        ("HT enabled", "HT disabled"),
    ],
)
def test_the_unprotected_stage_comes_first(first, second):
    for text in (f"test,unit,{first},{second}\nx,s,1,2", f"test,unit,{second},{first}\nx,s,2,1"):
        assert figures(text) == [(first, [(1,)]), (second, [(2,)])]


@pytest.mark.parametrize(
    ("header", "first", "second"), [("smt", "on", "off"), ("patched", "no", "yes")]
)
def test_a_column_of_stages_says_what_is_off(header, first, second):
    text = f"test,{header},time (s)\nx,{second},2\nx,{first},1"
    assert figures(text) == [(first, [(1,)]), (second, [(2,)])]


@pytest.mark.parametrize(
    "layout",
    [
        "test,unit,before,after\nx,IOPS,{0},{0}",
        "test,stock,kpti\nx,{0},{0}",
        "test,unit,before,after\nx,s,1,2\n\ny,s,{0},{0}",
        "test,unit,a,b,c\nx,s,1,2,{0}",
        "time (s)\n{0}\n{0}",
    ],
)
@pytest.mark.parametrize(
    ("cell", "advice"),
    [("120k", "120000"), ("1.2M", "in digits"), ("100 (1.2)", "100 ± 1.2"), ("~95", "the mark")],
)
def test_what_is_nearly_a_number_is_named_with_its_fix(layout, cell, advice):
    with pytest.raises(PatchcostError, match=rf"line \d: .* is no number.*{advice}"):
        read(layout.format(cell))


def test_a_size_still_names_a_row():
    assert figures("records,before (s),after (s)\n10k,10,12\n100k,100,120") == TWO_TESTS


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [("status", "ok", "FAILED"), ("State", "COMPLETED", "NODE_FAIL"), ("exit code", "0", "137")],
)
def test_a_row_that_failed_is_left_out(header, good, bad):
    rows = [f"10,12,{good}", f"1,1,{bad}", f"11,13,{good}"]
    text = "\n".join([f"test,before (s),after (s),{header}", *(f"x,{row}" for row in rows)])
    assert figures(text) == TWO_REPEATS and "failed result was left out in line 3" in warnings(text)


@pytest.mark.parametrize(
    "separator", [",", ";", "\t", "|"], ids=["comma", "semicolon", "tab", "bar"]
)
def test_quoted_cells_lose_their_quotes_with_every_separator(separator):
    rows = [
        ["test", "before (s)", "after (s)"],
        ["ls | wc", "10", "12"],
        ['3.5"" disk', "100", "120"],
    ]
    text = "\n".join(separator.join(f'"{cell}"' for cell in row) for row in rows)
    assert figures(text) == TWO_TESTS
    assert [result.test for result in read(text)[0].measurements] == ["ls | wc", '3.5" disk']


def test_quotes_inside_a_markdown_cell_stay():
    text = '| test | before (s) | after (s) |\n|---|---|---|\n| "fast" mode | 10 | 12 |'
    assert read(text)[0].measurements[0].test == '"fast" mode'
