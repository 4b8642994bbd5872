import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dateutil.tz import gettz
from numpy.testing import assert_allclose

from covey import AutoRegressor, GradientBoostingRegressor
from covey.data.encode import infer_features
from covey.features.date_parts import day_columns, unrepeated_days, with_date_parts


@pytest.mark.parametrize("fraction", ["", ".000000001"])
def test_the_parts_are_those_of_pandas(fraction):
    texts = ["1969-12-31 23:30:00", "2024-02-29 06:00:00", "2024-12-31 00:00:00"]
    dates = pd.Series(pd.to_datetime([*(text + fraction for text in texts), None]))
    features = with_date_parts(infer_features(pd.DataFrame({"x": 1.0, "when": dates})))
    on = dates.dt
    expected = [on.day_of_year - 1, on.day - 1, on.day_of_week, on.hour + on.minute / 60]
    assert_allclose(features.values[2:], expected, atol=1e-6)


@pytest.mark.parametrize("unit", ["us", "ns"])
@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "+05:45"])
def test_the_parts_are_those_of_the_columns_zone(zone, unit):
    instants = pd.date_range("2023-12-30", "2024-11-10", freq="29min", tz="UTC", unit=unit)
    dates = pd.Series([*instants + pd.Timedelta(1, unit), pd.NaT]).dt.tz_convert(zone)
    features = with_date_parts(infer_features(dates.to_frame("when")))
    on = dates.dt
    expected = [on.day_of_year - 1, on.day - 1, on.day_of_week, on.hour + on.minute / 60]
    assert_allclose(features.values[1:], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("zone", "name"),
    [
        (ZoneInfo("Europe/Paris"), "Europe/Paris"),
        (dt.timezone(dt.timedelta(hours=-3)), "-03:00"),
        (ZoneInfo("Etc/GMT+3"), "-03:00"),
        (ZoneInfo("UTC"), None),
        (None, None),
    ],
)
def test_every_container_gives_the_same_zone(zone, name):
    dates = [dt.datetime(2024, month, 1, 8, tzinfo=zone) for month in (1, 7)]
    arrow = pa.table({"when": dates})
    tables = [
        pd.DataFrame({"when": dates}),
        pd.DataFrame({"when": dates}, dtype=object),
        arrow.to_pandas(types_mapper=pd.ArrowDtype),
        arrow,
        pl.from_arrow(arrow),
        [[date] for date in dates],
    ]
    for features in map(infer_features, tables):
        assert features.schema.column(0).zone == name
        assert with_date_parts(features).column(4).tolist() == [8, 8]


def test_dateutils_zones_have_their_name_and_mixed_zones_have_none():
    noon = dt.datetime(2024, 1, 1, 12, tzinfo=gettz("Asia/Tehran"))
    assert infer_features([[noon]]).schema.column(0).zone == "Asia/Tehran"
    mixed = [[noon], [noon.replace(tzinfo=ZoneInfo("Europe/Paris"))]]
    assert infer_features(mixed).schema.column(0).zone is None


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


@pytest.mark.parametrize(("n_days", "unrepeated"), [(500, (2, 3)), (800, ())])
def test_the_columns_that_single_out_a_day(n_days, unrepeated):
    days = pd.Series(pd.date_range("2022", periods=n_days))
    features = infer_features(pd.DataFrame({"x": 1.0, "day": days.mask(days.index == 3)}))
    assert unrepeated_days(features) == unrepeated
    assert day_columns(with_date_parts(features).schema) == [1, 2, 3]
