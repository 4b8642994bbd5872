"""Early stopping, the history and warm starts."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import (
    f1_score,
    log_loss,
    mean_absolute_error,
    mean_squared_error,
    roc_auc_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from covey import GradientBoostingClassifier, GradientBoostingRegressor, load, save
from covey.data.training import prepare
from covey.resampling.splits import holdout_for

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(2, 600, 3))
Y, NEW_Y = (table @ [2, 1, 0] + rng.normal(size=600) for table in (X, NEW))
FRAME = pd.DataFrame({"x": X[:, 0], "level": rng.integers(40, size=600).astype(str)})


def regressor(**parameters):
    return GradientBoostingRegressor(**{"n_estimators": 300, "random_state": 0} | parameters)


def test_the_model_is_cut_at_its_best_round():
    model = regressor(n_iter_no_change=7).fit(X, Y, X_val=NEW, y_val=NEW_Y)
    whole = regressor(n_estimators=model.n_iter_ + 7).fit(X, Y)
    errors = [mean_squared_error(NEW_Y, stage) for stage in whole.staged_predict(NEW)]
    np.testing.assert_allclose(model.validation_score_[1:], -np.array(errors) / 2)
    assert model.n_iter_ == 1 + np.argmin(errors)
    assert mean_squared_error(NEW_Y, model.predict(NEW)) == min(errors)


def test_without_early_stopping_validation_rows_are_only_scored():
    model = regressor(n_estimators=150, early_stopping=False).fit(X, Y, X_val=NEW, y_val=NEW_Y)
    assert model.n_iter_ == len(model.validation_score_) - 1 == 150
    assert model.validation_score_.argmax() < 100


def test_a_tolerance_stops_sooner():
    loose, strict = (regressor(tol=tol).fit(X, Y, X_val=NEW, y_val=NEW_Y) for tol in (0.3, 0))
    assert 1 < loose.n_iter_ < strict.n_iter_


def test_the_history_is_the_training_loss_of_each_stage():
    labels, weights = np.digitize(Y, [-1, 1]), np.exp(X[:, 2])
    model = GradientBoostingClassifier(n_estimators=8, subsample=0.5).fit(X, labels, weights)
    stages = [log_loss(labels, p, sample_weight=weights) for p in model.staged_predict_proba(X)]
    np.testing.assert_allclose(-model.train_score_[1:], stages)
    assert len(model.validation_score_) == 0


def test_any_metric_can_be_watched_with_weights():
    weights, validation = np.exp(NEW[:, 2]), {"X_val": NEW, "y_val": NEW_Y}
    model = regressor(scoring="mae").fit(X, Y, sample_weight_val=weights, **validation)
    error = mean_absolute_error(NEW_Y, model.predict(NEW), sample_weight=weights)
    assert model.validation_score_.max() == pytest.approx(-error)
    model = GradientBoostingClassifier(scoring="roc_auc", random_state=0)
    model.fit(X, Y > 0, X_val=NEW, y_val=NEW_Y > 0)
    area = roc_auc_score(NEW_Y > 0, model.decision_function(NEW))
    assert model.validation_score_[model.n_iter_] == pytest.approx(area)


def test_no_patience_is_spent_until_a_metric_of_labels_moves():
    model = GradientBoostingClassifier(scoring="f1", n_iter_no_change=10, learning_rate=0.02)
    model.set_params(n_estimators=200).fit(X, Y > 3, X_val=NEW, y_val=NEW_Y > 3)
    assert not model.validation_score_[:12].any()
    assert f1_score(NEW_Y > 3, model.predict(NEW)) > 0.5
    assert len(model.validation_score_) == 1 + model.n_iter_ + 10


def test_a_pipeline_can_transform_the_validation_rows():
    with config_context(enable_metadata_routing=True):
        model = regressor().set_fit_request(X_val=True, y_val=True)
        pipeline = make_pipeline(StandardScaler(), model, transform_input=["X_val"])
        pipeline.fit(X + 50, Y, X_val=NEW + 50, y_val=NEW_Y)
    error = mean_squared_error(NEW_Y, pipeline.predict(NEW + 50))
    assert model.validation_score_.max() == pytest.approx(-error / 2)


def test_validation_rows_may_lack_a_class_and_order_their_columns_otherwise():
    labels = np.array(["a", "b", "c"])[np.digitize(Y, [-1, 1])]
    part, y_part = FRAME[labels != "a"][["level", "x"]], labels[labels != "a"]
    model = GradientBoostingClassifier(n_estimators=5, categorical_method="target")
    model.fit(FRAME, labels, X_val=part, y_val=y_part)
    expected = log_loss(y_part, model.predict_proba(part), labels=model.classes_)
    assert model.validation_score_[model.n_iter_] == pytest.approx(-expected)


def test_early_stopping_works_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), regressor(early_stopping=True)).fit(X, Y)
    assert pipeline[-1].n_iter_ == pipeline[-1].validation_score_.argmax() < 100
    assert pipeline.score(NEW, NEW_Y) > 0.75


@pytest.mark.parametrize("early_stopping", [True, "auto"])
def test_groups_keep_repeated_rows_from_flattering_the_score(early_stopping):
    groups = np.tile(np.arange(100), 4)
    table, coins = X[groups], (NEW_Y > 0)[groups]
    model = GradientBoostingClassifier(early_stopping=early_stopping, random_state=0)
    model.set_params(learning_rate=0.5, grow_policy="leafwise")
    assert model.fit(table, coins, groups=groups).validation_score_.max() < -0.6
    assert model.fit(table, coins).validation_score_.max() > -0.3


def test_the_inner_split_takes_a_share_a_count_or_the_latest_rows():
    assert len(holdout_for(prepare(X, Y), 0.25, seed=0).test) == 150
    assert len(holdout_for(prepare(X, Y), 70, seed=0).test) == 70
    timed = prepare(X, Y, time=np.arange(600)[::-1])
    np.testing.assert_array_equal(holdout_for(timed, 0.1, seed=0).test, np.arange(60))


@pytest.mark.parametrize("early_stopping", [True, "auto"])
def test_a_target_with_nothing_to_learn_keeps_one_round(early_stopping):
    model = GradientBoostingRegressor(early_stopping=early_stopping, random_state=0)
    assert model.fit(X, Y, X_val=NEW, y_val=-NEW_Y).n_iter_ == 1
    np.testing.assert_array_equal(model.fit(X, np.full(600, 7.0)).predict(NEW), 7)
    np.testing.assert_array_equal(model.feature_importances_, 0)


@pytest.mark.parametrize("early_stopping", [True, "auto"])
def test_tables_that_can_spare_no_rows_are_fitted_whole(early_stopping):
    model = GradientBoostingClassifier(early_stopping=early_stopping, random_state=0)
    assert model.fit([[0], [1]], ["a", "b"]).predict([[0], [1]]).tolist() == ["a", "b"]
    assert not model.params_["early_stopping"]
    assert model.fit(X, Y > 0, groups=np.zeros(600)).score(NEW, NEW_Y > 0) > 0.8
    model = GradientBoostingRegressor(early_stopping=early_stopping)
    assert model.fit([[0]], [3]).predict([[1]]) == 3


@pytest.mark.parametrize(
    "model",
    [
        regressor(subsample=0.7, max_features=0.5, splitter="random"),
        regressor(sampling="goss", loss="huber"),
        regressor(loss="quantile", quantile=[0.1, 0.9], grow_policy="symmetric"),
        regressor(categorical_method="target"),
        regressor(early_stopping=True, n_iter_no_change=5, categorical_method="target"),
        GradientBoostingClassifier(subsample=0.7, class_weight="balanced", random_state=0),
    ],
)
def test_a_warm_start_equals_one_longer_fit(model):
    y = np.digitize(Y, [-1, 2])
    whole = clone(model).set_params(n_estimators=40).fit(FRAME, y)
    parts = clone(model).set_params(n_estimators=6, warm_start=True).fit(FRAME, y)
    parts.set_params(n_estimators=40).fit(FRAME, y)
    assert parts.n_iter_ == whole.n_iter_ > 6
    np.testing.assert_array_equal(parts.apply(FRAME), whole.apply(FRAME))
    np.testing.assert_array_equal(parts.predict(FRAME), whole.predict(FRAME))
    np.testing.assert_array_equal(parts.train_score_, whole.train_score_)
    np.testing.assert_array_equal(parts.validation_score_, whole.validation_score_)


def test_a_loaded_model_can_be_warm_started_on_its_own_terms(tmp_path):
    model = regressor(n_estimators=3, monotonic_cst={"x": 1}, interaction_cst=[("x", "level")])
    save(model.fit(FRAME, Y), tmp_path / "model.covey")
    loaded = load(tmp_path / "model.covey").set_params(n_estimators=6, warm_start=True)
    whole = model.set_params(n_estimators=6).fit(FRAME, Y)
    np.testing.assert_array_equal(loaded.fit(FRAME, Y).predict(FRAME), whole.predict(FRAME))
    with pytest.raises(ValueError, match="cannot change monotonic_cst"):
        loaded.set_params(monotonic_cst=None).fit(FRAME, Y)


def test_a_warm_start_keeps_what_auto_became_and_takes_other_rows():
    model = GradientBoostingRegressor(warm_start=True, categorical_method="split", random_state=0)
    before, n_rounds, chosen = model.fit(FRAME, Y).predict(FRAME), model.n_iter_, model.params_
    model.set_params(n_estimators=n_rounds + 300).fit(FRAME[:99][["level", "x"]], Y[:99] + 5)
    for name in ("learning_rate", "splitter", "max_leaf_nodes", "subsample"):
        assert model.params_[name] == chosen[name]
    np.testing.assert_array_equal(list(model.staged_predict(FRAME))[n_rounds - 1], before)
    assert np.mean(model.predict(FRAME) - before) == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_estimators": 4}, "at least 5"),
        ({"n_estimators": "auto"}, "at least 5"),
        ({"loss": "absolute_error"}, "cannot change loss"),
        ({"max_bins": 20}, "cannot change max_bins"),
        ({"monotonic_cst": {"x": -1}}, "cannot change monotonic_cst"),
        ({"interaction_cst": "no_interactions"}, "cannot change interaction_cst"),
        ({"categorical_features": ["x", "level"]}, "cannot change categorical_features"),
        ({"scoring": "r2"}, "cannot change scoring"),
        ({"categorical_method": "split"}, "categorical_method"),
        ({"categorical_smoothing": 1.0}, "would change the target statistics"),
    ],
)
def test_a_warm_start_that_cannot_follow_leaves_the_model_alone(change, message):
    model = regressor(n_estimators=5, warm_start=True, categorical_method="target").fit(FRAME, Y)
    before = model.predict(FRAME)
    with pytest.raises(ValueError, match=message):
        model.set_params(**change).fit(FRAME, Y)
    np.testing.assert_array_equal(model.predict(FRAME), before)


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, {"X_val": NEW}, "given together"),
        ({}, {"X_val": NEW, "y_val": np.arange(600) % 3}, r"not fitted on: 2\."),
        ({}, {"X_val": NEW[:, :2], "y_val": NEW_Y > 0}, "X_val and y_val: X has 2 features"),
        ({"scoring": "roc_auc"}, {"X_val": NEW, "y_val": [0] * 600}, "scoring is undefined"),
        ({"validation_fraction": 0.3}, {"X_val": NEW, "y_val": NEW_Y > 0}, "not both"),
        ({"validation_fraction": 600}, {}, "leaves none of the 600 rows"),
        ({"scoring": "rmse"}, {}, "not a metric for classification"),
        ({"sampling": "goss", "subsample": 1}, {}, "subsample below 1"),
    ],
)
def test_contradictions_are_refused(parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        GradientBoostingClassifier(**parameters).fit(X, 1 * (Y > 0), **arguments)
