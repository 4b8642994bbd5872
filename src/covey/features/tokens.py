"""Texts as hashed words, pairs of words, and runs of characters. Nothing here is learnt."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from covey.data.cells import as_categories, read_cells
from covey.data.features import Features, NewRows
from covey.data.records import given_columns
from covey.features.step import Step
from covey.rows.row import Row
from covey.rows.texts import TextReading

N_HASHES = 1 << 20

_LONGEST = 20_000  # characters of a text
# Anything but spaces and punctuation, so that vowel signs and emoji are parts of words too.
_WORD = r"[^\s!-&(-/:-@\[-`{-~\u2010-\u2018\u201a-\u205e\u3001-\u3003\u3008-\u3011\u0964]+|[!?]"
_HASHING: dict[str, Any] = {
    "n_features": N_HASHES,
    "binary": True,
    "norm": None,
    "lowercase": False,
    "dtype": np.float32,
}
_WORDS = {"token_pattern": _WORD, "ngram_range": (1, 2), **_HASHING}
_RUNS = {"analyzer": "char_wb", "ngram_range": (1, 4), **_HASHING}
_WORTH_OF_A_RUN = 0.3  # beside a word, which has a dozen or more


class Tokens(NamedTuple):
    """A column's tokens as the matrix ``words + spellings @ runs``, of shape (rows, hashes).

    The product is never made, since a long text has a few dozen words but many hundreds of runs.

    Attributes
    ----------
    words : sparse array of shape (rows, hashes)
        Each text's words and pairs of words, scaled so that long and short texts weigh alike.
    spellings : sparse array of shape (rows, distinct words)
        Its words, on the same scale.
    runs : sparse array of shape (distinct words, hashes)
        Each word's runs of one to four characters.
    """

    words: sparse.csr_array
    spellings: sparse.csr_array
    runs: sparse.csr_array

    @classmethod
    def of(cls, column: Any) -> Self:
        """Read a column of any container. A missing text has no tokens."""
        from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer

        cells = as_categories(read_cells(column))
        used, rows = np.unique(cells.values, return_inverse=True)
        texts = ["" if code < 0 else _folded(cells.levels[code]) for code in used.tolist()]
        # The vectorizers refuse a list with no word at all.
        texts.append("a")
        counter = CountVectorizer(
            token_pattern=_WORD, lowercase=False, binary=True, dtype=np.float32
        )
        spellings = sparse.csr_array(counter.fit_transform(texts)).sorted_indices()
        runs = HashingVectorizer(**_RUNS).transform(counter.get_feature_names_out())
        runs = _WORTH_OF_A_RUN * sparse.csr_array(runs)
        words = sparse.csr_array(HashingVectorizer(**_WORDS).transform(texts))
        sizes = np.diff(words.indptr) + spellings @ (_WORTH_OF_A_RUN**2 * np.diff(runs.indptr))
        for matrix in (words, spellings):
            matrix.data /= np.repeat(np.sqrt(sizes), np.diff(matrix.indptr))
        return cls(words[rows], spellings[rows], runs)

    def take(self, rows: np.ndarray | slice) -> "Tokens":
        """Return the given rows."""
        return Tokens(self.words[rows], self.spellings[rows], self.runs)

    def keeping(self, hashes: np.ndarray) -> "Tokens":
        """Return the matrix of just these ascending hashes."""
        return Tokens(_columns(self.words, hashes), self.spellings, _columns(self.runs, hashes))

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        """Multiply by an array of shape (hashes, columns)."""
        return self.words @ coefficients + self.spellings @ (self.runs @ coefficients)

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        """Multiply the transpose by an array of shape (rows, columns)."""
        return self.words.T @ values + self.runs.T @ (self.spellings.T @ values)


class TokenRows(Features):
    """Encoded rows, with the `Tokens` of some columns by their positions."""

    __slots__ = ("tokens",)

    def __init__(self, features: Features, tokens: dict[int, Tokens]) -> None:
        super().__init__(features.schema, features.values)
        self.tokens = tokens

    def take(self, rows: np.ndarray | slice) -> "TokenRows":
        """Return the given rows, with their tokens."""
        tokens = {position: own.take(rows) for position, own in self.tokens.items()}
        return TokenRows(super().take(rows), tokens)

    def with_columns(self, more: Sequence[np.ndarray]) -> "TokenRows":
        """Return the wider table, with the same tokens."""
        return TokenRows(super().with_columns(more), self.tokens)


@dataclass(frozen=True)
class Tokenize(Step):
    """Adds to encoded rows the tokens of the columns at some ``positions``."""

    positions: tuple[int, ...]

    def apply(self, table: NewRows) -> Features:
        """Read the texts from the table that the rows have kept."""
        if not self.positions:
            return table
        if isinstance(table.table, Features):
            raise ValueError("This model reads words, and so needs the table as it was given.")
        columns = given_columns(table, self.positions)
        return TokenRows(table, dict(zip(self.positions, map(Tokens.of, columns), strict=True)))

    def compile(self, row: Row) -> Row:
        """Have the texts read, if the row's columns are still the user's own."""
        if self.positions and row.schema is not row.source.schema:
            return super().compile(row)
        for position in self.positions:
            row.source.texts.setdefault(position, TextReading(Tokens.of))
        return row


def _folded(text: Any) -> str:
    """Give the same to texts that differ in case or in how their letters are composed."""
    whole = str(text)[:_LONGEST].encode(errors="replace").decode()  # a lone surrogate has no hash
    return unicodedata.normalize("NFKC", whole).casefold().replace("’", "'")


def _columns(matrix: sparse.csr_array, hashes: np.ndarray) -> sparse.csr_array:
    """Take some columns. SciPy's way would cost every call as much as there are hashes."""
    places = np.minimum(np.searchsorted(hashes, matrix.indices), len(hashes) - 1)
    is_kept = hashes[places] == matrix.indices
    starts = np.append(0, np.cumsum(is_kept))[matrix.indptr]
    kept = (
        matrix.data[is_kept],
        places[is_kept].astype(np.int32),
        starts.astype(matrix.indptr.dtype),
    )
    return sparse.csr_array(kept, shape=(matrix.shape[0], len(hashes)))
