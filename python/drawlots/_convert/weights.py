"""Any container of weights, as a native array. The core checks the values."""

import array
import math
import numbers
import reprlib
from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import foreign

_READ_IN_PLACE = (np.dtype(np.float64), np.dtype(np.float32), np.dtype(np.int64))
_PLAIN_NUMBERS = frozenset(
    {float, int, bool, np.bool_, np.float16, np.float32, np.float64}
    | {np.dtype(code).type for code in np.typecodes["AllInteger"]}
)
_TEXT = (str, bytes, bytearray)

# The flat position of an entry that no float can stand for, and what it is.
Flaw = tuple[int, str]


class Converted(NamedTuple):
    values: NDArray[Any]
    """C-contiguous, aligned and native: float64, float32 or int64."""
    keys: tuple[Any, ...] | None
    """The keys of a mapping."""
    labelled: bool
    """Whether it was a Series whose labels are not its positions."""
    flaw: str | None
    """What the first NaN stands for, if not for NaN."""


def weights(given: Any, log: bool) -> Converted:
    keys = None
    if isinstance(given, Mapping):
        pairs = list(given.items())
        keys = tuple(key for key, _ in pairs)
        given = np.fromiter((weight for _, weight in pairs), object, len(pairs))
    values, flaw = _as_numbers(given, log)
    if flaw is not None and np.isnan(values.ravel()[: flaw[0]]).any():
        flaw = None
    return Converted(values, keys, _has_labels(given), flaw and flaw[1])


def _has_labels(given: Any) -> bool:
    if not foreign.is_a(given, "pandas", "Series"):
        return False
    index, count = given.index, len(given)
    if foreign.is_a(index, "pandas", "RangeIndex"):
        return range(index.start, index.stop, index.step) != range(count)
    labels = np.asarray(index)
    return count > 0 and not (labels.dtype.kind in "iu" and (labels == np.arange(count)).all())


def _as_numbers(given: Any, log: bool) -> tuple[NDArray[Any], Flaw | None]:
    values, hidden = _as_array(given)
    flaws: list[Flaw] = []
    if values.dtype.kind not in "biufO":
        raise TypeError(f"weights must be real numbers, not {_kind_name(values.dtype)}")
    if hidden is not None and hidden.any():
        values = np.where(hidden, np.nan, values)
        flaws.append((int(hidden.argmax()), "masked" if foreign.is_masked(given) else "null"))
    if values.dtype.kind == "O" or values.dtype.itemsize > 8:
        values = _narrow(values, log, flaws)
    dtype = values.dtype if values.dtype in _READ_IN_PLACE else np.float64
    values = np.asarray(values, dtype, order="C")
    return values if values.flags.aligned else values.copy(), min(flaws, default=None)


def _as_array(given: Any) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """The values in any dtype, and which of them are null or masked."""
    if foreign.is_masked(given):
        return np.asarray(given), np.ma.getmaskarray(given)
    if isinstance(given, np.ndarray | np.generic):
        return np.asarray(given), None
    if type(given) in (list, tuple):
        return _from_items(given), None
    if foreign.is_pandas_column(given):
        can_be_null = not isinstance(given.dtype, np.dtype) or given.dtype.kind == "O"
        return np.asarray(given), np.asarray(given.isna()) if can_be_null else None
    if foreign.is_polars_column(given):
        return given.to_numpy(), given.is_null().to_numpy() if given.null_count() else None
    if foreign.is_arrow_column(given):
        return np.asarray(given), np.asarray(given.is_null()) if given.null_count else None
    if foreign.is_tensor(given):
        # NumPy has no bfloat16 or float8, and float32 holds all their values.
        short = given.is_floating_point() and given.element_size() < 4
        return (given.detach().float() if short else given).numpy(force=True), None
    _refuse_other_containers(given)
    if isinstance(given, array.array | memoryview) or hasattr(given, "__array__"):
        return np.asarray(given), None
    if not isinstance(given, Iterable) and not hasattr(given, "__getitem__"):
        return np.array(given, object), None
    return _from_items(list(given)), None


def _refuse_other_containers(given: object) -> None:
    kind = type(given).__name__
    if isinstance(given, _TEXT):
        raise TypeError(f"weights must be real numbers, not {kind}")
    if isinstance(given, Set):
        raise TypeError(f"weights need an order and repeats, so they cannot be a set ({kind})")
    if foreign.is_frame(given):
        raise TypeError(f"weights cannot be a {kind}; pass one column, or an array of its rows")
    if foreign.is_sparse(given):
        raise TypeError("weights cannot be a sparse matrix here; use AliasMatrix, or .toarray()")


def _from_items(items: list[Any] | tuple[Any, ...]) -> NDArray[Any]:
    """NumPy's own guess would parse text, drop masks and read a mapping's keys."""
    if _PLAIN_NUMBERS.issuperset(map(type, items)):
        try:
            return np.fromiter(items, np.float64, len(items))
        except OverflowError:
            pass  # The slow way names the int that is too large.
    elif _is_row(items[0]):
        return _from_rows(items)
    return np.fromiter(items, object, len(items))


def _from_rows(rows: list[Any] | tuple[Any, ...]) -> NDArray[Any]:
    arrays = []
    for i, row in enumerate(rows):
        if isinstance(row, Mapping):
            raise TypeError(f"row {i} of the weights is a mapping; pass its values")
        values, hidden = _as_array(row)
        if values.dtype.kind not in "biufO":
            raise TypeError(f"weights must be real numbers, not {_kind_name(values.dtype)}")
        arrays.append(values if hidden is None else np.where(hidden, np.array(None), values))
        if values.shape != arrays[0].shape:
            shapes = f"row 0 has shape {arrays[0].shape} but row {i} has {values.shape}"
            raise ValueError(f"the rows of the weights differ in length: {shapes}")
    return np.array(arrays)


def _is_row(item: object) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, _TEXT) and getattr(item, "ndim", 1)


def _narrow(values: NDArray[Any], log: bool, flaws: list[Flaw]) -> NDArray[np.float64]:
    """Objects or long doubles as float64, with NaN for those that none can stand for."""
    floats = np.empty(values.size)
    for position, value in enumerate(values.flat):
        number = _as_float(value, position, log)
        if isinstance(number, str):
            flaws.append((position, number))
        floats[position] = math.nan if isinstance(number, str) else number
    return floats.reshape(values.shape)


def _as_float(value: Any, position: int, log: bool) -> float | str:
    """The nearest float, or what is wrong with a number."""
    if type(value) is float:
        return value
    if foreign.is_a(value, "numpy.ma", "MaskedArray") and not value.ndim and value.mask:
        return "masked"
    if foreign.is_a(value, "pyarrow", "Scalar"):
        value = value.as_py()
    elif (isinstance(value, np.ndarray) or foreign.is_tensor(value)) and not value.ndim:
        value = value.item()
    if value is None or foreign.is_a(value, "pandas.api.typing", "NAType"):
        return "null"
    if foreign.is_a(value, "decimal", "Decimal"):
        if value.is_nan():
            return math.nan
    elif _is_row(value) and not isinstance(value, Set | Mapping):
        raise ValueError(f"the weight at position {position} must be a single number")
    elif not isinstance(value, numbers.Real | np.bool_) or isinstance(value, np.timedelta64):
        found = f"{reprlib.repr(value)} of type {type(value).__name__}"
        raise TypeError(f"weights must be real numbers, but position {position} is {found}")
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if math.isinf(number) and value != number:
        return f"{_abbreviate(value)}, too large for a float"
    if number == 0 and value != 0 and not log:
        return f"{_abbreviate(value)}, too small for a float"
    return number


def _abbreviate(value: Any) -> str:
    if not isinstance(value, numbers.Rational):
        return str(value)
    # Python refuses to print an int of more than 4300 digits.
    exponent = math.log10(abs(int(value.numerator))) - math.log10(int(value.denominator))
    return f"about {'-' if value < 0 else ''}1e{round(exponent):+}"


def _kind_name(dtype: np.dtype[Any]) -> str:
    names = {"U": "text", "T": "text", "S": "bytes", "c": "complex numbers", "M": "dates"}
    return f"{names.get(dtype.kind, 'values')} of dtype {dtype}"
