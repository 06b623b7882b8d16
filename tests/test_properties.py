"""Generated weights and histories against naive models in exact arithmetic."""

import math
import pickle
import sys
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from drawlots import AliasTable, DynamicSampler, KeyedSampler, create_alias_table
from support import (
    LOG_WITH_REPLACEMENT,
    LOG_WITHOUT_REPLACEMENT,
    SUMMING,
    WITH_REPLACEMENT,
    WITHOUT_REPLACEMENT,
    assert_within_bound,
    classic_chances,
    listed,
    reservoir,
    run,
    without,
)


def weights_up_to(exponent):
    spread = st.builds(
        math.ldexp, st.floats(0.5, 1, exclude_max=True), st.integers(-1074, exponent)
    )
    return st.sampled_from([0.0, -0.0, 5e-324, 1.0]) | st.floats(0, 10) | spread


def lists_of(value, padding):
    """Short lists, some of them spread out among padding so as to reach other engines."""
    return st.builds(
        lambda values, gap: [x for value in values for x in [padding] * gap + [value]],
        st.lists(value, min_size=1, max_size=20),
        st.sampled_from([0, 0, 3, 50]),
    )


ANY = weights_up_to(1024) | st.just(sys.float_info.max)
SUMMABLE = weights_up_to(1000)
LOGIT = st.floats(allow_nan=False, max_value=sys.float_info.max) | st.floats(-100, 100)
SEED = st.integers(0, 2**64)
# A draw of a smaller share than this is taken for a fault.
NEGLIGIBLE = Fraction(1, 2**40)


def assert_plausible(drawn, weights, replace):
    left = {i: Fraction(weight) for i, weight in weights if weight}
    total = sum(left.values())
    for item in drawn:
        assert left[item] > total * NEGLIGIBLE
        if not replace:
            total -= left.pop(item)


@given(lists_of(ANY, 0.0).filter(any))
def test_tables_are_within_the_bound(weights):
    assert_within_bound(AliasTable(weights).probabilities().tolist(), weights)
    prob, alias = create_alias_table(weights)
    assert_within_bound(classic_chances(prob, alias), weights)
    for i, (own, other) in enumerate(zip(prob, alias, strict=True)):
        assert 0 <= own <= 1 and (own == 1) == (other == i) and weights[other] > 0


@pytest.mark.parametrize("replace", [True, False])
@given((lists_of(ANY, 0.0) | lists_of(SUMMABLE, 0.0)).filter(any), st.integers(1, 20), SEED)
def test_draws_follow_the_weights(replace, weights, k, seed):
    entries = WITH_REPLACEMENT if replace else WITHOUT_REPLACEMENT
    k = k if replace else min(k, sum(weight > 0 for weight in weights))
    for entry in (without(entries, *SUMMING) if max(weights) > 2**1000 else entries).values():
        drawn = run(entry, weights, k, seed)
        assert len(drawn) == k
        assert_plausible(drawn, enumerate(weights), replace)


@pytest.mark.parametrize("replace", [True, False])
@given(lists_of(LOGIT, -math.inf).filter(lambda w: max(w) > -math.inf), st.integers(1, 20), SEED)
def test_draws_follow_the_logits(replace, logits, k, seed):
    for entry in (LOG_WITH_REPLACEMENT if replace else LOG_WITHOUT_REPLACEMENT).values():
        left = {i: Fraction(logit) for i, logit in enumerate(logits) if logit > -math.inf}
        count = k if replace else min(k, len(left))
        drawn = run(entry, logits, count, seed)
        assert len(drawn) == count
        for item in drawn:
            assert left[item] - max(left.values()) > math.log(NEGLIGIBLE)
            if not replace:
                del left[item]


@given(lists_of(ANY, 0.0), st.integers(0, 25), st.integers(1, 70), st.booleans(), SEED)
def test_batches_do_not_matter(weights, k, batch, log, seed):
    cut, whole = (reservoir(weights, k, seed, batch=b, log=log) for b in (batch, None))
    assert cut.result().tolist() == whole.result().tolist()


class Machine(RuleBasedStateMachine):
    """What both samplers do. The model is a dict from index or key to weight."""

    def __init__(self):
        super().__init__()
        self.sampler, self.model = self.kind(), {}

    def some_keys(self, data):
        return data.draw(st.lists(st.sampled_from(list(self.model)), max_size=6))

    @precondition(lambda self: self.model)
    @rule(data=st.data(), k=st.integers(1, 40), replace=st.booleans(), seed=SEED)
    def draw(self, data, k, replace, seed):
        exclude = self.some_keys(data)
        left = [(key, w) for key, w in self.model.items() if w and key not in exclude]
        options = {"replace": replace, "exclude": exclude, "rng": seed}
        if not left or not replace:
            with pytest.raises(ValueError, match="positive"):
                self.sampler.draw(len(left) + 1, **options)
        if left:
            drawn = self.sampler.draw(k if replace else min(k, len(left)), **options)
            assert_plausible(listed(drawn), left, replace)

    @precondition(lambda self: any(self.model.values()))
    @rule(k=st.integers(1, 40), seed=SEED)
    def draw_and_remove(self, k, seed):
        k = min(k, sum(weight > 0 for weight in self.model.values()))
        drawn = listed(self.sampler.draw_and_remove(k, rng=seed))
        assert_plausible(drawn, self.model.items(), replace=False)
        for key in drawn:
            self.forget(key)

    @rule()
    def save_and_load(self):
        self.sampler = pickle.loads(pickle.dumps(self.sampler))

    @invariant()
    def is_as_if_freshly_built(self):
        assert self.contents() == self.model and len(self.sampler) == len(self.model)
        exact, fresh = sum(map(Fraction, self.model.values())), self.kind(self.sampler)
        assert abs(Fraction(self.sampler.total) - exact) <= exact / 2**48
        assert self.sampler.total == fresh.total
        if exact:
            assert listed(self.sampler.draw(30, rng=0)) == listed(fresh.draw(30, rng=0))


class DynamicMachine(Machine):
    kind = DynamicSampler

    def contents(self):
        return dict(enumerate(self.sampler))

    def forget(self, index):
        self.model[index] = 0.0

    @rule(weight=SUMMABLE)
    def append(self, weight):
        assert self.sampler.append(weight) == len(self.model)
        self.model[len(self.model)] = weight

    @rule(weights=st.lists(SUMMABLE, max_size=9), times=st.sampled_from([1, 8]))
    def extend(self, weights, times):
        self.sampler.extend(weights * times)
        self.model.update(enumerate(weights * times, len(self.model)))

    @precondition(lambda self: self.model)
    @rule(data=st.data(), at_once=st.booleans())
    def assign(self, data, at_once):
        pairs = [(index, data.draw(SUMMABLE)) for index in self.some_keys(data)]
        if at_once:
            self.sampler[[index for index, _ in pairs]] = [weight for _, weight in pairs]
        for index, weight in () if at_once else pairs:
            self.sampler[index - len(self.model)] = weight
        self.model.update(pairs)

    @rule(bad=st.sampled_from([[-1], [math.nan], [1e308, 1e308]]), before=st.integers(0, 70))
    def refuse(self, bad, before):
        with pytest.raises(ValueError, match=r"position|infinite"):
            self.sampler.extend([1] * before + bad)


# -1 and -2 share a hash, and 1.0 equals 1.
KEY = st.integers(-2, 12) | st.sampled_from(["a", "b", 1.0, (1, 2), None])


class KeyedMachine(Machine):
    kind = KeyedSampler

    def contents(self):
        assert all(self.sampler[key] == weight for key, weight in self.model.items())
        return dict(self.sampler.items())

    def forget(self, key):
        del self.model[key]

    @rule(key=KEY, weight=SUMMABLE)
    def assign(self, key, weight):
        self.sampler[key] = self.model[key] = weight

    @rule(pairs=st.lists(st.tuples(KEY, SUMMABLE), max_size=9), more=st.sampled_from([0, 70]))
    def update(self, pairs, more):
        pairs = [(key, 1.0) for key in range(more)] + pairs
        self.sampler.update(pairs)
        self.model.update(pairs)

    @rule(key=KEY, weight=SUMMABLE)
    def setdefault(self, key, weight):
        assert self.sampler.setdefault(key, weight) == self.model.setdefault(key, weight)

    @rule(key=KEY)
    def pop(self, key):
        assert self.sampler.pop(key, None) == self.model.pop(key, None)
        assert key not in self.sampler

    @precondition(lambda self: self.model)
    @rule(data=st.data(), scale=st.floats(0, 1), add=SUMMABLE)
    def adjust(self, data, scale, add):
        for key in self.some_keys(data):
            self.model[key] = self.model[key] * scale + add
            assert self.sampler.adjust(key, scale=scale, add=add) == self.model[key]

    @rule(keys=st.lists(KEY, min_size=2, max_size=5, unique=True))
    def refuse(self, keys):
        with pytest.raises(ValueError, match="infinite"):
            self.sampler.update(dict.fromkeys(keys, 1e308))


TestDynamic, TestKeyed = DynamicMachine.TestCase, KeyedMachine.TestCase
TestDynamic.settings = TestKeyed.settings = settings(max_examples=25, stateful_step_count=30)
