import copy
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import covey
from covey.store.population import KINDS
from tests import sweeps

WORDS = np.array(["bed", "view", "noise", "staff", "breakfast", "pool", "lift", "towel"])


def customers(sizes, seed):
    """Return many rows of each customer, and the groups. The "free" columns ignore them."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    n_groups, n_rows = len(sizes), len(groups)
    is_unknown = (rng.random(n_groups) < 0.2)[groups]
    X = {
        "age": rng.normal(size=n_groups)[groups],
        "spend": rng.normal(size=n_groups)[groups] + rng.normal(size=n_rows),
        "swing": rng.lognormal(size=n_groups)[groups] * rng.normal(size=n_rows),
        "region": rng.choice(["north", "south", "east"], n_groups)[groups],
        "town": np.char.add("t", rng.integers(300, size=n_groups).astype(str))[groups],
        "score": np.where(is_unknown, np.nan, rng.normal(size=n_rows)),
        "free": rng.normal(size=n_rows),
        "free_level": rng.choice(["web", "shop", "phone"], n_rows, p=[0.1, 0.5, 0.4]),
    }
    return pd.DataFrame(X), groups


def fitted(sizes, seed, **parameters):
    X, groups = customers(sizes, seed)
    booster = covey.GradientBoostingRegressor(n_estimators=3, max_leaf_nodes=4, random_state=0)
    return booster.set_params(**parameters).fit(X, X["age"], groups=groups)


def without_grouping(model):
    plain = copy.copy(model)
    plain.population_ = replace(model.population_, grouping=None)
    return plain


def is_alarmed(model, X):
    result = covey.drift(model, X)
    return bool(result.drifted) or result.prediction.drifted


@pytest.fixture(scope="module")
def model():
    return fitted([20] * 200, 0)


NEW = customers([20] * 50, 1)[0]
UNEVEN = np.random.default_rng(0).geometric(0.05, 200)


@pytest.mark.parametrize(
    ("sizes", "new_sizes"),
    [
        ([20] * 100, [20] * 50),
        (UNEVEN, UNEVEN[:100]),
        sweeps.long([50] * 1000, [50] * 100),
    ],
)
def test_unchanged_new_groups_seldom_raise_an_alarm(sizes, new_sizes):
    alarms = naive_alarms = 0
    for seed in range(20):
        booster = fitted(sizes, 100 + seed)
        X = customers(new_sizes, 200 + seed)[0]
        alarms += is_alarmed(booster, X)
        naive_alarms += is_alarmed(without_grouping(booster), X)
    assert alarms <= 1
    assert naive_alarms >= 18


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("free", NEW["free"] + 0.3),
        ("free", NEW["free"].mask(NEW.index % 20 == 0)),
        ("free_level", NEW["free_level"].mask(NEW.index % 8 == 0, "web")),
        ("score", NEW["score"] + 0.3),
        ("age", NEW["age"] + 1.5),
        ("region", NEW["region"].mask(NEW.index < 400, "west")),
    ],
)
def test_a_small_change_is_found_in_a_free_column_and_a_large_one_in_any(model, name, values):
    result = covey.drift(model, NEW.assign(**{name: values}))
    assert result.drifted == [name]
    assert result.prediction.drifted == (name == "age")


def test_the_likeness_is_that_of_the_table_and_not_of_the_sample_of_rows():
    population = fitted([4] * 20_000, 0).population_
    grouping = population.grouping
    assert (grouping.n_rows, grouping.size) == (80_000, 4)
    assert grouping.size_in_sample(population.n_rows) == pytest.approx(1 + 3 / 32, abs=1e-3)
    likeness = dict(zip(NEW, grouping.columns, strict=True))
    at_the_median = 2 / np.pi * np.arcsin(0.5)  # Sheppard's formula
    assert likeness["spend"][1] == pytest.approx(at_the_median, abs=0.02)
    assert likeness["score"] == pytest.approx([1, 0], abs=0.02)
    for name, expected in {"age": 1, "town": 1, "free": 0, "free_level": 0}.items():
        assert likeness[name] == pytest.approx([expected] * 2, abs=0.02)
    assert grouping.outputs == pytest.approx(1)


def test_a_held_out_mean_prediction_allows_for_groups():
    X, groups = customers([40] * 100, 0)
    forest = covey.RandomForestRegressor(n_estimators=20, max_depth=3, oob_score=True)
    forest.set_params(random_state=0).fit(X, X["age"], groups=groups)
    assert forest.population_.outputs.is_held_out
    tables = [customers([40] * 25, seed)[0] for seed in range(1, 21)]
    plain = without_grouping(forest)
    assert sum(covey.drift(forest, new).prediction.drifted for new in tables) <= 1
    assert sum(covey.drift(plain, new).prediction.drifted for new in tables) >= 5


@pytest.mark.long
def test_words_that_a_group_shares_raise_no_alarm_and_free_ones_keep_their_power():
    def reviews(seed):
        rng = np.random.default_rng(seed)
        own = rng.choice(WORDS, 100).repeat(20)
        free = rng.choice(WORDS, 2000)
        numbers = rng.integers(10**5, 10**6, 2000).astype(str)
        texts = {"own": np.char.ljust(own, 10), "free": np.char.ljust(free, 10)}  # equally long
        return pd.DataFrame({name: np.char.add(text, numbers) for name, text in texts.items()})

    X = reviews(0)
    auto = covey.AutoRegressor(text_features=["own", "free"], effort="fast", cv=2, random_state=0)
    auto.fit(X, X["free"].str.contains("bed") * 1.0, groups=np.arange(2000) // 20)
    own, free = auto.population_.grouping.columns[:, 1]
    assert free < 0.05 < 0.3 < own < 0.7  # Half of the words are the group's.
    assert sum(bool(covey.drift(auto, reviews(seed)).drifted) for seed in range(1, 6)) == 0
    changed = reviews(1)
    changed["free"] = changed["free"].str.replace("bed", "cot")
    assert covey.drift(auto, changed).drifted == ["free"]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_matrices_with_constant_and_empty_columns(container):
    groups = np.arange(300) // 10
    X = np.column_stack([groups, np.arange(300) % 10, np.zeros(300), np.full(300, np.nan)])
    booster = covey.GradientBoostingClassifier(n_estimators=2, random_state=0)
    booster.fit(container(X), groups % 3, groups=groups)
    assert booster.population_.grouping.columns[:, 1] == pytest.approx([1, 0, 1, 1])
    assert covey.drift(booster, container(X[:1])).drifted == []


def test_groups_of_one_row_change_nothing():
    assert fitted([1] * 200, 0).population_.grouping is None


def test_the_grouping_is_saved_and_a_summary_without_one_opens(model, tmp_path):
    covey.save(model, tmp_path / "model.covey")
    loaded = covey.load(tmp_path / "model.covey")
    assert covey.drift(loaded, NEW).to_dict() == covey.drift(model, NEW).to_dict()

    expected = covey.drift(without_grouping(model), NEW).to_dict()
    [kind] = [kind for kind in KINDS if kind.name == "Population"]
    fields = kind.fields_of(model.population_)
    del fields["grouping"], vars(loaded.population_)["grouping"]
    assert covey.drift(pickle.loads(pickle.dumps(loaded)), NEW).to_dict() == expected
    loaded.population_ = kind.build(fields)
    assert covey.drift(loaded, NEW).to_dict() == expected


@pytest.mark.parametrize(
    "fault", [{"size": 0.0}, {"outputs": np.nan}, {"columns": np.ones((1, 2))}]
)
def test_a_damaged_grouping_is_refused(model, tmp_path, fault):
    damaged = copy.copy(model)
    grouping = replace(model.population_.grouping, **fault)
    damaged.population_ = replace(model.population_, grouping=grouping)
    covey.save(damaged, tmp_path / "model.covey")
    with pytest.raises(ValueError, match="do not fit together"):
        covey.load(tmp_path / "model.covey")
