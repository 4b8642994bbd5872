"""Reading the report's table."""

from contextlib import suppress
from typing import Any

import numpy as np

from covey.data.cells import without_categories
from covey.data.columns import parse_text
from covey.data.containers import as_table, take_rows
from covey.data.training import TrainingData
from covey.data.warnings import holding_out
from covey.explain.arguments import read_labelled
from covey.held_out.provenance import row_overlap
from covey.inference.segmenting import on_the_clock, read_column
from covey.model.record import FitRecord
from covey.model.steps import Align


def read_rows(model: Any, X: Any, y: Any, **roles: Any) -> TrainingData:
    """Check a labelled table, and put it in the model's columns and classes."""
    table = Align.of(model).apply(as_table(X))
    held_out = FitRecord.of(model).held_out
    own = held_out and held_out.data
    is_unweighted = roles.get("sample_weight") is None
    if is_unweighted and own and own.kept is not None and own.n_given == table.shape[0]:
        # The training table, with the rows that the fit dropped for their weight of zero?
        weights = np.bincount(own.kept, minlength=own.n_given)
        with suppress(ValueError):
            data = _labelled(model, table, y, roles | {"sample_weight": weights})
            if row_overlap(model, data).is_training_table:
                return data
    return _labelled(model, table, y, roles)


def read_moments(time: Any, table: TrainingData) -> np.ndarray | None:
    """Return the date or number that each rank in ``table.time`` stands for, if it was given."""
    if time is None or table.time is None:
        return None
    cells = without_categories(read_column(time, "time", table.n_given, table.kept))
    cells = parse_text(cells, "datetime") if cells.kind == "category" else cells
    return on_the_clock(cells)[np.unique(table.time, return_index=True)[1]]


def _labelled(model: Any, table: Any, y: Any, roles: dict[str, Any]) -> TrainingData:
    if table.shape[0] < 2:
        raise ValueError(f"A report needs at least 2 rows to judge on, not {table.shape[0]}.")
    data = read_labelled(model, table, y, **roles)
    if data.classes is None:
        with holding_out():
            n_outputs = np.size(model.predict(take_rows(table, np.arange(1))))
        if data.y.ndim > 1 or n_outputs > 1:
            raise ValueError(
                "A report is about one number a row. Fit a model for each target or quantile."
            )
    return data
