import os

import pytest

import patchcost
from patchcost import PatchcostError, Plan
from patchcost.mitigations.table import is_active
from support import runs
from support.switches import require_ssbd

COPY = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=2000"]


def test_estimate_has_a_row_for_each_active_mitigation(cli):
    found = cli.json("estimate", "--time", "1", "--", *COPY)
    active = {each.name for each in patchcost.status().vulnerabilities if is_active(each)}
    assert {row["name"] for row in found["mitigations"]} == active
    for row in found["mitigations"]:
        assert (row["cost"] is None) == (row["evidence"] == "reboot")
        assert row["cost"] is None or row["cost_interval"][0] <= row["cost"]
        if row["cost"] is None and not row["slows_only"]:
            assert found["sweep_command"].endswith(" ".join(COPY))
    assert found["usage"]["events"]["calls"] > 4000


def test_an_opt_in_mitigation_shows_now_and_if_enabled_apart():
    require_ssbd()
    rows = {row.name: row for row in patchcost.estimate(Plan(seconds=0.3)).mitigations}
    row = rows["spec_store_bypass"]
    assert (row.cost, row.evidence, row.if_enabled.evidence) == (0, "opt-in", "paired")


def test_pairs_that_would_take_too_long_are_left_to_ab(monkeypatch):
    require_ssbd()
    monkeypatch.setattr("patchcost.causes.opt_in._PATIENCE_SECONDS", 0)
    found = patchcost.estimate(Plan(command=["true"], seconds=0.001))
    [row] = [each for each in found.mitigations if each.name == "spec_store_bypass"]
    assert (row.cost, row.if_enabled) == (0, None)
    assert row.note.endswith("ab --variant plain --variant ssbd=on")


def test_predict_prices_a_command_with_stored_runs(cli, store):
    for label, call in (("a", 200), ("b", 1200)):
        store.prepare()
        store.save(runs.suite(label, syscall=call, pipe=300 + 2 * call, kernel="elsewhere"))
    found = cli.json("predict", "a", "b", "--time", "1", "--", *COPY)
    usage = found["usage"]
    expected = usage["events"]["calls"] * 1000 / usage["time_ns"]
    assert found["cost"] == pytest.approx(expected, rel=0.03)
    assert found["cost_interval"][0] < found["cost"] < found["cost_interval"][1]
    with pytest.raises(PatchcostError, match="two different stages"):
        patchcost.predict("a", "a", Plan(command=COPY))
    with pytest.raises(PatchcostError, match="needs a program"):
        patchcost.predict("a", "b")


@pytest.mark.parametrize(
    ("plan", "server", "said"),
    [
        (Plan(), {"pid": 2**22 + 1}, "no process"),
        (Plan(), {"pid": os.getpid()}, "own process"),
        (Plan(), {"unit": "no-such-unit"}, "no running unit"),
        (Plan(), {"pid": 1, "unit": "x"}, "one of them"),
        (Plan(suites=["system"]), {}, "use ab or sweep"),
        (Plan(seconds=0), {}, "--time"),
        (Plan(command=["false"], seconds=0.1), {}, "exit code 1"),
        (Plan(command=["no-such-program"], seconds=0.1), {}, "cannot be started"),
    ],
)
def test_bad_requests_are_refused(plan, server, said):
    with pytest.raises(PatchcostError, match=said):
        patchcost.estimate(plan, **server)


X86_V1 = "Mitigation: usercopy/swapgs barriers and __user pointer sanitization"
SAFE_RET = "Mitigation: Safe RET"
# For each machine: its statuses, and the flaws that have no published price.
LISTINGS = {
    "Skylake": (
        {
            "meltdown": "Mitigation: PTI",
            "mds": "Mitigation: Clear CPU buffers; SMT vulnerable",
            "retbleed": "Mitigation: IBRS",
            "spectre_v2": "Mitigation: IBRS; IBPB: conditional; STIBP: conditional; RSB filling",
            "gather_data_sampling": "Mitigation: Microcode",
        },
        {"gather_data_sampling"},
    ),
    "Zen 2": (
        {
            "retbleed": "Mitigation: untrained return thunk; SMT enabled with STIBP protection",
            "spec_rstack_overflow": SAFE_RET,
            "spectre_v2": "Mitigation: Retpolines; IBPB: conditional; STIBP: always-on",
        },
        {"retbleed"},
    ),
    "Zen 3": (
        {"spec_rstack_overflow": SAFE_RET, "tsa": "Mitigation: Clear CPU buffers"},
        {"tsa"},
    ),
    "Ice Lake": (  # It is the nearest to Alder Lake, whose statuses these are.
        {
            "spectre_v2": "Mitigation: Enhanced / Automatic IBRS; BHI: BHI_DIS_S",
            "reg_file_data_sampling": "Mitigation: Clear Register File",
        },
        {"reg_file_data_sampling"},
    ),
    "No prices": (  # These are the statuses of a Neoverse.
        {
            "spectre_v1": "Mitigation: __user pointer sanitization",
            "spectre_v2": "Mitigation: CSV2, BHB",
        },
        {"spectre_v1", "spectre_v2"},
    ),
}


@pytest.mark.parametrize("nearest", LISTINGS)
def test_another_machines_listing_gets_a_real_figure_or_none(cli, tmp_path, nearest):
    statuses, unknown = LISTINGS[nearest]
    folder = "/sys/devices/system/cpu/vulnerabilities"
    lines = (
        f"{folder}/{name}:{text}\n" for name, text in ({"spectre_v1": X86_V1} | statuses).items()
    )
    (tmp_path / "listing").write_text("".join(lines))
    busy = [*COPY[:-1], "count=100000"]
    result = cli.json("estimate", "--from", "listing", "--time", "0.5", "--", *busy)
    costs = {row["name"]: row["cost"] for row in result["mitigations"] if row["name"] in statuses}
    assert {name for name, cost in costs.items() if cost is None} == unknown
    assert all(cost > 0.001 for cost in costs.values() if cost is not None)
    assert result["lower_bound"] and nearest in result["warnings"][0]
