import pickle
import warnings
from functools import cache

import dask
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import covey
from covey.dask.capacity import Capacity
from covey.data.encode import infer_features
from covey.inference.conformal import SetCalibration
from tests.dask.tables import in_partitions, labelled, of_partitions, paste, table
from tests.store.models import ESTIMATORS, small_model

NEW = table(2000, seed=1)
TREE = covey.DecisionTreeRegressor(min_samples_leaf=5, random_state=0)


def quick(name):
    model = small_model(name)
    if name.startswith("Voting"):
        return model.set_params(weights=[1, 1, 2])  # Two equal voters would tie on many rows.
    return model.set_params(cv=2) if "cv" in model.get_params() else model


@cache
def first_part(n_rows):
    """Return a mask of the first of two parts: the rows that its member has learnt by heart."""
    rows = pd.DataFrame({"x": np.arange(n_rows), "y": np.arange(n_rows)})
    model = paste(covey.DecisionTreeRegressor(), rows, n_parts=2, random_state=0)
    return np.isclose(model.estimators_[0].predict(rows), rows["y"])


@pytest.mark.filterwarnings("ignore:.*never out of bag")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_any_estimator_learns_from_sorted_rows_and_saves(name, tmp_path):
    rows, new = table(400).drop(columns="colour").sort_values("y"), NEW[:300]
    if name.endswith("Classifier"):
        rows, new = labelled(rows), labelled(new)
    model = paste(quick(name), rows, n_parts=2, random_state=0)
    assert [type(member).__name__ for member in model.estimators_] == [name] * 2
    member, part = model.estimators_[0], rows[first_part(400)]
    plain = clone(member).fit(part.drop(columns="y"), part["y"])
    np.testing.assert_array_equal(member.predict(new), plain.predict(new))
    assert model.score(new, new["y"]) > 0.6
    covey.save(model, tmp_path / "model")
    loaded = covey.load(tmp_path / "model")
    assert loaded.cv_score_ == model.cv_score_
    for method in ("predict", "predict_proba", "predict_interval", "predict_set"):
        if hasattr(model, method):
            np.testing.assert_array_equal(getattr(loaded, method)(new), getattr(model, method)(new))


def test_members_without_probabilities_vote_by_their_rows():
    vote = covey.VotingClassifier([("tree", covey.DecisionTreeClassifier(random_state=0))])
    model, new = paste(vote, labelled(table(1000)), n_parts=4), labelled(NEW)
    ballots = np.array([member.predict(new) for member in model.estimators_])
    totals = [np.dot(model.weights, ballots == label) for label in model.classes_]
    np.testing.assert_array_equal(model.predict(new), model.classes_[np.argmax(totals, axis=0)])
    accuracy = model.score(new, new["y"])
    assert accuracy > (ballots == new["y"].to_numpy()).mean(axis=1).max()
    assert model.cv_score_.low < accuracy < model.cv_score_.high + 0.01


def test_every_row_goes_to_one_part_and_the_parts_are_alike():
    rows = pd.DataFrame({"x": 0.0, "y": np.arange(3000.0)}, index=np.zeros(3000, int))
    model = paste(TREE, rows, n_parts=5)
    assert model.predict(rows[:1]) == pytest.approx(rows["y"].mean())
    np.testing.assert_allclose(model.transform(rows[:1]), 1500, atol=120)
    np.testing.assert_allclose(model.weights, 0.2, atol=0.03)


def test_the_seed_decides_the_model_and_the_partitions_do_not():
    rows, forest = table(500), covey.RandomForestRegressor(5, random_state=0)
    first = paste(forest, rows).predict_interval(NEW)
    np.testing.assert_array_equal(paste(forest, rows, n_partitions=9).predict_interval(NEW), first)
    assert (paste(forest, rows, random_state=1).predict_interval(NEW) != first).any()
    assert not hasattr(forest, "schema_")


def test_the_schema_is_that_of_the_whole_table():
    n = 40
    first = pd.DataFrame(
        {
            "text": ["b"] * n,
            "kind": pd.Categorical([1, 2] * (n // 2)),
            "count": np.arange(n),
            "id": np.arange(n),
            "flag": True,
            "when": np.datetime64("2024-01-01", "ns"),
            "blank": np.nan,
            "y": 0,
        }
    )
    gaps = first.assign(text=np.nan, count=np.nan, flag=None, when=pd.NaT, y=1)
    last = first.assign(
        text=["a"] * (n - 5) + ["rare"] * 5,
        kind=pd.Categorical([7] * n),
        id=2**60 + np.arange(n),
        when=first["when"] + pd.Timedelta(1, "ns"),
        y=[2] * (n - 5) + [3] * 5,
    )
    frame = of_partitions(first[:0], first, gaps, first[:0], last)
    tree = covey.DecisionTreeClassifier(random_state=0)
    model = covey.dask.fit(tree, frame, "y", n_parts=2)
    whole = pd.concat([first, gaps, last]).astype({"kind": "category"})
    assert model.schema_ == infer_features(whole.drop(columns="y")).schema
    assert model.classes_.tolist() == [0, 1, 2, 3]
    np.testing.assert_array_equal(model.predict(whole), whole["y"])


def test_a_column_of_two_kinds_is_refused():
    rows = table(20)
    with pytest.raises(ValueError, match=r"'a' is of different kinds.*astype"):
        covey.dask.fit(TREE, of_partitions(rows, rows.assign(a="text")), "y")


def test_a_class_or_category_of_one_row_is_known_to_the_model():
    rows = labelled(table(200))
    rows.loc[199, ["colour", "y"]] = "mauve", "unique"
    model = paste(covey.GradientBoostingClassifier(n_estimators=5), rows)
    assert sorted(len(member.classes_) for member in model.estimators_) == [3, 3, 4]
    assert model.predict_proba(rows[-1:]).shape == (1, 4)  # and no warning
    with pytest.warns(covey.DataWarning, match="not seen in training") as caught:
        model.predict_set(rows[-1:].assign(colour="new"))
    assert len(caught) == 1


def test_class_weights_may_name_a_class_that_a_part_lacks():
    rows = pd.DataFrame({"x": 0.0, "y": ["a", "b"] * 50 + ["rare"]})
    tree = covey.DecisionTreeClassifier(class_weight={"a": 1000, "rare": 5}, random_state=0)
    assert paste(covey.BaggingClassifier(tree, 2), rows).predict_proba(rows[:1])[0, 0] > 0.99
    with pytest.raises(ValueError, match="class_weight names 'rarw'"):
        paste(tree.set_params(class_weight={"rarw": 5}), rows)


def test_a_chosen_category_may_be_blank():
    rows = pd.DataFrame({"code": np.arange(60) % 3, "blank": np.nan, "y": np.arange(60) % 3 == 1})
    tree = covey.DecisionTreeClassifier(max_depth=1, categorical_features=["code", "blank"])
    np.testing.assert_array_equal(paste(tree, rows, random_state=0).predict(rows), rows["y"])


@pytest.mark.all_cores
def test_parts_on_this_machines_threads_do_not_disturb_each_other():
    rows, filters = labelled(table(300)).drop(columns="colour"), list(warnings.filters)
    svm = LinearSVC(dual=True, tol=0.01, C=30, max_iter=100_000, random_state=0)
    stack = covey.StackingClassifier([("svm", svm)], LogisticRegression(), cv=2)
    with dask.config.set(scheduler="threads", num_workers=4):
        model = paste(stack, rows, n_parts=4)
    assert warnings.filters == filters
    expected = paste(stack, rows, n_parts=4).predict_proba(rows)
    np.testing.assert_array_equal(model.predict_proba(rows), expected)


def test_parts_may_be_empty_or_of_one_class():
    rows = pd.DataFrame({"x": np.arange(8), "y": [True] * 7 + [False]})
    model = paste(covey.RandomForestClassifier(3), rows, n_parts=8, random_state=0)
    assert len(model.estimators_) < 8
    assert model.predict_proba(rows)[:, 1] == pytest.approx(7 / 8, abs=0.13)
    assert model.predict(rows).dtype == bool


def test_the_score_and_the_intervals_hold_on_new_rows():
    model = paste(covey.DecisionTreeRegressor(random_state=0), table(12_000), n_parts=10)
    error = np.sqrt(np.mean((model.predict(NEW) - NEW["y"]) ** 2))
    assert model.cv_score_.estimate == pytest.approx(error, rel=0.06)
    lower, upper = model.predict_interval(NEW, 0.8).T
    assert NEW["y"].between(lower, upper).mean() == pytest.approx(0.8, abs=0.035)


def test_a_rare_class_is_sampled_more_and_weighted_back():
    rows, new = (one.assign(y=one["y"] > 5.5) for one in (table(20_000), table(20_000, seed=1)))
    tree = covey.DecisionTreeClassifier(min_samples_leaf=20, random_state=0)
    model = paste(tree, rows, n_parts=20)
    share = rows["y"].mean()
    entropy = -share * np.log(share) - (1 - share) * np.log(1 - share)
    assert model.cv_score_.baseline == pytest.approx(entropy, rel=0.2)
    assert len(model.calibration_.ranks[1].scores) > 4 * 1000 * share
    assert model.predict_set(new[new["y"]])[:, 1].mean() > 0.82


def test_groups_stay_in_one_part():
    rng = np.random.default_rng(0)
    once = pd.DataFrame({"x": rng.normal(size=150), "y": rng.normal(size=150), "who": range(150)})
    frame = of_partitions(*[once, once.astype({"who": float})] * 3)
    tree = covey.DecisionTreeRegressor(random_state=0)
    assert covey.dask.fit(tree, frame, "y", n_parts=3, groups="who").cv_score_.low > 0.9
    assert covey.dask.fit(tree, frame, "y", n_parts=3).cv_score_.high < 0.6


def test_sets_allow_for_groups(monkeypatch):
    units = []
    fit = SetCalibration.fit
    monkeypatch.setattr(SetCalibration, "fit", lambda *given: units.append(given[3]) or fit(*given))
    rows = table(200).assign(y=lambda rows: rows["y"] > 1, who=np.arange(200) % 20)
    paste(covey.DecisionTreeClassifier(random_state=0), rows, n_parts=2, groups="who")
    assert len(set(units[-1])) == 20


def test_weights_are_relative_and_zero_drops_a_row():
    rows = table(300).assign(w=np.tile([1.0, 4.0], 150))
    junk = rows.assign(colour="junk", y=np.nan, w=0.0)
    mixed = pd.concat([rows.assign(w=rows["w"] / 2**30), junk]).sort_index(kind="stable")
    model, other = (paste(TREE, one, sample_weight="w") for one in (rows, mixed))
    np.testing.assert_array_equal(other.predict(NEW), model.predict(NEW))
    flat = rows.assign(a=0, b=0, colour="red")
    mean = paste(TREE, flat, sample_weight="w").predict(flat[:1])
    assert mean == pytest.approx(np.average(rows["y"], weights=rows["w"]))


def test_other_libraries_members_get_the_frame():
    encoder = make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough")
    vote = covey.VotingRegressor([("line", make_pipeline(encoder, LinearRegression()))])
    model = paste(vote, table(600).sort_values("colour").astype({"colour": "category"}))
    assert model.score(NEW, NEW["y"]) > 0.94
    assert model.predict_interval(NEW).shape == (len(NEW), 2)


def test_one_part_is_a_plain_fit():
    rows = table(300)
    model = covey.dask.fit(covey.DecisionTreeRegressor(max_depth=3), in_partitions(rows, 3), "y")
    plain = covey.DecisionTreeRegressor(max_depth=3).fit(rows.drop(columns="y"), rows["y"])
    np.testing.assert_array_equal(model.predict(NEW), plain.predict(NEW))
    assert not hasattr(model, "predict_interval")


def test_parts_are_as_few_as_fit_a_thread():
    assert Capacity(4, 1, 12 * 8e6).fewest_parts(3_500_000) == 4
    assert Capacity(4, 1, np.inf).fewest_parts(2**26) == 2


def test_auto_warns_once_and_sends_back_nothing_for_each_row():
    rows = table(200).assign(same=1.0)
    with pytest.warns(covey.DataWarning, match="'same'") as caught:
        model = paste(quick("AutoRegressor"), rows, n_parts=2)
    assert len(caught) == 1
    assert not hasattr(model.estimators_[0], "oof_predictions_")
    with pytest.warns(covey.DataWarning, match="far outside") as caught:
        model.predict(rows.assign(a=99.0))
    assert len(caught) == 1


def test_the_model_does_not_grow_with_the_table():
    forest = covey.RandomForestClassifier(30, max_depth=2, oob_score=True, random_state=0)
    vote = covey.VotingClassifier([("forest", forest)])
    small, large = (paste(vote, labelled(table(n)), n_parts=1) for n in (10_000, 20_000))
    assert len(pickle.dumps(large)) - len(pickle.dumps(small)) < 10_000


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"y": [np.nan, np.inf] + [1.0] * 18}, {}, "'y' is missing .* in 2 of 20 rows"),
        ({"w": [-1] + [1] * 19}, {"sample_weight": "w"}, "negative weight in 1 of 20"),
        ({"w": 0}, {"sample_weight": "w"}, "no rows with a positive weight"),
        ({"g": [None] + ["a"] * 19}, {"groups": "g"}, "'g' is missing .* in 1 of 20"),
        ({"y": "text"}, {}, "numbers are needed"),
        ({}, {"groups": "y"}, "cannot have another role"),
        ({}, {"groups": "nobody"}, "groups must name one column"),
        ({}, {"n_parts": 21}, "20 rows cannot fill 21 parts"),
        ({}, {"n_parts": 0}, "n_parts must be"),
    ],
)
def test_bad_input_is_named(change, options, message):
    with pytest.raises(ValueError, match=message):
        paste(TREE, table(20).assign(**change), **options)


def test_what_cannot_be_pasted_is_refused():
    rows = table(20)
    with pytest.raises(TypeError, match="from_pandas"):
        covey.dask.fit(TREE, rows, "y")
    with pytest.raises(TypeError, match="must be a covey estimator"):
        paste(LinearRegression(), rows)
    with pytest.raises(ValueError, match="prefit"):
        paste(covey.VotingRegressor([("tree", TREE)], prefit=True), rows)
    with pytest.raises(ValueError, match=r"In part \d of 2, which has 20 rows: .* 2 groups"):
        paste(quick("AutoRegressor"), rows.assign(g=0), n_parts=2, groups="g")


def test_parts_keep_the_zone_of_dates():
    when = pd.date_range("2024-03-01", periods=1200, freq="h", tz="Europe/Paris")
    rows = pd.DataFrame({"when": when, "y": 1.0 * (when.hour == 8)})
    booster = covey.GradientBoostingRegressor(n_estimators=40, min_samples_leaf=2)
    model = paste(booster, rows, n_parts=2, random_state=0)
    assert model.schema_.column(0).zone == "Europe/Paris"
    np.testing.assert_allclose(model.predict(rows), rows["y"], atol=0.05)


def test_a_pasted_model_keeps_one_summary_for_reasons_and_drift():
    rows = labelled(table(2000).sort_values("y"))
    booster = covey.GradientBoostingClassifier(n_estimators=10, random_state=0)
    model = paste(booster, rows, n_parts=2)
    assert covey.contributions(model, NEW[:1]).method == "propagation"
    assert covey.drift(model, NEW).drifted == []
    name = NEW.select_dtypes(float).columns[0]
    assert covey.drift(model, NEW.assign(**{name: NEW[name] + NEW[name].std()})).drifted == [name]
