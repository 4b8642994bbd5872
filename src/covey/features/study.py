"""What derived columns are learnt from: some training rows, and what a quick model left of them."""

from dataclasses import dataclass

import numpy as np

from covey.data.features import Features, float_columns
from covey.data.training import TrainingData
from covey.features.date_parts import day_columns
from covey.resampling.schemes import permutation
from covey.resampling.seeds import derive_seed
from covey.resampling.splits import Blocks, inner_blocks

_MOST_CELLS = 50_000_000  # of derived columns in one training table
_FEWEST_COLUMNS = 12
_ROWS_TO_COUNT = 2000


@dataclass(frozen=True, eq=False)
class Study:
    """The training rows of one fit, with a pilot model's view of them.

    Attributes
    ----------
    data : TrainingData
    targets : ndarray of shape (rows, targets)
        The target, or the indicators of some classes, with a mean of 0 and a spread of about 1.
    residuals : ndarray of shape (rows, targets)
        What the pilot left of them. A candidate column is worth as much as it explains of these.
    curvatures : ndarray of shape (rows,)
        How much each residual can tell, as the loss's second derivative does. Their mean is 1.
    importances : ndarray of shape (columns,)
        Each column's share of the pilot's gain.
    seed : int
    ignored : tuple of int
        The columns that nothing may be derived from.
    """

    data: TrainingData
    targets: np.ndarray
    residuals: np.ndarray
    curvatures: np.ndarray
    importances: np.ndarray
    seed: int
    ignored: tuple[int, ...] = ()

    @property
    def features(self) -> Features:
        """The encoded table."""
        return self.data.features

    @property
    def affordable_columns(self) -> int:
        """How many derived columns fit in memory."""
        return max(_FEWEST_COLUMNS, _MOST_CELLS // self.data.n_rows)

    def blocks(self, n_blocks: int) -> Blocks:
        """Return blocks of rows, each of which is encoded from those that it may see."""
        return inner_blocks(self.data, n_blocks, derive_seed(self.seed, 0))

    def sample(self, n_rows: int) -> np.ndarray:
        """Return at most so many rows, in random order. A smaller sample starts a larger one."""
        return permutation(self.data.n_rows, derive_seed(self.seed, 1))[:n_rows].astype(np.intp)

    def strongest(self, most: int) -> np.ndarray:
        """Return the columns that the pilot used most, the strongest first.

        Text is left out. So is what singles out a day: new rows mostly come from later ones.
        """
        schema = self.features.schema
        texts = [at for at, column in schema.typed.items() if column.kind == "text"]
        order = np.argsort(-self.importances, kind="stable")
        return order[~np.isin(order, [*texts, *day_columns(schema), *self.ignored])][:most]

    def amounts(self, most: int, fewest_values: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the strongest columns of numbers that have many values, and those as rows."""
        columns = self.strongest(2 * most)
        columns = columns[self.features.schema.n_categories[columns] == 0]
        rows = self.sample(_ROWS_TO_COUNT)
        sampled = float_columns(self.features.take(rows), columns)
        counts = np.array([len(np.unique(one[np.isfinite(one)])) for one in sampled], int)
        columns = columns[counts >= fewest_values][:most]
        return columns, float_matrix(self.features, columns)


def float_matrix(table: Features, columns: np.ndarray) -> np.ndarray:
    """Return some columns as the rows of one array, with NaN for missing and infinite values."""
    values = np.array(list(float_columns(table, columns))).reshape(len(columns), table.n_rows)
    # A sparse table has no -0.0, whose sign a division would show.
    return np.where(np.isfinite(values), values + 0.0, np.nan)


def robust_ranges(values: np.ndarray, tail: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's median, and its range but for a ``tail`` on each side, if that is not 0."""
    n_known = np.count_nonzero(~np.isnan(values), axis=1)
    ranks = np.outer(n_known - 1, [0, tail, 0.5, 1 - tail, 1]).round().astype(np.intp)
    least, low, median, high, greatest = np.take_along_axis(np.sort(values), ranks, 1).T.copy()
    return median, np.where(high > low, high / 2 - low / 2, greatest / 2 - least / 2)


def as_float32(values: np.ndarray) -> np.ndarray:
    """Round a derived column, which also keeps 1/2 and 3/6 equal in whatever unit they came."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32)
