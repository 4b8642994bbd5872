"""The model to imitate, with its rows as a student will read them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from covey.data.containers import take_rows
from covey.data.display import counted
from covey.data.encode import encode_features
from covey.data.features import Features
from covey.data.schema import Schema
from covey.data.warnings import counts_ignored
from covey.explain.probe import Probe
from covey.features.text_columns import find_text
from covey.model.intervals import AdaptiveIntervals
from covey.model.record import FitRecord


@dataclass(frozen=True, eq=False)
class Teacher:
    """A fitted model of any library, and the rows to ask it about.

    Attributes
    ----------
    probe : Probe
        The model, and the rows as it takes them.
    features : Features
        The same rows as the student takes them.
    unread : tuple of int
        The columns of free text. The student takes them as empty, and so never looks at a cell.
    """

    probe: Probe
    features: Features
    unread: tuple[int, ...]

    @classmethod
    def of(cls, probe: Probe) -> Self:
        """Encode the rows with the types and categories that the model knows, if it tells."""
        features = probe.features
        schema = _known_schema(probe.record)
        if schema is not None and schema is not features.schema:
            with counts_ignored():  # The model itself will warn of these rows.
                features = encode_features(schema, probe.table)
        if schema is not None and schema is probe.record.schema:
            unread = tuple(at for at, column in schema.typed.items() if column.kind == "text")
        else:
            unread = find_text(probe.table, None).free
        return cls(probe, _emptied(features, unread), unread)

    def take(self, rows: np.ndarray) -> Self:
        """Keep some of the rows."""
        return replace(self, probe=self.probe.take(rows), features=self.features.take(rows))

    def outputs(self, table: Any) -> np.ndarray:
        """Return the predictions or probabilities for a table in the model's own form."""
        n_rows = table.shape[0]
        size = self.probe.rows_a_call()
        calls = (np.arange(start, min(start + size, n_rows)) for start in range(0, n_rows, size))
        return np.vstack([self.probe.outputs(take_rows(table, rows)) for rows in calls])

    def given_outputs(self) -> np.ndarray:
        """Return them for the given rows, for which they must be finite."""
        outputs = self.outputs(self.probe.table)
        if n_rows := np.count_nonzero(~np.isfinite(outputs).all(axis=1)):
            raise ValueError(
                f"The model's prediction is missing or infinite in {counted(n_rows, 'row')}, so "
                "there is nothing to learn from them. Correct or remove those rows."
            )
        return outputs


def _known_schema(record: FitRecord) -> Schema | None:
    """Return the model's schema or, if only its members encode, that which its intervals read."""
    if isinstance(record.schema, Schema):
        return record.schema
    if isinstance(record.calibration, AdaptiveIntervals) and record.calibration.noise:
        return record.calibration.noise.schema
    return None


def _emptied(features: Features, columns: tuple[int, ...]) -> Features:
    if not columns:
        return features
    schema = features.schema
    schema = replace(
        schema,
        typed={at: column for at, column in schema.typed.items() if at not in columns},
        incomplete=schema.incomplete.union(columns),
        empty=schema.empty.union(columns),
    )
    blank = np.full(features.n_rows, np.nan)
    values = (blank if at in columns else features.column(at) for at in range(schema.n_columns))
    return Features(schema, tuple(values))
