"""A newcomer's natural mistakes are answered with what to do instead."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import covey

X = pd.DataFrame({"size": np.arange(30.0), "day": pd.date_range("2024-01-01", periods=30)})
Y = X["size"] ** 2
LABELS = np.where(Y > 200, "yes", "no")


@pytest.fixture(scope="module")
def model():
    return covey.RandomForestRegressor(n_estimators=2, random_state=0).fit(X, Y)


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (lambda model: model.predict(X.iloc[0]), "X.to_dict()"),
        (lambda model: model.predict([1.0, 2.0]), "[X] if one row"),
        (lambda model: model.predict("new.csv"), "covey.read_table"),
        (lambda model: model.predict(Path("new.csv")), "covey.read_table"),
        (lambda model: model.predict(X.assign(day="09/03/2024")), "ISO 8601"),
        (lambda model: model.predict(X.assign(size="$1")), "read_table(path, model=model)"),
        (lambda model: covey.distill(model, X.to_dict("records")), "explanations and drift"),
        (lambda model: covey.evaluate(model, X, Y), "evaluate(y, model.predict(X)"),
        (lambda model: covey.compare(Y, model, model, "rmse"), "compare(y, a.predict(X)"),
        (lambda _: covey.evaluate(Y, "rmse", Y), "or a callable, not this Series."),
        (lambda _: covey.evaluate(Y, Y, "nothing"), "Choose from accuracy, "),
        (lambda _: covey.evaluate(LABELS, LABELS, "roc_auc"), "predict_proba"),
        (lambda _: covey.evaluate(LABELS, LABELS, "rmse"), "such as accuracy"),
        (lambda _: covey.GradientBoostingRegressor().fit(X, LABELS), "use a classifier"),
        (lambda model: model.cv_score_, "Fit it with oob_score=True"),
        (lambda model: model.oob_prediction_, "Fit it with oob_score=True"),
        (lambda _: covey.RandomForestRegressor().oob_score_, "Call fit first"),
        (lambda _: covey.DecisionTreeRegressor().fit(X, Y).cv_score_, "stacks have one"),
    ],
)
def test_the_error_names_the_remedy(model, mistake, remedy):
    with pytest.raises((ValueError, TypeError, AttributeError)) as caught:
        mistake(model)
    assert remedy in str(caught.value)


def test_a_score_that_is_absent_is_no_attribute(model):
    assert not hasattr(model, "cv_score_")
