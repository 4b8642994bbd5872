import pytest

import covey
from covey.data.files import delimited
from tests.data.files.forms import read


def with_quotes(first, last, separator=",", end="\n"):
    items = {first: '"Big pipe', last: 'pipe 12"'}
    rows = [("id", "item", "price"), *((n, items.get(n, "nut"), n + 0.5) for n in range(1, 21))]
    return "".join(separator.join(map(str, row)) + end for row in rows)


@pytest.mark.parametrize("last", [5, 13, 20])
@pytest.mark.parametrize(("separator", "end"), [(",", "\n"), ("\t", "\r\n"), (";", "\r")])
def test_two_stray_quotes_do_not_swallow_the_rows_between(last, separator, end, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100)
    with pytest.raises(ValueError, match=f"Line 5 has a quote.*line {last + 1}"):
        read(with_quotes(4, last, separator, end), ragged="fill")


@pytest.mark.parametrize("last", [5, 13])
def test_a_stray_quote_may_open_a_cell_with_a_separator(last):
    with pytest.raises(ValueError, match=f"Line 5 has a quote.*line {last + 1}"):
        read(with_quotes(4, last).replace("Big pipe", "Big, red pipe"))


@pytest.mark.parametrize("text", ['x,y\n"a,b\nc",d\ne,f\n', 'x\n"a\nb\nc"\nd\n'])
def test_among_words_stray_quotes_are_only_suspected(text):
    with pytest.warns(covey.DataWarning, match="Line 2 has a quote"):
        assert read(text).height == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "note", ["12 Main St, Apt 4\nSpringfield, IL", "a\n\nb\nc\nd\ne", "1,2\n3"]
)
def test_a_cell_may_have_several_lines(note):
    assert read(f'id,note,n\n1,"{note}",5\n2,x,6\n').rows() == [(1, note, 5), (2, "x", 6)]


@pytest.mark.parametrize("n_before", [0, 1, 3000])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_limit_on_a_line_holds_anywhere(n_before, encoding, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_LINE_BYTES", 1 << 20)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1 << 18)
    lines = ["1,a\n"] * n_before + ["1," + "é" * (1 << 19) + "\n", "2,b\n"]
    with pytest.raises(ValueError, match="longer than 1 MB"):
        read("".join(lines).encode(encoding), encoding=encoding, header_line=0)
