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
