import pytest
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

import patchcost
from support import runs
from support.histories import day, rows, table

NAME = "<script>$x^$ \\ 日本語 " + "long" * 20


@pytest.fixture
def result(tmp_path):
    spiked = rows("pipe", ratio=1)
    spiked[9] = rows("pipe", at=0)[9]
    return patchcost.watch(table(tmp_path, rows(NAME), spiked, rows("once", days=1)))


def test_prometheus_reads_the_metrics_back(result):
    families = text_string_to_metric_families(patchcost.render_watch(result, "prometheus") + "\n")
    values = {
        (s.name, s.labels.get("test")): s.value for family in families for s in family.samples
    }
    assert values["patchcost_shift_cost_ratio", NAME] == result.shifts[0].cost
    assert values["patchcost_shift_timestamp_seconds", NAME] == day(30).timestamp()
    assert (values["patchcost_shifts", NAME], values["patchcost_shifts", "pipe"]) == (1, 0)


def samples_of(store):
    text = patchcost.render_watch(patchcost.watch(store=store), "prometheus") + "\n"
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def test_each_host_is_described_as_its_latest_run_found_it(store):
    for number in range(12):  # A kernel that is new in every run is still the host's kernel.
        known = {"kernel": f"6.1.{number}", "microcode": "0xf0"}
        known["vulnerability.mds"] = (
            "Vulnerable" if number == 11 else "Mitigation: Clear CPU buffers"
        )
        run = runs.suite("daily", host="alpha")
        store.save(replace(run, time=day(number), environment=run.environment | known))
    labels = [sample.labels for sample in samples_of(store) if sample.name.endswith("_info")]
    assert {"host": "alpha", "kernel": "6.1.11", "microcode": "0xf0"} in labels
    assert {"host": "alpha", "vulnerability": "mds", "state": "vulnerable"} in labels


def test_labels_tell_commands_apart_without_their_command_lines(store):
    for line in ("/bin/pgbench -c 8 shop", "/bin/pgbench -c 16 shop"):
        run = runs.suite("daily", host="alpha")
        timed = tuple(replace(run.measurements[0], test=test) for test in ("command", line))
        store.save(
            replace(run, measurements=timed, environment=run.environment | {"command": line})
        )
    values = [sample.labels for sample in samples_of(store) if sample.name == "patchcost_value"]
    assert len(values) == 4 and "shop" not in str(values)
    assert all("pgbench-" in labels["test"] + labels["parameters"] for labels in values)
