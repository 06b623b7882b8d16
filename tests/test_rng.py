"""`rng` in all its forms, and `Stream`."""

import itertools

import numpy as np
import pytest

from drawlots import AliasMatrix, AliasTable, DynamicSampler, KeyedSampler, Stream
from support import EVERY, assert_fits, each, listed, without

W = list(range(1, 61))
ENTRIES = without(EVERY, "draw.one", "alias_sample_once", "create_alias_table")
# Each takes the sampler's rng, and gives its `draw`.
SAMPLERS = {
    "AliasTable": lambda rng: AliasTable(W, rng=rng).draw,
    "AliasTable.items": lambda rng: AliasTable(dict(enumerate(W)), rng=rng).draw,
    "AliasTable.large": lambda rng: AliasTable(np.arange(300_000), rng=rng).draw,
    "Dynamic": lambda rng: DynamicSampler(W, rng=rng).draw,
    "Dynamic.large": lambda rng: DynamicSampler(np.arange(300_000), rng=rng).draw,
    "Keyed": lambda rng: KeyedSampler(enumerate(W), rng=rng).draw,
    "AliasMatrix": lambda rng: _first_row(AliasMatrix([W], rng=rng)),
}
SEEDS = {
    "int": lambda s: s,
    "huge int": lambda s: 2**200 + s,
    "int with high bits": lambda s: s << 100,
    "numpy int": np.uint8,
    "list": lambda s: [s, 2],
    "array": lambda s: np.array([s, 2]),
    "SeedSequence": np.random.SeedSequence,
    "BitGenerator": np.random.MT19937,
    "Generator": np.random.default_rng,
    "Stream": Stream,
}


def _first_row(matrix):
    return lambda size=None, **options: matrix.draw(0, size, **options)


def words(stream, count=8):
    return tuple(AliasTable(np.ones(1024)).draw(count, rng=stream).tolist())


@each("seed", SEEDS)
def test_a_seed_decides_the_draws(seed):
    for name, entry in ENTRIES.items():
        first, again, other = (listed(entry(W, 30, seed(s))) for s in (1, 1, 2))
        assert first == again != other, name
    assert words(Stream(seed(1))) == words(Stream(seed(1))) != words(Stream(seed(2)))


@each("entry", ENTRIES)
@pytest.mark.parametrize("seed", [0, np.int64(7), 2**64, 2**128 - 1, 2**128])
def test_an_int_means_that_stream(entry, seed):
    assert listed(entry(W, 30, seed)) == listed(entry(W, 30, Stream(int(seed))))


@each("entry", ENTRIES)
@pytest.mark.parametrize("make", [lambda _: None, Stream, np.random.default_rng, np.random.PCG64])
def test_a_source_is_advanced(entry, make):
    rng = make(0)
    assert listed(entry(W, 30, rng)) != listed(entry(W, 30, rng))


def test_a_generator_is_advanced_once_whatever_the_call():
    states = set()
    for entry, k in itertools.product(ENTRIES.values(), (1, 50)):
        generator = np.random.default_rng(0)
        entry(W, k, generator)
        states.add(generator.random())
    for make in SAMPLERS.values():
        generator = np.random.default_rng(0)
        make(generator)(50)
        states.add(generator.random())
    assert len(states) == 1 and states != {np.random.default_rng(0).random()}


@each("entry", ENTRIES)
@pytest.mark.parametrize(
    ("rng", "error"), [(-1, ValueError), ([-1], ValueError), (1.5, TypeError), ("1", TypeError)]
)
def test_a_bad_rng(entry, rng, error):
    with pytest.raises(error):
        entry(W, 1, rng)


@each("make", SAMPLERS)
def test_draws_do_not_depend_on_how_calls_are_split(make):
    sizes, stream = [3, 5, 0, 1, 255, 257, 1, 30_000, 2], Stream(9)
    whole, in_parts, singly = listed(make(9)(sum(sizes))), make(stream), make(9)
    assert [item for size in sizes for item in in_parts(size)] == whole
    assert stream.position == sum(sizes)
    assert [singly() for _ in range(600)] == whole[:600]
    assert listed(make(Stream(9, position=263))(40)) == whole[263:303]


@each("make", SAMPLERS)
def test_the_rng_of_a_call_replaces_the_samplers_own(make):
    own = Stream(1)
    assert listed(make(own)(20, rng=2)) == listed(make(2)(20))
    assert own.position == 0


@each("make", SAMPLERS)
def test_samplers_share_a_stream(make):
    stream = Stream(1)
    first, second = make(stream), make(stream)
    assert [*first(10), *second(10), *first(10)] == listed(make(1)(30))


def test_a_fresh_seed_is_fixed_from_then_on():
    stream = Stream()
    assert words(stream.child(0)) == words(stream.child(0)) != words(Stream().child(0))


def test_a_child_depends_on_the_seed_and_index_alone():
    parent = Stream(3, position=99)
    child = parent.child(4)
    assert (parent.position, child.position) == (99, 0)
    assert words(child) == words(Stream(3).child(4))


def test_relatives_all_differ():
    streams = [Stream(seed) for seed in range(4)]
    for _ in range(2):
        streams += [s.child(i) for s in streams[-4:] for i in (0, 1, 2, 2**64 - 1)]
    assert len({words(stream) for stream in streams}) == len(streams)


@pytest.mark.parametrize("make", [Stream, Stream(0).child, lambda i: Stream(i).child(0)])
def test_neighbouring_streams_are_independent(make):
    table = AliasTable([1] * 4)
    firsts = np.array([table.draw(rng=make(i)) for i in range(8000)])
    assert_fits(firsts[::2] * 4 + firsts[1::2], [1 / 16] * 16)


@pytest.mark.parametrize("boundary", [2**32, 2**33, 2**63, 2**64])
def test_positions_carry_and_wrap(boundary):
    stream = Stream(1, position=boundary - 3)
    assert words(stream, 300)[3:] == words(Stream(1, position=boundary % 2**64), 297)
    assert stream.position == (boundary + 297) % 2**64


@pytest.mark.parametrize(
    ("word", "error"), [(-1, ValueError), (2**64, ValueError), (1.0, TypeError)]
)
def test_a_bad_position_or_index(word, error):
    with pytest.raises(error):
        Stream(0, position=word)
    with pytest.raises(error):
        Stream(0).child(word)


def test_position_is_read_only():
    with pytest.raises(AttributeError):
        Stream(0).position = 1


def test_repr_gives_the_same_stream():
    stream = Stream(0).child(5)
    words(stream)
    assert words(eval(repr(stream))) == words(stream)
