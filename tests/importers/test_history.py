from datetime import UTC, datetime

import pytest

from patchcost.errors import PatchcostError
from patchcost.importers import history
from patchcost.importers.document import Document
from patchcost.importers.hints import Hints
from patchcost.importers.text.dates import DateError, Dates

HEADER = "time,test,value,unit,better\n"


def read(text, order=None, **hints):
    results, doubts, _ = history.read(Document("h.csv", text.encode(), Hints(**hints)), order)
    return results, [doubt.text for doubt in doubts]


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14T15:30:00Z",
        "2026-03-14 16:30+01:00",
        "20260314T153000",
        "202603141530",
        "20260314153000",
        "2026/3/14 15:30",
        "14.03.2026 15:30",
        "14/03/2026 15:30",
        "3/14/26 3:30 PM",
        "14-Mar-2026 15:30",
        "March 14th, 2026 15:30 UTC",
        "Sat Mar 14 16:30:00 CET 2026",
        "Sat, 14 Mar 2026 10:30:00 -0500",
        "2026-03-14 16:30 UTC+1",
        "2026年3月14日 15:30",
        "1773502200",
        "1773502200000",
        "46095.6458333",
    ],
)
def test_every_spelling_gives_the_same_moment(text):
    assert Dates([text]).parse(text) == datetime(2026, 3, 14, 15, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "7",
        "260314",
        "260314 15:30",
        "03 04 2026",
        "March 2026",
        "14 March",
        "15:30",
        "2026-13-01",
        "31/02/2026",
        "2026-03-14 9:00 IST",
        "9" * 400,
    ],
)
def test_what_is_no_whole_date_is_refused(text):
    with pytest.raises(DateError):
        Dates([text]).parse(text)


def test_a_day_with_its_hour_is_no_count_of_seconds():
    assert Dates([]).parse("2026031415") == datetime(2026, 3, 14, 15, tzinfo=UTC)


def test_an_ambiguous_date_names_its_line_and_the_flag():
    text = f"{HEADER}03/04/2026,a,1,s,lower\n"
    with pytest.raises(PatchcostError, match=r"line 2: .* 2026-04-03 with --date-order dmy"):
        read(text)
    assert [read(text, order)[0][0].time.month for order in ("dmy", "mdy")] == [4, 3]


def test_other_dates_settle_the_order_unless_they_disagree():
    assert Dates(["03/04/2026", "04/13/2026"]).parse("03/04/2026").month == 3
    with pytest.raises(DateError, match="ambiguous"):
        Dates(["03/04/2026", "04/13/2026", "13/04/2026"]).parse("03/04/2026")


def test_a_short_year_is_told_from_the_day_only_by_many_dates():
    column = [f"{day:02}/03/26" for day in range(1, 29)]
    assert Dates(column).parse("14/03/26").year == 2026
    with pytest.raises(DateError, match="ambiguous"):
        Dates(["14/03/26"]).parse("14/03/26")


def test_a_spreadsheet_of_another_locale_is_read():
    [result], _ = read(
        "Nightly results;;;;;;\n\nDate;Time;Test;Value;Unit;Nodes;Meltdown\n"
        "14.03.2026;15:30;namd;1.306,5;s;2;Vulnerable\n"
    )
    [each] = result.measurements
    assert (each.value, each.better, each.parameters) == (1306.5, "lower", {"nodes": 2})
    assert (result.time.hour, result.environment) == (15, {"vulnerability.meltdown": "Vulnerable"})


def test_copies_of_a_row_count_once_and_failed_rows_are_named():
    rows = "".join(f"2026-03-14,a,{value},s,lower\n" for value in (5, 5, "", "NaN", 0, "failed"))
    [result, *failed], warnings = read(HEADER + rows + HEADER)
    assert len(result.measurements) == 1
    assert {(row.measurements, row.failed_tests) for row in failed} == {((), ("a",))}
    assert warnings == [
        "Left out rows with no value above zero: line 4, 5 and 6.",
        "Left out rows that failed: line 7.",
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("yesterday,a,1,s,lower", "line 3: 'yesterday' is no date"),
        ("2026-03-15,a,fast,s,lower", "line 3: 'fast' is no number"),
        ("2026-03-15,a,1,5,s,lower", "line 3: This row does not fit"),
        ("2026-03-15,a,1", "line 3: This row does not fit"),
        ('2026-03-15,a,"1,234",s,lower', "--decimal"),
        ("2026-03-15,a,1,s,higher", "line 3: For a, higher is better here"),
        ("2026-03-15,b,1,widgets,", "--better"),
    ],
)
def test_a_bad_row_is_an_error_that_says_where(row, message):
    with pytest.raises(PatchcostError, match=message):
        read(f"{HEADER}2026-03-14,a,1,s,lower\n{row}\n")


def test_another_table_is_told_which_columns_it_needs():
    with pytest.raises(PatchcostError, match="time,test,value,unit,better"):
        read("test,before,after\na,1,2\n")


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        ("status", "ok", "failed"),
        ("Job State", "COMPLETED", "CANCELLED by 1000"),
        ("ExitCode", "0:0", "0:15"),
        ("success", "true", "false"),
        ("failed", "0", "1"),
    ],
)
def test_a_row_that_failed_is_left_out(header, good, bad):
    rows = f"2026-01-01,x,10.5,s,{good}\n2026-01-02,x,0.5,s,{bad}"
    [result, failed], warnings = read(f"time,test,value,unit,{header}\n{rows}")
    assert (failed.time.day, failed.measurements, failed.failed_tests) == (2, (), ("x",))
    assert (result.measurements[0].value, result.environment) == (10.5, {})
    assert warnings == ["Left out rows that failed: line 3."]


def test_a_status_in_numbers_is_not_guessed():
    results, [warning] = read("time,test,value,unit,status\n2026-01-01,x,9,s,1\n2026-01-02,x,9,s,0")
    assert len(results) == 2 and "not clear that they failed" in warning


def test_values_are_read_as_in_any_table():
    [result], _ = read("time,test,value,unit\n2026-01-01,x,1:30,h")
    assert result.measurements[0].value == 5400
    with pytest.raises(PatchcostError, match="line 3: 1,200 looks like one number"):
        read("time,test,unit,value,kernel\n2026-01-01,x,s,980,old\n2026-01-02,x,s,1,200")


def test_a_point_that_may_separate_thousands_makes_no_false_shift():
    text = f"{HEADER}2026-03-14,a,980,ms,lower\n2026-03-15,a,1.020,ms,lower\n"
    with pytest.raises(PatchcostError, match=r"line 3: 1\.020 .* --decimal"):
        read(text)
    results, _ = read(text, decimal="comma")
    assert [each.measurements[0].samples for each in results] == [(980,), (1020,)]


def subjects(text, **hints):
    return {
        (each.test, each.metric, *each.parameters.items(), each.unit, each.better)
        for result in read(text, **hints)[0]
        for each in result.measurements
    }


def test_columns_have_the_roles_that_they_have_in_a_comparison():
    text = "date,game,resolution,fps,load time (s)\n2026-01-01,Doom,4K,90,3\n2026-01-01,Myst,4K,60,"
    assert subjects(text) == {
        ("Doom", "fps", ("resolution", "4K"), "fps", "higher"),
        ("Doom", "load time", ("resolution", "4K"), "s", "lower"),
        ("Myst", "fps", ("resolution", "4K"), "fps", "higher"),
    }


@pytest.mark.parametrize(
    "text",
    [
        "value,starttime,VM_id\n5,2026-03-14 15:30:00.000,0",
        "release,value,Zeitpunkt\n6.1.10,5,14.03.2026 15:30",
        "value,created_at\n5,1773502200",
        "Host,alpha,\nwann,value,build\nMar 14 2026 15:30,5,77",
        "time,value,date\n45000,5,2026-03-14 15:30",
    ],
)
def test_a_column_of_dates_is_known_by_its_cells(text):
    [result], _ = read(text, better={"": "higher"})
    assert result.time == datetime(2026, 3, 14, 15, 30, tzinfo=UTC)
    assert {each.test: each.value for each in result.measurements}["value"] == 5


def test_column_names_any_role():
    text = "built,t,what,where,speed,junk\n2020-01-01,1773502200,x,n1,5,9"
    roles = {"t": "time", "what": "test", "4": "host", "junk": "ignore"}
    [result], _ = read(text, columns=roles, better={"": "higher"})
    assert (result.time.year, result.environment) == (2026, {"built": "2020-01-01", "host": "n1"})
    assert [(each.test, each.metric) for each in result.measurements] == [("x", "speed")]
    with pytest.raises(PatchcostError, match="Did you mean built"):
        read(text, columns={"bilt": "time"})


def test_a_machine_that_is_new_in_every_row_is_no_host():
    rows = "".join(f"2026-01-{number:02},5,{number}\n" for number in range(1, 21))
    results, _ = read(f"date,build (s),VM_id\n{rows}")
    assert results[0].environment == {"vm_id": "1"}


def test_a_title_of_each_run_does_not_split_a_test():
    rows = (f"2026-01-{day:02},{test},fix {day},5,s" for day in range(1, 9) for test in "abc")
    assert len(subjects("\n".join(["date,test,title,value,unit", *rows]))) == 3


def test_a_row_of_totals_is_no_result_and_case_makes_no_other_test():
    text = "test,date,value,unit\ntotal,2026-01-01,5,s\nTotal,2026-01-02,5,s\nAverage,,5,s"
    assert [result.measurements[0].test for result in read(text)[0]] == ["total", "total"]
