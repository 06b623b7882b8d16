"""How a Reservoir holds items from batches of any kind. Pickles contain these forms.

An item from a flat array is a NumPy scalar, which knows its dtype. A row or a record is an array of
length one, but a row of objects is a list of its shape and then its entries, because the garbage
collector cannot see into an array. Any other object is a tuple of length one.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .foreign import kind_of

if TYPE_CHECKING:
    from numpy.typing import NDArray


def store_items(items: list[Any]) -> list[Any]:
    return [(item,) for item in items]


def store_array_items(array: NDArray[Any], indices: NDArray[np.int64]) -> list[Any]:
    taken = array[indices]
    if taken.ndim == 1 and taken.dtype.kind == "O":
        return store_items(list(taken))
    if taken.dtype.kind == "O" and type(taken) is np.ndarray:
        return [[row.shape, *row.flat] for row in taken]
    if taken.ndim == 1 and taken.dtype.kind not in "VT" and type(taken) is np.ndarray:
        return list(taken)
    # Copies, so that one winner does not keep all its batch's winners alive.
    return [taken[i : i + 1].copy() for i in range(len(taken))]


def stored_as_list(stored: list[Any]) -> list[Any]:
    return [item if isinstance(item, np.generic) else _unwrap(item) for item in stored]


def stored_as_array(stored: list[Any]) -> NDArray[Any]:
    """Widens within one kind of dtype. Across kinds, nothing is converted: the dtype is object."""
    stored = [_row_of_objects(item) if type(item) is list else item for item in stored]
    layouts = {_layout(item) for item in stored}
    if len(layouts) != 1 or None in layouts:
        return np.fromiter(stored_as_list(stored), object, len(stored))
    if isinstance(stored[0], np.generic):
        return np.array(stored)
    join: Any = np.ma.concatenate if kind_of(type(stored[0])) == "masked" else np.concatenate
    joined: NDArray[Any] = join(stored)
    return joined


def _row_of_objects(item: list[Any]) -> NDArray[Any]:
    shape, *entries = item
    return np.fromiter(entries, object, len(entries)).reshape(1, *shape)


def _unwrap(item: Any) -> Any:
    if type(item) is list:
        return _row_of_objects(item)[0]
    return item[0] if isinstance(item, tuple) else item.copy()[0]


def _layout(item: Any) -> tuple[Any, ...] | None:
    if isinstance(item, tuple):
        return None
    return _family(item.dtype), item.shape, kind_of(type(item))


def _family(dtype: np.dtype[Any]) -> object:
    """Equal for dtypes that widen without loss. Dates do not: a finer unit has a shorter range."""
    if dtype.kind not in "mMV":
        return dtype.kind
    if dtype.names is None:
        return dtype.str
    return tuple((name, dtype[name].shape, _family(dtype[name].base)) for name in dtype.names)
