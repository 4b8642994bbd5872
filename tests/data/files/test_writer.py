import gzip
import io
import os
import zipfile
from datetime import date, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from python_calamine import load_workbook

import covey
from covey.data.files import sheet_writer
from covey.data.files.atomic import replacing
from covey.data.files.writer import write_csv, write_table

TEXT = pl.DataFrame(
    {
        "postcode": ["01234", "54321"],
        "id": ["9007199254740993", None],
        "land": ["NA", "=1+1"],
        "size": ["1", "2.50"],
    }
)


def csv_of(cells, **options):
    stream = io.BytesIO()
    write_csv([pl.DataFrame({"=x": cells})], stream, "\t", **options)
    return stream.getvalue().decode().splitlines()


def rows_of(path):
    return list(
        map(
            tuple,
            load_workbook(path).get_sheet_by_index(0, load_merged_cells=False).to_python()[1:],
        )
    )


def test_a_sheet_changes_no_digit(tmp_path):
    floats = [12345678901234568.0, 0.1 + 0.2, -1.2345678901234567e-300, 1.7976931348623157e308]
    instants = [datetime(2024, 1, 2, 3, 4, 5, 678901), datetime(1900, 1, 1, 6)] * 2
    write_table([pl.DataFrame({"x": floats, "when": instants})], tmp_path / "a.xlsx")
    assert covey.read_table(tmp_path / "a.xlsx").rows() == list(zip(floats, instants, strict=True))


def test_a_sheet_may_outgrow_the_plain_zip_format(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1000)
    write_table([pl.DataFrame({"x": range(100)})], tmp_path / "a.xlsx")
    assert rows_of(tmp_path / "a.xlsx") == [(x,) for x in range(100)]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx"])
def test_distinct_codes_and_odd_names_are_kept(tmp_path, name):
    table = pl.DataFrame({"^v$": ["1.1", "1.10"], "*": ["a", "b"]})
    write_table([table], tmp_path / name, n_untyped=2)
    found = covey.read_table(tmp_path / name, text="^v$")
    assert found.to_dict(as_series=False) == table.to_dict(as_series=False)


def test_formulas_are_escaped_and_numbers_are_not():
    formulas = ["=1+1", "@SUM(A1)", "+A1", "-2+3", " =1", "-1 cmd"]
    harmless = ["-1", "+1.5", "-1,5", "-1e-3", "-$5", "-5%", "-inf", "-", "a=b"]
    assert csv_of(formulas + harmless) == ["'=x", *("'" + cell for cell in formulas), *harmless]
    assert csv_of(formulas, escape_formulas=False) == ["=x", *formulas]


def test_csv_keeps_every_cell(tmp_path):
    write_table(TEXT.iter_slices(1), tmp_path / "a.csv.gz", escape_formulas=False)
    assert gzip.decompress((tmp_path / "a.csv.gz").read_bytes()) == (
        b"postcode,id,land,size\n01234,9007199254740993,NA,1\n54321,,=1+1,2.50\n"
    )


def test_parquet_has_numbers_where_no_digit_is_lost(tmp_path):
    write_table(TEXT.iter_slices(1), tmp_path / "a.parquet", n_untyped=4)
    assert pl.read_parquet(tmp_path / "a.parquet").rows() == [
        ("01234", 2**53 + 1, "NA", 1.0),
        ("54321", None, "=1+1", 2.5),
    ]


def test_a_sheet_has_no_formula_and_no_rounded_id(tmp_path):
    write_table(TEXT.iter_slices(1), tmp_path / "a.XLSX", n_untyped=4)
    assert rows_of(tmp_path / "a.XLSX") == [
        ("01234", "9007199254740993", "NA", 1.0),
        ("54321", "", "=1+1", 2.5),
    ]
    with zipfile.ZipFile(tmp_path / "a.XLSX") as archive:
        assert b"<f" not in archive.read("xl/worksheets/sheet1.xml")


def test_a_sheet_holds_numbers_beside_words_and_markup_as_text(tmp_path):
    markup = "<r></is><f>1+1</f><is></r>"
    write_table([pl.DataFrame({"x": ["1.5", "NA"], "y": markup})], tmp_path / "a.xlsx", n_untyped=2)
    assert rows_of(tmp_path / "a.xlsx") == [(1.5, markup), ("NA", markup)]
    with zipfile.ZipFile(tmp_path / "a.xlsx") as archive:
        assert b"<v>1.5</v>" in archive.read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx"])
def test_typed_values_come_back(tmp_path, name):
    table = pl.DataFrame(
        {"day": [date(2024, 1, 2), date(1850, 1, 2)], "x": [0.1, float("inf")], "b": [True, None]}
    )
    write_table([table.with_columns(tags=pl.lit(["a"]))], tmp_path / name)
    assert_frame_equal(covey.read_table(tmp_path / name), table.with_columns(tags=pl.lit('["a"]')))


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx"])
def test_a_failure_leaves_the_old_file_whole(tmp_path, name):
    def batches():
        yield TEXT
        raise OSError("No space left on device")

    (tmp_path / name).write_bytes(b"old")
    with pytest.raises(OSError, match="No space"):
        write_table(batches(), tmp_path / name)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_what_cannot_be_written_is_refused(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match=r"End its name with \.csv"):
        write_table([TEXT], tmp_path / "a.xls")
    with pytest.raises(FileNotFoundError, match="no folder"):
        write_table([TEXT], tmp_path / "absent" / "a.csv")
    with pytest.raises(ValueError, match="32,767 characters"):
        write_table([pl.DataFrame({"x": ["a" * 40_000]})], tmp_path / "a.xlsx")
    monkeypatch.setattr(sheet_writer, "SHEET_ROWS", 2)
    with pytest.raises(ValueError, match="A sheet holds"):
        write_table([TEXT], tmp_path / "a.xlsx")


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_replacing_keeps_links_and_permissions(tmp_path):
    (tmp_path / "file").write_bytes(b"old")
    (tmp_path / "file").chmod(0o600)
    (tmp_path / "link").symlink_to("file")
    with replacing(tmp_path / "link") as file:
        file.write(b"new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "file").read_bytes() == b"new"
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o600
