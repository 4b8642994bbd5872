import numpy as np
import pytest

from covey import AutoRegressor
from covey.auto.metric_weights import MetricCombiner
from covey.auto.recipe import EFFORTS, recipe
from covey.data.training import prepare
from covey.inference.metrics import resolve_metric

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1400, 3))
AMOUNTS = np.exp(X[:, 0] + RNG.normal(size=1400))


def members(y, **options):
    return set(recipe(EFFORTS["balanced"], prepare(np.zeros((len(y), 1)), y, **options)))


def test_only_a_skewed_amount_gets_the_log_link():
    assert "poisson_boosting" in members(AMOUNTS) & members(1e-20 * AMOUNTS)
    for y in (AMOUNTS - 1, AMOUNTS + 1e9, np.abs(X[:, 0] + 5), np.zeros(9)):
        assert "poisson_boosting" not in members(y)


def test_costly_tables_get_fewer_members_and_folds():
    boosters = [name for name in members(np.arange(900) % 30, classify=True) if "boost" in name]
    assert len(boosters) == 1
    assert not members(np.arange(300_000.0)) & {"kernel", "extra_trees"}
    tables = [prepare(np.zeros((n, 1)), np.zeros(n)) for n in (50_000, 100_000, 300_000)]
    kept = [len(AutoRegressor()._plan(data, 0, 1).folds) for data in tables]
    assert kept == [5, 3, 1]


def test_absolute_error_is_aimed_at():
    errors = {}
    for metric in ("mae", "rmse"):
        model = AutoRegressor(effort="fast", metric=metric, cv=3, random_state=0)
        predictions = model.fit(X[:600], AMOUNTS[:600]).predict(X[600:])
        errors[metric] = np.abs(predictions - AMOUNTS[600:]).mean()
    assert errors["mae"] < 0.95 * errors["rmse"]


@pytest.mark.parametrize("counts", [None, np.arange(1400) % 3])
def test_weights_follow_a_callable(counts):
    def pinball(y, predictions):
        return np.maximum(0.8 * (y - predictions), 0.2 * (predictions - y)).mean()

    pinball.greater_is_better = False
    combiner = MetricCombiner(metric=resolve_metric(pinball, None))
    terms = combiner.terms(np.tile([0.0, 2.0], (1400, 1)), X[:, 0])
    assert 2 * combiner.solve(terms, counts)[1] == pytest.approx(0.84, abs=0.15)  # the quantile
