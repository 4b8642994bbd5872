"""Partial dependence: the mean prediction as one column is set to each of some values."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.data.cells import read_cells
from covey.data.columns import Column, is_missing, to_floats
from covey.data.containers import take_rows
from covey.data.display import repr_listing
from covey.data.parameters import NONE, RANDOM_STATE, Rule, integer
from covey.data.vectors import read_vector, read_weights
from covey.data.warnings import holding_out
from covey.explain.decoding import decoded
from covey.explain.probe import Probe
from covey.explain.tables import with_column
from covey.explain.text import Tabular, output_names, value_texts
from covey.resampling.schemes import sample_of
from covey.resampling.seeds import RandomState, resolve_seed

_GRID = integer(2) | Rule(
    "a non-empty list of values", lambda grid: np.ndim(grid) == 1 and len(grid) > 0
)
_TAIL = 0.02  # beyond it rows are too few to trust a model, and would stretch a figure


@dataclass(frozen=True, eq=False, repr=False)
class Dependence(Tabular):
    """A model's mean prediction at each value of one column. It prints as a table.

    Attributes
    ----------
    column : str
        The column's name.
    kind : {"number", "integer", "boolean", "datetime", "duration", "category"}
        Its type.
    values : ndarray of shape (n_values,)
        The values, in the column's own terms. Instants are in UTC.
    average : ndarray of shape (n_values,) or (n_values, n_outputs)
        The mean prediction at each value; for a classifier, of each class's probability.
    individual : ndarray of shape (n_rows, n_values) or (n_rows, n_values, n_outputs)
        The predictions that were averaged, a curve for each row.
    shares : ndarray of shape (n_values,)
        The share of the table's rows that have each category, or are nearest to each value.
    missing : float, ndarray or None
        The mean prediction with the column left blank; None if the table has no such row.
    missing_share : float
        The share of such rows.
    classes : ndarray or None
        A classifier's labels.
    """

    column: str
    kind: str
    values: np.ndarray
    average: np.ndarray
    individual: np.ndarray
    shares: np.ndarray
    missing: Any
    missing_share: float
    classes: np.ndarray | None

    def to_dict(self) -> dict[str, list[Any]]:
        """Return the table by column, ready for a data frame. A blank's value is None."""
        values = list(self.values) if self.values.dtype.kind in "mM" else self.values.tolist()
        shares = self.shares.tolist()
        average = self.average.reshape(len(values), -1)
        if self.missing is not None:
            values = [*values, None]
            shares = [*shares, self.missing_share]
            average = np.vstack([average, self.missing])
        names = output_names("average", self.classes, average.shape[1])
        return {"value": values, "share": shares} | dict(
            zip(names, average.T.tolist(), strict=True)
        )

    def cells(self) -> list[list[str]]:
        """Return the table as rows of text, after its header."""
        table = self.to_dict()
        texts = [*value_texts(self.values), "(missing)"]
        rows = zip(texts, *list(table.values())[1:], strict=False)
        return [
            [self.column, "rows", *list(table)[2:]],
            *([text, f"{share:.0%}", *(f"{x:.5g}" for x in rest)] for text, share, *rest in rows),
        ]

    def _title(self) -> str:
        what = "prediction" if self.classes is None else "probability"
        return (
            f"The mean {what} of {len(self.individual):,} rows, with one column set to each value"
        )


def partial_dependence(
    model: Any,
    X: Any,
    column: Hashable,
    *,
    grid: Any = 20,
    max_rows: int | None = 1000,
    sample_weight: Any = None,
    random_state: RandomState = 0,
) -> Dependence:
    """Show how a model's prediction follows one column, on average over the others.

    Every row is given each value in turn and predicted. This describes the model, not the world:
    where columns go together, some of those rows could never occur.

    Parameters
    ----------
    model : fitted estimator
        Of covey or any other library.
    X : table
        Typical rows. The training table will do.
    column : label or int
        The column's label, or its position among the model's columns.
    grid : int or list, default=20
        The values to try, or the most to choose from ``X``: all of them if they are so few, else
        the most frequent categories, or quantiles from 2% to 98%.
    max_rows : int or None, default=1000
        The most rows to average over, drawn at random.
    sample_weight : array-like of shape (n_rows,), optional
        Relative weights of the rows.
    random_state : int, Generator or None, default=0
        Seeds that draw.

    Returns
    -------
    Dependence
        With ``values`` and the ``average`` at each.
    """
    _GRID.check("grid", grid)
    (integer(1) | NONE).check("max_rows", max_rows)
    RANDOM_STATE.check("random_state", random_state)
    probe = Probe.of(model, X)
    [index] = probe.positions([column], "column")
    weights = read_weights(sample_weight, probe.n_rows)
    if weights is None:
        weights = np.ones(probe.n_rows)
    else:
        probe = probe.take(np.flatnonzero(weights))
        weights = weights[weights > 0] / weights.max()
    name = probe.names[index]
    about = probe.features.schema.column(index)
    cells = probe.features.column(index)
    rows = sample_of(probe.n_rows, max_rows, resolve_seed(random_state))
    if np.ndim(grid) == 0:
        donors = _rows_with_grid(about, cells, weights, grid)
        points = cells[donors]
    else:
        points = _read_grid(about, grid)
        donors = probe.n_rows + np.arange(len(points))
        new = points if probe.table is probe.features else decoded(about, points)
        probe = probe.followed_by(with_column(take_rows(probe.table, 0 * donors), index, new))
    gaps = is_missing(cells)
    each = _predict_with(probe, index, rows, np.append(donors, np.flatnonzero(gaps)[:1]))
    average = np.average(each, axis=0, weights=weights[rows])
    return Dependence(
        name,
        about.kind,
        decoded(about, points),
        average[: len(points)],
        each[:, : len(points)],
        _totals(about, points, cells[~gaps], weights[~gaps]) / weights.sum(),
        average[-1] if gaps.any() else None,
        float(weights[gaps].sum() / weights.sum()),
        probe.classes,
    )


def _predict_with(probe: Probe, index: int, rows: np.ndarray, donors: np.ndarray) -> np.ndarray:
    """Predict each row with each donor's value, as (rows, donors[, outputs])."""
    pairs = np.repeat(rows, len(donors)), np.tile(donors, len(rows))
    with holding_out():
        tables = probe.variations(*pairs, probe.turns_of([index]))
        flat = np.concatenate([probe.outputs(table) for _, table in tables])
    each = flat.reshape(len(rows), len(donors), -1)
    return each[..., 0] if each.shape[2] == 1 and probe.classes is None else each


def _rows_with_grid(about: Column, cells: np.ndarray, weights: np.ndarray, most: int) -> np.ndarray:
    """Choose the values to try, and return a row that holds each."""
    usable = np.flatnonzero(np.isfinite(to_floats(cells)))
    if len(usable) == 0:
        raise ValueError(f"Column {about.name!r} has no values in X; give some as grid=[...].")
    _, first, codes = np.unique(cells[usable], return_index=True, return_inverse=True)
    totals = np.bincount(codes, weights[usable])
    if about.kind == "category":
        first = first[np.argsort(-totals, kind="stable")[:most]]
    elif len(first) > most:
        below = np.cumsum(totals) / totals.sum()
        chosen = np.unique(np.searchsorted(below, np.linspace(_TAIL, 1 - _TAIL, most)))
        if len(chosen) <= most // 2:  # one value fills the column, as zero does a sparse one
            chosen = np.union1d(chosen, np.linspace(0, len(first) - 1, most - len(chosen)).round())
        first = first[chosen.astype(np.intp)]
    return usable[first]


def _read_grid(about: Column, grid: Any) -> np.ndarray:
    given = read_vector(grid, "grid", len(grid))
    try:
        points = about.encode(read_cells(given))
    except (TypeError, ValueError) as error:
        raise ValueError(f"grid does not suit column {about.name!r}: {error}.") from None
    if (unknown := is_missing(points)).any():
        raise ValueError(
            f"grid holds values that are missing, or no category of {about.name!r}: "
            f"{repr_listing(given[unknown].tolist())}. Leave them out."
        )
    return points


def _totals(about: Column, points: np.ndarray, cells: np.ndarray, weights: np.ndarray) -> Any:
    """Add up the weights of the rows that each point stands for."""
    if about.kind == "category":
        return np.bincount(cells, weights, len(about.categories))[points]
    order = np.argsort(points)
    ascending = points[order].astype(np.float64)
    nearest = np.searchsorted(ascending[:-1] / 2 + ascending[1:] / 2, cells)
    return np.bincount(order[nearest], weights, len(points))
