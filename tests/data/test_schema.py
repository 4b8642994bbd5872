import datetime as dt
import json
import tracemalloc
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from covey import DataWarning
from covey.data.cells import MISSING
from covey.data.encode import encode_features, infer_features
from covey.data.schema import Schema

pytestmark = pytest.mark.filterwarnings("error")

NAN, BIG = np.nan, 2**53 + 1
WHOLE = [3, None, -1]
FRACTIONS = [0.5, None, 0.1]
TRUTHS = [True, None, False]
TEXTS = ["b", None, "c", "a", "c"]
IDS = [BIG, None, BIG + 1]
DAYS = [dt.date(1969, 12, 31), None, dt.date(2024, 2, 29)]
INSTANTS = [day and dt.datetime.combine(day, dt.time()) for day in DAYS]
ZONED = pd.Series(INSTANTS).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
SPANS = [dt.timedelta(seconds=1.5), None, dt.timedelta(days=-1)]


def everywhere(values):
    return [
        np.array(values, object),
        pd.Series(values, dtype=object),
        pl.Series(values),
        pa.chunked_array([pa.array(values)[:1], pa.array(values)[1:]]),
        pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    ]


def masked(values, filler):
    filled = [filler if value is None else value for value in values]
    return np.ma.array(filled, mask=[value is None for value in values])


CASES = [
    (
        "number",
        [3, NAN, -1],
        [
            *everywhere(WHOLE),
            masked(WHOLE, 7),
            np.array([3, NAN, -1], ">f8"),
            np.array([3, NAN, -1], np.float16),
            np.array([3, pd.NA, -1], object),
            pd.Series(WHOLE, dtype="Int8"),
            pd.Series([3, NAN, -1], dtype="Sparse[float]"),
            pl.Series(WHOLE, dtype=pl.Int128),
            pl.Series([3, NAN, -1], dtype=pl.Float32),
        ],
    ),
    (
        "number",
        [0.5, NAN, 0.1],
        [
            *everywhere(FRACTIONS),
            *everywhere([Decimal("0.5"), None, Decimal("0.1")]),
            masked(FRACTIONS, 7.0),
            pd.Series(FRACTIONS, dtype="Float64"),
        ],
    ),
    ("number", [NAN] * 2, [*everywhere([None] * 2), pl.Series([None] * 2, dtype=pl.String)]),
    ("number", [np.inf, -np.inf], everywhere([np.inf, -np.inf])),
    (
        "boolean",
        [1, NAN, 0],
        [*everywhere(TRUTHS), masked(TRUTHS, True), pd.Series(TRUTHS, dtype="boolean")],
    ),
    (
        "integer",
        [BIG, MISSING, BIG + 1],
        [*everywhere(IDS), masked(IDS, 0), pd.Series(IDS, dtype="UInt64")],
    ),
    (
        "category",
        [2, MISSING, 0, 1, 0],
        [
            *everywhere(TEXTS),
            masked(TEXTS, "z"),
            np.array(TEXTS, np.dtypes.StringDType(na_object=None)),
            pd.Series(TEXTS),
            pd.Series(TEXTS, dtype="string[python]"),
            pd.Series(pd.Categorical(TEXTS, categories=list("zcba"))),
            pl.Series(TEXTS, dtype=pl.Categorical),
            pl.Series(TEXTS, dtype=pl.Enum(list("bzac"))),
            pa.array(TEXTS).dictionary_encode(),
            pa.array(TEXTS, pa.string_view()),
        ],
    ),
    (
        "datetime",
        [-86_400 * 10**6, MISSING, 1_709_164_800 * 10**6],
        [
            *everywhere(DAYS),
            *everywhere(INSTANTS),
            *(np.array(DAYS, "M8[D]").astype(f"M8[{unit}]") for unit in ("D", "s", "ms", "ns")),
            ZONED,
            ZONED.astype(object),
            pl.from_pandas(ZONED),
            pa.array(ZONED),
            pd.Series(INSTANTS).dt.to_period("D"),
        ],
    ),
    (
        "duration",
        [1.5, NAN, -86_400],
        [
            *everywhere(SPANS),
            pd.Series(SPANS),
            np.array(SPANS, "m8[ms]"),
            np.array(SPANS, "m8[ns]"),
        ],
    ),
    ("duration", [3660, NAN], everywhere([dt.time(1, 1), None])),
]


def table_of(column):
    if isinstance(column, np.ndarray):
        return column[:, None]
    return column.to_frame("x0") if hasattr(column, "to_frame") else pa.table({"x0": column})


@pytest.mark.parametrize(
    ("kind", "expected", "first", "column"),
    [(kind, expected, held[0], column) for kind, expected, held in CASES for column in held],
)
def test_equal_values_give_equal_features_in_every_container(kind, expected, first, column):
    reference = infer_features(table_of(first)).schema
    features = infer_features(table_of(column))
    assert replace(features.schema.column(0), zone=None) == reference.column(0)
    assert features.schema.column(0).kind == kind
    assert_array_equal(features.column(0), expected)
    assert_array_equal(encode_features(reference, table_of(column)).column(0), expected)
    assert Schema.from_dict(json.loads(json.dumps(features.schema.to_dict()))) == features.schema


def test_a_list_of_rows_keeps_each_cells_type():
    features = infer_features([[1.5, "a", BIG], [None, "b", 1]])
    assert [column.kind for column in features.schema.columns] == ["number", "category", "integer"]
    assert infer_features([[0.5, BIG]]).column(1).tolist() == [BIG]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "hold", [np.asarray, np.asfortranarray, pd.DataFrame, pl.DataFrame, sparse.csr_array]
)
def test_floats_are_never_copied(dtype, hold):
    array = np.random.default_rng(0).normal(size=(40_000, 25)).astype(dtype)
    array[5, 5] = NAN
    table = hold(array)
    infer_features(table)
    tracemalloc.start()
    features = encode_features(infer_features(table).schema, table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < array.nbytes / 3
    assert features.column(3).dtype == dtype
    assert features.schema.incomplete == {5}


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("dtype", [float, int, bool])
def test_sparse_input_stays_sparse(layout, dtype):
    array = np.array([[0, 2, 0], [1, 0, 0]], dtype)
    matrix = sparse.coo_matrix(array).asformat(layout)
    for features in (infer_features(matrix), encode_features(infer_features(array).schema, matrix)):
        assert features.values.format == "csr"
        assert_array_equal(features.values.toarray(), array)
    assert_array_equal(encode_features(infer_features(matrix).schema, array).values, array)


@pytest.mark.parametrize(("largest", "dtype"), [(2**22, np.float32), (2**24 + 1, np.float64)])
def test_integers_take_the_narrowest_exact_floats(largest, dtype):
    values = infer_features(np.array([[0], [largest]])).values
    assert (values.dtype, values[1].tolist()) == (dtype, [largest])


def test_duplicate_sparse_entries_are_summed_in_a_copy():
    matrix = sparse.csr_array(([1.0, 2, 4], [2, 0, 2], [0, 3]), shape=(1, 3))
    values = infer_features(matrix).values
    assert (values.indices.tolist(), values.data.tolist()) == ([0, 2], [2, 5])
    assert matrix.indices.tolist() == [2, 0, 2]


def test_a_sparse_index_out_of_range_is_refused():
    with pytest.raises(ValueError, match="must be < 3"):
        infer_features(sparse.csr_array(([1.0], [7], [0, 1]), shape=(1, 3)))


def test_sparse_input_cannot_hold_categories():
    with pytest.raises(ValueError, match="only numbers"):
        infer_features(sparse.eye(2), [0])
    with pytest.raises(ValueError, match="only numbers"):
        encode_features(infer_features(np.eye(2), [0]).schema, sparse.eye(2))


def test_instants_are_neither_merged_nor_wrapped_around():
    close = np.array([[1_700_000_000 * 10**9], [1_700_000_000 * 10**9 + 1]], "M8[ns]")
    far = np.array([["0001-01-01"], ["9999-12-31"]], "M8[D]")
    assert np.diff(infer_features(close).column(0)) == 1
    assert np.diff(infer_features(far).column(0)) == 3_652_058 * 86_400 * 10**6
    assert encode_features(infer_features(close).schema, far).column(0).tolist() == [
        MISSING + 1,
        2**63 - 1,
    ]
    with pytest.raises(ValueError, match="290,000 years"):
        infer_features(np.array([[10**15]], "M8[s]"))


FRAME = pd.DataFrame({"w [kg]": [1.0, 2, 3], "x<3": ["u", "v", "v"], "$a$": [7, 7, 9]})


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.from_pandas, pa.table])
def test_columns_are_matched_by_name(hold):
    features = infer_features(FRAME)
    other = hold(FRAME.assign(id=[[1], [2], [3]]).iloc[:, ::-1])
    assert_array_equal(encode_features(features.schema, other).values, features.values)
    with pytest.raises(ValueError, match=r"lacks 1 .* 'w \[kg\]'; is 'W \[kg\]' meant"):
        encode_features(features.schema, hold(FRAME.rename(columns={"w [kg]": "W [kg]"})))


def test_numbered_columns_are_matched_too_and_arrays_by_position():
    numbered = pd.DataFrame([[1.0, 2.0]])
    assert_array_equal(
        encode_features(infer_features(numbered).schema, numbered[[1, 0]]).values, [[1], [2]]
    )
    features = infer_features(FRAME)
    for unnamed in (FRAME.to_numpy(), pd.DataFrame(FRAME.to_numpy()), FRAME.to_numpy().tolist()):
        assert_array_equal(encode_features(features.schema, unnamed).values, features.values)


def test_new_values_are_missing_and_counted():
    new = FRAME.assign(**{"x<3": ["new", "v", "new"], "$a$": [None, 1, 2]})
    with pytest.warns(DataWarning) as caught:
        features = encode_features(infer_features(FRAME).schema, new)
    assert [str(w.message).split(": ")[1] for w in caught] == ["2 in 'x<3'.", "1 in '$a$'."]
    assert {w.filename for w in caught} == {__file__}
    assert features.column(1).tolist() == [MISSING, 0, MISSING]
    assert encode_features(features.schema, features) is features


@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [1, 100_000])
def test_only_newly_missing_numbers_are_counted(hold, n_rows):
    schema = infer_features(np.array([[NAN, 1, 1], [1, 1, 1]])).schema
    encode_features(schema, hold(np.tile([NAN, np.inf, -1e300], (n_rows, 1))))
    with pytest.warns(DataWarning, match=f"training: {n_rows:,} in 'x2'.$"):
        encode_features(schema, hold(np.tile([NAN, 1, NAN], (n_rows, 1))))


def test_one_new_row_is_read_with_the_stored_types():
    schema = infer_features(
        pl.DataFrame({"text": ["a", None], "day": DAYS[:2], "no": [None] * 2})
    ).schema
    row = encode_features(schema, pd.DataFrame({"text": [NAN], "day": [NAN], "no": ["word"]}))
    assert_array_equal(np.ravel(row.values), [MISSING, MISSING, NAN])
    row = encode_features(schema, [["a", "1970-01-02", 1]])
    assert row.column(1).tolist() == [86_400 * 10**6]


def test_integers_and_floats_stand_in_for_each_other():
    assert encode_features(infer_features([[BIG]]).schema, [[-1.5], [np.inf]]).column(
        0
    ).tolist() == [-2, 2**63 - 1024]
    assert encode_features(infer_features([[0.5]]).schema, [[2**60]]).column(0).tolist() == [
        2.0**60
    ]
    assert encode_features(infer_features([[1], [2], [2]], [0]).schema, [[1.0], [2.0]]).column(
        0
    ).tolist() == [1, 0]


@pytest.mark.parametrize("choice", [["$a$"], [2], [False, False, True], np.array([2])])
def test_categorical_features_adds_to_the_text_columns(choice):
    columns = infer_features(FRAME, choice).schema.columns
    assert [column.categories for column in columns] == [(), ("v", "u"), (7, 9)]


@pytest.mark.parametrize("hold", [pd.DataFrame, pa.table])
def test_declared_categories_of_numbers_count_only_from_dtype(hold):
    frame = hold(pd.DataFrame({"a": pd.Categorical([5, 3, 5])}))
    assert infer_features(frame).schema.column(0).categories == (5, 3)
    assert infer_features(frame, None).column(0).tolist() == [5, 3, 5]


@pytest.mark.parametrize("choice", ["auto", ["b"], [3], [-1], [True], [0.5], 1])
def test_bad_categorical_features_are_refused(choice):
    with pytest.raises(ValueError, match="categorical_features must be"):
        infer_features(FRAME, choice)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (FRAME.assign(**{"$a$": "many"}), r"column '\$a\$': numbers are needed.*'many'"),
        (FRAME.assign(**{"$a$": DAYS}), "held numbers in training, and now holds datetimes"),
        (FRAME.assign(**{"x<3": [[1], [2], [3]]}), "column 'x<3': each argument must be"),
        (FRAME.iloc[:, [0, 1, 2, 2]], r"Several columns are named '\$a\$'"),
        (np.ones((1, 2)), "X has 2 features, but the model is expecting 3"),
        ([[1, 2, 3], [1]], "rows of equal length"),
        (pl.from_pandas(FRAME).lazy(), "collect"),
        ("file.csv", "not str"),
        (infer_features(np.eye(3)), "encoded for other columns"),
    ],
)
def test_unusable_tables_are_explained(table, message):
    with pytest.raises((TypeError, ValueError), match=message):
        encode_features(infer_features(FRAME).schema, table)


@pytest.mark.parametrize(
    "change",
    [
        {"n_columns": 2},
        {"empty": [3]},
        {"typed": [{"index": 0, "kind": "colour", "categories": [], "unit": None}]},
        {"typed": [{"index": 0, "kind": "datetime", "categories": [], "unit": "Y"}]},
        {"typed": [{"index": 0, "kind": "category", "categories": [[1]], "unit": None}]},
    ],
)
def test_a_contradictory_schema_is_refused(change):
    with pytest.raises(ValueError, match="schema"):
        Schema.from_dict(infer_features(FRAME).schema.to_dict() | change)
