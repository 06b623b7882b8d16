"""A weighted sample of the rows of a Dask DataFrame. Needs the extra `drawlots[dask]`.

The first pass sums up the weights of each partition. One task turns the summaries into a share for
each partition. The second pass takes those rows, each where it lies.
"""

# Most of Dask has no annotations.
# mypy: allow-untyped-calls

import numbers
import zlib
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import dask.dataframe as dd
import numpy as np
from dask.dataframe.dask_expr._expr import Blockwise
from dask.dataframe.dask_expr.io.io import FromGraph
from dask.delayed import delayed

from . import _convert
from ._core import Reservoir, Stream, draw

if TYPE_CHECKING:
    from ._types import Rng

__all__ = ["sample"]

# The most summaries that one task merges.
_FAN_IN = 8


def sample(
    frame: dd.DataFrame, n: int, *, weights: Hashable, replace: bool = False, rng: "Rng" = None
) -> dd.DataFrame:
    """Lazily pick n rows by weight, as `drawlots.draw` would from the whole frame.

    Rows stay in their partitions, in the frame's order. A bad weight, or too few positive ones,
    raises ValueError when the result is computed.

    Parameters
    ----------
    frame : dask.dataframe.DataFrame
        It is read twice, and must give the same rows both times.
    n : int
        The number of rows.
    weights : column name
        Its values must be finite and not negative. A row of weight zero is never picked.
    replace : bool
        If False, each next row is drawn in proportion to its weight among those left. A row's
        chance of being in the sample is then not proportional to its weight.
    rng : int, Stream, numpy.random.Generator or None
        Fixes the seed, now. The same seed and partitions give the same rows on any scheduler.
    """
    _check(frame, n, weights, replace)
    # Twice, so that an int s gives what Stream(s) gives.
    stream = Stream(rng if isinstance(rng, Stream) else Stream(rng))
    job = (_WithReplacement if replace else _WithoutReplacement)(int(n), weights, stream)

    rows = _pinned(frame)
    first = _weights_of(rows, weights).map_partitions(
        _summarise, job, meta=rows._meta, enforce_metadata=False
    )
    level = _frozen(first).to_delayed(optimize_graph=False)
    while len(level) > 1:
        groups = (level[i : i + _FAN_IN] for i in range(0, len(level), _FAN_IN))
        level = [delayed(_merge, pure=True)(job, *group) for group in groups]
    shares = delayed(_share_out, pure=True)(job, level[0])
    second = rows.map_partitions(_take, job, shares, meta=rows._meta, enforce_metadata=False)
    return _frozen(second)


def _check(frame: object, n: object, weights: object, replace: object) -> None:
    if not isinstance(frame, dd.DataFrame):
        raise TypeError(f"frame must be a Dask DataFrame, not {type(frame).__name__}")
    if not isinstance(n, numbers.Integral) or isinstance(n, bool):
        raise TypeError(f"n must be an integer, not {type(n).__name__}")
    if int(n) < 0:
        raise ValueError(f"n must not be negative, but is {n}")
    if not isinstance(replace, bool | np.bool_):
        raise TypeError(f"replace must be True or False, not {type(replace).__name__}")
    if not isinstance(weights, Hashable) or isinstance(weights, dd.Series):
        raise TypeError("weights must be the name of a column; add one with frame.assign")
    if weights not in frame.columns:
        raise KeyError(f"the frame has no column {weights!r}")
    if frame._meta[weights].ndim != 1:
        raise ValueError(f"more than one column is named {weights!r}")


def _pinned(frame: Any) -> Any:
    """Dask's optimisation, less the step that joins partitions when few columns are read."""
    return dd.DataFrame(frame.expr.simplify().lower_completely().simplify())


def _weights_of(rows: Any, weights: Hashable) -> Any:
    """What the first pass reads: the weights alone, if they are sure to line up with the rows."""
    # A shuffle or a join of fewer columns would be another one, with its rows in another order.
    if all(isinstance(step, Blockwise) for step in rows.expr.walk()):
        column = _pinned(rows[[weights]])
        if column.npartitions == rows.npartitions:
            return column
    return rows


def _frozen(frame: Any) -> dd.DataFrame:
    """The frame as tasks that no later optimisation can regroup or renumber.

    Fusing a pass with its reads keeps partitions from travelling, and from waiting in memory.
    """
    fused = frame.expr.fuse()
    parts = fused.__dask_graph__(), frame._meta, frame.divisions, fused.__dask_keys__(), "drawlots"
    # Left to find a token, Dask would hash every task and all the data in it.
    return dd.DataFrame(FromGraph(*parts, _determ_token=fused.deterministic_token))


class _Job:
    """The arguments of one call. Tasks may run twice, so none changes this or its other inputs."""

    def __init__(self, n: int, weights: Hashable, stream: Stream) -> None:
        self.n, self.weights, self.stream = n, weights, stream

    def __dask_tokenize__(self) -> object:
        return type(self).__name__, self.n, repr(self.weights), repr(self.stream)

    def column(self, partition: Any) -> Any:
        return partition[self.weights].reset_index(drop=True)

    def summarise(self, column: Any, number: int) -> Any:
        """Check the weights of a partition, and keep what the draw needs of them."""
        raise NotImplementedError

    def merge(self, summaries: Sequence[Any]) -> Any:
        """The summary of neighbouring runs of partitions."""
        raise NotImplementedError

    def share_out(self, summary: Any, lengths: Sequence[int]) -> Sequence[Any]:
        """The share of each partition, from the summary of all."""
        raise NotImplementedError

    def positions(self, column: Any, number: int, share: Any) -> Any:
        """The sorted positions of a partition's rows in the sample."""
        raise NotImplementedError


class _WithoutReplacement(_Job):
    """A summary is a Reservoir, and a share is the positions that won."""

    def summarise(self, column: Any, number: int) -> Any:
        reservoir = Reservoir(self.n, rng=self.stream.child(number))
        reservoir.add(column)
        return reservoir

    def merge(self, summaries: Sequence[Any]) -> Any:
        merged = Reservoir(self.n)  # It draws nothing, so it needs no seed.
        for reservoir in summaries:
            merged.merge(reservoir)
        return merged

    def share_out(self, summary: Any, lengths: Sequence[int]) -> Sequence[Any]:
        won = np.sort(summary.result())
        if len(won) < self.n:
            raise ValueError(
                f"cannot draw {self.n} rows without replacement: "
                f"only {len(won)} have a positive weight"
            )
        starts = np.cumsum([0, *lengths[:-1]])
        shares = np.split(won, np.searchsorted(won, starts[1:]))
        return [share - start for share, start in zip(shares, starts, strict=True)]

    def positions(self, column: Any, number: int, share: Any) -> Any:
        return share


class _WithReplacement(_Job):
    """A summary lists totals, each as two factors lest it overflow. A share is a count."""

    def summarise(self, column: Any, number: int) -> Any:
        Reservoir(0).add(column)  # The core's checks, and nothing else.
        values = _convert.weights(column, False)[0]
        most = float(values.max(initial=0))
        return [(most, np.divide(values, most or 1.0, dtype=np.float64).sum())]

    def merge(self, summaries: Sequence[Any]) -> Any:
        return [total for summary in summaries for total in summary]

    def share_out(self, summary: Any, lengths: Sequence[int]) -> Sequence[Any]:
        most, multiple = np.transpose(summary)
        totals = most / (most.max() or 1.0) * multiple
        drawn = draw(totals, self.n, rng=self.stream.child(len(lengths)))
        return list(np.bincount(drawn, minlength=len(lengths)))

    def positions(self, column: Any, number: int, share: Any) -> Any:
        return np.sort(draw(column, share, rng=self.stream.child(number))) if share else []


class _Mark(NamedTuple):
    """Enough of a partition's weights to notice that the second pass got other rows."""

    length: int
    checksum: int

    @classmethod
    def of(cls, column: Any) -> "_Mark":
        some = column.iloc[:: len(column) // 256 + 1]
        return cls(len(column), zlib.crc32(_convert.weights(some, False)[0].tobytes()))


@contextmanager
def _naming_partition(number: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"partition {number}: {error}") from None


def _summarise(partition: Any, job: _Job, partition_info: Any = None) -> tuple[Any, list[_Mark]]:
    column, number = job.column(partition), partition_info["number"]
    with _naming_partition(number):
        return job.summarise(column, number), [_Mark.of(column)]


def _merge(job: _Job, *parts: tuple[Any, list[_Mark]]) -> tuple[Any, list[_Mark]]:
    summaries, marks = zip(*parts, strict=True)
    return job.merge(summaries), [mark for run in marks for mark in run]


def _share_out(job: _Job, whole: tuple[Any, list[_Mark]]) -> list[tuple[Any, _Mark]]:
    summary, marks = whole
    return list(zip(job.share_out(summary, [mark.length for mark in marks]), marks, strict=True))


def _take(
    partition: Any, job: _Job, shares: list[tuple[Any, _Mark]], partition_info: Any = None
) -> Any:
    column, number = job.column(partition), partition_info["number"]
    share, mark = shares[number]
    with _naming_partition(number):
        if _Mark.of(column) != mark:
            raise ValueError("its rows changed between two reads; persist the frame, or save it")
        return partition.take(job.positions(column, number, share))
