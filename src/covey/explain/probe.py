"""A fitted model with a table, ready to be asked about many variations of its rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from covey.data.containers import align_columns, as_table, column_names, take_rows
from covey.data.encode import encode_features, infer_features
from covey.data.features import Features
from covey.data.labels import find_columns
from covey.data.records import as_records
from covey.data.warnings import holding_out
from covey.explain.tables import appended, spliced
from covey.model.description import outputs, shared_schema
from covey.model.estimator import TableEstimator, require_fitted
from covey.model.record import FitRecord
from covey.model.steps import Align

_CELLS_A_CALL = 1 << 21
_ROWS_A_CALL = 1 << 15


@dataclass(frozen=True, eq=False)
class Probe:
    """Asks a model for its outputs on rows that are spliced together from a table's.

    Attributes
    ----------
    model : estimator
        A fitted model of any library.
    table : object
        The rows as the model takes them: `features` itself wherever it can, so that they are
        encoded only once.
    features : Features
        The same rows, encoded.
    """

    model: Any
    table: Any
    features: Features

    @classmethod
    def of(cls, model: Any, X: Any) -> Self:
        """Check a model and a table, and keep the model's columns in its order."""
        require_model(model)
        table = table_for(model, X)
        owner = type(model).__name__
        if table.shape[0] == 0:
            raise ValueError("The table has no rows, so there is nothing to explain.")
        if (schema := shared_schema(model)) is not None:
            features = encode_features(schema, table, owner)
            return cls(model, features, features)
        record = FitRecord.of(model)
        if record.n_features_in is not None:
            names = record.feature_names_in
            if not isinstance(model, TableEstimator) and _are_respelt(names, column_names(table)):
                names = None
            table = align_columns(table, names, record.n_features_in, owner)
        return cls._unencoded(model, table)

    @classmethod
    def _unencoded(cls, model: Any, table: Any) -> Self:
        with holding_out():
            return cls(model, table, infer_features(table))

    @cached_property
    def record(self) -> FitRecord:
        """What is known of the model's fit."""
        return FitRecord.of(self.model)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self.features.n_rows

    @property
    def classes(self) -> np.ndarray | None:
        """A classifier's labels."""
        return self.record.classes

    @cached_property
    def names(self) -> list[str]:
        """The columns' names; ``x0``, ``x1``, ... if they have none."""
        known = self.record.feature_names_in
        if known is None or _are_respelt(known, self.features.schema.names):
            known = self.features.schema.names
        n_columns = self.features.shape[1]
        return [f"x{j}" for j in range(n_columns)] if known is None else list(map(str, known))

    def positions(self, columns: Iterable[Any], parameter: str) -> list[int]:
        """Find the columns that an argument names, by their labels or their positions."""
        schema = self.features.schema
        labels = schema.labels if schema.names == tuple(self.names) else self.names
        return find_columns(columns, labels, parameter)

    def take(self, rows: np.ndarray) -> Self:
        """Return the probe of some of the rows."""
        features = self.features.take(rows)
        table = features if self.table is self.features else take_rows(self.table, rows)
        return type(self)(self.model, table, features)

    def followed_by(self, more: Any) -> Self:
        """Return the probe of these rows and further ones, which are in the form of `table`."""
        return self.with_table(appended(self.table, more))

    def with_table(self, table: Any) -> Self:
        """Return the probe of other rows, which are in the form of `table`."""
        if self.table is self.features:
            return type(self)(self.model, table, table)
        return self._unencoded(self.model, table)

    def outputs(self, table: Any) -> np.ndarray:
        """Return the predictions, or each class's probability, as (rows, outputs)."""
        values = outputs(self.model, table, self.classes)
        return values.reshape(len(values), -1)

    def variations(
        self, rows: np.ndarray, donors: np.ndarray, turns: np.ndarray, steps: Any = 0
    ) -> Iterator[tuple[np.ndarray, Any]]:
        """Yield `spliced` tables of a bounded size, each after its own part of ``rows``."""
        steps = np.broadcast_to(steps, rows.shape)
        size = self.rows_a_call()
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            own = turns if turns.ndim == 1 else turns[:, part]
            yield rows[part], spliced(self.table, rows[part], donors[part], own, steps[part])

    def rows_a_call(self) -> int:
        """Return how many rows are enough to hide the cost of a call, and still fit in memory."""
        n_rows, width = self.features.shape
        if self.features.is_sparse:
            width = self.features.values.nnz // n_rows + 1
        return int(np.clip(_CELLS_A_CALL // width, 1, _ROWS_A_CALL))

    def turns_of(self, columns: list[int]) -> np.ndarray:
        """Return the turns under which just these columns are the donor's, at step 0."""
        turns = np.ones(self.features.shape[1], np.intp)
        turns[columns] = 0
        return turns


def table_for(model: Any, X: Any) -> Any:
    """Return a table as it is, and a dict or a list of dicts as a table of the model's columns."""
    return as_table(X if as_records(X) is None else Align.of(model).apply(X))


def require_model(model: Any) -> None:
    """Raise unless it is a fitted estimator."""
    if isinstance(model, type) or not hasattr(model, "predict"):
        raise TypeError(f"model must be a fitted estimator with a predict method, not {model!r}.")
    if isinstance(model, TableEstimator):
        require_fitted(model)
    elif hasattr(model, "__sklearn_tags__"):
        check_is_fitted(model)


def _are_respelt(known: Any, given: tuple[str, ...] | None) -> bool:
    """Tell whether a model knows these names with underscores for spaces, as LightGBM does."""
    if known is None or given is None:
        return False
    return list(known) == [name.replace(" ", "_") for name in given]
