"""A number against the mean of the rows that share a category with it."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from covey._parallel import raise_if_stopped
from covey.data.features import Features
from covey.features.key_means import means_by_key
from covey.features.screen import best_first, screen_terms, split_gains
from covey.features.step import Appending, Learnt
from covey.features.study import Study, as_float32, float_matrix, robust_ranges
from covey.features.target_statistics import level_codes
from covey.rows.row import Row
from covey.rows.values import Value

_N_BLOCKS = 10
_PRIOR_ROWS = 2.0
_MOST_CATEGORIES = 6
_MOST_NUMBERS = 8
_ROWS_TO_SCREEN = 10_000


@dataclass(frozen=True, eq=False)
class GroupOffsets(Appending):
    """For some pairs of a category and a number, the number less its level's mean, in ``units``.

    Attributes
    ----------
    categories, numbers, units : ndarray of shape (pairs,)
    means : tuple of ndarray
        For each pair, the mean in each level, and last that where the category is missing.
    """

    categories: np.ndarray
    numbers: np.ndarray
    units: np.ndarray
    means: tuple[np.ndarray, ...]

    @property
    def n_columns(self) -> int:
        """The number of columns that it adds."""
        return len(self.means)

    def reads(self) -> np.ndarray:
        """Return the positions of the columns that it reads."""
        return np.append(self.categories, self.numbers)

    def columns(self, table: Features) -> list[np.ndarray]:
        """Return each pair's offsets."""
        each = zip(
            self.categories, float_matrix(table, self.numbers), self.units, self.means, strict=True
        )
        return [
            as_float32((values - means[level_codes(table, category)]) / unit)
            for category, values, unit, means in each
        ]

    def compile_columns(self, row: Row) -> list[Value]:
        """Record each pair's offset."""
        each = zip(self.categories, row.amounts(self.numbers), self.units, self.means, strict=True)
        return [
            ((value - row.look_up(category, means[:, None])[0]) / unit).float32()
            for category, value, unit, means in each
        ]


def learn_group_offsets(study: Study, most: int) -> list[Learnt]:
    """Choose the pairs whose offsets best explain the residuals."""
    features = study.features
    n_levels = features.schema.n_categories
    categories = [at for at in study.strongest(64) if n_levels[at] > 2][:_MOST_CATEGORIES]
    numbers, values = study.amounts(_MOST_NUMBERS, fewest_values=3)
    if not (categories and len(numbers)):
        return []
    blocks = study.blocks(_N_BLOCKS)
    rows = study.sample(_ROWS_TO_SCREEN)
    centres, units = robust_ranges(values, 0.1)

    def offsets(category: int, at: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the levels' means, and each row's offset from the mean that it may know."""
        raise_if_stopped()
        scaled = (values[at] - centres[at]) / units[at]
        weights = study.data.row_weights * np.isfinite(scaled)
        known = np.nan_to_num(scaled, posinf=0, neginf=0)[:, None]
        found = means_by_key(level_codes(features, category), known, weights, blocks, _PRIOR_ROWS)
        means = np.pad(found.by_key[:, 0], (0, n_levels[category] + 1 - len(found.by_key)))
        return centres[at] + units[at] * means, as_float32(scaled - found.by_row[:, 0])

    pairs = list(product(categories, range(len(numbers))))
    candidates = np.array([offsets(*pair)[1][rows] for pair in pairs])
    gains = split_gains(candidates, screen_terms(study, rows))
    pairs = [pairs[at] for at in best_first(gains, most)]
    means, columns = zip(*(offsets(*pair) for pair in pairs), strict=True)
    chosen, places = np.transpose(pairs)
    return [Learnt(GroupOffsets(chosen, numbers[places], units[places], means), list(columns))]
