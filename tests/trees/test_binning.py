import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from scipy import sparse

from covey import DecisionTreeRegressor
from covey.data.encode import infer_features
from covey.data.features import Features
from covey.model.tree_set import TreeSet
from covey.trees.binning import MAX_BINS, bin_table
from tests.trees import naive, tables

LARGEST = np.finfo(float).max


def edges_of(X, max_bins=255):
    binning = bin_table(infer_features(X), max_bins, 1).binning
    return naive.column_edges(TreeSet(binning, [], 1).to_arrays())


def bin_sizes(values, max_bins=255):
    [edges] = edges_of(values[:, None], max_bins)
    return np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1)


def assert_told_apart(X, values):
    """A tree can learn each value's rank only if training and prediction both keep it apart."""
    _, ranks = np.unique(values, return_inverse=True)
    assert_array_equal(DecisionTreeRegressor().fit(X, ranks).predict(X), ranks)


def test_edges_lie_midway_between_few_values():
    [edges] = edges_of(np.array([[4.0], [-3], [np.nan], [0], [4], [1], [-0.0]]))
    assert_array_equal(edges, [-1.5, 0.5, 2.5])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(data=st.data())
def test_no_two_floats_are_merged(dtype, data):
    values = data.draw(arrays(dtype, st.integers(1, 40)))
    with np.errstate(invalid="ignore"):  # A signalling NaN trips NumPy's casts.
        assert_told_apart(values[:, None], values)


@pytest.mark.parametrize(
    "values",
    [
        [-np.inf, -LARGEST, -1, -5e-324, -0.0, 0.0, 5e-324, 1e-323, LARGEST, np.inf, np.nan],
        1 + np.arange(3000) * 2.0**-52,
        np.append(1 + np.arange(3000) * 2.0**-52, [-1e300, 1e300]),
        1_700_000_000 + np.arange(60.0),
        np.arange(-30, 30) * 1e-40,
        2**53 + np.arange(3000),
        [-(2**63) + 1, -(2**63) + 2, -1, 0, 1, 2**63 - 2, 2**63 - 1],
    ],
    ids=["extremes", "neighbours", "crowded", "seconds", "tiny", "beyond_2**53", "int64_range"],
)
def test_close_and_extreme_values_stay_apart(values):
    values = np.random.default_rng(0).permutation(values)
    assert_told_apart(pl.DataFrame({"x": values}), values)


def test_infinities_are_extremes_and_not_missing():
    X = np.array([[1.0], [2], [3], [np.nan]])
    tree = DecisionTreeRegressor().fit(X, [1, 2, 3, 9])
    assert_array_equal(tree.predict([[-np.inf], [np.inf], [np.nan]]), [1, 3, 9])


@pytest.mark.parametrize("max_bins", [2, 16, 255, 256, 1000])
@pytest.mark.parametrize("n_rows", [1000, 9000])
def test_distinct_values_fill_the_bins_evenly(n_rows, max_bins):
    sizes = bin_sizes(np.random.default_rng(0).standard_cauchy(n_rows), max_bins)
    assert len(sizes) == max_bins
    assert sizes.max() - sizes.min() <= 1


def test_a_long_table_is_sampled_throughout_and_out_of_step():
    rows = np.arange(2**18)
    sizes = bin_sizes(rows + 1e6 * (rows % 2), max_bins=64)
    assert abs(sizes / sizes.mean() - 1).max() < 0.1


def test_a_heavy_value_has_one_bin_and_the_others_share_the_rest():
    values = np.append(np.random.default_rng(0).normal(size=2000), np.full(8000, 0.25))
    sizes = np.sort(bin_sizes(values, max_bins=101))
    assert len(sizes) == 101
    assert 8000 <= sizes[-1] <= 8010  # Less than half a bin may join it.
    assert sizes[-2] <= 22


@pytest.mark.parametrize(("n_heavy", "n_between"), [(200, 1000), (150, 6000), (100, 6000)])
def test_many_heavy_values_do_not_use_up_the_bins(n_heavy, n_between):
    rng = np.random.default_rng(0)
    whole = rng.integers(n_heavy, size=20_000 - n_between)
    sizes = bin_sizes(np.append(whole, rng.uniform(0, n_heavy, n_between)))
    assert sizes.max() < 4 * sizes.mean()


@given(st.lists(st.integers(1, 60), min_size=1, max_size=60), st.integers(2, 20))
def test_bins_are_never_empty_nor_too_many(counts, max_bins):
    sizes = bin_sizes(np.repeat(np.arange(len(counts)) - 3.0, counts), max_bins)
    assert sizes.min() > 0
    assert len(sizes) <= max_bins
    assert len(sizes) == len(counts) or len(counts) > max_bins


@pytest.mark.parametrize("n_values", [254, 255, 256, 257, MAX_BINS])
def test_the_last_bin_that_fits_a_type(n_values):
    values = np.append(np.arange(n_values), np.nan)
    assert_told_apart(values[:, None], values)


def in_records(X):
    records = np.zeros(len(X), [("flag", "u1"), ("values", "f8", X.shape[1])])
    records["values"] = X
    return records["values"]


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def with_stored_zeros(X):
    stored = sparse.csr_array(np.where(X == 0, 0.5, X))
    stored.data[stored.data == 0.5] = -0.0
    return stored


def with_long_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


LAYOUTS = {
    "by_column": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "backwards": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "gaps": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "unaligned": in_records,
    "big_endian": lambda X: X.astype(">f8"),
    "read_only": read_only,
    "frame": lambda X: pl.DataFrame(X, orient="row"),
    "sparse": sparse.csr_array,
    "sparse_float32": lambda X: sparse.csc_matrix(X.astype(np.float32)),
    "stored_zeros": with_stored_zeros,
    "long_indices": with_long_indices,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("make", [tables.wide_bins, tables.mostly_zeros])
def test_equal_values_give_equal_bins_and_trees(make, layout):
    X, y, _ = make(np.random.default_rng(0))
    other = LAYOUTS[layout](X)
    ours, expected = (
        DecisionTreeRegressor(max_depth=8, max_bins=300, random_state=0).fit(table, y)
        for table in (other, X)
    )
    np.testing.assert_equal(ours.trees_.to_arrays(), expected.trees_.to_arrays())
    assert_array_equal(ours.predict(other), expected.predict(X))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_only_columns_that_vary_are_informative(container):
    X = np.zeros((50, 40))
    X[:, 0], X[:, 1], X[3, 2], X[4, 3], X[1:, 4] = 7, np.nan, 1, np.nan, 1
    assert_array_equal(bin_table(infer_features(container(X)), 255, 1).informative, [2, 3, 4])


@pytest.mark.parametrize("container", [sparse.csr_array.toarray, sparse.csr_array])
def test_a_rare_value_is_found_though_the_sample_misses_it(container):
    columns = np.arange(8)
    X = sparse.csr_array((np.ones(8, np.float32), (37_001 * columns, columns)), (300_000, 8))
    assert_array_equal(bin_table(infer_features(container(X)), 255, 2).informative, columns)


def test_levels_past_the_last_bin_count_as_missing():
    codes = np.append(np.tile(np.arange(MAX_BINS), 2), MAX_BINS + np.arange(5))
    y = np.where(codes < MAX_BINS, codes % 2, 7)
    tree = DecisionTreeRegressor(categorical_features=[0]).fit(codes[:, None], y)
    assert_array_equal(tree.predict(codes[:, None]), y)


@pytest.mark.parametrize(
    ("name", "position", "value"),
    [("indices", 1, 3), ("indices", 0, -1), ("indices", 1, 0), ("indptr", 1, 7), ("indptr", 2, 9)],
)
def test_a_damaged_sparse_matrix_is_refused(name, position, value):
    features = infer_features(sparse.csr_array(np.arange(1.0, 7).reshape(2, 3)))
    damaged = features.values.copy()
    getattr(damaged, name)[position] = value
    with pytest.raises(ValueError, match="damaged"):
        bin_table(Features(features.schema, damaged), 255, 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "distinct",
    [
        np.random.default_rng(0).normal(size=200),
        np.exp(np.random.default_rng(0).normal(0, 8, 200)),
        np.append(1 + np.arange(100) * 2.0**-22, [-1e30, 1e30]),
        [-np.inf, -3e38, -1, -1e-45, -0.0, 1e-45, 3e-45, 3e38, np.inf],
        np.arange(-4, 5) * 1e-320,
        [-LARGEST, -1e308, -1, 0, 1, 1e308, LARGEST],
    ],
    ids=["normal", "skewed", "crowded", "extremes", "subnormal", "widest"],
)
def test_a_long_column_gets_the_bins_of_a_plain_search(distinct, dtype):
    with np.errstate(over="ignore", under="ignore"):
        values = np.resize(np.append(distinct, np.nan).astype(dtype), 4096)
    assert_told_apart(values[:, None], values)
    features = infer_features(values[:, None])
    trees = DecisionTreeRegressor().fit(features, np.unique(values, return_inverse=True)[1]).trees_
    [edges] = naive.column_edges(trees.to_arrays())
    with np.errstate(over="ignore"):
        near = np.concatenate([edges, np.nextafter(edges, -np.inf), np.nextafter(edges, np.inf)])
    new = Features(features.schema, np.resize(np.append(near, values[:300]), (4096, 1)))
    assert_array_equal(trees.apply(new, 1), naive.traverse(trees.to_arrays(), new)[0])
