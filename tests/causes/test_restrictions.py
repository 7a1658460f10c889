"""Recorded profiles of a Redis, with and without what a container may turn on."""

import click
import pytest

from patchcost.causes import report, restrictions
from patchcost.causes.pieces import SwitchCost
from patchcost.model.causes import Estimate, Events, MitigationCost, Piece, Usage
from patchcost.model.cpu_time import USER, CpuTime, KernelPart

USAGE = Usage(time_ns=1, wall_ns=1, user_ns=1, system_ns=0, events=Events(), counted_by="kernel")
PLAIN = {KernelPart.NETWORK: (600_000,), "redis-server": (400_000,)}
FILTERED = PLAIN | {KernelPart.FILTERS: (3_000_000,)}
UNSWITCHABLE = {"ssbd": SwitchCost()}


def redis(parts, source="timer", **settings):
    fields = {"test": "command", "program": "redis-server", "role": "server", "period_us": 200}
    return CpuTime(**fields, source=source, parts=parts, settings=settings)


def answer(record, switches=UNSWITCHABLE):
    """Returns the restrictions, and the text of the estimate on one line."""
    found = restrictions.find([record], (), switches, {})
    estimate = Estimate(
        subject="process 7",
        cost=0.036,
        cost_interval=(0.01, 0.07),
        lower_bound=False,
        mitigations=(MitigationCost(name="spectre_v2", cost=0.036, cost_interval=(0.01, 0.07)),),
        usage=USAGE,
        restrictions=found,
        cpu_times=(record,),
    )
    brief, full = (click.unstyle(render(estimate)) for render in (report.overview, report.estimate))
    assert max(map(len, (brief + "\n" + full).splitlines())) <= 80
    assert brief.splitlines()[0] == full.splitlines()[0]
    return found, " ".join(brief.split())


def test_a_filter_that_slows_a_server_fourfold_is_named_first():
    [found], text = answer(redis(FILTERED, seccomp_filters="1"))
    assert found.cost_interval[0] < 3 == pytest.approx(found.cost) and found.cost_interval[1] > 3
    assert text.startswith("A system-call filter (seccomp) costs redis-server about 300%")
    assert "system-call filters 75%, network 15%" in text


def test_a_cheap_filter_comes_after_the_mitigations():
    [found], text = answer(redis(PLAIN | {KernelPart.FILTERS: (4000,)}, seccomp_filters="1"))
    assert found.cost == pytest.approx(0.004)
    assert text.startswith("The mitigations cost") and "costs redis-server about 0.4%" in text


def test_without_root_a_filter_is_named_and_has_no_figure():
    parts = {KernelPart.WHOLE: (3_600_000,), USER: (400_000,)}
    [found], text = answer(redis(parts, "accounting", seccomp_filters="1"))
    assert found.cost is None and text.startswith("A system-call filter") and "as root" in text
    assert "may be too high" in next(restrictions.doubts([found])).text


def test_a_forced_store_bypass_switch_is_named_first_unless_it_was_measured():
    record = redis(PLAIN, seccomp_filters="0", store_bypass="thread force mitigated")
    _, text = answer(record)
    assert text.startswith("The store-bypass mitigation is forced on for redis-server")
    measured = Piece(name="ssbd", cost=0.1, cost_interval=(0.05, 0.15), evidence="paired")
    assert answer(record, {"ssbd": SwitchCost(measured)})[0] == ()


def test_a_plain_server_has_no_restriction():
    found, text = answer(redis(PLAIN, seccomp_filters="0", store_bypass="thread vulnerable"))
    assert not found and "container" not in text
