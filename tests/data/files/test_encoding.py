import re
from pathlib import Path

import pytest

import covey
from tests.data.files.code_pages import TABLES
from tests.data.files.forms import read

PENGUINS = Path(__file__).parents[3] / "examples" / "penguins.csv"
WORDS = {
    "cp1250": ["Plzeň", "Přerov"],
    "cp1251": ["А", "Б", "В", "Г"],
    "cp1252": ["São Paulo", "Málaga"],
    "cp932": ["東京", "さいたま"],
    "gbk": ["男", "女"],
    "utf-16": ["José", "男"],
    "utf-16-le": ["José", "Bob"],
}


def table_of(words, n_plain_rows=0):
    return "id,x\n" + "1,plain\n" * n_plain_rows + "".join(f"2,{word}\n" for word in words * 5)


@pytest.mark.parametrize("encoding", WORDS)
def test_the_encoding_that_was_taken_is_named_and_can_be_overruled(encoding):
    data = table_of(WORDS[encoding]).encode(encoding)
    with pytest.warns(covey.DataWarning, match="not UTF-8.*encoding=") as caught:
        guessed = read(data)
    taken = re.search(r"read as ([\w-]+)", str(caught[0].message))[1]
    assert guessed.equals(read(data.decode(taken)))
    assert read(data, encoding=encoding)["x"].to_list() == WORDS[encoding] * 5


def test_most_small_tables_are_guessed_and_all_can_be_named():
    n_right = 0
    for encoding, header, words in TABLES:
        rows = (f"{word};{n * 37};{n},25" for n, word in enumerate(words.split(",") * 3))
        text = "\r\n".join([header, *rows])
        table = read(text)
        assert read(text.encode(encoding), encoding=encoding).equals(table)
        with pytest.warns(covey.DataWarning, match="not UTF-8"):
            n_right += read(text.encode(encoding)).equals(table)
    assert n_right >= 0.95 * len(TABLES)


@pytest.mark.parametrize("word", ["Adélie", "King’s", "5 µg"])
def test_an_english_table_with_one_western_word_is_cp1252(word):
    text = PENGUINS.read_text("utf-8").replace("Dream", word)
    with pytest.warns(covey.DataWarning, match="read as cp1252"):
        assert read(text.encode("cp1252")).equals(read(text))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32"])
def test_a_mark_decides_however_long_the_file(encoding):
    with pytest.warns(covey.DataWarning, match=f"read as {encoding}"):
        assert read(table_of(["男"], 30_000).encode(encoding))["x"][-1] == "男"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-be"])
def test_wide_text_needs_no_mark_if_it_is_named(encoding):
    assert read("x\nJosé\n".encode(encoding), encoding=encoding).item() == "José"


@pytest.mark.parametrize("text", [table_of(["Ann"]), '{"x": "Ann"}\n'])
def test_wide_text_with_no_mark_that_passes_for_utf8_names_the_remedy(text):
    data = text.encode("utf-16-le")
    with pytest.raises(ValueError, match="encoding='utf-16-le'"):
        read(data)


@pytest.mark.parametrize("name", ["utf-16", "utf-32"])
@pytest.mark.parametrize("order", ["", "-le", "-be"])
@pytest.mark.parametrize("column", ["x", "名", "一"])  # The last is U+4E00, with a zero byte.
def test_wide_text_is_read_by_its_plain_name_in_either_byte_order(name, order, column):
    table = read(f"{column}\nJosé\n".encode(name + order), encoding=name)
    assert table.to_dicts() == [{column: "José"}]


def test_the_first_foreign_letter_may_come_late():
    names = ["Москва", "Новосибирск", "Екатеринбург", "Нижний Новгород"]
    with pytest.warns(covey.DataWarning, match="cp1251: '2,Москва'"):
        assert read(table_of(names, 30_000).encode("cp1251"))["x"][-4:].to_list() == names


@pytest.mark.filterwarnings("error")
def test_utf8_is_never_second_guessed():
    words = ["👨‍💻 ✅", "34 ℃", "a\x1b[2Jb"]
    assert read(table_of(words))["x"].to_list() == words * 5


def test_a_wrong_encoding_names_the_line():
    with pytest.raises(ValueError, match="Line 3 is not valid utf-8"):
        read(b"x\nAnn\nRen\xe9\n", encoding="utf-8")
