import numpy as np
import pandas as pd
import pytest

from covey import GradientBoostingClassifier, GradientBoostingRegressor
from covey.data.training import prepare
from covey.features.target_statistics import learn_statistics
from covey.resampling.schemes import permutation

rng = np.random.default_rng(0)
LEVELS = rng.integers(300, size=1500)
FRAME = pd.DataFrame({"level": LEVELS.astype(str)})
NOISE = rng.normal(size=1500)
TARGET = {"categorical_method": "target", "n_estimators": 40, "random_state": 0}


def test_rows_are_encoded_from_earlier_rows_unless_their_level_is_common():
    levels = np.r_[LEVELS[:240] % 40, np.full(60, 99)]
    weights = np.random.default_rng(1).uniform(0.5, 2, 300)
    data = prepare(pd.DataFrame({"level": levels.astype(str)}), NOISE[:300], weights)
    learnt = np.arange(300) >= 50
    _, features = learn_statistics(data, np.flatnonzero(learnt), smoothing=3, seed=5)
    turns, overall = permutation(300, 5, 0), np.average(data.y, weights=data.weights * learnt)
    for row in range(300):
        seen = learnt & (levels == levels[row])
        if learnt[row] and levels[row] != 99:
            seen &= turns < turns[row]
        expected = data.weights[seen] @ (data.y[seen] - overall) / (data.weights[seen].sum() + 3)
        assert features.column(0)[row] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("groups", [None, np.arange(1500) // 60], ids=["rows", "groups"])
def test_a_row_does_not_see_its_own_target_or_its_groups(groups):
    frame, y = FRAME, NOISE
    if groups is not None:
        frame, y = pd.DataFrame({"level": groups.astype(str)}), NOISE[groups]
    data = prepare(frame, y, groups=groups)
    statistics, for_training = learn_statistics(data, np.arange(1500), smoothing=1, seed=0)
    as_new = statistics.apply(data.features)
    assert abs(for_training.column(0) @ y) < 0.1 * (as_new.column(0) @ y)


def test_an_identifier_does_not_crowd_out_a_weak_signal():
    signal = np.random.default_rng(2).integers(2, size=1500)
    model = GradientBoostingRegressor(max_leaf_nodes=2, **TARGET | {"n_estimators": 10})
    model.fit(FRAME.assign(signal=signal), NOISE + signal / 2)
    assert model.feature_importances_[1] > 0.8


@pytest.mark.parametrize("parameters", [{}, {"n_estimators": 40}, TARGET], ids=str)
def test_300_levels_of_5_rows_are_learnt(parameters):
    level = np.tile(np.arange(300), 5)
    frame, parity = pd.DataFrame({"level": level.astype(str)}), level % 2
    for kind in (GradientBoostingRegressor, GradientBoostingClassifier):
        model = kind(**parameters | {"random_state": 0, "n_jobs": 1}).fit(frame, parity)
        assert model.score(frame, parity) > 0.95


def test_each_class_has_a_statistic_and_they_count_as_one_column():
    frame = FRAME.assign(noise=NOISE)
    model = GradientBoostingClassifier(**TARGET).fit(frame, LEVELS % 3)
    assert model.score(frame, LEVELS % 3) > 0.97
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.feature_importances_[0] > 0.8 > model.feature_importances_[1]


@pytest.mark.filterwarnings("ignore::covey.DataWarning")
def test_an_unseen_level_is_an_average_one():
    model = GradientBoostingRegressor(**TARGET).fit(FRAME, LEVELS % 2)
    assert model.predict(pd.DataFrame({"level": ["new"]})) == pytest.approx(0.5, abs=0.15)
