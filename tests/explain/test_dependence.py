import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import inspection
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import covey
from tests.explain.tables import TOWNS, labels_of, linear_table, mixed_table

X, Y = mixed_table(120)
X["wait"] = pd.to_timedelta(np.arange(120) % 5, "h")
X["serial"] = 2**60 + np.arange(120) % 4
FOREST = covey.RandomForestRegressor(n_estimators=5, random_state=0).fit(X, Y)


def naive(model, column, values, weights=None):
    tables = (X.assign(**{column: value}) for value in values)
    return [np.average(model.predict(table), weights=weights) for table in tables]


@pytest.mark.parametrize("column", list(X))
def test_each_kind_of_column_gives_the_naive_means_at_its_own_values(column):
    weights = np.arange(120) % 3
    result = covey.partial_dependence(FOREST, X, column, grid=8, sample_weight=weights)
    assert 2 <= len(result.values) <= 8
    assert pd.Series(result.values).isin(X[column]).all()
    np.testing.assert_allclose(result.average, naive(FOREST, column, result.values, weights))
    assert result.shares.sum() + result.missing_share == pytest.approx(1)
    assert len(pd.DataFrame(result.to_dict())) == len(str(result).splitlines()) - 2


def test_blanks_have_a_mean_of_their_own():
    result = covey.partial_dependence(FOREST, X, "size")
    assert result.missing == pytest.approx(naive(FOREST, "size", [np.nan])[0])
    assert result.missing_share == pytest.approx(X["size"].isna().mean())
    assert covey.partial_dependence(FOREST, X, "town").missing is None


def test_the_most_frequent_categories_are_chosen():
    result, counts = covey.partial_dependence(FOREST, X, "town", grid=2), X["town"].value_counts()
    np.testing.assert_allclose(result.shares, counts[:2] / len(X))
    np.testing.assert_allclose(result.shares, counts[result.values] / len(X))


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("model", [FOREST, make_pipeline(FOREST)], ids=["ours", "foreign"])
def test_a_grid_may_be_given_in_the_users_terms(model, container):
    days = [pd.Timestamp("2024-03-01"), pd.Timestamp("2024-12-24")]
    grids = {"size": [0.25, -1], "town": TOWNS[1:3], "member": [True], "day": days, "id": [7.5]}
    for column, grid in grids.items():
        result = covey.partial_dependence(model, container(X), column, grid=grid)
        assert result.values.tolist() == grid
        np.testing.assert_allclose(result.average, naive(FOREST, column, grid))


def test_another_librarys_model_keeps_its_categorical_type():
    frame = X[["size", "town"]].astype({"town": "category"})
    model = HistGradientBoostingRegressor(max_iter=5).fit(frame, Y)
    chosen = covey.partial_dependence(model, frame, "town")
    given = covey.partial_dependence(model, frame, "town", grid=chosen.values[3:])
    np.testing.assert_allclose(given.average, chosen.average[3:])


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.from_pandas, pa.table])
def test_a_fraction_is_not_rounded_to_fit_a_column_of_integers(container):
    table = container(X[["id"]])
    result = covey.partial_dependence(LinearRegression().fit(table, X["id"]), table, 0, grid=[7.5])
    assert result.average == pytest.approx([7.5])


def test_names_that_a_model_respelt_stay_the_users():
    frame = X[["id"]].rename(columns={"id": "my id"})
    model = LinearRegression().fit(frame.to_numpy(), Y)
    model.feature_names_in_, model.predict = ["my_id"], lambda table: table["my id"]
    result = covey.partial_dependence(model, frame, "my id")
    assert result.column == "my id"
    np.testing.assert_allclose(result.average, result.values)


def test_classes_agree_with_scikit_learn():
    pytest.importorskip("sklearn", "1.7")  # for custom_values
    X, y = linear_table()
    model = covey.GradientBoostingClassifier(n_estimators=5, random_state=0).fit(X, labels_of(y, 3))
    ours = covey.partial_dependence(model, X, 1, grid=5)
    theirs = inspection.partial_dependence(
        model, X, [1], custom_values={1: ours.values}, kind="both", response_method="predict_proba"
    )
    np.testing.assert_allclose(ours.average.T, theirs.average)
    np.testing.assert_allclose(ours.individual.transpose(2, 0, 1), theirs.individual)
    assert list(ours.to_dict())[2:] == ["average_a", "average_b", "average_c"]


@pytest.mark.parametrize("grid", [6, [0, 1.5]])
@pytest.mark.parametrize("model", [LinearRegression(), covey.DecisionTreeRegressor()])
def test_a_sparse_table_equals_its_dense_copy(model, grid):
    X, y = linear_table()
    X[X < 1.8] = 0
    model.fit(X, y)
    dense, packed = (
        covey.partial_dependence(model, table, 0, grid=grid, max_rows=50)
        for table in (X, sparse.csr_array(X))
    )
    assert len(dense.values) >= 2
    assert len(dense.individual) == 50
    np.testing.assert_allclose(packed.individual, dense.individual)


def test_bad_input_names_its_remedy():
    with pytest.raises(ValueError, match=r"no column 'Town'.*'town'"):
        covey.partial_dependence(FOREST, X, "Town")
    with pytest.raises(ValueError, match="no category of 'town': 'Paris'"):
        covey.partial_dependence(FOREST, X, "town", grid=["Oslo", "Paris"])
    with pytest.raises(ValueError, match="grid does not suit column 'size'"):
        covey.partial_dependence(FOREST, X, "size", grid=["big"])
    with pytest.raises(ValueError, match="has no values in X"):
        covey.partial_dependence(FOREST, X.assign(size=np.nan), "size")
    with pytest.raises(NotFittedError):
        covey.partial_dependence(covey.AutoRegressor(), X, 0)
