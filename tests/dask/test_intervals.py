import pickle

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import covey
from tests.dask.tables import in_partitions, of_partitions

_rng = np.random.default_rng(0)
_x = np.sort(_rng.gamma(3, size=3000))
SORTED = pd.DataFrame({"x": _x, "y": _x + _rng.gamma(3, size=3000)})
FRAME = in_partitions(SORTED, 3)


def slope(rows):
    return np.polyfit(rows["x"], rows["y"], 1)


def mean_log(values, weights=None):
    return np.average(np.log(values.to_numpy()), weights=weights)


def total(values, weights=None):
    return np.sum(values.to_numpy() * (1 if weights is None else weights))


@pytest.mark.parametrize(
    ("statistic", "columns", "is_exact"),
    [
        ("mean", "x", True),
        ("sum", "x", True),
        ("mean", ["x", "y"], True),
        ("ratio", ["x", "y"], True),
        ("median", ["x", "y"], True),
        (covey.quantile(0.99), "x", True),
        ("variance", ["x", "y"], False),
        (np.std, "x", False),
        ("correlation", ["x", "y"], False),
        (mean_log, "x", False),
        (total, "x", True),
        (slope, ["x", "y"], False),
    ],
)
def test_it_agrees_with_one_machine_on_sorted_rows(statistic, columns, is_exact):
    options = {"n_resamples": 399 if statistic is slope else 799, "random_state": 0}
    found = covey.dask.bootstrap(FRAME[columns], statistic, **options)
    expected = covey.bootstrap(SORTED[columns], statistic, method=found.method, **options)
    error = expected.standard_error
    assert found.replicates.shape == expected.replicates.shape
    assert np.all(abs(found.estimate - expected.estimate) < (1e-9 if is_exact else 0.2) * error)
    np.testing.assert_allclose(found.standard_error, error, rtol=0.12)
    gaps = np.subtract(found.confidence_interval, expected.confidence_interval)
    assert np.all(abs(gaps) < 0.5 * error)


def test_many_rows_share_buckets_and_little_resamples():
    n = 100_000
    values = in_partitions(pd.Series(1e9 + np.linspace(0, 1, n)), 3)
    for statistic, error in (("mean", (12 * n) ** -0.5), ("variance", (180 * n) ** -0.5)):
        result = covey.dask.bootstrap(values, statistic, n_resamples=399, random_state=0)
        assert result.standard_error == pytest.approx(error, rel=0.08)


def test_a_quantile_of_tied_values_is_exact():
    ages = pd.Series(np.random.default_rng(0).integers(20, 60, 5001)).sort_values()
    result = covey.dask.bootstrap(in_partitions(ages, 7), "median", random_state=0)
    expected = covey.bootstrap(ages, "median", method="percentile", random_state=0)
    assert result.estimate == ages.median()
    assert result.confidence_interval == expected.confidence_interval


def test_groups_are_drawn_whole():
    once = pd.DataFrame({"x": _x[::10], "who": np.arange(300)})
    result = covey.dask.bootstrap(of_partitions(*[once] * 9), groups="who", random_state=0)
    assert result.standard_error == pytest.approx(once["x"].sem(), rel=0.08)


@pytest.mark.parametrize("statistic", ["sum", "mean"])
def test_groups_of_unequal_sizes_agree_with_one_machine(statistic):
    who = np.random.default_rng(0).integers(0, 20, (2, 3000)).prod(axis=0)
    frame = in_partitions(SORTED[["x"]].assign(who=who), 3)
    options = {"n_resamples": 799, "method": "normal", "random_state": 0}
    found = covey.dask.bootstrap(frame, statistic, groups="who", **options)
    expected = covey.bootstrap(_x, statistic, groups=who, **options)
    assert found.estimate == pytest.approx(expected.estimate)
    assert found.standard_error == pytest.approx(expected.standard_error, rel=0.1)


def test_groups_that_share_buckets_are_still_counted():
    totals = pd.DataFrame({"x": 10 + np.linspace(0, 1, 50_000), "who": np.arange(50_000)})
    frame = of_partitions(totals[:0], totals, totals)
    result = covey.dask.bootstrap(frame, "sum", groups="who", n_resamples=399, random_state=0)
    assert result.standard_error == pytest.approx(2 * (50_000 / 12) ** 0.5, rel=0.1)


def test_numpys_variance_divides_by_the_number_of_rows():
    few = SORTED["x"][::100]
    for statistic, expected in ((np.var, few.var(ddof=0)), ("variance", few.var())):
        result = covey.dask.bootstrap(
            in_partitions(few, 1), statistic, method="normal", n_resamples=99
        )
        assert result.estimate == pytest.approx(expected)


def test_a_constant_column_is_not_given_its_rounding_as_an_interval():
    with pytest.warns(covey.DataWarning, match="Every resample gave the same value"):
        covey.dask.bootstrap(FRAME.assign(x=0.1)["x"], n_resamples=99, random_state=0)


@pytest.mark.parametrize("statistic", ["mean", "median", "std"])
def test_each_partition_is_read_once(statistic):
    reads = []

    def read(start):
        reads.append(start)
        return SORTED["x"][start : start + 1000]

    column = dd.from_map(read, [0, 1000, 5000, 2000], meta=SORTED["x"][:0])
    result = covey.dask.bootstrap(column, statistic, n_resamples=199, random_state=0)
    assert sorted(reads) == [0, 1000, 2000, 5000]
    low, high = pickle.loads(pickle.dumps(result)).interval("bca", 0.8)
    assert low < result.estimate < high


@pytest.mark.xdist_group("cluster")
def test_a_cluster_gives_the_same_replicates(client):
    found = covey.dask.bootstrap(FRAME, "correlation", n_resamples=99, random_state=0)
    with dask.config.set({"scheduler": "sync", "dataframe.shuffle.method": "tasks"}):
        expected = covey.dask.bootstrap(FRAME, "correlation", n_resamples=99, random_state=0)
    np.testing.assert_array_equal(found.replicates, expected.replicates)


def test_a_statistic_that_grows_with_the_rows_is_not_believed():
    with pytest.raises(ValueError, match="changes with the number of rows"):
        covey.dask.bootstrap(FRAME["x"], lambda x: x.sum(), n_resamples=99)
    with pytest.warns(covey.DataWarning) as caught:
        covey.dask.bootstrap(in_partitions(SORTED["x"], 12), max, n_resamples=99, random_state=0)
    assert "changes with the number of rows" in str(caught[-1].message)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (FRAME["x"].where(FRAME["x"] > 1), {}, "'x' has missing values"),
        (FRAME["x"].where(FRAME["x"] > 1), {"statistic": slope}, "'x' has missing values"),
        (FRAME[FRAME["x"] < 0], {}, "at least 2 observations"),
        (FRAME[FRAME["x"] < 0], {"statistic": "median"}, "at least 2 observations"),
        (FRAME["x"], {"statistic": "ratio"}, "needs two columns, not 1"),
        (FRAME.assign(y=0), {"statistic": "ratio"}, "division by zero"),
        (FRAME.assign(y=0), {"statistic": "correlation"}, "constant column"),
        (FRAME, {"statistic": "median", "groups": "y"}, "mean, sum or ratio"),
        (FRAME, {"method": "studentized"}, "method must be"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        covey.dask.bootstrap(data, n_resamples=99, **options)
