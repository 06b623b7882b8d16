"""Any population, as something to pick items from by position."""

from collections.abc import Iterable, Mapping, MappingView, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import foreign


class Column:
    """A pandas, polars or pyarrow column or a tensor, of which only drawn items are read."""

    def __init__(self, column: Any) -> None:
        self._column = column

    def __len__(self) -> int:
        return len(self._column)

    def pick(self, indices: NDArray[np.int64]) -> list[Any]:
        column = self._column
        if foreign.is_pandas_column(column) or foreign.is_arrow_column(column):
            return _as_list(column.take(indices))
        return _as_list(column[indices])

    def snapshot(self) -> tuple[Any, ...]:
        column = self._column
        return tuple(_as_list(column.clone() if foreign.is_tensor(column) else column))


def population(given: Any) -> Column | tuple[Any, ...]:
    kind = type(given).__name__
    if (
        foreign.is_pandas_column(given)
        or foreign.is_polars_column(given)
        or foreign.is_arrow_column(given)
        or foreign.is_tensor(given)
    ):
        return Column(given)
    if foreign.is_frame(given):
        raise TypeError(f"population cannot be a {kind}; draw indices, and take those rows")
    if isinstance(given, Set) and not isinstance(given, MappingView):
        raise TypeError(f"population cannot be a {kind}, which has no order; pass a list")
    if isinstance(given, Mapping):
        raise TypeError(f"population cannot be a {kind}; pass a list of its keys or values")
    if not isinstance(given, Iterable) and not hasattr(given, "__getitem__"):
        raise TypeError(f"population must be a sequence, not {kind}")
    if not isinstance(given, Iterable) and hasattr(given, "__len__"):
        # A map-style dataset need not raise IndexError at its end.
        return tuple(given[i] for i in range(len(given)))
    return tuple(given)


def _as_list(column: Any) -> list[Any]:
    return list(column) if foreign.is_tensor(column) else list(_python_values(column))


def _python_values(column: Any) -> Any:
    if foreign.is_arrow_column(column):
        return column.to_pylist()
    return column.to_list() if foreign.is_polars_column(column) else column.tolist()
