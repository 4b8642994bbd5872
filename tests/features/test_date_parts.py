import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from covey import AutoRegressor, GradientBoostingRegressor
from covey.data.encode import infer_features
from covey.features.date_parts import with_date_parts


@pytest.mark.parametrize("fraction", ["", ".000000001"])
def test_the_parts_are_those_of_pandas(fraction):
    texts = ["1969-12-31 23:30:00", "2024-02-29 06:00:00", "2024-12-31 00:00:00"]
    dates = pd.Series(pd.to_datetime([*(text + fraction for text in texts), None]))
    features = with_date_parts(infer_features(pd.DataFrame({"x": 1.0, "when": dates})))
    on = dates.dt
    expected = [on.day_of_year - 1, on.day - 1, on.day_of_week, on.hour + on.minute / 60]
    assert_allclose(features.values[2:], expected, atol=1e-6)


def test_weekends_are_foreseen():
    days = pd.DataFrame({"day": pd.date_range("2023", periods=400)})
    y = 5.0 * (days["day"].dt.day_of_week >= 5) + np.random.default_rng(0).normal(size=400)
    model = AutoRegressor(effort="fast", random_state=0).fit(days[:300], y[:300])
    assert model.score(days[300:], y[300:]) > 0.7


def test_an_extra_estimator_sees_the_users_columns_only():
    days = pd.DataFrame({"day": pd.date_range("2023", periods=60)})
    rising = GradientBoostingRegressor(n_estimators=5, monotonic_cst={"day": 1})
    model = AutoRegressor(effort="fast", cv=2, extra_estimators=[("rising", rising)])
    assert model.fit(days, np.arange(60)).member_names_[-1] == "rising"
