"""Pickle and `copy`.

The files in pickles/ stand for what users have saved, so they are never written again. Each holds
what `PINNED` makes, at protocol 4 and under NumPy 1.26, whose pickles NumPy 2 also reads.
"""

import copy
import pickle
import zlib
from pathlib import Path

import numpy as np
import pytest

from drawlots import AliasMatrix, AliasTable, DynamicSampler, KeyedSampler, Reservoir, Stream
from support import assert_fits, each, listed, need, reservoir, shares

W = list(range(40))
MAKERS = {
    "AliasTable": lambda rng: AliasTable(W, rng=rng),
    "AliasTable.list": lambda rng: AliasTable(W, population=list(map(str, W)), rng=rng),
    "AliasTable.array": lambda rng: AliasTable(W, population=np.array(W) / 2, rng=rng),
    "AliasTable.objects": lambda rng: AliasTable(W, population=np.array(W, object), rng=rng),
    "DynamicSampler": lambda rng: DynamicSampler(W, rng=rng),
    "KeyedSampler": lambda rng: KeyedSampler(zip(map(str, W), W, strict=True), rng=rng),
    "AliasMatrix": lambda rng: AliasMatrix([W, [0] * 40], rng=rng),
    "AliasMatrix.csr": lambda rng: AliasMatrix.from_csr(
        indptr=[0, 40, 40], indices=W[::-1], data=W, rng=rng
    ),
    "Reservoir": lambda rng: reservoir(W, 30, rng),
    "Stream": Stream,
}
COPIERS = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    **{
        f"protocol {p}": lambda value, p=p: pickle.loads(pickle.dumps(value, p))
        for p in range(2, pickle.HIGHEST_PROTOCOL + 1)
    },
}


def use(value):
    """The next draws of any object."""
    if isinstance(value, Stream):
        return AliasTable(W).draw(30, rng=value).tolist()
    if isinstance(value, Reservoir):
        value.add(W * 3)
        return listed(value.result())
    if isinstance(value, AliasMatrix):
        return value.draw(range(len(value)), 30, if_empty=-1).tolist()
    return listed(value.draw(30))


@each("make", MAKERS)
@each("clone", COPIERS)
def test_a_seeded_copy_resumes_on_its_own(make, clone):
    original = make(1)
    first = use(original)
    twin = clone(original)
    assert type(twin) is type(original) and repr(twin) == repr(original)
    later = [use(twin), use(twin)]
    assert later == [use(original), use(original)] and first not in later


@each("make", {name: make for name, make in MAKERS.items() if name != "Stream"})
@each("clone", COPIERS)
def test_unseeded_copies_differ(make, clone):
    original = make(None)
    use(original)
    a, b, c = map(use, [clone(original), clone(original), original])
    assert a != b != c != a


@each("clone", COPIERS)
def test_a_stream_with_a_fresh_seed_is_seeded(clone):
    stream = Stream()
    assert use(clone(stream)) == use(stream)


@each("clone", {name: clone for name, clone in COPIERS.items() if name != "copy"})
def test_a_shared_stream_stays_shared(clone):
    stream = Stream(1)
    names = ["AliasTable", "DynamicSampler", "KeyedSampler", "AliasMatrix"]
    group = [*(MAKERS[name](stream) for name in names), stream]
    twins = clone(group)
    assert list(map(use, twins)) == list(map(use, group))
    assert twins[-1].position == stream.position == 180


@each("clone", COPIERS)
@pytest.mark.parametrize("sampler", [DynamicSampler(), KeyedSampler(), Reservoir(0)], ids=repr)
def test_an_empty_sampler(clone, sampler):
    assert repr(clone(sampler)) == repr(sampler)


@each("clone", COPIERS)
def test_a_copy_has_its_own_weights(clone):
    for sampler in (DynamicSampler([1, 2]), KeyedSampler({0: 1, 1: 2})):
        clone(sampler)[0] = 9
        assert sampler.total == 3


@each("clone", COPIERS)
def test_keys_resume_after_a_deletion(clone):
    sampler = KeyedSampler({"a": 1, "b": 2, "c": 3}, rng=0)
    del sampler["a"]
    twin = clone(sampler)
    sampler["d"] = twin["d"] = 4
    assert use(twin) == use(sampler)


class Pool(KeyedSampler):
    def __init__(self, name):
        super().__init__(rng=0)
        self.name = name


class Member:
    pass


@each("clone", COPIERS)
def test_a_subclass_whose_keys_refer_back_to_it(clone):
    pool, member = Pool("web"), Member()
    pool[member], member.pool = 1, pool
    twin = clone(pool)
    assert (type(twin), twin.name) == (Pool, "web")
    assert twin.draw().pool is (pool if clone is copy.copy else twin)


def test_only_a_deep_copy_copies_the_items():
    item = Member()
    table, kept = AliasTable({item: 1}), reservoir({item: 1}, 1, 0)
    assert copy.copy(table).draw() is copy.copy(kept).result()[0] is item
    assert item not in (copy.deepcopy(table).draw(), copy.deepcopy(kept).result()[0])


def test_sizes():
    def size(value):
        return len(pickle.dumps(value))

    n, rows = 10_000, 100
    weights, keys = np.arange(1.0, n + 1), list(map(str, range(n)))
    csr = {"indptr": range(0, n + 1, n // rows), "indices": range(n), "data": weights}
    assert size(AliasTable(weights, rng=0)) <= 9 * n
    assert size(DynamicSampler(weights, rng=0)) <= 9 * n
    assert size(AliasTable(weights, population=keys, rng=0)) <= 9 * n + size(keys)
    assert size(KeyedSampler(zip(keys, weights, strict=True), rng=0)) <= 9 * n + size(keys)
    assert size(AliasMatrix(weights.reshape(rows, -1), rng=0)) <= 9 * n + 8 * rows
    assert size(AliasMatrix.from_csr(**csr, rng=0)) <= (9 + 4) * n + 8 * rows
    assert size(reservoir(weights, 1000, 0, batch=100)) <= 24 * 1000 + 300


@pytest.mark.parametrize(
    "make", [AliasTable, lambda w, population: reservoir(w, len(w), 0, population=population)]
)
def test_a_tensor_population_is_not_saved_once_for_each_item(make):
    rows = need("torch").ones(50, 1000)
    assert len(pickle.dumps(make([1] * 50, population=rows))) < 2 * len(pickle.dumps(rows))


def state_and_loader(value):
    """The core's bytes in a pickle, and a function that loads the pickle with others instead."""
    _, arguments, *state = value.__reduce__()
    saved, whole = (state[0] if state else arguments)[0], pickle.dumps(value, 3)

    def framed(data):
        short = pickle.SHORT_BINBYTES + bytes([len(data) % 256])
        return (
            short if len(data) < 256 else pickle.BINBYTES + len(data).to_bytes(4, "little")
        ) + data

    assert whole.count(framed(saved)) == 1
    return saved, lambda other: pickle.loads(whole.replace(framed(saved), framed(other)))


def sealed(body):
    return body + zlib.crc32(body).to_bytes(4, "little")


def changed(data):
    for i, byte in enumerate(data):
        for new in {byte ^ 1, byte ^ 0x80, 0, 0xFF} - {byte}:
            yield data[:i] + bytes([new]) + data[i + 1 :]


@each("make", MAKERS)
def test_a_pickle_cut_short(make):
    whole = pickle.dumps(make(1))
    for length in range(len(whole)):
        with pytest.raises((pickle.UnpicklingError, EOFError)):
            pickle.loads(whole[:length])


@each("make", MAKERS)
def test_damage_to_the_state_is_noticed(make):
    saved, load = state_and_loader(make(1))
    cut = [saved[:length] for length in range(len(saved))]
    resealed = [sealed(body) for body in [*cut[:-4], saved[:-4] + b"\0"]]
    for damaged in [*cut, *resealed, *changed(saved)]:
        with pytest.raises(ValueError, match="saved state"):
            load(damaged)


@each("make", MAKERS)
def test_damage_behind_a_right_checksum_gives_an_error_or_a_working_sampler(make):
    saved, load = state_and_loader(make(1))
    assert sealed(saved[:-4]) == saved
    for body in changed(saved[:-4]):
        try:
            loaded = load(sealed(body))
        except ValueError:
            continue
        drawn = use(loaded)
        if isinstance(loaded, AliasTable | DynamicSampler | KeyedSampler):
            assert all(0 <= float(item) < 40 for item in drawn)


@each("make", MAKERS)
def test_a_newer_format_gets_a_clear_error(make):
    saved, load = state_and_loader(make(1))
    with pytest.raises(ValueError, match=r"version 999.*upgrade"):
        load(sealed(saved[:4] + (999).to_bytes(2, "little") + saved[6:-4]))


def test_the_state_of_another_class_is_refused():
    saved, _ = state_and_loader(DynamicSampler(W))
    with pytest.raises(ValueError, match="another type"):
        state_and_loader(AliasTable(W))[1](saved)


def with_stream(make):
    stream = Stream(7, position=5)
    return make(stream), stream


def ranked(population, **options):
    """Its result is the last item and then the first, whatever the seed."""
    weights = [0, -np.inf, 1e30] if options else [1, 0, 1e300]
    return reservoir(weights, 3, 7, population=population, **options)


ITEMS = {
    "objects": [None, "b", (2, 3)],
    "scalars": np.array(["a", "b", "long"]),
    "object_array": np.array([None, "b", 3], object),
    "rows": np.arange(6, dtype="<i8").reshape(3, 2),
    "object_rows": np.array([[None, 1], ["b", 2], ["c", 3]], object),
    "records": np.array([(1, 0.5), (2, 1.5), (3, 2.5)], "<i4,<f8"),
    "masked": np.ma.array([1.0, 2.0, 3.0], mask=[1, 0, 0]),
}
PINNED = {
    "stream": lambda: Stream(2**100 + 7, position=5),
    "alias_table": lambda: with_stream(lambda s: AliasTable({"a": 1, "b": 0, "c": 3}, rng=s)),
    "dynamic_sampler": lambda: with_stream(lambda s: DynamicSampler([0.1, 0, 5e-324], rng=s)),
    "keyed_sampler": lambda: with_stream(lambda s: KeyedSampler({"a": 0.1, (1, 2): 0}, rng=s)),
    "alias_matrix": lambda: with_stream(
        lambda s: AliasMatrix.from_csr(indptr=[0, 2, 2], indices=[9, 4], data=[1, 3], rng=s)
    ),
    "reservoir": lambda: ranked(None),
    "reservoir_log": lambda: ranked(None, log=True),
    **{f"reservoir_{name}": lambda items=items: ranked(items) for name, items in ITEMS.items()},
}


def pinned(name):
    assert name in PINNED
    return pickle.loads((Path(__file__).parent / "pickles" / f"{name}.pickle").read_bytes())


def test_the_pinned_stream():
    assert repr(pinned("stream")) == f"Stream({2**100 + 7}, position=5)"


@pytest.mark.parametrize(
    "name", ["alias_table", "dynamic_sampler", "keyed_sampler", "alias_matrix"]
)
def test_a_pinned_sampler_keeps_its_stream(name):
    sampler, stream = pinned(name)
    assert repr(stream) == "Stream(7, position=5)"
    sampler.draw(0) if name == "alias_matrix" else sampler.draw()
    assert stream.position == 6


def test_the_contents_of_pinned_samplers():
    table, matrix = pinned("alias_table")[0], pinned("alias_matrix")[0]
    assert table.probabilities().tolist() == pytest.approx([0.25, 0, 0.75], abs=2**-48)
    assert_fits(table.draw(2000), dict(zip("abc", shares([1, 0, 3]), strict=True)))
    assert list(pinned("dynamic_sampler")[0]) == [0.1, 0, 5e-324]
    assert list(pinned("keyed_sampler")[0].items()) == [("a", 0.1), ((1, 2), 0)]
    assert (len(matrix), matrix.draw(1, if_empty=-1)) == (2, -1)
    assert_fits(matrix.draw(0, 2000), {9: 0.25, 4: 0.75})


@pytest.mark.parametrize(("name", "weight"), [("reservoir", 1e150), ("reservoir_log", 1e15)])
def test_a_pinned_reservoir_goes_on(name, weight):
    kept = pinned(name)
    assert (kept.seen, kept.result().tolist()) == (3, [2, 0])
    kept.add([weight])
    assert kept.result().tolist() == [2, 3, 0]


@pytest.mark.parametrize("name", ITEMS)
def test_the_items_of_a_pinned_reservoir(name):
    result, items = pinned(f"reservoir_{name}").result(), ITEMS[name]
    assert type(result) is type(items)
    assert getattr(result, "dtype", None) == getattr(items, "dtype", None)
    assert listed(result) == listed(items[::-2])
