"""Rules that hold for every estimator. A line in MODELS puts another one under all of them."""

import os
import pickle
import signal
import warnings

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import covey
from covey.ensembles import stack_score
from covey.trees.tree_set import TreeSet


def members(tree):
    return [("deep", tree(random_state=0)), ("short", tree(max_depth=4, random_state=0))]


MODELS = [
    covey.RandomForestRegressor(10, random_state=0),
    covey.RandomForestClassifier(10, random_state=0),
    covey.ExtraTreesRegressor(10, random_state=0),
    covey.ExtraTreesClassifier(10, max_features=2, random_state=0),
    covey.BaggingRegressor(n_estimators=10, random_state=0),
    covey.BaggingClassifier(n_estimators=10, voting="hard", random_state=0),
    covey.AdaBoostRegressor(n_estimators=10, random_state=0),
    covey.AdaBoostClassifier(n_estimators=10, random_state=0),
    covey.GradientBoostingRegressor(n_estimators=40, learning_rate=0.2, random_state=0),
    covey.GradientBoostingClassifier(n_estimators=40, subsample=0.8, random_state=0),
    covey.VotingRegressor(members(covey.DecisionTreeRegressor)),
    covey.VotingClassifier(members(covey.DecisionTreeClassifier), voting="soft"),
    covey.StackingRegressor(members(covey.DecisionTreeRegressor), cv=3),
    covey.StackingClassifier(members(covey.DecisionTreeClassifier), cv=3),
]

RELATIVE_WEIGHTS = "Weights are scaled to a mean of 1, and draws and folds count rows, not weight."
EXPECTED_FAILURES = {
    f"check_sample_weight_equivalence_on_{kind}_data": RELATIVE_WEIGHTS
    for kind in ("dense", "sparse")
}

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(2, 400, 3))
Y, NEW_Y = (table @ [2, 1, 0] + 0.1 * rng.normal(size=400) for table in (X, NEW))
FRAME, NEW_FRAME = (pd.DataFrame(table, columns=["a", "b", "c"]) for table in (X, NEW))


def name_of(model):
    return type(model).__name__


def each(condition=lambda model: True):
    return pytest.mark.parametrize("model", [m for m in MODELS if condition(m)], ids=name_of)


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    """These tests fit hundreds of stacks, and read none of their scores."""
    monkeypatch.setattr(stack_score, "_MOST_DRAWS", stack_score._FEWEST_DRAWS)


def target(model, y=Y):
    return np.where(y > 0, "yes", "no") if is_classifier(model) else y


def fit(model, table=X, y=Y, **arguments):
    return clone(model).fit(table, target(model, y), **arguments)


def output(model, table=NEW):
    return model.predict_proba(table) if is_classifier(model) else model.predict(table)


def skill(model, table=NEW, y=NEW_Y):
    return model.score(table, target(model, y))


@each()
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(model):
    check_estimator(model, expected_failed_checks=EXPECTED_FAILURES)


@each()
def test_pipeline_search_and_pickle(model):
    name = name_of(model).lower()
    parameter = next(key for key in model.get_params() if key.endswith("random_state"))
    search = GridSearchCV(make_pipeline(StandardScaler(), model), {f"{name}__{parameter}": [1, 2]})
    search.set_params(cv=2).fit(X, target(model))
    assert skill(search) > 0.85
    np.testing.assert_array_equal(output(pickle.loads(pickle.dumps(search))), output(search))


@each()
def test_containers_give_equal_results(model):
    table, new = X * (X > -0.5), NEW * (NEW > -0.5)
    containers = [
        np.asfortranarray,
        np.ndarray.tolist,
        sparse.csr_matrix,
        sparse.csc_array,
        lambda values: pd.DataFrame(values, columns=["a", "b", "c"]),
        lambda values: pl.DataFrame(values, schema=["a", "b", "c"]),
        lambda values: pa.table(dict(zip("abc", values.T, strict=True))),
    ]
    on_array = fit(model, table)
    expected = output(on_array, new)
    for container in containers:
        np.testing.assert_array_equal(output(on_array, container(new)), expected)
        np.testing.assert_array_equal(output(fit(model, container(table)), new), expected)


@each()
def test_categories_are_the_same_in_any_container_and_order(model):
    levels = np.array(["low", "mid", "high"])[np.digitize(X[:, 0], [-0.5, 0.5])]
    fitted = fit(model, pd.DataFrame({"a": levels, "b": X[:, 1]}))
    expected = output(fitted, pd.DataFrame({"a": levels, "b": X[:, 1]}))
    for table in (
        pd.DataFrame({"a": pd.Categorical(levels, ["mid", "low", "high"]), "b": X[:, 1]}),
        pl.DataFrame({"a": pl.Series(levels).cast(pl.Enum(["high", "mid", "low"])), "b": X[:, 1]}),
    ):
        np.testing.assert_array_equal(output(fitted, table), expected)
        np.testing.assert_array_equal(output(fit(model, table), table), expected)


@each()
def test_columns_are_matched_by_name(model):
    fitted = fit(model, FRAME)
    shuffled = NEW_FRAME[["c", "b", "a"]].assign(id=range(400))
    np.testing.assert_array_equal(output(fitted, shuffled), output(fitted, NEW_FRAME))
    with pytest.raises(ValueError, match="'b'"):
        fitted.predict(NEW_FRAME[["a", "c"]])


@each(lambda model: not is_classifier(model))
def test_the_targets_units_do_not_matter(model):
    expected = skill(fit(model))
    for factor, shift in [(1e-12, 0), (1e20, 0), (1, 1e9)]:
        moved = fit(model, y=Y * factor + shift)
        assert skill(moved, y=NEW_Y * factor + shift) == pytest.approx(expected, abs=0.01)


@each()
def test_the_columns_units_do_not_matter(model):
    assert skill(fit(model, X * 1e-40), NEW * 1e-40) == pytest.approx(skill(fit(model)), abs=0.01)
    seconds = np.tile(np.arange(60), 5)
    table, step = 1_700_000_000 + seconds[:, None], 1.0 * (seconds >= 30)
    assert skill(fit(model, table, step), table, step) > 0.99


@each()
def test_dates_are_the_same_in_any_unit(model):
    instants = (X[:, 0] * 1e7).astype("datetime64[s]")
    fitted = fit(model, pd.DataFrame({"when": instants}))
    coarse, fine = (pd.DataFrame({"when": instants.astype(f"M8[{u}]")}) for u in ("s", "ns"))
    np.testing.assert_array_equal(output(fitted, fine), output(fitted, coarse))
    assert skill(fitted, fine, Y) > 0.7


@each()
def test_new_values_count_as_missing_and_are_reported(model):
    fitted = fit(model, FRAME.assign(a=np.where(X[:, 0] > 0, "up", "down")))
    with pytest.warns(covey.DataWarning, match="2 in 'a'"):
        unseen = output(fitted, NEW_FRAME[:2].assign(a="sideways"))
    with pytest.warns(covey.DataWarning, match="2 in 'a'"):
        np.testing.assert_array_equal(output(fitted, NEW_FRAME[:2].assign(a=None)), unseen)


@each()
def test_many_levels_are_learnt(model):
    level = np.tile(np.arange(300), 5)
    table, parity = pd.DataFrame({"level": level.astype(str)}), 1.0 * (level % 2)
    assert skill(fit(model, table, parity), table, parity) > 0.95


@each()
def test_odd_columns(model):
    def odd(frame):
        ends = frame["a"].where(frame["a"].abs() < 2.4, frame["a"] * np.inf)
        named = {"w [kg]": ends, "x<3": frame["b"], "$a$": frame["c"]}
        return pd.DataFrame({**named, "empty": np.nan, "same": 7})

    assert skill(fit(model, odd(FRAME)), odd(NEW_FRAME)) > skill(fit(model)) - 0.03


@each()
def test_bad_targets_and_weights_are_counted(model):
    with pytest.raises(ValueError, match="in 3 of 400 rows"):
        clone(model).fit(X, np.r_[[np.nan] * 3, np.arange(397) % 2])
    with pytest.raises(ValueError, match="negative in 1 of 400"):
        fit(model, sample_weight=np.r_[-1, np.ones(399)])
    with pytest.raises(ValueError, match="All 400"):
        fit(model, sample_weight=np.zeros(400))


@each()
def test_weights_act_and_are_relative(model):
    plain, uneven = output(fit(model)), np.where(X[:, 2] > 0, 8.0, 1.0)
    for size in (1e-9, 100):
        np.testing.assert_array_equal(output(fit(model, sample_weight=np.full(400, size))), plain)
    weighted = output(fit(model, sample_weight=uneven))
    np.testing.assert_array_equal(output(fit(model, sample_weight=uneven * 1e-9)), weighted)
    assert not np.array_equal(weighted, plain)


@each()
def test_rows_of_no_weight_leave_no_trace(model):
    table, y = np.empty((800, 3)), np.empty(800)
    table[::2], table[1::2], y[::2], y[1::2] = X, 50 * NEW, Y, -1e3 * NEW_Y
    padded = fit(model, table, y, sample_weight=np.tile([1, 0], 400))
    np.testing.assert_array_equal(output(padded), output(fit(model)))


@each(is_classifier)
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_labels_come_back_as_given_even_for_a_class_of_one_row(model):
    for labels in (["no", "yes", "odd"], [1, 2, -7], [False, True, True]):
        y = np.array(labels)[np.r_[2, 1 * (Y[1:] > 0)]]
        fitted = clone(model).fit(X, y)
        assert fitted.classes_.tolist() == sorted(set(labels))
        assert fitted.predict(X).dtype == y.dtype
        assert fitted.predict_proba(X).shape == (400, len(set(labels)))
        assert fitted.score(X, y) > 0.85


@each()
def test_thirty_rows_are_enough(model):
    assert skill(fit(model, X[:30], Y[:30])) > 0.6


@each(lambda model: "n_jobs" in model.get_params())
def test_threads_do_not_change_a_bit(model):
    table, y = np.tile(np.c_[X, NEW], (6, 1)), np.tile(Y, 6)
    with joblib.parallel_config(backend="threading"):
        one, two = (fit(clone(model).set_params(n_jobs=n), table, y) for n in (1, 2))
    np.testing.assert_array_equal(output(one, table), output(two, table))


@each()
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_fit(model):
    table, y = np.tile(X, (5, 1)), np.tile(Y, 5)
    expected = output(fit(model, table, y))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # other libraries in this process warn of their threads
        child = os.fork()
    if child == 0:
        signal.alarm(60)
        try:
            os._exit(0 if np.array_equal(output(fit(model, table, y)), expected) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


@each()
def test_an_interrupted_fit_leaves_the_model_as_it_was(model, monkeypatch):
    fitted, fresh = fit(model), clone(model)
    expected = output(fitted)

    def interrupt(*arguments, **keywords):
        raise KeyboardInterrupt

    monkeypatch.setattr(TreeSet, "__init__", interrupt)
    for victim in (fitted, fresh):
        with pytest.raises(KeyboardInterrupt):
            victim.fit(X[:, :2], target(model, -Y))
    monkeypatch.undo()
    np.testing.assert_array_equal(output(fitted), expected)
    with pytest.raises(NotFittedError):
        fresh.predict(X)
