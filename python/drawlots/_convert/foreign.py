"""Recognising other libraries' containers without importing those libraries."""

import sys


def is_a(value: object, module: str, *classes: str) -> bool:
    """Whether `value` is one of the classes. If their module is not loaded, it cannot be."""
    loaded = sys.modules.get(module)
    return loaded is not None and any(isinstance(value, getattr(loaded, c, ())) for c in classes)


def is_pandas_column(value: object) -> bool:
    return is_a(value, "pandas", "Series", "Index") or is_a(
        value, "pandas.api.extensions", "ExtensionArray"
    )


def is_polars_column(value: object) -> bool:
    return is_a(value, "polars", "Series")


def is_arrow_column(value: object) -> bool:
    return is_a(value, "pyarrow", "Array", "ChunkedArray")


def is_tensor(value: object) -> bool:
    return is_a(value, "torch", "Tensor")


def is_masked(value: object) -> bool:
    return is_a(value, "numpy.ma", "MaskedArray")


def is_sparse(value: object) -> bool:
    return is_a(value, "scipy.sparse", "sparray", "spmatrix")


def is_frame(value: object) -> bool:
    return (
        is_a(value, "pandas", "DataFrame")
        or is_a(value, "polars", "DataFrame", "LazyFrame")
        or is_a(value, "pyarrow", "Table", "RecordBatch")
    )
