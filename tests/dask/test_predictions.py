import numpy as np
import pandas as pd
import pytest
from dask.dataframe.utils import assert_eq
from sklearn.frozen import FrozenEstimator

import covey
from tests.dask.tables import in_partitions, labelled, of_partitions, table

ROWS = table(200).set_index(pd.Index(np.arange(200) // 3, name="visit"))
X = ROWS.drop(columns="y")
FRAME = of_partitions(ROWS[:0], ROWS[:70], ROWS[70:])[["y", "colour", "b", "a"]]
REGRESSOR = covey.RandomForestRegressor(40, oob_score=True, random_state=0).fit(X, ROWS["y"])
CLASSIFIER = covey.RandomForestClassifier(40, oob_score=True, random_state=0)
CLASSIFIER.fit(X, labelled(ROWS)["y"])
QUANTILES = covey.GradientBoostingRegressor(n_estimators=3, loss="quantile", quantile=[0.1, 0.9])


@pytest.mark.parametrize(
    ("model", "method", "options", "columns"),
    [
        (REGRESSOR, "predict", {}, None),
        (REGRESSOR, "predict_interval", {"confidence_level": 0.5}, ["lower", "upper"]),
        (FrozenEstimator(REGRESSOR), "predict_interval", {}, ["lower", "upper"]),
        (CLASSIFIER, "predict", {}, None),
        (CLASSIFIER, "predict_proba", {}, ["low", "mid", "top"]),
        (CLASSIFIER, "predict_set", {}, ["low", "mid", "top"]),
        (QUANTILES.fit(X, ROWS["y"]), "predict", {}, ["prediction_1", "prediction_2"]),
    ],
)
def test_it_gives_the_models_answers_under_the_frames_index(model, method, options, columns):
    values = getattr(model, method)(X, **options)
    expected = pd.DataFrame(values, X.index, columns or ["prediction"]).squeeze(axis=1)
    assert_eq(covey.dask.predict(model, FRAME, method=method, **options), expected)


def test_nothing_is_read_until_it_is_asked_for():
    frame = in_partitions(X.reset_index(drop=True), 4)
    unreadable = frame.map_partitions(lambda rows: 1 / 0, meta=X[:0])
    predictions = covey.dask.predict(REGRESSOR, unreadable)
    assert predictions.divisions == frame.divisions
    with pytest.raises(ZeroDivisionError):
        predictions.compute()


@pytest.mark.xdist_group("cluster")
def test_predictions_join_their_frame_on_a_cluster(client):
    frame = in_partitions(ROWS, 3)
    scored = frame.assign(guess=covey.dask.predict(REGRESSOR, frame)).compute()
    np.testing.assert_array_equal(scored["guess"], REGRESSOR.predict(X))


@pytest.mark.parametrize(
    ("model", "frame", "options", "message"),
    [
        (REGRESSOR, FRAME[["a", "b"]], {}, "lacks 1 of the training columns"),
        (REGRESSOR, FRAME, {"method": "predict_proba"}, "has no predict_proba"),
        (REGRESSOR, FRAME, {"confidence_level": 0.5}, "confidence_level is for"),
        (covey.RandomForestRegressor(), FRAME, {}, "not fitted"),
    ],
)
def test_bad_input_is_named_at_once(model, frame, options, message):
    with pytest.raises(ValueError, match=message):
        covey.dask.predict(model, frame, **options)
