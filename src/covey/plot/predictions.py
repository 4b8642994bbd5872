"""What a model predicts over one or two numeric columns."""

from typing import Any

import matplotlib as mpl
import narwhals as nw
import numpy as np
from matplotlib.axes import Axes

from covey.data.columns import FLOAT_KINDS
from covey.data.containers import are_positions, as_table, column_names
from covey.data.encode import infer_features
from covey.data.vectors import as_numbers, class_positions, read_vector
from covey.model.description import outputs
from covey.model.record import FitRecord
from covey.plot.axes import add_legend, labelled_axes

_MOST_CLASSES_IN_LEGEND = 12


def decision_boundary(model: Any, X: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Shade a plane by the class that a model predicts, more strongly where it is surer.

    Parameters
    ----------
    model : fitted classifier
        From any library, fitted on two numeric columns.
    X : table of shape (n_rows, 2)
        Rows that set the extent of the figure.
    y : array-like of shape (n_rows,), optional
        If given, the rows are drawn in the colours of their classes.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if (classes := FitRecord.of(model).classes) is None:
        raise ValueError("decision_boundary needs a fitted classifier.")
    (across, up), names = _numeric_columns(X, 2, "decision_boundary")
    grid = np.meshgrid(_span(across, 250, margin=0.05), _span(up, 250, margin=0.05))
    shares = outputs(model, _table_like(X, [axis.ravel() for axis in grid]), classes)
    colours = _class_colours(len(classes))
    lead = shares.max(axis=1) - (np.sort(shares, axis=1)[:, -2] if len(classes) > 1 else 0)
    image = np.column_stack([colours[shares.argmax(axis=1)], 0.1 + 0.3 * lead.clip(0, 1)])
    ax = labelled_axes(ax, *names)
    extent = (grid[0].min(), grid[0].max(), grid[1].min(), grid[1].max())
    ax.imshow(image.reshape(250, 250, 4), origin="lower", extent=extent, aspect="auto")
    if y is not None:
        codes = class_positions(read_vector(y, "y", len(across)), classes)
        ax.scatter(across, up, 18, colours[codes], edgecolors="white", linewidths=0.4)
    if len(classes) <= _MOST_CLASSES_IN_LEGEND:
        dots = [ax.scatter([], [], 18, color=colour) for colour in colours]
        add_legend(ax, dots, [str(label) for label in classes])
    return ax


def fitted_curve(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    confidence_level: float | None = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Draw a regressor's prediction against its one column, within its prediction interval.

    Parameters
    ----------
    model : fitted regressor
        From any library, fitted on one numeric column.
    X : table of shape (n_rows, 1)
        Rows that set the extent of the figure.
    y : array-like of shape (n_rows,), optional
        If given, the rows are drawn.
    confidence_level : float or None, default=0.9
        The level of the band, which is drawn if the model can give intervals. None leaves it out.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    record = FitRecord.of(model)
    if record.classes is not None:
        raise ValueError("fitted_curve needs a regressor; for classes, use decision_boundary.")
    (x,), (name,) = _numeric_columns(X, 1, "fitted_curve")
    line = _span(x, 500, margin=0)
    table = _table_like(X, [line])
    predictions = outputs(model, table, None)
    ax = labelled_axes(ax, name, str(getattr(y, "name", None) or "y"))
    drawn: dict[str, Any] = {}
    if y is not None:
        values = as_numbers(read_vector(y, "y", len(x)), "y")
        drawn["rows"] = ax.scatter(x, values, 12, "0.3", alpha=0.6, linewidths=0, zorder=2)
    drawn["prediction"] = ax.plot(line, predictions, color="C0", zorder=3)[0]
    if confidence_level is not None and record.calibration is not None:
        low, high = model.predict_interval(table, confidence_level).T
        if np.isfinite(low).all():  # else the model has warned that its rows were too few
            band = ax.fill_between(line, low, high, color="C0", alpha=0.2, linewidth=0)
            drawn[f"{100 * confidence_level:g}% prediction interval"] = band
    add_legend(ax, list(drawn.values()), list(drawn))
    return ax


def _numeric_columns(X: Any, wanted: int, figure: str) -> tuple[list[np.ndarray], list[str]]:
    features = infer_features(X)
    columns = features.schema.columns if features.shape[1] == wanted else ()
    if not columns or features.schema.empty or any(c.kind not in FLOAT_KINDS for c in columns):
        raise ValueError(
            f"{figure} needs an X of {wanted} numeric column(s), not {features.schema}. Fit a "
            "model on just the columns that are to be shown."
        )
    return [features.column(index) for index in range(wanted)], [c.name for c in columns]


def _span(values: np.ndarray, n_points: int, margin: float) -> np.ndarray:
    finite = values[np.isfinite(values)].astype(float)
    low = finite.min()
    high = finite.max()
    room = margin * (high - low) if high > low else abs(low) / 10 or 1.0
    return np.linspace(low - room, high + room, n_points)


def _table_like(X: Any, columns: list[np.ndarray]) -> Any:
    """Return the columns in the kind of table that ``X`` is, since a model may need its names."""
    table = as_table(X)
    names = column_names(table)
    if names is None or are_positions(names):
        return np.column_stack(columns)
    backend = nw.from_native(table).implementation
    return nw.from_dict(dict(zip(names, columns, strict=True)), backend=backend).to_native()


def _class_colours(n_classes: int) -> np.ndarray:
    if n_classes <= 10:
        return mpl.colormaps["tab10"](np.arange(n_classes))[:, :3]
    return mpl.colormaps["turbo"](np.linspace(0, 1, n_classes))[:, :3]
