"""A row's contributions against the summary of training that its model keeps."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import covey
from covey import GradientBoostingClassifier as BoostedClasses
from covey import GradientBoostingRegressor as Boosted
from covey.data.encode import infer_features
from covey.explain import population, sampling
from covey.explain.links import through_link
from covey.explain.shares import Shares, through
from covey.explain.smooth import curve_shares
from covey.model.additive import AdditiveModel
from covey.model.heads import DeepHead, KernelHead
from covey.model.leaves import Smooth
from covey.model.operations import Exp, Logistic, Softmax
from tests.explain.tables import labels_of, linear_table, mixed_table
from tests.explain.test_contributions import FEW, assert_adds_up
from tests.kernel.test_shapley import brute_force

pytestmark = pytest.mark.filterwarnings("ignore:Likely ID")
X, Y = mixed_table()
QUICK = {"effort": "fast", "cv": 2, "random_state": 0}


def reloaded(model, folder):
    covey.save(model, folder / "model.covey")
    return covey.load(folder / "model.covey")


@pytest.fixture(scope="module")
def auto():
    return covey.AutoClassifier(**QUICK).fit(X, np.quantile(Y, 0.8) < Y)


def test_a_rows_values_are_the_same_alone_in_any_batch_and_after_saving(auto, tmp_path):
    result = covey.contributions(auto, X)
    assert (result.method, result.standard_error) == ("propagation", None)
    assert_adds_up(result, auto.predict_proba(X)[:, 1])
    loaded = reloaded(auto, tmp_path)
    gap = np.flatnonzero(X["size"].isna())[:1]
    for rows in ([7], gap, np.argsort(-result.output)[:25]):
        some = covey.contributions(loaded, pl.from_pandas(X.iloc[rows]), random_state=5)
        np.testing.assert_allclose(some.values, result.values[rows], atol=1e-10)
        assert some.base == pytest.approx(result.base, abs=1e-12)


def test_a_dict_has_the_values_of_its_row(auto):
    rows = pl.from_pandas(X.iloc[np.flatnonzero(X["size"].isna())[0] :][:3])
    vote = covey.VotingRegressor([("a", Boosted(**FEW)), ("b", Boosted(date_parts=False, **FEW))])
    for model in (auto, vote.fit(X, Y)):
        expected = covey.contributions(model, rows).values
        np.testing.assert_allclose(covey.contributions(model, rows.to_dicts()).values, expected)
        alone = covey.contributions(model, rows.row(0, named=True) | {"other": 1})
        np.testing.assert_allclose(alone.values, expected[:1])
    assert covey.drift(auto, rows.to_dicts()).to_dict() == covey.drift(auto, rows).to_dict()


@pytest.mark.parametrize("kind", ["kernel", "network"])
def test_a_head_passes_on_the_shares_of_its_curves(kind):
    rng = np.random.default_rng(0)
    heights = np.array([[-9.0, 0], [9, 0], [0, -9], [0, 9]])
    knots = np.array([-9.0, 9, -9, 9])
    curves = AdditiveModel(
        np.zeros(2), np.arange(2), np.array([0, 2, 4]), knots, heights, np.zeros((2, 2))
    )
    head = DeepHead((rng.normal(size=(2, 1)),), (np.ones(1),))
    if kind == "kernel":
        head = KernelHead(rng.normal(size=(5, 2)), rng.normal(size=(5, 1)), np.ones(1))
    rows = np.column_stack([rng.normal(size=20), np.full(20, 0.5)])
    node = Smooth(curves, head)
    shares = curve_shares(node, infer_features(rows), 10)
    usual = node.outputs(infer_features(rows[:10].mean(axis=0)[None]))
    np.testing.assert_allclose(shares.values[0], node.outputs(infer_features(rows)) - usual)
    np.testing.assert_allclose(shares.values[1], 0, atol=1e-12)


def test_a_bag_of_sampled_members_that_drew_their_columns():
    member = covey.AdaBoostRegressor(n_estimators=3)
    bag = covey.BaggingRegressor(member, n_estimators=2, max_features=3, random_state=0).fit(X, Y)
    assert_adds_up(covey.contributions(bag, X[:3], n_samples=2), bag.predict(X[:3]))


def test_odd_values_are_warned_of_once():
    members = [("line", make_pipeline(make_column_transformer(("passthrough", ["id"])), Ridge()))]
    model = covey.AutoRegressor(extra_estimators=members, **QUICK).fit(X[:100], Y[:100])
    with pytest.warns(covey.DataWarning, match="1 in 'town'") as caught:
        covey.contributions(model, X[:1].assign(town="Ur"), n_samples=2)
    assert len(caught) == 1


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, pl.DataFrame])
def test_samples_that_share_a_call_give_the_values_of_separate_calls(container, monkeypatch):
    X, y = linear_table(100)
    model = covey.AdaBoostRegressor(**FEW)
    vote = covey.VotingRegressor([("a", model), ("b", Ridge())]).fit(container(X), y)
    explain = partial(covey.contributions, vote, container(X[:3]), background=container(X[:6]))
    together = explain(n_samples=6)
    monkeypatch.setattr(sampling, "_CELLS_TOGETHER", 0)
    np.testing.assert_allclose(together.values, explain(n_samples=6).values, atol=1e-12)


def test_the_base_is_the_usual_probability_and_values_are_near_the_sampled_ones(auto):
    result = covey.contributions(auto, X[:30])
    assert result.base == pytest.approx(0.2, abs=0.03)
    sampled = covey.contributions(auto, X[:30], background=X, n_samples=100)
    assert np.corrcoef(result.values.ravel(), sampled.values.ravel())[0, 1] > 0.95


def test_large_sets_of_trees_are_followed_along_paths_to_much_the_same_values(auto, monkeypatch):
    monkeypatch.setattr(population, "_LEAVES_FOR_TREE_SHAP", 0)
    along_paths = covey.contributions(auto, X[:50])
    monkeypatch.setattr(population, "_LEAVES_FOR_TREE_SHAP", np.inf)
    exact = covey.contributions(auto, X[:50])
    assert_adds_up(along_paths, exact.output)
    assert 0.97 < np.corrcoef(along_paths.values.ravel(), exact.values.ravel())[0, 1] < 1 - 1e-9


@pytest.mark.long
@pytest.mark.parametrize("n_classes", [None, 3])
def test_every_member_of_the_default_auto_passes_its_shares_on(n_classes):
    rng = np.random.default_rng(0)
    table = X.assign(depth=rng.lognormal(size=len(X)), width=rng.lognormal(size=len(X)))
    y = Y + np.log(table["depth"] / table["width"]).to_numpy()
    model = (covey.AutoClassifier if n_classes else covey.AutoRegressor)(cv=2, random_state=0)
    model.fit(table, labels_of(y, n_classes) if n_classes else y)
    result = covey.contributions(model, table[:20])
    assert result.method == "propagation"
    assert_adds_up(result, (model.predict_proba if n_classes else model.predict)(table[:20]))
    sampled = covey.contributions(model, table[:20], background=table, n_samples=32)
    assert np.corrcoef(result.values.ravel(), sampled.values.ravel())[0, 1] > 0.9


def test_the_words_of_a_text_are_credited_to_its_column():
    rng = np.random.default_rng(0)
    is_good = rng.random(300) < 0.5
    filler = rng.choice(["the", "room", "was", "and", "very", "staff", "bed"], (300, 8))
    moods = np.where(is_good, "fine", "grim")
    texts = [" ".join([*words, mood]) for words, mood in zip(filler, moods, strict=True)]
    table = pl.DataFrame({"review": texts, "noise": rng.normal(size=300)})
    model = covey.AutoRegressor(text_features=["review"], **QUICK)
    result = covey.contributions(model.fit(table, is_good + rng.normal(0, 0.1, 300)), table)
    assert_adds_up(result, model.predict(table))
    assert np.abs(result.values[:, 0] - (is_good - is_good.mean())).mean() < 0.15
    alone = covey.contributions(model, table[3:4].to_pandas())
    np.testing.assert_allclose(alone.values[0], result.values[3], atol=1e-9)


def test_an_exposure_and_an_offset_get_their_own_exact_shares():
    rng = np.random.default_rng(0)
    table = X.assign(years=rng.choice([0.25, 1.0, 2.0], len(X)), known=rng.normal(size=len(X)))
    y = rng.poisson(table["years"] * np.exp(table["known"] + Y / 4))
    model = Boosted(loss="poisson", exposure_column="years", offset_column="known", **FEW)
    result = covey.contributions(model.fit(table, y), table)
    assert (result.method, result.scale, result.standard_error) == ("tree", "raw score", None)
    assert_adds_up(result, np.log(model.predict(table)))
    for share, own in zip(
        result.values.T[5:], (np.log(table["years"]), table["known"]), strict=True
    ):
        assert np.ptp(share - own) < 1e-12
    assert result.values[:, 6].mean() == pytest.approx(0, abs=0.02)
    unexposed = covey.contributions(model, table[:1].assign(years=0.0))
    np.testing.assert_allclose(unexposed.values[0, :5], result.values[0, :5], atol=1e-12)
    assert np.exp(unexposed.base + unexposed.values.sum()) == pytest.approx(0, abs=1e-300)


def test_a_classifiers_offset_keeps_the_trees_exact():
    table = X.assign(known=np.linspace(-1, 1, len(X)))
    model = BoostedClasses(offset_column="known", **FEW).fit(table, Y > 1)
    result = covey.contributions(model, table[:1])
    assert result.method == "tree"
    assert result.values[0, 5] == pytest.approx(-1, abs=0.01)
    assert expit(result.base + result.values.sum()) == pytest.approx(
        model.predict_proba(table[:1])[0, 1]
    )


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, pd.DataFrame, pl.DataFrame])
def test_a_foreign_linear_member_is_compared_with_the_training_means(container):
    X, y = linear_table(1000)
    vote = covey.VotingRegressor([("line", LinearRegression())]).fit(container(X), y)
    result = covey.contributions(vote, container(X[:1] + 3))
    expected = (X[:1] + 3 - X.mean(axis=0)) * LinearRegression().fit(X, y).coef_
    np.testing.assert_allclose(result.values, expected, atol=0.05)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.astype({"town": "category", "member": "boolean", "id": "Int64"}),
        lambda frame: frame.assign(day=frame["day"].dt.tz_localize("Asia/Tokyo")),
        lambda frame: pl.from_pandas(frame).cast({"town": pl.Categorical, "day": pl.Date}),
        lambda frame: pl.from_pandas(frame).cast({"town": pl.Enum(sorted(set(X["town"])))}),
        lambda frame: pa.table(frame.astype({"town": "category"})),
    ],
)
def test_members_that_encode_for_themselves_get_the_population_in_any_container(convert):
    members = [
        ("a", BoostedClasses(**FEW)),
        ("b", BoostedClasses(categorical_features=["town"], **FEW)),
    ]
    table = convert(X)
    vote = covey.VotingClassifier(members, voting="soft").fit(table, Y > 1)
    result = covey.contributions(vote, table[:20])
    assert_adds_up(result, vote.predict_proba(table[:20])[:, 1])
    np.testing.assert_allclose(covey.contributions(vote, table[:1]).values[0], result.values[0])


def test_sampled_values_are_a_rows_own():
    model = covey.AdaBoostRegressor(**FEW).fit(X, Y)
    result = covey.contributions(model, X[:30], n_samples=4)
    alone = covey.contributions(model, X[9:10], n_samples=4)
    np.testing.assert_allclose(alone.values[0], result.values[9], atol=1e-12)


@pytest.mark.long
def test_sampled_reasons_agree_between_seeds_and_batches():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 6))
    y = X[:, :3].prod(axis=1) + X[:, 3] * (X[:, 4] > 0) + X[:, 5]
    model = covey.AdaBoostRegressor(**FEW).fit(X, y)
    one, other = (covey.contributions(model, X[:200], random_state=seed) for seed in (0, 1))
    assert one.method == "sampling"
    assert not np.array_equal(one.values, other.values)
    assert (one.top(3).columns == other.top(3).columns).all(axis=1).mean() >= 0.95
    np.testing.assert_allclose(covey.contributions(model, X[9:10]).values[0], one.values[9])


def test_a_member_that_refuses_made_up_rows_is_compared_with_the_given_ones():
    table = X.assign(code=[f"c{number // 2}" for number in range(len(X))])
    strict = make_pipeline(make_column_transformer((OneHotEncoder(), ["code"])), Ridge())
    vote = covey.VotingRegressor([("strict", strict)]).fit(table, Y)
    assert "the explained rows" in str(covey.contributions(vote, table[:20], n_samples=2))
    assert covey.drift(vote, table).columns[0] == "code"


@pytest.mark.parametrize(
    ("link", "width"), [(Exp(), 1), (Logistic(2), 1), (Softmax(0.5), 2), (Softmax(2), 3)]
)
def test_a_link_of_a_sum_is_shared_out_nearly_as_by_the_definition(link, width):
    values = np.random.default_rng(0).normal(size=(3, 256, width)) * [[[1.0]], [[0.5]], [[0.2]]]
    values -= values.mean(axis=1, keepdims=True)
    scores = Shares(values.sum(axis=0) - 1, -np.ones(width), values)

    def worth(known):
        is_known = np.isin(np.arange(3), list(known))[:, None, None, None]
        sums = np.where(is_known, values[:, :20, None], values[:, None]).sum(axis=0) - 1
        return link.apply(sums.reshape(-1, width))[:, -1].reshape(20, -1).mean(axis=1)

    expected = brute_force(worth, 3)[1]
    error, from_the_mean = (
        np.abs(one.values[:, :20, -1].T - expected).mean() / np.abs(expected).mean()
        for one in (through_link(link, scores, 256), through(link.apply, scores))
    )
    assert error < min(0.25, from_the_mean)


def test_autos_exposure_gets_its_share_of_the_prediction():
    rng = np.random.default_rng(0)
    table = X[["size", "town"]].assign(years=rng.choice([0.5, 1.0, 1.5], len(X)))
    model = covey.AutoRegressor(loss="poisson", exposure_column="years", **QUICK)
    model.fit(table, rng.poisson(table["years"] * np.exp(Y / 4)))
    rows = table.iloc[[0] * 3].assign(years=[0.0, 1.0, 2.0])
    result = covey.contributions(model, rows)
    assert_adds_up(result, model.predict(rows))
    # The Shapley value of a factor is its move times the mean of the other factor's two values.
    usual = table["years"].mean()
    expected = (rows["years"] - usual) * (result.base / usual + result.output[1]) / 2
    np.testing.assert_allclose(result.values[:, 2], expected, rtol=0.1, atol=0.05)
