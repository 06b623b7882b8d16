"""Weights on which the obvious algorithms go wrong, through every entry point."""

import math

import numpy as np
import pytest

from support import (
    EVERY,
    EVERY_LOG,
    LOG_WITH_REPLACEMENT,
    LOG_WITHOUT_REPLACEMENT,
    SUMMING,
    WHOLE,
    WITH_REPLACEMENT,
    WITHOUT_REPLACEMENT,
    assert_fits,
    each,
    orders,
    run,
    shares,
    without,
)

# Zeros after the weights, to reach the engines for wide rows.
padded = pytest.mark.parametrize("zeros", [0, 300])


@each("entry", WITH_REPLACEMENT)
@pytest.mark.parametrize(
    "weights",
    [
        np.full(3, 1 / 3, np.float32),
        [0.2, 0.2, 0],
        [1e-300, 3e-300, 0],
        [5e-324, 0, 1.5e-323],
        [1e308, 0, 5e307],
        [0, 0, 0, 0, 0.4, 0.3, 0, 0, 0.8, 0.9, 0.5],
    ],
    ids=str,
)
def test_only_ratios_matter(entry, weights):
    assert_fits(run(entry, weights, 4000), shares(map(float, weights)))


@each("entry", without(EVERY, *SUMMING))
@padded
def test_the_sum_may_overflow(entry, zeros):
    assert_fits(orders(entry, [1e308, 1e308, 0] + [0] * zeros, 1, 300), {(0,): 0.5, (1,): 0.5})


@each("entry", {name: EVERY[name] for name in EVERY if name.startswith(SUMMING)})
def test_a_total_may_not_overflow(entry):
    with pytest.raises(ValueError, match=r"total .* infinite"):
        run(entry, [1e308, 1e308, 0], 1)


@each("entry", EVERY)
@pytest.mark.parametrize(
    ("weights", "only"), [([5e-324], 0), ([0, 5e-324], 1), ([1, -0.0], 0), ([5e-324, 1e308], 1)]
)
@padded
def test_one_weight_has_all_the_chance(entry, weights, only, zeros):
    assert set(orders(entry, weights + [0] * zeros, 1, 20)) == {(only,)}


@each("entry", without(EVERY, "Dynamic.append", "Keyed.setitem"))
@pytest.mark.parametrize("value", [-2.0, math.inf, -math.inf, math.nan, -5e-324])
@pytest.mark.parametrize(("length", "position"), [(3, 1), (130, 128), (1000, 998)])
def test_the_first_bad_weight_is_named(entry, value, length, position):
    weights = [3.0] * (length - 1) + [-7.0]
    weights[position] = value
    with pytest.raises(ValueError, match=rf"position {position}\b.* is {value};"):
        run(entry, weights, 2)


@each("entry", without(EVERY, "Reservoir"))
@pytest.mark.parametrize("weights", [[], [0, 0], [-0.0] * 200], ids=len)
def test_nothing_positive(entry, weights):
    with pytest.raises(ValueError, match="positive"):
        run(entry, weights, 1)


@each("entry", without(WHOLE, "create_alias_table", "Dynamic.slice", "draw.distinct.rows"))
def test_more_weights_than_a_float32_can_count(entry):
    weights = np.ones(2**24 + 1, np.float32)
    weights[-1] = 1e30
    assert run(entry, weights, 1) == [2**24]


@each("entry", {name: EVERY[name] for name in ("AliasTable", "Dynamic", "draw", "draw.distinct")})
def test_that_many_ones_are_drawn_evenly(entry):
    drawn = np.array(run(entry, np.ones(2**24 + 1, np.float32), 4000))
    assert_fits(drawn // 2**21 % 8 * 2 + drawn % 2, [1 / 16] * 16)


@each("entry", without(WITHOUT_REPLACEMENT, "Reservoir"))
@padded
def test_too_few_positive_gives_both_numbers(entry, zeros):
    with pytest.raises(ValueError, match=r"\b3\b.*positive.*\b2\b"):
        run(entry, [0, 2, 5] + [0] * zeros, 3)


@each("entry", WITHOUT_REPLACEMENT)
@padded
def test_subnormal_weights_keep_their_ratio(entry, zeros):
    drawn = orders(entry, [1e-309, 3e-309] + [0] * zeros, 2, 800)
    assert_fits(drawn, {(0, 1): 0.25, (1, 0): 0.75})


@each("entry", WITHOUT_REPLACEMENT)
@pytest.mark.parametrize("zeros", [0, 50_000])
def test_geometric_weights_give_a_permutation(entry, zeros):
    drawn = run(entry, np.append(2.0 ** -np.arange(1000), np.zeros(zeros)), 1000)
    assert sorted(drawn) == list(range(1000))
    assert np.abs(np.subtract(drawn, range(1000))).max() < 40


@each("entry", LOG_WITH_REPLACEMENT)
@pytest.mark.parametrize("top", [-900, 0, 900, 2**52])
def test_logits_beyond_the_range_of_exp(entry, top):
    assert_fits(run(entry, [top, top - 1, -math.inf], 4000), shares([math.e, 1, 0]))


@each("entry", LOG_WITHOUT_REPLACEMENT)
@padded
def test_huge_equal_logits_tie_at_random(entry, zeros):
    drawn = orders(entry, [0, -1e30, -1e30] + [-math.inf] * zeros, 3, 600)
    assert_fits(drawn, {(0, 1, 2): 0.5, (0, 2, 1): 0.5})


@each("entry", LOG_WITHOUT_REPLACEMENT)
@padded
def test_logits_whose_difference_overflows(entry, zeros):
    assert set(orders(entry, [1e308, -1e308] + [-math.inf] * zeros, 2, 20)) == {(0, 1)}


@each("entry", EVERY_LOG)
@pytest.mark.parametrize("logit", [-1.7976931348623157e308, 1.7976931348623157e308])
def test_any_finite_logit_is_drawn(entry, logit):
    assert_fits(orders(entry, [logit, -math.inf, logit], 1, 300), {(0,): 0.5, (2,): 0.5})


@each("entry", without(EVERY_LOG, "Reservoir.merge"))
@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_a_bad_logit_is_named(entry, value):
    with pytest.raises(ValueError, match=f"position 2 is {value}; log-weights"):
        run(entry, [-1, -math.inf, value], 1)


@each("entry", without(EVERY_LOG, "Reservoir"))
def test_no_finite_logit(entry):
    with pytest.raises(ValueError, match="positive"):
        run(entry, [-math.inf] * 2, 1)
