from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from covey import evaluate
from covey.data.training import prepare
from covey.held_out.bagging_gain import with_bagging_gain
from covey.inference.metrics import resolve_metric

RNG = np.random.default_rng(0)
N = 4000
SIGNAL = RNG.normal(size=N)
ERRORS = RNG.normal(size=(8, N))


def moved(name, y, models):
    data = prepare(np.zeros((N, 1)), y, classify=name != "rmse")
    metric = resolve_metric(name, data.classes, None if data.classes is None else 1)
    estimate = metric.score(data.y, models[0], None)
    score = evaluate(SIGNAL, SIGNAL + ERRORS[0], metric="rmse", random_state=0)
    score = replace(score, estimate=estimate, low=0.98 * estimate, high=1.02 * estimate)
    rows = np.arange(N // 2)
    after = with_bagging_gain(score, metric, data, rows, models[:2, rows], len(models))
    return score, after, metric.score(data.y, models.mean(axis=0), None)


def test_two_models_foretell_the_squared_error_of_eight():
    before, after, truth = moved("rmse", SIGNAL + RNG.normal(size=N), SIGNAL + ERRORS)
    assert truth < before.low
    assert after.estimate == pytest.approx(truth, rel=0.03)
    assert after.low < truth < after.high


@pytest.mark.parametrize("name", ["log_loss", "roc_auc"])
def test_and_roughly_the_scores_of_classes(name):
    chances = expit(2 * SIGNAL + ERRORS * 0.7)
    y = RNG.random(N) < expit(2 * SIGNAL)
    before, after, truth = moved(name, y, np.stack([1 - chances, chances], axis=-1))
    assert abs(after.estimate - truth) < 0.35 * abs(before.estimate - truth)


def test_models_that_agree_gain_nothing():
    before, after, _ = moved("rmse", SIGNAL, np.tile(SIGNAL + ERRORS[0], (4, 1)))
    assert after == before


def test_a_function_that_is_named_rmse_keeps_its_sign():
    def rmse(y, predictions):
        return -np.sqrt(np.mean((y - predictions) ** 2))

    rmse.greater_is_better = True
    data = prepare(np.zeros((N, 1)), SIGNAL, classify=False)
    score = evaluate(SIGNAL, SIGNAL + ERRORS[0], metric="rmse", random_state=0)
    score = replace(score, estimate=-score.estimate, low=-score.high, high=-score.low)
    pair = SIGNAL + ERRORS[:2]
    after = with_bagging_gain(score, resolve_metric(rmse, None), data, np.arange(N), pair, 2)
    assert after.estimate == pytest.approx(rmse(SIGNAL, pair.mean(axis=0)), rel=0.03)
