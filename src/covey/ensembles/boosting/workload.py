"""How much a round of boosting costs on a table, which the defaults adapt to."""

from covey.data.training import TrainingData
from covey.objectives.losses import Loss

_COSTLY_ROUND = 2_000_000
_ROWS_AS_COSTLY_AS_A_SEARCH = 2000  # Of one dense column's bins, in all the nodes of a tree.


class Workload:
    """A table and a loss. It is judged by its values, so its container cannot change a default."""

    def __init__(self, data: TrainingData, loss: Loss) -> None:
        self.data = data
        self.loss = loss
        self._counted: int | None = None

    @property
    def n_columns(self) -> int:
        """The number of columns."""
        return self.data.features.schema.n_columns

    @property
    def _n_nonzero(self) -> int:
        # Python 3.11's cached_property has one lock, which would keep shards on threads apart.
        if self._counted is None:
            self._counted = self.data.shard.total(self.data.features.count_nonzero())
        return self._counted

    @property
    def is_sparse(self) -> bool:
        """Whether nine cells in ten are zero."""
        return 10 * self._n_nonzero < self.data.n_rows_in_all * self.n_columns

    @property
    def round_cost(self) -> int:
        """The work of a round, in the time that it takes to visit a dense table's cell."""
        n_rows = self.data.n_rows_in_all
        if self.is_sparse:
            return self.loss.n_scores * (3 * self._n_nonzero + 10 * n_rows + 500 * self.n_columns)
        return self.loss.n_scores * (n_rows + _ROWS_AS_COSTLY_AS_A_SEARCH) * self.n_columns

    @property
    def is_costly(self) -> bool:
        """Whether a round takes milliseconds, so that thousands of them would be felt."""
        return self.round_cost > _COSTLY_ROUND
