"""AliasMatrix."""

import pickle

import numpy as np
import pytest

from drawlots import AliasMatrix, AliasTable
from support import assert_fits, need, shares

DENSE = np.array([[0, 3, 1, 0], [0, 0, 0, 0], [5, 0, 2, 1], [0, 0, 0, 0]])
# The same matrix, with a repeated column, columns out of order, stored zeros and an empty row.
CSR = {
    "indptr": [0, 4, 4, 7, 8],
    "indices": [1, 2, 1, 3, 3, 0, 2, 0],
    "data": [1, 1, 2, 0, 1, 5, 2, 0],
}


def assert_is_dense(matrix):
    assert len(matrix) == 4
    drawn = matrix.draw(range(4), 4000, if_empty=-1, rng=0)
    for row in (0, 2):
        assert_fits(drawn[row], shares(DENSE[row].tolist()))
    assert (drawn[[1, 3]] == -1).all()


@pytest.mark.parametrize("hold", [np.array, np.asfortranarray, np.ndarray.tolist])
def test_dense(hold):
    assert_is_dense(AliasMatrix(hold(DENSE)))


@pytest.mark.parametrize("indptr", ["i4", "i8", "u1", ">i4"])
@pytest.mark.parametrize("indices", ["i4", "u8"])
def test_from_csr(indptr, indices):
    arrays = {
        "indptr": np.array(CSR["indptr"], indptr),
        "indices": np.array(CSR["indices"], indices),
    }
    assert_is_dense(AliasMatrix.from_csr(**CSR | arrays))


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("kind", ["csr_array", "csr_matrix"])
def test_scipy_matrices_are_read_and_left_alone(kind, layout):
    build = getattr(need("scipy.sparse"), kind)
    sparse = build((CSR["data"], CSR["indices"], CSR["indptr"])).asformat(layout)
    before = pickle.dumps(sparse)
    assert_is_dense(AliasMatrix(sparse))
    assert pickle.dumps(sparse) == before


def test_without_indices_a_draw_is_the_position_in_data():
    matrix = AliasMatrix.from_csr(**CSR | {"indices": None})
    assert_fits(matrix.draw(2, 4000, rng=0), {4: 1 / 8, 5: 5 / 8, 6: 2 / 8})


def test_rows_of_any_length_and_scale_draw_as_tables_do():
    rng = np.random.default_rng(0)
    rows = [rng.random(n) * 10 ** rng.uniform(-300, 300) for n in [*range(1, 40), 129, 5000, 2]]
    indptr = np.cumsum([0, *map(len, rows)])
    matrix = AliasMatrix.from_csr(indptr=indptr, indices=None, data=np.concatenate(rows))
    for i, row in enumerate(rows):
        assert np.array_equal(
            matrix.draw(i, 300, rng=i) - indptr[i], AliasTable(row).draw(300, rng=i)
        )


@pytest.mark.parametrize("rows", [2, np.int8(2), [], [2, 0, 2], (1, 2), np.array([[0], [1]], "u2")])
@pytest.mark.parametrize("size", [None, 0, 3, (2, 300)])
def test_the_shape_is_rows_then_size(rows, size):
    drawn = AliasMatrix(np.eye(3)).draw(rows, size)
    inner = () if size is None else np.empty(size).shape
    assert np.shape(drawn) == np.shape(rows) + inner and np.asarray(drawn).dtype == np.int64
    assert np.all(drawn == np.reshape(rows, np.shape(rows) + (1,) * len(inner)))


@pytest.mark.parametrize("rows", [2, [2], [2, 0], [[2], [0]]], ids=str)
def test_rows_in_a_tensor(rows):
    assert np.array_equal(AliasMatrix(np.eye(3)).draw(need("torch").tensor(rows)), rows)


def test_draws_do_not_depend_on_how_rows_are_split():
    rows, options = [0, 1, 2, -1, 2] * 200, {"if_empty": -1}
    whole, singly = AliasMatrix(DENSE, rng=1), AliasMatrix(DENSE, rng=1)
    assert whole.draw(rows, **options).tolist() == [singly.draw(row, **options) for row in rows]


@pytest.mark.parametrize("end", [-1, 3, 2**63 - 1, -(2**63)])
def test_a_walk_can_end(end):
    matrix, at, walk = AliasMatrix([[0, 1, 0], [0, 0, 1], [0, 0, 0]]), [0, 2], []
    for _ in range(4):
        at = matrix.draw(at, if_empty=end)
        walk.append(at.tolist())
    assert walk == [[1, end], [2, end], [end, end], [end, end]]
    assert matrix.draw(end, if_empty=end) == end


@pytest.mark.parametrize(
    ("rows", "if_empty", "error", "message"),
    [
        ([0, 3, 1], None, ValueError, "row 3: .*no positive"),
        (1, None, ValueError, "row 1: .*no positive"),
        (0, 3, ValueError, "if_empty is 3"),
        (-1, None, IndexError, "row -1 "),
        ([0, 4], None, IndexError, "row 4 "),
        ([-1, -2], -1, IndexError, "row -2 "),
        (2**64, None, IndexError, "out of range"),
        (np.array([2**64 - 1], "u8"), -1, IndexError, "out of range"),
        ([0.0], None, TypeError, "integers"),
        ([True, False], None, TypeError, "integers"),
        ("0", None, TypeError, "integers"),
    ],
)
def test_bad_rows(rows, if_empty, error, message):
    with pytest.raises(error, match=message):
        AliasMatrix(DENSE).draw(rows, if_empty=if_empty)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"indptr": []}, ValueError, "indptr"),
        ({"indptr": [0, 5, 4, 8]}, ValueError, "indptr"),
        ({"indptr": [0, 9]}, ValueError, "indptr"),
        ({"indptr": [0, 7]}, ValueError, "indptr"),
        ({"indptr": [1, 8]}, ValueError, "indptr"),
        ({"indptr": [0, -1, 8]}, ValueError, r"indptr\[1\] is -1"),
        ({"indptr": [0, 2**70, 8]}, ValueError, "indptr"),
        ({"indptr": [[0, 8]]}, ValueError, "indptr must be 1-dimensional"),
        ({"indptr": [0.0, 8.0]}, TypeError, "indptr must be integers"),
        ({"indices": [0] * 7}, ValueError, "7 indices but 8 weights"),
        ({"indices": [0] * 7 + [-1]}, ValueError, r"indices\[7\] is -1"),
        ({"indices": [0] * 7 + [2**32]}, ValueError, r"indices\[7\] is 4294967296"),
        ({"data": [1] * 5 + [-2, 1, 1]}, ValueError, "row 2: .*position 1 is -2"),
        ({"data": [[1] * 8]}, ValueError, "dimension"),
    ],
    ids=str,
)
def test_a_malformed_csr(change, error, message):
    with pytest.raises(error, match=message):
        AliasMatrix.from_csr(**CSR | change)


@pytest.mark.parametrize("shape", [(3,), (2, 2, 2)])
def test_a_matrix_has_two_dimensions(shape):
    with pytest.raises(ValueError, match="2-dimensional"):
        AliasMatrix(np.ones(shape))


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0)])
def test_a_matrix_may_be_empty(shape):
    matrix = pickle.loads(pickle.dumps(AliasMatrix(np.ones(shape))))
    assert matrix.draw(range(len(matrix)), if_empty=-1).tolist() == [-1] * shape[0]
