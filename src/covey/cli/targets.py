"""The target column of a file."""

import polars as pl

from covey.data.files.names import quote
from covey.data.files.reader import TableFile
from covey.data.files.words import usual_spellings
from covey.data.warnings import warn


def rows_with_values(values: pl.DataFrame, table: TableFile) -> pl.Series:
    """Return a mask of the rows with nothing missing, and report the others."""
    if values.is_empty():
        raise ValueError(f"{table.name} has a header and no rows. Export the table again.")
    columns = [c.fill_nan(None) if c.dtype.is_float() else c for c in values]
    present = pl.select(pl.all_horizontal(c.is_not_null() for c in columns)).to_series()
    lacking = " or ".join(quote(c.name) for c in columns if c.has_nulls())
    if not present.any():
        raise ValueError(f"Every row of {table.name} lacks {lacking}. Choose another column.")
    if n_absent := (~present).sum():
        warn(f"Left out {n_absent:,} of {len(present):,} rows, which have no value for {lacking}.")
    return present


def as_labels(values: pl.Series, cells: pl.Series) -> pl.Series:
    """Return a target as class labels that will be written as the file spelt them."""
    if values.dtype == pl.String:
        return values
    if cells.dtype != pl.String:
        is_plain = values.dtype == pl.Boolean or values.dtype.is_integer()
        return values if is_plain else values.cast(pl.String)
    spellings = usual_spellings(cells.str.strip_chars(), values)
    if values.dtype.is_integer() and all(str(value) == text for value, text in spellings.items()):
        return values
    return values.replace_strict(spellings, return_dtype=pl.String)
