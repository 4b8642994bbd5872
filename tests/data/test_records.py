import datetime as dt
import json
from collections import OrderedDict
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import covey
from covey.data.encode import encode_features, infer_features
from covey.data.warnings import collecting
from tests import sweeps

FRAME = pd.DataFrame(
    {
        "size": [1.5, np.nan, -2.0],
        "flag": [True, False, True],
        "city": ["Lyon", None, "Oslo"],
        "code": pd.Categorical([1, 2, 2]),
        "id": [2**60, 2**60 + 1, 5],
        "day": pd.to_datetime(["2024-03-31 01:30:00.25", None, "1969-12-31 00:00:00.00"]),
        "wait": pd.to_timedelta(["1 day 2:03:04.5", "-90s", None]),
    }
)
FEATURES = infer_features(FRAME)
ROWS = json.loads(FRAME.to_json(orient="records", date_format="iso"))


def columns(X):
    features = encode_features(FEATURES.schema, X)
    return [features.column(at) for at in range(FRAME.shape[1])]


def cell(name, value):
    return columns(ROWS[0] | {name: value})[FRAME.columns.get_loc(name)][0]


@pytest.mark.parametrize("kind", [dict, OrderedDict, MappingProxyType])
def test_rows_from_json_are_encoded_as_their_frame(kind):
    rows = [kind({"unused": [], **dict(reversed(row.items()))}) for row in ROWS]
    singly = map(np.concatenate, zip(*map(columns, rows), strict=True))
    for expected, *found in zip(columns(FRAME), columns(rows), singly, strict=True):
        assert_array_equal(found, [expected] * 2)


@pytest.mark.parametrize(
    "text",
    [
        "2024-02-29",
        "2024-02-29T23:59",
        "2024-02-29 23:59:01.5",
        "2024-02-29T23:59:01.123456789Z",
        "2024-02-29T23:59:01+05:30",
        "2024-02-29T23:59:01-0800",
        "1969-12-31T23:59:59.9999999-01",
    ],
)
def test_a_date_is_the_instant_that_pandas_reads(text):
    expected = pd.to_datetime(text, utc=True).as_unit("ns").value // 1000
    assert cell("day", text) == expected
    assert columns([ROWS[0] | {"day": text}, ROWS[2]])[5][0] == expected


@pytest.mark.parametrize(
    ("text", "usual"),
    [
        ("20240501", "2024-05-01"),
        ("20240501T093000+0200", "2024-05-01T07:30"),
        ("2024-W18-3", "2024-05-01"),
        ("2024-05-01t09:30:00,5z", "2024-05-01T09:30:00.5"),
        ("2024-05-01T09-02:00", "2024-05-01T11:00"),
        ("1900-01-01T00:00:00+00:09:21", "1899-12-31T23:50:39"),
        ("2024-05", "2024-05-01"),
        ("+12024-05-01", "12024-05-01"),
    ],
)
def test_a_date_may_have_the_standards_other_spellings(text, usual):
    assert cell("day", text) == np.datetime64(usual, "us").astype(np.int64)


@pytest.mark.parametrize("text", ["1714521600", "1701011200000", "45413", "now", "today"])
def test_a_count_or_a_word_is_no_date(text):
    with pytest.raises(ValueError, match=f"'day': .* holds '{text}'"):
        cell("day", text)


@pytest.mark.parametrize(("name", "text"), [("day", ""), ("day", "NaT"), ("size", "nan")])
def test_a_text_that_spells_a_gap_is_warned_of_as_one(name, text):
    schema = infer_features(FRAME[:1]).schema
    with pytest.warns(covey.DataWarning, match=f"complete in training.*{name}"):
        encode_features(schema, ROWS[0] | {name: text})


@pytest.mark.parametrize("X", [ROWS, ROWS[0]])
def test_what_takes_no_dicts_asks_for_a_frame(X):
    with pytest.raises((TypeError, ValueError), match="Make a data frame of them"):
        covey.DecisionTreeRegressor().fit(X, [1, 2, 3])


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("PT1H", 3600),
        ("P2D", 172_800),
        ("-PT0.25S", -0.25),
        ("P-1DT23H", -3600),
        ("01:02:03", 3723),
    ],
)
def test_a_duration_is_its_seconds(text, seconds):
    assert cell("wait", text) == seconds


def outcome(X):
    with collecting() as caught:
        try:
            found = [repr(column[0].item()) for column in columns(X)]
        except (TypeError, ValueError) as error:
            return str(error)
    return found, [warning.what for warning in caught]


CELLS = st.one_of(
    st.sampled_from([None, np.nan, pd.NA, pd.NaT, "Lyon", "1", "", np.float32(0.1), Decimal("2")]),
    st.booleans(),
    st.integers(-3, 3) | st.integers(),
    st.floats(),
    st.dates() | st.datetimes(timezones=st.sampled_from([None, dt.UTC])),
    st.datetimes().map(dt.datetime.isoformat),
)


@pytest.mark.parametrize("name", FRAME.columns)
@sweeps.examples(200)
@given(value=CELLS)
def test_any_cell_is_read_alone_as_it_is_among_others(name, value):
    row = ROWS[0] | {name: value}
    assert outcome(row) == outcome([row, row])


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ({}, ValueError, "The row lacks 7 .* give None for a value that is missing"),
        ({k.replace("city", "City"): v for k, v in ROWS[0].items()}, ValueError, "'City' meant"),
        ([ROWS[0], {"size": 1}], ValueError, "Row 1 lacks 6"),
        ([ROWS[0], [1, 2]], TypeError, "Row 1 is a list"),
        (ROWS[0] | {"size": "big"}, ValueError, "'size': numbers are needed, but it holds 'big'"),
        (ROWS[0] | {"day": "31/12/2024"}, ValueError, "'day': .* holds '31/12/2024'"),
        (ROWS[0] | {"day": "2023-02-29"}, ValueError, "'day': .* holds '2023-02-29'"),
        (ROWS[0] | {"day": 1.7e12}, ValueError, "'day': it held datetimes"),
        (ROWS[0] | {"wait": "P1Y"}, ValueError, "'wait': .* holds 'P1Y'"),
        (ROWS[0] | {"city": {"name": "Lyon"}}, TypeError, "'city'"),
        (FRAME.to_dict("list"), TypeError, "A dict is one row.* data frame"),
    ],
)
def test_a_bad_row_is_refused_by_name(X, error, message):
    with pytest.raises(error, match=message):
        columns(X)


@pytest.mark.parametrize("keys", [("x0", "x1"), (0, 1), ("0", "1")])
def test_columns_with_no_names_go_by_their_numbers(keys):
    X = np.random.default_rng(0).normal(size=(50, 2))
    model = covey.DecisionTreeRegressor().fit(X, X[:, 1])
    assert model.predict(dict(zip(keys, X[7], strict=True))) == model.predict(X)[7]


def test_members_that_were_fitted_on_dicts_get_them_as_they_are():
    rows = [{"a": 1.0}, {"b": 2.0}, {"a": 3.0, "c": "x"}]
    vote = covey.VotingRegressor([("ridge", make_pipeline(DictVectorizer(), Ridge()))])
    vote.fit(rows, [1.0, 2.0, 3.0])
    assert_array_equal(vote.predict(rows), vote.estimators_[0].predict(rows))
    assert vote.predict(rows[1]) == vote.predict(rows)[1]
