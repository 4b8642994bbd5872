import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import covey
from covey.model.description import describe

distill = partial(
    covey.distill, n_estimators=60, max_leaf_nodes=31, n_synthetic=1500, random_state=0
)


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    X["city"] = rng.choice(["Lyon", "Oslo", "Pune"], n_rows)
    X["years"] = rng.uniform(0.2, 2, n_rows)
    X["day"] = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(300, size=n_rows), "D")
    signal = X["a"] - X["b"] / 2 + (X["city"] == "Oslo")
    X.loc[rng.random(n_rows) < 0.1, "c"] = np.nan
    return X, (signal + rng.normal(0, 0.5, n_rows)).to_numpy()


X, Y = table(400, 0)
NEW, NEW_Y = table(2000, 1)
NUMBERS = X[["a", "b", "years"]].to_numpy()
NEW_NUMBERS = NEW[["a", "b", "years"]].to_numpy()
COUNTS = np.random.default_rng(2).poisson(X["years"] * np.exp(Y / 2))


def reloaded(model, folder):
    covey.save(model, folder / "m.covey")
    return covey.load(folder / "m.covey")


@pytest.fixture(scope="module")
def forest():
    return covey.RandomForestRegressor(40, oob_score=True, random_state=0).fit(X, Y)


@pytest.fixture(scope="module")
def student(forest):
    return distill(forest, X)


def test_the_student_is_a_booster_that_follows_its_teacher_on_new_rows(forest, student):
    assert isinstance(student, covey.GradientBoostingRegressor)
    assert describe(student).method == "boosting"
    assert student.n_iter_ <= 60
    assert r2_score(forest.predict(NEW), student.predict(NEW)) > 0.97


def test_the_final_student_learns_from_every_row(student):
    assert not student.params_["early_stopping"]
    assert not len(student.validation_score_)


def test_synthetic_rows_bring_it_closer():
    teacher = LinearRegression().fit(NUMBERS, Y)
    students = [distill(teacher, NUMBERS[:100], n_synthetic=n) for n in (0, 3000)]
    lost = [1 - r2_score(teacher.predict(NEW_NUMBERS), s.predict(NEW_NUMBERS)) for s in students]
    assert lost[1] < lost[0] / 2
    assert [one.fidelity_.n_synthetic for one in students] == [0, 3000]


def test_the_fidelity_is_that_on_unseen_rows():
    """Nobody can guess this teacher's noise, though a student could learn it by heart."""
    noise = np.random.default_rng(0).normal(size=400)
    teacher = KNeighborsRegressor(1).fit(NUMBERS, noise)
    assert distill(teacher, NUMBERS, n_synthetic=0, max_leaf_nodes=200).fidelity_.r2 < 0.15
    teacher = LinearRegression().fit(NUMBERS, Y)
    student = distill(teacher, NEW_NUMBERS, n_estimators=10)
    gaps = np.abs(teacher.predict(NUMBERS) - student.predict(NUMBERS))
    assert student.fidelity_.mean_gap == pytest.approx(gaps.mean(), rel=0.25)
    assert "On 200 held-out rows" in str(student.fidelity_)


def test_intervals_are_taken_over_and_widen_for_a_poor_student(forest, student):
    poor = distill(forest, X, n_estimators=2)
    widths = []
    for model in (forest, student, poor):
        lower, upper = model.predict_interval(NEW, 0.8).T
        below = (model.predict_quantiles(NEW, [0.25])[:, 0] > NEW_Y).mean()
        assert 0.74 < ((lower <= NEW_Y) & (upper >= NEW_Y)).mean() < 0.92
        assert below == pytest.approx(0.25, abs=0.1)
        widths.append(np.mean(upper - lower))
    assert widths[1] < 1.25 * widths[0] < widths[2]
    assert not hasattr(distill(Ridge().fit(NUMBERS, Y), NUMBERS), "predict_interval")


def test_it_comes_back_from_a_file_and_a_pickle(student, tmp_path):
    for loaded in (reloaded(student, tmp_path), pickle.loads(pickle.dumps(student))):
        assert loaded.fidelity_ == student.fidelity_
        np.testing.assert_array_equal(loaded.predict(NEW), student.predict(NEW))
        np.testing.assert_array_equal(loaded.predict_interval(NEW), student.predict_interval(NEW))


def test_the_same_seed_gives_the_same_bits_for_any_threads_and_container(forest, student):
    twin = distill(forest, pl.from_pandas(X[X.columns[::-1]]), n_jobs=2)
    np.testing.assert_array_equal(twin.predict(NEW), student.predict(NEW))
    assert (distill(forest, X, random_state=1).predict(NEW) != student.predict(NEW)).any()


@pytest.mark.parametrize("unit", [2.0**-60, 2.0**60])
def test_units_do_not_matter(unit):
    teachers = [covey.DecisionTreeRegressor(max_depth=4).fit(X, Y * one) for one in (1, unit)]
    plain, scaled = (distill(teacher, X) for teacher in teachers)
    np.testing.assert_allclose(scaled.predict(NEW) / unit, plain.predict(NEW), atol=0.01)


def test_labels_threshold_offset_and_constraint_are_kept(tmp_path):
    teacher = covey.AutoClassifier(
        effort="fast",
        cv=2,
        threshold=0.2,
        pos_label="bad",
        offset_column="b",
        monotonic_cst={"c": -1},
        random_state=0,
    ).fit(X, np.where(Y > 1, "bad", "good"))
    student = reloaded(distill(teacher, X), tmp_path)
    chances = student.predict_proba(NEW)[:, 0]
    labels = np.where(chances >= 0.2, "bad", "good")
    assert ((chances >= 0.2) & (chances < 0.5)).any()
    assert student.predict(NEW).tolist() == labels.tolist()
    assert list(student.staged_predict(NEW))[-1].tolist() == labels.tolist()
    assert (labels == teacher.predict(NEW)).mean() > 0.9
    assert student.fidelity_.agreement > 0.8
    margins = student.decision_function(NEW)
    np.testing.assert_allclose(student.decision_function(NEW.assign(b=NEW["b"] + 1)), margins + 1)
    assert (student.decision_function(NEW.assign(c=NEW["c"] + 0.3)) <= margins).all()


def test_exposure_loss_and_bounds_are_kept(tmp_path):
    teacher = covey.AutoRegressor(
        effort="fast", cv=2, exposure_column="years", target_bounds=(0, 3), random_state=0
    ).fit(X, COUNTS.clip(max=3))
    some_unexposed = X.assign(years=X["years"].where(X.index % 5 > 0, 0))
    student = reloaded(distill(teacher, some_unexposed), tmp_path)
    predictions = student.predict(NEW)
    widths = [np.ptp(model.predict_interval(NEW), axis=1).mean() for model in (student, teacher)]
    assert widths[0] == pytest.approx(widths[1], rel=0.2)
    assert student.loss == "poisson"
    assert predictions.max() == student.predict_interval(NEW).max() == 3
    assert r2_score(teacher.predict(NEW), predictions) > 0.9
    halved = student.predict(NEW.assign(years=NEW["years"] / 2))
    np.testing.assert_allclose(2 * halved[predictions < 3], predictions[predictions < 3])
    np.testing.assert_array_equal(describe(student).predict(NEW), predictions)


@pytest.mark.parametrize(
    "terms",
    [
        {"loss": "quantile", "quantile": [0.1, 0.9], "offset_column": "b"},
        {"loss": "quantile", "quantile": 0.8},
        {"loss": "absolute_error"},
        {"loss": "huber", "quantile": 0.7},
        {"loss": "tweedie", "tweedie_power": 1.2},
        {"interaction_cst": "no_interactions"},
    ],
    ids=str,
)
def test_a_boosters_terms_are_kept(terms):
    teacher = covey.GradientBoostingRegressor(n_estimators=30, max_leaf_nodes=4, **terms)
    student = distill(teacher.fit(X, Y + 4), X)
    assert terms.items() <= student.get_params().items()
    assert r2_score(teacher.predict(NEW), student.predict(NEW)) > 0.95


def test_a_vote_passes_on_the_constraints_that_all_its_members_have():
    members = [
        ("one", covey.DecisionTreeRegressor(monotonic_cst={"a": 1, "b": -1})),
        ("two", covey.DecisionTreeRegressor(monotonic_cst={"a": 1})),
    ]
    assert distill(covey.VotingRegressor(members).fit(X, Y), X).monotonic_cst == [1, 0, 0, 0, 0, 0]


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_another_librarys_pipeline_is_taught_from_any_table(container):
    columns = ["a", "b", "city"]
    encoder = make_column_transformer((OneHotEncoder(), ["city"]), remainder="passthrough")
    teacher = make_pipeline(encoder, LogisticRegression())
    teacher.fit(X[columns], np.digitize(Y, [0, 1]) * 10)
    student = distill(teacher, container(X[columns]))
    assert student.classes_.tolist() == [0, 10, 20]
    gaps = student.predict_proba(NEW[columns]) - teacher.predict_proba(NEW[columns])
    assert np.abs(gaps).mean() < 0.02


def test_a_sparse_table_and_a_teacher_without_probabilities():
    matrix = sparse.csr_array(NUMBERS.clip(0))
    teacher = RidgeClassifier().fit(matrix, Y > 0.5)
    new = NEW_NUMBERS.clip(0)
    assert (distill(teacher, matrix).predict(new) == teacher.predict(new)).mean() > 0.95


def test_a_constant_teacher_is_followed_exactly():
    student = distill(DummyRegressor().fit(NUMBERS, Y), NUMBERS[:20])
    np.testing.assert_allclose(student.predict(NEW_NUMBERS), Y.mean())
    assert student.fidelity_.r2 == 1


def test_free_text_is_left_unread_with_a_warning(tmp_path):
    notes = X[["a"]].assign(note=[f"parcel number {n} came late" for n in range(400)])
    encoder = make_column_transformer((CountVectorizer(), "note"), remainder="passthrough")
    with pytest.warns(covey.DataWarning, match="learnt from 'note' is lost"):
        student = distill(make_pipeline(encoder, Ridge()).fit(notes, Y), notes)
    student = reloaded(student, tmp_path)
    assert student.fidelity_.unread == ("note",)
    np.testing.assert_array_equal(student.predict(notes.assign(note="x")), student.predict(notes))
    assert not covey.drift(student, notes).drifted
    assert list(covey.drift(student, notes.assign(note=None)).drifted) == ["note"]
    assert not covey.contributions(student, notes[:5]).values[:, 1].any()


@pytest.mark.parametrize("is_foreign", [False, True])
def test_drift_and_reasons_are_measured_against_the_given_rows(student, is_foreign, tmp_path):
    new = NEW[["a", "b", "years"]] if is_foreign else NEW
    if is_foreign:
        given = X[new.columns]
        student = distill(Ridge().fit(given, Y), X[X.columns[::-1]])
    student = reloaded(student, tmp_path)
    assert not covey.drift(student, new).drifted
    shifted = covey.drift(student, new.assign(a=new["a"] + 1))
    assert list(shifted.drifted) == ["a"]
    assert shifted.prediction.drifted
    reasons = covey.contributions(student, new[:30])
    np.testing.assert_allclose(reasons.values.sum(axis=1) + reasons.base, student.predict(new[:30]))
    np.testing.assert_allclose(covey.contributions(student, new[:1]).values, reasons.values[:1])


def test_the_teachers_training_rows_do_not_pass_for_new_ones(student, tmp_path):
    with pytest.raises(ValueError, match="Give rows that neither has seen"):
        covey.write_report(student, X, Y, tmp_path / "report.html")


def test_a_new_fit_is_an_ordinary_boosters(student):
    refitted = pickle.loads(pickle.dumps(student)).fit(X, Y)
    plain = covey.GradientBoostingRegressor(**student.get_params()).fit(X, Y)
    np.testing.assert_array_equal(refitted.predict(NEW), plain.predict(NEW))
    assert not hasattr(refitted, "fidelity_")
    assert not hasattr(refitted, "predict_interval")


class OfPositives(DummyRegressor):
    def predict(self, X):
        return np.where(X[:, 0] > 0, X[:, 0], np.nan)


def test_what_cannot_be_distilled_is_refused_by_its_cause(forest):
    ranker = covey.GradientBoostingRanker(n_estimators=2)
    for model, rows, options, cause in [
        (covey.AutoRegressor(), X, {}, "not fitted"),
        (forest, X[:19], {}, "19 rows, and distilling needs at least 20"),
        (forest, X.drop(columns="city"), {}, "city"),
        (forest, X, {"n_synthetic": -1}, "n_synthetic"),
        (forest, X, {"n_estimators": 0}, "n_estimators"),
        (forest, X, {"max_leaf_nodes": 1}, "max_leaf_nodes"),
        (Ridge().fit(NUMBERS, NUMBERS), NUMBERS, {}, "predicts 3 targets"),
        (DummyClassifier().fit(NUMBERS, Y * 0), NUMBERS, {}, "only one class"),
        (OfPositives().fit(NUMBERS, Y), NUMBERS, {}, r"missing or infinite in \d+ rows"),
        (ranker.fit(X, Y > 0, groups=X.index // 10), X, {}, "ranker"),
    ]:
        with pytest.raises(ValueError, match=cause):
            distill(model, rows, **options)
