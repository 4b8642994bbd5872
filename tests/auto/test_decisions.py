"""Thresholds, and a classifier's offset."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
from sklearn.metrics import f1_score, log_loss, precision_recall_curve

import covey
from covey.held_out.decision import Decision
from covey.inference.metrics import resolve_metric


def loans(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    chances = expit(-3 + X[:, 0] + X[:, 1])
    return X, np.where(rng.random(n_rows) < chances, "bad", "good"), chances


X, Y, _ = loans(1500, 0)
NEW_X, NEW_Y, NEW_CHANCES = loans(20_000, 1)


def auto(**parameters):
    return covey.AutoClassifier(effort="fast", random_state=0, **parameters)


@pytest.fixture(scope="module")
def plain():
    return auto().fit(X, Y)


def test_by_default_the_likeliest_class_is_named(plain):
    assert plain.threshold_ == 0.5
    assert_array_equal(plain.predict(X), plain.classes_[plain.predict_proba(X).argmax(axis=1)])


def test_f1_chooses_a_threshold_and_is_scored_under_it(plain):
    model = auto(metric="f1").fit(X, Y)
    assert_array_equal(model.predict_proba(X), plain.predict_proba(X))
    assert_array_equal(model.predict(X) == "bad", model.predict_proba(X)[:, 0] >= model.threshold_)
    found = f1_score(NEW_Y, model.predict(NEW_X), pos_label="bad")
    precision, recall, _ = precision_recall_curve(NEW_Y == "bad", NEW_CHANCES)
    assert found > 0.95 * np.max(2 * precision * recall / (precision + recall + 1e-12))
    assert found > f1_score(NEW_Y, plain.predict(NEW_X), pos_label="bad") + 0.1
    assert model.cv_score_.low < found < model.cv_score_.high
    assert f"{model.threshold_:.3g}" in next(
        line for line in str(model.thresholds_).splitlines() if "the fit" in line
    )


def test_the_cost_of_a_miss_sets_the_threshold():
    assert auto(miss_cost=9).fit(X, Y).threshold_ == pytest.approx(0.1, abs=0.03)


def test_a_threshold_can_be_given_or_set_and_is_saved(tmp_path):
    model = auto(threshold=0.2, metric="recall").fit(X, Y)
    chances = model.predict_proba(NEW_X)[:, 0]
    assert_array_equal(model.predict(NEW_X) == "bad", chances >= 0.2)
    assert model.cv_score_.low < np.mean(chances[NEW_Y == "bad"] >= 0.2) < model.cv_score_.high
    model.threshold_ = 0.05
    covey.save(model, tmp_path / "model")
    assert_array_equal(covey.load(tmp_path / "model").predict(NEW_X) == "bad", chances >= 0.05)


def test_many_rows_overrule_probabilities_that_are_off():
    shy = expit(logit(NEW_CHANCES) - 1.5)
    decision = Decision(resolve_metric("f1", np.arange(2), 0), positive=0, miss_cost=4)
    found = decision.threshold(np.c_[shy, 1 - shy], 1 * (NEW_Y == "good"), None)
    assert logit(found) + 1.5 == pytest.approx(logit(0.2), abs=0.45)


@pytest.mark.long
def test_a_chosen_threshold_shows_no_skill_on_noise():
    targets = np.random.default_rng(2).random((4, 300)) < 0.2
    scores = [auto(metric="mcc", cv=2).fit(X[:300], y).cv_score_.estimate for y in targets]
    assert np.mean(scores) < 2 / np.sqrt(targets.size)


def test_an_offset_is_added_to_the_log_odds():
    y, new_y = Y == "bad", NEW_Y == "bad"
    model = auto(offset_column=1).fit(X, y)
    found = model.predict_proba(NEW_X)[:, 1]
    assert_allclose(logit(model.predict_proba(NEW_X + np.eye(3)[1])[:, 1]), logit(found) + 1)
    assert log_loss(new_y, found) < 1.015 * log_loss(new_y, NEW_CHANCES)
    assert model.cv_score_.baseline < log_loss(y, np.full(1500, y.mean())) - 0.01


def test_the_score_is_that_of_the_shipped_model_under_an_overconfident_offset():
    def with_scorecard(rows):
        return np.column_stack([rows[:, :2], 3 * (rows[:, 0] + rows[:, 1] - 3)])

    model = auto(offset_column=2).fit(with_scorecard(X), Y == "bad")
    assert_allclose(model.oof_predictions_.sum(axis=2), 1)
    found = log_loss(NEW_Y == "bad", model.predict_proba(with_scorecard(NEW_X)))
    assert model.cv_score_.low < found < model.cv_score_.high


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({"threshold": 0.3, "miss_cost": 2}, Y, "only one of the two"),
        ({"threshold": 30}, Y, "threshold must be"),
        ({"miss_cost": 2}, np.arange(1500) % 3, "miss_cost is for two classes"),
    ],
)
def test_what_makes_no_sense_is_refused(parameters, y, message):
    with pytest.raises(ValueError, match=message):
        auto(**parameters).fit(X, y)
