import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from covey.data.containers import take_columns, take_rows
from covey.data.encode import infer_features

ARRAY = np.arange(12.0).reshape(4, 3)
FRAME = pd.DataFrame(ARRAY, columns=list("abc"), index=[9, 2, 0, 1])
TABLES = [ARRAY, sparse.csr_array(ARRAY), FRAME, pl.from_pandas(FRAME), pa.table(dict(FRAME))]


@pytest.mark.parametrize("table", TABLES + [infer_features(table) for table in TABLES])
def test_rows_and_columns_are_taken_by_position_in_the_same_container(table):
    rows, columns = np.array([2, 0, 2]), np.array([2, 1, 2])
    part = take_columns(take_rows(table, rows), columns)
    assert type(part) is type(table)
    for position, column in enumerate(columns):
        taken = infer_features(take_columns(part, [position])).column(0)
        assert_array_equal(taken, ARRAY[rows, column])


def test_taken_features_keep_their_types():
    part = infer_features([[1, "u", None], [2, "v", 3]]).take_columns([2, 1])
    assert part.schema == infer_features([[None, "u"], [3, "v"]]).schema
