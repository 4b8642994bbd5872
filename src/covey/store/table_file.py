"""`read_table`: a table from a file, with its columns as a model stored them if one is given."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from covey.data.files.options import ReadOptions
from covey.data.files.reader import open_table
from covey.data.files.source import Source
from covey.model.stored_types import stored_types


def read_table(
    source: Source,
    *,
    model: Any = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header_line: int | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    missing: str | float | Sequence[str | float] = (),
    text: str | Sequence[str] = (),
    ragged: str | None = None,
    rename_duplicates: bool = False,
) -> pl.DataFrame:
    """Read a CSV, TSV, xlsx, Parquet or JSON Lines file, gzipped or not.

    The format, encoding, separator, header and the styles of numbers and dates are found from the
    content. Where the content allows two readings, the error names the option that settles it.

    Parameters
    ----------
    source : path or binary file
        The file; ``"-"`` is standard input.
    model : fitted estimator, optional
        Read this model's columns with the names, types and categories that it was trained on.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1. The default is the first with a table.
    encoding : str, optional
        A text file's encoding, such as ``"cp1251"``.
    separator : str, optional
        The character between cells. Commas, semicolons, tabs and bars are found without it.
    header_line : int, optional
        The line of the column names, counted from 1; 0 if there is none.
    decimal : {".", ","}, optional
        The decimal mark.
    date_order : {"dmy", "mdy", "ymd"}, optional
        Whether 03/04/25 has its day, its month or its year first.
    missing : str, number or list of them, optional
        Further spellings of a missing value.
    text : str or list of str, optional
        Columns to read as text, whatever they look like.
    ragged : {"fill", "skip"}, optional
        What to do with a row that has too few or too many cells: pad or cut it, or leave it out.
    rename_duplicates : bool, default False
        Call the second column of a name ``name_2``, and so on.

    Returns
    -------
    polars.DataFrame

    Raises
    ------
    ValueError
        If the file is damaged, ambiguous, or beyond a limit.
    """
    marks = missing if isinstance(missing, Iterable) and not isinstance(missing, str) else [missing]
    options = ReadOptions(
        sheet=sheet,
        encoding=encoding,
        separator=separator,
        header_line=header_line,
        decimal=decimal,
        date_order=date_order,
        missing=list(map(str, marks)),
        text=[text] if isinstance(text, str) else text,
        ragged=ragged,
        rename_duplicates=rename_duplicates,
    )
    stored = {} if model is None else stored_types(model)
    with open_table(source, options) as table:
        renamed = dict(zip(table.find(list(stored)), stored, strict=True))
        names = [renamed.get(name, name) for name in table.names]
        return table.convert(table.all_rows(), {name: stored.get(name) for name in names})
