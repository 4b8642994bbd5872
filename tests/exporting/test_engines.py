"""Every engine gives the batch's answers, for every kind of model."""

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import covey
from covey import GradientBoostingClassifier as BoostedClassifier
from covey import GradientBoostingRegressor as Boosted
from tests import sweeps
from tests.exporting.engines import DIALECTS
from tests.exporting.tables import hard_rows, mixed_table, target

pytestmark = pytest.mark.filterwarnings("ignore::covey.DataWarning")

FEW = {"n_estimators": 6, "random_state": 0}
SMALL = {"max_depth": 4, "random_state": 0}
OUT_OF_BAG = {"n_estimators": 25, "max_depth": 3, "oob_score": True, "random_state": 0}


def boosted(kind=Boosted, **parameters):
    return kind(**{"n_estimators": 8, "min_samples_leaf": 5, "random_state": 0, **parameters})


def regressors():
    return [("tree", covey.DecisionTreeRegressor(**SMALL)), ("boosted", boosted())]


def classifiers():
    forest = covey.ExtraTreesClassifier(max_depth=4, **FEW)
    return [("forest", forest), ("boosted", boosted(BoostedClassifier))]


def case(name, model, task="number", is_long=False):
    return pytest.param(model, task, id=name, marks=[pytest.mark.long] * is_long)


def long_case(*arguments):
    return case(*arguments, is_long=True)


MODELS = [
    long_case("tree", covey.DecisionTreeRegressor(random_state=0)),
    long_case("tree of classes", covey.DecisionTreeClassifier(random_state=0), "three"),
    long_case("forest with intervals", covey.RandomForestRegressor(**OUT_OF_BAG)),
    case("forest with ties", covey.RandomForestClassifier(**FEW), "three"),
    long_case("forest of several targets", covey.ExtraTreesRegressor(**FEW), "several"),
    case(
        "bag of columns", covey.BaggingRegressor(boosted(n_estimators=3), max_features=0.6, **FEW)
    ),
    long_case("bag of trees", covey.BaggingClassifier(bootstrap_features=True, **FEW), "two"),
    case(
        "bag whose members miss classes",
        covey.BaggingClassifier(boosted(BoostedClassifier, n_estimators=2), max_samples=3, **FEW),
        "three",
    ),
    case("AdaBoost's median", covey.AdaBoostRegressor(**FEW)),
    long_case("AdaBoost's votes", covey.AdaBoostClassifier(**FEW), "three"),
    long_case("AdaBoost's margin", covey.AdaBoostClassifier(**FEW), "two"),
    case("booster", boosted(n_estimators=25)),
    long_case("booster of two classes", boosted(BoostedClassifier), "two"),
    case("booster of three classes", boosted(BoostedClassifier), "three"),
    long_case("booster of counts", boosted(loss="poisson"), "count"),
    case("booster of quantiles", boosted(loss="quantile", quantile=[0.6, 0.4, 0.5])),
    long_case("monotone booster", boosted(monotonic_cst={"x": 1})),
    long_case("hard vote", covey.VotingClassifier(classifiers(), voting="hard"), "three"),
    long_case("soft vote", covey.VotingClassifier(classifiers(), voting="soft"), "two"),
    long_case("mean", covey.VotingRegressor(regressors(), weights=[1, 3])),
    long_case("stack", covey.StackingRegressor(regressors(), cv=2)),
    long_case("stack of classes", covey.StackingClassifier(classifiers(), cv=2), "three"),
    case(
        "stack with a final estimator",
        covey.StackingClassifier(classifiers(), boosted(BoostedClassifier), cv=2, passthrough=True),
        "two",
    ),
    long_case("stack with a final tree", covey.StackingRegressor(regressors(), boosted(), cv=2)),
]


@pytest.mark.parametrize(("model", "task"), MODELS)
def test_engines_agree_on_each_method(engines, model, task):
    X, signal = mixed_table()
    X = X if sweeps.IS_LONG else X.drop("moment", "day")  # whose parts make long queries
    model.fit(X, target(signal, task))
    engines.assert_agree(model, hard_rows(model, X))


@pytest.mark.parametrize(
    "zone", ["Europe/Paris", *map(sweeps.long, [None, "Australia/Lord_Howe", "America/St_Johns"])]
)
def test_engines_agree_on_the_parts_of_dates(engines, zone):
    moments = mixed_table()[0]["moment"].dt
    moments = moments.convert_time_zone(zone) if zone else moments.replace_time_zone(None)
    X = pl.DataFrame([moments])
    model = covey.ExtraTreesRegressor(n_estimators=3, random_state=0).fit(X, np.arange(len(X)))
    others = X.select(pl.col("moment").dt.offset_by(pl.format("{}y", pl.int_range(-150, 750, 3))))
    engines.assert_agree(model, pl.concat([hard_rows(model, X), others]))


def test_engines_agree_on_dates_that_were_learnt_in_nanoseconds(engines):
    X = pl.DataFrame({"moment": (np.arange(-30, 30) * 400).astype("M8[ns]")})
    model = covey.DecisionTreeRegressor().fit(X, np.arange(60))
    moments = np.append(np.arange(-14, 14), [-(10**16), 10**16]).astype("M8[us]")
    engines.assert_agree(model, pl.DataFrame({"moment": moments}), ["onnx", *DIALECTS])


def test_engines_agree_on_categories_that_are_numbers_or_truths(engines):
    X, signal = mixed_table()
    X = X.select("count", "is new", half=pl.col("count").reverse() / 2)
    model = boosted(categorical_features=X.columns).fit(X, signal)
    engines.assert_agree(model, hard_rows(model, X))


@pytest.mark.parametrize("levels", [[0.1, 1e22, 1.2345678901234568e17], [2**60, 2**60 + 1]])
def test_engines_agree_on_categories_that_are_huge_numbers(engines, levels):
    X = pl.DataFrame({"code": levels * 5})
    model = covey.DecisionTreeRegressor(categorical_features=["code"])
    engines.assert_agree(model.fit(X, np.arange(len(X)) % len(levels)), X)


@pytest.mark.parametrize(
    ("model", "task"),
    [
        case("exposure", boosted(loss="poisson", exposure_column="years"), "count"),
        case("offset", boosted(BoostedClassifier, offset_column="years"), "two"),
        long_case("offset of a number", boosted(offset_column="years")),
    ],
)
def test_engines_agree_on_exposures_and_offsets(engines, model, task):
    X, signal = mixed_table()
    X = X.drop("moment", "day")
    X.insert_column(2, pl.Series("years", np.linspace(0.1, 2, len(X))))
    model.fit(X, target(signal, task))
    engines.assert_agree(model, hard_rows(model, X, keep=["years"]))


@pytest.mark.parametrize("engine", ["onnx", *DIALECTS])
def test_an_exposure_that_predict_refuses_gives_no_number(engines, engine):
    X = pl.DataFrame({"x": np.arange(30.0), "years": np.linspace(0.1, 2, 30)})
    model = boosted(loss="poisson", exposure_column="years").fit(X, np.arange(30))
    X = X[:4].with_columns(years=pl.Series([None, np.inf, -1, 0], dtype=pl.Float64))
    found = np.array(engines.answers(engine, model, X)["prediction"], float)
    np.testing.assert_array_equal(found, [np.nan, np.nan, np.nan, 0])


def test_engines_agree_on_a_ranker(engines):
    X, signal = mixed_table()
    X = X.select("x", "city")
    model = boosted(covey.GradientBoostingRanker)
    model.fit(X, target(signal, "count").clip(0, 4), groups=np.arange(len(X)) // 10)
    engines.assert_agree(model, hard_rows(model, X))


def test_engines_agree_on_a_model_that_learnt_nothing(engines):
    X, _ = mixed_table(30)
    for model in (boosted(), covey.DecisionTreeRegressor()):
        engines.assert_agree(model.fit(X, np.full(30, 2.5)), X)


def test_engines_agree_on_a_table_without_names(engines):
    X = np.random.default_rng(0).normal(size=(100, 3))
    model = boosted().fit(X, X[:, 0] * X[:, 2])
    engines.assert_agree(model, hard_rows(model, pl.DataFrame(X, ["x0", "x1", "x2"])))


@settings(sweeps.examples(20), suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_engines_agree_on_generated_tables_and_models(engines, data):
    draw = data.draw
    seed = draw(st.integers(0, 2**16))
    X, signal = mixed_table(draw(st.integers(12, 200)), seed, draw(st.sampled_from([0.1, 0, 0.6])))
    X = X.select(draw(st.lists(st.sampled_from(X.columns), min_size=1, max_size=6, unique=True)))
    X = X.with_columns(pl.col(pl.Float64) * draw(st.sampled_from([1, -1e-150, 1e150])))
    task = draw(st.sampled_from(["number", "two", "three"]))
    method = draw(st.sampled_from(["GradientBoosting", "RandomForest", "ExtraTrees"]))
    model = getattr(covey, method + ("Regressor" if task == "number" else "Classifier"))(
        n_estimators=draw(st.integers(1, 5)),
        max_bins=draw(st.sampled_from([255, 3, 2000])),
        min_samples_leaf=draw(st.integers(1, 5)),
        random_state=seed,
    )
    model.fit(X, target(signal, task))
    engines.assert_agree(model, hard_rows(model, X, most_edges=15))
