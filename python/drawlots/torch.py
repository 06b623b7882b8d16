"""Weighted samplers for PyTorch's DataLoader. Needs the extra `drawlots[torch]`."""

import itertools
import operator
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import torch

from . import _convert
from ._core import AliasTable, Reservoir, Stream, draw

if TYPE_CHECKING:
    from ._types import Weights

__all__ = ["DistributedWeightedSampler", "WeightedRandomSampler"]

# Indices become Python ints this many at a time, so that a long epoch takes no more memory.
_BLOCK = 8192
_WORD = 2**64


def _integer(name: str, value: object, low: int, high: int = _WORD) -> int:
    # ValueError also for a wrong type, because callers of torch's samplers expect that.
    if isinstance(value, int | np.integer) and not isinstance(value, bool) and low <= value < high:
        return int(value)
    most = "2**64 - 1" if high == _WORD else high - 1
    raise ValueError(f"{name} must be an integer from {low} to {most}, but is {value!r}")


class _Epoch(NamedTuple):
    """All the randomness of one epoch."""

    seed: int
    number: int

    def stream(self, position: int = 0) -> Stream:
        # Not Stream.child, which cannot start at a position.
        return Stream(self.number * _WORD + self.seed, position=position)


class _Sampler(torch.utils.data.Sampler[int]):
    """What both samplers share. They differ in how they choose an epoch."""

    num_replicas = 1
    rank = 0

    def __init__(self, weights: "Weights", num_samples: int, replacement: bool) -> None:
        self.num_samples = _integer("num_samples", num_samples, 1, 2**63)
        if type(replacement) is not bool:
            raise ValueError(f"replacement must be True or False, but is {replacement!r}")
        self.replacement = replacement
        self.weights = weights

    @property
    def weights(self) -> torch.Tensor:
        """The sampler's own float64 copy. Each epoch reads it anew: change it, or assign to it."""
        return self._weights

    @weights.setter
    def weights(self, weights: "Weights") -> None:
        if isinstance(weights, Mapping):
            raise TypeError("weights cannot be a mapping; give one for each index of the dataset")
        if isinstance(weights, Iterator):
            weights = list(weights)
        Reservoir(0).add(weights)  # The core's checks, and nothing else.
        self._weights = torch.from_numpy(_convert.weights(weights, False)[0].astype(np.float64))

    def __len__(self) -> int:
        return self.num_samples // self.num_replicas

    def __iter__(self) -> "_Indices":
        return _Indices.at(_Cursor(self))

    def _upcoming(self) -> _Epoch:
        """The epoch that would start now."""
        raise NotImplementedError

    def _start(self, epoch: _Epoch) -> None:
        """Move on from `epoch`, which has started."""
        raise NotImplementedError

    def _restore(self, epoch: _Epoch, started: bool) -> None:
        """Return to where a checkpoint was taken: in `epoch`, or just before it."""
        raise NotImplementedError


class _Cursor:
    """A place in one epoch of one rank."""

    def __init__(self, sampler: _Sampler) -> None:
        self.sampler = sampler
        self.epoch: _Epoch | None = None
        self.block: Iterator[int] = iter(())
        self.block_end = 0

    def blocks(self) -> Iterator[Iterator[int]]:
        # Nothing happens before the first `next`: loaders make iterators that they never use.
        sampler, epoch = self.sampler, self.epoch or self.sampler._upcoming()
        length, rank, ranks = len(sampler), sampler.rank, sampler.num_replicas
        if sampler.replacement:
            table = AliasTable(sampler.weights, rng=epoch.stream(self.block_end * ranks))
        else:
            table = None
            order = draw(sampler.weights, sampler.num_samples, replace=False, rng=epoch.stream())
        if self.epoch is None:
            self.epoch = epoch
            sampler._start(epoch)
        step = max(_BLOCK // ranks, 1)
        for start in range(self.block_end, length, step):
            end = min(start + step, length)
            if table is None:
                drawn = order[start * ranks : end * ranks]
            else:
                drawn = table.draw((end - start) * ranks)
            self.block, self.block_end = iter(drawn[rank::ranks].tolist()), end
            yield self.block


class _Indices(itertools.chain[int]):
    """One epoch, with the two methods by which a StatefulDataLoader saves and resumes it.

    It is a chain because a `__next__` in Python would cost more than all the rest together.
    """

    _cursor: _Cursor

    @classmethod
    def at(cls, cursor: _Cursor) -> Self:
        indices: Self = cls.from_iterable(cursor.blocks())  # type: ignore[assignment]
        indices._cursor = cursor
        return indices

    def state_dict(self) -> dict[str, int]:
        cursor = self._cursor
        seed, number = cursor.epoch or cursor.sampler._upcoming()
        given = cursor.block_end - operator.length_hint(cursor.block)
        return {"seed": seed, "epoch": number, "given": given, "length": len(cursor.sampler)}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        cursor, length = self._cursor, len(self._cursor.sampler)
        if cursor.epoch is not None:
            raise ValueError("this epoch has started; load the state into a new iterator")
        if state["length"] != length:
            raise ValueError(f"the saved epoch has {state['length']} indices, not {length}")
        epoch = _Epoch(_integer("seed", state["seed"], 0), _integer("epoch", state["epoch"], 0))
        given = _integer("given", state["given"], 0, length + 1)
        cursor.sampler._restore(epoch, started=given > 0)
        if given > 0:
            cursor.epoch, cursor.block_end = epoch, given


class WeightedRandomSampler(_Sampler):
    """Draws indices by weight, in place of torch.utils.data.WeightedRandomSampler.

    It has no limit of 2**24 items, never gives an item of weight zero, and resumes under
    torchdata's StatefulDataLoader.

    Parameters
    ----------
    weights : numbers
        One for each index of the dataset, finite and not negative. They are copied to `.weights`.
    num_samples : int
        The number of indices in an epoch.
    replacement : bool
        If False, each next index is drawn in proportion to its weight among those left.
    generator : torch.Generator or None
        Seeds the sampler. None means torch's default, which torch.manual_seed sets.
    """

    def __init__(
        self,
        weights: "Weights",
        num_samples: int,
        replacement: bool = True,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__(weights, num_samples, replacement)
        if generator is not None and not isinstance(generator, torch.Generator):
            raise TypeError(f"generator must be a torch.Generator, not {type(generator).__name__}")
        self.generator = generator
        self._next = _Epoch(0, 0)
        self._promised: _Epoch | None = None
        self._generator_seed: int | None = None
        self._epoch_of_word: dict[int, _Epoch] = {}

    def _source(self) -> torch.Generator:
        return torch.default_generator if self.generator is None else self.generator

    def _upcoming(self) -> _Epoch:
        # Epochs count on from one seed, since a checkpoint cannot know what else will draw from the
        # generator. Yet the generator still rules: a new seed starts a new count, and a word that
        # comes again, because the generator was set back, gives the epoch that it gave before.
        if self._promised is None:
            source = self._source()
            word = int(torch.randint(2**63 - 1, (), generator=source, device=source.device))
            if source.initial_seed() != self._generator_seed:
                self._count_from(_Epoch(word, 0))
            self._promised = self._epoch_of_word.setdefault(word, self._next)
        return self._promised

    def _count_from(self, epoch: _Epoch) -> None:
        self._next, self._epoch_of_word = epoch, {}
        self._generator_seed = self._source().initial_seed()

    def _start(self, epoch: _Epoch) -> None:
        self._next = max(self._next, _Epoch(epoch.seed, epoch.number + 1))
        self._promised = None

    def _restore(self, epoch: _Epoch, started: bool) -> None:
        self._count_from(epoch)
        self._promised = epoch
        if started:
            self._start(epoch)


class DistributedWeightedSampler(_Sampler):
    """Shares out one weighted draw an epoch among the ranks of a distributed job.

    The draw is the same for any number of ranks. Rank r gets its entries r, r + num_replicas, ...,
    and `num_samples // num_replicas` of them: nothing is padded.

    Parameters
    ----------
    weights : numbers
        One for each index of the whole dataset, the same on all ranks. Copied to `.weights`.
    num_samples : int
        The number of indices in an epoch, over all ranks.
    replacement : bool
        If False, no index comes twice in an epoch, on one rank or on two.
    num_replicas, rank : int or None
        By default, those of torch.distributed's default process group.
    seed : int
        The same on all ranks.
    """

    def __init__(
        self,
        weights: "Weights",
        num_samples: int,
        replacement: bool = True,
        *,
        num_replicas: int | None = None,
        rank: int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(weights, num_samples, replacement)
        if num_replicas is None or rank is None:
            if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
                raise ValueError("give num_replicas and rank, or call init_process_group first")
            if num_replicas is None:
                num_replicas = torch.distributed.get_world_size()
            if rank is None:
                rank = torch.distributed.get_rank()
        self.num_replicas = _integer("num_replicas", num_replicas, 1)
        self.rank = _integer("rank", rank, 0, self.num_replicas)
        if self.num_samples < self.num_replicas:
            raise ValueError(f"num_samples is {num_samples}, too few for {num_replicas} ranks")
        self.seed = _integer("seed", seed, 0)
        self.epoch = 0
        self._epoch_is_set = False

    def set_epoch(self, epoch: int) -> None:
        """Choose the next epoch. Without this, it is the one after the last."""
        self.epoch, self._epoch_is_set = _integer("epoch", epoch, 0), True

    def _upcoming(self) -> _Epoch:
        return _Epoch(self.seed, self.epoch)

    def _start(self, epoch: _Epoch) -> None:
        self.epoch, self._epoch_is_set = (epoch.number + 1) % _WORD, False

    def _restore(self, epoch: _Epoch, started: bool) -> None:
        self.seed = epoch.seed
        # torchdata loads a state only after the loop has called set_epoch, which must stand.
        if not self._epoch_is_set:
            self.epoch = epoch.number
        if started and self.epoch == epoch.number:
            self._start(epoch)
