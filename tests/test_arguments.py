"""`size` and `workers`, and that a refused call changes nothing."""

import math
import pickle
import random

import numpy as np
import pytest

from drawlots import (
    AliasMatrix,
    AliasTable,
    DynamicSampler,
    KeyedSampler,
    Reservoir,
    Stream,
    alias_choice,
    alias_sample,
    alias_sample_once,
    draw,
)
from support import EVERY, WITH_REPLACEMENT, each, listed, reservoir, run, without

W = [3, 0, 1, 2]
SIZED = without(EVERY, "draw.one", "alias_sample_once", "create_alias_table")
SHAPED = {name: EVERY[name] for name in ("AliasTable", "Dynamic", "draw", "AliasMatrix")}
DISTINCT = {name: EVERY[name] for name in ("Dynamic.distinct", "Dynamic.remove", "draw.distinct")}


@each("entry", SHAPED | DISTINCT)
def test_no_size_gives_an_int(entry):
    one = entry(W, None, 5)
    assert type(one) is int and [one] == entry(W, 1, 5).tolist()


@each("entry", SHAPED)
@pytest.mark.parametrize("size", [0, 1, 7, np.uint8(7), (), (7,), (2, 0), (2, np.int64(3), 4)])
def test_a_size_gives_an_array_of_that_shape(entry, size):
    drawn = entry(W, size, 5)
    assert (type(drawn), drawn.dtype, drawn.shape) == (np.ndarray, np.int64, np.empty(size).shape)
    assert drawn.flags.writeable and drawn.ravel().tolist() == entry(W, drawn.size, 5).tolist()


@each("entry", SIZED)
def test_size_zero(entry):
    assert run(entry, W, 0) == []


@each("entry", SIZED)
@pytest.mark.parametrize(
    ("size", "error"),
    [
        (-1, ValueError),
        (-(2**70), ValueError),
        (2.5, TypeError),
        ("2", TypeError),
        (True, TypeError),
    ],
)
def test_a_bad_size(entry, size, error):
    with pytest.raises(error, match=r"(size|k) must"):
        run(entry, W, size)


@each("entry", {name: SIZED[name] for name in WITH_REPLACEMENT if name in SIZED})
@pytest.mark.parametrize("size", [2**55, 2**62, 2**64, 10**30])
def test_a_size_beyond_memory(entry, size):
    with pytest.raises(MemoryError):
        run(entry, W, size)


@each("entry", SHAPED)
@pytest.mark.parametrize(
    ("size", "error"), [((2, -1), ValueError), ((2, 1.0), TypeError), ((2**32, 2**32), MemoryError)]
)
def test_a_bad_shape(entry, size, error):
    with pytest.raises(error):
        run(entry, W, size)


@each("entry", DISTINCT | {name: EVERY[name] for name in ("Keyed.distinct", "Keyed.remove")})
def test_sizes_without_replacement(entry):
    with pytest.raises(ValueError, match="tuple"):
        run(entry, W, (1, 2))
    with pytest.raises(ValueError, match=f"{2**62} without replacement"):
        run(entry, W, 2**62)


WIDE = np.random.default_rng(0).random((601, 1001))
THREADED = {
    "AliasTable": lambda **o: AliasTable(WIDE[0]).draw(400_001, **o),
    "draw": lambda **o: draw(WIDE[0], 400_001, **o),
    "draw.long": lambda **o: draw(WIDE.ravel(), 40_001, **o),
    "AliasMatrix": lambda **o: AliasMatrix(WIDE, **o).draw(range(601), 701, workers=o["workers"]),
    **{
        f"rows-{k}-{replace}-{log}": lambda k=k, replace=replace, log=log, **o: draw(
            WIDE, k, replace=replace, log=log, **o
        )
        for k in (1, 30, 700)
        for replace in (True, False)
        for log in (True, False)
    },
}


@each("call", THREADED)
def test_draws_do_not_depend_on_workers(call):
    streams = {workers: Stream(1) for workers in (1, 2, 7, -1)}
    alone, *others = (call(rng=rng, workers=workers) for workers, rng in streams.items())
    assert all(np.array_equal(alone, drawn) for drawn in others)
    assert len({stream.position for stream in streams.values()}) == 1


@each("call", {name: THREADED[name] for name in ("AliasTable", "draw", "AliasMatrix")})
@pytest.mark.parametrize(
    ("workers", "error"), [(0, ValueError), (-2, ValueError), (1.5, TypeError)]
)
def test_bad_workers(call, workers, error):
    with pytest.raises(error):
        call(workers=workers)


class World:
    """Samplers with streams of their own, so that a pickle shows any change to them."""

    def __init__(self):
        self.table, self.items = AliasTable(W, rng=1), AliasTable(W, population="abcd", rng=1)
        self.dynamic = DynamicSampler([1e308, 0, 1], rng=2)
        self.keyed = KeyedSampler({"a": 1e308, "b": 0, "c": 1}, rng=3)
        self.matrix = AliasMatrix([[1, 2], [0, 0]], rng=4)
        self.reservoir = reservoir(W, 2, 5)


REFUSED_WITH_RNG = {
    "table size": lambda w, rng: w.table.draw(-1, rng=rng),
    "table memory": lambda w, rng: w.table.draw(2**62, rng=rng),
    "table workers": lambda w, rng: w.table.draw(workers=0, rng=rng),
    "table tuple": lambda w, rng: w.items.draw((1, 2), rng=rng),
    "dynamic memory": lambda w, rng: w.dynamic.draw(2**62, rng=rng),
    "dynamic too many": lambda w, rng: w.dynamic.draw(3, replace=False, rng=rng),
    "dynamic remove": lambda w, rng: w.dynamic.draw_and_remove(3, rng=rng),
    "dynamic all excluded": lambda w, rng: w.dynamic.draw(exclude=[0, 2], rng=rng),
    "dynamic exclude": lambda w, rng: w.dynamic.draw(exclude=[0, 3], rng=rng),
    "dynamic few left": lambda w, rng: w.dynamic.draw(2, replace=False, exclude=[0], rng=rng),
    "keyed memory": lambda w, rng: w.keyed.draw(2**62, rng=rng),
    "keyed remove": lambda w, rng: w.keyed.draw_and_remove(3, rng=rng),
    "keyed all excluded": lambda w, rng: w.keyed.draw(exclude=["a", "c"], rng=rng),
    "keyed unhashable": lambda w, rng: w.keyed.draw(exclude=["a", []], rng=rng),
    "matrix empty row": lambda w, rng: w.matrix.draw([0, 1], rng=rng),
    "matrix row": lambda w, rng: w.matrix.draw([0, 2], rng=rng),
    "matrix if_empty": lambda w, rng: w.matrix.draw(0, if_empty=1, rng=rng),
    "matrix memory": lambda w, rng: w.matrix.draw(0, 2**62, rng=rng),
    "draw weight": lambda w, rng: draw([1, -1], rng=rng),
    "draw last row": lambda w, rng: draw([[1, 1], [0, 1]], 2, replace=False, rng=rng),
    "draw population": lambda w, rng: draw(W, population="ab", rng=rng),
    "draw memory": lambda w, rng: draw(W, 2**62, rng=rng),
    "AliasTable": lambda w, rng: AliasTable([0], rng=rng),
    "DynamicSampler": lambda w, rng: DynamicSampler([1e308] * 2, rng=rng),
    "KeyedSampler": lambda w, rng: KeyedSampler({"a": -1}, rng=rng),
    "AliasMatrix": lambda w, rng: AliasMatrix([[-1]], rng=rng),
    "from_csr": lambda w, rng: AliasMatrix.from_csr(indptr=[0, 2], indices=[0], data=[1], rng=rng),
    "Reservoir": lambda w, rng: Reservoir(-1, rng=rng),
    "Stream": lambda w, rng: Stream(rng, position=-1),
    "alias_choice": lambda w, rng: alias_choice("ab", [0, 0], rng=rng),
    "alias_choice memory": lambda w, rng: alias_choice("ab", [1, 1], 2**62, rng=rng),
    "alias_sample": lambda w, rng: alias_sample("ab", [1, 1], 3, rng=rng),
    "alias_sample_once": lambda w, rng: alias_sample_once("a", [1, 1], rng=rng),
}
REFUSED_CHANGES = {
    "set": lambda w: w.dynamic.__setitem__(0, -1),
    "set total": lambda w: w.dynamic.__setitem__(1, 1e308),
    "set index": lambda w: w.dynamic.__setitem__([0, 3], 5),
    "set many": lambda w: w.dynamic.__setitem__([0, 1], [5, math.nan]),
    "set repeated total": lambda w: w.dynamic.__setitem__([2, 2, 1], [7, 8, 1e308]),
    "set lengths": lambda w: w.dynamic.__setitem__(slice(None), [1, 2]),
    "append": lambda w: w.dynamic.append(1e308),
    "extend": lambda w: w.dynamic.extend([1, "2"]),
    "extend total": lambda w: w.dynamic.extend([1] * 100 + [1e308]),
    "new key": lambda w: w.keyed.__setitem__("d", 1e308),
    "update": lambda w: w.keyed.update(a=1, d=1, e=-1),
    "update total": lambda w: w.keyed.update(c=5, d=1e308),
    "update pairs": lambda w: w.keyed.update([("d", 1), ([], 1)]),
    "adjust": lambda w: w.keyed.adjust("c", add=-2),
    "adjust total": lambda w: w.keyed.adjust("c", scale=1e308),
    "setdefault": lambda w: w.keyed.setdefault("d", None),
    "add": lambda w: w.reservoir.add([1e9, -1]),
    "add population": lambda w: w.reservoir.add([1e9], population="a"),
    "merge": lambda w: w.reservoir.merge(reservoir([1e9], 3, 6)),
    "merge population": lambda w: w.reservoir.merge(reservoir({"a": 1e9}, 2, 6)),
    "bad rng": lambda w: w.dynamic.draw_and_remove(rng="seed"),
}
REFUSALS = (ValueError, TypeError, IndexError, MemoryError)


@each("call", REFUSED_WITH_RNG)
@pytest.mark.parametrize("make", [lambda _: None, Stream, np.random.default_rng])
def test_a_refused_call_moves_no_randomness(call, make):
    world, rng = World(), make(0)
    before = pickle.dumps((world, rng)), random.getstate()
    with pytest.raises(REFUSALS):
        call(world, rng)
    assert (pickle.dumps((world, rng)), random.getstate()) == before


@each("call", REFUSED_CHANGES)
def test_a_refused_change_changes_nothing(call):
    world, untouched = World(), World()
    with pytest.raises(REFUSALS):
        call(world)
    assert pickle.dumps(world) == pickle.dumps(untouched)
    # A pickle holds neither the sums nor the count of positive weights.
    for name in ("dynamic", "keyed"):
        sampler, twin = getattr(world, name), getattr(untouched, name)
        assert sampler.total == twin.total
        assert listed(sampler.draw_and_remove(2)) == listed(twin.draw_and_remove(2))
        with pytest.raises(ValueError, match="positive"):
            sampler.draw()
