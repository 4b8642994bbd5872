import pytest

import covey
from tests.data.files.forms import read, workbook

ROWS = [(1.5, 20, 3.25), (2.5, 30, 4.75), (3.5, 40, 5.5)]


@pytest.mark.filterwarnings("ignore:.*part of the header")
@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("size,size,motion\nlength,mass,speed", "length,mass,speed"),
        ("size,,motion\nlength,mass,speed", "length,mass,speed"),
        ("length,mass,speed\ncm,kg,m/s", "length,mass,speed"),
        ("length,mass,speed\n(cm),%,1/s", "length,mass,speed"),
        ("length,mass,speed\n-,kg,", "length,mass,speed"),
        ("id,size,\n,length,mass", "id,length,mass"),
        ("low,low,high\nmin,max,max", "min,low max,high max"),
        ("size,size,motion\nlength,mass,speed\ncm,kg,m/s", "length,mass,speed"),
    ],
)
def test_a_header_of_several_rows(header, names):
    rows = [line.split(",") for line in header.splitlines()] + ROWS
    text = "\n".join(",".join(map(str, row)) for row in rows)
    for content in (text, workbook(Data=rows)):
        table = read(content)
        assert table.columns == names.split(",")
        assert table.rows() == ROWS


def test_a_second_row_of_the_header_is_reported_and_can_be_kept():
    text = "name,a,b\nAnn,ill,ill\nBob,1,2\nCy,3,4\n"
    with pytest.warns(covey.DataWarning, match=r"Line 2 .* header.*missing=\['ill'\]"):
        assert read(text).height == 2
    assert read(text, missing="ill").row(0) == ("Ann", None, None)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("first", ["NA,n/a", "$5,$6", "1e3,-inf", "5 kg,6 kg", "$1.2M,$3K"])
def test_a_first_row_of_values_is_no_header(first):
    assert read(f"a,b\n{first}\n1,2\n3,4\n").height == 3
