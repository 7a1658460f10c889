"""Made-up runs with known values."""

import itertools
import random
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from patchcost.model import state
from patchcost.model.run import FORMAT, Measurement, Run, new_id

_minutes = itertools.count()


def native(test, value, *, noise=0.01, rounds=40, seed=0, copies=1, **fields):
    chance = random.Random(f"{test}{value}{seed}")
    defaults = {
        "metric": "time",
        "parameters": {"copies": copies},
        "unit": "ns",
        "better": "lower",
        "samples": tuple(value * chance.lognormvariate(0, noise) for _ in range(rounds)),
        "summary": "median",
        "kind": "synthetic",
        "drift": "call",
        "index": "system",
        "index_scale": 1e6 * copies,
    }
    return Measurement(test=test, **defaults | fields)


def control(value, **fields):
    return native("control-wide", value, kind="control", drift="compute", index="", **fields)


def outside(test, *samples, unit="s", better="lower", **fields):
    return Measurement(
        test=test, metric="time", unit=unit, better=better, samples=samples, **fields
    )


def run(label, *measurements, origin="run", warnings=(), **facts):
    return Run(
        format=FORMAT,
        id=new_id(),
        label=label,
        time=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=next(_minutes)),
        origin=origin,
        environment={"host": "alpha", "boot": "first", "kernel": "6.1.0-17"} | facts,
        measurements=measurements,
        warnings=warnings,
        seconds=30.0,
    )


def suite(label, syscall=400.0, pipe=700.0, integer=40.0, seed=0, **facts):
    times = {"syscall": syscall, "pipe": pipe, "integer": integer}
    tests = (native(test, value, seed=seed) for test, value in times.items())
    return run(label, *tests, control(2.0, seed=seed), **facts)


def with_state(
    label,
    *,
    slow_share=0.3,
    cost=0.0,
    clock=1.0,
    load=0.0,
    seed=0,
    drift="call",
    waited=-1,
    **facts,
):
    """A machine whose slow state makes the test 30% slower, and its wide control 60%."""
    chance, samples, states = random.Random(f"{label}{seed}"), [], []
    for _ in range(80):
        slow = chance.random() < slow_share
        noise = [chance.lognormvariate(0, 0.005) for _ in range(4)]
        samples.append(400 * (1 + cost) * clock * (1.3 if slow else 1) * noise[0])
        controls = (10000 * noise[1], (16000 if slow else 10000) * noise[2], 9000 * noise[3])
        states.append(state.of_sample([*(clock * time for time in controls), load, waited]))
    timed = native("syscall", 1, index="", drift=drift)
    timed = replace(timed, samples=tuple(samples), machine_state=state.joined(states))
    return run(label, timed, **facts)
