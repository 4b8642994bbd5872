"""Small files, made in memory."""

import io
from types import SimpleNamespace

import xlsxwriter

import covey
from covey.data.encode import infer_features


def read(content, **options):
    data = content.encode() if isinstance(content, str) else content
    return covey.read_table(io.BytesIO(data), **options)


def column(*cells, separator=",", **options):
    lines = [f'{row}{separator}"{cell}"' for row, cell in enumerate(cells)]
    return read("\n".join([f"id{separator}x", *lines]), **options)["x"].to_list()


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for line, row in enumerate(rows):
                sheet.write_row(line, 0, row)
    return file.getvalue()


def parquet(table):
    file = io.BytesIO()
    table.write_parquet(file)
    return file.getvalue()


def model_of(table):
    return SimpleNamespace(feature_names_in_=table.columns, schema_=infer_features(table).schema)
