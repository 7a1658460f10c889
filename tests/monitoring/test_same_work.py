import math

import numpy as np
import pytest

from patchcost.errors import PatchcostError
from patchcost.monitoring import comparing, updates
from support.monitoring import DAY, UPDATE, recording, server


def compared(servers, per="requests", **options):
    made = recording(servers, per)
    dates = {name: found for name, host in made.hosts.items() if (found := updates.latest(host))}
    return comparing.compare(made, dates, **options)


def row_of(own, per="requests"):
    return compared({"db1": own}, per).stages[0].rows[0]


def holds(row, cost):
    return row.cost_interval[0] < cost < row.cost_interval[1]


def test_the_answer_is_one_sentence():
    [stage] = compared({"db1": server(cost=0.09)}).stages
    assert stage.headline == (
        "Since the update of 11 May, db1 needs 9% more CPU (7-11) for the same requests."
    )
    assert [change.fact for change in stage.changes] == ["kernel"]
    [row] = stage.rows
    assert math.hypot(*row.error_terms.values()) == pytest.approx(row.log_error)


@pytest.mark.parametrize("per", ["requests", None])
@pytest.mark.parametrize("traffic", [1.4, 0.6])
def test_a_change_of_traffic_is_no_cost_and_hides_none(traffic, per):
    assert holds(row_of(server(1, traffic=traffic, hard=True), per), 0)
    row = row_of(server(1, traffic=traffic, cost=0.15, hard=True), per)
    assert row.verdict == "slower" and holds(row, 0.15)


def test_a_steady_load_that_steps_gets_no_verdict_and_fails_no_gate():
    comparison = compared({"db1": server(traffic=1.4, swing=0)}, fail_above=0.05)
    [stage] = comparison.stages
    assert "unlike_work" in stage.rows[0].doubt_kinds and "%" not in stage.headline
    assert comparison.gate.outcome == "undecided"


def test_a_steady_load_still_shows_a_cost():
    row = row_of(server(cost=0.06, swing=0))
    assert row.verdict == "slower" and holds(row, 0.06)


@pytest.mark.parametrize(
    ("cost", "per", "verdict", "outcome"),
    [
        (0, "requests", "no_change", "passed"),
        (-0.1, "requests", "faster", "passed"),
        (0, None, "inconclusive", "undecided"),
        (-0.1, None, "inconclusive", "undecided"),
        (0.1, None, "slower", "failed"),
    ],
)
def test_a_lower_bound_can_fail_a_gate_but_never_pass_one(cost, per, verdict, outcome):
    comparison = compared({"db1": server(cost=cost)}, per, fail_above=0.05)
    assert (comparison.stages[0].rows[0].verdict, comparison.gate.outcome) == (verdict, outcome)


def test_a_count_that_is_not_the_work_gives_no_verdict():
    own = server(traffic=1.4)
    unrelated = np.random.default_rng(0).uniform(90, 110, len(own.times))
    row = row_of(own._replace(requests=unrelated))
    assert (row.verdict, row.doubt_kinds) == ("inconclusive", ("unexplained_use",))


def test_a_cost_that_grew_all_along_is_not_blamed_on_the_update():
    assert holds(row_of(server(noise=lambda times: 1.01 ** ((times - UPDATE) / DAY))), 0)


def test_days_that_differ_widen_the_interval_however_many_samples_they_have():
    levels = np.exp(np.random.default_rng(2).normal(0, 0.08, 16))
    row = row_of(server(noise=lambda times: levels[((times - times[0]) // DAY).astype(int)]))
    assert row.log_error > 0.025


def test_gaps_do_no_harm():
    own = server(cost=0.1)
    kept = (own.times // (DAY / 3)) % 5 != 0
    assert holds(row_of(type(own)(*(part[kept] for part in own[:4]), own.update)), 0.1)


def test_hosts_that_are_not_yet_updated_take_out_what_changed_on_all():
    def release(times):
        return np.where(times > UPDATE, 1.2, 1)

    later = {"db2": UPDATE + 3 * DAY, "db3": UPDATE + 99 * DAY, "db4": UPDATE + 99 * DAY}
    fleet = {
        name: server(seed, cost=0.08, update=update, around=UPDATE, noise=release)
        for seed, (name, update) in enumerate({"db1": UPDATE, **later}.items())
    }
    first, second = compared(fleet).stages
    assert (first.host, second.host) == ("db1", "db2")
    assert "11 May" in first.headline and "14 May" in second.headline
    assert all(stage.rows[0].verdict == "slower" for stage in (first, second))
    assert all(holds(stage.rows[0], 0.08) for stage in (first, second))
    assert row_of(fleet["db1"]).cost > 0.25


def test_a_lone_control_that_changed_by_itself_makes_no_verdict():
    other = server(1, update=math.inf, around=UPDATE, noise=lambda t: np.where(t > UPDATE, 1.3, 1))
    assert compared({"db1": server(), "web": other}).stages[0].rows[0].verdict == "inconclusive"


def test_less_than_a_day_passes_no_gate():
    own = server()
    kept = own.times < UPDATE + DAY / 2
    assert not row_of(type(own)(*(part[kept] for part in own[:4]), own.update)).may_pass


def test_a_host_that_cannot_be_compared_keeps_the_gate_undecided():
    late = server(1, update=UPDATE + 7 * DAY - 1500, around=UPDATE)
    comparison = compared({"db1": server(), "db2": late}, fail_above=0.1)
    assert comparison.gate.outcome == "undecided" and "db2 is left out" in comparison.warnings[0]
    with pytest.raises(PatchcostError, match="too few samples after the update"):
        compared({"db2": late})


def test_cpus_that_are_always_busy_pass_no_gate():
    own = server(swing=0)
    made = recording({"db1": own._replace(user=7.9 - own.kernel)})
    made.hosts["db1"].cpu_counts[0] = 8
    comparison = comparing.compare(made, {"db1": updates.Update(UPDATE, UPDATE)}, fail_above=0.1)
    assert comparison.gate.outcome == "undecided"
