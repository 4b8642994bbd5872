"""What a text says of the target: the scores of a ridge regression on its tokens."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covey._deadline import is_overdue
from covey._parallel import raise_if_stopped
from covey.data.features import Features
from covey.features.step import Appending, Learnt
from covey.features.study import Study
from covey.features.tokens import N_HASHES, TokenRows, Tokens
from covey.rows.row import Row
from covey.rows.values import Value

_N_BLOCKS = 5
_MOST_HASHES = 40_000
_FEWEST_TEXTS = 2  # that have a token, for it to be kept
_PENALTY = 0.3
_MOST_STEPS = 40
_PATIENCE = 4
_MOST_CLASSES = 20
_MOST_ROWS = 200_000


@dataclass(frozen=True, eq=False)
class TextScores(Appending):
    """Multiplies the `Tokens` of the column at ``position`` by some coefficients.

    Attributes
    ----------
    position : int
    hashes : ndarray of shape (tokens,)
        The ascending hashes of the tokens that count.
    coefficients : ndarray of shape (tokens, scores)
    """

    position: int
    hashes: np.ndarray
    coefficients: np.ndarray

    @property
    def n_columns(self) -> int:
        """The number of columns that it adds."""
        return self.coefficients.shape[1]

    def reads(self) -> np.ndarray:
        """Return the position of the column that it reads."""
        return np.array([self.position])

    def columns(self, table: Features) -> list[np.ndarray]:
        """Return each score."""
        assert isinstance(table, TokenRows)
        return list(self._scores(table.tokens[self.position]).T.copy())

    def compile_columns(self, row: Row) -> list[Value]:
        """Record each score."""
        return row.source.score_text(self.position, self._scores, self.n_columns)

    def _scores(self, tokens: Tokens) -> np.ndarray:
        return tokens.keeping(self.hashes).times(self.coefficients)


def learn_text_scores(study: Study) -> list[Learnt]:
    """Fit each text column's tokens to the target, and to what the pilot left of it."""
    features = study.features
    if not isinstance(features, TokenRows):
        return []
    targets = _targets(study)
    each = (_learn(position, own, targets, study) for position, own in features.tokens.items())
    return [learnt for learnt in each if learnt is not None]


def _targets(study: Study) -> np.ndarray:
    data = study.data
    if data.classes is None or len(data.classes) == 2:
        return np.hstack([study.targets, study.residuals]).astype(np.float32)
    frequent = np.argsort(-np.bincount(data.y), kind="stable")[:_MOST_CLASSES]
    indicators = 1.0 * (data.y[:, None] == frequent)
    return (indicators - np.average(indicators, axis=0, weights=data.weights)).astype(np.float32)


def _learn(position: int, tokens: Tokens, targets: np.ndarray, study: Study) -> Learnt | None:
    rows = np.sort(study.sample(_MOST_ROWS))
    hashes, rarities = _vocabulary(tokens.take(rows))
    if not len(hashes):
        return None
    tokens = tokens.keeping(hashes)
    blocks = study.blocks(_N_BLOCKS)
    # One regression for each block, on the rows that it may see; and last one on all the rows.
    sees = np.vstack([blocks.sees, np.ones(len(blocks.sees), bool)])
    weights = (sees[:, blocks.of_row[rows]] * study.data.row_weights[rows]).T.astype(np.float32)
    problem = _Ridges(tokens.take(rows), rarities, weights, blocks.of_row[rows])
    coefficients = []
    columns = []
    for target in targets.T:
        solved = problem.solve(target[rows])
        coefficients.append(solved[:, -1])
        columns.append(np.take_along_axis(tokens.times(solved), blocks.of_row[:, None], 1)[:, 0])
    return Learnt(TextScores(position, hashes, np.column_stack(coefficients)), columns)


def _vocabulary(tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    """Return the commonest hashes, and the factors that make rare ones count more (IDF)."""
    n_texts, n_words = tokens.spellings.shape
    of_words = np.bincount(tokens.spellings.indices, minlength=n_words)
    of_runs = np.repeat(of_words, np.diff(tokens.runs.indptr))
    counts = np.bincount(tokens.runs.indices, of_runs, N_HASHES)
    counts += np.bincount(tokens.words.indices, minlength=N_HASHES)
    hashes = np.flatnonzero(counts >= _FEWEST_TEXTS)
    hashes = np.sort(hashes[np.argsort(-counts[hashes], kind="stable")[:_MOST_HASHES]])
    rarities = np.log1p(n_texts / counts[hashes])
    usual = np.sqrt(np.average(rarities**2, weights=counts[hashes])) if len(hashes) else 1
    return hashes.astype(np.int32), (rarities / usual).astype(np.float32)


class _Ridges(NamedTuple):
    """Regressions on the same tokens under several ``weights``, as (rows, regressions)."""

    tokens: Tokens
    rarities: np.ndarray
    weights: np.ndarray
    unaware: np.ndarray  # for each row, the regression that did not see it

    def solve(self, target: np.ndarray) -> np.ndarray:
        """Return the coefficients at the step of conjugate gradients where unseen rows fit best.

        Stopping early acts as a stronger penalty, so none needs to be tuned.
        """
        scales = self.rarities[:, None]
        slopes = scales * self.tokens.transposed_times(self.weights * target[:, None])
        direction = slopes.copy()
        coefficients = np.zeros_like(slopes)
        errors = target.copy()
        rows = np.arange(len(target))
        best = coefficients
        least = np.inf
        n_worse = 0
        for _ in range(_MOST_STEPS):
            raise_if_stopped()
            moves = self.tokens.times(scales * direction)
            curved = scales * self.tokens.transposed_times(self.weights * moves)
            curved += _PENALTY * direction
            size = _dots(slopes, slopes)
            lengths = size / (_dots(direction, curved) + 1e-30)
            coefficients = coefficients + lengths * direction
            slopes -= lengths * curved
            direction = slopes + _dots(slopes, slopes) / (size + 1e-30) * direction
            errors -= (lengths * moves)[rows, self.unaware]
            n_worse += 1
            if (loss := np.square(errors) @ self.weights[:, -1]) < 0.9995 * least:
                best = coefficients
                least = loss
                n_worse = 0
            if n_worse == _PATIENCE or is_overdue():
                break
        return scales * best


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", first, second)
