"""The target column of a file."""

import functools
import operator

import polars as pl

from covey.data.files.names import quote
from covey.data.files.reader import TableFile
from covey.data.files.words import flattened, usual_spellings
from covey.data.warnings import warn


def rows_with_values(values: pl.DataFrame, table: TableFile) -> pl.Series:
    """Return a mask of the rows with nothing missing, and report the others."""
    if values.is_empty():
        raise ValueError(f"{table.name} has a header and no rows. Export the table again.")
    masks = {column.name: has_value(column) for column in values}
    present = functools.reduce(operator.and_, masks.values())
    lacking = " or ".join(quote(name) for name, mask in masks.items() if not mask.all())
    report_absent(int((~present).sum()), len(present), lacking, table.name)
    return present


def has_value(column: pl.Series) -> pl.Series:
    """Return a mask of the cells that are neither null nor NaN."""
    cells = column.alias("")  # polars would take a name such as ^price$ for a pattern.
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).is_not_null()


def report_absent(n_absent: int, n_rows: int, lacking: str, source: str) -> None:
    """Say how many rows are left out for lack of a value, or raise if that is all of them."""
    if n_absent == n_rows:
        raise ValueError(f"Every row of {source} lacks {lacking}. Choose another column.")
    if n_absent:
        warn(f"Left out {n_absent:,} of {n_rows:,} rows, which have no value for {lacking}.")


def as_labels(values: pl.Series, cells: pl.Series) -> pl.Series:
    """Return a target as class labels that will be written as the file spelt them."""
    if values.dtype == pl.String:
        return values
    if cells.dtype != pl.String:
        is_plain = values.dtype == pl.Boolean or values.dtype.is_integer()
        return values if is_plain else flattened(values).cast(pl.String).alias(values.name)
    spellings = usual_spellings(cells.alias("").str.strip_chars(), values)
    if values.dtype.is_integer() and all(str(value) == text for value, text in spellings.items()):
        return values
    return values.alias("").replace_strict(spellings, return_dtype=pl.String).alias(values.name)
