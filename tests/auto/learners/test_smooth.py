from dataclasses import replace
from functools import partial
from threading import Event

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import r2_score

import covey
from covey._parallel import _this_thread, thread_map
from covey.auto.learners import network, ridge
from covey.auto.learners.kernel import Kernel
from covey.auto.learners.network import Network
from covey.auto.learners.ridge import Ridge
from covey.auto.learners.splines import Bends
from covey.data.training import prepare
from covey.model.heads import STEEPNESS, similarities
from covey.objectives.links import Link

RNG = np.random.default_rng(0)
X = RNG.normal(size=(900, 3))
SIGN = RNG.choice([-1, 1], 900)
FRAME = pd.DataFrame(X, columns=list("abc")).assign(side=SIGN.astype(str))
PRODUCT = SIGN * X[:, 0] + 0.1 * RNG.normal(size=900)
NETWORK = Network(widths=(32, 32), most_steps=300, rate=0.01, decay=0.1, bends=Bends(2))
MIXERS = [Kernel(100), NETWORK, replace(NETWORK, preconditioned=True, dropout=0.03)]


@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize("learner", MIXERS)
def test_an_interaction_is_learnt_where_splines_see_nothing(learner, classify):
    y = PRODUCT > 0 if classify else PRODUCT
    data = prepare(FRAME, y, classify=classify).encoded()
    scores = []
    for one in (learner, Ridge(8)):
        trial = one.fit(data.take(np.arange(600)), 0, 1)
        model = one.settled([trial.tuned]).fit(data.take(np.arange(600)), 0, 1).model
        outputs = model.outputs(data.features)[600:]
        scores.append(r2_score(y[600:], outputs[:, 1] if classify else outputs))
    assert scores[1] < 0.1 < 0.7 < scores[0]


@pytest.mark.parametrize("learner", MIXERS)
def test_heavy_rows_decide(learner):
    weights = np.where(SIGN > 0, 100, 1)
    data = prepare(X, PRODUCT, weights).encoded()
    assert r2_score(X[:, 0], learner.fit(data, 0, 1).model.outputs(data.features)) > 0.8


def test_the_kernel_is_scikit_learns_matern():
    assert_allclose(similarities(X[:9], X[5:20]), Matern(3**0.5, nu=1.5)(X[:9], X[5:20]))


@pytest.mark.parametrize("link", [Link("identity"), Link("log", ceiling=9.0), Link("softmax")])
def test_backpropagation_equals_finite_differences(link):
    rng = np.random.default_rng(0)
    targets = np.eye(3)[np.arange(20) % 3] if link.name == "softmax" else rng.random((20, 1))
    weights = rng.random(20)
    rows = network._Batch(*(one.astype(np.float32) for one in (X[:20], targets, weights)))
    layers = partial(network._Layers, [3, 4, 5, targets.shape[1]])
    gradients = layers()
    vector = 0.5 * rng.normal(size=gradients.vector.size)

    def loss(at):
        values = X[:20]
        for matrix, bias in zip(layers(at).matrices, layers(at).biases, strict=True):
            raw = values @ matrix + bias
            values = raw * expit(STEEPNESS * raw)
        return link.losses(raw.T, targets.T)[0] @ weights / 20

    single = layers(vector.astype(np.float32))
    network._backpropagate(single, link, rows, network._Dropout(0, 0), gradients)
    rises = [loss(vector + step) - loss(vector - step) for step in 1e-6 * np.eye(len(vector))]
    assert_allclose(gradients.vector, np.array(rises) / 2e-6, rtol=1e-4, atol=1e-6)
    assert single.loss(link, rows) == pytest.approx(20 * loss(vector), rel=1e-5)


def test_the_log_link_is_poisson_regression():
    y = np.random.default_rng(0).poisson(np.exp(0.5 * X[:, 0] - 0.3 * X[:, 1]))
    data, scaled = prepare(X, y).encoded(), X / X.std(axis=0)
    model = Ridge(0, power=1, penalty=20).fit(data, 0).model
    peer = PoissonRegressor(alpha=20 / 900, tol=1e-9).fit(scaled, y / y.mean())
    assert_allclose(model.outputs(data.features), y.mean() * peer.predict(scaled), rtol=0.01)


@pytest.mark.parametrize("learner", [*MIXERS, Ridge(8, power=1)])
def test_each_kind_survives_the_model_file(learner, monkeypatch, tmp_path):
    monkeypatch.setattr("covey.auto.base.recipe", lambda *_, **__: {"only": learner})
    frame = FRAME[:100].assign(day=pd.date_range("2024", periods=100))
    model = covey.AutoRegressor(cv=2, random_state=0).fit(frame, np.exp(PRODUCT[:100]))
    covey.save(model, tmp_path / "m.covey")
    assert_array_equal(covey.load(tmp_path / "m.covey").predict(frame), model.predict(frame))


@pytest.mark.parametrize("learner", MIXERS)
def test_arrays_that_do_not_fit_together_are_refused(learner):
    data = prepare(X[:50], PRODUCT[:50])
    model = learner.fit(data, 0, 1).model
    for name, array in vars(model.head).items():
        with pytest.raises(ValueError, match="do not fit"):
            replace(model.head, **{name: array[1:]})
    for damage in ({"link": Link("softmax")}, {"curves": Ridge(0).fit(data, 0).model.curves}):
        with pytest.raises(ValueError, match="do not fit"):
            replace(model, **damage)


@pytest.mark.parametrize(
    ("learner", "owner", "step"),
    [
        (replace(NETWORK, most_steps=2000, stops_early=False), network, "_backpropagate"),
        (Ridge(8), ridge._Problem, "loss"),
    ],
)
def test_a_fit_on_a_thread_ends_when_its_caller_does(learner, owner, step, monkeypatch):
    data, original, started, steps = prepare(X, X[:, 0] ** 2), getattr(owner, step), Event(), []

    def slow_step(*arguments):
        steps.append(started.set())
        _this_thread.stopped.wait(30)
        return original(*arguments)

    def work(is_fit):
        if is_fit:
            return learner.fit(data, 0, 1)
        started.wait(30)
        raise KeyboardInterrupt

    monkeypatch.setattr(owner, step, slow_step)
    with pytest.raises(KeyboardInterrupt):
        list(thread_map(work, [False, True], 2))
    assert 0 < len(steps) < 15


def test_a_kernels_landmarks_are_not_training_rows():
    data = prepare(FRAME, PRODUCT)
    model = Kernel(100).fit(data, 0).model
    assert cdist(model.head.landmarks, model.curves.raw(data.features)).min() > 1e-4


def test_values_too_close_for_a_slope_are_survived():
    tiny = np.column_stack([X[:, 0], 1e-320 * X[:, 1], np.where(SIGN > 0, X[:, 2] > 0, 5e-324)])
    data = prepare(tiny, X[:, 0])
    assert r2_score(X[:, 0], Ridge(8).fit(data, 0).model.outputs(data.features)) > 0.99
