"""Samplers let go of what they no longer hold, cycles included."""

import contextlib
import copy
import gc
import pickle
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest

import drawlots
from drawlots import AliasMatrix, AliasTable, DynamicSampler, KeyedSampler, Reservoir, Stream
from stress import PATIENCE


class Node:
    owner = None


def reservoir_of(population):
    reservoir = Reservoir(2)
    reservoir.add([1], population=population)
    return reservoir


def merged(node):
    reservoir = Reservoir(2)
    reservoir.merge(reservoir_of([node]))
    return reservoir


HOLDERS = {
    "table, list": lambda node: AliasTable([1], population=[node]),
    "table, tuple": lambda node: AliasTable([1], population=(node,)),
    "table, mapping": lambda node: AliasTable({node: 1}),
    "table, iterator": lambda node: AliasTable([1], population=iter([node])),
    "table, object array": lambda node: AliasTable([1], population=np.array([node])),
    "table, object rows": lambda node: AliasTable([1], population=np.array([[node, 0]])),
    "key": lambda node: KeyedSampler({node: 1}),
    "key in a tuple": lambda node: KeyedSampler({(node, 0): 1}),
    "reservoir, list": lambda node: reservoir_of([node]),
    "reservoir, object array": lambda node: reservoir_of(np.array([node])),
    "reservoir, object rows": lambda node: reservoir_of(np.array([[node, 0]])),
    "reservoir, merged": merged,
}


def use(holder):
    return holder.result() if isinstance(holder, Reservoir) else holder.draw(30_000)


def count_nodes():
    """A weak reference would not do: it dies even if the collector then fails to break a cycle."""
    gc.collect()
    return sum(type(thing) is Node for thing in gc.get_objects())


@pytest.fixture
def few_objects():
    gc.freeze()  # Hides all older objects, so that collecting and counting are quick.
    yield
    gc.unfreeze()


@pytest.mark.usefixtures("few_objects")
@pytest.mark.parametrize("kind", HOLDERS)
def test_a_cycle_is_collected_but_only_once_it_is_unreachable(kind):
    before, node = count_nodes(), Node()
    holder = HOLDERS[kind](node)
    node.owner = holder, copy.copy(holder)
    drawn, alive = use(holder), weakref.ref(node)
    del node, holder
    gc.collect()
    assert len(use(alive().owner[0])) == len(drawn)
    del drawn
    assert count_nodes() == before


@pytest.mark.usefixtures("few_objects")
def test_a_reservoir_that_holds_itself_is_collected():
    before, reservoir = count_nodes(), Reservoir(2)
    reservoir.add([1, 1], population=[reservoir, Node()])
    del reservoir
    assert count_nodes() == before


@pytest.mark.parametrize("kind", HOLDERS)
def test_no_call_keeps_a_reference(kind):
    node = Node()
    before = sys.getrefcount(node)
    holder = HOLDERS[kind](node)
    use(holder)
    use(copy.copy(holder))
    pickle.dumps(holder)
    del holder
    assert sys.getrefcount(node) == before


@pytest.mark.parametrize("count", [3, 5000])
@pytest.mark.parametrize(
    "remove",
    [
        lambda sampler: sampler.clear(),
        lambda sampler: sampler.draw_and_remove(len(sampler)),
        lambda sampler: [sampler.pop(key) for key in sampler],
        lambda sampler: [sampler.popitem() for _ in sampler],
    ],
)
def test_removed_keys_are_released_at_once(remove, count):
    sampler = KeyedSampler({Node(): 1 for _ in range(count)})
    alive = weakref.WeakSet(sampler)
    remove(sampler)
    assert not alive


@pytest.mark.parametrize(
    "call",
    [
        lambda node, weights, rng: AliasTable(weights, population=[node, 0], rng=rng),
        lambda node, weights, rng: AliasMatrix(weights, rng=rng),
        lambda node, weights, rng: DynamicSampler(weights, rng=rng),
        lambda node, weights, rng: KeyedSampler({node: 1e308, 0: 1e308}, rng=rng),
        lambda node, weights, rng: KeyedSampler({node: 1}).draw(exclude=[node], rng=rng),
        lambda node, weights, rng: Reservoir(1, rng=rng).add(weights, population=[node, 0]),
        lambda node, weights, rng: drawlots.draw(weights, population=[node, 0], rng=rng),
    ],
)
@pytest.mark.usefixtures("few_objects")
def test_a_refused_call_keeps_no_reference(call):
    arguments = Node(), np.array([1.0, -1.0]), Stream(0)
    before = list(map(sys.getrefcount, arguments))
    with pytest.raises(ValueError):
        call(*arguments)
    gc.collect()
    assert list(map(sys.getrefcount, arguments)) == before


def test_a_reservoir_holds_a_bounded_number_of_items():
    reservoir, alive = Reservoir(10, log=True, rng=0), weakref.WeakSet()
    for level in range(300):  # Each batch beats all before it.
        batch = [Node() for _ in range(20)]
        alive.update(batch)
        reservoir.add([level * 100.0] * 20, population=batch)
    assert 10 <= len(alive) <= 200


def add_and_delete():
    sampler = KeyedSampler({str(-i): 1 for i in range(1, 100)})
    for i in range(1_000_000):
        sampler[str(i)] = 1
        if i % 4:
            del sampler[str(i)]
        else:
            sampler[sampler.draw_and_remove()] = sampler.pop(str(i), 1)
            sampler.pop(str(i), None)
        yield


def build_and_drop():
    weights, items = np.ones(40), np.array([Node() for _ in range(40)])
    for i in range(20_000):
        table = AliasTable(weights, population=items, rng=i)
        sampler, keyed = DynamicSampler(weights, rng=i), KeyedSampler({"a": 1}, rng=i)
        table.draw(40), table.probabilities(), sampler[:], AliasMatrix([[1]]).draw([0] * 40)
        sampler.draw(40, return_probabilities=True), copy.copy(sampler), list(keyed.items())
        drawlots.draw(weights, 40, replace=False), drawlots.create_alias_table(weights)
        reservoir_of([i]).result()
        with contextlib.suppress(ValueError):
            sampler[:] = -weights
        yield


def add_batches():
    reservoir = Reservoir(10, log=True, rng=0)
    for i in range(200_000):
        reservoir.add([i], population=[str(i)])
        yield


def growth_in_kib(rounds):
    def peak():
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

    for _ in range(2000):
        next(rounds)
    before = peak()
    for _ in rounds:
        pass
    return peak() - before


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("rounds", [add_and_delete, build_and_drop, add_batches])
def test_memory_stays_flat(rounds):
    # In a new process, where no freed memory is there to hide a leak.
    command = [sys.executable, __file__, rounds.__name__]
    assert int(subprocess.check_output(command, timeout=PATIENCE)) < 1024


if __name__ == "__main__":
    print(growth_in_kib(globals()[sys.argv[1]]()))
