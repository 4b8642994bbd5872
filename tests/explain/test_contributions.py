import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import covey
from covey import GradientBoostingClassifier as BoostedClasses
from covey import GradientBoostingRegressor as Boosted
from tests.explain.tables import labels_of, linear_table, mixed_table
from tests.kernel.test_shapley import brute_force

FEW = {"n_estimators": 6, "random_state": 0}
X, Y = mixed_table()


def of_towns(estimator):
    return make_pipeline(make_column_transformer((OneHotEncoder(), ["town"])), estimator)


def trees():
    return [("forest", covey.RandomForestRegressor(**FEW)), ("booster", Boosted(**FEW))]


def forests():
    kinds = {"a": covey.RandomForestClassifier, "b": covey.ExtraTreesClassifier}
    return [(name, kind(**FEW)) for name, kind in kinds.items()]


def assert_adds_up(result, expected):
    np.testing.assert_allclose(result.base + result.values.sum(axis=1), expected, atol=1e-11)
    np.testing.assert_allclose(result.output, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (covey.DecisionTreeRegressor(), "tree"),
        (covey.ExtraTreesRegressor(**FEW), "tree"),
        (covey.BaggingRegressor(max_features=0.6, bootstrap_features=True, **FEW), "tree"),
        (covey.BaggingRegressor(Boosted(**FEW), bootstrap_features=True, **FEW), "tree"),
        (Boosted(grow_policy="leafwise", categorical_method="target", **FEW), "tree"),
        (Boosted(grow_policy="symmetric", loss="huber", **FEW), "tree"),
        (Boosted(grow_policy="depthwise", loss="quantile", quantile=0.8, **FEW), "tree"),
        (covey.VotingRegressor(trees(), weights=[1, 3]), "tree"),
        (covey.StackingRegressor(trees(), cv=2), "tree"),
        (covey.VotingRegressor([("s", covey.StackingRegressor(trees(), Ridge(), cv=2))]), "tree"),
        (covey.VotingRegressor([*trees(), ("towns", of_towns(Ridge()))]), "mixed"),
        (covey.StackingRegressor(trees(), Boosted(**FEW), cv=2, passthrough=True), "sampling"),
        (covey.AdaBoostRegressor(**FEW), "sampling"),
    ],
)
def test_a_regressors_values_add_up_to_its_prediction(model, method):
    result = covey.contributions(model.fit(X, Y), X[:25], n_samples=2)
    assert (result.method, result.scale, result.columns) == (method, "prediction", tuple(X))
    assert (result.standard_error is None) == (method == "tree")
    assert_adds_up(result, model.predict(X[:25]))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("model", "method", "output"),
    [
        (covey.DecisionTreeClassifier(), "tree", "predict_proba"),
        (covey.BaggingClassifier(voting="hard", max_features=3, **FEW), "tree", "predict_proba"),
        (BoostedClasses(categorical_method="target", **FEW), "tree", "decision_function"),
        (covey.AdaBoostClassifier(**FEW), "tree", "decision_function"),
        (covey.AdaBoostClassifier(algorithm="SAMME.R", **FEW), "tree", "decision_function"),
        (covey.StackingClassifier(forests(), cv=2), "tree", "predict_proba"),
        (
            covey.VotingClassifier([*forests(), ("c", BoostedClasses(**FEW))], voting="soft"),
            "propagation",
            "predict_proba",
        ),
        (of_towns(LogisticRegression()), "sampling", "predict_proba"),
    ],
)
def test_a_classifiers_values_add_up_to_its_output(model, method, output, n_classes):
    result = covey.contributions(model.fit(X, labels_of(Y, n_classes)), X[:25], n_samples=2)
    expected = getattr(model, output)(X[:25])
    assert result.method == method
    assert result.scale == ("probability" if output == "predict_proba" else "raw score")
    assert result.classes.tolist() == (["b"] if n_classes == 2 else ["a", "b", "c"])
    assert_adds_up(result, expected[:, 1] if expected.shape[1:] == (2,) else expected)


def test_raw_scores_are_logarithms_or_quantiles_before_sorting():
    counts = Boosted(loss="poisson", **FEW).fit(X, np.exp(Y / 4))
    assert_adds_up(covey.contributions(counts, X), np.log(counts.predict(X)))
    sampled = covey.contributions(counts, X[:3], background=X, n_samples=2)
    assert (sampled.scale, sampled.method) == ("raw score", "sampling")
    assert_adds_up(sampled, np.log(counts.predict(X[:3])))
    quantiles = Boosted(loss="quantile", quantile=[0.1, 0.5, 0.9], **FEW).fit(X, Y)
    result = covey.contributions(quantiles, X)
    sums = result.base + result.values.sum(axis=1)
    np.testing.assert_allclose(np.sort(sums), quantiles.predict(X), atol=1e-12)


def test_a_classifier_without_probabilities_is_explained_by_its_vote():
    X, y = linear_table()
    result = covey.contributions(model := LinearSVC().fit(X, y > 0), X[:20], n_samples=2)
    assert result.scale == "vote"
    assert_adds_up(result, model.predict(X[:20]))


def test_fitted_voters_may_know_other_columns_and_classes():
    labels = labels_of(Y, 3)
    members = [
        (left_out, covey.DecisionTreeClassifier().fit(X.loc[rows, columns], labels[rows]))
        for left_out, columns in [("a", ["member", "size"]), ("c", ["town"])]
        for rows in [labels != left_out]
    ]
    vote = covey.VotingClassifier(members, voting="soft", prefit=True).fit(X)
    result = covey.contributions(vote, X)
    assert_adds_up(result, vote.predict_proba(X))
    assert np.abs(result.values).sum(axis=(0, 2)).astype(bool).tolist() == [1, 1, 1, 0, 0]


@pytest.mark.filterwarnings("ignore:Likely ID")
def test_auto_credits_a_dates_parts_to_the_date():
    extra = [("towns", of_towns(Ridge()))]
    model = covey.AutoRegressor(effort="fast", cv=2, extra_estimators=extra, random_state=0)
    result = covey.contributions(model.fit(X, Y), X[:30], n_samples=4)
    assert_adds_up(result, model.predict(X[:30]))
    is_weekend = (X["day"][:30] - pd.Timestamp("2024-01-01")).dt.days % 7 > 4
    assert np.corrcoef(result.values[:, 3], is_weekend)[0, 1] > 0.9


def test_a_loaded_model_explains_the_same(tmp_path):
    model = covey.VotingRegressor(trees()).fit(X, Y, np.linspace(0.1, 2, len(Y)))
    covey.save(model, tmp_path / "model.covey")
    loaded = covey.contributions(covey.load(tmp_path / "model.covey"), pl.from_pandas(X)[:, ::-1])
    assert np.array_equal(loaded.values, covey.contributions(model, X).values)


def test_the_base_is_the_training_mean_and_units_do_not_matter():
    X, y = linear_table()
    plain, far = (covey.DecisionTreeRegressor(max_depth=4).fit(X, t) for t in (y, y + 1e9))
    result = covey.contributions(plain, X)
    assert result.base == pytest.approx(y.mean())
    np.testing.assert_allclose(covey.contributions(far, X).values, result.values, atol=1e-6)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, pd.DataFrame, pl.DataFrame])
def test_sampling_is_exact_for_a_linear_model(container):
    X, y = linear_table(40)
    X[np.abs(X) < 0.5] = 0
    model = LinearRegression().fit(container(X), y)
    result = covey.contributions(model, container(X[:5]), background=container(X), n_samples=40)
    np.testing.assert_allclose(result.values, (X[:5] - X.mean(axis=0)) * model.coef_, atol=1e-12)


def test_a_long_tables_rows_share_the_samples_and_a_linear_model_is_still_exact(monkeypatch):
    X, y = linear_table(20_000)
    model, sizes = LinearRegression().fit(X, y), []
    monkeypatch.setattr(model, "predict", lambda X: sizes.append(len(X)) or X @ model.coef_)
    result = covey.contributions(model, X, background=X[:64])
    np.testing.assert_allclose(result.values, (X - X[:64].mean(axis=0)) * model.coef_, atol=1e-12)
    assert_adds_up(result, X @ model.coef_)
    assert sum(sizes) < 10 * X.size


def test_sampling_comes_within_its_standard_error_of_the_definition():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4))
    model = covey.AdaBoostRegressor(**FEW).fit(X, X[:, :3].prod(axis=1) + X[:, 3])
    rows, background = X[:10], X[10:20]

    def worth(known):
        is_known = np.isin(np.arange(4), list(known))
        return np.mean([model.predict(np.where(is_known, rows, b)) for b in background], axis=0)

    base, expected = brute_force(worth, 4)
    result = covey.contributions(model, rows, background=background, n_samples=200)
    assert result.base == pytest.approx(base[0])
    assert (np.abs(result.values - expected) <= 3 * result.standard_error + 1e-12).all()
    assert np.abs(result.values - expected).max() < 0.05 * np.abs(expected).max()
    alone = covey.contributions(model, rows[4:5], background=background, n_samples=200)
    assert np.array_equal(alone.values[0], result.values[4])


def test_a_subclass_that_predicts_its_own_way_is_sampled():
    class Clipped(covey.DecisionTreeRegressor):
        def predict(self, X):
            return super().predict(X).clip(0)

    model = Clipped().fit(X, Y)
    assert_adds_up(covey.contributions(model, X[:20], n_samples=2), model.predict(X[:20]))


def test_sampling_never_compares_a_row_with_itself_alone():
    model = of_towns(Ridge()).fit(X, Y)
    with pytest.raises(ValueError, match=r"only 1\. Pass typical rows"):
        covey.contributions(model, X[:1])
    with pytest.raises(ValueError, match=r"In background: .* lacks 1 of the training columns"):
        covey.contributions(model, X[:1], background=X.drop(columns="id"))


def test_the_result_prints_its_method_and_a_rows_values():
    model = covey.DecisionTreeRegressor(max_depth=5).fit(X, Y)
    text = str(covey.contributions(model, X[:1]))
    assert "Exact Shapley values" in text
    assert X["town"][0] in text
    result = covey.contributions(model, X)
    assert np.array_equal(pd.DataFrame(result.to_dict())[list(X)], result.values)
