"""Any container of indices, as a native int64 array."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .foreign import kind_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

_MOST = 2**63 - 1


def integers(name: str, given: Any) -> NDArray[np.int64]:
    """What lies beyond int64 is clamped, and so stays out of range instead of wrapping into it."""
    return _as_int64(name, _as_array(name, given))


def indices(name: str, given: Any) -> tuple[NDArray[np.int64], int | None]:
    """Integers, or the true positions of a boolean mask and its length."""
    values = _as_array(name, given)
    if values.dtype.kind == "b" and values.ndim == 1:
        return _as_int64(name, values.nonzero()[0]), len(values)
    return _as_int64(name, values), None


def csr_parts(matrix: Any) -> tuple[Any, Any, Any] | None:
    """The `indptr`, `indices` and `data` of a scipy.sparse matrix, which is left as it is."""
    if kind_of(type(matrix)) != "sparse":
        return None
    if matrix.ndim != 2:
        raise ValueError(f"weights must be 2-dimensional, but have {matrix.ndim} dimensions")
    csr = matrix.tocsr()
    return csr.indptr, csr.indices[: csr.nnz], csr.data[: csr.nnz]


def _as_array(name: str, given: Any) -> NDArray[Any]:
    kind = kind_of(type(given))
    if kind == "text":
        raise TypeError(f"{name} must be integers, not {type(given).__name__}")
    if kind == "masked" and np.ma.getmaskarray(given).any():
        raise ValueError(f"{name} must not have masked entries")
    if kind == "tensor":
        given = given.numpy(force=True)
    elif not hasattr(given, "__array__") and isinstance(given, Iterable):
        items = list(given)
        values = np.asarray(items)
        # NumPy makes floats of a mix of signed and unsigned integers.
        return np.array(items, object) if values.dtype.kind == "f" else values
    return np.asarray(given)


def _as_int64(name: str, values: NDArray[Any]) -> NDArray[np.int64]:
    if values.dtype.kind == "O":
        values = np.array([_clamp(name, v) for v in values.flat], np.int64).reshape(values.shape)
    elif values.dtype.kind == "u" and values.dtype.itemsize == 8:
        values = np.minimum(values, np.uint64(_MOST))
    elif values.dtype.kind not in "iu" and values.size:
        raise TypeError(f"{name} must be integers, not {values.dtype}")
    values = np.asarray(values, np.int64, order="C")
    return values if values.flags.aligned else values.copy()


def _clamp(name: str, value: Any) -> int:
    # A mask of dtype object must not pass for the indices 0 and 1.
    if isinstance(value, bool | np.bool_) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be integers, not {type(value).__name__}")
    return max(-_MOST, min(operator.index(value), _MOST))
