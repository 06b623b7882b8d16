"""Reservoir: batches, merges and the items that it keeps."""

import copy
import pickle

import numpy as np
import pytest

from drawlots import Reservoir, Stream
from support import assert_fits, order_chances, reservoir


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("k", [0, 1, 7, 300, 5000])
def test_the_result_does_not_depend_on_the_batches(k, log):
    weights = np.random.default_rng(0).lognormal(0, 3, 3000) * (np.arange(3000) % 5 > 0)
    whole = reservoir(weights, k, 1, log=log).result()
    assert whole.dtype == np.int64 and len(set(whole)) == min(k, 3000 if log else 2400)
    for batch in (1, 7, 256, 1001):
        cut = reservoir(weights, k, 1, batch=batch, log=log)
        assert cut.seen == 3000 and np.array_equal(cut.result(), whole)
    for items in (np.arange(3000), range(3000)):
        assert np.array_equal(
            reservoir(weights, k, 1, batch=99, log=log, population=items).result(), whole
        )


def test_looking_and_saving_on_the_way_change_nothing():
    weights, watched = np.arange(1000.0), Reservoir(20, rng=1)
    for batch in np.split(weights, 50):
        watched.add(batch)
        watched.add([])
        watched.result()[:] = 0
        watched = pickle.loads(pickle.dumps(watched))
    assert np.array_equal(watched.result(), reservoir(weights, 20, 1).result())


@pytest.mark.parametrize("k", [3, 2**62])
def test_fewer_than_k(k):
    kept = Reservoir(k)
    assert (kept.result().tolist(), kept.seen) == ([], 0)
    kept.add([0, 0])
    assert (kept.result().tolist(), kept.seen) == ([], 2)
    kept.add([0, 5])
    assert (kept.result().tolist(), kept.seen) == ([3], 4)


@pytest.mark.parametrize("seed", range(10))
def test_a_late_giant_comes_first(seed):
    result = reservoir([5e-324] * 3 + [1e308], 3, seed, batch=3).result()
    assert result[0] == 3 and len(set(result)) == 3


def test_merges_and_later_batches_have_the_right_chances():
    def result(seed):
        a, b, c = (reservoir(w, 2, Stream(seed).child(i)) for i, w in enumerate(parts))
        b.merge(c)
        a.merge(b)
        a.add([3])
        assert (a.seen, b.seen, c.seen) == (8, 6, 3)
        return tuple(a.result().tolist())

    parts = [[2], [1, 0, 4], [1, 5, 1]]
    chances = order_chances(dict(enumerate([2, 1, 0, 4, 1, 5, 1, 3])), 2)
    assert_fits([result(seed) for seed in range(6000)], chances)


def test_a_merge_takes_the_items_and_leaves_the_other_alone():
    a, b = reservoir({"a": 1}, 2, 0), reservoir({"b": 1e300, "c": 1e-300}, 2, 1)
    a.merge(b)
    a.merge(Reservoir(2))
    assert (a.result(), b.result(), a.seen) == (["b", "a"], ["b", "c"], 3)


@pytest.mark.parametrize("seeds", [(1, 2, 3), (None, None, None)])
def test_shared_randomness_is_refused(seeds):
    a, b, c = (reservoir([1, 2], 2, seed) for seed in seeds)
    a.merge(b)
    c.merge(b)
    twins = [copy.copy(a), pickle.loads(pickle.dumps(a)), pickle.loads(pickle.dumps(b))]
    for one, other in [(a, a), (a, b), (b, a), (a, c), *[(a, twin) for twin in twins]]:
        with pytest.raises(ValueError, match="share their randomness"):
            one.merge(other)
    assert a.seen == 4


@pytest.mark.parametrize(
    ("other", "error", "message"),
    [
        (lambda: Reservoir(2, rng=1), ValueError, "share their randomness"),
        (lambda: Reservoir(3), ValueError, "2 and 3"),
        (lambda: Reservoir(2, log=True), ValueError, "log"),
        (lambda: reservoir({"a": 1}, 2, 2), ValueError, "population"),
        (lambda: [1, 2], TypeError, "Reservoir"),
    ],
)
def test_what_cannot_be_merged(other, error, message):
    with pytest.raises(error, match=message):
        reservoir([1], 2, 1).merge(other())


def test_unseeded_copies_of_an_empty_reservoir_can_be_merged():
    a, b = map(copy.copy, [Reservoir(2)] * 2)
    a.add([1])
    b.add([1e300])
    a.merge(b)
    assert a.result().tolist() == [1, 0]


@pytest.mark.parametrize("populations", [(None, "a"), ("a", None)])
def test_a_population_comes_with_every_batch_or_none(populations):
    kept = reservoir([1], 2, 0, population=populations[0])
    with pytest.raises(ValueError, match="every batch"):
        kept.add([1], population=populations[1])


def records(*fields):
    return np.rec.fromarrays([[field] for field in fields]).view(np.ndarray)


@pytest.mark.parametrize(
    ("first", "second", "dtype"),
    [
        (np.array(["a"]), np.array(["long"]), "U4"),
        (np.array([1], "i1"), np.array([2**40]), "i8"),
        (np.array([0.5], "f4"), np.array([0.1]), "f8"),
        (np.array([["a", "b"]]), np.array([["long", "c"]]), "U4"),
        (records(1, "a"), records(2, "long"), "i8,U4"),
        (np.array([2**53 + 1]), np.array([0.5]), "O"),
        (np.array([-1]), np.array([2**64 - 1], "u8"), "O"),
        (np.array([1]), np.array(["a"]), "O"),
        (records(1), records("a"), "O"),
        (np.array(["9999-01-01"], "M8[D]"), np.array([1], "M8[ns]"), "O"),
        (np.array([[1, 2]]), np.array([[1, 2, 3]]), "O"),
        (np.array([1]), [(2, 3)], None),
        ([None], np.array([[1, 2]]), None),
        (np.array([[None, 2]]), [1], None),
    ],
)
def test_items_of_different_batches_lose_nothing(first, second, dtype):
    kept = reservoir([1e300], 2, 0, population=first)
    kept.add([1], population=second)
    result = kept.result()
    assert type(result) is list if dtype is None else result.dtype == dtype
    assert [np.asarray(item).tolist() for item in result] == [
        np.asarray(batch[0]).tolist() for batch in (first, second)
    ]


def test_only_about_k_items_are_held():
    class Item:
        alive = 0

        def __init__(self):
            Item.alive += 1

        def __del__(self):
            Item.alive -= 1

    kept = Reservoir(10, log=True, rng=0)
    # Each batch beats all before it.
    for batch in np.split(np.arange(5000.0), 100):
        kept.add(batch, population=[Item() for _ in batch])
        assert 10 <= Item.alive <= 30
