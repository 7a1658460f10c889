import click
import pytest
from msgspec.structs import replace

from patchcost.causes import attribution, mechanisms, pieces, published, sweep_costs
from patchcost.causes import report as causes
from patchcost.model import sweep
from patchcost.model.causes import Estimate, Events, Usage
from patchcost.model.status import Vulnerability
from support import runs

USAGE = Usage(
    time_ns=1e9,
    wall_ns=1e9,
    user_ns=5e8,
    system_ns=5e8,
    events=Events(calls=1e6),
    counted_by="kernel",
)
TIMES = {"buffer-clear": 200, "history-clear": 50, "retpoline": 11, "plain-call": 1}
CLEAR = "Mitigation: Clear CPU buffers; SMT vulnerable"
PTI = "Mitigation: PTI"


def costs(details, **more):
    nothing = dict.fromkeys(("samples", "switches", "swept", "swept_probes"), {})  # noqa: RUF024
    findings = pieces.Findings(USAGE, TIMES, **nothing | more)
    active = [Vulnerability(name, "mitigated", detail) for name, detail in details.items()]
    return {row.name: row for row in attribution.costs(active, findings)}


def test_one_buffer_clear_serves_several_flaws_and_is_paid_once():
    rows = costs({"mds": CLEAR, "mmio_stale_data": CLEAR})
    assert rows["mds"].cost == pytest.approx(0.2 / 0.8)
    assert (rows["mds"].evidence, rows["mds"].shared_with) == ("instructions", ("mmio_stale_data",))
    total, _ = pieces.together(piece for row in rows.values() for piece in row.pieces)
    assert total == rows["mds"].cost


@pytest.mark.parametrize(
    "details",
    [
        {"meltdown": PTI},
        {"mmio_stale_data": CLEAR},
        {"tsa": "Mitigation: Clear CPU buffers: VM"},
        {"spectre_v2": "Mitigation: Enhanced IBRS; BHI: Vulnerable, KVM: SW loop"},
        {"newer_than_us": "Mitigation: Clear CPU buffers"},
    ],
)
def test_what_cannot_be_seen_has_no_number(details):
    [row] = costs(details).values()
    assert (row.cost, row.cost_interval, row.evidence) == (None, None, "reboot")


def test_thunks_are_priced_by_the_kernels_time_unless_a_profile_shows_more():
    details = {"spectre_v2": "Mitigation: Retpolines"}
    added = mechanisms.INDIRECT_BRANCHES.central * 10 / 1000
    modelled = 0.5 * added / (1 + added)
    for hits, evidence, share in ((1, "instructions", modelled), (200, "profile", 0.2)):
        samples = {"__x86_indirect_thunk_rax": hits, "": 1000 - hits}
        row = costs(details, samples=samples, nearest=published.SKYLAKE)["spectre_v2"]
        assert (row.evidence, row.cost) == (evidence, pytest.approx(share / (1 - share)))
        assert row.cost_interval[0] < row.cost < row.cost_interval[1] and not row.lower_bound


def test_a_stored_sweep_of_this_machine_prices_what_nothing_else_can():
    here = {"host": "alpha", "kernel": "6.1.0-17", "vulnerability.meltdown": PTI}
    common = {"origin": sweep.ORIGIN, sweep.LABEL_FACT: "s"}
    off = {sweep.VARIANT_FACT: "meltdown-off", sweep.OFF_FACT: "meltdown"}
    parts = attribution.parts([Vulnerability("meltdown", "mitigated", PTI)], "x86_64")
    stored = [
        runs.suite("on", 400, 900, **common, **here, **{sweep.VARIANT_FACT: sweep.SHIPPED}),
        runs.suite("off", 200, 500, **common, **off),
    ]
    row = costs({"meltdown": PTI}, swept=sweep_costs.measured(stored, here, parts))["meltdown"]
    assert (row.evidence, row.cost) == ("sweep", pytest.approx(3.6 ** (1 / 3) - 1, rel=0.03))

    with_command = here | {"command": "make"}
    assert not sweep_costs.measured(stored, with_command, parts)
    row = costs(
        {"meltdown": PTI}, swept_probes=sweep_costs.predicted(stored, with_command, parts, USAGE)
    )["meltdown"]
    assert (row.evidence, row.cost) == ("sweep", pytest.approx(0.2 / 0.8, rel=0.03))
    assert not sweep_costs.predicted(stored, with_command | {"kernel": "another"}, parts, USAGE)


def test_the_report_names_each_rows_evidence_within_80_columns():
    rows = costs({"mds": CLEAR, "reg_file_data_sampling": CLEAR, "meltdown": PTI, "l1tf": "x"})
    estimate = Estimate(
        subject="the command",
        cost=0.25,
        cost_interval=(0.1, 0.7),
        lower_bound=True,
        mitigations=tuple(rows.values()),
        usage=USAGE,
        sweep_command="patchcost sweep -- \x1b[2J",
    )
    text = causes.estimate(estimate)
    assert max(map(len, click.unstyle(text).splitlines())) <= 80 and "\x1b[2J" not in text
    for words in ("instructions: buffer", "only a reboot can tell", "paid once", "only hosts"):
        assert words in text
    assert "no active" in causes.estimate(replace(estimate, mitigations=(), sweep_command=""))


def test_page_table_isolation_has_a_published_price_that_depends_on_pcid():
    with_pcid, without = (
        costs({"meltdown": PTI}, cpu_flags=flags, nearest=published.SKYLAKE)["meltdown"]
        for flags in (["pcid"], ["fpu"])
    )
    assert (with_pcid.evidence, with_pcid.cost) == ("published", pytest.approx(0.147 / 0.853))
    assert without.cost == pytest.approx(0.3822 / 0.6178) and "Garloff" in without.note


def test_ibrs_is_priced_once_for_both_of_its_flaws():
    details = {"spectre_v2": "Mitigation: IBRS; IBPB: conditional", "retbleed": "Mitigation: IBRS"}
    rows = costs(details, nearest=published.SKYLAKE)
    assert rows["retbleed"].cost == pytest.approx(0.115 / 0.885)
    assert rows["retbleed"].shared_with == ("spectre_v2",)


def test_ibpb_is_priced_at_each_entry_but_not_where_only_guests_pay():
    details = {"retbleed": "Mitigation: IBPB", "spec_rstack_overflow": "Mitigation: IBPB on VMEXIT"}
    rows = costs(details, nearest=published.ZEN_2)
    assert rows["retbleed"].cost == pytest.approx(0.463 / 0.537)
    assert rows["spec_rstack_overflow"].cost is None


def test_a_lower_bound_near_zero_is_no_figure():
    idle = pieces.Findings(replace(USAGE, system_ns=1e4), TIMES, nearest=published.ICE_LAKE)
    flaw = Vulnerability("spectre_v2", "mitigated", "Mitigation: Retpolines; BHI: BHI_DIS_S")
    assert attribution.costs([flaw], idle)[0].cost is None


def test_a_small_total_is_unknown_while_a_mitigation_has_no_figure():
    few_calls = pieces.Findings(replace(USAGE, events=Events(calls=1e4)), TIMES)
    active = [Vulnerability("mds", "mitigated", CLEAR)]
    assert attribution.total(attribution.costs(active, few_calls), active).cost > 0
    active.append(Vulnerability("meltdown", "mitigated", PTI))
    assert attribution.total(attribution.costs(active, few_calls), active) == (None, None, True)


def test_a_row_has_the_switches_that_would_save_its_cost():
    rows = costs({"mds": CLEAR, "tsx_async_abort": CLEAR, "mmio_stale_data": CLEAR})
    assert {row.switch for row in rows.values()} == {
        "mds=off tsx_async_abort=off mmio_stale_data=off"
    }
    assert rows["mds"].also_off == ("tsx_async_abort", "mmio_stale_data")
    rows = costs(
        {
            "spectre_v1": "Mitigation: usercopy/swapgs barriers and __user pointer sanitization",
            "spectre_v2": "Mitigation: Enhanced IBRS",
            "retbleed": "Mitigation: Enhanced IBRS",
            "indirect_target_selection": "Mitigation: Aligned branch/return thunks",
        }
    )
    assert "nospectre_v2" in rows["retbleed"].switch and not rows["spectre_v1"].switch
    assert rows["indirect_target_selection"].switch == "indirect_target_selection=off"


def test_what_an_ordinary_program_never_pays_leaves_the_total_whole():
    details = {
        "spectre_v2": "Mitigation: Enhanced IBRS; BHI: SW loop, KVM: SW loop",
        "tsx_async_abort": "Mitigation: TSX disabled",
        "mmio_stale_data": CLEAR,
    }
    rows = costs(details, nearest=published.ICE_LAKE)
    assert not rows["tsx_async_abort"].switch and "TSX" in rows["tsx_async_abort"].slows_only
    assert rows["mmio_stale_data"].slows_only == "hosts of virtual machines"
    total = attribution.total(list(rows.values()), [])
    assert total.cost > 0 and not total.lower_bound


def test_another_machines_prices_come_on_top_of_this_machines_time():
    busy = replace(USAGE, events=Events(calls=4e6))
    findings = attribution.at_published_prices(busy, published.SKYLAKE, is_paid=False)
    details = {"mds": CLEAR, "meltdown": PTI, "retbleed": "Mitigation: IBRS"}
    active = [Vulnerability(name, "mitigated", detail) for name, detail in details.items()]
    rows = attribution.costs(active, findings)
    assert [row.cost for row in rows] == pytest.approx([4 * 0.199, 4 * 0.147, 0.5 * 0.23 / 0.77])
    total = attribution.total(rows, active, is_paid=False)
    assert total.cost == pytest.approx(sum(row.cost for row in rows))
