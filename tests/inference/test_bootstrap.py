import json
import pickle
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import covey

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
X, Y = RNG.lognormal(size=(2, 40))


def run(data, statistic="mean", **options):
    return covey.bootstrap(data, statistic, **{"n_resamples": 1999, "random_state": 0, **options})


def gap(a, b, axis):
    return a.mean(axis) - b.mean(axis)


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize("method", ["BCa", "percentile", "basic"])
@pytest.mark.parametrize(("data", "statistic"), [((X,), np.mean), ((X, Y[:25]), gap)])
def test_limits_equal_scipys_on_the_same_replicates(data, statistic, method, alternative):
    options = {"method": method, "alternative": alternative, "confidence_level": 0.9}
    result = run(data, statistic, n_resamples=19_999, **options)
    earlier = SimpleNamespace(bootstrap_distribution=result.replicates)
    peer = stats.bootstrap(data, statistic, n_resamples=0, bootstrap_result=earlier, **options)
    # The two interpolate between order statistics differently.
    assert_allclose(result.confidence_interval, peer.confidence_interval, atol=2e-3)
    assert result.standard_error == pytest.approx(peer.standard_error)


def test_studentized_limits_follow_the_textbook():
    indices = np.random.default_rng(1).integers(0, 40, (1999, 40))
    t = np.sort((X[indices].mean(axis=1) - X.mean()) / stats.sem(X[indices], axis=1))
    expected = X.mean() - t[[1949, 49]] * stats.sem(X)
    assert_allclose(run(X, indices=indices).interval("studentized"), expected)
    given = run(X, np.average, indices=indices, method="Studentized", standard_error=stats.sem)
    assert_allclose(given.confidence_interval, expected)


def test_bca_counts_ties_as_half():
    # Symmetric data on a lattice: a tenth of the replicates tie, and nothing is to be corrected.
    result = run(np.repeat([0.1, 0.7], 30), n_resamples=19_999)
    assert_allclose(result.confidence_interval, result.interval("percentile"))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_arrives_as_a_frame_with_whole_rows(make):
    frame = make({"x": X, "twice": 2 * X, "gaps": [None, "a"] * 20})

    def mean(table):
        assert type(table) is type(frame)
        assert_array_equal(2 * np.asarray(table["x"]), np.asarray(table["twice"]))
        return np.asarray(table["x"]).mean()

    options = {"n_resamples": 99, "confidence_level": 0.5}
    assert_allclose(run(frame, mean, **options).interval(), run(X, **options).interval())


@pytest.mark.parametrize("make", [list, tuple, pd.Series, pl.Series, np.ma.array])
def test_containers_give_equal_results(make):
    assert run(make(X)).confidence_interval == run(X).confidence_interval


def test_text_is_data_too():
    answers = ["yes", "no", "no", "no"] * 10
    share = run(answers, lambda given: np.mean(given == "yes"))
    assert_allclose(share.interval(), run(np.array(answers) == "yes").interval())


def test_pairing_is_never_lost():
    near = X + 0.01 * Y
    assert run(np.column_stack([X, near]), "correlation").confidence_interval.low > 0.99
    assert run((X, near), "correlation", paired=True).confidence_interval.low > 0.99
    with pytest.raises(ValueError, match="paired=True"):
        run((X, near), "correlation")
    assert run((X, X), gap, paired=False).standard_error == pytest.approx(
        np.sqrt(2 * X.var() / 40), rel=0.06
    )


@pytest.mark.parametrize(
    ("data", "function"),
    [
        (X, lambda x, axis=-1: np.quantile(x, [0.25, 0.75], axis=axis)),
        (X, lambda x, axis=-1: np.stack([x.mean(axis), x.std(axis)], axis=-1)),
        (np.column_stack([X, Y]), lambda table, axis=0: table.mean(axis)),
    ],
)
def test_a_function_with_an_axis_gets_bounded_batches(data, function):
    sizes = []

    def batched(x, axis):
        sizes.append(x.size // data.size)
        return function(x, axis)

    options = {"n_resamples": 199, "method": "percentile"}
    result = run(data, batched, batch=50, n_jobs=2, **options)
    assert max(sizes) == 50
    assert len(sizes) < 12
    assert_allclose(result.replicates, run(data, lambda x: function(x), **options).replicates)
    assert result.confidence_interval.low.shape == result.bias.shape == (2,)


@pytest.mark.parametrize(
    "function", [lambda x, axis=-1: x.mean(), lambda x, axis=-1: x.sum(axis) / len(x)]
)
def test_a_function_that_misuses_its_axis_is_called_singly(function):
    assert_allclose(run(X, function).replicates, run(X).replicates)


def test_a_function_that_sorts_in_place_harms_nothing():
    def middle(x):
        x.sort()
        return x[19:21].mean()

    data = X.copy()
    assert_allclose(run(data, middle).replicates, run(X, "median").replicates)
    assert_array_equal(data, X)


def test_schemes_give_the_error_of_their_design():
    rng = np.random.default_rng(2)
    labels = np.repeat(np.arange(100), 10)
    noise = rng.normal(size=1000)
    data = 3 * rng.normal(size=100)[labels] + noise
    by_group = data.reshape(100, 10)
    assert run(data, groups=labels).standard_error == pytest.approx(
        by_group.mean(axis=1).std() / 10, rel=0.06
    )
    assert run(data, strata=labels.astype(str)).standard_error == pytest.approx(
        np.sqrt(by_group.var(axis=1).mean() / 1000), rel=0.06
    )
    in_blocks = run(data, block_length=50)
    means = np.convolve(np.append(data, data[:49]), np.ones(50) / 50, "valid")
    assert in_blocks.standard_error == pytest.approx(means.std() / np.sqrt(20), rel=0.06)
    assert (in_blocks.method, run(data, block_length=50, method="bca").method) == (
        "percentile",
        "bca",
    )


def test_independent_samples_each_have_their_design():
    result = run((X, Y[:20]), gap, strata=(np.arange(40), None))
    assert result.standard_error == pytest.approx(Y[:20].std() / np.sqrt(20), rel=0.06)


@pytest.mark.parametrize("n_strata", [1, 7, 2000])
def test_the_jackknife_of_a_function_makes_about_a_thousand_calls(n_strata):
    data, calls = np.random.default_rng(3).exponential(size=6000), []

    def mean(x):
        calls.append(len(x) < 6000)
        return x.mean()

    options = {"strata": np.arange(6000) % n_strata, "n_resamples": 999}
    result, exact = run(data, mean, **options), run(data, **options)
    assert 950 < sum(calls) <= 1000
    assert_allclose(result.interval(), exact.interval(), atol=0.25 * exact.standard_error)


@pytest.mark.parametrize("statistic", ["mean", "median", np.average])
def test_bca_takes_linear_memory(statistic):
    data = np.random.default_rng(0).lognormal(size=4000)
    run(X, statistic)
    tracemalloc.start()
    try:
        run(data, statistic, n_resamples=999, n_jobs=1)
        assert tracemalloc.get_traced_memory()[1] < 8e6  # 4,000 squared doubles are 128 MB
    finally:
        tracemalloc.stop()


def test_the_median_of_ratings_falls_back_and_says_so():
    ratings = np.repeat([1, 2, 3, 4, 5], [3, 5, 12, 10, 6])
    with pytest.warns(covey.DataWarning, match="BCa interval is undefined.*percentile"):
        result = run(ratings, "median")
    assert (result.method, result.confidence_interval) == ("percentile", (3, 4))
    assert "percentile interval instead" in repr(result)


@pytest.mark.parametrize("value", [0.0, 0.1])
@pytest.mark.parametrize("method", ["bca", "normal", "studentized"])
def test_constant_data_warns(method, value):
    with pytest.warns(covey.DataWarning, match="no width"):
        assert_allclose(run(np.full(30, value), method=method).confidence_interval, value)


def test_an_interval_of_no_width_warns_even_if_some_replicates_differ():
    with pytest.warns(covey.DataWarning, match="Many resamples.*no width"):
        result = run(np.repeat([1, 2, 3], [12, 16, 12]), "median", method="percentile")
    assert result.confidence_interval == (2, 2)
    assert result.standard_error > 0


def test_too_few_resamples_warn():
    with pytest.warns(covey.DataWarning, match="5 resamples are too few"):
        assert np.isfinite(run(X, n_resamples=5, confidence_level=0.99).confidence_interval).all()


@pytest.mark.parametrize(
    ("data", "statistic", "options", "reason"),
    [
        (X, lambda x: len(set(x)), {}, "one side"),
        ([0] * 9 + [1], "mean", {"method": "studentized"}, "standard error"),
        ([0] * 99 + [1], "mean", {"confidence_level": 1 - 1e-12}, "too skewed"),
        (X, lambda x: x.mean() if len(x) == 40 else np.nan, {}, "not finite"),
    ],
)
def test_every_fallback_is_finite_and_named(data, statistic, options, reason):
    with pytest.warns(covey.DataWarning):
        result = run(data, statistic, **options)
    assert reason in result.notes[0]
    assert result.method == "percentile"
    assert np.isfinite(result.confidence_interval).all()


def test_undefined_replicates_are_counted_and_left_out():
    with pytest.warns(covey.DataWarning, match=r"NaN or infinite on \d+ of 1,999"):
        result = run(([0.3] * 8 + [1, 2], X[:10]), "correlation", paired=True, method="basic")
    assert np.isnan(result.replicates).mean() == pytest.approx(0.8**10, abs=0.02)
    assert np.isfinite([*result.confidence_interval, result.bias, result.standard_error]).all()


@pytest.mark.parametrize(
    ("data", "statistic", "options", "message"),
    [
        ([1.0], "mean", {}, "at least 2"),
        ([], "mean", {}, "at least 2"),
        ([1, np.nan, 2], "mean", {}, "1 of 3"),
        ([1, None, 2], lambda x: x[0], {}, "1 of 3"),
        (pl.Series([1, None, 2]), np.mean, {}, "1 of 3"),
        (pd.DataFrame({"a": [1, np.nan]}), "mean", {}, "column 'a'"),
        ([1, np.inf, 2], "median", {}, "infinite"),
        (["a", "b"], "mean", {}, "number"),
        (X, "mode", {}, "statistic must be"),
        (X, "ratio", {}, "two columns"),
        ((X, 0 * X), "correlation", {"paired": True}, "constant column"),
        ((X, Y[:9]), "mean", {}, "one sample"),
        ((X, Y[:9]), gap, {"paired": True}, "one length"),
        ((X, Y[:9]), gap, {"groups": np.arange(40)}, "tuple"),
        ([X, Y[:9]], gap, {}, "tuple"),
        (np.ones((5, 2)), "mean", {"paired": False}, "stay together"),
        (X, np.unique, {}, "same numbers"),
        (X, lambda x: 1 if len(set(x)) == 40 else np.nan, {}, "nearly every"),
        (X, "median", {"method": "studentized"}, "standard_error="),
        (X, "median", {"standard_error": lambda x: -1}, "at least 0"),
        (X, "mean", {"method": "abc"}, "method"),
        (X, "mean", {"confidence_level": 95}, "confidence_level"),
        (X, "mean", {"alternative": "both"}, "alternative"),
        (X, "mean", {"n_resamples": 10**9}, "n_resamples"),
        (X, "mean", {"batch": 0}, "batch"),
        (X, "mean", {"groups": [1] * 40}, "one group"),
        (X, "mean", {"strata": [1, 2]}, "strata"),
        (X, "mean", {"block_length": 40}, "block_length"),
        (X, "mean", {"block_length": 4, "groups": X}, "one way"),
        (X, "mean", {"indices": [[0], [40]]}, "0 to 39"),
        (X, "mean", {"indices": [0, 1]}, "matrix"),
        (X, "mean", {"indices": [[0], [1]]}, "different numbers"),
    ],
)
def test_bad_input_names_its_cause(data, statistic, options, message):
    with pytest.raises(ValueError, match=message):
        run(data, statistic, **options)


def test_a_statistic_must_return_numbers():
    with pytest.raises(TypeError, match="real number"):
        run(X, lambda x: None)


@pytest.mark.parametrize("statistic", ["mean", lambda x: x.mean()])
def test_a_result_outlives_its_data_and_pickles(statistic):
    data = X.copy()
    result = run(data, statistic, method="percentile")
    data[:] = 0
    assert_allclose(pickle.loads(pickle.dumps(result)).interval("bca"), run(X).confidence_interval)


def test_a_result_reads_well():
    result = run(X)
    low, high = result.confidence_interval
    assert f"95% BCa interval  {low:.3f} to {high:.3f}" in repr(result)
    assert json.loads(json.dumps(result.to_dict()))["low"] == low


@pytest.mark.parametrize(
    ("n_rows", "design"), [(9, {}), (90, {"groups": np.arange(90) % 9}), (90, {"block_length": 10})]
)
def test_few_independent_parts_are_not_silent(n_rows, design):
    with pytest.warns(covey.DataWarning, match="fewer than 10 independent"):
        covey.bootstrap(np.sqrt(np.arange(n_rows)), random_state=0, **design)


@pytest.mark.parametrize("extreme", [np.max, covey.quantile(0)])
def test_an_extreme_is_named_as_the_cause_of_doubt(extreme):
    with pytest.warns(covey.DataWarning, match="maximum or a minimum") as caught:
        covey.bootstrap(np.arange(40.0), extreme, random_state=0)
    assert len(caught) == 1
