"""The figure of permutation importances."""

import numpy as np
from matplotlib.axes import Axes

from covey.data.parameters import integer
from covey.explain.importance import Importances
from covey.plot.explanations import named_rows, require_result


def importances(result: Importances, *, max_columns: int = 20, ax: Axes | None = None) -> Axes:
    """Draw each column's importance as a bar with its interval, grey if that reaches zero.

    Parameters
    ----------
    result : Importances
        From `covey.permutation_importance`.
    max_columns : int, default=20
        How many of the most important to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_result(result, Importances, "permutation_importance")
    integer(1).check("max_columns", max_columns)
    estimate, low, high = (x[:max_columns] for x in (result.estimate, result.low, result.high))
    rows = result.rows.replace("_", "-")
    level = 100 * result.confidence_level
    label = f"{result.metric} worsens by\n({rows} rows, {level:g}% intervals)"
    ax, places = named_rows(ax, list(result.columns[:max_columns]), label)
    ax.barh(places, estimate, 0.65, color=np.where(low > 0, "C0", "0.75"))
    bounded = np.isfinite(high - low)
    ax.hlines(places[bounded], low[bounded], high[bounded], "0.15")
    ax.axvline(0, color="0.15", linewidth=0.8)
    return ax
