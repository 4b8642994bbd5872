"""The model to imitate, with its rows as a student will read them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from covey.data.columns import Column
from covey.data.containers import take_rows
from covey.data.display import counted
from covey.data.encode import encode_features
from covey.data.features import Features
from covey.data.schema import Schema
from covey.data.warnings import counts_ignored, holding_out
from covey.distillation.synthetic import Splice
from covey.explain.probe import Probe
from covey.explain.tables import appended, spliced
from covey.features.text_columns import find_text
from covey.model.intervals import AdaptiveIntervals
from covey.model.record import FitRecord


class Lesson(NamedTuple):
    """Some rows as a student reads them, and the teacher's outputs, as (rows, outputs).

    ``bases`` and ``donors`` number the two given rows that each is made of.
    """

    features: Features
    outputs: np.ndarray
    bases: np.ndarray
    donors: np.ndarray

    def where(self, is_kept: np.ndarray) -> "Lesson":
        """Keep the rows of a mask."""
        rows = np.flatnonzero(is_kept)
        features = self.features.take(rows)
        return Lesson(features, self.outputs[rows], self.bases[rows], self.donors[rows])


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
        The columns of free text. In a lesson they are blank, so no tree splits on them.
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
        return cls(probe, _blanked(features, unread), unread)

    @property
    def unread_names(self) -> tuple[str, ...]:
        """The names of the columns of free text."""
        return tuple(self.probe.names[at] for at in self.unread)

    def lesson(self, splices: Sequence[Splice]) -> Lesson:
        """Ask about the given rows and then synthetic ones, of which any may go unanswered."""
        given = np.arange(self.features.n_rows)
        outputs = self._outputs(self.probe.table)
        if n_rows := np.count_nonzero(~np.isfinite(outputs).all(axis=1)):
            raise ValueError(
                f"The model's prediction is missing or infinite in {counted(n_rows, 'row')}, so "
                "there is nothing to learn from them. Correct or remove those rows."
            )
        if not splices:
            return Lesson(self.features, outputs, given, given)
        table = _made_of(self.probe.table, splices)
        features = table if self.probe.table is self.features else _made_of(self.features, splices)
        with holding_out():  # What is odd in these cells has just been warned of.
            outputs = np.vstack([outputs, self._outputs(table)])
        bases = np.concatenate([given, *(splice.rows for splice in splices)])
        donors = np.concatenate([given, *(splice.donors for splice in splices)])
        lesson = Lesson(appended(self.features, features), outputs, bases, donors)
        return lesson.where(np.isfinite(outputs).all(axis=1))

    def _outputs(self, table: Any) -> np.ndarray:
        n_rows = table.shape[0]
        size = self.probe.rows_a_call()
        calls = (np.arange(start, min(start + size, n_rows)) for start in range(0, n_rows, size))
        return np.vstack([self.probe.outputs(take_rows(table, rows)) for rows in calls])


def _made_of(table: Any, splices: Sequence[Splice]) -> Any:
    """Return one batch after another. By halves, each row is copied only a few times."""
    if not (half := len(splices) // 2):
        return spliced(table, *splices[0])
    return appended(_made_of(table, splices[:half]), _made_of(table, splices[half:]))


def _known_schema(record: FitRecord) -> Schema | None:
    """Return the model's schema or, if only its members encode, that which its intervals read."""
    if isinstance(record.schema, Schema):
        return record.schema
    if isinstance(record.calibration, AdaptiveIntervals) and record.calibration.noise:
        return record.calibration.noise.schema
    return None


def _blanked(features: Features, columns: tuple[int, ...]) -> Features:
    if not columns:
        return features
    schema = features.schema
    texts = {at: Column(schema.column(at).name, "text") for at in columns}
    schema = replace(schema, typed=schema.typed | texts, incomplete=schema.incomplete.union(texts))
    blank = np.full(features.n_rows, np.nan)
    values = (blank if at in columns else features.column(at) for at in range(schema.n_columns))
    return Features(schema, tuple(values))
