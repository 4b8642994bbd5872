"""Rules that hold for every estimator. A line in MODELS puts another one under all of them."""

import io
import os
import pickle
import signal
import warnings
from functools import cache, reduce

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import covey
from covey.auto.recipe import EFFORTS
from covey.ensembles.stacking import score as stack_score
from covey.model.tree_set import TreeSet
from tests import sweeps
from tests.store.models import ESTIMATORS, answers


def members(tree):
    return [("deep", tree(random_state=0)), ("short", tree(max_depth=4, random_state=0))]


MODELS = [
    covey.DecisionTreeRegressor(random_state=0),
    covey.DecisionTreeClassifier(random_state=0),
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
    covey.AutoRegressor(effort="fast", random_state=0),
    covey.AutoClassifier(effort="fast", random_state=0),
]

# Auto's doubts about these artificial tables are tested in tests/auto.
pytestmark = pytest.mark.filterwarnings(
    "ignore:Likely leak|Nothing can be learnt|Values are far outside|.* repeat an earlier row"
)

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
    """Stacks are slow to fit, so the short run has one Stacking model and one Auto model."""
    models = list(filter(condition, MODELS))
    names = set(map(name_of, models))
    twins = {"StackingRegressor": "StackingClassifier", "AutoClassifier": "AutoRegressor"}
    cases = [sweeps.long(m) if twins.get(name_of(m)) in names else m for m in models]
    return pytest.mark.parametrize("model", cases, ids=name_of)


@pytest.fixture(autouse=True)
def coarse_stacks(monkeypatch):
    """These tests fit hundreds of stacks, so each is made coarse."""
    coarse = EFFORTS["fast"]._replace(n_short_folds=3, trial_rate=0.7, n_trees=40)
    monkeypatch.setitem(EFFORTS, "fast", coarse)
    monkeypatch.setattr("covey.auto.learners.ridge._PENALTIES", [1.0])
    monkeypatch.setattr(stack_score, "_MOST_DRAWS", stack_score._FEWEST_DRAWS)
    monkeypatch.setattr("covey.inference.swaps._BATCHES", (200,))


def target(model, y=Y):
    return np.where(y > 0, "yes", "no") if is_classifier(model) else y


def fit(model, table=X, y=Y, **arguments):
    return clone(model).fit(table, target(model, y), **arguments)


@cache
def shared_fit(model):
    """Return the fit to X and Y, which a test must leave as it is."""
    return fit(model)


def output(model, table=NEW):
    return model.predict_proba(table) if is_classifier(model) else model.predict(table)


def skill(model, table=NEW, y=NEW_Y):
    return model.score(table, target(model, y))


def test_every_public_estimator_is_listed():
    assert sorted(map(name_of, MODELS)) == ESTIMATORS


@each(lambda model: "effort" not in model.get_params())  # Auto's are in tests/auto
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
    expected = skill(shared_fit(model))
    for factor, shift in [(1e-12, 0), (1e20, 0), (1, 1e9)]:
        moved = fit(model, y=Y * factor + shift)
        assert skill(moved, y=NEW_Y * factor + shift) == pytest.approx(expected, abs=0.01)


@each()
def test_the_columns_units_do_not_matter(model):
    expected = skill(shared_fit(model))
    assert skill(fit(model, X * 1e-40), NEW * 1e-40) == pytest.approx(expected, abs=0.01)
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

    assert skill(fit(model, odd(FRAME)), odd(NEW_FRAME)) > skill(shared_fit(model)) - 0.03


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
    plain, uneven = output(shared_fit(model)), np.where(X[:, 2] > 0, 8.0, 1.0)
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
    np.testing.assert_array_equal(output(padded), output(shared_fit(model)))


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
def test_thirty_rows_are_enough_at_the_defaults(model):
    needed = [model.estimators] if hasattr(model, "estimators") else []
    default = type(model)(*needed)
    if "random_state" in default.get_params():
        default.set_params(random_state=0)
    assert skill(fit(default, X[:30], Y[:30])) > 0.6


@each()
def test_one_new_row_in_a_file_is_read_with_the_stored_types(model):
    table = FRAME.assign(a=np.array(["01234", "1234", "NA", None])[np.digitize(Y, [-2, 0, 2])])
    fitted = fit(model, table)
    for cell, value in [("01234", "01234"), ("NA", "NA"), ("", None)]:
        row = covey.read_table(io.BytesIO(f"a,b,c\n{cell},1,2\n".encode()), model=fitted)
        same = pd.DataFrame({"a": [value], "b": 1.0, "c": 2.0})
        np.testing.assert_array_equal(output(fitted, row), output(fitted, same))


def with_held_out_rows(model):
    """Return a model that scores itself, or None if it cannot."""
    if "oob_score" in model.get_params():
        return clone(model).set_params(n_estimators=40, bootstrap=True, oob_score=True)
    return model if "cv" in model.get_params() else None


def is_bag(model):
    return "oob_score" in model.get_params()


@each(is_bag)
def test_rows_that_are_never_out_of_bag_are_not_scored(model):
    bag = with_held_out_rows(model).set_params(n_estimators=5)
    with pytest.warns(UserWarning, match="out of bag"):
        bag.fit(X, target(model) if is_classifier(model) else Y + 100)
    held_out = bag.oob_decision_function_[:, 0] if is_classifier(model) else bag.oob_prediction_
    always_drawn = reduce(np.intersect1d, bag.estimators_samples_)
    np.testing.assert_array_equal(np.flatnonzero(np.isnan(held_out)), always_drawn)
    assert bag.oob_score_ > 0.8


@each(is_bag)
def test_pasting_is_scored_on_the_rows_left_out(model):
    bag = fit(with_held_out_rows(model).set_params(bootstrap=False, max_samples=0.5))
    assert bag.oob_score_ == pytest.approx(skill(bag), abs=0.04)


@each(is_bag)
def test_a_common_weight_does_not_multiply_the_draws(model):
    bag = clone(model).set_params(bootstrap=True, max_samples=0.8)
    heavy = fit(bag, sample_weight=np.full(400, 100))
    assert len(heavy.estimators_samples_[0]) == 320
    np.testing.assert_array_equal(output(heavy), output(fit(bag)))


@each(with_held_out_rows)
def test_held_out_scores_ignore_units_and_rows_of_no_weight(model):
    model = with_held_out_rows(model)
    plain = fit(model).cv_score_
    table, y = np.r_[X, 50 * NEW], np.r_[Y, -1e3 * NEW_Y]
    assert fit(model, table, y, sample_weight=np.repeat([1e-9, 0], 400)).cv_score_ == plain
    moved = fit(model, X * 1e-40, Y * 1e20).cv_score_
    unit = 1e20 if plain.metric == "rmse" else 1
    assert moved.estimate / unit == pytest.approx(plain.estimate, rel=0.05)


@each(lambda model: is_classifier(model) and with_held_out_rows(model))
def test_groups_keep_repeated_rows_from_flattering_the_score(model):
    groups, flips = np.tile(np.arange(100), 4), np.random.default_rng(1).normal(size=100)
    fitted = fit(with_held_out_rows(model), X[groups], flips[groups], groups=groups)
    held_out = (
        fitted.oob_decision_function_ if is_bag(model) else fitted.oof_predictions_.mean(axis=1)
    )
    assert 0.35 < np.mean(held_out.argmax(axis=1) == (flips[groups] > 0)) < 0.65


@each(lambda model: is_classifier(model) and with_held_out_rows(model))
def test_prediction_sets_cover_a_rare_class(model):
    rng = np.random.default_rng(2)
    y = rng.random(6000) < 0.05
    table = rng.normal(size=(6000, 3)) + y[:, None]
    sets = clone(with_held_out_rows(model)).fit(table[:2000], y[:2000]).predict_set(table[2000:])
    assert sets[y[2000:], 1].mean() > 0.82
    assert sets[~y[2000:], 0].mean() > 0.87


@each(is_bag)
def test_a_rows_variance_is_not_negative_and_ignores_its_batch(model):
    bag = fit(clone(model).set_params(bootstrap=True))
    variances = bag.predict_variance(NEW)
    assert variances.min() >= 0
    np.testing.assert_allclose(bag.predict_variance(NEW[7:8]), variances[7:8], rtol=1e-9)


@each(lambda model: "cv" in model.get_params())
def test_time_ordered_folds_score_the_rows_that_they_reach(model):
    fitted = fit(clone(model).set_params(cv=TimeSeriesSplit(3)))
    unscored = np.isnan(fitted.oof_predictions_).reshape(400, -1).any(axis=1)
    np.testing.assert_array_equal(np.flatnonzero(unscored), np.arange(100))
    assert skill(fitted) > 0.85


def random_table(rng):
    """Return columns of every kind with gaps, a target, and weights of which some are zero."""
    n_rows = rng.integers(60, 200)
    signal = rng.normal(size=(4, n_rows))
    columns = {
        "number": np.round(signal[0], rng.integers(4)),
        "text": np.round(signal[1] * rng.integers(1, 6)).astype(str),
        "day": (signal[2] * 1e7).astype("datetime64[s]").astype("datetime64[ms]"),
        "id": 2**60 + rng.integers(9, size=n_rows),
        "flag": signal[3] > 0,
    }
    table = pl.DataFrame(columns).select(
        pl.when(pl.Series(rng.random(n_rows) > 0.1)).then(pl.col(name)) for name in columns
    )
    return table, rng.normal(size=4) @ signal, rng.integers(4, size=n_rows) * 1.0


@each()
@pytest.mark.parametrize("seed", sweeps.seeds(2))
@pytest.mark.filterwarnings("ignore::covey.DataWarning")
@pytest.mark.all_cores
def test_no_irrelevant_change_to_a_random_table_changes_an_answer(model, seed, tmp_path):
    """Change the units, container, column order, weights and threads at once; save and load."""
    rng = np.random.default_rng([seed, MODELS.index(model)])
    model = with_held_out_rows(model) or model
    table, y, weights = random_table(rng)
    expected = answers(fit(model, table, y, sample_weight=weights), table)

    # Powers of two leave every rounding as it was.
    column_unit, weight_unit = 2.0 ** rng.integers(-100, 100, size=2)
    containers = [pl.DataFrame.to_arrow, lambda t: t.to_pandas(use_pyarrow_extension_array=True)]
    train_in, predict_in = rng.permutation(containers)
    changed = table.with_columns(
        pl.col("number") * column_unit, pl.col("day").dt.cast_time_unit("ns")
    )
    kept = weights > 0
    threads = {"n_jobs": 1} if "n_jobs" in model.get_params() else {}
    other = fit(
        clone(model).set_params(**threads),
        train_in(changed.filter(kept)),
        y[kept],
        sample_weight=weights[kept] * weight_unit,
    )
    covey.save(other, tmp_path / "model")
    shuffled = predict_in(changed.select(*rng.permutation(table.columns), spare=1))
    np.testing.assert_equal(answers(covey.load(tmp_path / "model"), shuffled), expected)


@each(lambda model: "n_jobs" in model.get_params())
def test_threads_do_not_change_a_bit(model):
    table, y = np.tile(np.c_[X, NEW], (6, 1)), np.tile(Y, 6)
    with joblib.parallel_config(backend="threading"):
        one, two = (fit(clone(model).set_params(n_jobs=n), table, y) for n in (1, 2))
    np.testing.assert_array_equal(output(one, table), output(two, table))


@each()
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.all_cores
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
