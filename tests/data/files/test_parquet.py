import contextlib
import io
import os
import random
from datetime import UTC
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

from covey.data.files import parquet as parquet_module
from tests.data.files.forms import parquet, read


def from_pandas(values):
    file = io.BytesIO()
    pd.DataFrame({"x": values}).to_parquet(file)
    return read(file.getvalue())["x"]


@pytest.mark.parametrize("zone", ["+05:30", "-03:30", "-03:00", "+14:00", "Asia/Kolkata"])
def test_any_zone_keeps_its_instants(zone):
    instants = pd.date_range("2024-01-01", periods=3, tz=zone)
    assert [one.astimezone(UTC) for one in from_pandas(instants)] == list(instants)


@pytest.mark.parametrize("zone", ["+05:30", "+09:30", "-03:00", "+10:00", "-11:00", "+14:00"])
def test_an_offset_keeps_its_clock(zone):
    instants = pd.date_range("2024-01-01", periods=3, freq="100D", tz=zone)
    assert from_pandas(instants).dt.hour().to_list() == [0, 0, 0]


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "frequency",
    ["Y", "Y-JUN", "Q", "Q-FEB", "M", "2M", "W", "W-WED", "W-SAT", "B", "D", "h", "min", "s", "ms"],
)
def test_a_period_is_its_start(frequency):
    periods = pd.PeriodIndex(["1949-03-08 10:20:30", None, "2024-12-31"], freq=frequency)
    found = pd.DatetimeIndex(from_pandas(periods).to_list())
    assert found.as_unit("us").equals(periods.start_time.as_unit("us"))


def test_periods_are_known_without_pandas():
    note = {"ARROW:extension:name": "pandas.period", "ARROW:extension:metadata": '{"freq": "M"}'}
    table = pa.table([[648]], schema=pa.schema([pa.field("x", pa.int64(), metadata=note)]))
    assert str(parquet_module.plain_types(table)["x"][0]) == "2024-01-01"


def test_intervals_are_text():
    assert from_pandas(pd.interval_range(0, 1)).to_list() == ['{"left": 0, "right": 1}']


@pytest.mark.parametrize("n_rows", [0, 3])
def test_batches_keep_the_types_of_polars(n_rows, monkeypatch):
    monkeypatch.setattr(parquet_module, "BATCH_CELLS", 4)
    table = pl.DataFrame(
        [
            pl.Series("kind", ["b", "a", None], pl.Categorical),
            pl.Series("size", ["S", "L", "S"], pl.Enum(["S", "M", "L"])),
            pl.Series("price", [Decimal("1.10")] * 3),
            pl.Series("small", [1, 2, None], pl.UInt8),
        ]
    ).head(n_rows)
    assert_frame_equal(read(parquet(table)), table)


def test_a_wrong_count_is_an_error_and_no_more(capfd):
    before, _, after = parquet(pl.DataFrame({"x": [1, 2, None] * 19})).rpartition(b"\x15\x72")
    with pytest.raises(ValueError, match="damaged"):
        read(before + b"\x15\x73" + after)  # a page of -58 values
    assert not capfd.readouterr().err


def test_a_damaged_file_is_refused_or_has_all_its_rows():
    data = parquet(pl.DataFrame({"x": [1.5, None, 2] * 20, "name": ["José", "a", None] * 20}))
    rng = random.Random(0)
    for _ in range(20 * int(os.environ.get("COVEY_FUZZ_ROUNDS", 10))):
        damaged = bytearray(data)
        at = rng.randrange(4, len(data) - 12)
        damaged[at : at + 2] = rng.randbytes(2)
        with contextlib.suppress(ValueError):
            assert read(bytes(damaged)).height == 60
