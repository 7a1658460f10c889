import random
from contextlib import contextmanager
from types import SimpleNamespace

from msgspec.structs import replace

from patchcost import Progress
from patchcost.analysis.methods import paired
from patchcost.measure import engine
from patchcost.measure.samplers.sampler import Bench
from patchcost.model.variant import PLAIN
from patchcost.workloads.workload import Workload
from support import runs


def test_the_wider_interval_gets_more_time_and_both_still_hold_the_truth(monkeypatch):
    noise, clock, chance = {"steady": 0.002, "noisy": 0.1}, [0.0], random.Random(1)

    @contextmanager
    def sampler(workload, *_):
        def sample(_):
            clock[0] += 1
            one = runs.native(workload.test, 100)
            return [replace(one, samples=(100 * chance.lognormvariate(0, noise[workload.test]),))]

        yield sample

    monkeypatch.setattr(engine, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(engine, "random", SimpleNamespace(Random=lambda: chance))
    workloads = [Workload(test=test, about="", kind="synthetic") for test in noise]
    benches = [(PLAIN, Bench(None, [0]))] * 2
    held = 0
    for _ in range(20):
        first, second = engine.measure(workloads, benches, 400, Progress(), open_sampler=sampler)
        assert len(first[1].samples) > 5 * len(first[0].samples)
        for before, after in zip(first, second, strict=True):
            low, high = paired.of_measurements([before], [after]).effect.ratio_interval
            held += low < 1 < high
    assert held >= 35
