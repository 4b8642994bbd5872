"""Read a table from any supported file, whole or in batches."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from covey.data.files.conversion import ColumnType, Converter
from covey.data.files.delimited import DelimitedFile
from covey.data.files.layout import Rows
from covey.data.files.names import match_names
from covey.data.files.options import ReadOptions
from covey.data.files.source import Source, file_format, plain_file, scratch_folder, source_name
from covey.data.files.typed_formats import JsonFile, ParquetFile
from covey.data.files.workbook import WorkbookFile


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


def stored_types(model: Any) -> dict[str, ColumnType]:
    """Return the columns that a fitted model needs, with their types as far as it knows them."""
    if not hasattr(model, "feature_names_in_"):
        raise ValueError(
            "The model has no column names to look for in a file. Fit it on a data frame."
        )
    types: dict[str, ColumnType] = dict.fromkeys(map(str, model.feature_names_in_))
    if (schema := getattr(model, "schema_", None)) is None:
        for member in getattr(model, "estimators_", ()):
            if hasattr(member, "feature_names_in_"):
                types.update((name, c) for name, c in stored_types(member).items() if c is not None)
        return types
    for index, column in enumerate(schema.columns):
        types[column.name] = "text" if index in schema.empty else column
    return types


class _Format(Protocol):
    names: list[str]

    @property
    def separator(self) -> str | None: ...

    def batches(self) -> Iterator[Rows]: ...


class TableFile:
    """An open file: its rows as they were written, and their values."""

    def __init__(self, name: str, file: _Format, options: ReadOptions) -> None:
        self.name, self.names, self._file = name, file.names, file
        self.is_all_text = isinstance(file, DelimitedFile)
        self._is_whole = False
        is_typed = isinstance(file, ParquetFile)
        self._converter = Converter(options, file.separator, is_typed, self._reread)
        self._text = set(self.find(options.text))

    def find(self, wanted: Sequence[str]) -> list[str]:
        """Return the file's own spelling of each name."""
        with naming(self.name):
            return match_names(wanted, self.names)

    def batches(self) -> Iterator[Rows]:
        """Yield the rows in batches of bounded size; at least one, which may be empty."""
        with naming(self.name):
            yield from self._file.batches()

    def all_rows(self) -> Rows:
        """Return the rows as one batch."""
        batches = list(self.batches())
        self._is_whole = True
        return Rows(pl.concat(b.cells for b in batches), pl.concat(b.lines for b in batches))

    def convert(self, rows: Rows, types: Mapping[str, ColumnType]) -> pl.DataFrame:
        """Return the values of some columns, under the names by which they were asked for."""
        wanted = {
            name: column or ("text" if name in self._text else None)
            for name, column in zip(self.find(list(types)), types.values(), strict=True)
        }
        with naming(self.name):
            values = self._converter.convert(rows, wanted)
        return values.rename(dict(zip(wanted, types, strict=True)))

    def _reread(self, name: str) -> Iterator[pl.Series]:
        if self._is_whole:
            return
        batches = self._file.batches()
        while True:
            with warnings.catch_warnings(action="ignore"):
                rows = next(batches, None)
            if rows is None:
                return
            yield rows.cells[name].cast(pl.String)


@contextmanager
def open_table(source: Source, options: ReadOptions) -> Iterator[TableFile]:
    """Open a file, and find its header."""
    name = source_name(source)
    with scratch_folder() as scratch:
        with naming(name):
            file = _open_format(source, options, scratch)
        yield TableFile(name, file, options)


def _open_format(source: Source, options: ReadOptions, scratch: Path) -> _Format:
    file = plain_file(source, scratch)
    match file_format(file):
        case "parquet":
            return ParquetFile(file, options)
        case "workbook":
            return WorkbookFile(file, options)
        case "json":
            return JsonFile(file, options, scratch)
    return DelimitedFile(file, options)


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the file's name before an error's message."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error.__cause__
