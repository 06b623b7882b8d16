"""Any container of indices, as a native int64 array."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import foreign

_MOST = np.iinfo(np.int64).max


def integers(name: str, given: Any) -> NDArray[np.int64]:
    """What lies beyond int64 is clamped, and so stays out of range instead of wrapping into it."""
    values = _as_array(name, given)
    if values.dtype.kind == "O":
        if not all(hasattr(value, "__index__") for value in values.flat):
            raise TypeError(f"{name} must be integers")
        clamped = [max(-_MOST, min(operator.index(value), _MOST)) for value in values.flat]
        values = np.array(clamped, np.int64).reshape(values.shape)
    elif values.dtype.kind == "u" and values.dtype.itemsize == 8:
        values = np.minimum(values, np.uint64(_MOST))
    elif values.dtype.kind not in "iu" and values.size:
        raise TypeError(f"{name} must be integers, not {values.dtype}")
    values = np.asarray(values, np.int64, order="C")
    return values if values.flags.aligned else values.copy()


def indices(name: str, given: Any) -> tuple[NDArray[np.int64], int | None]:
    """Integers, or the true positions of a boolean mask and its length."""
    values = _as_array(name, given)
    if values.dtype.kind == "b" and values.ndim == 1:
        return integers(name, np.flatnonzero(values)), len(values)
    return integers(name, values), None


def csr_parts(matrix: Any) -> tuple[Any, Any, Any] | None:
    """The `indptr`, `indices` and `data` of a scipy.sparse matrix, which is left as it is."""
    if not foreign.is_sparse(matrix):
        return None
    if matrix.ndim != 2:
        raise ValueError(f"weights must be 2-dimensional, but have {matrix.ndim} dimensions")
    csr = matrix.tocsr()
    return csr.indptr, csr.indices[: csr.nnz], csr.data[: csr.nnz]


def _as_array(name: str, given: Any) -> NDArray[Any]:
    if isinstance(given, str | bytes | bytearray):
        raise TypeError(f"{name} must be integers, not {type(given).__name__}")
    if foreign.is_masked(given) and np.ma.is_masked(given):
        raise ValueError(f"{name} must not have masked entries")
    if foreign.is_tensor(given):
        given = given.numpy(force=True)
    elif isinstance(given, Iterable) and not hasattr(given, "__array__"):
        given = list(given)
    return np.asarray(given)
