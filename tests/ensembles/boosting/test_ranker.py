import json
import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import ndcg_score
from sklearn.model_selection import GroupKFold, cross_val_score

import covey
from covey.cli.app import run

SIZE = 12


def searches(n_queries, seed):
    """Return queries whose level of relevance, which "level" shows, says nothing of their order."""
    rng = np.random.default_rng(seed)
    queries = np.repeat(np.arange(n_queries), SIZE)
    X = pd.DataFrame(rng.normal(size=(len(queries), 3)), columns=["match", "price", "noise"])
    X["level"] = rng.integers(0, 8, n_queries)[queries]
    X["shop"] = rng.choice(list("abcdef"), len(X))
    merit = X["match"] - X["price"].abs() + (X["shop"] == "a") + rng.normal(size=len(X)) / 3
    return X, np.digitize(merit, [-1, 0, 1]) + X["level"].to_numpy(), queries


X, Y, QUERIES = searches(100, 0)
NEW, NEW_Y, NEW_QUERIES = searches(100, 1)


def ranker(**settings):
    return covey.GradientBoostingRanker(**{"n_estimators": 15, "random_state": 0} | settings)


def peer_ndcg(y, scores, k=10, weights=None):
    gains = 2.0 ** y.reshape(-1, SIZE) - 1
    return ndcg_score(gains, scores.reshape(-1, SIZE), k=k, sample_weight=weights)


@pytest.fixture(scope="module")
def model():
    return ranker().fit(X, Y, groups=QUERIES)


def test_it_orders_better_than_a_regressor_that_spends_its_trees_on_the_levels(model):
    regressor = covey.GradientBoostingRegressor(n_estimators=15).fit(X, Y)
    assert peer_ndcg(NEW_Y, model.predict(NEW)) > peer_ndcg(NEW_Y, regressor.predict(NEW)) + 0.01
    assert model.feature_importances_[3] < 0.05 < 0.5 < regressor.feature_importances_[3]


def test_it_is_as_good_as_lightgbms(model):
    coded, new = (table.astype({"shop": "category"}) for table in (X, NEW))
    peer = lightgbm.LGBMRanker(n_estimators=15, n_jobs=1, verbose=-1)
    expected = peer_ndcg(NEW_Y, peer.fit(coded, Y, group=[SIZE] * 100).predict(new))
    assert peer_ndcg(NEW_Y, model.predict(NEW)) > expected - 0.005


def test_the_defaults_beat_a_few_rounds(model):
    found = ranker(n_estimators="auto").fit(X, Y, groups=QUERIES)
    assert peer_ndcg(NEW_Y, found.predict(NEW)) > peer_ndcg(NEW_Y, model.predict(NEW))


def test_the_score_and_the_history_are_the_weighted_ndcg_at_k():
    weights = np.random.default_rng(0).uniform(0.1, 3, len(Y))
    of_queries = weights.reshape(-1, SIZE).mean(axis=1)
    held_out = {"X_val": NEW, "y_val": NEW_Y, "groups_val": NEW_QUERIES}
    model = ranker(k=3, n_estimators=300, n_iter_no_change=4)
    model.fit(X, Y, groups=QUERIES, sample_weight_val=weights, **held_out)
    expected = [peer_ndcg(NEW_Y, scores, 3, of_queries) for scores in model.staged_predict(NEW)]
    assert_allclose(model.validation_score_[1:-4], expected)
    assert model.validation_score_.argmax() == model.n_iter_
    assert_allclose(model.score(NEW, NEW_Y, weights, groups=NEW_QUERIES), expected[-1])
    assert_allclose(model.train_score_[model.n_iter_], peer_ndcg(Y, model.predict(X), 3))


def test_early_stopping_holds_out_whole_queries():
    # Each query has its own order, which the rows that it kept would give away.
    rng = np.random.default_rng(0)
    queries = rng.permutation(np.arange(3000) % 60)
    x = rng.normal(size=3000)
    y = x * rng.choice([-1, 1], 60)[queries] > 0.5
    model = ranker(n_estimators=40, validation_fraction=0.5, n_iter_no_change=40)
    model.fit(np.column_stack([queries, x]), y, groups=queries)
    assert model.train_score_[-1] > 0.95
    assert model.validation_score_.max() < 0.75


@pytest.mark.parametrize(
    "labels",
    [
        [f"query {99 - query}" for query in QUERIES],
        pd.Series(QUERIES * -0.5),
        pd.Categorical(QUERIES),
        np.datetime64("2024-01-01") + QUERIES.astype("m8[D]"),
    ],
    ids=["text", "floats", "categories", "dates"],
)
def test_queries_may_have_any_labels(model, labels):
    assert_array_equal(ranker().fit(X, Y, groups=labels).predict(NEW), model.predict(NEW))


def test_queries_may_be_in_any_order(model):
    order = np.random.default_rng(0).permutation(len(Y))
    mixed = ranker().fit(X.iloc[order], Y[order], groups=QUERIES[order])
    # Gradients are rounded by the row's position, which can tip a close split.
    assert np.corrcoef(mixed.predict(NEW), model.predict(NEW))[0, 1] > 0.99
    found = model.score(X.iloc[order], Y[order], groups=QUERIES[order])
    assert_allclose(found, peer_ndcg(Y, model.predict(X)))


def test_the_heavier_queries_decide():
    x = np.tile([[0], [1]], (100, 1))
    queries = np.arange(200) // 2
    is_reversed = queries < 30
    y = x[:, 0] != is_reversed
    plain = ranker().fit(x, y, groups=queries).predict(x[:2])
    weighted = ranker().fit(x, y, 1 + 9 * is_reversed * x[:, 0], groups=queries).predict(x[:2])
    assert plain[0] < plain[1]
    assert weighted[0] > weighted[1]


def test_weights_are_relative_and_zero_drops_a_row():
    kept = (np.arange(len(Y)) % 5 > 0) & (QUERIES != 7)
    weighted = ranker().fit(X, Y, 1e9 * kept, groups=QUERIES)
    dropped = ranker().fit(X[kept], Y[kept], groups=QUERIES[kept])
    assert_array_equal(weighted.predict(NEW), dropped.predict(NEW))


@pytest.mark.parametrize("settings", [{}, {"sampling": "goss", "validation_fraction": 0.2}])
def test_the_same_bits_for_any_n_jobs(settings):
    table, y, queries = searches(1500, 2)
    one, three = (
        ranker(n_estimators=4, n_jobs=n_jobs, **settings).fit(table, y, groups=queries)
        for n_jobs in (1, 3)
    )
    assert_array_equal(one.predict(NEW), three.predict(NEW))


def test_files_and_pickles_predict_alike_and_go_on(model, tmp_path):
    covey.save(model, tmp_path / "m.covey")
    longer = ranker(n_estimators=20).fit(X, Y, groups=QUERIES)
    for copy in (covey.load(tmp_path / "m.covey"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(NEW), model.predict(NEW))
        copy.set_params(n_estimators=20, warm_start=True).fit(X, Y, groups=QUERIES)
        assert_array_equal(copy.predict(NEW), longer.predict(NEW))
        with pytest.raises(ValueError, match="cannot change k"):
            copy.set_params(k=3).fit(X, Y, groups=QUERIES)


def test_contributions_add_up_to_the_scores(model):
    found = covey.contributions(model, NEW[:20])
    assert_allclose(found.base + found.values.sum(axis=1), model.predict(NEW[:20]), atol=1e-9)


def test_a_constraint_holds():
    model = ranker(monotonic_cst={"price": -1}).fit(X, Y, groups=QUERIES)
    steps = np.diff([model.predict(NEW.assign(price=price)) for price in range(-2, 3)], axis=0)
    assert steps.min() < 0 == steps.max()


def test_an_offset_is_the_score_that_the_trees_start_from():
    table = X.assign(earlier=100.0 * Y)
    model = ranker(offset_column="earlier").fit(table, Y, groups=QUERIES)
    assert_allclose(model.train_score_, 1)
    assert_allclose(model.predict(table), table["earlier"], atol=1e-9)


def test_scikit_learn_routes_the_queries():
    folds = GroupKFold(2)
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_val_score(ranker(), X, Y, cv=folds, params={"groups": QUERIES})
    train, test = next(folds.split(X, Y, QUERIES))
    half = ranker().fit(X.iloc[train], Y[train], groups=QUERIES[train])
    assert_allclose(found[0], peer_ndcg(Y[test], half.predict(X.iloc[test])))


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, {"groups": None}, "needs each row's query"),
        ({}, {"groups": [SIZE] * 100}, "groups has 100 for 1200 rows"),
        ({}, {"y": pd.Series(np.r_[-1, -2, Y[2:]], name="stars")}, "'stars' to be 0 or .* 2 rows"),
        ({}, {"X_val": NEW, "y_val": NEW_Y}, "groups_val"),
        ({}, {"X_val": NEW, "y_val": -NEW_Y, "groups_val": NEW_QUERIES}, "y_val: .* 0 or more"),
        ({"k": 0}, {}, "k must be"),
        ({"scoring": "rmse"}, {}, "scoring must be"),
    ],
)
def test_bad_arguments(settings, arguments, message):
    with pytest.raises(ValueError, match=message):
        ranker(**settings).fit(**{"X": X, "y": Y, "groups": QUERIES} | arguments)


def test_queries_of_one_row_teach_nothing():
    with pytest.warns(covey.DataWarning, match="no query has two rows that differ"):
        model = ranker().fit(X, Y, groups=np.arange(len(Y)))
    assert not model.predict(NEW).any()


@pytest.mark.parametrize(
    ("y", "queries"),
    [(0 * NEW_Y, NEW_QUERIES), (NEW_QUERIES % 3, NEW_QUERIES), (NEW_Y, np.arange(len(NEW)))],
)
def test_held_out_queries_that_cannot_choose_a_round(y, queries):
    with pytest.warns(covey.DataWarning, match="cannot tell one round from another"):
        ranker().fit(X, Y, groups=QUERIES, X_val=NEW, y_val=y, groups_val=queries)


def test_an_inner_split_that_cannot_choose_a_round():
    with pytest.warns(covey.DataWarning, match="cannot tell one round from another"):
        ranker(validation_fraction=0.05).fit(X, Y * (QUERIES < 2), groups=QUERIES)


def test_a_tiny_relevance_is_worth_its_size():
    tiny = 1e-18 * Y
    model = ranker().fit(X, tiny, groups=QUERIES)
    expected = ndcg_score(Y.reshape(-1, SIZE), model.predict(X).reshape(-1, SIZE), k=10)
    assert_allclose(model.score(X, tiny, groups=QUERIES), expected)
    assert expected > 0.98


def test_what_judges_single_rows_refuses(model, tmp_path):
    with pytest.raises(ValueError, match="only an order"):
        covey.write_report(model, NEW, NEW_Y, tmp_path / "report.html")
    with pytest.raises(ValueError, match="only an order"):
        covey.permutation_importance(model, NEW, NEW_Y)


def test_the_command_line(capsys, tmp_path, monkeypatch):
    def call(command):
        run(command.split())
        return "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    model = ranker(k=3).fit(X, Y, groups=QUERIES)
    covey.save(model, "m.covey")
    covey.save(covey.GradientBoostingRegressor(n_estimators=2).fit(X, Y), "other.covey")
    NEW.assign(stars=NEW_Y, query=NEW_QUERIES).to_csv("new.csv", index=False)
    assert json.loads(call("info m.covey --json"))["task"] == "ranking"
    call("predict m.covey new.csv -o scores.csv")
    assert_allclose(pd.read_csv("scores.csv")["prediction"], model.predict(NEW))
    assert "with --group" in call("evaluate m.covey new.csv --target stars")
    score = json.loads(call("evaluate m.covey new.csv --group query --json"))
    assert_allclose(score["estimate"], peer_ndcg(NEW_Y, model.predict(NEW), 3))
    assert score["baseline"] < score["low"] < score["estimate"] < score["high"]
    assert "m.covey is better" in call("compare other.covey m.covey new.csv --group query")
