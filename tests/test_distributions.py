"""Chances against exact fractions. The sizes are spread widely so as to reach every engine."""

import math

import numpy as np
import pytest

from drawlots import AliasTable, KeyedSampler, create_alias_table, draw
from support import (
    LOG_WITHOUT_REPLACEMENT,
    SUMMING,
    WITH_REPLACEMENT,
    WITHOUT_REPLACEMENT,
    assert_fits,
    assert_within_bound,
    classic_chances,
    each,
    merged,
    order_chances,
    orders,
    reservoir,
    run,
    shares,
    without,
)

SHAPES = {
    "one": [3.0],
    "thirds": [1.0] * 3,
    "below an ulp": [1.0] * 16 + [1.1e-16] * 4080,
    "tenths and zeros": [0.1, 0] * 50_000,
    "overflowing": [1e308, 1e308, 0],
    "subnormal": [5e-324, 1e-323, 0, 2e-323],
    "geometric": (2.0 ** -np.arange(1075)).tolist(),
    "zipf": (1 / np.arange(1, 3000)).tolist(),
    "one heavy": [1.0] * 4096 + [1e9],
    "nearly even": (1 + np.arange(1025) * 2.0**-52).tolist(),
}
STREAMED = {
    "Reservoir.batches": lambda w, k, rng: reservoir(w, k, rng, batch=len(w) // 3).result(),
    "Reservoir.merge": lambda w, k, rng: merged(w, k, rng).result(),
}


def test_the_fit_can_fail():
    assert_fits([0] * 2000 + [1] * 2000, [0.5, 0.5])
    for wrong in ([0] * 2200 + [1] * 1800, [0, 1] * 2000 + [2]):
        with pytest.raises(AssertionError):
            assert_fits(wrong, [0.5, 0.5, 0])


@each("weights", SHAPES)
def test_a_table_is_within_its_bound(weights):
    assert_within_bound(AliasTable(weights).probabilities().tolist(), weights)


@each("weights", SHAPES)
def test_a_classic_table_is_within_the_bound(weights):
    assert_within_bound(classic_chances(*create_alias_table(weights)), weights)


@pytest.mark.parametrize("shift", [-1e6, 0, 1e6])
def test_a_table_of_logits(shift):
    logits = -np.arange(200) / 4
    expected = np.exp(logits) / math.fsum(np.exp(logits))
    found = AliasTable(logits + shift, log=True).probabilities()
    assert np.abs(found - expected).sum() / 2 <= 200 * 2**-60 + 2**-48


def uneven(width):
    return np.arange(1.0, width + 1) ** 2 % 7


@each("entry", without(WITH_REPLACEMENT, "draw.one", "alias_sample_once"))
@pytest.mark.parametrize("width", [2, 7, 9, 65, 513, 4097])
def test_with_replacement(entry, width):
    assert_fits(run(entry, uneven(width), 50_000), shares(uneven(width)))


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("width", [3, 17, 129, 1100])
@pytest.mark.parametrize("k", [1, 2, 5, 40, 600])
def test_rows_with_replacement(width, k, log):
    weights = uneven(width)
    with np.errstate(divide="ignore"):
        rows = np.tile(np.log(weights) if log else weights, (8000 // k + 1, 1))
    assert_fits(draw(rows, k, log=log, rng=1).ravel(), shares(weights))


@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize(("width", "k"), [(4, 1), (4, 2), (4, 4), (500, 2), (500, 300)])
def test_neighbouring_rows_are_independent(width, k, replace):
    drawn = draw(np.ones((2000, width)), k, replace=replace, rng=2) * 2 // width
    for column in (0, -1):
        assert_fits(drawn[::2, column] * 2 + drawn[1::2, 0], [0.25] * 4)


def four_among(width, k, scale=1.0):
    """10, 5, 1 and 1, far apart. The rest are zero, or negligible if they must fill the draw."""
    heavy = dict(zip([width - 1, 0, width // 2, width // 3], [10, 5, 1, 1], strict=True))
    weights = np.full(width, 0.0 if k <= 4 else 1e-30 * scale)
    weights[list(heavy)] = np.array(list(heavy.values())) * scale
    return weights, order_chances(heavy, min(k, 4))


SIZES = [(4, 1), (4, 2), (4, 4), (20, 4), (70, 4), (70, 70), (600, 3), (600, 20), (2000, 40)]


@each("entry", without(WITHOUT_REPLACEMENT, "Keyed") | STREAMED)
@pytest.mark.parametrize(("width", "k"), SIZES)
def test_every_order(entry, width, k):
    weights, chances = four_among(width, k)
    assert_fits(orders(entry, weights, k, 2000, first=4), chances)


@pytest.mark.parametrize(("width", "k"), SIZES)
def test_every_order_of_keys(width, k):
    weights, chances = four_among(width, k)
    sampler = KeyedSampler(enumerate(weights), rng=0)

    def remove_and_put_back(weights, k, rng):
        drawn = sampler.draw_and_remove(k)
        sampler.update((key, weights[key]) for key in drawn)
        return drawn

    assert_fits([tuple(sampler.draw(k, replace=False)[:4]) for _ in range(2000)], chances)
    assert_fits(orders(remove_and_put_back, weights, k, 2000, first=4), chances)


@each("entry", LOG_WITHOUT_REPLACEMENT)
@pytest.mark.parametrize(("width", "k"), SIZES)
def test_every_order_of_logits(entry, width, k):
    weights, chances = four_among(width, k)
    with np.errstate(divide="ignore"):
        logits = np.log(weights) - 5000
    assert_fits(orders(entry, logits, k, 1500, first=4), chances)


@each("entry", without(WITHOUT_REPLACEMENT, *SUMMING))
@pytest.mark.parametrize("width", [4, 600])
@pytest.mark.parametrize("scale", [5e-324, 1.7e307])
def test_every_order_at_the_ends_of_the_range(entry, width, scale):
    weights, chances = four_among(width, 4, scale)
    assert_fits(orders(entry, weights, 4, 2000), chances)


def test_every_order_closely():
    weights, chances = four_among(4, 4)
    drawn = draw(np.tile(weights, (200_000, 1)), 4, replace=False, rng=3)
    assert_fits(map(tuple, drawn.tolist()), chances)


@each("entry", without(WITHOUT_REPLACEMENT, "Keyed") | STREAMED)
@pytest.mark.parametrize("k", [10, 60, 300])
def test_the_last_of_a_long_draw(entry, k):
    """With two classes of weights, the chance that the last item is heavy has a recurrence."""
    heavy, light, taken = 100, 1000, np.eye(1, k + 1)[0]
    for step in range(k):
        count = np.arange(k + 1)
        mass = 9.0 * np.maximum(heavy - count, 0)
        moved = taken * mass / (mass + light - (step - count))
        taken = taken - moved + np.roll(moved, 1)
    weights = np.where(np.arange(heavy + light) % 11 == 0, 9.0, 1.0)
    drawn = orders(entry, weights, k, 1000)
    assert all(len(set(order)) == k for order in drawn)
    assert_fits([order[-1] % 11 == 0 for order in drawn], [1 - moved.sum(), moved.sum()])
