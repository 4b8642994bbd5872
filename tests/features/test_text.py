from copy import copy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covey
from covey.data.training import prepare
from covey.features.text_columns import find_text
from covey.features.tokens import Tokens
from covey.model.estimator import refit_without
from covey.resampling.folds import Fold

N = 400
WORDS = {
    "English": ["superb", "awful", "the", "dress", "was", "fit", "and", "blue"],
    "Russian": ["отлично", "ужасно", "это", "платье", "было", "цвет", "или", "синий"],
    "Hindi": ["बढ़िया", "ख़राब", "यह", "कपड़ा", "था", "रंग", "और", "नीला"],
    "Chinese": ["很好", "太差", "这个", "裙子", "已经", "颜色", "而且", "蓝色"],
}
FAST = {"effort": "fast", "random_state": 0, "n_jobs": 1}


def reviews(language="English", seed=0):
    rng = np.random.default_rng(seed)
    good, bad, *others = WORDS[language]
    is_good = rng.random(N) < 0.5
    words = np.column_stack([np.where(is_good, good, bad), rng.choice(others, (N, 6))])
    joint = "" if language == "Chinese" else " "
    texts = [joint.join(rng.permutation(row)) for row in words]
    X = pd.DataFrame({"age": rng.normal(size=N), "review": texts})
    return X, 2 * is_good + X.age.to_numpy() / 2 + rng.normal(size=N) / 10


@pytest.fixture(scope="module")
def model():
    return covey.AutoRegressor(**FAST).fit(*reviews())


def matrix(texts):
    tokens = Tokens.of(np.array(texts, object))
    return tokens.words + tokens.spellings @ tokens.runs


def test_case_and_composition_do_not_matter_and_a_misspelling_stays_close():
    rows = matrix(["Café manager", "CAFE\u0301  MANAGER.", "cafe manger", "night porter", None, ""])
    likeness = (rows @ rows[[0]].T).toarray()[:, 0]
    assert likeness[1] == likeness[0]
    assert likeness[2] > 2 * likeness[3]
    assert rows[4:].nnz == 0


def test_the_factored_products_are_those_of_the_whole_matrix():
    texts = reviews()[0].review[:30].tolist()
    whole = matrix(texts)
    hashes = np.unique(whole.indices)[::2]
    dense = whole[:, hashes].toarray()
    tokens = Tokens.of(np.array(texts)).keeping(hashes)
    assert_allclose(tokens.times(dense.T), dense @ dense.T, atol=1e-5)
    assert_allclose(tokens.transposed_times(dense), dense.T @ dense, atol=1e-4)


def test_words_are_told_from_codes_and_plain_categories():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "order": [f"A-{number:06d}" for number in range(N)],
            "review": reviews()[0].review,
            "colour": rng.choice(["dark red", "pale blue"], N),
            "title": rng.choice(reviews()[0].review[:40], N),
            "price": rng.random(N),
        }
    )
    assert find_text(X, None) == ((1, 3), (1,))
    assert find_text(X, [0]) == ((0,), (0,))
    assert find_text(X, []) == ((), ())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("language", WORDS)
def test_auto_learns_from_words_in_any_script(language):
    model = covey.AutoRegressor(**FAST).fit(*reviews(language))
    assert model.params_["text_features"] == ["review"]
    assert model.score(*reviews(language, seed=1)) > 0.9


@pytest.mark.filterwarnings("ignore::covey.DataWarning")
def test_text_can_be_turned_off():
    model = covey.AutoRegressor(text_features=None, **FAST).fit(*reviews())
    assert model.score(*reviews(seed=1)) < 0.4


@pytest.mark.parametrize("chosen", [["reviews"], [5], "review"])
def test_a_wrong_choice_of_text_is_explained(chosen):
    with pytest.raises(ValueError, match="text_features"):
        covey.AutoRegressor(text_features=chosen).fit(*reviews())


def test_containers_order_and_the_model_file_do_not_matter(model, tmp_path):
    X = reviews(seed=1)[0]
    covey.save(model, tmp_path / "model")
    X.to_csv(tmp_path / "new.csv", index=False)
    loaded = covey.load(tmp_path / "model")
    expected = model.predict(X)
    assert_array_equal(loaded.predict(pl.from_pandas(X).select("review", "age")), expected)
    assert_array_equal(model.predict(X.astype({"review": "category"})), expected)
    assert_allclose(model.predict(covey.read_table(tmp_path / "new.csv", model=loaded)), expected)
    assert_allclose(model.predict(X[3:4]), expected[3:4])


@pytest.mark.filterwarnings("ignore::covey.DataWarning")
def test_odd_texts_get_a_prediction(model):
    texts = [None, "", " ", "\ud800", "?" * 50_000, "🙂", "12"]
    X = pd.DataFrame({"age": 0.0, "review": pd.Series(texts, dtype=object)})
    assert np.isfinite(model.predict(X)).all()
    assert model.predict(X[:0]).shape == (0,)


def test_explanations_name_the_users_columns(model):
    X, y = reviews(seed=1)
    assert covey.permutation_importance(model, X, y).to_dict()["column"] == ["review", "age"]
    shares = covey.contributions(model, X[:5], background=X[5:40])
    assert list(shares.columns) == ["age", "review"]
    assert_allclose(shares.base + shares.values.sum(axis=1), model.predict(X[:5]), atol=1e-6)
    effect = covey.partial_dependence(model, X[:20], "review", grid=X.review[:2].tolist())
    assert effect.values.tolist() == X.review[:2].tolist()


@pytest.mark.filterwarnings("ignore::covey.DataWarning")
@pytest.mark.long
def test_a_stack_and_a_bag_hand_the_words_on():
    auto = covey.AutoRegressor(cv=2, **FAST)
    members = [("auto", auto), ("tree", covey.DecisionTreeRegressor(max_depth=2))]
    for ensemble in (covey.StackingRegressor(members, cv=2), covey.BaggingRegressor(auto, 2)):
        assert ensemble.fit(*reviews()).score(*reviews(seed=1)) > 0.8


@pytest.mark.parametrize("column", ["age", "day"])
def test_numbers_and_dates_are_not_read_as_words(column):
    X, y = reviews()
    X["day"] = pd.date_range("2020", periods=N)
    with pytest.raises(ValueError, match=f"text_features names '{column}', which holds no text"):
        covey.AutoRegressor(text_features=[column], **FAST).fit(X, y)


def test_a_named_column_may_be_blank():
    assert find_text(pd.DataFrame({"review": [np.nan] * 3}), [0]) == ((), ())


def copy_of(model):
    data = prepare(*reviews(), classify=False)
    return refit_without(model, data, Fold(N, np.arange(N // 2)), seed=0)


def test_a_copy_for_unseen_rows_has_the_members_that_read_text(model):
    assert "text_splines" in model.members_
    assert copy_of(model).members_.keys() == model.members_.keys()


def test_a_copy_falls_back_on_splines_even_if_they_lost_their_heats(model):
    retired = copy(model)
    retired.member_names_ = ("retired",)
    retired.weights_ = np.ones(1)
    retired.members_ = {"retired": next(iter(model.members_.values()))}
    assert np.isfinite(copy_of(retired).predict(reviews()[0])).all()
