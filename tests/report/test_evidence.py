"""No row is scored by a model that saw it. The target is noise, which a full tree memorises."""

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor

import covey
from covey.report.gathering import gather
from covey.report.rows import read_rows
from covey.report.work import Work

RNG = np.random.default_rng(0)
ALL_X, ALL_Y = RNG.normal(size=(5000, 2)), RNG.normal(size=5000)
X, Y = ALL_X[:200], ALL_Y[:200]
SHUFFLED = RNG.permutation(200)


def judged(model, X, y, **roles):
    evidence = gather(model, read_rows(model, X, y, **roles), 0)
    for one, data in [(None, evidence.data), *evidence.candidates]:
        predictions = evidence.predictions if one is None else one.predict(data.X)
        assert np.mean((predictions - data.y) ** 2) > 0.6 * data.y.var()
    return evidence


def forest(**settings):
    return covey.RandomForestRegressor(30, random_state=0, **settings)


def stack(**settings):
    return covey.StackingRegressor([("tree", covey.DecisionTreeRegressor())], **settings)


def reloaded(model, folder):
    covey.save(model, folder / "model")
    return covey.load(folder / "model")


@pytest.mark.parametrize(
    ("model", "basis"),
    [
        (covey.DecisionTreeRegressor(), "refitted"),
        (covey.GradientBoostingRegressor(n_estimators=20, min_samples_leaf=1), "refitted"),
        (covey.AdaBoostRegressor(covey.DecisionTreeRegressor(), n_estimators=3), "refitted"),
        (covey.VotingRegressor([("nearest", KNeighborsRegressor(1))]), "refitted"),
        (forest(), "refitted"),
        (forest(oob_score=True), "held_out"),
        (stack(), "held_out"),
        (stack(final_estimator=covey.DecisionTreeRegressor(), passthrough=True), "held_out"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_the_training_table_is_known_in_any_order_and_container(model, basis):
    model.fit(X, Y)
    assert judged(model, pd.DataFrame(X[SHUFFLED]), Y[SHUFFLED]).basis == basis
    new = judged(model, ALL_X[200:400], ALL_Y[200:400])
    assert (new.basis, new.cautions) == ("new", [])
    np.testing.assert_array_equal(new.predictions, model.predict(ALL_X[200:400]))


def test_shuffled_rows_get_their_own_held_out_predictions():
    model = forest(oob_score=True).fit(X, Y)
    evidence = judged(model, X[SHUFFLED], Y[SHUFFLED])
    np.testing.assert_array_equal(evidence.predictions, model.oob_prediction_)
    np.testing.assert_array_equal(evidence.data.X, X)


def test_a_loaded_automatic_model_is_fitted_again_and_left_as_it_was(tmp_path):
    extra = [("tree", covey.DecisionTreeRegressor())]
    model = covey.AutoRegressor(effort="fast", cv=2, extra_estimators=extra, random_state=0)
    model = reloaded(model.fit(X, Y), tmp_path)
    before = model.predict(X)
    evidence = judged(model, X, Y)
    assert (evidence.basis, evidence.score) == ("refitted", model.cv_score_)
    np.testing.assert_array_equal(model.predict(X), before)


def test_rows_that_were_seen_are_left_out_of_a_mixed_table():
    evidence = judged(forest().fit(X, Y), ALL_X[150:300], ALL_Y[150:300])
    np.testing.assert_array_equal(evidence.data.y, ALL_Y[200:300])
    assert "50 of the 150 rows" in evidence.cautions[0].text


@pytest.mark.parametrize(("n_fitted", "given"), [(200, slice(199)), (4000, slice(3800, 4300))])
def test_rows_that_cannot_be_sifted_are_predicted_by_copies(n_fitted, given):
    model = covey.DecisionTreeRegressor().fit(ALL_X[:n_fitted], ALL_Y[:n_fitted])
    evidence = judged(model, ALL_X[given], ALL_Y[given])
    assert evidence.basis == "overlapping"
    assert "some or all of these rows" in evidence.cautions[0].text


def test_members_that_were_fitted_elsewhere_are_asked_too():
    vote = covey.VotingRegressor([("a", forest().fit(X, Y))], prefit=True).fit(X[:5])
    assert judged(vote, X, Y).basis == "overlapping"
    foreign = covey.VotingRegressor([("a", KNeighborsRegressor().fit(X, Y))], prefit=True).fit(X)
    assert "keeps no record" in judged(foreign, ALL_X[200:300], ALL_Y[200:300]).cautions[0].text


def test_fitted_members_at_any_depth_are_fitted_again_only_if_they_saw_the_rows():
    inner = covey.VotingRegressor([("a", forest().fit(X, Y))], prefit=True).fit(X)
    for prefit in (False, True):
        outer = covey.VotingRegressor([("inner", inner)], prefit=prefit).fit(X, Y)
        assert judged(outer, X, Y).basis == "overlapping"
    frozen = covey.VotingRegressor([("a", FrozenEstimator(inner))]).fit(X, Y)
    assert judged(frozen, X, Y).basis == "overlapping"
    later = ALL_X[200:400], ALL_Y[200:400]
    weighed = covey.StackingRegressor([("a", forest().fit(X, Y))], cv="prefit").fit(*later)
    twin = judged(weighed, *later).candidates[0].model
    np.testing.assert_array_equal(twin.predict(X), weighed.predict(X))


def test_groups_that_the_fit_lacked_overrule_its_own_score():
    groups = np.arange(400) // 4
    model = forest(oob_score=True).fit(X[groups], Y[groups])
    evidence = judged(model, X[groups], Y[groups], groups=groups)
    assert evidence.score.estimate < 0 < model.cv_score_.low
    assert "not given the same groups" in evidence.cautions[0].text
    model.fit(X[groups], Y[groups], groups=groups)
    assert judged(model, X[groups], Y[groups], groups=-groups).basis == "held_out"
    rows = read_rows(model, X[groups], Y[groups], groups=np.arange(400) % 100)
    assert gather(model, rows, 0).basis == "regrouped"


def test_groups_stay_whole_or_are_asked_for(tmp_path):
    groups = np.arange(400) // 4
    table, y = X[groups], Y[groups]
    model = forest(oob_score=True).fit(table, y, groups=groups)
    assert judged(model, table, y).basis == "held_out"
    loaded = reloaded(model, tmp_path)
    with pytest.raises(ValueError, match="Pass the same groups="):
        judged(loaded, table, y)
    assert judged(loaded, table, y, groups=groups).basis == "refitted"


def test_a_splitter_in_time_is_followed(tmp_path):
    model = reloaded(stack(cv=TimeSeriesSplit(3)).fit(X, Y), tmp_path)
    assert sorted(judged(model, X, Y).data.y) == sorted(Y[50:])


def test_weights_of_the_fit_are_kept_with_their_zeros():
    weights = np.arange(200) % 3
    evidence = judged(forest(oob_score=True).fit(X, Y, weights), X, Y)
    assert evidence.basis == "held_out"
    np.testing.assert_allclose(evidence.data.weights, weights[weights > 0] / 1.5, rtol=0.01)


@pytest.mark.long
def test_an_auto_models_copy_is_reckoned_cheaper_to_ask_than_all_its_folds():
    y = np.sign(X.prod(axis=1)) + Y / 10
    model = covey.AutoRegressor(random_state=0, n_jobs=1).fit(X, y)
    work = Work.of(model, read_rows(model, X, y))
    assert work.predictions("importances", by_copies=True) > 2 * work.predictions("importances")
