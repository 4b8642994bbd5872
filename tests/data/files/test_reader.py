import codecs
import csv
import gzip
import io
import json
import os
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import covey
from covey.data.encode import infer_features
from covey.data.files import clock, delimited, json_lines, source
from covey.data.files.options import ReadOptions
from covey.data.files.reader import open_table
from tests import sweeps
from tests.data.files.forms import column, model_of, parquet, read, workbook

CLEAN = """\
name,when,amount,count,member
José,2024-01-15,1234.5,12000,yes
"Ann, B",2024-02-20,-7.25,3,no
Zoë,2024-03-25,,45,yes
"""
TABLE = pl.DataFrame(
    {
        "name": ["José", "Ann, B", "Zoë"],
        "when": [date(2024, 1, 15), date(2024, 2, 20), date(2024, 3, 25)],
        "amount": [1234.5, -7.25, None],
        "count": [12000, 3, 45],
        "member": ["yes", "no", "yes"],
    }
)
GERMAN = """\
name;when;amount;count;member
José;15.01.2024;1.234,50 €;12.000;yes
Ann, B;20.02.2024;-7,25 €;3;no
Zoë;25.03.2024;-;45;YES
"""


SAVED_FORMS = {
    "clean": CLEAN,
    "german": GERMAN,
    "tabs": TABLE.write_csv(separator="\t"),
    "bars": TABLE.write_csv(separator="|"),
    "all quoted": TABLE.write_csv(quote_style="always"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": GERMAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r", 2),
    "no final line end": CLEAN.strip(),
    "mark": codecs.BOM_UTF8 + CLEAN.encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": GERMAN.encode("cp1252"),
    "split accents": CLEAN.replace("é", "e\u0301"),
    "title": "Sales, by person\n\n" + CLEAN,
    "padded title": "Sales;;;;\nExported:;2024-04-01;;;\n;;;;\n" + GERMAN,
    "comments": "# source: the till\n" + CLEAN,
    "group names": "Who,,What,,\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "empty rows": CLEAN.replace("yes\n", "yes\n\n  \n,,,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "spaces": GERMAN.replace(";", " ; "),
    "spaces before quotes": TABLE.write_csv(quote_style="always").replace('","', '", "'),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "json lines": TABLE.write_ndjson(),
    "json lines from windows": TABLE.write_ndjson().replace("\n", "\r\n").encode("utf-16"),
    "json lines from python": TABLE.write_ndjson().replace("null", "NaN"),
    "json in a code fence": f"```json\n{TABLE.write_ndjson()}```",
    "json array": TABLE.write_json(),
    "parquet": parquet(TABLE),
    "xlsx": workbook(Data=[TABLE.columns, *TABLE.rows()]),
    "xlsx with a title": workbook(
        Empty=[],
        Data=[[], ["Sales"], [], [None, *TABLE.columns]] + [[None, *r] for r in TABLE.rows()],
    ),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
@pytest.mark.filterwarnings("ignore:The file is not UTF-8")
def test_every_saved_form_gives_the_clean_table(form):
    assert_frame_equal(read(SAVED_FORMS[form]), TABLE)


def test_penguins_agree_with_pandas():
    path = Path(__file__).parents[3] / "examples" / "penguins.csv"
    assert_frame_equal(
        covey.read_table(path), pl.from_pandas(pd.read_csv(path)), check_dtypes=False
    )


@pytest.mark.parametrize("content", [CLEAN.encode(), parquet(TABLE), TABLE.write_ndjson().encode()])
def test_names_of_files_do_not_matter(tmp_path, content):
    path = tmp_path / "données [1]*.DAT"
    path.write_bytes(content)
    assert_frame_equal(covey.read_table(path), TABLE)


def test_codes_and_large_ids_are_kept_exactly():
    table = read("country,postcode,id\nNA,01234,9007199254740993\nDE,54321,\nFR,NA,7\n")
    assert table.rows() == [("NA", "01234", 2**53 + 1), ("DE", "54321", None), ("FR", None, 7)]
    assert column("123456789012345678901", "1") == ["123456789012345678901", "1"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["male", "NA", "female"], ["male", None, "female"]),
        (["M", "NA", "F"], ["M", None, "F"]),
        (["YES", "NA", "NO"], ["YES", None, "NO"]),
        (["EMEA", "NA", "N/A"], ["EMEA", "NA", None]),
        (["None", "Mild", "?"], ["None", "Mild", None]),
        (["+", "-"], ["+", "-"]),
        (["1", "None", "#DIV/0!", "nan", "NULL", " ", "."], [1, *[None] * 6]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["Yes", "Yes", "YES", "no"], ["Yes", "Yes", "Yes", "no"]),
        (["$1,234.50", "($5)", "-$2", "3"], [1234.5, -5, -2, 3]),
        (["12.3%", "-0.7 %", "0"], [0.123, -0.007, 0]),
        (["1\u202f234,5", "2,5"], [1234.5, 2.5]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["−3", "4.5-", "１２", "1e3", "-inf"], [-3, -4.5, 12, 1000, -float("inf")]),
        (["1935-", "1940-"], ["1935-", "1940-"]),
        (["(1)", "(2)"], ["(1)", "(2)"]),
        (["(5%)", "5%"], [-0.05, 0.05]),
        (["13/04/25", "02/05/25"], [date(2025, 4, 13), date(2025, 5, 2)]),
        (["3 kg", "4.5kg"], [3, 4.5]),
        (["1,234", "5,678"], [1234, 5678]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["3A", "4A", "1st"], ["3A", "4A", "1st"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["03/04/2025", "13/04/2025"], [date(2025, 4, 3), date(2025, 4, 13)]),
        (["3/4/99", "4/13/25"], [date(1999, 3, 4), date(2025, 4, 13)]),
        (["03.04.2025"], [date(2025, 4, 3)]),
        (
            ["2025/4/3", "3 Apr 2025", "April 3rd, 2025", "03-APR-25", "Thu, 3 April 2025"],
            [date(2025, 4, 3)] * 5,
        ),
        (
            ["2025-04-03T00:30:00Z", "2025-04-03 02:30+02:00", "Apr 3, 2025 12:30 AM"],
            [datetime(2025, 4, 3, 0, 30)] * 3,
        ),
        (["2025-04-03 1:02:03.25 pm"], [datetime(2025, 4, 3, 13, 2, 3, 250000)]),
    ],
)
def test_spellings(cells, values):
    assert column(*cells) == values


def test_one_column_tells_the_style_of_another():
    table = read("a\tb\tc\td\n1,234\t0,5\t03/04/2025\t25/04/2025\n")
    assert table.row(0) == (1.234, 0.5, date(2025, 4, 3), date(2025, 4, 25))


@pytest.mark.parametrize(
    ("content", "message", "options", "values"),
    [
        (
            "id,x\n1,03/04/2025\n",
            "'x', line 2.*2025-04-03 or 2025-03-04.*date_order='dmy' or date_order='mdy'",
            {"date_order": "mdy"},
            [date(2025, 3, 4)],
        ),
        ("id;x\n1;1.234\n", r"'x', line 2.*decimal='\.' or decimal=','", {"decimal": ","}, [1234]),
        ("id\tx\n1\t1,234\n", "could be 1234 or 1.234", {"decimal": ","}, [1.234]),
        (
            "Title\n\nid,x,y\n1,5,1\n\n2,ask,1\n3,7,1\n",
            r"'x', line 6: 'ask'.*missing=\['ask'\].*text=\['x'\]",
            {"missing": "ask"},
            [5, None, 7],
        ),
        ("x\n1\n2\n3+\n", "line 4", {"text": "X"}, ["1", "2", "3+"]),
        ("x\n$1\n$2\n€3\n", "line 4", {"text": "x"}, ["$1", "$2", "€3"]),
        (
            "x\n24-01-15\n24-02-20\n",
            "line 2.*2015-01-24 or 2024-01-15.*date_order='dmy' or date_order='ymd'",
            {"date_order": "ymd"},
            [date(2024, 1, 15), date(2024, 2, 20)],
        ),
        ("x\n2 M\n3 M\n900\n", "line 4: '900' is not a number, ", {"missing": 900}, [2, 3, None]),
        ("x\n1%\n2%\n3\n", "line 4", {"missing": "3"}, [0.01, 0.02, None]),
        ("x\n2025-01-01\n2025-01-02\n2025-02-30\n", "line 4.*not a date", {"text": "x"}, None),
        ("x\n13/01/2025\n01/13/2025\n", "line 3.*date_order='dmy'", {"text": "x"}, None),
        (
            "x,y,x\n1,2,3\n",
            "1 and 3.*'x'.*rename_duplicates=True",
            {"rename_duplicates": True},
            [1],
        ),
        (
            "y,x\n1,2\n3\n4,5\n",
            "Line 3 has 1 cell.*ragged='fill'",
            {"ragged": "fill"},
            [2, None, 5],
        ),
        ('y,x\n"a\nb",2\n3,4,5\n', "Line 4 has 3 cells", {"ragged": "fill"}, [2, 4]),
        ("y,x\n1,2,3\n4,5,6\n", "header_line", {"header_line": 1, "ragged": "fill"}, [2, 5]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(content, message, options, values):
    with pytest.raises(ValueError, match=message):
        read(content)
    settled = read(content, **options)["x"].to_list()
    assert settled == (values or content.split()[1:])


def test_a_file_with_no_header():
    with pytest.raises(ValueError, match=r"Line 1 looks like data.*header_line=0"):
        read("5.1,3.5,setosa\n4.9,3.0,setosa\n")
    with pytest.raises(ValueError, match="Line 1 looks like data"):
        read("39,State-gov,77516,13,Male\n50,Private,83311,9,Female\n")
    table = read("5.1,3.5,setosa\n", header_line=0)
    assert table.to_dicts() == [{"column_1": 5.1, "column_2": 3.5, "column_3": "setosa"}]


def test_headers_that_are_numbers_or_lack_a_name():
    assert read("land,2023,2024\nDE,1.5,2.5\n").columns == ["land", "2023", "2024"]
    assert read("dose,10,20,50\nA,1,2,3\n").columns == ["dose", "10", "20", "50"]
    assert read("size,360\n1,2\n").columns == ["size", "360"]
    assert read(",x\n0,1.5\n1,2.5\n").columns == ["column_1", "x"]


def test_one_column_with_decimal_commas():
    assert read("weight\n1,5\n2,25\n3\n")["weight"].to_list() == [1.5, 2.25, 3]


@pytest.mark.parametrize(
    ("content", "message", "values"),
    [
        ("x\n12\n4-\n", r"'4-' was read as a negative.*text=\['x'\]", [12, -4]),
        ("x\ty\n2.500\ta\n950\tb\n", r"'2.500' was read as a fraction.*decimal=','", [2.5, 950]),
        ("Title\nx,y\na,b\nc,d\n", "Line 2 was taken for the header.*header_line=1", ["a", "c"]),
        ("x,y\n1,a\nx,y\n2,b\n", "Line 3 repeats the header", [1, 2]),
    ],
)
def test_a_likely_reading_is_reported(content, message, values):
    with pytest.warns(covey.DataWarning, match=message):
        assert read(content)["x"].to_list() == values


def test_a_mark_for_missing_is_found_in_any_spelling():
    assert column("-999.0", "2.5", "-999", missing=-999) == [None, 2.5, None]


def test_rows_that_are_left_out_are_reported():
    with pytest.warns(UserWarning, match=r"1 ragged row.* line 3"):
        assert read("y,x\n1,2\n3\n4,5\n", ragged="skip")["x"].to_list() == [2, 5]
    with pytest.warns(UserWarning, match=r"Line 5 .* totals"):
        assert_frame_equal(read(CLEAN + "Total,,1227.25,12048,\n"), TABLE)


@pytest.mark.parametrize("rest", ['2,"b\n3,c\n', '2,"b\n3,"c"\n4,d\n'])
def test_a_stray_quote_does_not_swallow_rows(rest):
    with pytest.raises(ValueError, match="Line 3 has a quote that is not closed"):
        read("y,x\n1,a\n" + rest)
    assert read('y,x\n1,5" pipe\n2,6" pipe\n')["x"].to_list() == ['5" pipe', '6" pipe']


def test_categories_that_look_alike_are_reported():
    with pytest.warns(UserWarning, match="'Adelie', 'ADELIE', which count as different"):
        assert column("Adelie", "Gentoo", "ADELIE") == ["Adelie", "Gentoo", "ADELIE"]


def test_sheets():
    data = workbook(First=[["x"], [1]], Second=[["x"], [2]])
    with pytest.warns(UserWarning, match="sheet='Second'"):
        assert read(data).item() == 1
    assert read(data, sheet="second").item() == read(data, sheet=2).item() == 2
    with pytest.raises(ValueError, match=r"no sheet 'Secnd'. Did you mean 'Second'"):
        read(data, sheet="Secnd")
    with pytest.warns(UserWarning, match="not 'Notes'"):
        assert read(workbook(Notes=[["a"], ["b"]], Data=[["x", "y"], [1, 2]])).row(0) == (1, 2)
    with pytest.raises(ValueError, match="does not apply"):
        read(CLEAN, sheet=1)


def test_a_sheet_keeps_small_numbers_and_codes():
    rows = [["x", "code", "land"], [1.2345678901234e-9, "01234", "NA"], ["?", 54321, "DE"]]
    assert read(workbook(Data=rows)).rows() == [
        (1.2345678901234e-9, "01234", "NA"),
        (None, "54321", "DE"),
    ]


def test_parquet_keeps_its_types():
    table = pl.DataFrame({"x": ["1", "NA"], "y": [-999, 1]})
    assert_frame_equal(read(parquet(table)), table)
    assert read(parquet(table), missing="-999", text="y")["y"].to_list() == [None, "1"]


def test_a_new_category_is_one_however_its_accent_is_stored():
    model = model_of(pl.DataFrame({"x": ["Lyon", "Nice", "Lyon"]}))
    cells = read("x\nS\u00e8te\nSe\u0300te\n", model=model)["x"]
    assert cells.to_list() == ["S\u00e8te"] * 2


def test_bytes_and_empty_text_are_the_categories_that_they_were_in_training():
    table = pl.DataFrame({"raw": ["Köln".encode(), b"\xff", None], "note": ["", "x", None]})
    rows = read(parquet(table), model=model_of(table)).rows()
    assert rows == [("Köln", ""), ("\\xff", "x"), (None, None)]


@pytest.mark.parametrize("from_1904", [False, True])
def test_a_sheets_times_and_durations_match_those_of_its_csv(from_1904):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"date_1904": from_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["start", "took"])
        sheet.write_column(1, 0, [0, 0.8125], book.add_format({"num_format": "h:mm AM/PM"}))
        sheet.write_column(1, 1, [0.25, 1.5], book.add_format({"num_format": "[h]:mm"}))
    text, hour = "start,took\n12:00 AM,6:00\n7:30 PM,36:00\n", timedelta(hours=1)
    table = read(file.getvalue())
    assert table.rows() == [(time(0), 6 * hour), (time(19, 30), 36 * hour)]
    assert read(text, model=model_of(table)).rows() == [
        (0 * hour, 6 * hour),
        (19.5 * hour, 36 * hour),
    ]
    assert_frame_equal(read(file.getvalue(), model=model_of(read(text))), read(text))
    with pytest.raises(ValueError, match="line 3: '36:99' is not a time"):
        read(text.replace("36:00", "36:99"), model=model_of(table))


def test_a_sheets_times_may_have_words_for_missing_among_them():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        cells, style = ["start", 0.25, "n/a", 0.5], book.add_format({"num_format": "h:mm"})
        book.add_worksheet().write_column(0, 0, cells, style)
    assert read(file.getvalue())["start"].drop_nulls().to_list() == [time(6), time(12)]


def test_durations_are_written_as_they_are_read():
    durations = pl.Series([timedelta(seconds=s) for s in (0, -90.25, 100_000.000001)] + [None])
    assert clock.clock_text(durations).to_list() == [
        "00:00:00",
        "-00:01:30.250",
        "27:46:40.000001",
        None,
    ]
    assert clock.parse_clock(clock.clock_text(durations)).equals(durations)


def test_one_new_row_is_read_with_the_stored_types():
    model = model_of(TABLE.with_columns(code=pl.Series(["12345", "A1", "NA"]), flag=True))
    header = "NAME,when,amount,count,member,code,flag,note\n"
    row = read(header + ",3 Apr 2025,007,,TRUE,12345,no,1\n", model=model)
    assert row.rows() == [(None, date(2025, 4, 3), 7, None, "yes", "12345", False, 1)]
    assert row.schema["name"] == pl.String
    row = read(header + "josé,,,,,NA,,\n", model=model)
    assert (row["name"].item(), row["code"].item()) == ("José", "NA")
    with pytest.raises(ValueError, match=r"'when', line 2: '45306' is not a date.*model"):
        read(header + ",45306,,,,,,\n", model=model)
    with pytest.raises(ValueError, match="no column 'amount'"):
        read(header.replace("amount", "sum") + "a,,,,,,,\n", model=model)


def test_batches_agree_on_a_style_that_only_a_late_row_shows(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 30)
    days = [date(2025, 1, day) for day in (*range(1, 14), 2, 3, 4)]
    content = "note,when\n" + "".join(f'"two\nlines",{day:%m/%d/%Y}\n' for day in days)
    types = {"when": infer_features(TABLE).schema.column(1)}
    with open_table(io.BytesIO(content.encode()), ReadOptions()) as table:
        batches = [table.convert(rows, types) for rows in table.batches()]
    assert len(batches) > 5
    assert pl.concat(batches)["when"].to_list() == days


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"%PDF-1.7", "cannot be read"),
        (parquet(TABLE)[:-20], "cut short"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (workbook(Data=[["x"]])[:-30], "damaged"),
        (b'{"x": 1}\n{"x": \n', "Line 2 is not one whole JSON object"),
        (b'{"x": {"0": 1, "1": 2}, "y": {"0": 3, "1": 4}}', "one object for each row"),
        (b"x," * 100_001, "limit is 100,000"),
        (b"title\n" + b"x," * 100_001, "limit is 100,000"),
        (b"".join(b'{"%d": 1}\n' % n for n in range(10_001)), "10,000 different field names"),
        (b"x\n" + b"1" * (17 << 20), "longer than 16 MB"),
    ],
    ids=range(12),
)
def test_unreadable_files(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_small_files_that_would_fill_the_memory_are_refused(monkeypatch):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("XFD1048576", 1)
    with pytest.raises(ValueError, match="1,048,576 rows and 16,384 columns"):
        read(file.getvalue())
    monkeypatch.setattr(source, "FREELY_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(ValueError, match="gunzip"):
        read(gzip.compress(b"1\n" * (20 << 20), 6))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * (8 << 20))
    with pytest.raises(ValueError, match="unpacks to 8 MB"):
        read(file.getvalue())


@sweeps.examples(100)
@given(st.lists(st.lists(st.text('ab,;"\n\r\t', min_size=1), min_size=2, max_size=2), min_size=1))
@pytest.mark.filterwarnings("ignore:.*look like rows")
def test_cells_are_split_as_the_csv_module_joined_them(rows):
    rows = [["k" + cell for cell in row] for row in rows]
    text = io.StringIO()
    csv.writer(text).writerows([["x", "y"], *rows])
    with open_table(io.BytesIO(text.getvalue().encode()), ReadOptions()) as table:
        assert list(map(list, table.all_rows().cells.rows())) == rows


PIECES = [*',;\t"\n\r\0 .-%$/:(', "1", "03", "2024", "1,234", "e5", "NA", "x", "Jan", "é", "٣", "{"]


@sweeps.examples(12 * int(os.environ.get("COVEY_FUZZ_ROUNDS", 12)))
@given(st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from(["", "a,b\n", "a\n"]))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_any_text_gives_a_table_or_a_value_error(pieces, header):
    try:
        table = read(header + "".join(pieces))
    except ValueError as error:
        assert str(error).startswith("the stream: ")  # noqa: PT017
        assert str(error).endswith(".")  # noqa: PT017
    else:
        assert table.width


def test_json_keeps_whole_numbers_beyond_64_bits():
    ids = [10**19 + 1, 10**19 + 2, 10**45]
    lines = (json.dumps({"id": n, "ns": 2**62 + 1, "x": 0.1234567890123456}) for n in ids)
    assert read("\n".join(lines)).rows() == [(str(n), 2**62 + 1, 0.1234567890123456) for n in ids]


def test_json_is_read_in_batches_of_one_type(monkeypatch):
    monkeypatch.setattr(json_lines, "BATCH_CELLS", 2)
    assert read('{"x": 1}\n\n{"x": 2.5}\n{"y": "a"}\n').rows() == [
        (1, None),
        (2.5, None),
        (None, "a"),
    ]


@pytest.mark.parametrize("name", ["^price$", "^.*$", "*"])
def test_a_name_is_never_a_pattern(name):
    table = TABLE.rename({"amount": name, "member": f"^{name}$"})
    sheet = workbook(Data=[table.columns, *TABLE.rows()])
    text = CLEAN.replace("amount", name).replace("member", f"^{name}$")
    lines = "\n".join(
        json.dumps(dict(zip(table.columns, row, strict=True)), default=str) for row in TABLE.rows()
    )
    arrow = io.BytesIO()
    TABLE.to_pandas().set_axis(table.columns, axis=1).to_parquet(arrow)
    for content in (text, sheet, lines, arrow.getvalue()):
        for model in (None, model_of(table)):
            found = read(content, model=model)
            assert found.columns == table.columns
            assert found[name].to_list() == TABLE["amount"].to_list()


def test_paths_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~$a.csv").write_bytes(CLEAN.encode())
    assert covey.read_table("~$a.csv").equals(covey.read_table("~/~$a.csv"))
    model = covey.DecisionTreeRegressor().fit([[0], [1]], [0, 1])
    covey.save(model, "~/m.covey")
    assert covey.load(Path("~/m.covey")).predict([[1]]) == 1


def test_a_file_is_let_go_though_its_batches_are_not_finished(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1)
    with open_table(io.BytesIO(CLEAN.encode()), ReadOptions()) as table:
        batches = table.batches()
        next(batches)
    assert not list(batches)


def test_nested_json_is_text():
    assert json.loads(read('{"id": 1, "tags": ["a", "b"]}\n')["tags"].item()) == ["a", "b"]
