"""What a report opens with, in text, Markdown and HTML alike."""

import html
import re

import pytest
from msgspec.structs import replace

from patchcost.analysis import wording
from patchcost.model.cpu_time import CpuTime, KernelPart
from patchcost.report import runs, terminal, text
from support.comparisons import of_runs
from support.reports import records, rendered
from support.runs import native, outside, run, suite, with_state

FORMS = ("text", "md", "html")
RETBLEED = "vulnerability.retbleed"


def words(comparison, form):
    report = rendered(comparison, form)
    if form == "html":
        report = html.unescape(re.sub(r"<style>.*?</style>|<[^>]+>", " ", report, flags=re.DOTALL))
    return " ".join(report.replace("\\", "").replace("|", " ").split())


def service(label, name, rate, entry=1.0, **facts):
    """A server under a load tool, whose own system time follows the rate."""
    kinds = {"kind": "application", "drift": "application", "index": "", "parameters": {}}
    throughput = native(name, rate, metric="rate", unit="req/s", better="higher", **kinds)
    of_tool = native(name, 1e12 / rate, metric="system-time", detail=True, **kinds)
    shares = {"app": 50_000, KernelPart.ENTRY: 10_000 * entry, KernelPart.NETWORK: 40_000}
    server = CpuTime(
        test=name,
        program="app",
        role="server",
        source="timer",
        period_us=100,
        parts={
            part: tuple(round(us) + n % 3 * 100 for n in range(16)) for part, us in shares.items()
        },
        identities={"app": "1"},
        calls={"read": 60_000, "write": 40_000},
    )
    stored = run(label, throughput, of_tool, **{f"command.{name}": "load"} | facts)
    return replace(stored, cpu_times=(server, replace(server, role="load tool")))


def two_services(kernel="6.8.0"):
    patched = {RETBLEED: "Mitigation: IBRS", "kernel": kernel}
    return of_runs(
        *(service("old", name, 1000, **{RETBLEED: "Vulnerable"}) for name in ("db", "web")),
        service("new", "db", 500, entry=4, **patched),
        service("new", "web", 1000, **patched),
    )


@pytest.mark.parametrize("form", FORMS)
def test_the_page_opens_with_what_a_manager_needs(form):
    page = words(two_services(), form)
    in_order = (
        "new is slower than old for 1 of 2 services.",
        "db throughput fell 50%",
        "; web ",
        "Measured on alpha: old 202",
        "Now mitigated: Retbleed (CVE-2022-29900, CVE-2022-29901).",
        "What it cost",
        "web throughput",
        "Where the extra time went",
        "at least 30%",
        "not more waiting",
        "read 60%, write 40%",
        "retbleed=stuff",
        "system-time",
    )
    positions = [page.index(phrase) for phrase in in_order]
    assert positions == sorted(positions)


def test_the_terminal_leaves_out_the_load_tool_and_keeps_to_80_columns():
    shown = text.render(two_services())
    assert "system-time" not in shown
    assert max(map(terminal.width, rendered(two_services(), "text").splitlines())) <= 80


def test_a_setting_is_advised_only_where_it_exists_and_something_is_slower():
    assert "stuff" not in words(two_services(kernel="6.1.0"), "text")
    patched = {RETBLEED: "Mitigation: IBRS", "kernel": "6.8.0"}
    assert "stuff" not in words(of_runs(suite("a"), suite("b", **patched)), "text")


def test_an_imported_table_gets_no_date():
    imported = (run(label, outside("t", 1.0), origin="import") for label in "ab")
    assert "Measured" not in words(of_runs(*imported), "text")


@pytest.mark.parametrize("form", FORMS)
def test_a_stage_has_one_value_whatever_it_is_compared_with(form):
    baseline = with_state("a", slow_share=0.1)
    [value] = re.findall(r"syscall +(\d+ ns)", "\n".join(runs.measurements(baseline)))
    for slow_share in (0.7, 0.9):
        comparison = of_runs(baseline, with_state("b", slow_share=slow_share, cost=0.1))
        [row] = comparison.stages[0].rows
        assert row.before != row.values[0] == baseline.measurements[0].value
        assert float(records(comparison)[0]["before_measured"]) == row.values[0]
        page = words(comparison, form)
        assert f"syscall {value}" in page
        assert "* The values are as measured. The change is adjusted" in page


@pytest.mark.parametrize("form", FORMS)
def test_a_row_that_a_doubt_voids_has_a_reason_and_no_interval(form):
    failed = replace(run("b", outside("t", 0.1, 0.11, 0.12)), failed_tests=("t",))
    comparison = of_runs(run("a", outside("t", 9.0, 10.0, 11.0)), failed)
    page = words(comparison, form)
    assert re.search(r"-98.9% ([<.\d]+ )?inconclusive‡", page)
    assert "‡ There is no verdict, because t failed at least once." in page
    assert records(comparison)[0]["doubts"] == "failures"


def test_a_gain_in_one_test_does_not_clear_a_service_with_an_open_one():
    def stage(label, gain):
        kinds = {"kind": "application", "drift": "application", "index": "", "parameters": {}}
        tests = native("db-get", 100 / gain, **kinds), native("db-set", 100, noise=0.5, **kinds)
        web = native("web", 100 / gain, **kinds)
        return run(label, *tests, web, **{"command.db": "load", "command.web": "load"})

    headline = of_runs(stage("a", 1), stage("b", 3)).stages[0].headline
    assert headline.startswith(
        "b may or may not be slower than a: it is not clear for 1 of 2 services."
    )


def test_a_speed_never_has_an_absurd_interval():
    assert wording.speed_of(3.2, (-0.95, 400.0)) == "24% (very uncertain)"
