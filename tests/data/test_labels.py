import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.tree import DecisionTreeRegressor

import covey
from covey.data.labels import find_columns

VALUES = np.random.default_rng(0).integers(0, 6, (80, 3))
Y = VALUES @ [1.0, -2.0, 3.0]
LABELS = {
    "from one": pd.Index([1, 2, 3]),
    "shuffled": pd.Index([2, 0, 1]),
    "floats": pd.Index([1.0, 0.5, np.nan]),
    "mixed": pd.Index([2, "a", None], dtype=object),
    "dates": pd.date_range("2024", periods=3),
    "intervals": pd.interval_range(0, 3),
    "tuples": pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
}


def booster(first, second, third):
    return covey.GradientBoostingRegressor(
        n_estimators=3,
        categorical_features=[first],
        monotonic_cst={second: 1},
        interaction_cst=[[first, third]],
    )


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_any_label_names_its_column(labels):
    frame = pd.DataFrame(VALUES, columns=labels)
    model = booster(labels[0], labels[1], labels[2]).fit(frame, Y)
    assert_array_equal(model.predict(frame), booster(0, 1, 2).fit(VALUES, Y).predict(VALUES))
    assert covey.partial_dependence(model, frame, labels[0]).column == model.feature_names_in_[0]
    found = covey.permutation_importance(model, frame + 0, -Y, columns=labels[0], n_repeats=2)
    assert found.columns == (model.feature_names_in_[0],)


def test_another_librarys_model_is_explained_by_label():
    frame = pd.DataFrame(VALUES, columns=[1, 2, 3])
    model = DecisionTreeRegressor().fit(frame, Y)
    assert covey.partial_dependence(model, frame, 1, grid=[0, 1]).column == "1"


def test_a_loaded_model_knows_its_numbered_labels(tmp_path):
    frame = pd.DataFrame(VALUES, columns=[1, 2, 3])
    covey.save(booster(1, 2, 3).fit(frame, Y), tmp_path / "model")
    assert covey.partial_dependence(covey.load(tmp_path / "model"), frame, 1).kind == "category"


@pytest.mark.parametrize(
    ("keys", "labels", "expected"),
    [
        ([1], ["1", "2", "3"], [1]),
        (["1"], [1, 2, 3], [0]),
        ([0, 1], [1, 2, 3], [0, 1]),
        ([0, "b", 2020], ["a", "b", 2020], [0, 1, 2]),
        ([True], [False, True, "c"], [1]),
    ],
)
def test_numbers_are_positions_unless_all_are_labels(keys, labels, expected):
    assert find_columns(keys, labels, "columns") == expected
