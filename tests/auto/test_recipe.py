import numpy as np
import pytest

from covey import AutoRegressor
from covey.auto.metric_weights import MetricCombiner
from covey.auto.plan import plan_folds
from covey.auto.recipe import EFFORTS, recipe
from covey.auto.runners import FitRunner
from covey.data.training import prepare
from covey.inference.metrics import resolve_metric

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1400, 3))
AMOUNTS = np.exp(X[:, 0] + RNG.normal(size=1400))


def members(y, **options):
    return recipe(EFFORTS["balanced"], prepare(np.zeros((len(y), 1)), y, **options))


def test_only_a_skewed_amount_gets_the_log_link():
    assert members(AMOUNTS)["splines"].power
    assert members(1e-20 * AMOUNTS)["splines"].power
    for y in (AMOUNTS - 1, AMOUNTS + 1e9, np.abs(X[:, 0] + 5), np.zeros(9)):
        assert not members(y)["splines"].power


def test_costly_tables_get_fewer_members_and_folds():
    few, many = (members(np.arange(900) % n, classify=True).keys() for n in (3, 30))
    assert many < few
    assert not members(np.arange(300_000.0)).keys() & {"kernel", "extra_trees"}

    def folds(n_rows):
        data = prepare(np.zeros((n_rows, 1)), np.zeros(n_rows))
        return plan_folds("auto", data, EFFORTS["balanced"], None, FitRunner(1), 0).folds

    assert [len(folds(n_rows)) for n_rows in (50_000, 100_000, 300_000)] == [5, 3, 1]
    [fold] = folds(10**6)
    assert len(fold.train) == 950_000  # since this fold's models are to predict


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
