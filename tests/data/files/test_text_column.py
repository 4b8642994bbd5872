from unittest import mock

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from covey.data.files import text_column
from tests import sweeps
from tests.data.files.forms import read

KINDS = [
    ["1", "22", "NA"],
    ["1,5", "2,25", ""],
    ["5 €", "6 €"],
    ["5%", "0"],
    ["2024-01-15", "2024-02"],
    ["2024-01-15 10:00", "?"],
    ["007", "8"],
    ["Yes", "yes", "no"],
    ["true", "FALSE"],
]
CELLS = st.sampled_from(KINDS).flatmap(
    lambda k: st.lists(st.sampled_from(k), min_size=3, max_size=3)
)


@sweeps.examples(100)
@given(st.lists(CELLS, min_size=2, max_size=5))
def test_a_column_is_read_as_it_would_be_alone(columns):
    together = read(pl.DataFrame(columns).with_row_index().write_csv(separator=";"))
    for at, cells in enumerate(columns):
        alone = read(pl.DataFrame([cells]).with_row_index().write_csv(separator=";"))
        assert together[:, at + 1].equals(alone[:, 1], check_dtypes=True)


@pytest.mark.parametrize("cell", ["12.5", "12,5", "2024-01-15", "13/01/2024", "$5M", "red"])
def test_more_columns_take_no_more_searches(cell):
    def n_searches(width):
        table = pl.DataFrame({f"c{at}": [cell] * 20 for at in range(width)})
        names = type(table[:, 0].str)
        with mock.patch.object(names, "contains", autospec=True, side_effect=names.contains) as spy:
            read(table.write_csv(separator=";"))
        return spy.call_count

    assert n_searches(100) == n_searches(10)


def test_a_long_column_is_judged_by_all_its_cells(monkeypatch):
    monkeypatch.setattr(text_column, "_CELLS_AT_ONCE", 100)
    with pytest.raises(ValueError, match="line 1003: 'ask'"):
        read("\n".join(["x", *map(str, range(1001)), "ask", "5"]))
