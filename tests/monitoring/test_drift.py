import json
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import fisher_exact, ks_2samp
from sklearn.linear_model import Ridge

import covey
from tests import sweeps

FEW = {"n_estimators": 10, "random_state": 0}
FIXTURES = Path(__file__).parents[1] / "store" / "fixtures"


def table(n_rows, seed, north=0.1):
    rng = np.random.default_rng(seed)
    regions = rng.choice(["north", "south", "east"], n_rows, p=[north, 0.6 - north, 0.4])
    return pd.DataFrame(
        {
            "noise": np.where(rng.random(n_rows) < 0.1, np.nan, rng.random(n_rows)),
            "age": rng.normal(40, 10, n_rows),
            "income": rng.lognormal(size=n_rows),
            "claims": rng.poisson(0.3, n_rows),
            "member": rng.random(n_rows) < 0.3,
            "region": regions,
            "shop": np.char.add("s", rng.integers(400, size=n_rows).astype(str)),
            "day": np.datetime64("2024-01-01", "s")
            + rng.integers(365, size=n_rows).astype("m8[D]"),
        }
    )


def target(X):
    return X["age"] / 5 + 2 * (X["region"] == "north")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    X = table(1500, 0)
    path = tmp_path_factory.mktemp("drift") / "model.covey"
    covey.save(covey.GradientBoostingRegressor(learning_rate=0.3, **FEW).fit(X, target(X)), path)
    return covey.load(path)


NEW = table(1000, 1)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("name", ["noise", "age", "income", "claims", "day"])
def test_half_a_standard_deviation_is_found_in_a_thousand_rows(model, name, sign):
    result = covey.drift(model, NEW.assign(**{name: NEW[name] + sign * NEW[name].std() / 2}))
    assert result.drifted == [name]
    assert result.prediction.drifted == (name == "age")


@pytest.mark.parametrize(
    ("name", "values", "change"),
    [
        ("region", table(1000, 1, north=0.25)["region"], r"'north': \d+% to 2\d%"),
        ("region", NEW["region"].mask(NEW.index < 40, "west"), r"'west': 0% to 4.0%"),
        ("region", [f"r{row}" for row in range(1000)], r"0% to"),
        ("age", NEW["age"].mask(NEW.index < 50), r"missing: 0% to 5.0%"),
        ("age", 40 + 2 * (NEW["age"] - 40), r"(below [23]|above [456])\d"),
        ("claims", NEW["claims"] + 1, r"above 0: 2\d% to 100%"),
        ("member", ~NEW["member"], r"true: [23]\d% to [67]\d%"),
        ("day", NEW["day"] + pd.Timedelta(days=365), r"after 2024-12-\d\d: "),
    ],
)
def test_each_kind_of_change_is_found_and_named(model, name, values, change):
    result = covey.drift(model, NEW.assign(**{name: values}))
    assert result.drifted == [name]
    assert re.search(change, result.changes[result.columns.index(name)])


@pytest.mark.filterwarnings("ignore:Categories not seen")
def test_the_figures_agree_with_scipys(model):
    before = table(1500, 0)
    new = NEW.assign(age=NEW["age"] + 3, region=table(1000, 1, north=0.2)["region"])
    result = covey.drift(model, new)
    distance = dict(zip(result.columns, result.distance, strict=True))
    assert distance["age"] == pytest.approx(ks_2samp(before["age"], new["age"])[0], abs=0.02)
    counts = [(one["region"] == "north").value_counts().sort_index() for one in (before, new)]
    n_tests = 9 * 2 * 3  # columns and the prediction; missing or not, and the levels; three of them
    expected = n_tests * 2 * fisher_exact(counts, "greater").pvalue
    assert result.p_value[result.columns.index("region")] == pytest.approx(expected, rel=1e-6)
    gap = model.predict(new).mean() - model.predict(before).mean()
    assert result.prediction.distance == pytest.approx(gap / model.predict(before).std(), abs=0.1)


def test_columns_come_in_the_order_of_reliance_whatever_the_new_rows(model):
    result = covey.drift(model, NEW)
    assert result.columns[:2] == ("age", "region")
    assert result.reliance.sum() == pytest.approx(1)
    assert covey.drift(model, NEW[:1].assign(age=np.nan)).columns == result.columns
    again = covey.drift(model, pl.from_pandas(NEW)[:, ::-1])
    assert json.dumps(again.to_dict()) == json.dumps(result.to_dict())


@pytest.mark.parametrize(
    ("n_training", "n_new"), [(60, 3000), (1000, 5), sweeps.long(3000, 100_000)]
)
def test_unchanged_rows_seldom_raise_an_alarm(n_training, n_new):
    alarms = 0
    for seed in range(20):
        X = table(n_training, 100 + seed)
        tree = covey.DecisionTreeRegressor().fit(X, target(X))
        result = covey.drift(tree, table(n_new, 200 + seed))
        alarms += bool(result.drifted) or result.prediction.drifted
    assert alarms <= 1


def test_a_change_in_the_words_of_a_text_is_found():
    def reviews(seed, last):
        words = np.random.default_rng(seed).choice(["the", "bed", "was", "fine", last], (500, 9))
        return pl.DataFrame({"review": list(map(" ".join, words))})

    X = reviews(0, "cosy")
    model = covey.AutoRegressor(text_features=["review"], effort="fast", cv=2, random_state=0)
    model.fit(X, X["review"].str.count_matches("cosy"))
    assert covey.drift(model, reviews(1, "cosy")).drifted == []
    assert covey.drift(model, reviews(1, "damp")).changes[0].startswith("word '")
    assert covey.drift(model, reviews(1, "damp")).drifted == ["review"]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_matrices_in_any_unit(container, unit):
    X = np.random.default_rng(0).normal(size=(600, 3)).clip(0)
    X[0, 2] = np.inf
    forest = covey.RandomForestClassifier(**FEW).fit(container(X[:300] * unit), X[:300, 0] > 0.5)
    X[:, 2] += 0.5
    result = covey.drift(forest, container(X[300:] * unit))
    assert (result.columns[0], result.drifted, result.prediction.drifted) == ("x0", ["x2"], False)


def test_a_model_with_no_summary_must_be_refitted(model):
    old = covey.load(FIXTURES / "version_1" / "GradientBoostingRegressor.covey")
    for without in (old, Ridge().fit([[0], [1]], [0, 1])):
        with pytest.raises(ValueError, match="must be refitted to measure drift"):
            covey.drift(without, NEW)
    with pytest.raises(ValueError, match="no rows"):
        covey.drift(model, NEW[:0])
    with pytest.raises(ValueError, match="lacks 1 of the training columns"):
        covey.drift(model, NEW.drop(columns="age"))


def test_the_table_and_the_figure_keep_a_drifted_column_in_view(model):
    result = covey.drift(model, NEW.assign(noise=NEW["noise"] * 2))
    assert "1 of 8 columns has drifted: 'noise'" in str(result)
    ax = covey.plot.drift(result, max_columns=2)
    assert [text.get_text().split()[0] for text in ax.get_yticklabels()] == ["age", "noise"]
    assert ax.patches[1].get_width() == result.distance[result.columns.index("noise")]
    plt.close(ax.figure)
