import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import covey
from covey.data.limits import MAX_CLASSES, MAX_COLUMNS, MAX_LEVELS


def wide(n_columns):
    values = np.random.default_rng(0).normal(size=60)
    columns = np.full(60, n_columns - 1)
    return sparse.csr_array((values, columns, np.arange(61)), (60, n_columns)), values


def test_the_widest_table_is_fitted_to_its_last_column_with_intervals():
    X, y = wide(MAX_COLUMNS)
    forest = covey.RandomForestRegressor(20, oob_score=True, n_jobs=1, random_state=0).fit(X, y)
    assert forest.oob_score_ > 0.8
    assert forest.predict_interval(X).shape == (60, 2)


@pytest.mark.parametrize("n_columns", [MAX_COLUMNS + 1, 10**9])
@pytest.mark.parametrize("name", ["DecisionTree", "RandomForest", "GradientBoosting", "Auto"])
def test_a_wider_table_is_refused_before_memory_is_taken(name, n_columns):
    model = getattr(covey, name + "Regressor")()
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"{n_columns:,} columns.*limit is 1,048,576"):
            model.fit(*wide(n_columns))
        assert tracemalloc.get_traced_memory()[1] < 4 * MAX_COLUMNS  # other threads count too
    finally:
        tracemalloc.stop()


def test_too_many_classes_are_refused():
    labels = np.arange(MAX_CLASSES + 1)
    tree = covey.DecisionTreeClassifier(max_depth=1)
    assert len(tree.fit(labels[1:, None], labels[1:]).classes_) == MAX_CLASSES
    with pytest.raises(ValueError, match=r"5,001 classes.*limit is 5,000"):
        tree.fit(labels[:, None], labels)


def test_levels_beyond_the_limit_count_as_missing_with_a_warning():
    levels = np.r_[np.arange(MAX_LEVELS), np.arange(MAX_LEVELS + 2)][:, None]
    tree = covey.DecisionTreeRegressor(max_depth=1, categorical_features=[0])
    with pytest.warns(covey.DataWarning, match="65,537 categories.*65,535 most frequent"):
        tree.fit(levels, levels[:, 0] >= MAX_LEVELS)
    with pytest.warns(covey.DataWarning, match="missing"):
        missing = tree.predict([[np.nan]])
    np.testing.assert_array_equal(tree.predict(levels[-2:]), missing.repeat(2))
