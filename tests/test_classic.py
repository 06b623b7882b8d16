"""The four functions that replace pasted ones."""

import random

import pytest

from drawlots import alias_choice, alias_sample, alias_sample_once, create_alias_table
from support import each

ITEMS, W = [f"item {i}" for i in range(50)], list(range(1, 51))
CALLS = {
    "alias_choice": lambda items, w, **o: alias_choice(items, w, 20, **o),
    "alias_sample": lambda items, w, **o: alias_sample(items, w, 20, **o),
    "alias_sample_once": lambda items, w, **o: [alias_sample_once(items, w, **o) for _ in W],
}


@pytest.mark.parametrize("weight", [1, 0.1, 1e308, 5e-324])
@pytest.mark.parametrize("n", [1, 3, 7, 49, 1000])
def test_equal_weights_give_full_cells(weight, n):
    assert create_alias_table([weight] * n) == ([1.0] * n, list(range(n)))


def test_a_table_is_two_plain_lists():
    prob, alias = table = create_alias_table([0, 1, 3, 4])
    assert (type(table), type(prob), type(alias)) == (tuple, list, list)
    assert (set(map(type, prob)), set(map(type, alias))) == ({float}, {int})


def test_what_each_gives():
    assert alias_choice("ab", [0, 1]) == ["b"]
    assert alias_choice(population="ab", weights=[0, 1], k=3) == ["b"] * 3
    index = alias_sample_once("ab", [0, 1])
    assert (type(index), index) == (int, 1)


def test_a_sample_of_all_is_a_new_list_in_draw_order():
    items = ["a", "b", "c"]
    assert alias_sample(items, [1, 1e-100, 1e100], 3) == ["c", "a", "b"]
    assert items == ["a", "b", "c"]
    with pytest.raises(ValueError, match=r"\b4\b.*\b3\b"):
        alias_sample(items, [1, 1, 1], 4)


@each("call", CALLS)
@pytest.mark.parametrize(("items", "weights"), [([], []), ([], W), (ITEMS, []), (ITEMS[1:], W)])
def test_empty_or_differing_lengths(call, items, weights):
    with pytest.raises(ValueError, match=r"lengths differ|positive"):
        call(items, weights)


@each("call", CALLS)
def test_random_seed_makes_them_repeatable(call):
    def two_calls(seed):
        random.seed(seed)
        return call(ITEMS, W), call(ITEMS, W)

    first, second = two_calls(1)
    assert first != second and two_calls(1) == (first, second) != two_calls(2)


@each("call", CALLS)
def test_an_rng_leaves_the_random_module_alone(call):
    before = random.getstate()
    call(ITEMS, W, rng=1)
    assert random.getstate() == before
