"""Seeded simulations. benchmarks/bench_watch.py has the precise rates."""

import numpy as np
import pytest
from scipy.signal import lfilter

from patchcost.stats import segments, step

NOISES = {
    "gaussian": lambda chance, n: chance.normal(size=n),
    "heavy-tailed": lambda chance, n: chance.standard_t(3, n),
    "autocorrelated": lambda chance, n: lfilter([1], [1, -0.6], chance.normal(size=n)),
    "skewed": lambda chance, n: chance.lognormal(size=n),
    "spiky": lambda chance, n: chance.normal(size=n) + 30 * (chance.random(n) < 0.02),
    "rounded": lambda chance, n: np.round(chance.normal(0.2, 0.4, n)),
}


def series(*stretches, seed=0):
    """Each stretch is a level and a length, in Gaussian noise of deviation 1."""
    levels = np.concatenate([np.full(length, float(level)) for level, length in stretches])
    return levels + np.random.default_rng(seed).normal(size=len(levels))


def positions(values, suspects=()):
    return [change.position for change in segments.find(values, suspects)]


@pytest.mark.parametrize("noise", NOISES)
def test_at_most_one_unchanged_year_in_twenty_has_a_step(noise):
    chance = np.random.default_rng(1)
    assert sum(bool(positions(NOISES[noise](chance, 365))) for _ in range(100)) <= 5


def test_a_look_after_every_run_raises_few_false_alarms():
    years = (series((0, 365), seed=seed) for seed in range(20))
    assert sum(any(positions(year[:end]) for end in range(366)) for year in years) <= 2


def test_two_deviations_are_found_within_ten_runs():
    detected = [
        any(positions(series((0, 200), (2, 10), seed=seed)[:end]) for end in range(210, 202, -1))
        for seed in range(200)
    ]
    assert np.mean(detected) >= 0.9


def test_the_intervals_of_size_and_date_hold_the_truth():
    changes = [segments.find(series((0, 60), (2, 60), seed=seed))[0] for seed in range(200)]
    sizes = [np.log(change.step.effect.ratio_interval) for change in changes]
    assert np.mean([low < 2 < high for low, high in sizes]) > 0.92
    assert np.mean([change.earliest <= 60 <= change.latest for change in changes]) > 0.92


@pytest.mark.parametrize(("runs", "expected"), [(1, []), (2, []), (3, [30]), (4, [30])])
def test_a_huge_change_is_a_step_from_its_third_run_on(runs, expected):
    assert positions(series((0, 30), (50, runs))) == expected


@pytest.mark.parametrize(("before", "after"), [(5, 3), (8, 4), (4, 8), (12, 4), (16, 6)])
@pytest.mark.parametrize("size", [100, -100, 10_000])
def test_a_huge_change_is_found_in_a_short_series(before, after, size):
    for seed in range(20):
        assert positions(series((0, before), (size, after), seed=seed)) == [before]


@pytest.mark.parametrize("noise", NOISES)
def test_short_unchanged_series_seldom_have_a_step(noise):
    chance = np.random.default_rng(3)
    assert sum(bool(positions(NOISES[noise](chance, 8 + n % 8))) for n in range(300)) <= 3


def test_a_bad_run_is_an_outlier_and_no_step():
    values = series((0, 40), (50, 1), (0, 40))
    assert positions(values) == []
    assert [at for at, _ in segments.outliers(values, [])] == [40]


@pytest.mark.parametrize(
    "stretches",
    [
        [(0, 2000), (8, 10), (0, 2000)],
        [(10 * stair, 30) for stair in range(8)],
        [(10 * (turn % 2), 25) for turn in range(12)],
    ],
    ids=["a short spell", "stairs", "to and fro"],
)
def test_several_steps_do_not_hide_each_other(stretches):
    assert positions(series(*stretches)) == np.cumsum([n for _, n in stretches])[:-1].tolist()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1] * 30, []),
        ([1] * 15 + [2] * 15, [15]),
        ([1] * 15 + [2] + [1] * 15, []),
        ([1, 2] * 15, []),
    ],
)
def test_series_with_no_noise(values, expected):
    assert positions(np.array(values, dtype=float)) == expected


def test_more_noise_alone_is_no_step():
    wider = np.repeat([1, 5], [100, 30])
    assert sum(bool(positions(series((0, 130), seed=seed) * wider)) for seed in range(100)) <= 5


def test_a_step_needs_less_evidence_where_a_fact_changed():
    weak = [series((0, 40), (1, 40), seed=seed) for seed in range(100)]
    unaided, aided = (sum(bool(positions(values, hint)) for values in weak) for hint in ([], [40]))
    assert aided > unaided + 15


def test_the_widening_for_memory_is_that_of_a_mean_of_correlated_values():
    lags = np.abs(np.subtract.outer(np.arange(7), np.arange(7)))
    assert step.variance_inflation(0.6, 7) == pytest.approx((0.6**lags).sum() / 7)


def test_wild_series_give_steps_in_order_and_finite_intervals():
    chance = np.random.default_rng(2)
    for _ in range(200):
        lengths = chance.integers(1, 9, 8)
        noise = chance.standard_cauchy(lengths.sum()) * chance.choice([0, 1e-9, 0.01, 1])
        values = np.clip(chance.choice([0.0, 0.1, 5, 100], 8).repeat(lengths) + noise, -130, 130)
        with np.errstate(all="raise", under="ignore"):
            changes = segments.find(values, [3, 4, 5])
        assert [change.position for change in changes] == sorted(
            {change.position for change in changes}
        )
        for change in changes:
            assert 0 < change.earliest <= change.position <= change.latest < len(values)
            assert np.isfinite(change.step.effect.ratio_interval).all()


@pytest.mark.parametrize(
    ("lengths", "high"),
    [([30, 10, 10, 10], 130), ([30, 10, 10, 10], 110), ([30, 5, 5, 5], 130), ([10] * 8, 130)],
)
def test_a_cost_that_comes_and_goes_is_found_every_time(lengths, high):
    levels = np.repeat([100, high] * (len(lengths) // 2), lengths)
    for seed in range(100):
        values = np.log(levels * np.random.default_rng(seed).normal(1, 0.01, len(levels)))
        assert [found.position for found in segments.find(values)] == [*np.cumsum(lengths)[:-1]]
