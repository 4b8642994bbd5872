import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import inspection
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error
from sklearn.pipeline import make_pipeline

import covey
from covey.data import encode as encoding
from covey.held_out.out_of_bag import OutOfBagModel
from tests.explain.tables import labels_of, linear_table, mixed_table

FEW = {"n_estimators": 10, "random_state": 0}
X, Y = mixed_table()
NEW, NEW_Y = mixed_table(seed=1)


def importance(*arguments, **keywords):
    return covey.permutation_importance(*arguments, **{"random_state": 0} | keywords)


def by_name(result):
    return pd.DataFrame(result.to_dict()).set_index("column")


def test_a_random_id_gets_about_nothing_beside_a_real_binary_signal():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"signal": rng.random(1000) < 0.5, "id": rng.permutation(1000)})
    y = frame["signal"] ^ (rng.random(1000) < 0.25)
    forest = covey.RandomForestClassifier(n_estimators=30, random_state=0).fit(frame, y)
    assert forest.feature_importances_[1] > 0.7
    result = importance(forest, frame, y)
    assert (result.rows, result.columns) == ("out_of_bag", ("signal", "id"))
    assert result.low[0] > 0.05
    assert result.low[1] < 0 < result.high[1]
    assert importance(forest, frame, y, rows="training").low[1] > 0.1


@pytest.mark.parametrize(
    ("metric", "scoring"), [("rmse", "neg_root_mean_squared_error"), ("r2", "r2")]
)
def test_the_estimates_agree_with_scikit_learn(metric, scoring):
    X, y = linear_table(1000)
    model, weights = LinearRegression().fit(X, y), np.exp(X[:, 0])
    settings = {"n_repeats": 20, "sample_weight": weights, "random_state": 0}
    ours = covey.permutation_importance(model, X, y, metric=metric, **settings)
    theirs = inspection.permutation_importance(model, X, y, scoring=scoring, **settings)
    np.testing.assert_allclose(ours.estimate, theirs.importances_mean, rtol=0.05, atol=1e-3)
    assert "taken to be held out" in str(ours)


def test_the_interval_covers_the_population_value():
    model = LinearRegression().fit(np.eye(4, 3), [2, 1, 0, 0])
    truth = np.sqrt(0.25 + 2 * 2**2) - 0.5
    results = [
        importance(model, *linear_table(100, seed), columns=[0], random_state=seed, n_jobs=1)
        for seed in range(150)
    ]
    assert 0.9 < np.mean([r.low[0] < truth < r.high[0] for r in results]) < 0.995


def test_a_column_that_hardly_acts_has_an_interval_as_small():
    X, y = linear_table(1000)
    model = LinearRegression().fit(X, y)
    model.coef_[2] = 1e-6
    result = importance(model, X, y, columns=[2], n_repeats=1)
    assert 0 < result.high[0] - result.low[0] < 1e-6


def test_repeated_rows_need_their_groups_for_an_honest_width():
    X, y = linear_table(100)
    model, rows = LinearRegression().fit(X, y), np.arange(100).repeat(9)
    results = [importance(model, X[rows], y[rows], groups=groups) for groups in (None, rows)]
    narrow, wide = (result.high[0] - result.low[0] for result in results)
    assert 2.3 < wide / narrow < 3.7


@pytest.mark.parametrize("member", [None, LinearRegression()])
def test_out_of_bag_rows_are_predicted_by_the_members_that_left_them_out(member):
    X, y = linear_table()
    roles = {"sample_weight": np.arange(200) % 4, "groups": np.arange(200) // 5}
    bag = covey.BaggingRegressor(member, 25, max_features=2, oob_score=True, random_state=0)
    result = importance(bag.fit(X, y, **roles), X, y, metric="r2", **roles)
    assert (result.rows, result.n_rows) == ("out_of_bag", 150)
    assert result.score == pytest.approx(bag.oob_score_)
    rows, altered = np.array([1, 7, 150]), X[[3, 4, 5]]
    found = OutOfBagModel(bag, rows // 5).outputs(np.arange(3), altered)
    members = zip(bag.estimators_, bag.estimators_features_, bag.estimators_samples_, strict=True)
    each = [np.where(np.isin(rows, s), np.nan, m.predict(altered[:, c])) for m, c, s in members]
    np.testing.assert_allclose(found[:, 0], np.nanmean(each, axis=0))


def test_out_of_bag_rows_are_refused_unless_they_are_known(tmp_path):
    labels = np.sort(labels_of(Y, 2))
    covey.save(covey.RandomForestClassifier(**FEW).fit(X, labels), tmp_path / "forest.covey")
    forest = covey.load(tmp_path / "forest.covey")
    assert importance(forest, pl.from_pandas(X), labels, max_rows=50).rows == "out_of_bag"
    with pytest.raises(ValueError, match="training rows in their order"):
        importance(forest, X.iloc[[1, 0, *range(2, 300)]], labels, rows="out_of_bag")
    with pytest.raises(ValueError, match="Every member saw every row"):
        importance(covey.ExtraTreesRegressor(**FEW).fit(X, Y), X, Y, rows="out_of_bag")
    with pytest.raises(ValueError, match="Only covey's bags"):
        importance(covey.DecisionTreeRegressor().fit(X, Y), X, Y, rows="out_of_bag")


def members():
    return [("a", covey.GradientBoostingRegressor(**FEW)), ("b", covey.ExtraTreesRegressor(**FEW))]


@pytest.mark.parametrize(
    "make",
    [
        lambda: members()[0][1],
        lambda: covey.RandomForestRegressor(**FEW),
        lambda: covey.StackingRegressor(members(), cv=2),
        lambda: covey.VotingRegressor([(n, m.fit(X, Y)) for n, m in members()], prefit=True),
    ],
)
def test_training_rows_are_never_passed_off_as_held_out(make):
    model = make().fit(X, Y)
    with pytest.warns(covey.DataWarning, match="fitted on these rows"):
        assert importance(model, X[::-2], Y[::-2], n_repeats=1).rows == "training"
    with pytest.warns(covey.DataWarning, match="about 50% of these rows"):
        importance(model, pd.concat([NEW, X]), np.append(NEW_Y, Y), n_repeats=1)
    result = importance(model, NEW, NEW_Y, n_repeats=1)
    assert (result.rows, result.notes, result.columns[0]) == ("held_out", (), "size")


@pytest.mark.filterwarnings("ignore:Likely ID")
@pytest.mark.parametrize(
    "model",
    [
        covey.DecisionTreeRegressor(),
        covey.StackingRegressor(members(), cv=2),
        covey.AutoRegressor(effort="fast", cv=2, random_state=0),
    ],
)
def test_a_training_table_is_predicted_out_of_fold(model):
    y = Y + np.random.default_rng(0).normal(0, 2, len(Y))
    before = model.fit(X, y).predict(X)
    result = importance(model, X[::-1], y[::-1], n_repeats=2)
    assert (result.rows, result.n_rows, result.columns[0]) == ("out_of_fold", len(y), "size")
    assert 2 < result.score < 4
    assert by_name(result).loc["id", "low"] <= 0
    assert np.array_equal(model.predict(X), before)


def test_copies_keep_groups_whole_or_are_not_made():
    X, groups = linear_table(400)[0], np.arange(400) // 4
    X, y = X[groups], np.random.default_rng(1).normal(size=100)[groups]
    model = covey.BaggingRegressor(bootstrap=False, **FEW).fit(X, y, groups=groups)
    assert importance(model, X, y, groups=groups, max_rows=200).score > y.std()
    with pytest.warns(covey.DataWarning, match="The fit had groups"):
        assert importance(model, X, y).rows == "training"
    with pytest.raises(ValueError, match="whole training table"):
        importance(model, X[:50], y[:50], rows="out_of_fold")


@pytest.mark.filterwarnings("ignore:Likely ID")
def test_auto_is_judged_by_its_own_metric_in_the_users_columns():
    model = covey.AutoClassifier(effort="fast", cv=2, metric="roc_auc", random_state=0)
    model.fit(X, Y > 1)
    result = importance(model, NEW.assign(spare=0), NEW_Y > 1, n_repeats=2)
    assert (result.metric, sorted(result.columns)) == ("roc_auc", sorted(X))
    assert by_name(result).loc["day", "low"] > 0
    explained = covey.contributions(model, NEW[:2], n_samples=2)
    sums = explained.base + explained.values.sum(axis=1)
    np.testing.assert_allclose(sums, model.predict_proba(NEW[:2])[:, 1])
    assert "against the training population" in str(explained)
    del model.population_  # as in release 0.1
    assert "against training rows" in str(covey.contributions(model, NEW[:2], n_samples=2))
    with pytest.raises(ValueError, match="Pass typical rows"):
        covey.contributions(pickle.loads(pickle.dumps(model)), NEW[:2])


def test_a_vote_encodes_its_table_once_and_any_container_or_thread_count_agrees(monkeypatch):
    model, calls, encode = covey.VotingRegressor(members()).fit(X, Y), [], encoding._encode_columns
    monkeypatch.setattr(encoding, "_encode_columns", lambda *a: calls.append(1) or encode(*a))
    expected = importance(model, NEW, NEW_Y, n_jobs=1).to_dict()
    assert len(calls) == 1
    assert importance(model, pl.from_pandas(NEW)[:, ::-1], NEW_Y, n_jobs=3).to_dict() == expected
    for table in (NEW, pl.from_pandas(NEW)):
        assert importance(make_pipeline(model), table, NEW_Y).to_dict() == expected


def test_a_sparse_table_equals_its_dense_copy():
    X, y = linear_table()
    X[X < 0.5] = 0
    model = covey.RandomForestRegressor(**FEW).fit(X, y)
    assert importance(model, sparse.csr_array(X), y).to_dict() == importance(model, X, y).to_dict()


def test_twins_matter_more_when_shuffled_together():
    X, y = linear_table()
    X[:, 2] = X[:, 0]
    sets = {"one": 0, "both": [0, "x2"]}
    table = by_name(importance(LinearRegression().fit(X, y), X, y, columns=sets))
    assert table.loc["both", "low"] > table.loc["one", "high"] > 0


def test_a_callable_metric_equals_its_named_twin():
    X, y = linear_table()
    model, settings = LinearRegression().fit(X, y), {"n_repeats": 1, "columns": 0}
    named = importance(model, X, y, metric="mae", **settings)
    own = importance(model, X, y, metric=mean_absolute_error, greater_is_better=False, **settings)
    assert own.metric == "mean_absolute_error"
    np.testing.assert_allclose(own.estimate, named.estimate)
    np.testing.assert_allclose(own.high - own.low, named.high - named.low, rtol=0.4)


@pytest.mark.parametrize("factor", [1e-100, 1e100])
def test_units_do_not_matter(factor):
    X, y = linear_table()
    plain, scaled = (importance(LinearRegression().fit(X, t), X, t) for t in (y, y * factor))
    np.testing.assert_allclose(scaled.high / factor, plain.high, rtol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metric": "rmse"}, "not a metric for classification"),
        ({"metric": len}, "pass greater_is_better"),
        ({"columns": ["age"]}, "no column 'age'"),
        ({"columns": []}, "at least one column"),
        ({"pos_label": "z"}, "none of the classes"),
        ({"groups": np.zeros(300)}, "at least 2 rows or groups"),
        ({"y": labels_of(NEW_Y, 3)}, "not fitted on: 'c'"),
        ({"y": ["a"] * 300, "metric": "roc_auc"}, "roc_auc is nan"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    model = covey.DecisionTreeClassifier().fit(X, labels_of(Y, 2))
    with pytest.raises(ValueError, match=message):
        importance(model, NEW, **{"y": labels_of(NEW_Y, 2)} | arguments)
