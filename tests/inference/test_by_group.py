import numpy as np
import pytest
from numpy.testing import assert_allclose

import covey
from covey.inference.by_group import bootstrap_by

RNG = np.random.default_rng(0)
VALUES, BY = RNG.lognormal(size=90), RNG.choice(["b", "a"], 90)


@pytest.mark.parametrize("method", ["bca", "studentized"])
def test_the_difference_is_that_of_two_independent_samples(method):
    def error(a, b, axis):
        return np.sqrt(sum(x.var(axis, ddof=1) / x.shape[axis] for x in (a, b)))

    a, b = VALUES[BY == "a"], VALUES[BY == "b"]
    found = bootstrap_by(VALUES, BY, "mean", method=method, random_state=0)
    expected = covey.bootstrap(
        (a, b),
        lambda a, b, axis: a.mean(axis) - b.mean(axis),
        paired=False,
        method=method,
        standard_error=error,
        random_state=0,
    )
    assert found.sizes == {"a": len(a), "b": len(b)}
    assert found.results["b"].estimate == b.mean()
    assert_allclose(found.difference.confidence_interval, expected.confidence_interval)


def test_three_groups_have_no_difference():
    assert bootstrap_by(VALUES, np.arange(90) % 3, random_state=0).difference is None


def test_a_group_of_one_is_named():
    with pytest.raises(ValueError, match="only one of 'c'"):
        bootstrap_by(VALUES, ["c", *BY[1:]])


def test_a_warning_names_its_labels_once():
    values = np.where(np.arange(90) % 3, 0, VALUES)
    with pytest.warns(covey.DataWarning, match="For 1, 2: Every resample") as caught:
        bootstrap_by(values, np.arange(90) % 3, random_state=0)
    assert len(caught) == 1


def test_a_few_rows_get_no_verdict():
    with pytest.warns(covey.DataWarning, match="fewer than 10"):
        found = bootstrap_by([1, 2, 3, 4], list("aabb"), random_state=0)
    assert found.difference.confidence_interval.high < 0
    assert found.higher is None


def test_repeated_rows_add_no_certainty_when_they_are_grouped():
    rows = np.repeat(np.arange(90), 3)
    found = bootstrap_by(VALUES[rows], BY[rows], groups=rows, random_state=0).difference
    expected = bootstrap_by(VALUES, BY, random_state=0).difference
    assert_allclose(found.confidence_interval, expected.confidence_interval)


@pytest.mark.parametrize("name", ["mean", "median"])
def test_groups_with_rows_of_both_labels_are_drawn_together(name):
    def gap(values, by):
        return getattr(np, name)(values[by == "a"]) - getattr(np, name)(values[by == "b"])

    options = {"groups": np.arange(90) // 3, "n_resamples": 999, "random_state": 0}
    found = bootstrap_by(VALUES, BY, name, **options).difference
    expected = covey.bootstrap((VALUES, BY), gap, paired=True, **options)
    assert_allclose(found.replicates, expected.replicates, atol=1e-12)
    assert_allclose(found.confidence_interval, expected.confidence_interval)
