"""Forked children and copies: they never hang, and repeat draws only if seeded."""

import copy
import pickle
import time
from functools import partial

import numpy as np
import pytest

import drawlots
from drawlots import AliasMatrix, AliasTable, DynamicSampler, KeyedSampler, Reservoir, Stream
from stress import in_child, together

ONES = np.ones(1000)


def sample_more(reservoir):
    reservoir.add(ONES)
    return reservoir.result()


# How to make each, and how to get eight draws from it.
KINDS = {
    "AliasTable": (partial(AliasTable, ONES), lambda s: s.draw(8)),
    "AliasTable, singly": (partial(AliasTable, ONES), lambda s: [s.draw() for _ in range(8)]),
    "AliasMatrix": (partial(AliasMatrix, [ONES]), lambda s: s.draw(0, 8)),
    "DynamicSampler": (partial(DynamicSampler, ONES), lambda s: s.draw(8)),
    "DynamicSampler, removing": (partial(DynamicSampler, ONES), lambda s: s.draw_and_remove(8)),
    "KeyedSampler": (partial(KeyedSampler, dict(enumerate(ONES))), lambda s: s.draw(8)),
    # Each batch outweighs all before it, so no two results share items.
    "Reservoir": (
        partial(Reservoir, 8, log=True),
        lambda s: s.add(ONES * s.seen) or s.result(),
    ),
}


def through(duplicate):
    return lambda sampler, use: use(duplicate(sampler))


WAYS = {
    "fork": lambda sampler, use: in_child(lambda: use(sampler)),
    "fork twice": lambda sampler, use: in_child(lambda: in_child(lambda: use(sampler))),
    "copy": through(copy.copy),
    "deepcopy": through(copy.deepcopy),
    "pickle": through(lambda sampler: pickle.loads(pickle.dumps(sampler))),
}


@pytest.mark.parametrize(("rng", "sequences"), [(None, 3), (1, 1)])
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", KINDS)
def test_duplicates_repeat_draws_only_if_seeded(kind, way, rng, sequences):
    make, use = KINDS[kind]
    sampler = make(rng=rng)
    use(sampler)
    results = [WAYS[way](sampler, use), WAYS[way](sampler, use), use(sampler)]
    assert len(set(map(tuple, results))) == sequences


@pytest.mark.parametrize(
    "call",
    [
        lambda: drawlots.draw(ONES, 8),
        lambda: drawlots.draw(ONES, 8, replace=False),
        lambda: drawlots.alias_choice(range(1000), ONES, 8),
        lambda: drawlots.draw(ONES, 8, rng=Stream()),
        lambda: sample_more(Reservoir(8)),
    ],
)
def test_unseeded_calls_differ_over_a_family_of_processes(call):
    def family():
        return [call(), in_child(call), in_child(call), call()]

    results = [call(), *in_child(family), *together(partial(in_child, family))[0], call()]
    assert len(set(map(tuple, results))) == 10


def test_unseeded_reservoirs_from_forks_merge_unless_they_share_a_batch():
    reservoir = Reservoir(8)

    def work():
        reservoir.add(ONES)
        return reservoir

    first, second = in_child(work), in_child(work)
    first.merge(second)
    assert first.seen == 2000
    work()
    with pytest.raises(ValueError, match="randomness"):
        in_child(work).merge(in_child(work))


def fork_amid(calls, check):
    """Forks again and again while other threads make `calls`. The forking parent may hang too."""

    def fork():
        for i in range(12):
            time.sleep(i * 1e-4)
            in_child(check)

    in_child(lambda: together(fork, beside=calls))


@pytest.mark.parametrize("half", [4, 20_000])
@pytest.mark.parametrize("keyed", [False, True])
def test_a_child_forked_amid_writes_has_a_whole_sampler(keyed, half):
    states = [[1.0] * half + [0.0] * half, [0.0] * half + [1.0] * half]
    batches = [dict(enumerate(state)) if keyed else np.array(state) for state in states]
    sampler = (KeyedSampler if keyed else DynamicSampler)(batches[0], rng=2)
    assign = sampler.update if keyed else partial(sampler.__setitem__, slice(None))

    def check():
        weights = list(sampler.values() if keyed else sampler)
        assert weights in states
        assert sampler.total == half
        # On a new thread, and long enough to go through the lock's queue.
        drawn, _ = together(partial(sampler.draw, half, replace=False), partial(sampler.draw, 9000))
        assert sorted(drawn) == np.flatnonzero(weights).tolist()
        assign(batches[1])

    calls = [
        lambda: [assign(batch) for batch in batches],
        partial(sampler.draw, 20_000),
        partial(sampler.draw, half - 1, replace=False, exclude=[0, half]),
    ]
    fork_amid(calls, check)


@pytest.mark.parametrize("rng", [None, 3])
def test_a_child_forked_amid_batches_has_a_whole_reservoir(rng):
    reservoir, batch = Reservoir(5000, rng=rng), np.ones(50_000)
    reservoir.add(batch)

    def merge():
        other = Reservoir(5000)
        other.add(batch)
        reservoir.merge(other)

    def check():
        merge()
        reservoir.add(batch)
        assert reservoir.seen % len(batch) == 0
        assert len(set(reservoir.result().tolist())) == 5000
        assert reservoir.result().max() < reservoir.seen

    fork_amid([partial(reservoir.add, batch), merge, reservoir.result], check)


def test_a_child_forked_amid_parallel_calls_can_make_its_own():
    rows = np.arange(1.0, 200_001).reshape(-1, 100)
    table, matrix = AliasTable(rows[0]), AliasMatrix(rows)
    calls = [
        lambda: table.draw(200_000, rng=4, workers=2),
        lambda: matrix.draw(0, 200_000, rng=4, workers=2),
        lambda: AliasMatrix(rows, workers=2).draw(0, 8, rng=4),
        lambda: drawlots.draw(rows, rng=4, workers=2),
    ]
    expected = [call() for call in calls]

    def check():
        assert all((call() == same).all() for call, same in zip(calls, expected, strict=True))

    fork_amid(calls, check)


def test_a_key_may_fork_in_the_middle_of_a_lookup():
    class Forking:
        def __hash__(self):
            return hash("a")

        def __eq__(self, other):
            return in_child(lambda: sampler.adjust("a", add=1)) == 2

    sampler = KeyedSampler({"a": 1})
    assert in_child(lambda: sampler.adjust(Forking(), add=4)) == 5
