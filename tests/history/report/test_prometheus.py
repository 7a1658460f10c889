import pytest
from prometheus_client.parser import text_string_to_metric_families

import patchcost
from support.histories import day, rows, table

NAME = "<script>$x^$ \\ 日本語 " + "long" * 20


@pytest.fixture
def result(tmp_path):
    spiked = rows("pipe", ratio=1)
    spiked[9] = rows("pipe", at=0)[9]
    return patchcost.watch(table(tmp_path, rows(NAME), spiked, rows("once", days=1)))


def test_prometheus_reads_the_metrics_back(result):
    families = text_string_to_metric_families(patchcost.render_watch(result, "prometheus") + "\n")
    values = {(s.name, s.labels.get("test")): s.value for each in families for s in each.samples}
    assert values["patchcost_shift_cost_ratio", NAME] == result.shifts[0].cost
    assert values["patchcost_shift_timestamp_seconds", NAME] == day(30).timestamp()
    assert (values["patchcost_shifts", NAME], values["patchcost_shifts", "pipe"]) == (1, 0)
