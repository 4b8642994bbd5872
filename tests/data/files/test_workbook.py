import io
import zipfile
from datetime import datetime, timedelta

import pytest
import xlsxwriter

import covey
from tests.data.files.forms import read


@pytest.fixture
def book():
    return xlsxwriter.Workbook(io.BytesIO())


def saved(book):
    book.close()
    return book.filename.getvalue()


def edited(data, old, new):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(file, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


@pytest.mark.parametrize(("top", "left"), [(0, 0), (3, 2)])
def test_a_merged_cell_gives_its_value_to_all_that_it_covers(book, top, left):
    sheet = book.add_worksheet()
    sheet.merge_range(top, left, top, left + 2, "Sales by region")
    sheet.write_row(top + 1, left, ["region", "a", "b"])
    sheet.merge_range(top + 2, left, top + 4, left, "North")
    sheet.merge_range(top + 5, left, top + 6, left, "South")
    sheet.write_column(top + 2, left + 1, [1, 2, 3, 4])
    sheet.write_column(top + 2, left + 2, [5, 6, 7, 8])
    sheet.merge_range(top + 6, left + 1, top + 6, left + 2, 9)
    sheet.merge_range(top + 20, left + 10, top + 21, left + 11, None)
    assert read(saved(book)).to_dict(as_series=False) == {
        "region": ["North"] * 3 + ["South"] * 2,
        "a": [1, 2, 3, 4, 9],
        "b": [5, 6, 7, 8, 9],
    }


def test_a_header_of_merged_cells(book):
    sheet = book.add_worksheet()
    sheet.merge_range("A1:A2", "id")
    sheet.merge_range("B1:C1", "before")
    sheet.merge_range("D1:E1", "after")
    sheet.write_row("B2", ["min", "max"] * 2)
    for line in (2, 3, 4):
        sheet.write_row(line, 0, range(line, line + 5))
    with pytest.warns(covey.DataWarning, match="part of the header"):
        table = read(saved(book))
    assert table.columns == ["id", "before min", "before max", "after min", "after max"]


@pytest.mark.parametrize(("top", "left"), [(0, 0), (0, 1), (4, 3)])
def test_the_position_of_a_table_does_not_matter(book, top, left):
    sheet = book.add_worksheet()
    sheet.write_row(top, left, ["took", "empty", "n"])
    sheet.write_column(top + 1, left, [1.25, 1.5], book.add_format({"num_format": "[h]:mm"}))
    sheet.write_column(top + 1, left + 2, [7, 8])
    assert read(saved(book)).rows() == [(timedelta(1.25), None, 7), (timedelta(1.5), None, 8)]


@pytest.mark.parametrize("error", [b"#NAME?", b"#REF!", b"#SPILL!"])
def test_an_error_is_a_missing_value(book, error):
    sheet = book.add_worksheet()
    sheet.write_column("A1", ["id", 1, 2, 3])
    sheet.write_column("B1", ["x", 0.5, None, 1.5])
    sheet.write_formula("B3", "=nothing()", None, "#NAME?")
    assert read(edited(saved(book), b"#NAME?", error))["x"].to_list() == [0.5, None, 1.5]
    assert read(b"x\n0.5\n%s\n1.5\n" % error)["x"].to_list() == [0.5, None, 1.5]


@pytest.mark.parametrize("style", ["[h]:mm", "h:mm", "yyyy-mm-dd", "yyyy-mm-dd h:mm", "0.00"])
def test_one_word_among_values_is_named(book, style):
    sheet = book.add_worksheet()
    values = [n / 32 + 45000 * style.startswith("y") for n in range(20)]
    sheet.write_column("A1", ["x", *values, "pending"], book.add_format({"num_format": style}))
    data = saved(book)
    with pytest.raises(ValueError, match="'x', row 22: 'pending'"):
        read(data)
    found = read(data, missing="pending")["x"]
    assert found.dtype.is_temporal() or found.drop_nulls().to_list() == values
    assert found.drop_nulls().n_unique() == 20


def test_a_midnight_takes_no_time_from_the_other_cells(book):
    instants = [datetime(2024, 1, 1), datetime(2024, 1, 2, 6, 30)]
    style = book.add_format({"num_format": "yyyy-mm-dd h:mm"})
    book.add_worksheet().write_column("A1", ["x", *instants], style)
    assert read(saved(book))["x"].to_list() == instants


def test_formulas_with_no_result_are_reported(book):
    sheet = book.add_worksheet()
    sheet.write_column("A1", ["x", 1, 2])
    sheet.write_column("B1", ["y", "=A2*2", "=A3*2"])
    with pytest.warns(covey.DataWarning, match="B2 were saved with no result"):
        read(edited(saved(book), b"<v>0</v></c></row>", b"<v /></c></row>"))


def test_an_opendocument_sheet_is_read():
    def row(cell):
        return f"<table:table-row>{cell}</table:table-row>"

    name = '<table:table-cell office:value-type="string"><text:p>x</text:p></table:table-cell>'
    value = '<table:table-cell office:value-type="float" office:value="1.5"/>'
    sheet = f'<table:table table:name="One">{row(name)}{row(value)}</table:table>'
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f"<office:spreadsheet>{sheet}</office:spreadsheet>")
    assert read(file.getvalue()).to_dicts() == [{"x": 1.5}]
