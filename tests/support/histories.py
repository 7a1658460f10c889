"""Made-up histories with known shifts."""

import random
from datetime import UTC, datetime, timedelta

from click import unstyle
from msgspec.structs import replace

import patchcost
from patchcost.history.report.text import render_news
from support import runs

HEADER = "time,test,value,unit,better,host,kernel"


def day(number):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=number)


def rows(test="syscall", days=60, at=30, ratio=1.5, host="alpha", better="lower", noise=0.01):
    """A row for each day. From day `at` on, the kernel is new and the values `ratio` times 100."""
    chance = random.Random(f"{test}{host}")
    return [
        f"{day(n):%Y-%m-%d},{test},{100 * (ratio if n >= at else 1) * chance.gauss(1, noise):.4f},"
        f"{'ns' if better == 'lower' else 'MB/s'},{better},{host},{'new' if n >= at else 'old'}"
        for n in range(days)
    ]


def table(folder, *groups, header=HEADER):
    path = folder / "history.csv"
    path.write_text(
        "\n".join([header, *(row for group in groups for row in group)]) + "\n", encoding="utf-8"
    )
    return path


def stored(store, number, label="daily", **values):
    """A run of the small suite, on that day."""
    run = replace(runs.suite(label, seed=number, **values), time=day(number))
    store.save(run)
    return run


def levels(folder, lengths, values, noise=0.01, seed=0):
    """A table of one test, which stays at each of the values for that many days."""
    chance = random.Random(seed)
    daily = [value for length, value in zip(lengths, values, strict=True) for _ in range(length)]
    lines = [
        f"{day(number):%Y-%m-%d},build,{value * chance.gauss(1, noise):.4f},s"
        for number, value in enumerate(daily)
    ]
    return table(folder, lines, header="time,test,value,unit")


def news(path):
    """What `watch --alert` would print, on one line. It is quicker than starting the command."""
    return " ".join(unstyle(render_news(patchcost.watch(path, alert=lambda _: None))).split())
