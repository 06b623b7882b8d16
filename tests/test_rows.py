"""`draw` on weights of two or more dimensions."""

import numpy as np
import pytest

from drawlots import draw
from support import each, need


@pytest.mark.parametrize("outer", [(1,), (5,), (2, 3), (2, 1, 3), (0,), (2, 0)])
@pytest.mark.parametrize("size", [None, 0, 1, 50, (), (2, 4)])
@pytest.mark.parametrize("width", [1, 7, 300])
def test_each_row_has_its_own_draws(outer, size, width):
    only = np.random.default_rng(0).integers(width, size=outer)
    drawn = draw(np.eye(width)[only], size, rng=0)
    inner = () if size is None else np.empty(size).shape
    assert (drawn.dtype, drawn.shape) == (np.int64, outer + inner)
    assert (drawn == only.reshape(outer + (1,) * len(inner))).all()


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("k", [1, 2, 5])
@pytest.mark.parametrize("width", [5, 16, 17, 300, 3000])
def test_each_row_has_its_own_order_and_scale(width, k, log):
    rng = np.random.default_rng(width)
    order = rng.random((3, 40, width)).argsort()[..., :5]
    logits = np.full((3, 40, width), -np.inf)
    np.put_along_axis(logits, order, rng.uniform(-400, 700, (3, 40, 1)) - 60 * np.arange(5), -1)
    drawn = draw(logits if log else np.exp(logits), k, replace=False, log=log, rng=0)
    assert np.array_equal(drawn, order[..., :k])


HOLDERS = {
    "lists": np.ndarray.tolist,
    "list of arrays": list,
    "iterator of iterators": lambda a: (map(iter, rows) for rows in a),
    "Fortran order": np.asfortranarray,
    "objects": lambda a: a.astype(object),
    "masked": np.ma.array,
    "torch": lambda a: need("torch").tensor(a.T).bfloat16().permute(2, 1, 0),
}


@each("hold", HOLDERS)
def test_the_same_rows_give_the_same_draws(hold):
    weights = np.arange(24.0).reshape(2, 3, 4)
    assert np.array_equal(draw(hold(weights), 9, rng=0), draw(weights, 9, rng=0))


def test_a_population_is_for_the_last_axis():
    weights = [[1, 0, 0], [0, 0, 1]]
    assert draw(weights, population="abc") == ["a", "c"]
    assert draw(weights, 2, population="abc") == [["a", "a"], ["c", "c"]]
    assert draw(weights, 0, population="abc") == [[], []]
    assert draw(weights, (1, 2), population=np.array([7, 8, 9])).tolist() == [[[7, 7]], [[9, 9]]]
    with pytest.raises(ValueError, match="3 weights but 2 items"):
        draw(weights, population="ab")


@pytest.mark.parametrize(("k", "replace"), [(1, True), (500, True), (2, False), (90, False)])
@pytest.mark.parametrize("workers", [1, 4])
def test_an_error_names_the_first_bad_row(k, replace, workers):
    weights = np.ones((3, 2000, 100))
    weights[2, 1999, 0] = np.nan
    weights[1, 7, 3] = -2
    options = {"size": k, "replace": replace, "workers": workers}
    with pytest.raises(ValueError, match=r"row \(1, 7\): .*position 3 is -2"):
        draw(weights, **options)
    weights[1, 5] = 0
    with pytest.raises(ValueError, match=r"row 2005: .*positive"):
        draw(weights.reshape(-1, 100), **options)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([[1, 2], [3]], "differ in length"),
        ([[1, 2], 3], "differ in length"),
        ([1, [2, 3]], "position 1 must be a single number"),
        ([[1, 2], [3, None]], "row 1: .*position 1 is null"),
        ([[1, 2], [10**400, 1]], "row 1: .*position 0 is .*too large"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3).T, "row 0: .*position 1 is masked"),
        ([[1, 2], [0, 4]], r"row 1: .*\b2\b.*\b1\b"),
        ([[], []], "positive"),
    ],
)
def test_bad_rows(weights, message):
    with pytest.raises(ValueError, match=message):
        draw(weights, 2, replace=False)


def test_a_null_row_of_a_polars_column():
    polars = need("polars")
    with pytest.raises(ValueError, match=r"row 1: .*position 0"):
        draw(polars.Series([[0, 1], None], dtype=polars.Array(polars.Int64, 2)))


def test_a_sparse_matrix_points_to_alias_matrix():
    with pytest.raises(TypeError, match="AliasMatrix"):
        draw(need("scipy.sparse").csr_array(np.eye(2)))
