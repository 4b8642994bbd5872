from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics as peer

from covey import AutoRegressor
from covey.inference.metrics import METRICS, resolve_metric
from covey.inference.statistic import Resamples
from covey.resampling import schemes

N = 120


def lorenz_gini(y, predictions, sample_weight):
    def area(order):
        ranks = np.unique(order, return_inverse=True)[1]
        curve = [np.append(0, np.bincount(ranks, one).cumsum() / one.sum()) for one in amounts]
        return 0.5 - np.trapezoid(*curve)

    amounts = sample_weight * y, sample_weight
    return area(predictions) / area(y)


OF_NUMBERS = {
    "rmse": peer.root_mean_squared_error,
    "mae": peer.mean_absolute_error,
    "r2": peer.r2_score,
    "pinball": partial(peer.mean_pinball_loss, alpha=0.8),
}
OF_AMOUNTS = {
    "rmsle": peer.root_mean_squared_log_error,
    "poisson_deviance": peer.mean_poisson_deviance,
    "gamma_deviance": peer.mean_gamma_deviance,
    "tweedie_deviance": partial(peer.mean_tweedie_deviance, power=1.3),
    "gini": lorenz_gini,
}


def case(name, n_classes):
    """Return the metric, its rows, and scikit-learn's function of the same rows."""
    rng = np.random.default_rng(0)
    if not METRICS[name].classify:
        y = rng.normal(size=N if n_classes == 2 else (N, 3))
        predictions = y + rng.normal(size=y.shape)
        if name in OF_AMOUNTS:
            y = rng.poisson(2, N) + 0.5 * (name == "gamma_deviance")
            predictions = (y + rng.exponential(size=N)).round() + 0.5  # many ties
        function = (OF_NUMBERS | OF_AMOUNTS)[name]
        return resolve_metric(name, None, quantile=0.8, power=1.3), y, predictions, function
    y = rng.integers(0, n_classes, N)
    votes = rng.integers(1, 5, (N, n_classes)) + 2 * np.eye(n_classes)[y]  # many ties
    average = {"average": "binary" if n_classes == 2 else "macro"}
    function = {
        "accuracy": peer.accuracy_score,
        "balanced_accuracy": peer.balanced_accuracy_score,
        "precision": partial(peer.precision_score, **average),
        "recall": partial(peer.recall_score, **average),
        "f1": partial(peer.f1_score, **average),
        "mcc": peer.matthews_corrcoef,
        "roc_auc": partial(peer.roc_auc_score, multi_class="ovr"),
        "average_precision": peer.average_precision_score,
        "log_loss": peer.log_loss,
        "brier": peer.brier_score_loss,
    }[name]

    def expected(y, probabilities, sample_weight):
        if METRICS[name].reads == "labels":
            return function(y, probabilities.argmax(axis=1), sample_weight=sample_weight)
        columns = probabilities[:, 1] if n_classes == 2 else probabilities
        return function(y, columns, sample_weight=sample_weight)

    probabilities = votes / votes.sum(axis=1, keepdims=True)
    return resolve_metric(name, np.arange(n_classes)), y, probabilities, expected


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("name", sorted(METRICS.keys() - {"ndcg"}))
def test_values_replicates_and_jackknife_equal_scikit_learn(name, n_classes, weighted):
    if name == "brier" and n_classes > 2:
        pytest.importorskip("sklearn", "1.7")  # Before, theirs took only two classes.
    metric, y, predictions, function = case(name, n_classes)
    weights = np.random.default_rng(1).uniform(0.2, 2, N) if weighted else np.ones(N)

    def expected(rows, factors=1.0):
        return function(y[rows], predictions[rows], sample_weight=(weights * factors)[rows])

    statistic = metric.statistic(y, predictions, weights)
    assert statistic.estimate == pytest.approx(expected(np.arange(N)), rel=1e-12)

    parts = np.arange(N) % 50
    scheme = schemes.grouped(parts)
    replicates = statistic.replicates(Resamples([scheme], [3], 2, 2))
    assert_allclose(replicates, [expected(scheme.rows(3, index)) for index in (0, 1)], rtol=1e-12)

    # The areas use the derivative by the part's weight; all others leave the part out. A ratio
    # of two areas does so only nearly.
    step = 1e-6 if metric.is_ordinal else 1.0
    changes = statistic.without_each(parts, 0) - statistic.estimate
    for part in (0, 31):
        factors = 1 - step * (parts == part)
        change = (expected(factors > 0, factors) - statistic.estimate) / step
        assert changes[part] == pytest.approx(change, rel=0.03 if name == "gini" else 1e-4)


@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_units_do_not_matter(scale, shift):
    _, y, predictions, _ = case("r2", 2)
    for name, factor in (("r2", 1), ("rmse", scale), ("mae", scale)):
        moved = METRICS[name].score(y * scale + shift, predictions * scale + shift)
        assert moved / factor == pytest.approx(METRICS[name].score(y, predictions), rel=1e-6)


def test_a_constant_target_has_scikit_learns_r2():
    y = np.full(5, 0.1)
    assert [METRICS["r2"].score(y, guess) for guess in (y, y + 1)] == [1, 0]


@pytest.mark.parametrize(
    ("name", "baseline"),
    [
        ("accuracy", 0.8),
        ("balanced_accuracy", 0.5),
        ("precision", 0.2),
        ("recall", 1),
        ("f1", 1 / 3),
        ("roc_auc", 0.5),
        ("average_precision", 0.2),
        ("log_loss", -0.8 * np.log(0.8) - 0.2 * np.log(0.2)),
        ("brier", 0.16),
        ("rmse", 0.4),
        ("mae", 0.2),
        ("r2", 0),
        ("mcc", 0),
        ("gini", 0),
        ("pinball", 0.1),
        ("poisson_deviance", -0.4 * np.log(0.2)),
        ("rmsle", 0.4 * np.log(2)),
    ],
)
def test_the_baseline_is_the_best_constant(name, baseline):
    y, weights = np.array([0, 0, 1, 1]), np.array([3.0, 5, 1, 1])
    if METRICS[name].classify:
        metric, like = resolve_metric(name, np.arange(2)), np.empty((4, 2))
    else:
        metric, like, y = resolve_metric(name, None), np.empty(4), 1.0 * y
    assert metric.score(y, metric.trivial(y, like, weights), weights) == pytest.approx(baseline)


def test_a_models_callable_gets_labels_and_the_positive_column():
    def mass_on_yes(labels, probabilities):
        return probabilities[labels == "yes"].sum()

    with pytest.raises(ValueError, match="greater_is_better"):
        resolve_metric(mass_on_yes, None)
    mass_on_yes.greater_is_better = True
    metric = resolve_metric(mass_on_yes, np.array(["no", "yes"]))
    assert metric.score(np.array([0, 1]), np.array([[0.9, 0.1], [0.3, 0.7]])) == 0.7


def test_a_metric_of_the_other_task_is_refused():
    with pytest.raises(ValueError, match="choose from rmse, mae, r2"):
        resolve_metric("accuracy", None)


def lower_is_better(function):
    def metric(y, predictions):
        return function(y, predictions)

    metric.greater_is_better = False
    return metric


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("function", "floor"),
    [
        (peer.root_mean_squared_log_error, 0),
        (lambda y, p: np.mean((np.log1p(y) - np.log1p(p)) ** 2), 0),
        (peer.mean_poisson_deviance, 1e-5),
        (peer.mean_squared_error, -np.inf),
    ],
)
def test_a_models_callable_gets_predictions_in_its_domain(function, floor):
    y = np.array([0.0, 0.0, 4.0, 10.0])
    predictions = np.array([-3.0, 1.0, 5.0, 12.0])
    found = resolve_metric(lower_is_better(function), None).score(y, predictions)
    assert found == pytest.approx(function(y, predictions.clip(floor)))


def test_a_target_outside_the_domain_is_still_an_error():
    metric = resolve_metric(lower_is_better(peer.root_mean_squared_log_error), None)
    with pytest.raises(ValueError, match="Logarithmic"):
        metric.score(np.array([-5.0, 1.0]), np.array([1.0, 1.0]))


@pytest.mark.long
def test_auto_fits_by_rmsle_on_a_target_with_zeros():
    X = np.random.default_rng(0).normal(size=(80, 2))
    metric = lower_is_better(lambda y, p: np.sqrt(np.mean((np.log1p(y) - np.log1p(p)) ** 2)))
    model = AutoRegressor(effort="fast", cv=2, metric=metric, random_state=0)
    score = model.fit(X, np.maximum(0, 20 * X[:, 0] + 10 * X[:, 1])).cv_score_
    assert score.low <= score.estimate <= score.high < score.baseline
