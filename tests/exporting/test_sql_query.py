import numpy as np
import polars as pl
import pytest
import sqlglot

import covey
from covey.exporting.sql_dialects import SQLite
from tests import sweeps
from tests.exporting.engines import DIALECTS
from tests.exporting.tables import CITIES

pytestmark = pytest.mark.filterwarnings("ignore::covey.DataWarning")
EACH_DIALECT = pytest.mark.parametrize("dialect", DIALECTS)
TEXTS = [*CITIES, "\\", "\\'", "two\nlines", "a;b", "a.b", "*", "source", "v0", "value", "select"]


def tree(X, y):
    return covey.DecisionTreeRegressor().fit(X, y)


def test_names_and_categories_stay_text(engines):
    names = [text for text in TEXTS if text != "lyon"]
    rng = np.random.default_rng(0)
    X = pl.DataFrame({name: rng.choice(TEXTS, 150) for name in names})
    model = covey.DecisionTreeClassifier(max_features=1, random_state=0)
    model.fit(X, rng.choice(names, 150))
    assert model.feature_importances_.all()
    engines.assert_agree(model, X)


@EACH_DIALECT
def test_a_query_is_one_select_of_the_tables_columns_and_then_the_answers(engines, dialect):
    X = pl.DataFrame({"x": [1.0, 2.0, 3.0]})
    model = covey.DecisionTreeClassifier().fit(X, ["a", "b c", "a"])
    table = 'new "rows" --'
    query = engines.query(model, dialect, table=table)
    [statement] = sqlglot.parse(query, dialect)
    assert isinstance(statement, sqlglot.exp.Select)
    given = pl.DataFrame({"note": ["kept", None], "x": [2.0, 1.0], "id": [7, 7]})
    names, rows = engines.run_sql(dialect, query, given, table)
    assert names == ["note", "x", "id", "prediction", "probability_a", "probability_b c"]
    assert rows == [("kept", 2, 7, "b c", 0, 1), (None, 1, 7, "a", 1, 0)]
    assert engines.run_sql(dialect, query, given.clear(), table) == (names, [])


@pytest.mark.parametrize(("dialect", "table"), [("duckdb", "step_0"), ("sqlite", "source")])
def test_a_table_may_have_a_name_that_the_query_uses(engines, dialect, table):
    X = pl.DataFrame({"x": [1.0, 2.0]})
    for written in (table, f"main.{table}"):
        query = engines.query(tree(X, [5, 6]), dialect, table=written)
        assert engines.run_sql(dialect, query, X, table)[1] == [(1, 5), (2, 6)]


@EACH_DIALECT
def test_a_column_with_an_answers_name_makes_room(engines, dialect):
    X = pl.DataFrame({"prediction": [1.0, 2.0]})
    with pytest.warns(covey.DataWarning, match="became input_prediction"):
        query = engines.query(tree(X, [5, 6]), dialect)
    found = engines.run_sql(dialect, query, X)
    assert found == (["input_prediction", "prediction"], [(1, 5), (2, 6)])


def test_classes_that_differ_only_in_case_keep_their_own_columns(engines):
    X = pl.DataFrame({"x": [1.0, 2.0]})
    with pytest.warns(covey.DataWarning, match="probability_a_2"):
        engines.assert_agree(covey.DecisionTreeClassifier().fit(X, ["a", "A"]), X, ["duckdb"])


@EACH_DIALECT
def test_a_missing_column_is_an_error(engines, dialect):
    query = engines.query(tree(pl.DataFrame({"size": [1.0, 2.0]}), [5, 6]), dialect)
    with pytest.raises(Exception, match="size"):
        engines.run_sql(dialect, query, pl.DataFrame({"other": [1.0]}))


def test_a_tree_of_great_depth_runs(engines):
    X = pl.DataFrame({"x": np.arange(250.0)})
    model = tree(X, np.arange(250) % 2)
    assert model.get_depth() > 200
    engines.assert_agree(model, X)


@pytest.mark.parametrize("n_leaves", [2, sweeps.long(31)])
def test_a_booster_of_a_thousand_trees_runs(engines, n_leaves):
    rng = np.random.default_rng(0)
    X = pl.DataFrame(rng.normal(size=(1000, 8)))
    model = covey.GradientBoostingRegressor(
        n_estimators=1000, max_leaf_nodes=n_leaves, min_samples_leaf=2, random_state=0
    )
    assert model.fit(X, rng.normal(size=1000)).n_iter_ == 1000
    engines.assert_agree(model, X[:20], ["onnx", *DIALECTS])


@pytest.mark.long
def test_a_booster_with_more_trees_than_a_step_has_columns_runs(engines):
    rng = np.random.default_rng(0)
    X = pl.DataFrame(rng.normal(size=(300, 4)))
    model = covey.GradientBoostingClassifier(n_estimators=1000, max_leaf_nodes=2, random_state=0)
    engines.assert_agree(model.fit(X, rng.integers(3, size=300)), X[:20], DIALECTS)


def test_steps_keep_within_a_limit_on_columns_or_the_model_is_refused(engines, monkeypatch):
    rng = np.random.default_rng(0)
    X = pl.DataFrame(rng.normal(size=(50, 6)))
    model = covey.RandomForestRegressor(n_estimators=40, max_depth=2).fit(X, rng.normal(size=50))
    monkeypatch.setattr(SQLite, "most_columns", 5)
    with pytest.raises(ValueError, match="more than SQLite's 5 columns"):
        engines.query(model, "sqlite")
    monkeypatch.setattr(SQLite, "most_columns", 20)
    monkeypatch.setattr("covey.exporting.sql_values._MOST_TERMS", 5)
    steps = sqlglot.parse_one(engines.query(model, "sqlite"), "sqlite").find_all(sqlglot.exp.Select)
    assert max(len(step.expressions) for step in steps) <= 20
    engines.assert_agree(model, X, ["sqlite"])


def test_a_large_query_is_warned_of(engines, monkeypatch):
    monkeypatch.setattr("covey.exporting.sql_query._MANY_SPLITS", 5)
    model = covey.DecisionTreeClassifier().fit(pl.DataFrame({"x": [1, 2, 3, 4]}), [0, 1, 0, 1])
    with pytest.warns(covey.DataWarning, match="6 splits .* covey.distill"):
        engines.query(model, "sqlite")


def test_postgres_does_not_compile_the_trees(engines):
    """It does so for a query that it takes for costly, and is slow on so many branches."""
    X = pl.DataFrame({"x": np.arange(250.0)})
    query = engines.query(tree(X, X["x"]), "postgres", table="many")
    many = "WITH many AS (SELECT generate_series(1, 200000) AS x)"
    [[[plan]]] = engines.postgres().execute(f"EXPLAIN (FORMAT JSON) {many} {query}")
    assert "JIT" not in plan
