import copy
import itertools
import json
import os
import pickle
import subprocess
import sys
import tracemalloc
from collections import Counter
from decimal import Decimal

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from torch.utils.data import DataLoader

from drawlots.torch import DistributedWeightedSampler, WeightedRandomSampler

pytestmark = [
    pytest.mark.filterwarnings("ignore:This DataLoader will create:UserWarning"),
    pytest.mark.filterwarnings("ignore:.*use of fork\\(\\) may lead:DeprecationWarning"),
    pytest.mark.filterwarnings("ignore:'set_vital' is deprecated:UserWarning"),
]

WEIGHTS = [i % 5 for i in range(50)]


def plain(weights, num_samples, replacement=True):
    return WeightedRandomSampler(weights, num_samples, replacement)


def with_generator(weights, num_samples, replacement=True):
    generator = torch.Generator().manual_seed(torch.initial_seed())
    return WeightedRandomSampler(weights, num_samples, replacement, generator)


def ranked(weights, num_samples, replacement=True, rank=0, ranks=1, seed=0):
    return DistributedWeightedSampler(
        weights, num_samples, replacement, num_replicas=ranks, rank=rank, seed=seed
    )


def second_of_two(weights, num_samples, replacement=True):
    return ranked(weights, 2 * num_samples, replacement, 1, 2, torch.initial_seed())


both_samplers = pytest.mark.parametrize("make", [plain, ranked])
both_ways = pytest.mark.parametrize("replacement", [True, False])


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


def assert_chances(outcomes, chances):
    counts, total = Counter(outcomes), len(outcomes)
    assert counts.keys() <= chances.keys()
    for outcome, p in chances.items():
        assert abs(counts[outcome] - total * p) < 4.5 * (total * p * (1 - p)) ** 0.5, outcome


def run_python(source, *arguments, **options):
    command = [sys.executable, "-c", source, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def test_importing_drawlots_loads_neither_extra():
    source = "import sys, drawlots; print({'torch', 'dask', 'pandas'} & set(sys.modules))"
    assert run_python(source).communicate(timeout=60)[0].strip() == "set()"


@both_samplers
def test_chances_with_replacement(make):
    drawn = list(make([10, 0, 5, 1], 100_000))
    assert len(drawn) == 100_000 and {type(index) for index in drawn} == {int}
    assert_chances(drawn, {0: 10 / 16, 2: 5 / 16, 3: 1 / 16})


@both_samplers
def test_chances_without_replacement_over_epochs(make):
    w = {0: 4, 2: 2, 3: 1}
    sampler = make([4, 0, 2, 1], 2, False)
    chances = {(a, b): w[a] / 7 * w[b] / (7 - w[a]) for a, b in itertools.permutations(w, 2)}
    assert_chances([tuple(sampler) for _ in range(4000)], chances)


@both_ways
def test_more_than_2_to_the_24_items(replacement):
    weights = torch.zeros(2**24 + 1)
    weights[-1] = 1
    assert list(plain(weights, 1, replacement)) == [2**24]


@both_samplers
def test_zero_weights_never_fill_up_an_epoch(make):
    sampler = make([0, 2, 5], 3, False)
    with pytest.raises(ValueError, match=r"3.*2"):
        list(sampler)
    sampler.weights[0] = 1
    drawn = list(sampler)
    torch.manual_seed(0)
    assert drawn == list(make([1, 2, 5], 3, False))


@both_samplers
def test_a_huge_epoch_takes_little_memory(make):
    tracemalloc.start()
    try:
        sampler = make(WEIGHTS, 10**12)
        assert sum(1 for _ in itertools.islice(sampler, 200_000)) == 200_000
        assert tracemalloc.get_traced_memory()[1] < 1e6
    finally:
        tracemalloc.stop()
    assert len(sampler) == 10**12


@both_samplers
@both_ways
def test_each_epoch_reads_the_weights_anew(make, replacement):
    given = torch.tensor([1.0, 0, 0], dtype=torch.float64)
    sampler = make(given, 1, replacement)
    given[:] = torch.tensor([0, 0, 1])
    assert list(sampler) == [0]
    sampler.weights[:2] = torch.tensor([0, 1])
    assert list(sampler) == [1] and given.tolist() == [0, 0, 1]
    sampler.weights = [0, 0, 0, 1]
    assert list(sampler) == [3] and sampler.weights.dtype == torch.float64
    with pytest.raises(ValueError, match="position 1"):
        sampler.weights = [1, -1]
    assert list(sampler) == [3]
    sampler.weights[2] = float("nan")
    with pytest.raises(ValueError, match="position 2"):
        list(sampler)


@pytest.mark.parametrize(
    "weights",
    [
        torch.tensor(WEIGHTS, dtype=torch.bfloat16),
        torch.tensor(WEIGHTS, dtype=torch.float32, requires_grad=True),
        np.array(WEIGHTS, ">i2"),
        [Decimal(weight) for weight in WEIGHTS],
        iter(WEIGHTS),
    ],
    ids=["bfloat16", "grad", "big-endian", "Decimal", "iterator"],
)
def test_any_container_gives_the_same_draws(weights):
    assert list(ranked(weights, 100)) == list(ranked(WEIGHTS, 100))


@both_samplers
@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([3, -2], 1), ValueError, "position 1 is -2"),
        (([3, None], 1), ValueError, "position 1 is null"),
        ((np.ma.array([1, 2], mask=[0, 1]), 1), ValueError, "position 1 is masked"),
        (([[1, 2]], 1), ValueError, "dimension"),
        ((["1"], 1), TypeError, "real numbers"),
        (({1: 2}, 1), TypeError, "mapping"),
        (([1], 0), ValueError, "num_samples"),
        (([1], 1.0), ValueError, "num_samples"),
        (([1], True), ValueError, "num_samples"),
        (([1], 1, "no"), ValueError, "replacement"),
    ],
)
def test_bad_arguments(make, arguments, error, message):
    with pytest.raises(error, match=message):
        make(*arguments)


def test_bad_generator_ranks_and_epochs():
    with pytest.raises(TypeError, match="torch.Generator"):
        WeightedRandomSampler([1], 1, generator=7)
    with pytest.raises(ValueError, match="init_process_group"):
        DistributedWeightedSampler([1], 1)
    with pytest.raises(ValueError, match="rank must be an integer from 0 to 1"):
        ranked([1], 4, rank=2, ranks=2)
    with pytest.raises(ValueError, match="too few for 5 ranks"):
        ranked([1], 4, ranks=5)
    with pytest.raises(ValueError, match="seed"):
        ranked([1], 4, seed=-1)
    with pytest.raises(ValueError, match="epoch"):
        ranked([1], 4).set_epoch(-1)


def test_manual_seed_rules_new_and_used_samplers():
    def two_epochs(sampler, seed):
        torch.manual_seed(seed)
        return list(sampler), list(sampler)

    used = plain(WEIGHTS, 30)
    first = two_epochs(used, 1)
    assert first[0] != first[1]
    assert two_epochs(used, 1) == two_epochs(plain(WEIGHTS, 30), 1) == first
    assert two_epochs(used, 2) == two_epochs(plain(WEIGHTS, 30), 2) != first
    assert two_epochs(used, 1) == first


def test_two_samplers_on_one_generator_differ():
    assert list(plain(WEIGHTS, 30)) != list(plain(WEIGHTS, 30))


def test_a_generator_is_used_in_place_of_the_default():
    sampler, before = with_generator(WEIGHTS, 30), torch.get_rng_state()
    state = sampler.generator.get_state()
    first = list(sampler)
    assert first != list(sampler)
    sampler.generator.set_state(state)
    assert first == list(sampler)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("make", [with_generator, ranked])
def test_copies_go_on_alike(make):
    sampler = make(WEIGHTS, 30)
    list(sampler)
    copies = copy.deepcopy(sampler), pickle.loads(pickle.dumps(sampler))
    assert list(copies[0]) == list(copies[1]) == list(sampler)


@both_ways
@pytest.mark.parametrize("ranks", [2, 3, 7])
def test_ranks_share_out_one_draw(replacement, ranks):
    weights, size = np.arange(30_000), 20_003
    whole = list(ranked(weights, size, replacement))
    for rank in range(ranks):
        sampler = ranked(weights, size, replacement, rank, ranks)
        assert len(sampler) == size // ranks
        assert list(sampler) == whole[rank::ranks][: size // ranks]


def test_set_epoch_picks_what_would_have_come():
    sampler = ranked(WEIGHTS, 30)
    epochs = [list(sampler) for _ in range(4)]
    assert len({*map(tuple, epochs), tuple(ranked(WEIGHTS, 30, seed=1))}) == 5
    sampler.set_epoch(2)
    iter(sampler)
    assert [list(sampler), list(sampler)] == epochs[2:]


@pytest.mark.parametrize("make", [with_generator, ranked])
@pytest.mark.parametrize("persistent", [False, True])
def test_a_loader_with_workers(make, persistent):
    sampler, twin = make(WEIGHTS, 30), make(WEIGHTS, 30)
    loader = DataLoader(range(50), 4, sampler=sampler, num_workers=2, persistent_workers=persistent)
    assert len(loader) == 8
    for _ in range(2):
        assert torch.cat(list(loader)).tolist() == list(twin)


RANK = """
import json, sys, torch
from drawlots.torch import DistributedWeightedSampler

group = torch.distributed
group.init_process_group("gloo", init_method=sys.argv[1], rank=int(sys.argv[2]), world_size=2)
sampler = DistributedWeightedSampler(range(50), 21, replacement=False, seed=5)
epochs = []
for _ in range(2):
    mine = torch.cat(list(torch.utils.data.DataLoader(range(50), 4, sampler=sampler)))
    shares = [torch.empty_like(mine) for _ in range(2)]
    group.all_gather(shares, mine)
    epochs.append(torch.stack(shares, 1).flatten().tolist())
group.destroy_process_group()
print(json.dumps(epochs))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="names the loopback interface")
def test_two_real_ranks(tmp_path):
    env = {**os.environ, "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    ranks = [run_python(RANK, (tmp_path / "store").as_uri(), rank, env=env) for rank in range(2)]
    try:
        outputs = [process.communicate(timeout=120)[0] for process in ranks]
    finally:
        for process in ranks:
            process.kill()
    alone = ranked(range(50), 21, False, seed=5)
    expected = [list(alone)[:20], list(alone)[:20]]
    assert [json.loads(output.splitlines()[-1]) for output in outputs] == [expected, expected]


@pytest.mark.parametrize("make", [plain, second_of_two])
@both_ways
@pytest.mark.parametrize("stop", [0, 1, 4096, 8192, 8193, 10_000])
def test_an_iterator_resumes_across_blocks(make, replacement, stop):
    weights = np.arange(30_000)
    indices = iter(make(weights, 10_000, replacement))
    list(itertools.islice(indices, stop))
    resumed = iter(make(weights, 10_000, replacement))
    resumed.load_state_dict(json.loads(json.dumps(indices.state_dict())))
    assert resumed.state_dict() == indices.state_dict()
    assert list(resumed) == list(indices)


def test_a_state_that_does_not_fit_changes_nothing():
    indices = iter(ranked(WEIGHTS, 30, seed=1))
    state = indices.state_dict()
    sampler = ranked(WEIGHTS, 30)
    for change, message in [({"length": 15}, "15 indices, not 30"), ({"given": 31}, "given")]:
        with pytest.raises(ValueError, match=message):
            iter(sampler).load_state_dict(state | change)
    assert list(sampler) == list(ranked(WEIGHTS, 30))
    next(indices)
    with pytest.raises(ValueError, match="has started"):
        indices.load_state_dict(state)


def stateful_loader(sampler, **options):
    module = pytest.importorskip("torchdata.stateful_dataloader")
    return module.StatefulDataLoader(range(50), sampler=sampler, **options)


def train(loader, epochs, set_epoch, checkpoints=None):
    """The (epoch, batch) pairs. A checkpoint has the epoch to go on with, and the batches done."""
    batches = []

    def save(epoch):
        if checkpoints is not None:
            checkpoints.append((epoch, len(batches), pickle.dumps(loader.state_dict())))

    for epoch in epochs:
        if set_epoch:
            loader.sampler.set_epoch(10 * epoch + 3)
        if epoch == 0:
            save(epoch)
        for batch in loader:
            torch.rand(3)  # As dropout would.
            batches.append((epoch, np.asarray(batch).tolist()))
            save(epoch)
        save(epoch + 1)
    return batches


def assert_resumes(make, set_epoch, replacement, options, stops=None):
    def loader(seed):
        torch.manual_seed(seed)
        return stateful_loader(make(WEIGHTS, 12, replacement), **options)

    checkpoints = []
    whole = train(loader(1), range(3), set_epoch, checkpoints)
    assert whole == train(loader(1), range(3), set_epoch)
    assert len({str([batch for e, batch in whole if e == epoch]) for epoch in range(3)}) == 3
    for stop in stops or range(len(checkpoints)):
        epoch, done, state = checkpoints[stop]
        resumed, later = loader(1 + stop % 2), []
        resumed.load_state_dict(pickle.loads(state))
        assert train(resumed, range(epoch, 3), set_epoch, later) == whole[done:], stop
        if later and not stops:
            epoch, more, state = later[0]
            resumed = loader(3)
            resumed.load_state_dict(pickle.loads(state))
            assert train(resumed, range(epoch, 3), set_epoch) == whole[done + more :], stop


@pytest.mark.parametrize(
    ("make", "set_epoch"),
    [(plain, False), (with_generator, False), (second_of_two, False), (second_of_two, True)],
)
@both_ways
@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 4},
        {"batch_size": 5},
        {"batch_size": 5, "drop_last": True},
        {"batch_size": None},
    ],
    ids=str,
)
def test_a_stateful_loader_resumes_anywhere(make, set_epoch, replacement, options):
    assert_resumes(make, set_epoch, replacement, options)


@pytest.mark.parametrize(
    ("make", "set_epoch", "options"),
    [
        (plain, False, {"batch_size": 4, "num_workers": 2, "persistent_workers": True}),
        (plain, False, {"batch_size": 5, "num_workers": 1}),
        (second_of_two, True, {"batch_size": 4, "num_workers": 1}),
        (second_of_two, False, {"batch_size": 5, "num_workers": 2, "persistent_workers": True}),
    ],
)
def test_a_stateful_loader_with_workers_resumes(make, set_epoch, options):
    # Before the first batch, after it, after the last, after the loop, and in the next epoch.
    assert_resumes(make, set_epoch, True, options, stops=[0, 1, 3, 4, 6])
